"""Moving the elements of windows between the spatial axes and the channels."""

from __future__ import annotations

import math
from typing import Annotated

from ...core.hints import Array
from ...core.rows import ax
from ..decompositions import windows as formulas
from ..nn.convolution import fold, unfold
from ..nn.rearranging import pixel_shuffle
from ._arrays import Rank, Tensor
from ._images import AnyImages, PadMode, Pair, check_not_empty, windows_for
from ._options import Ints
from ._rows import operator


@operator("nn.unfold")
def Im2ColExt(
    input: AnyImages, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Array:
    """The windows of ([batch,] channel, height, width), as ([batch,] channel * kh * kw, window)."""
    return unfold(input, kernel_size, dilation, padding, stride)


@operator("nn.fold")
def Col2ImExt(
    input: Annotated[Tensor, Rank(2, 3)],
    output_size: Ints,
    kernel_size: Ints,
    dilation: Ints = 1,
    padding: Ints = 0,
    stride: Ints = 1,
) -> Array:
    """The transpose of `Im2ColExt`: images in which overlapping windows are added."""
    return fold(input, output_size, kernel_size, dilation, padding, stride)


@operator("vjp")
def Col2ImGrad(
    input: AnyImages, kernel_size: Ints, dilation: Ints = 1, padding: Ints = 0, stride: Ints = 1
) -> Array:
    """The gradient of `Col2ImExt`. `input` is that of its result."""
    return unfold(input, kernel_size, dilation, padding, stride)


@operator("nn.unfold")
def ExtractImagePatches(
    input_x: Annotated[Tensor, Rank(4)],
    ksizes: Pair,
    strides: Pair,
    rates: Pair,
    padding: PadMode = "VALID",
) -> Array:
    """The windows of (batch, channel, height, width), as (batch, kh * kw * channel, rows, columns).

    "SAME" pads with zeros, and puts the extra element of an odd amount at the end.
    """
    (batch, channels), size, taps = input_x.shape[:2], input_x.shape[2:], math.prod(ksizes)
    check_not_empty("input_x", size)
    windows = windows_for("ksizes", size, ksizes, strides, rates, padding)
    patches = formulas.unfold(ax, input_x, windows).reshape(batch, channels, taps, *windows.counts)
    return patches.swapaxes(1, 2).reshape(batch, taps * channels, *windows.counts)


@operator("nn.pixel_shuffle")
def PixelShuffle(input: Annotated[Tensor, Rank(least=3)], upscale_factor: int) -> Array:
    """(..., c * r * r, h, w) as (..., c, h * r, w * r), for a factor r."""
    return pixel_shuffle(input, upscale_factor)
