"""Filters along one axis of a signal."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy
import scipy.signal
from numpy.polynomial import legendre

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.adjoints import LinearMap
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_grad.scipy_rules.filters import recurrence
from arrayx_signatures.table.helpers import inexact

from ..ndimage.filters import convolve1d
from ..twins import NoRule, twin

_UNIT = "Column 3 of `sos`, which must hold ones, has derivative 0."
_PADDING: dict[str | None, dict[str, Any]] = {
    "odd": {"mode": "reflect", "reflect_type": "odd"},
    "even": {"mode": "reflect"},
    "constant": {"mode": "edge"},
    None: {},
}


@twin("signal.lfilter")
def lfilter(b: Any, a: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    b, a, x = ax.atleast_1d(b), ax.atleast_1d(a), ax.moveaxis(ax.asarray(x), axis, -1)
    if not (b.ndim == a.ndim == 1 and b.size and a.size and a[0] != 0):
        raise ValueError("b and a must be vectors that are not empty, and a[0] must not be zero")
    shape = (*x.shape[:-1], max(len(a), len(b)) - 1)
    state = ax.zeros_like(x, shape=shape) if zi is None else ax.moveaxis(ax.asarray(zi), axis, -1)
    if state.ndim != x.ndim or state.shape[-1] != shape[-1]:
        raise ValueError(f"zi must be like x, but with length {shape[-1]} along the axis")
    dtype = ax.result_type(b, a, x, state, 1.0)
    b, a, x, state = (ax.asarray(each, dtype) for each in (b, a, x, ax.broadcast_to(state, shape)))
    y, final = (ax.moveaxis(each, -1, axis) for each in recurrence(b / a[0], a / a[0], x, state))
    return y if zi is None else (y, final)


def _steady_state(b: Any, a: Any) -> Any:
    """The state once a constant input of 1 has settled."""
    b, a = (ax.pad(each, (0, max(len(a), len(b)) - len(each))) for each in (b, a))
    return ax.cumsum((b - b.sum() / a.sum() * a)[:0:-1])[::-1] / a[0]


@twin("signal.lfilter_zi")
def lfilter_zi(b: Any, a: Any) -> Any:
    value = scipy.signal.lfilter_zi(plain(b), plain(a))
    if numpy.ravel(plain(a))[0] == 0:
        raise NoRule("a[0] equal to zero")
    return with_slopes(value, _steady_state(ax.atleast_1d(b), ax.atleast_1d(a)))


def sections(sos: Any) -> Any:
    sos = ax.atleast_2d(sos)
    if sos.ndim != 2 or sos.shape[1] != 6 or (sos[:, 3] != 1).any():
        raise ValueError("sos must have shape (n_sections, 6), with ones in column 3")
    return ax.where(numpy.arange(6) == 3, 1, sos)


def _gains(sos: Any) -> Any:
    return sos[:, :3].sum(1) / sos[:, 3:].sum(1)


@twin("signal.sosfilt", limits=_UNIT)
def sosfilt(sos: Any, x: Any, axis: int = -1, zi: Any = None) -> Any:
    sos, x = sections(sos), ax.asarray(x)
    if zi is None and not is_differentiated(sos):  # one pass for all sections
        run, values = functools.partial(scipy.signal.sosfilt, axis=axis), plain(sos)
        cascade = LinearMap(
            lambda x: run(values, x),
            lambda g: numpy.flip(run(values.conj(), numpy.flip(g, axis)), axis),
        )
        return cascade(ax.asarray(x, ax.result_type(sos, x)))
    shape = list(x.shape)
    shape[axis] = 2
    states = ax.zeros_like(x, shape=(len(sos), *shape)) if zi is None else ax.asarray(zi)
    if states.shape != (len(sos), *shape):
        raise ValueError(f"zi must have shape {(len(sos), *shape)}, not {states.shape}")
    finals = []
    for section, state in zip(sos, states, strict=True):
        x, final = lfilter(section[:3], section[3:], x, axis, state)
        finals.append(final)
    return x if zi is None else (x, ax.stack(finals))


@twin("signal.sosfilt_zi")
def sosfilt_zi(sos: Any) -> Any:
    value, sos = scipy.signal.sosfilt_zi(plain(sos)), ax.asarray(sos)
    levels = ax.cumulative_prod(_gains(sos[:-1]), include_initial=True)
    states = ax.stack([_steady_state(section[:3], section[3:]) for section in sos])
    return with_slopes(value, levels[:, None] * states)


def _both_ways(run: Callable[[Any], Any], x: Any, axis: int, padtype: Any, padlen: int) -> Any:
    if padtype not in _PADDING:
        raise ValueError(f"padtype must be 'odd', 'even', 'constant' or None, not {padtype!r}")
    x, edge = ax.moveaxis(ax.asarray(x), axis, -1), 0 if padtype is None else max(padlen, 0)
    if x.shape[-1] <= edge:
        raise ValueError(f"the length of x must be greater than padlen, which is {edge}")
    padded = ax.pad(x, [(0, 0)] * (x.ndim - 1) + [(edge, edge)], **_PADDING[padtype])
    y = run(run(padded)[..., ::-1])[..., ::-1]
    return ax.moveaxis(y[..., edge : edge + x.shape[-1]], -1, axis)


@twin("signal.filtfilt", limits='`method="gust"` is refused.')
def filtfilt(b: Any, a: Any, x: Any, axis: int, padtype: Any, padlen: Any, irlen: Any) -> Any:
    zi = lfilter_zi(b, a)
    padlen = 3 * (len(zi) + 1) if padlen is None else padlen
    return _both_ways(lambda x: lfilter(b, a, x, zi=zi * x[..., :1])[0], x, axis, padtype, padlen)


@twin("signal.sosfiltfilt", limits=_UNIT)
def sosfiltfilt(sos: Any, x: Any, axis: int, padtype: Any, padlen: Any) -> Any:
    sos = sections(sos)
    if padlen is None:
        padlen = 3 * (2 * len(sos) + 1 - int((plain(sos)[:, 2::3] == 0).sum(0).min()))
    gain = _gains(sos).prod()

    def from_steady_state(x: Any) -> Any:
        x = ax.asarray(x, ax.result_type(x, sos))
        return sosfilt(sos, x - x[..., :1]) + gain * x[..., :1]

    return _both_ways(from_steady_state, x, axis, padtype, padlen)


@twin("signal.resample_poly", limits="By `x` only, which must be padded with zeros.")
def resample_poly(x: Any, up: int, down: int, axis: int, window: Any) -> Any:
    if is_differentiated((up, down, window)):
        raise NoRule("a derivative by anything but x")
    x, window = ax.moveaxis(ax.asarray(x), axis, -1), plain(window)
    run, length, back = functools.partial(scipy.signal.resample_poly, axis=-1), x.shape[-1], window
    if isinstance(window, list | numpy.ndarray):  # one that SciPy designs is symmetric
        window = numpy.array(window)
        back = numpy.pad(window[::-1].conj(), (0, 1 - len(window) % 2))  # about the same centre
        x = x if up == down else ax.asarray(x, ax.result_type(x, window))
    resampling = LinearMap(
        lambda x: run(x, up, down, window=window),
        lambda g: run(g, down, up, window=back)[..., :length] * (int(up) / int(down)),
    )
    return ax.moveaxis(resampling(x), -1, axis)


@twin("signal.decimate", limits="A `dlti` as `ftype` is refused.")
def decimate(x: Any, q: int, n: int | None, ftype: Any, axis: int, zero_phase: bool) -> Any:
    if isinstance(ftype, scipy.signal.dlti):
        raise NoRule("a dlti as ftype")
    x, q = ax.moveaxis(ax.asarray(x), axis, -1), operator.index(q)
    dtype = float if x.dtype == numpy.float16 else x.dtype
    if ftype == "iir":
        sos = scipy.signal.cheby1(8 if n is None else n, 0.05, 0.8 / q, output="sos").astype(dtype)
        y = (sosfiltfilt(sos, x, -1, "odd", None) if zero_phase else sosfilt(sos, x))[..., ::q]
    elif ftype == "fir":
        taps = scipy.signal.firwin((20 * q if n is None else n) + 1, 1 / q).astype(dtype)
        y = resample_poly(x, 1, q, -1, taps) if zero_phase else lfilter(taps, 1, x)[..., ::q]
    else:
        raise ValueError(f"ftype must be 'iir' or 'fir', not {ftype!r}")
    return ax.moveaxis(y.astype(dtype), -1, axis)


@twin("signal.savgol_filter")
def savgol_filter(
    x: Any,
    window_length: int,
    polyorder: int,
    deriv: int,
    delta: Any,
    axis: int,
    mode: str,
    cval: Any,
) -> Any:
    x, n, half = ax.moveaxis(inexact(x), axis, -1), window_length, window_length // 2
    if x.dtype.kind == "c":
        raise NoRule("complex input")
    weights = scipy.signal.savgol_coeffs(n, polyorder, deriv)
    y = convolve1d(x, weights, -1, "constant" if mode == "interp" else mode, cval, 0)
    if mode == "interp" and half:
        if n > x.shape[-1]:
            raise ValueError("in mode 'interp', window_length must not exceed the length of x")
        # Each end takes its values from the polynomial that fits the window there.
        places = numpy.linspace(-1, 1, n)
        fit = numpy.linalg.pinv(legendre.legvander(places, polyorder)).T
        basis = legendre.legder(numpy.eye(polyorder + 1), deriv, 2 / (n - 1))
        values = legendre.legval(places, basis)
        ends = x[..., :n] @ fit @ values[:, :half], x[..., -n:] @ fit @ values[:, -half:]
        y = ax.concatenate([ends[0], y[..., half:-half], ends[1]], -1)
    dtype = numpy.float32 if x.dtype == numpy.float32 else numpy.float64
    return ax.moveaxis(y / delta**deriv, -1, axis).astype(dtype)


@twin("signal.detrend")
def detrend(data: Any, axis: int, type: str, bp: Any = 0) -> Any:
    data = inexact(data)
    if type in ("constant", "c"):
        return data - data.mean(axis, keepdims=True)
    bp = numpy.array(plain(bp))  # a copy, since the caller may change it before the backward pass
    project = functools.partial(scipy.signal.detrend, axis=axis, type=type, bp=bp)
    data = data if data.dtype.char in "fdFD" else data.astype(float)  # as SciPy does
    return LinearMap(project, project)(data)  # an orthogonal projection is its own adjoint
