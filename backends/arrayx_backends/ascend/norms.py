"""Normalisation layers and their pullbacks, which run the layer again for its statistics.

A norm without a positive `eps` is declined: some operators refuse it, and `zero_where_unused`
makes rows whose variance is zero.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from .elementwise import add, subtract
from .kernels import MAX_RANK, NARROW, bind, cast
from .masks import reduced_shape, zero_where_unused
from .operators import Operator, Tensor

Outs = tuple[Tensor, ...]

MIN_EPS = float(numpy.finfo(numpy.float32).tiny)
MIN_FLOAT16_EPS = float(numpy.finfo(numpy.float16).max) ** -2
MAX_GROUP_CHANNELS, MAX_CHANNELS = 8_000, 240_000

_mean = Operator("Mean", "tensor ints bool dtype tensor")


def _bind(name: str, operator: str, parameters: str, call: Callable[..., Any]) -> Operator:
    def checked(*arguments: Any, eps: float, **options: Any) -> Any:
        return call(*arguments, eps=float(eps), **options) if eps >= MIN_EPS else NotImplemented

    return bind(name, operator, parameters, NARROW, checked)


def _minus(x: Tensor, y: Tensor) -> Tensor:
    subtract(x, y, 1.0, difference := x.new())
    return difference


def _first(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    return x._replace(shape=reduced_shape(x, axes))


def _shifted(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Less its first element along `axes`, as a small variance magnifies the mean's rounding error.

    Half precision has digits to spare in the operators' float32, and is left as it is.
    """
    return _minus(x, _first(x, axes)) if x.dtype == numpy.float32 else x


# Over the last axes


def _last_axes(x: Tensor, weight: Tensor) -> tuple[int, ...]:
    return tuple(range(len(x.shape) - len(weight.shape), len(x.shape)))


def _statistic(x: Tensor, weight: Tensor) -> Tensor:
    return x.new(reduced_shape(x, _last_axes(x, weight)), numpy.float32)


def _layer_norm(
    op: Operator, x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, eps: float
) -> None:
    op(_shifted(x, _last_axes(x, weight)), weight.shape, weight, bias, eps, out, None, None)


def _layer_norm_pullback(
    op: Operator, g: Tensor, x: Tensor, weight: Tensor, outs: Outs, eps: float, learns: bool
) -> None:
    axes = _last_axes(x, weight)
    x = _shifted(zero_where_unused(x, g, axes), axes)
    mean, rstd = _statistic(x, weight), _statistic(x, weight)
    _layer_norm_op(x, weight.shape, weight, weight, eps, outs[0], mean, rstd)
    op(g, x, weight.shape, mean, rstd, weight, weight, (True, learns, learns), *outs)


def _rms_norm(op: Operator, x: Tensor, weight: Tensor, out: Tensor, eps: float) -> None:
    op(x, weight, eps, out, _statistic(x, weight))


def _rms_norm_pullback(
    op: Operator, g: Tensor, x: Tensor, weight: Tensor, outs: Outs, eps: float, learns: bool
) -> Any:
    of_x, of_weight = outs
    if len(weight.shape) == MAX_RANK:
        return NotImplemented
    if x.shape == weight.shape:  # it needs an axis of rows
        g, x, of_x = (
            t._replace(shape=(1, *t.shape), strides=(0, *t.strides)) for t in (g, x, of_x)
        )
    x, rstd = zero_where_unused(x, g, _last_axes(x, weight)), _statistic(x, weight)
    _rms_norm_op(x, weight, eps, of_x, rstd)
    single = of_weight if of_weight.dtype == rstd.dtype else of_weight.new(dtype=rstd.dtype)
    op(g, x, rstd.reshaped(x.shape[: -len(weight.shape)]), weight, of_x, single)
    return cast(single, of_weight.dtype, of_weight) if learns and single is not of_weight else None


_layer_norm_op = _bind(
    "nn.layer_norm",
    "LayerNorm",
    "tensor ints tensor tensor double tensor tensor tensor",
    _layer_norm,
)
_bind(
    "nn.layer_norm_pullback",
    "LayerNormBackward",
    "tensor tensor ints tensor tensor tensor tensor bools tensor tensor tensor",
    _layer_norm_pullback,
)
_rms_norm_op = _bind("nn.rms_norm", "RmsNorm", "tensor tensor double tensor tensor", _rms_norm)
_bind("nn.rms_norm_pullback", "RmsNormGrad", "tensor " * 6, _rms_norm_pullback)

# By channel, of (batch, channel, position). These operators take the variance as the mean square
# less the squared mean, which is only accurate near zero, so they get centred values.


def _centred(x: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, Tensor]:
    """The centred values, and the mean of `_shifted(x)`."""
    x = _shifted(x, axes)
    _mean(x, axes, True, x.dtype, mean := x.new(reduced_shape(x, axes)))
    return _minus(x, mean), mean


def _in_groups(x: Tensor, groups: int) -> Tensor:
    (batch, channels, length), (step, across, along) = x.shape, x.strides
    size = channels // groups
    return x._replace(
        shape=(batch, groups, size, length), strides=(step, size * across, across, along)
    )


def _group_norm(
    op: Operator, x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, groups: int, eps: float
) -> None:
    centred = _centred(_in_groups(x, groups), (2, 3))[0].reshaped(x.shape)
    mean = x.new((x.shape[0], groups))
    op(centred, weight, bias, *x.shape, groups, eps, out, mean, mean.new())


def _group_norm_pullback(
    op: Operator,
    g: Tensor,
    x: Tensor,
    weight: Tensor,
    outs: Outs,
    groups: int,
    eps: float,
    learns: bool,
) -> Any:
    batch, channels, _ = x.shape
    may_overflow = x.dtype == numpy.float16 and eps < MIN_FLOAT16_EPS  # rstd has the dtype of x
    if channels > min(MAX_CHANNELS, MAX_GROUP_CHANNELS * groups) or may_overflow:
        return NotImplemented
    used = zero_where_unused(_in_groups(x, groups), _in_groups(g, groups), (2, 3))
    x = _centred(used, (2, 3))[0].reshaped(x.shape)
    mean, rstd = x.new((batch, groups)), x.new((batch, groups))
    _group_norm_op(x, weight, weight, *x.shape, groups, eps, outs[0], mean, rstd)
    return op(g, x, mean, rstd, weight, *x.shape, groups, (True, learns, learns), *outs)


def _batch_norm(
    op: Operator, x: Tensor, weight: Tensor, bias: Tensor, outs: Outs, eps: float
) -> None:
    out, mean, variance = outs
    centred, rough = _centred(x, (0, 2))
    op(centred, weight, bias, None, None, True, 0.0, eps, out, mean, variance)
    mean = mean.reshaped(rough.shape)
    add(mean, rough, 1.0, mean)
    if x.dtype == numpy.float32:
        add(mean, _first(x, (0, 2)), 1.0, mean)


def _batch_norm_pullback(
    op: Operator, g: Tensor, x: Tensor, weight: Tensor, outs: Outs, eps: float, learns: bool
) -> None:
    x, _ = _centred(zero_where_unused(x, g, (0, 2)), (0, 2))
    # On Atlas A2, what both operators call saveInvstd is the variance.
    mean, variance = weight.new(dtype=numpy.float32), weight.new(dtype=numpy.float32)
    _batch_norm_op(x, weight, weight, None, None, True, 0.0, eps, outs[0], mean, variance)
    op(g, x, weight, None, None, mean, variance, True, eps, (True, learns, learns), *outs)


def _batch_norm_by(
    op: Operator, x: Tensor, weight: Tensor, bias: Tensor, *others: Tensor, eps: float
) -> None:
    mean, variance, out = others
    op(x, weight, bias, mean, variance, False, 0.0, eps, out, mean.new(), mean.new())


_group_norm_op = _bind(
    "nn.group_norm",
    "GroupNorm",
    "tensor " * 3 + "int64_t " * 4 + "double tensor tensor tensor",
    _group_norm,
)
_bind(
    "nn.group_norm_pullback",
    "GroupNormBackward",
    "tensor " * 5 + "int64_t " * 4 + "bools tensor tensor tensor",
    _group_norm_pullback,
)
_BATCH_NORM = "tensor " * 5 + "bool double double tensor tensor tensor"
_batch_norm_op = _bind("nn.batch_norm", "BatchNorm", _BATCH_NORM, _batch_norm)
_bind(
    "nn.batch_norm_pullback",
    "BatchNormBackward",
    "tensor " * 7 + "bool double bools tensor tensor tensor",
    _batch_norm_pullback,
)
_bind("nn.batch_norm_by", "BatchNorm", _BATCH_NORM, _batch_norm_by)
