"""Formulas for complex numbers, in terms of their parts."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ....core.decompositions import decomposes
from ....core.rows import ax

where = ax.prims.where


def joined(real: Any, imag: Any) -> Any:
    """Unlike `real + 1j * imag`, it keeps infinities and signed zeros."""
    shape, dtype = numpy.broadcast_shapes(real.shape, imag.shape), ax.result_type(real, 1j)
    result = ax.empty(shape, dtype, device=real.device)
    result.real, result.imag = real, imag
    return result


decomposes("conjugate", "c")(lambda z: joined(z.real, -z.imag))
decomposes("negative", "c")(lambda z: joined(-z.real, -z.imag))
decomposes("add", "c")(lambda z, w: joined(z.real + w.real, z.imag + w.imag))
decomposes("subtract", "c")(lambda z, w: joined(z.real - w.real, z.imag - w.imag))
decomposes("rint", "c")(lambda z: joined(ax.rint(z.real), ax.rint(z.imag)))
decomposes("absolute", "c")(lambda z: ax.hypot(z.real, z.imag))
decomposes("isnan", "c")(lambda z: ax.isnan(z.real) | ax.isnan(z.imag))
decomposes("isinf", "c")(lambda z: ax.isinf(z.real) | ax.isinf(z.imag))
decomposes("isfinite", "c")(lambda z: ax.isfinite(z.real) & ax.isfinite(z.imag))
decomposes("equal", "c")(lambda z, w: (z.real == w.real) & (z.imag == w.imag))
decomposes("not_equal", "c")(lambda z, w: (z.real != w.real) | (z.imag != w.imag))
decomposes("greater", "c")(lambda z, w: w < z)
decomposes("greater_equal", "c")(lambda z, w: w <= z)


@decomposes("less", "c")
def _less(z: Any, w: Any) -> Any:
    is_ordered = ~(ax.isnan(z.imag) | ax.isnan(w.imag))
    return ((z.real < w.real) & is_ordered) | ((z.real == w.real) & (z.imag < w.imag))


decomposes("less_equal", "c")(lambda z, w: _less(z, w) | (z == w))


@decomposes("prims.where", "c")
def _where(mask: Any, z: Any, w: Any) -> Any:
    return joined(where(mask, z.real, w.real), where(mask, z.imag, w.imag))


@decomposes("prims.round", "c")
def _round(z: Any, *, decimals: int) -> Any:
    return joined(
        ax.prims.round(z.real, decimals=decimals), ax.prims.round(z.imag, decimals=decimals)
    )


@decomposes("sign", "c")
def _sign(z: Any) -> Any:
    size = abs(z)

    def part(own: Any, other: Any) -> Any:
        # The direction of an infinity is known if only one part is infinite.
        unbounded = where(ax.isinf(own), where(ax.isinf(other), math.nan, ax.sign(own)), 0)
        return where(ax.isinf(size), unbounded, where(size == 0, 0, own / size))

    return joined(part(z.real, z.imag), part(z.imag, z.real))


@decomposes("divide", "c")
def _divide(z: Any, w: Any) -> Any:
    """Smith's method, which scales by the larger part of the divisor so that nothing overflows."""
    is_wide = abs(w.real) >= abs(w.imag)
    large, small = where(is_wide, w.real, w.imag), where(is_wide, w.imag, w.real)
    ratio = small / large
    factor = 1 / (large + small * ratio)
    real = where(is_wide, z.real + z.imag * ratio, z.real * ratio + z.imag) * factor
    imag = where(is_wide, z.imag - z.real * ratio, z.imag * ratio - z.real) * factor
    return joined(where(w == 0, z.real / 0, real), where(w == 0, z.imag / 0, imag))


@decomposes("power", "c")
def _power(z: Any, w: Any) -> Any:
    at_zero = where(w.real > 0, 0, complex(math.nan, math.nan))
    return where(w == 0, 1, where(w == 1, z, where(z == 0, at_zero, ax.exp(w * ax.log(z)))))


def _scaled(z: Any, factor: float) -> Any:
    return joined(z.real * factor, z.imag * factor)


decomposes("exp2", "c")(lambda z: ax.exp(_scaled(z, math.log(2))))
decomposes("log2", "c")(lambda z: _scaled(ax.log(z), 1 / math.log(2)))
decomposes("log10", "c")(lambda z: _scaled(ax.log(z), 1 / math.log(10)))
decomposes("log1p", "c")(
    lambda z: joined(ax.log(ax.hypot(z.real + 1, z.imag)), ax.arctan2(z.imag, z.real + 1))
)


@decomposes("expm1", "c")
def _expm1(z: Any) -> Any:
    real = ax.expm1(z.real) * ax.cos(z.imag) - 2 * ax.square(ax.sin(z.imag / 2))
    return joined(real, ax.exp(z.real) * ax.sin(z.imag))
