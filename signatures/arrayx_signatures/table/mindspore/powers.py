"""Powers, roots, exponentials and logarithms. All but powers give float32 for integers."""

from __future__ import annotations

import math
from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import cast, is_tracked
from ._arrays import Floats, Operand, RealOperand, Target, Tensor
from ._dtypes import category, common_dtype, promoted
from ._options import Scalar
from ._pointwise import evaluated, float_dtype, in_floats, paired
from ._rows import operator
from ._steps import common_shape, overwritten


def _power(base: Any, exponent: Any) -> Any:
    if base.dtype.kind == "i":
        # A negative power is a fraction that truncates to 0, unless the base is 1 or -1.
        is_inverse = exponent < 0
        power = ax.power(base, ax.where(is_inverse, exponent & 1, exponent))
        return ax.where(is_inverse & (abs(base) != 1), 0, power)
    if is_tracked(exponent):
        # At 0 ** 0 the slope along the exponent counts as 0, as it is just above.
        exponent = ax.where((base == 0) & (exponent == 0), 0, exponent)
    return ax.power(base, exponent)


@operator("power")
def Pow(input: Operand, exponent: Operand) -> Array:
    """input ** exponent. An integer's negative power is truncated.

    Both gradients are 0 at 0 ** 0, and so is that of a whole `exponent` of a negative `input`.
    """
    common_shape(input=input, exponent=exponent)
    base, power = promoted(input, exponent)
    if is_tracked(power) and category(power.dtype) == 2:
        power = ax.where((base < 0) & (power == ax.floor(power)), ax.snapshot(power), power)
    return evaluated(_power, base, power)


@operator("power")
def PowScalarTensor(input: Scalar, exponent: Tensor) -> Array:
    """`Pow`, where `input` is a number."""
    return evaluated(_power, input, exponent)


@operator("power")
def PowTensorScalar(input: Tensor, exponent: Scalar) -> Array:
    """`Pow`, where `exponent` is a number. Integers have no negative integer powers here."""
    if category(common_dtype(input, exponent)) < 2 and exponent < 0:
        raise ValueError(f"exponent must not be negative for input of {input.dtype}: {exponent}")
    return evaluated(_power, input, exponent)


@operator("square")
def Square(input: Tensor) -> Array:
    """input * input."""
    return evaluated(ax.square, input)


@operator("sqrt")
def Sqrt(x: Tensor) -> Array:
    """The square root."""
    return in_floats(ax.sqrt, x)


@operator("sqrt reciprocal")
def Rsqrt(input: Tensor) -> Array:
    """1 / sqrt(input)."""
    return in_floats(lambda x: 1 / ax.sqrt(x), input)


@operator("reciprocal")
def Reciprocal(input: Tensor) -> Array:
    """1 / input."""
    return in_floats(ax.reciprocal, input)


@operator("exp")
def Exp(input: Tensor) -> Array:
    """e ** input."""
    return in_floats(ax.exp, input)


@operator("exp2")
def Exp2(input: Tensor) -> Array:
    """2 ** input."""
    return in_floats(ax.exp2, input)


@operator("expm1")
def Expm1(input: Tensor) -> Array:
    """e ** input - 1, accurate near 0."""
    return in_floats(ax.expm1, input)


@operator("exp")
def InplaceExp(input: Target) -> Array:
    """`Exp`, written to `input`."""
    return overwritten(input, Exp(input))


@operator("log")
def Log(input: Tensor) -> Array:
    """The natural logarithm."""
    return in_floats(ax.log, input)


@operator("log2")
def Log2(input: Tensor) -> Array:
    """The logarithm to base 2."""
    return in_floats(ax.log2, input)


@operator("log10")
def Log10(input: Tensor) -> Array:
    """The logarithm to base 10."""
    return in_floats(ax.log10, input)


@operator("log1p")
def Log1p(input: Tensor) -> Array:
    """log(1 + input), accurate near 0."""
    return in_floats(ax.log1p, input)


@operator("log")
def InplaceLog(input: Target) -> Array:
    """`Log`, written to `input`."""
    return overwritten(input, Log(input))


@operator("logaddexp")
def LogAddExp(input: RealOperand, other: RealOperand) -> Array:
    """log(e ** input + e ** other), without overflow."""
    return evaluated(ax.logaddexp, *paired(input, other, float_dtype))


@operator("logaddexp2")
def LogAddExp2(input: Floats, other: RealOperand) -> Array:
    """log2(2 ** input + 2 ** other), without overflow, in the dtype of `input`."""
    return cast(evaluated(ax.logaddexp2, *paired(input, other)), input.dtype)


def _xlogy(x: Any, y: Any) -> Any:
    if x.dtype.kind == "c":
        return x * ax.log(ax.where((x == 0) & (y == 0), 1, y))
    # Where 0 meets a logarithm that is not finite, the result and both gradients are 0.
    return x * ax.log(ax.where((x == 0) & ((y <= 0) | (y == math.inf)), 1, y))


@operator("special.xlogy")
def Xlogy(input: Operand, other: Operand) -> Array:
    """input * log(other), and 0 where `input` is, unless `other` is NaN."""
    return evaluated(_xlogy, *paired(input, other, float_dtype))


@operator("special.xlogy")
def XLogYScalarOther(input: Tensor, other: Scalar) -> Array:
    """`Xlogy`, where `other` is a number."""
    return in_floats(_xlogy, input, other)


@operator("special.xlogy")
def XLogYScalarSelf(input: Scalar, other: Tensor) -> Array:
    """`Xlogy`, where `input` is a number."""
    return in_floats(_xlogy, input, other)
