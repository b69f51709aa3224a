"""Distinct elements and histograms. No NaN is equal to another."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, constant, merge_axes
from ..tensor import ranking
from ._arrays import Integers, Rank, Reals, Tensor
from ._dtypes import FLOAT32, category
from ._options import Real
from ._rows import operator
from ._steps import axis_in, check_count, check_shape


def _if_wanted(is_wanted: bool, part: Any) -> Any:
    return part if is_wanted else ax.zeros((), numpy.int64)


@operator("unique")
def Unique2(
    input: Reals, sorted: bool = True, return_inverse: bool = False, return_counts: bool = False
) -> tuple[Array, Array, Array]:
    """The distinct elements, the index among them of each element, and their counts.

    Without `return_counts` the counts are a 0-d zero. `sorted=False` allows any order, and
    `return_inverse=False` any indices, so neither changes anything here.
    """
    values, inverse, counts = ax.unique(at_least_single(input), False, True, True, equal_nan=False)
    inverse = inverse.reshape(input.shape)
    return cast(values, input.dtype), inverse, _if_wanted(return_counts, counts)


@operator("unique")
def UniqueDim(
    input: Annotated[Reals, Rank(least=1)], sorted: bool, return_inverse: bool, dim: int
) -> tuple[Array, Array, Array]:
    """The distinct slices along an axis, the index among them of each slice, and their counts.

    `sorted=False` allows any order, and `return_inverse=False` any indices, so neither changes
    anything here.
    """
    axis = axis_in("dim", dim, input.ndim)
    slices = merge_axes(at_least_single(input), [k for k in range(input.ndim) if k != axis])
    order = ax.lexsort(slices.T[::-1]) if slices.size else ax.arange(len(slices))
    values, runs, counts = ranking.unique_consecutive(ax.take(input, order, axis), True, True, axis)
    return values, runs[ax.argsort(order)], counts


@operator("unique_consecutive")
def UniqueConsecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> tuple[Array, Array, Array]:
    """The first of each run of equal elements or slices, the run that each is in, and the lengths.

    An output that is not asked for is a 0-d zero.
    """
    axis = None if dim is None else axis_in("dim", dim, input.ndim)
    values, runs, counts = ranking.unique_consecutive(
        input, True, True, axis if input.ndim else None
    )
    return values, _if_wanted(return_inverse, runs), _if_wanted(return_counts, counts)


@operator("bincount")
def BincountExt(
    input: Annotated[Integers, Rank(1)], weights: Reals | None = None, minlength: int = 0
) -> Array:
    """How often each integer from 0 occurs, as int64, or its total weight.

    Totals are float32 for weights of float32, and otherwise float64.
    """
    check_count("minlength", minlength, 0)
    bins = cast(input, numpy.int64)
    low, high = constant(ax.stack([bins.min(initial=0), bins.max(initial=-1)])).tolist()
    check_count("each of input", low, 0)
    if weights is None:
        return ax.bincount(bins, minlength=minlength)
    check_shape("weights", weights, *input.shape)
    totals = ax.zeros(max(high + 1, minlength), FLOAT32 if weights.dtype == FLOAT32 else float)
    ax.add.at(totals, bins, cast(weights, totals.dtype))
    return totals


@operator("histogram")
def HistcExt(input: Reals, bins: int = 100, min: Real = 0, max: Real = 0) -> Array:
    """How many elements are in each of equal bins from `min` to `max`, in the input's dtype.

    If `min` equals `max`, the bins span the input. Elements outside them are not counted.
    """
    check_count("bins", bins, 1)
    x = ax.snapshot(input).ravel()
    x = at_least_single(x) if category(x.dtype) == 2 else cast(x, float)
    name, low, high = "min and max", min, max
    if low == high and x.size:
        name, (low, high) = "input", constant(ax.stack([x.min(), x.max()])).tolist()
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError(f"{name} must give a finite, ascending range, not from {low} to {high}")
    if low == high:
        low, high = low - 1, high + 1
    is_inside = (x >= low) & (x <= high)
    places = cast((ax.where(is_inside, x, low) - low) * bins / (high - low), numpy.int64)
    counts = ax.zeros(bins, numpy.int64)
    ax.add.at(counts, ax.minimum(places, bins - 1), cast(is_inside, numpy.int64))
    return cast(counts, input.dtype)
