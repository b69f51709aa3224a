"""B-splines in rows: their values, and the coefficients that make them interpolate."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
import scipy.interpolate

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain

from ._common import against, double, interval_of, solve


class Basis(NamedTuple):
    """The B-splines that are not zero at some points. Both arrays have one more axis than those."""

    indices: Any
    weights: Any


def basis_at(x: Any, t: Any, k: int, nu: int = 0) -> Basis:
    """By the recurrence of Cox and de Boor. Its last `nu` steps differentiate."""
    x = x[..., None]
    if len(t) == k + 2 and k == 1:  # an axis of a grid may have a single point
        return Basis(ax.zeros(x.shape, int), 0 * x + (nu == 0))
    # Only a spline of degree 0 has a value on an empty interval.
    last = interval_of(x, t[k:-k]) + k if k else ax.searchsorted(t[1:-1], x, "right")
    zero = 0 * x  # a NaN point gives NaN
    weights = zero + (nu <= k)
    near = t[last + numpy.arange(1 - k, k + 1)]
    for degree in range(1, k + 1):
        start, end = near[..., k - degree : k], near[..., k : k + degree]
        rising, falling = (degree, -degree) if degree > k - nu else (x - start, end - x)
        share = weights / (end - start)
        weights = ax.concatenate([zero, rising * share], -1)
        weights = weights + ax.concatenate([falling * share, zero], -1)
    return Basis(last + numpy.arange(-k, 1), weights)


def combine(c: Any, *bases: Basis) -> Any:
    """The sum of coefficients times basis functions, with a basis for each leading axis of `c`."""
    axes = tuple(range(-len(bases), 0))

    def spread(part: int) -> list[Any]:
        return [
            basis[part][(..., *(slice(None) if other == axis else None for other in axes))]
            for axis, basis in zip(axes, bases, strict=True)
        ]

    weights = functools.reduce(ax.multiply, spread(1))
    terms = c[tuple(spread(0))] * against(weights, c, len(bases))
    return terms.sum(tuple(weights.ndim + axis for axis in axes))


def knots_from(x: Any, knots: Any) -> Any:
    """The knots that SciPy chose for `x`, which are at those points or halfway between."""
    places = numpy.interp(knots, plain(x), numpy.arange(len(x)))
    halves = numpy.rint(2 * places).astype(int)
    return (x[halves // 2] + x[(halves + 1) // 2]) / 2


def coefficients(
    x: Any, y: Any, t: Any, k: int, conditions: Sequence[tuple[Any, int, Any]] = ()
) -> Any:
    """Those of the spline through `y`. Each condition is a point, an order and that derivative."""
    bases = [basis_at(x, t, k), *(basis_at(point[None], t, k, nu) for point, nu, _ in conditions)]
    indices, weights = (ax.concatenate(part) for part in zip(*bases, strict=True))
    values = [ax.broadcast_to(ax.asarray(value), (1, *y.shape[1:])) for *_, value in conditions]
    rows = numpy.arange(len(indices))[:, None]
    return solve(rows, plain(indices), weights, ax.concatenate([y, *values]))


def interpolating(x: Any, y: Any, k: int, axis: int = 0) -> tuple[Any, Any]:
    """The knots and coefficients of the not-a-knot spline along an axis."""
    if k < 2:
        return ax.concatenate([x[:k], x, x[-1:]]), y
    t = knots_from(x, scipy.interpolate.make_interp_spline(plain(x), numpy.zeros(len(x)), k).t)
    return t, ax.moveaxis(coefficients(x, ax.moveaxis(double(y), axis, 0), t, k), 0, axis)
