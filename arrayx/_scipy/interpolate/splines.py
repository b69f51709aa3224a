"""Splines of one variable in the B-spline basis, with FITPACK's and `interp1d`."""

from __future__ import annotations

from typing import Any

import numpy
import scipy.interpolate

import arrayx as ax
from arrayx_grad.scipy_rules.constants import is_differentiated, plain

from ..twins import NoRule, twin
from ._basis import basis_at, coefficients, combine, interpolating, knots_from
from ._common import (
    Interpolant,
    against,
    double,
    end_conditions,
    in_place_of,
    only_between,
    require_kind,
    shared,
    wrapped,
)

_LIMITS = "The result can be called, and has `t`, `c`, `tck` and `derivative`."
_EXTRAPOLATIONS = ("extrapolate", "zeros", "raise", "const")


class Spline(Interpolant):
    def __init__(self, scipys: Any, t: Any, c: Any) -> None:
        super().__init__(scipys, t=t, c=c)

    @property
    def tck(self) -> tuple[Any, Any, int]:
        return self.t, self.c, self.k

    def __call__(self, x: Any, nu: int = 0, extrapolate: Any = None) -> Any:
        if nu < 0:
            raise NotImplementedError(f"Cannot do derivative order nu={nu}.")
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        x, ends = ax.asarray(x, float), (self.t[self.k], self.t[-self.k - 1])
        if extrapolate == "periodic":
            x = wrapped(x, *ends)
        values = combine(self.c, basis_at(x, self.t, self.k, nu))
        return in_place_of(self.axis, values if extrapolate else only_between(*ends, x, values), x)

    def derivative(self, nu: int = 1) -> Spline:
        scipys, t, c = self._scipys.derivative(nu), self.t, self.c
        for k in range(self.k, self.k - nu, -1):
            widths = t[k + 1 : -1] - t[1 : -k - 1]
            t, c = t[1:-1], k * ax.diff(c[: len(widths) + 1], axis=0) / against(widths, c)
        padding = ax.zeros((len(scipys.c) - len(c), *c.shape[1:]))
        return Spline(scipys, t, ax.concatenate([c, padding]))


@twin("interpolate.BSpline", limits=_LIMITS)
def bspline(t: Any, c: Any, k: int, extrapolate: Any, axis: int) -> Spline:
    scipys = scipy.interpolate.BSpline(plain(t), plain(c), k, extrapolate, axis)
    return Spline(scipys, double(t), shared(ax.moveaxis(c, axis, 0), scipys.c))


@twin("interpolate.BSpline.__call__")
def evaluate(self: Any, *args: Any, **kwargs: Any) -> Any:
    require_kind(self, scipy.interpolate.BSpline)
    return Spline(self, ax.asarray(self.t), ax.asarray(self.c))(*args, **kwargs)


@twin("interpolate.make_interp_spline", limits=f"{_LIMITS} It cannot be periodic.")
def make_interp_spline(x: Any, y: Any, k: int, t: Any, bc_type: Any, axis: int) -> Spline:
    scipys = scipy.interpolate.make_interp_spline(*plain((x, y, k, t, bc_type)), axis, False)
    if scipys.extrapolate == "periodic":
        raise NoRule('bc_type="periodic"')
    x, y = double(x), ax.moveaxis(double(y), axis, 0)
    t = knots_from(x, scipys.t) if t is None else double(t)
    conditions = [
        (point, int(order), value)
        for point, end in zip((x[0], x[-1]), end_conditions(bc_type), strict=True)
        if not (end is None or isinstance(end, str))
        for order, value in (end if numpy.iterable(end[0]) else [end])
    ]
    return Spline(scipys, t, coefficients(x, y, t, k, conditions) if k else y)


@twin("interpolate.splrep", limits="It must interpolate: `s` is 0, and there are no weights.")
def splrep(x: Any, y: Any, k: int, s: Any) -> tuple[Any, Any, int]:
    if s or is_differentiated(s):
        raise NoRule("s")
    x = double(x)
    t = knots_from(x, scipy.interpolate.splrep(plain(x), plain(y), k=k)[0])
    return t, ax.pad(coefficients(x, double(y), t, k), (0, k + 1)), k


@twin("interpolate.splev")
def splev(x: Any, tck: Any, der: int, ext: int) -> Any:
    scipy.interpolate.splev(plain(x), plain(tck), der, ext)  # for its errors
    t, c, k = getattr(tck, "tck", tck)
    if numpy.iterable(plain(c[0])):  # a curve
        return [splev(x, (t, each, k), der, ext) for each in c]
    x, t = ax.asarray(x, float), ax.asarray(t, float)
    first, last = t[k], t[-k - 1]
    if ext == 3 and not der:
        x = ax.where(x < first, first, ax.where(x > last, last, x))
    values = combine(ax.asarray(c, float), basis_at(x, t, k, der))
    return ax.where((x < first) | (x > last), 0, values) if ext == 1 else ax.asarray(values)


class Fitted(Interpolant):
    def __init__(self, scipys: Any, tck: Any) -> None:
        super().__init__(scipys)
        self._tck = tck

    def __call__(self, x: Any, nu: int = 0, ext: Any = None) -> Any:
        ext = self._scipys.ext if ext is None else ext
        return splev(x, self._tck, nu, _EXTRAPOLATIONS.index(ext) if type(ext) is str else ext)


@twin("interpolate.InterpolatedUnivariateSpline", limits="The result can only be called.")
def interpolated(x: Any, y: Any, k: int, ext: Any) -> Fitted:
    scipys = scipy.interpolate.InterpolatedUnivariateSpline(plain(x), plain(y), k=k, ext=ext)
    return Fitted(scipys, splrep(x, y, k, 0))


@twin("interpolate.UnivariateSpline", limits="`s` must be 0. The result can only be called.")
def univariate(x: Any, y: Any, k: int, s: Any, ext: Any) -> Fitted:
    if s != 0 or is_differentiated(s):
        raise NoRule("smoothing")
    return interpolated(x, y, k, ext)


@twin("interpolate.UnivariateSpline.__call__")
def evaluate_fitted(self: Any, *args: Any, **kwargs: Any) -> Any:
    inner, c = self.get_knots(), self.get_coeffs()
    k = len(c) + 1 - len(inner)
    return Fitted(self, (numpy.pad(inner, k, "edge"), numpy.pad(c, (0, k + 1)), k))(*args, **kwargs)


class Interp1d(Interpolant):
    """`x` is sorted. SciPy keeps the kind only in private attributes."""

    def __init__(self, scipys: Any, x: Any, y: Any, fill_value: Any) -> None:
        super().__init__(scipys, x=x, y=y, fill_value=fill_value)
        self._values = ax.moveaxis(y, self.axis, 0) if self.axis else y
        if scipys._kind != "spline":
            return
        self._degree = scipys._spline.k
        if is_differentiated((x, y)):
            self._t, self._c = interpolating(double(x), double(self._values), self._degree)
        else:
            t, c, _ = scipys._spline.tck
            self._t, self._c = ax.asarray(t), ax.asarray(c).reshape(self._values.shape)

    def _on_lines(self, x: Any) -> Any:
        y = self._values
        uses_interp = y.ndim == 1 and not isinstance(self.fill_value, str)  # NumPy's, in SciPy
        low = self.x[1:-1].searchsorted(x, "right" if uses_interp else "left")
        high = low + (len(y) > 1)
        start, width, rise = self.x[low], self.x[high] - self.x[low], y[high] - y[low]
        if uses_interp and not (width.all() and ax.isfinite(rise + x).all()):
            return ax.asarray(ax.interp(x, self.x, y))  # which is slower, but right beside a NaN
        return y[low] + against((x - start) / width, y) * rise

    def _evaluate(self, x: Any) -> Any:
        kind, values = self._scipys._kind, self._values
        if kind == "spline":
            return combine(self._c, basis_at(x, self._t, self._degree))
        if kind == "linear":
            return self._on_lines(x)
        if kind == "previous":
            index, is_missing = self.x[1:].searchsorted(x, "right"), x < self.x[0]
        elif kind == "next":
            index, is_missing = self.x[:-1].searchsorted(x), x > self.x[-1]
        else:
            side = "right" if kind == "nearest-up" else "left"
            index, is_missing = (self.x[:-1] / 2 + self.x[1:] / 2).searchsorted(x, side), False
        return ax.where(against(is_missing, values), numpy.nan, values[index])

    def __call__(self, x: Any) -> Any:
        dtype = self._scipys(plain(x)).dtype  # and its errors
        x = ax.asarray(x, float)
        values = self._evaluate(x)
        if not (isinstance(fill := self.fill_value, str) or self.bounds_error):
            below, above = fill if type(fill) is tuple and len(fill) == 2 else (fill, fill)
            for is_outside, value in ((x < self.x[0], below), (x > self.x[-1], above)):
                value = ax.asarray(value) if self.y.ndim > 1 else ax.reshape(value, ())
                values = ax.where(against(is_outside, self._values), value, values)
        return in_place_of(self.axis, values, x).astype(dtype)


@twin("interpolate.interp1d", limits="The result can be called, and has `x` and `y`.")
def interp1d(x: Any, y: Any, **options: Any) -> Interp1d:
    scipys = scipy.interpolate.interp1d(plain(x), plain(y), **plain(options))
    x, y = ax.asarray(x), ax.asarray(y, scipys.y.dtype)
    if not options.get("assume_sorted") or options.get("copy", True):
        order = ax.arange(len(x)) if options.get("assume_sorted") else ax.argsort(x, stable=True)
        x, y = x[order], ax.take(y, order, scipys.axis)
    return Interp1d(scipys, x, y, options.get("fill_value", numpy.nan))


@twin("interpolate.interp1d.__call__")
def evaluate_interp1d(self: Any, x: Any) -> Any:
    require_kind(self, scipy.interpolate.interp1d)
    return Interp1d(self, ax.asarray(self.x), ax.asarray(self.y), self.fill_value)(x)
