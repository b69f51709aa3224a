"""Generated CUDA kernels fill a large GPU, and are right however they are shaped."""

import ml_dtypes
import numpy
import pytest

import arrayx as ax
import random_kernels
from arrayx import nn
from arrayx._jit import plans
from checks import close
from meters import meter_for

pytestmark = [pytest.mark.cuda, pytest.mark.usefixtures("no_fallback")]
TWICE_AN_H100 = 2 * 132
RNG = numpy.random.default_rng(0)


@pytest.fixture
def planned():
    """The launches of a call on arrays of some shapes, which are never computed."""
    control = (meter_for("cuda") or pytest.skip("only a simulator shows launches")).control

    def launches(function, *shapes, dtype="f4"):
        with control.raw_launches(dry_run=True) as seen:
            arrays = [ax.empty(shape, dtype, device="cuda") for shape in shapes]
            before = control.counters()["launches"]
            function(*arrays)
            others = control.counters()["launches"] - before - len(seen)
        return seen + [None] * others

    return launches


@pytest.mark.parametrize("tier", ["compile", "auto", "eager"])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((8, 1024, 768), 1),
        ((4096, 32768), 0),
        ((2000, 50257), 0),
        ((256, 16, 64, 64), (0, 2, 3)),
        ((256, 64, 56, 56), (0, 2, 3)),
        ((8192, 768), 0),
        ((1 << 26,), None),
        ((5000, 5000), None),
        ((8, 50257), 1),
        ((1_000_000, 3), 0),
        ((1_000_000, 16), 1),
    ],
    ids=str,
)
def test_large_reductions_fill_the_gpu(planned, monkeypatch, tier, shape, axis):
    monkeypatch.setenv("ARRAYX_JIT", tier.replace("eager", "auto"))
    for name, dtype in (("sum", "f4"), ("mean", "f4"), ("max", ml_dtypes.bfloat16)):

        def reduce(x, name=name):
            return getattr(x, name)(axis)

        first, *rest = planned(reduce if tier == "eager" else ax.jit(reduce), shape, dtype=dtype)
        assert first.blocks >= TWICE_AN_H100 and len(rest) <= 1


def test_a_softmax_of_a_few_long_rows_fills_the_gpu(planned):
    launches = planned(lambda x: nn.softmax(x, -1), (8, 50257))
    assert len(launches) == 5 and all(x.blocks >= TWICE_AN_H100 for x in launches[::2])


@pytest.mark.parametrize(("shape", "axis"), [((100_000, 16), 1), ((32, 21, 64, 64), 1)])
def test_short_rows_share_a_block(planned, shape, axis):
    (launch,) = planned(lambda x: nn.softmax(x, axis), shape)
    rows = numpy.prod(shape) // shape[axis]
    assert launch.threads == 256 and TWICE_AN_H100 <= launch.blocks <= rows / 32


def test_loads_are_wide_only_where_they_are_aligned(planned):
    def is_wide(view):
        (launch,) = planned(ax.jit(lambda x: view(x) * 2 + 1), (64, 1000))
        return "IS_WIDE = 1" in launch.source

    assert is_wide(lambda x: x) and is_wide(lambda x: x[:, 4:996]) and is_wide(lambda x: x[::-3])
    assert is_wide(lambda x: x[0, :999])
    assert not is_wide(lambda x: x[:, 1:997]) and not is_wide(lambda x: x[:, ::2])
    assert not is_wide(lambda x: x.ravel()[: 63 * 1001].reshape(63, 1001)[:, :500])


def test_indices_are_as_wide_as_the_span_needs(planned):
    def index_type(rows):
        program = ax.jit(lambda x: x[:, 0] * 2 + 1)
        return planned(program, (rows, 1 << 16), dtype="i1")[0].source.partition(" Index")[0]

    assert (index_type(32_000), index_type(33_000)) == ("typedef int", "typedef long long")


def test_one_plan_serves_aligned_and_misaligned_memory():
    import cupy

    program, values = ax.jit(lambda x: (x * 2).sum()), cupy.arange(1001, dtype="f4")
    totals = [float(program(ax.asarray(values[k : k + 1000]))) for k in (0, 1)]
    assert totals == [999_000, 1_001_000]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_random_reductions(seed, compiling, monkeypatch):
    if seed % 2:  # small arrays then take the shapes of large ones
        monkeypatch.setattr(
            "arrayx_backends.cuda.backend.CudaBackend.multiprocessors", lambda *_: 1
        )
        monkeypatch.setattr("arrayx._jit.grids.LARGE_REDUCTION", 64)
    try:
        random_kernels.check(seed, "cuda")
    finally:
        plans._plans.cache_clear()


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(700, 300), (40, 5000), (3, 700, 12)], ids=str)
def test_sums_along_rows_and_columns_in_one_pass(shape):
    def program(x, g):
        centred = x - x.mean(-1, keepdims=True)
        peaks = (centred * g).max(-1)
        return (centred * g).sum(0), g.sum(-2), peaks.sum(), (g * g).sum(), centred / 3

    arrays = RNG.normal(size=(2, *shape))
    got = ax.jit(program)(*ax.array(arrays, device="cuda"))
    for ours, theirs in zip(got, program(*arrays), strict=True):
        close(ours, theirs, 1e-10, 1e-10)


@pytest.mark.slow
def test_long_reductions_without_jit():
    x = RNG.normal(size=(3, 9000)) + 5
    x[1, 4321] = numpy.nan
    ours = ax.array(x, device="cuda")
    for _ in ("planned", "repeated"):
        for name, axis in (("sum", 1), ("max", 1), ("mean", 0), ("std", 1), ("min", None)):
            got = numpy.asarray(getattr(ours, name)(axis))
            numpy.testing.assert_allclose(got, getattr(x, name)(axis), 1e-12)
        assert (ours > 9).any(1).tolist() == (x > 9).any(1).tolist()
        close((ours[0] / 5).prod(), (x[0] / 5).prod())


@pytest.mark.slow
def test_a_long_single_precision_sum_keeps_its_digits():
    total = ax.full(3_000_000, 0.1, "f4", device="cuda").sum()
    assert float(total) == pytest.approx(3e6 * float(numpy.float32(0.1)), rel=1e-6)
