"""The random numbers that a seed and an offset stand for.

They are drawn on the host, so that every device gets the same ones.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core._native import announce_side_effect
from ._arguments import Ints, integer, scalar


def lengths(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if min(shape, default=0) < 0:
        raise ValueError(f"{name} must have no negative length, but is {shape}")
    return shape


def probability(name: str, p: float) -> float:
    if not 0 <= p <= 1:
        raise ValueError(f"{name} must be from 0 to 1, not {p}")
    return p


Counter = Annotated[Any, scalar, integer]
"""An integer, or an array of just one, as `Generator` gives."""
Lengths = Annotated[Ints, lengths]
Probability = Annotated[float, probability]


def stream(seed: int, offset: int) -> numpy.random.Generator:
    """The pair is Philox's key, so a draw of any length overlaps none at another offset."""
    announce_side_effect()
    key = numpy.array([seed % 2**64, offset % 2**64], numpy.uint64)
    return numpy.random.Generator(numpy.random.Philox(key=key))


def unseeded_stream() -> numpy.random.Generator:
    """Another at each call. It comes from the global state, so `random.seed` governs it."""
    announce_side_effect()
    return stream(*numpy.random.randint(2**63, size=2, dtype=numpy.int64).tolist())
