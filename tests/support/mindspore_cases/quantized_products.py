"""Matrix products of quantised operands."""

import numpy

from ._declaring import cases, integers, normal, refuses, uniform
from ._rounding import antiquantized, int8s, packed, rounded, scaled, wide

SAMPLES = {
    "a": int8s(3, 5),
    "b": int8s(5, 4),
    "stack": int8s(2, 3, 5),
    "scale": uniform(4) / 99,
    "words": packed(uniform(4) / 99),
    "shifted": packed(uniform(4) / 99, -20),
    "rows": uniform(3),
    "counts": integers(-999, 999, 4, dtype="i4"),
    "shift": normal(4),
}


def batch_matmul(a, b, scale, offset, bias, rows, turns_a, turns_b, dtype):
    sums = wide(a.mT if turns_a else a) @ wide(b.mT if turns_b else b)
    return rounded(scaled(sums, scale, offset, bias, rows), dtype)


cases(
    "QuantBatchMatmul",
    """f(stack, b, scale, None, counts, rows, dtype='float64'); f(a, b, scale[:1], dtype='float64')
    f(a.T, b.T, scale, None, shift, rows, True, True, 'float64')
    f(a, b, scale, shift, counts, dtype='int8')
    f(a, b, words.astype('i8'), None, counts); f(a, b, shifted, dtype='int8')""",
    formula=batch_matmul,
    **SAMPLES,
)
cases(
    "QuantBatchMatmul",
    "f(a, b, scale); f(a, b, scale.astype(bfloat16), dtype=bfloat16)",
    formula=batch_matmul,
    differentiate=False,  # differences of rounded results say nothing
    **SAMPLES,
)
refuses(
    "QuantBatchMatmul QuantMatmul", "x2", "f(a, a, scale); f(a, b.astype('i4'), scale)", **SAMPLES
)
refuses("QuantBatchMatmul QuantMatmul", "scale", "f(a, b, rows); f(a, b, counts)", **SAMPLES)
refuses("QuantBatchMatmul", "dtype", "f(a, b, scale, dtype='int32')", **SAMPLES)


def by_blocks(x, scale, sizes):
    if scale is None:
        return wide(x)
    down, across = (size or -(-x.shape[k] // scale.shape[k]) for k, size in enumerate(sizes))
    return x * numpy.kron(scale, numpy.ones((down, across)))[: len(x), : x.shape[1]]


def quant_matmul(a, b, scale, offset, rows, bias, dtype, *options):
    *dtypes, sizes = options
    pairs = zip((a, b, rows, scale), dtypes, strict=True)
    a, b, rows, scale = (x if dtype is None else x.astype(dtype) for x, dtype in pairs)
    if scale.ndim == 1:
        return batch_matmul(a, b, scale, offset, bias, rows, False, False, dtype or "i1")
    m, n, k = sizes or (0, 0, 0)
    result = by_blocks(a, rows, (m, k)) @ by_blocks(b, scale, (k, n))
    return rounded(result if bias is None else result + bias, dtype)


cases(
    "QuantMatmul",
    """f(stack, b, scale, shift, rows, counts, 'float64'); f(a, b, scale)
    f(x, normal(3, 4), scale, None, rows[:2], shift, 'float64')
    f(a, b, uniform(3, 2), None, uniform(3, 3), shift, 'float64', group_sizes=(1, 2, 2))
    f(a, b, uniform(2, 4), output_dtype='float64')
    f(a * 1.01, b * 1.01, scale, None, rows, None, None, 'int8', 'float16', bfloat16, bfloat16)""",
    formula=quant_matmul,
    **SAMPLES,
)
refuses("QuantMatmul", "scale", "f(a, b, uniform(2, 2), group_sizes=(1, 2, 2))", **SAMPLES)


def weight_matmul(x, w, scale, offset, out_scale, out_offset, bias, turns_x, turns_w, rows):
    w, scale = w.T if turns_w else w, scale if rows else scale.ravel()
    result = wide(x.mT if turns_x else x) @ antiquantized(w, scale, offset, rows)
    result = result if bias is None else result + bias
    if out_scale is None:
        return result.astype(x.dtype)
    return rounded(scaled(result, out_scale, out_offset))


cases(
    "WeightQuantBatchMatmul",
    """f(h, b, scale, shift, bias=shift**2); f(normal(2, 1, 5), b, scale[:1])
    f(h.astype('f2'), b, scale[None])
    f(h, b, uniform(3, 4) / 99, normal(3, 4), antiquant_group_size=2)
    f(h.T, b.T, uniform(2, 4) / 99, normal(2, 4), None, None, None, True, True, 3)
    f(h, b.T, scale[:, None], transpose_weight=True)
    f(h, b, scale, None, 9999 * scale, shift); f(9999 * h, b, scale, None, shifted)""",
    formula=weight_matmul,
    h=normal(2, 5),
    **SAMPLES,
)
refuses("WeightQuantBatchMatmul", "antiquant_scale", "f(x, a, p[:, :1]); f(x, a, v)", **SAMPLES)
refuses("WeightQuantBatchMatmul", "quant_offset", "f(x, a, s, quant_offset=s)", **SAMPLES)
