"""Where NumPy's releases differ, arrayx does what the installed one does."""

import numpy
import pytest

import arrayx as ax
from checks import NUMPY, outcome, same


def in_every_mode(function, values):
    """The outcomes on the CPU, on a device and in a batch."""
    yield outcome(function, ax.array(values))[0]
    yield outcome(lambda: function(ax.array(values, device="pretend:0")).to_device("cpu"))[0]
    yield outcome(lambda: ax.vmap(function)(ax.array([values]))[0])[0]


def assert_like_numpy(program, values):
    want = outcome(program, numpy, values.copy())[0]
    for got in in_every_mode(lambda x: program(ax, x), values):
        if isinstance(want, type):
            assert got is want
        else:
            same(got, want)


def sorted_in_place(x, **options):
    x.sort(**options)
    return x


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f4", "c16"])
@pytest.mark.parametrize("options", [{"stable": True}, {"kind": "stable"}])
@pytest.mark.parametrize("descending", [False, True])
def test_descending_sorts(dtype, options, descending, quiet_fallback):
    values = numpy.array([[2, 0, 7, 2, 0], [1, 1, 9, 3, 1]]).astype(dtype)
    if values.dtype.kind in "fc":
        values[0, 1] = numpy.nan
    options = {"descending": descending, **options}
    assert_like_numpy(lambda np, x: np.sort(x, **options), values)
    assert_like_numpy(lambda np, x: np.argsort(x, **options), values)
    assert_like_numpy(lambda np, x: x.argsort(0, **options), values)
    assert_like_numpy(lambda np, x: sorted_in_place(x, **options), values)


@pytest.mark.skipif(NUMPY < "2.5.0", reason="NumPy has no descending sorts")
def test_gradient_of_a_descending_sort():
    gradient = ax.grad(lambda x: ax.sort(x, descending=True) @ ax.array([1.0, 10, 100]))
    same(gradient(ax.array([2.0, 3, 1])), numpy.array([10.0, 1, 100]))


@pytest.mark.skipif(NUMPY < "2.5.0", reason="NumPy has no polyvalnd")
def test_gradient_of_a_polynomial_in_several_variables():
    coefficients = [[0, 0], [0, 1]]  # of x * y
    gradient = ax.grad(lambda p: ax.polynomial.polynomial.polyvalnd(tuple(p), coefficients))
    same(gradient(ax.array([2.0, 3])), numpy.array([3.0, 2]))


def test_cross_product_in_a_plane(quiet_fallback):
    assert_like_numpy(lambda np, x: np.cross(x, x[::-1]), numpy.array([[1.0, 2], [3, 5]]))


@pytest.mark.parametrize("kind", [float, numpy.float32, numpy.float64])
@pytest.mark.parametrize("exponent", [-1, 0, 0.5, 1, 2, 3])
def test_dtype_of_a_power(kind, exponent, quiet_fallback):
    assert_like_numpy(lambda np, x: x ** kind(exponent), numpy.array([1, 4], "f4"))


@pytest.mark.parametrize(
    "expression", ["a.tostring()", "a._set_shape((2, 2))", "a._set_dtype(np.int64)"]
)
def test_methods_that_come_and_go(expression):
    results = []
    for np in (ax, numpy):
        a = np.arange(4.0)
        results.append((outcome(eval, expression, {"a": a, "np": np}), a.tolist()))
    assert results[0] == results[1]


def test_sequence_patterns():
    def matched(value):
        match value:
            case [first, *rest]:
                return first, rest
        return None

    assert matched(ax.arange(3)) == matched(numpy.arange(3))


@pytest.mark.parametrize("dtype", ["?", "i8", "f4", "c8"])
def test_conversion_keeps_the_dtype(dtype):
    x = ax.ones(2, dtype)
    for values in (x.__array__(), x.__array__(None), x.flat.__array__()):
        assert values.dtype == dtype
    assert numpy.asarray(x.to_device("pretend:0")).dtype == dtype


@pytest.mark.parametrize("dtype", "fdD")
@pytest.mark.parametrize("shape", [(8193,), (3, 70_001), (9, 20_000), (2_200_000,)])
def test_long_sums_have_numpys_bits(dtype, shape):
    values = numpy.random.default_rng(0).random(shape).astype(dtype)
    same(ax.asarray(values).sum(-1), values.sum(-1))


@pytest.mark.skipif(NUMPY < "2.6.0", reason="NumPy has no descending partitions")
def test_gradient_of_a_descending_partition():
    second_largest = ax.grad(lambda x: ax.partition(x, 1, descending=True)[1])
    same(second_largest(ax.array([1.0, numpy.nan, 7.0, 5.0, 0.0])), numpy.eye(5)[3])
