"""The standard's Fourier transform extension."""

from __future__ import annotations

from typing import Any

import arrayx as ax
from arrayx import ndarray
from arrayx.fft import (
    fft,
    fftn,
    fftshift,
    hfft,
    ifft,
    ifftn,
    ifftshift,
    ihfft,
    irfft,
    irfftn,
    rfft,
    rfftn,
)

from .._public import publish
from ._results import standardise

__all__ = [
    "fft",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfftn",
    "rfft",
    "rfftfreq",
    "rfftn",
]


def fftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: str | None = None) -> ndarray:
    """The frequency of each result of `fft`, for `n` samples that are `d` apart."""
    return ax.asarray(ax.fft.fftfreq(n, d, device=device), dtype)


def rfftfreq(n: int, /, *, d: float = 1.0, dtype: Any = None, device: str | None = None) -> ndarray:
    """The frequency of each result of `rfft`, for `n` samples that are `d` apart."""
    return ax.asarray(ax.fft.rfftfreq(n, d, device=device), dtype)


standardise(globals())
publish(globals())
