"""Rows that make new arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ..core._native import Scalar
from ..core.hints import Array, ArrayLike, DTypeLike, Result, Shape
from ..core.rows import (
    ax,
    composite,
    host,
    routine,
)
from ._conversion import convert
from .helpers import (
    BEFORE_NUMPY_2_6,
    blank,
    cast,
    constant,
    filled,
    inexact,
    operand,
    weak,
)


@composite(fuses=True)
def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """A new array from nested sequences, another array or a buffer."""
    result = convert(object, dtype, order, copy)
    return result[(None,) * (ndmin - result.ndim)] if ndmin > result.ndim else result


@composite(fuses=True, keeps="any", view_of="a")
def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """`a` as an array, without a copy where that is possible."""
    return convert(a, dtype, order, copy)


@composite(fuses=True, keeps="any", view_of="a")
def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """Like `asarray`, but NumPy's subclasses pass through."""
    return convert(a, dtype, order, copy)


@composite(fuses=True, keeps="contiguous", view_of="a")
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """`a` in C order, with at least one dimension."""
    return ax.atleast_1d(convert(a, dtype, "C", None))


@composite(view_of="a")
def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """`a` in Fortran order, with at least one dimension."""
    return ax.atleast_1d(convert(a, dtype, "F", None))


@composite(view_of="a")
def asarray_chkfinite(
    a: ArrayLike, dtype: DTypeLike | None = None, order: str | None = None
) -> Array:
    """Like `asarray`, but refuses NaN and infinity."""
    result = convert(a, dtype, order, None)
    if not ax.isfinite(result).all():
        raise ValueError("array must not contain infs or NaNs")
    return result


@composite(view_of="a")
def require(
    a: ArrayLike, dtype: DTypeLike | None = None, requirements: Any = None, *, like: Any = None
) -> Array:
    """`a`, copied only if it lacks the dtype or the flags asked for."""
    wanted = {name[0].upper() for name in requirements or ()}
    result = convert(a, dtype, "F" if "F" in wanted else "C" if "C" in wanted else None, None)
    return result if all(result.flags[name] for name in wanted & {"W", "O"}) else result.copy("A")


@composite(fuses=True)
def copy(a: ArrayLike, order: str = "K", subok: bool = False) -> Array:
    """An array with the same elements in memory of its own."""
    return convert(a, None, order, True)


@composite(fuses=True, view_of="x")
def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None) -> Array:
    """`x` converted to another dtype."""
    if x.dtype == dtype and not copy:
        return x
    result = convert(x, dtype, "K", True)
    return result[()] if type(x) is Scalar else result


@routine(creates=True)
def empty(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array whose elements are not initialised."""


@routine(creates=True)
def zeros(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array of zeros."""


@routine(creates=True)
def ones(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array of ones."""


@composite(creates=True)
def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array in which every element is `fill_value`."""
    value = operand(fill_value)
    return filled(ax.empty(shape, dtype or value.dtype, order), value)


@composite(fuses=True)
def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """An uninitialised array with the shape and dtype of another."""
    return blank(operand(prototype), dtype, order, shape)


@composite(fuses=True)
def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """Zeros with the shape and dtype of `a`."""
    return filled(blank(operand(a), dtype, order, shape), 0)


@composite(fuses=True)
def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """Ones with the shape and dtype of `a`."""
    return filled(blank(operand(a), dtype, order, shape), 1)


@composite(fuses=True)
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """`fill_value` repeated in the shape and dtype of `a`."""
    return filled(blank(operand(a), dtype, order, shape), weak(fill_value))


@composite(creates=True)
def arange(
    start: Any = None,
    stop: Any = None,
    step: Any = 1,
    dtype: DTypeLike | None = None,
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """Values a fixed step apart, from a start up to but not including a stop."""
    start, end = (None, start) if stop is None else (start, stop)
    if end is None:
        raise TypeError("arange() requires stop to be specified.")
    start, step = 0 if start is None else start, 1 if step is None else step
    limits: list[Any] = [numpy.asarray(constant(x))[()] for x in (start, end, step)]
    sample = numpy.arange(*limits, dtype=dtype)
    counts = ax.arange(len(sample))
    return cast(start + ax.where(counts == 0, 0, step) * counts, sample.dtype)  # a step may be inf


@composite()
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: str | None = None,
) -> Result:
    """`num` evenly spaced values from `start` to `stop`."""
    start, stop = weak(start), weak(stop)
    kind = ax.result_type(start, stop, 1.0)
    first, last = ax.broadcast_arrays(ax.asarray(start, kind), ax.asarray(stop, kind))
    fractions = numpy.linspace(0, 1, num, endpoint, dtype=kind).reshape(-1, *[1] * first.ndim)
    values = first + fractions * (last - first)
    if endpoint and num > 1:
        values[-1] = last
    if dtype is not None and numpy.dtype(dtype).kind in "iu":
        values = ax.floor(values)
    values = cast(ax.moveaxis(values, 0, axis), dtype)
    if not retstep:
        return values
    return values, (last - first) / (num - endpoint) if num > endpoint else numpy.nan


@composite()
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """Powers of `base` with evenly spaced exponents."""
    if numpy.ndim(base):
        start, stop, base = ax.broadcast_arrays(start, stop, base)
        base = ax.expand_dims(base, axis)
    return cast(ax.power(base, ax.linspace(start, stop, num, endpoint, axis=axis)), dtype)


@composite()
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each a fixed multiple of the last."""
    first, last = ax.broadcast_arrays(inexact(start), inexact(stop))
    if ((first == 0) | (last == 0)).any():
        raise ValueError("Geometric sequence cannot include zero")
    exponents = numpy.linspace(0, 1, num, endpoint).reshape(-1, *[1] * first.ndim)
    sign = ax.sign(first)
    low, high = ax.log10(first / sign), ax.log10(last / sign)
    span = (
        high - low if BEFORE_NUMPY_2_6 else ax.where(ax.isinf(low) & (low == high), 0, high - low)
    )
    values = 10.0 ** (low + exponents * span)
    values[:1] = first / sign
    if endpoint and num > 1:
        values[-1] = last / sign
    return cast(ax.moveaxis(values * sign, 0, axis), dtype)


@routine(creates=True)
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = float,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""


@routine(creates=True)
def identity(n: int, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """The square identity matrix."""


@routine(creates=True)
def tri(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, *, like: Any = None
) -> Array:
    """A matrix with ones on and below diagonal `k`."""


@routine()
def indices(dimensions: Shape, dtype: DTypeLike = int, sparse: bool = False) -> Result:
    """The coordinates of every position in a grid."""


@composite()
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Coordinate grids from coordinate vectors."""
    if indexing not in ("xy", "ij"):
        raise ValueError("Valid values for `indexing` are 'xy' and 'ij'.")
    places = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids = [
        ax.reshape(x, [-1 if axis == place else 1 for axis in range(len(xi))])
        for x, place in zip(xi, places, strict=True)
    ]
    spread = grids if sparse else ax.broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in spread)


@host()
def fromfunction(
    function: Callable[..., Any],
    shape: Shape,
    *,
    dtype: DTypeLike = float,
    like: Any = None,
    **kwargs: Any,
) -> Result:
    """What `function` gives for the coordinates of every position."""


@host()
def fromiter(iter: Any, dtype: DTypeLike, count: int = -1, *, like: Any = None) -> Array:
    """A vector of the items of an iterable."""


@host()
def frombuffer(
    buffer: Any,
    dtype: DTypeLike | None = None,
    count: int = -1,
    offset: int = 0,
    *,
    like: Any = None,
) -> Array:
    """A vector that shares the memory of a buffer."""


@host(reads_dlpack=True)
def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """An array that shares the memory of another library's array."""


@routine()
def bartlett(M: int) -> Array:
    """The triangular window of `M` points."""


@routine()
def blackman(M: int) -> Array:
    """The Blackman window of `M` points."""


@routine()
def hamming(M: int) -> Array:
    """The Hamming window of `M` points."""


@routine()
def hanning(M: int) -> Array:
    """The Hann window of `M` points."""


@composite()
def kaiser(M: int, beta: float) -> Array:
    """The Kaiser window of `M` points, with shape parameter `beta`."""
    if M <= 1:
        return ax.ones(max(M, 0))
    return ax.i0(beta * numpy.sqrt(1 - numpy.linspace(-1, 1, M) ** 2)) / ax.i0(beta)
