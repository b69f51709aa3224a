"""Batch normalisation, alone or fused with a sum and a ReLU."""

from __future__ import annotations

import math
from typing import Any

from ...core.hints import Array
from ...core.rows import Labels, ax
from ..decompositions.layers import affine, inverse_deviation
from ..helpers import at_least_single, cast
from ..nn import activations, norms
from ._arrays import Floats, floats, target, tensor
from ._batches import Batch, channel_axes, or_standard
from ._normalizing import Channels, normalized, per_channel
from ._options import DataFormat, Fraction, PositiveFraction
from ._rows import operator
from ._steps import check_shape

_TRAINS: Labels = {"writes": "mean", "writes_if": lambda given: given.get("is_training")}


def _running(is_written: bool, **statistics: Any) -> dict[str, Any]:
    convert = target if is_written else tensor
    return {name: floats(name, convert(name, x)) for name, x in statistics.items()}


def _forward(
    x: Any,
    parameters: dict[str, Any],
    running: dict[str, Any],
    is_training: bool,
    eps: float,
    momentum: float,
    data_format: str,
) -> tuple[Any, Any, Any]:
    """The result, and the mean and the variance that it used, in single precision at least."""
    x, (axis, others) = at_least_single(x), channel_axes(x, data_format)
    if is_training and not any(each.size for each in running.values()):
        running = {}  # empty arrays stand for none
    weight, bias, *known = per_channel(x, axis, **parameters, **running)
    if is_training:
        y, mean, variance = normalized(x, weight, bias, others, eps)
        if count := math.prod(x.shape[each] for each in others):
            unbiased = variance * (count / max(count - 1, 1))
            norms.update_running([*running.values()], momentum, mean, unbiased)
    else:
        mean, variance = map(ax.snapshot, known)
        factor = inverse_deviation(variance, eps)
        y = affine(x - mean, factor if weight is None else factor * weight, bias)
    return y, mean.reshape(-1), variance.reshape(-1)


def _five_outputs(
    x: Any, scale: Any, bias: Any, running: dict[str, Any], is_training: bool, *options: Any
) -> tuple[Any, ...]:
    """The result is not yet rounded."""
    parameters, running = {"scale": scale, "bias": bias}, _running(is_training, **running)
    y, *statistics = _forward(x, parameters, running, is_training, *options)
    return y, *[cast(each, scale.dtype) for each in statistics] * 2


@operator("nn.batch_norm", **_TRAINS)
def BatchNorm(
    input_x: Batch,
    scale: Floats,
    bias: Floats,
    mean: Any,
    variance: Any,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    momentum: Fraction = 0.1,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """Normalise each channel, by `mean` and `variance`, or in training by the batch's own.

    It returns the result, the mean and the biased variance that it used, and those two again for
    `BatchNormGrad`. No statistic has a gradient. Training writes to `mean` and `variance`, moving
    them the fraction `momentum` of the way to the batch's mean and unbiased variance.
    """
    running, options = {"mean": mean, "variance": variance}, (epsilon, momentum, data_format)
    y, *saved = _five_outputs(input_x, scale, bias, running, is_training, *options)
    return cast(y, input_x.dtype), *saved


@operator("nn.batch_norm nn.relu", **_TRAINS)
def BatchNormWithActivation(
    x: Batch,
    scale: Floats,
    bias: Floats,
    mean: Any,
    var: Any,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    momentum: Fraction = 0.1,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """`BatchNorm`, with `ReLU` applied to its result.

    Inferred: the outputs after the first are those of `BatchNorm`. MindSpore has this operator only
    as a fusion for GPUs.
    """
    running, options = {"mean": mean, "var": var}, (epsilon, momentum, data_format)
    y, *saved = _five_outputs(x, scale, bias, running, is_training, *options)
    return cast(activations.relu(y), x.dtype), *saved


@operator("nn.batch_norm nn.relu", **_TRAINS)
def BatchNormWithAddAndActivation(
    x: Batch,
    scale: Floats,
    bias: Floats,
    mean: Any,
    var: Any,
    z: Floats,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    momentum: Fraction = 0.1,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """`BatchNorm`, with `z` added to its result, and then `ReLU` applied.

    Inferred: the outputs after the first are those of `BatchNorm`. MindSpore has this operator only
    as a fusion for GPUs.
    """
    check_shape("z", z, *x.shape)
    running, options = {"mean": mean, "var": var}, (epsilon, momentum, data_format)
    y, *saved = _five_outputs(x, scale, bias, running, is_training, *options)
    return cast(activations.relu(y + z), x.dtype), *saved


@operator("nn.batch_norm", writes="running_mean", writes_if=lambda given: given.get("training"))
def BatchNormExt(
    input: Channels,
    weight: Floats | None = None,
    bias: Floats | None = None,
    running_mean: Any = None,
    runnning_var: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    epsilon: float = 1e-05,
) -> tuple[Array, Array, Array]:
    """`BatchNorm` of (N, C, ...): the result, the mean, and 1 / sqrt(variance + epsilon).

    Inferred: running statistics that are None are 0 and 1. Outside training, the last two outputs
    come from the running statistics.
    """
    running = or_standard(input, running_mean=running_mean, runnning_var=runnning_var)
    parameters, running = {"weight": weight, "bias": bias}, _running(training, **running)
    y, mean, variance = _forward(input, parameters, running, training, epsilon, momentum, "NCHW")
    dtype = (input if weight is None else weight).dtype
    rstd = inverse_deviation(variance, epsilon)
    return cast(y, input.dtype), cast(mean, dtype), cast(rstd, dtype)
