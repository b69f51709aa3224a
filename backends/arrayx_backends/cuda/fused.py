"""Compiling and launching fused kernels. CuPy keeps what NVRTC makes in its own cache on disk."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import cupy
import numpy

from arrayx_signatures.core.kernel_ir import Compiled, FusedKernel, Geometry

from . import source
from .streams import on_device

MAX_PARAMETERS = 500  # they share 4 KB
WORD_BYTES = 16
USUAL_BLOCK = 256
MAX_SMALL_INDEX = 2**31 - 2**16
"""It leaves room for a block's last step past the end of a row."""


def compile_kernel(number: int, kernel: FusedKernel) -> Compiled | None:
    count = len(source.size_names(kernel)) + len(kernel.operands) + len(kernel.scalars)
    return functools.partial(_Launch, number, kernel) if count <= MAX_PARAMETERS else None


@functools.lru_cache(maxsize=256)
def _function(kernel: FusedKernel, variant: source.Variant) -> Any:
    # A fused multiply-add would round differently from the separate operations.
    return cupy.RawKernel(source.generate(kernel, variant), source.NAME, options=("--fmad=false",))


class _Launch:
    """One kernel at one size, with all that does not depend on addresses worked out once."""

    def __init__(self, number: int, kernel: FusedKernel, geometry: Geometry) -> None:
        grid = geometry.grid
        assert grid is not None
        self.number, self.kernel = number, kernel
        crew, lengths = grid.lanes * grid.height, geometry.lengths
        self.shape = (-(-geometry.tasks * crew // grid.threads),), (grid.threads,)

        strides = [
            [stride // operand.dtype.itemsize for stride in steps]
            for operand, steps in zip(kernel.operands, geometry.strides, strict=True)
        ]
        sizes = [
            geometry.tasks,
            grid.lanes.bit_length() - 1,
            crew.bit_length() - 1,
            geometry.rows_per_task // grid.height,
            math.prod(lengths[len(lengths) - grid.carried :]),
            grid.parts,
            geometry.row_length,
            geometry.last_row_length,
            *lengths,
            *[strides[k][place] for k, place in source.given_strides(kernel).values()],
        ]
        extents = grid.parts, *lengths, geometry.row_length
        reaches = [sum(abs(s) * (n - 1) for s, n in zip(x, extents, strict=True)) for x in strides]
        is_small = max([*map(abs, sizes), *reaches]) < MAX_SMALL_INDEX
        packed = numpy.array(sizes, numpy.int32 if is_small else numpy.int64)
        self.sizes = packed.view(f"V{packed.nbytes}")  # CuPy passes one element by value

        along = [k for k, x in enumerate(kernel.operands) if x.step != 0 and not x.total]
        self.alignments = [
            (k, min(grid.width * kernel.operands[k].dtype.itemsize, WORD_BYTES)) for k in along
        ]
        self.may_be_wide = all(
            kernel.operands[k].step == 1 and not any(x % word for x in geometry.strides[k][:-1])
            for k, word in self.alignments
        )
        has_columns = any(x.total and x.step != 0 for x in kernel.operands)
        steps = -(-geometry.row_length // (grid.lanes * grid.width)) if has_columns else 0
        threads = max(grid.threads, USUAL_BLOCK)
        self.variant = source.Variant(grid.width, False, is_small, threads, grid.carried, steps)
        self.functions: dict[bool, Any] = {}

    def __call__(self, operands: Sequence[tuple[Any, int]], scalars: Sequence[Any]) -> None:
        starts = [memory + offset if offset else memory for memory, offset in operands]
        is_wide = self.may_be_wide and not any(starts[k].ptr % n for k, n in self.alignments)
        if (function := self.functions.get(is_wide)) is None:
            variant = self.variant._replace(is_wide=is_wide)
            function = self.functions[is_wide] = _function(self.kernel, variant)
        with on_device(self.number):
            function(*self.shape, (self.sizes, *starts, *scalars))
