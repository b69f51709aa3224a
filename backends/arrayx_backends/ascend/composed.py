"""Elementwise kernels that take several operators to give NumPy's answer.

`out` may be the same view as an input, so only the last operator of each writes it.
"""

from __future__ import annotations

import math
from functools import partial

import numpy

from .elementwise import apply, lean, logical_and, muls
from .kernels import COMPLEX, DOUBLE, FLOAT, INT64, SINGLE, bind, cast, run
from .masks import where
from .operators import Operator, Tensor

FLOAT64 = numpy.dtype(numpy.float64)
FEW_ELEMENTS = 4096
"""So few that the slow AI CPU is better than waiting for the device."""

_abs, _amax = Operator("Abs", "tensor tensor"), Operator("Amax", "tensor ints bool tensor")


def _scale(op: Operator, x: Tensor, y: Tensor, out: Tensor) -> None:
    """The product where both factors are true, which is to say not zero."""
    product, is_kept = out.new(), out.new(dtype=numpy.bool)
    op(*lean(x, y), product)
    logical_and(*lean(x, y), is_kept)
    where(is_kept, product, 0, out)


def _round(op: Operator, x: Tensor, out: Tensor) -> None:
    """The operator gives +0 where NumPy gives -0."""
    rounded, signed_zero, is_zero = out.new(), out.new(), out.new(dtype=numpy.bool)
    op(x, rounded)
    muls(x, 0.0, signed_zero)
    run("equal", rounded, x.dtype.type(0), out=is_zero)
    where(is_zero, signed_zero, rounded, out)


def _in_float64(op: Operator, inputs: list[Tensor], out: Tensor) -> None:
    """That dtype runs on the AI CPU, which has C's mathematics."""
    wide = [x.new(dtype=FLOAT64) for x in (*inputs, out)]
    for x, copy in zip(inputs, wide, strict=False):
        cast(x, FLOAT64, copy)
    op(*wide)
    cast(wide[-1], out.dtype, out)


def _fmod(op: Operator, x: Tensor, y: Tensor, out: Tensor) -> None:
    """In float32 the operator is x - trunc(x / y) * y, which is not exact."""
    if x.dtype == numpy.float32:
        return _in_float64(op, lean(x, y), out)
    return op(*lean(x, y), out)


def _largest(x: Tensor) -> float:
    """The greatest magnitude, for which the device must be waited for."""
    sizes, largest = x.new(), x.new([1] * len(x.shape))
    _abs(x, sizes)
    _amax(sizes, range(len(x.shape)), True, largest)
    return float(largest.memory.read(0, x.dtype.itemsize).view(x.dtype)[0])


def _periodic(op: Operator, x: Tensor, out: Tensor, limit: float) -> None:
    """The AI Core is accurate only for angles up to `limit`, which float16 cannot pass."""
    may_pass = x.dtype.name in ("bfloat16", "float32")
    if may_pass and (math.prod(x.shape) <= FEW_ELEMENTS or not _largest(x) <= limit):
        return _in_float64(op, [x], out)
    return apply(op, x, out)


bind("scale", "Mul", "tensor " * 3, FLOAT, _scale)
bind("rint", "Round", "tensor tensor", FLOAT, _round)
bind("fmod", "FmodTensor", "tensor " * 3, SINGLE | DOUBLE | INT64, _fmod)
bind("sin", "Sin", "tensor tensor", FLOAT | COMPLEX, partial(_periodic, limit=1e7))
bind("cos", "Cos", "tensor tensor", FLOAT | COMPLEX, partial(_periodic, limit=1e7))
bind("tan", "Tan", "tensor tensor", FLOAT | COMPLEX, partial(_periodic, limit=65504))
