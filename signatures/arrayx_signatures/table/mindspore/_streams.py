"""The random numbers that a seed and an offset stand for.

They are drawn on the host, so that every device gets the same ones.
"""

from __future__ import annotations

import numpy

from ...core._native import announce_side_effect


def stream(seed: int, offset: int) -> numpy.random.Generator:
    """The pair is Philox's key, so a draw of any length overlaps none at another offset."""
    announce_side_effect()
    key = numpy.array([seed % 2**64, offset % 2**64], numpy.uint64)
    return numpy.random.Generator(numpy.random.Philox(key=key))


def unseeded_stream() -> numpy.random.Generator:
    """Another at each call. It comes from the global state, so `random.seed` governs it."""
    announce_side_effect()
    return stream(*numpy.random.randint(2**63, size=2, dtype=numpy.int64).tolist())
