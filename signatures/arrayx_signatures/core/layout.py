"""Shapes and strides: axis order, merging, overlap, and views that need no kernel.

A layout is a NumPy array of which only the shape, strides, dtype and address matter.
`src/layout.pxi` has the parts that compiled code uses too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy
from numpy.typing import NDArray

from ._native import has_distinct_elements, is_in_c_order, layout_of, ndarray, restride, view_of

__all__ = [
    "are_one_axis",
    "flipped",
    "has_distinct_elements",
    "merged_axes",
    "reduced_shape",
    "reshaped",
    "restride",
    "same_view",
    "strides_in_order",
    "strides_like",
    "viewed",
    "views_may_overlap",
    "with_length",
]


def with_length(shape: Sequence[int], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[:axis], length, *shape[axis + 1 :])


def reduced_shape(shape: Sequence[int], axes: Sequence[int], keepdims: bool) -> tuple[int, ...]:
    return tuple(1 if k in axes else n for k, n in enumerate(shape) if keepdims or k not in axes)


def reshaped(array: ndarray, shape: Sequence[int]) -> ndarray:
    """A view in another shape, which the strides must allow."""
    return view_of(array, layout_of(array).reshape(shape, copy=False))


def viewed(array: ndarray, dtype: Any) -> ndarray:
    return view_of(array, layout_of(array).view(dtype))


def flipped(array: ndarray, axes: tuple[int, ...]) -> ndarray:
    return view_of(array, numpy.flip(layout_of(array), axes))


def same_view(layout: NDArray[Any], memory: NDArray[numpy.uint8], offset: int) -> NDArray[Any]:
    """A view shaped like `layout`, in other memory."""
    view: NDArray[Any] = numpy.ndarray(layout.shape, layout.dtype, memory, offset, layout.strides)
    view.flags.writeable = layout.flags.writeable
    return view


def strides_like(
    shape: Sequence[int], itemsize: int, layouts: Sequence[NDArray[Any]]
) -> tuple[int, ...] | None:
    """The strides of NumPy's elementwise result for these operands; None for C order."""
    if 0 in shape or all(map(is_in_c_order, layouts)):
        return None
    corners: list[Any] = [layout[(slice(2),) * layout.ndim] for layout in layouts if layout.ndim]
    corners += [numpy.broadcast_to(0, [min(length, 2) for length in shape]), None]
    steps = numpy.nditer(corners).operands[-1].strides
    return _dense(shape, itemsize, sorted(range(len(shape)), key=steps.__getitem__))


def strides_in_order(
    shape: Sequence[int], itemsize: int, model: NDArray[Any], order: str | None
) -> tuple[int, ...]:
    """The strides that `numpy.empty_like` would choose."""
    order, axes = (order or "K").upper(), range(len(shape))
    is_fortran = model.flags.f_contiguous and not model.flags.c_contiguous
    is_kept = order == "K" and len(shape) == model.ndim and not model.flags.c_contiguous
    if 0 in shape:
        return (0,) * len(shape)
    if order == "F" or (is_fortran and (order == "A" or is_kept)):
        return _dense(shape, itemsize, axes)
    coarsest_first = sorted(axes, key=lambda axis: -abs(model.strides[axis])) if is_kept else axes
    return _dense(shape, itemsize, coarsest_first[::-1])


def _dense(shape: Sequence[int], itemsize: int, finest_first: Sequence[int]) -> tuple[int, ...]:
    strides, stride = [0] * len(shape), itemsize
    for axis in finest_first:
        strides[axis], stride = stride, stride * shape[axis]
    return tuple(strides)


def are_one_axis(outer_stride: int, inner_stride: int, inner_length: int) -> bool:
    """Whether stepping along the outer axis goes on from where the inner one ends."""
    return outer_stride == inner_stride * inner_length


def merged_axes(arrays: Sequence[ndarray]) -> tuple[list[int], list[tuple[int, ...]]]:
    """One shape, and each array's strides, that walk the last array in the order of its memory."""
    last = arrays[-1]
    axes = [
        (length, [_stride(x, axis) for x in arrays])
        for axis, length in enumerate(last.shape, -last.ndim)
        if length > 1
    ]
    merged: list[tuple[int, list[int]]] = []
    for length, steps in sorted(axes, key=lambda axis: -abs(axis[1][-1])):
        if merged and all(map(are_one_axis, merged[-1][1], steps, [length] * len(steps))):
            length *= merged.pop()[0]
        merged.append((length, steps))
    merged = merged or [(1, [x.itemsize for x in arrays])]
    return [length for length, _ in merged], list(zip(*[steps for _, steps in merged], strict=True))


def _stride(array: ndarray, axis_from_end: int) -> int:
    is_broadcast = array.ndim < -axis_from_end or array.shape[axis_from_end] == 1
    return 0 if is_broadcast else array.strides[axis_from_end]


class Strided(Protocol):
    """A view of a block that may have no memory yet. The offset and strides are in bytes."""

    @property
    def offset(self) -> int: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def strides(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> numpy.dtype[Any]: ...


def views_may_overlap(one: Strided, other: Strided) -> bool:
    """For two views of one block."""
    (low, high), (other_low, other_high) = byte_bounds(one), byte_bounds(other)
    if high <= other_low or other_high <= low:
        return False
    # Views that interleave, as the columns of a matrix do, stay a fixed distance apart.
    (run, steps), (other_run, other_steps) = _runs(one), _runs(other)
    period = math.gcd(*steps, *other_steps)
    gap = (other.offset - one.offset) % period if period else 0
    return not run <= gap <= period - other_run


def _runs(view: Strided) -> tuple[int, list[int]]:
    """The bytes in each stretch of adjacent elements along one axis, and the other axes' steps."""
    size, pairs = view.dtype.itemsize, zip(view.shape, view.strides, strict=True)
    axes = [(n, step) for n, step in pairs if n > 1]
    dense = next((axis for axis in axes if axis[1] == size), None)
    if dense is not None:
        axes.remove(dense)
    return size * (dense[0] if dense else 1), [step for _, step in axes]


def byte_bounds(view: Strided) -> tuple[int, int]:
    low, high = view.offset, view.offset + view.dtype.itemsize
    for length, stride in zip(view.shape, view.strides, strict=True):
        low, high = low + (length - 1) * min(stride, 0), high + (length - 1) * max(stride, 0)
    return low, high
