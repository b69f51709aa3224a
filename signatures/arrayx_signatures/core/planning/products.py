"""Planners for matrix products. Kernels see two matrices, or two stacks of equal length."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy

from .._native import is_arrayx, layout_of, ndarray
from ..layout import reshaped
from ..placement import allocate, fits_a_device, may_overlap
from ..rows import ax
from ..specs import is_half, loop_of, results_of, working_dtype
from .launch import DType, as_result, find, launch, require, stand_in
from .matrices import Shape, flat, stacked
from .moves import FLOAT32, array_of, copy_into, filled
from .planners import NeedsHost, plans

CACHED_BYTES = 1 << 22
"""A matrix this small costs little to read again for each matrix of a stack."""


@plans("matmul", "cast_product")
def _product(op: Any, device: str, a: Any, b: Any, **parameters: Any) -> ndarray:
    ((shape, dtype),) = results_of(op, a, b, **parameters)
    require(fits_a_device(dtype))
    if a.size == 0 or b.size == 0:
        return as_result(filled(device, shape, dtype.type(0)))
    return as_result(_multiply(a, b, allocate(device, shape, dtype)))


def run_into(inputs: Sequence[Any], target: ndarray) -> bool:
    """Multiply with no temporary for the result, if `target` allows it, and say whether it did."""
    if not all(is_arrayx(x) and x.size and not may_overlap(x, target) for x in inputs):
        return False
    a, b = inputs
    ((shape, dtype),) = results_of(ax.matmul, a, b)
    if target.shape != shape or not (target.dtype == dtype or target.dtype == a.dtype == b.dtype):
        return False
    if not (target.flags.c_contiguous and target.flags.writeable):
        return False
    try:
        _multiply(a, b, target, is_new=False)
    except NeedsHost:
        return False
    return True


def _multiply(a: Any, b: Any, target: ndarray, is_new: bool = True) -> ndarray:
    device, loop = target.device, loop_of(ax.matmul, (a, b))[0]
    require(fits_a_device(loop))
    common = a.dtype if a.dtype == b.dtype and is_half(a.dtype) and a.dtype.isnative else loop
    for name, read, written in _kernels(device, common, target.dtype):
        left, right = (array_of(array_of(x, device, common), device, read) for x in (a, b))
        left, right = _paired(
            left if a.ndim > 1 else left[None], right if b.ndim > 1 else right[:, None]
        )
        # Integers and truth values that were multiplied in a wider dtype have yet to wrap.
        exact = loop if loop.kind in "biu" else written
        shape, is_direct = (*left.shape[:-1], right.shape[-1]), written == exact == target.dtype
        out = reshaped(target, shape) if is_direct else allocate(device, shape, written)
        if launch(name, read, [left, right], [out], is_new or not is_direct):
            if not is_direct:
                copy_into(target, reshaped(array_of(out, device, exact), target.shape))
            return target
    raise NeedsHost


def _kernels(device: str, common: DType, result: DType) -> Iterator[tuple[str, DType, DType]]:
    """Those that give the product, best first, each with the dtypes that it reads and writes."""
    if is_half(common):
        if result == common and find(device, "matmul", common):
            yield "matmul", common, common
        if find(device, "widening_matmul", common):
            yield "widening_matmul", common, FLOAT32
    # A sum of truth values is above zero even after rounding.
    wide = FLOAT32 if common.kind == "b" else working_dtype(common)
    if (usable := stand_in(device, "matmul", wide)) is not None:
        yield "matmul", usable, usable


def _paired(left: Any, right: Any) -> tuple[ndarray, ndarray]:
    """Two matrices or two stacks whose product has the same elements in C order.

    Matrices on the left that all meet one on the right become the rows of one tall matrix.
    """
    stack = numpy.broadcast_shapes(left.shape[:-2], right.shape[:-2])
    left, right = (ax.broadcast_to(x, stack + x.shape[-2:]) for x in (left, right))
    kept = len(stack)
    while kept and (stack[kept - 1] == 1 or right.strides[kept - 1] == 0):
        kept -= 1
    repeats, (rows, columns) = math.prod(stack[kept:]), left.shape[-2:]
    tall = (*flat(stack[:kept]), repeats * rows, columns)
    shared = right[(slice(None),) * kept + (0,) * (len(stack) - kept)]
    if repeats > 1 and not _is_view(left, tall):
        rereads = shared.nbytes > CACHED_BYTES and right.size > 2 * left.size
        if not rereads and all(_is_view(x, flat(stack) + x.shape[-2:]) for x in (left, right)):
            return stacked(left, stack), stacked(right, stack)
    return left.reshape(tall), stacked(shared, stack[:kept])


def _is_view(array: ndarray, shape: Shape) -> bool:
    """Whether reshaping needs no copy."""
    try:
        layout_of(array).reshape(shape, copy=False)
    except ValueError:
        return False
    return True
