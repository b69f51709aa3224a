"""Matrix products that are fused with a sum, with transposes or with an activation."""

import numpy

from ._declaring import cases, integers, normal, refuses, torch, uniform
from ._rounding import ACTIVATIONS, antiquantized, int8s, packed, rounded, scaled, wide

SUMS = {"a": normal(5, 3), "w": normal(5, 2), "out": normal(2, 3, 2), "ends": numpy.array([2, 5])}


def grouped_add(x, w, ends, out):
    pairs = zip(*[m.float().tensor_split(ends)[:-1] for m in (x, w)], strict=True)
    return out.add_(torch.stack([a.T @ b for a, b in pairs]).reshape(out.shape))


cases(
    "InplaceMatmulAdd",
    """f(a, w, out[0]); f(normal(2, 4, 3), normal(2, 4, 2), out)
    f(a.astype('f2'), w.astype('f2'), out[0])""",
    pytorch=lambda x, w, out: out.add_(x.float().mT @ w.float()),
    **SUMS,
)
cases(
    "InplaceGroupedMatmulAdd",
    """f(a, w, ends, out); f(a, w, array([0, 3], 'i8'), out.reshape(6, 2))
    f(a.astype(bfloat16), w.astype(bfloat16), ends, out)""",
    pytorch=grouped_add,
    **SUMS,
)
refuses("InplaceMatmulAdd", "C", "f(a, w, out)", **SUMS)
refuses("InplaceGroupedMatmulAdd", "out", "f(a, w, ends, out[0])", **SUMS)
refuses("InplaceGroupedMatmulAdd", "group_list", "f(a, w, ends + 1, out)", **SUMS)


def transposed_product(x, w, first, last, turns_x, turns_w):
    x = x.permute(first)
    return ((x.mT if turns_x else x) @ (w.mT if turns_w else w)).permute(last)


cases(
    "TransposeBatchMatmulTranspose",
    """f(t, normal(3, 2, 4), (1, 0, 2), (1, 0, 2))
    f(t, normal(4, 3), (0, 1, -1), (2, 0, 1), True, True)
    f(normal(2, 1, 3, 2, dtype='f2'), normal(3, 2, 4, dtype='f2'), (0, 2, 1, 3), (0, 2, 1, 3))""",
    pytorch=transposed_product,
)
refuses(
    "TransposeBatchMatmulTranspose", "perm_in", "f(x, y, (0, 0), (0, 1)); f(x, y, (0, 2), (0, 1))"
)
refuses("TransposeBatchMatmulTranspose", "weight", "f(x, y, (0, 1), (0, 1))")

GATES = {"reglu": "relu", "geglu": "gelu", "swiglu": "silu"}


def expert(x, w1, w2, b1, b2, scale, offset, deq1, deq2, scale1, scale2, zero1, zero2, activation):
    act = ACTIVATIONS[GATES.get(activation, activation)]
    if x.dtype == "i1":
        hidden = act(scaled(wide(x) @ w1, deq1, bias=b1))
        levels = rounded(hidden * scale + (0 if offset is None else offset))
        result = scaled(wide(levels) @ w2, deq2, bias=b2)
        return result.astype(deq2.dtype if deq2.dtype.kind == "V" else "f2")
    hidden = wide(x) @ antiquantized(w1, scale1, zero1) + (0 if b1 is None else b1)
    if activation in GATES:
        gate, value = numpy.split(hidden, 2, -1)
        hidden = act(gate) * value
    else:
        hidden = act(hidden)
    return (hidden @ antiquantized(w2, scale2, zero2) + (0 if b2 is None else b2)).astype(x.dtype)


def feed_forward(x, w1, w2, sizes, *options):
    *arrays, activation, _ = w1, w2, *options
    if sizes is None:
        return expert(x, *arrays, activation)
    rows = [
        expert(row, *[None if each is None else each[e] for each in arrays], activation)
        for row, e in zip(
            x.reshape(-1, x.shape[-1]), numpy.repeat(range(len(sizes)), sizes), strict=True
        )
    ]
    return numpy.reshape(rows, x.shape)


LAYERS = {
    "w1": normal(2, 3, 4),
    "w2": normal(2, 4, 3),
    "b1": normal(2, 4),
    "qx": int8s(3, 3),
    "q1": int8s(2, 3, 4),
    "q2": int8s(2, 4, 3),
    "c1": integers(-999, 999, 2, 4, dtype="i4"),
    "c2": integers(-999, 999, 2, 3, dtype="i4"),
    "s1": uniform(2, 4) / 99,
    "s2": uniform(2, 3) / 99,
    "words": packed(uniform(2, 4) / 99),
}
cases(
    "FFNExt",
    """f(normal(5, 3), w1, w2, (2, 3), b1, y); f(normal(2, 2, 3), w1, w2, (0, 4), activation='silu')
    f(x, w1[0], w2[0], activation='gelu', inner_precise=1)
    f(x.astype('f2'), w1[0], w2[0], activation='relu')
    f(x, w1[0], w2[0, :2], None, b1[0], v, activation='swiglu')
    f(x, w1[0], w2[0, :2], activation='geglu')
    f(x, w1, w2[:, :2], (1, 1), activation='reglu')
    f(x, q1, q2, (1, 1), b1, y, None, None, None, None, s1, s2, b1, y)
    f(x, q1[0], q2[0], antiquant_scale1=s1[0], antiquant_scale2=s2, antiquant_offset2=y)""",
    formula=feed_forward,
    **LAYERS,
)
cases(
    "FFNExt",
    """f(qx, q1, q2, (2, 1), c1, c2, p[0, :2], v[:2], s1, s2)
    f(qx, q1, q2, (2, 1), None, None, 99 * s1, b1, words, s2, activation='gelu')
    f(qx, q1[0], q2[0], None, c1[0], c2[0], p[0, :1], None, s1[0], s2[0].astype(bfloat16))""",
    formula=feed_forward,
    differentiate=False,  # differences of rounded results say nothing
    **LAYERS,
)
refuses("FFNExt", "expertTokens", "f(x, w1, w2, (1, 2)); f(x, w1, w2, (3, -1))", **LAYERS)
refuses("FFNExt", "scale", "f(x, w1[0], w2[0], scale=s); f(qx, q1[0], q2[0])", **LAYERS)
refuses("FFNExt", "weight2", "f(x, w1[0], w1[0])", **LAYERS)
refuses("FFNExt", "antiquant_offset1", "f(x, q1[0], q2[0], antiquant_offset1=b1[0])", **LAYERS)
