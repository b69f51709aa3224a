"""Pass: merge steps that pass over the same memory, if nothing has to run between them.

Fusion puts each instruction beside its first reader. That leaves apart the reductions of one value
whose results go different ways, as those of a backward pass do.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from arrayx_signatures.core._native import LARGE
from arrayx_signatures.core.layout import byte_bounds

from .fusion import Cluster, Step, goes_against, instructions_of
from .instructions import Instruction

T = TypeVar("T")
STEPS_SEARCHED = 48


def merge_clusters(steps: Sequence[Step], least_shared: int = LARGE) -> list[Step]:
    """Two are merged only if they use one array of `least_shared` elements or more."""
    return coalesced(steps, functools.partial(_merged, least_shared), instructions_of)


def _merged(least_shared: int, first: Step, second: Step) -> Cluster | None:
    if not (isinstance(first, Cluster) and isinstance(second, Cluster)):
        return None
    shared = first.accesses.keys() & second.accesses.keys()
    if all(first.accesses[block][0].view.size < least_shared for block in shared):
        return None
    merged = second.preceded_by(instructions_of(first))
    if merged is None or merged.is_wasteful():
        return None
    outer = merged.order[: merged.order.index(merged.row)] if merged.row is not None else []
    added = merged.members[len(second.members) :]
    return None if any(goes_against(x, outer, merged.lengths) for x in added) else merged


class _Stretches(dict[int, tuple[int, int]]):
    """For some blocks, a first byte and the byte after a last."""

    def widen(self, stretches: Iterable[tuple[int, tuple[int, int]]]) -> None:
        for block, (low, high) in stretches:
            old = self.get(block, (low, high))
            self[block] = min(low, old[0]), max(high, old[1])

    def meets(self, other: _Stretches) -> bool:
        shared = self.keys() & other.keys()
        return any(self[b][0] < other[b][1] and other[b][0] < self[b][1] for b in shared)


class _Effects:
    """The memory that some instructions use, and the part of it that they write."""

    def __init__(self, instructions: Sequence[Instruction] = ()) -> None:
        self.written, self.used = _Stretches(), _Stretches()
        self.written.widen((x.out.block, byte_bounds(x.out)) for x in instructions)
        self.used.widen((view.block, byte_bounds(view)) for x in instructions for view in x.reads)
        self.used.widen(self.written.items())

    def conflicts_with(self, other: _Effects) -> bool:
        return self.written.meets(other.used) or other.written.meets(self.used)

    def include(self, other: _Effects) -> None:
        self.written.widen(other.written.items())
        self.used.widen(other.used.items())


class _Order(Generic[T]):
    def __init__(
        self, join: Callable[[T, T], T | None], contents: Callable[[T], Sequence[Instruction]]
    ) -> None:
        self.join, self.contents = join, contents
        self.entries: list[tuple[T, _Effects]] = []

    def append(self, step: T) -> None:
        """To join it to an earlier step, what it waits for goes before both, and the rest after."""
        own, awaited = _Effects(self.contents(step)), _Effects()
        before: list[tuple[T, _Effects]] = []
        after: list[tuple[T, _Effects]] = []
        for other, effects in self.entries[: -STEPS_SEARCHED - 1 : -1]:
            is_cut_off = effects.conflicts_with(awaited)
            is_near = not (is_cut_off or effects.used.keys().isdisjoint(own.used))
            if is_near and (joined := self.join(other, step)) is not None:
                self.entries[-len(before) - len(after) - 1 :] = before[::-1]
                self.append(joined)
                self.entries += after[::-1]
                return
            if is_cut_off or effects.conflicts_with(own):
                awaited.include(effects)
                before.append((other, effects))
            else:
                after.append((other, effects))
        self.entries.append((step, own))


def coalesced(
    steps: Iterable[T],
    join: Callable[[T, T], T | None],
    contents: Callable[[T], Sequence[Instruction]],
) -> list[T]:
    """The steps, with those that share a block replaced by whatever `join` makes of them."""
    order = _Order(join, contents)
    for step in steps:
        order.append(step)
    return [step for step, _ in order.entries]
