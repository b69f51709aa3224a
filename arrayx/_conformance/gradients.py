"""Gradients on a device, against central differences of NumPy's values."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy

import arrayx as ax

from .calls import Call, calls_of
from .records import RECORDS
from .values import Mismatch

STEP = 1e-6
TOLERANCES = {"float64": 1e-5, "float32": 5e-3}


def differentiable_calls(row: str) -> Iterator[Call]:
    return (call for call in calls_of(row, RECORDS.get(row, "")) if call.arrays)


def _loss(call: Call, np: Any, *arrays: Any) -> Any:
    parts = [np.asarray(part) for part in call(*arrays, np=np)]
    return sum((np.sin(x.real) + x.imag).sum() for x in parts if x.dtype.kind in "fc") * 1.0


def check(call: Call, device: str) -> None:
    """Compares the slope along a random direction, for each argument and in two precisions."""
    rng = numpy.random.default_rng(0)
    directions, slopes = [], []
    for position, array in enumerate(call.arrays):
        direction = rng.normal(size=array.shape)
        if array.dtype.kind == "c":
            direction = direction + 1j * rng.normal(size=array.shape)
        ends = []
        for step in (STEP, -STEP):
            arrays = [numpy.array(x) for x in call.arrays]
            arrays[position] += step * direction
            ends.append(_loss(call, numpy, *arrays))
        directions.append(direction)
        slopes.append((ends[0] - ends[1]) / (2 * STEP))

    gradient = ax.grad(functools.partial(_loss, call, ax), tuple(range(len(call.arrays))))
    for precision, tolerance in TOLERANCES.items():
        dtypes = [
            numpy.result_type(precision, 1j if x.dtype.kind == "c" else 1) for x in call.arrays
        ]
        found = gradient(*map(ax.array, call.arrays, dtypes))
        for name, part, dtype, direction, want in zip(
            call.names, found, dtypes, directions, slopes, strict=True
        ):
            if (part.device, part.dtype) != (device, dtype):
                raise Mismatch(f"gave a gradient of {part.dtype} on {part.device} for {dtype}")
            terms = (numpy.asarray(part).conj() * direction).real
            if not abs(terms.sum() - want) <= tolerance * (1 + abs(terms).sum()):
                raise Mismatch(f"gave slope {terms.sum()} in {name} at {precision}, not {want}")
