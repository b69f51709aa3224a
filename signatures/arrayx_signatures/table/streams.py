"""Uniform random numbers for a layer, drawn on the device that needs them if it has a generator.

With a `threshold`, each function gives only whether the numbers reach it, as dropout needs. Numbers
that the host draws are NumPy's arrays.
"""

from __future__ import annotations

import contextvars
import math
from typing import Any

import numpy

from .. import lazy
from ..core.devices import CPU

_draws = lazy.Module("arrayx_signatures.core.planning.draws")
BLOCK = 1 << 24
"""The most numbers of a long stream that a device's own generator draws from one seed."""

stand_in: contextvars.ContextVar[str] = contextvars.ContextVar("stand_in", default="")
"""A device that draws for the CPU, so that conformance can compare the two on the same numbers."""


def source_for(device: str) -> str:
    """Where the numbers for arrays on `device` are drawn."""
    device = stand_in.get() or device
    draws = device != CPU and (_draws.has_pcg64(device) or _draws.has_own_generator(device))
    return device if draws else CPU


def seed_from(rng: Any) -> int:
    return int(rng.random() * 2**53)


def next_numbers(rng: Any, shape: tuple[int, ...], threshold: float | None, device: str) -> Any:
    """The next numbers of a NumPy Generator, or of the module `numpy.random`."""
    source, count = source_for(device), math.prod(shape)
    if source == CPU or not count:
        numbers = rng.random(shape)
        return numbers if threshold is None else numpy.asarray(numbers >= threshold)
    if _draws.has_own_generator(source):
        numbers = _draws.from_seeds(source, [seed_from(rng)], count, threshold)
    else:
        bits = getattr(rng, "bit_generator", None)
        if not isinstance(bits, numpy.random.PCG64):  # no other kind has a kernel
            bits = numpy.random.PCG64(seed_from(rng))
        numbers = _draws.from_pcg64(source, bits, count, threshold)
    return _delivered(numbers, shape, device)


def stretch(
    source: str, seed: int, shape: tuple[int, ...], rows: slice, threshold: float, device: str
) -> Any:
    """Some rows of the array that `seed` gives on `source`. They are the same however it is cut."""
    total, per_row = math.prod(shape), math.prod(shape[1:])
    start, stop, part = rows.start * per_row, rows.stop * per_row, (-1, *shape[1:])
    if source != CPU and _draws.has_own_generator(source):
        # It cannot skip ahead, so it draws whole blocks, each from a seed of its own.
        size = math.ceil(total / math.ceil(total / BLOCK))
        blocks = range(start // size, math.ceil(stop / size))
        seeds = [seed_from(numpy.random.default_rng([seed, block])) for block in blocks]
        numbers = _draws.from_seeds(source, seeds, size, threshold)[start % size :][: stop - start]
        return _delivered(numbers, part, device)
    bits = numpy.random.PCG64(seed).advance(start)
    if source == CPU:
        return numpy.random.Generator(bits).random(stop - start).reshape(part) >= threshold
    return _delivered(_draws.from_pcg64(source, bits, stop - start, threshold), part, device)


def _delivered(numbers: Any, shape: tuple[int, ...], device: str) -> Any:
    return (numbers if numbers.device == device else numpy.asarray(numbers)).reshape(shape)
