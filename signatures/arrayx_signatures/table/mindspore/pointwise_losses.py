"""Losses with a term for each element, and their gradients.

A backward operator's cotangent is that of the loss, or anything that broadcasts to the terms.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ..nn import margin_losses, probability_losses, regression_losses
from ..nn._losses import reduced
from ._arrays import Floats, Reals, floats
from ._backward import pullback, summed_to
from ._dtypes import common_dtype, promoted
from ._options import Reduction
from ._rows import operator
from ._steps import check_broadcasts, check_shape, common_shape

FLOOR = 1e-12
"""What `BinaryCrossEntropy` adds to a probability, and the least that it divides by."""


def _loss_gradient(terms: Callable[[Any], Any], x: Any, name: str, g: Any, reduction: str) -> Any:
    """That of a loss whose `terms` have the shape of `x`. `name` is the cotangent's."""
    wide, g = at_least_single(x), at_least_single(g.reshape(()) if g.size == 1 else g)
    check_broadcasts(name, g, x.shape)
    share = g / max(x.size, 1) if reduction == "mean" else g
    return cast(pullback(terms, ax.broadcast_to(share, x.shape), wide, name=name), x.dtype)


def _errors(**pair: Any) -> Any:
    common_shape(**pair)
    x, y = map(at_least_single, promoted(*pair.values()))
    return x - y


@operator("nn.l1_loss")
def L1LossExt(input: Reals, target: Reals, reduction: Reduction = "mean") -> Array:
    """|input - target|. The arrays broadcast. Integers stay integers, and so have no mean."""
    dtype = common_dtype(input, target)
    if dtype.kind in "bu" or (dtype.kind == "i" and reduction == "mean"):
        floats("input", input)
    return reduced(abs(_errors(input=input, target=target)), reduction, dtype)


@operator("vjp")
def L1LossBackwardExt(
    grad_output: Floats, input: Floats, target: Reals, reduction: Reduction = "mean"
) -> Array:
    """The gradient of `L1LossExt` for `input`, in the shape that the arrays broadcast to."""
    errors = _errors(input=input, target=target)
    gradient = _loss_gradient(abs, errors, "grad_output", grad_output, reduction)
    return cast(gradient, common_dtype(input, target))


@operator("nn.mse_loss")
def MSELossExt(input: Floats, target: Reals, reduction: Reduction = "mean") -> Array:
    """(input - target) ** 2, in the dtype of `input`. The arrays broadcast."""
    return reduced(ax.square(_errors(input=input, target=target)), reduction, input.dtype)


@operator("vjp")
def MSELossGradExt(dout: Floats, x: Floats, target: Reals, reduction: Reduction = "mean") -> Array:
    """The gradient of `MSELossExt` for `x`, in the shape that the arrays broadcast to."""
    gradient = _loss_gradient(ax.square, _errors(x=x, target=target), "dout", dout, reduction)
    return cast(gradient, common_dtype(x, target))


@operator("nn.smooth_l1_loss")
def SmoothL1Loss(
    prediction: Floats, target: Reals, beta: float = 1.0, reduction: Reduction = "none"
) -> Array:
    """|prediction - target| - beta / 2, rounded off to a parabola within `beta` of the target."""
    check_shape("target", target, *prediction.shape)
    x, y = promoted(prediction, target)
    return regression_losses.smooth_l1_loss(x, y, reduction=reduction, beta=beta)


@operator("vjp")
def SmoothL1LossGrad(
    prediction: Floats,
    target: Reals,
    dout: Floats,
    beta: float = 1.0,
    reduction: Reduction = "none",
) -> Array:
    """The gradient of `SmoothL1Loss` for `prediction`."""
    x, y = promoted(prediction, target)
    return _loss_gradient(lambda x: SmoothL1Loss(x, y, beta), x, "dout", dout, reduction)


@operator("nn.soft_margin_loss")
def SoftMarginLoss(input: Floats, target: Reals, reduction: Reduction = "mean") -> Array:
    """log(1 + exp(-target * input)), for targets of 1 or -1."""
    check_shape("target", target, *input.shape)
    return cast(margin_losses.soft_margin_loss(input, target, reduction=reduction), input.dtype)


@operator("vjp")
def SoftMarginLossGrad(
    predict: Floats, label: Reals, dout: Floats, reduction: Reduction = "mean"
) -> Array:
    """The gradient of `SoftMarginLoss` for `predict`."""
    check_shape("label", label, *predict.shape)
    return _loss_gradient(
        lambda x: SoftMarginLoss(x, label, "none"), predict, "dout", dout, reduction
    )


@operator("nn.kl_div")
def KLDiv(
    input: Floats, target: Floats, reduction: Reduction = "mean", log_target: bool = False
) -> Array:
    """target * (log(target) - input). With `log_target`, the target is given as its logarithm."""
    return probability_losses.kl_div(input, target, reduction=reduction, log_target=log_target)


@operator("vjp")
def KLDivGrad(
    grad_output: Floats,
    input: Floats,
    target: Floats,
    reduction: Reduction = "mean",
    log_target: bool = False,
) -> Array:
    """The gradient of `KLDiv` for `input`."""
    spread = ax.broadcast_to(at_least_single(input), common_shape(input=input, target=target))
    gradient = _loss_gradient(
        lambda x: KLDiv(x, target, "none", log_target),
        spread,
        "grad_output",
        grad_output,
        reduction,
    )
    return summed_to(input.shape, cast(gradient, input.dtype))


def _constant_weight(name: str, weight: Any, x: Any) -> Any:
    if weight is None:
        return None
    check_broadcasts(name, weight, x.shape)
    return ax.snapshot(weight)


def _log_above_floor(p: Any, is_at_end: Any) -> Any:
    """log(p + FLOOR), with the slope of log(p), or none at the ends."""
    fixed = ax.snapshot(p)
    gain = ax.where(is_at_end, 0, 1 + FLOOR / ax.where(is_at_end, 1, fixed))
    return ax.log(fixed + FLOOR + (p - fixed) * gain)


def _cross_entropies(x: Any, target: Any, weight: Any) -> Any:
    check_shape("target", target, *x.shape)
    y, weight, fixed = cast(target, x.dtype), _constant_weight("weight", weight, x), ax.snapshot(x)
    is_at_end = fixed * (1 - fixed) < FLOOR
    terms = (y - 1) * _log_above_floor(1 - x, is_at_end) - y * _log_above_floor(x, is_at_end)
    # This adds nothing but a slope, so that a saturated prediction still learns.
    terms = terms + ax.where(is_at_end, (x - fixed) * (fixed - y) / FLOOR, 0)
    return terms if weight is None else terms * cast(weight, x.dtype)


@operator("nn.binary_cross_entropy")
def BinaryCrossEntropy(
    input: Floats, target: Reals, weight: Reals | None = None, reduction: Reduction = "mean"
) -> Array:
    """The cross entropy of probabilities, each with 1e-12 added. `weight` gets no gradient."""
    if ax.any((input < 0) | (input > 1)):
        raise ValueError("input must be between 0 and 1")
    return reduced(_cross_entropies(at_least_single(input), target, weight), reduction, input.dtype)


@operator("vjp")
def BinaryCrossEntropyGrad(
    input: Floats,
    target: Reals,
    grad_output: Floats,
    weight: Reals | None = None,
    reduction: Reduction = "mean",
) -> Array:
    """The gradient of `BinaryCrossEntropy`: (input - target) / max(input * (1 - input), 1e-12)."""
    check_shape("target", target, *input.shape)
    x, weight = at_least_single(input), _constant_weight("weight", weight, input)
    slopes = (x - cast(target, x.dtype)) / ax.maximum(x * (1 - x), FLOOR)
    if weight is not None:
        slopes = slopes * cast(weight, x.dtype)
    return _loss_gradient(lambda x: x * slopes, input, "grad_output", grad_output, reduction)


@operator("nn.binary_cross_entropy_with_logits")
def BCEWithLogitsLoss(
    input: Floats,
    target: Floats,
    weight: Reals | None = None,
    posWeight: Reals | None = None,
    reduction: Reduction = "mean",
) -> Array:
    """`BinaryCrossEntropy` of `Sigmoid(input)`, without overflow, in the dtype of `target`.

    `posWeight` scales the term for a target of 1. Neither weight gets a gradient.
    """
    loss = probability_losses.binary_cross_entropy_with_logits(
        input,
        target,
        _constant_weight("weight", weight, input),
        reduction=reduction,
        pos_weight=_constant_weight("posWeight", posWeight, input),
    )
    return cast(loss, target.dtype)


@operator("vjp")
def BinaryCrossEntropyWithLogitsBackward(
    grad_output: Floats,
    input: Floats,
    target: Floats,
    weight: Reals | None = None,
    posWeight: Reals | None = None,
    reduction: Reduction = "mean",
) -> Array:
    """The gradient of `BCEWithLogitsLoss` for `input`, in the dtype of `target`."""

    def terms(x: Any) -> Any:
        return BCEWithLogitsLoss(x, at_least_single(target), weight, posWeight, "none")

    x = at_least_single(input)
    return cast(_loss_gradient(terms, x, "grad_output", grad_output, reduction), target.dtype)
