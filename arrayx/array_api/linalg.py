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

from .._public import publish
from ._functions import matmul, vecdot
from ._results import standardise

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
    """What `eig` returns. The eigenvectors are columns."""

    eigenvalues: ndarray
    eigenvectors: ndarray


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: ndarray
    logabsdet: ndarray


def det(x: ndarray, /) -> ndarray:
    """The determinant of each matrix."""
    return ax.linalg.det(x)


def eig(x: ndarray, /) -> EigResult:
    """The eigenvalues and right eigenvectors of each matrix, which are always complex."""
    return EigResult(*map(_complex, ax.linalg.eig(x)))


def eigvals(x: ndarray, /) -> ndarray:
    """The eigenvalues of each matrix, which are always complex."""
    return _complex(ax.linalg.eigvals(x))


def _complex(x: ndarray) -> ndarray:
    """NumPy returns real eigenvalues when it can; the standard's dtype is not data-dependent."""
    return x.astype(ax.result_type(x.dtype, 1j), copy=False)


def matrix_norm(x: ndarray, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    """A norm of each matrix: "fro", "nuc", or plus or minus 1, 2 or infinity."""
    return ax.linalg.matrix_norm(x, keepdims=keepdims, ord=ord)


def matrix_rank(x: ndarray, /, *, rtol: float | ndarray | None = None) -> ndarray:
    """How many singular values of each matrix exceed `rtol` times the largest."""
    return ax.linalg.matrix_rank(x, rtol=rtol)


def pinv(x: ndarray, /, *, rtol: float | ndarray | None = None) -> ndarray:
    """The pseudo-inverse, without the singular values up to `rtol` times the largest."""
    return ax.linalg.pinv(x, rtol=rtol)


def slogdet(x: ndarray, /) -> SlogdetResult:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return SlogdetResult(*ax.linalg.slogdet(x))


def trace(x: ndarray, /, *, offset: int = 0, dtype: Any = None) -> ndarray:
    """The sum of diagonal `offset` of each matrix."""
    return ax.linalg.trace(x, offset=offset, dtype=dtype)


def vector_norm(
    x: ndarray,
    /,
    *,
    axis: int | tuple[int, ...] | None = None,
    keepdims: bool = False,
    ord: float = 2,
) -> ndarray:
    """The norm of order `ord` along `axis`, or of all the elements."""
    return ax.linalg.vector_norm(x, axis=axis, keepdims=keepdims, ord=ord)


standardise(globals())
publish(globals(), "EigResult", "SlogdetResult")
