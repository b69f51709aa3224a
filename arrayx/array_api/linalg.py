"""The standard's linear algebra extension."""

from __future__ import annotations

from typing import Any, NamedTuple

import arrayx as ax
from arrayx import ndarray
from arrayx.linalg import (
    cholesky,
    cross,
    diagonal,
    eigh,
    eigvalsh,
    inv,
    matrix_power,
    matrix_transpose,
    outer,
    qr,
    solve,
    svd,
    svdvals,
    tensordot,
)

from ._functions import matmul, vecdot
from ._results import as_array

__all__ = [
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class EigResult(NamedTuple):
    eigenvalues: ndarray
    eigenvectors: ndarray


class SlogdetResult(NamedTuple):
    sign: ndarray
    logabsdet: ndarray


def det(x: ndarray, /) -> ndarray:
    return as_array(ax.linalg.det(x))


def eig(x: ndarray, /) -> EigResult:
    return EigResult(*map(_complex, ax.linalg.eig(x)))


def eigvals(x: ndarray, /) -> ndarray:
    return _complex(ax.linalg.eigvals(x))


def _complex(x: ndarray) -> ndarray:
    """NumPy returns real eigenvalues when it can; the standard's dtype is not data-dependent."""
    return x.astype(ax.result_type(x.dtype, 1j), copy=False)


def matrix_norm(x: ndarray, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    return as_array(ax.linalg.matrix_norm(x, keepdims=keepdims, ord=ord))


def matrix_rank(x: ndarray, /, *, rtol: float | ndarray | None = None) -> ndarray:
    return as_array(ax.linalg.matrix_rank(x, rtol=rtol))


def pinv(x: ndarray, /, *, rtol: float | ndarray | None = None) -> ndarray:
    return ax.linalg.pinv(x, rtol=rtol)


def slogdet(x: ndarray, /) -> SlogdetResult:
    return SlogdetResult(*map(as_array, ax.linalg.slogdet(x)))


def trace(x: ndarray, /, *, offset: int = 0, dtype: Any = None) -> ndarray:
    return as_array(ax.linalg.trace(x, offset=offset, dtype=dtype))


def vector_norm(
    x: ndarray,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> ndarray:
    return as_array(ax.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord))
