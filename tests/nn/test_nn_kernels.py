"""The CPU's kernels for activations, norms, softmax and `linear`, against formulas of their own."""

import functools
import math

import mpmath
import numpy
import pytest
from mpmath import mp
from numpy.testing import assert_allclose

import arrayx as ax
from arrayx import nn
from arrayx.testing import check_grads
from arrayx_backends import cpu
from arrayx_backends.cpu import _kernels, layers
from checks import close

INF, NAN = numpy.inf, numpy.nan
HAS_PRODUCTS = cpu.multiply_into(*numpy.ones((3, 2, 2, 2))) is not NotImplemented


@pytest.fixture
def ran(monkeypatch):
    """The names of the kernels that have run, once for each launch."""
    names = []

    def noted(name, kernel, *arguments):
        if (result := kernel(*arguments)) is not NotImplemented:
            names.append(name)
        return result

    for name in ("run_activation", "run_norm", "multiply_into"):
        monkeypatch.setattr(_kernels, name, functools.partial(noted, name, getattr(_kernels, name)))
    return names


@pytest.fixture(params=[0, 16, 32, 64])
def widest(request, monkeypatch):
    """The bytes in a vector. With none, each primitive falls back on its formula."""
    monkeypatch.setattr(layers, "WIDEST_VECTOR", request.param)
    return request.param


def normal(*shape, dtype=float, seed=0):
    return numpy.random.default_rng(seed).standard_normal(shape).astype(dtype)


def value_and_pullback(f, g, *operands):
    value, pull = ax.vjp(f, *map(ax.array, operands))
    return value, *pull(ax.array(g))


# Activations


def sigmoid(x):
    return 1 / (1 + mp.exp(-x))


def softplus(x):
    return mp.log1p(mp.exp(x))


ACTIVATIONS = {
    "relu": (nn.relu, lambda x: max(x, 0)),
    "relu6": (nn.relu6, lambda x: min(max(x, 0), 6)),
    "leaky_relu": (lambda x: nn.leaky_relu(x, 0.25), lambda x: max(x, x / 4)),
    "hardsigmoid": (nn.hardsigmoid, lambda x: min(max(x + 3, 0), 6) / mp.mpf(6)),
    "hardswish": (nn.hardswish, lambda x: x * min(max(x + 3, 0), 6) / 6),
    "celu": (lambda x: nn.celu(x, 2), lambda x: x if x > 0 else 2 * mp.expm1(x / 2)),
    "selu": (
        nn.selu,
        lambda x: 1.0507009873554805 * (x if x > 0 else 1.6732632423543772 * mp.expm1(x)),
    ),
    "gelu": (nn.gelu, lambda x: x * mp.ncdf(x)),
    "tanh_gelu": (
        lambda x: nn.gelu(x, "tanh"),
        lambda x: x * sigmoid(mp.sqrt(8 / mp.pi) * (x + 0.044715 * x**3)),
    ),
    "sigmoid": (nn.sigmoid, sigmoid),
    "logsigmoid": (nn.logsigmoid, lambda x: -softplus(-x)),
    "silu": (nn.silu, lambda x: x * sigmoid(x)),
    "mish": (nn.mish, lambda x: x * mp.tanh(softplus(x))),
    "softplus": (lambda x: nn.softplus(x, 2, 15), lambda x: x if x > 7.5 else softplus(2 * x) / 2),
}
each_activation = pytest.mark.parametrize("name", ACTIVATIONS)
SIZES = numpy.r_[1e-30, 1e-6, 1e-3, numpy.geomspace(0.03, 95, 24)]
POINTS = numpy.r_[-SIZES, SIZES].astype("f4")


@functools.cache
def exact(name):
    """The values and the slopes at POINTS."""
    f = ACTIVATIONS[name][1]
    with mpmath.workdps(110):
        xs, h = [mp.mpf(float(x)) for x in POINTS], mp.mpf(1e-40)
        return numpy.array([(float(f(x)), float((f(x + h) - f(x - h)) / (2 * h))) for x in xs]).T


@each_activation
def test_an_activation_is_one_accurate_kernel_each_way(name, widest, ran):
    for dtype in ("f4", "f8"):
        x, limits = POINTS.astype(dtype), numpy.finfo(dtype)
        got = value_and_pullback(ACTIVATIONS[name][0], numpy.full_like(x, 2), x)
        assert [part.dtype for part in got] == [dtype] * 2
        # A tail is as exact as its exponent is. The formulas' tails, and zeros of a slope, cancel.
        exponent = {"gelu": x**2, "tanh_gelu": abs(x) ** 3 / 4}.get(name, 0) * (x < 0)
        cancels = ((x > -2) & (x < -0.5)) | (widest == 0)
        floor = 300 * limits.tiny + 4 * limits.eps * cancels * numpy.maximum(abs(x), 1)
        for ours, want in zip(got, exact(name) * [[1], [2]], strict=True):
            assert (abs(ours - want) <= (6 + exponent) * limits.eps * abs(want) + floor).all()
    assert ran == ["run_activation"] * 4 * bool(widest)


@each_activation
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_kinks_and_special_values_are_those_of_the_formula(name, monkeypatch):
    x = numpy.tile([0.0, -0.0, 3, -3, 6, 7.5, 800, -800, 1e200, -1e200, INF, -INF, NAN], 2)
    g, f = numpy.repeat([1.0, 0.0], 13), ACTIVATIONS[name][0]
    got = value_and_pullback(f, g, x)
    monkeypatch.setenv("ARRAYX_JIT", "interpret")  # which defers small arrays too
    want = ax.jit(value_and_pullback)(f, g, x)
    assert_allclose(got[0], want[0], 1e-12, 1e-300)
    close(got[1][numpy.isfinite(want[1])], want[1][numpy.isfinite(want[1])])
    assert not got[1][13:].any()


@each_activation
def test_higher_derivatives_of_an_activation(name):
    check_grads(ACTIVATIONS[name][0], (3 * normal(5, seed=3),), order=2)


@pytest.mark.parametrize("view", [lambda x: x.T, lambda x: x[::2, ::-3], lambda x: x[:, :5]])
def test_an_activation_takes_any_strides(view, ran):
    x = normal(300, 700)
    value, slope = ax.value_and_grad(lambda x: nn.silu(view(x)).sum())(ax.array(x))
    gate, want = 1 / (1 + numpy.exp(-view(x))), numpy.zeros_like(x)
    view(want)[...] = gate + view(x) * gate * (1 - gate)
    close(value, (view(x) * gate).sum())
    close(slope, want)
    assert ran == ["run_activation"] * 2
    assert nn.silu(view(ax.array(x))).strides == (view(x) * 2).strides


def test_constants_that_the_kernels_do_not_cover():
    x = normal(7)
    close(nn.celu(x, -0.5), numpy.where(x > 0, x, -0.5 * numpy.expm1(-2 * x)))
    close(ax.grad(lambda slope: nn.leaky_relu(x, slope).sum())(0.1), x[x < 0].sum())
    check_grads(lambda alpha: nn.celu(x, alpha), (1.0,))
    check_grads(lambda eps: nn.layer_norm(x, 7, eps=eps), (0.5,))


# Norms


def by_channel(vector, x):
    return vector.reshape(-1, *[1] * (x.ndim - 2))


def standardized(x, axes, centres=True):
    centred = x - x.mean(axes, keepdims=True) if centres else x
    return centred / ((centred**2).mean(axes, keepdims=True) + 1e-5) ** 0.5


def in_groups(x):
    return standardized(x.reshape(len(x), 2, -1), 2).reshape(x.shape)


def per_channel(standardize):
    return lambda x, w, b: standardize(x) * by_channel(w, x) + by_channel(b, x)


# The function, its formula, and the shape of its parameters.
NORMS = {
    "layer": (
        lambda x, w, b: nn.layer_norm(x, x.shape[-1:], w, b),
        lambda x, w, b: standardized(x, -1) * w + b,
        lambda shape: shape[-1:],
    ),
    "wide layer": (
        lambda x, w, b: nn.layer_norm(x, x.shape[1:], None, b),
        lambda x, w, b: standardized(x, tuple(range(1, x.ndim))) + b,
        lambda shape: shape[1:],
    ),
    "rms": (
        lambda x, w, b: nn.rms_norm(x, x.shape[-1:], w, 1e-5),
        lambda x, w, b: standardized(x, -1, centres=False) * w,
        lambda shape: shape[-1:],
    ),
    "batch": (
        lambda x, w, b: nn.batch_norm(x, None, None, w, b, training=True),
        per_channel(lambda x: standardized(x, (0, *range(2, x.ndim)))),
        lambda shape: shape[1:2],
    ),
    "instance": (
        lambda x, w, b: nn.instance_norm(x, weight=w, bias=b),
        per_channel(lambda x: standardized(x, tuple(range(2, x.ndim)))),
        lambda shape: shape[1:2],
    ),
    "group": (
        lambda x, w, b: nn.group_norm(x, 2, w, b),
        per_channel(in_groups),
        lambda shape: shape[1:2],
    ),
    "bare group": (lambda x, w, b: nn.group_norm(x, 2), lambda x, w, b: in_groups(x), lambda _: ()),
}
each_norm = pytest.mark.parametrize("name", NORMS)
SHAPES = [(5, 6), (300, 170), (3, 6, 37), (4, 2, 1, 5), (9, 4, 33, 41)]


def operands_of(name, shape):
    parameters = NORMS[name][2](shape)
    return normal(*shape), normal(*parameters, seed=1), normal(*parameters, seed=2)


def assert_matches(f, formula, operands, tolerances=(("f4", 2e-4), ("f8", 1e-11))):
    g = normal(*formula(*operands).shape, seed=4)
    want = value_and_pullback(formula, g, *operands)
    for dtype, tolerance in tolerances:
        got = value_and_pullback(f, g.astype(dtype), *[x.astype(dtype) for x in operands])
        for ours, theirs in zip(got, want, strict=True):
            assert (ours.dtype, ours.shape) == (dtype, theirs.shape)
            close(ours, theirs, tolerance, tolerance)


@each_norm
def test_a_norm_is_one_kernel_each_way(name, widest, ran):
    shapes = SHAPES[2 * (name == "instance") :]
    for shape in shapes:
        assert_matches(*NORMS[name][:2], operands_of(name, shape))
    assert ran == ["run_norm"] * 4 * len(shapes) * bool(widest)


@each_norm
def test_higher_derivatives_and_batches_of_a_norm(name):
    (f, formula, _), operands = NORMS[name], operands_of(name, (3, 4, 3))
    check_grads(f, operands, order=2)
    for mapped in range(3):
        axes = tuple(0 if k == mapped else None for k in range(3))
        batch = [numpy.stack([x, x * x]) if k == mapped else x for k, x in enumerate(operands)]
        assert_matches(ax.vmap(f, axes), ax.vmap(formula, axes), batch, [("f8", 1e-9)])


def test_long_sums_and_large_means_keep_their_digits(widest):
    x = (1e4 + normal(2, 1 << 18)).astype("f4")
    close(nn.layer_norm(x, x.shape[1]), standardized(x.astype(float), 1), 1e-5, 1e-5)
    close(
        nn.softmax(numpy.full(1 << 20, 0.1, "f4") * (numpy.arange(1 << 20) % 2 > 0), 0).sum(),
        1,
        1e-5,
    )


def test_running_statistics_come_from_the_kernel(ran):
    x, mean, variance = normal(6, 20, 5), ax.zeros(20), ax.zeros(20)
    ax.grad(lambda x: nn.batch_norm(x, mean, variance, training=True, momentum=1.0)[0, 0, 0])(x)
    close(mean, x.mean((0, 2)))
    close(variance, x.var((0, 2), ddof=1))
    assert ran == ["run_norm"] * 2


@pytest.mark.parametrize(
    "f", [lambda x, w: nn.layer_norm(x, 3, w), lambda x, w: nn.softmax(x, 1) * w]
)
def test_a_masked_row_of_nans_leaves_the_gradients_alone(f, widest):
    def gradients(x):
        return ax.grad(lambda x, w: (f(x, w)[:1] ** 2).sum(), (0, 1))(x, normal(3))

    with numpy.errstate(invalid="ignore"):
        of_x, of_w = gradients(numpy.array([[1, 2, 4], [-INF] * 3, [NAN, 0, 1]]))
    want = gradients(numpy.array([[1.0, 2, 4]]))
    close(of_x, [*want[0], [0] * 3, [0] * 3])
    close(of_w, want[1])


# Softmax and cross entropy


def log_softmax(x, axis):
    return x - ax.log(ax.exp(x).sum(axis, keepdims=True))


def test_softmax_is_one_kernel_each_way(widest, ran):
    cases = [(shape, axis) for shape in [(1,), *SHAPES[1:]] for axis in range(len(shape))]
    for shape, axis in cases:
        x, logs = [3 * normal(*shape)], functools.partial(log_softmax, axis=axis)
        assert_matches(functools.partial(nn.log_softmax, dim=axis), logs, x)
        assert_matches(functools.partial(nn.softmax, dim=axis), lambda x, f=logs: ax.exp(f(x)), x)
    assert ran == ["run_norm"] * 8 * len(cases) * bool(widest)


def test_softmax_of_extreme_scores(widest):
    x = numpy.array([[0, -INF, -100], [1e30, 0, -1e30], [-INF] * 3, [0, NAN, 1], [INF, 0, 1]], "f4")
    logs = numpy.array([[0, -INF, -100], [0, -1e30, -2e30], *[[NAN] * 3] * 3])
    for scores, axis, want in ((x, 1, logs), (x.T.copy(), 0, logs.T)):
        assert_allclose(nn.log_softmax(scores, axis), want, 1e-6, 1e-6)
        assert_allclose(
            nn.softmax(scores, axis), numpy.exp(want), 0.05, 0
        )  # exp(-100) is subnormal


@pytest.mark.parametrize("shape", [(40, 11), (3, 5, 7)])
def test_cross_entropy_picks_from_the_kernels_result(shape, ran):
    labels = numpy.random.default_rng(0).integers(0, shape[1], (shape[0], *shape[2:]))
    chosen = numpy.moveaxis(numpy.eye(shape[1])[labels], -1, 1) / labels.size
    assert_matches(
        lambda x: nn.cross_entropy(x, labels),
        lambda x: -(log_softmax(x, 1) * chosen).sum(),
        [normal(*shape)],
    )
    assert ran == ["run_norm"] * 4


# linear


@pytest.mark.parametrize(
    ("shape", "outputs"), [((70, 30), 70), ((3, 7, 200), 300), ((2, 700, 12), 9), ((12, 1700), 20)]
)
def test_linear_is_three_products_on_the_pool(shape, outputs, widest, ran):
    weight = normal(outputs, shape[-1], seed=1) / math.sqrt(shape[-1])
    operands = normal(*shape), weight, normal(outputs, seed=2)
    assert_matches(nn.linear, lambda x, w, b: x @ w.T + b, operands)
    assert ran == ["multiply_into"] * 6 * (HAS_PRODUCTS and widest >= 32)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_scalar_may_be_the_bias_of_a_large_linear_layer(dtype):
    x, weight = ax.ones((70, 30), dtype), ax.ones((70, 30), dtype)
    assert (nn.linear(x, weight, x[0, 0]) == 31).all()


@pytest.mark.parametrize("axes", [(0, None, None), (None, 0, None), (None, None, 0), (0, 0, 0)])
def test_higher_derivatives_and_batches_of_linear(axes, widest, monkeypatch):
    monkeypatch.setattr("arrayx_signatures.table.nn.dense.FEW_PRODUCTS", 0)
    operands = normal(2, 5, 3), normal(4, 3, seed=1), normal(4, seed=2)
    batch = [
        x if k is None else numpy.stack([x, x * x]) for k, x in zip(axes, operands, strict=True)
    ]
    check_grads(ax.vmap(nn.linear, axes), batch, order=2)
    assert_matches(ax.vmap(nn.linear, axes), ax.vmap(lambda x, w, b: x @ w.T + b, axes), batch)


# All together


def block(x, weight, scale):
    hidden = nn.gelu(nn.linear(nn.layer_norm(x, x.shape[1], scale, scale), weight, scale))
    hidden = nn.relu(nn.batch_norm(hidden, None, None, scale, scale, training=True))
    return nn.cross_entropy(hidden, numpy.arange(len(x)) % 5)


def block_operands():
    return [ax.array(normal(*shape, dtype="f4") / 4) for shape in ((700, 96), (96, 96), (96,))]


def test_the_bits_do_not_depend_on_threads_or_a_checkpoint():
    before, results = cpu.thread_count(), []
    try:
        for threads, f in ((1, block), (3, block), (2, ax.checkpoint(block))):
            cpu.set_thread_count(threads)
            found = ax.value_and_grad(f, (0, 1, 2))(*block_operands())
            results.append([part.tobytes() for part in ax.tree.leaves(found)])
    finally:
        cpu.set_thread_count(before)
    assert results[0] == results[1] == results[2]


def test_jit_fuses_the_formulas_instead(ran):
    gradient = ax.grad(block, (0, 1, 2))
    got = ax.jit(gradient)(*block_operands())
    assert ran == []
    for ours, theirs in zip(got, gradient(*block_operands()), strict=True):
        close(ours, theirs, 1e-3, 1e-6)


def test_a_pullback_under_jit_sees_no_later_write(widest):
    x = ax.array(normal(300, 300))
    value, pull = ax.vjp(lambda x: nn.softmax(x, 1), x)
    want = value * (x - (x * value).sum(1, keepdims=True))

    @ax.jit
    def pulled(g):
        (slope,) = pull(g)
        g[...] = 0
        return slope

    close(pulled(x.copy()), want)
