"""Attention and rotary embedding as loops over the published formulas, and samples for them."""

import numpy


def normal(*shape, seed=0):
    return numpy.asarray(numpy.random.default_rng([seed, *shape]).normal(size=shape))


def uniform(*shape, low=0.1, high=0.9, seed=0):
    return numpy.asarray(numpy.random.default_rng([seed, *shape]).uniform(low, high, shape))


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


def read_blocks(cache, table, length):
    """The first tokens of a sequence in a paged cache, with the axis of heads first."""
    size = cache.shape[1]
    return numpy.stack([cache[table[t // size], t % size] for t in range(length)], 1)


def rotate(x, cos, sin, interleaved=False):
    out, half = x * cos, x.shape[-1] // 2
    for pair in range(half):
        i, j = (2 * pair, 2 * pair + 1) if interleaved else (pair, pair + half)
        out[..., i] -= x[..., j] * sin[..., i]
        out[..., j] += x[..., i] * sin[..., j]
    return out
