"""Formulas that work on the bits of numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy

from .... import lazy
from ....core._native import is_arrayx
from ....core.decompositions import DoesNotApply, decomposes
from ....core.layout import viewed
from ....core.rows import ax
from ...helpers import BEFORE_NUMPY_2_5

ml_dtypes = lazy.Module("ml_dtypes")
where = ax.prims.where


def _bits(x: Any) -> Any:
    if not is_arrayx(x) or x.itemsize > 8:
        raise DoesNotApply
    return viewed(x, f"i{x.itemsize}")


def _top_flipped(x: Any) -> Any:
    """Signed integers in the same order as some unsigned ones."""
    return _bits(x) ^ -(1 << (8 * x.itemsize - 1))


def _compare_unsigned(name: str) -> None:
    compare = getattr(ax, name)
    decomposes(name, "u")(lambda x, y: compare(_top_flipped(x), _top_flipped(y)))


for _name in ("less", "less_equal", "greater", "greater_equal"):
    _compare_unsigned(_name)

decomposes("signbit")(lambda x: _bits(x) < 0)
decomposes("signbit")(lambda x: ax.copysign(1, x) < 0)
decomposes("prims.where")(lambda mask, x, y: viewed(where(mask, _bits(x), _bits(y)), x.dtype))


@decomposes("bitwise_count", "iu")
def _bitwise_count(x: Any) -> Any:
    """Counts in pairs, then in fours and in bytes, which a product then adds up."""
    n = x.astype(numpy.int64)
    n = abs(n) if x.dtype.kind == "i" else n
    n = n - ((n >> 1) & 0x5555555555555555)
    n = (n & 0x3333333333333333) + ((n >> 2) & 0x3333333333333333)
    return (((n + (n >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56


def _rank(x: Any) -> Any:
    """Integers that count the floats outwards from zero."""
    bits = _bits(x)
    return where(bits < 0, -(bits & numpy.iinfo(bits.dtype).max), bits)


@decomposes("nextafter")
def _nextafter(x: Any, towards: Any) -> Any:
    """In integers throughout, so that it is right where subnormals are flushed."""
    here, there = _rank(x), _rank(towards)
    rank = where(here < there, here + 1, here - 1)
    is_negative = where(rank == 0, here < 0, rank < 0)
    bits = where(is_negative, abs(rank) | numpy.iinfo(rank.dtype).min, rank)
    # Of two equal zeros, C returns the second. Before NumPy 2.5, float16 returned the first.
    unmoved = x if x.dtype == numpy.float16 and BEFORE_NUMPY_2_5 else towards
    moved = where(here == there, unmoved, viewed(bits, x.dtype))
    return where(ax.isnan(x) | ax.isnan(towards), x + towards, moved)


@decomposes("spacing")
def _spacing(x: Any) -> Any:
    far = ax.full((), math.inf, x.dtype, device=x.device)
    # NumPy looks away from zero, except in float16, where it looks upwards.
    towards = far if x.dtype == numpy.float16 else where(x < 0, -far, far)
    return where(ax.isinf(x), math.nan, ax.nextafter(x, towards) - x)


@decomposes("frexp")
def _frexp(x: Any) -> Any:
    info = ml_dtypes.finfo(x.dtype)
    is_subnormal, is_ordinary = abs(x) < info.smallest_normal, ax.isfinite(x) & (x != 0)
    bits = _bits(where(is_subnormal, x * 2.0**info.nmant, x))
    field, of_a_half = (1 << info.nexp) - 1, info.maxexp - 2
    exponent = ((bits >> info.nmant) & field) - of_a_half
    fraction = viewed((bits & ~(field << info.nmant)) | (of_a_half << info.nmant), x.dtype)
    exponent = where(is_subnormal, exponent - info.nmant, exponent)
    return where(is_ordinary, fraction, x), where(is_ordinary, exponent, 0)


@decomposes("ldexp")
def _ldexp(x: Any, exponent: Any) -> Any:
    """Up to three exact powers of two, chosen so that only the last product can round."""
    info = ml_dtypes.finfo(x.dtype)
    low, high = info.minexp, info.maxexp - 1

    def times_power(x: Any, n: Any) -> Any:
        return x * viewed((n + high).astype(_bits(x).dtype) << info.nmant, x.dtype)

    for _ in range(2):
        step = where(exponent > high, high, where(exponent < low, low + info.nmant + 1, 0))
        x, exponent = times_power(x, step), exponent - step
    return times_power(x, ax.minimum(ax.maximum(exponent, low), high))
