"""LU and LDL factors. SciPy chooses the pivots, and a small change leaves them as they are."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import scipy.linalg

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import adjoint

from ..custom import custom_jvp
from .constants import plain
from .linear_systems import on_host


def row_order(pivots: Any, size: int) -> Any:
    """The permutation that LAPACK's swaps of rows add up to."""
    order = list(range(size))
    for row, other in enumerate(plain(pivots).tolist()):
        order[row], order[other] = order[other], order[row]
    return numpy.array(order, numpy.int32)


def _require_pivots(name: str, are_nonzero: Any) -> None:
    if not are_nonzero:
        raise numpy.linalg.LinAlgError(f"scipy.linalg.{name} has no derivative at a zero pivot")


@custom_jvp
def lu_factor(a: Any) -> Any:
    return on_host(functools.partial(scipy.linalg.lu_factor, check_finite=False), a)


@lu_factor.defjvp
def _(primals: Any, tangents: Any) -> tuple[Any, Any]:
    both, pivots = lu_factor(*primals)
    (rows, columns), rank = both.shape, min(both.shape)
    # The last pivot of a matrix that is not tall divides nothing, so it may be zero.
    rank -= 0 < rows <= columns
    _require_pivots("lu", both.diagonal()[:rank].all())
    t, square = tangents[0][row_order(pivots, rows)], both[:rank, :rank]
    left, top = both[rank:, :rank], both[:rank, rank:]
    lower, upper = ax.tril(square, -1) + numpy.eye(rank, dtype=both.dtype), ax.triu(square)

    def under_lower(x: Any) -> Any:
        return ax.linalg.solve_triangular(lower, x, lower=True)

    def over_upper(x: Any) -> Any:
        return ax.linalg.solve_triangular(upper, x.T, "T").T

    inner = under_lower(over_upper(t[:rank, :rank]))
    d_lower, d_upper = lower @ ax.tril(inner, -1), ax.triu(inner) @ upper
    d_top = under_lower(t[:rank, rank:] - d_lower @ top)
    d_left = over_upper(t[rank:, :rank] - left @ d_upper)
    d_corner = t[rank:, rank:] - d_left @ top - left @ d_top
    return (both, pivots), (ax.block([[d_lower + d_upper, d_top], [d_left, d_corner]]), None)


@functools.partial(custom_jvp, nondiff_argnums=(0, 1))
def ldl(lower: bool, hermitian: bool, a: Any) -> Any:
    """The factors of a matrix of which both triangles are given."""
    return on_host(lambda a: scipy.linalg.ldl(a, lower, hermitian, check_finite=False), a)


@ldl.defjvp
def _(lower: bool, hermitian: bool, primals: Any, tangents: Any) -> tuple[Any, Any]:
    outer, d, order = ldl(lower, hermitian, *primals)
    _require_pivots("ldl", d.any(0).all())
    inverse = ax.linalg.inv(outer)
    inner = inverse @ tangents[0] @ (adjoint(inverse) if hermitian else inverse.T)
    in_blocks = (d != 0) | numpy.eye(len(d), dtype=bool)
    rest = ax.where(in_blocks, 0, ax.tril(inner) if lower else ax.triu(inner))
    return (outer, d, order), (outer @ rest @ ax.linalg.inv(d), ax.where(in_blocks, inner, 0), None)
