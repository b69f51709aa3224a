"""A fused kernel as CUDA C++, for the threads that `kernel_ir.Grid` describes.

    find the task
    for each round:                       (one, unless a reduction is carried)
        find the row
        for each pass:
            for each pack of the row: load, compute, accumulate, store
            combine the lanes' reductions
    combine and store the totals

A thread with no task or no row sees an empty one, so that all of a block reach every barrier.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from arrayx_signatures.core.kernel_ir import REDUCTIONS, DType, FusedKernel, Schedule, identity

from .expressions import cast, constant, expression, type_name

NAME = "fused"
PRELUDE = Path(__file__).with_name("prelude.cuh").read_text()
SIZES = "tasks lane_bits task_bits rounds depth parts row_length last_row_length".split()
"""What a kernel is told first. Then come the lengths, and each operand's strides in elements."""


class Variant(NamedTuple):
    """What is fixed in the code, besides the kernel. The other sizes come with a launch."""

    width: int
    is_wide: bool
    """Whether every pack is contiguous and aligned."""
    is_small: bool
    """Whether 32 bits hold every index."""
    max_threads: int
    carried: int
    column_steps: int
    """How many packs of a row a thread keeps totals for."""


def given_strides(kernel: FusedKernel) -> dict[str, tuple[int, int]]:
    """By name, an operand and a place among its strides. Unused ones would waste parameters."""
    axes = list(enumerate(["part", *range(kernel.rank), "row"]))
    return {
        f"stride{k}_{axis}": (k, place)
        for k, operand in enumerate(kernel.operands)
        for place, axis in axes[not operand.total : None if operand.step is None else -1]
    }


def size_names(kernel: FusedKernel) -> list[str]:
    return [*SIZES, *[f"length{axis}" for axis in range(kernel.rank)], *given_strides(kernel)]


def generate(kernel: FusedKernel, variant: Variant) -> str:
    index = "int" if variant.is_small else "long long"
    settings = f"WIDTH = {variant.width}, IS_WIDE = {variant.is_wide:d}"
    return "\n".join(
        [
            f"typedef {index} Index;\ntypedef unsigned {index} Count;",
            f"enum {{ {settings}, THREADS = {variant.max_threads} }};",
            PRELUDE,
            f"struct Sizes {{ Index {', '.join(size_names(kernel))}; }};",
            *_Writer(kernel, variant).function(),
        ]
    )


def _unrolled(name: str, count: int | str) -> str:
    return f"#pragma unroll\nfor (int {name} = 0; {name} < {count}; {name}++) {{"


def _start(reduction: str, dtype: DType) -> str:
    return constant(identity(reduction, dtype), dtype)


def _accumulate(total: str, term: str, reduction: str, dtype: DType) -> str:
    return f"{total} = {expression(REDUCTIONS[reduction], dtype, total, term)};"


def _combine(name: str, threads: str, reduction: str, dtype: DType) -> str:
    kind, result = type_name(dtype), expression(REDUCTIONS[reduction], dtype, "a", "b")
    op = f"[]({kind} a, {kind} b) -> {kind} {{ return {result}; }}"
    return f"{name} = combine({name}, {threads}, {op});"


class _Total(NamedTuple):
    operand: int
    value: int
    reduction: str
    dtype: DType
    name: str
    """Its variable, or for a column the element of that at `step` and `j`."""


class _Writer:
    def __init__(self, kernel: FusedKernel, variant: Variant) -> None:
        self.kernel, self.variant, self.schedule = kernel, variant, Schedule(kernel)
        self.stored = {operand for operand, _ in kernel.stores}
        uses = collections.Counter(k for value in kernel.values for k in value.arguments)
        uses.update(value for _, value in kernel.stores)
        self.totals: dict[int, _Total] = {}
        self.deferred: set[int] = set()
        """The reductions of a row that only feed a total, so that lanes combine them only once."""
        for k, value in kernel.stores:
            _, step, _, reduction = kernel.operands[k]
            op, dtype, _, _ = kernel.values[value]
            name = f"total{k}" if step == 0 else f"total{k}[step][j]"
            if op == reduction and step == 0 and uses[value] == 1:
                name = f"v{value}"
                self.deferred.add(value)
            if reduction:
                self.totals[k] = _Total(k, value, reduction, dtype, name)

    def function(self) -> Iterator[str]:
        parameters = [
            "const Sizes size",
            *[f"{self._pointer(k)} start{k}" for k in range(len(self.kernel.operands))],
            *[f"{type_name(dtype)} scalar{k}" for k, dtype in enumerate(self.kernel.scalars)],
        ]
        yield f'extern "C" __global__ void __launch_bounds__(THREADS) {NAME}('
        yield f"{', '.join(parameters)}) {{"
        yield from self._find_task()
        for total in self.totals.values():
            yield from self._start_total(total)
        yield from self._find_row()
        for number in range(self.schedule.passes + 1):
            yield from map(self._define, self.schedule.constants_before(number))
            if number < self.schedule.passes:
                yield from self._make_pass(number)
        yield from self._store_row_values()
        yield "}"
        for total in self.totals.values():
            yield from self._store_total(total)
        yield "}"

    # Places

    def _element(self, k: int) -> str:
        dtype = self.kernel.operands[k].dtype
        return "unsigned char" if dtype.kind == "b" else type_name(dtype)

    def _pointer(self, k: int) -> str:
        return f"{'' if k in self.stored else 'const '}{self._element(k)}* const"

    def _step(self, k: int) -> str:
        step = self.kernel.operands[k].step
        return f"size.stride{k}_row" if step is None else str(step)

    def _offset(self, k: int, axes: list[int]) -> list[str]:
        return [f"index{axis} * size.stride{k}_{axis}" for axis in axes]

    @staticmethod
    def _indices(number: str, axes: list[int], last: str) -> Iterator[str]:
        """The digits of `number`, the lowest first."""
        for axis in axes:
            yield f"const Index index{axis} = next_index({number}, size.length{axis});"
        yield f"const Index {last} = {number};"

    def _find_task(self) -> Iterator[str]:
        axes = [0, *range(self.kernel.rank - self.variant.carried - 1, 0, -1)]  # pieces are first
        yield "const unsigned lanes = 1 << size.lane_bits, crew = 1 << size.task_bits;"
        yield "const unsigned lane = threadIdx.x & (lanes - 1), member = threadIdx.x & (crew - 1);"
        yield "const Index gap = IS_WIDE ? 1 : lanes, first = IS_WIDE ? lane * WIDTH : lane;"
        yield "Count task = (Count)blockIdx.x * (blockDim.x >> size.task_bits);"
        yield "task += threadIdx.x >> size.task_bits;"
        yield "const bool has_task = task < (Count)size.tasks;"
        yield "if (!has_task) task = 0;"
        if self.variant.carried:
            yield from self._indices("task", axes, "part")
        else:
            yield from self._indices("task", axes[:-1], f"index{axes[-1]}")
        yield "const bool is_last = index0 == size.length0 - 1;"
        yield "const Index piece = is_last ? size.last_row_length : size.row_length;"
        for k in range(len(self.kernel.operands)):
            terms = self._offset(k, axes) + [f"part * size.stride{k}_part"] * (k in self.totals)
            yield f"{self._pointer(k)} base{k} = start{k} + ({' + '.join(terms)});"

    def _find_row(self) -> Iterator[str]:
        rank = self.kernel.rank
        axes = list(range(rank - 1, rank - self.variant.carried - 1, -1))
        if axes:
            yield "for (Index round = 0; round < size.rounds; round++) {"
            yield "Count row = (Count)(round * size.parts + part) * (crew >> size.lane_bits);"
            yield "row += member >> size.lane_bits;"
            yield "const bool has_row = has_task && row < (Count)size.depth;"
            yield "if (!has_row) row = 0;"
            yield from self._indices("row", axes[:-1], f"index{axes[-1]}")
        else:
            yield "{ const bool has_row = has_task;"
        yield "const Index length = has_row ? piece : 0;"
        for k in range(len(self.kernel.operands)):
            if k not in self.totals:
                offset = " + ".join(self._offset(k, axes)) or 0
                yield f"{self._pointer(k)} row{k} = base{k} + ({offset});"

    # Rows

    def _define(self, index: int) -> str:
        op, dtype, arguments, detail = self.kernel.values[index]
        names = [f"v{argument}" for argument in arguments]
        if op == "load":
            text = f"in{detail}.at[j]" if self.schedule.varies[index] else f"read(row{detail})"
        elif op == "scalar":
            text = f"scalar{detail}"
        elif op == "constant":
            text = constant(detail, dtype)
        elif op == "cast":
            text = cast(names[0], self.kernel.values[arguments[0]].dtype, dtype)
        else:
            text = expression(op, self.kernel.values[arguments[-1]].dtype, *names)
        return f"const {type_name(dtype)} v{index} = {text};"

    def _make_pass(self, number: int) -> Iterator[str]:
        values = self.kernel.values
        reductions = {k: values[k] for k in self.schedule.reductions_in(number)}
        for k, (op, dtype, _, _) in reductions.items():
            if k not in self.deferred:
                yield f"{type_name(dtype)} v{k} = {_start(op, dtype)};"
        if any(k in self.totals for k, _ in self.schedule.stores_in(number)):
            yield _unrolled("step", self.variant.column_steps)  # so that totals stay in registers
            yield "const Index i = first + step * (Index)lanes * WIDTH;"
            yield "if (i >= length) continue;"
        else:
            yield "for (Index i = first; i < length; i += lanes * WIDTH) {"
        yield from self._take_pack(number)
        yield "}"
        for k, (op, dtype, _, _) in reductions.items():
            if k not in self.deferred:
                yield _combine(f"v{k}", "1, lanes", op, dtype)

    def _take_pack(self, number: int) -> Iterator[str]:
        values, computed = self.kernel.values, self.schedule.values_in(number)
        reductions = {k: values[k] for k in self.schedule.reductions_in(number)}
        stores = self.schedule.stores_in(number)
        outputs = [k for k, _ in stores if k not in self.totals]

        def place(k: int) -> str:
            return f"row{k}, {self._step(k)}, i, gap, length"

        for k in (values[index].detail for index in computed if values[index].op == "load"):
            yield f"const auto in{k} = load<{self._element(k)}>({place(k)});"
        yield from (f"Pack<{self._element(k)}> out{k};" for k in outputs)
        for k, (op, dtype, _, _) in reductions.items():
            yield f"{type_name(dtype)} pack{k} = {_start(op, dtype)};"
        yield _unrolled("j", "WIDTH")
        yield from map(self._define, computed)
        for k, (op, dtype, (term,), _) in reductions.items():
            yield f"if (i + j * gap < length) {_accumulate(f'pack{k}', f'v{term}', op, dtype)}"
        for k, value in stores:
            yield self._add_to(self.totals[k]) if k in self.totals else f"out{k}.at[j] = v{value};"
        yield "}"
        for k, (op, dtype, _, _) in reductions.items():
            yield _accumulate(f"v{k}", f"pack{k}", op, dtype)
        yield from (f"store(out{k}, {place(k)});" for k in outputs)

    def _store_row_values(self) -> Iterator[str]:
        loaded = {value.detail for value in self.kernel.values if value.op == "load"}
        if any(k in loaded for k, _ in self.schedule.row_stores):
            yield "__syncthreads();"  # every lane has loaded the old values
        for k, value in self.schedule.row_stores:
            if k not in self.totals:
                yield f"if (has_row && lane == 0) __stwb(row{k}, ({self._element(k)})v{value});"
            elif value not in self.deferred:
                yield f"if (has_row) {self._add_to(self.totals[k])}"

    # Totals

    def _is_column(self, total: _Total) -> bool:
        return self.kernel.operands[total.operand].step != 0

    def _each_column(self, *lines: str) -> list[str]:
        return [_unrolled("step", self.variant.column_steps), _unrolled("j", "WIDTH"), *lines, "}}"]

    def _start_total(self, total: _Total) -> list[str]:
        kind, start = type_name(total.dtype), _start(total.reduction, total.dtype)
        if not self._is_column(total):
            return [f"{kind} {total.name} = {start};"]
        declaration = f"{kind} total{total.operand}[{self.variant.column_steps}][WIDTH];"
        return [declaration, *self._each_column(f"{total.name} = {start};")]

    def _add_to(self, total: _Total) -> str:
        return _accumulate(total.name, f"v{total.value}", total.reduction, total.dtype)

    def _store_total(self, total: _Total) -> list[str]:
        k, value, reduction, dtype, name = total
        threads = "1, crew" if value in self.deferred else "lanes, crew"
        combined, target = _combine(name, threads, reduction, dtype), self.kernel.operands[k].dtype
        result = f"({self._element(k)})({name if dtype == target else cast(name, dtype, target)})"
        if not self._is_column(total):
            return [combined, f"if (has_task && member == 0) __stwb(base{k}, {result});"]
        return self._each_column(
            combined,
            "const Index i = first + step * (Index)lanes * WIDTH + j * gap;",
            "if (has_task && member == lane && i < piece)",
            f"__stwb(base{k} + i * {self._step(k)}, {result});",
        )
