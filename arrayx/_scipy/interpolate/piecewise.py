"""Piecewise polynomials in the power basis, such as `CubicSpline`."""

from __future__ import annotations

import math
from typing import Any

import numpy
import scipy.interpolate

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain

from ..twins import twin
from ._common import (
    Interpolant,
    against,
    double,
    end_conditions,
    in_place_of,
    interval_of,
    only_between,
    require_kind,
    shared,
    solve,
    wrapped,
)

_LIMITS = (
    "The result can be called, and has `c`, `x`, `derivative`, `antiderivative` and `integrate`."
)


class Piecewise(Interpolant):
    def __init__(self, scipys: Any, c: Any, x: Any) -> None:
        super().__init__(scipys, c=c, x=x)

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        if nu < 0:
            raise ValueError("Order of derivative cannot be negative")
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        x = ax.asarray(x, float)
        if extrapolate == "periodic":
            x = wrapped(x, self.x[0], self.x[-1])
        at, ends = (x, self.x) if self.x[0] <= self.x[-1] else (-x, -self.x)
        piece = interval_of(at, ends)
        values = _horner(_derivative(self.c[:, piece], nu), x - self.x[piece])
        if not extrapolate:
            values = only_between(ends[0], ends[-1], at, values)
        return in_place_of(self.axis, values, x)

    def derivative(self, nu: int = 1) -> Piecewise:
        if nu < 0:
            return self.antiderivative(-nu)
        return Piecewise(self._scipys.derivative(nu), _derivative(self.c, nu), self.x)

    def antiderivative(self, nu: int = 1) -> Piecewise:
        if nu <= 0:
            return self.derivative(-nu)
        c = self.c
        for _ in range(nu):
            c = ax.concatenate([c / against(numpy.arange(len(c), 0, -1), c), ax.zeros_like(c[:1])])
            c[-1, 1:] = ax.cumsum(_horner(c, ax.diff(self.x))[:-1], 0)
        return Piecewise(self._scipys.antiderivative(nu), c, self.x)

    def integrate(self, a: Any, b: Any, extrapolate: Any = None) -> Any:
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        area = self.antiderivative()
        total = area(b, 0, extrapolate) - area(a, 0, extrapolate)
        if extrapolate == "periodic":
            first, last = self.x[0], self.x[-1]
            turns = (b - first) // (last - first) - (a - first) // (last - first)
            total = total + turns * area(last, 0, True)
        return ax.asarray(total)


def _horner(c: Any, x: Any) -> Any:
    x = against(x, c, 1 + x.ndim)
    total = c[0] + 0 * x if len(c) == 1 else c[0]  # a NaN point gives NaN
    for coefficient in c[1:]:
        total = total * x + coefficient
    return total


def _derivative(c: Any, nu: int) -> Any:
    if not nu:
        return c
    factors = [float(math.perm(power, nu)) for power in range(len(c) - 1, nu - 1, -1)]
    if not factors:
        return ax.zeros_like(c[:1])
    return c[: len(factors)] * against(numpy.array(factors), c)


@twin("interpolate.PPoly", limits=_LIMITS)
def ppoly(c: Any, x: Any, extrapolate: Any, axis: int) -> Piecewise:
    scipys = scipy.interpolate.PPoly(plain(c), plain(x), extrapolate, axis)
    return Piecewise(scipys, shared(ax.moveaxis(c, (axis, axis + 1), (0, 1)), scipys.c), double(x))


def _of_constants(scipys: Any) -> Piecewise:
    require_kind(scipys, scipy.interpolate.PPoly)
    return Piecewise(scipys, ax.asarray(scipys.c), ax.asarray(scipys.x))


@twin("interpolate.PPoly.__call__")
def evaluate(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _of_constants(self)(*args, **kwargs)


@twin("interpolate.PPoly.integrate")
def integrate(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _of_constants(self).integrate(*args, **kwargs)


class _Samples:
    """Values along their first axis, with the width and the mean slope of each interval."""

    def __init__(self, scipys: Any, x: Any, y: Any) -> None:
        self.scipys, self.x, self.y = scipys, double(x), ax.moveaxis(double(y), scipys.axis, 0)
        self.widths = against(ax.diff(self.x), self.y)
        self.secants = ax.diff(self.y, axis=0) / self.widths

    def cubics(self, slopes: Any) -> Piecewise:
        left, right = (slopes[:-1] - self.secants), (slopes[1:] - self.secants)
        cubic, square = (left + right) / self.widths**2, -(2 * left + right) / self.widths
        return Piecewise(self.scipys, ax.stack([cubic, square, slopes[:-1], self.y[:-1]]), self.x)


@twin("interpolate.CubicHermiteSpline", limits=_LIMITS)
def hermite(x: Any, y: Any, dydx: Any, axis: int, extrapolate: Any) -> Piecewise:
    scipys = scipy.interpolate.CubicHermiteSpline(*plain((x, y, dydx)), axis, extrapolate)
    return _Samples(scipys, x, y).cubics(ax.moveaxis(double(dydx), axis, 0))


@twin("interpolate.CubicSpline", limits=_LIMITS)
def cubic_spline(x: Any, y: Any, axis: int, bc_type: Any, extrapolate: Any) -> Piecewise:
    scipys = scipy.interpolate.CubicSpline(plain(x), plain(y), axis, plain(bc_type), extrapolate)
    samples = _Samples(scipys, x, y)
    h, m, n = ax.diff(samples.x), samples.secants, len(samples.x)
    # Each equation has three terms in the slopes. Inside, it makes the curvature continuous.
    columns = numpy.clip(numpy.arange(n)[:, None] + [-1, 0, 1], 0, n - 1)
    entries, right = ax.zeros((n, 3)), ax.zeros((n, *m.shape[1:]), scipys.c.dtype)
    entries[1:-1], right[1:-1] = _smooth_join(h[:-1], h[1:], m[:-1], m[1:])
    ends = end_conditions(bc_type)
    if isinstance(ends[0], str) and ends[0] == "periodic":
        columns[0], columns[-1] = (n - 2, 0, 1), (0, n - 1, n - 1)
        entries[:1], right[:1] = _smooth_join(h[-1:], h[:1], m[-1:], m[:1])
        entries[-1] = 1, -1, 0
    else:
        is_parabola = n == 3 and all(isinstance(end, str) for end in ends)
        for row, step, end in zip((0, -1), (1, -1), ends, strict=True):
            columns[row] = numpy.arange(n)[::step].take(range(3), mode="clip")
            terms, right[row] = _end(end, step * h[::step], m[::step], is_parabola)
            entries[row] = ax.array(terms)
    return samples.cubics(solve(numpy.arange(n)[:, None], columns, entries, right))


def _smooth_join(h0: Any, h1: Any, m0: Any, m1: Any) -> tuple[Any, Any]:
    right = 3 * (against(h1, m0) * m0 + against(h0, m1) * m1)
    return ax.stack([h1, 2 * (h0 + h1), h0], -1), right


def _end(condition: Any, h: Any, m: Any, is_parabola: bool) -> tuple[list[Any], Any]:
    """The equation for the three slopes from one end. `h` and `m` count from there too."""
    if not isinstance(condition, str):
        order, value = condition[0], ax.asarray(condition[1])
        return ([1, 0, 0], value) if order == 1 else ([4, 2, 0], 6 * m[0] - value * h[0])
    if len(h) == 1:
        return [1, 0, 0], m[0]
    ratio = 0 if is_parabola else (h[0] / h[1]) ** 2  # the third derivative does not jump
    return [1, 1 - ratio, -ratio], 2 * (m[0] - ratio * m[1])


@twin("interpolate.PchipInterpolator", limits=_LIMITS)
def pchip(x: Any, y: Any, axis: int, extrapolate: Any) -> Piecewise:
    scipys = scipy.interpolate.PchipInterpolator(plain(x), plain(y), axis, extrapolate)
    samples = _Samples(scipys, x, y)
    h, m = samples.widths, samples.secants
    if len(h) == 1:
        return samples.cubics(ax.concatenate([m, m]))
    # Between secants of one sign, the slope is a weighted harmonic mean of them.
    before, after = h[:-1] + 2 * h[1:], 2 * h[:-1] + h[1:]
    is_monotone = ax.sign(m[:-1]) * ax.sign(m[1:]) > 0
    m0, m1 = ax.where(is_monotone, m[:-1], 1), ax.where(is_monotone, m[1:], 1)
    inner = ax.where(is_monotone, (before + after) / (before / m0 + after / m1), 0)
    first, last = _monotone_end(h, m), _monotone_end(h[::-1], m[::-1])
    return samples.cubics(ax.concatenate([first[None], inner, last[None]]))


def _monotone_end(h: Any, m: Any) -> Any:
    """The slope of the parabola through three points, limited so as not to overshoot."""
    slope = m[0] + h[0] * (m[0] - m[1]) / (h[0] + h[1])
    overshoots = (ax.sign(m[0]) != ax.sign(m[1])) & (abs(slope) > 3 * abs(m[0]))
    return ax.where(ax.sign(slope) == ax.sign(m[0]), ax.where(overshoots, 3 * m[0], slope), 0)
