"""Compiling and launching fused kernels. CuPy keeps what NVRTC makes in its own cache on disk."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import cupy
import numpy

from arrayx_signatures.core.kernel_ir import Compiled, FusedKernel, Geometry, Launch

from . import source
from .streams import on_device

WARP, MAX_PARAMETERS = 32, 500  # they share 4 KB


@functools.lru_cache(maxsize=256)
def compile_kernel(number: int, kernel: FusedKernel) -> Compiled | None:
    if len(source.parameters(kernel)) > MAX_PARAMETERS:
        return None
    # A fused multiply-add would round differently from the separate operations.
    function = cupy.RawKernel(source.generate(kernel), source.NAME, options=("--fmad=false",))

    def prepare(geometry: Geometry) -> Launch:
        fixed = [numpy.int64(value) for value in geometry.numbers()]
        threads = min(max(1 << (geometry.row_length - 1).bit_length(), WARP), source.MAX_THREADS)

        def launch(operands: Sequence[tuple[Any, int]], scalars: Sequence[numpy.generic]) -> None:
            with on_device(number):
                starts = [
                    cupy.ndarray(1, numpy.uint8, memory + offset) for memory, offset in operands
                ]
                function((geometry.tasks,), (threads,), (*fixed, *starts, *scalars))

        return launch

    return prepare
