"""Losses for class labels, and their gradients. The classes' weights get no gradient."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ..nn import softmaxes
from ..nn._labels import as_one_hot, picked, rows_at
from ..nn._layers import softmax_pullback
from ..nn._losses import reduced
from ._arrays import FloatMatrix, Floats, Integers, single
from ._backward import pullback
from ._images import ImageBatch
from ._options import Fraction, Reduction
from ._rows import operator
from ._steps import check_shape


class _Labels:
    """Checked labels for scores of shape (N, C, ...), and the weight of each in the loss."""

    def __init__(self, name: str, labels: Any, scores: Any, weight: Any, ignored: int) -> None:
        self.name, self.classes = name, scores.shape[1]
        check_shape(name, labels, len(scores), *scores.shape[2:])
        if weight is None:
            weight = ax.ones(self.classes, scores.dtype, device=scores.device)
        check_shape("weight", weight, self.classes)
        self.weight = cast(ax.snapshot(weight), scores.dtype)
        labels = cast(labels, numpy.dtype(numpy.intp))
        self.is_counted = labels != ignored
        self.labels = ax.where(self.is_counted, labels, 0)
        self.shares = self.counted(rows_at("it", name, self.weight, self.labels))

    def counted(self, terms: Any) -> Any:
        return ax.where(self.is_counted, terms, 0)

    def losses(self, logs: Any, smoothing: float = 0.0) -> Any:
        logs = ax.moveaxis(logs, 1, -1)
        terms = -picked("it", self.name, logs, self.labels) * self.shares
        if smoothing:
            spread = (logs * self.weight).sum(-1) / self.classes
            terms = (1 - smoothing) * terms - smoothing * spread
        return self.counted(terms)


def _for_each_label(name: str, g: Any, labels: _Labels, reduction: str, total: Any) -> Any:
    """The cotangent of each label's term, given that of the loss."""
    g = cast(g, labels.shares.dtype)
    if reduction == "none":
        check_shape(name, g, *labels.shares.shape)
    else:
        g = single(name, g)
    with numpy.errstate(divide="ignore", invalid="ignore"):
        return labels.counted(g / cast(total, g.dtype) if reduction == "mean" else g)


def _nll(
    name: str, logs: Any, labels: Any, weight: Any, reduction: str, ignored: int
) -> tuple[Any, Any]:
    wide = at_least_single(logs)
    known = _Labels(name, labels, wide, weight, ignored)
    total = known.shares.sum()
    return reduced(known.losses(wide), reduction, logs.dtype, total), total


def _nll_gradient(g: Any, labels: _Labels, reduction: str, total: Any) -> Any:
    total = single("total_weight", total)
    slopes = -_for_each_label("loss_grad", g, labels, reduction, total) * labels.shares
    is_picked = as_one_hot("it", labels.name, labels.labels, labels.classes)
    return ax.where(ax.moveaxis(is_picked, -1, 1), slopes[:, None], 0)


@operator("nn.nll_loss")
def NLLLoss(
    logits: FloatMatrix,
    labels: Integers,
    weight: Floats,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
) -> tuple[Array, Array]:
    """Minus each label's log-probability in `logits` (N, C), weighted; and the total weight.

    A mean divides by that total. Neither it nor `weight` has a gradient.
    """
    loss, total = _nll("labels", logits, labels, weight, reduction, ignore_index)
    return loss, cast(total, logits.dtype)


@operator("vjp")
def NLLLossGrad(
    logits: FloatMatrix,
    loss_grad: Floats,
    labels: Integers,
    weight: Floats,
    total_weight: Floats,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
) -> Array:
    """The gradient of `NLLLoss` for `logits`."""
    known = _Labels("labels", labels, at_least_single(logits), weight, ignore_index)
    return cast(_nll_gradient(loss_grad, known, reduction, total_weight), logits.dtype)


@operator("nn.nll_loss")
def NLLLoss2d(
    input: ImageBatch,
    target: Integers,
    weight: Floats,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
) -> tuple[Array, Array]:
    """`NLLLoss` for an input (N, C, H, W) and a target (N, H, W)."""
    loss, total = _nll("target", input, target, weight, reduction, ignore_index)
    return loss, cast(total, weight.dtype)


@operator("vjp")
def NLLLoss2dGrad(
    loss_grad: Floats,
    input: ImageBatch,
    target: Integers,
    weight: Floats,
    reduction: Reduction,
    ignore_index: int,
    total_weight: Floats,
) -> Array:
    """The gradient of `NLLLoss2d` for `input`."""
    known = _Labels("target", target, at_least_single(input), weight, ignore_index)
    return cast(_nll_gradient(loss_grad, known, reduction, total_weight), input.dtype)


@operator("nn.cross_entropy")
def CrossEntropyLoss(
    input: FloatMatrix,
    target: Integers,
    weight: Floats | None = None,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
    label_smoothing: Fraction = 0.0,
    lse_square_scale_for_zloss: float = 0.0,
    return_zloss: bool = False,
) -> tuple[Array, Array, Array, Array]:
    """`NLLLoss` of `LogSoftmax(input)`: the loss, log_prob, zloss and lse_for_zloss.

    A reduced loss has shape (1,). zloss is empty without `return_zloss`, and lse_for_zloss, each
    row's logsumexp, is empty if the scale is zero. No gradient flows through it or log_prob,
    or to `weight`.

    Inferred: zloss is the scale times the square of each counted row's logsumexp. As CANN's formula
    for the gradient implies, the loss includes it, unweighted.
    """
    x, scale = at_least_single(input), lse_square_scale_for_zloss
    labels = _Labels("target", target, x, weight, ignore_index)
    logs = softmaxes.log_softmax(x, 1)
    loss = reduced(labels.losses(logs, label_smoothing), reduction, x.dtype, labels.shares.sum())
    zloss = ax.zeros_like(labels.shares)
    lse = zloss[:0]
    if scale:
        lse = x.max(1) - logs.max(1)
        zloss = labels.counted(scale * ax.square(lse))
        loss = loss + reduced(zloss, reduction, x.dtype, cast(labels.is_counted.sum(), x.dtype))
    return (
        cast(loss.reshape(loss.shape or 1), input.dtype),
        cast(ax.snapshot(logs), input.dtype),
        cast(zloss if return_zloss else zloss[:0], input.dtype),
        cast(ax.snapshot(lse), input.dtype),
    )


@operator("vjp")
def CrossEntropyLossGrad(
    grad_loss: Floats,
    log_prob: FloatMatrix,
    target: Integers,
    weight: Floats | None = None,
    grad_zloss: Floats | None = None,
    lse_for_zloss: Floats | None = None,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
    label_smoothing: Fraction = 0.0,
    lse_square_scale_for_zloss: float = 0.0,
) -> Array:
    """The gradient of `CrossEntropyLoss` for its input, from the cotangents of loss and zloss."""
    logs, scale = at_least_single(log_prob), lse_square_scale_for_zloss
    labels = _Labels("target", target, logs, weight, ignore_index)
    g = _for_each_label("grad_loss", grad_loss, labels, reduction, labels.shares.sum())
    of_logs = pullback(lambda x: labels.losses(x, label_smoothing), g, logs, name="grad_loss")
    gradient = softmax_pullback(of_logs, logs, 1, True)
    if scale:
        if lse_for_zloss is None:
            raise ValueError("lse_for_zloss is required unless lse_square_scale_for_zloss is zero")
        check_shape("lse_for_zloss", lse_for_zloss, len(logs))
        g = _for_each_label("grad_loss", grad_loss, labels, reduction, labels.is_counted.sum())
        if grad_zloss is not None and grad_zloss.size:
            g = g + _for_each_label("grad_zloss", grad_zloss, labels, "none", None)
        gradient = gradient + (2 * scale * g * lse_for_zloss)[:, None] * ax.exp(logs)
    return cast(gradient, grad_loss.dtype)
