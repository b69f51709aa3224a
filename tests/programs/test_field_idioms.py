"""Idioms of signal processing, simulation and imaging, under the transforms."""

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close

X = numpy.array([0.13, 0.77, 1.04, 0.58, 0.31])
DEVICE = "pretend:0"


@pytest.mark.parametrize(
    "expression",
    [
        "np.sin(x) + np.modf(3 * x)[0] + divmod(x, 0.2)[1]",
        "x * x + divmod(x, 0.2)[1] + np.modf(x)[0] + np.modf(2 * x)[0]",
        "np.convolve(x, x[:2], 2)",
        "np.correlate(x * (1 + 2j), x[:4] + 1j).imag",
        "np.correlate(x * (1 + 2j), x[:2] + 1j).imag",
        "np.mgrid[-x[0] : x[1] : 3j, 0:2]",
        "np.mgrid[: x[2] : x[4]]",
        "np.subtract(*np.ogrid[0:2, x[0] : 1 : 4j])",
        "np.r_[x, x[0] : 2 : 3j, 1:3]",
        "np.c_[x[:3], 0 : x[1] : 3j]",
        "sum(index[0] * value for index, value in np.ndenumerate(x))",
    ],
)
def test_derivatives(expression):
    def model(np, x):
        y = np.ravel(eval(expression, {"np": np, "x": x}))
        return np.sum(y**2 * numpy.arange(1, y.size + 1))

    check_gradient(model, X)


@pytest.mark.parametrize("name", ["atleast_1d", "atleast_2d", "ascontiguousarray"])
def test_an_argument_that_fits_is_returned_itself(name, tier):
    def is_itself(x):
        y = x * 2
        assert getattr(ax, name)(x) is x and getattr(ax, name)(y) is y
        return y.sum()

    close(ax.jit(is_itself)(ax.ones((2, 3))), 12)
    close(ax.grad(is_itself)(ax.ones((2, 3))), numpy.full((2, 3), 2))


def test_a_number_joins_the_device_arrays_that_a_function_closes_over(quiet_fallback):
    w = ax.array(X, device=DEVICE)

    def model(k):
        u = w * k + ax.sin(k)
        u[0] = k**2
        u[[1]] = k
        return ax.where(w > 0, u, k).sum() + ax.stack([k, w[0]]).sum()

    slope = X[2:].sum() + 3 * numpy.cos(0.5) + 3
    close(ax.grad(model)(0.5), slope)
    close(ax.jit(ax.grad(model))(0.5), slope)
    close(ax.jvp(model, (0.5,), (1.0,))[1], slope)
    close(ax.hessian(model)(0.5), 2 - 3 * numpy.sin(0.5))
    close(ax.vmap(ax.grad(model))(numpy.full(2, 0.5)), [slope, slope])
    with pytest.raises(ValueError, match="different devices"):
        ax.grad(lambda v: (v * w).sum())(ax.array(X))
