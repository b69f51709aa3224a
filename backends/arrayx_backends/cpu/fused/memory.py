"""Moving vectors to and from the operands of a kernel."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import numpy

from arrayx_signatures.core.kernel_ir import Operand

from .vectors import BOOL, Function, Vector, element_type

BYTE, INT32 = numpy.dtype(numpy.uint8), numpy.dtype(numpy.int32)
MAX_SHUFFLED_STEP = 4


class RowAccess:
    """One operand's elements in the present row."""

    def __init__(self, function: Function, operand: Operand, start: str, stride: str) -> None:
        self.function, self.start, self.step = function, start, operand.step
        self.is_padded = operand.is_padded
        self.dtype, self.stored = operand.dtype, BYTE if operand.dtype == BOOL else operand.dtype
        self.element, self.vector = element_type(self.stored), function.vector_type(self.stored)
        self.stride = stride if self.step is None else str(self.step * self.stored.itemsize)

    def address(self, index: str, start: str | None = None) -> str:
        offset = self.function.let(f"mul i64 {index}, {self.stride}")
        return self.function.let(f"getelementptr i8, ptr {start or self.start}, i64 {offset}")

    def load_one(self) -> Vector:
        element = self.function.let(f"load {self.element}, ptr {self.start}, align 1")
        return self.function.spread(element, self.stored).cast(self.dtype)

    def store_one(self, value: Vector) -> None:
        element = self.function.let(f"extractelement {value.cast(self.stored)}, i32 0")
        self.function.do(f"store {self.element} {element}, ptr {self.start}, align 1")

    def load(self, index: str) -> Vector:
        """A whole vector, in the dtype that memory has."""
        let, lanes, first = self.function.let, self.function.lanes, self.address(index)
        if self.step == 1:
            loaded = let(f"load {self.vector}, ptr {first}, align 1")
        elif self.step is not None and abs(self.step) <= MAX_SHUFFLED_STEP:
            lowest = self.address(str(lanes - 1), first) if self.step < 0 else first
            picks = [lane * abs(self.step) for lane in range(lanes)][:: 1 if self.step > 0 else -1]
            kind, order = (
                f"<{max(picks) + 1} x {self.element}>",
                ", ".join(f"i32 {n}" for n in picks),
            )
            span = let(f"load {kind}, ptr {lowest}, align 1")
            loaded = let(f"shufflevector {kind} {span}, {kind} poison, <{lanes} x i32> <{order}>")
        else:
            loaded = "poison"
            for lane in range(lanes):
                element = let(f"load {self.element}, ptr {self.address(str(lane), first)}, align 1")
                loaded = let(
                    f"insertelement {self.vector} {loaded}, {self.element} {element}, i32 {lane}"
                )
        return Vector(self.function, loaded, self.stored)

    def store(self, index: str, value: Vector) -> None:
        first = self.address(index)
        if self.step == 1:
            self.function.do(f"store {value}, ptr {first}, align 1")
            return
        for lane in range(self.function.lanes):
            element = self.function.let(f"extractelement {value}, i32 {lane}")
            address = self.address(str(lane), first)
            self.function.do(f"store {self.element} {element}, ptr {address}, align 1")

    def _masked(self, action: str, gives: str, *arguments: tuple[str, str]) -> str:
        element = f"f{8 * self.stored.itemsize}" if self.stored.kind == "f" else self.element
        symbol = f"{gives} @llvm.masked.{action}.v{self.function.lanes}{element}.p0"
        kinds = ", ".join(kind for kind, _ in arguments)
        self.function.declarations.add(f"declare {symbol}({kinds})")
        return f"call {symbol}({', '.join(map(' '.join, arguments))})"

    def load_where(self, index: str, mask: Vector) -> Vector:
        """Consecutive elements. The other lanes are zero, and their memory is not touched."""
        if self.is_padded:
            return self.load(index)
        place = ("ptr", self.address(index)), ("i32", "1"), (mask.type, mask.name)
        call = self._masked("load", self.vector, *place, (self.vector, "zeroinitializer"))
        return Vector(self.function, self.function.let(call), self.stored)

    def store_where(self, index: str, value: Vector, mask: Vector) -> None:
        if self.is_padded:
            return self.store(index, value)
        place = ("ptr", self.address(index)), ("i32", "1"), (mask.type, mask.name)
        self.function.do(self._masked("store", "void", (value.type, value.name), *place))


class Carried:
    """A vector that each iteration hands to the next. The body reads `old`, and sets `new`."""

    def __init__(self, first: Vector) -> None:
        self.first = self.new = first
        self.old = Vector(first.function, first.function.name(), first.dtype)


@contextlib.contextmanager
def counting(
    function: Function, start: str, stop: str, step: int | str = 1, carried: Sequence[Carried] = ()
) -> Iterator[str]:
    """A loop that runs at least once. It gives its counter."""
    before, (head, latch, after) = function.block, [function.name("loop") for _ in range(3)]
    counter, following = function.name(), function.name()
    function.do(f"br label %{head}")
    function.begin(head)
    function.do(f"{counter} = phi i64 [{start}, %{before}], [{following}, %{latch}]")
    top = len(function.lines)
    yield counter
    function.lines[top:top] = [
        f"{x.old.name} = phi {x.old.type} [{x.first.name}, %{before}], [{x.new.name}, %{latch}]"
        for x in carried
    ]
    function.do(f"br label %{latch}")
    function.begin(latch)
    function.do(f"{following} = add nuw nsw i64 {counter}, {step}")
    goes_on = function.let(f"icmp slt i64 {following}, {stop}")
    function.do(f"br i1 {goes_on}, label %{head}, label %{after}")
    function.begin(after)


def first_lanes(function: Function, count: str) -> Vector:
    """A mask of the first `count` lanes."""
    limit = function.spread(function.let(f"trunc i64 {count} to i32"), INT32)
    lanes = ", ".join(f"i32 {lane}" for lane in range(function.lanes))
    return limit > Vector(function, f"<{lanes}>", INT32)


def load_last(
    function: Function, rows: Sequence[RowAccess], index: str, count: str
) -> list[Vector]:
    """Vectors of the `count` elements that are left in each row."""
    strided, mask = [row for row in rows if row.step != 1], first_lanes(function, count)
    gathered = iter(_load_by_lane(function, strided, index, count) if strided else ())
    return [row.load_where(index, mask) if row.step == 1 else next(gathered) for row in rows]


def store_last(
    function: Function, pairs: Sequence[tuple[RowAccess, Vector]], index: str, count: str
) -> None:
    mask = first_lanes(function, count)
    for row, value in pairs:
        if row.step == 1:
            row.store_where(index, value, mask)
    if strided := [pair for pair in pairs if pair[0].step != 1]:
        _store_by_lane(function, strided, index, count)


def _load_by_lane(
    function: Function, rows: Sequence[RowAccess], index: str, count: str
) -> list[Vector]:
    """The last element fills the other lanes."""
    slots, last = (
        [function.reserve(row.vector) for row in rows],
        function.let(f"sub i64 {count}, 1"),
    )
    with counting(function, "0", str(function.lanes)) as lane:
        is_inside = function.let(f"icmp slt i64 {lane}, {count}")
        source = function.let(f"select i1 {is_inside}, i64 {lane}, i64 {last}")
        position = function.let(f"add i64 {index}, {source}")
        for row, slot in zip(rows, slots, strict=True):
            element = function.let(f"load {row.element}, ptr {row.address(position)}, align 1")
            target = function.let(f"getelementptr {row.element}, ptr {slot}, i64 {lane}")
            function.do(f"store {row.element} {element}, ptr {target}")
    return [
        Vector(function, function.let(f"load {row.vector}, ptr {slot}"), row.stored)
        for row, slot in zip(rows, slots, strict=True)
    ]


def _store_by_lane(
    function: Function, pairs: Sequence[tuple[RowAccess, Vector]], index: str, count: str
) -> None:
    slots = [function.reserve(row.vector) for row, _ in pairs]
    for (_, value), slot in zip(pairs, slots, strict=True):
        function.do(f"store {value}, ptr {slot}")
    with counting(function, "0", count) as lane:
        position = function.let(f"add i64 {index}, {lane}")
        for (row, _), slot in zip(pairs, slots, strict=True):
            source = function.let(f"getelementptr {row.element}, ptr {slot}, i64 {lane}")
            element = function.let(f"load {row.element}, ptr {source}")
            function.do(f"store {row.element} {element}, ptr {row.address(position)}, align 1")
