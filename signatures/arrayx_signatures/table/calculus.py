"""Rows for differences, integrals, interpolation and convolution of samples."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, Result
from ..core.rows import (
    routine,
)


@routine()
def diff(
    a: ArrayLike,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike = NO_VALUE,
    append: ArrayLike = NO_VALUE,
) -> Array:
    """Differences of neighbours along an axis, taken `n` times."""


@routine()
def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> Array:
    """Differences of neighbours in the flattened array."""


@routine()
def gradient(f: Any, *varargs: ArrayLike, axis: Axes | None = None, edge_order: int = 1) -> Result:
    """Derivatives of samples along each axis, by finite differences."""


@routine()
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1
) -> Result:
    """The integral of samples by the trapezoidal rule."""


@routine()
def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * numpy.pi
) -> Array:
    """Phases with whole periods added, to remove their jumps."""


@routine()
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
) -> Result:
    """Linear interpolation between the points (`xp`, `fp`)."""


@routine()
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """The discrete convolution of two vectors."""


@routine()
def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """The cross-correlation of two vectors."""
