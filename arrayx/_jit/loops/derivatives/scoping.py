"""Moves values to the blocks where their derivatives are best kept."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ..builder import Builder
from ..context.state import USUAL_LENGTH
from ..ir import LONGEST, Block, Check, Overlaps, Slot, Value, blocks_in, is_pure, may_overlap, walk


class Nesting:
    """Where each instruction is."""

    def __init__(self, body: Block) -> None:
        self.parents: dict[Value, Value | None] = dict.fromkeys(body)
        for outer in walk(body):
            self.parents |= {value: outer for inner in outer.blocks for value in inner}
            if outer.op == "for":
                self.parents[outer.detail.index] = outer

    def outside(self, value: Value) -> Iterator[Value]:
        """From the inside out."""
        while parent := self.parents.get(value):
            yield (value := parent)

    def loops_round(self, value: Value) -> list[Value]:
        return [outer for outer in self.outside(value) if outer.op in ("for", "loop")]

    def turns(self, value: Value) -> int:
        """Roughly how often it is run."""
        counts = [x.args[0].high if x.op == "for" else LONGEST for x in self.loops_round(value)]
        return math.prod(max(count, 1) if count < 1 << 32 else USUAL_LENGTH for count in counts)


def is_arrays(loop: Value) -> bool:
    """Whether it is a loop over an array's elements, and not one of the user's."""
    return loop.op == "for" and not loop.detail.is_users


def is_steady(load: Value, loop: Value, overlaps: Overlaps) -> bool:
    """Whether an element that every iteration of the loop reads is the same for each."""
    return loop.detail.is_independent or not any(
        x.op == "store" and may_overlap(x.detail.origins, load.detail.origins, overlaps)
        for x in walk(loop.blocks[0])
    )


def hoist_invariants(block: Block, overlaps: Overlaps) -> None:
    """Out of arrays' loops. A broadcast element is then saved once, and its adjoint is a sum."""
    for loop in list(block):
        for inner in loop.blocks:
            hoist_invariants(inner, overlaps)
        if not is_arrays(loop):
            continue
        body, moved, has_stored = loop.blocks[0], [], False
        varying = {loop.detail.index, *walk(body)}
        for value in body:
            may_move = is_pure(value) and value.op not in ("quotient", "rest")
            if value.op == "load" and not has_stored:
                may_move = varying.isdisjoint(value.args) and is_steady(value, loop, overlaps)
            if may_move and varying.isdisjoint(value.args):
                varying.remove(value)
                moved.append(value)
            has_stored |= value.op == "store" or bool(value.blocks)
        body[:] = [value for value in body if value in varying]
        block[block.index(loop) : block.index(loop)] = moved


def close_scopes(builder: Builder, body: Block) -> None:
    """Pass through a slot each value that is used after the end of the block that it is in.

    There are such wherever a join has only one path, as after a `while` with no `break`.
    """
    reserved = [value for value in walk(body) if value.op == "reserve"]
    for block in blocks_in(body):
        block[:] = [value for value in block if value.op != "reserve"]
    body[:0] = reserved
    _Closing(builder).visit(body, ())


class _Closing:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._homes: dict[Value, tuple[tuple[Block, Value], ...]] = {}
        """The path to each value: each block that it is inside, and its part of that."""
        self._slots: dict[Value, Slot] = {}
        self._gets: dict[tuple[Value, Value], Value] = {}
        self._exits = functools.cache(lambda exit, values: exit.giving(list(values), {}))

    def visit(self, block: Block, path: tuple[tuple[Block, Value], ...]) -> None:
        for value in list(block):
            self._homes[value] = here = (*path, (block, value))
            seen = functools.partial(self._seen_from, here)
            value.args = tuple(map(seen, value.args))
            if isinstance(check := value.detail, Check):
                exit = self._exits(check.exit, tuple(map(seen, check.exit.values)))
                value.detail = replace(check, exit=exit)
            if value.op == "for":
                self._homes[value.detail.index] = (*here, (value.blocks[0], value.detail.index))
            for inner in value.blocks:
                self.visit(inner, here)

    def _seen_from(self, here: Any, value: Value) -> Value:
        home = self._homes.get(value, ())
        shared = sum(1 for ours, theirs in zip(here, home, strict=False) if ours[0] is theirs[0])
        if shared == len(home):
            return value
        block, outermost = home[shared - 1]
        if (value, outermost) not in self._gets:
            if value not in self._slots:
                slot = self._slots[value] = Slot(value.dtype, value.low, value.high)
                self._insert(*home[-1], lambda: self._builder.set(slot, value))
            get = self._insert(block, outermost, lambda: self._builder.get(self._slots[value]))
            self._gets[value, outermost] = get
        return self._gets[value, outermost]

    def _insert(self, block: Block, after: Value, emit: Any) -> Any:
        new: Block = []
        with self._builder.elsewhere(new):
            result = emit()
        place = block.index(after) + 1 if after in block else 0  # an index is in no block
        block[place:place] = new
        return result
