"""The gradients of batch norms."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..decompositions.layers import inverse_deviation
from ..helpers import at_least_single, cast
from ._arrays import Floats, Tensor
from ._backward import masked
from ._batches import Batch, channel_axes, or_standard
from ._normalizing import (
    Channels,
    matching,
    norm_gradients,
    per_channel,
    second_gradients,
    typed_like,
)
from ._options import DataFormat, OutputMask, PositiveFraction
from ._rows import operator
from ._steps import check_shape


def _saved(
    name: str,
    dy: Any,
    x: Any,
    scale: Any,
    mean: Any,
    variance: Any,
    is_training: bool,
    eps: float,
    data_format: str,
) -> tuple[Any, ...]:
    """The arguments of `norm_gradients`. `name` is that of `dy`."""
    x, (axis, others) = at_least_single(x), channel_axes(x, data_format)
    scale, mean, variance = per_channel(
        x, axis, scale=scale, saved_mean=mean, saved_variance=variance
    )
    rstd, axes = inverse_deviation(variance, eps), others if is_training else None
    return matching(x, name, dy, *x.shape), x, scale, mean, rstd, axes


@operator("vjp")
def BatchNormGrad(
    dout: Floats,
    x: Batch,
    scale: Floats,
    saved_mean: Floats,
    saved_variance: Floats,
    reserve: Tensor,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """The gradients of `BatchNorm` for its input, scale and bias, from its last two outputs.

    `reserve` is cuDNN's workspace, and is not read. In training, a further derivative treats the
    saved statistics as functions of `x`.
    """
    options = is_training, epsilon, data_format
    saved = _saved("dout", dout, x, scale, saved_mean, saved_variance, *options)
    return typed_like(norm_gradients(*saved), x, scale, scale)


@operator("vjp")
def BatchNormGradGrad(
    x: Batch,
    dy: Floats,
    scale: Floats,
    saved_mean: Floats,
    saved_variance: Floats,
    dout_dx: Floats,
    dout_dscale: Floats,
    dout_dbias: Floats,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """The gradients of `BatchNormGrad` for `x`, `dy` and `scale`."""
    saved = _saved(
        "dy", dy, x, scale, saved_mean, saved_variance, is_training, epsilon, data_format
    )
    wide, axis = saved[1], channel_axes(x, data_format)[0]
    of_scale, of_bias = per_channel(wide, axis, dout_dscale=dout_dscale, dout_dbias=dout_dbias)
    cotangents = matching(wide, "dout_dx", dout_dx, *x.shape), of_scale, of_bias
    return typed_like(second_gradients(cotangents, *saved), x, dy, scale)


@operator("vjp")
def BatchNormGradWithAddAndActivation(
    dy: Floats,
    x: Batch,
    scale: Floats,
    saved_mean: Floats,
    saved_variance: Floats,
    reserve: Tensor,
    bias: Floats,
    y: Floats,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """The gradients of `BatchNormWithAddAndActivation` for `x`, `scale`, `bias` and `z`.

    Its result `y` shows where the ReLU was active, so `bias` is only checked.
    """
    for name, array, model in (("dy", dy, x), ("y", y, x), ("bias", bias, scale)):
        check_shape(name, array, *model.shape)
    dz = ax.where(y > 0, dy, dy.dtype.type(0))
    options = is_training, epsilon, data_format
    gradients = BatchNormGrad(dz, x, scale, saved_mean, saved_variance, reserve, *options)
    return *gradients, cast(dz, x.dtype)


@operator("vjp")
def BatchNormGradWithActivation(
    dy: Floats,
    x: Batch,
    scale: Floats,
    saved_mean: Floats,
    saved_variance: Floats,
    reserve: Tensor,
    bias: Floats,
    y: Floats,
    is_training: bool = False,
    epsilon: PositiveFraction = 1e-05,
    data_format: DataFormat = "NCHW",
) -> tuple[Array, ...]:
    """The gradients of `BatchNormWithActivation`, whose result is `y`, for `x`, scale and bias."""
    return BatchNormGradWithAddAndActivation(
        dy,
        x,
        scale,
        saved_mean,
        saved_variance,
        reserve,
        bias,
        y,
        is_training,
        epsilon,
        data_format,
    )[:3]


@operator("vjp")
def BatchNormGradExt(
    dout: Floats,
    input: Channels,
    weight: Floats | None = None,
    running_mean: Floats | None = None,
    running_var: Floats | None = None,
    saved_mean: Floats | None = None,
    saved_rstd: Floats | None = None,
    training: bool = False,
    eps: float = 1e-05,
    output_mask: OutputMask = (1, 1, 1),
) -> tuple[Array, ...]:
    """The gradients of `BatchNormExt` for its input, weight and bias, or zeros where masked.

    It reads the saved statistics in training, and otherwise the running ones.
    """
    x, others = at_least_single(input), channel_axes(input, "NCHW")[1]
    if weight is None:
        weight = ax.ones(x.shape[1], input.dtype, device=x.device)
    if training:
        mean, rstd = per_channel(x, 1, saved_mean=saved_mean, saved_rstd=saved_rstd)
        if mean is None or rstd is None:
            raise ValueError("saved_mean and saved_rstd are required in training")
    else:
        running = or_standard(x, running_mean=running_mean, running_var=running_var)
        mean, variance = per_channel(x, 1, **running)
        rstd = inverse_deviation(variance, eps)
    dy, (scale,) = matching(x, "dout", dout, *x.shape), per_channel(x, 1, weight=weight)
    gradients = norm_gradients(dy, x, scale, mean, rstd, others if training else None)
    return masked(typed_like(gradients, input, weight, weight), output_mask)
