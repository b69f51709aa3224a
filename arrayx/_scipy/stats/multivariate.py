"""The distributions of vectors. Each class stands in for a frozen one, and serves every call."""

from __future__ import annotations

import functools
import inspect
import math
from typing import Any

import numpy
from scipy import stats

import arrayx as ax
from arrayx import special as sp
from arrayx_grad.implicit import change_in, with_slopes
from arrayx_grad.scipy_rules.constants import StandIn, is_differentiated, plain
from arrayx_grad.scipy_rules.distributions import bivariate_slopes
from arrayx_signatures.core.refusals import refused_by
from arrayx_signatures.core.rewriting._detours import routed

from ..._scaled_draws import method
from ..twins import NoRule, twin
from .formulas import LOG_TWO_PI
from .samples import real, with_nan_slopes

_PLANAR = "In 1 or 2 dimensions. The covariance must stay symmetric, and not be singular."


class _Frozen(StandIn):
    """SciPy's frozen form checks the parameters, and has the attributes that are constants."""

    name: str
    _scipys: Any

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") or not hasattr(self._scipys, attribute):
            raise AttributeError(f"{self.name} has no attribute {attribute!r}")
        if attribute not in "allow_singular d dim n neff random_state weights".split():
            raise refused_by(f"scipy.stats.{self.name}.{attribute}")
        return getattr(self._scipys, attribute)

    def _plain(self) -> Any:
        return self._scipys


def _beside(x: Any, parameter: Any) -> Any:
    """On the device of a frozen distribution's parameter, unless that is the CPU."""
    return real(ax.asarray(x, device=None if parameter.device == "cpu" else parameter.device))


class MultivariateNormal(_Frozen):
    name = "multivariate_normal"

    def __init__(
        self, mean: Any = None, cov: Any = 1, allow_singular: bool = False, seed: Any = None
    ) -> None:
        self._scipys = stats.multivariate_normal(*plain((mean, cov)), allow_singular, seed)
        dim, self._is_matrix = self._scipys.dim, not isinstance(cov, stats.Covariance)
        self.mean = ax.zeros(dim) + (0.0 if mean is None else real(mean).ravel())
        self.cov, self._factor = self._scipys.cov, None
        if is_differentiated(cov):
            if self._scipys.cov_object.rank < dim:
                raise refused_by("scipy.stats.multivariate_normal with a singular covariance")
            cov = real(cov)
            self.cov = cov.reshape(dim, dim) if cov.size == dim * dim else cov * ax.eye(dim)
            self._factor = ax.linalg.cholesky(self.cov)

    @classmethod
    def of(cls, frozen: Any) -> MultivariateNormal:
        self = object.__new__(cls)
        vars(self).update(_scipys=frozen, mean=frozen.mean, cov=frozen.cov, _factor=None)
        return self

    def _log_peak(self) -> Any:
        cov = self._scipys.cov_object
        log_det = (
            cov.log_pdet if self._factor is None else 2 * ax.log(self._factor.diagonal()).sum()
        )
        return -(cov.rank * LOG_TWO_PI + log_det) / 2

    def logpdf(self, x: Any) -> Any:
        x, cov = _beside(x, self.mean), self._scipys.cov_object
        offset = (x[..., None] if self.dim == 1 and x.ndim < 2 else x) - self.mean
        # A matrix product would spread the NaN of one point at infinity to every gradient.
        is_finite = ax.isfinite(offset).all(-1)
        near = ax.where(is_finite[..., None], offset, 0.0)
        identity = numpy.eye(self.dim)
        if self._factor is None:
            whiten = _beside(cov.whiten(identity), offset)
        else:
            whiten = ax.linalg.solve_triangular(self._factor, identity, lower=True).T
        white = near @ whiten
        log_peak = self._log_peak()
        log = log_peak - (white * white).sum(-1) / 2
        far = ax.stop_gradient(offset) @ ax.stop_gradient(whiten)
        log = ax.where(is_finite, log, -(far * far).sum(-1))
        if cov.rank < self.dim:
            log = ax.where(
                self._scipys.logpdf(plain(x)).reshape(log.shape) == -math.inf, -math.inf, log
            )
        return with_nan_slopes(log, log_peak, offset.sum(-1)).squeeze()[()]

    def pdf(self, x: Any) -> Any:
        return ax.exp(self.logpdf(x))

    def cdf(self, x: Any, *, lower_limit: Any = None, **accuracy: Any) -> Any:
        if self.dim > 2 or self._scipys.cov_object.rank < self.dim:
            option = "more than 2 dimensions" if self.dim > 2 else "a singular covariance"
            raise refused_by(f"scipy.stats.multivariate_normal.cdf with {option}")
        scipys = self._scipys
        scale = numpy.sqrt(scipys.cov.diagonal().prod())
        if abs(scipys.cov - scipys.cov.T).max() > 1e-6 * scale:  # SciPy reads only one triangle
            raise refused_by("scipy.stats.multivariate_normal.cdf with an asymmetric covariance")
        unfrozen = functools.partial(
            stats.multivariate_normal.cdf, mean=scipys.mean, cov=scipys.cov
        )
        cdf = unfrozen if accuracy else scipys.cdf  # which has its own accuracy and seed
        value = cdf(plain(x), lower_limit=plain(lower_limit), **accuracy)
        x = _beside(x, self.mean)
        cov = _beside(self.cov, x)
        spread = ax.sqrt(cov.diagonal())

        def standard(end: Any) -> Any:  # the tail beyond 40 underflows, and so do its slopes
            offset = end - self.mean
            return ax.where(ax.isinf(offset), 40 * ax.sign(offset), offset / spread)

        x = x[..., None] if self.dim == 1 and x.ndim < 2 else x
        ends = [(1, standard(x))]
        if lower_limit is not None:
            ends.append((-1, standard(_beside(lower_limit, x))))
        if self.dim == 1:
            return with_slopes(value, sum(sign * sp.ndtr(z) for sign, z in ends))[()]
        rho = (cov[0, 1] + cov[1, 0]) / 2 / spread.prod()
        corners = (
            a * b * bivariate_slopes(h[..., 0], k[..., 1], rho) for a, h in ends for b, k in ends
        )
        return with_slopes(value, sum(corners))[()]

    def entropy(self) -> Any:
        return self._scipys.cov_object.rank / 2 - self._log_peak()

    def rvs(self, size: Any = 1, random_state: Any = None) -> Any:
        if not self._is_matrix:
            raise refused_by("scipy.stats.multivariate_normal.rvs with a Covariance")
        source = self.random_state if random_state is None else random_state
        if not isinstance(source, numpy.random.Generator | numpy.random.RandomState):
            source = numpy.random.RandomState(source)
        draw = method(source, "multivariate_normal")
        return draw(source, self.mean, self.cov, size).squeeze()[()]


class Dirichlet(_Frozen):
    name = "dirichlet"

    def __init__(self, alpha: Any, seed: Any = None) -> None:
        self._scipys, self.alpha = stats.dirichlet(plain(alpha), seed), real(alpha)

    @classmethod
    def of(cls, frozen: Any) -> Dirichlet:
        return cls(frozen.alpha)

    def _log_beta(self) -> Any:
        return sp.gammaln(self.alpha).sum() - sp.gammaln(self.alpha.sum())

    def logpdf(self, x: Any) -> Any:
        x = _beside(x, self.alpha)
        self._scipys.logpdf(plain(x))  # for its errors
        if len(x) < len(self.alpha):
            x = ax.concatenate([x, 1 - x.sum(0, keepdims=True)])
        return (sp.xlogy(self.alpha - 1, x.T).T.sum(0) - self._log_beta()).squeeze()[()]

    def pdf(self, x: Any) -> Any:
        return ax.exp(self.logpdf(x))

    def mean(self) -> Any:
        return (self.alpha / self.alpha.sum()).squeeze()[()]

    def var(self) -> Any:
        return self.mean() * (1 - self.mean()) / (self.alpha.sum() + 1)

    def entropy(self) -> Any:
        alpha = self.alpha
        return self._log_beta() - (alpha - 1) @ (sp.psi(alpha) - sp.psi(alpha.sum()))


class Multinomial(_Frozen):
    name = "multinomial"

    def __init__(self, n: Any, p: Any, seed: Any = None) -> None:
        self._scipys, p = stats.multinomial(*plain((n, p)), seed), real(p)
        # Some versions replace the last probability, always or if the sum is not 1.
        rest = ax.concatenate([p[..., :-1], 1 - p[..., :-1].sum(-1, keepdims=True)], -1)
        self.p = ax.where(p == self._scipys.p, p, rest)

    def logpmf(self, x: Any) -> Any:
        x = plain(x)
        scipys, log = self._scipys.logpmf(x), sp.xlogy(x, self.p).sum(-1)
        change = ax.where(numpy.isfinite(scipys), change_in(log), 0.0)
        return with_nan_slopes(scipys + change, log)

    def pmf(self, x: Any) -> Any:
        if is_differentiated(self.p) and (self.p == 0).any():  # the logarithm would lose a slope
            raise refused_by("scipy.stats.multinomial.pmf with a probability of zero")
        return ax.exp(self.logpmf(x))


def _declare(kind: Any, methods: str, limits: str, frozen: Any = None) -> None:
    owner, parameters = type(getattr(stats, kind.name)), inspect.signature(kind).parameters

    def freeze(scipys: Any, **given: Any) -> Any:
        if unknown := given.keys() - parameters.keys():
            raise NoRule(min(unknown))
        return kind(**given)

    def unfrozen(name: str, scipys: Any, **given: Any) -> Any:
        own = {key: given.pop(key) for key in given.keys() - parameters.keys()}
        if name == "rvs":  # which takes neither of these
            given |= {"allow_singular": True, "seed": scipys.random_state}
        return getattr(kind(**given), name)(**own)

    def of_frozen(name: str, scipys: Any, x: Any, **options: Any) -> Any:
        return getattr(kind.of(scipys), name)(x, **options)

    twin(f"stats.{kind.name}.__call__", limits=limits, owner=owner)(freeze)
    for name in methods.split():
        declare = functools.partial(twin, limits=_PLANAR if name == "cdf" else limits)
        declare(f"stats.{kind.name}.{name}", owner=owner)(functools.partial(unfrozen, name))
        if name.endswith(("pdf", "cdf")):
            its_twin = functools.partial(of_frozen, name)
            declare(f"stats.{kind.name}_frozen.{name}", owner=type(frozen))(its_twin)


_declare(
    MultivariateNormal,
    "logpdf pdf cdf entropy rvs",
    "A singular covariance must be a constant. Only its lower triangle is read, as in SciPy.",
    stats.multivariate_normal(),
)
_declare(Dirichlet, "logpdf pdf mean var entropy", "", stats.dirichlet([1, 1]))
_declare(Multinomial, "logpmf pmf", "By `p`. In `pmf` no probability may be zero.")


class Estimate(_Frozen):
    name = "gaussian_kde"

    def __init__(self, dataset: Any, bw_method: Any = None, weights: Any = None) -> None:
        if callable(bw_method) or is_differentiated(weights):
            raise NoRule("a callable bw_method" if callable(bw_method) else "weights")
        self._scipys = stats.gaussian_kde(*plain((dataset, bw_method, weights)))
        self.dataset = ax.atleast_2d(real(dataset))
        self.factor = bw_method if is_differentiated(bw_method) else self._scipys.factor
        self.covariance = (
            ax.atleast_2d(ax.cov(self.dataset, aweights=self.weights)) * self.factor**2
        )

    @classmethod
    def of(cls, kde: Any) -> Estimate:
        self = object.__new__(cls)
        vars(self).update(_scipys=kde, dataset=kde.dataset, covariance=kde.covariance)
        return self

    def logpdf(self, x: Any) -> Any:
        x = ax.atleast_2d(_beside(x, self.dataset))
        if x.shape == (1, self.d):
            x = x.T
        if x.ndim != 2 or len(x) != self.d:
            self._scipys.logpdf(plain(x))  # for its error
        whiten = ax.linalg.inv(ax.linalg.cholesky(self.covariance))
        offsets = (whiten @ x)[:, :, None] - (whiten @ self.dataset)[:, None]
        log_peak = ax.log(whiten.diagonal()).sum() - self.d * LOG_TWO_PI / 2
        return sp.logsumexp(-(offsets * offsets).sum(0) / 2, -1, self.weights) + log_peak

    def evaluate(self, points: Any) -> Any:
        return ax.exp(self.logpdf(points))

    __call__ = pdf = evaluate


_kde = functools.partial(twin, limits="By the points, the data and the bandwidth, but no weights.")
_kde("stats.gaussian_kde")(Estimate)
_kde("stats.gaussian_kde.logpdf")(lambda kde, x: Estimate.of(kde).logpdf(x))
_kde("stats.gaussian_kde.evaluate")(lambda kde, points: Estimate.of(kde)(points))
_kde("stats.gaussian_kde.pdf")(lambda kde, x: routed(kde.evaluate)(x))  # a subclass's, perhaps
