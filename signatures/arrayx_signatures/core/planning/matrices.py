"""Planners for factorisations. Kernels see one matrix, or one stack of them."""

from __future__ import annotations

import math
from typing import Any

import numpy

from .._native import Op, ndarray
from ..layout import reshaped
from ..placement import allocate
from ..rows import Family, ax
from ..specs import results_of
from .launch import as_result, is_set, launch
from .moves import array_of, dense
from .planners import NeedsHost, by_decomposition, plans

Shape = tuple[int, ...]


def stacked(array: ndarray, stack: Shape) -> Any:
    """One matrix or one stack. If that takes a copy, transposed matrices stay transposed."""
    if abs(array.strides[-2]) < abs(array.strides[-1]):
        return stacked(array.mT, stack).mT
    matrix = array.shape[-2:]
    return ax.broadcast_to(array, stack + matrix).reshape(flat(stack) + matrix)


def flat(stack: Shape) -> Shape:
    return (math.prod(stack),) if stack else ()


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
    arrays = [stacked(x, stack) for x in arrays]
    outs = [allocate(device, flat(stack) + shape[len(stack) :], kind) for shape, kind in specs]
    if not launch(name, dtype, arrays, outs, **parameters):
        found = by_decomposition(name, dtype, *arrays, **parameters)
        outs = [dense(array_of(found, device, dtypes[0]))]
    if op in _FAIL_QUIETLY:
        require_finite(*outs)
    results = [as_result(reshaped(out, n)) for out, n in zip(outs, shapes, strict=True)]
    return tuple(results) if len(results) > 1 else results[0]
