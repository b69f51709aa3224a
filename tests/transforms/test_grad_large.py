"""Gradients on arrays that are large enough for the backward pass to take its shortcuts."""

import numpy
import pytest

import arrayx as ax
from checks import close

pytestmark = pytest.mark.portable

X = numpy.random.default_rng(0).uniform(1, 2, (90, 60))
ROW, COLUMN = X[0] + 1, X[:, :1] + 2
WEIGHTS = numpy.arange(90.0)

# Each with its derivative by `x` and by `y`.
FUNCTIONS = {
    "difference": (lambda x, y: x - y, lambda x, y: (1, -1)),
    "sum of a square": (lambda x, y: x**2 + y, lambda x, y: (2 * x, 1)),
    "product": (lambda x, y: -3 * (x * y), lambda x, y: (-3 * y, -3 * x)),
    "quotient": (lambda x, y: ax.sqrt(x) / y, lambda x, y: (0.5 / x**0.5 / y, -(x**0.5) / y**2)),
    "cosine": (lambda x, y: ax.cos(x - y), lambda x, y: (-numpy.sin(x - y), numpy.sin(x - y))),
    "choice": (lambda x, y: ax.where(x > 1.5, x, -y), lambda x, y: (x > 1.5, -1.0 * (x <= 1.5))),
    "complex": (lambda x, y: (1j * (x - 2j * y)).real, lambda x, y: (0, 2)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("y", [X + 1, ROW, COLUMN, numpy.array(2.5)], ids=lambda a: str(a.shape))
@pytest.mark.parametrize("weights", [numpy.array(2.0), WEIGHTS], ids=lambda a: str(a.shape))
def test_gradient_of_a_weighted_sum_of_rows(name, y, weights):
    f, slopes = FUNCTIONS[name]

    def loss(x, y):
        return (f(x, y).sum(1) * weights).sum() if weights.ndim else f(x, y).sum() * weights

    by_x, by_y = (numpy.ones_like(X) * weights[..., None] * slope for slope in slopes(X, y))
    got = ax.grad(loss, (0, 1))(ax.asarray(X), ax.asarray(y))
    close(got[0], by_x)
    close(
        got[1],
        {X.shape: by_y, ROW.shape: by_y.sum(0), (): by_y.sum()}.get(y.shape, by_y.sum(1)[:, None]),
    )


def test_a_repeated_cotangent_is_itself_followed():
    x = ax.asarray(X)

    def gradient(c):
        return ax.grad(lambda x: c * (-(x**2)).sum())(x)

    close(ax.grad(lambda c: gradient(c).sum())(3.0), -2 * X.sum())
    close(ax.jvp(gradient, (3.0,), (1.0,))[1], -2 * X)
    close(ax.vmap(gradient)(ax.asarray([1.0, 2.0])), numpy.stack([-2 * X, -4 * X]))


def test_a_scaled_loss_in_half_precision():
    x = ax.asarray([0.25], "e")
    assert ax.grad(lambda x: ax.square(x).sum() * 32768)(x) == 16384


def test_gradient_of_many_repeated_rows():
    rows = numpy.random.default_rng(1).integers(-7, 7, (9, 10))
    got = ax.grad(lambda table: (table[rows] * X.reshape(9, 10, 60)).sum())(ax.ones((7, 60)))
    close(got, (rows.reshape(-1, 1) % 7 == numpy.arange(7)).T @ X)


def test_a_bfloat16_convolution_has_a_jacobian_by_columns():
    kernel = ax.array([1, 2], ax.bfloat16)
    jacobian = ax.jacfwd(lambda x: ax.convolve(x, kernel))(ax.ones(2, ax.bfloat16))
    assert jacobian.astype(float).tolist() == [[1, 0], [2, 1], [0, 2]]
