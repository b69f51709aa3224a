"""Twins of `scipy.fftpack`, which are those of `scipy.fft` under older conventions."""

from __future__ import annotations

import functools
from typing import Any

import arrayx as ax
from arrayx_signatures.table.helpers import at_least_single, inexact

from .fft import FOURIER
from .twins import by_name, twin


def _transform(name: str, x: Any, **options: Any) -> Any:
    if name.startswith(("idct", "idst")) and options.get("norm") is None:
        options["norm"] = "forward"  # these inverses do not divide by the length
    options = {"s" if key == "shape" else key: value for key, value in options.items()}
    options.pop("overwrite_x", None)
    return by_name[f"fft.{name}"].function(x, **options)


for _name in (*FOURIER, *"dct idct dctn idctn dst idst dstn idstn".split()):
    twin(f"fftpack.{_name}")(functools.partial(_transform, _name))


@twin("fftpack.rfft")
def rfft(x: Any, n: int | None, axis: int) -> Any:
    """Real and imaginary parts alternate, without those that are always zero."""
    if ax.iscomplexobj(x):
        raise TypeError("x must be real")
    x = ax.moveaxis(at_least_single(inexact(x)), axis, -1)
    y = ax.fft.rfft(x, n)
    parts = ax.stack([y.real, y.imag], -1).reshape(*y.shape[:-1], -1)
    return ax.moveaxis(ax.delete(parts, 1, -1)[..., : n or x.shape[-1]], -1, axis)


@twin("fftpack.irfft")
def irfft(x: Any, n: int | None, axis: int) -> Any:
    if ax.iscomplexobj(x):
        raise TypeError("x must be real")
    x = ax.moveaxis(at_least_single(inexact(x)), axis, -1)[..., :n]
    parts = ax.insert(x, [1] if x.shape[-1] % 2 else [1, x.shape[-1]], 0, -1)
    y = ax.fft.irfft(parts[..., ::2] + 1j * parts[..., 1::2], x.shape[-1] if n is None else n)
    return ax.moveaxis(y, -1, axis)
