"""`check_grads` catches a rule that is slightly off, and accepts a right one."""

import numpy
import pytest

import arrayx as ax
from arrayx.testing import check_grads
from checks import each_function

X = numpy.array([0.3, -1.2, 2.5])
CASES = [
    (ax.sin, ax.cos, X),
    (ax.sin, ax.cos, 1.0),
    (ax.sin, ax.cos, 1000.0),
    (lambda x: 1e-9 * ax.sin(x), lambda x: 1e-9 * ax.cos(x), X),
    (lambda x: 1e9 * ax.sin(x), lambda x: 1e9 * ax.cos(x), X),
    (ax.exp, ax.exp, X - 20),
    (ax.log, ax.reciprocal, 1e6 * abs(X)),
    (ax.tanh, lambda x: ax.cosh(x) ** -2, 3.0),
    (ax.square, lambda x: 2 * x, X / 100),
]


def with_slope(f, slope, factor):
    custom = ax.custom_jvp(f)
    custom.defjvps(lambda t, out, x: t * slope(x) * factor)
    return custom


@pytest.mark.parametrize("mode", ["fwd", "rev"])
@pytest.mark.parametrize(("f", "slope", "x"), CASES)
def test_one_part_in_ten_thousand(f, slope, x, mode):
    check_grads(with_slope(f, slope, 1), (x,), modes=[mode])
    for factor in (1.0001, 0.9999):
        with pytest.raises(AssertionError, match="differs from finite differences"):
            check_grads(with_slope(f, slope, factor), (x,), modes=[mode])


@each_function(
    "f",
    lambda x: ax.sin(x) ** 2 + ax.cos(x) ** 2 - 1,
    lambda x: (x + 1e3) - 1e3,
    lambda x: ax.floor(x) + 0 * x,
    lambda x: (x - x.mean()).sum(),
    lambda x: ax.special.softmax(x).sum(),
    lambda x: ax.tanh(30 * x),
    lambda x: (1 - ax.tanh(x + 15), ax.log(1 + ax.exp(x - 30))),
    lambda x: ax.special.log_softmax(x + numpy.float32([30, 0, 0]))[0],
    lambda x: x[:1] / 100 / ax.linalg.norm(x[:1] / 100),
    lambda x: (ax.linalg.norm(x / ax.linalg.norm(x)), x > 0, x[:0]),
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_right_rules_pass_where_differences_are_noisy(f, dtype):
    check_grads(f, (X.astype(dtype),), order=2 if dtype == "float64" else 1)
