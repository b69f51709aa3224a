"""Distributions at the ends of their supports, in their tails, and under each transform."""

import copy
import math
import pickle

import mpmath
import numpy
import pytest
from scipy import stats

import arrayx as ax
import arrayx.scipy.stats
from arrayx._scipy.stats import formulas
from scipy_records.stats import CONTINUOUS, COV, DISCRETE, POINTS, Q, X

INF, NAN = math.inf, math.nan
ANYWHERE = numpy.array([-INF, -900, -9, -1, 0, 0.3, 1, 2, 5, 40, 900, INF, NAN])
PROBABILITIES = numpy.array([-1, 0, 1e-9, 0.5, 1 - 1e-9, 1, 2, NAN])
EDGES = [
    ("gamma", (1.0,)),
    *(
        pytest.param(*each, marks=pytest.mark.slow)
        for each in [
            *(CONTINUOUS | DISCRETE).items(),
            ("beta", (0.5, -1.0)),
            ("binom", (5, 1.0)),
            ("genextreme", (0.5,)),
            ("poisson", (0.0,)),
            ("t", (INF,)),
            ("truncnorm", (39.0, INF)),
        ]
    ),
]


def test_each_distribution_has_cases():
    assert sorted(CONTINUOUS | DISCRETE) == sorted(formulas.CONTINUOUS + formulas.DISCRETE)


@pytest.mark.parametrize(("name", "shapes"), EDGES)
def test_values_everywhere_and_no_nan_in_gradients(name, shapes):
    methods = "pdf logpdf" + " cdf logcdf sf logsf ppf isf" * (name != "vonmises")
    for method in (methods.replace("pdf", "pmf") if name in DISCRETE else methods).split():
        f = getattr(getattr(stats, name), method)
        x = PROBABILITIES if method in ("ppf", "isf") else ANYWHERE
        args = (x, *map(float, shapes), 0.0)
        got, pull = ax.vjp(lambda *args, f=f: f(*args), *args)
        with numpy.errstate(all="ignore"):
            want = f(*args)
        numpy.testing.assert_allclose(got, want, 1e-7, 1e-15 * ("log" in method), err_msg=method)
        slopes = pull(numpy.where(numpy.isnan(want), 0.0, 1.0))
        assert not any(numpy.isnan(each).any() for each in slopes), method


@pytest.mark.slow
@pytest.mark.parametrize(
    "f",
    [
        lambda x: stats.norm.logpdf(1, 0, -x),
        lambda x: stats.norm.logpdf([1, NAN], x).sum(),
        lambda x: stats.gamma.cdf(1, -x),
        lambda x: stats.poisson(-x).pmf(1),
        lambda x: stats.t.ppf(x, 3),
        lambda x: stats.norm(0, -x).std(),
        lambda x: stats.multivariate_normal.logpdf([NAN, 1], [0, x]),
        lambda x: stats.multivariate_normal.logpdf([NAN, 1], [0, 0], x),
        lambda x: stats.multinomial.logpmf([1, 1], 2, [x, 1 - x]),
        lambda x: stats.zscore([x, 2.0])[0],
    ],
)
def test_a_result_that_is_nan_has_nan_slopes(f):
    found = [*ax.value_and_grad(f)(2.0), ax.jacfwd(f)(2.0), ax.hessian(f)(2.0)]
    assert numpy.isnan(found).all()


@pytest.mark.slow
@pytest.mark.parametrize("slope", [ax.grad, ax.jacfwd, ax.hessian, lambda f: ax.grad(ax.grad(f))])
def test_missing_data_that_are_skipped_leave_the_slopes_alone(slope):
    def squares(data):
        return slope(lambda s: numpy.nansum(stats.norm.logpdf(data, 1, s)) ** 2)(2.0)

    assert squares([0.5, NAN, 3]) == pytest.approx(squares([0.5, 3]))


def upper_gamma(a, x):
    return mpmath.gammainc(a, x, regularized=True)


@pytest.mark.parametrize(
    ("f", "exact", "at"),
    [
        (lambda x: stats.norm.logcdf(x), lambda x: mpmath.log(mpmath.ncdf(x)), -300.0),
        (lambda x: stats.laplace.logpdf(x), lambda x: -x, 1000.0),
        (lambda x: stats.logistic.logpdf(x), lambda x: -x, 1000.0),
        (lambda x: stats.expon.cdf(x), lambda x: -mpmath.exp(-x), 100.0),
        (lambda x: stats.cauchy.logsf(x), lambda x: mpmath.log(mpmath.acot(x)), 1e12),
        (lambda a: stats.gamma.logsf(300, a), lambda a: mpmath.log(upper_gamma(a, 300)), 2.5),
        (lambda a: stats.gamma.logcdf(80, a), lambda a: mpmath.log1p(-upper_gamma(a, 80)), 2.5),
        (
            lambda a: stats.truncnorm.logpdf(51, a, INF),
            lambda a: -mpmath.log(mpmath.ncdf(-a)),
            50.0,
        ),
        (
            lambda c: stats.weibull_min.isf(1e-90, c),
            lambda c: (90 * mpmath.log(10)) ** (1 / c),
            2.0,
        ),
        (lambda p: stats.binom.pmf(1, 5, p), lambda p: 5 * p * (1 - p) ** 4, 0.0),
        (lambda p: stats.geom.pmf(2, p), lambda p: p * (1 - p), 1.0),
        (lambda mu: stats.poisson.pmf(1, mu), lambda mu: mu * mpmath.exp(-mu), 0.0),
        (
            lambda k: stats.vonmises.logpdf(0, k),
            lambda k: k - mpmath.log(mpmath.besseli(0, k)),
            0.0,
        ),
        (lambda a: stats.truncnorm.ppf(0, a, 2), lambda a: a, 0.5),
        (lambda c: stats.genextreme.ppf(1, c), lambda c: 1 / c, 0.5),
        (lambda q: stats.uniform.isf(q, 0, 3), lambda q: 3 - 3 * q, 1.0),
    ],
)
def test_slopes_in_the_tails_and_at_the_ends(f, exact, at):
    with mpmath.workdps(40):
        want = float(mpmath.diff(exact, at))
    for got in ax.grad(f)(at), ax.jacfwd(f)(at):
        assert got == pytest.approx(want, rel=1e-9, abs=0)


def test_a_third_derivative_of_a_quantile():
    third = ax.grad(ax.jacfwd(ax.grad(lambda b: stats.pareto.ppf(0.75, b))))(2.0)
    assert third == pytest.approx(float(mpmath.diff(lambda b: 4 ** (1 / b), 2, 3)), 1e-10)


def likelihood(p):
    return stats.t(p[0], scale=p[1]).logpdf(X).sum() + stats.skewnorm.ppf(0.3, p[2])


@pytest.mark.slow
def test_vmap_and_jit():
    batch = numpy.stack([X, Q])
    want = [ax.grad(likelihood)(p) for p in batch]
    numpy.testing.assert_allclose(ax.vmap(ax.grad(likelihood))(batch), want)
    numpy.testing.assert_allclose(ax.jit(ax.grad(likelihood))(X), want[0])
    numpy.testing.assert_allclose(ax.vmap(likelihood)(batch), [*map(likelihood, batch)])


def test_a_batch_of_densities_needs_no_loop():
    calls = []

    def f(x):
        calls.append(x)
        return stats.norm(x[0], 2).logcdf(x[1]) + stats.multivariate_normal.logpdf(x, X, COV)

    slopes = ax.vmap(ax.grad(f))(POINTS)
    assert len(calls) == 1
    numpy.testing.assert_allclose(slopes, [ax.grad(f)(x) for x in POINTS])


def test_a_point_at_infinity_leaves_the_gradient_of_a_covariance_alone():
    def slope(x):
        return ax.grad(lambda c: stats.multivariate_normal.logpdf(x, X, c)[:4].sum())(COV)

    numpy.testing.assert_allclose(slope(numpy.r_[POINTS, [[INF, 0, 0]]]), slope(POINTS))


def test_our_distributions_need_no_rewriting_and_pickle():
    norm = arrayx.scipy.stats.norm
    made = norm(1, 2)
    # With no source, this is not rewritten.
    f = eval("lambda s: norm.logpdf(1, 0, s) + norm(s).logpdf(0) + made.logpdf(s)", locals())
    assert ax.grad(f)(2.0) == pytest.approx(-0.375 - 2 - 0.25)
    for copied in pickle.loads(pickle.dumps(made)), copy.deepcopy(made):
        assert ax.grad(lambda x, copied=copied: copied.logpdf(x))(2.0) == pytest.approx(-0.25)


class Shifted(type(stats.norm)):
    def _pdf(self, x):
        return super()._pdf(x - 1)


@pytest.mark.parametrize(
    ("f", "error", "message"),
    [
        (lambda x: stats.rice.pdf(x, 1), TypeError, "pdf with the distribution rice"),
        (lambda x: stats.zipf(x).pmf(1), TypeError, "pmf with the distribution zipf"),
        (lambda x: Shifted().pdf(x), TypeError, "the distribution Shifted"),
        (lambda x: stats.vonmises.cdf(1, x), TypeError, "the distribution vonmises"),
        (lambda x: stats.gamma.rvs(x), TypeError, "a shape parameter of gamma"),
        (lambda x: stats.skew([x, 1, 4], nan_policy="omit"), TypeError, "skew with nan_policy"),
        (lambda x: stats.multivariate_normal([x]).logcdf(1), TypeError, "normal.logcdf"),
        (lambda x: stats.multivariate_normal(x * X).cdf(X), TypeError, "more than 2 dimensions"),
        (
            lambda x: stats.multivariate_normal([x, x], numpy.tri(2) + numpy.eye(2)).cdf([0, 0]),
            TypeError,
            "asymmetric",
        ),
        (lambda x: stats.multivariate_normal(X, [x, x, 0], True), TypeError, "singular"),
        (lambda x: stats.multivariate_normal(X, [x, x, 0]), numpy.linalg.LinAlgError, "definite"),
        (lambda x: stats.dirichlet.pdf([x, 1], [1, 1]), ValueError, "smaller or equal one"),
        (lambda x: stats.norm.interval(x), ValueError, "between 0 and 1"),
        (lambda x: stats.gamma.pdf(x), TypeError, "'a'"),
    ],
)
def test_errors(f, error, message):
    with pytest.raises(error, match=message):
        ax.grad(f)(2.0)


@pytest.mark.slow
def test_constants_follow_an_array_to_its_device(monkeypatch):
    monkeypatch.setenv("ARRAYX_FALLBACK", "allow")

    def f(q):
        return (
            stats.gamma([1, 2, 3]).ppf(q).sum()
            + stats.multivariate_normal.logpdf(q, X, COV)
            + stats.multivariate_normal(q, COV).logpdf(X)
            + stats.dirichlet(q).logpdf([0.2, 0.3, 0.5])
            + stats.gaussian_kde(q)(X).sum()
        )

    slopes = ax.grad(f)(ax.asarray(Q, device="pretend"))
    assert slopes.device.startswith("pretend")
    numpy.testing.assert_allclose(slopes.tolist(), ax.grad(f)(Q))
