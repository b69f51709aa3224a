"""Attention over paged caches, for sequences laid end to end."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ..nn.large._arguments import joined
from ..nn.large._sight import cut
from ._annotations import REQUIRED
from ._arrays import Floats, Places, Rank, Reals
from ._attention import CAUSAL, Sight, attend, shared_heads
from ._caches import Scale, antiquant, halves, read_pages, untiled
from ._dtypes import widened
from ._options import Ints
from ._rows import operator
from ._steps import check_count, check_shape, with_shape, zeros

Cache = Annotated[Reals, Rank(3, 4)]
Tables = Annotated[Places, Rank(2)]
Lookahead = Annotated[Reals, Rank(2, 3, 4)]
Alibi = Annotated[Floats, Rank(2, 3, 4)]
QuantMode = Literal["DEFAULT", "PERTOKEN"]


def _additive(mask: Any) -> Any:
    """A mask as a bias of shape (batch, heads, queries, keys)."""
    if mask.dtype.kind in "biu":
        mask = ax.where(mask != 0, numpy.float32(-numpy.inf), numpy.float32(0))
    elif mask.dtype.name == "bfloat16":
        mask = at_least_single(mask) * -10000
    return mask[:, None] if mask.ndim == 3 else mask


def _head_size(name: str, cache: Any, heads: int) -> int:
    size = cache.shape[-1] // (heads if cache.ndim == 3 else 1)
    features = (heads * size,) if cache.ndim == 3 else (heads, size)
    check_shape(name, cache, "blocks", "block_size", *features)
    return size


class _Sequences:
    """Where each sequence's queries, keys and biases are. `q` is (tokens, heads, size)."""

    def __init__(self, q: Any, tables: Any, lengths: Any, counts: Any, shared: int) -> None:
        if tables is None or lengths is None:
            raise TypeError("block_tables and context_lens are required")
        check_count("the length of block_tables", len(tables), 1)
        check_shape("context_lens", lengths, len(tables))
        check_count("each of context_lens", min(lengths), 0)
        counts = [len(q) // len(tables)] * len(tables) if counts is None else counts
        if len(counts) != len(tables) or sum(counts) != len(q) or min(counts) < 0:
            raise ValueError(
                f"q_seq_lens must share the {len(q)} tokens of query among the "
                f"{len(tables)} rows of block_tables, not be {counts}"
            )
        ends = [*itertools.accumulate(counts)]
        self.spans = [*map(slice, [0, *ends], ends)]
        self.q, self.tables, self.lengths, self.shared = q, tables, lengths, shared
        self.biases: list[Any] = []

    def add(self, name: str, bias: Any) -> None:
        """A bias of (tokens, keys), (heads, tokens, keys) or (batch, heads, queries, keys)."""
        shape, (tokens, heads, _) = bias.shape, self.q.shape
        bias = bias[(None,) * (4 - bias.ndim)].swapaxes(0, 1)
        bias = bias.reshape(len(bias), bias.shape[1] * bias.shape[2], shape[-1])
        fits = len(bias) in (1, heads) and bias.shape[1] in (1, tokens)
        if not fits or shape[-1] < max(self.lengths):
            raise ValueError(
                f"{name} of shape {shape} does not fit {tokens} queries, {heads} heads "
                f"and {max(self.lengths)} keys"
            )
        self.biases.append(at_least_single(bias))

    def read(self, cache: Any, index: int) -> Any:
        table, length = self.tables[index], self.lengths[index]
        return read_pages("block_tables", table, cache, length, self.shared)

    def attend(self, context: Callable[[int], Any], scale: float, causal: bool) -> list[Any]:
        """The output and the logsumexp, by token. `context` gives a sequence's keys and values."""
        parts, sight = [], Sight(CAUSAL, "end") if causal else Sight()
        for index, span in enumerate(self.spans):
            biases = [cut(x, span, slice(0, self.lengths[index])) for x in self.biases]
            bias = sum(biases[1:], biases[0]) if biases else None
            k, v = context(index)
            results = attend(self.q[span].swapaxes(0, 1)[None], k, v, scale, sight, bias)
            parts.append([x[0].swapaxes(0, 1) for x in results])
        return [*map(joined, zip(*parts, strict=True))]


@operator("nn.paged_attention")
def PagedAttention(
    query: Annotated[Floats, Rank(2, 3, 4)],
    key_cache: Cache,
    value_cache: Cache | None = None,
    block_tables: Tables | None = None,
    context_lens: Ints | None = None,
    antiquant_scale: Scale | None = None,
    antiquant_offset: Reals | None = None,
    attn_mask: Lookahead | None = None,
    q_seq_lens: Ints | None = None,
    alibi_mask: Alibi | None = None,
    head_num: int = REQUIRED,
    scale_value: float = REQUIRED,
    kv_head_num: int = REQUIRED,
    kv_cache_quant_mode: QuantMode = "DEFAULT",
    mask_mode: Literal["MASK_DEFAULT", "TRAPEZOIDAL"] = "MASK_DEFAULT",
    mla_v_dim: int = 0,
) -> Array:
    """Attention over the blocks that `block_tables` lists for each sequence.

    `query` is (tokens, N, D), (tokens, H) or (batch, queries, H), and the caches are
    (blocks, block_size, N, D). Both masks are added after scaling, and only "TRAPEZOIDAL" is causal
    by itself. Quantised caches are as for `FusedInferAttentionScore`. With `mla_v_dim`, the values
    are so many of the keys' first features.

    Inferred: from MindSpore's tests, an `attn_mask` of bfloat16 is multiplied by -10000, and scales
    for each token are (2, batch, length). A mask of integers or booleans hides where it is nonzero.
    """
    check_count("head_num", head_num, 1)
    shared = shared_heads("kv_head_num", kv_head_num, head_num)
    size = _head_size("key_cache", key_cache, shared)
    tails = (head_num * size,), (head_num, size), (head_num, 1, size)
    if not size or not any(query.shape[-len(tail) :] == tail for tail in tails):
        raise ValueError(f"query must end in {head_num} heads of the size of key_cache's, {size}")
    check_count("mla_v_dim", mla_v_dim, 0, size)
    if not mla_v_dim:
        if value_cache is None:
            raise TypeError("value_cache is required, unless there is an mla_v_dim")
        _head_size("value_cache", value_cache, shared)
        check_shape("value_cache", value_cache, *key_cache.shape[:2], *value_cache.shape[2:])
    caches: tuple[Any, Any] = key_cache, key_cache if mla_v_dim else value_cache

    q = query.reshape(-1, head_num, size)
    call = _Sequences(q, block_tables, context_lens, q_seq_lens, shared)
    if attn_mask is not None:
        call.add("attn_mask", _additive(attn_mask))
    if alibi_mask is not None:
        call.add("alibi_mask", alibi_mask)
    per_token = kv_cache_quant_mode == "PERTOKEN"

    def factors(name: str, x: Any) -> Any:
        if per_token and x is not None and x.ndim == 2:
            x = with_shape(name, x, 2, len(call.spans), x.shape[1] // len(call.spans))
        return halves(name, x)

    scales = factors("antiquant_scale", antiquant_scale)
    offsets = factors("antiquant_offset", antiquant_offset)
    restorers = [
        antiquant("antiquant", scale, offset, per_token, cache.dtype)
        for scale, offset, cache in zip(scales, offsets, caches, strict=True)
    ]

    def context(index: int) -> tuple[Any, Any]:
        part = slice(index, index + 1), slice(0, call.lengths[index])
        k, v = (f(call.read(x, index), *part) for f, x in zip(restorers, caches, strict=True))
        return k, v[..., : mla_v_dim or None]

    output, _ = call.attend(context, scale_value, mask_mode == "TRAPEZOIDAL")
    width = query.shape[-1] // size * output.shape[-1]
    return cast(output.reshape(*query.shape[:-1], width), query.dtype)


@operator("nn.paged_attention")
def PagedAttentionMask(
    query: Floats,
    key_cache: Cache,
    value_cache: Cache,
    block_tables: Tables,
    context_lens: Ints,
    antiquant_scale: Scale | None = None,
    antiquant_offset: Reals | None = None,
    alibi_mask: Alibi | None = None,
    head_num: int = REQUIRED,
    scale_value: float = REQUIRED,
    kv_head_num: int = REQUIRED,
    kv_cache_quant_mode: QuantMode = "DEFAULT",
) -> Array:
    """`PagedAttention`, with `alibi_mask` as its only mask."""
    return PagedAttention(
        *(query, key_cache, value_cache, block_tables, context_lens),
        *(antiquant_scale, antiquant_offset, None, None, alibi_mask),
        *(head_num, scale_value, kv_head_num, kv_cache_quant_mode),
    )


@operator("nn.latent_attention")
def Mla(
    query: Annotated[Reals, Rank(3)],
    q_rope: Floats,
    kv_cache: Cache,
    k_rope: Annotated[Floats, Rank(3, 4)],
    block_tables: Tables,
    attn_mask: Lookahead | None = None,
    deq_scale_qk: Scale | None = None,
    deq_scale_pv: Scale | None = None,
    q_seq_lens: Ints | None = None,
    context_lens: Ints | None = None,
    head_num: int = 32,
    scale_value: float = 0.0,
    kv_head_num: int = 1,
    mask_mode: Literal[
        "MASK_NONE", "MASK_NORM", "MASK_ALIBI", "MASK_SPEC", "MASK_FREE"
    ] = "MASK_NONE",
    is_ring: Literal[0, 1] = 0,
) -> tuple[Array, Array]:
    """Multi-head latent attention, laid out as for `PagedAttention`. Latents are values too.

    A score is `scale_value * (query . latent + q_rope . k_rope)`. The second result is empty, or
    with `is_ring` the logsumexp, of shape (tokens, N, 1).

    Inferred: "MASK_FREE" is causal, and its mask is a template that is not read. The other modes
    add theirs. For int8, each head's `deq_scale_qk` multiplies the first product, and its
    `deq_scale_pv` the output; the softmax's weights are not rounded. A cache is in Ascend's NZ
    order only if it has that shape, (blocks, D / tile, block_size, tile).
    """
    check_count("head_num", head_num, 1)
    shared = shared_heads("kv_head_num", kv_head_num, head_num)
    check_shape("query", query, "tokens", head_num, "size")
    check_shape("q_rope", q_rope, *query.shape[:2], "size")
    latents = untiled("kv_cache", kv_cache, shared, query.shape[2])
    ropes = untiled("k_rope", k_rope, shared, q_rope.shape[2])
    check_shape("k_rope", ropes, *latents.shape[:2], *ropes.shape[2:])
    is_quantized = query.dtype.kind in "biu" or kv_cache.dtype.kind in "biu"
    if is_quantized and (deq_scale_qk is None or deq_scale_pv is None):
        raise TypeError("deq_scale_qk and deq_scale_pv are required if query or kv_cache is int8")
    if mask_mode != "MASK_FREE" and (attn_mask is None) != (mask_mode == "MASK_NONE"):
        raise ValueError(f"attn_mask must {'not ' * (attn_mask is not None)}come with {mask_mode}")

    def scaled(x: Any, name: str, scale: Any) -> Any:
        return x if scale is None else x * with_shape(name, scale, head_num, 1)

    q = scaled(widened(query), "deq_scale_qk", deq_scale_qk)
    q = joined([q, at_least_single(q_rope)], -1)
    call = _Sequences(q, block_tables, context_lens, q_seq_lens, shared)
    if attn_mask is not None and mask_mode != "MASK_FREE":
        call.add("attn_mask", attn_mask if mask_mode == "MASK_ALIBI" else _additive(attn_mask))

    def context(index: int) -> tuple[Any, Any]:
        latent, rope = (cast(call.read(x, index), q.dtype) for x in (latents, ropes))
        return joined([latent, rope], -1), latent

    output, logsumexp = call.attend(context, scale_value, mask_mode == "MASK_FREE")
    output = cast(scaled(output, "deq_scale_pv", deq_scale_pv), q_rope.dtype)
    return output, cast(logsumexp[..., None], q_rope.dtype) if is_ring else zeros(query, 0)
