"""Twins of `scipy.fft`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy

import arrayx as ax
from arrayx_signatures.table.fft import OPPOSITE_NORM
from arrayx_signatures.table.helpers import at_least_single, inexact
from arrayx_signatures.table.tensor.spectra import settled

from .twins import NoRule, twin

FOURIER = "fft ifft fft2 ifft2 fftn ifftn".split()
_OTHERS = """rfft irfft rfft2 irfft2 rfftn irfftn hfft ihfft hfft2 ihfft2 hfftn ihfftn
dct idct dctn idctn""".split()
_REAL_ONLY = "`orthogonalize` is refused for complex input."


def _adapted(row: Callable[..., Any]) -> Callable[..., Any]:
    """SciPy takes one integer for a sequence, and has no half precision."""

    @functools.wraps(row)
    def transform(x: Any, **options: Any) -> Any:
        for name in {"s", "axes"} & options.keys():
            options[name] = numpy.ravel(options[name]).tolist()
        if options.get("orthogonalize") is not None and ax.iscomplexobj(x):
            raise NoRule("orthogonalize on complex input, where SciPy ignores it")
        return row(at_least_single(inexact(x)), **options)

    return transform


for _name in (*FOURIER, *_OTHERS):
    _limits = _REAL_ONLY if "dct" in _name else ""
    twin(f"fft.{_name}", limits=_limits)(_adapted(getattr(ax.fft, _name)))


twin("fft.fftshift")(lambda x, axes: ax.fft.fftshift(x, axes))
twin("fft.ifftshift")(lambda x, axes: ax.fft.ifftshift(x, axes))
twin("fft.fftfreq")(lambda n, d=1.0: ax.fft.fftfreq(n, d))
twin("fft.rfftfreq")(lambda n, d=1.0: ax.fft.rfftfreq(n, d))


def _sine(x: Any, type: int, n: int, norm: Any, orthogonalize: Any) -> Any:
    """Along the last axis. But for type 1, it is a cosine transform of the signal turned about."""
    x = ax.pad(x[..., :n], [(0, 0)] * (x.ndim - 1) + [(0, max(n - x.shape[-1], 0))])
    if type == 1:
        odd = ax.concatenate([zero := ax.zeros_like(x[..., :1]), x, zero, -x[..., ::-1]], -1)
        y = 1j * ax.fft.fft(odd, norm=norm)[..., 1 : n + 1]
        return y if x.dtype.kind == "c" else y.real
    signs = numpy.resize([1, -1], n).astype(numpy.int8)
    cosine = functools.partial(ax.fft.dct, type=type, norm=norm, orthogonalize=orthogonalize)
    return cosine(x * signs)[..., ::-1] if type == 2 else cosine(x[..., ::-1]) * signs


def _sines(
    is_inverse: bool,
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: Any = None,
    orthogonalize: Any = None,
) -> Any:
    if is_inverse:
        type, norm = {2: 3, 3: 2}.get(type, type), OPPOSITE_NORM.get(norm or "backward", norm)
    for n, axis in zip(*settled("dstn", x, s, axes, norm), strict=True):
        x = ax.moveaxis(_sine(ax.moveaxis(x, axis, -1), type, n, norm, orthogonalize), -1, axis)
    return x.copy()


def _along_one_axis(transform: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x, type=2, n=None, axis=-1, norm=None, orthogonalize=None: transform(
        x, type, n, axis, norm, orthogonalize
    )


for _name in ("dst", "idst"):
    _transform = functools.partial(_sines, _name == "idst")
    twin(f"fft.{_name}n", limits=_REAL_ONLY)(_adapted(_transform))
    twin(f"fft.{_name}", limits=_REAL_ONLY)(_adapted(_along_one_axis(_transform)))
