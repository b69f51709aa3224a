"""Rows for polynomials given by their coefficients, highest power first."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import Array, ArrayLike, Result
from ..core.rows import ax, composite
from ..core.stack import warn
from .helpers import (
    inexact,
    is_tracked,
    operand,
)


@composite()
def polyval(p: ArrayLike, x: ArrayLike) -> Result:
    """The polynomial's value at `x`."""
    x = operand(x)
    result = ax.zeros_like(x)
    for coefficient in operand(p):
        result = ax.add(ax.multiply(result, x), coefficient)
    return result


@composite()
def polyadd(a1: ArrayLike, a2: ArrayLike) -> Result:
    """The sum of two polynomials."""
    a1, a2 = ax.atleast_1d(a1, a2)
    length = max(len(a1), len(a2))
    return ax.pad(a1, (length - len(a1), 0)) + ax.pad(a2, (length - len(a2), 0))


@composite()
def polysub(a1: ArrayLike, a2: ArrayLike) -> Result:
    """The difference of two polynomials."""
    return ax.polyadd(a1, ax.negative(a2))


@composite()
def polymul(a1: ArrayLike, a2: ArrayLike) -> Result:
    """The product of two polynomials."""
    return ax.convolve(_without_leading_zeros(a1), _without_leading_zeros(a2))


@composite()
def polydiv(u: ArrayLike, v: ArrayLike) -> tuple[Any, Any]:
    """The quotient and remainder of two polynomials."""
    u, v = ax.atleast_1d(inexact(u), inexact(v))
    rest = u.astype(ax.result_type(u, v))
    quotient = ax.zeros(max(len(u) - len(v) + 1, 1), rest.dtype)
    for k in range(len(u) - len(v) + 1):
        quotient[k] = rest[k] / v[0]
        rest[k : k + len(v)] -= quotient[k] * v
    # The division cancels the first terms. Any other that is tracked may be passing through zero.
    shortest = max(len(v) - 1, 1)
    while len(rest) > 1 and abs(rest[0]) <= 1e-8 and (len(rest) > shortest or not is_tracked(rest)):
        rest = rest[1:]
    return quotient, rest


@composite()
def polyder(p: ArrayLike, m: int = 1) -> Result:
    """The `m`th derivative."""
    if m < 0:
        raise ValueError("Order of derivative must be positive (see polyint)")
    result = ax.asarray(p)
    for _ in range(m):
        result = result[:-1] * numpy.arange(len(result) - 1, 0, -1)
    return result


@composite()
def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Result:
    """The `m`th antiderivative, with integration constants `k`."""
    if m < 0:
        raise ValueError("Order of integral must be positive (see polyder)")
    result, constants = ax.asarray(p), ax.atleast_1d(0.0 if k is None else k)
    if 1 != len(constants) < m:
        raise ValueError("k must be a scalar or a rank-1 array of length 1 or >m.")
    for step in range(m):
        result = ax.append(
            result / numpy.arange(len(result), 0, -1), constants[step % len(constants)]
        )
    return result


@composite()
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
    x, y = inexact(x), inexact(y)
    if deg < 0 or x.ndim != 1 or y.ndim not in (1, 2) or len(x) != len(y):
        raise TypeError(
            "polyfit needs a vector x, a row of y for each element, and a degree from 0"
        )
    rcond = len(x) * numpy.finfo(x.dtype).eps if rcond is None else rcond
    basis = ax.vander(x, deg + 1)
    if w is not None:
        basis, y = (basis.T * w).T, (y.T * w).T
    lengths = ax.linalg.norm(basis, axis=0)
    basis = basis / lengths
    solution, residuals, rank, singular = ax.linalg.lstsq(basis, y, rcond)
    coefficients = (solution.T / lengths).T
    if full:
        return coefficients, residuals, rank, singular, rcond
    if rank != deg + 1:
        warn("Polyfit may be poorly conditioned", numpy.exceptions.RankWarning)
    if not cov:
        return coefficients
    if cov != "unscaled" and len(x) <= deg + 1:
        raise ValueError("polyfit needs more points than coefficients to scale the covariance")
    spread = ax.linalg.inv(basis.T @ basis) / ax.outer(lengths, lengths)
    noise = 1 if cov == "unscaled" else residuals / (len(x) - deg - 1)
    return coefficients, (spread if y.ndim == 1 else spread[..., None]) * noise


@composite()
def poly(seq_of_zeros: ArrayLike) -> Result:
    """The polynomial with the given roots, or a matrix's characteristic polynomial."""
    zeros = inexact(ax.atleast_1d(seq_of_zeros))
    if zeros.shape == (0,):
        return numpy.float64(1)
    if zeros.ndim == 2:
        # The Faddeev-LeVerrier recurrence, which is smooth where eigenvalues meet.
        if zeros.shape[0] != zeros.shape[1]:
            raise ValueError("input must be 1d or non-empty square 2d array.")
        unit, term = ax.eye(len(zeros), dtype=zeros.dtype), ax.zeros_like(zeros)
        coefficients = [zeros.dtype.type(1)]
        for k in range(1, len(zeros) + 1):
            term = zeros @ (term + coefficients[-1] * unit)
            coefficients.append(-term.trace() / k)
        return ax.array(coefficients)
    result = ax.ones(1, zeros.dtype)
    for zero in zeros:
        result = ax.convolve(result, ax.array([1, -zero], zeros.dtype))
    is_real = zeros.dtype.kind == "c" and ax.all(ax.sort(zeros) == ax.sort(zeros.conj()))
    return result.real.copy() if is_real else result


@composite()
def roots(p: ArrayLike) -> Array:
    """The roots of a polynomial."""
    p = inexact(ax.atleast_1d(p))
    if p.ndim > 1:
        raise ValueError("Input must be a rank-1 array.")
    while len(p) > 1 and p[0] == 0:
        # A root comes in from infinity if this zero moves, so its derivative is NaN.
        p = p[1:] + ax.scale(p[0], numpy.nan)
    if len(p) <= 1:
        return ax.zeros(0)
    companion = ax.eye(len(p) - 1, k=-1, dtype=p.dtype)
    companion[0] = -p[1:] / p[0]
    found = ax.linalg.eigvals(companion)  # always complex, from NumPy 2.5
    return found.real if p.dtype.kind != "c" and ax.all(found.imag == 0) else found


@composite()
def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """The matrix whose columns are powers of `x`."""
    x = operand(x)
    if x.ndim != 1:
        raise ValueError("x must be a one-dimensional array or sequence.")
    exponents = numpy.arange(len(x) if N is None else N)
    return x[:, None] ** (exponents if increasing else exponents[::-1])


def _without_leading_zeros(p: Any) -> Any:
    """A zero that carries a derivative stays, or a fit that starts there could never leave."""
    p = ax.atleast_1d(p)
    p = p if p.size else ax.zeros(1, p.dtype)
    while len(p) > 1 and p[0] == 0 and not is_tracked(p):
        p = p[1:]
    return p
