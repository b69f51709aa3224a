"""The kernels of convolution and pooling, their dtypes, and the errors of the rows on images."""

import re

import numpy
import pytest
import scipy.signal

import arrayx as ax
from arrayx import nn
from arrayx_backends import cpu
from arrayx_signatures.core import journal
from arrayx_signatures.core.windows import Windows
from checks import close


def normal(*shape):
    return numpy.random.default_rng(shape).normal(size=shape)


def test_convolution_is_scipys_correlation():
    x, weight = normal(3, 9, 8), normal(2, 3, 3, 2)
    want = [scipy.signal.correlate(x, one, "valid", "direct")[0, ::2] for one in weight]
    close(nn.conv2d(x.tolist(), weight, stride=(2, 1)), want)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    ("windows", "channels", "groups"),
    [
        (Windows((19, 23), (3, 3), (1, 1), (1, 1), (1, 1), (19, 23)), 70, 2),
        (Windows((3, 7, 16), (3, 2, 5), (1, 1, 1), (1, 0, 4), (1, 1, 2), (3, 7, 16)), 20, 1),
        (Windows((2, 3), (7, 1), (1, 1), (3, 0), (1, 1), (2, 3)), 50, 2),
        (Windows((600,), (4,), (1,), (3,), (1,), (603,)), 5, 1),
        (Windows((1500,), (301,), (2,), (3,), (1,), (603,)), 3, 1),
        (Windows((9, 13, 21), (2, 3, 2), (1, 2, 3), (1, 0, 1), (2, 1, 1), (9, 6, 8)), 6, 6),
    ],
)
def test_kernels_match_the_references_over_many_tasks(windows, channels, groups, dtype, threads):
    x, y = normal(3, channels, *windows.size), normal(3, 18, *windows.counts)
    x, y, weight = (
        a.astype(dtype) for a in (x, y, normal(18, channels // groups, *windows.kernel))
    )
    pooled, indices = ax.ops["nn.window_max"].reference(x, windows=windows)
    calls = {
        "correlation": (numpy.asfortranarray(x), weight[::-1]),
        "correlation_to_input": (y, weight),
        "correlation_to_weight": (y, x),
        "window_max": (x.round(),),
        "window_max_to_input": (pooled, indices),
        "window_sum": (x,),
        "window_sum_to_input": (y,),
    }
    for name, operands in calls.items():
        op = ax.ops[f"nn.{name}"]
        parameters = {"windows": tuple(windows)} | (
            {"groups": groups} if "correlation" in name else {}
        )
        results = []
        for count in (1, 3):
            threads(count)
            results.append(ax.tree.leaves(op(*operands, **parameters)))
        want = ax.tree.leaves(op.reference(*operands, **parameters))
        for alone, shared, expected in zip(*results, want, strict=True):
            assert alone.dtype == expected.dtype and (alone == shared).all()
            close(alone, expected, 0, 3000 * numpy.finfo(dtype).eps)


def test_a_neighbours_nans_do_not_leak_through_the_padding():
    x, weight = normal(3, 8, 6, 6), normal(8, 8, 3, 3)
    want = nn.conv2d(nn.pad(x[1], (1, 1, 1, 1)), weight)
    x[0] = x[2] = numpy.nan
    close(nn.conv2d(x, weight, padding=1)[1], want)


@pytest.mark.skipif(
    cpu.multiply_into(*numpy.ones((3, 2, 2))) is NotImplemented, reason="needs gemm.h's products"
)
def test_the_cpu_runs_its_kernels(monkeypatch, tier):
    monkeypatch.setattr("arrayx_signatures.table.decompositions.windows.by_slices", None)
    slopes = ax.jit(ax.grad(network, (0, 1)))(normal(4, 2, 3, 3), normal(2, 2, 8, 8))
    assert all(slope.any() for slope in slopes)


@pytest.mark.parametrize("dtype", [numpy.float16, ax.bfloat16])
def test_half_precision_accumulates_in_float32(dtype):
    ones = ax.ones((1, 1, 64, 64), dtype)
    for got, want in [
        (nn.conv2d(ones, ones), 4096),
        (nn.avg_pool2d(ones * 256, 64), 256),
        (nn.adaptive_avg_pool2d(ones * 256, 3), 256),
        (nn.interpolate(ones * 256, 2, mode="bilinear", antialias=True), 256),
    ]:
        assert got.dtype == dtype and (got == want).all()


def test_integers_stay_exact():
    x = numpy.array([[2**60 + 1, -3, 2**60, -(2**63)]])
    assert nn.max_pool1d(x, 2, padding=1).tolist() == [[2**60 + 1, 2**60, -(2**63)]]
    assert nn.conv1d(x[:, :3], [[[1, 0, -1]]]).tolist() == [[1]]


def network(weight, x):
    hidden = nn.relu(nn.conv2d(nn.pad(x, (1, 1, 1, 1), "reflect"), weight))
    pooled = nn.avg_pool2d(nn.max_pool2d(hidden, 3, 2, 1), 2)
    return (nn.interpolate(pooled, 5, mode="bilinear") ** 2).sum()


def test_jit_gives_the_same_gradients(tier):
    gradient, arrays = ax.grad(network, (0, 1)), (normal(4, 2, 3, 3), normal(2, 2, 8, 8))
    for got, want in zip(ax.jit(gradient)(*arrays), gradient(*arrays), strict=True):
        close(got, want)


def test_gradients_for_each_example():
    weight, xs = normal(4, 2, 3, 3), normal(3, 2, 2, 8, 8)
    got = ax.vmap(ax.grad(network), (None, 0))(weight, xs)
    close(got, [ax.grad(network)(weight, x) for x in xs])


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=getattr(pytest.mark, kind)) for kind in ("cuda", "ascend", "torch")],
)
@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-4), ("f2", 3e-2)])
def test_a_network_needs_no_host(kind, dtype, tolerance, no_fallback):
    device = next(name for name in ax.devices() if name.startswith(kind))
    arrays = [(x / 4).astype(dtype) for x in (normal(4, 2, 3, 3), normal(2, 2, 8, 8))]
    gradient = ax.grad(network, (0, 1))
    with journal.kept() as events:
        found = gradient(*[ax.asarray(x, device=device) for x in arrays])
    for got, want in zip(found, gradient(*arrays), strict=True):
        assert (got.device, got.dtype) == (device, dtype)
        close(got, want, tolerance, tolerance)
    if kind == "ascend":
        kernels = {name for _, name in events if name.startswith(("nn.window", "nn.corr"))}
        assert len(kernels) == (7 if dtype == "f2" else 6)


def test_average_pool_of_another_byte_order():
    swapped = numpy.arange(4.0).astype(numpy.dtype("f4").newbyteorder())[None]
    assert nn.avg_pool1d(ax.asarray(swapped, device="cpu"), 2).tolist() == [[0.5, 2.5]]


ERRORS = """
conv2d(x[0, 0], w) | input must have 4 dimensions, or 3 without a batch, but has shape (5, 6)
conv2d(x, w[0]) | weight must have 4 dimensions, none empty, but has shape (4, 3, 3)
conv2d(x[:, :3], w) | needs 4 channels, but input has 3, in shape (2, 3, 5, 6)
conv2d(x, w, groups=4) | groups=4 does not divide
conv2d(x, w, groups=0) | groups must be at least 1
conv2d(x, w, [1.0]) | needs a bias of shape (6,), not (1,)
conv2d(x, w, stride=(1, 1, 1)) | stride needs a value for each of 2 axes
conv2d(x, w, stride=1.5) | stride must hold integers
conv2d(x, w, stride=2**63 - 1) | stride must be at most
conv2d(x, w, padding=-1) | padding must be at least 0
conv2d(x, w, padding='full') | padding must be one of 'same', 'valid'
conv2d(x, w, stride=2, padding='same') | needs a stride of 1
conv2d(x, w, dilation=3) | does not fit in spatial shape (5, 6)
conv2d(x > 0, w > 0) | must hold numbers, not bool
conv_transpose2d(x, w) | needs 6 channels, but input has 4
conv_transpose2d(x, w[:4], output_padding=1) | output_padding (1, 1) must be less than
conv_transpose2d(x, w[:4], padding=4) | leaves no output
fold(x[0], 4, 2) | need input of shape ([batch,] channel * 4, 9), not (4, 5, 6)
max_pool2d(x, 2, padding=2) | more than half of kernel_size
max_pool2d(x * 1j, 2) | real numbers
max_pool1d(x[0, 0, :, :2], 2, 1, 1, 3) | nothing but padding
avg_pool2d(x[..., :0], 2) | empty spatial axis
avg_pool2d(x, 2, divisor_override=0) | divisor_override must not be zero
lp_pool2d(x, 0, 2) | norm_type must not be zero
adaptive_avg_pool2d(x, (1, 2, 3)) | output_size needs a value for each of 2 axes
fractional_max_pool2d(x, 2, 5) | do not fit
fractional_max_pool2d(x, 2) | one of output_size and output_ratio
max_unpool1d([[1.0]], [[0, 1]], 2) | indices has shape (1, 2), but input (1, 1)
max_unpool1d([[1.0]], [[0.0]], 2) | indices must be integers
max_unpool1d([[1.0]], [[2]], 2) | indices must lie in [0, 2)
max_unpool1d([[1.0]], [[-1]], 2) | indices must lie in [0, 2)
max_unpool1d([[1.0]], [[0]], 2, output_size=[4]) | output_size (4,) must differ from (2,)
pad(x, (1, 1, 1)) | two amounts for each axis
pad(x, (1, 1), 'wrap') | mode must be one of
pad(x, (1, 1), 'reflect') | pads the 1 to 3 spatial axes
pad(x[0], (1, 1), 'reflect', 2.0) | takes no value
pad(x[0], (6, 0), 'reflect') | too large for input of shape (4, 5, 6)
pad(x[0], (7, 0), 'circular') | too large
pad(x, (-4, -3)) | too large
interpolate(x) | one of size and scale_factor
interpolate(x, (3,)) | size needs 2 values for input of shape (2, 4, 5, 6)
interpolate(x, None, 0.1) | leaves nothing
interpolate(x, 3, mode='linear') | needs input with 3 dimensions
interpolate(x, 3, mode='cubic') | mode must be one of
interpolate(x, 3, align_corners=False) | align_corners does not go with
interpolate(x, 3, antialias=True) | antialias does not go with
interpolate(x, 3, mode='lanczos') | needs antialias
grid_sample(x, x) | needs a grid of shape (2, *, *, 2), not (2, 4, 5, 6)
grid_sample(x, x[..., :2], padding_mode='edge') | padding_mode must be one of
affine_grid(x[:, 0, :2, :3], (3, 1, 2, 2)) | has shape (2, 2, 3) for size (3, 1, 2, 2)
pixel_shuffle(x, 3) | upscale_factor=3 does not divide
pixel_unshuffle(x, 2) | downscale_factor=2 does not divide
channel_shuffle(x, 3) | groups=3
"""


@pytest.mark.parametrize("line", ERRORS.strip().splitlines())
def test_errors_name_the_row_and_the_argument(line):
    call, message = line.split(" | ")
    pattern = f"^{call.partition('(')[0]}: .*{re.escape(message)}"
    with pytest.raises((ValueError, TypeError, IndexError), match=pattern):
        eval(f"nn.{call}", {"nn": nn, "x": normal(2, 4, 5, 6), "w": normal(6, 4, 3, 3)})
