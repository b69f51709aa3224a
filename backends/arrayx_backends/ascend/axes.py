"""The operators that reduce, scan, sort and search along axes."""

from __future__ import annotations

import numpy

from .kernels import BOOL, COMPLEX, DOUBLE, FLOAT, INT64, INTEGER, NARROW, REAL, SINGLE, bind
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


def _position(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, True, out)


def _sort(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, True, axis, False, out, x.new(dtype=numpy.int64))


def _argsort(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, True, axis, False, x.new(), out)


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
bind("scan_sum", "Cumsum", "tensor int64_t dtype tensor", _SUMMED, _scan)
bind("scan_prod", "Cumprod", "tensor scalar dtype tensor", _SUMMED - COMPLEX, _scan)
bind("argmax", "ArgMax", "tensor int64_t bool tensor", REAL, _position)
bind("argmin", "ArgMin", "tensor int64_t bool tensor", REAL, _position)
bind("sort", *_SORT, _sort)
bind("argsort", *_SORT, _argsort)
bind("searchsorted", "SearchSorted", "tensor tensor bool bool tensor tensor", INTEGER, _search)
