"""The random numbers of the layers that drop elements."""

from __future__ import annotations

from typing import Any

import numpy

from ...core._native import announce_side_effect
from ...core.devices import CPU
from .. import streams


def require_probability(name: str, argument: str, p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"{name} needs {argument} between 0 and 1, not {p}")


def _generator(name: str, rng: Any) -> Any:
    """`rng` as NumPy's own Generator, or else NumPy's global state, for a draw that follows."""
    if rng is not None and not isinstance(rng, numpy.random.Generator):
        raise TypeError(f"{name} needs a Generator as rng, such as random.default_rng(0)")
    announce_side_effect()
    return numpy.random if rng is None else numpy.random.Generator(rng.bit_generator)


def uniform(name: str, rng: Any, shape: tuple[int, ...], device: str = CPU) -> Any:
    """Numbers in [0, 1), for use on `device`."""
    return streams.next_numbers(_generator(name, rng), shape, None, device)


def survivors(name: str, rng: Any, shape: tuple[int, ...], p: float, device: str) -> Any:
    """A mask in which each element is false with probability `p`."""
    return streams.next_numbers(_generator(name, rng), shape, float(p), device)
