"""Discrete Fourier transforms. They are in double precision only if their input is.

`n` or `s` is the length of the whole signal, to which the input is cut or padded with zeros.
"""

from __future__ import annotations

from typing import Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..fft import OPPOSITE_NORM
from ..helpers import along
from ._arrays import Rank
from ._options import Ints
from ._rows import operator
from ._spectra import Scaling, Signal, lengths_and_axes


def _fft(x: Any, norm: Any, **extent: Any) -> Any:
    return ax.fft.fftn(x, *lengths_and_axes(x, **extent), norm)


def _ifft(x: Any, norm: Any, **extent: Any) -> Any:
    return ax.fft.ifftn(x, *lengths_and_axes(x, **extent), norm)


def _rfft(x: Any, norm: Any, **extent: Any) -> Any:
    lengths, axes = lengths_and_axes(x, **extent)
    if x.dtype.kind != "c":
        return ax.fft.rfftn(x, lengths, axes, norm)
    # MindSpore keeps the imaginary parts, which NumPy would refuse.
    return ax.fft.fftn(x, lengths, axes, norm)[along(axes[-1], slice(lengths[-1] // 2 + 1))]


def _irfft(x: Any, norm: Any, **extent: Any) -> Any:
    lengths, axes = lengths_and_axes(x, **extent)
    name = next(iter(extent))
    if extent[name] is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
        if lengths[-1] == 0:
            raise ValueError(f"{name} is needed if the input has only one frequency")
    return ax.fft.irfftn(x, lengths, axes, norm)


def _hfft(x: Any, norm: Any, **extent: Any) -> Any:
    return _irfft(x.conj(), OPPOSITE_NORM[norm or "backward"], **extent)


def _ihfft(x: Any, norm: Any, **extent: Any) -> Any:
    return _rfft(x.conj(), OPPOSITE_NORM[norm or "backward"], **extent).conj()


@operator("fft.fft")
def FFT(input: Signal, n: int | None = None, dim: int = -1, norm: Scaling | None = None) -> Array:
    """The discrete Fourier transform along one axis."""
    return _fft(input, norm, n=n, dim=dim)


@operator("fft.fft2")
def FFT2(
    input: Signal, s: Ints | None = None, dim: Ints = (-2, -1), norm: Scaling | None = None
) -> Array:
    """`FFTN`, by default over the last two axes."""
    return _fft(input, norm, s=s, dim=dim)


@operator("fft.fftn")
def FFTN(
    input: Signal, s: Ints | None = None, dim: Ints | None = None, norm: Scaling | None = None
) -> Array:
    """`FFT` over several axes."""
    return _fft(input, norm, s=s, dim=dim)


@operator("fft.ifft")
def IFFT(input: Signal, n: int | None = None, dim: int = -1, norm: Scaling | None = None) -> Array:
    """The inverse of `FFT`."""
    return _ifft(input, norm, n=n, dim=dim)


@operator("fft.ifft2")
def IFFT2(
    input: Signal, s: Ints | None = None, dim: Ints = (-2, -1), norm: Scaling | None = None
) -> Array:
    """`IFFTN`, by default over the last two axes."""
    return _ifft(input, norm, s=s, dim=dim)


@operator("fft.ifftn")
def IFFTN(
    input: Signal, s: Ints | None = None, dim: Ints | None = None, norm: Scaling | None = None
) -> Array:
    """`IFFT` over several axes."""
    return _ifft(input, norm, s=s, dim=dim)


@operator("fft.rfft")
def RFFT(input: Signal, n: int | None = None, dim: int = -1, norm: Scaling | None = None) -> Array:
    """The non-negative frequencies of `FFT`."""
    return _rfft(input, norm, n=n, dim=dim)


@operator("fft.rfft2")
def RFFT2(
    input: Signal, s: Ints | None = None, dim: Ints = (-2, -1), norm: Scaling | None = None
) -> Array:
    """`RFFTN`, by default over the last two axes."""
    return _rfft(input, norm, s=s, dim=dim)


@operator("fft.rfftn")
def RFFTN(
    input: Signal, s: Ints | None = None, dim: Ints | None = None, norm: Scaling | None = None
) -> Array:
    """`RFFT` over several axes, of which only the last is halved."""
    return _rfft(input, norm, s=s, dim=dim)


@operator("fft.irfft")
def IRFFT(input: Signal, n: int | None = None, dim: int = -1, norm: Scaling | None = None) -> Array:
    """The real signal that has these non-negative frequencies. By default its length is even."""
    return _irfft(input, norm, n=n, dim=dim)


@operator("fft.irfft2")
def IRFFT2(
    input: Signal, s: Ints | None = None, dim: Ints = (-2, -1), norm: Scaling | None = None
) -> Array:
    """`IRFFTN`, by default over the last two axes."""
    return _irfft(input, norm, s=s, dim=dim)


@operator("fft.irfftn")
def IRFFTN(
    input: Signal, s: Ints | None = None, dim: Ints | None = None, norm: Scaling | None = None
) -> Array:
    """`IRFFT` over several axes, of which only the last is halved."""
    return _irfft(input, norm, s=s, dim=dim)


@operator("fft.hfft")
def HFFT(input: Signal, n: int | None = None, dim: int = -1, norm: Scaling | None = None) -> Array:
    """The real spectrum of a Hermitian signal, of which the input is half."""
    return _hfft(input, norm, n=n, dim=dim)


@operator("fft.hfft2")
def HFFT2(
    input: Signal, s: Ints | None = None, dim: Ints = (-2, -1), norm: Scaling | None = None
) -> Array:
    """`HFFTN`, by default over the last two axes."""
    return _hfft(input, norm, s=s, dim=dim)


@operator("fft.hfftn")
def HFFTN(
    input: Signal, s: Ints | None = None, dim: Ints | None = None, norm: Scaling | None = None
) -> Array:
    """`HFFT` over several axes, of which only the last is halved."""
    return _hfft(input, norm, s=s, dim=dim)


@operator("fft.ihfft")
def IHFFT(input: Signal, n: int | None = None, dim: int = -1, norm: Scaling | None = None) -> Array:
    """The inverse of `HFFT`."""
    return _ihfft(input, norm, n=n, dim=dim)


@operator("fft.ihfft2")
def IHFFT2(
    input: Signal, s: Ints | None = None, dim: Ints = (-2, -1), norm: Scaling | None = None
) -> Array:
    """`IHFFTN`, by default over the last two axes."""
    return _ihfft(input, norm, s=s, dim=dim)


@operator("fft.ihfftn")
def IHFFTN(
    input: Signal, s: Ints | None = None, dim: Ints | None = None, norm: Scaling | None = None
) -> Array:
    """`IHFFT` over several axes, of which only the last is halved."""
    return _ihfft(input, norm, s=s, dim=dim)


@operator("fft.fftn fft.ifftn fft.rfftn fft.irfftn")
def FFTWithSize(
    x: Signal,
    signal_ndim: Literal[1, 2, 3],
    inverse: bool,
    real: bool,
    norm: Scaling = "backward",
    onesided: bool = True,
    signal_sizes: Ints = (),
) -> Array:
    """A transform over the last `signal_ndim` axes, or its inverse.

    If the signal is `real`, `onesided` says that its spectrum has no negative frequencies.
    `signal_sizes` is the signal's shape, which half a spectrum leaves open.
    """
    shape = Rank(least=signal_ndim)("x", x).shape[-signal_ndim:]
    is_half = real and onesided
    expected = signal_sizes
    if signal_sizes and is_half and inverse:
        expected = (*signal_sizes[:-1], signal_sizes[-1] // 2 + 1)
    if signal_sizes and expected != shape:
        raise ValueError(f"signal_sizes {signal_sizes} do not suit x of shape {x.shape}")
    transform = (_irfft if is_half else _ifft) if inverse else (_rfft if is_half else _fft)
    result = transform(
        x, norm, signal_sizes=signal_sizes or None, signal_ndim=range(-signal_ndim, 0)
    )
    return result.real if real and inverse else result
