"""The primitives that NumPy has no function for, or none in their form, on NumPy's arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import ADD_TO, PRIVATE, ndarray, new_owner
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.placement import upload
from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.specs import results_of

from . import _factors

_scipy_linalg = lazy.Module("scipy.linalg")
_scipy_special = lazy.Module("scipy.special")
_decompositions = lazy.Module("arrayx_signatures.table.decompositions.basic.linalg")


def _transfer(a: Any, *, device_name: str) -> ndarray:
    return new_owner(numpy.array(a), PRIVATE) if device_name == CPU else upload(a, device_name)


def _reduction(function: numpy.ufunc) -> Callable[..., Any]:
    return lambda a, *, axes, keepdims: function.reduce(a, axes, keepdims=keepdims)


def _argpartition(a: Any, *, axis: int, kth: Any) -> Any:
    # argpartition may arrange the two sides differently from partition.
    places = numpy.partition(a, kth, axis).argsort(axis)
    order = numpy.empty_like(places)
    numpy.put_along_axis(order, places, numpy.argsort(a, axis), axis)
    return order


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


def _cast_product(a: Any, b: Any, *, dtype: Any) -> Any:
    wide = numpy.float32 if numpy.result_type(a, b) == numpy.float16 else None
    return numpy.matmul(a, b, dtype=wide).astype(dtype, copy=False)


def _substitute(a: Any, b: Any, *, lower: bool) -> Any:
    stack = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = (numpy.broadcast_to(m, (*stack, *m.shape[-2:])) for m in (a, b))
    out = numpy.empty(b.shape, numpy.result_type(a, b, numpy.float32))
    for index in numpy.ndindex(stack):
        out[index] = _scipy_linalg.solve_triangular(
            a[index], b[index], lower=lower, check_finite=False
        )
    return out


def _eigen(a: Any) -> tuple[Any, ...]:
    return tuple(part.astype(numpy.result_type(part, 1j)) for part in numpy.linalg.eig(a))


def _polygamma(n: Any, x: Any) -> Any:
    # The rule refuses a complex `x` with the reason, which SciPy's error does not give.
    results_of(ax.special.psi_derivative, numpy.asarray(n), numpy.asarray(x))
    if numpy.asarray(x).dtype.kind in "biu":
        x = numpy.asarray(x, float)  # SciPy 1.18 would take small integers through float32
    return _scipy_special.polygamma(n, x)[()]


FUNCTIONS: lazy.Registry[Callable[..., Any]] = lazy.Registry({"nn.": f"{__package__}.nn"})
FUNCTIONS |= {
    "scale": _factors.scale,
    "rounded_scale": lambda a, b: _factors.scale(a, b).astype(a.dtype, copy=False),
    "unscale": _factors.unscale,
    "share": _factors.share,
    "low_share": _factors.low_share,
    "tanh_slope": _factors.tanh_slope,
    "prims.where": numpy.where,
    "prims.round": lambda a, *, decimals: numpy.round(a, decimals).copy("K"),
    "special.psi_derivative": _polygamma,
    "snapshot": lambda a: a.copy("K"),
    "transfer": _transfer,
    "reduce_sum": _reduction(numpy.add),
    "reduce_prod": _reduction(numpy.multiply),
    "reduce_max": _reduction(numpy.maximum),
    "reduce_min": _reduction(numpy.minimum),
    "scan_sum": numpy.cumsum,
    "scan_prod": numpy.cumprod,
    "prims.argmax": numpy.argmax,
    "prims.argmin": numpy.argmin,
    "prims.argsort": numpy.argsort,
    "prims.argpartition": _argpartition,
    "prims.correlate": lambda a, v, *, mode: numpy.convolve(a, v[::-1], mode),
    "cast_product": _cast_product,
    "gather": lambda a, *indices: a[tuple(map(numpy.asarray, indices))],
    "store": _store,
    "ufunc.at": apply_at,
    "dft": numpy.fft.fft,
    "inverse_dft": numpy.fft.ifft,
    "real_dft": numpy.fft.rfft,
    "inverse_real_dft": numpy.fft.irfft,
    "matrix_solve": numpy.linalg.solve,
    "triangular_solve": _substitute,
    "matrix_inverse": numpy.linalg.inv,
    "determinant": numpy.linalg.det,
    "log_determinant": lambda a: tuple(numpy.linalg.slogdet(a)),
    "adjugate": lambda a: _decompositions.adjugate(a),
    "lower_cholesky": numpy.linalg.cholesky,
    "qr_factors": lambda a, *, mode: tuple(numpy.linalg.qr(a, mode)),
    "svd_factors": lambda a, *, full: tuple(numpy.linalg.svd(a, full)),
    "hermitian_eigen": lambda a: tuple(numpy.linalg.eigh(a)),
    "eigen": _eigen,
    "pseudo_inverse": lambda a, cutoff: numpy.linalg.pinv(a, cutoff[..., 0, 0]),
    "matrix_exponential": lambda a: _scipy_linalg.expm(a),
}
