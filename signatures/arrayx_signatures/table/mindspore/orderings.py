"""Sorting, choosing by rank and searching. NaN counts as largest, and ties keep their order."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ..tensor import ranking
from ._arrays import Integers, Rank, Reals
from ._dtypes import category, promoted
from ._options import IndexDType
from ._reducing import along_axis, reduced_axes, require_elements
from ._rows import operator
from ._steps import check_count, check_shape


def _length(x: Any, dim: int) -> int:
    return math.prod(x.shape[axis] for axis in reduced_axes("dim", dim, x))


@operator("sort argsort")
def SortExt(
    input: Reals, dim: int = -1, descending: bool = False, stable: bool = False
) -> tuple[Array, Array]:
    """The elements in order, and their indices. It is stable, whatever `stable` is."""
    return TopkExt(input, _length(input, dim), dim, descending)


@operator("argsort")
def ArgSort(input: Reals, dim: int = -1, descending: bool = False, stable: bool = False) -> Array:
    """The indices that `SortExt` gives. It is stable, whatever `stable` is."""
    return SortExt(input, dim, descending, stable)[1]


@operator("topk")
def TopkExt(
    input: Reals, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> tuple[Array, Array]:
    """The `k` largest or smallest elements, and their indices.

    `sorted=False` allows any order, and changes nothing here.
    """
    check_count("k", k, 0 if input.ndim else 1, _length(input, dim))
    return along_axis(lambda x, axis: ranking.topk(x, k, axis, largest), input, "dim", dim)


@operator("kthvalue")
def Kthvalue(input: Reals, k: int, dim: int = -1, keepdim: bool = False) -> tuple[Array, Array]:
    """The `k`th smallest element along an axis, counting from 1, and its index."""
    check_count("k", k, 1, _length(input, dim))
    return along_axis(lambda x, axis: ranking.kthvalue(x, k, axis, keepdim), input, "dim", dim)


@operator("median_with_indices")
def MedianDim(input: Reals, dim: int = -1, keepdim: bool = False) -> tuple[Array, Array]:
    """The lower of the middle elements along an axis, or the first NaN, and its index."""
    require_elements("input", input, reduced_axes("dim", dim, input))
    return along_axis(
        lambda x, axis: ranking.median_with_indices(x, axis, keepdim), input, "dim", dim
    )


@operator("median")
def MedianExt(input: Reals) -> Array:
    """The lower of the middle elements, or NaN if there is one. Ties share the gradient equally."""
    median = MedianDim(input.ravel())[0]
    if category(input.dtype) < 2:
        return median
    # It is the largest of the lower half, and `max` shares its gradient.
    return cast(ax.where(input > median, -numpy.inf, at_least_single(input)).max(), input.dtype)


@operator("searchsorted")
def SearchSorted(
    sorted_sequence: Annotated[Reals, Rank(least=1)],
    values: Reals,
    sorter: Integers | None = None,
    dtype: IndexDType = "int64",
    right: bool = False,
) -> Array:
    """Where values would go to keep the last axis in order: before their equals, or to the right.

    Unless `sorted_sequence` is a vector, it and `values` differ only in their last length.
    """
    *batch, length = sorted_sequence.shape
    if batch:
        check_shape("values", values, *batch, "n")
    sequence, wanted = promoted(sorted_sequence, values if batch else values.ravel())
    if sorter is not None:
        check_shape("sorter", sorter, *sequence.shape)
        order = cast(sorter, numpy.int64)
        try:
            sequence = ax.take_along_axis(sequence, ax.where(order < 0, length, order), -1)
        except IndexError:
            raise IndexError(f"sorter must hold indices from 0 to {length - 1}") from None
    # `searchsorted` takes one sequence, and this bisects all of them at once.
    low, high = ax.zeros(wanted.shape, numpy.int64), ax.full(wanted.shape, length)
    for _ in range(length.bit_length()):
        middle = (low + high) // 2
        probe = ax.take_along_axis(sequence, ax.minimum(middle, length - 1), -1)
        is_before = (probe > wanted if right else probe >= wanted) | (low == high)
        low, high = ax.where(is_before, low, middle + 1), ax.where(is_before, middle, high)
    return cast(low, dtype).reshape(values.shape)
