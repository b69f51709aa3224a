"""Slopes of reductions, where a count or a sum of squares leaves the dtype's range."""

import numpy
import pytest

import arrayx as ax
from checks import check_gradient, close, differences, each_function

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

DIRECTION = numpy.array([[3.0, -4.0, 1.0], [0.5, 2.0, -1.5]])


@each_function(
    "f",
    lambda np, x: np.linalg.norm(x),
    lambda np, x: np.linalg.norm(x, axis=1).sum(),
    lambda np, x: np.linalg.norm(x, "fro", keepdims=True).sum(),
    lambda np, x: np.linalg.vector_norm(x, ord=3),
    lambda np, x: np.linalg.vector_norm(x, ord=-2, axis=0).sum(),
    lambda np, x: np.linalg.norm(x * (1 + 2j)),
    lambda np, x: np.std(x),
    lambda np, x: x.std(1, ddof=1, where=DIRECTION != 2).sum(),
    lambda np, x: np.std(x, mean=x[:1, :1]),
    lambda np, x: np.nanstd(np.where(DIRECTION == 2, np.nan, x)),
)
@pytest.mark.parametrize(
    ("dtype", "size"),
    [("f2", 2e-4), ("f2", 500), ("f4", 1e-25), ("f4", 3e-22), ("f4", 1e30), ("f8", 1e-200)],
)
def test_a_norms_slope_does_not_depend_on_its_scale(f, dtype, size):
    x, want = (DIRECTION * size).astype(dtype), differences(lambda x: f(numpy, x), DIRECTION)
    tolerance = 5e-3 if dtype == "f2" else 1e-5
    gradient = ax.grad(lambda x: f(ax, x))
    close(gradient(x), want, tolerance, tolerance)
    close(ax.vmap(gradient)(ax.array([x, DIRECTION], dtype)), [want, want], tolerance, tolerance)
    close(ax.jacfwd(lambda x: f(ax, x))(x), want, tolerance, tolerance)
    if dtype != "f2":
        close(ax.value_and_grad(lambda x: f(ax, x))(x)[0], f(numpy, x), 0.1, 0)


def test_tiny_norms_under_jit_and_to_second_order(tier):
    x = numpy.float32([3e-25, 4e-25])
    close(ax.jit(ax.grad(ax.linalg.norm))(x), [0.6, 0.8], 1e-6)
    curvature = (numpy.eye(2) - numpy.outer([0.6, 0.8], [0.6, 0.8])) / 5e-25
    close(ax.hessian(ax.linalg.norm)(x), curvature, 1e-5)
    close(ax.jit(ax.grad(ax.std))(numpy.full(3, 1e-25, "f")), [0, 0, 0])


@each_function(
    "f",
    lambda x: x.max(),
    lambda x: x.min(),
    lambda x: x.mean(),
    lambda x: x.var(),
    lambda x: x.std(),
    lambda x: ax.ptp(x),
    lambda x: ax.nanmean(x),
    lambda x: ax.nanvar(x),
    lambda x: ax.nanmax(x),
    lambda x: ax.average(x),
    lambda x: ax.linalg.norm(x),
    lambda x: ax.nn.mse_loss(x, 0 * x),
)
@pytest.mark.parametrize("dtype", [numpy.float16, ax.bfloat16])
def test_half_precision_counts_past_its_largest_number(f, dtype):
    x = numpy.resize([0, 0.0625], (400, 400))
    want = ax.grad(lambda x: f(x) * 1024)(x)
    close(ax.grad(lambda x: f(x) * 1024)(x.astype(dtype)).astype(float), want, 2e-2)


def test_half_precision_ties_and_variance_by_formula():
    close(
        ax.grad(lambda x: x.max() * 1024)(numpy.ones((256, 256), "f2")),
        numpy.full((256, 256), 1 / 64),
    )
    assert ax.jvp(ax.max, (ax.ones(70_000, "f2"),), (ax.ones(70_000, "f2"),))[1] == 1
    x = numpy.resize(numpy.float16([0, 0.0625]), (256, 256))
    close(ax.grad(lambda x: x.var() * 1024)(x), 2048 * (x.astype(float) - 1 / 32) / x.size, 5e-3)


def test_a_norms_order_has_a_slope_too():
    check_gradient(lambda np, x: np.linalg.norm(x[1:], x[0]), [1.5, 2.0, 5.0])
