"""The standard's other functions, where NumPy's signature, default or result differs."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy

import arrayx as ax
from arrayx import ndarray

Axes = int | tuple[int, ...] | None
DType = Any

# Creation and dtypes


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType = None,
    device: str | None = None,
) -> ndarray:
    """The numbers from `start` up to, but not including, `stop`; from 0 if only one is given."""
    return ax.arange(start, stop, step, dtype=dtype, device=device)


def asarray(
    obj: Any, /, *, dtype: DType = None, device: str | None = None, copy: bool | None = None
) -> ndarray:
    """`obj` as an array. `copy` forces a copy if True, and forbids one if False."""
    return ax.asarray(obj, dtype, device=device, copy=copy)


def astype(x: ndarray, dtype: DType, /, *, copy: bool = True, device: str | None = None) -> ndarray:
    """`x` in another dtype. With `copy=False` it is `x` itself if nothing has to change."""
    return ax.astype(x, dtype, copy=copy, device=device)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType = None,
    device: str | None = None,
) -> ndarray:
    """A matrix with ones on diagonal `k`, and zeros elsewhere."""
    return ax.eye(n_rows, n_cols, k, dtype, device=device)


def meshgrid(*arrays: ndarray, indexing: str = "xy") -> tuple[ndarray, ...]:
    """A grid of coordinates for each of these vectors, as a tuple."""
    return tuple(ax.meshgrid(*arrays, indexing=indexing))


class FloatInfo(NamedTuple):
    """The limits of a floating dtype, as Python's numbers."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, ndarray | numpy.generic) else value


def finfo(type: DType, /) -> FloatInfo:
    """The limits of a floating dtype, or of an array's."""
    info = numpy.finfo(_dtype_of(type))
    limits = map(float, (info.eps, info.max, info.min, info.smallest_normal))
    return FloatInfo._make((info.bits, *limits, info.dtype))


def iinfo(type: DType, /) -> Any:
    """The `bits`, `min` and `max` of an integer dtype, or of an array's."""
    return numpy.iinfo(_dtype_of(type))


# Shapes and indexing


def expand_dims(x: ndarray, /, axis: int | tuple[int, ...] = 0) -> ndarray:
    """A view with an axis of length 1 at each position in `axis`."""
    return ax.expand_dims(x, axis)


def flip(x: ndarray, /, *, axis: Axes = None) -> ndarray:
    """A view that is reversed along `axis`, or along every axis."""
    return ax.flip(x, axis)


def reshape(x: ndarray, /, shape: tuple[int, ...], *, copy: bool | None = None) -> ndarray:
    """The same elements in another shape. `copy` forces or forbids a copy."""
    return ax.reshape(x, shape, copy=copy)


def squeeze(x: ndarray, /, axis: Axes) -> ndarray:
    """A view without these axes, which must have length 1."""
    return ax.squeeze(x, axis)


def take(x: ndarray, indices: ndarray, /, *, axis: int | None = None) -> ndarray:
    """The elements at `indices` along an axis."""
    return ax.take(x, indices, axis)


def unstack(x: ndarray, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """The slices along an axis, as a tuple of arrays."""
    return tuple(ax.unstack(x, axis=axis))


# Reductions


def all(
    x: ndarray, /, *, axis: Axes = None, keepdims: bool = False, out: ndarray | None = None
) -> ndarray:
    """Whether every element along `axis` is true. xarray passes NumPy's `out` too."""
    return ax.all(x, axis, out, keepdims=keepdims)


def any(
    x: ndarray, /, *, axis: Axes = None, keepdims: bool = False, out: ndarray | None = None
) -> ndarray:
    """Whether some element along `axis` is true. xarray passes NumPy's `out` too."""
    return ax.any(x, axis, out, keepdims=keepdims)


def argmax(x: ndarray, /, *, axis: int | None = None, keepdims: bool = False) -> ndarray:
    """The position of the first largest element along `axis`, or in the flattened array."""
    return ax.argmax(x, axis, keepdims=keepdims)


def argmin(x: ndarray, /, *, axis: int | None = None, keepdims: bool = False) -> ndarray:
    """The position of the first smallest element along `axis`, or in the flattened array."""
    return ax.argmin(x, axis, keepdims=keepdims)


def count_nonzero(x: ndarray, /, *, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """How many elements along `axis` are not zero."""
    return ax.count_nonzero(x, axis, keepdims=keepdims)


def max(x: ndarray, /, *, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """The largest element along `axis`; NaN if any is."""
    return ax.max(x, axis, keepdims=keepdims)


def min(x: ndarray, /, *, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """The smallest element along `axis`; NaN if any is."""
    return ax.min(x, axis, keepdims=keepdims)


def mean(x: ndarray, /, *, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """The arithmetic mean along `axis`."""
    return ax.mean(x, axis, keepdims=keepdims)


def sum(
    x: ndarray, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False
) -> ndarray:
    """The sum along `axis`, computed in `dtype` if that is given."""
    return ax.sum(x, axis, dtype=dtype, keepdims=keepdims)


def prod(
    x: ndarray, /, *, axis: Axes = None, dtype: DType = None, keepdims: bool = False
) -> ndarray:
    """The product along `axis`, computed in `dtype` if that is given."""
    return ax.prod(x, axis, dtype=dtype, keepdims=keepdims)


def std(
    x: ndarray,
    /,
    *,
    axis: Axes = None,
    correction: float = 0,
    keepdims: bool = False,
    ddof: float = 0,
) -> ndarray:
    """The square root of `var`."""
    return ax.std(x, axis, ddof=correction or ddof, keepdims=keepdims)


def var(
    x: ndarray,
    /,
    *,
    axis: Axes = None,
    correction: float = 0,
    keepdims: bool = False,
    ddof: float = 0,
) -> ndarray:
    """The sum of the squared deviations along `axis`, over their count less `correction`.

    xarray calls that `ddof`.
    """
    return ax.var(x, axis, ddof=correction or ddof, keepdims=keepdims)


# Products


def matmul(x1: ndarray, x2: ndarray, /) -> ndarray:
    """The matrix product over the last two axes. The others broadcast."""
    return ax.matmul(x1, x2)


def vecdot(x1: ndarray, x2: ndarray, /, *, axis: int = -1) -> ndarray:
    """The sum of conj(x1) * x2 along `axis`."""
    return ax.vecdot(x1, x2, axis=axis)


# Sorting, searching and sets


def argsort(
    x: ndarray, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> ndarray:
    """The positions that sort `x` along `axis`. If `stable`, equal elements keep their order."""
    if not descending:
        return ax.argsort(x, axis, stable=stable)
    # Reversing before as well as after keeps equal elements in their first order.
    order = ax.flip(ax.argsort(ax.flip(x, axis), axis, stable=stable), axis)
    return x.shape[axis] - 1 - order


def sort(
    x: ndarray, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> ndarray:
    """A copy that is sorted along `axis`."""
    if not descending:
        return ax.sort(x, axis, stable=stable)
    return ax.flip(ax.sort(ax.flip(x, axis), axis, stable=stable), axis)


def searchsorted(
    x1: ndarray, x2: ndarray | float, /, *, side: str = "left", sorter: ndarray | None = None
) -> ndarray:
    """Where each element of `x2` would go in the sorted vector `x1`."""
    return ax.searchsorted(x1, x2, side, sorter)


def isin(x1: ndarray | int, x2: ndarray | int, /, *, invert: bool = False) -> ndarray:
    """Whether each element of `x1` is among those of `x2`, or with `invert` is not."""
    return ax.isin(x1, x2, invert=invert)


class UniqueAllResult(NamedTuple):
    """What `unique_all` returns."""

    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` returns."""

    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` returns."""

    values: ndarray
    inverse_indices: ndarray


def unique_all(x: ndarray, /) -> UniqueAllResult:
    """The sorted distinct values, their first positions, the inverse and the counts."""
    return UniqueAllResult(*ax.unique(x, True, True, True, equal_nan=False))


def unique_counts(x: ndarray, /) -> UniqueCountsResult:
    """The sorted distinct values, and how often each occurs."""
    return UniqueCountsResult(*ax.unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ndarray, /) -> UniqueInverseResult:
    """The sorted distinct values, and the position among them of each element of `x`."""
    return UniqueInverseResult(*ax.unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ndarray, /) -> ndarray:
    """The sorted distinct values. Every NaN is distinct."""
    return ax.unique(x, equal_nan=False)
