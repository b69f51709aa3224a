"""Attention on each device against a plain float64 formula, and what it launches."""

import ml_dtypes
import numpy
import pytest

import arrayx as ax
from arrayx import nn
from arrayx.testing import check_grads
from arrayx_signatures.core import journal
from arrayx_signatures.table.decompositions import attention as bands
from arrayx_signatures.table.nn.attention import blockwise_attention
from checks import close
from meters import meter_for

pytestmark = pytest.mark.usefixtures("no_fallback")
DTYPES = [numpy.float32, numpy.float16, ml_dtypes.bfloat16]
CUDA, ASCEND = (
    pytest.param(kind, marks=[getattr(pytest.mark, kind), pytest.mark.slow])
    for kind in ("cuda", "ascend")
)
TORCH = pytest.param("torch", marks=pytest.mark.torch)


def on(*kinds):
    return pytest.mark.parametrize("device", kinds, indirect=True)


@pytest.fixture
def device(request):
    return next(name for name in ax.devices() if name.startswith(request.param))


def operands(dtype, batch=2, heads=4, shared=2, queries=5, keys=7, size=8, value_size=8):
    """A query, key, value and cotangent, each a transposed (batch, length, heads, size) array."""
    rng = numpy.random.default_rng(0)
    shapes = [(queries, heads, size), (keys, shared, size)]
    shapes += [(keys, shared, value_size), (queries, heads, value_size)]
    return [rng.normal(size=(batch, *shape)).astype(dtype).swapaxes(1, 2) for shape in shapes]


def plain(q, k, v, g, mask=None, offset=None, scale=0.4):
    """The output, the logsumexp, and the cotangents of q, k and v."""
    groups = q.shape[1] // k.shape[1]
    q, g, k, v = (
        q.astype(float),
        g.astype(float),
        *[x.astype(float).repeat(groups, 1) for x in (k, v)],
    )
    scores = q @ k.mT * scale
    if mask is not None:
        scores += numpy.where(mask, 0, -numpy.inf) if mask.dtype == bool else mask
    if offset is not None:
        scores = numpy.where(numpy.tri(*scores.shape[2:], offset), scores, -numpy.inf)
    total = numpy.exp(scores).sum(3, keepdims=True)
    weights = numpy.exp(scores) / numpy.where(total, total, 1)
    slopes = weights * (g @ v.mT - (weights * (g @ v.mT)).sum(3, keepdims=True)) * scale
    shared = [
        x.reshape(len(x), -1, groups, *x.shape[2:]).sum(2) for x in (slopes.mT @ q, weights.mT @ g)
    ]
    with numpy.errstate(divide="ignore"):
        return weights @ v, numpy.log(total[..., 0]), slopes @ k, *shared


def assert_rounded(got, want, dtype):
    """A few roundings of the largest element."""
    assert got.dtype == dtype
    eps = max(float(ml_dtypes.finfo(dtype).eps), 2e-6)
    close(numpy.asarray(got).astype(float), want, 0, 2 * eps * max(abs(want).max(), 1))


def check(device, dtype, mask=None, offset=None, scale=0.4, **sizes):
    """Compare values and gradients, and give the names of the kernels that ran."""
    arrays = operands(dtype, **sizes)
    output, logsumexp, *slopes = plain(*arrays, mask, offset, scale)
    *point, g = (ax.asarray(x, device=device) for x in arrays)
    mask = None if mask is None else ax.asarray(mask, device=device)
    options = {"mask": mask, "causal_offset": offset, "scale": scale}
    with journal.kept() as entries:
        got, pull = ax.vjp(lambda *xs: blockwise_attention(*xs, **options)[0], *point)
        alone, _ = blockwise_attention(*point, wants_logsumexp=False, **options)
        for pair in zip((got, alone, *pull(g)), (output, output, *slopes), strict=True):
            assert_rounded(*pair, dtype)
        close(blockwise_attention(*point, **options)[1], logsumexp, 1e-5, 1e-5)
    return {name for how, name in entries if how == "kernel"}


def seen(*shape):
    return numpy.random.default_rng(1).random(shape) < 0.6


FUSED = {"nn.attention", "nn.attention_output", "nn.attention_pullback"}
CALLS = {
    "plain": {"shared": 4},
    "one key head": {"shared": 1, "offset": 0},
    "from the end": {"offset": 2},
    "from the middle": {"offset": 1},
    "early queries see nothing": {"queries": 9, "offset": -2},
    "more queries than keys": {"queries": 9, "offset": 0},
    "one query": {"queries": 1, "batch": 1},
    "padding": {"mask": seen(2, 1, 1, 7), "offset": 0},
    "hidden rows for each head": {"mask": seen(4, 5, 1)},
}


@on("cpu", TORCH, CUDA, ASCEND)
@pytest.mark.parametrize("dtype", DTYPES)
def test_causal_and_grouped(device, dtype):
    ran = check(device, dtype, offset=0, keys=5)
    assert (ran >= FUSED) == device.startswith(("torch", "ascend"))


@on(TORCH, CUDA, ASCEND)
@pytest.mark.parametrize("call", CALLS)
def test_masks_and_offsets(device, call):
    assert (check(device, numpy.float32, **CALLS[call]) >= FUSED) != device.startswith("cuda")


@on(TORCH, CUDA, ASCEND)
@pytest.mark.parametrize("call", [{"value_size": 12}, {"scale": -0.4, "offset": 0}])
def test_calls_that_kernels_decline(device, call):
    assert "nn.attention" not in check(device, numpy.float16, **call)


@on(TORCH, CUDA, ASCEND)
@pytest.mark.parametrize("dtype, of_mask", ["ff", "ee", "ef"])
@pytest.mark.parametrize(
    "shape, offset", [((5, 7), 1), ((2, 1, 1, 7), None), ((7,), None), ((4, 5, 1), None)]
)
def test_an_added_mask(device, dtype, of_mask, shape, offset):
    mask = numpy.where(seen(*shape), numpy.arange(shape[-1]) / 3, -numpy.inf).astype(of_mask)
    ran = check(device, numpy.dtype(dtype), mask, offset)
    assert (ran >= FUSED) == device.startswith("ascend")


@on(CUDA, ASCEND)
@pytest.mark.parametrize("argnums", [(0, 1, 2), (0, 3)])
def test_padding_with_the_lowest_number(device, argnums):
    """Such a query weighs alike the keys that it sees, as the number swamps their scores."""
    *arrays, g = operands(numpy.float32, queries=4, keys=4)
    mask = numpy.zeros((2, 1, 1, 4), "f")
    mask[0, ..., :2], mask[1, ..., :1] = numpy.finfo("f").min, -numpy.inf

    def results(device, dtype):
        def loss(*xs):
            y = nn.scaled_dot_product_attention(*xs, is_causal=True, enable_gqa=True)
            return (y * g).sum(), y

        point = [ax.asarray(x, dtype, device=device) for x in (*arrays, mask)]
        slopes, y = ax.grad(loss, argnums, has_aux=True)(*point)
        return y, *slopes

    for got, want in zip(results(device, "f"), results("cpu", "d"), strict=True):
        assert_rounded(got, numpy.asarray(want), numpy.float32)


@on(ASCEND)
@pytest.mark.parametrize(
    "sizes, fits",
    [
        ({"heads": 256, "value_size": 3}, True),
        ({"heads": 258}, False),
        ({"size": 512, "scale": 0.03}, True),
        ({"size": 513, "scale": 0.03}, False),
    ],
)
def test_the_limits_of_ascends_operator(device, sizes, fits):
    assert ("nn.attention" in check(device, numpy.float32, **sizes)) == fits


@on(ASCEND)
@pytest.mark.parametrize(
    "guard, value, call, error",
    [
        ("MAX_HEADS", 999, {"heads": 260}, "cannot share"),
        ("MAX_SIZE", 999, {"size": 514}, "at most 512"),
        ("COPIES", 1, {}, "expected shape"),
        ("ZEROS_FOR_HIDDEN_ROWS", 0, {"mask": seen(5, 1)}, "Not equal"),
    ],
)
def test_the_simulator_knows_those_limits_too(device, guard, value, call, error, monkeypatch):
    if meter_for(device) is None:
        pytest.skip("these are the simulator's messages")
    monkeypatch.setattr(f"arrayx_backends.ascend.attention.{guard}", value)
    with pytest.raises((RuntimeError, AssertionError), match=error):
        check(device, numpy.float32, **call)


@on(TORCH, CUDA, ASCEND)
def test_the_formula_in_several_bands(device, monkeypatch):
    for name, value in {"BAND_ELEMENTS": 1, "DEVICE_BAND_ELEMENTS": 1, "MIN_BAND_ROWS": 3}.items():
        monkeypatch.setattr(bands, name, value)
    check(device, ml_dtypes.bfloat16, seen(6, 7), offset=1, queries=6, value_size=9)


@on(TORCH, CUDA, ASCEND)
def test_a_nan_reaches_the_output(device):
    q, k, v, _ = operands(numpy.float32, batch=1)
    q[0, 0, 1, 0] = k[0, 1, 3, 0] = numpy.nan
    got = nn.flash_attention(*[ax.asarray(x, device=device) for x in (q, k, v)], causal=True)[0]
    want = numpy.zeros((4, 5), bool)
    want[0, 1] = want[2:, 3:] = True
    assert (numpy.isnan(numpy.asarray(got))[0] == want[..., None]).all()


@on(TORCH, CUDA, ASCEND)
def test_other_transforms(device):
    arrays = operands(numpy.float32, queries=3, keys=3, size=2, value_size=2)
    *point, g = (ax.asarray(x, device=device) for x in arrays)

    def loss(q, k, v, g):
        return (nn.flash_attention(q[None], k[None], v[None], causal=True, scale=0.4)[0] * g).sum()

    slopes = plain(*arrays, offset=0)[2:]
    for pair in zip(ax.vmap(ax.grad(loss, (0, 1, 2)))(*point, g), slopes, strict=True):
        assert_rounded(*pair, numpy.float32)
    with ax.default_device(device):
        check_grads(lambda *xs: nn.flash_attention(*xs, causal=True), point, order=2)


@on(CUDA, ASCEND)
@pytest.mark.parametrize("dtype", DTYPES[::2])
@pytest.mark.parametrize("transform", [lambda f: f, ax.jit], ids=["eager", "jit"])
def test_the_launches_of_a_layer(device, dtype, transform):
    meter = meter_for(device) or pytest.skip("only a simulator counts launches")
    sizes = {"queries": 16, "keys": 16}
    arrays = [ax.asarray(x.swapaxes(1, 2), device=device) for x in operands(dtype, **sizes)]

    def layer(*projected):
        heads = [x.swapaxes(1, 2) for x in projected]
        mixed = nn.scaled_dot_product_attention(*heads, is_causal=True, enable_gqa=True)
        return mixed.swapaxes(1, 2).reshape(2, 16, 32)

    @transform
    def step(q, k, v, g):
        """Negations stand for projections. They take eight launches, and `vjp` copies once."""
        output, pull = ax.vjp(lambda q, k, v: -layer(-q, -k, -v), q, k, v)
        return output, pull(g.reshape(2, 16, 32))

    step(*arrays)
    launches, uploads = meter.count(lambda: step(*arrays))
    assert launches - 9 <= (17 if device.startswith("cuda") else 5) and uploads == 0


@pytest.mark.parametrize("shape, count", [((8, 12, 1024, 64), 1), ((1, 8, 1 << 16, 64), 256)])
def test_an_accelerators_bands_are_large_but_bounded(shape, count):
    x = ax.broadcast_to(ax.zeros(1, "f", device="pretend"), shape)
    assert len(list(bands.Bands(ax, x, x, x, None, (1.0, 0, None)))) == count


@on(TORCH, ASCEND)
def test_a_decoding_step_is_one_kernel(device):
    arrays = operands(numpy.float32, batch=1, queries=1)
    q, keys, values, _ = (ax.asarray(x.copy(), device=device) for x in arrays)
    for stop in (3, 4, 4):
        with journal.kept() as entries:
            got = nn.scaled_dot_product_attention(
                q, keys[:, :, :stop], values[:, :, :stop], scale=0.4, enable_gqa=True
            )
        assert entries == {("kernel", "nn.attention_output"): 1}
        cut = [x[:, :, :stop] for x in arrays]
        assert_rounded(got, plain(*cut)[0], numpy.float32)
