"""The frequencies of a Fourier transform: their values, their order and their weights."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import along, cast
from ._arrays import Inexact, Rank, Tensor
from ._dtypes import FLOAT32
from ._options import DType, Ints
from ._rows import operator
from ._steps import axis_in, check_count


def _frequencies(function: Any, n: int, d: float, dtype: Any) -> Any:
    check_count("n", n, 1)
    if d == 0:
        raise ValueError("d must not be zero")
    return ax.asarray(cast(function(n, d), FLOAT32 if dtype is None else dtype))


@operator("fft.fftfreq")
def FFTFreq(n: int, d: float = 1.0, dtype: DType | None = None) -> Array:
    """The frequencies of `FFT` for `n` samples that are `d` apart, by default as float32."""
    return _frequencies(numpy.fft.fftfreq, n, d, dtype)


@operator("fft.rfftfreq")
def RFFTFreq(n: int, d: float = 1.0, dtype: DType | None = None) -> Array:
    """The frequencies of `RFFT` for `n` samples that are `d` apart, by default as float32."""
    return _frequencies(numpy.fft.rfftfreq, n, d, dtype)


def _shifted(x: Any, dim: Any, sign: int) -> Any:
    axes = range(x.ndim) if dim is None else [axis_in("dim", axis, x.ndim) for axis in dim]
    if not (axes and x.ndim):
        return x
    return ax.roll(x, [sign * (x.shape[axis] // 2) for axis in axes], tuple(axes))


@operator("fft.fftshift")
def FFTShift(input: Tensor, dim: Ints | None = None) -> Array:
    """The spectrum with frequency zero moved to the middle of some axes, or of all."""
    return _shifted(input, dim, 1)


@operator("fft.ifftshift")
def IFFTShift(input: Tensor, dim: Ints | None = None) -> Array:
    """The inverse of `FFTShift`."""
    return _shifted(input, dim, -1)


@operator("vjp fft.irfft")
def IRFFTDouble(input: Annotated[Inexact, Rank(least=1)], n: int, dim: int = -1) -> Array:
    """Half a spectrum of `n` points, with each frequency doubled that has a mirror image.

    It is a step in the gradient of `IRFFT`.
    """
    check_count("n", n, 1)
    mirrored = along(axis_in("dim", dim, input.ndim), slice(1, (n + 1) // 2))
    doubled = input.copy()
    doubled[mirrored] = input[mirrored] + input[mirrored]
    return doubled
