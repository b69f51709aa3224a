"""Planners for reductions, and for scans, sorts and transforms along one axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from .._native import Op, ndarray
from ..decompositions import kind_of
from ..layout import reduced_shape, reshaped, viewed
from ..placement import allocate
from ..rows import Family, ax
from ..specs import results_of
from ..windows import overhang
from .fusing import fused, is_long_reduction
from .launch import DType, as_result, launch, require, stand_in
from .moves import INT64, array_of, copy_of, filled
from .planners import NeedsHost, plans

LOWEST = numpy.iinfo(INT64).min
WINDOW_ELEMENTS = 1 << 24


def run_kernel(
    name: str, array: ndarray, shape: Sequence[int], dtype: DType | None, **parameters: Any
) -> ndarray:
    """The result has `dtype`, or with None that of the array, whatever it is computed in."""
    usable = stand_in(array.device, name, array.dtype)
    if usable is None:
        raise NeedsHost
    out = allocate(array.device, tuple(shape), usable if dtype is None else dtype)
    require(launch(name, usable, [array_of(array, array.device, usable)], [out], **parameters))
    return array_of(out, array.device, array.dtype) if dtype is None else out


@plans(Family.REDUCTION)
def _reduction(
    op: Op[..., Any], device: str, array: ndarray, *, axes: tuple[int, ...], keepdims: bool
) -> ndarray:
    ((shape, dtype),) = results_of(op, array, axes=axes, keepdims=keepdims)
    name, kept = op.row.name, reduced_shape(array.shape, axes, keepdims=True)
    if any(array.shape[axis] == 0 for axis in axes):
        identity = op.reference(numpy.empty(0, array.dtype), axes=(0,), keepdims=False)
        return as_result(filled(device, shape, identity))
    if array.size == 0 or kept == array.shape:
        return as_result(copy_of(array.reshape(shape), dtype))
    if is_long_reduction(array):
        return as_result(fused(op, array, axes=axes, keepdims=keepdims))
    array = array_of(array, device, dtype)
    if dtype == numpy.uint64 and not stand_in(device, name, dtype):
        result = viewed(
            run_kernel(name, _ordered_alike(array), kept, None, axes=axes) ^ LOWEST, dtype
        )
    else:
        result = run_kernel(name, array, kept, None, axes=axes)
    return as_result(reshaped(result, shape))


@plans("scan_sum", "scan_prod")
def _scan(op: Op[..., Any], device: str, array: ndarray, *, axis: int) -> ndarray:
    dtype = results_of(op, array, axis=axis)[0].dtype
    if array.size == 0:
        return allocate(device, array.shape, dtype)
    result = run_kernel(op.row.name, array_of(array, device, dtype), array.shape, None, axis=axis)
    return as_result(result)


def _ordered_alike(array: ndarray) -> Any:
    """Signed integers in the same order as the values, with NaN last."""
    if array.dtype == numpy.uint64:
        return viewed(array, INT64) ^ LOWEST
    if kind_of(array.dtype) != "f" or array.itemsize > 8:
        raise NeedsHost
    bits = viewed(array, f"i{array.itemsize}")
    highest = numpy.iinfo(bits.dtype).max
    return ax.prims.where(
        ax.isnan(array), highest, ax.prims.where(bits < 0, -(bits & highest), bits)
    )


@plans("prims.argmax", "prims.argmin")
def _position(op: Op[..., Any], device: str, array: ndarray, *, axis: int, keepdims: bool) -> Any:
    ((shape, _),) = results_of(op, array, axis=axis, keepdims=keepdims)
    name, kept = op.row.name, reduced_shape(array.shape, [axis], keepdims=True)
    if array.size == 0:
        op.reference(numpy.empty(array.shape[axis]), axis=0, keepdims=False)  # may refuse
        return allocate(device, shape, INT64)
    if array.dtype == numpy.uint64 and not stand_in(device, name, array.dtype):
        array = _ordered_alike(array)
    return as_result(reshaped(run_kernel(name, array, kept, INT64, axis=axis), shape))


@plans("prims.argsort")
def _argsort(op: Op[..., Any], device: str, array: ndarray, *, axis: int, **how: Any) -> Any:
    """The kernel is stable, which suits every kind of sort."""
    numpy.empty(0).argsort(**how)  # checks the kind of sort
    if array.size == 0:
        return allocate(device, array.shape, INT64)
    if not stand_in(device, "prims.argsort", array.dtype):
        array = _ordered_alike(array)
    return run_kernel("prims.argsort", array, array.shape, INT64, axis=axis)


@plans("prims.argpartition")
def _argpartition(op: Op[..., Any], device: str, array: Any, *, axis: int, kth: Any) -> Any:
    numpy.partition(numpy.zeros(array.shape[axis] * bool(array.size), bool), kth)  # checks `kth`
    return ax.prims.argsort(array, axis=axis, kind=None, stable=True)


@plans("dft", "inverse_dft", "real_dft", "inverse_real_dft")
def _fourier(op: Op[..., Any], device: str, array: ndarray, *, axis: int, **how: Any) -> ndarray:
    name, length = op.row.name, how.get("n", array.shape[axis])
    if array.size == 0 or length < 1:
        raise NeedsHost(is_rare=True)
    if how["norm"] not in (None, "backward", "ortho", "forward"):
        raise NeedsHost(is_rare=True)
    ((shape, dtype),) = results_of(op, array, axis=axis, **how)
    wide = numpy.result_type(dtype, numpy.complex64)
    real = numpy.finfo(wide).dtype
    source = array_of(array, device, real if op is ax.real_dft else wide)
    computed = wide if dtype.kind == "c" else real
    return array_of(run_kernel(name, source, shape, computed, axis=axis, **how), device, dtype)


@plans("prims.correlate")
def _correlate(op: Any, device: str, a: Any, v: Any, *, mode: str) -> ndarray:
    if not 0 < len(v) <= len(a):
        raise NeedsHost(is_rare=True)
    ((shape, dtype),) = results_of(op, a, v, mode=mode)
    a, v = array_of(a, device, dtype), array_of(v, device, dtype)
    margins, out = overhang(len(v), mode), allocate(device, shape, dtype)
    if mode == "valid" and launch("prims.correlate", dtype, [a, v], [out]):
        return out
    windows, is_inside = (
        ax.lib.stride_tricks.sliding_window_view(ax.pad(x, margins), len(v))
        for x in (a, ax.ones(len(a), bool, device=device))
    )
    step = max(WINDOW_ELEMENTS // len(v), 1)
    for start in range(0, len(out), step):
        part = slice(start, start + step)
        out[part] = (windows[part] * v).sum(-1, where=mode == "valid" or is_inside[part])
    return out
