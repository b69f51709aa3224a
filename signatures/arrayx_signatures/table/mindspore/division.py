"""Quotients and remainders, element by element."""

from __future__ import annotations

from typing import Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import cast
from ._arrays import Operand, RealOperand, Reals, Target, Tensor
from ._dtypes import as_dtype, category, check_in_range, common_dtype
from ._options import Real, Scalar
from ._pointwise import evaluated, float_dtype, in_floats, paired, paired_in_range
from ._rows import operator
from ._steps import overwritten

# MindSpore's Python takes the names, and its operator definitions hold the numbers.
Rounding = Literal["trunc", "floor", 1, 2]


def _integer_quotient(x: Any, y: Any) -> Any:
    """x // y. A division by zero gives what is nearest to an infinity, and 0 // 0 is 0."""
    limits, by_zero = numpy.iinfo(x.dtype), ax.equal(y, 0)
    low, high, zero = map(x.dtype.type, (limits.min, limits.max, 0))
    saturated = ax.where(x > 0, high, ax.where(x < 0, low, zero))
    return ax.where(by_zero, saturated, ax.floor_divide(x, ax.where(by_zero, 1, y)))


def _floored(x: Any, y: Any) -> Any:
    """MindSpore floors a quotient that it takes in double precision."""
    if x.dtype.kind in "iu":
        return _integer_quotient(x, y)
    rounded = ax.floor(ax.divide(x, y).real)
    if x.dtype != numpy.float32:
        return rounded
    # A float32 quotient may round up to a whole number, and not every device has float64.
    return ax.where(ax.isinf(x) | ax.isinf(y), rounded, ax.floor_divide(x, y))


def _rounded_quotient(x: Any, y: Any, mode: Rounding) -> Any:
    dtype = common_dtype(x, y)
    if mode in ("floor", 2):
        return evaluated(_floored, x, y)
    if dtype.kind == "c":
        raise TypeError(f"rounding_mode cannot be 'trunc' if input or other holds {dtype}")
    if category(dtype) == 2:
        return evaluated(ax.trunc, evaluated(ax.divide, x, y))
    return evaluated(_truncated_integers, x, y)


def _truncated_integers(x: Any, y: Any) -> Any:
    return _integer_quotient(x - ax.fmod(x, ax.where(ax.equal(y, 0), 1, y)), y)


@operator("divide")
def Div(input: Operand, other: Operand) -> Array:
    """input / other. Integers give float32."""
    return evaluated(ax.divide, *paired(input, other, float_dtype))


@operator("divide")
def Divs(input: Tensor, other: Scalar) -> Array:
    """input / other, where `other` is a number."""
    return in_floats(ax.divide, input, other)


@operator("divide floor_divide")
def DivMod(input: Operand, other: Operand, rounding_mode: Rounding | None = None) -> Array:
    """input / other, rounded towards zero by "trunc" or 1, and down by "floor" or 2.

    With a `rounding_mode`, integers stay integers, and dividing one by zero gives the end of the
    dtype's range that has its sign, or 0 for 0.
    """
    if rounding_mode is None:
        return Div(input, other)
    x, y = paired_in_range(input, other)
    return _rounded_quotient(x, y, rounding_mode)


@operator("divide floor_divide")
def DivMods(input: Tensor, other: Scalar, rounding_mode: Rounding | None = None) -> Array:
    """`DivMod`, where `other` is a number."""
    if rounding_mode is None:
        return Divs(input, other)
    check_in_range(input=input, other=other)
    return _rounded_quotient(input, other, rounding_mode)


@operator("floor_divide")
def FloorDiv(input: Operand, other: Operand) -> Array:
    """`DivMod` that rounds down. Of a complex quotient it keeps only the real part."""
    return evaluated(_floored, *paired_in_range(input, other))


@operator("floor_divide")
def FloorDivScalar(input: Tensor, other: Scalar) -> Array:
    """`FloorDiv`, where `other` is a number."""
    check_in_range(input=input, other=other)
    return evaluated(_floored, input, other)


@operator("divide")
def InplaceDiv(input: Target, other: Operand) -> Array:
    """`Div`, written to `input`."""
    return overwritten(input, Div(input, other))


@operator("divide")
def InplaceDivs(input: Target, other: Scalar) -> Array:
    """`Divs`, written to `input`."""
    return overwritten(input, Divs(input, other))


@operator("divide floor_divide")
def InplaceDivMod(input: Target, other: Operand, rounding_mode: Rounding | None = None) -> Array:
    """`DivMod`, written to `input`."""
    return overwritten(input, DivMod(input, other, rounding_mode))


@operator("divide floor_divide")
def InplaceDivMods(input: Target, other: Scalar, rounding_mode: Rounding | None = None) -> Array:
    """`DivMods`, written to `input`."""
    return overwritten(input, DivMods(input, other, rounding_mode))


@operator("floor_divide")
def InplaceFloorDivide(input: Target, other: Operand) -> Array:
    """`FloorDiv`, written to `input`."""
    return overwritten(input, FloorDiv(input, other))


@operator("floor_divide")
def InplaceFloorDivides(input: Target, other: Scalar) -> Array:
    """`FloorDivScalar`, written to `input`."""
    return overwritten(input, FloorDivScalar(input, other))


@operator("fmod")
def FmodTensor(input: RealOperand, other: RealOperand) -> Array:
    """The remainder that has the sign of `input`.

    Inferred: an integer divided by zero leaves 0, as in NumPy.
    """
    return evaluated(ax.fmod, *paired_in_range(input, other))


@operator("fmod")
def FmodScalar(input: Reals, other: Real) -> Array:
    """`FmodTensor`, where `other` is a number."""
    check_in_range(input=input, other=other)
    return evaluated(ax.fmod, input, other)


@operator("remainder")
def RemainderTensorTensor(input: RealOperand, other: RealOperand) -> Array:
    """The remainder that has the sign of `other`.

    Inferred: an integer divided by zero leaves 0, as in NumPy.
    """
    return evaluated(ax.remainder, *paired_in_range(input, other))


@operator("remainder")
def RemainderTensorScalar(input: Reals, other: Real) -> Array:
    """`RemainderTensorTensor`, where `other` is a number."""
    check_in_range(input=input, other=other)
    return evaluated(ax.remainder, input, other)


@operator("remainder")
def RemainderScalarTensor(input: Real, other: Reals) -> Array:
    """`RemainderTensorTensor`, where `input` is a number that counts as int64 or float32."""
    dtype = common_dtype(as_dtype(common_dtype(input), input), other)
    return evaluated(ax.remainder, input, cast(other, dtype))


@operator("remainder")
def InplaceRemainderTensorTensor(input: Target, other: RealOperand) -> Array:
    """`RemainderTensorTensor`, written to `input`."""
    return overwritten(input, RemainderTensorTensor(input, other))


@operator("remainder")
def InplaceRemainderTensorScalar(input: Target, other: Real) -> Array:
    """`RemainderTensorScalar`, written to `input`."""
    return overwritten(input, RemainderTensorScalar(input, other))
