"""Losses for predicted probabilities."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.devices import CPU
from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from .._checks import check_shape, common_shape
from ..decompositions.layers import as_rows
from ..helpers import at_least_single, cast, operand
from ._floats import at_least, floats, widened, widened_but_weight
from ._labels import integers, out_of_range, picked
from ._layers import label_entropy, suits_kernel
from ._losses import broadcastable, class_weights, input_and_target, reduced, reduction_of, weighted
from ._rows import rows
from .activations import activated
from .softmaxes import probabilities


def _classes_last(name: str, x: Any) -> Any:
    if x.ndim == 0:
        raise ValueError(f"{name} needs an input of shape (C,) or (N, C, ...), not ()")
    return x if x.ndim <= 2 else ax.moveaxis(x, 1, -1)


def _labels_for(name: str, x: Any, target: Any) -> tuple[Any, Any]:
    """Scores of shape (N, C, ...) with their classes last, and a label for each row of them."""
    scores, labels = _classes_last(name, x), integers(name, "target", target)
    if x.ndim == 1 and labels.shape == (1,):
        labels = labels.reshape(())
    if labels.shape != scores.shape[:-1]:
        raise ValueError(
            f"{name} needs a target of shape {scores.shape[:-1]} for an input of shape {x.shape}, "
            f"not {labels.shape}"
        )
    return scores, labels


def _by_kernel(name: str, x: Any, target: Any, ignored: int, mode: str) -> Any:
    scores, labels = _labels_for(name, x, target)
    classes = scores.shape[-1]
    try:
        loss = label_entropy(
            scores.reshape(-1, classes), labels.reshape(-1, 1), ignored=ignored, mode=mode
        )
    except IndexError:
        raise out_of_range(name, "target", labels, classes, ignored) from None
    return cast(loss.reshape(labels.shape) if mode == "none" else loss, x.dtype)


def _of_labels(
    name: str, x: Any, target: Any, weight: Any, ignore_index: int, smoothing: float = 0.0
) -> tuple[Any, Any]:
    """The terms for log-probabilities of shape (N, C, ...), and the total of their weights."""
    logs, labels = _labels_for(name, x, target)
    classes, is_counted = logs.shape[-1], labels != ignore_index
    weights = class_weights(name, weight, x, classes)
    labels = ax.where(is_counted, labels, 0)
    terms = -picked(name, "target", logs, labels)
    shares = operand(is_counted).astype(x.dtype)
    if weights is not None:
        shares = shares * weights[labels]
        terms = terms * shares
    if smoothing:
        spread = (logs if weights is None else logs * weights).sum(-1)
        terms = (1 - smoothing) * terms - smoothing / classes * spread
    return ax.where(is_counted, terms, 0), ax.sum(shares)


@rows.composite()
def nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """Minus the log-probability, on axis 1 of `input`, of each label in `target`."""
    name = "nll_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, dtype = widened(name, input)
    terms, total = _of_labels(name, x, target, weight, ignore_index)
    return reduced(terms, mode, dtype, total)


@rows.composite()
def cross_entropy(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    size_average: bool | None = None,
    ignore_index: int = -100,
    reduce: bool | None = None,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
) -> Result:
    """The cross entropy of logits on axis 1 against labels, or against probabilities."""
    name = "cross_entropy"
    mode = reduction_of(name, reduction, size_average, reduce)
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"{name} needs label_smoothing between 0 and 1, not {label_smoothing}")
    x, y = floats(name, input), operand(target)
    dtype, classes = x.dtype, _classes_last(name, x).shape[-1]
    has_labels = y.shape != x.shape or y.dtype.kind in "iu"
    is_plain = has_labels and weight is None and not label_smoothing and type(ignore_index) is int
    if is_plain and x.device != CPU and suits_kernel(x):
        return _by_kernel(name, x, y, ignore_index, mode)
    x = at_least_single(x)
    logs = probabilities(x, min(x.ndim - 1, 1), is_log=True)
    if has_labels:
        terms, total = _of_labels(name, logs, y, weight, ignore_index, label_smoothing)
        return reduced(terms, mode, dtype, total)
    if ignore_index >= 0:
        raise ValueError(f"{name} cannot use ignore_index with probabilities as target")
    shares = broadcastable(name, "target", y, x)
    if label_smoothing:
        shares = shares * (1 - label_smoothing) + label_smoothing / classes
    terms = weighted(
        name, _classes_last(name, logs * shares), class_weights(name, weight, x, classes)
    )
    return reduced(-terms.sum(-1), mode, dtype)


@rows.composite()
def linear_cross_entropy(
    input: ArrayLike,
    linear_weight: ArrayLike,
    target: ArrayLike,
    *,
    linear_bias: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
) -> Result:
    """`cross_entropy` of a `linear` layer, whose weight has shape (C, ..., inputs)."""
    (x, w, b), dtype = widened_but_weight("linear_cross_entropy", input, linear_weight, linear_bias)
    fits = x.ndim in (1, 2) and w.ndim >= 2 and (x.ndim == 2 or w.ndim == 2)
    if not fits or x.shape[-1] != w.shape[-1] or (b is not None and b.shape != w.shape[:-1]):
        raise ValueError(
            "linear_cross_entropy needs an input (N, inputs), a linear_weight (C, ..., inputs) and "
            f"a linear_bias (C, ...), not shapes {x.shape}, {w.shape} and {numpy.shape(b)}"
        )
    logits = (x @ as_rows(w).T).reshape(x.shape[:-1] + w.shape[:-1])
    loss = cross_entropy(
        logits if b is None else logits + b,
        target,
        weight,
        ignore_index=-100 if ignore_index is None else ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )
    return cast(loss, dtype)


@rows.composite()
def binary_cross_entropy(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """The cross entropy of probabilities, whose logarithms count as -100 at least."""
    name = "binary_cross_entropy"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, y, dtype = input_and_target(name, input, target)
    check_shape(name, "target", y, *x.shape)
    for argument, values in (("input", x), ("target", y)):
        if not ax.all((values >= 0) & (values <= 1)):
            raise ValueError(f"{name} needs {argument} between 0 and 1")
    # At the very ends the slope is (x - y) / 1e-12, so that a saturated prediction still learns.
    fixed = ax.snapshot(x)
    is_at_end = fixed * (1 - fixed) < 1e-12
    p = ax.where(is_at_end, fixed, x)
    with numpy.errstate(divide="ignore"):
        terms = (y - 1) * at_least(ax.log1p(-p), -100) - y * at_least(ax.log(p), -100)
    terms = terms + ax.where(is_at_end, (x - fixed) * (fixed - y) * 1e12, 0)
    return reduced(weighted(name, terms, weight), mode, dtype)


@rows.composite()
def binary_cross_entropy_with_logits(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: ArrayLike | None = None,
) -> Result:
    """`binary_cross_entropy` of `sigmoid(input)`, without overflow."""
    name = "binary_cross_entropy_with_logits"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, y, dtype = input_and_target(name, input, target)
    check_shape(name, "target", y, *x.shape)
    logs = activated("log_sigmoid", x)
    if pos_weight is not None:
        logs = logs * (1 + (broadcastable(name, "pos_weight", pos_weight, x) - 1) * y)
    return reduced(weighted(name, (1 - y) * x - logs, weight), mode, dtype)


@rows.composite()
def multilabel_soft_margin_loss(
    input: ArrayLike,
    target: ArrayLike,
    weight: ArrayLike | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """`binary_cross_entropy_with_logits`, averaged over the classes on the last axis."""
    name = "multilabel_soft_margin_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, y, dtype = input_and_target(name, input, target)
    check_shape(name, "target", y, *x.shape)
    terms = weighted(name, (1 - y) * x - activated("log_sigmoid", x), weight)
    return reduced(ax.mean(terms, -1), mode, dtype)


@rows.composite()
def kl_div(
    input: ArrayLike,
    target: ArrayLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Result:
    """target * (log(target) - input). "batchmean" divides the sum by the length of axis 0."""
    name = "kl_div"
    mode = reduction_of(
        name, "mean" if reduction == "batchmean" else reduction, size_average, reduce
    )
    x, y, dtype = input_and_target(name, input, target)
    common_shape(name, input=x, target=y)
    with numpy.errstate(invalid="ignore"):
        terms = ax.exp(y) * (y - x) if log_target else y * (ax.log(ax.where(y == 0, 1, y)) - x)
    is_by_batch = reduction == "batchmean" and size_average is None and reduce is None and x.ndim
    return reduced(terms, mode, dtype, len(x) if is_by_batch else None)
