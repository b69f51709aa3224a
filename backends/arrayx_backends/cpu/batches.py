"""Large calls whose rows are independent, shared out as NumPy calls on slices.

Each row is computed by the same code as in one whole call, so the results are the same.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from ._kernels import run_parts, thread_count

Array = NDArray[Any]
PART_BYTES = 1 << 19


def _is_large(a: Any) -> bool:
    return (
        type(a) is numpy.ndarray
        and a.nbytes >= 2 * PART_BYTES
        and a.flags.c_contiguous
        and a.dtype.char in "?bBhHiIlLfdFD"
        and a.dtype.isnative
        and thread_count() > 1
    )


def _has_rows(a: Any, axis: Any) -> bool:
    """Whether `a` is large and can be cut along its first axis, which `axis` is not."""
    if not (_is_large(a) and type(axis) is int and len(a) > 1):
        return False
    return 0 < abs(axis) < a.ndim


def _in_parts(a: Array, work: Callable[[slice], object]) -> None:
    rows = len(a)
    step = max(1, rows * PART_BYTES // a.nbytes)
    run_parts(lambda part: work(slice(part * step, (part + 1) * step)), -(-rows // step))


def _by_rows(function: Callable[[Array], Array], a: Array) -> Array:
    first = function(a[:1])
    out = numpy.empty((len(a), *first.shape[1:]), first.dtype)
    _in_parts(a, lambda rows: out.__setitem__(rows, function(a[rows])))
    return out


def sort(a: Any, axis: Any = -1) -> Any:
    if not _has_rows(a, axis):
        return NotImplemented
    out = numpy.empty_like(a)

    def sort_part(rows: slice) -> None:
        out[rows] = a[rows]
        out[rows].sort(axis)

    _in_parts(a, sort_part)
    return out


def argsort(a: Any, axis: Any = -1) -> Any:
    return _by_rows(lambda rows: rows.argsort(axis), a) if _has_rows(a, axis) else NotImplemented


def cumsum(a: Any, axis: Any = None) -> Any:
    if not _has_rows(a, axis):
        return NotImplemented
    out = numpy.empty(a.shape, a[:0].cumsum(axis).dtype)
    _in_parts(a, lambda rows: a[rows].cumsum(axis, out=out[rows]))
    return out


def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    if not (_is_large(v) and type(a) is numpy.ndarray and a.dtype == v.dtype):
        return NotImplemented
    if a.ndim != 1 or not a.flags.c_contiguous or not (a[:-1] <= a[1:]).all():
        return NotImplemented  # each search starts from the last, which shows if `a` is unsorted
    return _by_rows(lambda rows: a.searchsorted(rows, side), v)


def matmul(a: Any, b: Any) -> Any:
    """Stacks of matrices that are each too small for BLAS to use threads on."""
    if not (_is_large(a) and type(b) is numpy.ndarray and b.dtype == a.dtype and len(a) > 1):
        return NotImplemented
    if b.shape[:-1] != (*a.shape[:-2], a.shape[-1]) or not b.flags.c_contiguous:
        return NotImplemented
    if a.shape[-2] * a.shape[-1] * b.shape[-1] > 64**3:
        return NotImplemented
    out = numpy.empty((*a.shape[:-1], b.shape[-1]), a.dtype)
    _in_parts(a, lambda rows: numpy.matmul(a[rows], b[rows], out=out[rows]))
    return out


def fourier(transform: Callable[..., Array]) -> Callable[..., Any]:
    """The shortcut for a transform along one axis."""

    def shortcut(a: Any, *, axis: Any = -1) -> Any:
        if not _has_rows(a, axis):
            return NotImplemented
        first = transform(a[:1], axis=axis)
        out = numpy.empty((len(a), *first.shape[1:]), first.dtype)
        _in_parts(a, lambda rows: transform(a[rows], axis=axis, out=out[rows]))
        return out

    return shortcut
