"""Layer and group normalisation, and their gradients.

The statistics that a norm returns have no gradient. A further derivative of a backward operator
treats them as functions of `x`.
"""

from __future__ import annotations

import math
from typing import Any

from ...core.hints import Array
from ..decompositions.layers import affine, inverse_deviation
from ..helpers import at_least_single, cast
from ._arrays import Features, Floats
from ._backward import masked
from ._dtypes import FLOAT32
from ._normalizing import (
    Axes,
    Channels,
    matching,
    norm_gradients,
    normalized,
    per_channel,
    second_gradients,
    typed_like,
)
from ._options import Ints, OutputMask
from ._rows import operator
from ._steps import axis_in, check_shape

EPSILON = 1e-7
"""What the gradients of `LayerNorm` add to the variance, since they are not told its own."""


def _axes_from(name: str, first: int, x: Any) -> Axes:
    return tuple(range(axis_in(name, first, x.ndim), x.ndim))


def _parameters(x: Any, first: int, /, **arrays: Any) -> list[Any]:
    shape = x.shape[axis_in("begin_params_axis", first, x.ndim) :]
    return [matching(x, name, array, *shape) for name, array in arrays.items()]


def _first_axis(x: Any, normalized_shape: tuple[int, ...]) -> int:
    if not normalized_shape or x.shape[-len(normalized_shape) :] != normalized_shape:
        raise ValueError(
            f"normalized_shape must end the shape {x.shape}, not be {normalized_shape}"
        )
    return x.ndim - len(normalized_shape)


def _forward(
    input: Any, norm_axis: int, params_axis: int, eps: float, /, **parameters: Any
) -> tuple[Any, Any, Any]:
    """The result, and the mean and the variance in single precision at least."""
    x = at_least_single(input)
    axes = _axes_from("begin_norm_axis", norm_axis, x)
    weight, bias = _parameters(x, params_axis, **parameters)
    if params_axis % x.ndim == axes[0]:
        y, mean, variance = normalized(x, weight, bias, axes, eps)
    else:
        standard, mean, variance = normalized(x, None, None, axes, eps)
        y = affine(standard, weight, bias)
    return cast(y, input.dtype), mean, variance


@operator("nn.layer_norm")
def LayerNorm(
    input_x: Features,
    gamma: Floats,
    beta: Floats,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
    epsilon: float = 1e-07,
) -> tuple[Array, Array, Array]:
    """Normalise over the axes from `begin_norm_axis`: the result, the mean and the variance.

    `gamma` and `beta` have the axes from `begin_params_axis`. The statistics are float32, keep
    their axes and have no gradient.
    """
    options = begin_norm_axis, begin_params_axis, epsilon
    y, mean, variance = _forward(input_x, *options, gamma=gamma, beta=beta)
    return y, cast(mean, FLOAT32), cast(variance, FLOAT32)


@operator("nn.layer_norm")
def LayerNormV3(
    input_x: Features,
    gamma: Floats,
    beta: Floats,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
    epsilon: float = 1e-07,
) -> tuple[Array, Array, Array]:
    """`LayerNorm`, with 1 / sqrt(variance + epsilon) last, and statistics in `gamma`'s dtype."""
    options = begin_norm_axis, begin_params_axis, epsilon
    y, mean, variance = _forward(input_x, *options, gamma=gamma, beta=beta)
    return y, cast(mean, gamma.dtype), cast(inverse_deviation(variance, epsilon), gamma.dtype)


@operator("nn.layer_norm")
def LayerNormExt(
    input: Features,
    normalized_shape: Ints,
    weight: Floats | None = None,
    bias: Floats | None = None,
    eps: float = 1e-05,
) -> tuple[Array, Array, Array]:
    """Normalise over the last axes: the result, the mean, and 1 / sqrt(variance + eps).

    The statistics are float32, keep their axes and have no gradient.
    """
    first = _first_axis(input, normalized_shape)
    y, mean, variance = _forward(input, first, first, eps, weight=weight, bias=bias)
    return y, cast(mean, FLOAT32), cast(inverse_deviation(variance, eps), FLOAT32)


def _statistic(name: str, saved: Any, x: Any, axes: Axes) -> Any:
    """With its axes kept, whether or not it came with them."""
    shape = x.shape[: axes[0]] + (1,) * len(axes)
    if saved.shape != shape[: axes[0]]:
        check_shape(name, saved, *shape)
    return cast(saved, x.dtype).reshape(shape)


def _saved(
    x: Any, dy: Any, spread: Any, mean: Any, gamma: Any, norm_axis: int, params_axis: int
) -> tuple[Any, ...]:
    """The arguments of `norm_gradients`, if `spread` is the inverse deviation."""
    x, axes = at_least_single(x), _axes_from("begin_norm_axis", norm_axis, x)
    (gamma,), dy = _parameters(x, params_axis, gamma=gamma), matching(x, "dy", dy, *x.shape)
    mean, spread = _statistic("mean", mean, x, axes), _statistic("variance", spread, x, axes)
    return dy, x, gamma, mean, spread, axes


@operator("vjp")
def LayerNormGrad(
    x: Features,
    dy: Floats,
    variance: Floats,
    mean: Floats,
    gamma: Floats,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
) -> tuple[Array, ...]:
    """The gradients of `LayerNorm` for its input, gamma and beta, with an epsilon of 1e-7."""
    rstd = inverse_deviation(at_least_single(variance), EPSILON)
    saved = _saved(x, dy, rstd, mean, gamma, begin_norm_axis, begin_params_axis)
    return typed_like(norm_gradients(*saved, recentres=True), x, gamma, gamma)


@operator("vjp")
def LayerNormGradGrad(
    x: Features,
    dy: Floats,
    variance: Floats,
    mean: Floats,
    gamma: Floats,
    d_dx: Floats,
    d_dg: Floats,
    d_db: Floats,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
) -> tuple[Array, ...]:
    """The gradients of `LayerNormGrad` for `x`, `dy` and `gamma`."""
    rstd = inverse_deviation(at_least_single(variance), EPSILON)
    saved = _saved(x, dy, rstd, mean, gamma, begin_norm_axis, begin_params_axis)
    of_gamma, of_beta = _parameters(saved[1], begin_params_axis, d_dg=d_dg, d_db=d_db)
    cotangents = matching(saved[1], "d_dx", d_dx, *x.shape), of_gamma, of_beta
    return typed_like(second_gradients(cotangents, *saved), x, dy, gamma)


@operator("vjp")
def LayerNormGradV3(
    x: Features,
    dy: Floats,
    variance: Floats,
    mean: Floats,
    gamma: Floats,
    begin_norm_axis: int = 1,
    begin_params_axis: int = 1,
) -> tuple[Array, ...]:
    """The gradients of `LayerNormV3`. `variance` is its last output, the inverse deviation."""
    saved = _saved(x, dy, variance, mean, gamma, begin_norm_axis, begin_params_axis)
    return typed_like(norm_gradients(*saved), x, gamma, gamma)


@operator("vjp")
def LayerNormGradExt(
    dy: Floats,
    x: Features,
    normalized_shape: Ints,
    mean: Floats,
    variance: Floats,
    gamma: Floats,
    beta: Floats,
    output_mask: OutputMask = (1, 1, 1),
) -> tuple[Array, ...]:
    """The gradients of `LayerNormExt` for its input, weight and bias, or zeros where masked.

    `variance` is its last output, the inverse deviation.
    """
    first = _first_axis(x, normalized_shape)
    check_shape("beta", beta, *normalized_shape)
    gradients = norm_gradients(*_saved(x, dy, variance, mean, gamma, first, first))
    return masked(typed_like(gradients, x, gamma, beta), output_mask)


def _check_groups(x: Any, groups: int) -> None:
    if groups < 1 or x.shape[1] % groups:
        raise ValueError(f"num_groups must divide the {x.shape[1]} channels, not be {groups}")


@operator("nn.group_norm")
def GroupNorm(
    input: Channels,
    num_groups: int,
    weight: Floats | None = None,
    bias: Floats | None = None,
    eps: float = 1e-05,
) -> tuple[Array, Array, Array]:
    """Normalise groups of channels: the result, the mean, and 1 / sqrt(variance + eps).

    The input has shape (N, C, ...). The statistics have shape (N, num_groups), and no gradient.
    """
    _check_groups(input, num_groups)
    x, dtype, shape = at_least_single(input), input.dtype, (len(input), num_groups)
    weight, bias = per_channel(x, 1, weight=weight, bias=bias)
    y, mean, variance = normalized(x, weight, bias, tuple(range(1, x.ndim)), eps, num_groups)
    rstd = inverse_deviation(variance, eps)
    return cast(y, dtype), cast(mean, dtype).reshape(shape), cast(rstd, dtype).reshape(shape)


@operator("vjp")
def GroupNormGrad(
    dy: Floats,
    x: Channels,
    mean: Floats,
    rstd: Floats,
    gamma_opt: Floats,
    num_groups: int,
    dx_is_require: bool = True,
    dgamma_is_require: bool = True,
    dbeta_is_require: bool = True,
) -> tuple[Array, ...]:
    """The gradients of `GroupNorm` for its input, weight and bias.

    The flags only say which may be skipped, and change nothing: as on MindSpore's CPU, none is.
    """
    _check_groups(x, num_groups)
    shape = len(x), num_groups, x.shape[1] // num_groups, math.prod(x.shape[2:])
    grouped, axes = at_least_single(x).reshape(shape), (2, 3)
    gradients = norm_gradients(
        matching(grouped, "dy", dy, *x.shape).reshape(shape),
        grouped,
        matching(grouped, "gamma_opt", gamma_opt, x.shape[1]).reshape(*shape[1:3], 1),
        _statistic("mean", mean, grouped, axes),
        _statistic("rstd", rstd, grouped, axes),
        axes,
        recentres=True,
    )
    return typed_like(gradients, x, gamma_opt, gamma_opt)
