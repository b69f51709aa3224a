"""Mixtures of experts: choosing the experts of each token, and giving out their seats."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import Booleans, FloatMatrix, Floats, Integers, Rank, RealOperand, Target, floats
from ._dtypes import widened
from ._routing import int32
from ._rows import operator
from ._steps import check_count, check_shape, checked_indices, overwritten


@operator("nn.moe_gate")
def MoeGatingTopKSoftmax(
    x: Annotated[Floats, Rank(2, 3)], finished: Booleans | None = None, k: int = 1
) -> tuple[Array, Array, Array]:
    """The `k` largest values of each token's softmax, their experts, and a number for each choice.

    Choice j of token t has the number `j * tokens + t`. A `finished` token gets the expert after
    the last one.
    """
    *tokens, count = x.shape
    check_count("k", k, 0, count)
    weights, experts = ax.nn.moe_gate(x, k)
    if finished is not None:
        check_shape("finished", finished, *tokens)
        experts = ax.where(finished[..., None], count, experts)
    numbers = ax.arange(experts.size, device=x.device).reshape(k, math.prod(tokens))
    return weights, int32(experts), int32(numbers.T).reshape(experts.shape)


def _top_groups(scores: Any, groups: int, **counts: int) -> Any:
    """`counts` has the number of groups to keep, and then that of the scores to judge each by."""
    check_count("group_num", groups, 1)
    size, extra = divmod(scores.shape[-1], groups)
    if extra:
        raise ValueError(f"group_num must divide the {scores.shape[-1]} experts, not be {groups}")
    for (name, count), most in zip(counts.items(), (groups, size), strict=True):
        check_count(name, count, 1, most)
    return ax.nn.keep_top_groups(scores, groups, *counts.values())


@operator("nn.keep_top_groups")
def GroupTopk(
    token: Annotated[Target, floats, Rank(2)],
    idx_arr: Annotated[Integers, Rank(1)],
    group_num: int,
    k: int,
    k_inner: int = 1,
) -> Array:
    """Zero the scores in `token` outside each row's `k` best groups of experts.

    A group is as good as the sum of its `k_inner` highest scores. `idx_arr` numbers the experts,
    as 0, 1, 2 and so on.
    """
    count = token.shape[1]
    if len(idx_arr) < count or (idx_arr[:count] != ax.arange(count, device=idx_arr.device)).any():
        raise ValueError(f"idx_arr must start with the numbers from 0 to {count - 1}")
    return overwritten(token, _top_groups(token, group_num, k=k, k_inner=k_inner), "token")


@operator("nn.moe_gate")
def FusedAddTopKDiv(
    x: FloatMatrix,
    add_num: Floats,
    group_num: int,
    group_topk: int,
    n: int,
    k: int,
    activate_type: Literal[0] = 0,
    is_norm: bool = True,
    scale: float = 2.5,
    mapping_num: Integers | None = None,
    mapping_table: Integers | None = None,
    enable_expert_mapping: bool = False,
) -> tuple[Array, Array]:
    """The sigmoids of each token's `k` best experts, in at least float32, and those experts.

    Experts are ranked by `sigmoid(x) + add_num`, after `GroupTopk` with `group_topk` and `n`. If
    `is_norm`, the weights of a token are made to add up to `scale`.

    Inferred: with `enable_expert_mapping`, token t takes replica `t % mapping_num[e]` of expert e
    from the row `mapping_table[e]`. CANN says only that the choice is pseudo-random.
    """
    tokens, count = x.shape
    check_shape("add_num", add_num, count)
    check_count("k", k, 0, count)
    scores = ax.nn.sigmoid(at_least_single(x))
    biased = scores + cast(add_num, scores.dtype)
    merits = _top_groups(biased, group_num, group_topk=group_topk, n=n)
    experts = ax.argsort(-merits, stable=True)[:, :k]
    weights = ax.take_along_axis(scores, experts, 1)
    if is_norm:
        weights = weights / weights.sum(1, keepdims=True) * scale
    if enable_expert_mapping:
        if mapping_num is None or mapping_table is None:
            raise ValueError("enable_expert_mapping needs mapping_num and mapping_table")
        check_shape("mapping_num", mapping_num, count)
        check_shape("mapping_table", mapping_table, count, "replicas")
        replicas = ax.maximum(
            checked_indices("mapping_num", mapping_num, mapping_table.shape[1] + 1), 1
        )
        turns = ax.arange(tokens, device=x.device)[:, None] % replicas[experts]
        experts = mapping_table[experts, turns]
    return weights, int32(experts)


def _seats(input: Any, capacity: int, expert_num: int, drop_type: int, asks: Any = None) -> Any:
    """Only the choices in `asks`, or else all of them, queue for a seat."""
    check_count("capacity", capacity, 1)
    check_count("expert_num", expert_num, 1)
    experts = checked_indices("input", input, expert_num)
    queued = experts if asks is None else ax.where(asks, experts, -1)
    priority = "choice" if drop_type else "token"
    tokens, seats = ax.nn.moe_route(queued, expert_num, capacity, priority=priority)
    places = experts * (capacity + 1) + ax.where(seats < 0, 0, seats % capacity + 1)
    return cast(tokens + 1, input.dtype), cast(places, input.dtype)


@operator("nn.moe_route")
def TopKRouter(
    input: Annotated[Integers, Rank(3)],
    capacity: int,
    expert_num: int,
    drop_type: Literal[0, 1] = 0,
) -> tuple[Array, Array]:
    """Seats for the experts in `input`, which is (batch, tokens, k).

    Returns the token in each seat, as (batch, expert_num, capacity), and the seat of each choice,
    as `expert * (capacity + 1) + place`. Tokens and places count from 1, and 0 is none. `drop_type`
    0 serves the tokens in turn, and 1 serves every first choice before any second one.
    """
    return _seats(input, capacity, expert_num, drop_type)


@operator("nn.moe_route")
def TopPRouter(
    input: Annotated[Integers, Rank(3)],
    capacity: int,
    expert_num: int,
    drop_type: Literal[0, 1] = 0,
    threshold: float = 0.0,
    router_prob: RealOperand = 0.0,
) -> tuple[Array, Array]:
    """`TopKRouter` for the choices that keep a token's total of `router_prob` below `threshold`.

    `router_prob` is a number, or has one for each choice.
    """
    if isinstance(router_prob, int | float):
        router_prob = ax.full(input.shape, router_prob, "float32", device=input.device)
    if router_prob.size != input.size:
        raise ValueError(f"router_prob must have {input.size} elements, not {router_prob.size}")
    totals = widened(router_prob).reshape(input.shape).cumsum(-1)
    return _seats(input, capacity, expert_num, drop_type, totals < threshold)
