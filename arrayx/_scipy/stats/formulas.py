"""The distributions of one variable, with no location or scale, written in rows.

A formula need only hold inside the support, and for valid shape parameters. Where one of its
branches is infinite or NaN, `where` gives that branch a zero cotangent, which stays zero.
"""

# ruff: noqa: C408
from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import arrayx as ax
from arrayx import special as sp
from arrayx_grad.scipy_rules.distributions import skewnorm_cdf

Formula = Callable[..., Any]
Formulas = dict[str, Formula]
"""By the name of SciPy's method. The shape parameters come last. There may also be `support`,
and `valid` if they need not simply be positive."""

LOG_TWO, LOG_PI, LOG_TWO_PI = math.log(2), math.log(math.pi), math.log(2 * math.pi)


def log_of_tail(tail: Any, other: Any) -> Any:
    """The logarithm of a probability, given its complement too."""
    return ax.where(other < 0.5, ax.log1p(-other), ax.log(tail))


def _from_log(tail: str, log: Formula) -> Formulas:
    other = "sf" if tail == "cdf" else "cdf"
    return {
        f"log{tail}": log,
        tail: lambda *args: ax.exp(log(*args)),
        other: lambda *args: -ax.expm1(log(*args)),
    }


def _symmetric(**left: Formula) -> Formulas:
    def mirrored(formula: Formula) -> Formula:
        return lambda x, *shapes: formula(-x, *shapes)

    return left | {name.replace("cdf", "sf"): mirrored(each) for name, each in left.items()}


def _changed(standard: Formulas, change: Formula, is_rising: bool = True) -> Formulas:
    """The tails of a distribution that `change(x, *shapes)` turns into another's arguments."""
    names = ["cdf", "logcdf", "sf", "logsf"]
    sources = zip(names, names if is_rising else names[2:] + names[:2], strict=True)

    def changed(formula: Formula) -> Formula:
        return lambda *args: formula(*change(*args))

    return {name: changed(standard[source]) for name, source in sources if source in standard}


def _normal(x: Any) -> Any:
    return -(x * x + LOG_TWO_PI) / 2


norm: Formulas = dict(
    logpdf=_normal,
    ppf=sp.ndtri,
    isf=lambda q: -sp.ndtri(q),
    **_symmetric(cdf=sp.ndtr, logcdf=sp.log_ndtr),
)
lognorm: Formulas = dict(
    logpdf=lambda x, s: ax.where(x > 0, _normal(ax.log(x) / s) - ax.log(s * x), -math.inf),
    **_changed(norm, lambda x, s: (ax.log(x) / s,)),
    ppf=lambda q, s: ax.exp(s * sp.ndtri(q)),
    mean=lambda s: ax.exp(s * s / 2),
    var=lambda s: ax.exp(s * s) * ax.expm1(s * s),
    entropy=lambda s: (1 + LOG_TWO_PI) / 2 + ax.log(s),
)
halfnorm: Formulas = dict(
    logpdf=lambda x: _normal(x) + LOG_TWO,
    cdf=lambda x: sp.erf(x / math.sqrt(2)),
    sf=lambda x: 2 * sp.ndtr(-x),
)
skewnorm: Formulas = dict(
    valid=ax.isfinite,
    logpdf=lambda x, a: LOG_TWO + _normal(x) + sp.log_ndtr(ax.where(ax.isinf(x), 0.0, x) * a),
    cdf=skewnorm_cdf,
    sf=lambda x, a: skewnorm_cdf(-x, -a),
    mean=lambda a: math.sqrt(2 / math.pi) * a / ax.hypot(1, a),
    var=lambda a: 1 - 2 / math.pi * a * a / (1 + a * a),
)


def _first_passage(sign: int, x: Any, mu: Any) -> Any:
    """The logarithm of the left tail of `invgauss`, or with `sign` -1 of the right one."""
    direct = sp.log_ndtr(sign * (x / mu - 1) / ax.sqrt(x))
    reflected = 2 / mu + sp.log_ndtr(-(x / mu + 1) / ax.sqrt(x))
    return direct + ax.log1p(sign * ax.exp(reflected - direct))


invgauss: Formulas = dict(
    logpdf=lambda x, mu: ax.where(
        (x > 0) & (x < math.inf), _normal((x / mu - 1) / ax.sqrt(x)) - 1.5 * ax.log(x), -math.inf
    ),
    logcdf=lambda x, mu: _first_passage(1, x, mu),
    logsf=lambda x, mu: _first_passage(-1, x, mu),
    cdf=lambda x, mu: ax.exp(_first_passage(1, x, mu)),
    sf=lambda x, mu: ax.exp(_first_passage(-1, x, mu)),
    mean=lambda mu: mu,
    var=lambda mu: mu**3,
)


def _normal_mass(a: Any, b: Any) -> tuple[Any, Any]:
    """The logarithm of the smaller tail that covers `a` to `b`, and their share of that tail."""
    is_right = a > -b
    tail, beyond = sp.log_ndtr(ax.where(is_right, -a, b)), sp.log_ndtr(ax.where(is_right, -b, a))
    return tail, ax.where(beyond == -math.inf, 1.0, -ax.expm1(beyond - tail))


def _log_normal_mass(a: Any, b: Any) -> Any:
    tail, share = _normal_mass(a, b)
    return tail + ax.log(share)


def _truncated_cdf(x: Any, a: Any, b: Any) -> Any:
    tail, share = _normal_mass(a, x)
    return ax.exp(tail - _log_normal_mass(a, b)) * share


def _truncated_logcdf(x: Any, a: Any, b: Any) -> Any:
    sf = _truncated_cdf(-x, -b, -a)
    return ax.where(sf < 0.5, ax.log1p(-sf), _log_normal_mass(a, x) - _log_normal_mass(a, b))


def _at_truncation(power: int, a: Any, b: Any) -> Any:
    """x**power times the density, at `a` less at `b`."""
    mass = _log_normal_mass(a, b)
    low, high = (ax.where(ax.isinf(x), 0.0, x**power * ax.exp(_normal(x) - mass)) for x in (a, b))
    return low - high


truncnorm: Formulas = dict(
    valid=lambda a, b: a < b,
    support=lambda a, b: (a, b),
    logpdf=lambda x, a, b: _normal(x) - _log_normal_mass(a, b),
    cdf=_truncated_cdf,
    logcdf=_truncated_logcdf,
    sf=lambda x, a, b: _truncated_cdf(-x, -b, -a),
    logsf=lambda x, a, b: _truncated_logcdf(-x, -b, -a),
    mean=lambda a, b: _at_truncation(0, a, b),
    var=lambda a, b: 1 + _at_truncation(1, a, b) - _at_truncation(0, a, b) ** 2,
)

gamma: Formulas = dict(
    logpdf=lambda x, a: sp.xlogy(a - 1, x) - x - sp.gammaln(a),
    cdf=lambda x, a: sp.gammainc(a, x),
    sf=lambda x, a: sp.gammaincc(a, x),
    mean=lambda a: a,
    var=lambda a: a,
    entropy=lambda a: a + sp.gammaln(a) + (1 - a) * sp.psi(a),
)
chi2: Formulas = dict(
    logpdf=lambda x, df: gamma["logpdf"](x / 2, df / 2) - LOG_TWO,
    **_changed(gamma, lambda x, df: (x / 2, df / 2)),
    mean=lambda df: df,
    var=lambda df: 2 * df,
    entropy=lambda df: gamma["entropy"](df / 2) + LOG_TWO,
)
invgamma: Formulas = dict(
    logpdf=lambda x, a: ax.where(x > 0, -(a + 1) * ax.log(x) - 1 / x - sp.gammaln(a), -math.inf),
    **_changed(gamma, lambda x, a: (1 / x, a), is_rising=False),
    mean=lambda a: ax.where(a > 1, 1 / (a - 1), math.inf),
    var=lambda a: ax.where(a > 2, 1 / (a - 1) ** 2 / (a - 2), math.inf),
    entropy=lambda a: a + sp.gammaln(a) - (1 + a) * sp.psi(a),
)
beta: Formulas = dict(
    logpdf=lambda x, a, b: sp.xlogy(a - 1, x) + sp.xlog1py(b - 1, -x) - sp.betaln(a, b),
    cdf=lambda x, a, b: sp.betainc(a, b, x),
    sf=lambda x, a, b: sp.betaincc(a, b, x),
    mean=lambda a, b: a / (a + b),
    var=lambda a, b: a * b / (a + b) ** 2 / (a + b + 1),
    entropy=lambda a, b: (
        sp.betaln(a, b) - (a - 1) * sp.psi(a) - (b - 1) * sp.psi(b) + (a + b - 2) * sp.psi(a + b)
    ),
)
f: Formulas = dict(
    logpdf=lambda x, n, m: (
        (n / 2 * ax.log(n / m) - sp.betaln(n / 2, m / 2))
        + (sp.xlogy(n / 2 - 1, x) - (n + m) / 2 * ax.log1p(n / m * x))
    ),
    cdf=lambda x, n, m: sp.betainc(n / 2, m / 2, 1 / (1 + m / n / x)),
    sf=lambda x, n, m: sp.betainc(m / 2, n / 2, 1 / (1 + n / m * x)),
    mean=lambda n, m: ax.where(m > 2, m / (m - 2), math.inf),
    var=lambda n, m: ax.where(m > 4, 2 * (m / (m - 2)) ** 2 * (n + m - 2) / n / (m - 4), math.inf),
)


def _student(x: Any, df: Any) -> Any:
    log = -sp.betaln(df / 2, 0.5) - ax.log(df) / 2 - (df + 1) / 2 * ax.log1p(x * x / df)
    return ax.where(df == math.inf, _normal(x), log)


t: Formulas = dict(
    logpdf=_student,
    **_symmetric(cdf=lambda x, df: sp.stdtr(df, x)),
    mean=lambda df: ax.where(df > 1, 0.0, math.inf),
    var=lambda df: ax.where(df > 2, 1 + 2 / (df - 2), ax.where(df > 1, math.inf, math.nan)),
)
cauchy: Formulas = dict(
    logpdf=lambda x: -LOG_PI - 2 * ax.log(ax.hypot(1, x)),
    **_symmetric(cdf=lambda x: ax.arctan2(1, -x) / math.pi),
)
uniform: Formulas = dict(logpdf=ax.zeros_like, cdf=lambda x: x, sf=lambda x: 1 - x, ppf=lambda q: q)
laplace: Formulas = dict(
    logpdf=lambda x: -abs(x) - LOG_TWO,
    **_symmetric(
        cdf=lambda x: ax.where(x > 0, 1 - ax.exp(-x) / 2, ax.exp(x) / 2),
        logcdf=lambda x: ax.where(x > 0, ax.log1p(-ax.exp(-x) / 2), x - LOG_TWO),
    ),
)
logistic: Formulas = dict(
    logpdf=lambda x: sp.log_expit(x) + sp.log_expit(-x),
    ppf=sp.logit,
    **_symmetric(cdf=sp.expit, logcdf=sp.log_expit),
)
vonmises: Formulas = dict(
    valid=lambda kappa: kappa >= 0,
    logpdf=lambda x, kappa: (
        (-2 * kappa * ax.sin(x / 2) ** 2 - LOG_TWO_PI)
        - ax.where(kappa < 1, ax.log(sp.i0(kappa)) - kappa, ax.log(sp.i0e(kappa)))  # a kink at 0
    ),
)

expon: Formulas = dict(
    logpdf=ax.negative, ppf=lambda q: -ax.log1p(-q), **_from_log("sf", ax.negative)
)
rayleigh: Formulas = dict(
    logpdf=lambda x: ax.where(x < math.inf, ax.log(x) - x * x / 2, -math.inf),
    **_from_log("sf", lambda x: -x * x / 2),
)
weibull_min: Formulas = dict(
    logpdf=lambda x, c: ax.log(c) + sp.xlogy(c - 1, x) - x**c,
    **_from_log("sf", lambda x, c: -(x**c)),
    mean=lambda c: sp.gamma(1 + 1 / c),
    var=lambda c: sp.gamma(1 + 2 / c) - sp.gamma(1 + 1 / c) ** 2,
    entropy=lambda c: ax.euler_gamma * (1 - 1 / c) - ax.log(c) + 1,
)
pareto: Formulas = dict(
    logpdf=lambda x, b: ax.log(b) - (b + 1) * ax.log(x),
    **_from_log("sf", lambda x, b: -b * ax.log(x)),
    mean=lambda b: ax.where(b > 1, b / (b - 1), math.inf),
    var=lambda b: ax.where(b > 2, b / (b - 2) / (b - 1) ** 2, math.inf),
    entropy=lambda b: 1 + 1 / b - ax.log(b),
)
gumbel_r: Formulas = dict(
    logpdf=lambda x: -x - ax.exp(-x), **_from_log("cdf", lambda x: -ax.exp(-x))
)


def _as_gumbel(x: Any, c: Any) -> Any:
    """-log(1 - c * x) / c. Its series keeps the derivatives by `c` at and near zero."""
    u = c * x
    series = x * ax.polyval([1 / k for k in range(10, 0, -1)], u)
    return ax.where(abs(u) < 0.01, series, -ax.log1p(-u) / c)


def _extreme(x: Any, c: Any) -> Any:
    y = _as_gumbel(x, c)
    at_end = ax.where((c == 1) & (x == 1), 0.0, -math.inf)
    return ax.where(ax.isinf(x) | (c * x == 1), at_end, (c - 1) * y - ax.exp(-y))


genextreme: Formulas = dict(
    valid=ax.isfinite,
    support=lambda c: (ax.where(c < 0, 1 / c, -math.inf), ax.where(c > 0, 1 / c, math.inf)),
    logpdf=_extreme,
    **_changed(gumbel_r, lambda x, c: (_as_gumbel(x, c),)),
    entropy=lambda c: ax.euler_gamma * (1 - c) + 1,
)


def _counts(terms: Formula) -> Formulas:
    """For a mass of exp(weight) * p**i * (1 - p)**j, where `terms` gives those four."""

    def logpmf(*args: Any) -> Any:
        weight, p, i, j = terms(*args)
        return weight + sp.xlogy(i, p) + sp.xlog1py(j, -p)

    def pmf(*args: Any) -> Any:
        weight, p, i, j = terms(*args)
        # A factor of zero has a derivative, which its logarithm would lose.
        log = ax.where(p == 0, 0.0, sp.xlogy(i, p)) + ax.where(p == 1, 0.0, sp.xlog1py(j, -p))
        zeros = ax.where(p == 0, p**i, ax.where(p == 1, (1 - p) ** j, 1.0))
        return ax.exp(weight + log) * zeros

    return {"logpmf": logpmf, "pmf": pmf}


def _log_ways(i: Any, j: Any) -> Any:
    return sp.gammaln(i + j + 1) - (sp.gammaln(i + 1) + sp.gammaln(j + 1))


poisson: Formulas = dict(
    valid=lambda mu: mu >= 0,
    **_counts(lambda k, mu: (-mu - sp.gammaln(k + 1), mu, k, 0.0)),
    cdf=lambda k, mu: sp.gammaincc(k + 1, mu),
    sf=lambda k, mu: sp.gammainc(k + 1, mu),
    mean=lambda mu: mu,
    var=lambda mu: mu,
)
binom: Formulas = dict(
    valid=lambda n, p: (n >= 0) & (n == ax.floor(n)) & (p >= 0) & (p <= 1),
    support=lambda n, p: (0.0, n),
    **_counts(lambda k, n, p: (_log_ways(k, n - k), p, k, n - k)),
    cdf=lambda k, n, p: sp.betaincc(k + 1, n - k, p),
    sf=lambda k, n, p: sp.betainc(k + 1, n - k, p),
    mean=lambda n, p: n * p,
    var=lambda n, p: n * p * (1 - p),
)
bernoulli: Formulas = dict(
    valid=lambda p: (p >= 0) & (p <= 1),
    **_counts(lambda k, p: (0.0, p, k, 1 - k)),
    cdf=lambda k, p: 1 - p,
    sf=lambda k, p: p,
    mean=lambda p: p,
    var=lambda p: p * (1 - p),
    entropy=lambda p: sp.entr(p) + sp.entr(1 - p),
)
nbinom: Formulas = dict(
    valid=lambda n, p: (n > 0) & (p > 0) & (p <= 1),
    **_counts(lambda k, n, p: (_log_ways(k, n - 1), p, n, k)),
    cdf=lambda k, n, p: sp.betainc(n, k + 1, p),
    sf=lambda k, n, p: sp.betaincc(n, k + 1, p),
    mean=lambda n, p: n * (1 - p) / p,
    var=lambda n, p: n * (1 - p) / p**2,
)
geom: Formulas = dict(
    valid=lambda p: (p > 0) & (p <= 1),
    **_counts(lambda k, p: (0.0, p, 1.0, k - 1)),
    cdf=lambda k, p: ax.where(p == 1, 1 - (1 - p) ** k, -ax.expm1(k * ax.log1p(-p))),
    sf=lambda k, p: ax.where(p == 1, (1 - p) ** k, ax.exp(k * ax.log1p(-p))),
    logsf=lambda k, p: k * ax.log1p(-p),
    mean=lambda p: 1 / p,
    var=lambda p: (1 - p) / p**2,
)

CONTINUOUS = """beta cauchy chi2 expon f gamma genextreme gumbel_r halfnorm invgamma invgauss
laplace logistic lognorm norm pareto rayleigh skewnorm t truncnorm uniform vonmises
weibull_min""".split()
DISCRETE = "bernoulli binom geom nbinom poisson".split()
UNDERFLOWING = ("laplace", "pareto")
"""SciPy takes their logarithms last, so those are -inf in the far tails."""
