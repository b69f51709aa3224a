"""A pipeline of kernels and matrix products, as the tables that `src/machine_code.pxi` runs."""

from __future__ import annotations

import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core.kernel_ir import FusedKernel, Geometry, Launch

from .._kernels import address_of_product, run_pipeline
from . import compile_kernel

MULTIPLIES = bool(address_of_product())


class Place(NamedTuple):
    """An address, in bytes from an operand of the launch, or from the task's scratch for None."""

    operand: int | None
    offset: int
    per_tile: int
    per_task: int


class KernelStage(NamedTuple):
    """Its tasks are the pipeline's tiles."""

    kernel: FusedKernel
    geometry: Geometry
    places: list[Place]
    scalars: list[int]
    """Positions among those of the launch."""


class ProductStage(NamedTuple):
    """`c = a @ b`, or `c += a @ b`."""

    places: list[Place]
    itemsize: int
    accumulates: bool
    lengths: tuple[int, ...]
    """Rows, columns and depth."""
    last_lengths: tuple[int, ...]
    steps: tuple[int, ...]
    """In elements: along both axes of `a`, both of `b`, and between the rows of `c`."""


def prepare(
    stages: Sequence[KernelStage | ProductStage],
    operands: int,
    tiles: int,
    tiles_per_task: int,
    scratch_bytes: int,
) -> Launch:
    calls, bindings, arguments = (array.array("q") for _ in range(3))
    kernels = {k: compile_kernel(x.kernel) for k, x in enumerate(stages) if type(x) is KernelStage}
    # The kernels' own scratch comes first.
    own = max(
        (
            kernels[k].scratch_bytes(x.geometry)
            for k, x in enumerate(stages)
            if type(x) is KernelStage
        ),
        default=0,
    )

    def bind(places: list[Place]) -> None:
        for operand, offset, *strides in places:
            source = (-1, own + offset) if operand is None else (operand, offset)
            bindings.extend([len(arguments), *source, *strides])
            arguments.append(0)

    for position, stage in enumerate(stages):
        if isinstance(stage, KernelStage):
            calls.extend([kernels[position].code.address, len(arguments)])
            arguments.extend(stage.geometry.numbers())
            bind(stage.places + [Place(operands + k, 0, 0, 0) for k in stage.scalars])
        else:
            calls.extend([address_of_product(), len(arguments)])
            bind(stage.places)
            arguments.extend([stage.itemsize, stage.accumulates, tiles - 1])
            arguments.extend([*stage.lengths, *stage.last_lengths, *stage.steps])
    tables = calls.tobytes(), bindings.tobytes(), arguments.tobytes()
    return _Launch(kernels, (*tables, tiles, tiles_per_task, own + scratch_bytes))


@dataclass(frozen=True)
class _Launch:
    kernels: Any
    """Their code lasts as long as they do."""
    fixed: tuple[bytes, bytes, bytes, int, int, int]

    def __call__(self, operands: list[tuple[Any, int]], scalars: list[numpy.generic]) -> None:
        run_pipeline(*self.fixed, operands, scalars)
