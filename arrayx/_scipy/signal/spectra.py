"""Spectra of signals and of filters, and what is computed by way of a spectrum."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy
import scipy.signal

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.constants import is_differentiated, plain

from ..twins import NoRule, twin
from . import filtering

_BY_FS = "A derivative by `fs` is refused."


@twin("signal.hilbert")
def hilbert(x: Any, N: int | None, axis: int) -> Any:
    if ax.iscomplexobj(x):
        raise ValueError("x must be real")
    spectrum = ax.fft.fft(ax.moveaxis(ax.asarray(x), axis, -1), N)
    k = numpy.arange(n := spectrum.shape[-1])
    gains = (1 + numpy.sign(k * (n - 2 * k))).astype(numpy.int8)
    return ax.moveaxis(ax.fft.ifft(spectrum * gains), -1, axis)


@twin("signal.resample", limits="`window` is refused, and a spectrum must be complex.")
def resample(x: Any, num: int, t: Any, axis: int, domain: str) -> Any:
    if domain not in ("time", "freq"):
        raise ValueError(f"domain must be 'time' or 'freq', not {domain!r}")
    x = ax.moveaxis(ax.asarray(x), axis, -1)
    if domain == "freq" and x.dtype.kind != "c":
        raise NoRule("a real spectrum, which versions of SciPy read differently")
    spectrum, n = ax.fft.fft(x) if domain == "time" else x, x.shape[-1]
    k = numpy.arange(-(min(n, num) // 2), min(n, num) // 2 + 1)
    # The input's Nyquist term is shared between its two frequencies.
    shares = numpy.where(2 * abs(k) == n, 0.5, 1).astype(spectrum.real.dtype)
    kept = ax.zeros_like(spectrum, shape=(*x.shape[:-1], num))
    ax.add.at(kept, (..., k), spectrum[..., k] * shares)
    y = ax.moveaxis(ax.fft.ifft(kept) * (num / n), -1, axis)
    y = y if x.dtype.kind == "c" else y.real
    return y if t is None else (y, t[0] + (t[1] - t[0]) * (n / num) * ax.arange(num))


@twin("signal.freqz", limits=f"{_BY_FS} So is `plot`.")
def freqz(b: Any, a: Any, worN: Any, fs: Any, whole: bool, include_nyquist: bool = False) -> Any:
    if is_differentiated(fs):
        raise NoRule("a derivative by fs")
    w, h = scipy.signal.freqz(*plain((b, a, worN, whole, None, fs, include_nyquist)))
    if is_differentiated(worN):
        w = with_slopes(w, ax.asarray(worN))
    delay = ax.exp(-2j * math.pi / fs * w)
    above, below = (
        functools.reduce(lambda total, c: total * delay + c, ax.atleast_1d(each)[::-1], 0 * delay)
        for each in (b, a)
    )
    return w, with_slopes(h, above / below)


@twin("signal.freqz_sos", limits=_BY_FS)
def freqz_sos(sos: Any, worN: Any = 512, whole: bool = False, fs: Any = math.tau) -> Any:
    sections = filtering.sections(sos)
    w, h = zip(*(freqz(each[:3], each[3:], worN, fs, whole) for each in sections), strict=True)
    return w[0], math.prod(h)


twin("signal.sosfreqz", limits=_BY_FS)(lambda *args, **kwargs: freqz_sos(*args, **kwargs))


def _window(window: Any, length: int | None, limit: int) -> Any:
    if isinstance(window, str | tuple):
        if is_differentiated(window):
            raise NoRule("a derivative by the parameter of a window")
        window = scipy.signal.get_window(window, min(256 if length is None else int(length), limit))
    window = ax.asarray(window)
    if window.ndim != 1 or len(window) > limit or len(window) != min(length or len(window), limit):
        raise ValueError("window must be a vector of length nperseg, and no longer than the input")
    return window


@twin("signal.welch", limits='`average="median"`, and a function as `detrend`, are refused.')
def welch(
    x: Any,
    fs: Any,
    window: Any,
    nperseg: int | None,
    noverlap: int | None,
    nfft: int | None,
    detrend: Any,
    return_onesided: bool,
    scaling: str,
    axis: int,
) -> Any:
    if callable(detrend):
        raise NoRule("a function as detrend")
    x = ax.moveaxis(ax.asarray(x), axis, -1)
    window = _window(window, nperseg, x.shape[-1])
    n = len(window)
    nfft, step = int(nfft or n), n - (n // 2 if noverlap is None else int(noverlap))
    if nfft < n or step < 1 or scaling not in ("density", "spectrum"):
        raise ValueError("need noverlap < nperseg <= nfft, and scaling 'density' or 'spectrum'")
    segments = x[..., numpy.arange(0, x.shape[-1] - n + 1, step)[:, None] + numpy.arange(n)]
    segments = (filtering.detrend(segments, -1, detrend) if detrend else segments) * window
    if return_onesided and segments.dtype.kind != "c":
        frequencies, spectra = ax.fft.rfftfreq(nfft) * fs, ax.fft.rfft(segments, nfft)
        counts = 2 - (2 * numpy.arange(nfft // 2 + 1) % nfft == 0)
    else:
        frequencies, spectra, counts = ax.fft.fftfreq(nfft) * fs, ax.fft.fft(segments, nfft), 1
    scale = fs * (abs(window) ** 2).sum() if scaling == "density" else abs(window.sum()) ** 2
    power = (spectra * spectra.conj()).real.mean(-2) * counts / scale
    dtype = numpy.finfo(ax.result_type(x, numpy.complex64)).dtype
    return frequencies, ax.moveaxis(power.astype(dtype), -1, axis)


@twin("signal.periodogram", limits="A function as `detrend` is refused.")
def periodogram(
    x: Any,
    fs: Any,
    window: Any,
    nfft: Any,
    detrend: Any,
    return_onesided: bool,
    scaling: str,
    axis: int,
) -> Any:
    x = ax.moveaxis(ax.asarray(x), axis, -1)[..., :nfft]
    window = "boxcar" if window is None else window
    f, power = welch(x, fs, window, x.shape[-1], 0, nfft, detrend, return_onesided, scaling, -1)
    return f, ax.moveaxis(power, -1, axis)
