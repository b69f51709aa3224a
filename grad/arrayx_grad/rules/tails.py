"""Slopes of special functions whose textbook formulas cancel for large arguments.

Each switches to an expansion there. An expansion is fed harmless values where it is not used.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

TWO_OVER_ROOT_PI = 2 / math.sqrt(math.pi)
# The Bernoulli numbers B2, B4 and so on. They give double precision from an argument of 10.
BERNOULLI = (1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6)
ASYMPTOTIC_FROM = 10


def _polynomial(coefficients: Sequence[Any], x: Any) -> Any:
    """The lowest power comes first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def erfcx_slope(x: Any, out: Any) -> Any:
    """Far to the right, from Laplace's continued fraction without its first term."""
    is_far = (x.real >= 0) & (abs(x) > (6 if x.real.itemsize > 4 else 4))
    far, rest = ax.where(is_far, x, 6), 0
    for k in range(16 if x.real.itemsize > 4 else 8, 0, -1):
        rest = (k / 2) / (far + rest)
    return ax.where(is_far, -2 * rest * out, 2 * x * out - TWO_OVER_ROOT_PI)


def psi_difference(a: Any, b: Any) -> Any:
    """psi(a + b) - psi(a). Where `b` is the smaller, each term of psi's series is differenced."""
    b = ax.asarray(b, ax.result_type(a, b))
    is_close = (abs(b) < a / 2) & ax.isfinite(a)
    start, step = ax.where(is_close, a, 1), ax.where(is_close, b, 0)
    total = sum(step / (start + k) / (start + k + step) for k in range(ASYMPTOTIC_FROM))
    low = start + ASYMPTOTIC_FROM
    growth = ax.log1p(step / low)
    weight, inverse_square = 1, ax.square(1 / low)
    for k, bernoulli in enumerate(BERNOULLI, 1):
        weight = weight * inverse_square
        total = total - bernoulli / (2 * k) * weight * ax.expm1(-2 * k * growth)
    series = growth + step / low / (2 * (low + step)) + total
    return ax.where(is_close, series, sp.psi(a + b) - sp.psi(a))


def gamma_density(order: Any, x: Any) -> Any:
    """x**(order - 1) * exp(-x) / gamma(order)."""
    order = ax.asarray(order, ax.result_type(order, x, 1.0))
    is_large = order > ASYMPTOTIC_FROM + 1
    small, root = ax.where(is_large, 1, order), ax.exp(-x / 2)
    direct = scale(scale(x ** (small - 1), root), root * sp.rgamma(small))

    # Stirling's series, about the peak at x = n. It has no difference of large logarithms.
    n = ax.where(is_large, order - 1, ASYMPTOTIC_FROM)
    terms = [b / (2 * k * (2 * k - 1)) for k, b in enumerate(BERNOULLI, 1)]
    exponent = _polynomial(terms, ax.square(1 / n)) / n + n * _deviance(x, n)
    return ax.where(is_large, ax.exp(-exponent) / ax.sqrt(n) / math.sqrt(2 * math.pi), direct)


def _deviance(x: Any, n: Any) -> Any:
    """r - 1 - log(r), for r = x / n."""
    excess = (x - n) / n
    is_near = abs(excess) < 0.2
    near = ax.where(is_near, excess, 0)
    v = near / (2 + near)
    series = near * v - 2 * v**3 * _polynomial([1 / k for k in range(3, 19, 2)], v * v)
    return ax.where(is_near, series, ax.where(ax.isinf(x), x, excess - ax.log(x / n)))


def neighbours(bessel: Any, order: Any, x: Any) -> Any:
    """The recurrence in this form has no division, so it is smooth at zero."""
    return bessel(order - 1.0, x) / 2 + bessel(order + 1.0, x) / 2


def scaled_bessel_slope(order: Any, x: Any, out: Any, unscaled: Any) -> Any:
    """The slope of `ive`, given its value, and the slope of `iv` times exp(-|x|)."""
    is_far = abs(x) > 40 + order * order / 2
    far = ax.where(is_far, abs(x), math.inf)
    term, total, weighted = 1.0, 1.0, 0.5
    for k in range(1, 20):  # Hankel's expansion, and its derivative
        term = term * (((2 * k - 1) ** 2 - 4 * order * order) / (8 * k) / far)
        total, weighted = total + term, weighted + (k + 0.5) * term
    return ax.where(
        is_far, -ax.sign(x) * out * (weighted / total / far), unscaled - ax.sign(x) * out
    )
