"""Matrix products with a bfloat16 or float16 factor, which never widen a large factor whole.

NumPy would convert both factors first, or for float16 multiply one element at a time.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy
from numpy.typing import NDArray

from . import _kernels
from .casts import cast

Array = NDArray[Any]

WIDEST_VECTOR = 64
PANEL_ELEMENTS = 1 << 18


def matmul(a: Array, b: Array, out: Any = None) -> Any:
    if a.size + b.size < _kernels.FEW_HALVES:
        return NotImplemented
    dtype = _product_dtype(a.dtype, b.dtype)
    if out is None:
        return product(a, b, dtype)
    if not (type(out) is numpy.ndarray and out.dtype == dtype and out.flags.writeable):
        return NotImplemented
    if (found := product(a, b, dtype)) is NotImplemented or found.shape != out.shape:
        return NotImplemented
    out[...] = found
    return out


def cast_product(a: Any, b: Any, /, *, dtype: Any) -> Any:
    is_covered = _kernels.are_half_factors(a, b) and dtype in (a.dtype, numpy.float32)
    return product(a, b, dtype) if is_covered else NotImplemented


def product(a: Array, b: Array, dtype: numpy.dtype[Any], bias: Array | None = None) -> Any:
    """`a @ b + bias`, rounded once to `dtype`. A bias has one element for each column."""
    if not (a.ndim and b.ndim and a.size and b.size):
        return NotImplemented
    left, right = a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None]
    if left.shape[-1] != right.shape[-2] or (stack := _stack(left, right)) is None:
        return NotImplemented
    shape = stack + a.shape[-2:-1] + (b.shape[-1:] if b.ndim > 1 else ())
    if (result := _kernels.empty(shape, dtype)) is NotImplemented:
        return result
    out = result if left is a and right is b else result.reshape(*stack, -1, right.shape[-1])
    if _kernels.multiply_into(left, right, out, WIDEST_VECTOR, bias) is NotImplemented:
        _by_panels(left, right, out, bias)
    if len(stack) > 1 and not (a.flags.c_contiguous and (b.ndim < 3 or b.flags.c_contiguous)):
        return _in_numpys_order(left, right, result)
    return result if shape else result[()]


def _stack(a: Array, b: Array) -> tuple[int, ...] | None:
    if a.ndim == 2 or b.ndim == 2:
        return a.shape[:-2] or b.shape[:-2]
    try:
        return numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        return None


@functools.cache
def _product_dtype(a: numpy.dtype[Any], b: numpy.dtype[Any]) -> numpy.dtype[Any]:
    return numpy.matmul.resolve_dtypes((a, b, None))[-1]


def _in_numpys_order(a: Array, b: Array, result: Array) -> Array:
    """NumPy orders the axes of the stack as the factors do."""
    with numpy.errstate(all="ignore"):
        steps = numpy.matmul(a[..., :1, :1], b[..., :1, :1]).strides[:-2]
    order = sorted(range(len(steps)), key=lambda axis: -steps[axis])
    turned = result.transpose(*order, *range(len(steps), result.ndim))
    if turned.flags.c_contiguous:
        return result
    return turned.copy().transpose(*numpy.argsort(order), *range(len(steps), result.ndim))


def _by_panels(a: Array, b: Array, out: Array, bias: Array | None) -> None:
    """Where we have no kernel, BLAS gets the larger factor a few columns at a time."""
    dtype = numpy.dtype(float if out.itemsize == 8 else numpy.float32)
    shifts = None if bias is None else numpy.broadcast_to(cast(bias, dtype), out.shape)
    if a.size > b.size:
        a, b, out, shifts = b.mT, a.mT, out.mT, None if shifts is None else shifts.mT
    a, columns = cast(a, dtype), b.shape[-1]
    # BLAS copies `a` for each panel, so the more rows that has, the wider they are.
    width = max(PANEL_ELEMENTS * columns // b.size, min(a.shape[-2], columns // 4), 1)
    for start in range(0, columns, width):
        panel = ..., slice(start, start + width)
        sums = a @ cast(b[panel], dtype)
        out[panel] = cast(sums if shifts is None else sums + shifts[panel], out.dtype)
