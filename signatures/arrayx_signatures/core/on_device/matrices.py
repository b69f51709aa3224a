"""Planners for products and factorisations. Kernels see one matrix, or one stack of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from .._native import Op, ndarray
from ..placement import allocate
from ..rows import Family, ax
from .elementwise import loop_of
from .launch import DType, as_result, launch, require, reshaped, sample_result, stand_in
from .moves import FLOAT32, array_of, dense, filled
from .planners import NeedsHost, by_formula, plans

Shape = tuple[int, ...]


def _stacked(array: ndarray, stack: Shape) -> Any:
    matrix = array.shape[-2:]
    return ax.broadcast_to(array, stack + matrix).reshape(_flat(stack) + matrix)


def _flat(stack: Shape) -> Shape:
    return (math.prod(stack),) if stack else ()


@plans("matmul")
def _matmul(op: Any, device: str, a: Any, b: Any) -> ndarray:
    dtype = loop_of(op, (a, b))[-1]
    shapes = numpy.shape(a), numpy.shape(b)
    if () in shapes or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError("matmul: shapes {} and {} do not match".format(*shapes))
    stack = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*stack, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))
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


def _qr_shapes(a: Shape, mode: str) -> list[Shape]:
    inner = a[0] if mode == "complete" else min(a)
    return [(a[0], inner), (inner, a[1])]


def _svd_shapes(a: Shape, full: bool) -> list[Shape]:
    left, right = a if full else (min(a), min(a))
    return [(a[0], left), (min(a),), (right, a[1])]


_RESULT_SHAPES: dict[str, Callable[..., list[Shape]]] = {
    "matrix_solve": lambda a, b: [b],
    "triangular_solve": lambda a, b, lower: [b],
    "determinant": lambda a: [()],
    "log_determinant": lambda a: [(), ()],
    "qr_factors": _qr_shapes,
    "svd_factors": _svd_shapes,
    "hermitian_eigen": lambda a: [a[:1], a],
    "eigen": lambda a: [a[:1], a],
    "pseudo_inverse": lambda a, cutoff: [a[::-1]],
}
_FAIL_QUIETLY = ("matrix_solve", "triangular_solve", "matrix_inverse", "lower_cholesky")


def require_finite(*arrays: ndarray) -> None:
    """Libraries differ on NaN, infinities and singular matrices, and some fault."""
    if not all(array.size and ax.isfinite(array).all() for array in arrays):
        raise NeedsHost(is_rare=True)


@plans(Family.MATRIX)
def _matrix_function(op: Op[..., Any], device: str, *inputs: Any, **parameters: Any) -> Any:
    name = op.row.name
    if name.endswith("solve") and (
        inputs[1].ndim < 2 or inputs[1].shape[-2] != inputs[0].shape[-1]
    ):
        raise NeedsHost(is_rare=True)
    sample = sample_result(op, *[x.dtype for x in inputs], ndim=2, **parameters)
    dtypes: Sequence[DType] = [x.dtype for x in (sample if type(sample) is tuple else [sample])]
    dtype = numpy.result_type(*dtypes) if len(inputs) > 1 else inputs[0].dtype
    stack = numpy.broadcast_shapes(*[x.shape[:-2] for x in inputs])
    arrays = [array_of(x, device, dtype) for x in inputs]
    require_finite(*arrays)
    arrays = [_stacked(x, stack) for x in arrays]

    matrices = [x.shape[-2:] for x in arrays]
    shapes = _RESULT_SHAPES[name](*matrices, **parameters) if name in _RESULT_SHAPES else matrices
    outs = [
        allocate(device, _flat(stack) + n, kind) for n, kind in zip(shapes, dtypes, strict=True)
    ]
    if not launch(name, dtype, arrays, outs, **parameters):
        found = by_formula(name, dtype, *arrays, **parameters)
        outs = [dense(array_of(found, device, dtypes[0]))]
    if name in _FAIL_QUIETLY:
        require_finite(*outs)
    results = [as_result(reshaped(out, stack + n)) for out, n in zip(outs, shapes, strict=True)]
    return tuple(results) if len(results) > 1 else results[0]
