"""Which operators Ascend launches, for half precision, scalars and writes in place."""

import ml_dtypes
import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import arrayx as ax
from arrayx_signatures.core.rows import ax as rows
from meters import meter_for

pytestmark = [pytest.mark.ascend, pytest.mark.usefixtures("no_fallback")]
FLOATS = ["float16", ml_dtypes.bfloat16, "float32"]
VALUES = numpy.array([[0.5, -1.25, 0.0], [3.0, -0.0, 0.75]])


def on_npu(values, dtype=None):
    return ax.array(numpy.array(values, dtype), device="ascend")


@pytest.fixture
def launched():
    """Gives a call's result on the host, and the operators that it launched."""
    control = (meter_for("ascend") or pytest.skip("only the simulator counts launches")).control

    def run(function, *arguments):
        before = control.counters()
        result = function(*arguments)
        after = control.counters()
        assert after.host_to_device_copies == before.host_to_device_copies
        return numpy.asarray(result), sorted((after.launches - before.launches).elements())

    return run


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "function, operators",
    [
        (lambda np, x: x * x, "Mul"),
        (lambda np, x: np.square(x), "Mul"),
        (lambda np, x: np.isnan(x), "NeTensor"),
        (lambda np, x: np.arcsinh(x), "Asinh"),
        (lambda np, x: np.where(x > 0, x, 2), "GtScalar SWhere"),
        (lambda np, x: x.sum(1), "ReduceSum"),
        (lambda np, x: x.mean(0), "Mean"),
        (lambda np, x: x.max(), "Amax"),
        (lambda np, x: x.astype("f8"), "Cast"),
    ],
)
def test_narrow_dtypes_are_not_widened(launched, dtype, function, operators):
    x, want = on_npu(VALUES, dtype), function(numpy, VALUES.astype(dtype))
    function(ax, x)
    got, seen = launched(function, ax, x)
    assert (got.dtype, seen) == (want.dtype, operators.split())
    assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_halves_are_summed_in_float32(dtype):
    assert on_npu(numpy.ones((4096, 2)), dtype).sum(0).tolist() == [4096, 4096]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "function",
    [
        *[lambda x, n: x + n, lambda x, n: n + x, lambda x, n: x - n, lambda x, n: n - x],
        *[lambda x, n: x * n, lambda x, n: n * x, lambda x, n: x / n, lambda x, n: n**x],
        *[lambda x, n: x < n, lambda x, n: n <= x, lambda x, n: x == n, lambda x, n: x != n],
    ],
)
def test_a_new_scalar_needs_no_launch(launched, dtype, function):
    x = on_npu(VALUES, dtype)
    for number in (0.75, 0.3, numpy.dtype(dtype).type(1.7)):
        got, seen = launched(function, x, number)
        want = function(VALUES.astype(dtype), number)
        assert len(seen) == 1 and got.dtype == want.dtype
        assert_array_equal(got, want)


def test_scalars_that_the_operators_would_get_wrong():
    n, large = numpy.array([3, 2**24 + 1]), 2**40 + 1
    for function in (lambda n: n + large, lambda n: large - n, lambda n: n * 3):
        assert_array_equal(function(on_npu(n)), function(n))
    assert ax.power(on_npu([-numpy.inf], "f"), -0.5) == 0
    assert_allclose(ax.power(on_npu([1e9]), 2 + 1e-8), 1e9 ** (2 + 1e-8), 1e-14)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("view", [lambda x: x, lambda x: x.T, lambda x: x[1]])
def test_adding_in_place_is_one_launch(launched, dtype, view):
    x, y = view(on_npu(VALUES, dtype)), view(on_npu(VALUES, dtype))
    assert launched(x.__iadd__, y)[1] == ["Add"]
    got, seen = launched(x.__imul__, 0.5)
    assert seen == ["Muls"]
    assert_array_equal(got, view(VALUES))


def test_factors_of_gradients_take_three_launches(launched):
    dtype = "float32"
    nan, inf = numpy.nan, numpy.inf
    x, y = on_npu([0, inf, nan, 3, 0, nan], dtype), on_npu([nan, 0, 0, 2, 0, 1], dtype)
    for op, want in [
        (rows.scale, [0, 0, 0, 6, 0, nan]),
        (rows.unscale, [0, inf, nan, 1.5, 0, nan]),
    ]:
        op(x, y)
        got, seen = launched(op, x, y)
        assert len(seen) == 3 and got.dtype == dtype
        assert_array_equal(got.astype("f"), want)


def test_many_small_angles_stay_on_the_ai_core(launched):
    assert launched(ax.sin, on_npu(numpy.ones(5000), "f"))[1] == ["Abs", "Amax", "Sin"]


def test_a_float32_product_of_bfloat16_is_one_launch(launched):
    x = on_npu(VALUES, ml_dtypes.bfloat16)
    got, seen = launched(ax.matmul, x, x.T)
    assert seen == ["Matmul"] and got.dtype == "float32"
    assert_array_equal(got, VALUES @ VALUES.T)


def test_a_product_of_halves_reads_transposed_operands_in_place(launched):
    x = on_npu(VALUES, "e")
    stack = on_npu([VALUES, VALUES], "e")
    for a, b in [(x, x.T), (x.T, x), (stack, stack.mT), (stack.mT, stack)]:
        got, seen = launched(ax.matmul, a, b)
        assert seen == ["Matmul"]
        assert_array_equal(got, numpy.asarray(a) @ numpy.asarray(b), strict=True)
