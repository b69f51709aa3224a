"""Rows of `arrayx.fft`."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import Array, ArrayLike, Axes, Shape
from ..core.rows import Namespace, ax
from ._layouts import ordered_like
from .helpers import (
    along,
    axes_of,
    axis_of,
    operand,
)

rows = Namespace("fft.", numpy.fft)


@rows.composite()
def fft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The discrete Fourier transform along one axis."""
    a, axis = _resized(a, n, axis)
    return ax.dft(a, axis=axis, norm=_checked(norm))


@rows.composite()
def ifft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft`."""
    a, axis = _resized(a, n, axis)
    return ax.inverse_dft(a, axis=axis, norm=_checked(norm))


@rows.composite()
def rfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The non-negative frequencies of the transform of real input."""
    a, axis = _resized(a, n, axis)
    return ax.real_dft(a, axis=axis, norm=_checked(norm))


@rows.composite()
def irfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft`."""
    n = 2 * (numpy.shape(a)[axis] - 1) if n is None else n
    a, axis = _resized(a, n // 2 + 1, axis)
    return ax.inverse_real_dft(a, n=n, axis=axis, norm=_checked(norm))


@rows.composite()
def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The real transform of a signal with Hermitian symmetry."""
    return ax.fft.irfft(operand(a).conj(), n, axis, OPPOSITE_NORM[_checked(norm)])


@rows.composite()
def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `hfft`."""
    return ax.fft.rfft(a, n, axis, OPPOSITE_NORM[_checked(norm)]).conj()


@rows.composite()
def fft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform over two axes."""
    return ax.fft.fftn(a, s, axes, norm)


@rows.composite()
def ifft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft2`."""
    return ax.fft.ifftn(a, s, axes, norm)


@rows.composite()
def rfft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform of real input over two axes."""
    return ax.fft.rfftn(a, s, axes, norm)


@rows.composite()
def irfft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft2`."""
    return ax.fft.irfftn(a, s, axes, norm)


@rows.composite()
def fftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform over any axes."""
    return _in_turn(ax.fft.fft, a, _passes(a, s, axes)[::-1], norm)


@rows.composite()
def ifftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fftn`."""
    return _in_turn(ax.fft.ifft, a, _passes(a, s, axes)[::-1], norm)


@rows.composite()
def rfftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform of real input over any axes."""
    *others, last = _passes(a, s, axes)
    return _in_turn(ax.fft.fft, ax.fft.rfft(a, *last, norm), others[::-1], norm)


@rows.composite()
def irfftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfftn`."""
    *others, last = _passes(a, s, axes)
    return ax.fft.irfft(_in_turn(ax.fft.ifft, a, others, norm), *last, norm)


@rows.composite()
def fftfreq(n: int, d: float = 1.0, device: str | None = None) -> Array:
    """The frequencies that `fft` returns, for samples `d` apart."""
    return ax.divide(numpy.fft.fftfreq(n), d)


@rows.composite()
def rfftfreq(n: int, d: float = 1.0, device: str | None = None) -> Array:
    """The frequencies that `rfft` returns, for samples `d` apart."""
    return ax.divide(numpy.fft.rfftfreq(n), d)


@rows.composite()
def fftshift(x: ArrayLike, axes: Axes | None = None) -> Array:
    """The spectrum with frequency zero moved to the middle."""
    chosen = axes_of(axes, numpy.ndim(x))
    return ax.roll(x, [numpy.shape(x)[axis] // 2 for axis in chosen], chosen)


@rows.composite()
def ifftshift(x: ArrayLike, axes: Axes | None = None) -> Array:
    """The inverse of `fftshift`."""
    chosen = axes_of(axes, numpy.ndim(x))
    return ax.roll(x, [-(numpy.shape(x)[axis] // 2) for axis in chosen], chosen)


OPPOSITE_NORM = {"backward": "forward", "ortho": "ortho", "forward": "backward"}


def _checked(norm: str | None) -> str:
    if norm is not None and norm not in OPPOSITE_NORM:
        raise ValueError(f'Invalid norm value {norm}; should be "backward", "ortho" or "forward".')
    return norm or "backward"


def _resized(a: Any, n: int | None, axis: int) -> tuple[Any, int]:
    """`a` cut or padded with zeros to `n` points, and the axis."""
    a = operand(a)
    axis = axis_of(axis, a.ndim)
    if n is None or n == a.shape[axis]:
        return a, axis
    if n < 1:
        raise ValueError(f"Invalid number of FFT data points ({n}) specified.")
    widths = [(0, max(n - length, 0) * (other == axis)) for other, length in enumerate(a.shape)]
    return ordered_like(ax.pad(a[along(axis, slice(n))], widths), a), axis


def _passes(a: Any, s: Any, axes: Any) -> list[tuple[int | None, int]]:
    """The length, if one is given, and the axis of each one-dimensional transform."""
    axes = range(-(numpy.ndim(a) if s is None else len(s)), 0) if axes is None else axes
    lengths = [None] * len(axes) if s is None else s
    if len(lengths) != len(axes):
        raise ValueError("Shape and axes have different lengths.")
    return [
        (numpy.shape(a)[axis] if n == -1 else n, axis)
        for n, axis in zip(lengths, axes, strict=True)
    ]


def _in_turn(transform: Any, a: Any, passes: list[tuple[int | None, int]], norm: str | None) -> Any:
    for n, axis in passes:
        a = transform(a, n, axis, norm)
    return a
