"""The primitives behind the composites, each in the one form that kernels and rules see.

Operands come by position and parameters by keyword. Axes are non-negative.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ..core import _native
from ..core._native import ADD_TO
from ..core.devices import CPU
from ..core.hints import Array, ArrayLike, Result
from ..core.placement import upload
from ..core.rows import Family, elementwise, primitive


def _private(
    family: Family, reference: Callable[..., Any], fuses: bool = False
) -> Callable[..., Any]:
    return primitive(family, reference=reference, fuses=fuses, public=False)


# Elementwise


@elementwise(reference=_native.scale, public=False)
def scale(x1: ArrayLike, x2: ArrayLike, /) -> Result:
    """x1 * x2, but zero if either is, even against an infinity or a NaN."""


@elementwise(reference=_native.unscale, public=False)
def unscale(x1: ArrayLike, x2: ArrayLike, /) -> Result:
    """x1 / x2, but zero if `x1` is."""


@elementwise(reference=_native.share, public=False)
def share(x1: ArrayLike, x2: ArrayLike, /) -> Result:
    """The part that `x1` has in the maximum of the two: 1, 0, or a half at a tie."""


@_private(Family.ELEMENTWISE, numpy.where)
def choose_by(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array:
    """`x` where `condition` holds, else `y`."""


@_private(Family.ELEMENTWISE, lambda a, *, decimals: numpy.round(a, decimals).copy("K"))
def round_to(a: ArrayLike, /, *, decimals: int) -> Result:
    """The values rounded to some decimals."""


@_private(Family.ELEMENTWISE, lambda a: a.copy("K"))
def snapshot(a: ArrayLike, /) -> Result:
    """A copy that no derivative flows through."""


def _move(a: Any, *, device_name: str) -> Array:
    return _native.assemble(a) if device_name == CPU else upload(a, device_name)


@_private(Family.ELEMENTWISE, _move)
def transfer(a: ArrayLike, /, *, device_name: str) -> Array:
    """A copy on another device."""


# Reductions and scans


def _reduction(function: numpy.ufunc) -> Callable[..., Any]:
    return _private(
        Family.REDUCTION, lambda a, *, axes, keepdims: function.reduce(a, axes, keepdims=keepdims)
    )


@_reduction(numpy.add)
def reduce_sum(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The sum over some axes."""


@_reduction(numpy.multiply)
def reduce_prod(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The product over some axes."""


@_reduction(numpy.maximum)
def reduce_max(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The maximum over some axes."""


@_reduction(numpy.minimum)
def reduce_min(a: ArrayLike, /, *, axes: tuple[int, ...], keepdims: bool) -> Result:
    """The minimum over some axes."""


@_private(Family.ALONG_AXIS, numpy.cumsum)
def scan_sum(a: ArrayLike, /, *, axis: int) -> Array:
    """Running sums."""


@_private(Family.ALONG_AXIS, numpy.cumprod)
def scan_prod(a: ArrayLike, /, *, axis: int) -> Array:
    """Running products."""


@_private(Family.ALONG_AXIS, numpy.argmax, fuses=True)
def first_max(a: ArrayLike, /, *, axis: int, keepdims: bool) -> Result:
    """The index of the first largest element."""


@_private(Family.ALONG_AXIS, numpy.argmin, fuses=True)
def first_min(a: ArrayLike, /, *, axis: int, keepdims: bool) -> Result:
    """The index of the first smallest element."""


@_private(Family.ALONG_AXIS, numpy.argsort)
def sorting_order(a: ArrayLike, /, *, axis: int, kind: str | None, stable: bool | None) -> Array:
    """The indices that sort."""


def _partitioning_order(a: Any, *, axis: int, kth: Any) -> Any:
    # argpartition may arrange the two sides differently from partition.
    places = numpy.partition(a, kth, axis).argsort(axis)
    order = numpy.empty_like(places)
    numpy.put_along_axis(order, places, numpy.argsort(a, axis), axis)
    return order


@_private(Family.ALONG_AXIS, _partitioning_order)
def partitioning_order(a: ArrayLike, /, *, axis: int, kth: Any) -> Array:
    """The indices that arrange the elements as `partition` does."""


@_private(Family.OTHER, lambda a, v, *, mode: numpy.convolve(a, v[::-1], mode))
def slide(a: ArrayLike, v: ArrayLike, /, *, mode: str) -> Array:
    """The sum of the products of the vector `v` with each stretch of the longer vector `a`.

    Where `mode` lets `v` hang over an end, those terms are left out. Zeros would spread a NaN.
    """


# Indexing


@_private(Family.OTHER, lambda a, *indices: a[tuple(map(numpy.asarray, indices))])
def gather(a: ArrayLike, /, *indices: ArrayLike) -> Result:
    """`a[indices]`, for integer arrays that index the leading axes."""


def apply_at(function: Any, a: Any, indices: Any, /, *values: Any) -> Any:
    """NumPy's `ufunc.at`, which itself reads past the end of a vector that it should broadcast."""
    if len(values) == 1 and getattr(a, "ndim", 0) == 1:
        parts = indices if isinstance(indices, tuple) else (indices,)
        if any(numpy.ndim(part) > 1 for part in parts) and numpy.ndim(values[0]) == 1:
            values = (numpy.asanyarray(values[0])[None],)
    return numpy.ufunc.at(function, a, indices, *values)


def _has_rows_to_add(target: Any, index: Any, value: Any) -> bool:
    """Whether many whole rows go to valid rows of a contiguous matrix."""
    return bool(
        type(target) is type(index) is type(value) is numpy.ndarray
        and value.size >= 4096
        and target.ndim == 2
        and target.flags.c_contiguous
        and value.shape == (*index.shape, target.shape[1])
        and index.dtype == numpy.intp
        and -len(target) <= index.min() <= index.max() < len(target)
    )


def _store(target: Any, value: Any, *indices: Any, mode: int) -> None:
    if mode != ADD_TO:
        target[indices or ...] = value
    elif len(indices) == 1 and _has_rows_to_add(target, indices[0], value):
        # NumPy's `at` is several times faster on a vector.
        width = target.shape[1]
        places = indices[0].reshape(-1, 1) * width + numpy.arange(width)
        numpy.add.at(target.reshape(-1), places.reshape(-1), value.reshape(-1))
    elif indices:
        apply_at(numpy.add, target, indices, value)
    else:
        numpy.add(target, value, out=target)


@primitive(reference=_store, public=False, writes="target")
def store(target: Array, value: ArrayLike, /, *indices: ArrayLike, mode: int) -> None:
    """Assign or add to `target`, or to `target[indices]`. Every write comes down to this."""


# Fourier transforms


@_private(Family.ALONG_AXIS, numpy.fft.fft)
def dft(a: ArrayLike, /, *, axis: int, norm: str) -> Array:
    """The discrete Fourier transform."""


@_private(Family.ALONG_AXIS, numpy.fft.ifft)
def inverse_dft(a: ArrayLike, /, *, axis: int, norm: str) -> Array:
    """The inverse of `dft`."""


@_private(Family.ALONG_AXIS, numpy.fft.rfft)
def real_dft(a: ArrayLike, /, *, axis: int, norm: str) -> Array:
    """The non-negative frequencies of the transform of real input."""


@_private(Family.ALONG_AXIS, numpy.fft.irfft)
def inverse_real_dft(a: ArrayLike, /, *, n: int, axis: int, norm: str) -> Array:
    """The `n` real samples that have these n // 2 + 1 frequencies."""


# Stacks of matrices


@_private(Family.MATRIX, numpy.linalg.solve)
def matrix_solve(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The matrix `x` for which `a @ x` is the matrix `b`."""


def _substitute(a: Any, b: Any, *, lower: bool) -> Any:
    from scipy.linalg import solve_triangular  # type: ignore[import-untyped]

    stack = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (numpy.broadcast_to(m, (*stack, *m.shape[-2:])) for m in (a, b))
    out = numpy.empty(b.shape, numpy.result_type(a, b, numpy.float32))
    for index in numpy.ndindex(stack):
        out[index] = solve_triangular(a[index], b[index], lower=lower, check_finite=False)
    return out


@_private(Family.MATRIX, _substitute)
def triangular_solve(a: ArrayLike, b: ArrayLike, /, *, lower: bool) -> Array:
    """Like `matrix_solve`, reading one triangle of `a`."""


@_private(Family.MATRIX, numpy.linalg.inv)
def matrix_inverse(a: ArrayLike, /) -> Array:
    """The inverse."""


@_private(Family.MATRIX, numpy.linalg.det)
def determinant(a: ArrayLike, /) -> Result:
    """The determinant."""


@_private(Family.MATRIX, lambda a: tuple(numpy.linalg.slogdet(a)))
def log_determinant(a: ArrayLike, /) -> tuple[Result, Result]:
    """The sign of the determinant, and the logarithm of its magnitude."""


def _adjugate(a: Any) -> Any:
    determinants = numpy.linalg.det(a)[..., None, None]
    if (
        numpy.all(numpy.abs(determinants) > numpy.finfo(a.dtype).tiny)
        or not numpy.isfinite(a).all()
    ):
        return determinants * numpy.linalg.inv(a)
    u, s, vh = numpy.linalg.svd(a)
    others = numpy.where(numpy.eye(s.shape[-1], dtype=bool), 1, s[..., None, :]).prod(-1)
    phase = (numpy.linalg.det(u) * numpy.linalg.det(vh))[..., None, None]
    return phase * (vh.conj().mT * others[..., None, :]) @ u.conj().mT


@_private(Family.MATRIX, _adjugate)
def adjugate(a: ArrayLike, /) -> Array:
    """The determinant times the inverse, which exists at every rank."""


@_private(Family.MATRIX, numpy.linalg.cholesky)
def lower_cholesky(a: ArrayLike, /) -> Array:
    """The lower triangular factor of a Hermitian matrix."""


@_private(Family.MATRIX, lambda a, *, mode: tuple(numpy.linalg.qr(a, mode)))
def qr_factors(a: ArrayLike, /, *, mode: str) -> tuple[Array, Array]:
    """Q and R."""


@_private(Family.MATRIX, lambda a, *, full: tuple(numpy.linalg.svd(a, full)))
def svd_factors(a: ArrayLike, /, *, full: bool) -> tuple[Array, Array, Array]:
    """U, the singular values and the conjugate transpose of V."""


@_private(Family.MATRIX, lambda a: tuple(numpy.linalg.eigh(a)))
def hermitian_eigen(a: ArrayLike, /) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of a Hermitian matrix."""


def _eigen(a: Any) -> tuple[Any, ...]:
    return tuple(part.astype(numpy.result_type(part, 1j)) for part in numpy.linalg.eig(a))


@_private(Family.MATRIX, _eigen)
def eigen(a: ArrayLike, /) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors, always complex."""


@_private(Family.MATRIX, lambda a, cutoff: numpy.linalg.pinv(a, cutoff[..., 0, 0]))
def pseudo_inverse(a: ArrayLike, cutoff: ArrayLike, /) -> Array:
    """The pseudo-inverse. `cutoff` holds 1 x 1 matrices, relative to the largest singular value."""


def _exponential(a: Any) -> Any:
    from scipy.linalg import expm

    return expm(a)


@_private(Family.MATRIX, _exponential)
def matrix_exponential(a: ArrayLike, /) -> Array:
    """The matrix exponential."""
