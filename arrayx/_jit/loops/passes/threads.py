"""Gives the thread pool the outermost loops whose iterations are independent.

An array statement's loops are. One of the user's is if it carries no variable, calls no Python,
and reaches each array that it writes only through its own index, as in `a[i, ...]`.

A thread cannot leave for Python. So where a loop has checks, what it writes is saved first. If one
fails, that is put back and Python runs the loop from its start.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from ..builder import Builder
from ..ir import (
    BOOL,
    EFFECTS,
    Block,
    Overlaps,
    Row,
    Value,
    defined_in,
    extent_of,
    may_overlap,
    used_by,
    walk,
)
from .polls import is_poll

LEAST_WORK = 300_000
"""Instructions, below which waking the other threads costs more than it saves."""
_COSTS = {
    "libm": 100,
    "divide": 8,
    "sqrt": 10,
    "magnitude": 30,
    "quotient": 30,
    "rest": 30,
    "same": 0,
}
_COSTS |= dict.fromkeys("exp expm1 log log1p sin_of_small cos_of_small tanh erf".split(), 30)
_USUAL_TURNS = 16  # of a loop whose length is not known
_WORK_PER_SAVED_BYTE = 8
_LONGEST_ITERATION = 1 << 28  # that can do without a poll
_SCALAR = 3  # how much dearer an instruction of the user's loop is than a vectorised one


def share_among_threads(
    builder: Builder, body: Block, overlaps: Overlaps, lessons: set[Hashable] | None
) -> None:
    """With no `lessons`, only arrays' loops are shared, which never leave midway."""
    uses = Counter(used for value in walk(body) for used in used_by(value))

    def visit(block: Block) -> None:
        for loop in list(block):
            before: Block = []
            with builder.elsewhere(before):
                is_shared = loop.op == "for" and _Candidate(builder, loop).share(
                    uses, overlaps, lessons
                )
            if is_shared:
                block[block.index(loop) : block.index(loop)] = before
            for inner in () if is_shared else loop.blocks:
                visit(inner)

    visit(body)


class _Candidate:
    def __init__(self, builder: Builder, loop: Value) -> None:
        self.builder, self.loop, self.inside = builder, loop, set(defined_in(loop))

    def share(
        self, uses: Counter[object], overlaps: Overlaps, lessons: set[Hashable] | None
    ) -> bool:
        loop, detail = self.loop, self.loop.detail
        if not (detail.is_independent or detail.is_users) or not self.is_self_contained(uses):
            return False
        cost = self.work(loop.blocks[0]) * (_SCALAR if detail.is_users else 1)
        if loop.args[0].high < 2 or loop.args[0].high * cost.high < LEAST_WORK:
            return False
        if detail.is_users:
            if lessons is None or not (rows := self.written_rows(overlaps)):
                return False
            may_fail = any(
                x.op == "loop" or (x.op in EFFECTS and not _is_safe(x)) for x in self.inside
            )
            may_fail |= self.most_work(loop.blocks[0]) > _LONGEST_ITERATION
            if may_fail and not self.save(rows, loop.args[0].low * cost.low, lessons):
                return False
            for block in [x for value in walk([loop]) for x in value.blocks]:
                block[:] = [x for x in block if not is_poll(x) or (detail.saved and x.op == "poll")]
        detail.cost = cost
        return True

    def save(self, rows: list[Row], work: int, lessons: set[Hashable]) -> bool:
        detail = self.loop.detail
        if detail.start is None or (lesson := ("one thread", detail.start.lesson)) in lessons:
            return False
        spans = [
            (row.base, *extent_of(row.offset, row.shape, row.strides, row.itemsize)) for row in rows
        ]
        spans = [(base, low, high - low) for base, low, high in dict.fromkeys(spans)]
        if work < max(LEAST_WORK, _WORK_PER_SAVED_BYTE * sum(size.high for *_, size in spans)):
            return False
        detail.saved, detail.start = spans, replace(detail.start, lesson=lesson)
        return True

    def is_self_contained(self, uses: Counter[object]) -> bool:
        loop, inside = self.loop, self.inside
        for value in inside:
            if value.op == "leave" and value.detail.lesson is not None:
                return False  # unlike a `raise`, it is meant to be reached
            if value.op == "jump" and value.detail is not loop and value.detail not in inside:
                return False
            if value.op == "allocate" or (
                value.op in EFFECTS - {"guard", "leave"} and not _is_safe(value)
            ):
                return False
        own = Counter(used for value in walk(loop.blocks[0]) for used in used_by(value))
        slots = {value.detail for value in inside if value.op in ("get", "set")}
        # An array's loop has no slot from outside but for the checks that it gathers.
        if any(own[x] != uses[x] and (loop.detail.is_users or x.dtype != BOOL) for x in slots):
            return False
        return all(own[value] == uses[value] for value in inside)

    def written_rows(self, overlaps: Overlaps) -> list[Row]:
        """For each store, a row with it that is one iteration's alone. Empty if any has none."""
        private = {value for value in self.inside if value.op == "reserve"}
        accesses = [
            x
            for x in walk(self.loop.blocks[0])
            if x.op in ("load", "store") and x.args[0] not in private
        ]
        found = []
        for store in [x for x in accesses if x.op == "store"]:
            rows = {row for row in store.detail.rows if self.is_own(row)}
            for other in accesses:
                if may_overlap(store.detail.origins, other.detail.origins, overlaps):
                    rows &= other.detail.rows
            if not rows:
                return []
            found.append(min(rows, key=lambda row: (len(row.shape), row.axis)))
        return found

    def is_own(self, row: Row) -> bool:
        position = row.position
        while position is not self.loop.detail.index:
            varying = [arg for arg in position.args if arg in self.inside]
            is_scaled = position.op == "multiply" and position.args[1].known and position.is_exact
            if len(varying) != 1 or not (
                is_scaled or position.op in ("add", "subtract", "negative", "same")
            ):
                return False
            position = varying[0]
        return self.inside.isdisjoint([row.base, row.offset, *row.shape, *row.strides])

    def most_work(self, block: Block) -> int:
        return sum(
            1 + sum(map(self.most_work, x.blocks)) * (x.args[0].high if x.op == "for" else 1)
            for x in block
        )

    def work(self, block: Block) -> Value:
        """Roughly how many instructions it runs."""
        make = self.builder.constant
        total = make(1 + sum(_COSTS.get(value.op, 1) for value in block))
        for value in block:
            count = (
                value.args[0]
                if value.op == "for"
                else make(_USUAL_TURNS if value.op == "loop" else 1)
            )
            if count in self.inside:
                count = make(count.high // 2 + 1 if count.high < 1 << 12 else _USUAL_TURNS)
            for inner in value.blocks:
                total = (total + self.work(inner) * count.at_least(0).at_most(1 << 24)).at_most(
                    1 << 30
                )
        return total


def _is_safe(value: Value) -> bool:
    return value.op in ("store", "jump") or is_poll(value)
