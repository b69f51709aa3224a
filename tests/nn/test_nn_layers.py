"""Activations, dense layers, norms and embeddings against PyTorch, in double precision."""

import numpy
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from layer_checks import few, generators, same_as_pytorch, shapes

pytestmark = pytest.mark.torch
flags = st.booleans()

KINKS = numpy.array([0, 0.5, -0.5, 1, -1, 2, 3, -3, 6, 20, 21, -40, 300, -300, 1e-9, 0.3, -1.7])
IN_PLACE = [(name,) for name in "relu relu6 hardtanh leaky_relu elu celu selu silu mish".split()]
IN_PLACE += [("hardswish",), ("hardtanh", -3, 0.5), ("threshold", 0.5, -2), ("leaky_relu", 3)]
IN_PLACE += [("elu", 0.3), ("celu", 0.25), ("rrelu", 0.1, 0.4)]
OTHERS = "gelu sigmoid logsigmoid softplus softsign tanh tanhshrink hardshrink softshrink".split()
OTHERS = [(name,) for name in OTHERS] + [("softplus", -2, 1), ("hardshrink", 1), ("softshrink", 1)]


@pytest.mark.parametrize("case", IN_PLACE + OTHERS, ids=str)
def test_activations_at_their_kinks(case):
    same_as_pytorch(case[0], KINKS, *case[1:])
    same_as_pytorch(case[0], numpy.array(-0.7), *case[1:])
    if case in IN_PLACE:
        same_as_pytorch(case[0], KINKS, *case[1:], inplace=True)


@few
@given(shapes(shortest=0), generators, st.data())
def test_softmaxes(shape, rng, data):
    dim = data.draw(st.none() | st.integers(-max(len(shape), 1), max(len(shape) - 1, 0)))
    x = rng.normal(size=shape) * data.draw(st.sampled_from([1, 1000]))
    masked = numpy.where(rng.random(shape) < 0.3, -numpy.inf, x)
    for name in ("softmax", "log_softmax", "softmin"):
        same_as_pytorch(name, x, dim)
    same_as_pytorch("softmax", masked, dim)


@few
@given(shapes(shortest=0), st.integers(1, 3), st.integers(1, 3), flags, generators)
def test_dense_layers(batch, inputs, outputs, has_bias, rng):
    x, y = rng.normal(size=(*batch, inputs)), rng.normal(size=(*batch, 2))
    bias = rng.normal(size=outputs) if has_bias else None
    same_as_pytorch("linear", x, rng.normal(size=(outputs, inputs)), bias)
    same_as_pytorch("linear", x, rng.normal(size=inputs))
    same_as_pytorch("glu", y)
    same_as_pytorch("gelu", x, approximate="tanh")
    same_as_pytorch("prelu", x, rng.normal(size=x.shape[1] if has_bias and batch else 1))
    if x.size:
        same_as_pytorch("bilinear", x, y, rng.normal(size=(outputs, inputs, 2)), bias)


@few
@given(shapes(2), st.sampled_from([0.5, 1, 2, 3, numpy.inf]), st.integers(-2, 1), flags, generators)
def test_distances(shape, p, dim, keepdim, rng):
    x, y = rng.normal(size=shape), rng.normal(size=shape[1:])
    same_as_pytorch("pdist", x.reshape(len(x), -1), p)
    same_as_pytorch("pairwise_distance", x, y, p, 1e-3, keepdim)
    x[0] *= keepdim
    same_as_pytorch("normalize", x, p, dim, 1e-3)
    same_as_pytorch("cosine_similarity", x, y, dim)


@few
@given(shapes(2, 4), flags, flags, flags, st.floats(0, 1), generators)
def test_norms_by_channel(shape, training, tracks, is_affine, momentum, rng):
    x, channels = rng.normal(3, size=shape), shape[1]
    w, b = rng.normal(size=(2, channels)) if is_affine else (None, None)
    mean, var = rng.uniform(0.5, 2, (2, channels)) if tracks or not training else (None, None)
    options = {"running_mean": mean, "running_var": var, "momentum": momentum, "eps": 1e-3}
    options |= {"weight": w, "bias": b}
    if x.size > channels:
        same_as_pytorch("batch_norm", x, training=training, **options)
        same_as_pytorch("batch_norm", x, None, None, w, b, True)
    if x[0, 0].size > 1:
        same_as_pytorch("instance_norm", x, use_input_stats=training, **options)
        same_as_pytorch("group_norm", x, 1 if channels % 2 else 2, w, b)
        same_as_pytorch("local_response_norm", x, int(rng.integers(1, 6)), 0.3, 0.6, 2.0)


@few
@given(shapes(0, 2, 0), shapes(1, 2), flags, flags, generators)
def test_norms_over_the_last_axes(batch, shape, has_weight, has_bias, rng):
    x, (w, b) = rng.normal(3, size=batch + shape), rng.normal(size=(2, *shape))
    same_as_pytorch("layer_norm", x, shape, w if has_weight else None, b if has_bias else None)
    same_as_pytorch("rms_norm", x, shape, w if has_weight else None, 0.1 if has_bias else None)


paddings, max_norms = st.none() | st.integers(-4, 3), st.sampled_from([None, 1.2])


@few
@given(shapes(shortest=0), paddings, max_norms, st.sampled_from([1.0, 2.0]), flags, generators)
def test_embedding(shape, padding, max_norm, norm_type, by_frequency, rng):
    labels, table = rng.integers(0, 4, shape), rng.normal(size=(4, 3))
    same_as_pytorch("embedding", labels, table, padding, max_norm, norm_type, by_frequency)
    same_as_pytorch("one_hot", labels, -1 if labels.size and by_frequency else 5)


@few
@given(st.lists(st.integers(0, 3), min_size=1, max_size=4), paddings, max_norms, flags, generators)
def test_embedding_bag(sizes, padding, max_norm, has_last, rng):
    assume(sum(sizes))
    labels, table = rng.integers(0, 4, sum(sizes)), rng.normal(size=(4, 3))
    offsets = numpy.cumsum([0, *sizes])[: len(sizes) + has_last]
    for mode in ("sum", "mean", "max"):
        factors = rng.normal(size=labels.shape) if mode == "sum" else None
        options = max_norm, 2.0, False, mode, False
        same_as_pytorch(
            "embedding_bag", labels, table, offsets, *options, factors, has_last, padding
        )
        same_as_pytorch("embedding_bag", rng.integers(0, 4, (2, 3)), table, None, *options)
