"""Softmax, cross-entropy and the linear layer."""

from __future__ import annotations

from typing import Any

import numpy

from .abi import CONSTANTS
from .elementwise import logical_and
from .kernels import FLOAT, NARROW, bind, constant
from .masks import where, zero_where_unused
from .operators import Operator, Tensor

REDUCTIONS = ("none", "mean", "sum")
MAX_LABELS = 2**18
"""Each core of CrossEntropyLossGrad keeps its share of the labels in a buffer of fixed size."""

_differs = Operator("NeScalar", "tensor scalar tensor")
_where_positive = Operator("ThresholdBackward", "tensor tensor scalar tensor")
_log_softmax_back = Operator("LogSoftmaxBackward", "tensor tensor int64_t tensor")


def _along_axis(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, out)


def _softmax_pullback(
    op: Operator, g: Tensor, y: Tensor, out: Tensor, axis: int, is_log: bool
) -> None:
    y = zero_where_unused(y, g, (axis,))
    # A probability of zero also wins against an infinite cotangent, such as an entropy gives it.
    if is_log:
        _log_softmax_back(g, y, axis, out)
        _differs(y, -numpy.inf, is_possible := y.new(dtype=numpy.bool))
        where(is_possible, out, g, out)
    else:
        _where_positive(g, y, 0.0, kept := g.new())
        op(kept, y, axis, out)


def _cross_entropy(
    op: Operator, scores: Tensor, labels: Tensor, out: Tensor, ignore_index: int, reduction: str
) -> None:
    """CrossEntropyLoss is not used: it adds the largest score back, which can swamp the loss."""
    _log_softmax(scores, 1, logs := scores.new())
    ones = constant(scores.dtype.type(1), scores, scores.shape[1:])
    op(logs, labels, ones, REDUCTIONS.index(reduction), ignore_index, out, scores.new((1,)))


def _cross_entropy_pullback(
    op: Operator,
    g: Tensor,
    scores: Tensor,
    labels: Tensor,
    out: Tensor,
    ignore_index: int,
    reduction: str,
) -> Any:
    if labels.shape[0] > MAX_LABELS:
        return NotImplemented
    if reduction != "none":
        g = g._replace(shape=(), strides=())
    _log_softmax(scores, 1, logs := scores.new())
    op(g, logs, labels, None, None, None, reduction.encode(), ignore_index, 0.0, 0.0, out)
    # It gives NaN for a row that does not count if its scores have one, or if no row counts.
    _differs(labels, ignore_index, counts := labels.new(dtype=numpy.bool))
    logical_and(counts, g, counts)
    where(counts.reshaped((*labels.shape, 1)), out, 0, out)
    return None


def _dense(op: Operator, x: Tensor, weight: Tensor, bias: Tensor, out: Tensor) -> None:
    columns = weight._replace(shape=weight.shape[::-1], strides=weight.strides[::-1])
    op(bias, x, columns, 1.0, 1.0, out, CONSTANTS["KEEP_DTYPE"])


bind("nn.softmax", "Softmax", "tensor int64_t tensor", FLOAT, _along_axis)
_log_softmax = bind("nn.log_softmax", "LogSoftmax", "tensor int64_t tensor", FLOAT, _along_axis)
bind(
    "nn.softmax_pullback",
    "SoftmaxBackward",
    "tensor tensor int64_t tensor",
    NARROW,
    _softmax_pullback,
)
bind(
    "nn.cross_entropy",
    "NLLLoss",
    "tensor tensor tensor int64_t int64_t tensor tensor",
    NARROW,
    _cross_entropy,
)
bind(
    "nn.cross_entropy_pullback",
    "CrossEntropyLossGrad",
    "tensor " * 6 + "char* int64_t double double tensor",
    NARROW,
    _cross_entropy_pullback,
)
bind("nn.dense", "Addmm", "tensor tensor tensor scalar scalar tensor int8_t", NARROW, _dense)
