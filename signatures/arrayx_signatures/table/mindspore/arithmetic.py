"""Sums, differences, products and signs, element by element."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import cast
from ..tensor.distances import lerp
from ._arrays import Floats, Inexact, Operand, RealOperand, Target, Tensor, addable
from ._dtypes import as_dtype, category, common_dtype
from ._options import Scalar
from ._pointwise import Function, evaluated, paired
from ._rows import operator
from ._steps import common_shape, overwritten


def _check_factor(name: str, factor: Any, dtype: numpy.dtype[Any]) -> None:
    """A factor has no say in the result's dtype, so that dtype must hold it."""
    if category(common_dtype(factor)) > max(category(dtype), 1):
        wanted = "a real number" if category(dtype) == 2 else "an integer"
        raise TypeError(f"{name} must be {wanted} for operands of {dtype}, not {factor}")


def _with_multiple(combine: Function, input: Any, other: Any, alpha: Any) -> Any:
    _check_factor("alpha", alpha, common_dtype(input, other))
    if alpha == 1:
        return evaluated(combine, input, other)
    return evaluated(
        lambda x, y: combine(x, ax.multiply(as_dtype(y.dtype, alpha), y)), input, other
    )


@operator("add")
def Add(input: Operand, other: Operand) -> Array:
    """input + other."""
    return evaluated(ax.add, *paired(input, other))


@operator("add")
def AddExt(input: Operand, other: Operand, alpha: Scalar = 1) -> Array:
    """input + alpha * other."""
    x, y = paired(input, other)
    return _with_multiple(ax.add, x, y, alpha)


@operator("add")
def AddScalar(input: Tensor, other: Scalar, alpha: Scalar = 1) -> Array:
    """input + alpha * other, where `other` is a number."""
    return _with_multiple(ax.add, input, other, alpha)


@operator("add")
def InplaceAddExt(input: Target, other: Operand, alpha: Scalar = 1) -> Array:
    """`AddExt`, written to `input`."""
    return overwritten(input, AddExt(input, other, alpha))


@operator("add")
def InplaceAddsExt(input: Target, other: Scalar, alpha: Scalar = 1) -> Array:
    """`AddScalar`, written to `input`."""
    return overwritten(input, AddScalar(input, other, alpha))


@operator("subtract")
def Sub(input: Operand, other: Operand) -> Array:
    """input - other."""
    return evaluated(ax.subtract, *paired(input, other))


@operator("subtract")
def SubExt(input: Operand, other: Operand, alpha: Scalar = 1) -> Array:
    """input - alpha * other."""
    x, y = paired(input, other)
    return _with_multiple(ax.subtract, x, y, alpha)


@operator("subtract")
def SubScalar(input: Tensor, other: Scalar, alpha: Scalar = 1) -> Array:
    """input - alpha * other, where `other` is a number."""
    return _with_multiple(ax.subtract, input, other, alpha)


@operator("subtract")
def InplaceSubExt(input: Target, other: Operand, alpha: Scalar = 1) -> Array:
    """`SubExt`, written to `input`."""
    return overwritten(input, SubExt(input, other, alpha))


@operator("subtract")
def InplaceSubScalar(input: Target, other: Scalar, alpha: Scalar = 1) -> Array:
    """`SubScalar`, written to `input`."""
    return overwritten(input, SubScalar(input, other, alpha))


@operator("multiply")
def Mul(input: Operand, other: Operand) -> Array:
    """input * other."""
    return evaluated(ax.multiply, *paired(input, other))


@operator("multiply")
def Muls(input: Tensor, other: Scalar) -> Array:
    """input * other, where `other` is a number."""
    return evaluated(ax.multiply, input, other)


@operator("multiply")
def InplaceMul(input: Target, other: Operand) -> Array:
    """`Mul`, written to `input`."""
    return overwritten(input, Mul(input, other))


@operator("multiply")
def InplaceMuls(input: Target, other: Scalar) -> Array:
    """`Muls`, written to `input`."""
    return overwritten(input, Muls(input, other))


def _plus_term(combine: Function, input: Any, tensor1: Any, tensor2: Any, value: Any) -> Any:
    common_shape(input=input, tensor1=tensor1, tensor2=tensor2)
    dtype = common_dtype(input, tensor1, tensor2)
    if category(dtype) > category(input.dtype):
        raise TypeError(f"input holds {input.dtype}, but tensor1 and tensor2 need {dtype}")
    _check_factor("value", value, dtype)

    def total(x: Any, first: Any, second: Any) -> Any:
        return x + combine(as_dtype(x.dtype, value) * first, second)

    return cast(evaluated(total, input, tensor1, tensor2), input.dtype)


@operator("add multiply")
def AddcmulExt(input: Tensor, tensor1: Tensor, tensor2: Tensor, value: Scalar = 1) -> Array:
    """input + value * tensor1 * tensor2, in the dtype of `input`."""
    return _plus_term(ax.multiply, input, tensor1, tensor2, value)


@operator("add divide")
def AddcdivExt(input: Inexact, tensor1: Tensor, tensor2: Tensor, value: Scalar = 1) -> Array:
    """input + value * tensor1 / tensor2, in the dtype of `input`."""
    return _plus_term(ax.divide, input, tensor1, tensor2, value)


@operator("lerp")
def Lerp(input: Floats, end: Floats, weight: RealOperand) -> Array:
    """input + weight * (end - input), in the dtype of `input`."""
    common_shape(input=input, end=end, weight=weight)
    return cast(evaluated(lerp, input, end, weight), input.dtype)


@operator("lerp")
def LerpScalar(input: Floats, end: Floats, weight: float) -> Array:
    """`Lerp`, where `weight` is a number."""
    return Lerp(input, end, weight)


@operator("negative")
def Neg(input: Annotated[Tensor, addable]) -> Array:
    """-input. Unsigned integers wrap around."""
    return evaluated(ax.negative, input)


@operator("abs")
def Abs(input: Tensor) -> Array:
    """The magnitude, in the dtype of `input` even if that is complex. Its gradient at 0 is 0."""
    return evaluated(ax.absolute, input)


@operator("sign")
def Sign(input: Tensor) -> Array:
    """input / |input|, and 0 at 0. Its gradient is 0, for complex numbers too."""
    return evaluated(ax.sign, ax.snapshot(input))
