"""Layers on Ascend: which of aclnn's operators they launch, and that the answers are the CPU's."""

from functools import partial

import ml_dtypes
import numpy
import pytest
from numpy.testing import assert_allclose

import arrayx as ax
from arrayx import nn
from arrayx_signatures.core.devices import backend_of, find_kernel
from meters import meter_for

pytestmark = [
    pytest.mark.ascend,
    pytest.mark.usefixtures("no_fallback"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
INF, NAN = numpy.inf, numpy.nan
DEVICES = "cpu", "ascend:0"
each_dtype = pytest.mark.parametrize(
    "dtype",
    [ml_dtypes.bfloat16, *[pytest.param(kind, marks=pytest.mark.slow) for kind in ("f2", "f4")]],
)


def normal(*shape):
    return numpy.random.default_rng(sum(shape)).normal(size=shape)


def launched(work):
    """The result of a repeated call, and its operators. Hardware does not say which they were."""
    work()
    if (meter := meter_for("ascend")) is None:
        return work(), None
    before = meter.control.counters().launches
    return work(), sorted((meter.control.counters().launches - before).elements())


def check(layer, operands, dtype, g=None, steps=4):
    """Compares with double precision, to some steps of `dtype`. Gives the operators each way."""

    def run(device, stored_as):
        def placed(values):
            return ax.array(numpy.array(values).astype(dtype).astype(stored_as), device=device)

        arrays = [*map(placed, operands)]
        y, pull = ax.vjp(layer, *arrays)
        cotangent = placed(numpy.cos(numpy.arange(y.size)).reshape(y.shape) if g is None else g)
        if device == "cpu":
            return y, *pull(cotangent)
        return launched(lambda: layer(*arrays)), launched(lambda: pull(cotangent))

    (y, forward), (gradients, backward) = run("ascend", dtype)
    tolerance = steps * float(ml_dtypes.finfo(dtype).eps)
    for ours, exact in zip((y, *gradients), run("cpu", float), strict=True):
        assert ours.dtype == dtype
        ours, exact = numpy.asarray(ours).astype(float), numpy.asarray(exact)
        scale = numpy.median(abs(exact[numpy.isfinite(exact) & (exact != 0)]).tolist() or [1])
        assert_allclose(ours, exact, tolerance, tolerance * scale)
    if forward is None:
        pytest.skip("the values are right, but only the simulator counts launches")
    return forward, [name for name in backward if name != "InplaceCopy"]  # `vjp` makes copies


def names(text):
    return sorted(text.split())


SCALE = "Mul LogicalAnd SWhere "
ACTIVATIONS = {
    "relu": (nn.relu, "Relu", "LeScalar SWhere"),
    "leaky_relu": (partial(nn.leaky_relu, negative_slope=-0.3), "LeakyRelu", "LeakyReluBackward"),
    "relu6": (nn.relu6, "Hardtanh", "LeScalar GeScalar LogicalOr SWhere"),
    "hardsigmoid": (nn.hardsigmoid, "Hardsigmoid", "LeScalar GeScalar LogicalOr SWhere Muls"),
    "hardswish": (nn.hardswish, "Hardsigmoid Mul", SCALE + "Hardtanh HardswishBackwardV2 Add"),
    "selu": (nn.selu, "Elu", SCALE + "EluBackward"),
    "celu": (partial(nn.celu, alpha=2), "Elu", SCALE + "EluBackward"),
    "gelu": (nn.gelu, "GeluV2", SCALE + "Hardtanh GeluBackwardV2"),
    "tanh_gelu": (
        partial(nn.gelu, approximate="tanh"),
        "GeluV2",
        SCALE + "Hardtanh GeluBackwardV2",
    ),
    "sigmoid": (nn.sigmoid, "Sigmoid", SCALE + "Sigmoid LogSigmoidBackward"),
    "logsigmoid": (nn.logsigmoid, "LogSigmoid", SCALE + "LogSigmoidBackward"),
    "silu": (nn.silu, "Silu", SCALE + "Hardtanh SiluBackward"),
    "mish": (nn.mish, "Mish", SCALE + "Hardtanh MishBackward"),
    "softplus": (partial(nn.softplus, beta=2, threshold=5), "Softplus", SCALE + "SoftplusBackward"),
}


@each_dtype
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_an_activation_at_its_kinks_and_special_values(name, dtype):
    layer, forward, backward = ACTIVATIONS[name]
    x = [0, -0.0, 3, -3, 6, 2.5, 7.5, 800, -800, INF, -INF, NAN, *normal(20)]
    g = [[1.5] * len(x), [0] * len(x)]
    assert check(layer, [[x, x]], dtype, g, steps=8) == (names(forward), names(backward))


def test_a_flat_slope_stops_an_infinite_cotangent():
    for layer in (nn.relu, nn.relu6, nn.hardsigmoid, partial(nn.leaky_relu, negative_slope=0)):
        check(layer, [[-4, -5, 1]], "f4", [INF, NAN, 1])
    for layer in (nn.elu, nn.silu, nn.hardswish, nn.sigmoid):
        check(layer, [[-INF, -1000, 1]], "f4", [INF, NAN, 1])
    for layer in (nn.softmax, nn.log_softmax):
        check(partial(layer, dim=0), [[0, -INF, 1]], "f4", [1, -INF, 2])


def test_the_slope_of_a_saturated_sigmoid_keeps_its_digits():
    x = ax.array([15, -15], "f4", device="ascend")
    slopes = ax.grad(lambda x: nn.sigmoid(x).sum())(x)
    assert_allclose(numpy.asarray(slopes), 0.25 / numpy.cosh(7.5) ** 2, 1e-5)


def group_norm(x, weight, bias):
    return nn.group_norm(x, 2, weight, bias)


def instance_norm(x, weight, bias):
    return nn.instance_norm(x, weight=weight, bias=bias)


def batch_norm(x, weight, bias):
    return nn.batch_norm(x, None, None, weight, bias, training=True)


ROWS, CENTRE = "Any SWhere ", "Mean Sub "
GROUPS = CENTRE + "GroupNorm", ROWS + CENTRE + "GroupNorm GroupNormBackward"
BY_CHANNEL = {
    group_norm: GROUPS,
    instance_norm: GROUPS,
    batch_norm: (CENTRE + "BatchNorm Add", ROWS + CENTRE + "BatchNorm BatchNormBackward"),
}


@each_dtype
@pytest.mark.parametrize("layer", BY_CHANNEL)
def test_a_norm_by_channel(layer, dtype):
    found = check(layer, [normal(3, 6, 4, 5), normal(6), normal(6) + 1], dtype, steps=16)
    forward, backward = BY_CHANNEL[layer]
    if dtype == "f4":
        forward, backward = forward + " Sub" + " Add" * (layer is batch_norm), backward + " Sub"
    assert found == (names(forward), names(backward))


@each_dtype
def test_a_norm_by_its_running_statistics(dtype):
    running = {each: ax.array([[1, -2, 0], [0.5, 4, 1]], "f4", device=each) for each in DEVICES}

    def layer(x, weight, bias):
        return nn.batch_norm(x, *running[x.device], weight, bias)

    forward, backward = check(layer, [normal(2, 3, 4, 5), normal(3), normal(3)], dtype, steps=16)
    assert forward == names("BatchNorm InplaceCopy InplaceCopy")  # of the statistics
    assert backward.count("BatchNorm") == 2


@each_dtype
@pytest.mark.parametrize("shape", [(3, 4, 5), (4, 5)])
def test_a_norm_over_the_last_axes(shape, dtype):
    x, weight, is_single = normal(*shape).swapaxes(-1, -2), normal(4, 5) + 1, dtype == "f4"
    found = check(lambda x, w, b: nn.layer_norm(x.mT, (4, 5), w, b), [x, weight, weight], dtype)
    shifted = "Sub " * is_single + "LayerNorm "
    assert found == (names(shifted), names(ROWS + shifted + "LayerNormBackward"))
    found = check(lambda x, w: nn.rms_norm(x.mT, (4, 5), w, 1e-6), [x, weight], dtype)
    assert found == (["RmsNorm"], names(ROWS + "RmsNorm RmsNormGrad" + " Cast" * (not is_single)))


@pytest.mark.parametrize("layer", [*BY_CHANNEL, lambda x, w, b: nn.layer_norm(x, 6, w, b)])
def test_a_frozen_norm_keeps_its_digits_beside_a_large_mean(layer):
    weight = normal(6).astype("f4")
    check(lambda x: layer(x, weight, weight), [1e4 + normal(3, 6, 6)], "f4", steps=32)


@pytest.mark.parametrize(
    "layer",
    [
        lambda x, w: nn.layer_norm(x, 4, w),
        lambda x, w: nn.rms_norm(x, 4, w, 1e-6),
        lambda x, w: nn.group_norm(x[..., None], 1, w)[..., 0],
        lambda x, w: nn.batch_norm(x.T, None, None, w[:3], training=True).T,
        lambda x, w: nn.softmax(x, 1),
        lambda x, w: nn.log_softmax(x, 1),
    ],
)
def test_unused_rows_of_nans_leave_the_gradients_alone(layer):
    x, g = [[1, 2, 4, 0], [-INF] * 4, [NAN, 0, 1, 2]], [[1, -2, 3, 1], [0] * 4, [0] * 4]
    check(layer, [x, normal(4)], "f4", g, steps=32)


@pytest.mark.parametrize(
    "layer, channels, refused",
    [
        (lambda x: nn.group_norm(x, 2, eps=0), 8, "GroupNorm"),
        (lambda x: nn.rms_norm(x, 8, eps=-1e-3), 8, "RmsNorm"),
        (lambda x: nn.group_norm(x, 2), 16002, "GroupNormBackward"),
    ],
)
def test_a_norm_outside_an_operators_limits(layer, channels, refused):
    assert refused not in check(layer, [normal(2, channels)], "f4", steps=32)[1]


def test_an_inverse_deviation_beyond_float16():
    check(lambda x: nn.group_norm(x, 2, eps=1e-12), [numpy.zeros((2, 8))], "f2", normal(2, 8) / 1e3)


@each_dtype
@pytest.mark.parametrize("layer", [partial(nn.batch_norm, training=True), nn.instance_norm])
def test_running_statistics_come_from_the_operator(layer, dtype):
    x = (normal(3, 4, 10) + 2).astype(dtype)
    mean, variance = (ax.zeros(4, "f4", device="ascend") for _ in range(2))
    operands = ax.array(x, device="ascend"), mean, variance, ax.ones(4, dtype, device="ascend")
    _, operators = launched(lambda: layer(*operands, momentum=1.0))
    x, eps = x.astype(float), float(ml_dtypes.finfo(dtype).eps)
    exact = x.var(2, ddof=1).mean(0) if layer is nn.instance_norm else x.var((0, 2), ddof=1)
    assert_allclose(numpy.asarray([mean, variance]), [x.mean((0, 2)), exact], 4 * eps)
    assert operators is None or "BatchNorm" in operators


@each_dtype
@pytest.mark.parametrize("axis", [0, -1])
def test_softmax(axis, dtype):
    found = check(lambda x: nn.softmax(x.T, axis), [normal(5, 7)], dtype, steps=8)
    assert found == (["Softmax"], names(ROWS + "ThresholdBackward SoftmaxBackward"))
    found = check(lambda x: nn.log_softmax(x.T, axis), [normal(5, 7)], dtype, steps=8)
    assert found == (["LogSoftmax"], names(ROWS + "LogSoftmaxBackward NeScalar SWhere"))


@each_dtype
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_cross_entropy_skips_ignored_rows(reduction, dtype):
    scores, labels = normal(5, 7), numpy.array([6, 2, 0, 2, 1])
    scores[1], scores[2, 3] = NAN, -INF
    layer = partial(nn.cross_entropy, target=labels, ignore_index=2, reduction=reduction)
    forward, backward = check(layer, [scores], dtype)
    assert {"LogSoftmax", "NLLLoss"} <= {*forward} and "CrossEntropyLossGrad" in backward
    assert len(backward) <= 8


def test_cross_entropy_of_huge_scores_and_of_no_rows():
    check(partial(nn.cross_entropy, target=numpy.array([1])), [[[1e30] * 3]], "f4")
    check(partial(nn.cross_entropy, target=numpy.array([-100])), [normal(1, 3)], "f4")


@pytest.mark.slow
def test_more_labels_than_the_gradients_operator_holds():
    layer = partial(nn.cross_entropy, target=numpy.arange(350_000) % 2)
    assert "CrossEntropyLossGrad" not in check(layer, [normal(350_000, 2)], "f4", steps=32)[1]


@each_dtype
def test_linear_adds_its_bias_in_the_product(dtype):
    assert check(nn.linear, [normal(2, 3, 5), normal(4, 5), normal(4)], dtype)[0] == ["Addmm"]


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, pytest.param("f4", marks=pytest.mark.slow)])
@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    "shape, table, is_fused",
    [
        ((2, 3, 5, 8), (5, 8), True),  # refused as it stands, for its short size
        ((2, 5, 3, 16), (5, 1, 16), True),
        ((4, 9, 1, 32), (1, 32), True),  # decoding
        ((2, 5, 3, 8), (2, 5, 1, 8), True),
        ((6,), (6,), True),
        ((3, 2, 2, 8), (3, 1, 2, 8), False),  # each example has its own positions
        ((1000, 2, 2), (2, 2), False),
        ((2, 896), (896,), False),
    ],
)
def test_rotary_embedding(shape, table, is_fused, interleaved, dtype):
    tables = [f(normal(*table)).astype(dtype) for f in (numpy.cos, numpy.sin)]
    placed = {"cpu": [each.astype(float) for each in tables]}
    placed["ascend:0"] = [ax.array(each, device="ascend:0") for each in tables]

    def layer(x):
        return nn.rotary_embedding(x, *placed[x.device], interleaved=interleaved)

    found = check(layer, [normal(*shape)], dtype)
    fused = ["RotaryPositionEmbedding"], ["RotaryPositionEmbeddingGrad"]
    assert found == (fused if is_fused else (["Addcmul", "Addcmul", "Mul"],) * 2)


@each_dtype
def test_embedding_adds_repeated_rows(dtype):
    forward, backward = check(
        partial(nn.embedding, numpy.arange(600) % 2), [normal(3, 4)], dtype, g=numpy.ones((600, 4))
    )
    assert forward.count("IndexSelect") == 1 and len(forward) <= 5
    assert backward.count("IndexPutImpl") == 1 and len(backward) <= 4


@pytest.mark.parametrize(
    "missing, layer",
    [
        ("GeluV2", nn.gelu),
        ("HardswishBackwardV2", nn.hardswish),
        ("RmsNorm", partial(nn.rms_norm, normalized_shape=6)),
        ("LogSoftmaxBackward", nn.log_softmax),
    ],
)
def test_a_missing_operator_leads_to_the_formula(missing, layer, monkeypatch, request):
    request.addfinalizer(find_kernel.cache_clear)  # or it would stay missing
    libraries = backend_of("ascend:0")._runtime.libraries
    monkeypatch.setitem(libraries._bound, f"aclnn{missing}GetWorkspaceSize", None)
    forward, backward = check(layer, [normal(11, 6)], "f4", steps=16)
    assert missing not in forward + backward


def test_rotary_embedding_reads_transposed_heads_in_place():
    x = ax.asarray(normal(2, 5, 3, 8), "f", device="ascend").swapaxes(1, 2)
    tables = [ax.asarray(normal(5, 8) + k, "f", device="ascend") for k in (0, 1)]
    y, operators = launched(lambda: nn.rotary_embedding(x, *tables))
    assert operators in (None, ["RotaryPositionEmbedding"]) and y.strides == x.strides
    assert_allclose(y, nn.rotary_embedding(*[a.to_device("cpu") for a in (x, *tables)]), 0, 1e-5)


@pytest.mark.parametrize(
    "layer, forward, backward",
    [
        (lambda x: ax.repeat(x, 3, 1), "InplaceCopy", "Cast ReduceSum Cast"),
        (lambda x: x * x.dtype.type(1.5), "Muls", "Muls"),
    ],
    ids=["repeat", "scalar"],
)
def test_the_steps_between_layers(layer, forward, backward):
    assert check(layer, [normal(2, 3, 4)], ml_dtypes.bfloat16) == (names(forward), names(backward))


@pytest.mark.parametrize("dtype", [numpy.float16, ml_dtypes.bfloat16])
def test_rms_norm_takes_a_float32_weight_beside_halves(dtype):
    weight = numpy.linspace(1, 2, 6, dtype="f")

    def layer(x):
        return nn.rms_norm(x, 6, ax.asarray(weight, device=x.device), 1e-5)

    forward, backward = check(layer, [normal(4, 6)], dtype)
    assert (forward, backward) == (["RmsNorm"], names("Any SWhere RmsNorm RmsNormGrad"))
