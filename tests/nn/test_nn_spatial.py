"""Convolution, pooling, padding and resampling against PyTorch, in values and gradients."""

import math

import numpy
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import arrayx as ax
from arrayx import nn
from checks import close

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore::UserWarning")]

fewer = settings(max_examples=settings().max_examples // 10)
more = settings(max_examples=settings().max_examples // 4)
RANKS, FLAGS = st.integers(1, 3), st.booleans()
BATCHES = st.sampled_from([(2,), (), (1,), (3,), (0,)])


def lengths(data, ndim, low, high):
    return data.draw(st.tuples(*[st.integers(low, high)] * ndim))


def normal(*shape):
    return numpy.random.default_rng(shape).normal(size=shape)


def rough(data, *shape):
    """With ties, and perhaps infinities and NaN."""
    values = data.draw(st.sampled_from([range(50), [0, 1], [-math.inf, 1], [math.nan, 0, 1]]))
    return numpy.random.default_rng(shape).choice(values, shape).astype(float)


def agree(name, arrays, *args, theirs=None, slopes=True, **kwargs):
    """Both libraries refuse the call, or they give the same results and gradients."""
    import torch

    def ours(*arrays):
        return getattr(nn, name)(*arrays, *args, **kwargs)

    tensors = [torch.tensor(x, requires_grad=True) for x in arrays]
    try:
        want = (
            theirs(*tensors)
            if theirs
            else getattr(torch.nn.functional, name)(*tensors, *args, **kwargs)
        )
    except (RuntimeError, ValueError):
        with pytest.raises(ValueError, match=name):
            ours(*arrays)
        return
    want = want if type(want) is tuple else (want,)
    for got, expected in zip(ax.tree.leaves(ours(*arrays)), want, strict=True):
        numpy.testing.assert_allclose(
            numpy.asarray(got), expected.numpy(force=True), 1e-9, 1e-11, strict=True
        )
    if slopes:
        cotangent = normal(*want[0].shape)
        found = ax.vjp(lambda *xs: ax.tree.leaves(ours(*xs))[0], *arrays)[1](cotangent)
        wanted = torch.autograd.grad(
            want[0], tensors, torch.tensor(cotangent), materialize_grads=True
        )
        for got, expected in zip(found, wanted, strict=True):
            close(got, expected.numpy())


@fewer
@given(st.data(), RANKS, BATCHES, st.sampled_from([None, None, "same", "valid"]), FLAGS)
def test_convolution(data, ndim, batch, padding, has_bias):
    groups, channels, filters = lengths(data, 3, 1, 3)
    x = normal(*batch, groups * channels, *lengths(data, ndim, 2, 9))
    weight = normal(groups * filters, channels, *lengths(data, ndim, 1, 4))
    agree(
        f"conv{ndim}d",
        [x, weight, normal(len(weight))][: 2 + has_bias],
        stride=1 if padding == "same" else lengths(data, ndim, 1, 3),
        padding=padding or lengths(data, ndim, 0, 4),
        dilation=lengths(data, ndim, 1, 2),
        groups=groups,
    )


@fewer
@given(st.data(), RANKS, BATCHES, FLAGS)
def test_transposed_convolution(data, ndim, batch, has_bias):
    groups, channels, filters = lengths(data, 3, 1, 3)
    size, kernel = lengths(data, ndim, 1, 5), lengths(data, ndim, 1, 3)
    stride, dilation, padding = (numpy.array(lengths(data, ndim, k, k + 2)) for k in (1, 1, 0))
    extra = lengths(data, ndim, 0, 2) % numpy.maximum(stride, dilation)
    assume(
        min(numpy.add(size, -1) * stride + numpy.add(kernel, -1) * dilation + extra - 2 * padding)
        >= 0
    )
    arrays = normal(*batch, groups * channels, *size), normal(groups * channels, filters, *kernel)
    agree(
        f"conv_transpose{ndim}d",
        [*arrays, normal(groups * filters)][: 2 + has_bias],
        stride=stride.tolist(),
        padding=padding.tolist(),
        output_padding=extra.tolist(),
        groups=groups,
        dilation=dilation.tolist(),
    )


@fewer
@given(st.data(), BATCHES)
def test_unfold_and_fold(data, batch):
    size, kernel = lengths(data, 2, 3, 8), lengths(data, 2, 1, 3)
    settings = kernel, lengths(data, 2, 1, 2), lengths(data, 2, 1, 3), lengths(data, 2, 1, 3)
    agree("unfold", [x := normal(*batch, 2, *size)], *settings)
    agree("fold", [normal(*nn.unfold(x, *settings).shape)], size, *settings)


def pool_settings(data, ndim):
    kernel = lengths(data, ndim, 1, 4)
    stride = lengths(data, ndim, 1, 4) if data.draw(FLAGS) else None
    return kernel, stride, [data.draw(st.integers(0, taps // 2)) for taps in kernel]


@fewer
@given(st.data(), RANKS, BATCHES, FLAGS)
def test_max_pool(data, ndim, batch, ceil_mode):
    x = rough(data, *batch, 2, *lengths(data, ndim, 2, 9))
    settings = *pool_settings(data, ndim), lengths(data, ndim, 1, 2), ceil_mode
    agree(f"max_pool{ndim}d", [x], *settings, return_indices=True)


@fewer
@given(st.data(), RANKS, BATCHES, FLAGS, FLAGS, st.sampled_from([None, None, 3, -2]))
def test_avg_pool(data, ndim, batch, ceil_mode, counts_padding, divisor):
    # In three dimensions PyTorch also refuses a kernel that fits only with the padding.
    x = normal(*batch, 2, *lengths(data, ndim, 4 if ndim == 3 else 1, 8))
    settings = *pool_settings(data, ndim), ceil_mode, counts_padding
    agree(f"avg_pool{ndim}d", [x], *settings, *[divisor] * (ndim > 1))


@fewer
@given(st.data(), RANKS, st.sampled_from([1, 2, 2.5, -1, math.inf, -math.inf]), FLAGS)
def test_lp_pool(data, ndim, power, ceil_mode):
    x = normal(2, *lengths(data, ndim, 4, 7))
    x = x * (x > 0) if power == 2 else abs(x) if power == 2.5 else x
    kernel, stride, _ = pool_settings(data, ndim)
    agree(f"lp_pool{ndim}d", [x], power, kernel if ndim > 1 else kernel[0], stride, ceil_mode)


@fewer
@given(st.data(), RANKS, BATCHES)
def test_adaptive_pools(data, ndim, batch):
    shape, counts = (*batch, 2, *lengths(data, ndim, 1, 8)), lengths(data, ndim, 1, 6)
    if ndim > 1 and data.draw(FLAGS):
        counts = None, *counts[1:]
    agree(f"adaptive_avg_pool{ndim}d", [normal(*shape)], counts)
    agree(f"adaptive_max_pool{ndim}d", [rough(data, *shape)], counts, return_indices=True)


@fewer
@given(st.data(), st.integers(2, 3), FLAGS)
def test_fractional_max_pool(data, ndim, by_ratio):
    import torch

    x, kernel = normal(2, 2, *lengths(data, ndim, 7, 10)), lengths(data, ndim, 1, 3)
    size = (
        {"output_ratio": (0.6,) * ndim} if by_ratio else {"output_size": lengths(data, ndim, 1, 4)}
    )
    offsets = numpy.random.default_rng(0).random((2, 2, ndim))
    offsets = torch.tensor(offsets[..., ::-1].copy() if ndim == 2 else offsets)

    class SameDraws(numpy.random.Generator):
        bit_generator = property(lambda _: numpy.random.PCG64(0))

    def theirs(x):
        pool = getattr(torch.nn.functional, f"fractional_max_pool{ndim}d")
        return pool(x, kernel, **size, return_indices=True, _random_samples=offsets)

    name = f"fractional_max_pool{ndim}d"
    rng = SameDraws(numpy.random.PCG64(0))
    agree(name, [x], kernel, **size, return_indices=True, rng=rng, theirs=theirs)


@fewer
@given(st.data(), RANKS, BATCHES)
def test_max_unpool(data, ndim, batch):
    import torch

    name, size = f"max_unpool{ndim}d", lengths(data, ndim, 4, 8)
    kernel, _, padding = pool_settings(data, ndim)
    pool = getattr(nn, f"max_pool{ndim}d")
    values, indices = map(
        numpy.asarray, pool(normal(*batch, 2, *size), kernel, None, padding, return_indices=True)
    )

    def theirs(x):
        unpool = getattr(torch.nn.functional, name)
        return unpool(x, torch.tensor(indices), kernel, None, padding, size)

    agree(name, [values], indices, kernel, None, padding, size, theirs=theirs)


@more
@given(st.data(), RANKS, BATCHES, st.sampled_from(["constant", "reflect", "replicate", "circular"]))
def test_pad(data, ndim, batch, mode):
    size, amounts = lengths(data, ndim, 2, 6), lengths(data, 2 * ndim, -2, 3)
    if mode != "constant":  # PyTorch checks little here, and may read memory that it never wrote
        for n, before, after in zip(size[::-1], amounts[::2], amounts[1::2], strict=True):
            kept = n + min(before, 0) + min(after, 0)
            assume(kept > 0 and (mode != "circular" or kept >= max(before, after)))
    agree("pad", [normal(*batch, 2, *size)], amounts, mode, 1.5 if mode == "constant" else None)


LINEAR = {1: "linear", 2: "bilinear", 3: "trilinear"}


@more
@given(st.data(), RANKS, FLAGS, FLAGS)
def test_interpolate(data, ndim, by_factor, recomputes):
    modes = [
        LINEAR[ndim],
        "nearest",
        "nearest-exact",
        "area",
        *["bicubic", "lanczos"] * (ndim == 2),
    ]
    mode, size = data.draw(st.sampled_from(modes)), lengths(data, ndim, 1, 9)
    options = {"mode": mode, "size": lengths(data, ndim, 1, 12)}
    if by_factor:
        factors = data.draw(st.tuples(*[st.sampled_from([0.5, 0.7, 1, 1.5, 2, 2.7])] * ndim))
        # Where a factor other than 1 keeps the length, PyTorch's own kernels disagree.
        assume(all(f == 1 or 0 < int(n * f) != n for n, f in zip(size, factors, strict=True)))
        options = {"mode": mode, "scale_factor": factors, "recompute_scale_factor": recomputes}
    if "linear" in mode or mode == "bicubic":
        options |= {"align_corners": data.draw(FLAGS), "antialias": ndim == 2 and data.draw(FLAGS)}
    elif mode == "lanczos":
        options["antialias"] = True
    x = normal(2, 2, *size)
    # Antialiasing to a width of 1, PyTorch gives every row the weights of the first.
    assume(not options.get("antialias") or nn.interpolate(x, **options).shape[-1] > 1)
    agree("interpolate", [x], **options)


@fewer
@given(
    st.data(),
    st.integers(2, 3),
    st.sampled_from(["bilinear", "nearest", "bicubic"]),
    st.sampled_from(["zeros", "border", "reflection"]),
    FLAGS,
    FLAGS,
)
def test_grid_sample(data, ndim, mode, padding_mode, corners, on_edges):
    grid = 1.5 * normal(2, *lengths(data, ndim, 1, 3), ndim)
    x = normal(2, 3, *lengths(data, ndim, 1, 5))
    agree(
        "grid_sample",
        [x, (4 * grid).round() / 4 if on_edges else grid],
        mode,
        padding_mode,
        corners,
    )


@fewer
@given(st.data(), st.integers(2, 3), FLAGS)
def test_affine_grid(data, ndim, corners):
    agree("affine_grid", [normal(2, ndim, ndim + 1)], (2, 1, *lengths(data, ndim, 1, 4)), corners)


@pytest.mark.parametrize("factor", [1, 2, 3, 5])
def test_shuffles(factor):
    for shape in (36, 2, 3), (2, 1, 36, 1, 2):
        agree("pixel_shuffle", [normal(*shape)], factor)
    agree("pixel_unshuffle", [normal(2, 2, 6, 12)], factor)
    agree("channel_shuffle", [normal(2, 6, 2, 3)], factor, slopes=False)
