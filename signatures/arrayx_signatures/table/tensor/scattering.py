"""Rows that give a copy of an array with other values put into it.

Negative indices count from the end, as in NumPy.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice, common_shape
from ..helpers import along, at_least_single, cast, is_tracked, operand
from ._rows import checked_axis, rows

_REDUCTIONS = ("sum", "prod", "mean", "amax", "amin")


@rows.composite()
def scatter(
    input: ArrayLike, axis: int, index: ArrayLike, src: ArrayLike, *, reduce: str | None = None
) -> Array:
    """A copy with each element of `src` moved along an axis to its `index`.

    `src` may be one number. It replaces what is there, unless `reduce` is "add" or "multiply".
    """
    check_choice("scatter", "reduce", reduce, (None, "add", "multiply"))
    how = {None: None, "add": "sum", "multiply": "prod"}[reduce]
    return _scattered("scatter", input, axis, index, src, how)


@rows.composite()
def scatter_add(input: ArrayLike, axis: int, index: ArrayLike, src: ArrayLike) -> Array:
    """A copy with each element of `src` added at its `index` along an axis."""
    return _scattered("scatter_add", input, axis, index, src, "sum")


@rows.composite()
def scatter_reduce(
    input: ArrayLike,
    axis: int,
    index: ArrayLike,
    src: ArrayLike,
    reduce: str,
    *,
    include_self: bool = True,
) -> Array:
    """Like `scatter`, with the "sum", "prod", "mean", "amax" or "amin" of what meets at a place.

    Without `include_self`, an element of `input` counts only where nothing else arrives.
    """
    check_choice("scatter_reduce", "reduce", reduce, _REDUCTIONS)
    return _scattered("scatter_reduce", input, axis, index, src, reduce, include_self)


@rows.composite()
def index_add(
    input: ArrayLike, axis: int, index: ArrayLike, source: ArrayLike, *, alpha: float = 1
) -> Array:
    """A copy with `alpha` times each slice of `source` added to the slice that `index` names."""
    x, index = operand(input), _integers("index_add", index)
    axis, source = checked_axis("index_add", axis, x), _like("index_add", "source", source, x)
    if index.ndim > 1 or source.shape != (*x.shape[:axis], index.size, *x.shape[axis + 1 :]):
        raise ValueError(
            f"index_add: index must be a vector, and source must have input's shape {x.shape} with "
            f"index's length on axis {axis}; got index {index.shape} and source {source.shape}"
        )
    result = at_least_single(x).copy()
    terms = at_least_single(source) * _like("index_add", "alpha", alpha, result)
    with _naming_bad_indices("index_add", x):
        ax.add.at(result, along(axis, index.reshape(-1)), terms)
    return cast(result, x.dtype)


@rows.composite()
def masked_scatter(input: ArrayLike, mask: ArrayLike, source: ArrayLike) -> Array:
    """A copy with the first elements of `source`, in order, where `mask` is true."""
    x, mask = operand(input), operand(mask)
    source = _like("masked_scatter", "source", source, x)
    if mask.dtype != bool:
        raise TypeError(f"masked_scatter: mask must be boolean, not {mask.dtype}")
    mask = ax.broadcast_to(mask, common_shape("masked_scatter", mask=mask, input=x))
    numbered_from_one = ax.concatenate([ax.zeros(1, x.dtype), source.ravel()])
    try:
        spread = numbered_from_one[ax.cumsum(mask)]
    except IndexError:
        raise ValueError(
            f"masked_scatter: source {source.shape} has fewer elements than mask {mask.shape} picks"
        ) from None
    return ax.where(mask, spread.reshape(mask.shape), x)


def _integers(name: str, index: ArrayLike) -> Any:
    array = operand(index)
    if array.dtype.kind not in "iu" and array.size:
        raise TypeError(f"{name}: index must hold integers, not {array.dtype}")
    return array if array.size else array.astype(int)


def _like(name: str, argument: str, value: ArrayLike, x: Any) -> Any:
    """`value` in the dtype of `x`, unless that would drop a fraction or an imaginary part."""
    is_number = type(value) in (bool, int, float, complex)
    array = numpy.asarray(value) if is_number else operand(value)
    ranks = {"b": 0, "i": 0, "u": 0, "c": 2}
    if array.size and ranks.get(array.dtype.kind, 1) > ranks.get(x.dtype.kind, 1):
        raise TypeError(f"{name}: {argument} of {array.dtype} cannot go into input of {x.dtype}")
    return ax.asarray(value, x.dtype) if is_number else cast(array, x.dtype)


@contextlib.contextmanager
def _naming_bad_indices(name: str, x: Any) -> Iterator[None]:
    try:
        yield
    except IndexError as error:
        raise IndexError(f"{name}: for input of shape {x.shape}, {error}") from None


def _scattered(
    name: str,
    input: ArrayLike,
    axis: int,
    index: ArrayLike,
    src: ArrayLike,
    reduce: str | None,
    include_self: bool = True,
) -> Any:
    x, index = operand(input), _integers(name, index)
    axis, src = checked_axis(name, axis, x), _like(name, "src", src, x)
    if src.ndim == 0:
        src = ax.broadcast_to(src, index.shape)
    if not x.ndim == index.ndim == src.ndim or any(
        length > src.shape[k] or (length > x.shape[k] and k != axis)
        for k, length in enumerate(index.shape)
    ):
        raise ValueError(
            f"{name}: index {index.shape} must have the rank of src {src.shape} and of input "
            f"{x.shape}, and fit within both, apart from input's axis {axis}"
        )
    if reduce in ("amax", "amin") and x.dtype.kind == "c":
        raise TypeError(f"{name}: reduce={reduce!r} needs real input, not {x.dtype}")
    if index.size == 0:
        return x.copy()
    key = list(ax.indices(index.shape, sparse=True))
    key[axis] = index
    with _naming_bad_indices(name, x):
        places = ax.arange(x.size).reshape(x.shape)[tuple(key)].ravel()
    values = src[tuple(map(slice, index.shape))].ravel()
    if reduce is None:
        result = x.flatten()
        result[places] = values
    else:
        combine = _summed if reduce in ("sum", "mean") else _folded
        result = combine(
            at_least_single(x.ravel()), places, at_least_single(values), reduce, include_self
        )
    return cast(result, x.dtype).reshape(x.shape)


def _totals(size: int, places: Any, values: Any) -> Any:
    totals = ax.zeros(size, values.dtype)
    ax.add.at(totals, places, values)
    return totals


def _summed(x: Any, places: Any, values: Any, reduce: str, include_self: bool) -> Any:
    totals = _totals(x.size, places, values)
    if reduce == "sum" and include_self:
        return x + totals
    counts = _totals(x.size, places, ax.ones(places.size, int))
    totals = x + totals if include_self else ax.where(counts == 0, x, totals)
    if reduce == "sum":
        return totals
    counts = counts + 1 if include_self else ax.maximum(counts, 1)
    return totals // counts if x.dtype.kind in "biu" else totals / counts.astype(x.dtype)


def _folded(x: Any, places: Any, values: Any, reduce: str, include_self: bool) -> Any:
    """A product or an extreme, by a scan within each run of equal places once they are sorted."""
    combine = {"prod": ax.multiply, "amax": ax.maximum, "amin": ax.minimum}[reduce]
    order = ax.argsort(places, stable=True)
    places, values = places[order], values[order]
    scan, reach = values, 1
    while reach < places.size:
        idle = ax.ones((), x.dtype) if reduce == "prod" else scan[reach:]
        earlier = ax.where(places[reach:] == places[:-reach], scan[:-reach], idle)
        scan = ax.concatenate([scan[:reach], combine(scan[reach:], earlier)])
        reach *= 2
    everywhere = ax.arange(x.size)
    last = ax.searchsorted(places, everywhere, "right") - 1
    is_reached = places[last] == everywhere
    if include_self:
        idle = ax.ones((), x.dtype) if reduce == "prod" else x
        result = combine(x, ax.where(is_reached, scan[last], idle))
    else:
        result = ax.where(is_reached, scan[last], x)
    if reduce == "prod" or x.dtype.kind in "biu" or not is_tracked(result):
        return result
    if include_self:
        places, values = ax.concatenate([everywhere, places]), ax.concatenate([x, values])
    return _shared_among_ties(result, places, values)


def _shared_among_ties(extremes: Any, places: Any, values: Any) -> Any:
    """The same numbers, written as the mean of the tied values so that they share the slope."""
    ties = (values == extremes[places]) & ax.isfinite(values)
    zeros = ax.where(ties, values, 0) - ax.where(ties, extremes[places], 0)
    counts = _totals(extremes.size, places, ties.astype(extremes.dtype))
    return extremes + _totals(extremes.size, places, zeros) / ax.maximum(counts, 1)
