"""Reductions and scans. Every result is a device array, and nothing warns."""

import builtins
import math

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from cupy._api import public
from cupy._array import deliver, launched, local
from cupy._casts import cast, flushed, supported, widened


def _axes(x, axis):
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def _total_dtype(x, dtype):
    if dtype is not None:
        return supported(dtype)
    return numpy.dtype({"b": "l", "i": "l", "u": "L"}.get(x.dtype.kind, x.dtype))


def _total(operation, x, axis, dtype, keepdims):
    dtype = _total_dtype(x, dtype)
    terms = widened(flushed(cast(x, dtype)))
    total = operation.reduce(terms, _axes(x, axis), terms.dtype, keepdims=bool(keepdims))
    return flushed(numpy.asarray(total).astype(dtype, copy=False))


def _takes_cub(x, axis):
    """Whether the axes are those that are densest in memory, of a contiguous array."""
    axes, count = sorted(_axes(x, axis)), len(_axes(x, axis))
    if x.flags.c_contiguous:
        return axes == [*range(x.ndim - count, x.ndim)]
    return x.flags.f_contiguous and axes == [*range(count)]


def _fold(operation, a, axis, dtype, out, keepdims):
    x = local(a)
    if x.dtype == _total_dtype(x, dtype) == "e" and x.size and _takes_cub(x, axis):
        # CUB keeps the running total in float16.
        kept = x.sum(_axes(x, axis), keepdims=bool(keepdims)).shape
        last = numpy.moveaxis(x, _axes(x, axis), range(-len(_axes(x, axis)), 0))
        return deliver(operation.accumulate(last.reshape(*kept, -1), -1)[..., -1], out)
    return deliver(_total(operation, x, axis, dtype, keepdims), out)


@public()
def sum(a, axis=None, dtype=None, out=None, keepdims=False):
    return _fold(numpy.add, a, axis, dtype, out, keepdims)


@public()
def prod(a, axis=None, dtype=None, out=None, keepdims=False):
    return _fold(numpy.multiply, a, axis, dtype, out, keepdims)


def _nonempty(x, axes):
    """An empty axis is an error only if the result has elements."""
    if x.size or builtins.all(n for i, n in enumerate(x.shape) if i not in axes):
        return x
    return numpy.empty([n or int(i in axes) for i, n in enumerate(x.shape)], x.dtype)


def _extreme(operation, a, axis, out, keepdims):
    axes = _axes(local(a), axis)
    return deliver(operation.reduce(_nonempty(a._a, axes), axes, keepdims=keepdims), out)


@public("cupy", "amax")
def max(a, axis=None, out=None, keepdims=False):
    return _extreme(numpy.maximum, a, axis, out, keepdims)


@public("cupy", "amin")
def min(a, axis=None, out=None, keepdims=False):
    if out is not None and local(a).flags.forc:  # `_ndarray_min` gives CUB `out` as the dtype
        raise TypeError("operand type(s) all returned NotImplemented from __array_ufunc__")
    return _extreme(numpy.minimum, a, axis, out, keepdims)


@public()
def any(a, axis=None, out=None, keepdims=False):
    return deliver(flushed(local(a)).any(_axes(a._a, axis), keepdims=keepdims), out)


@public()
def all(a, axis=None, out=None, keepdims=False):
    return deliver(flushed(local(a)).all(_axes(a._a, axis), keepdims=keepdims), out)


@public()
def count_nonzero(a, axis=None):
    return launched(_total(numpy.add, flushed(local(a)) != 0, axis, None, False))


def _position(function, a, axis, dtype, out, keepdims):
    x = _nonempty(local(a), _axes(a._a, axis))
    found = function(x, axis, keepdims=keepdims)
    nans = x != x
    if nans.any():
        # Which of several NaNs wins depends on the order of the reduction: give the last.
        length = x.size if axis is None else x.shape[axis]
        last = length - 1 - numpy.argmax(numpy.flip(nans, axis), axis, keepdims=keepdims)
        found = numpy.where(nans.any(axis, keepdims=keepdims), last, found)
    return deliver(numpy.asarray(found).astype("q" if dtype is None else dtype), out)


@public()
def argmax(a, axis=None, dtype=None, out=None, keepdims=False):
    return _position(numpy.argmax, a, axis, dtype, out, keepdims)


@public()
def argmin(a, axis=None, dtype=None, out=None, keepdims=False):
    return _position(numpy.argmin, a, axis, dtype, out, keepdims)


def _count(x, axis):
    return math.prod(x.shape[i] for i in _axes(x, axis))


def _mean(x, axis, dtype, keepdims):
    if dtype is None:
        dtype = "d" if x.dtype.kind in "biu" else x.dtype
    dtype = supported(dtype)
    working = "d" if dtype.kind in "biu" else "f" if dtype.itemsize == 2 else dtype
    total = _total(numpy.add, x, axis, working, keepdims)
    return cast(numpy.asarray(total / _count(x, axis)), dtype)


@public()
def mean(a, axis=None, dtype=None, out=None, keepdims=False):
    return deliver(_mean(local(a), axis, dtype, keepdims), out)


def _variance(x, axis, dtype, ddof, keepdims):
    # Given a dtype, the mean is taken in the array's own: for integers it is truncated.
    centre = _mean(x, axis, None if dtype is None else x.dtype, True)
    if dtype is None:
        dtype = x.real.dtype
    dtype = numpy.dtype(dtype if numpy.dtype(dtype).char in "ef" else "d")
    if x.dtype.kind in "biu":
        x = x.astype("d")
    squares = numpy.asarray(abs(widened(x) - widened(centre)) ** 2)
    freedom = _count(x, axis) - ddof
    total = _total(numpy.add, squares, axis, None, keepdims)
    return cast(numpy.asarray(total / freedom if freedom > 0 else total * numpy.nan), dtype)


@public()
def var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False):
    return deliver(_variance(local(a), axis, dtype, ddof, keepdims), out)


@public()
def std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False):
    return deliver(numpy.sqrt(_variance(local(a), axis, dtype, ddof, keepdims)), out)


def _scan(operation, a, axis, dtype, out):
    x = local(a)
    # `out` decides the working dtype, and `dtype` is then ignored.
    dtype = _total_dtype(x, dtype) if out is None else local(out).dtype
    x, axis = (x.ravel(), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    return deliver(flushed(operation.accumulate(flushed(cast(x, dtype)), axis, dtype)), out)


@public()
def cumsum(a, axis=None, dtype=None, out=None):
    return _scan(numpy.add, a, axis, dtype, out)


@public()
def cumprod(a, axis=None, dtype=None, out=None):
    return _scan(numpy.multiply, a, axis, dtype, out)
