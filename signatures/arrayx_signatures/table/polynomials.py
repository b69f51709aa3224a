"""Rows for polynomials given by their coefficients, highest power first."""

from __future__ import annotations

from typing import Any

from ..core.hints import Array, ArrayLike, Result
from ..core.rows import (
    routine,
)


@routine()
def polyval(p: ArrayLike, x: ArrayLike) -> Result:
    """The polynomial's value at `x`."""


@routine()
def polyadd(a1: ArrayLike, a2: ArrayLike) -> Result:
    """The sum of two polynomials."""


@routine()
def polysub(a1: ArrayLike, a2: ArrayLike) -> Result:
    """The difference of two polynomials."""


@routine()
def polymul(a1: ArrayLike, a2: ArrayLike) -> Result:
    """The product of two polynomials."""


@routine()
def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Any, Any]:
    """The quotient and remainder of two polynomials."""


@routine()
def polyder(p: ArrayLike, m: int = 1) -> Result:
    """The `m`th derivative."""


@routine()
def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Result:
    """The `m`th antiderivative, with integration constants `k`."""


@routine()
def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: ArrayLike | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | str = False,
) -> Result:
    """The polynomial that fits the points best by least squares."""


@routine()
def poly(seq_of_zeros: ArrayLike) -> Result:
    """The polynomial with the given roots, or a matrix's characteristic polynomial."""


@routine()
def roots(p: ArrayLike) -> Array:
    """The roots of a polynomial."""


@routine()
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """The matrix whose columns are powers of `x`."""
