"""Fused kernels as machine code for the running processor. llvmlite loads with the first one."""

from __future__ import annotations

import functools
import struct
from collections.abc import Sequence
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import address_of
from arrayx_signatures.core.kernel_ir import Compiled, FusedKernel, Geometry, Launch

from .._kernels import run_machine_code
from .loops import generate, padded

_machine = lazy.Module(f"{__name__}.machine")
CACHED = 256


@functools.lru_cache(maxsize=CACHED)
def compile_kernel(kernel: FusedKernel) -> Compiled:
    source, scratch_width = generate(kernel)
    code = _machine.load(source)
    addresses = struct.Struct(f"{len(kernel.operands)}Q")

    def prepare(geometry: Geometry) -> Launch:
        numbers = geometry.numbers()
        fixed = struct.pack(f"{len(numbers)}q", *numbers)
        scratch_bytes = scratch_width * padded(geometry.row_length)

        def launch(operands: Sequence[tuple[Any, int]], scalars: Sequence[numpy.generic]) -> None:
            parts = [
                fixed,
                addresses.pack(*[address_of(block) + offset for block, offset in operands]),
            ]
            parts += [scalar.tobytes().ljust(8, b"\0") for scalar in scalars]
            run_machine_code(code.address, b"".join(parts), geometry.tasks, scratch_bytes)

        return launch

    return prepare
