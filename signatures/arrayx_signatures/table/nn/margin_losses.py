"""Losses that ask for a margin between scores or distances."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from .._checks import check_shape, common_shape
from ..helpers import operand
from ._floats import all_widened, at_least, in_dtype_of, widened
from ._labels import as_one_hot, integers
from ._losses import broadcastable, class_weights, input_and_target, reduced, reduction_of
from ._rows import rows
from .activations import activated
from .distances import pairwise_distance


def _scores(name: str, input: Any) -> tuple[Any, Any]:
    x, dtype = widened(name, input)
    if x.ndim not in (1, 2) or x.shape[-1] == 0:
        raise ValueError(f"{name} needs an input of shape (C,) or (N, C), not {x.shape}")
    return x, dtype


def _hinge(x: Any) -> Any:
    return ax.where(x <= 0, 0, x)


def _triplets(
    name: str, points: tuple[Any, Any, Any], distance: Callable[..., Any], margin: float, swap: bool
) -> tuple[Any, Any]:
    if margin <= 0:
        raise ValueError(f"{name} needs a positive margin, not {margin}")
    (anchor, positive, negative), dtype = all_widened(name, *points)
    if not anchor.ndim == positive.ndim == negative.ndim:
        raise ValueError(
            f"{name} needs anchor, positive and negative of one rank, "
            f"not shapes {anchor.shape}, {positive.shape} and {negative.shape}"
        )
    far = distance(anchor, negative)
    if swap:
        far = ax.minimum(far, distance(positive, negative))
    return at_least(margin + distance(anchor, positive) - far, 0), dtype


@rows.composite()
def soft_margin_loss(
    input: ArrayLike,
    target: ArrayLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """log(1 + exp(-target * input)), for targets of 1 or -1."""
    name = "soft_margin_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, y, dtype = input_and_target(name, input, target)
    return reduced(-activated("log_sigmoid", x * broadcastable(name, "target", y, x)), mode, dtype)


@rows.composite()
def hinge_embedding_loss(
    input: ArrayLike,
    target: ArrayLike,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """A distance where `target` is 1, and its shortfall from `margin` where that is -1."""
    name = "hinge_embedding_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, dtype = widened(name, input)
    y = in_dtype_of(name, target, x)
    common_shape(name, input=x, target=y)
    terms = ax.where(y != 1, at_least(margin - x, 0), 0) + ax.where(y != -1, x, 0)
    return reduced(terms, mode, dtype)


@rows.composite()
def margin_ranking_loss(
    input1: ArrayLike,
    input2: ArrayLike,
    target: ArrayLike,
    margin: float = 0.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """max(0, margin - target * (input1 - input2))."""
    name = "margin_ranking_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    (first, second), dtype = all_widened(name, input1, input2)
    y = in_dtype_of(name, target, first)
    if not first.ndim == second.ndim == y.ndim:
        raise ValueError(
            f"{name} needs input1, input2 and target of one rank, "
            f"not shapes {first.shape}, {second.shape} and {y.shape}"
        )
    common_shape(name, input1=first, input2=second, target=y)
    return reduced(at_least(margin - y * (first - second), 0), mode, dtype)


@rows.composite()
def cosine_embedding_loss(
    input1: ArrayLike,
    input2: ArrayLike,
    target: ArrayLike,
    margin: float = 0.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """1 - cosine where `target` is 1, and the cosine's excess over `margin` where that is -1."""
    name = "cosine_embedding_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    (first, second), dtype = all_widened(name, input1, input2)
    y = in_dtype_of(name, target, first)
    if y.ndim > 1 or not first.ndim == second.ndim == y.ndim + 1:
        raise ValueError(
            f"{name} needs input1 and input2 (N, D) and a target (N,), or all without N, "
            f"not shapes {first.shape}, {second.shape} and {y.shape}"
        )
    common_shape(name, input1=first, input2=second, target=y[..., None])
    squares = [ax.square(x).sum(-1) + 1e-12 for x in (first, second)]
    cosine = (first * second).sum(-1) / ax.sqrt(squares[0] * squares[1])
    terms = ax.where(y == 1, 1 - cosine, ax.where(y == -1, at_least(cosine - margin, 0), 0))
    return reduced(terms, mode, dtype)


@rows.composite()
def multi_margin_loss(
    input: ArrayLike,
    target: ArrayLike,
    p: int = 1,
    margin: float = 1.0,
    weight: ArrayLike | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """The mean over the classes of max(0, margin - label's score + other's score) ** p."""
    name = "multi_margin_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    (x, dtype), labels = _scores(name, input), integers(name, "target", target)
    if p not in (1, 2):
        raise ValueError(f"{name} needs 1 or 2 as p, not {p}")
    if labels.ndim > 1 or labels.size != math.prod(x.shape[:-1]):
        raise ValueError(f"{name} got a target of shape {labels.shape} for an input of {x.shape}")
    weights = class_weights(name, weight, x, x.shape[-1])
    is_label = as_one_hot(name, "target", labels, x.shape[-1])
    shortfalls = _hinge(margin - ax.where(is_label, x, 0).sum(-1, keepdims=True) + x)
    terms = ax.where(is_label, 0, shortfalls if p == 1 else ax.square(shortfalls)).mean(-1)
    return reduced(terms if weights is None else terms * weights[labels], mode, dtype)


@rows.composite()
def multilabel_margin_loss(
    input: ArrayLike,
    target: ArrayLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """The hinge loss of each label against each other class. A row's labels end at the first -1."""
    name = "multilabel_margin_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    (x, dtype), labels = _scores(name, input), integers(name, "target", target)
    check_shape(name, "target", labels, *x.shape)
    is_listed = ax.cumsum(labels == -1, -1) == 0
    listed = as_one_hot(name, "target", ax.where(labels == -1, 0, labels), x.shape[-1])
    times = (listed & is_listed[..., None]).sum(-2).astype(x.dtype)
    shortfalls = _hinge(1 - x[..., :, None] + x[..., None, :])
    is_pair = (times[..., :, None] > 0) & (times[..., None, :] == 0)
    terms = (ax.where(is_pair, shortfalls, 0).sum(-1) * times).mean(-1)
    return reduced(terms, mode, dtype)


@rows.composite()
def triplet_margin_loss(
    anchor: ArrayLike,
    positive: ArrayLike,
    negative: ArrayLike,
    margin: float = 1.0,
    p: float = 2.0,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """How far `positive` is from being nearer to `anchor` than `negative` is, by `margin`."""
    name = "triplet_margin_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    common_shape(
        name, anchor=operand(anchor), positive=operand(positive), negative=operand(negative)
    )
    terms, dtype = _triplets(
        name,
        (anchor, positive, negative),
        lambda x, y: pairwise_distance(x, y, p, eps),
        margin,
        swap,
    )
    return reduced(terms, mode, dtype)


@rows.composite()
def triplet_margin_with_distance_loss(
    anchor: ArrayLike,
    positive: ArrayLike,
    negative: ArrayLike,
    *,
    distance_function: Callable[..., Any] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Result:
    """`triplet_margin_loss` for any distance."""
    name = "triplet_margin_with_distance_loss"
    mode = reduction_of(name, reduction)
    distance = distance_function or pairwise_distance
    terms, dtype = _triplets(name, (anchor, positive, negative), distance, margin, swap)
    return reduced(terms, mode, dtype)
