"""The kinds of attention that no MindSpore operator is written in: values and gradients."""

import itertools

import numpy
import pytest

import arrayx as ax
from arrayx import nn
from attention_loops import attend, normal, read_blocks, uniform
from checks import close, differences

pytestmark = pytest.mark.portable

TABLES, LENGTHS = numpy.array([[2, 0], [1, -1]]), [3, 2]


def agree(ours, formula, *arrays):
    """Both give a sequence of results."""
    wanted = formula(*arrays)
    seeds = [normal(*want.shape, seed=9) for want in wanted]
    results, pull = ax.vjp(lambda *given: list(ours(*given)), *map(ax.array, arrays))
    for got, want in zip(results, wanted, strict=True):
        close(got, want)
    for place, gradient in enumerate(pull(seeds)):

        def loss(x, place=place):
            return sum(map(numpy.vdot, seeds, formula(*arrays[:place], x, *arrays[place + 1 :])))

        close(gradient, differences(loss, arrays[place]), 1e-6, 1e-6)


def end_to_end(q, counts, contexts, biases=(None, None)):
    """Causal attention for each sequence, whose queries are its last tokens."""
    parts = []
    queries = numpy.split(q.swapaxes(0, 1), numpy.cumsum(counts)[:-1], 1)
    for own, (k, v), bias in zip(queries, contexts, biases, strict=True):
        lag = k.shape[1] - own.shape[1]
        out, top, total = attend(own, k, v, 0.6, lambda i, j, lag=lag: j <= i + lag, bias)
        parts.append((out.swapaxes(0, 1), (top + numpy.log(total)).T))
    return [numpy.concatenate(part) for part in zip(*parts, strict=True)]


def from_pages(*caches):
    pairs = zip(TABLES, LENGTHS, strict=True)
    return [[read_blocks(cache, *pair) for cache in caches] for pair in pairs]


def test_the_highest_score_and_the_sum_with_dropout():
    kept = uniform(1, 2, 3, 3) < 0.7
    options = {"scale": 0.5, "dropout_p": 0.2, "dropout_mask": kept, "statistics": "max_sum"}

    def formula(q, k, v, shift):
        parts = attend(q[0], k[0], v[0], 0.5, lambda i, j: -1 <= j - i <= 1, shift, kept[0] / 0.8)
        return [x[None] for x in parts]

    agree(
        lambda q, k, v, shift: nn.flash_attention(q, k, v, mask=shift, window=(1, 1), **options),
        formula,
        *(normal(1, 2, 3, 2), normal(1, 1, 3, 2), normal(1, 1, 3, 1), normal(2, 3, 3)),
    )


def test_packed_attention():
    def formula(q, *operands):
        parts = [numpy.split(x.swapaxes(0, 1), [3], 1) for x in operands]
        return end_to_end(q, [2, 3], zip(*parts, strict=True))

    agree(
        lambda *x: nn.packed_attention(*x, [2, 3], [3, 3], causal=True, align="end", scale=0.6),
        formula,
        *(normal(5, 2, 2), normal(6, 1, 2), normal(6, 1, 2, seed=1)),
    )


def test_paged_attention():
    agree(
        lambda *x: nn.paged_attention(*x, TABLES, LENGTHS, query_lengths=[2, 1], scale=0.6),
        lambda q, *caches: end_to_end(q, [2, 1], from_pages(*caches)),
        *(normal(3, 2, 2), normal(3, 2, 1, 2), normal(3, 2, 1, 3)),
    )


def test_paged_attention_with_quantised_caches_and_a_bias():
    caches = (9 * uniform(2, 3, 2, 1, 2)).astype("i1")

    def ours(q, bias, scale, zero):
        factors = {"key_scale": scale[0], "key_zero_point": zero[0]}
        factors |= {"value_scale": scale[1], "value_zero_point": zero[1]}
        return nn.paged_attention(q, *caches, TABLES, LENGTHS, mask=bias, scale=0.6, **factors)

    def formula(q, bias, scale, zero):
        restored = [(x - b) * a for x, a, b in zip(caches, scale, zero, strict=True)]
        return end_to_end(q, [1, 1], from_pages(*restored), bias[:, :, None])

    agree(ours, formula, normal(2, 2, 2), normal(2, 2, 4), uniform(2, 1, 2), normal(2, 1, 2))


def test_latent_attention():
    def formula(q, q_rope, latents, ropes):
        keys = numpy.concatenate([latents, ropes], -1)
        return end_to_end(numpy.concatenate([q, q_rope], -1), [1, 2], from_pages(keys, latents))

    agree(
        lambda *x: nn.latent_attention(*x, TABLES, LENGTHS, query_lengths=[1, 2], scale=0.6),
        formula,
        *(normal(3, 2, 3), normal(3, 2, 2), normal(3, 2, 1, 3), normal(3, 2, 1, 2)),
    )


def test_merge_attention():
    def formula(first, log_first, second, log_second):
        a, b = numpy.exp(log_first)[:, None], numpy.exp(log_second)[:, None]
        return (first * a + second * b) / (a + b), numpy.log(a + b)[:, 0]

    agree(nn.merge_attention, formula, normal(3, 2), normal(3), normal(3, 2, seed=1), uniform(3))


def test_deformable_attention():
    shapes, starts = numpy.array([[2, 3], [2, 1]]), [0, 6]

    def formula(value, locations, weights):
        out = numpy.zeros((*weights.shape[:3], value.shape[-1]))
        for index in numpy.ndindex(weights.shape):
            b, query, head, level, _ = index
            height, width = shapes[level]
            x, y = locations[index] * (width, height) - 0.5
            for row, column in itertools.product(range(height), range(width)):
                tent = max(1 - abs(x - column), 0) * max(1 - abs(y - row), 0)
                pixel = value[b, starts[level] + row * width + column, head]
                out[b, query, head] += weights[index] * tent * pixel
        return [out.reshape(*out.shape[:2], -1)]

    agree(
        lambda value, *more: [nn.deformable_attention(value, shapes, *more, starts)],
        formula,
        normal(2, 8, 2, 2),
        uniform(2, 1, 2, 2, 2, 2, low=-0.3, high=1.3),
        uniform(2, 1, 2, 2, 2),
    )
