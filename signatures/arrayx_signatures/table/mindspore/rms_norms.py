"""RMS normalisation, and the normalisations that are fused with a residual sum."""

from __future__ import annotations

from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from .. import nn  # noqa: F401 - importing declares the rows
from ..helpers import at_least_single, cast
from ._arrays import Features, Floats, Rank
from ._options import Fraction
from ._rows import operator
from ._steps import check_shape, with_shape


def _axes(x: Any, gamma: Any) -> tuple[int, ...]:
    """The last axes of `x`, which `gamma` must match."""
    check_shape("gamma", gamma, *x.shape[-gamma.ndim :])
    return tuple(range(-gamma.ndim, 0))


@operator("nn.rms_norm")
def RmsNorm(x: Features, gamma: Features, epsilon: Fraction = 1e-06) -> tuple[Array, Array]:
    """`x * rstd * gamma`, and `rstd`, the reciprocal root mean square over the axes of `gamma`.

    `rstd` keeps those axes, is at least float32, and carries no derivative.
    """
    axes, wide = _axes(x, gamma), at_least_single(x)
    squares = ax.square(ax.snapshot(wide)).sum(axes, keepdims=True)
    rstd = 1 / ax.sqrt(squares / max(gamma.size, 1) + epsilon)
    return ax.nn.rms_norm(x, gamma.shape, gamma, epsilon), rstd


@operator("nn.add_rms_norm")
def AddRmsNorm(
    x1: Features, x2: Floats, gamma: Features, epsilon: Fraction = 1e-06
) -> tuple[Array, Array, Array]:
    """The two outputs of `RmsNorm` for `x1 + x2`, and that sum."""
    check_shape("x2", x2, *x1.shape)
    _axes(x1, gamma)
    y, rstd, total = ax.nn.add_rms_norm(x1, x2, gamma, epsilon)
    return y, ax.snapshot(rstd), total


@operator("nn.add_layer_norm")
def AddLayerNormV2(
    x1: Features,
    x2: Floats,
    gamma: Floats,
    beta: Floats,
    epsilon: float = 1e-05,
    additionalOut: bool = False,
) -> tuple[Array, Array, Array, Array]:
    """The layer norm of `x1 + x2` over the last axis, its mean and `rstd`, and that sum.

    The two statistics keep the axis, are at least float32, and carry no derivative. The sum carries
    one only with `additionalOut`, without which MindSpore leaves it unwritten.
    """
    check_shape("x2", x2, *x1.shape)
    gamma, beta = with_shape("gamma", gamma, x1.shape[-1]), with_shape("beta", beta, x1.shape[-1])
    y, mean, rstd, total = ax.nn.add_layer_norm(x1, x2, gamma, beta, epsilon)
    return y, ax.snapshot(mean), ax.snapshot(rstd), total if additionalOut else ax.snapshot(total)


def _saved(name: str, statistic: Any, x: Any, gamma: Any) -> Any:
    """A statistic of `x`, which may lack the normalised axes, ready to broadcast against it."""
    batch = x.shape[: -len(_axes(x, gamma))]
    kept = (*batch, *[1] * gamma.ndim)
    check_shape(name, statistic, *(batch if statistic.ndim == len(batch) else kept))
    return cast(statistic, x.dtype).reshape(kept)


def _gradients(dy: Any, normalized: Any, rstd: Any, gamma: Any, *, centres: bool) -> Any:
    """For the input, gamma and beta of a norm, in the dtype of `normalized`."""
    check_shape("dy", dy, *normalized.shape)
    dy, axes = cast(dy, normalized.dtype), _axes(dy, gamma)
    batch, count = tuple(range(dy.ndim - gamma.ndim)), max(gamma.size, 1)
    scaled = dy * cast(gamma, dy.dtype)
    dx = scaled - normalized * ((scaled * normalized).sum(axes, keepdims=True) / count)
    if centres:
        dx = dx - scaled.sum(axes, keepdims=True) / count
    return dx * rstd, (dy * normalized).sum(batch), dy.sum(batch) if centres else None


@operator("vjp")
def RmsNormGrad(dy: Floats, x: Features, rstd: Floats, gamma: Features) -> tuple[Array, Array]:
    """The gradients of `RmsNorm` for `x` and, in at least float32, for `gamma`."""
    wide = at_least_single(x)
    rstd = _saved("rstd", rstd, wide, gamma)
    dx, dgamma, _ = _gradients(dy, wide * rstd, rstd, gamma, centres=False)
    return cast(dx, x.dtype), dgamma


@operator("vjp")
def AddLayerNormGrad(
    dy: Floats,
    x1: Features,
    x2: Floats,
    rstd: Floats,
    mean: Floats,
    gamma: Annotated[Floats, Rank(1)],
    dsumOptional: Floats | None,
) -> tuple[Array, Array, Array]:
    """The gradients of `AddLayerNormV2` for either addend and, in at least float32, gamma and beta.

    `dsumOptional` is the cotangent of the sum.
    """
    check_shape("x2", x2, *x1.shape)
    total = at_least_single(x1)
    total = total + cast(x2, total.dtype)
    rstd, mean = _saved("rstd", rstd, total, gamma), _saved("mean", mean, total, gamma)
    dx, dgamma, dbeta = _gradients(dy, (total - mean) * rstd, rstd, gamma, centres=True)
    if dsumOptional is not None:
        check_shape("dsumOptional", dsumOptional, *x1.shape)
        dx = dx + dsumOptional
    return cast(dx, x1.dtype), dgamma, dbeta
