"""Random numbers from a device's kernels, which are of two kinds.

"pcg64" continues one of NumPy's streams, so it gives the CPU's numbers. "uniform" is the device's
own generator. Each gives numbers in [0, 1) or, with a `threshold`, whether they reach it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from .._native import layout_of, ndarray, view_of
from ..placement import allocate
from .launch import find, launch, require

BOOL, FLOAT32, FLOAT64 = map(numpy.dtype, "?fd")


def has_pcg64(device: str) -> bool:
    return find(device, "pcg64", BOOL) is not None


def has_own_generator(device: str) -> bool:
    return not has_pcg64(device) and find(device, "uniform", BOOL) is not None


def from_pcg64(device: str, bits: Any, count: int, threshold: float | None) -> ndarray:
    """What `Generator(bits).random(count)` gives. It leaves `bits` as that call would."""
    out = allocate(device, (count,), FLOAT64 if threshold is None else BOOL)
    with bits.lock:
        before = bits.state
        # `advance` forgets the spare half of a 32-bit draw, which drawing doubles does not.
        bits.state = before | {"state": bits.advance(count).state["state"]}
    start = {"state": before["state"]["state"], "increment": before["state"]["inc"]}
    require(launch("pcg64", out.dtype, [], [out], threshold=threshold, **start))
    return out


def from_seeds(device: str, seeds: Sequence[int], count: int, threshold: float | None) -> ndarray:
    """`count` numbers for each seed in turn, from the device's own generator."""
    out = allocate(device, (len(seeds) * count,), FLOAT32 if threshold is None else BOOL)
    for k, seed in enumerate(seeds):
        part = view_of(out, layout_of(out)[k * count : (k + 1) * count])
        require(launch("uniform", out.dtype, [], [part], seed=seed, threshold=threshold))
    return out
