"""Attention, caches and rotary embedding, against loops over the published formulas."""

import itertools

import numpy

from ._entries import integers, maps, normal, omits, uniform

LOOP = "A loop over the formula"


def attend(q, k, v, scale, sees=lambda i, j: True, bias=None, kept=None):
    """The output, highest score and sum of one sequence, all with the axis of heads first."""
    heads, queries, _ = q.shape
    out, top, total = (numpy.zeros((heads, queries, n)) for n in (v.shape[-1], 1, 1))
    top -= numpy.inf
    for h, i in numpy.ndindex(heads, queries):
        shared = h // (heads // len(k))
        js = [j for j in range(k.shape[1]) if sees(i, j)]
        if js:
            scores = scale * (k[shared, js] @ q[h, i]) + (0 if bias is None else bias[h, i, js])
            top[h, i] = scores.max()
            weights = numpy.exp(scores - scores.max())
            total[h, i] = weights.sum()
            spared = 1 if kept is None else kept[h, i, js]
            out[h, i] = (weights * spared / weights.sum()) @ v[shared, js]
    return out, top[..., 0], total[..., 0]


def stacked(results):
    return [numpy.stack(parts) for parts in zip(*results, strict=True)]


def flash(q, k, v, shift, discard, kept):
    def sees(i, j):
        return not discard[i, j] and -2 <= j - i <= 1

    return stacked(
        attend(q[b], k[b], v[b], 0.5, sees, 0.5 * shift[0], kept[b] / 0.8) for b in range(2)
    )


maps(
    "FlashAttentionScore",
    "nn.flash_attention(q, k, v, mask=ax.where(discard, -ax.inf, 0.5 * shift), window=(2, 1), "
    "scale=0.5, dropout_p=0.2, dropout_mask=kept, statistics='max_sum')",
    flash,
    backward="FlashAttentionScoreGrad",
    by=LOOP,
    q=normal(2, 2, 4, 2),
    k=normal(2, 1, 4, 2),
    v=normal(2, 1, 4, 3),
    shift=normal(1, 2, 4, 4),
    discard=numpy.eye(4, k=-1, dtype=bool),
    kept=uniform(2, 2, 4, 4) < 0.7,
)


def packed(results):
    """Sequences' outputs and logsumexps, end to end."""
    parts = [(out.swapaxes(0, 1), (top + numpy.log(total)).T) for out, top, total in results]
    return [numpy.concatenate(part) for part in zip(*parts, strict=True)]


def speed_fusion(q, k, v, q_ends, k_ends):
    parts = [
        numpy.split(x.swapaxes(0, 1), e[:-1], 1)
        for x, e in zip((q, k, v), (q_ends, k_ends, k_ends), strict=True)
    ]
    return packed(
        attend(a, b, c, 0.7, lambda i, j, lag=b.shape[1] - a.shape[1]: j <= i + lag)
        for a, b, c in zip(*parts, strict=True)
    )


maps(
    "SpeedFusionAttention",
    "nn.packed_attention(q, k, v, ax.diff(q_ends, prepend=0), ax.diff(k_ends, prepend=0), "
    "causal=True, align='end', scale=0.7)",
    speed_fusion,
    backward="SpeedFusionAttentionGrad",
    by=LOOP,
    q=normal(5, 2, 2),
    k=normal(6, 1, 2),
    v=normal(6, 1, 2, seed=1),
    q_ends=numpy.array([2, 5]),
    k_ends=numpy.array([3, 6]),
)
maps(
    "PromptFlashAttention",
    "nn.flash_attention(q, k, v, causal=True, query_lengths=lengths, key_lengths=lengths)[0]",
    lambda q, k, v, lengths: stacked(
        attend(q[b], k[b], v[b], 0.5**0.5, lambda i, j, n=n: j <= i < n)
        for b, n in enumerate(lengths)
    )[0],
    by=LOOP,
    q=normal(2, 2, 3, 2),
    k=normal(2, 1, 3, 2),
    v=normal(2, 1, 3, 2, seed=1),
    lengths=numpy.array([3, 2]),
)
maps(
    "IncreFlashAttention",
    "nn.flash_attention(q, nn.dequantize(k, scale[0], -offset[0]), "
    "nn.dequantize(v, scale[1], -offset[1]), key_lengths=lengths, scale=1.0)[0]",
    lambda q, k, v, scale, offset, lengths: stacked(
        attend(q[b], (k[b, :, :n] + offset[0]) * scale[0], (v[b, :, :n] + offset[1]) * scale[1], 1)
        for b, n in enumerate(lengths)
    )[0],
    by=LOOP,
    q=normal(2, 2, 1, 3),
    k=integers(9, 2, 1, 4, 3).astype("i1"),
    v=integers(9, 2, 1, 4, 3, seed=1).astype("i1"),
    scale=uniform(2, 3),
    offset=normal(2, 3),
    lengths=numpy.array([2, 4]),
)


def with_shared_prefix(q, k, v, k0, v0, lengths):
    out, top, total = stacked(
        attend(
            q[b],
            numpy.concatenate([k0[0], k[b, :, :n]], 1),
            numpy.concatenate([v0[0], v[b, :, :n]], 1),
            0.5**0.5,
            lambda i, j, n=n: j <= i + n,
        )
        for b, n in enumerate(lengths)
    )
    return out, top + numpy.log(total)


maps(
    "FusedInferAttentionScore",
    "nn.merge_attention(*nn.flash_attention(q, k, v, causal=True, align='end', "
    "key_lengths=lengths), *nn.flash_attention(q, k0.repeat(len(q), 0), v0.repeat(len(q), 0)))",
    with_shared_prefix,
    by=LOOP,
    q=normal(2, 2, 2, 2),
    k=normal(2, 1, 3, 2),
    v=normal(2, 1, 3, 2, seed=1),
    k0=normal(1, 1, 2, 2),
    v0=normal(1, 1, 2, 2, seed=1),
    lengths=numpy.array([3, 2]),
)

PAGES = {"tables": numpy.array([[2, 0], [1, -1]]), "lengths": numpy.array([3, 2])}


def paged(q, keys, values, tables, lengths, asking=(1, 1), bias=None):
    def read(cache, s):
        return numpy.stack([cache[tables[s, t // 2], t % 2] for t in range(lengths[s])], 1)

    queries = numpy.split(q.swapaxes(0, 1), numpy.cumsum(asking)[:-1], 1)
    return packed(
        attend(
            queries[s],
            read(keys, s),
            read(values, s),
            0.6,
            lambda i, j, lag=lengths[s] - asking[s]: j <= i + lag,
            None if bias is None else bias[s, :, None],
        )
        for s in range(len(tables))
    )


maps(
    "PagedAttention",
    "nn.paged_attention(q, keys, values, tables, lengths, query_lengths=asking, scale=0.6)[0]",
    lambda **given: paged(**given)[0],
    by=LOOP,
    q=normal(3, 2, 2),
    keys=normal(3, 2, 1, 2),
    values=normal(3, 2, 1, 3),
    asking=numpy.array([2, 1]),
    **PAGES,
)
maps(
    "PagedAttentionMask",
    "nn.paged_attention(q, keys, values, tables, lengths, mask=alibi, scale=0.6, "
    "key_scale=scale[0], key_zero_point=-offset[0], value_scale=scale[1], "
    "value_zero_point=-offset[1])[0]",
    lambda q, keys, values, alibi, scale, offset, **pages: paged(
        q, (keys + offset[0]) * scale[0], (values + offset[1]) * scale[1], bias=alibi, **pages
    )[0],
    by=LOOP,
    q=normal(2, 2, 2),
    keys=integers(9, 3, 2, 1, 2).astype("i1"),
    values=integers(9, 3, 2, 1, 2, seed=1).astype("i1"),
    alibi=normal(2, 2, 4),
    scale=uniform(2, 1, 2),
    offset=normal(2, 1, 2),
    **PAGES,
)
maps(
    "Mla",
    "nn.latent_attention(q, q_rope, latents, ropes, tables, lengths, query_lengths=asking, "
    "scale=0.6)",
    lambda q, q_rope, latents, ropes, **pages: paged(
        numpy.concatenate([q, q_rope], -1),
        numpy.concatenate([latents, ropes], -1),
        latents,
        **pages,
    ),
    by=LOOP,
    q=normal(3, 2, 3),
    q_rope=normal(3, 2, 2),
    latents=normal(3, 2, 1, 3),
    ropes=normal(3, 2, 1, 2),
    asking=numpy.array([1, 2]),
    **PAGES,
)


def ring_update(out1, max1, sum1, out2, max2, sum2):
    top = numpy.maximum(max1, max2)
    a, b = sum1 * numpy.exp(max1 - top), sum2 * numpy.exp(max2 - top)
    return (out1 * a[..., None] + out2 * b[..., None]) / (a + b)[..., None], top, a + b


maps(
    "RingAttentionUpdate",
    "out, lse = nn.merge_attention(out1, max1 + ax.log(sum1), out2, max2 + ax.log(sum2)); "
    "top = ax.maximum(max1, max2); out, top, ax.exp(lse - top)",
    ring_update,
    by="The formula in NumPy",
    out1=normal(3, 2, 2),
    max1=normal(3, 2),
    sum1=1 + uniform(3, 2),
    out2=normal(3, 2, 2, seed=1),
    max2=normal(3, 2, seed=1),
    sum2=1 + uniform(3, 2, seed=1),
)


def deformable(value, shapes, starts, locations, weights):
    out = numpy.zeros((*weights.shape[:3], value.shape[-1]))
    for index in numpy.ndindex(weights.shape):
        b, query, head, level, _ = index
        height, width = shapes[level]
        x, y = locations[index] * (width, height) - 0.5
        for row, column in itertools.product(range(height), range(width)):
            tent = max(1 - abs(x - column), 0) * max(1 - abs(y - row), 0)
            pixel = value[b, starts[level] + row * width + column, head]
            out[b, query, head] += weights[index] * tent * pixel
    return out.reshape(*out.shape[:2], -1)


maps(
    "MultiScaleDeformableAttn",
    "nn.deformable_attention(value, shapes, locations, weights, starts)",
    deformable,
    backward="MultiScaleDeformableAttnGrad",
    by=LOOP,
    value=normal(2, 8, 2, 2),
    shapes=numpy.array([[2, 3], [2, 1]]),
    starts=numpy.array([0, 6]),
    locations=uniform(2, 1, 2, 2, 2, 2, low=-0.3, high=1.3),
    weights=uniform(2, 1, 2, 2, 2),
)


def scatter_update(cache, updates, positions):
    for b, start in enumerate(positions):
        cache[b, :, start : start + 2] = updates[b]


def reshape_and_cache(keys, key, slots, values, value):
    for token, slot in enumerate(slots):
        if slot >= 0:
            keys[slot // 2, slot % 2], values[slot // 2, slot % 2] = key[token], value[token]


maps(
    "KVCacheScatterUpdate",
    "nn.update_cache(cache, updates, positions, dim=-2)",
    scatter_update,
    by=LOOP,
    cache=normal(2, 2, 4, 2),
    updates=normal(2, 2, 2, 2),
    positions=numpy.array([2, 1]),
)
maps(
    "ReshapeAndCache",
    "nn.update_paged_cache(keys, key, slots, values, value)",
    reshape_and_cache,
    by=LOOP,
    keys=normal(3, 2, 1, 2),
    key=normal(3, 1, 2),
    slots=numpy.array([4, -1, 1]),
    values=normal(3, 2, 1, 3),
    value=normal(3, 1, 3),
)
omits(
    "KvScaleCache",
    "MindSpore gives only its shapes, and not where a decoding step writes. "
    "`nn.update_cache` stores scales at positions that you give.",
)


def rotate(x, cos, sin, interleaved=False):
    out, half = x * cos, x.shape[-1] // 2
    for pair in range(half):
        i, j = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + half)
        out[..., i] -= x[..., j] * sin[..., i]
        out[..., j] += x[..., i] * sin[..., j]
    return out


maps(
    "RotaryPositionEmbedding",
    "[nn.rotary_embedding(x, cos, sin, interleaved=mode == 1) for mode in (0, 1)]",
    lambda **given: [rotate(**given, interleaved=mode) for mode in (0, 1)],
    backward="RotaryPositionEmbeddingGrad",
    by=LOOP,
    x=normal(1, 2, 2, 6),
    cos=normal(2, 6),
    sin=normal(2, 6, seed=1),
)
maps(
    "ApplyRotaryPosEmb",
    "[nn.rotary_embedding(x, cos[positions, None], sin[positions, None]) for x in (q, k)]",
    lambda q, k, cos, sin, positions: [
        numpy.stack([rotate(x[t], cos[p], sin[p]) for t, p in enumerate(positions)]) for x in (q, k)
    ],
    by=LOOP,
    q=normal(2, 2, 4),
    k=normal(2, 1, 4),
    cos=normal(3, 4),
    sin=normal(3, 4, seed=1),
    positions=numpy.array([2, 0]),
)


def dynamic_ntk(positions, inv_freq, lengths):
    pieces = numpy.split(positions, lengths.cumsum()[:-1])
    angles = numpy.concatenate(list(map(numpy.outer, pieces, numpy.tile(inv_freq, 2))))
    return numpy.sin(angles), numpy.cos(angles)


maps(
    "DynamicNTK",
    "cos, sin = nn.rotary_tables(positions, inv_freq.repeat(lengths, 0)); sin, cos",
    dynamic_ntk,
    by=LOOP,
    positions=numpy.array([0, 1, 2, 5, 6]),
    inv_freq=uniform(2, 3),
    lengths=numpy.array([3, 2]),
)


def mla_preprocess(x, gains, down, up, absorb, cos, sin, cache, slots):
    def norm(x, gain):
        return x / numpy.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * gain

    def project(x, weight):
        return numpy.rint(x / 0.05).clip(-128, 127) @ weight * 0.01

    queries, ropes = [], []
    for t, slot in enumerate(slots):
        latent, rope, q = numpy.split(project(norm(x[t], gains[0]), down), [4, 6])
        q = project(norm(q, gains[1]), up).reshape(2, 5)
        queries.append([q[h, :3] @ absorb[h] for h in range(2)])
        ropes.append(rotate(q[:, 3:], cos[t], sin[t]))
        cache[slot // 2, slot % 2] = *norm(latent, gains[2]), *rotate(rope, cos[t], sin[t])
    return numpy.array(queries), numpy.array(ropes)


maps(
    "MlaPreprocess",
    "norm = lambda x, k: nn.rms_norm(x, x.shape[-1:], gains[k], 1e-6); "
    "project = lambda x, w: nn.quantized_matmul(nn.quantize(x, 0.05), w, ax.float64(0.01)); "
    "latent, rope, q = ax.split(project(norm(x, 0), down), [4, 6], -1); "
    "q = project(norm(q, 1), up).reshape(len(x), 2, 5); "
    "entry = ax.hstack([norm(latent, 2), nn.rotary_embedding(rope, cos, sin)]); "
    "nn.update_paged_cache(cache, entry, slots); "
    "ax.einsum('thd,hdl->thl', q[..., :3], absorb), "
    "nn.rotary_embedding(q[..., 3:], cos[:, None], sin[:, None])",
    mla_preprocess,
    by=LOOP,
    x=normal(2, 4),
    gains=uniform(3, 4),
    down=(integers(40, 4, 10) - 20).astype("i1"),
    up=(integers(40, 4, 10, seed=1) - 20).astype("i1"),
    absorb=normal(2, 3, 4),
    cos=normal(2, 2),
    sin=normal(2, 2, seed=1),
    cache=normal(2, 2, 6),
    slots=numpy.array([3, 0]),
)
