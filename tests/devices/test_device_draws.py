"""Layers draw their random numbers on the device."""

import contextlib

import numpy
import pytest

import arrayx as ax
from arrayx import nn
from arrayx._conformance import draws
from arrayx_signatures.core import journal
from arrayx_signatures.table import streams
from arrayx_signatures.table.decompositions import attention
from checks import close
from meters import meter_for

pytestmark = pytest.mark.slow
X = numpy.random.default_rng(0).normal(size=(4, 6, 50)).astype("f4")
LAYERS = {
    "dropout": lambda x, rng: nn.dropout(x, 0.3, rng=rng),
    "dropout1d": lambda x, rng: nn.dropout1d(x, 0.3, rng=rng),
    "alpha_dropout": lambda x, rng: nn.alpha_dropout(x, 0.3, True, rng=rng),
    "rrelu": lambda x, rng: nn.rrelu(x, training=True, rng=rng),
    "gumbel_softmax": lambda x, rng: nn.gumbel_softmax(x, rng=rng),
    "attention": lambda x, rng: nn.scaled_dot_product_attention(x, x, x, None, 0.3, rng=rng),
}


@pytest.fixture(params=[pytest.param(k, marks=getattr(pytest.mark, k)) for k in ("cuda", "ascend")])
def device(request):
    return ax.empty(0, device=request.param).device


def seeded():
    return numpy.random.default_rng(5)


@contextlib.contextmanager
def without_transfers(device):
    meter = meter_for(device)
    before = meter and meter.read().transfers
    with journal.kept() as entries:
        yield
    assert {("kernel", "pcg64"), ("kernel", "uniform")} & entries.keys()
    assert before == (meter and meter.read().transfers)


@pytest.mark.parametrize("layer", LAYERS)
def test_nothing_is_uploaded_whatever_the_generator(layer, device):
    x = ax.array(X, device=device)
    for rng in (seeded(), None, numpy.random.Generator(numpy.random.SFC64(0))):
        with without_transfers(device):
            ax.grad(lambda x, rng=rng: LAYERS[layer](x, rng).var())(x)


@pytest.mark.cuda
@pytest.mark.parametrize("layer", LAYERS)
def test_a_seed_gives_the_cpus_result_and_leaves_the_cpus_state(layer):
    results, states = [], []
    for where in ("cuda", "cpu"):
        rng = seeded()
        rng.integers(9, dtype="u4")  # leaves half of a draw for the next
        loss = ax.value_and_grad(lambda x, rng=rng: ax.sin(LAYERS[layer](x, rng)).mean())
        results.append(loss(ax.array(X, device=where)))
        states.append(rng.bit_generator.state)
    assert states[0] == states[1] and states[0]["has_uint32"]
    for got, want in zip(*results, strict=True):
        close(got, want, 1e-4, 1e-7)


@pytest.mark.cuda
@pytest.mark.parametrize("shape", [(), (1,), (257,), (3, 2049), (4_200_001,)])
def test_the_kernel_draws_numpys_doubles(shape):
    want = seeded().random(shape)
    assert (numpy.asarray(streams.next_numbers(seeded(), shape, None, "cuda:0")) == want).all()
    for threshold in (want.flat[0], numpy.nextafter(want.flat[0], 1), 1.0) * (want.size < 999):
        got = streams.next_numbers(seeded(), shape, threshold, "cuda:0")
        assert got.tolist() == (want >= threshold).tolist()


def test_masks_have_the_rate_and_repeat_only_with_the_seed(device):
    ones = ax.ones(20_000, "f4", device=device)
    for drop in (nn.dropout, ax.jit(nn.dropout)):
        ax.random.seed(0)
        first, second = (numpy.asarray(drop(ones, 0.2)) for _ in range(2))
        ax.random.seed(0)
        assert numpy.array_equal(drop(ones, 0.2), first) and set(first) == {0, 1.25}
        close([(first == 0).mean(), (first + second == 0).mean()], [0.2, 0.04], 0, 0.01)


@pytest.mark.parametrize(
    "gradient",
    [
        ax.value_and_grad,
        lambda f: ax.jit(ax.value_and_grad(f)),
        lambda f: ax.value_and_grad(ax.checkpoint(f)),
        lambda f: ax.value_and_grad(f, memory_limit=1e8),
    ],
)
def test_the_backward_pass_has_the_forward_mask(gradient, device):
    x = ax.array(X, device=device)
    for rng in (None, seeded()):
        value, slope = gradient(lambda x, rng=rng: (nn.dropout(x, rng=rng) * x).sum())(x)
        close(value, (slope * x).sum() / 2, 1e-5)


def test_any_band_of_a_stream_is_the_same_however_it_is_cut(device, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK", 100)
    whole, *bands = (
        numpy.asarray(streams.stretch(device, 7, (20, 31), slice(*ends), 0.5, device))
        for ends in [(0, 20), (0, 1), (1, 13), (13, 20)]
    )
    assert numpy.array_equal(numpy.concatenate(bands), whole)
    assert len(numpy.unique(whole, axis=0)) == 20 and abs(whole.mean() - 0.5) < 0.07


@pytest.mark.parametrize("dtype", ["f4", "f8"])  # Ascend multiplies float64 on the host
def test_attention_draws_its_mask_again(dtype, device, monkeypatch, quiet_fallback):
    monkeypatch.setattr(attention, "BAND_ELEMENTS", 1)
    x, eye = ax.array(X[0].T / 3, dtype, device=device), ax.eye(50, dtype=dtype, device=device)
    weights, pull = ax.vjp(
        lambda v: nn.scaled_dot_product_attention(x, x, v, None, 0.25, rng=seeded()), eye
    )
    close(weights, (weights != 0) * nn.softmax(x @ x.T / 6**0.5, -1) / 0.75, 1e-5)
    close(pull(eye)[0], weights.T, 1e-5)
    assert abs((weights == 0).mean() - 0.25) < 0.03


@pytest.mark.parametrize("dtype", ["f2", "bfloat16", "f4"])
@pytest.mark.parametrize("layer", ["dropout", "dropout1d", "alpha_dropout"])
def test_dropout_is_a_few_launches_and_rounds_as_the_cpu_does(layer, dtype, device):
    def both_ways(x):
        y, pull = ax.vjp(lambda x: LAYERS[layer](x, seeded()), x)
        return y, *pull(x)

    values = X.astype(ax.bfloat16 if dtype == "bfloat16" else dtype)
    values[:, 0, :3] = [numpy.nan, numpy.inf, -0.0]
    x = ax.array(values, device=device)
    with draws.shared_with_the_cpu(device), numpy.errstate(invalid="ignore"):
        pairs = zip(both_ways(x), both_ways(ax.array(values, device="cpu")), strict=True)
    for got, want in pairs:
        assert got.dtype == x.dtype
        numpy.testing.assert_array_equal(*(numpy.asarray(y).astype("f4") for y in (got, want)))
    if meter := meter_for(device):
        # The draw, a kernel or two each way, and the copy that `vjp` always makes.
        most = 4 if "cuda" in device else 6 + (layer == "alpha_dropout")
        assert meter.count(lambda: both_ways(x)).launches <= most
