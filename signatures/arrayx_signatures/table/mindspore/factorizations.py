"""Factors and inverses of matrices, and linear systems. Leading axes are a stack of them."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import adjoint, at_least_single, cast, squared_magnitude
from ._arrays import Inexact, Rank, Tensor
from ._dtypes import floating, promoted
from ._rows import operator
from ._steps import blaming, check_shape, common_shape


def _square(name: str, x: Any) -> Any:
    if x.shape[-1] != x.shape[-2]:
        raise ValueError(f"{name} must be square in its last two axes, but has shape {x.shape}")
    return x


InexactMatrices = Annotated[Inexact, Rank(least=2)]
Squares = Annotated[InexactMatrices, _square]


def _from_linalg(name: str, function: Any, *operands: Any, **options: Any) -> Any:
    """Call a function of `linalg`, whose own errors do not say which matrix is at fault."""
    with blaming(name):
        return function(*map(at_least_single, operands), **options)


@operator("linalg.cholesky")
def Cholesky(input_x: Squares, upper: bool = False) -> Array:
    """The triangular factor of a positive definite matrix.

    Only the same triangle of the input is read, but the gradient is symmetric.
    """
    x = at_least_single(input_x)
    skew = (x - adjoint(x)) / 2
    with_symmetric_slope = x - (skew - ax.snapshot(skew))
    factor = _from_linalg("input_x", ax.linalg.cholesky, with_symmetric_slope, upper=upper)
    return cast(factor, input_x.dtype)


@operator("linalg.cholesky_inverse")
def CholeskyInverse(input_x: Squares, upper: bool = False) -> Array:
    """The inverse of the matrix that has this Cholesky factor.

    As in MindSpore, the other triangle is read too, and gets a gradient. It should be zero.
    """
    inverse = _from_linalg("input_x", ax.linalg.inv, input_x)
    return cast(inverse @ adjoint(inverse) if upper else adjoint(inverse) @ inverse, input_x.dtype)


@operator("linalg.inv")
def MatrixInverseExt(input: Squares) -> Array:
    """The inverse."""
    return cast(_from_linalg("input", ax.linalg.inv, input), input.dtype)


@operator("linalg.qr")
def LinalgQr(
    A: InexactMatrices, mode: Literal["reduced", "complete", "r"] = "reduced"
) -> tuple[Array, Array]:
    """An orthonormal and an upper triangular factor. For the mode "r", the first is empty."""
    q, r = ax.linalg.qr(at_least_single(A), "reduced" if mode == "r" else mode)
    return ax.zeros(0, A.dtype) if mode == "r" else cast(q, A.dtype), cast(r, A.dtype)


@operator("linalg.qr")
def Qr(x: InexactMatrices, full_matrices: bool = False) -> tuple[Array, Array]:
    """An orthonormal and an upper triangular factor. With `full_matrices`, the first is square."""
    return LinalgQr(x, "complete" if full_matrices else "reduced")


@operator("linalg.svd")
def Svd(
    input: InexactMatrices, full_matrices: bool = False, compute_uv: bool = True
) -> tuple[Array, Array, Array]:
    """The singular values, largest first, and then the left and right vectors, both as columns.

    The vectors' signs may differ from MindSpore's. Without `compute_uv`, each set is one zero.
    """
    if compute_uv:
        u, values, vh = _from_linalg("input", ax.linalg.svd, input, full_matrices=full_matrices)
        v = adjoint(vh)
    else:
        values = _from_linalg("input", ax.linalg.svdvals, input)
        u = v = ax.zeros(1, input.dtype)
    return cast(values, input.real.dtype), cast(u, input.dtype), cast(v, input.dtype)


@operator("linalg.eig")
def Eig(x: Squares, compute_v: bool = False) -> tuple[Array, Array]:
    """The eigenvalues, and unit eigenvectors as columns, or else a 0-d zero. Both are complex.

    The smallest in magnitude comes first. The order of two with the same magnitude, and the
    vectors' phases, may differ from MindSpore's.
    """
    dtype = numpy.result_type(at_least_single(x).dtype, numpy.complex64)
    values, vectors = _from_linalg("x", ax.linalg.eig, x)
    order = ax.argsort(abs(values), stable=True)
    values = cast(ax.take_along_axis(values, order, -1), dtype)
    if not compute_v:
        return values, ax.zeros((), dtype)
    return values, cast(ax.take_along_axis(vectors, order[..., None, :], -1), dtype)


# Linear systems


def _as_columns(name: str, b: Any, a: Any) -> tuple[Any, bool]:
    """The right-hand sides as a matrix, and whether they were vectors."""
    is_vector = b.ndim in (1, a.ndim - 1)
    check_shape(name, b, "...", a.shape[-2], *["k"] * (not is_vector))
    return b[..., None] if is_vector else b, is_vector


@operator("linalg.solve_triangular")
def SolveTriangular(
    a: Annotated[Tensor, Rank(least=2), _square],
    b: Tensor,
    trans: Literal[0, 1, 2, "N", "T", "C"] = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
) -> Array:
    """The `x` for which `a @ x` is `b`. If `b` has one axis fewer than `a`, it holds vectors.

    `trans` is 1 or "T" for the transpose of `a`, and 2 or "C" for its conjugate transpose.
    The result for int64 is float64, and for other integers float32.
    """
    columns, is_vector = _as_columns("b", b, a)
    common_shape(2, a=a, b=columns)
    a, columns = (
        cast(x, float) if x.dtype == "int64" else floating(x) for x in promoted(a, columns)
    )
    options = {"trans": trans, "lower": lower, "unit_diagonal": unit_diagonal}
    x = cast(_from_linalg("a", ax.linalg.solve_triangular, a, columns, **options), a.dtype)
    return x[..., 0] if is_vector else x


@operator("linalg.solve_triangular")
def TriangularSolve(
    b: InexactMatrices,
    A: Squares,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
) -> tuple[Array, Array]:
    """The `x` for which `A @ x` is `b`, and a copy of `A` for each system."""
    check_shape("b", b, "...", A.shape[-1], "k")
    batch = common_shape(2, b=b, A=A)
    a, b = promoted(A, b)
    options = {"trans": int(transpose), "lower": not upper, "unit_diagonal": unitriangular}
    x = _from_linalg("A", ax.linalg.solve_triangular, a, b, **options)
    return cast(x, a.dtype), ax.broadcast_to(A, (*batch, *A.shape[-2:]))


@operator("linalg.lstsq")
def LstsqV2(
    A: InexactMatrices, B: Inexact, driver: Literal["gels", "gelsy", "gelsd", "gelss"] | None = None
) -> tuple[Array, Array, Array, Array]:
    """The least-squares solution of least norm, the residuals, the rank and the singular values.

    `driver` decides which are empty. The default, "gelsy", adds only the rank to the solution, and
    "gels" only the residuals, which need more rows than columns. Only the solution has a gradient.
    """
    columns, is_vector = _as_columns("B", B, A)
    common_shape(2, A=A, B=columns)
    a, b = promoted(A, columns)
    dtype, real_dtype = a.dtype, a.real.dtype
    a, b = at_least_single(a), at_least_single(b)
    cutoff = max(a.shape[-2:]) * float(numpy.finfo(a.dtype).eps)
    x = _from_linalg("A", ax.linalg.pinv, a, rtol=cutoff) @ b
    singular = ax.linalg.svdvals(ax.snapshot(a))
    rank = ax.sum(singular > cutoff * singular[..., :1], -1)
    residuals = ax.snapshot(squared_magnitude(a @ x - b).sum(-2))
    has_residuals = driver not in (None, "gelsy") and a.shape[-2] > a.shape[-1]
    return (
        cast(x[..., 0] if is_vector else x, dtype),
        cast(residuals, real_dtype) if has_residuals else ax.zeros(0, real_dtype),
        ax.zeros(0, numpy.int64) if driver == "gels" else rank,
        cast(singular, real_dtype) if driver in ("gelsd", "gelss") else ax.zeros(0, real_dtype),
    )
