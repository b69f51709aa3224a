"""Casts and copies, and overwriting a whole tensor."""

from __future__ import annotations

from typing import Annotated

from ...core.hints import Array
from ...core.rows import ax
from ._arrays import Operand, Rank, Single, Target, Tensor
from ._options import DType, Scalar
from ._placing import converted, filler
from ._rows import operator
from ._steps import check_broadcasts


@operator("astype", view_of="input")
def Cast(input: Operand, dtype: DType) -> Array:
    """`input` in another dtype, or itself if it has that one.

    No gradient flows through integers or booleans, although MindSpore lets one.
    """
    return ax.asarray(converted(input, dtype))


@operator("astype", view_of="input")
def TypeAs(input: Tensor, other: Tensor) -> Array:
    """`Cast` to the dtype of `other`."""
    return Cast(input, other.dtype)


@operator("copy")
def Clone(input: Tensor) -> Array:
    """A contiguous copy."""
    return ax.copy(input, "C")


@operator("copy")
def Copy(input: Tensor) -> Array:
    """The same as `Clone`."""
    return Clone(input)


@operator("copy")
def Identity(input_x: Tensor) -> Array:
    """The same as `Clone`."""
    return Clone(input_x)


@operator("ascontiguousarray", view_of="input")
def Contiguous(input: Tensor) -> Array:
    """`input` itself if it is contiguous, and otherwise a contiguous copy."""
    return ax.asarray(input, order="C")


@operator("copyto")
def InplaceCopy(input: Target, src: Operand) -> Array:
    """Overwrite `input` with `src`, which is broadcast and cast."""
    check_broadcasts("src", src, input.shape)
    input[...] = converted(src, input.dtype)
    return input


@operator("copyto")
def InplaceFillScalar(input: Target, value: Scalar) -> Array:
    """Set every element to a number."""
    return InplaceFillTensor(input, value)


@operator("copyto")
def InplaceFillTensor(input: Target, value: Single) -> Array:
    """Set every element to the only one of `value`."""
    input[...] = filler("value", value, input.dtype)
    return input


@operator("copyto")
def InplaceZero(input: Target) -> Array:
    """Set every element to zero."""
    return InplaceFillTensor(input, 0)


@operator("fill_diagonal")
def InplaceFillDiagonal(
    input: Annotated[Target, Rank(least=2)], fill_value: Scalar, wrap: bool = False
) -> Array:
    """Set the main diagonal to a number. With `wrap`, it starts again down a tall matrix."""
    if input.ndim > 2 and len(set(input.shape)) > 1:
        raise ValueError(f"input must be a matrix or have axes of one length, not {input.shape}")
    ax.fill_diagonal(input, filler("fill_value", fill_value, input.dtype), wrap)
    return input


@operator("stop_gradient")
def InplaceStopGradient(input: Target) -> Array:
    """Keep the values of `input`, but let no derivative flow through its later uses."""
    input[...] = ax.snapshot(input)
    return input
