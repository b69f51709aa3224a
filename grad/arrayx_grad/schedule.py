"""How to reverse a stretch of tape in a given number of bytes.

A stretch whose saved values fit is replayed once. A longer one is first run through to lay
snapshots, and its parts are then reversed in the same way, last part first. Each part has the room
that the snapshots before it leave, so the parts get shorter: Griewank's binomial checkpointing,
for steps of unequal size.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

MAX_DEPTH = 4
"""How often a stretch may be split again. Each time costs one more forward run."""
TEMPORARIES = 4
"""How many arrays a formula may need at once."""


class Plan(NamedTuple):
    start: int
    stop: int
    parts: Sequence[Plan] = ()


class Costs:
    """The bytes that reversing a tape takes, by the positions of its nodes."""

    def __init__(
        self, saved: Sequence[int], first: Any, last: Any, sizes: Any, is_kept: Any, rows: int
    ) -> None:
        """`saved` is a running total. The arrays describe the blocks, and when each is in use."""

        def in_use(sizes: Any) -> Any:
            changes = numpy.zeros(len(saved) + 1, numpy.int64)
            numpy.add.at(changes, first, sizes)
            numpy.subtract.at(changes, last + 1, sizes)
            return changes.cumsum()

        self._saved, self._state = saved, in_use(numpy.where(is_kept, 0, sizes))
        adjoints = int(in_use(sizes).max()) + TEMPORARIES * int(sizes.max(initial=0))
        self._working = int(self._state.max()) + rows * adjoints

    def plans(self, ends: Sequence[int], room: int) -> list[Plan] | None:
        """A plan for each stretch between `ends`, or None if one does not fit."""
        plans = []
        for start, stop in itertools.pairwise(ends):
            if (plan := self._plan(start, stop, room - self._working)) is None:
                return None
            plans.append(plan)
        return plans

    def last_resort(self, limit: int, fixed: int) -> Plan:
        """The whole tape in the least room, which is the same whatever the limit."""
        stop = len(self._saved) - 1
        low, room = -1, self._saved[stop] + int(self._state[0])
        best = Plan(0, stop)
        while room - low > 1 + room // 64:
            middle = (low + room) // 2
            if (plan := self._plan(0, stop, middle)) is None:
                low = middle
            else:
                room, best = middle, plan
        needed = fixed + self._working + room
        if needed > limit:
            raise MemoryError(
                f"memory_limit={limit} is too small for this function; "
                f"memory_limit={_rounded_up(needed)} would do, of which {fixed} bytes are "
                "the record of its operations and the values that cannot be computed again"
            )
        return best

    def _plan(self, start: int, stop: int, room: int) -> Plan | None:
        for depth in range(MAX_DEPTH + 1 if room >= 0 else 0):
            if (plan := self._longest(start, stop, room, depth)).stop == stop:
                return plan
        return None

    def _longest(self, start: int, stop: int, room: int, depth: int) -> Plan:
        """As much of a stretch as can be reversed with this many splits."""
        if depth == 0:
            most = self._saved[start] + room - int(self._state[start])
            return Plan(
                start, max(bisect.bisect_right(self._saved, most, start, stop + 1) - 1, start)
            )
        parts, position = [], start
        while position < stop:
            part = self._longest(position, stop, room, depth - 1)
            if part.stop == position:
                break
            parts.append(part)
            position, room = part.stop, room - int(self._state[part.stop])
        return parts[0] if len(parts) == 1 else Plan(start, position, parts)


def _rounded_up(size: int) -> int:
    """To two figures, with a little to spare."""
    unit = 10 ** max(len(str(size)) - 2, 0)
    return int(-(-(size + size // 50) // unit) * unit)
