"""Twins of `scipy.spatial.distance`."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy
from scipy.spatial import distance

import arrayx as ax
from arrayx_grad.scipy_rules.constants import holds, is_differentiated, plain
from arrayx_signatures.core._native import is_cheap_to_read, is_special
from arrayx_signatures.core.rewriting._detours import routed

from . import metrics
from .twins import NoRule, twin

COINCIDENT = "Where two points coincide, every derivative of a distance that has a kink there is 0."
_PAIRS = f"{COINCIDENT} Not `out`, nor the metrics that count, such as `hamming`."

_ALIASES = {
    "braycurtis": "",
    "canberra": "",
    "chebyshev": "chebychev cheby cheb ch",
    "cityblock": "cblock cb c",
    "correlation": "co",
    "cosine": "cos",
    "euclidean": "euclid eu e",
    "jensenshannon": "js",
    "mahalanobis": "mahal mah",
    "minkowski": "mi m pnorm",
    "seuclidean": "se s",
    "sqeuclidean": "sqe sqeuclid",
}
_NAMES = {alias: name for name, others in _ALIASES.items() for alias in (name, *others.split())}


def coordinates(x: Any, dtype: Any = None) -> Any:
    x = ax.asarray(x)
    if x.dtype.kind == "c":
        raise NoRule("complex coordinates")
    return ax.asarray(x, dtype if x.dtype.kind == "f" else float)


def _declare(name: str) -> None:
    @twin(f"spatial.distance.{name}", limits=COINCIDENT)
    def between(u: Any, v: Any, **options: Any) -> Any:
        u, v = coordinates(u), coordinates(v)
        if not u.ndim == v.ndim == 1:  # SciPy's error, unless this version takes stacks
            getattr(distance, name)(numpy.ones(u.shape), numpy.ones(v.shape), **plain(options))
        return getattr(metrics, name)(u, v, **options)


for _name in _ALIASES.keys() - {"jensenshannon"}:
    _declare(_name)


@twin("spatial.distance.jensenshannon", limits=COINCIDENT)
def jensenshannon(p: Any, q: Any, base: Any, axis: int, keepdims: bool) -> Any:
    result = metrics.jensenshannon(coordinates(p), coordinates(q), base, axis)
    return ax.expand_dims(result, axis) if keepdims else result


@twin("spatial.distance.directed_hausdorff", limits=COINCIDENT)
def directed_hausdorff(u: Any, v: Any, **options: Any) -> Any:
    u, v = coordinates(u, float), coordinates(v, float)
    _, i, j = distance.directed_hausdorff(plain(u), plain(v), **options)
    return metrics.euclidean(u[i], v[j]), i, j


@twin("spatial.distance.cdist", limits=_PAIRS, calls_back=True)
def cdist(XA: Any, XB: Any, metric: Any, **options: Any) -> Any:
    return _pairwise(distance.cdist, (XA, XB), metric, options)


@twin("spatial.distance.pdist", limits=_PAIRS, calls_back=True)
def pdist(X: Any, metric: Any, **options: Any) -> Any:
    return _pairwise(distance.pdist, (X,), metric, options)


def _pairwise(original: Callable[..., Any], sets: Any, metric: Any, options: Any) -> Any:
    label = getattr(metric, "__name__", "")
    if label in _ALIASES and metric is getattr(distance, label):
        metric = label
    name = _NAMES.get(metric.lower()) if isinstance(metric, str) else None
    is_covered = (name or callable(metric)) and "out" not in options
    if not holds(is_special, (sets, options)) and (name or not is_covered):
        return original(*sets, metric, **options)
    if not is_covered:
        result = original(*plain(sets), metric, **plain(options))  # or SciPy's error
        if "out" in options or is_differentiated((sets, options)):
            raise NoRule("out" if "out" in options else f"metric={metric!r}")
        return result

    points = [
        coordinates(x, float) if name or holds(is_special, x) else numpy.asarray(x) for x in sets
    ]
    a, b, is_condensed = points[0], points[-1], len(points) == 1
    if not a.ndim == b.ndim == 2 or a.shape[1] != b.shape[1]:
        raise ValueError(f"the inputs must be matrices with as many columns: {a.shape}, {b.shape}")
    if name is None:
        pairs = itertools.combinations(a, 2) if is_condensed else itertools.product(a, b)
        call = routed(metric)
        found = ax.array([call(u, v, **options) for u, v in pairs], float)
        found = found if is_special(found) else plain(found)
        return found.reshape(-1 if is_condensed else (len(a), len(b)))
    with numpy.errstate(divide="ignore", invalid="ignore"):
        square = getattr(metrics, name)(a[:, None], b, **_with_defaults(name, points, options))
    return square[numpy.triu_indices(len(a), 1)] if is_condensed else square


def _with_defaults(name: str, points: list[Any], options: dict[str, Any]) -> dict[str, Any]:
    """Two metrics measure in units of the points' own spread, unless they are given one."""
    if name == "seuclidean" and options.get("V") is None:
        return options | {"V": ax.vstack(points).var(0, ddof=1)}
    if name == "mahalanobis" and options.get("VI") is None:
        sample = ax.vstack(points)
        if len(sample) <= sample.shape[1]:
            raise ValueError("mahalanobis needs more observations than dimensions, or else VI")
        return options | {"VI": ax.linalg.inv(ax.atleast_2d(ax.cov(sample.T)))}
    return options


@twin("spatial.distance.squareform")
def squareform(X: Any, force: str, checks: bool) -> Any:
    """SciPy arranges the positions of the elements."""
    x = ax.asarray(X)
    places = distance.squareform(numpy.arange(1, x.size + 1).reshape(x.shape), force, checks=False)
    if x.ndim == 2 and checks and is_cheap_to_read(x):
        distance.is_valid_dm(plain(x), throw=True, name="X")
    return ax.concatenate([ax.zeros(1, x.dtype, device=x.device), x.ravel()])[places]
