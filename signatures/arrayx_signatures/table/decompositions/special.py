"""Formulas for the special functions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from ...core.decompositions import DoesNotApply, decomposes
from ...core.rows import ax
from .. import special as sp

where = ax.prims.where
ROOT_HALF = math.sqrt(0.5)


def _in_double(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a formula that loses digits: it serves single precision only."""

    @functools.wraps(function)
    def widened(*operands: Any) -> Any:
        if operands[0].itemsize > 4:
            raise DoesNotApply
        return function(*[x.astype(float) for x in operands])

    return widened


def _unless_zero(factor: Any, logarithm: Any, argument: Any) -> Any:
    return where((factor == 0) & ~ax.isnan(argument), 0, factor * logarithm)


def _is_pole(x: Any) -> Any:
    return (x <= 0) & (x == ax.floor(x))


decomposes("special.expit")(lambda x: 1 / (1 + ax.exp(-x)))
decomposes("special.log_expit", fuses=False)(lambda x: ax.minimum(x, 0) - ax.log1p(ax.exp(-abs(x))))
decomposes("special.ndtr")(lambda x: sp.erfc(x * -ROOT_HALF) / 2)
decomposes("special.xlogy")(lambda x, y: _unless_zero(x, ax.log(y), y))
decomposes("special.xlog1py")(lambda x, y: _unless_zero(x, ax.log1p(y), y))
decomposes("special.entr", fuses=False)(lambda x: where(x < 0, -math.inf, -sp.xlogy(x, x)))
decomposes("special.erfcinv")(lambda x: sp.ndtri(x / 2) * -ROOT_HALF)
decomposes("special.loggamma")(lambda x: where(x < 0, math.nan, sp.gammaln(x)))


@decomposes("special.logit")
def _logit(x: Any) -> Any:
    return where(abs(x - 0.5) < 0.2, 2 * ax.arctanh(2 * x - 1), ax.log(x / (1 - x)))


@decomposes("special.rel_entr", fuses=False)
def _rel_entr(x: Any, y: Any) -> Any:
    ratio = x / y
    far = where((ratio > 1e-30) & (ratio < 1e30), ax.log(ratio), ax.log(x) - ax.log(y))
    inside = x * where(abs(ratio - 1) < 0.5, ax.log1p((x - y) / y), far)
    edge = where((x == 0) & (y >= 0), 0, where(ax.isnan(x) | ax.isnan(y), x + y, math.inf))
    return where((x > 0) & (y > 0), inside, edge)


@decomposes("special.kl_div", fuses=False)
def _kl_div(x: Any, y: Any) -> Any:
    entropy = sp.rel_entr(x, y)
    return where((x >= 0) & (y > 0), entropy - x + y, entropy)


@decomposes("special.gammasgn")
def _gammasgn(x: Any) -> Any:
    alternating = where(_is_pole(x), math.nan, 1 - 2 * ax.remainder(ax.floor(x), 2))
    return where(x > 0, 1, where(x == 0, ax.copysign(1, x), alternating))


@decomposes("special.gamma")
@_in_double
def _gamma(x: Any) -> Any:
    return sp.gammasgn(x) * ax.exp(sp.gammaln(x))


@decomposes("special.rgamma")
@_in_double
def _rgamma(x: Any) -> Any:
    return where(_is_pole(x), 0, sp.gammasgn(x) * ax.exp(-sp.gammaln(x)))


def _scaled_tail(x: Any) -> Any:
    """erfcx to about ten digits. Its series takes over before erfc underflows."""
    step = 0.5 / (x * x)
    series = (1 - step * (1 - 3 * step * (1 - 5 * step))) / (x * math.sqrt(math.pi))
    return where(x > 25, series, ax.exp(x * x) * sp.erfc(x))


decomposes("special.erfcx")(_in_double(_scaled_tail))


@decomposes("special.log_ndtr")
@_in_double
def _log_ndtr(x: Any) -> Any:
    t = x * ROOT_HALF
    return where(x < -1, ax.log(_scaled_tail(-t) / 2) - t * t, ax.log1p(-sp.erfc(t) / 2))
