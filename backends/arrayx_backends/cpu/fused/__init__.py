"""Fused kernels as machine code for the running processor. llvmlite loads with the first one."""

from __future__ import annotations

import array
import functools
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core.kernel_ir import FusedKernel, Geometry, Launch

from .._kernels import run_machine_code
from .loops import generate, padded

_machine = lazy.Module(f"{__name__}.machine")
CACHED = 256


class MachineKernel:
    """Called with a geometry, it gives a launch."""

    def __init__(self, kernel: FusedKernel) -> None:
        source, self.scratch_width = generate(kernel, _machine.has_wide_registers())
        self.code = _machine.load(source)

    def scratch_bytes(self, geometry: Geometry) -> int:
        return self.scratch_width * padded(geometry.row_length)

    def __call__(self, geometry: Geometry) -> Launch:
        sizes = array.array("q", geometry.numbers()).tobytes()
        tasks, scratch_bytes = geometry.tasks, self.scratch_bytes(geometry)

        def launch(operands: list[tuple[Any, int]], scalars: list[numpy.generic]) -> None:
            run_machine_code(self.code.address, sizes, operands, scalars, tasks, scratch_bytes)

        return launch


compile_kernel = functools.lru_cache(maxsize=CACHED)(MachineKernel)
