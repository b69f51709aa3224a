"""reduce, accumulate, reduceat and at, on tracked arrays and on a device."""

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close, same

VALUES = numpy.random.default_rng(0).uniform(0.5, 1.5, (11, 2))
WEIGHTS = numpy.cos(numpy.arange(40.0))
PLACES = numpy.array([2, 0, 2, 2, 3, 2, 0, 2, -2, 2, 0])
REAL = "add multiply maximum minimum fmax fmin hypot logaddexp logaddexp2 subtract".split()
WHOLE = "add maximum gcd bitwise_and bitwise_or bitwise_xor logical_xor logical_and".split()


def every_method(np, name, x):
    op, target = getattr(np, name), x[:5, 0].copy()
    op.at(target, PLACES, x[:, 1])
    return [
        target,
        op.reduce(x),
        op.reduce(x, initial=1, where=(PLACES != 0)[:, None]),
        op.accumulate(x),
        op.accumulate(x[:8].T, 1),
        op.reduceat(x, [0, 3, 3, 9, 1]),
        op.reduceat(x.T, [4], 1),
        op.reduceat(x, []),
    ]


@pytest.mark.parametrize("name", REAL)
def test_derivatives(name):
    def model(np, x):
        return sum(y.ravel() @ WEIGHTS[: y.size] for y in every_method(np, name, x))

    check_gradient(model, VALUES)


@pytest.mark.parametrize("name", WHOLE)
def test_small_integers_on_a_device(name, quiet_fallback):
    x = numpy.random.default_rng(1).integers(-120, 120, (11, 2), "int8")
    got = every_method(ax, name, ax.array(x, device="pretend:0"))
    for ours, theirs in zip(got, every_method(numpy, name, x), strict=True):
        same(ours.to_device("cpu"), theirs)


def test_long_segments():
    x, starts = numpy.cos(numpy.arange(5000.0)), [2500, 0, 2500]
    value, _ = ax.jvp(lambda x: ax.hypot.reduceat(x, starts), (x,), (x,))
    close(value, numpy.hypot.reduceat(x, starts))


def test_at_truncates_after_each_step(quiet_fallback):
    target = ax.array([3], device="pretend:0")
    ax.multiply.at(target, [0, 0], [0.5, 4.0])
    assert target.tolist() == [4]


@pytest.mark.parametrize(
    ("name", "start", "values", "want"),
    [
        ("hypot", numpy.int64(10), numpy.full(8, 3), 10),  # each step rounds down to 10
        ("multiply", numpy.float16(2**-10), numpy.array([512, 512], "float16"), 256),
        ("multiply", numpy.float32(2**-100), numpy.array([2.0**200]), 2.0**100),
        ("logical_and", numpy.float32(1), numpy.array([1e-60]), 1),
    ],
)
def test_at_does_not_narrow_its_values(name, start, values, want, quiet_fallback):
    target = ax.array([start], device="pretend:0")
    getattr(ax, name).at(target, [0] * len(values), values)
    assert target.tolist() == [want]


def test_a_long_axis_takes_few_calls():
    calls = []

    class Counted:
        __name__, identity, reference, row = "fmax", None, numpy.fmax, ax.fmax.row

        def __call__(self, a, b):
            calls.append(1)
            return ax.fmax(a, b)

    x = ax.arange(1024.0)
    for method, arguments in {
        "reduce": (x,),
        "accumulate": (x,),
        "reduceat": (x, numpy.arange(0, 1024, 8)),
        "at": (x.copy(), numpy.zeros(1024, int), x),
    }.items():
        calls.clear()
        ax.ops[f"ufunc.{method}"].row.body(Counted(), *arguments)
        assert 0 < len(calls) <= 20, method


def test_at_broadcasts_a_vector_over_rows_of_indices():
    """NumPy 2.4 reads past the end of the vector here, so the sums are written out."""
    window, want = numpy.array([1.0, 2, 3, 4]), [1, 2, 4, 6, 4, 6, 3, 4]
    places = 2 * numpy.arange(3)[:, None] + numpy.arange(4)

    def overlapped(window, key=places):
        total = ax.zeros(8)
        ax.add.at(total, key, window)
        return total

    for key in (places, (places,), places.tolist()):
        close(overlapped(window, key), want)
    close(ax.jvp(overlapped, (window,), (window,)), [want, want])
