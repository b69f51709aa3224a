"""Layers on devices: their values and gradients, and how few launches they take."""

import ml_dtypes
import numpy
import pytest

import arrayx as ax
import llama
from arrayx import nn
from meters import meter_for

pytestmark = pytest.mark.usefixtures("no_fallback")
RNG = numpy.random.default_rng(0)
LABELS = numpy.array([3, 0, -100, 31, 3, 7])
NAMES = numpy.array([[1, 5, 1], [0, 1, 2]])
ANGLES = numpy.tile(RNG.normal(size=(6, 16)), 2)
TOLERANCES = {numpy.float32: 2e-5, numpy.float16: 4e-3, ml_dtypes.bfloat16: 3e-2}

# A layer of (x, weight, constants), and the most launches for it and then for its gradient.
LAYERS = {
    "softmax": (lambda x, w, c: nn.softmax(x, -1), 1, 1),
    "log_softmax": (lambda x, w, c: nn.log_softmax(x, 0), 1, 1),
    "layer_norm": (lambda x, w, c: nn.layer_norm(x, 32, w, c["bias"]), 1, 5),
    "rms_norm": (lambda x, w, c: nn.rms_norm(x, 32, w, 1e-6), 1, 4),
    "frozen rms_norm": (lambda x, w, c: nn.rms_norm(x, 32, c["bias"], 1e-6), 1, 3),
    "relu": (lambda x, w, c: nn.relu(x), 1, 1),
    "silu": (lambda x, w, c: nn.silu(x), 1, 1),
    "gelu": (lambda x, w, c: nn.gelu(x), 1, 1),
    "linear": (lambda x, w, c: nn.linear(x, c["square"], c["bias"]), 2, 1),
    "rotary": (lambda x, w, c: nn.rotary_embedding(x, c["cos"], c["sin"]), 4, 5),
    "cross_entropy": (lambda x, w, c: nn.cross_entropy(x, c["labels"]), 11, 8),
    "embedding": (lambda x, w, c: nn.embedding(c["names"], x), 5, 4),
}
# aclnn's backward operators need masks, to keep a zero cotangent zero against NaN.
ON_ASCEND = {
    **dict.fromkeys(["log_softmax", "silu", "gelu", "rms_norm"], (1, 5)),
    **dict.fromkeys(["softmax", "frozen rms_norm"], (1, 4)),
    "relu": (1, 2),
    "layer_norm": (2, 5),
}


@pytest.fixture(
    params=[
        pytest.param(kind, marks=getattr(pytest.mark, kind)) for kind in ("cuda", "ascend", "torch")
    ]
)
def device(request):
    return next(name for name in ax.devices() if name.startswith(request.param))


@pytest.fixture
def meter(device):
    return meter_for(device) or pytest.skip("only a simulator counts launches")


def operands(device, dtype, stored_as=None):
    """The same numbers on any device, rounded to `dtype`."""
    rng = numpy.random.default_rng(1)

    def placed(values):
        return ax.array(values.astype(dtype).astype(stored_as or dtype), device=device)

    x, weight, bias, square = (placed(rng.normal(size=n)) for n in ((6, 32), 32, 32, (32, 32)))
    constants = {"bias": bias, "square": square}
    constants |= {"cos": placed(numpy.cos(ANGLES)), "sin": placed(numpy.sin(ANGLES))}
    constants |= {
        "labels": ax.array(LABELS, device=device),
        "names": ax.array(NAMES, device=device),
    }
    return x, weight, constants


def cotangent_for(y):
    values = numpy.cos(numpy.arange(y.size)).reshape(y.shape).astype(ml_dtypes.bfloat16)
    return ax.array(values.astype(y.dtype), device=y.device)


def value_and_gradients(layer, x, weight, constants):
    y, pull = ax.vjp(lambda x, weight: layer(x, weight, constants), x, weight)
    return y, *pull(cotangent_for(y))


@pytest.mark.parametrize(
    "dtype",
    [
        ml_dtypes.bfloat16,
        *[pytest.param(kind, marks=pytest.mark.slow) for kind in (numpy.float32, numpy.float16)],
    ],
)
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_agrees_with_double_precision(device, name, dtype):
    layer = LAYERS[name][0]
    expected = value_and_gradients(layer, *operands("cpu", dtype, float))
    for _ in ("planned", "repeated"):
        found = value_and_gradients(layer, *operands(device, dtype))
        for ours, exact in zip(found, expected, strict=True):
            assert (ours.dtype, ours.device, ours.shape) == (dtype, device, numpy.shape(exact))
            error = abs(numpy.asarray(ours).astype(float) - numpy.asarray(exact)).max()
            assert error <= TOLERANCES[dtype] * max(abs(exact).max(), 1)


@pytest.mark.parametrize(
    "dtype", [ml_dtypes.bfloat16, pytest.param(numpy.float32, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_is_a_few_launches(device, meter, name, dtype):
    layer, forward, backward = LAYERS[name]
    if device.startswith("ascend"):
        forward, backward = ON_ASCEND.get(name, (forward, backward))
    x, weight, constants = operands(device, dtype)
    primals = (x, weight) if name.endswith("_norm") and "frozen" not in name else (x,)
    y, pull = ax.vjp(lambda x, weight=weight: layer(x, weight, constants), *primals)
    g = cotangent_for(y)
    pull(g)
    for transform in (lambda f: f, ax.jit):
        counts = meter.count(transform(lambda: layer(x, weight, constants)))
        assert counts.launches <= forward and not counts.uploads
        counts = meter.count(transform(lambda: pull(g)))  # which starts with a copy of g
        assert counts.launches - 1 <= backward and not counts.uploads


@pytest.mark.parametrize("label", [-1, 32])
def test_a_label_out_of_range_is_named_even_after_a_good_call(device, label):
    x, _, _ = operands(device, numpy.float32)
    good, bad = (ax.array([0, 1, -100, last, 4, 5], device=device) for last in (3, label))
    nn.cross_entropy(x, good)
    with pytest.raises(IndexError, match=f"cross_entropy needs target from 0 to 31, but {label} "):
        nn.cross_entropy(x, bad)
    nn.embedding(good[3:], x)
    with pytest.raises(IndexError, match=f"embedding needs input from 0 to 5, but {label} "):
        nn.embedding(bad[3:], x)


@pytest.mark.slow
def test_cross_entropy_may_have_no_label_to_ignore(device):
    loss = nn.cross_entropy(ax.zeros((2, 4), "f4", device=device), [0, 3], ignore_index=None)
    assert float(loss) == pytest.approx(numpy.log(4))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [numpy.float32, ml_dtypes.bfloat16])
def test_a_lora_step_is_3000_launches_and_uploads_only_its_batch(device, meter, dtype):
    config = llama.Config(layers=30)
    batch = llama.random_batch(config)
    on_host = llama.lora_training(config, dtype, "cpu")
    expected, launches = [float(on_host(batch)) for _ in range(2)], []
    for transform in (lambda f: f, ax.jit):
        step = llama.lora_training(config, dtype, device, transform=transform)
        losses = [step(batch)]
        counts = meter.count(lambda step=step, losses=losses: losses.append(step(batch)))
        assert counts.uploads == 1
        assert [*map(float, losses)] == pytest.approx(expected, rel=10 * TOLERANCES[dtype])
        launches.append(counts.launches)
    assert launches[1] <= launches[0] <= 3000
