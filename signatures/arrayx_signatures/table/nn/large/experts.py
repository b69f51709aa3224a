"""Mixtures of experts: choosing experts, and moving tokens to them and back."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ....core.hints import ArrayLike, Result
from ....core.rows import ax
from ..._checks import check_choice, check_count, check_shape
from ...helpers import at_least_single, cast, operand
from .._rows import rows
from ._arguments import floating, indices, matching


def _best(scores: Any, count: int) -> Any:
    """The places of the largest scores along the last axis. The earlier wins a tie."""
    return ax.argsort(-scores, stable=True)[..., :count]


def _keep_top_groups(
    op: str, scores: Any, groups: int, top_groups: int, group_top: int, fill: float
) -> Any:
    check_count(op, "groups", groups, 1)
    size, extra = divmod(scores.shape[-1], groups)
    if extra:
        raise ValueError(f"{op}: groups={groups} does not divide the end of {scores.shape}")
    check_count(op, "top_groups", top_groups, 1, groups)
    check_count(op, "group_top", group_top, 1, size)
    grouped = scores.reshape(*scores.shape[:-1], groups, size)
    merits = ax.sort(at_least_single(grouped))[..., -group_top:].sum(-1)
    ranks = ax.argsort(_best(merits, groups))
    return ax.where(ranks[..., None] < top_groups, grouped, fill).reshape(scores.shape)


@rows.composite()
def keep_top_groups(scores: ArrayLike, groups: int, top_groups: int, group_top: int = 1) -> Result:
    """`scores`, with zeros outside the best `top_groups` of the equal `groups` of its last axis.

    A group is as good as the sum of its `group_top` highest scores.
    """
    op = "keep_top_groups"
    check_shape(op, "scores", scores, "...", "experts")
    return _keep_top_groups(op, floating(op, "scores", scores), groups, top_groups, group_top, 0)


@rows.composite()
def moe_gate(
    logits: ArrayLike,
    k: int,
    *,
    activation: str = "softmax",
    bias: ArrayLike | None = None,
    groups: int = 1,
    top_groups: int = 1,
    group_top: int = 1,
    normalize: bool = False,
) -> tuple[Result, Result]:
    """The weights and the numbers of each token's `k` best experts, the best first.

    The weights are the "softmax" or "sigmoid" of `logits`, and add up to 1 if `normalize` is set.
    `bias` sways the choice but not the weights. The choice is made within the groups that
    `keep_top_groups` would keep.
    """
    op = "moe_gate"
    x = floating(op, "logits", logits)
    check_shape(op, "logits", x, "...", "experts")
    check_count(op, "k", k, 0, x.shape[-1])
    check_choice(op, "activation", activation, ("softmax", "sigmoid"))
    wide = at_least_single(x)
    scores = ax.nn.softmax(wide, -1) if activation == "softmax" else ax.nn.sigmoid(wide)
    merits = scores
    if bias is not None:
        check_shape(op, "bias", bias, x.shape[-1])
        merits = merits + matching(bias, scores)
    if (groups, top_groups) != (1, 1):
        merits = _keep_top_groups(op, merits, groups, top_groups, group_top, -math.inf)
    experts = _best(merits, k)
    weights = ax.take_along_axis(scores, experts, -1)
    if normalize:
        weights = weights / weights.sum(-1, keepdims=True)
    return cast(weights, x.dtype), experts


def _queue(queues: Any, count: int) -> tuple[Any, Any, Any]:
    """For items that each join one of `count` queues: their order, queue by queue, the place of
    each item in that order, and the length of each queue."""
    order = ax.argsort(queues, stable=True)
    lengths = ax.zeros(count, numpy.intp, device=queues.device)
    ax.add.at(lengths, queues, 1)
    return order, ax.argsort(order), lengths


def _seat(queues: Any, count: int, capacity: int) -> tuple[Any, Any, Any]:
    """The item in each seat and the seat of each item, with -1 for none, and the queues' lengths.

    Items in the queue numbered `count` get no seat.
    """
    order, places, lengths = _queue(queues, count + 1)
    starts = ax.cumsum(lengths) - lengths
    turns = places - starts[queues]
    seats = ax.where((turns < capacity) & (queues < count), queues * capacity + turns, -1)
    numbers = ax.arange(capacity, device=queues.device)
    wanted = ax.where(numbers < lengths[:count, None], starts[:count, None] + numbers, len(order))
    nobody = ax.full(1, -1, order.dtype, device=order.device)
    return ax.concatenate([order, nobody])[wanted], seats, lengths[:count]


def _rows_or_zeros(matrix: Any, places: Any) -> Any:
    if not len(matrix):
        return ax.zeros((*places.shape, matrix.shape[1]), matrix.dtype, device=matrix.device)
    return ax.where(places[..., None] < 0, ax.zeros((), matrix.dtype), matrix[places])


@rows.composite()
def moe_route(
    experts: ArrayLike, num_experts: int, capacity: int, *, priority: str = "token"
) -> tuple[Result, Result]:
    """Seats for the choices in `experts`, of shape (..., tokens, k), where -1 is no choice.

    Returns the token in each seat, as (..., num_experts, capacity), and the seat of each choice,
    as `expert * capacity + place`. Both have -1 for none. The `priority` "token" serves the tokens
    in turn, and "choice" serves every first choice before any second one.
    """
    op = "moe_route"
    check_count(op, "num_experts", num_experts, 1)
    check_count(op, "capacity", capacity, 1)
    check_choice(op, "priority", priority, ("token", "choice"))
    chosen = indices(op, "experts", experts, -1, num_experts - 1)
    check_shape(op, "experts", chosen, "...", "tokens", "k")
    *batch, tokens, k = chosen.shape
    chosen = chosen.mT if priority == "choice" else chosen
    count = math.prod(batch) * num_experts
    firsts = ax.arange(0, count, num_experts, device=chosen.device).reshape(*batch, 1, 1)
    queues = ax.where(chosen < 0, count, chosen + firsts)
    items, seats, _ = _seat(queues.ravel(), count, capacity)
    owners = (items if priority == "choice" else items // max(k, 1)) % max(tokens, 1)
    owners = ax.where(items < 0, -1, owners).reshape(*batch, num_experts, capacity)
    seats = seats.reshape(chosen.shape)
    seats = ax.where(seats < 0, -1, seats - firsts * capacity)
    return owners, seats.mT if priority == "choice" else seats


@rows.composite()
def moe_permute(
    tokens: ArrayLike, experts: ArrayLike, num_experts: int, *, capacity: int | None = None
) -> tuple[Result, Result, Result]:
    """A copy of each token for each of its `experts`, which is (tokens, k), sorted by expert.

    Returns the copies, the row of each choice among them, and how often each expert was chosen.
    With a `capacity` the copies are (num_experts, capacity, size), padded with zeros, and a choice
    that comes too late has row -1.
    """
    op, x = "moe_permute", operand(tokens)
    check_shape(op, "tokens", x, "tokens", "size")
    check_count(op, "num_experts", num_experts, 1)
    chosen = indices(op, "experts", experts, 0, num_experts - 1)
    check_shape(op, "experts", chosen, len(x), "k")
    k = max(chosen.shape[1], 1)
    if capacity is None:
        order, places, counts = _queue(chosen.ravel(), num_experts)
        return x[order // k], places.reshape(chosen.shape), counts
    check_count(op, "capacity", capacity, 1)
    items, places, counts = _seat(chosen.ravel(), num_experts, capacity)
    return _rows_or_zeros(x, items // k), places.reshape(chosen.shape), counts


@rows.composite()
def moe_unpermute(
    permuted: ArrayLike, places: ArrayLike, weights: ArrayLike | None = None
) -> Result:
    """For each token, the weighted sum of its rows of `permuted`, which undoes `moe_permute`.

    `places` and `weights` have shape (tokens, k). Place -1 adds nothing.
    """
    op = "moe_unpermute"
    x = floating(op, "permuted", permuted)
    check_shape(op, "permuted", x, "...", "rows", "size")
    flat = at_least_single(x).reshape(math.prod(x.shape[:-1]), x.shape[-1])
    sources = indices(op, "places", places, -1, len(flat) - 1)
    check_shape(op, "places", sources, "tokens", "k")
    copies = _rows_or_zeros(flat, sources)
    if weights is not None:
        check_shape(op, "weights", weights, *sources.shape)
        copies = copies * matching(weights, flat)[..., None]
    return cast(copies.sum(1), x.dtype)
