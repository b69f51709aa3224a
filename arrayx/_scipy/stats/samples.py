"""Statistics of data."""

from __future__ import annotations

import math
from typing import Any

import numpy
from scipy import stats

import arrayx as ax
from arrayx import special as sp
from arrayx_grad.scipy_rules.constants import plain
from arrayx_signatures.core._native import is_cheap_to_read
from arrayx_signatures.core.interop.duck_arrays import is_duck

from ..twins import NoRule, twin

_COMPLETE = "Only for real numbers with no mask, and the default `nan_policy`."


def real(x: Any) -> Any:
    """In double precision, as SciPy's distributions compute. A 0-d array becomes a scalar."""
    x = ax.asarray(x)
    if x.dtype.kind == "c":
        raise NoRule("complex numbers")
    x = x.astype(float, copy=False)
    return x[()] if x.ndim == 0 else x


def with_nan_slopes(result: Any, *operands: Any) -> Any:
    """Where `result` is NaN, so are its derivatives of every order by these.

    A NaN that `where` put there would have none, and an optimiser would take that for a minimum.
    """
    is_nan = ax.isnan(result)
    if not is_cheap_to_read(is_nan) or is_nan.any():
        nans = (math.nan * ax.where(is_nan, each, 0) for each in operands)
        result = ax.where(is_nan, ax.exp(sum(nans)), result)
    return result[()]


def _sample(x: Any) -> Any:
    if isinstance(x, numpy.ma.MaskedArray) or (is_duck(x) and hasattr(x, "filled")):
        raise NoRule("a masked array")
    x = ax.atleast_1d(ax.asarray(x))
    return x if x.dtype.kind == "f" else real(x)


def _deviations(a: Any, axis: Any) -> Any:
    """From the mean. They are NaN where all that is left is rounding."""
    mean = a.mean(axis, keepdims=True)
    is_flat = a.std(axis, keepdims=True) <= abs(mean) * ax.finfo(a.dtype).eps
    return with_nan_slopes(ax.where(is_flat, math.nan, a - mean), a)


def _count(a: Any, axis: Any) -> int:
    return int(a.size if axis is None else numpy.prod(numpy.take(a.shape, axis)))


@twin("stats.zscore", limits=_COMPLETE)
def zscore(a: Any, axis: Any, ddof: int) -> Any:
    a = _sample(a)
    return _deviations(a, axis) / a.std(axis, ddof=ddof, keepdims=True)


@twin("stats.sem", limits=_COMPLETE)
def sem(a: Any, axis: Any, ddof: int, keepdims: bool = False) -> Any:
    a = _sample(a)
    return a.std(axis, ddof=ddof, keepdims=keepdims) / math.sqrt(_count(a, axis))


def _standard_moment(a: Any, order: int, axis: Any, keepdims: bool) -> tuple[Any, int]:
    x = _deviations(_sample(a), axis)
    moment, variance = ((x**k).mean(axis, keepdims=keepdims) for k in (order, 2))
    return moment / variance ** (order / 2), _count(x, axis)


@twin("stats.skew", limits=_COMPLETE)
def skew(a: Any, axis: Any, bias: bool, keepdims: bool = False) -> Any:
    g, n = _standard_moment(a, 3, axis, keepdims)
    return g if bias or n <= 2 else g * (math.sqrt(n * (n - 1)) / (n - 2))


@twin("stats.kurtosis", limits=_COMPLETE)
def kurtosis(a: Any, axis: Any, fisher: bool, bias: bool, keepdims: bool = False) -> Any:
    g, n = _standard_moment(a, 4, axis, keepdims)
    if not bias and n > 3:
        g = ((n + 1) * (g - 3) + 6) * ((n - 1) / (n - 2) / (n - 3)) + 3
    return g - 3 if fisher else g


@twin("stats.gmean", limits=_COMPLETE)
def gmean(a: Any, axis: Any, weights: Any, keepdims: bool = False) -> Any:
    with numpy.errstate(divide="ignore"):
        logs = ax.log(_sample(a))
    if weights is not None:
        logs, weights = ax.broadcast_arrays(logs, _sample(weights))
    return ax.exp(ax.average(logs, axis, weights, keepdims=keepdims))


@twin("stats.entropy", limits=_COMPLETE)
def entropy(pk: Any, qk: Any, base: Any, axis: Any, keepdims: bool = False) -> Any:
    if base is not None and base <= 0:
        stats.entropy([1.0], base=plain(base))  # for its error
    given = ax.broadcast_arrays(*(_sample(x) for x in (pk, qk) if x is not None))
    shares = [x / x.sum(axis, keepdims=True) for x in given]
    total = (sp.entr if qk is None else sp.rel_entr)(*shares).sum(axis, keepdims=keepdims)
    return total if base is None else total / ax.log(base).astype(total.dtype)


def _like(result: Any, *fields: Any, **others: Any) -> Any:
    """One of SciPy's tuples of results, with these values."""
    ours = tuple.__new__(type(result), fields)
    vars(ours).update(vars(result), **dict(zip(result._fields, fields, strict=True)), **others)
    return ours


def _correlation(x: Any, y: Any, axis: Any, alternative: str, scipys: Any) -> tuple[Any, Any]:
    """Pearson's r, and the chance of one so extreme between unrelated normal samples."""
    x, y = (_deviations(each, axis) for each in ax.broadcast_arrays(x, y))
    half = _count(x, axis) / 2 - 1
    x, y = (each / ax.linalg.vector_norm(each, axis=axis, keepdims=True) for each in (x, y))
    r = (x * y).sum(axis)
    r = r + ax.stop_gradient(ax.clip(r, -1, 1) - r)  # rounding may take it just outside
    if half <= 0:  # two points are always on a line
        return ax.round(r), scipys.pvalue
    edge = {"less": r, "greater": -r, "two-sided": -abs(r)}[alternative]
    return r, sp.betainc(half, half, (1 + edge) / 2) * (2 if alternative == "two-sided" else 1)


@twin("stats.pearsonr", limits=_COMPLETE)
def pearsonr(x: Any, y: Any, alternative: str, axis: Any) -> Any:
    x, y = _sample(x), _sample(y)
    scipys = stats.pearsonr(plain(x), plain(y), alternative=alternative, axis=axis)
    r, p = _correlation(x, y, axis, alternative, scipys)
    return _like(scipys, r, p, correlation=r)


@twin("stats.linregress", limits=_COMPLETE)
def linregress(x: Any, y: Any, alternative: str) -> Any:
    if y is None or ax.ndim(x) != 1 or ax.ndim(y) != 1:
        raise NoRule("anything but two vectors")
    x, y = _sample(x), _sample(y)
    scipys = stats.linregress(plain(x), plain(y), alternative)
    x, y = real(x), real(y)
    r, p = _correlation(x, y, 0, alternative, scipys)
    across, up = x - x.mean(), y - y.mean()
    slope = across @ up / (across @ across)
    error = scipys.stderr
    if len(x) > 2:
        error = ax.linalg.norm(up - slope * across) / ax.sqrt((len(x) - 2) * (across @ across))
    intercept, its_error = y.mean() - slope * x.mean(), error * ax.sqrt(ax.mean(x * x))
    return _like(scipys, slope, intercept, r, p, error, intercept_stderr=its_error)
