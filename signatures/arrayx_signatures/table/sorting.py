"""Rows that sort, search, and treat arrays as sets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ..core.devices import CPU
from ..core.hints import NO_VALUE, Array, ArrayLike, Result
from ..core.rows import ax, composite, routine
from ._layouts import ordered_like
from .helpers import (
    cast,
    constant,
    direction,
    flat_or_axis,
    on_host,
    operand,
)


@composite()
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = NO_VALUE,
) -> Array:
    """A sorted copy."""
    a, axis = flat_or_axis(a, axis)
    indices = ax.argsort(a, axis, kind, order, stable=stable, **direction(descending))
    return ordered_like(ax.take_along_axis(a, indices, axis), a)


@composite(method=True)
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
    descending: bool | None = NO_VALUE,
) -> Array:
    """The indices that put `a` in order."""
    if order is not None:
        raise ValueError("Cannot specify order when the array has no fields.")
    a, axis = flat_or_axis(a, axis)
    if direction(descending):
        # For NumPy's errors: before 2.5 it has no such keyword.
        numpy.argsort([], kind=kind, **direction(descending))  # type: ignore[arg-type]
        if descending:  # NaNs stay last, and ties stay in order
            a = ~a if a.dtype.kind in "biu" else -a
    return ax.prims.argsort(a, axis=axis, kind=kind, stable=stable)


@composite()
def sort_complex(a: ArrayLike) -> Array:
    """A complex copy, sorted by real and then imaginary part."""
    result = ax.sort(a)
    return (
        result
        if result.dtype.kind == "c"
        else result.astype("F" if result.dtype.char in "bhBH" else "D")
    )


@routine()
def lexsort(keys: ArrayLike, axis: int = -1) -> Result:
    """The indices that sort by several keys, the last of them first."""


@composite()
def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
    descending: bool | None = NO_VALUE,
) -> Array:
    """A copy with the `kth` element in its sorted place, and smaller ones before it."""
    a, axis = flat_or_axis(a, axis)
    indices = ax.prims.argpartition(a, axis=axis, kth=constant(kth))
    if direction(descending):
        numpy.partition([0], 0, **direction(descending))  # an older NumPy refuses it
        if descending:  # a full sort, which keeps NaNs last
            indices = ax.argsort(a, axis, descending=True)
    return ordered_like(ax.take_along_axis(a, indices, axis), a)


@routine(method=True)
def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
    descending: bool | None = NO_VALUE,
) -> Array:
    """The indices that partition `a`."""


@routine(method=True, elementwise_in="v")
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None
) -> Result:
    """Where values would go to keep a sorted vector in order."""


@composite()
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Result:
    """The distinct elements, and on request their indices and counts."""
    ar = operand(ar)
    if axis is None and ar.device != CPU and ar.size and ar.dtype.kind != "c":
        first, inverse, counts = _runs(ar, equal_nan)
    else:
        _, first, inverse, counts = numpy.unique(
            on_host(ar, "unique"), True, True, True, axis, equal_nan=equal_nan
        )
    values = ax.take(ar, first, axis)
    wanted = zip(
        (first, inverse, counts), (return_index, return_inverse, return_counts), strict=True
    )
    extras = [ax.asarray(extra) for extra, is_wanted in wanted if is_wanted]
    return (values, *extras) if extras else values


@composite()
def unique_values(x: ArrayLike) -> Array:
    """The distinct elements."""
    return ax.unique(x, equal_nan=False)


@composite()
def unique_counts(x: ArrayLike) -> Result:
    """The distinct elements, and how often each occurs."""
    return type(numpy.unique_counts([]))(*ax.unique(x, return_counts=True, equal_nan=False))


@composite()
def unique_inverse(x: ArrayLike) -> Result:
    """The distinct elements, and the indices that rebuild `x` from them."""
    return type(numpy.unique_inverse([]))(*ax.unique(x, return_inverse=True, equal_nan=False))


@composite()
def unique_all(x: ArrayLike) -> Result:
    """The distinct elements, their first indices, the inverse indices and the counts."""
    return type(numpy.unique_all([]))(*ax.unique(x, True, True, True, equal_nan=False))


@routine()
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element is among `test_elements`."""


@composite()
def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Result:
    """The sorted values that are in both arrays."""
    ar1, ar2 = ax.ravel(ar1), ax.ravel(ar2)
    _, first, second = numpy.intersect1d(
        on_host(ar1, "intersect1d"), constant(ar2), assume_unique, True
    )
    values = cast(ar1[first], ax.result_type(ar1, ar2))
    return (values, ax.asarray(first), ax.asarray(second)) if return_indices else values


@composite()
def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The sorted values that are in either array."""
    return ax.unique(ax.concatenate([ar1, ar2], None))


@composite()
def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The values of the first array that are not in the second."""
    values = ax.ravel(ar1) if assume_unique else ax.unique(ar1)
    return values[ax.isin(values, ar2, invert=True)]


@composite()
def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The sorted values that are in exactly one array."""
    return ax.sort(ax.concatenate([ax.setdiff1d(ar1, ar2), ax.setdiff1d(ar2, ar1)]))


def _runs(a: Array, equal_nan: bool) -> tuple[Any, Any, Any]:
    """For each distinct value its first index, each element's value's number, and the counts."""
    order = ax.argsort(a, None, stable=True)
    values = a.ravel()[order]
    is_new = ax.ones(a.size, bool)
    is_new[1:] = (values[1:] != values[:-1]) & ~(ax.isnan(values[:-1]) & equal_nan)
    starts = ax.flatnonzero(is_new)
    inverse = (is_new.cumsum() - 1)[ax.argsort(order)]
    return order[starts], inverse.reshape(a.shape), ax.diff(starts, append=a.size)
