"""Padding with a constant, a reflection or the edge. A negative amount removes elements."""

from __future__ import annotations

import math
from typing import Annotated, Any

from ...core.hints import Array
from ...core.windows import Lengths
from ..nn.rearranging import pad
from ._arrays import Inexact, Tensor
from ._backward import linear_pullback
from ._dtypes import number_as
from ._images import AnyImages, AnySignals, AnyVolumes
from ._options import Ints, Length, Scalar
from ._rows import operator

Ends = Annotated[Ints, Length(2)]
Edges = Annotated[Ints, Length(4)]
Faces = Annotated[Ints, Length(6)]


def _padded(input: Any, padding: Lengths, mode: str, value: Any = None) -> Any:
    try:
        return pad(input, padding, mode, value)
    except ValueError:
        raise ValueError(f"padding {padding} does not fit input of shape {input.shape}") from None


def _padding_gradient(grad_output: Any, input: Any, padding: Lengths, mode: str) -> Any:
    return linear_pullback(
        lambda x: _padded(x, padding, mode), grad_output, input.shape, name="grad_output"
    )


@operator("nn.pad")
def ConstantPadND(input: Tensor, padding: Ints, value: Scalar = 0.0) -> Array:
    """Add `value` before and after the last axis, then the one before it, and so on.

    `padding` has two amounts for each of those axes. A negative amount removes elements.
    """
    if type(value) is complex and input.dtype.kind != "c":
        raise TypeError(f"value must be real for input of {input.dtype}, not {value}")
    if input.dtype.kind in "iu" and not math.isfinite(value):
        raise ValueError(f"value must be finite for input of {input.dtype}, not {value}")
    return _padded(input, padding, "constant", number_as(input.dtype, value))


@operator("nn.pad")
def ReflectionPad1D(input: AnySignals, padding: Ends) -> Array:
    """Extend ([batch,] channel, length) with its mirror image.

    `padding` is (left, right).
    """
    return _padded(input, padding, "reflect")


@operator("vjp")
def ReflectionPad1DGrad(grad_output: Inexact, input: AnySignals, padding: Ends) -> Array:
    """The gradient of `ReflectionPad1D`."""
    return _padding_gradient(grad_output, input, padding, "reflect")


@operator("nn.pad")
def ReflectionPad2D(input: AnyImages, padding: Edges) -> Array:
    """Extend ([batch,] channel, height, width) with its mirror image.

    `padding` is (left, right, top, bottom).
    """
    return _padded(input, padding, "reflect")


@operator("vjp")
def ReflectionPad2DGrad(grad_output: Inexact, input: AnyImages, padding: Edges) -> Array:
    """The gradient of `ReflectionPad2D`."""
    return _padding_gradient(grad_output, input, padding, "reflect")


@operator("nn.pad")
def ReflectionPad3D(input: AnyVolumes, padding: Faces) -> Array:
    """Extend ([batch,] channel, depth, height, width) with its mirror image.

    `padding` is (left, right, top, bottom, front, back).
    """
    return _padded(input, padding, "reflect")


@operator("vjp")
def ReflectionPad3DGrad(grad_output: Inexact, input: AnyVolumes, padding: Faces) -> Array:
    """The gradient of `ReflectionPad3D`."""
    return _padding_gradient(grad_output, input, padding, "reflect")


@operator("nn.pad")
def ReplicationPad1D(input: AnySignals, padding: Ends) -> Array:
    """Extend ([batch,] channel, length) with copies of its edge.

    `padding` is (left, right).
    """
    return _padded(input, padding, "replicate")


@operator("vjp")
def ReplicationPad1DGrad(grad_output: Inexact, input: AnySignals, padding: Ends) -> Array:
    """The gradient of `ReplicationPad1D`."""
    return _padding_gradient(grad_output, input, padding, "replicate")


@operator("nn.pad")
def ReplicationPad2D(input: AnyImages, padding: Edges) -> Array:
    """Extend ([batch,] channel, height, width) with copies of its edge.

    `padding` is (left, right, top, bottom).
    """
    return _padded(input, padding, "replicate")


@operator("vjp")
def ReplicationPad2DGrad(grad_output: Inexact, input: AnyImages, padding: Edges) -> Array:
    """The gradient of `ReplicationPad2D`."""
    return _padding_gradient(grad_output, input, padding, "replicate")


@operator("nn.pad")
def ReplicationPad3D(input: AnyVolumes, padding: Faces) -> Array:
    """Extend ([batch,] channel, depth, height, width) with copies of its edge.

    `padding` is (left, right, top, bottom, front, back).
    """
    return _padded(input, padding, "replicate")


@operator("vjp")
def ReplicationPad3DGrad(grad_output: Inexact, input: AnyVolumes, padding: Faces) -> Array:
    """The gradient of `ReplicationPad3D`."""
    return _padding_gradient(grad_output, input, padding, "replicate")
