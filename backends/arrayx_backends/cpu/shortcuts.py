"""Which rows have a shortcut on the CPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core.interop.foreign import reports_special_errors
from arrayx_signatures.core.rows import Family, Row
from arrayx_signatures.table import transcendental

from . import _kernels, batches, half_products
from ._kernels import TRANSCENDENTAL_COST

# Time per element against an addition's, which decides how soon threads pay.
COSTS = {
    **dict.fromkeys(("divide", "reciprocal", "sqrt"), 2),
    **dict.fromkeys(
        (
            "power",
            "float_power",
            "hypot",
            "cbrt",
            "remainder",
            "fmod",
            "floor_divide",
            "gcd",
            "lcm",
        ),
        TRANSCENDENTAL_COST,
    ),
}

SHORTCUTS: dict[str, Callable[..., Any]] = {
    "all": _kernels.all_true,
    "amax": _kernels.largest,
    "amin": _kernels.smallest,
    "any": _kernels.any_true,
    "arange": _kernels.arange,
    "argmax": _kernels.argmax,
    "argmin": _kernels.argmin,
    "array": _kernels.array,
    "asarray": _kernels.asarray,
    "ascontiguousarray": _kernels.ascontiguousarray,
    "astype": _kernels.astype,
    "cast_product": half_products.cast_product,
    "prims.where": _kernels.where,
    "clip": _kernels.clip,
    "column_stack": _kernels.column_stack,
    "concatenate": _kernels.concatenate,
    "copy": _kernels.copy,
    "copyto": _kernels.copyto,
    "cross": _kernels.cross,
    "cumsum": _kernels.cumsum,
    "diff": _kernels.diff,
    "dot": _kernels.dot,
    "empty": _kernels.empty,
    "empty_like": _kernels.empty_like,
    "eye": _kernels.eye,
    "full": _kernels.full,
    "gather": _kernels.getitem,
    "getitem": _kernels.getitem,
    "hstack": _kernels.hstack,
    "linalg.cholesky": _kernels.cholesky,
    "linalg.inv": _kernels.inv,
    "linalg.norm": _kernels.norm,
    "linalg.solve": _kernels.solve,
    "max": _kernels.largest,
    "matrix_inverse": _kernels.inv,
    "mean": _kernels.mean,
    "min": _kernels.smallest,
    "ndarray.astype": _kernels.astype,
    "ndarray.clip": _kernels.clip,
    "ndarray.conj": _kernels.conj,
    "ndarray.conjugate": _kernels.conj,
    "ndarray.copy": _kernels.copy_in_c_order,
    "ndarray.fill": _kernels.fill,
    "ndarray.flatten": _kernels.flatten,
    "ndarray.reshape": _kernels.reshape_method,
    "ones": _kernels.ones,
    "ones_like": _kernels.ones_like,
    "outer": _kernels.outer,
    "prod": _kernels.product,
    "ravel": _kernels.ravel,
    "reduce_max": _kernels.reduce_max,
    "reduce_min": _kernels.reduce_min,
    "reduce_sum": _kernels.reduce_sum,
    "reshape": _kernels.reshape,
    "roll": _kernels.roll,
    "rounded_scale": _kernels.rounded_scale,
    "scan_sum": _kernels.cumsum,
    "setitem": _kernels.setitem,
    "snapshot": _kernels.copy,
    "stack": _kernels.stack,
    "std": _kernels.std,
    "sum": _kernels.total,
    "take": _kernels.take,
    "var": _kernels.var,
    "vstack": _kernels.vstack,
    "where": _kernels.where,
    "zeros": _kernels.zeros,
    "zeros_like": _kernels.zeros_like,
}

FOR_LARGE_ARRAYS: dict[str, Callable[..., Any]] = {
    "argsort": batches.argsort,
    "convolve": batches.convolve,
    "correlate": batches.correlate,
    "fft.fft": batches.fft,
    "fft.fft2": batches.fft2,
    "fft.ifft": batches.ifft,
    "fft.ifft2": batches.ifft2,
    "fft.irfft": batches.irfft,
    "fft.irfft2": batches.irfft2,
    "fft.rfft": batches.rfft,
    "fft.rfft2": batches.rfft2,
    "interp": batches.interp,
    "median": batches.median,
    "polyval": batches.polyval,
    "round": batches.round,
    "searchsorted": batches.searchsorted,
    "sort": batches.sort,
}

FOR_LAYERS: dict[str, Callable[..., Any]] = {}
"""Filled by `nn.py`, when that loads."""


def shortcut_for(row: Row, function: Any) -> tuple[Any, int]:
    """The row's shortcut or None, and how many bytes its operands must have."""
    if row.is_adapted:
        return None, 0
    if isinstance(function, numpy.ufunc):
        return _loops(row, function), 0
    if row.name in FOR_LARGE_ARRAYS:
        return FOR_LARGE_ARRAYS[row.name], batches.MIN_BYTES
    return SHORTCUTS.get(row.name) or FOR_LAYERS.get(row.name), 0


def _loops(row: Row, function: numpy.ufunc) -> Any:
    if row.family is Family.CONTRACTION:
        return _kernels.Matmul(batches.matmul, half_products.matmul)
    if row.family is not Family.ELEMENTWISE or function.nout > 1 or function.nin > 2:
        return None
    if row.has_own_errstate:
        loops = _kernels.Elementwise(function, TRANSCENDENTAL_COST)
        return _kernels.Special(loops, reports_special_errors)
    if row.declaration.__module__ == transcendental.__name__:
        return _kernels.Elementwise(function, TRANSCENDENTAL_COST)
    return _kernels.Elementwise(function, COSTS.get(row.name, 1))
