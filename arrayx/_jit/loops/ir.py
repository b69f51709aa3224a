"""The loop IR: typed scalar instructions in nested blocks.

An instruction is also the value that it gives. Values never change, so whatever differs between
the paths into a join, or between a loop's iterations, goes through a `Slot`.

    pure      what `kernel_ir.OPERATIONS` has, "cast", "select" and the rest of `PURE`
    memory    load(base, offset), store(base, offset, value), allocate(holder, bytes, *layout),
              reserve (on the stack), clear(base)
    the tape  extend(bytes), block_in(holder)
    slots     get, set(value)
    control   if(condition), block, loop, for(count), jump, sequence
    Python    word, call(*values), adopt(holder, holder), list_item, list_length, list_store, poll,
              guard(condition), leave
    C         invoke(function, *arguments)

A jump to a block goes to its end, and one to a loop or a `for` starts the next iteration.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self

import numpy

from ..instructions import DType
from ..terms import BOOL as BOOL
from ..terms import Term

INT, UINT, HALF, SINGLE, FLOAT = map(numpy.dtype, ("i8", "u8", "f2", "f4", "f8"))
POINTER = NOTHING = numpy.dtype(object)
LONGEST = 1 << 48
"""No axis is longer, and no array has more bytes."""

PURE = {
    "below": "0 <= a < b, for a `b` that is not negative",
    "wrap": "an index, counted from the end of its axis if it is negative",
    "fits": "whether the operation in `detail` does not overflow",
    "quotient": "integer division, towards zero",
    "rest": "what that leaves",
    "left_shift": "by less than the width",
    "right_shift": "likewise; it keeps the sign",
    "accumulate": "the operation in `detail`, whose terms may be regrouped",
    "relaxed": "the operation in `detail`, which may be fused with a sum, or use a reciprocal",
    "distance": "in bytes, from the second pointer to the first",
    "same": "its argument, perhaps with bounds that a check has shown",
    "magnitude": "of the complex number with these parts",
    "libm": "the C function in `detail`",
    "derived": "its first argument, with the derivative of the row in `detail` at the others",
    "received": "a number from Python; the second argument is its tangent, or its port",
    "frozen": "its argument, with no derivative",
}
TRANSPARENT = ("same", "derived", "received", "frozen")
"""Each is equal to its first argument."""

EFFECTS = frozenset(
    """store clear jump guard leave poll call adopt list_item list_length list_store invoke
    extend""".split()
)
_PLACED = EFFECTS | {"load", "allocate", "reserve", "get", "set", "word", "block_in"}
YIELD = "yield"
"""The lesson of the check that ends a time slice."""

FOLDS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "negative": operator.neg,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "maximum": max,
    "minimum": min,
}


@functools.cache
def limits(dtype: DType) -> tuple[int, int]:
    bits = 8 * dtype.itemsize
    if dtype.kind == "i":
        return -(1 << bits - 1), (1 << bits - 1) - 1
    return 0, 1 if dtype.kind == "b" else (1 << bits) - 1


class Value(Term):
    """An instruction. An integer or a boolean is known to lie between `low` and `high`."""

    blocks: tuple[Block, ...] = ()
    is_exact = False
    """Whether it is integer arithmetic that is known not to wrap round."""
    is_input = False
    """Whether it is known before the first statement, and so on every path."""

    def __init__(
        self, owner: Any, op: str, dtype: DType, args: tuple[Value, ...] = (), detail: Any = None
    ) -> None:
        self.owner: Any = owner
        self.op, self.dtype, self.args, self.detail = op, dtype, args, detail
        self.low, self.high = limits(dtype)

    @property
    def known(self) -> Any:
        """Its number if it is a constant, or else None."""
        return self.detail if self.op == "constant" else None

    def within(self, low: int, high: int) -> Self:
        """Note bounds that hold on every path. The builder may have given it to others too."""
        if self.op != "constant" and max(self.low, low) <= min(self.high, high):
            self.low, self.high = max(self.low, low), min(self.high, high)
        return self

    def __add__(self, other: Term | float) -> Self:
        return self.apply("add", other)

    def __sub__(self, other: Term | float) -> Self:
        return self.apply("subtract", other)

    def __truediv__(self, other: Term | float) -> Self:
        return self.apply("divide", other)

    def __and__(self, other: Term | int) -> Self:
        return self.apply("bitwise_and", other)

    def __xor__(self, other: Term | int) -> Self:
        return self.apply("bitwise_xor", other)

    def __neg__(self) -> Self:
        return self.apply("negative")

    def __invert__(self) -> Self:
        return self.apply("invert")

    def __abs__(self) -> Self:
        return self.apply("absolute") if self.dtype.kind == "f" else self.where(self < 0, -self)

    def __lt__(self, other: Term | float) -> Self:
        return self.compare("less", other)

    def __le__(self, other: Term | float) -> Self:
        return self.compare("less_equal", other)

    def __gt__(self, other: Term | float) -> Self:
        return self.compare("greater", other)

    def __ge__(self, other: Term | float) -> Self:
        return self.compare("greater_equal", other)

    def equals(self, other: Term | float) -> Self:
        return self.compare("equal", other)

    def at_least(self, other: Term | float) -> Self:
        return self.apply("maximum", other)

    def at_most(self, other: Term | float) -> Self:
        return self.apply("minimum", other)

    def fits(self, op: str, other: Term | int) -> Self:
        fits: Self = self.owner.term("fits", BOOL, self, self.like(other), detail=op)
        return fits

    def __repr__(self) -> str:
        return str(self.detail) if self.op == "constant" else f"{self.op}{list(self.args)}"


Block = list[Value]


@dataclass(eq=False)
class Slot:
    dtype: DType
    low: int
    high: int


class Handover(Protocol):
    """What Python is given at an exit or a call."""

    @property
    def values(self) -> list[Value]: ...

    def __hash__(self) -> int: ...


@dataclass(eq=False)
class Check:
    """The detail of a guard, a poll or a `leave`."""

    exit: Handover
    lesson: Hashable = None
    """What to compile differently if it fails."""
    way: int = 0
    """Tells the backward pass which instruction the run ended at."""


@dataclass(eq=False)
class Allocation(Check):
    dtype: DType = FLOAT


@dataclass(eq=False)
class Counted:
    """The detail of a `for`."""

    index: Value
    start: Check | None = None
    """An exit from before it begins, where checks may be moved."""
    is_independent: bool = False
    """Whether it is known that no iteration reads or writes what another writes."""
    interruption: Check | None = None
    """For a loop of the user's, the exit for an error in a signal's handler before it begins."""
    is_bounded: bool = False
    """Whether it is known to be no longer than some array."""
    cost: Value | None = None
    """For a loop that threads share: roughly the instructions of an iteration."""
    saved: Sequence[tuple[Value, Value, Value]] = ()
    """If that may fail, the memory to put back: each stretch's base, offset and length."""

    @property
    def is_users(self) -> bool:
        return self.interruption is not None


class Row(NamedTuple):
    """All the elements of a view that have one position along an axis."""

    base: Value
    offset: Value
    shape: tuple[Value, ...]
    strides: tuple[Value, ...]
    itemsize: int
    axis: int
    position: Value


class Access(NamedTuple):
    """The detail of a load or a store."""

    origins: frozenset[int]
    rows: frozenset[Row]
    """Those that the element is known to be in."""


Overlaps = set[tuple[int, int]]
"""The pairs of inputs that share memory."""


def may_overlap(one: frozenset[int], other: frozenset[int], overlaps: Overlaps) -> bool:
    """Whether arrays of these origins may."""
    return any(a == b or (min(a, b), max(a, b)) in overlaps for a in one for b in other)


def extent_of(
    offset: Value, shape: Sequence[Value], strides: Sequence[Value], itemsize: int
) -> tuple[Value, Value]:
    """The offsets of a view's first byte, and of the one after its last."""
    low, high, is_empty = offset, offset + itemsize, offset.owner.truth(False)
    for length, stride in zip(shape, strides, strict=True):
        reach = (length - 1).at_least(0) * stride
        low, high, is_empty = (
            low + reach.at_most(0),
            high + reach.at_least(0),
            is_empty | length.equals(0),
        )
    return low, high.where(is_empty, low)


def itself(value: Value) -> Value:
    while value.op in TRANSPARENT:
        value = value.args[0]
    return value


def is_pure(value: Value) -> bool:
    return not value.blocks and value.op not in _PLACED


def leaves_from(value: Value) -> bool:
    """Whether control may pass from inside it to anywhere but its end, other than by a check."""
    inside = set(walk([value]))
    return any(x.op == "leave" or (x.op == "jump" and x.detail not in inside) for x in inside)


def walk(block: Block) -> Iterator[Value]:
    """Every instruction, before those inside it."""
    pending = block[::-1]
    while pending:
        yield (value := pending.pop())
        for inner in reversed(value.blocks):
            pending += inner[::-1]


def blocks_in(body: Block) -> list[Block]:
    """It, and those inside it at any depth."""
    return [body, *[inner for value in walk(body) for inner in value.blocks]]


def defined_in(loop: Value) -> list[Value]:
    """The values inside a `for`, with its index and those of the loops in it."""
    values = list(walk([loop]))
    return [*values[1:], *[value.detail.index for value in values if value.op == "for"]]


def operands(value: Value) -> list[Value]:
    """What it needs, along with what its exit hands to Python."""
    if isinstance(value.detail, Check):
        return [*value.args, *value.detail.exit.values]
    if value.op == "for" and value.detail.cost is not None:
        loop = value.detail
        exits = [check.exit for check in (loop.interruption, loop.saved and loop.start) if check]
        given = [
            *[x for exit in exits for x in exit.values],
            *[x for span in loop.saved for x in span],
        ]
        return [*value.args, loop.cost, *given]
    return list(value.args)


def used_by(value: Value) -> list[object]:
    """Its operands, and its slot."""
    return [*operands(value), *([value.detail] if value.op in ("get", "set") else [])]
