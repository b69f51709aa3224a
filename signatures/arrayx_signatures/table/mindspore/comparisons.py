"""Comparisons, which are made in the operands' common dtype, and tests of values."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single
from ._arrays import Operand, RealOperand, Reals, Tensor
from ._dtypes import category, common_dtype
from ._options import Real, Scalar
from ._pointwise import Function, paired
from ._rows import operator


def _compared(function: Function, input: Any, other: Any) -> Any:
    if int in (type(input), type(other)) and category(common_dtype(input, other)) == 1:
        return function(input, other)  # exactly, even if the array's dtype cannot hold the number
    return function(*map(at_least_single, paired(input, other)))


@operator("equal")
def Equal(input: Operand, other: Operand) -> Array:
    """input == other."""
    return _compared(ax.equal, input, other)


@operator("not_equal")
def NotEqual(input: Operand, other: Operand) -> Array:
    """input != other."""
    return _compared(ax.not_equal, input, other)


@operator("not_equal")
def NeScalar(input: Tensor, other: Scalar) -> Array:
    """input != other, where `other` is a number."""
    return _compared(ax.not_equal, input, other)


@operator("less")
def Less(input: RealOperand, other: RealOperand) -> Array:
    """input < other."""
    return _compared(ax.less, input, other)


@operator("less_equal")
def LessEqual(input: RealOperand, other: RealOperand) -> Array:
    """input <= other."""
    return _compared(ax.less_equal, input, other)


@operator("greater")
def Greater(input: RealOperand, other: RealOperand) -> Array:
    """input > other."""
    return _compared(ax.greater, input, other)


@operator("greater_equal")
def GreaterEqual(input: RealOperand, other: RealOperand) -> Array:
    """input >= other."""
    return _compared(ax.greater_equal, input, other)


@operator("greater_equal")
def GreaterEqualScalar(input: Reals, other: Real) -> Array:
    """input >= other, where `other` is a number."""
    return _compared(ax.greater_equal, input, other)


@operator("array_equal")
def EqualExt(input: Tensor, other: Tensor) -> Array:
    """Whether the arrays have the same shape and values, as an array of shape (1,)."""
    if input.shape != other.shape:
        return ax.zeros(1, bool, device=input.device)
    return _compared(ax.equal, input, other).all().reshape(1)


@operator("isclose")
def IsClose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Array:
    """Whether |input - other| <= atol + rtol * |other|. An infinity is close only to itself."""
    return _compared(lambda x, y: ax.isclose(x, y, rtol, atol, equal_nan), input, other)


@operator("isfinite")
def IsFinite(input: Tensor) -> Array:
    """Whether each element is neither infinite nor NaN."""
    return ax.isfinite(at_least_single(input))


@operator("isinf")
def IsInf(input: Tensor) -> Array:
    """Whether each element is infinite."""
    return ax.isinf(at_least_single(input))


@operator("isneginf")
def IsNegInf(input: Reals) -> Array:
    """Whether each element is minus infinity."""
    return ax.isneginf(at_least_single(input))
