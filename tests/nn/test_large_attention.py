"""The attention operators over awkward arguments, against a loop over the formula."""

import tracemalloc

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import arrayx as ax
from arrayx import nn
from arrayx.testing import check_grads
from arrayx_signatures.table.nn.large import _sight
from attention_loops import attend, normal, uniform
from checks import close

sides = st.none() | st.integers(-2, 4)


@settings(max_examples=150)
@given(st.data(), st.integers(0, 6), st.integers(0, 6), sides, sides, st.booleans(), st.booleans())
def test_every_way_of_limiting_sight(data, queries, keys, before, after, causal, from_end):
    def pair(most):
        return data.draw(st.lists(st.integers(0, most), min_size=2, max_size=2))

    asking, seen = pair(queries), pair(keys)
    prefixes = pair(keys) if before is None else None
    shape = [data.draw(st.sampled_from([n, 1])) for n in (2, 4, queries, keys)]
    mask = data.draw(st.sampled_from([None, uniform(*shape), uniform(*shape) < 0.7]))
    statistics = data.draw(st.sampled_from(["logsumexp", "max_sum"]))
    q, k, v = normal(2, 4, queries, 3), normal(2, 2, keys, 3), normal(2, 2, keys, 2)
    for b in range(2):
        q[b, :, asking[b] :] = k[b, :, seen[b] :] = v[b, :, seen[b] :] = numpy.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_sight, "_BAND", 2)
        got = nn.flash_attention(
            *(q, k, v),
            mask=mask,
            causal=causal,
            window=(before, after),
            align="end" if from_end else "start",
            query_lengths=asking,
            key_lengths=seen,
            prefix_lengths=prefixes,
            statistics=statistics,
        )
    full = numpy.broadcast_to(True if mask is None else mask, (2, 4, queries, keys))
    for b, h in numpy.ndindex(2, 4):

        def sees(i, j, b=b, h=h):
            ahead = j - i - (seen[b] - asking[b]) * from_end
            near = (before is None or -ahead <= before) and (after is None or ahead <= after)
            in_sight = (near and not (causal and ahead > 0)) or (prefixes and j < prefixes[b])
            return i < asking[b] and j < seen[b] and in_sight and full[b, h, i, j]

        bias = None if full.dtype == bool else full[b, [h]]
        out, top, total = attend(q[b, [h]], k[b, [h // 2]], v[b, [h // 2]], 3**-0.5, sees, bias)
        with numpy.errstate(divide="ignore"):
            want = (out, top, total) if statistics == "max_sum" else (out, top + numpy.log(total))
        for ours, theirs in zip(got, want, strict=True):
            close(ours[b, h], theirs[0])


@pytest.mark.portable
def test_a_ring_of_blocks_is_attention_over_all_of_them():
    q, k, v = (normal(1, 2, 6, 2, seed=seed) for seed in range(3))

    def ring(q, k, v):
        # The last block comes first, so that early queries have seen nothing for two steps.
        state = ax.zeros_like(q), ax.full(q.shape[:-1], -ax.inf)
        for start in (4, 2, 0):
            block = k[:, :, start : start + 2], v[:, :, start : start + 2]
            state = nn.merge_attention(
                *state, *nn.flash_attention(q, *block, window=(None, -start))
            )
        return state

    out, top, total = attend(q[0], k[0], v[0], 0.5**0.5, lambda i, j: j <= i)
    got = ring(*map(ax.array, (q, k, v)))
    close(got[0][0], out)
    close(got[1][0], top + numpy.log(total))
    check_grads(ring, (q, k, v), order=1)


@pytest.mark.portable
def test_decoding_from_either_cache_is_causal_attention():
    q, k, v = (normal(1, 2, 5, 2, seed=seed) for seed in range(3))
    want = attend(q[0], k[0], v[0], 0.5**0.5, lambda i, j: j <= i)[0]
    flat, paged, table = (
        ax.full((2, 1, 2, 6, 2), ax.nan),
        ax.full((2, 4, 2, 2, 2), ax.nan),
        [3, 0, 2],
    )
    for t in range(5):
        for cache, new in zip(flat, (k, v), strict=True):
            nn.update_cache(cache, new[:, :, [t]], t)
        close(nn.flash_attention(q[:, :, [t]], *flat, key_lengths=t + 1)[0][0, :, 0], want[:, t])
        nn.update_paged_cache(
            paged[0], k[:, :, t], [2 * table[t // 2] + t % 2], paged[1], v[:, :, t]
        )
        close(nn.paged_attention(q[:, :, t], *paged, [table], [t + 1])[0][0], want[:, t])


def test_dropout_zeroes_some_weights_and_scales_the_rest():
    q, identity = numpy.zeros((1, 1, 40, 2)), numpy.eye(40)[None, None]
    weights = nn.flash_attention(q, q, identity, dropout_p=0.25, rng=ax.random.default_rng(0))[0]
    assert 0.2 < (weights == 0).mean() < 0.3
    close(ax.unique(weights.round(12)), [0, 1 / 30])


def test_a_window_needs_memory_linear_in_the_length():
    x = ax.array(normal(1, 1, 8192, 2), "f4")
    tracemalloc.start()
    try:
        ax.grad(lambda x: nn.flash_attention(x, x, x, window=(8, 0))[0].sum())(x)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8192**2 / 4
