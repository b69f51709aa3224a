"""Interpolation on rectangular grids, by products of B-splines."""

from __future__ import annotations

import math
from typing import Any

import numpy
import scipy.interpolate

import arrayx as ax
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_signatures.core.refusals import refused_by

from ..twins import NoRule, twin
from ._basis import basis_at, coefficients, combine, interpolating, knots_from
from ._common import Interpolant, against, clamped, double, require_kind

_DEGREES = {"linear": 1, "slinear": 1, "cubic": 3, "quintic": 5}
_METHODS = 'The methods "pchip" and "splinef2d" are refused.'


class OnGrid(Interpolant):
    """Each axis of `grid` ascends."""

    def __init__(self, scipys: Any, grid: Any, values: Any, fill_value: Any) -> None:
        super().__init__(scipys, grid=tuple(grid), values=values, fill_value=fill_value)
        self._splines: dict[str, tuple[list[Any], Any]] = {}
        if self.method not in ("slinear", "cubic", "quintic"):  # SciPy fits these just once
            return
        if is_differentiated((self.grid, values)):
            self._splines[self.method] = self._spline(_DEGREES[self.method], double(values))
        else:
            knots, c = scipys._spline.t, scipys._spline.c
            self._splines[self.method] = list(map(ax.asarray, knots)), ax.asarray(c)

    def _spline(self, k: int, c: Any) -> tuple[list[Any], Any]:
        knots = []
        for axis, x in enumerate(self.grid):
            t, c = interpolating(x, c, k, axis)
            knots.append(t)
        return knots, c

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> Any:
        scipys = self._scipys(plain(xi), method, nu=nu)
        method, count = method or self.method, len(self.grid)
        points: Any
        if type(xi) is tuple and len(xi) > 1:
            points = ax.broadcast_arrays(*(ax.asarray(x, float) for x in xi))
        else:
            points = ax.asarray(xi[0] if type(xi) is tuple else xi, float).reshape(-1, count).T
        points = [x.ravel() for x in points]
        if method == "nearest":
            values = self._nearest(points)
        elif (k := _DEGREES.get(method.removesuffix("_legacy"))) is None:
            raise refused_by(f"scipy.interpolate.RegularGridInterpolator with method={method!r}")
        else:
            knots, c = self._splines.get(method) or self._spline(k, self.values)
            orders = [0] * count if nu is None else nu
            values = combine(c, *map(basis_at, points, knots, [k] * count, orders))
        if method in _DEGREES and method != "linear":  # SciPy iterates, to about six digits
            error = scipys.reshape(values.shape) - plain(values)
            values = values + numpy.where(numpy.isfinite(error), error, 0)
        if self.fill_value is not None and not self.bounds_error:
            pairs = zip(points, self.grid, strict=True)
            is_outside = ax.any([(x < ends[0]) | (x > ends[-1]) for x, ends in pairs], 0)
            is_outside = is_outside & ~ax.isnan(points).any(0)
            values = ax.where(against(is_outside, values), self.fill_value, values)
        return values.reshape(scipys.shape).astype(scipys.dtype)

    def _nearest(self, points: list[Any]) -> Any:
        indices = [
            scipy.interpolate.interpn(
                [x], numpy.arange(len(x), dtype=float), at[:, None], "nearest", False, None
            )
            for x, at in zip(plain(self.grid), plain(points), strict=True)
        ]
        values = self.values[tuple(numpy.nan_to_num(indices).astype(int))]
        return ax.where(against(numpy.isnan(indices).any(0), values), numpy.nan, values)


@twin("interpolate.RegularGridInterpolator", limits=_METHODS)
def on_grid(points: Any, values: Any, **options: Any) -> OnGrid:
    scipys = scipy.interpolate.RegularGridInterpolator(*plain((points, values)), **plain(options))
    grid = list(map(double, points))
    descending = [axis for axis, x in enumerate(grid) if x[0] > x[-1]]
    values = ax.flip(ax.asarray(values, scipys.values.dtype), descending)
    return OnGrid(scipys, map(ax.sort, grid), values, options.get("fill_value", math.nan))


@twin("interpolate.RegularGridInterpolator.__call__", limits=_METHODS)
def evaluate(self: Any, *args: Any, **kwargs: Any) -> Any:
    require_kind(self, scipy.interpolate.RegularGridInterpolator)
    grid = map(ax.asarray, self.grid)
    return OnGrid(self, grid, ax.asarray(self.values), self.fill_value)(*args, **kwargs)


@twin("interpolate.interpn", limits=_METHODS)
def interpn(points: Any, values: Any, xi: Any, **options: Any) -> Any:
    if options.get("method") == "splinef2d":
        raise NoRule('method="splinef2d"')
    return on_grid(points, values, **options)(xi)


class Surface(Interpolant):
    def __init__(self, scipys: Any, knots: list[Any], c: Any) -> None:
        super().__init__(scipys)
        self._knots, self._c = knots, c

    def __call__(self, x: Any, y: Any, dx: int = 0, dy: int = 0, grid: bool = True) -> Any:
        shape = self._scipys(plain(x), plain(y), dx, dy, grid).shape  # and its errors
        x, y = ax.asarray(x, float), ax.asarray(y, float)
        points = (x.reshape(-1, 1), y.ravel()) if grid else (x, y)
        bases = []
        for at, t, k, nu in zip(points, self._knots, self._scipys.degrees, (dx, dy), strict=True):
            bases.append(basis_at(clamped(at, t[0], t[-1]), t, k, nu))
        return ax.asarray(combine(self._c, *bases)).reshape(shape)

    def ev(self, xi: Any, yi: Any, dx: int = 0, dy: int = 0) -> Any:
        return self(xi, yi, dx, dy, grid=False)


@twin(
    "interpolate.RectBivariateSpline",
    limits="`s` must be 0. The result can be called, and has `ev`.",
)
def surface(x: Any, y: Any, z: Any, kx: int, ky: int, s: Any) -> Surface:
    if s != 0 or is_differentiated(s):
        raise NoRule("smoothing")
    scipys = scipy.interpolate.RectBivariateSpline(*plain((x, y, z)), kx=kx, ky=ky)
    knots, c = [], double(z)
    for at, t, k in zip((x, y), scipys.get_knots(), (kx, ky), strict=True):
        at = double(at).ravel()
        knots.append(knots_from(at, t))
        c = coefficients(at, c, knots[-1], k).T
    return Surface(scipys, knots, c)


def _of_constants(scipys: Any) -> Surface:
    knots = list(map(ax.asarray, scipys.get_knots()))
    c = scipys.get_coeffs().reshape(len(knots[0]) - scipys.degrees[0] - 1, -1)
    return Surface(scipys, knots, ax.asarray(c))


@twin("interpolate.BivariateSpline.__call__")
def evaluate_surface(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _of_constants(self)(*args, **kwargs)


@twin("interpolate.BivariateSpline.ev")
def ev(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _of_constants(self).ev(*args, **kwargs)
