"""The methods that SciPy's distributions of one variable share."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy
from scipy import stats

import arrayx as ax
from arrayx_grad.implicit import follow_root
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_signatures.core._native import announce_side_effect
from arrayx_signatures.table.primitives import unscale

from ..namespace import with_twin_methods
from ..twins import NoRule, by_name, twin
from . import formulas
from .samples import real, with_nan_slopes

_NAMES = {type(getattr(stats, name)): name for name in formulas.CONTINUOUS + formulas.DISCRETE}


def _parameters(scipys: Any) -> inspect.Signature:
    return _signature(scipys.shapes or "", isinstance(scipys, stats.rv_discrete))


@functools.cache
def _signature(shapes: str, is_discrete: bool) -> inspect.Signature:
    parameter = functools.partial(inspect.Parameter, kind=inspect.Parameter.POSITIONAL_OR_KEYWORD)
    placing = [parameter("loc", default=0.0), parameter("scale", default=1.0)][: 2 - is_discrete]
    return inspect.Signature([*map(parameter, shapes.replace(",", " ").split()), *placing])


class Distribution:
    """One of SciPy's, with its parameters. The public methods are SciPy's too."""

    def __init__(self, scipys: Any, /, *args: Any, **kwargs: Any) -> None:
        kind: type = type(scipys)
        base: Any = kind.__base__
        if base in _NAMES and kind is with_twin_methods(base):  # as in `arrayx.scipy.stats`
            kind = base
        if kind not in _NAMES:
            raise NoRule(f"the distribution {kind.__name__.removesuffix('_gen')}")
        self.scipys, self.name = scipys, _NAMES[kind]
        self.formulas: formulas.Formulas = getattr(formulas, self.name)
        self.is_discrete = isinstance(scipys, stats.rv_discrete)
        given = _parameters(scipys).bind(*args, **kwargs)
        given.apply_defaults()
        *self.shapes, self.loc, self.scale = map(real, given.args + (1.0,) * self.is_discrete)

        if "valid" in self.formulas:
            conditions = [self.formulas["valid"](*self.shapes)]
        else:
            conditions = [shape > 0 for shape in self.shapes]
        self.is_valid = functools.reduce(ax.logical_and, conditions, self.scale > 0)
        if self.name == "binom":  # it has no value between whole numbers of trials
            self.shapes[0] = ax.floor(self.shapes[0])
        self.ends = (
            self._standard("support") if "support" in self.formulas else (scipys.a, scipys.b)
        )

    def _standard(self, name: str, *x: Any) -> Any:
        if name in self.formulas:
            return self.formulas[name](*x, *self.shapes)
        if name == "pdf":
            return ax.exp(self._standard("logpdf", *x))
        if name in ("logcdf", "logsf"):
            cdf, sf = self._standard("cdf", *x), self._standard("sf", *x)
            return formulas.log_of_tail(*((cdf, sf) if name == "logcdf" else (sf, cdf)))
        raise NoRule(f"the distribution {self.name}")

    def _by_scipy(self, name: str, *args: Any, **options: Any) -> Any:
        """For loc 0 and scale 1, as a constant."""
        return real(getattr(self.scipys, name)(*plain(args), *plain(self.shapes), **options))

    def _checked(self, result: Any, x: Any = 0.0, name: str = "") -> Any:
        """NaN for bad parameters or `x`. An infinite result or `x` adds nothing to a gradient."""
        result = ax.where(ax.isfinite(result) & ax.isfinite(x), result, ax.stop_gradient(result))
        if "log" in name and self.name in formulas.UNDERFLOWING:  # the slope stays the true one
            result = result + ax.where(ax.exp(result) == 0, -math.inf, 0.0)
        result = ax.where(self.is_valid & (x == x), result, self.scipys.badvalue)
        return with_nan_slopes(result, self.loc, self.scale, *self.shapes, x)

    def _density(self, name: str, x: Any) -> Any:
        z, (low, high) = (real(x) - self.loc) / self.scale, self.ends
        is_inside = (low <= z) & (z <= high)
        if self.is_discrete:
            is_inside = is_inside & (ax.floor(z) == z)
        result = self._standard(name, ax.floor(z) if self.is_discrete else z)
        result = result - ax.log(self.scale) if "log" in name else result / self.scale
        outside = -math.inf if "log" in name else 0.0
        return self._checked(ax.where(is_inside, result, outside), z, name)

    def _tail(self, name: str, x: Any) -> Any:
        z, (low, high) = (real(x) - self.loc) / self.scale, self.ends
        is_below, is_above = z < low if self.is_discrete else z <= low, z >= high
        inner = ax.where(is_below | is_above, 0.5, z)
        result = self._standard(name, ax.floor(inner) if self.is_discrete else inner)
        none, whole = (-math.inf, 0.0) if "log" in name else (0.0, 1.0)
        below, above = (none, whole) if "cdf" in name else (whole, none)
        return self._checked(ax.where(is_below, below, ax.where(is_above, above, result)), z, name)

    def _quantile(self, name: str, q: Any) -> Any:
        q = real(q)
        if name in self.formulas:
            z = ax.where((q >= 0) & (q <= 1), self._standard(name, q), math.nan)
        else:
            z = self._by_scipy(name, q)
            if not self.is_discrete and is_differentiated((q, self.shapes)):
                z = self._as_root(z, q, is_upper=name == "isf")
        return self._checked(z * self.scale + self.loc, q)

    def _as_root(self, z: Any, q: Any, is_upper: bool) -> Any:
        """SciPy's quantile `z`, with the derivatives that keep `q` in its tail."""
        density, (low, high) = ax.stop_gradient(self._standard("pdf", z)), self.ends
        is_left = q > 0.5 if is_upper else q < 0.5

        def excess(z: Any) -> Any:  # up to a constant; the smaller tail has the better derivatives
            tail = ax.where(is_left, self._standard("cdf", z), -self._standard("sf", z))
            return tail + q if is_upper else tail - q

        def step(change: Any) -> Any:
            return ax.where(ax.isfinite(z) & ax.isfinite(change), unscale(change, density), 0.0)

        z = ax.where(z == low, low, ax.where(z == high, high, z))  # they may be tracked
        return follow_root(excess, z, step)

    def _summary(self, name: str, **options: Any) -> Any:
        if not is_differentiated(self.shapes):
            return self._by_scipy(name, **options)
        if name not in self.formulas:
            raise NoRule(f"a shape parameter of {self.name}")
        return self._standard(name)

    pdf = functools.partialmethod(_density, "pdf")
    logpdf = functools.partialmethod(_density, "logpdf")
    pmf = functools.partialmethod(_density, "pmf")
    logpmf = functools.partialmethod(_density, "logpmf")
    cdf = functools.partialmethod(_tail, "cdf")
    logcdf = functools.partialmethod(_tail, "logcdf")
    sf = functools.partialmethod(_tail, "sf")
    logsf = functools.partialmethod(_tail, "logsf")
    ppf = functools.partialmethod(_quantile, "ppf")
    isf = functools.partialmethod(_quantile, "isf")

    def median(self) -> Any:
        return self.ppf(0.5)

    def interval(self, confidence: Any) -> Any:
        confidence = real(confidence)
        if ax.any((confidence > 1) | (confidence < 0)):
            self._by_scipy("interval", confidence)  # for its error
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def support(self) -> Any:
        return tuple(self._checked(end * self.scale + self.loc) for end in self.ends)

    def mean(self) -> Any:
        return self._checked(self._summary("mean") * self.scale + self.loc)

    def var(self) -> Any:
        return self._checked(self._summary("var") * self.scale * self.scale, self.loc)

    def std(self) -> Any:
        return self._checked(ax.sqrt(self._summary("var")) * self.scale, self.loc)

    def entropy(self) -> Any:
        return self._checked(self._summary("entropy") + ax.log(self.scale), self.loc)

    def stats(self, moments: str = "mv") -> Any:
        found = [self.mean() if "m" in moments else None, self.var() if "v" in moments else None]
        for each in filter(moments.__contains__, "sk"):
            found.append(self._checked(self._summary("stats", moments=each), self.loc))
        found = [each for each in found if each is not None]
        return found[0] if len(found) == 1 else tuple(found)

    def rvs(self, size: Any = None, random_state: Any = None) -> Any:
        if self.is_discrete or self.name == "vonmises":
            raise NoRule(f"the distribution {self.name}")
        if is_differentiated(self.shapes):
            raise NoRule(f"a shape parameter of {self.name}")
        scale = plain(self.scale)
        if is_differentiated(self.scale) and not scale.any():  # SciPy would draw nothing
            raise NoRule("a scale of zero")
        unit = numpy.where((scale >= 0) & scale.any(), 1.0, scale)
        announce_side_effect()
        options = {"loc": numpy.zeros(self.loc.shape), "size": size, "random_state": random_state}
        return self._by_scipy("rvs", scale=unit, **options) * self.scale + self.loc


def _declare(owner: str, name: str, limits: str, points: int = 0, *options: str) -> None:
    """`points` counts the arguments that come before the parameters, and `options` come after."""
    signature = inspect.signature(getattr(getattr(stats, owner), name))

    @twin(f"stats.{owner}.{name}", limits=limits)
    def method(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs)
        (scipys, *rest), keywords = given.args, given.kwargs
        chosen = {key: keywords.pop(key) for key in options if key in keywords}
        if options and len(rest) > len(_parameters(scipys).parameters):
            chosen[options[0]] = rest.pop()
        with numpy.errstate(all="ignore"):
            ours = Distribution(scipys, *rest[points:], **keywords)
            return getattr(ours, name)(*rest[:points], **chosen)


def _listed(names: list[str]) -> str:
    return "Only " + ", ".join(f"`{name}`" for name in names) + "."


_CONTINUOUS = _listed(formulas.CONTINUOUS) + " `vonmises` has only its density."
_DISCRETE = _listed(formulas.DISCRETE) + " A count or a quantile has derivative 0."
_UNSHAPED = ", ".join(
    f"`{name}`"
    for name in sorted(_NAMES.values())
    if getattr(stats, name).numargs and "entropy" not in getattr(formulas, name)
)
_SHARED = "For the distributions that have `pdf` or `pmf`."

for _name in "cdf logcdf sf logsf ppf isf".split():
    _declare("rv_continuous", _name, _CONTINUOUS, 1)
    _declare("rv_discrete", _name, _DISCRETE, 1)
for _prefix in "", "log":
    _declare("rv_continuous", f"{_prefix}pdf", _CONTINUOUS, 1)
    _declare("rv_discrete", f"{_prefix}pmf", _DISCRETE, 1)
for _owner in "rv_discrete", "rv_continuous":  # they share these until SciPy 1.18
    _declare(_owner, "interval", _SHARED, 1)
    for _name in "median", "support":
        _declare(_owner, _name, _SHARED)
    for _name in "mean", "var", "std":
        _declare(_owner, _name, f"{_SHARED} Not by the shape of `genextreme` or `vonmises`.")
    _declare(_owner, "entropy", f"{_SHARED} Not by the shapes of {_UNSHAPED}.")
    _declare(_owner, "stats", f"{_SHARED} Skew and kurtosis need constant shapes.", 0, "moments")
_DRAWS = "By `loc` and `scale`, for the continuous distributions that have `cdf`."
_declare("rv_continuous", "rvs", _DRAWS, 0, "size", "random_state")


@twin("stats.rv_continuous.nnlf", limits=_SHARED)
def nnlf(scipys: Any, theta: Any, x: Any) -> Any:
    if len(theta) < scipys.numargs + (1 if isinstance(scipys, stats.rv_discrete) else 2):
        scipys.nnlf(plain(theta), plain(x))  # for its error
    with numpy.errstate(all="ignore"):
        ours = Distribution(scipys, *theta)
        logs = ours.logpmf(x) if ours.is_discrete else ours.logpdf(x)
        return ax.where(ours.is_valid & ax.all(logs > -math.inf), -logs.sum(0), math.inf)[()]


@twin("stats.rv_continuous.__call__", "stats.rv_continuous.freeze", limits=_SHARED)
def freeze(scipys: Any, /, *args: Any, **kwargs: Any) -> Any:
    """SciPy's frozen form holds the parameters as they are, and hands them to its `dist`."""
    frozen = by_name["stats.rv_continuous.freeze"].original(scipys, *args, **kwargs)
    frozen.dist.__class__ = with_twin_methods(scipys.__class__) or type(scipys)
    return frozen


def _of_frozen(name: str) -> Callable[..., Any]:
    def method(frozen: Any, /, *args: Any, **kwargs: Any) -> Any:
        owner = "rv_discrete" if isinstance(frozen.dist, stats.rv_discrete) else "rv_continuous"
        unfrozen = getattr(with_twin_methods(getattr(stats, owner)), name)
        return unfrozen(frozen.dist, *args, *kwargs.values(), *frozen.args, **frozen.kwds)

    return method


for _model, _names in (
    (stats.norm(), "pdf logpdf cdf logcdf sf logsf ppf isf interval"),
    (stats.poisson(1), "pmf logpmf"),
):
    for _name in _names.split():
        twin(f"stats.rv_frozen.{_name}", limits=_SHARED, owner=type(_model))(_of_frozen(_name))
