"""Attention for training, against its formula, one head of one sequence at a time."""

import re

import numpy

from ._attention import by_name, in_layout, in_pattern, single, to_bnsd, triangle
from ._declaring import cases, integers, judged, normal, refuses, uniform


def sees(a, b, count, i, j, queries, keys):
    mode = a.sparse_mode
    if mode in (5, 6):
        return j < a.prefix[b] or j <= i + keys - queries
    if mode > 6:
        mode = 4 if b == (count - 1 if mode == 7 else 0) else 10 - mode
    return in_pattern(mode, i, j, queries, keys, a.pre_tokens, a.next_tokens, a.mask is not None)


def bias_of(a, pse, b, h, i, j):
    if pse is None:
        return 0
    if a.pse_type in (2, 3):
        lead = (a.kv_start_idx or [0])[0] - (a.q_start_idx or [0])[0]
        gap = abs(j - i + lead * (a.sparse_mode != 8 or b == 0))
        return -(pse[b, h] if pse.ndim == 2 else pse[h]) * gap ** (1 / (a.pse_type - 1))
    matrix = pse[b % len(pse), h]
    shift = matrix[-1, min(j - i, 0) - 1] if len(matrix) == 1024 else matrix[i % len(matrix), j]
    return shift if a.pse_type == 0 else shift * a.scale


def keeps(a, count):
    if a.keep_prob == 1:
        return numpy.ones(count)
    if a.drop_mask is not None:
        return numpy.unpackbits(a.drop_mask.ravel(), bitorder="little")[:count] / a.keep_prob
    draws = numpy.random.default_rng([int(a.seed), int(a.offset)]).random(count, "f4")
    return (draws < a.keep_prob) / (a.keep_prob or 1)


def operands(a):
    layout = a.input_layout
    size = a.query.shape[-1] // (a.head_num if "H" in layout else 1)
    return [to_bnsd(x, layout, size) for x in (a.query, a.key, a.value)]


def each_head(a):
    """Its queries' index, its keys' index, its scores, its dropout, and its bias by `pse`."""
    q, k, _ = operands(a)
    if a.input_layout[0] == "T":
        ends = [
            numpy.cumsum(x) if x[-1] != y.shape[2] else x
            for x, y in ((a.actual_seq_qlen, q), (a.actual_seq_kvlen, k))
        ]
        spans = [[*map(slice, [0, *x], x)] for x in ends]
        sequences = [(0, *pair) for pair in zip(*spans, strict=True)]
    else:
        sequences = [(b, slice(None), slice(None)) for b in range(len(q))]
    count = sum(q[b, :, r, 0].size * k[b, 0, c, 0].size for b, r, c in sequences)
    factors = iter(keeps(a, count))
    for b, (example, rows, columns) in enumerate(sequences):
        for h in range(a.head_num):
            asking, seen = (example, h, rows), (example, h * k.shape[1] // a.head_num, columns)
            scores = a.scale * q[asking] @ k[seen].T

            def bias(pse, b=b, h=h, shape=scores.shape):
                each = [bias_of(a, pse, b, h, *ij) for ij in numpy.ndindex(shape)]
                return numpy.reshape(each, shape)

            scores += bias(a.pse)
            mask = None if a.sparse_mode not in (0, 1, 5) else a.mask
            if mask is not None and mask.ndim == 4:
                mask = mask[b % len(mask), h % mask.shape[1]]
            for i, j in numpy.ndindex(scores.shape):
                is_hidden = mask is not None and mask[i, j]
                if is_hidden or not sees(a, b, len(sequences), i, j, *scores.shape):
                    scores[i, j] = -numpy.inf
            kept = numpy.reshape([next(factors) for _ in range(scores.size)], scores.shape)
            yield asking, seen, scores, kept, bias


def softmax(scores, top, total):
    with numpy.errstate(invalid="ignore"):
        return numpy.nan_to_num(numpy.exp(scores - top) / total)


def attended(a):
    """The output, the highest scores and the sums in BNSD, and the number of scores."""
    q, _, v = operands(a)
    out, count = numpy.zeros((*q.shape[:3], v.shape[3])), 0
    top, total = numpy.zeros((2, *q.shape[:3], 1))
    for asking, seen, scores, kept, _ in each_head(a):
        top[asking] = scores.max(1, keepdims=True, initial=-numpy.inf)
        total[asking] = softmax(scores, top[asking], 1).sum(1, keepdims=True)
        out[asking] = softmax(scores, top[asking], total[asking]) * kept @ v[seen]
        count += scores.size
    return out, top, total, count


def of_statistics(a):
    return a.input_layout if a.input_layout[0] == "T" else "BNSD"


def speed_fusion(a):
    out, *statistics, count = attended(a)
    dtype = a.given["query"].dtype
    return (
        in_layout(out, a.input_layout).astype(dtype),
        *[in_layout(x.repeat(8, -1), of_statistics(a)).astype(single(dtype)) for x in statistics],
        numpy.zeros(0, dtype),
        *[numpy.array(x or 0, "i8") for x in (a.seed, a.offset, count)],
    )


def flash(a):
    out, top, total, *_ = speed_fusion(a)
    return top, total, numpy.zeros(1, out.dtype), out


def backward(a):
    q, k, v = operands(a)
    out, top, total, _ = attended(a)
    if a.softmax_max is not None:
        top, total = (
            to_bnsd(x, of_statistics(a), 8)[..., :1] for x in (a.softmax_max, a.softmax_sum)
        )
    if a.attention_in is not None:
        out = to_bnsd(a.attention_in, a.input_layout, v.shape[3])
    dy = to_bnsd(a.dy, a.input_layout, v.shape[3])
    dq, dk, dv = map(numpy.zeros_like, (q, k, v))
    dpse = numpy.zeros(0 if a.pse is None else a.pse.shape)
    for asking, seen, scores, kept, bias in each_head(a):
        weights = softmax(scores, top[asking], total[asking])
        dv[seen] += (weights * kept).T @ dy[asking]
        ds = weights * (dy[asking] @ v[seen].T * kept - (dy * out)[asking].sum(1, keepdims=True))
        dq[asking] += a.scale * ds @ k[seen]
        dk[seen] += a.scale * ds.T @ q[asking]
        for place, unit in enumerate(numpy.eye(dpse.size)):
            dpse.flat[place] += (ds * bias(unit.reshape(dpse.shape))).sum()
    gradients = *[in_layout(x, a.input_layout) for x in (dq, dk, dv)], dpse
    return tuple(x.astype(a.given["query"].dtype) for x in gradients)


def with_fixed_statistics(forward, places):
    """Central differences widen the samples, and must see these results as constants."""

    def formula(a):
        results = forward(a)
        if a.given["query"].dtype != numpy.float64:
            return results
        return tuple(numpy.zeros_like(x) if k in places else x for k, x in enumerate(results))

    return formula


q, k, v = normal(2, 2, 3, 2), normal(2, 1, 4, 2), normal(2, 1, 4, 2, seed=1)
SAMPLES = {"q": q, "k": k, "v": v, "dy": normal(2, 2, 3, 2, seed=1)}
SAMPLES |= {"qt": normal(5, 2, 2), "kt": normal(6, 1, 2), "vt": normal(6, 1, 2, seed=1)}
SAMPLES |= {"hide": uniform(2, 1, 3, 4) < 0.3, "bits": integers(0, 256, 6, dtype="u1")}
SAMPLES |= {"triangle": triangle, "top": 2 + uniform(2, 2, 3, 1).repeat(8, -1)}
SAMPLES["bnsd"] = lambda layout, dtype="f4": [in_layout(x, layout).astype(dtype) for x in (q, k, v)]

DENSE = "head_num=2, input_layout='BNSD'"
PACKED = "head_num=2, input_layout='TND', actual_seq_qlen=[2, 5], actual_seq_kvlen=[3, 6]"
SAVED = "softmax_max=top, softmax_sum=top / 2, softmax_in=array([0]), attention_in=q"

cases(
    "FlashAttentionScore",
    f"""f(*bnsd('BSH'), head_num=2); f(*bnsd('SBH', 'f2'), head_num=2, input_layout='SBH')
    f(*bnsd('BSND', bfloat16), head_num=2, input_layout='BSND', scale_value=0.5, inner_precise=2)
    f(q, k, normal(2, 1, 4, 3), {DENSE}, pre_tokens=0, next_tokens=0)
    f(q, k, v, normal(1, 2, 3, 4), bits, None, hide, {DENSE}, keep_prob=0.8, scale_value=0.7)
    f(q, k, v, normal(2, 2, 1, 4), attn_mask=hide[0, 0], {DENSE}, pre_tokens=1, next_tokens=-1)
    f(q, k, v, attn_mask=hide.astype('u1'), {DENSE}, next_tokens=0, sparse_mode=1)
    f(q, k, v, attn_mask=triangle(8), {DENSE}, sparse_mode=2); f(q, k, v, {DENSE}, sparse_mode=3)
    f(q, k, v, {DENSE}, pre_tokens=1, next_tokens=0, sparse_mode=4)
    f(q, k, v, attn_mask=hide, prefix=[3, 1], {DENSE}, sparse_mode=5)
    f(qt, kt, vt, drop_mask=bits, prefix=[3, 2], {PACKED}, keep_prob=0.5, sparse_mode=6)
    f(qt, kt, vt, {PACKED}, pre_tokens=3, next_tokens=-1, sparse_mode=7)
    f(qt, kt, vt, {PACKED}, pre_tokens=0, next_tokens=0, sparse_mode=8)
    f(qt, kt, vt, attn_mask=hide[0, 0], {PACKED})
    f(*[normal(3, 4)] * 3, None, None, None, None, None, [1, 2], [1, 3], 2, input_layout='TH')""",
    formula=by_name(
        "FlashAttentionScore",
        with_fixed_statistics(flash, (0, 1)),
        pse="real_shift",
        mask="attn_mask",
        scale="scale_value",
    ),
    **SAMPLES,
)
cases(
    "FlashAttentionScore",
    f"f(qt, qt, qt, normal(1, 2, 1024, 3), {PACKED.replace('3, 6', '2, 5')}, sparse_mode=2)",
    formula=by_name(
        "FlashAttentionScore", flash, pse="real_shift", mask="attn_mask", scale="scale_value"
    ),
    differentiate=False,
    **SAMPLES,
)
gradient = by_name(
    "FlashAttentionScoreGrad", backward, pse="pse_shift", mask="atten_mask", scale="scale_value"
)
cases("FlashAttentionScoreGrad", f"f(q, k, v, dy, {DENSE})", formula=gradient, **SAMPLES)
cases(
    "FlashAttentionScoreGrad",
    f"""f(q, k, v, dy, normal(1, 2, 3, 4), bits, {DENSE}, keep_prob=0.8, scale_value=0.7)
    f(q, k, v, dy, atten_mask=hide, {SAVED}, {DENSE}, pre_tokens=1, next_tokens=1)
    f(qt, kt, vt, qt, prefix=[3, 2], {PACKED}, inner_precise=0, sparse_mode=6)""",
    formula=gradient,
    differentiate=False,
    **SAMPLES,
)

SEEDED = "2, 'BNSD', array(7, 'i8'), array(4, 'i8')"
STARTS = "pse_type=2, q_start_idx=[1], kv_start_idx=[3]"
HINTS = "inner_precise=1, gen_mask_parallel=False, sync=True"
cases(
    "SpeedFusionAttention",
    f"""f(q, k, v, {SEEDED}); f(q, k, v, {SEEDED}, normal(2, 2, 3, 4), None, hide, 0.5, 0.7, 1, 1)
    f(q, k, v, {SEEDED}, normal(1, 2, 3, 4), scale=0.5, pse_type=0, {HINTS})
    f(q, k, v, {SEEDED}, uniform(2, 2), scale=0.5, pse_type=3); f(q, k, v, {SEEDED}, keep_prob=0.0)
    f(q, k, v, {SEEDED}, uniform(2), prefix=[2, 3], sparse_mode=6, {STARTS})
    f(qt, kt, vt, seed=1, offset=0, pse=uniform(2), sparse_mode=8, {PACKED}, {STARTS})""",
    formula=by_name(
        "SpeedFusionAttention", with_fixed_statistics(speed_fusion, (1, 2)), mask="atten_mask"
    ),
    **SAMPLES,
)
cases(
    "SpeedFusionAttentionGrad",
    f"""f(q, k, v, dy, {DENSE}, {HINTS})
    f(q, k, v, dy, {DENSE}, atten_mask=hide, {SAVED}, pre_tokens=1, next_tokens=1)
    f(q, k, v, dy, {DENSE}, scale_value=0.5, keep_prob=0.7, seed=7, offset=4, numels=48)
    f(qt, kt, vt, qt, pse=uniform(2), prefix=[3, 2], sparse_mode=6, {PACKED}, {STARTS})""",
    formula=by_name("SpeedFusionAttentionGrad", backward, mask="atten_mask", scale="scale_value"),
    differentiate=False,
    **SAMPLES,
)


def drops_at_the_rate(results, keep_prob, **_):
    weights = results[0] * 40 * keep_prob
    assert set(weights.round(4).flat) == {0, 1} and abs(weights.mean() - keep_prob) < 0.05


judged(
    "SpeedFusionAttention",
    "f(0 * eye, eye, eye, 1, 'BSH', 3, 0, keep_prob=0.75)",
    drops_at_the_rate,
    by="The share of weights that are kept",
    eye=numpy.eye(40, dtype="f4")[None],
)

for argument, options in {
    "padding_mask": "padding_mask=hide",
    "drop_mask": "keep_prob=0.5; drop_mask=bits; drop_mask=bits[:5], keep_prob=0.5",
    "keep_prob": "keep_prob=0.0",
    "attn_mask": "attn_mask=hide[..., :3]; attn_mask=triangle(8).T, sparse_mode=2",
    "real_shift": "real_shift=normal(2, 2, 4, 4)",
    "prefix": "prefix=[1, 1]; sparse_mode=5; prefix=[1, 5], sparse_mode=5",
    "sparse_mode": "sparse_mode=7; sparse_mode=9",
    "actual_seq_qlen": "actual_seq_qlen=[3, 6]",
}.items():
    calls = re.sub("(^|; )([^;]+)", rf"\1f(q, k, v, {DENSE}, \2)", options)
    refuses("FlashAttentionScore", argument, calls, **SAMPLES)
refuses("FlashAttentionScore", "actual_seq_qlen", f"f(qt[:4], kt, vt, {PACKED})", **SAMPLES)
refuses("SpeedFusionAttention", "padding_mask", f"f(q, k, v, {SEEDED}, None, hide)", **SAMPLES)
for argument, options in {"padding_mask": "hide", "softmax_max": "top", "softmax_in": "q"}.items():
    call = f"f(q, k, v, dy, {DENSE}, {argument}={options})"
    refuses("FlashAttentionScoreGrad SpeedFusionAttentionGrad", argument, call, **SAMPLES)


def ring_update(a):
    top = numpy.maximum(a.prev_softmax_max, a.cur_softmax_max)
    first = a.prev_softmax_sum * numpy.exp(a.prev_softmax_max - top)
    second = a.cur_softmax_sum * numpy.exp(a.cur_softmax_max - top)
    part = (first / (first + second))[..., :1]
    if a.layout == "SBH":
        part = part[..., 0].transpose(2, 0, 1).repeat(a.prev_attn_out.shape[2] // top.shape[1], 2)
    out = a.prev_attn_out * part + a.cur_attn_out * (1 - part)
    kind = a.given["prev_softmax_max"].dtype
    return (
        out.astype(a.given["prev_attn_out"].dtype),
        top.astype(kind),
        (first + second).astype(kind),
    )


def block(shape, leading, seed, dtype="f4"):
    statistics = [uniform(*leading, 1, seed=seed + k, high=3).repeat(8, -1) for k in (0, 2)]
    return normal(*shape, seed=seed, dtype=dtype), *statistics


cases(
    "RingAttentionUpdate",
    """f(*block((3, 1, 4), (1, 2, 3), 0), *block((3, 1, 4), (1, 2, 3), 1))
    f(*block((2, 2, 3), (2, 2), 0, 'f2'), *block((2, 2, 3), (2, 2), 1, 'f2'), [0, 1, 2], 'TND')""",
    formula=by_name("RingAttentionUpdate", ring_update),
    block=block,
)
refuses(
    "RingAttentionUpdate",
    "actual_seq_qlen",
    "f(*block((2, 2, 3), (2, 2), 0) * 2, layout='TND')",
    block=block,
)
