"""The operators for matrix products and factorisations."""

from __future__ import annotations

import math
from typing import Any

import numpy

from .abi import CONSTANTS
from .kernels import COMPLEX, DOUBLE, NARROW, SINGLE, bind, cast
from .moves import assign
from .operators import Operator, Tensor


def _cast_to(x: Tensor, dtype: numpy.dtype[Any]) -> Tensor:
    cast(x, dtype, result := x.new(dtype=dtype))
    return result


def _matmul(op: Operator, a: Tensor, b: Tensor, out: Tensor) -> None:
    # Before CANN 9.1, these two cases round a float32 product of halves to half precision.
    if a.dtype != out.dtype and (len(a.shape) > 2 or a.shape[-1] == 1):
        a, b = (_cast_to(x, out.dtype) for x in (a, b))
    op(a, b, out, CONSTANTS["KEEP_DTYPE"])  # the other modes round float32 operands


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
bind("matrix_inverse", "Inverse", "tensor tensor", SINGLE, _inverse)
bind("lower_cholesky", "LinalgCholesky", "tensor bool tensor", SINGLE, lambda f, a, o: f(a, 0, o))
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
