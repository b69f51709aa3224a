"""Mixtures of experts at inference: sorting tokens by expert, and merging the answers."""

from __future__ import annotations

from typing import Annotated, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import FloatMatrix, Floats, Integers, Rank, Reals
from ._dtypes import FLOAT32
from ._quantized import INT8, affine, rounded
from ._routing import int32, sorting
from ._rows import operator
from ._steps import check_broadcasts, check_count, check_shape, check_shapes, checked_indices


@operator("nn.moe_permute")
def MoeInitRouting(
    x: Annotated[Reals, Rank(2)], row_idx: Integers, expert_idx: Integers, active_num: int
) -> tuple[Array, Array, Array]:
    """A copy of each token for each choice, sorted by expert, the row of each, and their experts.

    `row_idx` and `expert_idx` are (tokens, k), as from `MoeGatingTopKSoftmax`, and the rows are
    listed by the numbers in `row_idx`. Only the first `active_num * k` copies are kept.
    """
    check_shape("expert_idx", expert_idx, len(x), "k")
    check_shape("row_idx", row_idx, *expert_idx.shape)
    check_count("active_num", active_num, 0)
    experts = checked_indices("expert_idx", expert_idx).ravel()
    order = sorting(experts)
    numbers = cast(row_idx, numpy.intp).ravel()[order]
    places = ax.argsort(numbers)
    if (numbers[places] != ax.arange(len(numbers), device=numbers.device)).any():
        raise IndexError(f"row_idx must hold each number from 0 to {len(numbers) - 1} once")
    copies = x[numbers[: active_num * expert_idx.shape[1]] % max(len(x), 1)]
    return copies, int32(places), int32(experts[order])


@operator("nn.moe_permute")
def MoeInitRoutingV2(
    x: Annotated[Reals, Rank(2)],
    expert_idx: Integers,
    active_num: int,
    expert_capacity: int,
    expert_num: int,
    drop_pad_mode: Literal[0, 1],
    expert_tokens_count_or_cumsum_flag: Literal[0, 1, 2],
    expert_tokens_before_capacity_flag: bool,
) -> tuple[Array, Array, Array, Array]:
    """A copy of each token for each choice, sorted by expert, the row of each, and two tallies.

    With `drop_pad_mode` 0, a positive `active_num` limits the copies, and the first tally is the
    running total of each expert's tokens (flag 1) or their count (flag 2). With 1, the copies are
    (expert_num, expert_capacity, size), a dropped choice has row -1, and the second tally counts
    the tokens before dropping. A tally that is not asked for is zeros.
    """
    check_shape("expert_idx", expert_idx, len(x), "k")
    check_count("active_num", active_num, 0)
    check_count("expert_capacity", expert_capacity, drop_pad_mode)
    is_counted = bool(drop_pad_mode or expert_tokens_count_or_cumsum_flag)
    check_count("expert_num", expert_num, int(is_counted))
    experts = checked_indices("expert_idx", expert_idx, expert_num if is_counted else None)
    count = expert_num if is_counted else int(experts.max(initial=0)) + 1
    capacity = expert_capacity if drop_pad_mode else None
    copies, places, counts = ax.nn.moe_permute(x, experts, count, capacity=capacity)
    dropless = padded = ax.zeros(expert_num, numpy.int32, device=x.device)
    if drop_pad_mode:
        padded = counts if expert_tokens_before_capacity_flag else padded
    else:
        copies = copies[: active_num or None]
        dropless = (dropless, counts.cumsum(), counts)[expert_tokens_count_or_cumsum_flag]
    return copies, int32(places.ravel()), int32(dropless), int32(padded)


@operator("nn.moe_permute nn.quantize nn.dynamic_quantize")
def MoeInitRoutingQuantV2(
    x: FloatMatrix,
    expert_idx: Integers,
    active_num: int,
    expert_capacity: int,
    expert_num: int,
    drop_pad_mode: Literal[0, 1],
    expert_tokens_count_or_cumsum_flag: Literal[0, 1, 2],
    expert_tokens_before_capacity_flag: bool,
    quant_mode: Literal[0, 1],
    scale: Floats | None = None,
    offset: Reals | None = None,
) -> tuple[Array, Array, Array, Array, Array]:
    """`MoeInitRoutingV2` with copies of int8, and then the scale of each copy.

    `quant_mode` 0 rounds `x * scale + offset`, and its scales are zeros. 1 is `DynamicQuantExt`,
    smoothed by a `scale` of shape (1, size) or (expert_num, size).
    """
    x = at_least_single(x)
    if not quant_mode:
        if scale is None:
            raise ValueError("scale is required if quant_mode is 0")
        x = rounded(affine(x, scale, offset), INT8)
    elif offset is not None:
        raise ValueError("offset must be None if quant_mode is 1")
    sizes = active_num, expert_capacity, expert_num, drop_pad_mode
    flags = expert_tokens_count_or_cumsum_flag, expert_tokens_before_capacity_flag
    copies, places, dropless, padded = MoeInitRoutingV2(x, expert_idx, *sizes, *flags)
    if not quant_mode:
        scales = ax.zeros(copies.shape[:-1], FLOAT32, device=x.device)
        return copies, places, dropless, padded, scales.ravel()
    if scale is not None:
        check_shape("scale", scale, "experts", x.shape[1])
        if drop_pad_mode:
            check_broadcasts("scale", scale, (expert_num, x.shape[1]))
            scale = scale[:, None]
        elif len(scale) != 1:
            experts = ax.sort(checked_indices("expert_idx", expert_idx, len(scale)), None)
            scale = scale[experts[: len(copies)]]
    levels, scales = ax.nn.dynamic_quantize(copies, scale)
    return levels, places, dropless, padded, scales.ravel()


@operator("searchsorted")
def MoeComputeExpertTokens(sorted_experts: Annotated[Integers, Rank(1)], num_expert: int) -> Array:
    """Where the tokens of each expert end. Finished ones, of expert `num_expert`, do not count."""
    check_count("num_expert", num_expert, 1)
    experts = checked_indices("sorted_experts", sorted_experts, num_expert + 1)
    if (experts[1:] < experts[:-1]).any():
        raise ValueError("sorted_experts must be in ascending order")
    ends = ax.searchsorted(experts, ax.arange(num_expert, device=experts.device), "right")
    return cast(ends, sorted_experts.dtype)


@operator("nn.moe_unpermute")
def MoeFinalizeRouting(
    expanded_x: FloatMatrix,
    x1: Floats,
    x2: Floats | None = None,
    bias: Floats | None = None,
    scales: FloatMatrix | None = None,
    expanded_row_idx: Annotated[Integers, Rank(1)] | None = None,
    expanded_expert_idx: Integers | None = None,
) -> Array:
    """`x1 + x2`, plus each token's rows of `expanded_x` and `bias`, weighted by `scales`.

    Choice j of token t has the row `expanded_row_idx[j * tokens + t]`, as from `MoeInitRouting`,
    and the bias of the expert `expanded_expert_idx[t, j]`.
    """
    size = expanded_x.shape[1]
    check_shape("x1", x1, "tokens", size)
    if expanded_row_idx is None:
        raise ValueError("expanded_row_idx is required")
    tokens = len(x1)
    k = len(expanded_row_idx) // max(tokens, 1) if scales is None else scales.shape[1]
    check_shape("expanded_row_idx", expanded_row_idx, k * tokens)
    check_shapes((tokens, k), scales=scales, expanded_expert_idx=expanded_expert_idx)
    check_shapes(x1.shape, x2=x2)
    places = checked_indices("expanded_row_idx", expanded_row_idx, len(expanded_x)).reshape(
        k, tokens
    )
    total = ax.nn.moe_unpermute(at_least_single(expanded_x), places.T, scales)
    if bias is not None:
        check_shape("bias", bias, "experts", size)
        if expanded_expert_idx is None:
            raise ValueError("bias needs expanded_expert_idx")
        experts = checked_indices("expanded_expert_idx", expanded_expert_idx, len(bias))
        total = total + ax.nn.moe_unpermute(cast(bias, total.dtype), experts, scales)
    total = total + x1
    return cast(total if x2 is None else total + x2, expanded_x.dtype)
