"""Operators that take a scalar in place of one tensor."""

from functools import partial

import numpy as np

from ..dtypes import BF16, F16, F32, I32, I64, convert, promote_with_scalar
from .elementwise import elementwise
from .rules import KERNELS, expect


def _as_tensor(scalar, x, out):
    expect(out, x.shape)
    return convert(scalar, promote_with_scalar(x.dtype, scalar.dtype))


def _on_the_right(operator, x, scalar, out):
    return KERNELS[operator].plan(x, _as_tensor(scalar, x, out), out)


def _shift(operator, x, scalar, alpha, out, is_reversed=False):
    y = _as_tensor(scalar, x, out)
    if y.dtype in (I32, I64):  # documented to lose precision above 2**24
        y = convert(convert(y, F32), y.dtype)
    return KERNELS[operator].plan(*((y, x) if is_reversed else (x, y)), alpha, out)


for relation in "Eq Ne Lt Le Gt Ge".split():
    elementwise(f"{relation}Scalar")(partial(_on_the_right, f"{relation}Tensor"))
elementwise("Divs")(partial(_on_the_right, "Div"))
elementwise("Adds")(partial(_shift, "Add"))
elementwise("Subs")(partial(_shift, "Sub"))
elementwise("Rsubs")(partial(_shift, "Sub", is_reversed=True))


@elementwise("Muls")
def multiply(x, scalar, out):
    exact = _on_the_right("Mul", x, scalar, out)
    if x.dtype in (I32, I64):  # documented to lose precision
        return lambda: convert(exact(), F32)
    if x.dtype == BF16:  # the scalar is not rounded to bfloat16
        return lambda: convert(x, F32) * convert(scalar, F32)
    return exact


@elementwise("PowScalarTensor")
def power_of_scalar(base, x, out):
    return KERNELS["PowTensorTensor"].plan(_as_tensor(base, x, out), x, out)


@elementwise("PowTensorScalar")
def power(x, exponent, out):
    general, rounded = _on_the_right("PowTensorTensor", x, exponent, out), convert(exponent, F32)
    if rounded == 2:
        return lambda: x * x
    shortcuts = {0.5: np.sqrt, -0.5: lambda x: 1 / np.sqrt(x)}
    shortcut = x.dtype in (F16, BF16, F32) and shortcuts.get(float(rounded))
    return partial(shortcut, x) if shortcut else general
