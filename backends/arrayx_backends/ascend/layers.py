"""The aclnn operators that compute a whole layer. Half precision arrives widened."""

from __future__ import annotations

from .kernels import DOUBLE, SINGLE, bind
from .operators import Operator, Tensor


def _along_axis(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, out)


def _layer_norm(
    op: Operator, x: Tensor, weight: Tensor, bias: Tensor, out: Tensor, eps: float
) -> None:
    rank = len(weight.shape)
    per_row = (*x.shape[:-rank], *[1] * rank)
    op(x, weight.shape, weight, bias, float(eps), out, x.new(per_row), x.new(per_row))


bind("nn.softmax", "Softmax", "tensor int64_t tensor", SINGLE | DOUBLE, _along_axis)
bind("nn.log_softmax", "LogSoftmax", "tensor int64_t tensor", SINGLE | DOUBLE, _along_axis)
bind(
    "nn.layer_norm",
    "LayerNorm",
    "tensor ints tensor tensor double tensor tensor tensor",
    SINGLE,
    _layer_norm,
)
