"""The steps of a batch norm over several processes, named as in `torch`.

Each process calls `batch_norm_stats`, gathers everyone's, merges them and calls `batch_norm_elemt`.
Going backward, it adds up everyone's `batch_norm_backward_reduce` for `batch_norm_backward_elemt`.
"""

from __future__ import annotations

from typing import Any

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_shape
from ..decompositions.layers import affine, inverse_deviation, moments
from ..helpers import cast, operand
from ._floats import in_dtype_of
from ._rows import rows
from .norms import (
    per_channel,
    running_targets,
    update_running,
    with_channels,
)


def _all_but_channels(x: Any) -> tuple[int, ...]:
    return (0, *range(2, x.ndim))


def _cotangent(name: str, grad_out: Any, x: Any) -> Any:
    g = in_dtype_of(name, grad_out, x)
    check_shape(name, "grad_out", g, *x.shape)
    return g


@rows.composite()
def batch_norm_stats(input: ArrayLike, eps: float) -> tuple[Array, Array]:
    """The mean of each channel, and 1 / sqrt(variance + eps), in single precision at least."""
    x, _ = with_channels("batch_norm_stats", input)
    _, mean, variance = moments(x, _all_but_channels(x))
    return mean.reshape(-1), inverse_deviation(variance, eps).reshape(-1)


@rows.composite()
def batch_norm_gather_stats_with_counts(
    input: ArrayLike,
    mean: ArrayLike,
    invstd: ArrayLike,
    running_mean: ArrayLike | None,
    running_var: ArrayLike | None,
    momentum: float,
    eps: float,
    counts: ArrayLike,
) -> tuple[Array, Array]:
    """Merge the rows of `batch_norm_stats`, each over `counts` values, and update running ones."""
    name = "batch_norm_gather_stats_with_counts"
    x, _ = with_channels(name, input)
    means, inverses, sizes = (in_dtype_of(name, v, x) for v in (mean, invstd, counts))
    if sizes.ndim != 1 or not means.shape == inverses.shape == (len(sizes), x.shape[1]):
        raise ValueError(
            f"{name} needs mean and invstd (parts, C), and counts (parts,), for an input of shape "
            f"{x.shape}, not {means.shape}, {inverses.shape} and {sizes.shape}"
        )
    targets, total = running_targets(name, x, running_mean, running_var), sizes.sum()
    # A process with no examples may report anything.
    shares, is_empty = sizes[:, None] / total, sizes[:, None] == 0
    means, inverses = ax.where(is_empty, 0, means), ax.where(is_empty, 1, inverses)
    merged = (shares * means).sum(0)
    variance = (shares * (1 / ax.square(inverses) - eps + ax.square(means - merged))).sum(0)
    if targets:
        update_running(targets, momentum, merged, variance * (total / (total - 1)))
    return merged, inverse_deviation(variance, eps)


@rows.composite()
def batch_norm_elemt(
    input: ArrayLike,
    weight: ArrayLike | None,
    bias: ArrayLike | None,
    mean: ArrayLike,
    invstd: ArrayLike,
    eps: float = 1e-5,
) -> Array:
    """(input - mean) * invstd * weight + bias. `eps` is unused, as `invstd` includes it."""
    x, dtype = with_channels("batch_norm_elemt", input)
    w, b, m, r = per_channel(
        "batch_norm_elemt", x, weight=weight, bias=bias, mean=mean, invstd=invstd
    )
    return cast(affine((x - m) * r, w, b), dtype)


@rows.composite()
def batch_norm_backward_reduce(
    grad_out: ArrayLike,
    input: ArrayLike,
    mean: ArrayLike,
    invstd: ArrayLike,
    weight: ArrayLike | None = None,
    input_g: bool = True,
    weight_g: bool = True,
    bias_g: bool = True,
) -> tuple[Array | None, Array | None, Array | None, Array | None]:
    """This process's `sum_dy` and `sum_dy_xmu`, and its gradients of the weight and the bias.

    Those that the flags do not ask for are None. No result depends on `weight`.
    """
    name = "batch_norm_backward_reduce"
    x, _ = with_channels(name, input)
    g, (m, r) = _cotangent(name, grad_out, x), per_channel(name, x, mean=mean, invstd=invstd)
    sum_dy, sum_dy_xmu = (terms.sum(_all_but_channels(x)) for terms in (g, g * (x - m)))
    return (
        sum_dy if input_g else None,
        sum_dy_xmu if input_g else None,
        sum_dy_xmu * r.reshape(-1) if weight_g else None,
        sum_dy.copy() if bias_g else None,
    )


@rows.composite()
def batch_norm_backward_elemt(
    grad_out: ArrayLike,
    input: ArrayLike,
    mean: ArrayLike,
    invstd: ArrayLike,
    weight: ArrayLike | None,
    sum_dy: ArrayLike,
    sum_dy_xmu: ArrayLike,
    count: ArrayLike,
) -> Array:
    """The gradient of this process's input, from the sums over all of them and their counts."""
    name = "batch_norm_backward_elemt"
    x, dtype = with_channels(name, input)
    m, r, w, of_shift, of_spread = per_channel(
        name, x, mean=mean, invstd=invstd, weight=weight, sum_dy=sum_dy, sum_dy_xmu=sum_dy_xmu
    )
    total = operand(count).sum().astype(x.dtype)
    slope = _cotangent(name, grad_out, x) - (of_shift + (x - m) * ax.square(r) * of_spread) / total
    return cast(affine(slope * r, w, None), dtype)
