"""Maxima over windows, where they came from, and the way back."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ...core.windows import Lengths, Windows
from ..decompositions.windows import fold, unfold
from ..helpers import at_least_single, cast, counting
from ..nn._images import sliding
from ..nn.adaptive_pooling import adaptive_max_pool1d, adaptive_max_pool2d
from ..nn.pooling import max_pool2d, max_unpool2d
from ..nn.rearranging import pad
from ._arrays import Integers, Ordered, Rank
from ._images import Pair, adaptive_size, check_not_empty
from ._options import Counts, IndexDType, Ints, Length
from ._rows import operator
from ._steps import check_shape

OrderedImages = Annotated[Ordered, Rank(3, 4)]
Pads = Annotated[Counts, Length(2)]


def _windows(
    x: Any, kernel: Lengths, stride: Any, pads: Lengths, dilation: Lengths, ceil_mode: bool
) -> Windows:
    check_not_empty("x", x.shape[-2:])
    if any(2 * amount > taps for amount, taps in zip(pads, kernel, strict=True)):
        raise ValueError(f"pads {pads} must be at most half of kernel_size {kernel}")
    return sliding("kernel_size", x.shape[-2:], kernel, stride or kernel, pads, dilation, ceil_mode)


def _mask_shape(x: Any, windows: Windows) -> Lengths:
    """Ascend's kernel sets aside 32 bytes for every 16 windows, and 32 more."""
    blocks = math.ceil(math.prod(windows.counts) / 16) + 1
    return *x.shape[:-2], math.prod(windows.kernel), 32 * blocks


def _mask_of(indices: Any, windows: Windows) -> Any:
    count = math.prod(windows.counts)
    image = numpy.arange(math.prod(windows.size)).reshape(1, 1, *windows.size)
    positions = unfold(numpy, image, windows, fill=-1).reshape(-1, count)
    is_chosen = indices.reshape(*indices.shape[:-2], 1, count) == positions
    return pad(is_chosen.astype(numpy.int8), (0, _mask_shape(indices, windows)[-1] - count))


def _added_at(values: Any, indices: Any, size: Lengths, name: str) -> Any:
    """Images of zeros, with `values` added at `indices`, which count through each image."""
    *leading, height, width = values.shape
    flat, area = (math.prod(leading), height * width), math.prod(size)
    terms, indices = at_least_single(values), cast(indices, numpy.int64).reshape(flat)
    sums = ax.zeros((flat[0], area), terms.dtype, device=values.device)
    places = ax.where(indices < 0, area, indices)  # a negative one is as wrong as one past the end
    try:
        ax.add.at(sums, (counting(flat[0], values.device)[:, None], places), terms.reshape(flat))
    except IndexError:
        raise IndexError(f"{name} must lie in [0, {area}), for images of {size}") from None
    return cast(sums, values.dtype).reshape(*leading, *size)


@operator("nn.max_pool2d")
def MaxPoolWithIndices(
    x: OrderedImages,
    kernel_size: Pair,
    strides: Pair | None = None,
    pads: Pads = 0,
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    argmax_type: IndexDType = "int64",
) -> tuple[Array, Array]:
    """The maximum of each window of ([batch,] channel, height, width), and its index.

    An index counts through one image, row by row. The first of equal maxima is chosen.
    """
    options = kernel_size, strides, pads, dilation, ceil_mode
    _windows(x, *options)
    maxima, indices = max_pool2d(x, *options, return_indices=True)
    return maxima, cast(indices, argmax_type)


@operator("vjp")
def MaxPoolGradWithIndices(
    x: OrderedImages,
    grad: Ordered,
    argmax: Integers,
    kernel_size: Pair,
    strides: Pair | None = None,
    pads: Pads = 0,
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    argmax_type: IndexDType = "int64",
) -> Array:
    """The gradient of `MaxPoolWithIndices`: `grad`, added at `argmax`.

    `argmax` has a dtype of its own, so `argmax_type` changes nothing.
    """
    windows = _windows(x, kernel_size, strides, pads, dilation, ceil_mode)
    check_shape("grad", grad, *x.shape[:-2], *windows.counts)
    check_shape("argmax", argmax, *grad.shape)
    return _added_at(grad, argmax, windows.size, "argmax")


@operator("nn.max_pool2d")
def MaxPoolWithMask(
    x: OrderedImages,
    kernel_size: Pair,
    strides: Pair | None = None,
    pads: Pads = 0,
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    argmax_type: IndexDType = "int64",
) -> tuple[Array, Array]:
    """The maximum of each window, and a mask for `MaxPoolGradWithMask`.

    For n windows the mask is ([batch,] channel, kh * kw, 32 * (ceil(n / 16) + 1)). It is always
    int8, so `argmax_type` changes nothing.

    Inferred: `mask[..., i, j]` is 1 if element i of window j is its maximum, and otherwise 0. On
    Ascend, only the kernels know what the mask holds.
    """
    options = kernel_size, strides, pads, dilation, ceil_mode
    maxima, indices = MaxPoolWithIndices(x, *options)
    return maxima, _mask_of(indices, _windows(x, *options))


@operator("vjp")
def MaxPoolGradWithMask(
    x: OrderedImages,
    grad: Ordered,
    mask: Integers,
    kernel_size: Pair,
    strides: Pair | None = None,
    pads: Pads = 0,
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    argmax_type: IndexDType = "int64",
) -> Array:
    """The gradient of `MaxPoolWithMask`, from its mask. `argmax_type` changes nothing."""
    windows = _windows(x, kernel_size, strides, pads, dilation, ceil_mode)
    check_shape("grad", grad, *x.shape[:-2], *windows.counts)
    check_shape("mask", mask, *_mask_shape(x, windows))
    planes, counts = math.prod(x.shape[:-2]), windows.counts
    chosen = mask[..., : math.prod(counts)].reshape(planes, mask.shape[-2], *counts)
    patches = ax.where(chosen != 0, at_least_single(grad).reshape(planes, 1, *counts), 0)
    return cast(fold(ax, patches, windows), grad.dtype).reshape(x.shape)


@operator("nn.max_pool2d")
def FuncMaxPool2D(
    input: OrderedImages,
    kernel_size: Pair,
    stride: Pair | None = None,
    padding: Pads = 0,
    dilation: Pair = (1, 1),
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> tuple[Array, Array]:
    """The two results of `MaxPoolWithIndices` if `return_indices`, or else of `MaxPoolWithMask`."""
    options = kernel_size, stride, padding, dilation, ceil_mode
    maxima, indices = max_pool2d(input, *options, return_indices=True)
    return maxima, indices if return_indices else _mask_of(indices, _windows(input, *options))


@operator("nn.adaptive_max_pool1d")
def AdaptiveMaxPool1D(
    input: Annotated[Ordered, Rank(2, 3)], output_size: Ints
) -> tuple[Array, Array]:
    """Maxima over windows that cover ([batch,] channel, length), and their indices."""
    return adaptive_max_pool1d(input, adaptive_size(input, output_size, 1), return_indices=True)


@operator("nn.adaptive_max_pool2d")
def AdaptiveMaxPool2D(input: OrderedImages, output_size: Ints) -> tuple[Array, Array]:
    """Maxima over windows that cover ([batch,] channel, height, width), and their indices.

    In `output_size`, -1 keeps a length. An index counts through one image, row by row.
    """
    return adaptive_max_pool2d(input, adaptive_size(input, output_size, 2), return_indices=True)


@operator("nn.max_unpool2d")
def MaxUnpool2DExt(
    input: OrderedImages,
    indices: Integers,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    output_size: Ints | None = None,
) -> Array:
    """Zeros, with the maxima that a pool gave put back at their indices.

    Where an index is repeated, one value is kept, but each gets the gradient.
    """
    if output_size and len(output_size) > 2:
        if output_size[:-2] != input.shape[:-2]:
            raise ValueError(f"output_size {output_size} must start with {input.shape[:-2]}")
        output_size = output_size[-2:]
    values = ax.snapshot(input)
    result = max_unpool2d(values, indices, kernel_size, stride, padding, output_size or None)
    # These zeros carry the derivative, which an assignment would give only to the value kept.
    zeros = ax.where(ax.isfinite(values), input, 0) - ax.where(ax.isfinite(values), values, 0)
    return result + _added_at(zeros, indices, result.shape[-2:], "indices")
