"""Random draws have derivatives by their location and scale, and are still NumPy's."""

import tracemalloc

import numpy
import pytest

import arrayx as ax

X = numpy.array([0.7, 1.9, 0.2])
COV = numpy.array([[2.0, 0.3, 0.1], [0.3, 1.0, -0.2], [0.1, -0.2, 0.5]])


def global_state(np):
    np.random.seed(0)
    return np.random


def full(*values):
    return [pytest.param(value, marks=pytest.mark.slow) for value in values]


SOURCES = [
    lambda: ax.random.default_rng(0),
    lambda: global_state(numpy),
    *full(
        lambda: numpy.random.default_rng(0),
        lambda: numpy.random.RandomState(0),
        lambda: ax.random.RandomState(0),
        lambda: global_state(ax),
    ),
]
DRAWS = [
    lambda rng, x: rng.normal(x[0], x[1]),
    lambda rng, x: rng.normal(scale=[x[0], 0 * x[1], 2], size=(5, 3)),
    lambda rng, x: rng.normal(x[:, None].astype(float), x),
    lambda rng, x: rng.uniform(-x[0], x, (2, 3)),
    lambda rng, x: rng.uniform(high=x[:1]),
    lambda rng, x: rng.exponential(x),
    lambda rng, x: rng.lognormal(x[0], sigma=x[2], size=200),
    lambda rng, x: rng.lognormal(x[0]),
    lambda rng, x: rng.laplace(x, x[1]),
    lambda rng, x: rng.logistic(1, x),
    lambda rng, x: rng.gumbel(x, x),
    lambda rng, x: rng.rayleigh(x[0], 4),
    lambda rng, x: rng.gamma([[0.5], [3]], x),
    lambda rng, x: rng.multivariate_normal(x, COV),
    lambda rng, x: rng.multivariate_normal(x, COV + numpy.outer(x, x), (2, 4)),
]


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("draw", DRAWS)
def test_numbers_state_and_slopes(source, draw):
    def f(x):
        rng = source()
        return draw(rng, x), rng.standard_normal(3)

    for got, want in zip(ax.vjp(f, X)[0], f(X), strict=True):
        numpy.testing.assert_array_equal(numpy.asarray(got), numpy.asarray(want), strict=True)
    ax.testing.check_grads(f, (X,), 1)


@pytest.mark.parametrize("method", ["cholesky", "eigh"])
def test_other_factors_of_a_covariance(method):
    def f(cov):
        return numpy.random.default_rng(0).multivariate_normal(X, cov, 2, method=method)

    numpy.testing.assert_allclose(ax.vjp(f, COV)[0], f(COV), 1e-14)
    ax.testing.check_grads(f, (COV,), 1)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, x: rng.normal(0, -x),
        lambda rng, x: rng.normal(x, 1, 2),
        lambda rng, x: rng.normal(x, x[:2]),
        lambda rng, x: rng.normal(x[0], 1, -1),
        lambda rng, x: rng.normal(x * 1j),
        lambda rng, x: rng.lognormal(0, -x[0]),
        lambda rng, x: rng.gamma(-1, x),
        lambda rng, x: rng.uniform(x, -1),
        lambda rng, x: rng.uniform(x[0], numpy.inf),
        lambda rng, x: rng.multivariate_normal(x[:2], COV),
        lambda rng, x: rng.multivariate_normal(x, -x[0] * COV, check_valid="raise"),
    ],
)
def test_errors_are_numpys(draw):
    with pytest.raises((ValueError, TypeError, OverflowError)) as numpys:
        draw(numpy.random.default_rng(0), X)
    with pytest.raises(numpys.type) as ours:
        ax.vjp(lambda x: draw(numpy.random.default_rng(0), x), X)
    assert str(ours.value) == str(numpys.value)


@pytest.mark.parametrize("np", [numpy, ax])
@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda rng, x: rng.gamma(x), "shape of random's gamma"),
        (lambda rng, x: rng.wald(1, x), "wald"),
        (lambda rng, x: rng.choice(2, p=[x / 4, 1 - x / 4]), "choice with p"),
        (lambda rng, x: rng.poisson(x), "poisson"),
        (lambda rng, x: rng.multivariate_normal(X, x * numpy.eye(3)), "eigenvalues repeat"),
    ],
)
def test_other_parameters_are_refused(np, draw, message):
    with pytest.raises(TypeError, match=message):
        ax.grad(lambda x: draw(np.random.default_rng(0), x))(2.0)


@pytest.mark.parametrize("np", [numpy, ax])
def test_each_example_of_a_batch_draws_anew(np):
    rng = np.random.default_rng(0)
    slopes = ax.vmap(ax.grad(lambda scale: rng.normal(1, scale)))(X)
    numpy.testing.assert_array_equal(slopes, numpy.random.default_rng(0).normal(size=3))


@pytest.mark.slow
@pytest.mark.parametrize("np", [numpy, ax])
def test_a_location_in_a_series(np):
    doses = pytest.importorskip("pandas").Series(X)
    slope = ax.grad(lambda k: np.random.default_rng(0).normal(k * doses).sum())(2.0)
    assert slope == pytest.approx(X.sum())


def walk(np, scale, steps, size):
    rng, u = np.random.default_rng(0), 0.0
    for _ in range(steps):
        u = 0.5 * u + rng.normal(0.1, scale, size)
    return ax.sum(u**2)


@pytest.mark.slow
@pytest.mark.parametrize("np", [numpy, ax])
@pytest.mark.parametrize("size", [None, 3])
def test_under_jit(np, size):
    def f(scale):
        return walk(np, scale, 300, size)

    compiled = ax.jit(ax.grad(f))
    for scale in X:
        assert compiled(scale) == pytest.approx((f(scale + 1e-6) - f(scale - 1e-6)) / 2e-6, 1e-6)


@pytest.mark.parametrize("np", [numpy, *full(ax)])
def test_memory_limit_draws_again(np):
    def f(scale):
        return walk(np, scale, 100, 5000)  # the draws take 4 MB

    want = ax.grad(f)(0.7)
    tracemalloc.start()
    try:
        assert ax.grad(f, memory_limit=2_000_000)(0.7) == pytest.approx(want, 1e-12)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


def test_parameters_on_a_device(monkeypatch):
    monkeypatch.setenv("ARRAYX_FALLBACK", "allow")
    drawn = ax.random.default_rng(0).normal(1, ax.asarray(X, device="pretend"))
    assert drawn.device.startswith("pretend")
    assert drawn.tolist() == numpy.random.default_rng(0).normal(1, X).tolist()
