"""Operators that cast, copy or fill."""

import math

import numpy as np

from ..dtypes import (
    BOOL,
    C64,
    C128,
    CATEGORY,
    COMPLEX,
    F64,
    FLOATING,
    I8,
    I32,
    I64,
    U8,
    from_code,
    widen,
)
from ..status import VECTOR_CORE_FAULT, Violation, require
from .rules import broadcast_shapes, expect, kernel, normalise_axes


def _within_cast_range(x, dtype):
    if x.dtype == I32 and dtype == I8 and ((x <= -2048) | (x >= 1920)).any():
        raise Violation("int32 to int8 is exact only inside (-2048, 1920)", VECTOR_CORE_FAULT)
    if dtype == U8 and x.dtype in (F64, C64, C128) and (x.real < 0).any():
        raise Violation(f"{x.dtype} to uint8 is not exact below zero", VECTOR_CORE_FAULT)
    return x


@kernel("Cast", is_elementwise=True)
def cast(x, dtype_code, out):
    expect(out, x.shape, from_code(dtype_code))
    if x.dtype in (BOOL, C64, C128) and not x.flags.c_contiguous:
        raise Violation(f"a {x.dtype} input must be contiguous")
    return lambda: _within_cast_range(x, out.dtype)


@kernel("InplaceCopy", is_elementwise=True)
def copy(target, source):
    expect(target, broadcast_shapes(target.shape, source.shape))
    is_complex = COMPLEX in (CATEGORY[target.dtype], CATEGORY[source.dtype])
    if is_complex and not target.flags.c_contiguous:
        raise Violation("a complex copy needs a contiguous target")
    return lambda: np.broadcast_to(_within_cast_range(source, target.dtype), target.shape)


@kernel("InplaceFillScalar", is_elementwise=True)
def fill(target, value):
    return lambda: np.broadcast_to(value, target.shape)


@kernel("Flip")
def flip(x, dims, out):
    expect(out, x.shape, x.dtype)
    axes = normalise_axes(dims, x)
    return lambda: np.flip(x, axes)


@kernel("Arange", is_elementwise=True)
def arange(start, end, step, out):
    bounds = (start, end, step)
    category = max(CATEGORY[each.dtype] for each in bounds)
    require(category != COMPLEX, "the bounds cannot be complex")
    start, end, step = (widen(each).item() for each in bounds)
    require(all(map(math.isfinite, (start, end, step))), "the bounds must be finite")
    require(step and (end - start) * step >= 0, "the step does not lead from start to end")
    if category == FLOATING:
        length, dtype = math.ceil((end - start) / step), F64
    else:
        length, dtype = -((start - end) // step), I64
    expect(out, (length,))
    return lambda: start + np.arange(length, dtype=dtype) * step
