"""Exponential, trigonometric and Gaussian integrals."""

from __future__ import annotations

import math
from typing import Any

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table import special as sp

from ...rules.tails import TWO_OVER_ROOT_PI, erfcx_slope
from .declare import sf, slopes

ROOT_TWO, ROOT_TWO_PI = math.sqrt(2), math.sqrt(2 * math.pi)


def _like(x: Any, value: Any) -> Any:
    return value if x.dtype.kind == "c" else value.real


def _expn(y: Any, n: Any, x: Any) -> Any:
    return ax.where(n < 1, -y * (1 + 1 / x), -sf.expn(ax.maximum(n - 1, 0), x))


slopes("exp1", lambda y, x: -ax.exp(-x) / x)
slopes("expi", lambda y, x: ax.exp(x) / x)
slopes("expn", None, _expn)
slopes("sici", lambda y, x: (ax.sinc(x / math.pi), ax.cos(x) / x))
slopes("shichi", lambda y, x: (_like(x, ax.sinc(x * (1j / math.pi))), ax.cosh(x) / x))
slopes("fresnel", lambda y, x: (ax.sin(math.pi / 2 * x * x), ax.cos(math.pi / 2 * x * x)))
slopes(
    "spence",
    lambda y, x: ax.where(abs(x - 1) < 0.1, -sf.hyp2f1(1, 1, 2, 1 - x), ax.log(x) / (1 - x)),
)


def _faddeeva(y: Any, z: Any) -> Any:
    return -1j * erfcx_slope(-1j * z, y)


def _dawson(y: Any, x: Any) -> Any:
    if x.dtype.kind == "c":
        return 1 - 2 * x * y
    return _faddeeva(sf.wofz(x), x).imag / TWO_OVER_ROOT_PI  # which does not cancel far out


slopes("erfi", lambda y, x: TWO_OVER_ROOT_PI * ax.exp(x * x))
slopes("wofz", _faddeeva)
slopes("dawsn", _dawson)
slopes(
    "owens_t",
    lambda y, h, a: -ax.exp(-h * h / 2) * sp.erf(a * h / ROOT_TWO) / (2 * ROOT_TWO_PI),
    lambda y, h, a: ax.exp(-h * h * (1 + a * a) / 2) / (2 * math.pi * (1 + a * a)),
)


def _voigt(x: Any, sigma: Any, gamma: Any) -> tuple[Any, Any]:
    """The profile is the real part of a function of s = x + i gamma. Its slopes in s and sigma."""
    s = x + 1j * gamma
    is_far = abs(s) > 100 * sigma  # then expand about the Lorentzian, which sigma = 0 gives
    far, width = ax.where(is_far, s, 1), ax.where(is_far, 1, sigma)
    r, lorentzian = (sigma / far) ** 2, 1j / (math.pi * far * far)
    in_s = -lorentzian * (1 + r * (3 + r * (15 + r * 105)))
    in_sigma = lorentzian * sigma / far * (2 + r * (12 + r * (90 + r * 840)))

    z, height = s / (ROOT_TWO * width), 1 / (ROOT_TWO_PI * width * width)
    w = sf.wofz(z)
    slope = _faddeeva(w, z)
    return (
        ax.where(is_far, in_s, height * slope / ROOT_TWO),
        ax.where(is_far, in_sigma, -height * (w + z * slope)),
    )


slopes(
    "voigt_profile",
    lambda y, *operands: _voigt(*operands)[0].real,
    lambda y, *operands: _voigt(*operands)[1].real,
    lambda y, *operands: -_voigt(*operands)[0].imag,
)
