"""Rows that work element by element but are not ufuncs, and whole-array comparisons."""

from __future__ import annotations

import operator
from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Result
from ..core.rows import ax, composite, routine
from ._layouts import in_order
from .helpers import (
    BEFORE_NUMPY_2_6,
    cast,
    given,
    inexact,
    operand,
    scalar_if_0d,
    special,
    weak,
)


@composite(fuses=True, masks_out=True)
def clip(
    a: ArrayLike,
    a_min: ArrayLike | None = NO_VALUE,
    a_max: ArrayLike | None = NO_VALUE,
    out: Array | None = None,
    *,
    min: ArrayLike | None = NO_VALUE,
    max: ArrayLike | None = NO_VALUE,
    **kwargs: Any,
) -> Result:
    """The values limited to an interval."""
    if (a_min is NO_VALUE) != (a_max is NO_VALUE):
        raise TypeError("clip takes both a_min and a_max, or neither")
    if a_min is not NO_VALUE and (min is not NO_VALUE or max is not NO_VALUE):
        raise ValueError("clip takes a_min and a_max, or min and max, but not both")
    lower, upper = (min, max) if a_min is NO_VALUE else (a_min, a_max)
    a = operand(a)
    if a.dtype.kind in "iu":  # a Python integer that limits nothing need not fit the dtype
        limits = numpy.iinfo(a.dtype)
        lower = None if type(lower) is int and lower <= limits.min else lower
        upper = None if type(upper) is int and upper >= limits.max else upper
    if not given(lower):
        return ax.minimum(a, upper, **kwargs) if given(upper) else ax.positive(a, **kwargs)
    if not given(upper):
        return ax.maximum(a, lower, **kwargs)
    if a.dtype.kind in "biu" and type(lower) is int:  # it takes the dtype of all three
        a = cast(a, ax.result_type(a, lower, weak(upper)))
    return ax.minimum(ax.maximum(a, lower, **kwargs), upper, **kwargs)


@composite(method=True)
def round(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Result:
    """The values rounded to some decimals, halves to even."""
    return ax.prims.round(operand(a), decimals=operator.index(decimals))


@composite()
def around(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Result:
    """The same as `round`."""
    return ax.round(a, decimals)


@composite()
def fix(x: ArrayLike, out: Array | None = None) -> Result:
    """The values rounded towards zero."""
    return ax.trunc(x)


@composite()
def angle(z: ArrayLike, deg: bool = False) -> Result:
    """The argument of complex numbers."""
    z = operand(z)
    radians = ax.arctan2(z.imag if z.dtype.kind == "c" else 0, z.real)
    return radians * (180 / numpy.pi) if deg else radians


@composite()
def sinc(x: ArrayLike) -> Result:
    """sin(pi x) / (pi x), and 1 at zero."""
    y = numpy.pi * inexact(x)
    # Near zero the quotient's derivatives cancel badly, so a series takes over.
    near = ax.absolute(y) < 0.1
    far, small = ax.where(near, 1, y), ax.square(ax.where(near, y, 0))
    series = 1 - small / 6 * (
        1 - small / 20 * (1 - small / 42 * (1 - small / 72 * (1 - small / 110)))
    )
    return scalar_if_0d(ax.where(near, series, ax.sin(far) / far))


@composite()
def i0(x: ArrayLike) -> Array:
    """The modified Bessel function of the first kind and order zero."""
    y = special.i0(x := inexact(x))
    return ax.asarray(y) if BEFORE_NUMPY_2_6 else ax.where(ax.isinf(x), numpy.inf, y)


@composite(writes="x", writes_if=lambda given: not given.get("copy", True))
def nan_to_num(
    x: ArrayLike,
    copy: bool = True,
    nan: ArrayLike = 0.0,
    posinf: ArrayLike | None = None,
    neginf: ArrayLike | None = None,
) -> Result:
    """The values with NaN and infinities replaced by finite numbers."""
    result = ax.array(x, copy=copy or None)
    if result.dtype.kind not in "biu":
        limits = numpy.finfo(result.dtype)
        for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
            fixed = ax.where(part == numpy.inf, limits.max if posinf is None else posinf, part)
            fixed = ax.where(part == -numpy.inf, limits.min if neginf is None else neginf, fixed)
            part[...] = ax.where(ax.isnan(part), nan, fixed)
    return scalar_if_0d(result)


@composite(view_of="a")
def real_if_close(a: ArrayLike, tol: ArrayLike = 100) -> Array:
    """The real part if every imaginary part is negligible, else `a`."""
    a = ax.asarray(a)
    if a.dtype.kind != "c":
        return a
    return (
        a.real if ax.all(abs(a.imag) < (tol * numpy.finfo(a.dtype).eps if tol > 1 else tol)) else a  # type: ignore[operator]
    )


@composite()
def isreal(x: ArrayLike) -> Result:
    """Whether each imaginary part is zero."""
    return ax.equal(ax.imag(x), 0)


@composite()
def iscomplex(x: ArrayLike) -> Result:
    """Whether each imaginary part is non-zero."""
    found = ax.not_equal(ax.imag(x), 0)
    return found if operand(x).dtype.kind == "c" else in_order(found, "C")


@composite()
def isposinf(x: ArrayLike, out: Array | None = None) -> Result:
    """Whether each value is positive infinity."""
    return ax.isinf(x) & ~ax.signbit(x)


@composite()
def isneginf(x: ArrayLike, out: Array | None = None) -> Result:
    """Whether each value is negative infinity."""
    return ax.isinf(x) & ax.signbit(x)


@composite()
def isclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> Result:
    """Whether each pair of values agrees within a tolerance."""
    a, b = weak(a), weak(b) * 1.0
    with numpy.errstate(invalid="ignore"):
        near = ax.less_equal(abs(a - b), atol + rtol * abs(b)) & ax.isfinite(b) | ax.equal(a, b)
    return scalar_if_0d(near | ax.isnan(a) & ax.isnan(b) if equal_nan else near)


@composite()
def allclose(
    a: ArrayLike,
    b: ArrayLike,
    rtol: ArrayLike = 1e-05,
    atol: ArrayLike = 1e-08,
    equal_nan: bool = False,
) -> bool:
    """Whether all pairs of values agree within a tolerance."""
    return bool(ax.all(ax.isclose(a, b, rtol, atol, equal_nan)))


@routine()
def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements."""


@routine()
def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether two arrays have the same elements once broadcast."""


@routine()
def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Truth values packed eight to a byte."""


@routine()
def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of bytes, one to an element."""
