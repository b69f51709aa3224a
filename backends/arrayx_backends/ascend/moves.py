"""The operators that copy, cast, fill, gather and scatter."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy

from .kernels import ANY, BOOL, DOUBLE, INT32, INT64, REAL, SINGLE, bind, cast
from .operators import Operator, Tensor

MOST_INDICES = 60_000_000


def _as_real_pairs(x: Tensor) -> Tensor:
    strides = (*[2 * stride for stride in x.strides], 1)
    return Tensor(x.memory, 2 * x.offset, numpy.finfo(x.dtype).dtype, (*x.shape, 2), strides)


def _as_signed(x: Tensor) -> Tensor:
    """Wide unsigned integers can be neither filled nor written with every pattern of strides."""
    return x._replace(dtype=numpy.dtype(f"i{x.dtype.itemsize}")) if x.dtype.kind == "u" else x


def _fill(op: Operator, out: Tensor, value: numpy.generic) -> None:
    signed = _as_signed(out)
    op(signed, value if signed is out else numpy.asarray(value, out.dtype).view(signed.dtype))


def _copy(op: Operator, x: Tensor, out: Tensor) -> None:
    if x.dtype == out.dtype:
        # A complex copy needs a contiguous target, and a real one does not.
        return op(*map(_as_real_pairs if x.dtype.kind == "c" else _as_signed, (out, x)))
    if x.dtype.kind in "bc" and not x.is_contiguous:
        step = x.new()  # Cast reads these only if they are contiguous
    elif (x.dtype.name, out.dtype.name) == ("int32", "int8"):
        step = x.new(dtype=numpy.int64)  # the direct cast is exact only for small values
    elif not out.is_contiguous:
        step = out.new()
    else:
        return cast(x, out.dtype, out)
    _copy(op, x, step)
    return _copy(op, step, out)


def contiguous(x: Tensor) -> Tensor:
    if x.is_contiguous:
        return x
    _copy(assign, x, copied := x.new())
    return copied


def _put(op: Operator, values: Tensor, index: Tensor, out: Tensor, adds: bool = False) -> Any:
    if index.shape[0] > MOST_INDICES:
        return NotImplemented
    return op(out, [index], values, adds, False)


_PUT = "IndexPutImpl", "tensor tensors tensor bool bool"
assign = bind("copy", "InplaceCopy", "tensor tensor", ANY, _copy)
bind("fill", "InplaceFillScalar", "tensor scalar", ANY, _fill)
bind("flip", "Flip", "tensor ints tensor", BOOL | REAL, lambda op, x, out, axes: op(x, axes, out))
bind("take", "IndexSelect", "tensor int64_t tensor tensor", ANY, lambda op, x, i, o: op(x, 0, i, o))
bind("put", *_PUT, BOOL | REAL, _put)
bind("put_add", *_PUT, INT32 | INT64 | SINGLE | DOUBLE, partial(_put, adds=True))
bind("arange", "Arange", "scalar " * 3 + "tensor", INT64, lambda op, o: op(0, o.shape[0], 1, o))
