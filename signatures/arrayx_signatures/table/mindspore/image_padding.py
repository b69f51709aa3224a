"""Padding with a constant, a reflection or the edge. A negative amount removes elements."""

from __future__ import annotations

import math
from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from ...core.windows import Lengths
from ..nn.rearranging import pad
from ._arguments import Inexact, Ints, Length, Rank, Scalar, Tensor
from ._dtypes import number_as
from ._rows import operator
from ._steps import pullback

Signals = Annotated[Tensor, Rank(2, 3)]
Images = Annotated[Tensor, Rank(3, 4)]
Volumes = Annotated[Tensor, Rank(4, 5)]
Ends = Annotated[Ints, Length(2)]
Edges = Annotated[Ints, Length(4)]
Faces = Annotated[Ints, Length(6)]


def _padded(input: Any, padding: Lengths, mode: str, value: Any = None) -> Any:
    try:
        return pad(input, padding, mode, value)
    except ValueError:
        raise ValueError(f"padding {padding} does not fit input of shape {input.shape}") from None


def _gradient(grad_output: Any, input: Any, padding: Lengths, mode: str) -> Any:
    blank = ax.zeros_like(input, grad_output.dtype)
    return pullback(lambda x: _padded(x, padding, mode), grad_output, blank, name="grad_output")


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
def ReflectionPad1D(input: Signals, padding: Ends) -> Array:
    """Extend ([batch,] channel, length) with its mirror image.

    `padding` is (left, right).
    """
    return _padded(input, padding, "reflect")


@operator("vjp")
def ReflectionPad1DGrad(grad_output: Inexact, input: Signals, padding: Ends) -> Array:
    """The gradient of `ReflectionPad1D`."""
    return _gradient(grad_output, input, padding, "reflect")


@operator("nn.pad")
def ReflectionPad2D(input: Images, padding: Edges) -> Array:
    """Extend ([batch,] channel, height, width) with its mirror image.

    `padding` is (left, right, top, bottom).
    """
    return _padded(input, padding, "reflect")


@operator("vjp")
def ReflectionPad2DGrad(grad_output: Inexact, input: Images, padding: Edges) -> Array:
    """The gradient of `ReflectionPad2D`."""
    return _gradient(grad_output, input, padding, "reflect")


@operator("nn.pad")
def ReflectionPad3D(input: Volumes, padding: Faces) -> Array:
    """Extend ([batch,] channel, depth, height, width) with its mirror image.

    `padding` is (left, right, top, bottom, front, back).
    """
    return _padded(input, padding, "reflect")


@operator("vjp")
def ReflectionPad3DGrad(grad_output: Inexact, input: Volumes, padding: Faces) -> Array:
    """The gradient of `ReflectionPad3D`."""
    return _gradient(grad_output, input, padding, "reflect")


@operator("nn.pad")
def ReplicationPad1D(input: Signals, padding: Ends) -> Array:
    """Extend ([batch,] channel, length) with copies of its edge.

    `padding` is (left, right).
    """
    return _padded(input, padding, "replicate")


@operator("vjp")
def ReplicationPad1DGrad(grad_output: Inexact, input: Signals, padding: Ends) -> Array:
    """The gradient of `ReplicationPad1D`."""
    return _gradient(grad_output, input, padding, "replicate")


@operator("nn.pad")
def ReplicationPad2D(input: Images, padding: Edges) -> Array:
    """Extend ([batch,] channel, height, width) with copies of its edge.

    `padding` is (left, right, top, bottom).
    """
    return _padded(input, padding, "replicate")


@operator("vjp")
def ReplicationPad2DGrad(grad_output: Inexact, input: Images, padding: Edges) -> Array:
    """The gradient of `ReplicationPad2D`."""
    return _gradient(grad_output, input, padding, "replicate")


@operator("nn.pad")
def ReplicationPad3D(input: Volumes, padding: Faces) -> Array:
    """Extend ([batch,] channel, depth, height, width) with copies of its edge.

    `padding` is (left, right, top, bottom, front, back).
    """
    return _padded(input, padding, "replicate")


@operator("vjp")
def ReplicationPad3DGrad(grad_output: Inexact, input: Volumes, padding: Faces) -> Array:
    """The gradient of `ReplicationPad3D`."""
    return _gradient(grad_output, input, padding, "replicate")
