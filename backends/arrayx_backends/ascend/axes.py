"""The operators that reduce, scan, sort and search along axes."""

from __future__ import annotations

import math
from typing import Any

import numpy

from .kernels import (
    BOOL,
    COMPLEX,
    DOUBLE,
    FLOAT,
    INT64,
    INTEGER,
    MAX_RANK,
    NARROW,
    REAL,
    SINGLE,
    bind,
)
from .operators import Operator, Tensor


def _reduce(op: Operator, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    op(x, axes, True, out)


def _sum(op: Operator, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    op(x, axes, True, out.dtype, out)


def _product(op: Operator, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    for axis in axes:  # the operator takes one at a time
        step = out if axis == axes[-1] else x.new((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        op(x, axis, True, out.dtype, step)
        x = step


def _scan(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, out.dtype, out)


def _running_sum(op: Operator, x: Tensor, out: Tensor, axis: int) -> Any:
    # Many long rows would be multiplied by a triangle of ones, whose zeros let an infinity
    # spoil the sums before it. That is only done along the last axis.
    if axis == len(x.shape) - 1 and 512 <= x.shape[axis] <= math.prod(x.shape) // 12800:
        if len(x.shape) == MAX_RANK:
            return NotImplemented
        x, out = (y._replace(shape=(*y.shape, 1), strides=(*y.strides, 1)) for y in (x, out))
    return _scan(op, x, out, axis)


def _position(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, True, out)


def _can_sort(x: Tensor, axis: int) -> bool:
    """Positions are int32 within the operator. Integers go to the AI CPU, which may time out."""
    most = 150_000_000 if x.dtype.itemsize == 8 else 725_000_000
    return x.shape[axis] < 2**31 and (x.dtype.kind not in "iu" or math.prod(x.shape) <= most)


def _sort(op: Operator, x: Tensor, out: Tensor, axis: int) -> Any:
    if not _can_sort(x, axis):
        return NotImplemented
    return op(x, True, axis, False, out, x.new(dtype=numpy.int64))


def _argsort(op: Operator, x: Tensor, out: Tensor, axis: int) -> Any:
    if not _can_sort(x, axis):
        return NotImplemented
    return op(x, True, axis, False, x.new(), out)


def _search(op: Operator, a: Tensor, wanted: Tensor, out: Tensor, side: str) -> None:
    op(a, wanted, False, side == "right", None, out)


_SUMMED = INT64 | SINGLE | DOUBLE | COMPLEX
_SORT = "Sort", "tensor bool int64_t bool tensor tensor", INTEGER | NARROW
# These two add halves in float32.
bind("reduce_sum", "ReduceSum", "tensor ints bool dtype tensor", _SUMMED | NARROW, _sum)
bind("mean", "Mean", "tensor ints bool dtype tensor", FLOAT, _sum)
bind("reduce_prod", "ProdDim", "tensor int64_t bool dtype tensor", _SUMMED, _product)
bind("reduce_max", "Amax", "tensor ints bool tensor", BOOL | REAL, _reduce)
bind("reduce_min", "Amin", "tensor ints bool tensor", BOOL | REAL, _reduce)
bind("any", "Any", "tensor ints bool tensor", BOOL, _reduce)
bind("all", "All", "tensor ints bool tensor", BOOL, _reduce)
bind("scan_sum", "Cumsum", "tensor int64_t dtype tensor", _SUMMED, _running_sum)
bind("scan_prod", "Cumprod", "tensor scalar dtype tensor", _SUMMED - COMPLEX, _scan)
bind("argmax", "ArgMax", "tensor int64_t bool tensor", REAL, _position)
bind("argmin", "ArgMin", "tensor int64_t bool tensor", REAL, _position)
bind("sort", *_SORT, _sort)
bind("argsort", *_SORT, _argsort)
bind("searchsorted", "SearchSorted", "tensor tensor bool bool tensor tensor", INTEGER, _search)
