"""SciPy's distances between vectors, along the last axis of operands that broadcast."""

from __future__ import annotations

import math
from typing import Any

import arrayx as ax
from arrayx_grad.scipy_rules.constants import is_differentiated
from arrayx_grad.scipy_rules.distances import squared_distances
from arrayx_signatures.core._native import is_cheap_to_read


def _weights(w: Any, u: Any) -> Any:
    w = ax.asarray(w, float)
    if w.shape != u.shape[-1:]:
        raise ValueError(f"weights of shape {w.shape} do not fit vectors of {u.shape[-1]} elements")
    if is_cheap_to_read(w) and (w < 0).any():
        raise ValueError("weights must not be negative")
    return w


def _total(terms: Any, w: Any) -> Any:
    return (terms if w is None else _weights(w, terms) * terms).sum(-1)


def _power(x: Any, exponent: Any = None) -> Any:
    """The square root by default. Its slope at zero is zero, as that of `abs` is."""
    is_zero = x == 0
    x = ax.where(is_zero, 1, x)
    return ax.where(is_zero, 0, ax.sqrt(x) if exponent is None else x**exponent)[()]


def sqeuclidean(u: Any, v: Any, w: Any = None) -> Any:
    is_each_pair = (u.ndim, v.ndim) == (3, 2) and u.shape[1:] == (1, v.shape[1])
    if is_each_pair and w is None and u.dtype == v.dtype == float:
        return squared_distances(u[:, 0], v)
    return _total((u - v) ** 2, w)


def euclidean(u: Any, v: Any, w: Any = None) -> Any:
    return _power(sqeuclidean(u, v, w))


def seuclidean(u: Any, v: Any, V: Any) -> Any:
    deviations = ax.sqrt(_weights(V, u))
    return euclidean(u / deviations, v / deviations)


def cityblock(u: Any, v: Any, w: Any = None) -> Any:
    return _total(abs(u - v), w)


def chebyshev(u: Any, v: Any, w: Any = None) -> Any:
    return abs(u - v if w is None else (u - v) * (_weights(w, u) > 0)).max(-1)


def minkowski(u: Any, v: Any, p: Any = 2, w: Any = None) -> Any:
    if p <= 0:
        raise ValueError("p must be greater than 0")
    if p == math.inf:
        return chebyshev(u, v, w)
    if not is_differentiated(p) and p in (1, 2):
        return (cityblock if p == 1 else euclidean)(u, v, w)
    return _power(_total(_power(abs(u - v), p), w), 1 / p)


def mahalanobis(u: Any, v: Any, VI: Any) -> Any:
    gaps = u - v
    return _power((gaps @ ax.atleast_2d(VI) * gaps).sum(-1))


def correlation(u: Any, v: Any, w: Any = None, centered: bool = True) -> Any:
    """Half the squared distance between unit vectors, which does not cancel where they meet."""

    def unit(x: Any) -> Any:
        if centered:
            x = x - (_total(x, w) / _total(ax.ones(x.shape[-1], x.dtype), w))[..., None]
        return x / ax.sqrt(_total(x * x, w))[..., None]

    return sqeuclidean(unit(u), unit(v), w) / 2


def cosine(u: Any, v: Any, w: Any = None) -> Any:
    return correlation(u, v, w, centered=False)


def braycurtis(u: Any, v: Any, w: Any = None) -> Any:
    v = v.astype(float)
    return cityblock(u, v, w) / cityblock(u, -v, w)


def canberra(u: Any, v: Any, w: Any = None) -> Any:
    sizes = abs(u) + abs(v.astype(float))
    return _total(abs(u - v) / ax.where(sizes == 0, 1, sizes), w)


def jensenshannon(u: Any, v: Any, base: Any = None, axis: int = -1) -> Any:
    p, q = u / u.sum(axis, keepdims=True), v / v.sum(axis, keepdims=True)
    is_empty = p + q == 0  # such a bin adds nothing, but its logarithms have infinite slopes
    p, q = ax.where(is_empty, 1, p), ax.where(is_empty, 1, q)
    mean = (p + q) / 2
    nats = (ax.special.rel_entr(p, mean) + ax.special.rel_entr(q, mean)).sum(axis) / 2
    return _power(nats if base is None else nats / ax.log(base))
