"""Attention: its kernels and bands against the plain formula and PyTorch, and its memory."""

import tracemalloc
from unittest import mock

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st

import arrayx as ax
from arrayx import nn
from arrayx.testing import check_grads
from arrayx_backends.cpu import attention as shortcuts
from arrayx_signatures.table.decompositions import attention as bands
from arrayx_signatures.table.nn.attention import blockwise_attention
from checks import close
from layer_checks import few, generators, same_as_pytorch

attention = nn.scaled_dot_product_attention
lengths, flags = st.sampled_from([1, 2, 17, 64, 65, 97, 200]), st.booleans()


def normal(*shapes, dtype=float):
    rng = numpy.random.default_rng(0)
    return [ax.array(rng.normal(size=shape), dtype) for shape in shapes]


@pytest.fixture
def narrow_bands(monkeypatch):
    monkeypatch.setattr(bands, "BAND_ELEMENTS", 1)
    monkeypatch.setattr(bands, "MIN_BAND_ROWS", 2)


@pytest.mark.torch
@few
@given(lengths, lengths, st.sampled_from([(4, 4), (2, 2), (1, 1), (2, 4)]), generators, st.data())
def test_against_pytorch(queries, keys, heads, rng, data):
    q = rng.normal(size=(2, 4, queries, 5))
    k, v = (rng.normal(size=(2, count, keys, n)) for count, n in zip(heads, (5, 3), strict=True))
    shape = data.draw(st.sampled_from([(queries, keys), (2, 1, 1, keys), (4, queries, 1)]))
    options = {"scale": data.draw(st.sampled_from([None, 3.0])), "enable_gqa": True}
    name = "scaled_dot_product_attention"
    same_as_pytorch(name, q, k, v, is_causal=data.draw(flags), **options)
    same_as_pytorch(name, q, k, v, rng.random(shape) < 0.6, **options)
    same_as_pytorch(name, q, k, v, rng.normal(size=shape), **options)


@pytest.mark.torch
@pytest.mark.filterwarnings("ignore:Support for mismatched")
@pytest.mark.parametrize("seed", range(40))
def test_the_multi_head_layer_against_pytorch(seed):
    import torch

    rng = numpy.random.default_rng(seed)
    flip = (rng.random(16) < 0.5).tolist().pop
    batch, separate, learnt = (2,) * flip(), flip(), flip()
    stack, widths = 3 * (2 if batch else 1), (4, 5) if separate else (6, 6)
    shapes = {"query": (3, *batch, 6), "out_proj_weight": (6, 6)}
    shapes |= {"key": (4, *batch, widths[0]), "value": (4, *batch, widths[1])}
    if separate:
        shapes |= {f"{x}_proj_weight": (6, n) for x, n in zip("qkv", (6, *widths), strict=True)}
    else:
        shapes["in_proj_weight"] = (18, 6)
    if flip():
        shapes |= {"in_proj_bias": (18,), "out_proj_bias": (6,)}
    if learnt:
        shapes |= {"bias_k": (1, 1, 6), "bias_v": (1, 1, 6)}
    elif flip():
        shapes |= {"static_k": (stack, 4, 2), "static_v": (stack, 4, 2)}
    arrays = {name: rng.normal(size=shape) for name, shape in shapes.items()}
    masks = {
        name: rng.normal(size=shape)
        if flip()
        else (rng.random(shape) < 0.5) & (numpy.arange(4) > 0)
        for name, shape in [
            ("attn_mask", (stack,) * flip() + (3, 4)),
            ("key_padding_mask", (*batch, 4)),
        ]
        if flip()
    }
    options = dict.fromkeys("in_proj_weight in_proj_bias bias_k bias_v out_proj_bias".split())
    options |= {"embed_dim_to_check": 6, "num_heads": 3, "dropout_p": 0.5, "training": False}
    options |= {"use_separate_proj_weight": separate, "add_zero_attn": flip()}
    options |= {"need_weights": flip(), "average_attn_weights": flip()}

    def ours(arrays):
        return nn.multi_head_attention_forward(**(options | masks | arrays))

    leaves = {name: torch.tensor(x, requires_grad=True) for name, x in arrays.items()}
    tensors = {name: torch.tensor(x) for name, x in masks.items()} | leaves
    want = torch.nn.functional.multi_head_attention_forward(**(options | tensors))
    for got, expected in zip(ours(arrays), want, strict=True):
        assert (got is None) == (expected is None)
        if got is not None:
            assert got.shape == expected.shape
            close(got, expected.numpy(force=True))
    slopes = torch.autograd.grad(want[0].sin().sum(), [*leaves.values()], materialize_grads=True)
    got = ax.grad(lambda arrays: ax.sin(ours(arrays)[0]).sum())(arrays)
    for name, expected in zip(leaves, slopes, strict=True):
        close(got[name], expected.numpy(), 1e-9, 1e-11)


def plain_layer(x, heads=2, dropout_p=0.0, **options):
    """Every projection is the identity."""
    eye = ax.eye(4, dtype=x.dtype)
    return nn.multi_head_attention_forward(
        x,
        x,
        x,
        4,
        heads,
        ax.tile(eye, (3, 1)),
        None,
        None,
        None,
        False,
        dropout_p,
        eye,
        None,
        **options,
    )


@pytest.mark.portable
def test_the_multi_head_layer_attends_with_each_head_and_hides_what_is_true():
    x = numpy.random.default_rng(0).normal(size=(3, 4))
    terms = [numpy.tril(numpy.exp(part @ part.T / 2**0.5)) for part in (x[:, :2], x[:, 2:])]
    first, second = (each / each.sum(1, keepdims=True) for each in terms)
    want = numpy.hstack([first @ x[:, :2], second @ x[:, 2:]])
    hidden = ~numpy.tri(3, dtype=bool)
    output, weights = plain_layer(ax.array(x), attn_mask=hidden)
    close(output, want)
    close(weights, (first + second) / 2)
    output, weights = plain_layer(ax.array(x), attn_mask=hidden, need_weights=False)
    close(output, want)
    assert weights is None
    _, weights = plain_layer(ax.ones((40, 4)), 1, 0.5, rng=ax.random.default_rng(0))
    close(numpy.unique(numpy.asarray(weights)), [0, 1 / 20])


@pytest.mark.parametrize(
    "options, words",
    [
        ({"heads": 3}, "num_heads=3 does not divide"),
        ({"is_causal": True}, "is_causal"),
        ({"attn_mask": numpy.ones((3, 2))}, r"attn_mask must have shape \(3, 3\)"),
        ({"key_padding_mask": [0, 0, 1]}, "key_padding_mask must be boolean"),
        ({"use_separate_proj_weight": True}, "q_proj_weight must be an array"),
        ({"static_k": numpy.ones((2, 5, 2))}, "static_k and static_v"),
    ],
)
def test_the_multi_head_layer_names_bad_arguments(options, words):
    with pytest.raises((TypeError, ValueError), match=f"multi_head_attention_forward: {words}"):
        plain_layer(ax.ones((3, 4)), **options)


@pytest.mark.torch
@pytest.mark.parametrize("queries, keys, size", [(0, 3, 2), (3, 0, 2), (3, 2, 0)])
def test_empty_axes(queries, keys, size):
    arrays = map(numpy.asarray, normal((2, queries, size), (2, keys, size), (2, keys, 3)))
    same_as_pytorch("scaled_dot_product_attention", *arrays)


@pytest.mark.parametrize("widest", [0, 32, 64])
@pytest.mark.parametrize("dtype, tolerance", [("f4", 3e-5), ("f8", 1e-12)])
@pytest.mark.parametrize("offset", [-70, 0, 30, 500])
def test_each_kernel(widest, dtype, tolerance, offset, monkeypatch):
    monkeypatch.setattr(shortcuts, "WIDEST_VECTOR", widest)
    q, k, v, g, h = normal((2, 150, 9), (9, 210), (2, 210, 70), (2, 150, 70), (2, 150), dtype=dtype)
    point, first = (q, k.T, v[:, ::-1]), max(-offset, 0)

    def ours(q, k, v):
        output, logsumexp = blockwise_attention(q, k, v, causal_offset=offset, scale=0.4)
        assert not output[:, :first].any() and ax.isneginf(logsumexp[:, :first]).all()
        return output[:, first:], logsumexp[:, first:]

    def plain(q, k, v):
        scores = ax.where(ax.tri(150, 210, offset, bool), q @ k.mT * 0.4, -numpy.inf)[:, first:]
        return ax.special.softmax(scores, -1) @ v, ax.special.logsumexp(scores, -1)

    results = []
    for function in (ours, plain):
        values, pull = ax.vjp(function, *point)
        results.append([*values, *pull((g[:, first:], h[:, first:]))])
    for got, want in zip(*results, strict=True):
        assert got.dtype == dtype
        close(got, want, tolerance, tolerance * 3)


@pytest.mark.portable
@pytest.mark.parametrize("dropout", [0, 0.4])
def test_higher_derivatives_over_several_bands(dropout, narrow_bands):
    def both(q, k, v, mask):
        rng = numpy.random.default_rng(1)
        options = {"mask": mask, "causal_offset": 1, "dropout_p": dropout, "rng": rng}
        return blockwise_attention(q, k, v, scale=0.7, **options)

    check_grads(both, normal((4, 3, 2), (2, 5, 2), (2, 5, 3), (1, 5)), order=2)


def test_dropout_acts_on_the_weights(narrow_bands):
    q, k = normal((60, 3), (50, 3))
    weights = nn.softmax(q @ k.T / 3**0.5, -1)
    dropped = attention(q, k, ax.eye(50), dropout_p=0.25, rng=ax.random.default_rng(0))
    close(dropped, (dropped != 0) * weights / 0.75)
    assert abs((dropped == 0).mean() - 0.25) < 0.03
    assert len(ax.unique(dropped != 0, axis=0)) == 60


def test_a_row_masked_by_huge_numbers_has_the_gradient_of_an_average():
    q, k, v = normal((2, 3), (4, 3), (4, 1), dtype="f4")
    mask = ax.full((2, 4), numpy.finfo("f4").min)
    close(ax.grad(lambda v: attention(q, k, v, mask).sum())(v), numpy.full((4, 1), 0.5), 1e-6)


def test_under_other_transforms(tier):
    q, k, v = normal((3, 2, 5, 4), (3, 2, 6, 4), (3, 2, 6, 4))

    def loss(q, k, v):
        return ax.sin(attention(2 * q, k, v, is_causal=True)).sum()

    want = ax.grad(loss, (0, 1, 2))(q, k, v)
    for gradient in (
        ax.jit(ax.grad(loss, (0, 1, 2))),
        ax.grad(ax.checkpoint(loss), (0, 1, 2)),
        ax.vmap(ax.grad(loss, (0, 1, 2))),
    ):
        for pair in zip(gradient(q, k, v), want, strict=True):
            close(*pair)


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_both_directions_reach_the_kernel(dtype):
    (q,) = normal((2, 5, 4), dtype=dtype)
    with mock.patch.object(shortcuts, "_run", wraps=shortcuts._run) as run:
        assert ax.grad(lambda q: attention(q, q, q).sum())(q).dtype == dtype
    assert run.call_count == 2


def test_results_do_not_depend_on_the_thread_count(threads):
    (q,), results = normal((300, 8), dtype="f4"), []
    for count in (1, 3):
        threads(count)
        results.append(ax.grad(lambda q: attention(q, q, q, is_causal=True).sum())(q))
    assert (results[0] == results[1]).all()


@pytest.mark.parametrize("widest", [0, 64])
def test_memory_is_linear_in_the_length(widest, monkeypatch):
    monkeypatch.setattr(shortcuts, "WIDEST_VECTOR", widest)
    monkeypatch.setattr(bands, "BAND_ELEMENTS", 1 << 17)
    (q,) = normal((4096, 4), dtype="f4")
    tracemalloc.start()
    try:
        ax.grad(lambda q: attention(q, q, q).sum())(q)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4096**2 * 4 / 8
