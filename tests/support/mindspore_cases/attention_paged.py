"""Attention over paged caches, against a loop over the formula."""

import numpy

from attention_loops import attend, read_blocks

from ._attention import by_name, packed, unpacked
from ._declaring import cases, integers, normal, refuses


def biases(a, tokens):
    """The sum of the masks, as (heads, tokens, keys)."""
    total = numpy.zeros((a.head_num, tokens, 4))
    if a.attn_mask is not None and a.mask_mode != "MASK_FREE":
        mask, kind = a.attn_mask, a.given["attn_mask"].dtype.kind
        mask = (
            numpy.where(mask, -numpy.inf, 0) if kind == "b" else mask * (-1e4 if kind == "V" else 1)
        )
        total += numpy.concatenate(mask, 1) if mask.ndim == 4 else mask.reshape(tokens, 4)
    if a.alibi_mask is not None:
        total += numpy.concatenate(a.alibi_mask, 1) if a.alibi_mask.ndim == 4 else a.alibi_mask
    return total


def over_sequences(a, q, context):
    counts = a.q_seq_lens or [len(q) // len(a.block_tables)] * len(a.block_tables)
    bias, start, parts = biases(a, len(q)), 0, []
    for b, (count, length) in enumerate(zip(counts, a.context_lens, strict=True)):
        lag = length - count if a.mask_mode in ("TRAPEZOIDAL", "MASK_FREE") else length
        rows, start = slice(start, start + count), start + count
        operands = q[rows].swapaxes(0, 1), *context(b, a.block_tables[b], length)
        out, top, total = attend(
            *operands, a.scale_value, lambda i, j, lag=lag: j <= i + lag, bias[:, rows]
        )
        parts.append((out.swapaxes(0, 1), (top + numpy.log(total)).T))
    return [numpy.concatenate(part) for part in zip(*parts, strict=True)]


def paged(a):
    def read(half, cache, b, table, length):
        x = read_blocks(cache.reshape(3, 2, a.kv_head_num, -1), table, length).astype(float)
        if a.antiquant_scale is None:
            return x
        offset = 0 * a.antiquant_scale if a.antiquant_offset is None else a.antiquant_offset
        scale, offset = (
            y[half].reshape(2, -1)[b, :length, None]
            if a.kv_cache_quant_mode == "PERTOKEN"
            else y[half].reshape(len(x), 1, -1)
            for y in (unpacked(a.antiquant_scale), offset)
        )
        return (x + offset) * scale

    def context(*sequence):
        k = read(0, a.key_cache, *sequence)
        return k, k[..., : a.mla_v_dim] if a.mla_v_dim else read(1, a.value_cache, *sequence)

    out, _ = over_sequences(a, a.query.reshape(-1, a.head_num, 2), context)
    return out.reshape(*a.query.shape[:-1], -1).astype(a.given["query"].dtype)


def mla(a):
    def context(b, table, length):
        latents = a.kv_cache
        if latents.shape[-1] != a.query.shape[-1]:
            latents = latents.swapaxes(1, 2).reshape(3, 2, 1, -1)
        latent, rope = (read_blocks(x, table, length).astype(float) for x in (latents, a.k_rope))
        return numpy.concatenate([latent, rope], -1), latent

    first, second = (1 if x is None else x[:, None] for x in (a.deq_scale_qk, a.deq_scale_pv))
    out, lse = over_sequences(a, numpy.concatenate([a.query * first, a.q_rope], -1), context)
    dtype = a.given["q_rope"].dtype
    empty = numpy.zeros(0, a.given["query"].dtype)
    return (out * second).astype(dtype), lse[..., None].astype(dtype) if a.is_ring else empty


def small(*shape, seed=0):
    return integers(-9, 9, *shape, seed=seed, dtype="i1")


SAMPLES = {"q": normal(2, 2, 2), "k": normal(3, 2, 1, 2), "v": normal(3, 2, 1, 2, seed=1)}
SAMPLES |= {"k8": small(3, 2, 1, 2), "v8": small(3, 2, 1, 2, seed=1), "q3": normal(3, 2, 2)}
SAMPLES |= {"table": numpy.array([[2, 0], [1, -1]], "i4"), "lengths": numpy.array([3, 2], "i4")}
SAMPLES |= {"tiled": small(3, 2, 2, 16)}
SAMPLES |= {"hide": numpy.eye(3, 4, 1, bool), "small": small, "packed": packed}
HEADS = "head_num=2, scale_value=0.6, kv_head_num=1"
PER_TOKEN = "kv_cache_quant_mode='PERTOKEN'"

for operator in ("PagedAttention", "PagedAttentionMask"):
    cases(
        operator,
        f"""f(q, k, v, table, lengths, {HEADS})
        f(q.reshape(2, 1, 4), k, v, table, lengths, alibi_mask=normal(2, 2, 1, 4), {HEADS})
        f(q, k8, v8, table, lengths, uniform(2, 2) / 4, normal(2, 2), {HEADS})
        f(q, k8, v8, table, lengths, uniform(2, 2, 5), normal(2, 2, 5), {HEADS}, {PER_TOKEN})""",
        formula=by_name(operator, paged),
        **SAMPLES,
    )
cases(
    "PagedAttention",
    f"""f(q3, k, v, table, lengths, None, None, normal(3, 4), [2, 1], normal(2, 3, 4), {HEADS})
    f(q3, k, v, table, lengths, attn_mask=hide, q_seq_lens=[1, 2], {HEADS})
    f(q3.reshape(3, 4), k, v, table, lengths, q_seq_lens=[2, 1], {HEADS}, mask_mode='TRAPEZOIDAL')
    f(normal(2, 2, 4), k, None, table, lengths, {HEADS}, mla_v_dim=1)
    f(q, *[normal(3, 2, 4)] * 2, table, lengths, head_num=2, scale_value=1.0, kv_head_num=2)""",
    formula=by_name("PagedAttention", paged),
    **SAMPLES,
)
cases(
    "PagedAttention",
    f"""f(q.astype('f2'), k8, v8, table, lengths, packed(uniform(2, 2)), small(2, 2), {HEADS})
    f(q, k8, v8, table, lengths, uniform(2, 8), {HEADS}, {PER_TOKEN})
    f(q.astype(bfloat16), k, v, table, lengths, attn_mask=hide[:2].astype(bfloat16), {HEADS})""",
    formula=by_name("PagedAttention", paged),
    differentiate=False,
    **SAMPLES,
)
refuses(
    "PagedAttention PagedAttentionMask",
    "block_tables",
    f"""f(q, k, v, table, [3, 3], {HEADS}); f(q, k, v, table, [5, 1], {HEADS})
    f(q, k, v, table + 1, lengths, {HEADS})""",
    **SAMPLES,
)
refuses("PagedAttention", "q_seq_lens", f"f(q3, k, v, table, lengths, {HEADS})", **SAMPLES)
refuses("PagedAttention", "value_cache", f"f(q, k, None, table, lengths, {HEADS})", **SAMPLES)

LATENT = "context_lens=lengths, head_num=2, scale_value=0.6"
cases(
    "Mla",
    f"""f(normal(2, 2, 3), q, normal(3, 2, 1, 3), k, table, {LATENT})
    f(q3, q3 / 2, v, k, table, normal(3, 4), q_seq_lens=[2, 1], {LATENT}, mask_mode='MASK_SPEC')
    f(q, q / 2, v, k, table, normal(2, 1, 4), {LATENT}, mask_mode='MASK_NORM')
    f(q, q / 2, v, k, table, normal(2, 2, 1, 4), {LATENT}, mask_mode='MASK_ALIBI')
    f(q3, q3 / 2, v, k, table, hide, q_seq_lens=[1, 2], {LATENT}, mask_mode='MASK_FREE', is_ring=1)
    f(q, q / 2, normal(3, 2, 2, 2), normal(3, 2, 2, 2, seed=1), table, {LATENT}, kv_head_num=2)
    f(small(2, 2, 32), q, tiled, k, table, None, uniform(2) / 99, p[0, :2], {LATENT})""",
    formula=by_name("Mla", mla),
    **SAMPLES,
)
refuses("Mla", "attn_mask", f"f(q, q, v, k, table, hide, {LATENT})", **SAMPLES)
refuses("Mla", "deq_scale_qk", f"f(q, q, v8, k, table, {LATENT})", **SAMPLES)
