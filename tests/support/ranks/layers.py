"""The products and the experts of `arrayx.distributed`: values and gradients."""

import numpy

import arrayx as ax
from arrayx import distributed as dist

from .common import RANK, RANKS, SIZE, agree, everyones

FACTORS = everyones(SIZE, 2), everyones(2, 3), everyones(3)
NORM = everyones(SIZE, 3, seed=1), everyones(3, seed=1)


def gathered_product(x, w, bias):
    whole = numpy.concatenate(x)
    return [(whole @ w[rank] + bias[rank], whole) for rank in RANKS]


def scattered_product(x, w, bias):
    return [[(x @ w).sum(0)[[rank]] + bias[rank]] for rank in RANKS]


def normed_product(x, w, bias, residual, gamma):
    y = (x @ w).sum(0) + bias[:, None] + residual
    normal = y * gamma[:, None] / numpy.sqrt((y**2).mean(-1, keepdims=True) + 1e-5)
    return [*zip(y, normal, strict=True)]


def check_products():
    def normed(x, w, bias, residual, gamma):
        return dist.matmul_all_reduce_add_rms_norm(x, w, residual, gamma, bias, eps=1e-5)

    agree(dist.all_gather_matmul, gathered_product, *FACTORS)
    agree(lambda *x: [dist.matmul_reduce_scatter(*x)], scattered_product, *FACTORS)
    agree(normed, normed_product, *FACTORS, *NORM)


def check_experts():
    rngs = map(numpy.random.default_rng, RANKS)
    ids = [rng.integers(0, 2 * SIZE, (2 + rank % 2, 2)) for rank, rng in enumerate(rngs)]

    def ours(x, weights):
        tokens, counts, routing = dist.moe_dispatch(x, ids[RANK], 2 * SIZE)
        return tokens, counts, dist.moe_combine(ax.sin(tokens), routing, weights)

    def formula(x, weights):
        queues = [[] for _ in range(2 * SIZE)]
        for rank in RANKS:
            for (token, _), expert in numpy.ndenumerate(ids[rank]):
                queues[expert].append(x[rank][token])
        return [
            (
                numpy.reshape(queues[2 * rank] + queues[2 * rank + 1], (-1, 2)),
                numpy.array([len(queues[2 * rank]), len(queues[2 * rank + 1])]),
                numpy.sin(x[rank]) * weights[rank].sum(1, keepdims=True),
            )
            for rank in RANKS
        ]

    x, weights = ([everyones(len(ids[r]), 2, seed=seed)[r] for r in RANKS] for seed in (0, 1))
    agree(ours, formula, x, weights)
