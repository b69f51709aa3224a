"""Convolution and pooling, one window at a time."""

from math import prod

import numpy as np

from ..dtypes import BF16, F32, widen
from ..status import require
from .linalg import KEEP_DTYPE, USE_FP16, USE_HF32, cube_operand
from .rules import expect, expect_dtype, kernel

LONGEST_REACH, LONGEST_STRIDE, MOST_GROUPS = 255, 63, 65535


def _windows(size, taps, stride, padding, dilation, ceil_mode=False):
    """For each axis and window, the positions that it covers, padding included."""
    axes = []
    for n, k, step, pad, gap in zip(size, taps, stride, padding, dilation, strict=True):
        require(min(k, step, gap) > 0 and pad >= 0, "a window's setting is out of range")
        room = n + 2 * pad - gap * (k - 1) - 1
        count = (-(-room // step) if ceil_mode else room // step) + 1
        starts = [i * step - pad for i in range(count)]
        starts = [start for start in starts if start < n or not ceil_mode]
        require(starts, "the output would be empty")
        axes.append([start + gap * np.arange(k) for start in starts])
    return axes


def _each_window(axes, size):
    """Keys of the window's place in the output, and of its real elements in kernel and image."""
    for place in np.ndindex(*map(len, axes)):
        covered = [axis[i] for axis, i in zip(axes, place, strict=True)]
        inside = [np.flatnonzero((x >= 0) & (x < n)) for x, n in zip(covered, size, strict=True)]
        elements = [x[taps] for x, taps in zip(covered, inside, strict=True)]
        yield (..., *place), (..., *np.ix_(*inside)), (..., *np.ix_(*elements))


def _convolution_windows(x, weight, y, stride, padding, dilation, is_transposed, groups, math_type):
    require(not is_transposed, "the simulator has no transposed form")
    require(x.ndim == weight.ndim, "input and weight differ in rank")
    require({len(stride), len(padding), len(dilation)} == {x.ndim - 2}, "wrong number of settings")
    require(max(*weight.shape[2:], *padding, *dilation) <= LONGEST_REACH, "a setting is too large")
    require(x.ndim < 5 or max(stride[1:]) <= LONGEST_STRIDE, "the stride is too large")
    require(1 <= groups <= MOST_GROUPS and len(weight) % groups == 0, "groups is wrong")
    require(groups * weight.shape[1] == x.shape[1], "the channels do not match")
    require(KEEP_DTYPE <= math_type <= USE_HF32, f"there is no cubeMathType {math_type}")
    require(math_type != USE_FP16 or x.dtype != BF16, "cubeMathType 2 does not take bfloat16")
    expect_dtype(weight, x.dtype)
    axes = _windows(x.shape[2:], weight.shape[2:], stride, padding, dilation)
    expect(y, (len(x), len(weight), *map(len, axes)), x.dtype)
    return axes


def _patch(x, weight, taps, elements, groups):
    """(image, group, channel * tap), with zeros for padding."""
    patch = np.zeros(x.shape[:2] + weight.shape[2:], F32)
    patch[taps] = x[elements]
    return patch.reshape(len(x), groups, -1)


@kernel("Convolution")
def convolution(
    x, weight, bias, stride, padding, dilation, is_transposed, _, groups, out, math_type
):
    axes = _convolution_windows(
        x, weight, out, stride, padding, dilation, is_transposed, groups, math_type
    )
    require(math_type != KEEP_DTYPE or x.dtype != F32, "cubeMathType 0 does not take float32")
    if bias is not None:
        expect(bias, weight.shape[:1], x.dtype)

    def compute():
        image, filters = (cube_operand(a, x.dtype, math_type) for a in (x, weight))
        filters, result = (
            filters.reshape(groups, len(weight) // groups, -1),
            np.empty(out.shape, F32),
        )
        for place, taps, elements in _each_window(axes, x.shape[2:]):
            sums = np.einsum("ngk,gfk->ngf", _patch(image, weight, taps, elements, groups), filters)
            result[place] = sums.reshape(len(x), -1) + (0 if bias is None else widen(bias))
        return result

    return compute


@kernel("ConvolutionBackward")
def convolution_backward(
    y,
    x,
    weight,
    bias_sizes,
    stride,
    padding,
    dilation,
    is_transposed,
    output_padding,
    groups,
    mask,
    math_type,
    to_input,
    to_weight,
    to_bias,
):
    axes = _convolution_windows(
        x, weight, y, stride, padding, dilation, is_transposed, groups, math_type
    )
    require(tuple(bias_sizes) == weight.shape[:1], "biasSizes is wrong")
    require(tuple(output_padding) == (0,) * len(axes), "outputPadding must be zeros")
    require(len(mask) == 3 and (to_bias is not None or not mask[2]), "outputMask is wrong")
    expect(to_input, x.shape, x.dtype)
    expect(to_weight, weight.shape, x.dtype)

    def compute():
        slopes, image, filters = (cube_operand(a, x.dtype, math_type) for a in (y, x, weight))
        filters = filters.reshape(groups, len(weight) // groups, -1)
        of_image, of_filters = np.zeros(x.shape, F32), np.zeros(filters.shape, F32)
        for place, taps, elements in _each_window(axes, x.shape[2:]):
            slope = slopes[place].reshape(len(x), groups, -1)
            if mask[0]:
                patch = np.einsum("ngf,gfk->ngk", slope, filters)
                of_image[elements] += patch.reshape(x.shape[:2] + weight.shape[2:])[taps]
            if mask[1]:
                of_filters += np.einsum(
                    "ngf,ngk->gfk", slope, _patch(image, weight, taps, elements, groups)
                )
        results = of_image, of_filters.reshape(weight.shape), slopes.sum((0, *range(2, y.ndim)))
        wanted = tuple(
            result if asked else None for result, asked in zip(results, mask, strict=True)
        )
        return wanted[:2] if to_bias is None else wanted

    return compute


def _pool_windows(x, y, taps, stride, padding, ceil_mode, dilation=(1,)):
    settings = taps, stride or taps, padding, dilation
    require(all(len(each) in (1, 3) for each in settings), "a setting needs 1 or 3 values")
    taps, stride, padding, dilation = (np.broadcast_to(each, 3) for each in settings)
    require((dilation == 1).all(), "only a dilation of 1 is supported")
    require((padding <= taps // 2).all(), "the padding is more than half of the kernel")
    axes = _windows(x.shape[-3:], taps, stride, padding, dilation, ceil_mode)
    expect(y, (*x.shape[:-3], *map(len, axes)), x.dtype)
    return axes


@kernel("MaxPool3dWithArgmax")
def max_pool(x, taps, stride, padding, dilation, ceil_mode, out, indices):
    axes = _pool_windows(x, out, taps, stride, padding, ceil_mode, dilation)
    expect(indices, out.shape)

    def compute():
        values, size = widen(x), x.shape[-3:]
        best, found = np.empty(out.shape, F32), np.empty(out.shape, np.int32)
        positions = np.arange(prod(size)).reshape(size)
        for place, _, elements in _each_window(axes, size):
            window = values[elements].reshape(*x.shape[:-3], -1)
            # CANN does not say what ties and NaN give. These are the answers of PyTorch.
            last_nan = window.shape[-1] - 1 - window[..., ::-1].argmax(-1)
            best[place] = window.max(-1)
            chosen = np.where(np.isnan(best[place]), last_nan, window.argmax(-1))
            found[place] = positions[elements].ravel()[chosen]
        return best, found

    return compute


@kernel("MaxPool3dWithArgmaxBackward")
def max_pool_backward(y, x, indices, taps, stride, padding, dilation, ceil_mode, out):
    _pool_windows(x, y, taps, stride, padding, ceil_mode, dilation)
    expect(indices, y.shape)
    expect(out, x.shape, x.dtype)

    def compute():
        result = np.zeros(x.shape, F32)
        for plane in np.ndindex(x.shape[:-3]):
            np.add.at(result[plane].reshape(-1), indices[plane], widen(y[plane]))
        return result

    return compute


def _averaged_windows(x, y, taps, stride, padding, ceil_mode, counts_padding, divisor):
    """The keys of each window in the output and in the image, and its divisor."""
    axes, size = _pool_windows(x, y, taps, stride, padding, ceil_mode), x.shape[-3:]
    margins = np.broadcast_to(padding, 3) * counts_padding
    windows = []
    for place, _, elements in _each_window(axes, size):
        spans = zip(axes, place[1:], size, margins, strict=True)
        count = prod(int(((axis[i] >= -m) & (axis[i] < n + m)).sum()) for axis, i, n, m in spans)
        windows.append((place, elements, divisor or count))
    return windows


@kernel("AvgPool3d")
def avg_pool(x, *arguments):
    *settings, out = arguments
    windows = _averaged_windows(x, out, *settings)
    require(np.less_equal(settings[0], x.shape[-3:]).all(), "the kernel is longer than the input")

    def compute():
        result = np.empty(out.shape, F32)
        for place, elements, divisor in windows:
            result[place] = widen(x[elements]).sum((-3, -2, -1)) / divisor
        return result

    return compute


@kernel("AvgPool3dBackward")
def avg_pool_backward(y, x, *arguments):
    *settings, out = arguments
    windows = _averaged_windows(x, y, *settings)
    expect(out, x.shape, x.dtype)

    def compute():
        result = np.zeros(x.shape, F32)
        for place, elements, divisor in windows:
            result[elements] += widen(y[place])[..., None, None, None] / divisor
        return result

    return compute
