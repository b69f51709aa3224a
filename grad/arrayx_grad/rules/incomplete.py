"""Slopes of the incomplete gamma and beta functions, and of Student's t, in their parameters.

Each is the integral over the nearer tail of the density times its score. In log(x), or logit(x),
the densities are log-concave, so one fixed quadrature serves all parameters. Being written in
rows, it can be differentiated again.

A *rate* is such a slope over the density in that variable. Unlike either, it never underflows.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

from .tails import gamma_density, psi_difference

# The trapezoidal rule in t, where s = exp(t - exp(-t)) runs from zero to infinity.
_STEP = 0.1
_T = numpy.arange(-35, 42) * _STEP
_NODES = numpy.exp(_T - numpy.exp(-_T))
_WEIGHTS = _STEP * _NODES * (1 + numpy.exp(-_T))
_BLOCK = 1 << 16
"""How many values of an integrand to hold at once."""


def _integral(integrand: Callable[[Any], Any], slope: Any, curvature: Any) -> Any:
    """Over s > 0, given the first two derivatives at zero of the logarithm of its density."""
    width = ax.snapshot(1 / ax.hypot(slope, ax.sqrt(curvature)))
    count = max(1, _BLOCK // max(1, width.size))
    column = (-1,) + (1,) * width.ndim
    return width * sum(
        (
            integrand(width * _NODES[k : k + count].reshape(column))
            * _WEIGHTS[k : k + count].reshape(column)
        ).sum(0)
        for k in range(0, len(_NODES), count)
    )


def _in_double(function: Callable[..., Any]) -> Callable[..., Any]:
    """A score is a difference of logarithms, of which single precision would leave little."""

    @functools.wraps(function)
    def widened(*operands: Any) -> Any:
        result = function(*[ax.asarray(x, float) for x in operands])
        return result.astype(ax.result_type(*operands, 1.0))

    return widened


@_in_double
def gamma_rate(a: Any, x: Any) -> Any:
    """The slope of `gammainc` in `a`, over x * gamma_density(a, x)."""
    is_left = x < a + 1
    # The left tail is long if `a` is small, so the first term of its series is taken out.
    shape, side = a + is_left, ax.where(is_left, -1.0, 1.0)
    score = ax.log(x) - sp.psi(shape)

    def integrand(s: Any) -> Any:
        step = side * s
        return ax.exp(shape * step - x * ax.expm1(step)) * (score + step)

    tail = _integral(integrand, shape - x, x)
    return ax.where(is_left, (score + x * tail) / a, -tail)


def gammainc_slope(a: Any, x: Any) -> Any:
    """In `a`."""
    is_end = (x == 0) | (x == math.inf)
    x = ax.where(is_end, 1, x)
    return ax.where(is_end, 0, x * gamma_density(a, x) * gamma_rate(a, x))


@_in_double
def beta_density(a: Any, b: Any, x: Any) -> Any:
    """In this form it has no difference of large logarithms."""
    n = a + b
    return n * gamma_density(a, n * x) * gamma_density(b, n * (1 - x)) / gamma_density(n, n)


@_in_double
def beta_rate(a: Any, b: Any, x: Any, y: Any) -> Any:
    """The slope of `betainc` in `a`, over x * y * beta_density(a, b, x), where y = 1 - x."""
    log_x = ax.where(x < 0.5, ax.log(x), ax.log1p(-y))
    n = a + b
    # The right tail is the left one of the mirror image. Its first term is taken out, as above.
    is_left = x * (b + 1) < y * (a + 1)
    score = log_x + psi_difference(a + is_left, b + ~is_left)
    p, q = ax.where(is_left, a, b), ax.where(is_left, b, a)
    u, v = ax.where(is_left, x, y), ax.where(is_left, y, x)
    least, side = ax.where(u < v, u, v), ax.where(u < v, -1.0, 1.0)

    def integrand(s: Any) -> Any:
        shift = -ax.log1p(least * ax.expm1(side * s))
        log_u, log_v = shift - (u < v) * s, shift + (u >= v) * s  # less their values at s = 0
        return ax.exp((p + 1) * log_u + q * log_v) * (score + ax.where(is_left, log_u, log_v))

    tail = _integral(integrand, (p + 1) * v - q * u, (n + 1) * u * v)
    first = log_x + psi_difference(a + is_left, b - is_left)
    return (first + n * u * tail) / ax.where(is_left, a, -b)


def betainc_slope(a: Any, b: Any, x: Any, is_in_b: bool = False) -> Any:
    """In `a`, or else in `b`."""
    is_end = (x == 0) | (x == 1)
    x = ax.where(is_end, 0.5, x)
    rate = -beta_rate(b, a, 1 - x, x) if is_in_b else beta_rate(a, b, x, 1 - x)
    return ax.where(is_end, 0, x * (1 - x) * beta_density(a, b, x) * rate)


@_in_double
def student_density(df: Any, t: Any) -> Any:
    half = ax.minimum(df, 1e30) / 2  # which is as good as infinite
    peak = gamma_density(half, half) / gamma_density(half + 0.5, half) / math.sqrt(2 * math.pi)
    return peak * ax.exp(-(half + 0.5) * ax.log1p(t * t / (2 * half)))


@_in_double
def student_rate(df: Any, t: Any) -> Any:
    """The slope of `stdtr` in `df`, over `student_density`."""
    is_normal = df > 1e6
    few, square = ax.where(is_normal, 1, df), t * t
    exact = beta_rate(few / 2, 0.5, few / (few + square), square / (few + square)) / 4 + 0.5 / few
    # Those terms cancel as `df` grows, and Fisher's expansion takes over.
    series = -(1 + square) / 4 + square * (square - 1) / (12 * df)
    return -t * ax.where(is_normal, series / df / df, exact)


def stdtr_slope(df: Any, t: Any) -> Any:
    """In `df`."""
    return scale(student_density(df, t), student_rate(df, ax.where(ax.isinf(t), 0, t)))
