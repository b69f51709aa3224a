"""Sums, products and quotients, element by element."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ._arguments import Operand, Scalar, Target
from ._dtypes import promoted
from ._rows import operator
from ._steps import common_shape, overwritten


def _pair(input: Any, other: Any) -> list[Any]:
    common_shape(input=input, other=other)
    return promoted(input, other)


@operator("add")
def Add(input: Operand, other: Operand) -> Array:
    """input + other."""
    x, y = _pair(input, other)
    return x + y


@operator("add")
def AddExt(input: Operand, other: Operand, alpha: Scalar = 1) -> Array:
    """input + alpha * other."""
    x, y = _pair(input, other)
    if x.dtype.kind in "biu" and type(alpha) is float:
        raise TypeError(f"alpha must be an integer for operands of {x.dtype}, not {alpha}")
    return x + (y if alpha == 1 else x.dtype.type(alpha) * y)


@operator("add")
def InplaceAddExt(input: Target, other: Operand, alpha: Scalar = 1) -> Array:
    """`AddExt`, written to `input`."""
    return overwritten(input, AddExt(input, other, alpha))
