"""Attention for inference, over a prompt or for one more token."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.hints import Array
from ._arrays import Floats, Places, Reals, Tensors, reals
from ._attention import Grid, Mask, Named, Shift, Sight, explicit_mask, sight_of
from ._attention_inference import Inference
from ._caches import Scale, antiquant
from ._options import Ints, Length, Whole
from ._rows import operator
from ._steps import zeros


def _each_real(name: str, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(reals(name, x) for x in arrays)


Caches = Annotated[Tensors, _each_real]
Layout = Literal["BSH", "BNSD", "BSND", "BNSD_BSND", "NSD"]
PaddingSize = Annotated[Whole, Named]
SparseMode = Literal[0, 1, 2, 3, 4]
Precision = Literal[0, 1, 2, 3]
AntiquantMode = Literal[0, 1]


def _named(**arguments: Any) -> list[Named]:
    return [Named(name, x) for name, x in arguments.items()]


def _for_one_query(mask: Grid | None) -> Grid | None:
    """The rows of a matrix are then the examples."""
    return Grid(mask.name, mask.value[:, None]) if mask and mask.value.ndim == 2 else mask


@operator("nn.flash_attention")
def PromptFlashAttention(
    query: Reals,
    key: Reals,
    value: Reals,
    attn_mask: Mask | None = None,
    actual_seq_lengths: Ints | None = None,
    actual_seq_lengths_kv: Ints | None = None,
    pse_shift: Shift | None = None,
    deq_scale1: Scale | None = None,
    quant_scale1: Scale | None = None,
    deq_scale2: Scale | None = None,
    quant_scale2: Scale | None = None,
    quant_offset2: Floats | None = None,
    num_heads: int = 1,
    scale_value: float = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 0,
    input_layout: Layout = "BSH",
    num_key_value_heads: int = 0,
    sparse_mode: SparseMode = 0,
    inner_precise: Precision = 1,
) -> Array:
    """softmax(scale_value * query @ key.T + pse_shift) @ value, for each head.

    Masks and sparse modes are those of `FlashAttentionScore`. Queries beyond their length get
    zeros. Operands of int8 need the first three scales, and give float16. With `quant_scale2` the
    result is `output * quant_scale2 + quant_offset2`, as int8. `inner_precise` changes nothing.

    Inferred: `pse_shift` is added after scaling. `quant_scale1` multiplies the softmax's weights,
    but they are not rounded, as Ascend's are in blocks of its own choosing.
    """
    call = Inference(query, num_heads, num_key_value_heads, input_layout)
    call.ask(actual_seq_lengths)
    call.hold([key], [value])
    call.see("actual_seq_lengths_kv", actual_seq_lengths_kv)
    if query.dtype.kind not in "biu" and {key.dtype.kind, value.dtype.kind} & set("biu"):
        raise TypeError("key and value must hold floating-point numbers, as query does")
    sight = sight_of(sparse_mode, (pre_tokens, next_tokens), attn_mask)
    factors = _named(deq_scale1=deq_scale1, quant_scale1=quant_scale1, deq_scale2=deq_scale2)
    mask = explicit_mask(sparse_mode, attn_mask)
    output, _ = call.run(scale_value, sight, pse_shift, mask, factors)
    return call.finish(output, quant_scale2, quant_offset2)


@operator("nn.flash_attention nn.paged_attention")
def IncreFlashAttention(
    query: Reals,
    key: Caches,
    value: Caches,
    attn_mask: Mask | None = None,
    actual_seq_lengths: Ints | None = None,
    pse_shift: Shift | None = None,
    dequant_scale1: Scale | None = None,
    quant_scale1: Scale | None = None,
    dequant_scale2: Scale | None = None,
    quant_scale2: Scale | None = None,
    quant_offset2: Floats | None = None,
    antiquant_scale: Scale | None = None,
    antiquant_offset: Reals | None = None,
    block_table: Places | None = None,
    kv_padding_size: PaddingSize | None = None,
    num_heads: int = 1,
    input_layout: Layout = "BSH",
    scale_value: float = 1.0,
    num_key_value_heads: int = 0,
    block_size: int = 0,
    inner_precise: Precision = 1,
) -> Array:
    """`PromptFlashAttention` for one query of each example. `actual_seq_lengths` counts its keys.

    `key` and `value` list one array, or one for each example. With `block_table` they are
    (blocks, block_size, H) or (blocks, N, block_size, D). Quantised ones stand for
    `(x + antiquant_offset) * antiquant_scale`, where each has the keys' part and then the values'.
    With `kv_padding_size`, an example's keys end so far before the end of the array.
    """
    call = Inference(query, num_heads, num_key_value_heads, input_layout)
    if call.queries != 1:
        raise ValueError(f"query must have one token for each example, not {call.queries}")
    call.hold(key, value, block_table, block_size)
    call.see("actual_seq_lengths", actual_seq_lengths, kv_padding_size)
    call.dequantize(antiquant_scale, antiquant_offset)
    factors = _named(
        dequant_scale1=dequant_scale1, quant_scale1=quant_scale1, dequant_scale2=dequant_scale2
    )
    output, _ = call.run(scale_value, Sight(), pse_shift, _for_one_query(attn_mask), factors)
    return call.finish(output, quant_scale2, quant_offset2)


@operator("nn.flash_attention nn.paged_attention")
def FusedInferAttentionScore(
    query: Reals,
    key: Caches,
    value: Caches,
    pse_shift: Shift | None = None,
    attn_mask: Mask | None = None,
    actual_seq_lengths: Ints | None = None,
    actual_seq_lengths_kv: Ints | None = None,
    dequant_scale1: Scale | None = None,
    quant_scale1: Scale | None = None,
    dequant_scale2: Scale | None = None,
    quant_scale2: Scale | None = None,
    quant_offset2: Floats | None = None,
    antiquant_scale: Scale | None = None,
    antiquant_offset: Reals | None = None,
    block_table: Places | None = None,
    query_padding_size: PaddingSize | None = None,
    kv_padding_size: PaddingSize | None = None,
    key_antiquant_scale: Scale | None = None,
    key_antiquant_offset: Reals | None = None,
    value_antiquant_scale: Scale | None = None,
    value_antiquant_offset: Reals | None = None,
    key_shared_prefix: Reals | None = None,
    value_shared_prefix: Reals | None = None,
    actual_shared_prefix_len: Annotated[Ints, Length(1)] | None = None,
    num_heads: int = 1,
    scale_value: float = 1.0,
    pre_tokens: int = 2147483647,
    next_tokens: int = 2147483647,
    input_layout: Layout = "BSH",
    num_key_value_heads: int = 0,
    sparse_mode: SparseMode = 0,
    inner_precise: Precision = 1,
    block_size: int = 0,
    antiquant_mode: AntiquantMode = 0,
    softmax_lse_flag: bool = False,
    key_antiquant_mode: AntiquantMode = 0,
    value_antiquant_mode: AntiquantMode = 0,
) -> tuple[Array, Array]:
    """`PromptFlashAttention` and `IncreFlashAttention` in one, with the logsumexp of the scores.

    That is (B, N, S, 1) if `softmax_lse_flag` is set, and otherwise one zero. An antiquant mode of
    1 means a scale for each token, (B, S), and not for each channel. As in MindSpore, a lone query
    has no length, padding, band or sparse mode, and padding turns off the band of mode 0.

    Inferred: the shared prefix comes before each example's keys, in masks, shifts and scales too. A
    query that sees no key has a logsumexp of minus infinity.
    """
    call = Inference(query, num_heads, num_key_value_heads, input_layout)
    if call.queries == 1:
        sight, mask = Sight(), _for_one_query(attn_mask)
    else:
        call.ask(actual_seq_lengths, query_padding_size)
        mode = sparse_mode or int(bool(query_padding_size or kv_padding_size))
        sight = sight_of(mode, (pre_tokens, next_tokens), attn_mask)
        mask = explicit_mask(mode, attn_mask)
    call.hold(key, value, block_table, block_size)
    call.see("actual_seq_lengths_kv", actual_seq_lengths_kv, kv_padding_size)
    call.share(key_shared_prefix, value_shared_prefix, actual_shared_prefix_len)

    of_keys = key_antiquant_scale, key_antiquant_offset
    of_values = value_antiquant_scale, value_antiquant_offset
    if all(x is None for x in (*of_keys, *of_values)):
        call.dequantize(antiquant_scale, antiquant_offset, antiquant_mode)
    elif antiquant_scale is not None or antiquant_offset is not None:
        raise ValueError("antiquant_scale and antiquant_offset exclude the keys' and values' own")
    else:
        call.restorers = [
            antiquant("key_antiquant", *of_keys, key_antiquant_mode == 1, key[0].dtype),
            antiquant("value_antiquant", *of_values, value_antiquant_mode == 1, value[0].dtype),
        ]
    factors = _named(
        dequant_scale1=dequant_scale1, quant_scale1=quant_scale1, dequant_scale2=dequant_scale2
    )
    output, logsumexp = call.run(scale_value, sight, pse_shift, mask, factors)
    output = call.finish(output, quant_scale2, quant_offset2)
    return output, logsumexp if softmax_lse_flag else zeros(logsumexp, 1)
