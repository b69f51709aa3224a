"""The random numbers of the layers that drop elements."""

from __future__ import annotations

from typing import Any

import numpy

from ...core._native import announce_side_effect


def require_probability(name: str, argument: str, p: float) -> None:
    if not 0 <= p <= 1:
        raise ValueError(f"{name} needs {argument} between 0 and 1, not {p}")


def uniform(name: str, rng: Any, shape: tuple[int, ...]) -> Any:
    """Doubles in [0, 1) on the host, from `rng`, or else from NumPy's global state."""
    if rng is not None and not isinstance(rng, numpy.random.Generator):
        raise TypeError(f"{name} needs a Generator as rng, such as random.default_rng(0)")
    announce_side_effect()
    source = numpy.random if rng is None else numpy.random.Generator(rng.bit_generator)
    return source.random(shape)
