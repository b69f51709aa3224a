"""Derivatives of the special functions."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp
from arrayx_signatures.table.primitives import scale, unscale

from .declare import pointwise, step
from .incomplete import beta_density, betainc_slope, gammainc_slope, stdtr_slope, student_density
from .pointwise import widened
from .tails import (
    TWO_OVER_ROOT_PI,
    erfcx_slope,
    gamma_density,
    neighbours,
    psi_difference,
    scaled_bessel_slope,
)

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def _refuse(name: str) -> Any:
    def refuse(g: Any) -> Any:
        raise TypeError(f"{name} has no derivative with respect to its order")

    return refuse


pointwise(sp.erf, x=lambda g, x: scale(g, TWO_OVER_ROOT_PI * ax.exp(-x * x)))
pointwise(sp.erfc, x=lambda g, x: scale(g, -TWO_OVER_ROOT_PI * ax.exp(-x * x)))
pointwise(sp.erfcx, x=lambda g, x, out: scale(g, erfcx_slope(x, out)))
pointwise(sp.erfinv, x=lambda g, out: scale(g, ax.exp(out * out) / TWO_OVER_ROOT_PI))
pointwise(sp.erfcinv, x=lambda g, out: scale(g, ax.exp(out * out) / -TWO_OVER_ROOT_PI))

pointwise(sp.ndtr, x=lambda g, x: scale(g, ax.exp(-x * x / 2 - LOG_ROOT_TWO_PI)))
pointwise(
    sp.log_ndtr, x=lambda g, x: unscale(g, math.sqrt(math.pi / 2) * sp.erfcx(-x / math.sqrt(2)))
)
pointwise(sp.ndtri, x=lambda g, out: scale(g, ax.exp(out * out / 2 + LOG_ROOT_TWO_PI)))

step(sp.gammasgn)
pointwise(sp.gamma, x=lambda g, x, out: scale(g, out * sp.psi(x)))
pointwise(sp.gammaln, x=lambda g, x: scale(g, sp.psi(x)))
pointwise(sp.loggamma, x=lambda g, x: scale(g, sp.psi(x)))
pointwise(sp.psi, x=lambda g, x: scale(g, sp.psi_derivative(1, x)))
pointwise(
    sp.psi_derivative,
    n=_refuse("polygamma"),
    x=lambda g, n, x: scale(g, sp.psi_derivative(widened(n, g) + 1, x)),
)


def _rgamma_slope(x: Any) -> Any:
    """The reflection formula takes over on the left, where `psi` has poles and `rgamma` none."""
    is_left = x.real < 0.5
    right, left = ax.where(is_left, 1, x), ax.where(is_left, x, 0)
    turn = math.pi * left
    reflected = sp.gamma(1 - left) * (ax.cos(turn) - sp.psi(1 - left) * ax.sin(turn) / math.pi)
    return ax.where(is_left, reflected, -sp.rgamma(right) * sp.psi(right))


pointwise(sp.rgamma, x=lambda g, x: scale(g, _rgamma_slope(x)))
pointwise(
    sp.betaln,
    x1=lambda g, x1, x2: scale(-g, psi_difference(x1, widened(x2, g))),
    x2=lambda g, x1, x2: scale(-g, psi_difference(x2, widened(x1, g))),
)
pointwise(
    sp.beta,
    x1=lambda g, x1, x2, out: scale(-g, out * psi_difference(x1, widened(x2, g))),
    x2=lambda g, x1, x2, out: scale(-g, out * psi_difference(x2, widened(x1, g))),
)


pointwise(
    sp.gammainc,
    x1=lambda g, x1, x2: scale(g, gammainc_slope(widened(x1, g), widened(x2, g))),
    x2=lambda g, x1, x2: scale(g, gamma_density(widened(x1, g), x2)),
)
pointwise(
    sp.gammaincc,
    x1=lambda g, x1, x2: scale(g, -gammainc_slope(widened(x1, g), widened(x2, g))),
    x2=lambda g, x1, x2: scale(g, -gamma_density(widened(x1, g), x2)),
)
pointwise(
    sp.betainc,
    x1=lambda g, x1, x2, x3: scale(g, betainc_slope(x1, x2, widened(x3, g))),
    x2=lambda g, x1, x2, x3: scale(g, betainc_slope(x1, x2, widened(x3, g), is_in_b=True)),
    x3=lambda g, x1, x2, x3: scale(g, beta_density(x1, x2, x3)),
)
pointwise(
    sp.betaincc,
    x1=lambda g, x1, x2, x3: scale(g, -betainc_slope(x1, x2, widened(x3, g))),
    x2=lambda g, x1, x2, x3: scale(g, -betainc_slope(x1, x2, widened(x3, g), is_in_b=True)),
    x3=lambda g, x1, x2, x3: scale(g, -beta_density(x1, x2, x3)),
)
pointwise(
    sp.stdtr,
    x1=lambda g, x1, x2: scale(g, stdtr_slope(x1, widened(x2, g))),
    x2=lambda g, x1, x2: scale(g, student_density(x1, x2)),
)

pointwise(sp.expit, x=lambda g, x, out: scale(g, out * sp.expit(-x)))
pointwise(sp.logit, x=lambda g, x: unscale(g, x * (1 - x)))
pointwise(sp.log_expit, x=lambda g, x: scale(g, sp.expit(-x)))

pointwise(sp.entr, x=lambda g, x: scale(g, -1 - ax.log(x)))
pointwise(
    sp.xlogy,
    x1=lambda g, x2: scale(g, ax.log(widened(x2, g))),
    x2=lambda g, x1, x2: scale(g, unscale(x1, x2)),
)
pointwise(
    sp.xlog1py,
    x1=lambda g, x2: scale(g, ax.log1p(widened(x2, g))),
    x2=lambda g, x1, x2: scale(g, unscale(x1, 1 + x2)),
)


def _log_ratio(x1: Any, x2: Any) -> Any:
    """log(x1 / x2), though that quotient may be out of range."""
    direct = ax.log(unscale(x1, x2))
    return ax.where(
        (abs(direct) > 80) & (x1 > 0),
        ax.log(ax.asarray(x1, direct.dtype)) - ax.log(ax.asarray(x2, direct.dtype)),
        direct,
    )


pointwise(
    sp.rel_entr,
    x1=lambda g, x1, x2: scale(g, _log_ratio(x1, x2) + 1),
    x2=lambda g, x1, x2: scale(g, -unscale(x1, x2)),
)
pointwise(
    sp.kl_div,
    x1=lambda g, x1, x2: scale(g, _log_ratio(x1, x2)),
    x2=lambda g, x1, x2: scale(g, 1 - unscale(x1, x2)),
)


pointwise(sp.i0, x=lambda g, x: scale(g, sp.i1(x)))
pointwise(sp.i1, x=lambda g, x: scale(g, neighbours(sp.iv, 1, x)))
pointwise(sp.i0e, x=lambda g, x, out: scale(g, scaled_bessel_slope(0, x, out, sp.i1e(x))))
pointwise(
    sp.i1e, x=lambda g, x, out: scale(g, scaled_bessel_slope(1, x, out, neighbours(sp.ive, 1, x)))
)
pointwise(
    sp.iv,
    x1=_refuse("iv"),
    x2=lambda g, x1, x2: scale(g, neighbours(sp.iv, widened(x1, g.real), x2)),
)


def _ive_slope(g: Any, x1: Any, x2: Any, out: Any) -> Any:
    if out.dtype.kind == "c":
        raise TypeError("ive has no derivative for complex arguments")
    order = widened(x1, g)
    return scale(g, scaled_bessel_slope(order, x2, out, neighbours(sp.ive, order, x2)))


pointwise(sp.ive, x1=_refuse("ive"), x2=_ive_slope)
