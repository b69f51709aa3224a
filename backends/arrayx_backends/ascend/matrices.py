"""The operators for matrix products and factorisations.

LinalgCholesky is left out, since a matrix that is not positive definite faults the device.
"""

from __future__ import annotations

import math
from typing import Any

import numpy

from .abi import CONSTANTS
from .kernels import COMPLEX, DOUBLE, NARROW, SINGLE, bind
from .moves import assign
from .operators import Operator, Tensor


def _matmul(op: Operator, a: Tensor, b: Tensor, out: Tensor) -> None:
    op(a, b, out, CONSTANTS["KEEP_DTYPE"])  # the other modes round float32 operands


def _widening_matmul(op: Operator, a: Tensor, b: Tensor, out: Tensor) -> Any:
    # Before CANN 9.1, a stack of products or an outer product is rounded to half precision.
    if len(a.shape) > 2 or a.shape[-1] == 1:
        return NotImplemented
    return _matmul(op, a, b, out)


def _inverse(op: Operator, a: Tensor, out: Tensor) -> None:
    # The operator faults on a singular matrix.
    signs = a.new(a.shape[:-2])
    _slogdet(a, signs, signs.new())
    if not signs.memory.read(0, math.prod(signs.shape) * a.dtype.itemsize).view(a.dtype).all():
        raise numpy.linalg.LinAlgError("Singular matrix")
    op(a, out)


def _qr(op: Operator, a: Tensor, outs: tuple[Tensor, Tensor], mode: str) -> None:
    op(a, ["reduced", "complete"].index(mode), *outs)


def _svd(op: Operator, a: Tensor, outs: tuple[Tensor, Tensor, Tensor], full: bool) -> None:
    def swapped(items: tuple[int, ...]) -> tuple[int, ...]:
        return (*items[:-2], items[-1], items[-2])

    u, values, vh = outs
    v = vh.new(swapped(vh.shape))
    op(a, full, True, values, u, v)
    assign(vh, v._replace(shape=vh.shape, strides=swapped(v.strides)))


def _triangular_solve(op: Operator, a: Tensor, b: Tensor, out: Tensor, lower: bool) -> None:
    op(b, a, not lower, False, False, out, a.new())


_LAPACK = SINGLE | DOUBLE
bind("matmul", "Matmul", "tensor tensor tensor int8_t", NARROW, _matmul)
bind("widening_matmul", "Matmul", "tensor tensor tensor int8_t", NARROW - SINGLE, _widening_matmul)
bind("matrix_inverse", "Inverse", "tensor tensor", SINGLE, _inverse)
bind("qr_factors", "LinalgQr", "tensor int64_t tensor tensor", _LAPACK | COMPLEX, _qr)
bind("svd_factors", "Svd", "tensor bool bool tensor tensor tensor", _LAPACK, _svd)
_slogdet = bind("log_determinant", "Slogdet", "tensor " * 3, _LAPACK, lambda f, a, o: f(a, *o))
bind(
    "triangular_solve",
    "TriangularSolve",
    "tensor tensor bool bool bool tensor tensor",
    _LAPACK | COMPLEX,
    _triangular_solve,
)
