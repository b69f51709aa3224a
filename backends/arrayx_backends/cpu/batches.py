"""Large calls whose slices are independent, shared out as NumPy calls on those slices.

Each element is computed by the same code as in one whole call, so the results are the same.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.typing import NDArray

from ._kernels import run_parts

Array = NDArray[Any]
Shortcut = Callable[..., Any]

PART_BYTES = 1 << 19
MIN_BYTES = 2 * PART_BYTES
SHORT_KERNEL = 3  # up to this length, copying the parts costs as much as a second thread saves

# NumPy 2.1.0 starts every thread but the first on the promotion rules of NumPy 1.
_set_promotion_state = vars(numpy).get("_set_promotion_state")


def _is_large(a: Any) -> bool:
    return _is_numbers(a) and a.nbytes >= MIN_BYTES and a.flags.c_contiguous


def _is_numbers(a: Any) -> bool:
    return type(a) is numpy.ndarray and a.dtype.isbuiltin == 1 and a.dtype.char in "?bBhHiIlLfdFD"


def _free_axis(a: Any, axis: Any) -> int | None:
    """An axis of a large array to cut along, when the work runs along `axis`."""
    if not (_is_large(a) and type(axis) is int and a.ndim > 1 and -a.ndim <= axis < a.ndim):
        return None
    free = 1 if axis % a.ndim == 0 else 0
    return free if a.shape[free] > 1 else None


def _in_parts(a: Array, axis: int, work: Callable[[tuple[slice, ...]], object]) -> None:
    """Call `work` with each of the keys that cut `a` along an axis."""
    length, before = a.shape[axis], (slice(None),) * axis
    step = max(1 + 15 * axis, length * PART_BYTES // a.nbytes)  # whole cache lines of columns

    def run(part: int) -> None:
        if _set_promotion_state:
            _set_promotion_state("weak")
        work((*before, slice(part * step, (part + 1) * step)))

    run_parts(run, -(-length // step))


def _output_for(function: Callable[[Array], Array], a: Array, axis: int) -> Array:
    sample = function(a[(slice(None),) * axis + (slice(1),)])
    shape = (*sample.shape[:axis], a.shape[axis], *sample.shape[axis + 1 :])
    return numpy.empty(shape, sample.dtype)


def _map_parts(function: Callable[[Array], Array], a: Array, axis: int = 0) -> Array:
    out = _output_for(function, a, axis)
    _in_parts(a, axis, lambda key: out.__setitem__(key, function(a[key])))
    return out


def _map_elements(function: Callable[[Array], Array], a: Array) -> Array:
    out = numpy.empty(a.shape, function(a.reshape(-1)[:1]).dtype)
    source, target = a.reshape(-1), out.reshape(-1)
    _in_parts(source, 0, lambda key: target.__setitem__(key, function(source[key])))
    return out


def _along_axis(function: Callable[..., Array]) -> Shortcut:
    def shortcut(a: Any, axis: Any = -1) -> Any:
        if (free := _free_axis(a, axis)) is None:
            return NotImplemented
        return _map_parts(lambda part: function(part, axis), a, free)

    return shortcut


sort = _along_axis(numpy.sort)
argsort = _along_axis(numpy.argsort)


def median(a: Any, axis: Any = None) -> Any:
    if _free_axis(a, axis) != 0:
        return NotImplemented
    return _map_parts(lambda rows: numpy.median(rows, axis), a)


def _is_ascending(a: Any) -> bool:
    """Each search starts from the last, which would show in the results if `a` were unsorted."""
    return _is_numbers(a) and a.ndim == 1 and a.flags.c_contiguous and (a[:-1] <= a[1:]).all()


def searchsorted(a: Any, v: Any, side: Any = "left") -> Any:
    if not (_is_large(v) and _is_ascending(a) and a.dtype == v.dtype):
        return NotImplemented
    return _map_elements(lambda part: a.searchsorted(part, side), v)


def interp(x: Any, xp: Any, fp: Any) -> Any:
    if not (_is_large(x) and _is_ascending(xp) and _is_numbers(fp)) or xp.nbytes > PART_BYTES // 16:
        return NotImplemented
    return _map_elements(lambda part: numpy.interp(part, xp, fp), x)


def round(a: Any, decimals: Any = 0) -> Any:
    if not (_is_large(a) and a.dtype.kind == "f"):
        return NotImplemented
    if type(decimals) is int and decimals == 0:
        return NotImplemented  # one pass, which copying the parts would double
    return _map_elements(lambda part: part.round(decimals), a)


def polyval(p: Any, x: Any) -> Any:
    if not (_is_large(x) and _is_numbers(p) and p.ndim == 1):
        return NotImplemented
    return _map_elements(lambda part: numpy.polyval(p, part), x)


def _sliding(function: Callable[..., Array], default_mode: str) -> Shortcut:
    def shortcut(a: Any, v: Any, mode: Any = default_mode) -> Any:
        if not (_is_large(a) and _is_numbers(v) and a.ndim == v.ndim == 1 and type(mode) is str):
            return NotImplemented
        overlap = len(v) - 1
        margins = {
            "full": (0, 0),
            "same": (overlap // 2, overlap - overlap // 2),
            "valid": (overlap, overlap),
        }
        if mode not in margins or not SHORT_KERNEL < len(v) <= PART_BYTES // 4 // a.itemsize:
            return NotImplemented
        head = function(a[: 2 * len(v)], v, "full")[margins[mode][0] : overlap]
        tail = function(a[-2 * len(v) :], v, "full")[
            2 * len(v) : 2 * len(v) + overlap - margins[mode][1]
        ]
        out = numpy.empty(len(head) + len(a) - overlap + len(tail), head.dtype)
        out[: len(head)], out[len(out) - len(tail) :] = head, tail
        middle = out[len(head) : len(out) - len(tail)]

        def fill(key: tuple[slice, ...]) -> None:
            middle[key] = function(a[key[0].start : key[0].stop + overlap], v, "valid")

        _in_parts(middle, 0, fill)
        return out

    return shortcut


convolve = _sliding(numpy.convolve, "full")
correlate = _sliding(numpy.correlate, "valid")


def matmul(a: Any, b: Any) -> Any:
    """Stacks of matrices that are each too small for BLAS to use threads on."""
    if not (_is_large(a) and _is_numbers(b) and b.dtype == a.dtype and len(a) > 1):
        return NotImplemented
    if b.shape[:-1] != (*a.shape[:-2], a.shape[-1]) or not b.flags.c_contiguous:
        return NotImplemented
    if a.shape[-2] * a.shape[-1] * b.shape[-1] > 64**3:
        return NotImplemented
    out = numpy.empty((*a.shape[:-1], b.shape[-1]), a.dtype)
    _in_parts(a, 0, lambda key: numpy.matmul(a[key], b[key], out=out[key]))
    return out


def _fourier(transform: Callable[..., Array]) -> Shortcut:
    def shortcut(a: Any, *, axis: Any = -1) -> Any:
        if (free := _free_axis(a, axis)) is None:
            return NotImplemented
        out = _output_for(lambda part: transform(part, axis=axis), a, free)
        _in_parts(a, free, lambda key: transform(a[key], axis=axis, out=out[key]))
        return out

    return shortcut


fft, ifft = _fourier(numpy.fft.fft), _fourier(numpy.fft.ifft)
rfft, irfft = _fourier(numpy.fft.rfft), _fourier(numpy.fft.irfft)


def _planar(*passes: tuple[Shortcut, int]) -> Shortcut:
    def shortcut(a: Any) -> Any:
        for transform, axis in passes:
            a = transform(a, axis=axis)
        return a

    return shortcut


fft2, ifft2 = _planar((fft, -1), (fft, -2)), _planar((ifft, -1), (ifft, -2))
rfft2, irfft2 = _planar((rfft, -1), (fft, -2)), _planar((ifft, -2), (irfft, -1))
