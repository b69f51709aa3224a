"""The steps of a batch norm over several processes. The channels are on axis 1."""

from __future__ import annotations

from typing import Annotated

from ...core.hints import Array
from ..helpers import cast
from ..nn import synchronized_norm
from ._arrays import Floats, FloatTarget, Rank, Reals
from ._backward import masked
from ._dtypes import common_dtype
from ._normalizing import Channels
from ._rows import operator
from ._steps import check_shape


@operator("nn.batch_norm_stats")
def BatchNormStats(input: Channels, eps: float) -> tuple[Array, Array]:
    """The mean of each channel, and 1 / sqrt(variance + eps), in single precision at least."""
    return synchronized_norm.batch_norm_stats(input, eps)


@operator("nn.batch_norm_gather_stats_with_counts")
def BatchNormGatherStatsWithCounts(
    input: Channels,
    mean: Floats,
    invstd: Floats,
    running_mean: FloatTarget | None = None,
    running_var: FloatTarget | None = None,
    momentum: float = 0.1,
    eps: float = 1e-05,
    counts: Annotated[Reals, Rank(1)] | None = None,
) -> tuple[Array, Array]:
    """Merge rows of `BatchNormStats`, each over `counts` values, and update any running ones."""
    if counts is None:
        raise TypeError("counts is required")
    dtype = common_dtype(input, mean, invstd)
    # Only the channels and the dtype of the input count.
    merged, inverse = synchronized_norm.batch_norm_gather_stats_with_counts(
        cast(input[:0], dtype), mean, invstd, running_mean, running_var, momentum, eps, counts
    )
    return cast(merged, dtype), cast(inverse, dtype)


@operator("nn.batch_norm_elemt")
def BatchNormElemt(
    input: Channels,
    weight: Floats | None = None,
    bias: Floats | None = None,
    mean: Floats | None = None,
    invstd: Floats | None = None,
    eps: float = 1e-05,
) -> Array:
    """(input - mean) * invstd * weight + bias. `eps` changes nothing, as `invstd` includes it.

    MindSpore declares `weight` and `bias` as written, but the operation leaves them as they are.
    """
    if mean is None or invstd is None:
        raise TypeError("mean and invstd are required")
    return synchronized_norm.batch_norm_elemt(input, weight, bias, mean, invstd, eps)


@operator("nn.batch_norm_backward_reduce")
def BatchNormReduceGrad(
    dout: Floats,
    input: Channels,
    mean: Floats,
    invstd: Floats,
    weight: Floats,
    input_g: bool,
    weight_g: bool,
    bias_g: bool,
) -> tuple[Array, ...]:
    """This process's sum_dy and sum_dy_xmu, and its gradients for the weight and the bias.

    The first two are zeros without `input_g`, and the others without their own flags.
    """
    check_shape("dout", dout, *input.shape)
    check_shape("weight", weight, input.shape[1])
    sums = synchronized_norm.batch_norm_backward_reduce(dout, input, mean, invstd)
    dtypes = input.dtype, input.dtype, weight.dtype, weight.dtype
    return masked([*map(cast, sums, dtypes)], (input_g, input_g, weight_g, bias_g))


@operator("nn.batch_norm_backward_elemt")
def BatchNormElemtGrad(
    dout: Floats,
    input: Channels,
    mean: Floats,
    invstd: Floats,
    weight: Floats,
    sumd_dy: Floats,
    sum_dy_xmu: Floats,
    count: Reals,
) -> Array:
    """The gradient for this process's input, from the sums over all of them and their counts."""
    check_shape("dout", dout, *input.shape)
    check_shape("sumd_dy", sumd_dy, input.shape[1])
    return synchronized_norm.batch_norm_backward_elemt(
        dout, input, mean, invstd, weight, sumd_dy, sum_dy_xmu, count
    )
