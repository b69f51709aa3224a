"""Sorting, searching and counting. A result whose size depends on the data makes the host wait."""

import numpy

from cupy._api import public
from cupy._array import launched, local, ndarray, upload
from cupy._casts import flushed
from cupy._devices import wait


def _check_kind(kind):
    if kind not in (None, "stable"):
        raise ValueError("kind can only be None or 'stable'")


@public()
def sort(a, axis=-1, kind=None):
    _check_kind(kind)
    return launched(numpy.sort(local(a), axis, kind="stable"))


@public()
def argsort(a, axis=-1, kind=None):
    _check_kind(kind)
    return launched(numpy.argsort(local(a), axis, kind="stable"))


@public()
def searchsorted(a, v, side="left", sorter=None):
    if isinstance(v, int | float | complex):
        v = upload(v)
    if not isinstance(a, ndarray) or not isinstance(v, ndarray):
        raise NotImplementedError("searchsorted takes device arrays, or a Python scalar for v")
    x = local(a)
    if sorter is not None:
        if local(sorter).size != x.size:
            raise ValueError("sorter.size must equal a.size")
        x = x.take(sorter._a, mode="wrap")
    # `side` is not validated.
    side = "right" if side == "right" else "left"
    return launched(numpy.searchsorted(flushed(x), flushed(local(v)), side))


@public()
def nonzero(a):
    found = flushed(local(a)).nonzero()
    wait()
    # The results are columns of one array, so they are not contiguous.
    table = launched(numpy.stack(found, axis=1))
    return tuple(table[:, i] for i in range(len(found)))


@public()
def flatnonzero(a):
    found = numpy.flatnonzero(flushed(local(a)))
    wait()
    return launched(found)


@public()
def unique(
    ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, equal_nan=True
):
    extras = return_index, return_inverse, return_counts
    found = numpy.unique(local(ar), *extras, axis, equal_nan=equal_nan)
    wait()
    return tuple(map(launched, found)) if any(extras) else launched(found)


@public()
def bincount(x, weights=None, minlength=None):
    bins = local(x)
    if bins.dtype.kind not in "biu":
        raise TypeError("x must be int array")
    weights = None if weights is None else local(weights)
    counts = numpy.bincount(bins.astype("l"), weights, minlength or 0)
    wait()  # for the check that none is negative
    if not bins.size:
        return launched(counts.astype("l"))
    wait()  # for the largest
    return launched(counts)
