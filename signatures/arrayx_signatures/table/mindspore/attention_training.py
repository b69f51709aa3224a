"""Attention for training, with dropout and a backward pass."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single
from ..nn.large._sight import share
from ._annotations import REQUIRED
from ._arrays import Floats, Integers, Rank, Tensor
from ._attention import Grid, Mask, Shift, heads_first, laid_out
from ._attention_training import LANES, Training
from ._options import Fraction, Ints, Length, PositiveFraction, Whole
from ._rows import operator
from ._steps import RESERVED, check_shape, mask_bits, require_default, zeros

Layout = Literal["BSH", "BNSD", "SBH", "BSND", "TND", "TH"]
SparseMode = Literal[0, 1, 2, 3, 4, 5, 6, 7, 8]
Precision = Literal[0, 1, 2]
PositionBias = Annotated[Floats, Grid]
Start = Annotated[Ints, Length(1)]


def _drop_by_mask(call: Training, drop_mask: Any, keep_prob: float) -> None:
    if (drop_mask is None) != (keep_prob == 1):
        raise ValueError("drop_mask must be given if, and only if, keep_prob is below 1")
    if drop_mask is None:
        return
    kept = mask_bits("drop_mask", drop_mask)
    spare = kept.size - sum(call.sizes)
    if spare < 0 or (spare and drop_mask.ndim != 1):
        raise ValueError(f"drop_mask must have a bit for each of the {sum(call.sizes)} scores")
    call.drop(kept, keep_prob)


def _drop_by_seed(call: Training, seed: int | None, offset: int | None, keep_prob: float) -> None:
    if keep_prob < 1:
        if seed is None or offset is None:
            raise TypeError("seed and offset are required if keep_prob is below 1")
        stream = numpy.random.default_rng([seed % 2**64, offset % 2**64])
        kept = stream.random(sum(call.sizes), numpy.float32) < keep_prob
        call.drop(ax.asarray(kept, device=call.q.device), keep_prob)


def _lead(pse_type: int, q_start_idx: Any, kv_start_idx: Any) -> int:
    (first_query,), (first_key,) = q_start_idx or (0,), kv_start_idx or (0,)
    if pse_type < 2 and (first_query or first_key):
        raise ValueError("q_start_idx and kv_start_idx need a pse_type of 2 or 3")
    return first_key - first_query


def _check_unused(padding_mask: Any, softmax_in: Any = None) -> None:
    require_default("padding_mask", padding_mask, None, RESERVED)
    if softmax_in is not None and softmax_in.size > 1:
        raise ValueError(f"softmax_in must be None or the forward's placeholder: {RESERVED}")


@operator("nn.flash_attention nn.packed_attention")
def FlashAttentionScore(
    query: Floats,
    key: Floats,
    value: Floats,
    real_shift: Shift | None = None,
    drop_mask: Integers | None = None,
    padding_mask: Tensor | None = None,
    attn_mask: Mask | None = None,
    prefix: Ints | None = None,
    actual_seq_qlen: Ints | None = None,
    actual_seq_kvlen: Ints | None = None,
    head_num: int = REQUIRED,
    keep_prob: PositiveFraction = 1.0,
    scale_value: float = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 2147483647,
    inner_precise: Precision = 0,
    input_layout: Layout = "BSH",
    sparse_mode: SparseMode = 0,
) -> tuple[Array, Array, Array, Array]:
    """dropout(softmax(scale_value * (query @ key.T + real_shift))) @ value, for each head.

    It returns softmax_max, softmax_sum, a placeholder and the output. The first two are
    (B, N, S, 8), (T, N, 8) or (T, N * 8), and carry no derivative. `attn_mask` is nonzero where a
    key is hidden. `drop_mask` has a bit for each score, lowest first, which is set to keep it.

    `sparse_mode` 0 applies `attn_mask`, if there is one, and with it the band from `pre_tokens` to
    `next_tokens`; 1 applies only the mask. 2 and 3 are causal from the first and the last token, 4
    is the band from the last, and 5 and 6 add `prefix` to 3. 7 is 3 and 8 is 2, but the last or the
    first sequence has the band of 4. Modes with a triangular mask need none. A query that sees no
    key gets zeros. `inner_precise` changes nothing: sums have at least single precision.

    Inferred: sparse modes 5 to 8 follow CANN. In the layout "TH", the sequences' lengths may be
    cumulative or not. In "TND", the statistics are in the order of their shape, (T, N, 8). If
    `real_shift` is ALiBi, compressed to 1024 rows, only its last row is read.
    """
    _check_unused(padding_mask)
    ends = actual_seq_qlen, actual_seq_kvlen
    call = Training((query, key, value), head_num, input_layout, scale_value, ends)
    call.limit_sight(attn_mask, sparse_mode, (pre_tokens, next_tokens), prefix)
    call.shift_by(real_shift)
    _drop_by_mask(call, drop_mask, keep_prob)
    output, highest, total = call.forward()
    return highest, total, zeros(query, 1), output


@operator("vjp")
def FlashAttentionScoreGrad(
    query: Floats,
    key: Floats,
    value: Floats,
    dy: Floats,
    pse_shift: Shift | None = None,
    drop_mask: Integers | None = None,
    padding_mask: Tensor | None = None,
    atten_mask: Mask | None = None,
    softmax_max: Floats | None = None,
    softmax_sum: Floats | None = None,
    softmax_in: Floats | None = None,
    attention_in: Floats | None = None,
    prefix: Ints | None = None,
    actual_seq_qlen: Ints | None = None,
    actual_seq_kvlen: Ints | None = None,
    head_num: int = REQUIRED,
    keep_prob: PositiveFraction = 1.0,
    scale_value: float = 1.0,
    pre_tokens: int = 65536,
    next_tokens: int = 65536,
    inner_precise: Precision = 1,
    input_layout: Layout = "BSH",
    sparse_mode: SparseMode = 0,
) -> tuple[Array, ...]:
    """The gradients of `FlashAttentionScore` for the query, key, value and shift.

    The last is empty if there is no shift. The saved statistics and output are used as given, so
    may be those of a whole ring of keys. Any that are missing are computed again.
    """
    _check_unused(padding_mask, softmax_in)
    ends = actual_seq_qlen, actual_seq_kvlen
    call = Training((query, key, value), head_num, input_layout, scale_value, ends)
    call.limit_sight(atten_mask, sparse_mode, (pre_tokens, next_tokens), prefix)
    call.shift_by(pse_shift)
    _drop_by_mask(call, drop_mask, keep_prob)
    return call.backward(dy, softmax_max, softmax_sum, attention_in)


@operator("nn.flash_attention nn.packed_attention")
def SpeedFusionAttention(
    query: Floats,
    key: Floats,
    value: Floats,
    head_num: int,
    input_layout: Layout,
    seed: Whole,
    offset: Whole,
    pse: PositionBias | None = None,
    padding_mask: Tensor | None = None,
    atten_mask: Mask | None = None,
    scale: float = 1.0,
    keep_prob: Fraction = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 2147483647,
    inner_precise: Precision = 0,
    prefix: Ints | None = None,
    actual_seq_qlen: Ints | None = None,
    actual_seq_kvlen: Ints | None = None,
    sparse_mode: SparseMode = 0,
    gen_mask_parallel: bool = True,
    sync: bool = False,
    pse_type: Literal[0, 1, 2, 3] = 1,
    q_start_idx: Start | None = None,
    kv_start_idx: Start | None = None,
) -> tuple[Array, ...]:
    """`FlashAttentionScore`, with a dropout mask drawn from `seed` and `offset`.

    It returns the output, softmax_max, softmax_sum, a placeholder, seed, offset and the number of
    scores. The draws are not Ascend's. `pse_type` 0 adds `pse` after scaling, and 1 before. With 2
    and 3 it holds each head's slope, for a penalty by the distance or by its square root.
    `inner_precise`, `gen_mask_parallel` and `sync` change nothing.
    """
    _check_unused(padding_mask)
    ends = actual_seq_qlen, actual_seq_kvlen
    call = Training((query, key, value), head_num, input_layout, scale, ends)
    call.limit_sight(atten_mask, sparse_mode, (pre_tokens, next_tokens), prefix)
    call.shift_by(pse, pse_type, _lead(pse_type, q_start_idx, kv_start_idx))
    _drop_by_seed(call, seed, offset, keep_prob)
    counters = [
        ax.asarray(number, numpy.int64, device=query.device)
        for number in (seed, offset, sum(call.sizes))
    ]
    return *call.forward(), zeros(query, 0), *counters


@operator("vjp")
def SpeedFusionAttentionGrad(
    query: Floats,
    key: Floats,
    value: Floats,
    dy: Floats,
    head_num: int,
    input_layout: Layout,
    pse: PositionBias | None = None,
    padding_mask: Tensor | None = None,
    atten_mask: Mask | None = None,
    softmax_max: Floats | None = None,
    softmax_sum: Floats | None = None,
    softmax_in: Floats | None = None,
    attention_in: Floats | None = None,
    scale_value: float = 1.0,
    keep_prob: Fraction = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 2147483647,
    inner_precise: Precision = 0,
    seed: Whole | None = None,
    offset: Whole | None = None,
    numels: Whole | None = None,
    prefix: Ints | None = None,
    actual_seq_qlen: Ints | None = None,
    actual_seq_kvlen: Ints | None = None,
    sparse_mode: SparseMode = 0,
    gen_mask_parallel: bool = True,
    sync: bool = False,
    pse_type: Literal[0, 1, 2, 3] = 1,
    q_start_idx: Start | None = None,
    kv_start_idx: Start | None = None,
) -> tuple[Array, ...]:
    """`FlashAttentionScoreGrad` for `SpeedFusionAttention`, which draws its mask again."""
    _check_unused(padding_mask, softmax_in)
    ends = actual_seq_qlen, actual_seq_kvlen
    call = Training((query, key, value), head_num, input_layout, scale_value, ends)
    call.limit_sight(atten_mask, sparse_mode, (pre_tokens, next_tokens), prefix)
    call.shift_by(pse, pse_type, _lead(pse_type, q_start_idx, kv_start_idx))
    _drop_by_seed(call, seed, offset, keep_prob)
    if keep_prob < 1 and numels not in (None, sum(call.sizes)):
        raise ValueError(f"numels must be the number of scores, {sum(call.sizes)}, not {numels}")
    return call.backward(dy, softmax_max, softmax_sum, attention_in)


@operator("nn.merge_attention")
def RingAttentionUpdate(
    prev_attn_out: Annotated[Floats, Rank(3)],
    prev_softmax_max: Floats,
    prev_softmax_sum: Floats,
    cur_attn_out: Floats,
    cur_softmax_max: Floats,
    cur_softmax_sum: Floats,
    actual_seq_qlen: Ints | None = None,
    layout: Literal["SBH", "TND"] = "SBH",
) -> tuple[Array, Array, Array]:
    """The output, softmax_max and softmax_sum over two sets of keys, from those over each.

    Inferred: the statistics of "TND" are in the order that their shape (T, N, 8) says, so
    `actual_seq_qlen`, which runs from 0 to T, is only checked.
    """
    first, second = prev_attn_out.shape[:2]
    if layout == "TND":
        ends = actual_seq_qlen
        if not ends or (ends[0], ends[-1]) != (0, first) or list(ends) != sorted(ends):
            raise ValueError(f"actual_seq_qlen must rise from 0 to {first}, not be {ends}")
    leading = (first, second) if layout == "TND" else (second, "heads", first)
    check_shape("prev_softmax_max", prev_softmax_max, *leading, LANES)
    check_shape("prev_softmax_sum", prev_softmax_sum, *prev_softmax_max.shape)
    check_shape("cur_softmax_max", cur_softmax_max, *prev_softmax_max.shape)
    check_shape("cur_softmax_sum", cur_softmax_sum, *prev_softmax_max.shape)
    check_shape("cur_attn_out", cur_attn_out, *prev_attn_out.shape)

    highest = ax.maximum(prev_softmax_max, cur_softmax_max)
    earlier = prev_softmax_sum * share(prev_softmax_max, highest)
    later = cur_softmax_sum * share(cur_softmax_max, highest)
    total, heads = earlier + later, highest.shape[1]

    def weighted(output: Any, weight: Any) -> Any:
        output, part = at_least_single(output), (weight / ax.where(total == 0, 1, total))[..., :1]
        if layout == "TND":
            return output * part
        return laid_out(heads_first("prev_attn_out", output, layout, heads) * part, layout)

    merged = weighted(prev_attn_out, earlier) + weighted(cur_attn_out, later)
    return merged.astype(prev_attn_out.dtype), highest, total
