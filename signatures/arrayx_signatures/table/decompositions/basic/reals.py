"""Formulas for real numbers. They keep NumPy's NaNs, infinities and signed zeros."""

from __future__ import annotations

import math
from typing import Any

from ....core.decompositions import decomposes
from ....core.rows import ax

where = ax.prims.where

decomposes("positive", "fc")(lambda x: x)
decomposes("conjugate")(lambda x: x)
decomposes("fabs")(ax.absolute)
decomposes("square", "iufc")(lambda x: x * x)
decomposes("reciprocal", "fc")(lambda x: 1 / x)
decomposes("float_power", "fc")(ax.power)
decomposes("exp2")(lambda x: ax.power(2, x))
decomposes("deg2rad radians")(lambda x: x * (math.pi / 180))
decomposes("rad2deg degrees")(lambda x: x * (180 / math.pi))
decomposes("isnan")(lambda x: x != x)
decomposes("isinf")(lambda x: abs(x) == math.inf)
decomposes("isfinite")(lambda x: abs(x) < math.inf)
decomposes("trunc")(lambda x: where(x < 0, ax.ceil(x), ax.floor(x)))
decomposes("sign", "u")(lambda x: x > 0)
decomposes("sign", "if")(lambda x: where(x > 0, 1, where(x < 0, -1, x + 0)))
decomposes("copysign")(lambda x, y: where(ax.signbit(y), -abs(x), abs(x)))
decomposes("heaviside")(lambda x, at_zero: where(x == 0, at_zero, where(ax.isnan(x), x, x > 0)))
decomposes("fmax", "iufc")(lambda x, y: where(ax.isnan(y) | (x >= y), x, y))
decomposes("fmin", "iufc")(lambda x, y: where(ax.isnan(y) | (x <= y), x, y))
decomposes("maximum", "iufc")(lambda x, y: where(ax.isnan(x) | (x >= y), x, y))
decomposes("minimum", "iufc")(lambda x, y: where(ax.isnan(x) | (x <= y), x, y))
decomposes("lcm", "iu")(lambda x, y: abs(x) // ax.gcd(x, y) * abs(y))
decomposes("divmod")(lambda x, y: (ax.floor_divide(x, y), ax.remainder(x, y)))
decomposes("remainder", "iu")(lambda x, y: x - x // y * y)
decomposes("fmod", "iu")(lambda x, y: where(((x < 0) != (y < 0)) & (x % y != 0), x % y - y, x % y))
decomposes("fmod")(lambda x, y: ax.copysign(ax.remainder(abs(x), abs(y)), x))

decomposes("scale", "fc")(lambda x, y: where((x == 0) | (y == 0), 0, x * y))
decomposes("unscale", "fc")(lambda x, y: where(x == 0, 0, x / y))
decomposes("low_share", "fc")(lambda x, y: ax.share(-x, -y))
decomposes("tanh_slope")(lambda g, growth: ax.unscale(g, ax.square(0.5 * growth + 0.5 / growth)))


@decomposes("share", "fc")
def _share(x: Any, y: Any) -> Any:
    half = x.real.dtype.type(0.5)
    return where((x >= y) | ax.isnan(x), where((y >= x) | ax.isnan(y), half, 1), 0)


@decomposes("remainder")
def _remainder(x: Any, y: Any) -> Any:
    rest = ax.fmod(x, y)
    return where(rest == 0, ax.copysign(0, y), where((rest < 0) != (y < 0), rest + y, rest))


@decomposes("floor_divide")
def _floor_divide(x: Any, y: Any) -> Any:
    """Consistent with the remainder, which floor(x / y) is not: 1 // 0.1 is 9."""
    rest, plain = ax.fmod(x, y), x / y
    quotient = (x - rest) / y - ((rest != 0) & ((rest < 0) != (y < 0)))
    whole = ax.floor(quotient)
    whole = whole + (quotient - whole > 0.5)
    return where(y == 0, plain, where(quotient == 0, ax.copysign(0, plain), whole))


@decomposes("modf")
def _modf(x: Any) -> Any:
    whole = ax.trunc(x)
    return ax.copysign(where(ax.isinf(x), 0, x - whole), x), whole


@decomposes("prims.round", "iuf")
def _round(x: Any, *, decimals: int) -> Any:
    if x.dtype.kind in "iu" and decimals >= 0:
        return x
    if decimals == 0:
        return ax.rint(x)
    factor = 10.0 ** abs(decimals) if abs(decimals) <= 308 else math.inf
    return ax.rint(x * factor) / factor if decimals > 0 else ax.rint(x / factor) * factor


@decomposes("hypot")
def _hypot(x: Any, y: Any) -> Any:
    large, small = ax.maximum(abs(x), abs(y)), ax.minimum(abs(x), abs(y))
    length = where(small == 0, large, large * ax.sqrt(1 + ax.square(small / large)))
    return where(ax.isinf(x) | ax.isinf(y), math.inf, length)


@decomposes("cbrt")
def _cbrt(x: Any) -> Any:
    root = ax.copysign(ax.power(abs(x), 1 / 3), x)
    # A Newton step makes up for the rounding of one third.
    return where(ax.isfinite(x) & (x != 0), root - (root - x / (root * root)) / 3, x)


@decomposes("expm1")
def _expm1(x: Any) -> Any:
    """The rounding error of exp(x) cancels between the two factors."""
    grown = ax.exp(x)
    near = where(grown == 1, x, (grown - 1) * (x / ax.log(grown)))
    return where(abs(x) < 1, near, grown - 1)


@decomposes("tanh")
def _tanh(x: Any) -> Any:
    decay = ax.expm1(-2 * abs(x))
    return ax.copysign(decay / (decay + 2), x)


@decomposes("logaddexp", fuses=False)
def _logaddexp(x: Any, y: Any) -> Any:
    return ax.maximum(x, y) + ax.log1p(ax.exp(where(x == y, 0, -abs(x - y))))


@decomposes("logaddexp2")
def _logaddexp2(x: Any, y: Any) -> Any:
    return ax.maximum(x, y) + ax.log1p(ax.exp2(where(x == y, 0, -abs(x - y)))) / math.log(2)
