"""Planners for reads through integer arrays, and for every write.

Kernels see a matrix in C order, and one vector of row numbers that are all in range.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.lib.array_utils import byte_bounds

from .._native import (
    ADD_TO,
    Op,
    address_of,
    is_arrayx,
    layout_of,
    ndarray,
    placement_of,
    values_of,
    view_of,
)
from ..layout import reshaped, viewed
from ..placement import allocate, is_aligned, is_same_view, may_overlap
from ..rows import ax
from ..specs import results_of
from .elementwise import run_into
from .launch import Operand, as_bits, as_result, find, is_set, launch, on_device, require, stand_in
from .moves import INT64, array_of, copy_into, copy_of, dense, operand_of
from .planners import NeedsHost, plans


class Rows(NamedTuple):
    """Some elements of an array, as rows of a matrix in its memory."""

    matrix: ndarray
    index: Any
    """A vector, still on the host if all the indices were."""
    within: ndarray | None
    """If the matrix is one column of all the memory, the offsets to add to each index."""

    def full_index(self) -> ndarray:
        index = array_of(self.index, self.matrix.device, INT64)
        return dense(index) if self.within is None else (index[:, None] + self.within).ravel()


def take(matrix: ndarray, index: ndarray) -> ndarray:
    out = allocate(matrix.device, (index.size, matrix.shape[1]), matrix.dtype)
    source, target = _movable("take", matrix, out)
    require(launch("take", source.dtype, [source, index], [target]))
    return out


def pick(vector: ndarray, index: ndarray) -> ndarray:
    """`vector[index]`, for an index that is known to be in range."""
    column = reshaped(dense(vector), (-1, 1))
    return reshaped(take(column, index.ravel()), index.shape)


def put(matrix: ndarray, index: ndarray, values: ndarray) -> None:
    """Where an index repeats, any of its rows may be the one that lasts."""
    target, source = _movable("put", matrix, values)
    require(launch("put", target.dtype, [source, index], [target]))


def put_add(matrix: ndarray, index: ndarray, values: ndarray) -> None:
    device = matrix.device
    if matrix.dtype.kind == "c" and not find(device, "put_add", matrix.dtype):
        matrix, values = (viewed(x, matrix.real.dtype) for x in (matrix, values))
    dtype = stand_in(device, "put_add", INT64 if matrix.dtype.kind == "b" else matrix.dtype)
    if dtype is None:
        raise NeedsHost
    sums = array_of(matrix, device, dtype)
    require(launch("put_add", dtype, [array_of(values, device, dtype), index], [sums]))
    if placement_of(sums) is not placement_of(matrix):
        copy_into(matrix, sums)


def _movable(kernel: str, *matrices: ndarray) -> Sequence[ndarray]:
    if find(matrices[0].device, kernel, matrices[0].dtype):
        return matrices
    return [reshaped(as_bits(matrix), (len(matrix), -1)) for matrix in matrices]


def _checked(array: ndarray, indices: Sequence[Any]) -> list[Any]:
    """The indices made non-negative. Those on the device cost one flag, read back for them all."""
    checked, is_outside = [], numpy.False_
    for index, length in zip(indices, array.shape, strict=False):
        xp = ax if is_arrayx(index) else numpy
        index = xp.asarray(index).astype(INT64, copy=False)
        index = xp.where(index < 0, index + length, index)
        is_outside = is_outside | ((index < 0) | (index >= length)).any()
        checked.append(index)
    if is_set(is_outside):
        for axis, (index, length) in enumerate(zip(indices, array.shape, strict=False)):
            values = numpy.ravel(values_of(index) if is_arrayx(index) else index).astype(INT64)
            for value in values[(values < -length) | (values >= length)]:
                raise IndexError(
                    f"index {value} is out of bounds for axis {axis} with size {length}"
                )
    return checked


def _rows(array: ndarray, indices: Sequence[Any]) -> Rows:
    count, layout, placement = len(indices), layout_of(array), placement_of(array)
    if not is_aligned(array):
        raise NeedsHost
    if array.flags.c_contiguous:
        matrix, within = reshaped(array, (math.prod(array.shape[:count]), -1)), None
        steps = [math.prod(array.shape[axis + 1 : count]) for axis in range(count)]
    else:
        # Numbering single elements costs less than copying an array to select a few of them.
        low, high = byte_bounds(layout)
        start = low - address_of(placement.phantom)
        column = placement.phantom[start : start + high - low].view(array.dtype)[:, None]
        matrix, steps = view_of(array, column), [n // array.itemsize for n in array.strides]
        within = ax.full(1, (address_of(layout) - low) // array.itemsize, device=array.device)
        for length, step in zip(array.shape[count:], steps[count:], strict=True):
            within = (within[:, None] + ax.arange(length, device=array.device) * step).ravel()
    terms = [x if step == 1 else x * step for x, step in zip(indices, steps, strict=False)]
    terms.sort(key=is_arrayx)  # what is on the host is summed there, and uploaded once
    return Rows(matrix, sum(terms[1:], terms[0]).ravel(), within)


@plans("gather")
def _gather(op: Op[..., Any], device: str, array: Any, *indices: Any) -> ndarray:
    array = array_of(array, device, array.dtype)
    shape = results_of(op, array, *indices)[0].shape
    if 0 not in shape and find(device, "checked_gather", array.dtype):
        out = allocate(device, shape, array.dtype)
        inputs = [array, *[array_of(index, device, INT64) for index in indices]]
        if launch("checked_gather", array.dtype, inputs, [out]):
            return as_result(out)
    if all(numpy.size(index) for index in indices):
        indices = tuple(_checked(array, indices))
    if 0 in shape:
        return allocate(device, shape, array.dtype)
    rows = _rows(array, indices)
    return as_result(reshaped(take(rows.matrix, rows.full_index()), shape))


@plans("store")
def _store(
    op: Op[..., Any], device: str, target: ndarray, value: Any, *indices: Any, mode: int
) -> None:
    if not target.flags.writeable:
        raise ValueError("assignment destination is read-only")
    shape = results_of(ax.gather, target, *indices)[0].shape
    while numpy.ndim(value) > len(shape) and len(value) == 1:
        value = value[0, ...]
    found = numpy.shape(value)
    if len(found) > len(shape) or any(
        n not in (1, length) for n, length in zip(found[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(f"could not broadcast input array from shape {found} into shape {shape}")
    if mode == ADD_TO and not indices:
        if not run_into(ax.add, (target, value), target):
            copy_into(target, ax.add(target, value))
        return
    if mode == ADD_TO and not numpy.can_cast(
        ax.result_type(target, value), target.dtype, "same_kind"
    ):
        raise NeedsHost  # NumPy rounds after each addition
    if not is_arrayx(value) or indices:
        value = operand_of(value, device, target.dtype)
    if is_arrayx(value) and may_overlap(value, target):
        if not indices and is_same_view(value, target):
            return  # the last step of `x[1:] += y`
        value = copy_of(value, value.dtype)
    if not indices:
        copy_into(target, value)
    elif all(numpy.size(index) for index in indices):
        checked = _checked(target, indices)
        if 0 not in shape:
            _scatter(target, checked, value, shape, mode == ADD_TO)


def _scatter(
    target: ndarray, indices: Sequence[Any], value: Operand, shape: tuple[int, ...], adds: bool
) -> None:
    rows = _rows(target, indices)
    spread = ax.broadcast_to(on_device(value, target.device), shape)
    values = reshaped(dense(spread), (rows.index.size, -1))
    index_ndim = len(shape) - target.ndim + len(indices)
    if not adds and len(values) > 1 and any(spread.strides[:index_ndim]):
        values = _last_written(values, rows.index)
    values = reshaped(values, (-1, rows.matrix.shape[1]))
    (put_add if adds else put)(rows.matrix, rows.full_index(), values)


def _last_written(values: ndarray, index: Any) -> ndarray:
    """Each row replaced by the last that has its index, so that writes may go in any order."""
    if is_arrayx(index):
        order = ax.argsort(index, stable=True)
        return take(values, pick(order, ax.searchsorted(pick(index, order), index, "right") - 1))
    _, from_the_end, inverse = numpy.unique(index[::-1], return_index=True, return_inverse=True)
    if len(from_the_end) == len(index):
        return values
    last = len(index) - 1 - from_the_end[inverse][::-1]
    return take(values, array_of(last, values.device, INT64))
