"""A fused kernel, described for any device.

A kernel walks a stack of rows. For each it makes one or more passes, since a value may depend on a
reduction of the row, and the last pass stores the results:

    for task in parallel:
        for row in the task's rows:
            load and compute what is constant along the row
            for element in row: accumulate the reductions       (pass 0)
            ...
            for element in row: compute and store the results   (last pass)

Lengths, strides, addresses and scalars come with a launch, so one kernel serves them all.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy

DType = numpy.dtype[Any]

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
OPERATIONS = {
    name: kinds
    for kinds, names in {
        "biuf": ("maximum", "minimum", *COMPARISONS),
        "iuf": ("add", "subtract", "multiply", "negative"),
        "biu": ("bitwise_and", "bitwise_or", "bitwise_xor", "invert"),
        "f": """divide absolute sqrt floor ceil trunc rint copysign
            exp expm1 log log1p sin cos tanh special.erf""".split(),
    }.items()
    for name in names
}
"""The ufuncs that every code generator knows, and for which kinds of dtype."""

REDUCTIONS = {
    "reduce_sum": "add",
    "reduce_prod": "multiply",
    "reduce_max": "maximum",
    "reduce_min": "minimum",
}
"""Each reduces its argument along the row, with the operation that it names."""
COSTS = {"divide": 6, "sqrt": 8} | dict.fromkeys("exp expm1 log log1p sin cos tanh erf".split(), 28)
"""Of the operations that take longer than an addition, in additions."""
PADDING, LONG_ROW = 16, 256


def computed_as(dtype: DType) -> DType:
    """float32 for float16 and bfloat16, which a kernel only loads, stores, casts and selects."""
    return numpy.dtype(numpy.float32) if dtype.char in "eE" else dtype


def identity(reduction: str, dtype: DType) -> Any:
    if reduction in ("reduce_sum", "reduce_prod"):
        return int(reduction == "reduce_prod")
    is_max = reduction == "reduce_max"
    if dtype.kind == "f":
        return -numpy.inf if is_max else numpy.inf
    if dtype.kind == "b":
        return int(not is_max)
    return numpy.iinfo(dtype).min if is_max else numpy.iinfo(dtype).max


class Operand(NamedTuple):
    """Memory that a kernel reads or writes. No two overlap, unless both are only read."""

    dtype: DType
    step: int | None
    """In elements, along a row. Zero means one for each row, and None that a launch gives it."""
    is_padded: bool = False
    """Whether its rows go on to a multiple of `PADDING` elements, which may hold anything."""
    total: str | None = None
    """On a GPU, one of `REDUCTIONS`. A task combines by it what its rows store, and stores once."""


class Value(NamedTuple):
    """One step of a kernel.

    `op` is "load" or "scalar", with a position in `detail`; "constant", with a number there;
    "cast"; "select"; one of `REDUCTIONS`; or a ufunc's name, whose arguments have one dtype.
    """

    op: str
    dtype: DType
    arguments: tuple[int, ...] = ()
    """The positions of earlier values."""
    detail: Any = None


class FusedKernel(NamedTuple):
    rank: int
    """How many axes number the rows."""
    operands: tuple[Operand, ...]
    scalars: tuple[DType, ...]
    values: tuple[Value, ...]
    stores: tuple[tuple[int, int], ...]
    """Pairs of an operand and a value. Every load sees the element as it was before them."""
    has_long_rows: bool = False
    """A hint that they have `LONG_ROW` elements or more. No operand is then padded."""


class Grid(NamedTuple):
    """How a GPU's threads share a launch. The first four are powers of two.

    A task has `height` by `lanes` threads, and a block has one task or more. The rows of a task
    differ only along the last `carried` axes, and `parts` tasks share each such stack of rows.
    """

    width: int
    """How many elements of a row a thread takes at a time."""
    lanes: int
    """How many threads share a row."""
    height: int
    """How many rows a task takes at a time."""
    threads: int
    """In a block."""
    carried: int
    parts: int


class Geometry(NamedTuple):
    """The sizes of one launch."""

    lengths: tuple[int, ...]
    """Of the axes that number the rows."""
    row_length: int
    last_row_length: int
    """That of the rows at the end of the first axis, which may be shorter."""
    rows_per_task: int
    tasks: int
    strides: tuple[tuple[int, ...], ...]
    """For each operand, in bytes: between tasks or parts, along each of `lengths`, along a row."""
    grid: Grid | None = None

    def numbers(self) -> list[int]:
        """As a kernel takes them: the count of rows, three more sizes, the lengths and strides."""
        sizes = math.prod(self.lengths), self.rows_per_task, self.row_length, self.last_row_length
        return [*sizes, *self.lengths, *itertools.chain(*self.strides)]


Launch = Callable[[list[tuple[Any, int]], list[numpy.generic]], None]
"""Takes a block and an offset in bytes for each operand, and then the scalars."""
Compiled = Callable[[Geometry], Launch]


class Schedule:
    """When each value of a kernel can be computed."""

    def __init__(self, kernel: FusedKernel) -> None:
        self.kernel = kernel
        self.varies: list[bool] = []
        """For each value, whether it changes along the row."""
        self.stages: list[int] = []
        """For each value, how many passes must be over."""
        for value in kernel.values:
            stage = max([self.stages[index] for index in value.arguments], default=0)
            self.stages.append(stage + (value.op in REDUCTIONS))
            self.varies.append(
                kernel.operands[value.detail].step != 0
                if value.op == "load"
                else value.op not in REDUCTIONS and any(self.varies[i] for i in value.arguments)
            )
        self.row_stores = [pair for pair in kernel.stores if kernel.operands[pair[0]].step == 0]
        self._stores = [pair for pair in kernel.stores if kernel.operands[pair[0]].step != 0]
        self.passes = max(*self.stages, *[self.stages[value] + 1 for _, value in self._stores], 0)

    def constants_before(self, number: int) -> list[int]:
        """The values to compute once for the row, before a pass or after the last."""
        return [
            index
            for index, value in enumerate(self.kernel.values)
            if self.stages[index] == number and not (self.varies[index] or value.op in REDUCTIONS)
        ]

    def reductions_in(self, number: int) -> list[int]:
        return [
            index
            for index, value in enumerate(self.kernel.values)
            if value.op in REDUCTIONS and self.stages[index] == number + 1
        ]

    def stores_in(self, number: int) -> list[tuple[int, int]]:
        return self._stores if number == self.passes - 1 else []

    def values_in(self, number: int, known: Iterable[int] = ()) -> list[int]:
        """What a pass computes for each element, given some that an earlier pass has kept."""
        values, kept = self.kernel.values, set(known)
        needed = {values[index].arguments[0] for index in self.reductions_in(number)}
        needed.update(value for _, value in self.stores_in(number))
        for index in reversed(range(len(values))):
            if index in needed and self.varies[index] and index not in kept:
                needed.update(values[index].arguments)
        return [index for index in sorted(needed) if self.varies[index]]
