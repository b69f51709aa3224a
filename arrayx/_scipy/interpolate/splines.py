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
    clamped,
    double,
    end_conditions,
    in_place_of,
    only_between,
    require_kind,
    shared,
    wrapped,
)

_LIMITS = (
    "The result can be called, and has `t`, `c`, `tck`, `derivative`, `antiderivative` and "
    "`integrate`."
)
_FITTED = "The result has no `roots`, `get_residual` or `set_smoothing_factor`."
_EXTRAPOLATIONS = ("extrapolate", "zeros", "raise", "const")


def _derived(tck: Any, nu: int) -> tuple[Any, Any, int]:
    """The spline of a derivative, or of an antiderivative if `nu` is negative.

    As in FITPACK, its coefficients are padded to the length of its knots.
    """
    t, c, k = tck
    c = c[: len(t) - k - 1]
    for degree in range(k, k - nu, -1):
        widths = t[degree + 1 : -1] - t[1 : -degree - 1]
        t, c = t[1:-1], degree * ax.diff(c, axis=0) / against(widths, c)
    for order in range(k + 1, k + 1 - nu):
        areas = c * against(t[order:] - t[:-order], c) / order
        t = ax.concatenate([t[:1], t, t[-1:]])
        c = ax.concatenate([ax.zeros_like(c[:1]), ax.cumsum(areas, 0)])
    padding = c[-1:] if nu < 0 else ax.zeros_like(c[:1])
    return t, ax.concatenate([c, *[padding] * (k - nu + 1)]), k - nu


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
        return Spline(self._scipys.derivative(nu), *_derived(self.tck, nu)[:2])

    def antiderivative(self, nu: int = 1) -> Spline:
        return Spline(self._scipys.antiderivative(nu), *_derived(self.tck, -nu)[:2])

    def integrate(self, a: Any, b: Any, extrapolate: Any = None) -> Any:
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        area, first, last = self.antiderivative(), self.t[self.k], self.t[-self.k - 1]

        def up_to(x: Any) -> Any:
            if extrapolate != "periodic":
                return area(x if extrapolate else clamped(x, first, last), 0, True)
            turns, rest = divmod(x - first, last - first)
            return area(first + rest, 0, True) + turns * (area(last) - area(first))

        return ax.asarray(up_to(b) - up_to(a))


@twin("interpolate.BSpline", limits=_LIMITS)
def bspline(t: Any, c: Any, k: int, extrapolate: Any, axis: int) -> Spline:
    scipys = scipy.interpolate.BSpline(plain(t), plain(c), k, extrapolate, axis)
    return Spline(scipys, double(t), shared(ax.moveaxis(c, axis, 0), scipys.c))


def _of_constants(scipys: Any) -> Spline:
    require_kind(scipys, scipy.interpolate.BSpline)
    return Spline(scipys, ax.asarray(scipys.t), ax.asarray(scipys.c))


@twin("interpolate.BSpline.__call__")
def evaluate(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _of_constants(self)(*args, **kwargs)


@twin("interpolate.BSpline.integrate")
def integrate(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _of_constants(self).integrate(*args, **kwargs)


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
        x = clamped(x, first, last)
    values = combine(ax.asarray(c, float), basis_at(x, t, k, der))
    return ax.where((x < first) | (x > last), 0, values) if ext == 1 else ax.asarray(values)


@twin("interpolate.splint")
def splint(a: Any, b: Any, tck: Any) -> Any:
    t, c, k = getattr(tck, "tck", tck)
    if numpy.iterable(plain(c[0])):  # a curve
        scipy.interpolate.splint(*plain((a, b, tck)))  # for its errors
        return [splint(a, b, (t, each, k)) for each in c]
    return bspline(t, ax.asarray(c, float), k, False, 0).integrate(a, b)[()]


class Fitted(Interpolant):
    def __init__(self, scipys: Any, tck: Any) -> None:
        super().__init__(scipys)
        self._tck = tck

    def __call__(self, x: Any, nu: int = 0, ext: Any = None) -> Any:
        ext = self._scipys.ext if ext is None else ext
        return splev(x, self._tck, nu, _EXTRAPOLATIONS.index(ext) if type(ext) is str else ext)

    def get_knots(self) -> Any:
        t, _, k = self._tck
        return t[k : len(t) - k]

    def get_coeffs(self) -> Any:
        t, c, k = self._tck
        return c[: len(t) - k - 1]

    def derivative(self, n: int = 1) -> Fitted:
        return Fitted(self._scipys.derivative(n), _derived(self._tck, n))

    def antiderivative(self, n: int = 1) -> Fitted:
        return Fitted(self._scipys.antiderivative(n), _derived(self._tck, -n))

    def derivatives(self, x: Any) -> Any:
        orders = range(len(self._scipys.derivatives(plain(x))))
        return ax.stack([self(x, nu).reshape(()) for nu in orders])

    def integral(self, a: Any, b: Any) -> Any:
        return splint(a, b, self._tck)


@twin("interpolate.InterpolatedUnivariateSpline", limits=_FITTED)
def interpolated(x: Any, y: Any, k: int, ext: Any) -> Fitted:
    scipys = scipy.interpolate.InterpolatedUnivariateSpline(plain(x), plain(y), k=k, ext=ext)
    return Fitted(scipys, splrep(x, y, k, 0))


@twin("interpolate.UnivariateSpline", limits=f"`s` must be 0. {_FITTED}")
def univariate(x: Any, y: Any, k: int, s: Any, ext: Any) -> Fitted:
    if s != 0 or is_differentiated(s):
        raise NoRule("smoothing")
    return interpolated(x, y, k, ext)


def _fitted_to_constants(scipys: Any) -> Fitted:
    inner, c = scipys.get_knots(), scipys.get_coeffs()
    k = len(c) + 1 - len(inner)
    return Fitted(scipys, (numpy.pad(inner, k, "edge"), numpy.pad(c, (0, k + 1)), k))


@twin("interpolate.UnivariateSpline.__call__")
def evaluate_fitted(self: Any, *args: Any, **kwargs: Any) -> Any:
    return _fitted_to_constants(self)(*args, **kwargs)


@twin("interpolate.UnivariateSpline.derivatives")
def derivatives(self: Any, x: Any) -> Any:
    return _fitted_to_constants(self).derivatives(x)


@twin("interpolate.UnivariateSpline.integral")
def integral(self: Any, a: Any, b: Any) -> Any:
    return _fitted_to_constants(self).integral(a, b)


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
