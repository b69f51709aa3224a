"""Rows of `arrayx.linalg`. Most take stacks of matrices in their last two axes."""

from __future__ import annotations

import inspect
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import Family, Namespace, ax
from ._layouts import in_order
from ._norms import matrix_norms, vector_norms
from .helpers import (
    BEFORE_NUMPY_2_5,
    adjoint,
    axes_of,
    inexact,
    keep_axes,
    operand,
    scalar_if_0d,
    squared_magnitude,
)

rows = Namespace("linalg.", numpy.linalg)


@rows.composite()
def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The triangular factor of a positive definite matrix."""
    a = _square(a)
    return (
        in_order(adjoint(ax.lower_cholesky(_hermitian(a, "U"))), "C")
        if upper
        else ax.lower_cholesky(_hermitian(a, "L"))
    )


@rows.composite()
def qr(a: ArrayLike, mode: str = "reduced") -> Result:
    """An orthonormal and an upper triangular factor."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr does not support mode {mode!r} for tracked or device arrays")
    q, r = ax.qr_factors(_matrices(a), mode="reduced" if mode == "r" else mode)
    return r if mode == "r" else _RESULTS["qr"](q, r)


@rows.composite()
def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Result:
    """The singular value decomposition."""
    a = _matrices(a)
    if hermitian:
        values, vectors = ax.linalg.eigh(a)
        order = ax.argsort(abs(values))[..., ::-1]
        values = ax.take_along_axis(values, order, -1)
        u = ax.take_along_axis(vectors, order[..., None, :], -1)
        s, vh = abs(values), adjoint(ax.where(values[..., None, :] < 0, -u, u))
    else:
        u, s, vh = ax.svd_factors(a, full=full_matrices and compute_uv)
    return _RESULTS["svd"](u, s, vh) if compute_uv else s


@rows.composite()
def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, largest first."""
    return ax.linalg.svd(x, compute_uv=False)


@rows.composite()
def eig(a: ArrayLike) -> Result:
    """The eigenvalues and right eigenvectors."""
    a = _square(a)
    values, vectors = ax.eigen(a)
    if a.dtype.kind != "c" and BEFORE_NUMPY_2_5 and ax.all(values.imag == 0):
        values, vectors = values.real, vectors.real
    return _RESULTS["eig"](values, vectors)


@rows.composite()
def eigh(a: ArrayLike, UPLO: str = "L") -> Result:
    """The ascending eigenvalues, and eigenvectors, of a Hermitian matrix."""
    return _RESULTS["eigh"](*ax.hermitian_eigen(_hermitian(_square(a), UPLO)))


@rows.composite()
def eigvals(a: ArrayLike) -> Array:
    """The eigenvalues."""
    return ax.linalg.eig(a)[0]


@rows.composite()
def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """The ascending eigenvalues of a Hermitian matrix."""
    return ax.linalg.eigh(a, UPLO)[0]


@rows.composite()
def det(a: ArrayLike) -> Result:
    """The determinant."""
    return ax.determinant(_square(a))


@rows.composite()
def slogdet(a: ArrayLike) -> Result:
    """The sign of the determinant, and the logarithm of its magnitude."""
    return _RESULTS["slogdet"](*ax.log_determinant(_square(a)))


@rows.composite()
def inv(a: ArrayLike) -> Array:
    """The inverse."""
    return ax.matrix_inverse(_square(a))


@rows.composite()
def pinv(
    a: ArrayLike,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = NO_VALUE,
) -> Array:
    """The Moore-Penrose pseudo-inverse."""
    a = _matrices(a)
    if rcond is not None and rtol is not NO_VALUE:
        raise ValueError("`rtol` and `rcond` can't be both set.")
    if rcond is None:
        rcond = 1e-15 if rtol is NO_VALUE else _tolerance(a) if rtol is None else rtol
    return ax.pseudo_inverse(
        _hermitian(a, "L") if hermitian else a, operand(rcond)[..., None, None]
    )


@rows.composite()
def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The `x` for which `a @ x` is `b`."""
    a, b = _square(a), operand(b)
    return ax.matrix_solve(a, b[:, None])[..., 0] if b.ndim == 1 else ax.matrix_solve(a, b)


@rows.composite()
def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: ArrayLike | None = None
) -> tuple[Array, Array, Any, Array]:
    """The least-squares solution, the residuals, the rank and the singular values."""
    a, b = _matrices(a), inexact(b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise numpy.linalg.LinAlgError(f"lstsq: shapes {a.shape} and {b.shape} are incompatible")
    cutoff = _tolerance(a) if rcond is None else numpy.finfo(a.dtype).eps if rcond < 0 else rcond  # type: ignore[operator]
    solution, singular = ax.linalg.pinv(a, cutoff) @ b, ax.linalg.svdvals(a)
    rank = ax.sum(singular > cutoff * singular[:1], dtype=numpy.int32)
    residuals = ax.atleast_1d(squared_magnitude(b - a @ solution).sum(0))
    is_overdetermined = a.shape[0] > a.shape[1] and rank == a.shape[1]
    return solution, residuals if is_overdetermined else residuals[:0], rank, singular


@rows.composite()
def tensorinv(a: ArrayLike, ind: int = 2) -> Array:
    """The inverse with respect to `tensordot`."""
    a = operand(a)
    if ind <= 0:
        raise ValueError("Invalid ind argument.")
    return ax.linalg.inv(a.reshape(math.prod(a.shape[ind:]), -1)).reshape(
        a.shape[ind:] + a.shape[:ind]
    )


@rows.composite()
def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Axes | None = None) -> Array:
    """The `x` for which `tensordot(a, x, x.ndim)` is `b`."""
    a, b = operand(a), operand(b)
    if axes is not None:
        a = ax.moveaxis(a, axes, range(-len(axes), 0))  # type: ignore[arg-type]
    return ax.linalg.solve(a.reshape(b.size, -1), b.ravel()).reshape(a.shape[b.ndim :])


@rows.composite(fuses=True)
def norm(x: ArrayLike, ord: Any = None, axis: Axes | None = None, keepdims: bool = False) -> Result:
    """A vector or matrix norm, as `axis` decides."""
    x = inexact(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norms(x, axes, ord, keepdims)
    if len(axes) != 2:
        raise ValueError("Improper number of dimensions to norm.")
    result = matrix_norms(ax.moveaxis(x, axes, (-2, -1)), ord)
    return keep_axes(result, x.shape, axes) if keepdims else result


@rows.composite(fuses=True)
def vector_norm(
    x: ArrayLike, /, *, axis: Axes | None = None, keepdims: bool = False, ord: Any = 2
) -> Result:
    """A vector norm over any axes."""
    x = inexact(x)
    return vector_norms(x, axes_of(axis, x.ndim), ord, keepdims)


@rows.composite()
def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> Result:
    """A matrix norm."""
    return ax.linalg.norm(x, ord, (-2, -1), keepdims)


@rows.composite()
def cond(x: ArrayLike, p: Any = None) -> Result:
    """The condition number."""
    x = _matrices(x)
    if 0 in x.shape[-2:]:
        raise numpy.linalg.LinAlgError("cond is not defined on empty arrays")
    with numpy.errstate(all="ignore"):
        if p is None or p in (2, -2):
            singular = ax.linalg.svdvals(x)
            largest, least = singular[..., 0], singular[..., -1]
            ratio = ax.divide(least, largest) if p == -2 else ax.divide(largest, least)
            is_singular = largest == 0
        else:
            is_singular = ax.linalg.slogdet(x).sign == 0
            identity = ax.eye(x.shape[-1], dtype=x.dtype)
            usable = ax.where(is_singular[..., None, None], identity, x)
            ratio = matrix_norms(usable, p) * matrix_norms(ax.linalg.inv(usable), p)
    return scalar_if_0d(ax.where(is_singular, numpy.inf, ratio))


@rows.routine()
def matrix_rank(
    A: ArrayLike,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Result:
    """How many singular values exceed a tolerance."""


@rows.composite()
def matrix_power(a: ArrayLike, n: int) -> Array:
    """A square matrix raised to an integer power."""
    a, n = operand(a), operator.index(n)
    _square(a)
    if n == 0:
        return ax.full_like(a, ax.eye(a.shape[-1], dtype=a.dtype))
    base, result = (a if n > 0 else ax.linalg.inv(a)), None
    for place, bit in enumerate(f"{abs(n):b}"[::-1]):
        base = base @ base if place else base
        if bit == "1":
            result = base if result is None else result @ base
    return result  # type: ignore[return-value]


@rows.composite()
def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Result:
    """The product of several matrices, in the cheapest order."""
    parts = [operand(part) for part in arrays]
    if len(parts) < 2:
        raise ValueError("Expecting at least two arrays.")
    while len(parts) > 1:
        # Sum over the longest shared axis first, which keeps the intermediates small.
        at = max(range(len(parts) - 1), key=lambda index: parts[index].shape[-1])
        parts[at : at + 2] = [ax.dot(parts[at], parts[at + 1])]
    return parts[0]


@rows.composite()
def matmul(x1: ArrayLike, x2: ArrayLike, /) -> Result:
    """The matrix product."""
    return ax.matmul(x1, x2)


@rows.primitive(Family.VIEW, view_of="x")
def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes exchanged."""


@rows.primitive(Family.VIEW, view_of="x")
def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of a diagonal of the last two axes."""


@rows.composite()
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Result:
    """The sum of a diagonal of the last two axes."""
    return ax.trace(x, offset, -2, -1, dtype)


@rows.composite()
def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The outer product of two vectors."""
    if numpy.ndim(x1) != 1 or numpy.ndim(x2) != 1:
        raise ValueError("Input arrays must be one-dimensional")
    return ax.outer(x1, x2)


@rows.composite()
def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross product of vectors of three elements."""
    if numpy.shape(x1)[axis] != 3 or numpy.shape(x2)[axis] != 3:
        raise ValueError("Both input arrays must be (arrays of) 3-dimensional vectors")
    return ax.cross(x1, x2, axis=axis)


@rows.composite()
def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: int | Sequence[Axes] = 2) -> Array:
    """The sum of products over chosen pairs of axes."""
    return ax.tensordot(x1, x2, axes)


@rows.composite()
def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Result:
    """The inner product along an axis, conjugating the first operand."""
    return ax.vecdot(x1, x2, axis=axis)


@rows.composite(reference=None)
def solve_triangular(
    a: ArrayLike,
    b: ArrayLike,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` for which `a @ x` is `b`, reading one triangle of `a`, as in SciPy."""
    a, b = _square(a), inexact(b)
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"solve_triangular: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    if b.ndim == 0 or b.shape[max(b.ndim - 2, 0)] != a.shape[-1]:
        raise ValueError(f"solve_triangular: shapes {a.shape} and {b.shape} are incompatible")
    if unit_diagonal:
        a = ax.where(numpy.eye(a.shape[-1], dtype=bool), 1, a)
    if trans not in (0, "N"):
        a, lower = (a.mT if trans in (1, "T") else adjoint(a)), not lower
    x = ax.triangular_solve(a, b[:, None] if b.ndim == 1 else b, lower=bool(lower))
    return x[..., 0] if b.ndim == 1 else x


@rows.composite(reference=None)
def cho_solve(
    c_and_lower: tuple[ArrayLike, bool],
    b: ArrayLike,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The `x` for which `a @ x` is `b`, given a Cholesky factor of `a` and whether it is lower."""
    factor, lower = c_and_lower
    b = operand(b)
    half = solve_triangular(factor, b[:, None] if b.ndim == 1 else b, "N" if lower else "C", lower)
    x = solve_triangular(factor, half, "C" if lower else "N", lower)
    return x[..., 0] if b.ndim == 1 else x


@rows.composite(reference=None)
def expm(A: ArrayLike) -> Array:
    """The matrix exponential."""
    return ax.matrix_exponential(_square(A))


# NumPy keeps the classes of its named results private.
_RESULTS: dict[str, Any] = {
    name: inspect.unwrap(numpy.linalg.qr).__globals__[f"{title}Result"]
    for name, title in {
        "qr": "QR",
        "svd": "SVD",
        "eig": "Eig",
        "eigh": "Eigh",
        "slogdet": "Slogdet",
    }.items()
}


def _matrices(a: Any) -> Any:
    a = inexact(a)
    if a.ndim < 2:
        raise numpy.linalg.LinAlgError(
            f"{a.ndim}-dimensional array given. Array must be at least two-dimensional"
        )
    return a


def _square(a: Any) -> Any:
    a = _matrices(a)
    if a.shape[-1] != a.shape[-2]:
        raise numpy.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    return a


def _hermitian(a: Any, triangle: str) -> Any:
    """The matrix that LAPACK sees when it reads one triangle, so that derivatives match."""
    if triangle.upper() not in ("L", "U"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    below = numpy.tri(a.shape[-1], k=-1, dtype=bool)
    full = ax.where(below if triangle.upper() == "L" else below.T, a, adjoint(a))
    return ax.where(below | below.T, full, a.real) if a.dtype.kind == "c" else full


def _tolerance(a: Any) -> Any:
    return max(a.shape[-2:]) * numpy.finfo(a.dtype).eps
