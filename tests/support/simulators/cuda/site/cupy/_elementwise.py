"""Elementwise functions that are not public ufuncs."""

import numpy

from cupy import _loops
from cupy._api import public
from cupy._array import anywhere, deliver, local
from cupy._casts import cast, flushed, from_parts
from cupy._copies import astype
from cupy._sorting import nonzero
from cupy._ufuncs import ufunc


def _clamp(x, low, high):
    # A NaN bound fails every comparison, and so is ignored.
    inside = numpy.where(x < low, low, numpy.where(x > high, high, x))
    return numpy.where(low > high, high, inside)


_where = ufunc("where", _loops.WHERE, numpy.where)
_clip = ufunc("clip", _loops.CLIP, _clamp)


@public()
def where(condition, x=None, y=None):
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("Must provide both 'x' and 'y' or neither.")
    return _where._apply(astype(condition, bool, copy=False), x, y)


@public()
def clip(a, a_min, a_max, out=None):
    dtype = anywhere(a).dtype
    low = high = None
    if dtype.kind == "f":
        low, high = dtype.type("-inf"), dtype.type("inf")
    elif dtype.kind in "iu":
        low, high = numpy.iinfo(dtype).min, numpy.iinfo(dtype).max
    low, high = low if a_min is None else a_min, high if a_max is None else a_max
    return _clip._apply(a, low, high, out=out)


def _round_real(x, decimals):
    # Scaled in double precision, whatever the dtype.
    scale, wide = numpy.float64(10) ** abs(decimals), flushed(x).astype("d")
    wide = numpy.rint(wide / scale) * scale if decimals < 0 else numpy.rint(wide * scale) / scale
    return cast(wide, x.dtype)


@public("cupy", "round")
def around(a, decimals=0, out=None):
    x = local(a)
    if x.dtype.kind == "b":
        result = x.astype("e")
    elif x.dtype.kind in "iu":
        # Exact, where NumPy goes through float64.
        rounded = [round(v, decimals) % (1 << 64) for v in x.ravel().tolist()]
        result = numpy.array(rounded, "L").astype(x.dtype).reshape(x.shape)
    elif x.dtype.kind == "c":
        result = from_parts(_round_real(x.real, decimals), _round_real(x.imag, decimals), x.dtype)
    else:
        result = _round_real(x.astype("f") if x.dtype.char == "E" else x, decimals)
    if out is not None and not numpy.can_cast(result.dtype, local(out).dtype, "same_kind"):
        raise TypeError(f"Cannot cast {result.dtype} to {out._a.dtype}")
    return deliver(result, out)


@public()
def nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None):
    result = numpy.nan_to_num(local(x), nan=nan, posinf=posinf, neginf=neginf)
    return deliver(result, None if copy else x)
