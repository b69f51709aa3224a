"""Which values the forward pass saves. The others that are needed are computed again from those.

It is a minimum cut, by bytes saved, between the needed values and those that cannot be had again.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from ..ir import Value, is_pure, itself

_DEAR = frozenset("libm exp expm1 log log1p sin cos sin_of_small cos_of_small tanh erf".split())
"""To compute these again takes longer than to save them."""
_NEEDED, _LOST = "needed", "lost"


def choose(
    needed: Iterable[Value],
    memory_of: Callable[[Value], Hashable],
    cost: Callable[[Any], int],
) -> list[Any]:
    """Some values, and some memories. `memory_of` a load is one to read it from again, or None."""
    room: defaultdict[Hashable, dict[Hashable, float]] = defaultdict(dict)

    def connect(start: Hashable, end: Hashable, capacity: float = math.inf) -> None:
        room[start][end] = capacity
        room[end].setdefault(start, 0)

    def sources_of(value: Any) -> list[Any]:
        if not isinstance(value, Value):
            return [_LOST]
        if value.op in ("constant", "index"):
            return []
        if value.op == "load" and (memory := memory_of(value)) is not None:
            return [memory, itself(value.args[1])]
        # A sum that LLVM regroups might round another way.
        is_lost = not is_pure(value) or value.op in _DEAR or value.op == "accumulate"
        return [_LOST] if is_lost else list(map(itself, value.args))

    @functools.cache
    def depends_on_the_run(value: Any) -> bool:
        """Adds it to the graph if so, as an edge from itself to what it is made of."""
        sources = [x for x in sources_of(value) if x is _LOST or depends_on_the_run(x)]
        for source in sources:
            connect((value,), source)
        if sources:
            connect(value, (value,), cost(value))
        return bool(sources)

    for value in filter(depends_on_the_run, map(itself, needed)):
        connect(_NEEDED, value)
    while _LOST in (before := _reached(room)):
        path, end = [], _LOST
        while end != _NEEDED:
            path.append((before[end], end))
            end = before[end]
        flow = min(room[start][end] for start, end in path)
        for start, end in path:
            room[start][end] -= flow
            room[end][start] += flow
    return [x for x in before if (x,) in room and (x,) not in before]


def _reached(room: dict[Hashable, dict[Hashable, float]]) -> dict[Any, Any]:
    """The nodes that more can flow to, each with the one before it on a shortest path."""
    before: dict[Any, Any] = {_NEEDED: None}
    queue: list[Hashable] = [_NEEDED]
    for node in queue:
        for other, capacity in room[node].items():
            if capacity and other not in before:
                before[other] = node
                if other == _LOST:
                    return before
                queue.append(other)
    return before
