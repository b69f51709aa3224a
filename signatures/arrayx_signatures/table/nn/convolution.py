"""Convolutions, and the patches that they work on."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.devices import CPU
from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from ...core.windows import Windows
from .._checks import check_choice
from ..decompositions import windows as formulas
from ..helpers import as_factor, at_least_single, cast, operand
from ._images import Sizes, as_given, images, per_axis, positive, sliding
from ._rows import rows
from ._windows import correlation, correlation_to_input


def _operands(
    name: str, x: Any, weight: Any, bias: Any, groups: int, is_transposed: bool
) -> tuple[Any, Any, Any]:
    """The three for a result of one dtype, with the bias ready to broadcast."""
    weight, bias = operand(weight), None if bias is None else operand(bias)
    if weight.ndim != x.ndim or 0 in weight.shape:
        raise ValueError(
            f"{name}: weight must have {x.ndim} dimensions, none empty, "
            f"but has shape {weight.shape}"
        )
    if len(weight) % groups:
        raise ValueError(
            f"{name}: groups={groups} does not divide the first axis of weight, "
            f"of shape {weight.shape}"
        )
    outputs, inputs = len(weight), weight.shape[1] * groups
    if is_transposed:
        outputs, inputs = inputs, outputs
    if x.shape[1] != inputs:
        raise ValueError(
            f"{name}: weight of shape {weight.shape} with groups={groups} needs {inputs} channels, "
            f"but input has {x.shape[1]}, in shape {x.shape}"
        )
    if bias is not None and bias.shape != (outputs,):
        raise ValueError(
            f"{name}: weight of shape {weight.shape} needs a bias of shape {(outputs,)}, "
            f"not {bias.shape}"
        )
    dtype = numpy.result_type(*[a.dtype for a in (x, weight, bias) if a is not None])
    if dtype.kind not in "iufcV":
        raise TypeError(f"{name}: input and weight must hold numbers, not {dtype}")
    if bias is not None:
        bias = cast(bias, dtype).reshape(outputs, *[1] * (x.ndim - 2))
    # A device's kernels take one dtype.
    return cast(x, dtype), (as_factor if x.device == CPU else cast)(weight, dtype), bias


def _same_windows(name: str, x: Any, weight: Any, stride: Sizes, dilation: Sizes) -> Windows:
    """An odd amount of padding has its extra element at the end."""
    size, kernel = x.shape[2:], weight.shape[2:]
    strides = per_axis(name, "stride", stride, len(size))
    if max(strides) > 1:
        raise ValueError(f"{name}: padding='same' needs a stride of 1, not {stride!r}")
    gaps = per_axis(name, "dilation", dilation, len(size))
    padding = tuple((taps - 1) * gap // 2 for taps, gap in zip(kernel, gaps, strict=True))
    return Windows(size, kernel, strides, padding, gaps, counts=size)


def _convolve(
    ndim: int,
    input: Any,
    weight: Any,
    bias: Any,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> Any:
    name = f"conv{ndim}d"
    (x, is_batched), groups = images(name, input, ndim), positive(name, "groups", groups)
    x, weight, bias = _operands(name, x, weight, bias, groups, is_transposed=False)
    if not isinstance(padding, str):
        windows = sliding(name, x.shape[2:], weight.shape[2:], stride, padding, dilation)
    elif padding == "same":
        windows = _same_windows(name, x, weight, stride, dilation)
    else:
        check_choice(name, "padding", padding, ("same", "valid"))
        windows = sliding(name, x.shape[2:], weight.shape[2:], stride, 0, dilation)
    y = correlation(x, weight, windows=tuple(windows), groups=groups)
    return as_given(y if bias is None else y + bias, is_batched)


def _convolve_transposed(
    ndim: int,
    input: Any,
    weight: Any,
    bias: Any,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
) -> Any:
    name = f"conv_transpose{ndim}d"
    (x, is_batched), groups = images(name, input, ndim), positive(name, "groups", groups)
    x, weight, bias = _operands(name, x, weight, bias, groups, is_transposed=True)
    counts, kernel = x.shape[2:], weight.shape[2:]
    strides, gaps = (
        per_axis(name, "stride", stride, ndim),
        per_axis(name, "dilation", dilation, ndim),
    )
    cuts = per_axis(name, "padding", padding, ndim, least=0)
    extras = per_axis(name, "output_padding", output_padding, ndim, least=0)
    if any(extras[k] >= max(strides[k], gaps[k]) for k in range(ndim)):
        raise ValueError(
            f"{name}: output_padding {extras} must be less than stride {strides} or dilation {gaps}"
        )
    size = tuple(
        (counts[k] - 1) * strides[k] + (kernel[k] - 1) * gaps[k] + 1 - 2 * cuts[k] + extras[k]
        for k in range(ndim)
    )
    if min(size) < 1:
        raise ValueError(
            f"{name}: padding {cuts} leaves no output, for input of shape {x.shape} "
            f"and weight of shape {weight.shape}"
        )
    windows = Windows(size, kernel, strides, cuts, gaps, counts)
    y = correlation_to_input(x, weight, windows=tuple(windows), groups=groups)
    return as_given(y if bias is None else y + bias, is_batched)


@rows.composite()
def conv1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate ([batch,] channel, length) with filters.

    `weight` is (filter, channel / groups, k). `padding` may be "same" or "valid".
    """
    return _convolve(1, input, weight, bias, stride, padding, dilation, groups)


@rows.composite()
def conv2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate ([batch,] channel, height, width) with filters.

    `weight` is (filter, channel / groups, kh, kw). `padding` may be "same" or "valid".
    """
    return _convolve(2, input, weight, bias, stride, padding, dilation, groups)


@rows.composite()
def conv3d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Array:
    """Cross-correlate ([batch,] channel, depth, height, width) with filters.

    `weight` is (filter, channel / groups, kd, kh, kw). `padding` may be "same" or "valid".
    """
    return _convolve(3, input, weight, bias, stride, padding, dilation, groups)


@rows.composite()
def conv_transpose1d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """The transpose of `conv1d`. `weight` is (channel, filter / groups, k)."""
    return _convolve_transposed(
        1, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


@rows.composite()
def conv_transpose2d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """The transpose of `conv2d`. `weight` is (channel, filter / groups, kh, kw)."""
    return _convolve_transposed(
        2, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


@rows.composite()
def conv_transpose3d(
    input: ArrayLike,
    weight: ArrayLike,
    bias: ArrayLike | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Array:
    """The transpose of `conv3d`. `weight` is (channel, filter / groups, kd, kh, kw)."""
    return _convolve_transposed(
        3, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


@rows.composite()
def unfold(
    input: ArrayLike, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Array:
    """The windows of ([batch,] channel, height, width), as ([batch,] channel * kh * kw, window)."""
    x, is_batched = images("unfold", input, 2)
    windows = sliding("unfold", x.shape[2:], kernel_size, stride, padding, dilation)
    patches = formulas.unfold(ax, x, windows)
    return as_given(patches.reshape(*patches.shape[:2], math.prod(windows.counts)), is_batched)


@rows.composite()
def fold(
    input: ArrayLike,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Array:
    """The transpose of `unfold`: images in which overlapping windows are added."""
    x, is_batched = images("fold", input, 1)
    size = per_axis("fold", "output_size", output_size, 2)
    windows = sliding("fold", size, kernel_size, stride, padding, dilation)
    taps, count = math.prod(windows.kernel), math.prod(windows.counts)
    if x.shape[1] % taps or x.shape[2] != count:
        raise ValueError(
            f"fold: kernel_size {windows.kernel} and output_size {size} need input of shape "
            f"([batch,] channel * {taps}, {count}), not {as_given(x, is_batched).shape}"
        )
    y = formulas.fold(ax, at_least_single(x).reshape(*x.shape[:2], *windows.counts), windows)
    return as_given(cast(y, x.dtype), is_batched)
