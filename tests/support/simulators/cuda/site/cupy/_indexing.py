"""Indexing. Index arrays wrap around, and of repeated indices the first is written."""

import numpy
from cupy_control import events
from numpy.lib.array_utils import normalize_axis_index

from cupy._api import public
from cupy._array import anywhere, deliver, launched, local, ndarray, upload, view_of
from cupy._casts import cast, flushed
from cupy._copies import assign, fill, without_leading_ones
from cupy._devices import wait


def _index_array(index):
    if not isinstance(index, ndarray):
        # As in CuPy, an index on the host is uploaded on every use.
        host = numpy.asarray(index)
        index = upload(host if host.size or host is index else host.astype("i"))
    if index._a.dtype.kind not in "biu":
        raise IndexError("arrays used as indices must be of integer or boolean type")
    return local(index)


def _wrapped(index, length):
    return numpy.asarray(index.astype("l") % max(length, 1))


def _parse(x, key):
    """NumPy's form of the key, which never yields a scalar, and the arrays in it."""
    key = list(key) if isinstance(key, tuple) else [key]
    arrays = []
    for i, item in enumerate(key):
        if isinstance(item, ndarray | numpy.ndarray | list | tuple | bool | numpy.bool_):
            key[i] = _index_array(item)
            arrays.append(key[i])
    if not any(item is ... for item in key):
        key.append(...)
    if arrays:
        shape, axis = local(x).shape, 0
        is_mask = [isinstance(item, numpy.ndarray) and item.dtype == bool for item in key]
        spans = [
            item.ndim if mask else int(item is not None and item is not ...)
            for item, mask in zip(key, is_mask, strict=True)
        ]
        if sum(spans) > len(shape):
            raise IndexError("too many indices for array")
        for i, item in enumerate(key):
            if is_mask[i]:
                wait()
            elif isinstance(item, numpy.ndarray):
                key[i] = _wrapped(item, shape[axis])
            axis += len(shape) - sum(spans) if item is ... else spans[i]
    return tuple(key), arrays


def getitem(self, key):
    key, arrays = _parse(self, key)
    return launched(self._a[key]) if arrays else view_of(self, self._a[key])


def _values(value, dtype):
    if not isinstance(value, ndarray):
        value = upload(numpy.asarray(value, dtype))
    return cast(local(value), dtype, warn=True)


@numpy.errstate(all="ignore")
def setitem(self, key, value):
    key, arrays = _parse(self, key)
    a = self._a
    if not arrays:
        (assign if isinstance(value, ndarray) else fill)(view_of(self, a[key]), value)
        return
    events["launches"] += 1
    values = without_leading_ones(_values(value, a.dtype), 0)
    if all(index.dtype == bool for index in arrays):
        a[key] = values.copy()
        return
    # NumPy keeps the last write, so write backwards.
    places = [numpy.broadcast_to(p, a.shape)[key] for p in numpy.indices(a.shape, sparse=True)]
    values = numpy.broadcast_to(values, places[0].shape)
    a[tuple(p.ravel()[::-1].copy() for p in places)] = values.ravel()[::-1].copy()


def scatter(x, key, value, ufunc, dtypes):
    """`ufunc.at`."""
    a = anywhere(x)
    key, arrays = _parse(x, key)
    if not arrays:
        view = view_of(x, a[key])
        ufunc._apply(view, value, view)
        return
    one_mask = len(arrays) == 1 and arrays[0].dtype == bool
    if not one_mask and a.dtype.char not in dtypes:
        raise TypeError(f"{ufunc._qualified}.at does not support {a.dtype}")
    values = numpy.broadcast_to(flushed(_values(value, a.dtype)), a[key].shape)
    ufunc._function.at(a, key, values.copy())
    events["launches"] += 1


@public()
def take(a, indices, axis=None, out=None):
    x = local(a)
    x, axis = (x.ravel(), 0) if axis is None else (numpy.atleast_1d(x), axis)
    axis = normalize_axis_index(axis, x.ndim)
    index = numpy.asarray(indices) if numpy.isscalar(indices) else _index_array(indices)
    if out is not None and local(out).dtype != x.dtype:
        raise TypeError("Output dtype mismatch")
    return deliver(x.take(_wrapped(index, x.shape[axis]), axis), out)


@public()
def take_along_axis(a, indices, axis):
    x, index = local(a), local(indices)
    if index.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    x, axis = (x.ravel(), 0) if axis is None else (x, axis)
    axis = normalize_axis_index(axis, x.ndim)
    return launched(numpy.take_along_axis(x, _wrapped(index, x.shape[axis]), axis))
