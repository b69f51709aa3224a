"""Planners for products and factorisations. Kernels see one matrix, or one stack of them."""

from __future__ import annotations

import math
from typing import Any

import numpy

from .._native import Op, ndarray
from ..layout import reshaped
from ..placement import allocate, fits_a_device
from ..rows import Family, ax
from ..specs import results_of
from .launch import as_result, is_set, launch, require, stand_in
from .moves import FLOAT32, array_of, dense, filled
from .planners import NeedsHost, by_decomposition, plans

Shape = tuple[int, ...]


def _stacked(array: ndarray, stack: Shape) -> Any:
    matrix = array.shape[-2:]
    return ax.broadcast_to(array, stack + matrix).reshape(_flat(stack) + matrix)


def _flat(stack: Shape) -> Shape:
    return (math.prod(stack),) if stack else ()


@plans("matmul")
def _matmul(op: Any, device: str, a: Any, b: Any) -> ndarray:
    ((shape, dtype),) = results_of(op, a, b)
    require(fits_a_device(dtype))
    stack = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    if a.size == 0 or b.size == 0:
        return as_result(filled(device, shape, dtype.type(0)))
    # A sum of truth values is above zero even after rounding.
    usable = stand_in(device, "matmul", FLOAT32 if dtype.kind == "b" else dtype)
    if usable is None:
        raise NeedsHost
    left, right = (array_of(array_of(x, device, dtype), device, usable) for x in (a, b))
    right = right if b.ndim > 1 else right[:, None]
    if right.ndim == 2:
        left = left.reshape(-1, left.shape[-1])
    else:
        left, right = _stacked(left if a.ndim > 1 else left[None], stack), _stacked(right, stack)
    out = allocate(device, (*left.shape[:-1], right.shape[-1]), usable)
    require(launch("matmul", usable, [left, right], [out]))
    return as_result(reshaped(array_of(out, device, dtype), shape))


_SOLVERS = (ax.matrix_solve, ax.triangular_solve)
_FAIL_QUIETLY = (*_SOLVERS, ax.matrix_inverse, ax.lower_cholesky)


def require_finite(*arrays: ndarray) -> None:
    """Libraries differ on NaN, infinities and singular matrices, and some fault."""
    if any(array.size == 0 or is_set(~ax.isfinite(array).all()) for array in arrays):
        raise NeedsHost(is_rare=True)


@plans(Family.MATRIX)
def _matrix_function(op: Op[..., Any], device: str, *inputs: Any, **parameters: Any) -> Any:
    name = op.row.name
    if op in _SOLVERS and (inputs[1].ndim < 2 or inputs[1].shape[-2] != inputs[0].shape[-1]):
        raise NeedsHost(is_rare=True)
    specs = results_of(op, *inputs, **parameters)
    dtypes, shapes = [spec.dtype for spec in specs], [spec.shape for spec in specs]
    dtype = numpy.result_type(*dtypes) if len(inputs) > 1 else inputs[0].dtype
    stack = numpy.broadcast_shapes(*[x.shape[:-2] for x in inputs])
    arrays = [array_of(x, device, dtype) for x in inputs]
    require_finite(*arrays)
    arrays = [_stacked(x, stack) for x in arrays]
    outs = [allocate(device, _flat(stack) + shape[len(stack) :], kind) for shape, kind in specs]
    if not launch(name, dtype, arrays, outs, **parameters):
        found = by_decomposition(name, dtype, *arrays, **parameters)
        outs = [dense(array_of(found, device, dtypes[0]))]
    if op in _FAIL_QUIETLY:
        require_finite(*outs)
    results = [as_result(reshaped(out, n)) for out, n in zip(outs, shapes, strict=True)]
    return tuple(results) if len(results) > 1 else results[0]
