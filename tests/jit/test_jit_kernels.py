"""What generated kernels compute: reductions of every kind, casts and the vector functions."""

import itertools
import math

import numpy
import pytest

import arrayx as ax
from arrayx_backends.cpu import multiply_into
from checks import close

pytestmark = [
    pytest.mark.usefixtures("compiling"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]
RNG = numpy.random.default_rng(0)


@pytest.fixture(autouse=True)
def a_kernel_runs(request, launches, chosen_device):
    yield
    assert launches.called or chosen_device != "cpu" or "product" in request.node.name


def reductions(np, x, axis):
    centred = x - np.mean(x, axis, keepdims=True)
    return centred, np.max(centred * x, axis), np.min(x, axis), np.sum(x > 0, axis)


@pytest.mark.parametrize(
    "shape",
    [
        pytest.param((3, 70, 4), marks=pytest.mark.portable),
        pytest.param((9000,), marks=pytest.mark.portable),
        (40, 3, 50),
        (2, 70_001),
        (20_000, 9),
        (300, 11, 2, 8),
    ],
    ids=str,
)
def test_reductions_over_every_set_of_axes(shape, chosen_device):
    x = RNG.normal(size=shape)
    for array in (x, x.T) if chosen_device == "cpu" else (x,):
        for count in range(1, x.ndim + 1):
            for axis in itertools.combinations(range(x.ndim), count):
                got = ax.jit(reductions)(ax, ax.array(array), axis)
                for ours, theirs in zip(got, reductions(numpy, array, axis), strict=True):
                    close(ours, theirs)
                    assert ours.dtype == theirs.dtype and ours.strides == theirs.strides


@pytest.mark.portable
def test_extremes_of_nan_ties_and_integers():
    def extremes(np, x, n):
        y = x * 1
        found = [f(y, axis) for f in (np.max, np.min, np.argmax, np.argmin) for axis in (0, 1)]
        return [*found, (n * n).max(), (-n).min(0), n.prod(1), (n > 99).any(), (n < 99).all(1)]

    x = RNG.integers(0, 3, (50, 4)).astype(float)
    x[7, 1:3] = x[49, 3] = numpy.nan
    n = RNG.integers(-128, 127, (5, 21), numpy.int8)
    got = ax.jit(extremes)(ax, ax.array(x), ax.array(n))
    for ours, theirs in zip(got, extremes(numpy, x, n), strict=True):
        numpy.testing.assert_array_equal(numpy.asarray(ours), theirs, strict=True)


@pytest.mark.portable
def test_every_kind_of_operation_in_one_program():
    def program(np, x, n):
        smooth = (
            np.exp(x) + np.expm1(x) + np.log1p(abs(x)) * np.sin(x) / np.cos(x) - np.tanh(x) ** 3
        )
        steps = np.floor(x) + np.ceil(x) * np.trunc(x) + np.copysign(np.rint(x), -x) + np.sign(x)
        bits = ~(n * n - 7 ^ n | 3) & -n
        chosen = np.where(~(x > 0) ^ (n <= 2), np.sqrt(abs(x)), np.log(x * x))
        return smooth, steps, bits, chosen, np.isinf(1 / np.trunc(x)), (x * 9).astype("i4") + n

    for floating, whole in (("f4", "i2"), ("f8", "u8"), ("f8", "i4")):
        x, n = RNG.normal(size=45).astype(floating), RNG.integers(0, 30_000, 45).astype(whole)
        got = ax.jit(program)(ax, ax.array(x), ax.array(n))
        for ours, theirs in zip(got, program(numpy, x, n), strict=True):
            assert ours.dtype == theirs.dtype
            close(ours, theirs, 1e-4 * (theirs.dtype.kind == "f"), 1e-5)


def test_casts():
    dtypes = "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()
    for source in dtypes:
        x = numpy.array([0, 1, -1, 100, -129, 300, 70_000, 2**31 - 128] * 3).astype(source)
        x = x + x.dtype.type(0.5)
        got = ax.jit(lambda x: [x.astype(dtype) for dtype in dtypes])(x)
        for ours, dtype in zip(got, dtypes, strict=True):
            assert ours.tolist() == x.astype(dtype).tolist(), (source, dtype)


@pytest.mark.parametrize("step", [-40, -5, -2, -1, 2, 3, 4, 7, 100])
def test_strided_reads_and_writes_touch_nothing_else(step):
    def program(x, y):
        y[::step] = x[::step] * 2 + y[::step]

    for length in (1, 15, 16, 17, 33):
        x, y = RNG.normal(size=(2, (length - 1) * abs(step) + 1)).astype("f")
        ours = ax.array(y)
        ax.jit(program)(ax.array(x), ours)
        program(x, y)
        assert ours.tolist() == y.tolist()


def test_long_single_precision_sums_keep_their_digits():
    total = ax.jit(lambda x: (x * x).sum())(ax.full(10_000_000, 0.1, "f"))
    assert total == pytest.approx(1e7 * float(numpy.float32(0.1) ** 2), rel=1e-6)


def test_results_do_not_depend_on_the_thread_count(threads):
    x, results = ax.array(RNG.normal(size=(3000, 200)), "f"), set()
    for count in (1, 2):
        threads(count)
        results.add(ax.jit(lambda x: ax.exp(x).sum(0) + (x * x).sum())(x).tobytes())
    assert len(results) == 1


FUNCTIONS = {name: getattr(numpy, name) for name in "exp expm1 log log1p sin cos tanh".split()}
SPECIAL = [0.0, math.inf, math.nan, 1.0, 1e22, 1e30, 88.7, 88.8, 103.5, 709.7, 709.8, 745.0, 745.2]


@pytest.mark.parametrize("dtype", [numpy.float32, numpy.float64])
@pytest.mark.parametrize("name", [*FUNCTIONS, "erf"])
def test_functions_are_within_four_ulp(name, dtype):
    info, unsigned = numpy.finfo(dtype), f"u{numpy.dtype(dtype).itemsize}"
    samples = [
        RNG.integers(0, 1 << (info.bits - 1), 100_000, unsigned).view(dtype),
        *[RNG.uniform(0, end, 50_000) for end in (1, 2, 7, 110, 750, 2e6)],
        1 + RNG.normal(size=10_000) * 1e-3,
        numpy.arange(0, 700_000, 7) * (numpy.pi / 2),
        [*SPECIAL, info.max, info.smallest_normal, info.smallest_subnormal],
    ]
    x = numpy.concatenate([sign * numpy.array(part, dtype) for part in samples for sign in (1, -1)])
    if name == "erf":
        got, exact = ax.jit(ax.special.erf)(x), numpy.array([math.erf(v) for v in x.tolist()])
    else:
        got, exact = ax.jit(getattr(ax, name))(x), FUNCTIONS[name](x.astype(numpy.longdouble))
    got, want = numpy.asarray(got), exact.astype(dtype)
    is_ordinary = numpy.isfinite(want) & (x != 0) & numpy.isfinite(x)
    numpy.testing.assert_array_equal(got[~is_ordinary], want[~is_ordinary], strict=True)
    assert (numpy.signbit(got) == numpy.signbit(want))[~numpy.isnan(want)].all()
    errors = (abs(got - exact) / numpy.spacing(numpy.minimum(abs(want), info.max / 2)))[is_ordinary]
    assert errors.max() <= 4, x[is_ordinary][errors.argmax()]


@pytest.mark.parametrize("vector_bytes", [32, 64])
@pytest.mark.parametrize("dtype", ["f", "d"])
def test_matrix_products_at_every_edge(dtype, vector_bytes):
    lengths = itertools.product((2, 7, 13, 200), (1, 193, 2000), (3, 8, 17, 48, 70, 300))
    for (rows, depth, columns), order in zip(
        lengths, itertools.cycle(["CC", "CF", "FC", "FF", "CC"])
    ):
        a = RNG.integers(-3, 4, (2, 1, rows, depth)).astype(dtype, order[0])
        b = RNG.integers(-3, 4, (2, depth, columns)).astype(dtype, order[1])
        stacks = (a, b), (a, b[0]), (a[:, 0], b[:1]), (a[::-1, 0], b[0])
        for left, right in (*stacks, (a[0, 0, ::-1], b[0, :, ::-1]), (a[0, 0].copy("F"), b[0])):
            out = numpy.full_like(want := left @ right, numpy.nan, order="C")
            if multiply_into(left, right, out, vector_bytes) is NotImplemented:
                pytest.skip("this processor's products are left to BLAS")
            assert numpy.array_equal(out, want)


@pytest.mark.parametrize(
    "factors",
    [
        numpy.arange(0.0, 1 << 17),
        numpy.resize(numpy.float32([2, 0.5]), 1 << 17),
        numpy.resize([1e200, 1e-200], (2, 1 << 16)),
    ],
    ids=["leading zero", "gains and losses", "rows"],
)
def test_a_product_overflows_only_where_numpys_does(factors, tier):
    close(ax.jit(lambda a: (a + 0).prod(-1))(factors), factors.prod(-1))
