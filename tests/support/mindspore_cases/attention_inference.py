"""Attention for inference, against a loop over the formula."""

import numpy

from attention_loops import attend, read_blocks

from ._attention import (
    by_name,
    in_layout,
    in_pattern,
    int8,
    packed,
    single,
    to_bnsd,
    triangle,
    unpacked,
)
from ._declaring import cases, integers, normal, refuses, uniform


def tokens_of(lengths, b, padding, room):
    length = room if lengths is None else lengths[b % len(lengths)]
    stop = length if padding is None else room - max(int(padding[0]), 0)
    return list(range(stop - length, stop)) if stop >= length else []


def restored(a, side, x, b, columns):
    """The keys or the values, with the axis of heads first, as floating numbers."""
    scale, offset, mode = (getattr(a, f"{side}_antiquant_{n}") for n in ("scale", "offset", "mode"))
    if a.antiquant_scale is not None:
        half, mode = int(side == "value"), a.antiquant_mode
        scale = a.antiquant_scale[half]
        offset = None if a.antiquant_offset is None else a.antiquant_offset[half]
    if scale is None:
        return x

    def spread(factor):
        if mode == 1:
            return factor.reshape(-1, factor.shape[-1])[b, columns, None]
        return factor.item() if factor.size == 1 else factor.reshape(len(x), 1, -1)

    return (x + (0 if offset is None else spread(offset))) * spread(scale)


def context(a, side, b, layout, size):
    """An example's keys or values, and their places in masks."""
    given = getattr(a, side)
    arrays = given if isinstance(given, list) else [given]
    if a.block_table is None:
        x = to_bnsd(arrays[b % len(arrays)], layout, size)[b if len(arrays) == 1 else 0]
        columns = tokens_of(a.key_lengths, b, a.kv_padding_size, x.shape[1])
        x = x[:, columns]
    else:
        cache = to_bnsd(arrays[0], "BSH" if arrays[0].ndim == 3 else "BNSD", size).swapaxes(1, 2)
        x = read_blocks(cache, a.block_table[b], a.key_lengths[b])
        columns = list(range(x.shape[1]))
    if (prefix := getattr(a, f"{side}_shared_prefix")) is not None:
        prefix = to_bnsd(prefix, layout, size)[0, :, : (a.actual_shared_prefix_len or [None])[0]]
        x = numpy.concatenate([prefix, x], 1)
        columns = list(range(x.shape[1]))
    return restored(a, side, x.astype(float), b, columns), columns


def infer(a):
    layout, output_layout = a.input_layout[:4], a.input_layout.split("_")[-1]
    size = a.query.shape[-1] // (a.num_heads if "H" in layout else 1)
    q = to_bnsd(a.query, layout, size).astype(float)
    is_lone = q.shape[2] == 1 and isinstance(a.key, list)
    is_padded = a.kv_padding_size is not None or a.query_padding_size is not None
    mode = 1 if is_lone or (is_padded and not a.sparse_mode) else a.sparse_mode
    out, lse = numpy.zeros(q.shape), numpy.full((*q.shape[:3], 1), -numpy.inf)
    is_int8 = a.query.dtype == "i1"
    scale = a.scale_value * (unpacked(a.first).item() if is_int8 else 1)
    for b in range(len(q)):
        rows = (
            [0] if is_lone else tokens_of(a.actual_seq_lengths, b, a.query_padding_size, q.shape[2])
        )
        (k, columns), (v, _) = (context(a, side, b, layout, size) for side in ("key", "value"))
        hidden, mask = numpy.zeros((len(rows), len(columns))), a.attn_mask
        if mask is not None and mode < 2:
            mask = mask if mask.ndim == 2 and not is_lone else mask[b % len(mask)]
            hidden = mask.reshape(-1, mask.shape[-1])[rows][:, columns]

        def sees(i, j, hidden=hidden):
            band = a.pre_tokens or 0, a.next_tokens or 0
            has_mask = a.attn_mask is not None
            return not hidden[i, j] and in_pattern(mode, i, j, *hidden.shape, *band, has_mask)

        pse = a.pse_shift
        bias = None if pse is None else pse[b % len(pse)][:, rows][..., columns]
        out[b][:, rows], top, total = attend(q[b][:, rows], k, v, scale, sees, bias)
        lse[b, ..., 0][:, rows] = top + numpy.log(total)
    dtype = numpy.dtype("f2") if is_int8 else a.given["query"].dtype
    if is_int8:
        out *= a.quant_scale1.item() * unpacked(a.second).item()
    if a.quant_scale2 is not None:
        shape = (-1, 1, size) if a.quant_scale2.size > 1 else ()
        offset = 0 if a.quant_offset2 is None else a.quant_offset2.reshape(shape)
        out, dtype = int8(out * a.quant_scale2.reshape(shape) + offset), "i1"
    out = in_layout(out, output_layout).astype(dtype)
    if a.softmax_lse_flag is None:
        return out
    return out, (lse if a.softmax_lse_flag else numpy.zeros(1)).astype(single(out.dtype))


def small(*shape, seed=0):
    return integers(-9, 9, *shape, seed=seed, dtype="i1")


SAMPLES = {"q": normal(2, 3, 4), "k": normal(2, 4, 2), "v": normal(2, 4, 2, seed=1)}
SAMPLES |= {"q1": normal(2, 1, 4), "k8": small(2, 4, 2), "v8": small(2, 4, 2, seed=1)}
SAMPLES |= {"hide": uniform(2, 3, 6) < 0.3, "table": numpy.array([[2, 0], [1, -1]], "i4")}
SAMPLES |= {"triangle": triangle, "small": small, "packed": packed}
HEADS = "num_heads=2, num_key_value_heads=1"
INT8 = "packed(0.02), array([127]), packed(0.003)"
FOUR = "normal(1, 2, 3, 2), normal(1, 2, 4, 2), normal(1, 2, 4, 2, seed=1)"

cases(
    "PromptFlashAttention",
    f"""f(q, k, v, {HEADS}); f(q, k, v, hide[0], {HEADS}, scale_value=0.5, inner_precise=0)
    f(q, k, v, hide, [3, 2], [2, 4], normal(1, 2, 4, 5), {HEADS}, pre_tokens=1, next_tokens=1)
    f(q, k, v, hide[:, None], {HEADS}, sparse_mode=1)
    f(q, k, v, triangle(8), {HEADS}, sparse_mode=2)
    f(q, k, v, None, [2], [4, 1], {HEADS}, sparse_mode=3)
    f({FOUR}, num_heads=2, pre_tokens=1, input_layout='BNSD', sparse_mode=4)
    f(q.astype('f2'), k.astype('f2'), v.astype('f2'), {HEADS})""",
    formula=(
        prompt := by_name(
            "PromptFlashAttention",
            infer,
            key_lengths="actual_seq_lengths_kv",
            first="deq_scale1",
            second="deq_scale2",
        )
    ),
    **SAMPLES,
)
cases(
    "PromptFlashAttention",
    f"""f(small(2, 3, 4), k8, v8, None, None, None, None, {INT8}, {HEADS})
    f(q, k, v, quant_scale2=array([40, 50, 60, 200]), quant_offset2=normal(4), {HEADS})""",
    formula=prompt,
    differentiate=False,
    **SAMPLES,
)

DEQUANT = {"first": "dequant_scale1", "second": "dequant_scale2"}
incremental = by_name("IncreFlashAttention", infer, key_lengths="actual_seq_lengths", **DEQUANT)
PAGED = "block_table=table, block_size=2"
cases(
    "IncreFlashAttention",
    f"""f(q1, [k], [v], {HEADS}); f(q1, [k[:1], k[1:, :3]], [v[:1], v[1:, :3]], {HEADS})
    f(q1, [k], [v], hide[:, 0], array([3, 2], 'i8'), normal(2, 2, 1, 4), {HEADS}, scale_value=0.5)
    f(q1, [k], [v], hide[:, :1], [2, 4], kv_padding_size=array([1], 'i8'), {HEADS}, inner_precise=0)
    f(q1, [k8], [v8], antiquant_scale=uniform(2, 2) / 4, antiquant_offset=normal(2, 2), {HEADS})
    f(q1, [normal(3, 2, 2)], [normal(3, 2, 2, seed=1)], None, [3, 2], {PAGED}, {HEADS})
    f(q1.reshape(2, 2, 1, 2), *[[normal(3, 2, 2, 2)]] * 2, None, [3, 2], {PAGED}, num_heads=2, \
input_layout='BNSD')""",
    formula=incremental,
    **SAMPLES,
)
cases(
    "IncreFlashAttention",
    f"f(small(2, 1, 4), [k8], [v8], None, None, None, {INT8}, array([9]), array([2]), {HEADS})",
    formula=incremental,
    differentiate=False,
    **SAMPLES,
)

fused = by_name("FusedInferAttentionScore", infer, key_lengths="actual_seq_lengths_kv", **DEQUANT)
LSE = f"{HEADS}, softmax_lse_flag=True"
PADDED = "query_padding_size=array([1], 'i8'), kv_padding_size=array([1], 'i8')"
PREFIX = "key_shared_prefix=k[:1] / 2, value_shared_prefix=k[1:], actual_shared_prefix_len=[2]"
OWN = "key_antiquant_scale=uniform(1, 2, 4) / 4, value_antiquant_scale=uniform(2, 5)"
OWN += ", key_antiquant_offset=normal(1, 2, 4), value_antiquant_offset=normal(2, 5)"
cases(
    "FusedInferAttentionScore",
    f"""f(q, [k], [v], {HEADS}); f(q, [k], [v], {LSE}, pre_tokens=1, next_tokens=0, sparse_mode=4)
    f(q, [k], [v], normal(2, 2, 3, 4), hide, [2, 1], [3, 2], {PADDED}, {HEADS}, next_tokens=0)
    f(q, [k], [v], None, hide, None, [4, 2], {PREFIX}, {LSE}, scale_value=0.5, inner_precise=2)
    f(q, [k], [v], None, triangle(8), {PREFIX}, {HEADS}, sparse_mode=3)
    f(q1, [k], [v], None, hide[:, 0], [4, 4], {HEADS}, sparse_mode=2)
    f(q1, [k8], [v8], antiquant_scale=uniform(2) / 4, antiquant_offset=normal(2), {HEADS})
    f(q1, [k8], [v8], {OWN}, {HEADS}, key_antiquant_mode=1, value_antiquant_mode=1)
    f(q, [small(3, 2, 2)], [small(3, 2, 2, seed=1)], actual_seq_lengths_kv=[3, 2], {PAGED}, \
antiquant_scale=uniform(2, 2, 4) / 4, antiquant_mode=1, {HEADS})
    f(normal(1, 2, 3, 2), *[[normal(1, 2, 4, 2)]] * 2, num_heads=2, input_layout='BNSD_BSND')
    f(normal(1, 3, 2, 2), *[[normal(1, 4, 2, 2)]] * 2, num_heads=2, input_layout='BSND')""",
    formula=fused,
    **SAMPLES,
)
cases(
    "FusedInferAttentionScore",
    f"""f(small(2, 3, 4), [k8], [v8], *[None] * 4, {INT8}, array([9]), array([2]), {HEADS})
    f(q, [k], [v], actual_seq_lengths=[1, 3], actual_seq_lengths_kv=[4, 0], {LSE})""",
    formula=fused,
    differentiate=False,
    **SAMPLES,
)

refuses("PromptFlashAttention", "key", f"f(q, k, v, num_heads=2); f(q, k8, v8, {HEADS})", **SAMPLES)
refuses("PromptFlashAttention", "deq_scale1", f"f(small(2, 3, 4), k8, v8, {HEADS})", **SAMPLES)
refuses("PromptFlashAttention", "actual_seq_lengths", f"f(q, k, v, None, [4], {HEADS})", **SAMPLES)
refuses("IncreFlashAttention", "query", f"f(q, [k], [v], {HEADS})", **SAMPLES)
refuses("IncreFlashAttention", "antiquant_scale", f"f(q1, [k8], [v8], {HEADS})", **SAMPLES)
refuses(
    "IncreFlashAttention",
    "block_table",
    f"f(q1, *[[normal(3, 2, 2)]] * 2, None, [3, 3], {PAGED}, {HEADS})",
    **SAMPLES,
)
refuses(
    "FusedInferAttentionScore",
    "query_padding_size",
    f"f(q, [k], [v], {PADDED}, {HEADS}); f(q, [k], [v], None, None, [3], [3], {PADDED}, {HEADS})",
    **SAMPLES,
)
