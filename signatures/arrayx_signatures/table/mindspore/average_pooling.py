"""Means over windows, and their gradients."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ...core.windows import Windows
from ..helpers import at_least_single
from ..nn.adaptive_pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
from ..nn.pooling import avg_pool1d, avg_pool2d, avg_pool3d
from ..nn.rearranging import pad
from ._backward import pullback
from ._images import (
    ImageBatch,
    Images,
    PadMode,
    Pair,
    Signals,
    Volumes,
    adaptive_size,
    check_not_empty,
    windows_for,
)
from ._options import DataFormat, Ints
from ._rows import operator
from ._steps import check_shape


def _sums(images: Any, windows: Windows) -> Any:
    """Pools pad both ends alike, so this pads first."""
    amounts: list[int] = []
    for axis in 1, 0:
        before = windows.padding[axis]
        amounts += before, windows.padded_length(axis) - windows.size[axis] - before
    padded = pad(images, amounts) if any(amounts) else images
    return avg_pool2d(padded, windows.kernel, windows.stride, divisor_override=1)


@operator("nn.avg_pool2d")
def AvgPool(
    x: ImageBatch,
    kernel_size: Pair = 1,
    strides: Pair = 1,
    pad_mode: PadMode = "VALID",
    data_format: DataFormat = "NCHW",
) -> Array:
    """The mean of each window of a batch of images.

    "SAME" puts the extra element of an odd amount of padding at the end. No padding is counted.
    """
    channel = data_format.index("C")
    images = at_least_single(ax.moveaxis(x, channel, 1))
    size = images.shape[2:]
    check_not_empty("x", size)
    windows = windows_for("kernel_size", size, kernel_size, strides, (1, 1), pad_mode)
    ones = ax.ones((1, 1, *size), images.dtype, device=x.device)
    means = _sums(images, windows) / _sums(ones, windows)
    return ax.ascontiguousarray(ax.moveaxis(means, 1, channel), x.dtype)


@operator("vjp")
def AvgPoolGrad(
    x: ImageBatch,
    out: ImageBatch,
    dout: ImageBatch,
    kernel_size: Pair = 1,
    strides: Pair = 1,
    pad_mode: PadMode = "VALID",
    data_format: DataFormat = "NCHW",
) -> Array:
    """The gradient of `AvgPool`, whose result was `out`."""
    options = kernel_size, strides, pad_mode, data_format
    gradient = pullback(lambda x: AvgPool(x, *options), dout, x, name="dout")
    check_shape("out", out, *dout.shape)
    return gradient


@operator("nn.avg_pool1d")
def AvgPool1D(
    input: Signals,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """The mean of each window of ([batch,] channel, length)."""
    return avg_pool1d(input, kernel_size, stride, padding, ceil_mode, count_include_pad)


@operator("nn.avg_pool2d")
def AvgPool2D(
    input: Images,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each window of ([batch,] channel, height, width)."""
    options = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    return avg_pool2d(input, *options)


@operator("vjp")
def AvgPool2DGrad(
    grad: Images,
    image: Images,
    kernel_size: Ints,
    stride: Ints,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The gradient of `AvgPool2D`."""
    options = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    return pullback(lambda x: avg_pool2d(x, *options), grad, image, name="grad")


@operator("nn.avg_pool3d")
def AvgPool3DExt(
    input: Volumes,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each window of ([batch,] channel, depth, height, width)."""
    options = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    return avg_pool3d(input, *options)


@operator("vjp")
def AvgPool3DGradExt(
    grad: Volumes,
    input: Volumes,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The gradient of `AvgPool3DExt`."""
    options = kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    return pullback(lambda x: avg_pool3d(x, *options), grad, input, name="grad")


@operator("nn.adaptive_avg_pool1d")
def AdaptiveAvgPool1D(input: Signals, output_size: Ints) -> Array:
    """Means over `output_size` windows that cover ([batch,] channel, length)."""
    return adaptive_avg_pool1d(input, adaptive_size(input, output_size, 1))


@operator("nn.adaptive_avg_pool2d")
def AdaptiveAvgPool2DExt(input: Images, output_size: Ints) -> Array:
    """Means over windows that cover ([batch,] channel, height, width). -1 keeps a length."""
    return adaptive_avg_pool2d(input, adaptive_size(input, output_size, 2))


@operator("vjp")
def AdaptiveAvgPool2DGradExt(grad_output: Images, x: Images) -> Array:
    """The gradient of `AdaptiveAvgPool2DExt`."""
    size = grad_output.shape[-2:]
    return pullback(lambda x: adaptive_avg_pool2d(x, size), grad_output, x, name="grad_output")


@operator("nn.adaptive_avg_pool3d")
def AdaptiveAvgPool3DExt(input: Volumes, output_size: Ints) -> Array:
    """Means over windows that cover ([batch,] channel, depth, height, width). -1 keeps a length."""
    return adaptive_avg_pool3d(input, adaptive_size(input, output_size, 3))


@operator("vjp")
def AdaptiveAvgPool3DGradExt(input_grad: Volumes, input: Volumes) -> Array:
    """The gradient of `AdaptiveAvgPool3DExt`. `input_grad` is that of its result."""
    size = input_grad.shape[-3:]
    return pullback(lambda x: adaptive_avg_pool3d(x, size), input_grad, input, name="input_grad")
