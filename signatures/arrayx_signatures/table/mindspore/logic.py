"""Truth values, bits and common divisors."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ._arrays import Bits, Operand, Tensor, bits
from ._dtypes import as_dtype
from ._options import Scalar
from ._pointwise import evaluated, paired
from ._rows import operator
from ._steps import common_shape


def _truths(**operands: Any) -> list[Any]:
    common_shape(**operands)
    return [as_dtype(numpy.dtype(bool), x) for x in operands.values()]


@operator("logical_and")
def LogicalAnd(x: Operand, y: Operand) -> Array:
    """Whether both are nonzero."""
    return ax.logical_and(*_truths(x=x, y=y))


@operator("logical_or")
def LogicalOr(x: Operand, y: Operand) -> Array:
    """Whether either is nonzero."""
    return ax.logical_or(*_truths(x=x, y=y))


@operator("logical_xor")
def LogicalXor(input: Operand, other: Operand) -> Array:
    """Whether just one of the two is nonzero."""
    return ax.logical_xor(*_truths(input=input, other=other))


@operator("logical_not")
def LogicalNot(input: Tensor) -> Array:
    """Whether each element is zero."""
    return ax.logical_not(*_truths(input=input))


@operator("bitwise_and")
def BitwiseAndTensor(input: Bits, other: Bits) -> Array:
    """input & other."""
    return ax.bitwise_and(*paired(input, other))


@operator("bitwise_and")
def BitwiseAndScalar(input: Bits, other: Annotated[Scalar, bits]) -> Array:
    """input & other, where `other` is a number."""
    return ax.bitwise_and(*paired(input, other))


@operator("bitwise_or")
def BitwiseOrTensor(input: Bits, other: Bits) -> Array:
    """input | other."""
    return ax.bitwise_or(*paired(input, other))


@operator("bitwise_or")
def BitwiseOrScalar(input: Bits, other: Annotated[Scalar, bits]) -> Array:
    """input | other, where `other` is a number."""
    return ax.bitwise_or(*paired(input, other))


@operator("bitwise_xor")
def BitwiseXorTensor(input: Bits, other: Bits) -> Array:
    """input ^ other."""
    return ax.bitwise_xor(*paired(input, other))


@operator("bitwise_xor")
def BitwiseXorScalar(input: Bits, other: Annotated[Scalar, bits]) -> Array:
    """input ^ other, where `other` is a number."""
    return ax.bitwise_xor(*paired(input, other))


@operator("invert")
def BitwiseNot(input: Bits) -> Array:
    """~input."""
    return ax.invert(input)


@operator("gcd")
def Gcd(input: Annotated[Operand, bits], other: Annotated[Operand, bits]) -> Array:
    """The greatest common divisor, which is never negative."""
    return evaluated(ax.gcd, *paired(input, other))
