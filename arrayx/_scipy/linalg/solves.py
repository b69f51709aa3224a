"""Dense systems, inverses, determinants and norms."""

from __future__ import annotations

from typing import Any

import numpy
import scipy.linalg

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain
from arrayx_grad.scipy_rules.pivoted_factors import row_order

from ..twins import NoRule, twin
from .operands import batched, mirrored, promoted

SAME_RANK = "The rank is taken to stay the same."


def _as_assumed(a: Any, structure: str | None, lower: bool) -> Any:
    a = ax.atleast_2d(a)
    match structure:
        case None | "gen" | "general" | "banded":
            return a
        case "sym" | "symmetric":
            return mirrored(a, lower, conjugates=False)
        case "her" | "hermitian" | "pos" | "positive definite":
            a = mirrored(a, lower)
            if structure.startswith("pos"):
                ax.linalg.cholesky(ax.stop_gradient(a))  # for its error
            return a
        case "diagonal" | "tridiagonal":
            width = int(structure == "tridiagonal")
            return ax.triu(ax.tril(a, width), -width)
        case "lower triangular" | "upper triangular":
            return ax.tril(a) if structure == "lower triangular" else ax.triu(a)
    raise ValueError(f"{structure} is not a recognized matrix structure")


@twin("linalg.solve")
def solve(
    a: Any, b: Any, lower: bool = False, assume_a: str | None = None, transposed: bool = False
) -> Any:
    a = _as_assumed(a, assume_a, lower)
    return ax.linalg.solve(a.mT if transposed else a, ax.atleast_1d(b))


@twin("linalg.inv")
def inv(a: Any, assume_a: str | None = None, lower: bool = False) -> Any:
    return ax.linalg.inv(_as_assumed(a, assume_a, lower))


@twin("linalg.det")
def det(a: Any) -> Any:
    result = ax.linalg.det(a)
    return result.astype(numpy.result_type(result.dtype, float))


@twin("linalg.norm")
def norm(a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    a = ax.asarray(a)
    if a.ndim != 1 or ord not in (None, 2) or axis is not None or keepdims or not a.size:
        return ax.linalg.norm(a, ord, axis, keepdims)
    # BLAS scales a vector, so that its squares stay in range. A power of two changes no bits.
    largest = abs(ax.stop_gradient(a)).max()
    scale = ax.ldexp(ax.ones_like(largest), ax.frexp(largest)[1] - 1)
    return scale * ax.linalg.norm(a / scale)


twin("linalg.solve_triangular")(ax.linalg.solve_triangular)


@twin("linalg.cho_solve")
def cho_solve(c_and_lower: Any, b: Any) -> Any:
    factor, lower = c_and_lower  # SciPy repeats `lower` for each matrix of a batch
    return ax.linalg.cho_solve((factor, bool(numpy.all(lower))), b)


@twin("linalg.lu_solve")
def lu_solve(lu_and_piv: Any, b: Any, trans: int = 0) -> Any:
    both, pivots = lu_and_piv
    return _lu_solve(both, pivots, b, trans)


@batched(2, 1, 2)
def _lu_solve(both: Any, pivots: Any, b: Any, trans: int) -> Any:
    if len(b) != len(both):
        raise ValueError(f"lu_solve: shapes {both.shape} and {b.shape} are incompatible")
    order, substitute = row_order(pivots, len(both)), ax.linalg.solve_triangular
    if trans == 0:
        return substitute(both, substitute(both, b[order], lower=True, unit_diagonal=True))
    x = substitute(both, substitute(both, b, trans), trans, lower=True, unit_diagonal=True)
    return x[order.argsort()]


@twin("linalg.pinv", limits=SAME_RANK)
def pinv(a: Any, atol: Any = None, rtol: Any = None, return_rank: bool = False) -> Any:
    (a,), (atol, rtol) = promoted(a), ax.stop_gradient((atol or 0, rtol))
    rtol = max(a.shape[-2:]) * numpy.finfo(a.dtype).eps if rtol is None else rtol
    if atol < 0 or rtol < 0:
        raise ValueError("pinv: atol and rtol must not be negative")
    if atol:
        rtol = rtol + atol / ax.maximum(ax.linalg.svdvals(ax.stop_gradient(a))[..., 0], atol)
    inverse = ax.linalg.pinv(a, rtol=rtol)
    if return_rank:
        return inverse, ax.linalg.matrix_rank(ax.stop_gradient(a), rtol=rtol)
    return inverse


@twin("linalg.pinvh", limits=SAME_RANK)
def pinvh(a: Any, atol: Any, rtol: Any, lower: bool, return_rank: bool) -> Any:
    return pinv(mirrored(a, lower), atol, rtol, return_rank)


@twin("linalg.lstsq", limits=SAME_RANK)
@batched(2, 2)
def lstsq(a: Any, b: Any, cond: Any = None, lapack_driver: str | None = None) -> tuple[Any, ...]:
    if lapack_driver not in (None, "gelsd", "gelss", "gelsy"):
        raise ValueError(f"lstsq: there is no driver {lapack_driver!r}")
    if lapack_driver == "gelsy" and cond is not None:  # it truncates a QR factorisation instead
        raise NoRule("cond and lapack_driver='gelsy'")
    if len(a) != len(b):
        raise ValueError(f"lstsq: shapes {a.shape} and {b.shape} are incompatible")
    a, b = promoted(a, b)
    x, residuals, rank, singular = ax.linalg.lstsq(a, b, -1 if cond is None else cond)
    if lapack_driver == "gelsy":
        return x, residuals[:0], rank, None
    return x, residuals[0] if b.ndim == 1 and residuals.size else residuals, rank, singular


def _declare_test(name: str) -> None:
    """For a function that gives integers or a truth value, which have no derivative."""
    test = getattr(scipy.linalg, name)
    twin(f"linalg.{name}")(lambda *args, **options: test(*plain(args), **plain(options)))


for _name in ("bandwidth", "issymmetric", "ishermitian"):
    _declare_test(_name)
