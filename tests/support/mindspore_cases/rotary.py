"""Rotary position embedding, against a loop over the pairs of features."""

import numpy

from attention_loops import rotate

from ._attention import by_name
from ._declaring import cases, normal, refuses, uniform

SAMPLES = {"x": normal(2, 2, 1, 4), "cos": normal(1, 2, 1, 4), "sin": normal(1, 2, 1, 4, seed=1)}


def embedded(a):
    return rotate(a.x, a.cos, a.sin, a.mode == 1).astype(a.given["x"].dtype)


def gradients(a):
    """The embedding is linear in x, and in the two tables together."""
    point = [numpy.zeros_like(a.dy) if a.dx is None else a.dx, a.cos, a.sin]
    slopes = [numpy.zeros_like(x) for x in point]
    for place, slope in enumerate(slopes):
        for index, unit in enumerate(numpy.eye(slope.size)):
            moved = [x + unit.reshape(x.shape) if k == place else x for k, x in enumerate(point)]
            change = rotate(*moved, a.mode == 1) - rotate(*point, a.mode == 1)
            slope.flat[index] = (a.dy * change).sum()
    return tuple(x.astype(a.given["dy"].dtype) for x in slopes)


cases(
    "RotaryPositionEmbedding",
    "f(x, cos, sin); f(x, cos, sin, 1); f(*[y.astype(bfloat16) for y in (x, cos, sin)])",
    formula=by_name("RotaryPositionEmbedding", embedded),
    **SAMPLES,
)
cases(
    "RotaryPositionEmbeddingGrad",
    "f(x, cos, sin, x * x); f(x, cos, sin, x * x, 1); f(x, cos, sin)",
    formula=by_name("RotaryPositionEmbeddingGrad", gradients),
    **SAMPLES,
)
refuses("RotaryPositionEmbedding", "x", "f(x, y, y)")
refuses("RotaryPositionEmbedding RotaryPositionEmbeddingGrad", "cos", "f(cos, x, sin)", **SAMPLES)


def applied(a):
    def turned(x):
        tokens = x.reshape(len(x) if x.ndim == 2 else len(x) * x.shape[1], -1, 4)
        rows = a.position_ids.ravel() if a.cos_format < 2 else range(len(a.cos))
        out = [
            rotate(token, a.cos[rows[t % len(rows)]], a.sin[rows[t % len(rows)]], a.cos_format % 2)
            for t, token in enumerate(tokens)
        ]
        return numpy.reshape(out, x.shape).astype(a.given["query"].dtype)

    return turned(a.query), turned(a.key)


TABLES = {"q": normal(2, 2, 8), "k": normal(2, 2, 4), "cos": normal(4, 4), "sin": uniform(4, 4)}
cases(
    "ApplyRotaryPosEmb",
    """f(q, k, cos, sin, array([3, 1], 'i4'))
    f(q[:, :1], k[:, :1], cos, sin, array([3, 1], 'i4'), 1)
    f(q.reshape(2, 2, 2, 4), k[:, :, None], cos, sin, array([[3, 1], [0, 3]], 'i8'))
    f(q.astype('f2'), k.astype('f2'), cos, sin, array([9], 'i4'), 2)
    f(q[0], k[0], cos[:2], sin[:2], array([9], 'i4'), 3)""",
    formula=by_name("ApplyRotaryPosEmb", applied),
    **TABLES,
)
refuses(
    "ApplyRotaryPosEmb",
    "position_ids",
    "f(q, k, cos, sin, [0, 4]); f(q, k, cos, sin, [0, -1]); f(q, k, cos, sin, [0, 1, 2])",
    **TABLES,
)


def dynamic_ntk(positions, frequencies, lengths, dtype):
    pieces = numpy.split(positions, lengths.cumsum()[:-1])
    angles = numpy.concatenate([*map(numpy.outer, pieces, numpy.tile(frequencies, 2))])
    dtype = float if frequencies.dtype == float else dtype  # for central differences
    return numpy.sin(angles).astype(dtype), numpy.cos(angles).astype(dtype)


NTK = {"places": numpy.array([0, 1, 2, 5, 6], "i4"), "lengths": numpy.array([3, 2], "i4")}
cases(
    "DynamicNTK",
    "f(places, p, lengths, 'float32'); f(places, p, lengths)",
    formula=dynamic_ntk,
    **NTK,
)
refuses("DynamicNTK", "seq_lens", "f(places, p, lengths + 1)", **NTK)
