"""Which values the forward pass saves. The others that are needed are computed again from those.

It is a minimum cut, by bytes saved, between the needed values and those that cannot be had again.
"""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from ..ir import TRANSPARENT, Value, is_pure

_DEAR = frozenset("libm exp expm1 log log1p sin cos sin_of_small cos_of_small tanh erf".split())
"""To compute these again takes longer than to save them."""
_NEEDED, _LOST = "needed", "lost"


def itself(value: Value) -> Value:
    while value.op in TRANSPARENT:
        value = value.args[0]
    return value


def choose(
    needed: Iterable[Value], is_read_again: Callable[[Value], bool], cost: Callable[[Value], int]
) -> list[Value]:
    """`is_read_again` is asked of loads and words."""
    room: defaultdict[Hashable, dict[Hashable, float]] = defaultdict(dict)

    def connect(start: Hashable, end: Hashable, capacity: float = math.inf) -> None:
        room[start][end] = capacity
        room[end].setdefault(start, 0)

    @functools.cache
    def depends_on_the_run(value: Value) -> bool:
        """Adds it to the graph if so, as an edge from itself to how it is made."""
        if value.op in ("constant", "index"):
            return False
        if is_pure(value):  # a sum that LLVM regroups might round another way
            is_lost = value.op in _DEAR or value.op == "accumulate"
        else:
            is_lost = not is_read_again(value)
        sources = [_LOST] if is_lost else [*filter(depends_on_the_run, map(itself, value.args))]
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
    return [x for x in before if isinstance(x, Value) and (x,) not in before]


def _reached(room: dict[Hashable, dict[Hashable, float]]) -> dict[Any, Any]:
    """The nodes that more can flow to, each with the one before it on a shortest path."""
    before: dict[Any, Any] = {_NEEDED: None}
    for node in (queue := [_NEEDED]):
        for other, capacity in room[node].items():
            if capacity and other not in before:
                before[other] = node
                if other == _LOST:
                    return before
                queue.append(other)
    return before
