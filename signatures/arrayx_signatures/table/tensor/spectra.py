"""Rows of `arrayx.fft` from SciPy: cosine transforms, and Hermitian ones over several axes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice
from ..fft import OPPOSITE_NORM
from ..helpers import at_least_single, inexact
from ._rows import checked_axis, fft_rows

Lengths = int | Sequence[int] | None


@fft_rows.composite()
def dct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete cosine transform of type 1, 2, 3 or 4 along one axis."""
    return _cosine("dct", x, type, n, axis, norm, orthogonalize)


@fft_rows.composite()
def idct(
    x: ArrayLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dct`."""
    return _cosine("idct", x, type, n, axis, norm, orthogonalize, is_inverse=True)


@fft_rows.composite()
def dctn(
    x: ArrayLike,
    type: int = 2,
    s: Lengths = None,
    axes: Lengths = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete cosine transform along several axes."""
    return _cosine("dctn", x, type, s, axes, norm, orthogonalize)


@fft_rows.composite()
def idctn(
    x: ArrayLike,
    type: int = 2,
    s: Lengths = None,
    axes: Lengths = None,
    norm: str | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dctn`."""
    return _cosine("idctn", x, type, s, axes, norm, orthogonalize, is_inverse=True)


@fft_rows.composite()
def hfft2(
    x: ArrayLike, s: Lengths = None, axes: Lengths = (-2, -1), norm: str | None = None
) -> Array:
    """The real spectrum along two axes of a Hermitian signal, of which `x` is half."""
    return _hermitian("hfft2", x, s, axes, norm)


@fft_rows.composite()
def ihfft2(
    x: ArrayLike, s: Lengths = None, axes: Lengths = (-2, -1), norm: str | None = None
) -> Array:
    """The inverse of `hfft2`."""
    return _hermitian("ihfft2", x, s, axes, norm, is_inverse=True)


@fft_rows.composite()
def hfftn(x: ArrayLike, s: Lengths = None, axes: Lengths = None, norm: str | None = None) -> Array:
    """The real spectrum along several axes of a Hermitian signal, of which `x` is half."""
    return _hermitian("hfftn", x, s, axes, norm)


@fft_rows.composite()
def ihfftn(x: ArrayLike, s: Lengths = None, axes: Lengths = None, norm: str | None = None) -> Array:
    """The inverse of `hfftn`."""
    return _hermitian("ihfftn", x, s, axes, norm, is_inverse=True)


def settled(
    name: str, x: Any, lengths: Lengths, axes: Lengths, norm: str | None
) -> tuple[list[int], list[int]]:
    """The length of each transform, and its axis."""
    check_choice(name, "norm", norm, (None, *OPPOSITE_NORM))
    given = None if lengths is None else numpy.atleast_1d(lengths).tolist()
    last = range(-(x.ndim if given is None else len(given)), 0)
    chosen = last if axes is None else numpy.atleast_1d(axes).tolist()
    places = [checked_axis(name, axis, x) for axis in chosen]
    given = [-1] * len(places) if given is None else given
    if not len(given) == len(places) == len(set(places)):
        raise ValueError(f"{name}: axes {axes} must be distinct, one for each length of {lengths}")
    sizes = [x.shape[axis] if n == -1 else n for n, axis in zip(given, places, strict=True)]
    if min(sizes, default=1) < 1:
        raise ValueError(f"{name}: lengths {sizes} for shape {x.shape} must be positive")
    return sizes, places


def _hermitian(
    name: str, x: Any, s: Lengths, axes: Lengths, norm: str | None, is_inverse: bool = False
) -> Any:
    x = at_least_single(inexact(x))
    sizes, places = settled(name, x, s, axes, norm)
    if not places:
        raise ValueError(f"{name}: axes must name at least one axis of shape {x.shape}")
    if is_inverse:
        return ax.conjugate(ax.fft.rfftn(x, sizes, places, OPPOSITE_NORM[norm or "backward"]))
    if s is None:
        sizes[-1] = 2 * (sizes[-1] - 1)
    return ax.fft.irfftn(ax.conjugate(x), sizes, places, OPPOSITE_NORM[norm or "backward"])


def _cosine(
    name: str,
    x: Any,
    type: int,
    lengths: Lengths,
    axes: Lengths,
    norm: str | None,
    orthogonalize: bool | None,
    is_inverse: bool = False,
) -> Any:
    x = at_least_single(inexact(x))
    sizes, places = settled(name, x, lengths, axes, norm)
    check_choice(name, "type", type, (1, 2, 3, 4))
    if type == 1 and 1 in sizes:
        raise ValueError(f"{name}: type 1 needs at least 2 points, but the lengths are {sizes}")
    if is_inverse:
        type, norm = {2: 3, 3: 2}.get(type, type), OPPOSITE_NORM[norm or "backward"]
    is_orthogonal = norm == "ortho" if orthogonalize is None else orthogonalize
    for n, axis in zip(sizes, places, strict=True):
        transform = _cosine_of_reals(type, n, norm, is_orthogonal, x.real.dtype)
        x = ax.moveaxis(x, axis, -1)
        x = transform(x.real) + 1j * transform(x.imag) if x.dtype.kind == "c" else transform(x)
        x = ax.moveaxis(x, -1, axis)
    return x.copy()


def _cosine_of_reals(
    type: int, n: int, norm: str | None, is_orthogonal: bool, dtype: Any
) -> Callable[[Any], Any]:
    """Each type is the real part of a Fourier transform of twice the length, between weights."""
    period = 2 * (n - 1) if type == 1 else 2 * n
    half_steps = numpy.exp(-1j * math.pi * numpy.arange(n) / period)
    before: Any = 2 * (half_steps if type > 2 else numpy.ones(n))
    after: Any = half_steps.copy() if type in (2, 4) else numpy.ones(n)
    if type == 4:
        after *= numpy.exp(-0.5j * math.pi / period)
    # Points on an axis of symmetry occur once in a period, and the others twice.
    before[{1: [0, -1], 3: [0]}.get(type, [])] /= math.sqrt(2) if is_orthogonal else 2
    after[{1: [0, -1], 2: [0]}.get(type, [])] /= math.sqrt(2) if is_orthogonal else 1
    after /= {"ortho": math.sqrt(period), "forward": period}.get(norm or "", 1)
    before, after = (
        ax.asarray(w.astype(numpy.result_type(dtype, 1j) if w.dtype.kind == "c" else dtype))
        for w in (before, after)
    )
    fourier = ax.fft.fft if type > 2 else ax.fft.rfft

    def transform(x: Any) -> Any:
        kept = min(n, x.shape[-1])
        return (fourier(x[..., :kept] * before[:kept], period)[..., :n] * after).real

    return transform
