"""Where CANN's operators are not NumPy's, or refuse a call, arrayx must not let it show."""

import ctypes

import ml_dtypes
import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import arrayx as ax
from arrayx import nn, optim
from arrayx_signatures.core.devices import backend_of
from arrayx_signatures.core.rows import ax as rows
from meters import meter_for

pytestmark = [pytest.mark.ascend, pytest.mark.usefixtures("no_fallback")]
FLOATS = ["float16", ml_dtypes.bfloat16, "float32", "float64"]
UNSIGNED = ["uint16", "uint32", "uint64"]


def agree(function, *arrays):
    """To the bit, but for which NaN it is."""
    got = numpy.asarray(function(ax, *[ax.array(x, device="ascend") for x in arrays]))
    want = function(numpy, *[x.copy() for x in arrays])
    assert got.dtype == want.dtype
    if want.dtype.kind in "fV":
        got, want = (x.astype("f8") for x in (got, want))
        assert_array_equal(numpy.signbit(got[want == 0]), numpy.signbit(want[want == 0]))
    assert_array_equal(got, want)


@pytest.mark.parametrize("matrix", [[[1, 2], [2, 1]], [[1, 1], [1, 1]], [[-1, 0], [0, 1]]])
def test_cholesky_refuses_what_is_not_positive_definite(matrix):
    with pytest.raises(numpy.linalg.LinAlgError, match="not positive definite"):
        ax.linalg.cholesky(ax.array([numpy.eye(2), matrix], "f", device="ascend"))
    ax.synchronize("ascend")


@pytest.mark.parametrize("dtype, tolerance", [("f4", 1e-5), ("f8", 1e-13)])
def test_cholesky_reads_the_lower_triangle(dtype, tolerance):
    lower = numpy.tril(numpy.random.default_rng(0).uniform(1, 2, (2, 4, 4)))
    got = ax.linalg.cholesky(ax.array(numpy.tril(lower @ lower.mT), dtype, device="ascend"))
    assert_allclose(numpy.asarray(got), lower, tolerance)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "function",
    [
        lambda np, x: np.signbit(x),
        lambda np, x: np.copysign(np.ones_like(x), x),
        lambda np, x: np.rint(x),
        lambda np, x: np.rint(x, out=x),
        lambda np, x: np.modf(x)[0],
    ],
)
def test_zeros_keep_their_sign(dtype, function):
    agree(function, numpy.array([-0.0, 0.0, -0.25, -0.5, 0.5, -1.5, -2, -numpy.inf], dtype))


@pytest.mark.parametrize("name", ["fmod", "remainder", "floor_divide"])
def test_remainders_are_exact(name):
    x, y = numpy.array([[1, 1e10, -7.5, 3], [0.1, 3, 2, numpy.inf]], "f")
    agree(lambda np, x, y: getattr(np, name)(x, y), x, y)


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_unsigned_integers_are_filled(dtype):
    highest = numpy.iinfo(dtype).max
    assert ax.full(2, highest, dtype, device="ascend").tolist() == [highest] * 2
    agree(lambda np, x: np.where(x > 1, x >> 1, highest), numpy.array([1, highest], dtype))
    agree(lambda np, x: x, numpy.array([highest], dtype))


@pytest.mark.parametrize("dtype", UNSIGNED)
def test_unsigned_integers_are_written_with_strides(dtype):
    def written(np, x, y):
        x[::2, ::2], x[1::2, 1::2] = x[:2, :2].copy(), y
        return x

    agree(written, ~numpy.arange(16, dtype=dtype).reshape(4, 4), numpy.ones((2, 2), "i1"))


def test_a_pool_may_be_longer_than_the_image():
    x = ax.array([[[[1, 2], [3, 12]]]], "f", device="ascend")
    value, slopes = ax.value_and_grad(lambda x: nn.avg_pool2d(x, 3, 1, 1).sum())(x)
    assert_allclose([float(value), *slopes.ravel().tolist()], [8, *[4 / 9] * 4], 1e-6)


@pytest.mark.parametrize(
    "padding, dilation, count, sums, maxima",
    [
        (1, 1, 4, [1, 3, 6, 12], [1, 2, 4, 8]),  # padded only in front
        (0, 1, 4, [3, 6, 12, 8], [2, 4, 8, 8]),  # only behind
        (0, 2, 2, [5, 10], [4, 8]),
    ],
)
def test_windows_that_the_pools_cannot_describe(padding, dilation, count, sums, maxima):
    x = ax.array([[[1, 2, 4, 8]]], "f", device="ascend")
    windows = (4,), (2,), (1,), (padding,), (dilation,), (count,)
    for pool, want in [
        (lambda x: rows.nn.window_sum(x, windows=windows), sums),
        (lambda x: rows.nn.window_max(x, windows=windows)[0], maxima),
    ]:
        assert pool(x).tolist() == [[want]]
        # Both are homogeneous, so the slopes weigh the elements to the same total.
        assert (ax.grad(lambda x, pool=pool: pool(x).sum())(x) * x).sum() == sum(want)


@pytest.mark.parametrize("name, size", [("sort", 151e6), ("argsort", 151e6), ("put", 61e6)])
def test_what_would_time_out_is_declined(name, size):
    backend, dtype = backend_of("ascend:0"), numpy.dtype("i8")
    huge = backend.buffer(backend.allocate("ascend:0", 1, dtype), 0, dtype, (int(size),), (0,))
    inputs, parameters = ([huge, huge], {}) if name == "put" else ([huge], {"axis": 0})
    assert (
        backend.kernel("ascend:0", name, dtype)(*inputs, out=huge, **parameters) is NotImplemented
    )


def test_a_large_integer_exponent():
    agree(lambda np, x: x ** (2**31 - 1), numpy.arange(10_000, dtype="i4"))


def test_the_logarithm_of_many_short_rows():
    agree(lambda np, x: np.log(x[:, :2, :2]), numpy.ones((250_001, 3, 3), "f"))


@pytest.mark.slow
def test_an_infinity_spoils_only_later_sums():
    x = ax.ones((12800, 512), "f", device="ascend")
    x[0, -2] = numpy.inf
    assert x.cumsum(1)[0, -3:].tolist() == [510, numpy.inf, numpy.inf]


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
@pytest.mark.parametrize("size, angle", [(2, 1e8), (5000, -1e20), (5000, 1e5), (5000, 3)])
def test_large_angles(name, size, angle):
    x = numpy.array([*[0.5] * size, angle], "f")
    got = getattr(ax, name)(ax.array(x, device="ascend"))
    assert_allclose(numpy.asarray(got), getattr(numpy, name)(x.astype("d")), 1e-6)


@pytest.mark.parametrize("shapes", [[(2, 3), (3, 2)], [(2, 1), (1, 2)], [(2, 2, 3), (2, 3, 2)]])
def test_a_float32_product_of_halves_is_not_rounded(shapes):
    a, b = (numpy.full(shape, 1 + 2**-7, ml_dtypes.bfloat16) for shape in shapes)
    agree(lambda np, a, b: a @ b, a, b)


def test_another_librarys_context_stays_current():
    if len([name for name in ax.devices() if name.startswith("ascend")]) < 2:
        pytest.skip("it needs two devices")
    ax.ones(1, device="ascend:0")
    cann, before, after = ctypes.CDLL(None), ctypes.c_void_p(), ctypes.c_void_p()
    assert cann.aclrtSetDevice(0) == cann.aclrtGetCurrentContext(ctypes.byref(before)) == 0
    try:
        assert (ax.arange(3, device="ascend:1") * 2).tolist() == [0, 2, 4]
        ax.synchronize("ascend:1")
        assert cann.aclrtGetCurrentContext(ctypes.byref(after)) == 0 and after.value == before.value
    finally:
        cann.aclrtResetDevice(0)


def test_errors_say_what_failed():
    control = (meter_for("ascend") or pytest.skip("only the simulator fails on request")).control
    x = ax.ones((2, 3), "f", device="ascend")
    control.inject("aclnnExpGetWorkspaceSize", 161002)
    with pytest.raises(RuntimeError, match=r"(?s)aclnnExp.*161002.*float32\[6\]"):
        ax.exp(x)
    control.inject_fault()
    with pytest.raises(RuntimeError, match="queued earlier"):
        x.tolist()


def test_a_step_on_more_float64_parameters_than_can_be_split():
    optimizer, params = optim.sgd(0.5), [ax.full(2, float(n), device="ascend") for n in range(33)]
    new, _ = optimizer.update(params, params, optimizer.init(params))
    assert [x.tolist() for x in new] == [[n / 2] * 2 for n in range(33)]
