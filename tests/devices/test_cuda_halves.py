"""float16 and bfloat16 in generated CUDA kernels, against NumPy and ml_dtypes."""

import ml_dtypes
import numpy
import pytest

import arrayx as ax

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.usefixtures("compiling", "no_fallback"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.parametrize("half", [numpy.float16, ml_dtypes.bfloat16]),
]
RNG = numpy.random.default_rng(0)


def fused(program, *arrays, kernels=1):
    """What it gives under `jit`, which must need no library call."""
    operands = [ax.asarray(x, device="cuda") for x in arrays]
    account = ax.explain(program, *operands)
    assert "library call" not in account and account.endswith(f"kernels: {kernels}, flushes: 1")
    return [numpy.asarray(x.to_device("cpu")) for x in ax.jit(program)(*operands)]


def assert_same_values(got, want):
    for ours, theirs in zip(got, want, strict=True):
        assert ours.dtype == theirs.dtype
        ours, theirs = ours.astype(float), theirs.astype(float)
        numpy.testing.assert_array_equal(ours, theirs)
        assert (numpy.signbit(ours) == numpy.signbit(theirs))[theirs == 0].all()


def every(half):
    return numpy.arange(1 << 16, dtype="u2").view(half)


def test_each_operation_rounds(half):
    def program(x, y):
        z = (x * y + 0.1) / (y - x)
        z[x < -3] = 2
        return z, numpy.where(x > y, -z, numpy.sqrt(abs(x))), x**2, x.astype("?"), x.astype("f8")

    x = every(half)
    y = RNG.permutation(x)
    assert_same_values(fused(program, x, y), program(x, y))


@pytest.mark.parametrize("wide", ["f4", "f8"])
def test_narrowing_rounds_to_nearest_even(half, wide):
    values = every(half).astype(float)
    ties = ((values[1:] + values[:-1]) / 2).astype(wide)
    limits = numpy.array([65519.9, 65520, 3.3961e38, 3.4e38, 1e300], wide)
    x = numpy.concatenate([ties, *[numpy.nextafter(ties, end) for end in (0, numpy.inf)], limits])
    # The result is the nearer of two neighbours, whatever a library makes of a double.
    below, above = every(half)[:-1], every(half)[1:]
    even = numpy.where(numpy.arange(below.size) % 2, above, below)
    is_between = numpy.isfinite(ties)
    want = numpy.concatenate(
        [even, below, numpy.where(ties > 0, above, below), limits.astype(half)]
    )
    kept = numpy.concatenate([is_between] * 3 + [limits > 0])
    assert_same_values(fused(lambda x: [x.astype(half)], x[kept]), [want[kept]])


def test_a_norm_in_single_precision_is_one_kernel(half):
    def program(x):
        wide = x.astype("f4")
        return [(wide / numpy.sqrt((wide * wide).sum(-1, keepdims=True))).astype(half)]

    x = RNG.integers(-9, 9, (5, 300)).astype(half)
    assert_same_values(fused(program, x), program(x))


@pytest.mark.parametrize("axis", [0, 1, None])
def test_sums_accumulate_in_single_precision(half, axis):
    x = RNG.integers(0, 3, (700, 40)).astype(half)
    got = fused(lambda x: [(y := x + 1).sum(axis), y.max(axis)], x)
    wide = x.astype("f4") + 1
    assert_same_values(got, [wide.sum(axis).astype(half), wide.max(axis).astype(half)])


def test_the_cpu_leaves_them_to_its_eager_loops(half):
    x = ax.ones(10, half)
    assert ax.explain(lambda x: (x * 2).astype("f4"), x).endswith("kernels: 0, flushes: 0")
