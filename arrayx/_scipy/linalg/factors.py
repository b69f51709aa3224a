"""Factorisations, and the bases of subspaces."""

from __future__ import annotations

from typing import Any

import numpy
import scipy.linalg

import arrayx as ax
from arrayx_grad.scipy_rules import pivoted_factors
from arrayx_grad.scipy_rules.constants import plain
from arrayx_grad.scipy_rules.linear_systems import on_host
from arrayx_grad.scipy_rules.matrix_equations import polar_factor
from arrayx_signatures.table.helpers import adjoint

from ..twins import NoRule, twin
from .operands import batched, in_basis, mirrored, promoted
from .solves import SAME_RANK

FULL_RANK = "The matrix must have full rank."


@twin("linalg.cholesky")
def cholesky(a: Any, lower: bool = False) -> Any:
    return ax.linalg.cholesky(ax.atleast_2d(a), upper=not lower)


@twin("linalg.cho_factor", limits="The triangle that is not used holds zeros.")
def cho_factor(a: Any, lower: bool = False) -> tuple[Any, bool]:
    return cholesky(a, lower), lower


@twin("linalg.lu_factor")
@batched(2)
def lu_factor(a: Any) -> Any:
    return pivoted_factors.lu_factor(*promoted(a))


@twin("linalg.lu")
@batched(2)
def lu(a: Any, permute_l: bool = False, p_indices: bool = False) -> tuple[Any, ...]:
    both, pivots = lu_factor(a)
    rows, rank = len(both), min(both.shape)
    lower = ax.tril(both[:, :rank], -1) + numpy.eye(rows, rank, dtype=both.dtype)
    upper, order = ax.triu(both[:rank]), pivoted_factors.row_order(pivots, rows).argsort()
    if permute_l:
        return lower[order], upper
    p = order.astype(numpy.int32) if p_indices else numpy.eye(rows, dtype=both.real.dtype)[order]
    return p, lower, upper


@twin("linalg.ldl", limits=FULL_RANK)
@batched(2)
def ldl(a: Any, lower: bool = True, hermitian: bool = True) -> Any:
    return pivoted_factors.ldl(lower, hermitian, *promoted(mirrored(a, lower, hermitian)))


@twin("linalg.qr", limits=f"{FULL_RANK} `mode='raw'` is refused.")
def qr(a: Any, mode: str = "full", pivoting: bool = False) -> Any:
    if mode == "raw":
        raise NoRule("mode='raw'")
    if mode not in ("full", "economic", "r"):
        raise ValueError(f"mode must be 'full', 'economic' or 'r', not {mode!r}")
    if pivoting:
        return _pivoted_qr(a, mode)
    q, r = ax.linalg.qr(a, "reduced" if mode == "economic" else "complete")
    return (r,) if mode == "r" else (q, r)


@batched(2)
def _pivoted_qr(a: Any, mode: str) -> tuple[Any, ...]:
    order = on_host(lambda a: scipy.linalg.qr(a, mode="r", pivoting=True)[1], a)
    return *qr(a[:, order], mode), order


@twin("linalg.rq", limits=FULL_RANK)
def rq(a: Any, mode: str = "full") -> Any:
    def turned(x: Any) -> Any:
        return adjoint(x)[..., ::-1, ::-1]

    *q, r = map(turned, qr(turned(*promoted(a)), mode))
    return (r, *q) if q else r


@twin("linalg.svd")
def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, lapack_driver: str = "gesdd"
) -> Any:
    if not compute_uv:
        return ax.linalg.svdvals(a)
    u, s, vh = ax.linalg.svd(a, full_matrices)
    if lapack_driver == "gesdd":  # which is NumPy's
        return u, s, vh
    left, _, right = on_host(
        lambda a: scipy.linalg.svd(a, full_matrices, lapack_driver=lapack_driver), *promoted(a)
    )
    return in_basis(u, left), s, adjoint(in_basis(adjoint(vh), adjoint(right)))


twin("linalg.svdvals")(ax.linalg.svdvals)


@twin("linalg.polar", limits=FULL_RANK)
@batched(2)
def polar(a: Any, side: str = "right") -> tuple[Any, Any]:
    if side not in ("left", "right"):
        raise ValueError(f"polar: side must be 'left' or 'right', not {side!r}")
    is_wide = len(a) < a.shape[-1]
    u = adjoint(polar_factor("polar", adjoint(a))) if is_wide else polar_factor("polar", a)
    p = adjoint(u) @ a if side == "right" else a @ adjoint(u)
    return u, (p + adjoint(p)) / 2


@twin("linalg.orthogonal_procrustes", limits="`A.T @ B` must have full rank.")
@batched(2, 2)
def orthogonal_procrustes(a: Any, B: Any) -> tuple[Any, Any]:
    if a.ndim != 2 or a.shape != B.shape:
        raise ValueError(f"orthogonal_procrustes: shapes {a.shape} and {B.shape} are incompatible")
    (product,) = promoted(adjoint(a) @ B)
    rotation = polar_factor("orthogonal_procrustes", product)
    return rotation, ax.vdot(rotation, product).real


@twin("linalg.orth", limits=SAME_RANK)
@batched(2)
def orth(a: Any, rcond: Any = None) -> Any:
    rank = ax.linalg.matrix_rank(ax.stop_gradient(a), rtol=ax.stop_gradient(rcond))
    return ax.linalg.svd(a, full_matrices=False)[0][:, : int(rank)]


@twin(
    "linalg.null_space",
    limits=f"{SAME_RANK} A basis of several vectors turns as little as it can.",
)
@batched(2)
def null_space(a: Any, rcond: Any = None, **options: Any) -> Any:
    rcond = plain(rcond)
    options.pop("overwrite_a", None)
    basis = on_host(lambda a: scipy.linalg.null_space(a, rcond, **options), a)
    if not basis.size:
        return basis
    # Unlike singular vectors, the projection onto the space is smooth where values repeat.
    return polar_factor("null_space", basis - ax.linalg.pinv(a, rtol=rcond) @ (a @ basis))
