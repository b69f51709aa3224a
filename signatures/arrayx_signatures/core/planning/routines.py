"""Planners that create arrays without an upload, and for the routines that compute indices."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index

from .._native import Op, is_arrayx, ndarray
from ..layout import reshaped
from ..placement import allocate, fits_a_device
from ..rows import ax
from .indexed import pick, put
from .launch import as_result, launch, require, stand_in
from .moves import INT64, array_of, copy_into, dense, filled
from .planners import plans

# Creation


@plans("empty")
def _empty(op: Any, device: str, shape: Any, dtype: Any = None, order: Any = "C") -> ndarray:
    sample = numpy.empty((), dtype)
    require(sample.ndim == 0 and fits_a_device(sample.dtype) and order in ("C", "F"))
    lengths = shape if isinstance(shape, tuple | list) else [shape]
    require(all(issubclass(type(n), int | numpy.integer) and type(n) is not bool for n in lengths))
    shape = numpy.broadcast_to(sample, lengths).shape  # refuses what NumPy would
    if order == "C":
        return allocate(device, shape, sample.dtype)
    return as_result(allocate(device, shape[::-1], sample.dtype).T, scalar=False)


@plans("zeros", "ones")
def _constant(op: Any, device: str, shape: Any, dtype: Any = None, order: Any = "C") -> ndarray:
    return copy_into(_empty(op, device, shape, dtype, order), op.reference((), dtype)[()])


@plans("full")
def _full(
    op: Any, device: str, shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C"
) -> ndarray:
    require(issubclass(type(fill_value), int | float | complex | numpy.generic))
    value = numpy.full((), fill_value, dtype)
    return copy_into(_empty(op, device, shape, value.dtype, order), value[()])


def _counting(device: str, length: int) -> ndarray:
    out = allocate(device, (length,), INT64)
    require(length == 0 or launch("arange", INT64, [], [out]))
    return out


@plans("arange")
def _arange(
    op: Any, device: str, start: Any = None, stop: Any = None, step: Any = 1, dtype: Any = None
) -> ndarray:
    start, stop = (0, start) if stop is None else (start, stop)
    require(all(type(x) is int and abs(x) < 1 << 53 for x in (start, stop, step)) and step != 0)
    kind, length = numpy.dtype(INT64 if dtype is None else dtype), len(range(start, stop, step))
    is_exact = kind in (INT64, float) or (
        kind in (numpy.int32, numpy.float32) and max(abs(start), abs(stop)) < 1 << 23
    )
    require(is_exact)
    values = _counting(device, length)
    values = values if (start, step) == (0, 1) else values * step + start
    return array_of(values, device, kind)


@plans("eye", "tri")
def _banded(op: Any, device: str, N: Any, M: Any = None, k: Any = 0, dtype: Any = float) -> ndarray:
    M = N if M is None else M
    require(all(type(x) is int for x in (N, M, k)) and min(N, M) >= 0 and abs(k) < 1 << 62)
    require(fits_a_device(numpy.dtype(dtype)))
    compare = ax.equal if op is ax.eye else ax.greater_equal
    mask = compare((_counting(device, N) + k)[:, None], _counting(device, M))
    return as_result(array_of(mask, device, numpy.dtype(dtype)))


@plans("identity")
def _identity(op: Any, device: str, n: Any, dtype: Any = None) -> ndarray:
    return _banded(ax.eye, device, n, dtype=dtype)


# Indices


@plans("flatnonzero")
def _flatnonzero(op: Any, device: str, a: Any) -> ndarray:
    mask = ax.asarray(a, bool).ravel()
    count = int(mask.sum())
    out = allocate(device, (count,), INT64)
    if count == 0 or launch("flatnonzero", mask.dtype, [mask], [out]):
        return out
    # Each true element goes to the place that its rank gives, and the others to a spare one.
    places = allocate(device, (count + 1, 1), INT64)
    put(places, mask.cumsum() * mask, reshaped(_counting(device, mask.size), (-1, 1)))
    return copy_into(out, places[1:, 0])


def _coordinates(flat: Any, shape: tuple[int, ...]) -> tuple[Any, ...]:
    found = []
    for length in shape[:0:-1]:
        flat, within = ax.divmod(flat, length)
        found.append(within)
    return flat, *found[::-1]


@plans("nonzero", "ndarray.nonzero")
def _nonzero(op: Any, device: str, a: Any) -> tuple[ndarray, ...]:
    a = ax.asarray(a)
    if a.ndim == 0:
        raise ValueError("Calling nonzero on 0d arrays is not allowed. Use atleast_1d first.")
    return _coordinates(_flatnonzero(op, device, a), a.shape)


@plans("argwhere")
def _argwhere(op: Any, device: str, a: Any) -> Any:
    require(numpy.ndim(a) > 0)
    return ax.stack(_nonzero(op, device, a), 1)


@plans("unravel_index")
def _unravel_index(op: Any, device: str, indices: Any, shape: Any) -> tuple[Any, ...]:
    require(is_arrayx(indices) and indices.dtype.kind in "iu" and indices.ndim > 0)
    require(type(shape) is tuple and len(shape) > 0)
    flat, size = indices.astype(INT64), math.prod(map(operator.index, shape))
    if ((flat < 0) | (flat >= size)).any():
        raise ValueError(f"unravel_index: an index is out of bounds for array with size {size}")
    return _coordinates(flat, shape)


@plans("searchsorted")
def _searchsorted(
    op: Any, device: str, a: Any, v: Any, side: Any = "left", sorter: Any = None
) -> ndarray:
    a, v = (x if is_arrayx(x) else numpy.asarray(x) for x in _arrays_if_nested(a, v))
    dtype = numpy.result_type(a.dtype, v.dtype)
    require(a.ndim == 1 and side in ("left", "right") and sorter is None and dtype.kind in "biuf")
    if a.size == 0 or v.size == 0:
        return as_result(filled(device, v.shape, INT64.type(0)))
    usable = stand_in(device, "searchsorted", dtype) or dtype
    a, wanted = (dense(array_of(array_of(x, device, dtype), device, usable)) for x in (a, v))
    wanted, out = reshaped(wanted, [-1]), allocate(device, (v.size,), INT64)
    if not launch("searchsorted", usable, [a, wanted], [out], side=side):
        out = _bisect(a, wanted, side)
    return as_result(reshaped(out, v.shape))


def _arrays_if_nested(*values: Any) -> list[Any]:
    return [ax.asarray(x) if isinstance(x, list | tuple) else x for x in values]


def _uploaded(device: str, *values: Any) -> list[Any]:
    arrays = [ax.asarray(x) for x in values]
    require(all(fits_a_device(x.dtype) for x in arrays))
    return [x.to_device(device) for x in arrays]


def _bisect(a: ndarray, wanted: ndarray, side: str) -> Any:
    def is_before(x: Any, y: Any) -> Any:
        return (x < y) | (ax.isnan(y) & ~ax.isnan(x))

    passed = filled(a.device, wanted.shape, INT64.type(0))
    for bit in reversed(range(len(a).bit_length())):
        further = ax.minimum(passed + (1 << bit), len(a))
        last = pick(a, further - 1)
        goes_on = is_before(last, wanted) if side == "left" else ~is_before(wanted, last)
        passed = ax.prims.where(goes_on, further, passed)
    return passed


@plans("digitize")
def _digitize(op: Any, device: str, x: Any, bins: Any, right: Any = False) -> Any:
    x, bins = _uploaded(device, x, bins)
    require(bins.ndim == 1 and bins.size > 0 and "c" not in (x.dtype.kind, bins.dtype.kind))
    side = "left" if right else "right"
    if (bins[:-1] <= bins[1:]).all():
        return ax.searchsorted(bins, x, side)
    require(bool((bins[:-1] >= bins[1:]).all()))
    return len(bins) - ax.searchsorted(bins[::-1], x, side)


@plans("nanargmax", "nanargmin")
def _nan_position(op: Any, device: str, a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    (a,) = _uploaded(device, a)
    require(a.size > 0 and a.dtype.kind in "biuf")
    find, worst = (ax.argmax, -math.inf) if op is ax.nanargmax else (ax.argmin, math.inf)
    if a.dtype.kind == "f":
        missing = ax.isnan(a)
        if missing.all(axis).any():
            raise ValueError("All-NaN slice encountered")
        a = ax.where(missing, worst, a)
    return find(a, axis, keepdims=keepdims)


@plans("isin")
def _isin(
    op: Any,
    device: str,
    element: Any,
    test_elements: Any,
    assume_unique: Any = False,
    invert: Any = False,
) -> ndarray:
    element, known = _uploaded(device, element, test_elements)
    kinds = {element.dtype.kind, known.dtype.kind}
    require(kinds <= {"b", "i", "f"} or len(kinds) == 1)
    if element.size == 0 or known.size == 0:
        return filled(device, element.shape, numpy.bool(invert))
    known = ax.sort(known, None)
    nearest = pick(known, ax.minimum(ax.searchsorted(known, element), known.size - 1))
    return as_result((ax.not_equal if invert else ax.equal)(nearest, element), scalar=False)


@plans("argpartition")
def _argpartition(op: Any, device: str, a: Any, kth: Any, axis: Any = -1) -> Any:
    require(is_arrayx(a) and a.ndim > 0 and not is_arrayx(kth))
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    return ax.prims.argpartition(a, axis=axis, kth=kth)


@plans("lexsort")
def _lexsort(op: Any, device: str, keys: Any, axis: Any = -1) -> Any:
    first, *rest = _uploaded(device, *keys) or [None]
    require(first is not None and first.ndim > 0 and all(x.shape == first.shape for x in rest))
    order = ax.argsort(first, axis, stable=True)
    for key in rest:
        within = ax.argsort(ax.take_along_axis(key, order, axis), axis, stable=True)
        order = ax.take_along_axis(order, within, axis)
    return order


@plans("array_equal")
def _array_equal(op: Op[..., Any], device: str, a1: Any, a2: Any, equal_nan: Any = False) -> bool:
    require(all(is_arrayx(x) or type(x) is numpy.ndarray for x in (a1, a2)))
    require(fits_a_device(a1.dtype) and fits_a_device(a2.dtype))
    if a1.shape != a2.shape:
        return False
    same = ax.equal(a1, a2)
    return bool((same | (ax.not_equal(a1, a1) & ax.not_equal(a2, a2)) if equal_nan else same).all())
