"""Convolutions. Each mode is a window of the full one."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import scipy.fft
import scipy.signal

import arrayx as ax
from arrayx_grad.scipy_rules.filters import correlation

from ..twins import twin

_BOUNDARIES = {"fill": "constant", "pad": "constant", "wrap": "wrap", "circular": "wrap"}
_BOUNDARIES |= {"symm": "symmetric", "symmetric": "symmetric"}


def _operands(in1: Any, in2: Any) -> tuple[Any, Any]:
    a, b = ax.asarray(in1), ax.asarray(in2)
    if a.ndim != b.ndim:
        raise ValueError(f"cannot convolve shapes {a.shape} and {b.shape}, which differ in length")
    return a, b


def _window(mode: str, first: Any, second: Any) -> tuple[Any, Any]:
    """Along each axis, where the result starts in the full convolution, and its length."""
    n, k = numpy.array(first, int), numpy.array(second, int)
    if mode == "full":
        return 0 * n, n + k - 1
    if mode == "same":
        return (k - 1) // 2, n
    if mode != "valid":
        raise ValueError(f"mode must be 'full', 'same' or 'valid', not {mode!r}")
    if (n < k).any() and (k < n).any():
        raise ValueError("mode 'valid' needs one input to be no smaller than the other on any axis")
    return numpy.minimum(n, k) - 1, abs(n - k) + 1


def _direct(a: Any, b: Any, start: Any, size: Any, mode: str = "constant", **fill: Any) -> Any:
    widths = numpy.stack([numpy.array(b.shape) - 1 - start, start + size - a.shape], 1)
    a = ax.pad(ax.asarray(a, ax.result_type(a, b)), widths.clip(0).tolist(), mode, **fill)
    needed = tuple(slice(-min(before, 0), min(after, 0) or None) for before, after in widths)
    return correlation(a[needed], ax.flip(b).conj())


@twin("signal.fftconvolve", "signal.oaconvolve")
def fftconvolve(in1: Any, in2: Any, mode: str, axes: Any = None) -> Any:
    a, b = _operands(in1, in2)
    if a.ndim == 0:
        return a * b
    if not a.size or not b.size:
        return ax.zeros(0)
    axes = range(a.ndim) if axes is None else numpy.ravel(axes).tolist()
    if not axes:
        raise ValueError("axes cannot be empty")
    axes = numpy.lib.array_utils.normalize_axis_tuple(axes, a.ndim)
    axes = [axis for axis in axes if 1 not in (a.shape[axis], b.shape[axis])]  # others broadcast
    first, second = ([x.shape[axis] for axis in axes] for x in (a, b))
    kept = dict(zip(axes, _window(mode, first, second)[1], strict=True))
    if axes:
        is_real = ax.result_type(a, b).kind != "c"
        forward, inverse = (ax.fft.rfftn, ax.fft.irfftn) if is_real else (ax.fft.fftn, ax.fft.ifftn)
        lengths = dict(zip(axes, _window("full", first, second)[1].tolist(), strict=True))
        fast = [scipy.fft.next_fast_len(n, is_real) for n in lengths.values()]
        full = inverse(forward(a, fast, axes) * forward(b, fast, axes), fast, axes)
        full = full[tuple(slice(lengths.get(axis)) for axis in range(a.ndim))]
    else:
        full = a * b
    shape = a.shape if mode == "same" else [kept.get(*each) for each in enumerate(full.shape)]
    starts = (numpy.array(full.shape) - shape) // 2
    return full[tuple(map(slice, starts, starts + shape))].copy()


@twin("signal.convolve")
def convolve(in1: Any, in2: Any, mode: str, method: str) -> Any:
    a, b = _operands(in1, in2)
    if a.ndim == 0:
        return a * b
    if not a.size or not b.size:
        raise ValueError("cannot convolve an empty array")
    window = _window(mode, a.shape, b.shape)
    if method == "auto":
        blanks = (
            numpy.broadcast_to(numpy.zeros((), ax.result_type(a, b)), x.shape) for x in (a, b)
        )
        method = scipy.signal.choose_conv_method(*blanks, mode)
    if method == "fft":
        return ax.asarray(fftconvolve(a, b, mode), ax.result_type(a, b))
    if method != "direct":
        raise ValueError(f"method must be 'auto', 'direct' or 'fft', not {method!r}")
    return _direct(*((a, b) if a.size >= b.size else (b, a)), *window)


@twin("signal.correlate")
def correlate(in1: Any, in2: Any, mode: str, method: str) -> Any:
    return convolve(in1, ax.flip(ax.asarray(in2)).conj(), mode, method)


def _planar(flips: bool, in1: Any, in2: Any, mode: str, boundary: str, fillvalue: Any) -> Any:
    a, b = _operands(in1, in2)
    if a.ndim != 2:
        raise ValueError(f"both inputs must have 2 dimensions, not {a.ndim}")
    if boundary not in _BOUNDARIES:
        raise ValueError(f"boundary must be 'fill', 'wrap' or 'symm', not {boundary!r}")
    start, size = _window(mode, a.shape, b.shape)
    if flips:
        b = ax.flip(b).conj()
        start = numpy.array(b.shape) // 2 if mode == "same" else start
    if mode == "valid":
        result = convolve(a, b, mode, "direct")
        return result.conj() if flips and a.size < b.size else result  # SciPy swaps the two
    if _BOUNDARIES[boundary] != "constant":
        return _direct(a, b, start, size, _BOUNDARIES[boundary])
    if ax.size(fillvalue) != 1 or (ax.iscomplexobj(fillvalue) and ax.result_type(a, b).kind != "c"):
        raise ValueError("fillvalue must be one number that the result's dtype can hold")
    return _direct(a, b, start, size, constant_values=ax.reshape(fillvalue, ()))


twin("signal.convolve2d")(functools.partial(_planar, False))
twin("signal.correlate2d")(functools.partial(_planar, True))
