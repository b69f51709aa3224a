"""A fused kernel as LLVM IR, vectorised here so that LLVM need not optimise it.

A row's last, partial vector shares the code of the others. Only its loads and stores differ.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator

from arrayx_signatures.core.kernel_ir import (
    COSTS,
    PADDING,
    REDUCTIONS,
    FusedKernel,
    Operand,
    Schedule,
    identity,
)

from .functions import DOUBLE, compute
from .memory import Carried, RowAccess, counting, first_lanes, load_last, store_last
from .vectors import LIKELY, DType, Function, Vector

VECTOR_BYTES, MAX_LANES = 64, PADDING
DEEP = 12
WORTH_KEEPING, MAX_KEPT = 4, 8


def generate(kernel: FusedKernel, has_wide_registers: bool) -> tuple[str, int]:
    """The IR, and the bytes of scratch that it needs for each element of a `padded` row."""
    generator = _Generator(kernel, has_wide_registers)
    signature = "void @kernel(ptr noalias %arguments, i64 %task, ptr noalias %scratch)"
    return generator.function.text(signature), generator.scratch_width


def padded(row_length: int) -> int:
    """Room for a row's last vector in full, and for the next row to start on a cache line."""
    return (row_length + VECTOR_BYTES - 1) & -VECTOR_BYTES


def _lanes(schedule: Schedule, has_wide_registers: bool) -> int:
    varying = list(itertools.compress(schedule.kernel.values, schedule.varies))
    lanes = min(VECTOR_BYTES // max([x.dtype.itemsize for x in varying], default=8), MAX_LANES)
    # A long chain of operations waits on their latencies, so two are run side by side.
    is_deep = sum(COSTS.get(x.op, 1) for x in varying if x.arguments) >= DEEP * schedule.passes
    is_deep |= any(x.op in REDUCTIONS for x in schedule.kernel.values)
    return 2 * lanes if has_wide_registers and schedule.kernel.has_long_rows and is_deep else lanes


def _kept_between_passes(schedule: Schedule) -> dict[int, int]:
    """The values that cost more to compute again than to keep, and the pass that keeps each."""
    values = schedule.kernel.values
    kept: dict[int, int] = {}
    first_pass: dict[int, int] = {}
    for number in range(schedule.passes):
        costs = [0] * len(values)
        for index in first_pass:
            parts = sum(costs[argument] for argument in values[index].arguments)
            costs[index] = 1 if index in kept else COSTS.get(values[index].op, 1) + parts
        costly = {index for index in first_pass if costs[index] > WORTH_KEEPING}
        for index in schedule.values_in(number, {*kept, *costly}):
            if index in costly and len(kept) < MAX_KEPT:
                kept[index] = first_pass[index]
        computed = dict.fromkeys(schedule.values_in(number, kept), number)
        first_pass = dict(sorted((computed | first_pass).items()))
    return kept


class Arguments:
    """What `compile_kernel` packs for a launch, in 8-byte words."""

    def __init__(self, function: Function, kernel: FusedKernel) -> None:
        positions = itertools.count()

        def address() -> str:
            return function.let(f"getelementptr i64, ptr %arguments, i64 {next(positions)}")

        def words(count: int, kind: str = "i64") -> list[str]:
            return [function.let(f"load {kind}, ptr {address()}") for _ in range(count)]

        self.rows, self.rows_per_task, self.row_length, self.last_row_length = words(4)
        self.lengths = words(kernel.rank)
        self.strides = [words(kernel.rank + 2) for _ in kernel.operands]
        self.starts = words(len(kernel.operands), "ptr")
        self.scalars = [
            RowAccess(function, Operand(dtype, 0), address(), "0").load_one()
            for dtype in kernel.scalars
        ]


class _Generator:
    def __init__(self, kernel: FusedKernel, has_wide_registers: bool) -> None:
        self.kernel, self.schedule = kernel, Schedule(kernel)
        self.function = function = Function(_lanes(self.schedule, has_wide_registers))
        self.arguments = given = Arguments(function, kernel)
        self.values: dict[int, Vector] = {}
        self.kept = _kept_between_passes(self.schedule)
        room = function.let(f"add i64 {given.row_length}, {VECTOR_BYTES - 1}")
        room = function.let(f"and i64 {room}, {-VECTOR_BYTES}")
        self.scratch_width = 0
        self.scratch: dict[int, RowAccess] = {}
        for index in self.kept:
            dtype = kernel.values[index].dtype
            offset = function.let(f"mul i64 {room}, {self.scratch_width}")
            start = function.let(f"getelementptr i8, ptr %scratch, i64 {offset}")
            self.scratch_width += dtype.itemsize
            self.scratch[index] = RowAccess(function, Operand(dtype, 1), start, "")

        with self._each_row():
            for number in range(self.schedule.passes + 1):
                for index in self.schedule.constants_before(number):
                    self._compute(index)
                if number < self.schedule.passes:
                    self._make_pass(number)
            for operand, value in self.schedule.row_stores:
                self.rows[operand].store_one(self.values[value])
        function.do("ret void")

    @contextlib.contextmanager
    def _each_row(self) -> Iterator[None]:
        """The task's rows, in runs along the last axis, so that only a run costs divisions."""
        function, given, let = self.function, self.arguments, self.function.let

        def least(x: str, y: str) -> str:
            return let(f"select i1 {let(f'icmp slt i64 {x}, {y}')}, i64 {x}, i64 {y}")

        def moved(start: str, index: str, stride: str) -> str:
            return let(f"getelementptr i8, ptr {start}, i64 {let(f'mul i64 {index}, {stride}')}")

        first = let(f"mul i64 %task, {given.rows_per_task}")
        stop = least(let(f"add i64 {first}, {given.rows_per_task}"), given.rows)
        last, run = let(f"sub i64 {given.lengths[0]}, 1"), function.name()
        with counting(function, first, stop, run) as row:
            indices, left = [row], let(f"sub i64 {stop}, {row}")
            for length in reversed(given.lengths[1:]):
                indices[:1] = [let(f"{op} i64 {indices[0]}, {length}") for op in ("udiv", "urem")]
            begin, starts = indices.pop(), given.starts
            end = least(let(f"add i64 {begin}, {left}"), given.lengths[-1])
            function.do(f"{run} = sub i64 {end}, {begin}")
            for axis, index in enumerate(["%task", *indices]):
                starts = [
                    moved(x, index, s[axis]) for x, s in zip(starts, given.strides, strict=True)
                ]
            with counting(function, begin, end) as index:
                is_last = let(f"icmp eq i64 {[*indices, index][0]}, {last}")
                self.length = let(
                    f"select i1 {is_last}, i64 {given.last_row_length}, i64 {given.row_length}"
                )
                self.rows = [
                    RowAccess(function, operand, moved(start, index, strides[-2]), strides[-1])
                    for operand, start, strides in zip(
                        self.kernel.operands, starts, given.strides, strict=True
                    )
                ]
                yield

    def _compute(self, index: int) -> None:
        op, dtype, arguments, detail = self.kernel.values[index]
        if op == "load":
            result = self.rows[detail].load_one()
        elif op == "scalar":
            result = self.arguments.scalars[detail]
        elif op == "constant":
            result = self.function.constant(detail, dtype)
        elif op == "cast":
            result = self.values[arguments[0]].cast(dtype)
        else:
            result = compute(op, *[self.values[argument] for argument in arguments])
        self.values[index] = result

    def _either(
        self, is_whole: str, whole: Callable[[], list[Vector]], partial: Callable[[], list[Vector]]
    ) -> list[Vector]:
        function, known = self.function, self.function.known
        *labels, after = [function.name("case") for _ in range(3)]
        function.do(f"br i1 {is_whole}, label %{labels[0]}, label %{labels[1]}, {LIKELY}")
        arrivals = []
        for label, branch in zip(labels, (whole, partial), strict=True):
            function.begin(label)
            function.known = dict(known)
            arrivals.append([(vector, function.block) for vector in branch()])
            function.do(f"br label %{after}")
        function.begin(after)
        function.known = known
        return [function.merge(*pair) for pair in zip(*arrivals, strict=True)]

    def _make_pass(self, number: int) -> None:
        function, values = self.function, self.kernel.values
        reused = [index for index, keeper in self.kept.items() if keeper < number]
        needed = self.schedule.values_in(number, reused)
        loads = [index for index in needed if values[index].op == "load"]
        rows = [self.rows[values[index].detail] for index in loads]
        sums = [_Accumulator(function, *values[k][:2]) for k in self.schedule.reductions_in(number)]
        known = dict(function.known)

        with counting(function, "0", self.length, function.lanes, sums) as at:
            left = function.let(f"sub i64 {self.length}, {at}")
            is_whole = function.let(f"icmp sge i64 {left}, {function.lanes}")
            loaded = self._either(
                is_whole,
                lambda: [row.load(at) for row in rows],
                lambda: load_last(function, rows, at, left),
            )
            for index, vector in zip(loads, loaded, strict=True):
                self.values[index] = vector.cast(values[index].dtype)
            for index in needed:
                if index in reused:
                    self.values[index] = self.scratch[index].load(at).cast(values[index].dtype)
                elif index not in loads:
                    self._compute(index)
                if self.kept.get(index) == number:
                    self.scratch[index].store(
                        at, self.values[index].cast(self.scratch[index].stored)
                    )
            totals = self._store_and_accumulate(number, sums, at, left, is_whole)
            for accumulator, total in zip(sums, totals, strict=True):
                accumulator.new = total

        function.known = known
        for index, accumulator in zip(self.schedule.reductions_in(number), sums, strict=True):
            self.values[index] = accumulator.across_lanes()

    def _store_and_accumulate(
        self, number: int, sums: list[_Accumulator], at: str, left: str, is_whole: str
    ) -> list[Vector]:
        stores = [
            (self.rows[operand], self.values[value].cast(self.rows[operand].stored))
            for operand, value in self.schedule.stores_in(number)
        ]
        reduced = [self.kernel.values[k].arguments[0] for k in self.schedule.reductions_in(number)]
        terms = list(zip(sums, [self.values[index] for index in reduced], strict=True))

        def whole() -> list[Vector]:
            for row, value in stores:
                row.store(at, value)
            return [accumulator.plus(term) for accumulator, term in terms]

        def partial() -> list[Vector]:
            store_last(self.function, stores, at, left)
            return [accumulator.plus(term, left) for accumulator, term in terms]

        return self._either(is_whole, whole, partial)


class _Accumulator(Carried):
    """A reduction along the row, in each lane by itself until the row ends."""

    def __init__(self, function: Function, op: str, dtype: DType) -> None:
        self.function, self.op, self.dtype = function, REDUCTIONS[op], dtype
        # Summing float32 as float64 is as good as summing in blocks.
        wide = DOUBLE if op == "reduce_sum" and dtype.kind == "f" else dtype
        super().__init__(function.constant(identity(op, dtype), wide))

    def plus(self, term: Vector, count: str | None = None) -> Vector:
        term = term.cast(self.old.dtype)
        if count is not None:
            term = self.first.where(first_lanes(self.function, count), term)
        return compute(self.op, term, self.old)

    def across_lanes(self) -> Vector:
        total = self.new
        lanes = distance = self.function.lanes
        while distance := distance // 2:
            total = compute(
                self.op, total, total.shuffled([lane ^ distance for lane in range(lanes)])
            )
        return total.shuffled([0] * lanes).cast(self.dtype)
