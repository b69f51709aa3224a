"""Rows of `arrayx.fft`."""

from __future__ import annotations

import numpy

from ..core.hints import Array, ArrayLike, Axes, Shape
from ..core.rows import (
    Namespace,
)

rows = Namespace("fft.", numpy.fft)


@rows.primitive()
def fft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The discrete Fourier transform along one axis."""


@rows.primitive()
def ifft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft`."""


@rows.primitive()
def rfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The non-negative frequencies of the transform of real input."""


@rows.primitive()
def irfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft`."""


@rows.routine()
def hfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The real transform of a signal with Hermitian symmetry."""


@rows.routine()
def ihfft(
    a: ArrayLike,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `hfft`."""


@rows.routine()
def fft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform over two axes."""


@rows.routine()
def ifft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fft2`."""


@rows.routine()
def rfft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform of real input over two axes."""


@rows.routine()
def irfft2(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes = (-2, -1),
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfft2`."""


@rows.routine()
def fftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform over any axes."""


@rows.routine()
def ifftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `fftn`."""


@rows.routine()
def rfftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The transform of real input over any axes."""


@rows.routine()
def irfftn(
    a: ArrayLike,
    s: Shape | None = None,
    axes: Axes | None = None,
    norm: str | None = None,
    out: Array | None = None,
) -> Array:
    """The inverse of `rfftn`."""


@rows.routine()
def fftfreq(n: int, d: float = 1.0, device: str | None = None) -> Array:
    """The frequencies that `fft` returns, for samples `d` apart."""


@rows.routine()
def rfftfreq(n: int, d: float = 1.0, device: str | None = None) -> Array:
    """The frequencies that `rfft` returns, for samples `d` apart."""


@rows.routine()
def fftshift(x: ArrayLike, axes: Axes | None = None) -> Array:
    """The spectrum with frequency zero moved to the middle."""


@rows.routine()
def ifftshift(x: ArrayLike, axes: Axes | None = None) -> Array:
    """The inverse of `fftshift`."""
