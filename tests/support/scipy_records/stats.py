"""Records of `scipy.stats`."""

import functools

import numpy
from scipy import stats

from ._declaring import case, normal, record

CONTINUOUS = {
    "gamma": (2.5,),
    "beta": (2.0, 3.5),
    "cauchy": (),
    "chi2": (3.0,),
    "expon": (),
    "f": (5.0, 7.0),
    "genextreme": (0.0,),
    "gumbel_r": (),
    "halfnorm": (),
    "invgamma": (3.0,),
    "invgauss": (0.7,),
    "laplace": (),
    "logistic": (),
    "lognorm": (0.7,),
    "norm": (),
    "pareto": (2.5,),
    "rayleigh": (),
    "skewnorm": (2.0,),
    "t": (4.5,),
    "truncnorm": (-1.0, 2.0),
    "uniform": (),
    "vonmises": (2.0,),
    "weibull_min": (1.5,),
}
DISCRETE = {
    "poisson": (2.5,),
    "bernoulli": (0.3,),
    "binom": (5, 0.3),
    "geom": (0.3,),
    "nbinom": (2.5, 0.4),
}
X, Q, K = numpy.array([0.5, 1.3, 2.4]), numpy.array([0.1, 0.45, 0.8]), numpy.array([0, 1, 3])
LOC, SCALE = 0.2, 1.5


def of_each(method, points=None, table=CONTINUOUS, without=""):
    """`points` are probabilities; for a function of x they become the points with those."""

    def of(name):
        distribution = getattr(stats, name)
        args = (*table[name], LOC, SCALE) if table is CONTINUOUS else table[name]
        first = [] if points is None else [points]
        if first and method not in ("ppf", "isf", "interval"):
            first = [distribution.ppf(points, *args) if name != "vonmises" else X]
        if first and table is DISCRETE and first[0] is not points:
            first = [numpy.minimum(first[0], distribution.support(*args)[1] - 1).astype(int)]
        return case(lambda *args: getattr(distribution, method)(*args), *first, *args, rtol=1e-9)

    return [of(name) for name in table if name not in without.split()]


def frozen(method):
    """One that holds constants, and one that holds a tracked parameter."""
    made = stats.gamma(2.5)
    return (
        case(lambda x: getattr(made, method)(x), Q),
        case(lambda x, a: getattr(stats.gamma(a, scale=a), method)(x), Q, 2.5),
    )


for _method in "pdf logpdf cdf logcdf sf logsf ppf isf".split():
    _without = "" if "pdf" in _method else "vonmises"
    record(f"stats.rv_continuous.{_method}", *of_each(_method, Q, without=_without))
    record(f"stats.rv_frozen.{_method}", *frozen(_method))
    _method = _method.replace("pdf", "pmf")
    record(f"stats.rv_discrete.{_method}", *of_each(_method, Q, DISCRETE))
record("stats.rv_frozen.pmf", case(lambda k: stats.poisson(2).pmf(0 * k + 2) * k, 2.5))
record("stats.rv_frozen.logpmf", case(lambda k: stats.geom(0.3).logpmf(0 * k + 2) * k, 2.5))
record("stats.rv_frozen.interval", *frozen("interval"))

for _method in "mean", "var", "std":
    record(
        f"stats.rv_continuous.{_method}",
        *of_each(_method, without="cauchy genextreme vonmises")[: 1 if _method == "std" else None],
        case(lambda s, name=_method: getattr(stats.genextreme(0.2, s, s), name)(), X),
    )
    record(f"stats.rv_discrete.{_method}", *of_each(_method, table=DISCRETE))
record(
    "stats.rv_continuous.entropy",
    *of_each("entropy", without="f invgauss skewnorm t truncnorm vonmises"),
)
record("stats.rv_discrete.entropy", case(lambda p: stats.bernoulli.entropy(p), 0.3))
record("stats.rv_discrete.median", *of_each("median", table=DISCRETE)[:1])
record("stats.rv_discrete.interval", *of_each("interval", Q, DISCRETE)[:1])
record("stats.rv_discrete.support", case(lambda loc: stats.binom.support(5, 0.3, loc), LOC))
record("stats.rv_discrete.stats", case(lambda p: stats.binom.stats(5, p, 0, "v"), 0.3))
record(
    "stats.rv_continuous.stats",
    case(lambda a, s: stats.gamma.stats(a, scale=s), 2.5, X),
    case(lambda s: stats.gamma(2.5, s, s).stats("mvsk"), X),
)
record("stats.rv_continuous.median", *of_each("median")[:2])
record("stats.rv_continuous.interval", *of_each("interval", Q)[:2])
record("stats.rv_continuous.support", case(lambda p: stats.truncnorm.support(-p[0], *p), X))
record(
    "stats.rv_continuous.nnlf",
    case(lambda theta, x: stats.gamma.nnlf(numpy.asarray(theta), x), [2.5, LOC, SCALE], X),
    case(lambda mu: stats.poisson.nnlf((float(mu), 0), K), 2.5),
)
record(
    "stats.rv_continuous.rvs",
    case(lambda m, s: stats.norm.rvs(m, s, size=(2, 3), random_state=0), LOC, X),
    case(lambda m, s: stats.gamma.rvs(2, m, s, 4, random_state=0), LOC, SCALE),
    case(lambda m: stats.t(3, loc=m).rvs(random_state=numpy.random.default_rng(0)), X),
)
record(
    "stats.rv_continuous.__call__",
    case(lambda m, s: stats.norm(m, scale=s).logpdf(X[:, None]), X, SCALE),
    case(lambda m: stats.poisson(mu=m).pmf(K), 2.5),
    case(lambda a: (made := stats.truncnorm(-a, a)).cdf(0.2) + made.b, 1.5),
)
record("stats.rv_continuous.freeze", case(lambda s: stats.expon.freeze(scale=s).sf(x=X), SCALE))

POINTS, COV = normal(4, 3), numpy.eye(3) + numpy.outer(Q, Q)
SINGULAR, SHARES = numpy.outer(X, X), X / X.sum()
gaussian, dirichlet = stats.multivariate_normal, stats.dirichlet

for _method in "pdf", "logpdf":
    _of = getattr(gaussian, _method)
    record(
        f"stats.multivariate_normal.{_method}",
        case(lambda *args, f=_of: f(*args), POINTS, X, COV),
        case(lambda x, c, f=_of: f(x, cov=c), POINTS[0], COV),
        case(lambda *args, f=_of: f(*args), normal(2, 2, 3), X, X),
        case(lambda *args, f=_of: f(*args), POINTS, X, 2.0),
        case(lambda *args, f=_of: f(*args), X, 0.5, 2.0),
        case(lambda s, f=_of: f(s * X, None, SINGULAR, allow_singular=True), 0.5),
        case(lambda m, f=_of: f(POINTS, m, stats.Covariance.from_precision(COV)), X),
    )
    _of = getattr(gaussian(X, COV), _method)
    record(f"stats.multivariate_normal_frozen.{_method}", case(lambda x, f=_of: f(x), POINTS))
    _of = getattr(dirichlet, _method)
    record(
        f"stats.dirichlet.{_method}",
        case(lambda x, alpha, f=_of: f(x, alpha), SHARES[:2], X),
        case(lambda alpha, f=_of: f(numpy.stack([SHARES, SHARES[::-1]], 1), alpha), X),
    )
    _of = getattr(dirichlet(X), _method)
    record(f"stats.dirichlet_frozen.{_method}", case(lambda x, f=_of: f(x), SHARES[:2]))
    _method = _method.replace("pdf", "pmf")
    _of = getattr(stats.multinomial, _method)
    record(
        f"stats.multinomial.{_method}", case(lambda p, f=_of: f([K, K[::-1]], 4, p / p.sum()), X)
    )
PLANE = COV[:2, :2] * [[1, -3], [-3, 2]]
FROZEN, LINE = gaussian(X[:2], PLANE), gaussian(0.5, 2.0)
planar = functools.partial(case, since="1.17.0")  # earlier values may be random, or NaN at -inf
record(
    "stats.multivariate_normal.cdf",
    planar(lambda x, m, c: gaussian.cdf(x, m, (c + c.T) / 2), POINTS[0, :2], Q[:2], PLANE),
    planar(lambda x, low: gaussian.cdf(x, cov=PLANE, lower_limit=low), X[:2], POINTS[:, :2]),
    planar(
        lambda x, c: gaussian.cdf(x + numpy.diag([numpy.inf, -numpy.inf]), Q[:2], c), X[:2], 2.0
    ),
    case(lambda x, m, c: gaussian.cdf(x, m, c, abseps=1e-8), X, 0.5, 2.0),
)
record(
    "stats.multivariate_normal_frozen.cdf",
    planar(lambda x: FROZEN.cdf(x), Q[:2]),
    case(lambda x, low: LINE.cdf(x, lower_limit=low), X, -0.3),
)
record("stats.multivariate_normal.entropy", case(lambda c: gaussian.entropy(X, c), COV))
record(
    "stats.multivariate_normal.__call__",
    case(lambda m, c: gaussian(m, c).pdf(POINTS), X, COV),
    planar(lambda c: gaussian(cov=c * PLANE + 1).cdf(POINTS[:, :2]), 0.5),
)
record(
    "stats.multivariate_normal.rvs",
    case(lambda m: gaussian.rvs(m, COV, 2, random_state=0), X),
    case(lambda m, c: gaussian.rvs(m, c * X, random_state=numpy.random.default_rng(0)), X, 2.0),
)
record("stats.dirichlet.__call__", case(lambda alpha: dirichlet(alpha).logpdf(SHARES), X))
record("stats.multinomial.__call__", case(lambda p: stats.multinomial(4, p / p.sum()).pmf(K), X))
for _method in "mean", "var", "entropy":
    _of = getattr(dirichlet, _method)
    record(f"stats.dirichlet.{_method}", case(lambda alpha, f=_of: f(alpha), X))

KDE, WEIGHTED = stats.gaussian_kde(X), stats.gaussian_kde(normal(2, 3), "silverman", Q)
record(
    "stats.gaussian_kde.evaluate",
    case(lambda x: KDE(x), Q),
    case(lambda x: WEIGHTED.evaluate(x), Q[:2]),
)
record(
    "stats.gaussian_kde",
    case(lambda data, width: stats.gaussian_kde(data, float(width))(Q), X, 0.5),
    case(lambda data: stats.gaussian_kde(data, weights=Q).logpdf(data), normal(2, 3)),
)
record("stats.gaussian_kde.pdf", case(lambda x: KDE.pdf(x), 0.3))
record("stats.gaussian_kde.logpdf", case(lambda x: WEIGHTED.logpdf(x), normal(2, 4)))

DATA, OTHER = normal(5, 4), normal(5, 4, seed=1)
for _name, _options in {
    "zscore": {"axis": None, "ddof": 1},
    "sem": {"axis": 1, "ddof": 0, "keepdims": True},
    "skew": {"axis": None, "bias": False},
    "kurtosis": {"axis": 1, "fisher": False, "bias": False},
    "gmean": {"axis": 1, "weights": numpy.arange(4)},
    "entropy": {"qk": numpy.exp(OTHER), "base": 2, "axis": -1},
}.items():
    _of = getattr(stats, _name)
    record(
        f"stats.{_name}",
        case(lambda a, f=_of: f(a), numpy.exp(DATA)),
        case(lambda a, f=_of, options=_options: f(numpy.asarray(a), **options), numpy.exp(DATA)),
        case(lambda a, f=_of: f(a), X.astype("float32"), rtol=1e-5, since="1.17.0"),
    )
record(
    "stats.pearsonr",
    case(lambda x, y: tuple(stats.pearsonr(x, y)), DATA[0], OTHER[0]),
    case(lambda x, y: stats.pearsonr(x, y, alternative="less", axis=1).pvalue, DATA, OTHER),
)
record(
    "stats.linregress",
    case(lambda x, y: ((fit := stats.linregress(x, y)).intercept_stderr, *fit), DATA[0], OTHER[0]),
    case(lambda y: stats.linregress([0, 1], numpy.asarray(y))[:3], Q[:2]),
    case(lambda y: stats.linregress(range(4), list(y), alternative="greater").pvalue, OTHER[0]),
)
