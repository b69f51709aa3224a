"""Normalisation, forward and backward. The statistics are taken in float32."""

from math import prod

import numpy as np

from ..dtypes import F32, widen
from ..status import TILING_ERROR, require
from .rules import expect, expect_dtype, kernel

MOST_GROUP_CHANNELS, MOST_CHANNELS = 8000, 240_000


def _expect_each(tensors, shape, dtype=None):
    for each in tensors:
        if each is not None:
            expect(each, shape, dtype)


def _wide(tensor, default, shape=None):
    if tensor is None:
        return np.float32(default)
    return widen(tensor).reshape(tensor.shape if shape is None else shape)


def _given(outs, results):
    return tuple(result for out, result in zip(outs, results, strict=True) if out is not None)


def _masked(mask, outs, results):
    return _given(outs, [y if wanted else None for y, wanted in zip(results, mask, strict=True)])


def _expect_gradients(mask, outs, x, shape):
    require(len(mask) == 3, "outputMask must have three flags")
    for wanted, out, expected in zip(mask, outs, (x.shape, shape, shape), strict=True):
        if wanted:
            require(out is not None, "an output that outputMask asks for is NULL")
            expect(out, expected)


def _sum(x, axes):
    return x.sum(axes, "f8", keepdims=True).astype(F32)


def _mean(x, axes):
    return _sum(x, axes) / prod(x.shape[axis] for axis in axes)


def _from_sums(x, axes):
    """The mean and variance of GroupNorm's kernels, and of BatchNorm's below 64 channels."""
    mean = _mean(x, axes)
    return mean, _mean(x * x, axes) - mean * mean


def _of_input(slopes, standard, rstd, axes, centres=True):
    level = slopes - _mean(slopes, axes) if centres else slopes
    return (level - standard * _mean(slopes * standard, axes)) * rstd


def _split_axes(x, shape):
    """The axes of the rows, those within a row, and the shape of a statistic."""
    rows = x.ndim - len(shape)
    require(shape and x.shape[rows:] == shape, f"the input does not end in {shape}")
    return tuple(range(rows)), tuple(range(rows, x.ndim)), x.shape[:rows] + (1,) * len(shape)


def _expect_weight(weight, x):
    if weight is not None and weight.dtype != F32:
        expect_dtype(weight, x.dtype)


@kernel("LayerNorm")
def layer_norm(x, shape, weight, bias, eps, out, *statistics):
    _, axes, per_row = _split_axes(x, tuple(shape))
    expect(out, x.shape, x.dtype)
    _expect_each(statistics, per_row)
    _expect_weight(weight, x)
    _expect_each([weight, bias], shape, None if weight is None else weight.dtype)

    def compute():
        mean = _mean(widen(x), axes)
        rstd = (_mean((widen(x) - mean) ** 2, axes) + eps) ** -0.5
        y = (widen(x) - mean) * rstd * _wide(weight, 1) + _wide(bias, 0)
        return y, *_given(statistics, (mean, rstd))

    return compute


@kernel("LayerNormBackward")
def layer_norm_backward(g, x, shape, mean, rstd, weight, bias, mask, *outs):
    rows, axes, per_row = _split_axes(x, tuple(shape))
    expect(g, x.shape, x.dtype)
    _expect_each([mean, rstd], per_row)
    _expect_each([weight, bias], shape)
    _expect_weight(weight, x)
    _expect_gradients(mask, outs, x, shape)

    def compute():
        standard = (widen(x) - widen(mean)) * widen(rstd)
        of_x = _of_input(widen(g) * _wide(weight, 1), standard, widen(rstd), axes)
        return _masked(mask, outs, (of_x, (widen(g) * standard).sum(rows), widen(g).sum(rows)))

    return compute


@kernel("RmsNorm")
def rms_norm(x, weight, eps, out, rstd_out):
    _, axes, per_row = _split_axes(x, weight.shape)
    require(eps >= 0, "epsilon is negative", TILING_ERROR)
    _expect_weight(weight, x)
    expect(out, x.shape, x.dtype)
    expect(rstd_out, per_row)

    def compute():
        rstd = (_mean(widen(x) ** 2, axes) + eps) ** -0.5
        return widen(x) * rstd * widen(weight), rstd

    return compute


@kernel("RmsNormGrad")
def rms_norm_backward(g, x, rstd, weight, of_x, of_weight):
    rows, axes, per_row = _split_axes(x, weight.shape)
    _expect_each([g, of_x], x.shape, x.dtype)
    _expect_weight(weight, x)
    expect(rstd, x.shape[: len(rows)])
    expect(of_weight, weight.shape)

    def compute():
        factor = rstd.reshape(per_row)
        standard, slopes = widen(x) * factor, widen(g) * widen(weight)
        return _of_input(slopes, standard, factor, axes, False), (widen(g) * standard).sum(rows)

    return compute


def _grouped_shape(x, batch, channels, length, groups):
    require(groups > 0 and channels % groups == 0, f"{channels} channels are not {groups} groups")
    require((batch, channels, length) == (*x.shape[:2], prod(x.shape[2:])), "N, C or HxW is wrong")
    return batch, groups, channels // groups, length


@kernel("GroupNorm")
def group_norm(x, weight, bias, batch, channels, length, groups, eps, out, *statistics):
    shape = _grouped_shape(x, batch, channels, length, groups)
    require(eps > 0, "eps must be positive")
    expect(out, x.shape, x.dtype)
    _expect_each([weight, bias], (channels,), x.dtype)
    _expect_each(statistics, (batch, groups), x.dtype)

    def compute():
        values, per_channel = widen(x).reshape(shape), (groups, -1, 1)
        mean, variance = _from_sums(values, (2, 3))
        rstd = (variance + eps) ** -0.5
        y = (values - mean) * rstd * _wide(weight, 1, per_channel) + _wide(bias, 0, per_channel)
        return y.reshape(x.shape), mean[..., 0, 0], rstd[..., 0, 0]

    return compute


@kernel("GroupNormBackward")
def group_norm_backward(g, x, mean, rstd, weight, batch, channels, length, groups, mask, *outs):
    shape = _grouped_shape(x, batch, channels, length, groups)
    require(shape[2] <= MOST_GROUP_CHANNELS and channels <= MOST_CHANNELS, "too many channels")
    expect(g, x.shape, x.dtype)
    _expect_each([mean, rstd], (batch, groups), x.dtype)
    _expect_each([weight, *outs[1:]], (channels,), x.dtype)
    _expect_gradients(mask, outs, x, (channels,))

    def compute():
        terms, factor = widen(g).reshape(shape), widen(rstd)[..., None, None]
        standard = (widen(x).reshape(shape) - widen(mean)[..., None, None]) * factor
        of_x = _of_input(terms * _wide(weight, 1, (groups, -1, 1)), standard, factor, (2, 3))
        sums = [_sum(each, (0, 3)).ravel() for each in (terms * standard, terms)]
        return _masked(mask, outs, (of_x.reshape(x.shape), *sums))

    return compute


def _channel_layout(x):
    """The axes that a statistic is taken over, and its shape."""
    return (0, *range(2, x.ndim)), (-1,) + (1,) * (x.ndim - 2)


@kernel("BatchNorm")
def batch_norm(x, weight, bias, old_mean, old_var, training, momentum, eps, out, *saved):
    """On Atlas A2 the second saved statistic is the variance, whatever its name says."""
    expect(out, x.shape, x.dtype)
    _expect_each([weight, bias, old_mean, old_var, *saved], x.shape[1:2])
    if training:
        require(all(each is not None for each in saved), "training needs both saved statistics")
        require(old_mean is None and old_var is None, "running statistics are not simulated")
    axes, shape = _channel_layout(x)

    def compute():
        known = _wide(old_mean, 0, shape), _wide(old_var, 1, shape)
        mean, variance = _from_sums(widen(x), axes) if training else known
        y = (widen(x) - mean) / np.sqrt(variance + eps) * _wide(weight, 1, shape)
        statistics = (mean.ravel(), variance.ravel()) if training else (None, None)
        return y + _wide(bias, 0, shape), *_given(saved, statistics)

    return compute


@kernel("BatchNormBackward")
def batch_norm_backward(g, x, weight, old_mean, old_var, mean, var, training, eps, mask, *outs):
    expect(g, x.shape, x.dtype)
    _expect_each([weight, old_mean, old_var, mean, var], x.shape[1:2])
    _expect_gradients(mask, outs, x, x.shape[1:2])
    (axes, shape), (mean, var) = (
        _channel_layout(x),
        (mean, var) if training else (old_mean, old_var),
    )

    def compute():
        rstd, slopes = (_wide(var, 1, shape) + eps) ** -0.5, widen(g) * _wide(weight, 1, shape)
        standard = (widen(x) - _wide(mean, 0, shape)) * rstd
        of_x = _of_input(slopes, standard, rstd, axes) if training else slopes * rstd
        sums = [_sum(each, axes).ravel() for each in (widen(g) * standard, widen(g))]
        return _masked(mask, outs, (of_x, *sums))

    return compute
