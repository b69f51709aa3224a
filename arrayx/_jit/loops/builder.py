"""Appending instructions to the IR. Pure ones are simplified, and never made twice."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from ..instructions import DType
from .ir import BOOL, INT, NOTHING, Block, Check, Counted, Slot, Value, is_pure, limits
from .simplifying import bounds_of, simplified

UNROLLED = 4


class Builder:
    marks_derivatives = False
    """Whether to note which row each result came from, so that its formulas can be used."""

    def __init__(self) -> None:
        self.prologue: Block = []
        self.block: Block = []
        self.start: Check | None = None
        """For the next loop that `repeat` makes. It would not do for one after that."""
        self._constants: dict[tuple[str, DType], Value] = {}
        self._whole: dict[tuple[int, DType], Value] = {}  # a quicker way to the commonest
        self._known: list[dict[Any, Value]] = [{}, {}]  # the prologue's, then each open block's

    def constant(self, number: Any, dtype: DType = INT) -> Value:
        if type(number) is int and (value := self._whole.get((number, dtype))) is not None:
            return value
        value = self._constant(number, dtype)
        return self._whole.setdefault((number, dtype), value) if type(number) is int else value

    def _constant(self, number: Any, dtype: DType) -> Value:
        low, high = limits(dtype)
        is_float = dtype.kind == "f"
        if is_float:
            number = float(number)
        else:
            number = (
                int(bool(number)) if dtype == BOOL else (int(number) - low) % (high - low + 1) + low
            )
        if (value := self._constants.get(key := (repr(number), dtype))) is None:
            value = self._constants[key] = Value(self, "constant", dtype, detail=number)
            value.is_input = True
            if not is_float:
                value.low = value.high = number
        return value

    def truth(self, holds: bool) -> Value:
        return self.constant(holds, BOOL)

    def term(self, op: str, dtype: DType, *args: Value, detail: Any = None) -> Value:
        """A pure instruction."""
        if (simpler := simplified(self, op, dtype, args, detail)) is not None:
            return simpler
        key = op, dtype, args, detail
        if (value := self.recall(key)) is not None:
            return value
        value = Value(self, op, dtype, args, detail)
        if dtype.kind in "biu":
            value.within(*bounds_of(value))
            if value.low == value.high:
                return self.constant(value.low, dtype)
        value.is_input = self.block is self.prologue
        self.block.append(value)
        return self.remember(key, value)

    def recall(self, key: Any) -> Value | None:
        for known in self._known:
            if key in known:
                return known[key]
        return None

    def remember(self, key: Any, value: Value) -> Value:
        self._known[-1][key] = value
        return value

    def emit(self, op: str, *args: Value, dtype: DType = NOTHING, detail: Any = None) -> Value:
        """An instruction whose place matters."""
        self.block.append(value := Value(self, op, dtype, args, detail))
        value.is_input = self.block is self.prologue
        return value

    @contextlib.contextmanager
    def inside(self, block: Block) -> Iterator[None]:
        """Append to a block that the present one leads to."""
        outer, self.block = self.block, block
        self._known.append({})
        try:
            yield
        finally:
            self.block = outer
            self._known.pop()

    @contextlib.contextmanager
    def elsewhere(self, block: Block) -> Iterator[None]:
        """Append to a block that may not follow from the present one."""
        outer = self.block, self._known
        self.block = block
        self._known = self._known[:1] if block is self.prologue else [self._known[0], {}]
        try:
            yield
        finally:
            self.block, self._known = outer

    def forget(self) -> None:
        """Reuse none of the prologue's values, now that passes may move or drop them."""
        self._known = [{}, {}]

    def amend(self, block: Block, after: Callable[[Value], object]) -> None:
        """Let `after` append to each instruction of a block, and of the blocks in it."""
        values, block[:] = list(block), []
        with self.inside(block):
            for value in values:
                block.append(value)
                if is_pure(value):
                    self.remember((value.op, value.dtype, value.args, value.detail), value)
                for inner in value.blocks:
                    self.amend(inner, after)
                after(value)

    def mark(self) -> tuple[int, int]:
        return len(self.block), len(self._known[-1])

    def rewind(self, mark: tuple[int, int]) -> None:
        """Take back what has been added to the present block since."""
        del self.block[mark[0] :]
        while len(self._known[-1]) > mark[1]:
            self._known[-1].popitem()

    def nest(self, op: str, *args: Value, detail: Any = None) -> Value:
        """An instruction with a block in it; two for an `if`."""
        value = self.emit(op, *args, detail=detail)
        value.blocks = ([], []) if op == "if" else ([],)
        return value

    def slot(self, first: Value) -> Slot:
        self.set(slot := Slot(first.dtype, *limits(first.dtype)), first)
        return slot

    def get(self, slot: Slot) -> Value:
        return self.emit("get", dtype=slot.dtype, detail=slot).within(slot.low, slot.high)

    def set(self, slot: Slot, value: Value) -> None:
        self.emit("set", value, detail=slot)

    def counted(self, count: Value) -> Value:
        """A `for` with an empty body."""
        index = Value(self, "index", INT).within(0, max(count.high - 1, 1))
        return self.nest("for", count, detail=Counted(index))

    def repeat(
        self, count: Value, body: Callable[[Value], object], is_independent: bool = False
    ) -> None:
        if count.known is not None and count.known <= UNROLLED:
            for index in range(count.known):
                body(self.constant(index))
            return
        loop = self.counted(count)
        loop.detail.is_independent, loop.detail.start = is_independent, self.start
        self.start = None
        with self.inside(loop.blocks[0]):
            body(loop.detail.index)

    def when(
        self, condition: Value, then: Callable[[], object], otherwise: Callable[[], object] = tuple
    ) -> None:
        if condition.known is not None:
            (then if condition.known else otherwise)()
            return
        for block, fill in zip(self.nest("if", condition).blocks, (then, otherwise), strict=True):
            with self.inside(block):
                fill()
