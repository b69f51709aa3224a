"""Views, and functions that rearrange elements."""

import numpy

from cupy._api import public
from cupy._array import anywhere, deliver, launched, local, ndarray, view_of
from cupy._casts import cast


@public()
def broadcast_to(array, shape):
    return view_of(array, numpy.broadcast_to(anywhere(array), shape))


@public()
def moveaxis(a, source, destination):
    return view_of(a, numpy.moveaxis(anywhere(a), source, destination))


@public()
def swapaxes(a, axis1, axis2):
    return view_of(a, anywhere(a).swapaxes(axis1, axis2))


@public()
def transpose(a, axes=None):
    return view_of(a, anywhere(a).transpose(axes))


@public()
def squeeze(a, axis=None):
    return view_of(a, anywhere(a).squeeze(axis))


@public()
def expand_dims(a, axis):
    return view_of(a, numpy.expand_dims(anywhere(a), axis))


@public()
def flip(a, axis=None):
    return view_of(a, numpy.flip(a._a, axis) if anywhere(a).ndim else a._a)


@public()
def diagonal(a, offset=0, axis1=0, axis2=1):
    return view_of(a, anywhere(a).diagonal(offset, axis1, axis2))


def reshape(a, newshape, order="C", *, copy=None):
    """For the method only. The function's parameters differ between CuPy 14.2 and 14.3."""
    if not copy:
        try:
            return view_of(a, anywhere(a).reshape(newshape, order=order, copy=False))
        except ValueError:
            if copy is False:
                raise
    return launched(local(a).reshape(newshape, order=order), "A")


@public()
def ravel(a, order="C"):
    return launched(local(a).ravel("K")) if order == "K" else reshape(a, -1, order)


@public()
def real(val):
    anywhere(val)
    return val.real


@public()
def imag(val):
    anywhere(val)
    return val.imag


@public()
def result_type(*arrays_and_dtypes):
    return numpy.result_type(*(x._a if isinstance(x, ndarray) else x for x in arrays_and_dtypes))


def _join(function, tup, axis, out, dtype, casting):
    parts = [local(x) for x in tup]
    if not parts:
        raise ValueError("Cannot concatenate from empty tuple")
    if out is not None and dtype is not None:
        raise TypeError("give `out` or `dtype`, not both")
    if dtype is None:
        dtype = numpy.result_type(*parts) if out is None else local(out).dtype
    for part in parts:
        if not numpy.can_cast(part.dtype, dtype, casting):
            raise TypeError(f"Cannot cast {part.dtype} to {dtype} by rule {casting!r}")
    return deliver(function([cast(p, numpy.dtype(dtype), True) for p in parts], axis), out)


@public()
def concatenate(tup, axis=0, out=None, *, dtype=None, casting="same_kind"):
    tup = list(tup)
    if axis is not None and any(anywhere(x).ndim == 0 for x in tup):
        raise TypeError("zero-dimensional arrays cannot be concatenated")
    return _join(numpy.concatenate, tup, axis, out, dtype, casting)


@public()
def stack(tup, axis=0, out=None, *, dtype=None, casting="same_kind"):
    return _join(numpy.stack, tup, axis, out, dtype, casting)


@public()
def tril(m, k=0):
    return launched(numpy.tril(local(m), k))


@public()
def triu(m, k=0):
    return launched(numpy.triu(local(m), k))


@public()
def roll(a, shift, axis=None):
    return launched(
        numpy.roll(local(a), local(shift) if isinstance(shift, ndarray) else shift, axis)
    )


@public()
def astype(x, dtype, /, *, copy=True):
    anywhere(x)
    return x.astype(dtype, copy=copy)
