"""Rows of `arrayx.linalg`. Most take stacks of matrices in their last two axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import (
    Namespace,
)

rows = Namespace("linalg.", numpy.linalg)


@rows.primitive()
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The triangular factor of a positive definite matrix."""


@rows.primitive()
def qr(a: ArrayLike, mode: str = "reduced") -> Result:
    """An orthonormal and an upper triangular factor."""


@rows.primitive()
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Result:
    """The singular value decomposition."""


@rows.routine()
def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, largest first."""


@rows.primitive()
def eig(a: ArrayLike) -> Result:
    """The eigenvalues and right eigenvectors."""


@rows.primitive()
def eigh(a: ArrayLike, UPLO: str = "L") -> Result:
    """The ascending eigenvalues, and eigenvectors, of a Hermitian matrix."""


@rows.routine()
def eigvals(a: ArrayLike) -> Array:
    """The eigenvalues."""


@rows.routine()
def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """The ascending eigenvalues of a Hermitian matrix."""


@rows.primitive()
def det(a: ArrayLike) -> Result:
    """The determinant."""


@rows.primitive()
def slogdet(a: ArrayLike) -> Result:
    """The sign of the determinant, and the logarithm of its magnitude."""


@rows.primitive()
def inv(a: ArrayLike) -> Array:
    """The inverse."""


@rows.routine()
def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = NO_VALUE,
) -> Array:
    """The Moore-Penrose pseudo-inverse."""


@rows.primitive()
def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The `x` for which `a @ x` is `b`."""


@rows.routine()
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: ArrayLike | None = None
) -> tuple[Array, Array, Any, Array]:
    """The least-squares solution, the residuals, the rank and the singular values."""


@rows.routine()
def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """The inverse with respect to `tensordot`."""


@rows.routine()
def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Axes | None = None) -> Array:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`."""


@rows.routine()
def norm(x: ArrayLike, ord: Any = None, axis: Axes | None = None, keepdims: bool = False) -> Result:
    """A vector or matrix norm, as `axis` decides."""


@rows.routine()
def vector_norm(
    x: ArrayLike, /, *, axis: Axes | None = None, keepdims: bool = False, ord: Any = 2
) -> Result:
    """A vector norm over any axes."""


@rows.routine()
def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Result:
    """A matrix norm."""


@rows.routine()
def cond(x: ArrayLike, p: Any = None) -> Result:
    """The condition number."""


@rows.routine()
def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Result:
    """How many singular values exceed a tolerance."""


@rows.routine()
def matrix_power(a: ArrayLike, n: int) -> Array:
    """A square matrix raised to an integer power."""


@rows.routine()
def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Result:
    """The product of several matrices, in the cheapest order."""


@rows.routine()
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Result:
    """The matrix product."""


@rows.routine(view_of="x")
def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes exchanged."""


@rows.routine(view_of="x")
def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of the last two axes."""


@rows.routine()
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Result:
    """The sum of a diagonal of the last two axes."""


@rows.routine()
def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The outer product of two vectors."""


@rows.routine()
def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""


@rows.routine()
def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[Axes] = 2) -> Array:
    """The sum of products over chosen pairs of axes."""


@rows.routine()
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Result:
    """The inner product along an axis, conjugating the first operand."""
