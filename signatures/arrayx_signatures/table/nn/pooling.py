"""Pools over windows of one size, and their inverses."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from ...core.windows import Windows
from ..helpers import cast, counting, inexact, operand
from ._images import Sizes, as_given, for_sums, images, per_axis, require_ordered, sliding
from ._rows import rows
from ._windows import window_max, window_sum


def _stride_of(stride: Any, kernel_size: Sizes) -> Any:
    return kernel_size if stride is None or numpy.size(stride) == 0 else stride


def _pooling_windows(
    name: str,
    x: Any,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Windows:
    stride = _stride_of(stride, kernel_size)
    windows = sliding(name, x.shape[2:], kernel_size, stride, padding, dilation, ceil_mode)
    if any(2 * cut > taps for cut, taps in zip(windows.padding, windows.kernel, strict=True)):
        raise ValueError(
            f"{name}: padding {windows.padding} is more than half of kernel_size {windows.kernel}"
        )
    for axis, size in enumerate(windows.size):
        if windows.dilation[axis] > size and not _taps_inside(windows, axis, 0).all():
            raise ValueError(
                f"{name}: with dilation {windows.dilation}, a window holds nothing but padding "
                f"in spatial shape {windows.size}"
            )
    return windows


def _taps_inside(windows: Windows, axis: int, margin: int) -> Any:
    """For each window along an axis, how many of its elements are within `margin` of the image."""
    starts = numpy.arange(windows.counts[axis]) * windows.stride[axis] - windows.padding[axis]
    taps = starts[:, None] + numpy.arange(windows.kernel[axis]) * windows.dilation[axis]
    return ((taps >= -margin) & (taps < windows.size[axis] + margin)).sum(1)


def _max_pool(
    name: str,
    ndim: int,
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
    return_indices: bool,
) -> Any:
    x, is_batched = images(name, input, ndim)
    require_ordered(name, x)
    windows = _pooling_windows(name, x, kernel_size, stride, padding, dilation, ceil_mode)
    values, indices = (as_given(y, is_batched) for y in window_max(x, windows=tuple(windows)))
    return (values, indices) if return_indices else values


def _avg_pool(
    name: str,
    ndim: int,
    input: Any,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor_override: int | None = None,
) -> Any:
    x, is_batched = images(name, input, ndim)
    windows = _pooling_windows(name, x, kernel_size, stride, padding, 1, ceil_mode)
    x, dtype = for_sums(x)
    divisor: Any
    if divisor_override is None:
        margins = windows.padding if count_include_pad else (0,) * ndim
        lengths = [_taps_inside(windows, axis, margins[axis]) for axis in range(ndim)]
        counts = functools.reduce(numpy.multiply.outer, lengths)
        divisor = int(counts.max()) if counts.min() == counts.max() else counts.astype(x.dtype)
    elif (divisor := operator.index(divisor_override)) == 0:
        raise ValueError(f"{name}: divisor_override must not be zero")
    return as_given(cast(window_sum(x, windows=tuple(windows)) / divisor, dtype), is_batched)


def _lp_pool(
    ndim: int,
    input: Any,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None,
    ceil_mode: bool,
) -> Any:
    name, power = f"lp_pool{ndim}d", float(norm_type)
    if power == 0:
        raise ValueError(f"{name}: norm_type must not be zero")
    if math.isinf(power):
        sign = math.copysign(1, power)
        signed = sign * abs(inexact(input))
        return sign * _max_pool(name, ndim, signed, kernel_size, stride, 0, 1, ceil_mode, False)
    x, dtype = for_sums(input)
    means = _avg_pool(name, ndim, x**power, kernel_size, stride, 0, ceil_mode, True)
    sums = means * math.prod(per_axis(name, "kernel_size", kernel_size, ndim))
    # The root has no slope at zero, where the gradient is taken to be zero.
    return cast(ax.where(sums == 0, 0, sums) ** (1 / power), dtype)


def _max_unpool(
    ndim: int,
    input: Any,
    indices: Any,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    output_size: Sizes | None,
) -> Any:
    name, input, indices = f"max_unpool{ndim}d", operand(input), operand(indices)
    x, is_batched = images(name, input, ndim)
    if indices.shape != input.shape:
        raise ValueError(f"{name}: indices has shape {indices.shape}, but input {input.shape}")
    if indices.dtype.kind not in "iu":
        raise TypeError(f"{name}: indices must be integers, not {indices.dtype}")
    kernel = per_axis(name, "kernel_size", kernel_size, ndim)
    strides = per_axis(name, "stride", _stride_of(stride, kernel), ndim)
    cuts = per_axis(name, "padding", padding, ndim, least=0)
    usual = tuple((x.shape[k + 2] - 1) * strides[k] + kernel[k] - 2 * cuts[k] for k in range(ndim))
    wanted: Any = usual if output_size is None else output_size
    size = per_axis(
        name, "output_size", wanted[2:] if numpy.size(wanted) == ndim + 2 else wanted, ndim
    )
    if any(abs(size[k] - usual[k]) >= strides[k] for k in range(ndim)):
        raise ValueError(
            f"{name}: output_size {size} must differ from {usual} by less than stride {strides}, "
            f"for input of shape {input.shape}"
        )
    flat, area = (len(x) * x.shape[1], math.prod(x.shape[2:])), math.prod(size)
    out = ax.zeros((flat[0], area), x.dtype, device=x.device)
    indices = cast(indices, numpy.int64).reshape(flat)
    places = ax.where(indices < 0, area, indices)  # a negative one is as wrong as one past the end
    try:
        out[counting(flat[0], x.device)[:, None], places] = x.reshape(flat)
    except IndexError:
        raise IndexError(
            f"{name}: indices must lie in [0, {area}), for output_size {size}"
        ) from None
    return as_given(out.reshape(*x.shape[:2], *size), is_batched)


@rows.composite()
def max_pool1d(
    input: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of ([batch,] channel, length).

    The last NaN, or else the first maximum, gives the index and takes the gradient.
    """
    return _max_pool(
        "max_pool1d", 1, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@rows.composite()
def max_pool2d(
    input: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of ([batch,] channel, height, width).

    The last NaN, or else the first maximum, gives the index and takes the gradient.
    """
    return _max_pool(
        "max_pool2d", 2, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@rows.composite()
def max_pool3d(
    input: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window of ([batch,] channel, depth, height, width).

    The last NaN, or else the first maximum, gives the index and takes the gradient.
    """
    return _max_pool(
        "max_pool3d", 3, input, kernel_size, stride, padding, dilation, ceil_mode, return_indices
    )


@rows.composite()
def avg_pool1d(
    input: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Array:
    """The mean of each window of ([batch,] channel, length)."""
    return _avg_pool(
        "avg_pool1d", 1, input, kernel_size, stride, padding, ceil_mode, count_include_pad
    )


@rows.composite()
def avg_pool2d(
    input: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each window of ([batch,] channel, height, width)."""
    return _avg_pool(
        "avg_pool2d",
        2,
        input,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


@rows.composite()
def avg_pool3d(
    input: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Array:
    """The mean of each window of ([batch,] channel, depth, height, width)."""
    return _avg_pool(
        "avg_pool3d",
        3,
        input,
        kernel_size,
        stride,
        padding,
        ceil_mode,
        count_include_pad,
        divisor_override,
    )


@rows.composite()
def lp_pool1d(
    input: ArrayLike,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Array:
    """The root of the sum of powers in each window of ([batch,] channel, length)."""
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


@rows.composite()
def lp_pool2d(
    input: ArrayLike,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Array:
    """The root of the sum of powers in each window of ([batch,] channel, height, width)."""
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


@rows.composite()
def lp_pool3d(
    input: ArrayLike,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Array:
    """The root of the sum of powers in each window of ([batch,] channel, depth, height, width)."""
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


@rows.composite()
def max_unpool1d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sizes | None = None,
) -> Array:
    """Zeros, with the values that `max_pool1d` gave put back at their indices."""
    return _max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


@rows.composite()
def max_unpool2d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sizes | None = None,
) -> Array:
    """Zeros, with the values that `max_pool2d` gave put back at their indices."""
    return _max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


@rows.composite()
def max_unpool3d(
    input: ArrayLike,
    indices: ArrayLike,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sizes | None = None,
) -> Array:
    """Zeros, with the values that `max_pool3d` gave put back at their indices."""
    return _max_unpool(3, input, indices, kernel_size, stride, padding, output_size)
