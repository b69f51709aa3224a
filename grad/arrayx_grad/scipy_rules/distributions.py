"""The derivatives of distribution functions that only SciPy can compute."""

from __future__ import annotations

import math
from typing import Any

import scipy.stats

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale

from ..custom import custom_jvp
from .constants import plain


@custom_jvp
def skewnorm_cdf(x: Any, a: Any) -> Any:
    return ax.asarray(scipy.stats.skewnorm.cdf(plain(x), plain(a)), device=ax.asarray(x * a).device)


skewnorm_cdf.defjvps(
    lambda t, _, x, a: scale(t, math.sqrt(2 / math.pi) * ax.exp(-x * x / 2) * sp.ndtr(a * x)),
    lambda t, _, x, a: scale(t, ax.exp(-x * x * (1 + a * a) / 2) / (-math.pi * (1 + a * a))),
)


@custom_jvp
def bivariate_slopes(h: Any, k: Any, rho: Any) -> Any:
    """Zero, with the derivatives of the joint `cdf` of two standard normal variables.

    They do not need its value, for which some versions of SciPy draw random numbers.
    """
    return ax.zeros_like(h * k * rho)


def _along_edge(h: Any, k: Any, rho: Any) -> Any:
    given_h = sp.ndtr((k - rho * h) / ax.sqrt(1 - rho * rho))
    return ax.exp(-h * h / 2) / math.sqrt(math.tau) * given_h


def _at_corner(h: Any, k: Any, rho: Any) -> Any:
    rest = 1 - rho * rho
    return ax.exp(-(h * h + (k - rho * h) ** 2 / rest) / 2) / (math.tau * ax.sqrt(rest))


bivariate_slopes.defjvps(
    lambda t, _, h, k, rho: scale(t, _along_edge(h, k, rho)),
    lambda t, _, h, k, rho: scale(t, _along_edge(k, h, rho)),
    lambda t, _, h, k, rho: scale(t, _at_corner(h, k, rho)),
)
