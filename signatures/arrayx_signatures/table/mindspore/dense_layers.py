"""The linear layer, and biases."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ..nn import dense
from ._arrays import Rank, Tensor, WithAxes
from ._dtypes import promoted
from ._rows import operator
from ._steps import check_shape

BiasFormat = Literal["NCHW", "NHWC", "NCDHW"]
Biased = Annotated[Tensor, Rank(2, 3, 4, 5)]


@operator("nn.linear")
def Dense(
    input: WithAxes,
    weight: Annotated[Tensor, Rank(1, 2)],
    bias: Annotated[Tensor, Rank(0, 1)] | None = None,
) -> Array:
    """input @ weight.T + bias, for a weight of shape (outputs, inputs) or (inputs,)."""
    return dense.linear(*promoted(*[x for x in (input, weight, bias) if x is not None]))


def _channel_axis(name: str, x: Any, data_format: str) -> int:
    if data_format == "NCDHW" and x.ndim != 5:
        raise ValueError(f"{name} must have rank 5 for data_format 'NCDHW', not shape {x.shape}")
    return x.ndim - 1 if data_format == "NHWC" else 1


@operator("add")
def BiasAdd(input_x: Biased, bias: Tensor, data_format: BiasFormat = "NCHW") -> Array:
    """Add a bias to each channel. At any rank they are on axis 1, or for "NHWC" on the last."""
    axis = _channel_axis("input_x", input_x, data_format)
    check_shape("bias", bias, input_x.shape[axis])
    x, bias = promoted(input_x, bias)
    return x + bias.reshape(len(bias), *[1] * (x.ndim - 1 - axis))


@operator("vjp sum")
def BiasAddGrad(dout: Biased, data_format: BiasFormat = "NCHW") -> Array:
    """The gradient of `BiasAdd` for the bias: the sum of each channel."""
    axis = _channel_axis("dout", dout, data_format)
    others = tuple(each for each in range(dout.ndim) if each != axis)
    return cast(ax.sum(at_least_single(dout), others), dout.dtype)
