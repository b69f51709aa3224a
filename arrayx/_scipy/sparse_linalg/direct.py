"""Solves by factorisation. The factors serve the derivatives too."""

from __future__ import annotations

import warnings
from typing import Any

import numpy
import scipy.sparse
import scipy.sparse.linalg
from scipy.sparse import issparse
from scipy.sparse.csgraph import connected_components

import arrayx as ax
from arrayx_grad.scipy_rules.adjoints import LinearMap, on_conjugates
from arrayx_grad.scipy_rules.constants import StandIn, is_differentiated, plain
from arrayx_grad.scipy_rules.sparse_solves import inverse_by, is_singular, solution
from arrayx_signatures.core._native import carries_derivative, is_special
from arrayx_signatures.core.refusals import refused_by
from arrayx_signatures.core.rewriting._detours import routed

from ..twins import NoRule, twin
from .operators import Operator, as_operator


class Factors(StandIn):
    """What `splu` and `spilu` give for a tracked matrix."""

    def __init__(self, lu: Any, A: Any, is_complete: bool = True) -> None:
        self._lu, self._is_complete = lu, is_complete
        self._matrix = A.copy() if issparse(A) else ax.array(A)
        self.shape, self.nnz, self.perm_r, self.perm_c = lu.shape, lu.nnz, lu.perm_r, lu.perm_c

    def solve(self, rhs: Any, trans: str = "N") -> Any:
        if self._is_complete:
            return _solved(self._lu, as_operator(self._matrix), rhs, trans)
        self._require_constant("spilu, except as the M of one of SciPy's solvers,")
        return _solved(self._lu, None, rhs, trans)

    def _plain(self) -> Any:
        return self._lu

    def _require_constant(self, use: str) -> Any:
        if carries_derivative(self._matrix.data if issparse(self._matrix) else self._matrix):
            raise refused_by(f"scipy.sparse.linalg.{use}")
        return self._lu

    L = property(lambda self: self._require_constant("SuperLU.L").L)
    U = property(lambda self: self._require_constant("SuperLU.U").U)


def _solved(lu: Any, A: Operator | None, rhs: Any, trans: str = "N") -> Any:
    b = A.beside(rhs) if A else ax.asarray(rhs)
    x, inverse = lu.solve(plain(b), trans), inverse_by(lu)
    if A is None and not is_special(b):
        return x
    if trans != "N":
        inverse, A = getattr(inverse, trans), getattr(A, trans, None)
    return solution(x, inverse, A and A.dot, b)


def _singular(name: str) -> Exception:
    return numpy.linalg.LinAlgError(
        f"scipy.sparse.linalg.{name}: the matrix is singular, so the solution has no derivative"
    )


@twin("sparse.linalg.SuperLU.solve", calls_back=True)  # SciPy's takes none of our arrays
def _solve(lu: Any, /, *args: Any, **kwargs: Any) -> Any:
    return _solved(lu, None, *args, **kwargs)


@twin("sparse.linalg.splu", limits="The factors `L` and `U` have no derivative; `solve` has.")
def _splu(A: Any, **options: Any) -> Factors:
    matrix = plain(A)
    lu = scipy.sparse.linalg.splu(matrix, **options)
    if is_singular(scipy.sparse.csc_array(matrix), lu):
        raise _singular("splu")
    return Factors(lu, A)


@twin("sparse.linalg.spilu", limits="It serves only as the `M` of SciPy's solvers.")
def _spilu(A: Any, **options: Any) -> Factors:
    return Factors(scipy.sparse.linalg.spilu(plain(A), **options), A, is_complete=False)


@twin("sparse.linalg.factorized")
def _factorized(A: Any) -> Any:
    return _splu(A).solve


_SPARSE_RESULT = "A sparse result may store zeros that SciPy's does not, as they have derivatives."


@twin("sparse.linalg.spsolve", limits=_SPARSE_RESULT)
def _spsolve(A: Any, b: Any, permc_spec: str | None = None, use_umfpack: bool = True) -> Any:
    matrix, b = plain(A), b if issparse(b) else ax.asarray(b)
    if getattr(matrix, "format", None) not in ("csc", "csr"):
        matrix = scipy.sparse.csc_array(matrix)
        message = "spsolve converted its matrix to CSC format"
        warnings.warn(message, scipy.sparse.SparseEfficiencyWarning, stacklevel=4)
    if not matrix.shape[0] == matrix.shape[1] == b.shape[0]:
        return scipy.sparse.linalg.spsolve(matrix, plain(b))  # for its error
    matrix.sum_duplicates()
    # The arrays of a CSR matrix are those of its transpose in CSC.
    stored, trans = (matrix, "N") if matrix.format == "csc" else (matrix.T, "T")
    stored = stored.astype(numpy.result_type(matrix.dtype, b.dtype, "float32"), copy=False)
    try:
        lu = scipy.sparse.linalg.splu(stored, permc_spec)
    except RuntimeError as error:
        raise _singular("spsolve") if "singular" in str(error) else error from None
    if is_singular(stored, lu):
        raise _singular("spsolve")

    operator = as_operator(A)

    def solve(b: Any) -> Any:
        inverse = inverse_by(lu) if trans == "N" else inverse_by(lu).T
        product = operator.dot if is_differentiated(A) else None
        return solution(lu.solve(plain(b), trans), inverse, product, operator.beside(b))

    if b.shape[1:] in ((), (1,)):
        return solve(ax.ravel(b.toarray() if issparse(b) else b))
    if not issparse(b):
        return solve(b)
    return _solved_in_blocks(solve, matrix if issparse(A) else numpy.ones(matrix.shape), b.tocoo())


def _solved_in_blocks(solve: Any, pattern: Any, b: Any) -> Any:
    """A sparse solution. Columns that touch separate blocks of the matrix are solved as one."""
    links = scipy.sparse.csr_array(pattern)
    kind = type(pattern if issparse(pattern) else links.tocsc())
    count, block = connected_components(
        scipy.sparse.csr_array((numpy.ones(links.nnz), links.indices, links.indptr), links.shape),
        directed=False,
    )
    rows, columns = plain((b.row, b.col))
    # For each block, the columns that touch it are numbered from 1.
    slots = scipy.sparse.csr_matrix((rows + 1, (block[rows], columns)), (count, b.shape[1]), int)
    slots.data = numpy.arange(slots.nnz) + 1 - slots.indptr[:-1].repeat(numpy.diff(slots.indptr))
    packed = ax.zeros((b.shape[0], slots.data.max(initial=1)), b.dtype)
    if len(rows):
        ax.add.at(packed, (rows, numpy.ravel(slots[block[rows], columns]) - 1), b.data)
    spread = slots[block].tocoo()
    entries = solve(packed)[spread.row, spread.data - 1]
    return routed(kind)((entries, (spread.row, spread.col)), shape=b.shape)


@twin("sparse.linalg.inv", limits=_SPARSE_RESULT)
def _inv(A: Any) -> Any:
    if not issparse(A):
        raise TypeError("scipy.sparse.linalg.inv needs a sparse matrix")
    return _spsolve(A, scipy.sparse.eye_array(A.shape[0], dtype=A.dtype))


@twin("sparse.linalg.spsolve_triangular", limits="The other triangle must be zero.")
def _spsolve_triangular(A: Any, b: Any, lower: bool, unit_diagonal: bool) -> Any:
    solve, b = scipy.sparse.linalg.spsolve_triangular, as_operator(A).beside(b)
    x = solve(plain(A), plain(b), lower, unit_diagonal=unit_diagonal)
    matrix, product = scipy.sparse.csr_array(plain(A), copy=True), None
    matrix.eliminate_zeros()
    if (scipy.sparse.triu(matrix, 1) if lower else scipy.sparse.tril(matrix, -1)).nnz:
        raise NoRule("a matrix that is not triangular")
    if is_differentiated(A):
        cut = getattr(scipy.sparse if issparse(A) else ax, "tril" if lower else "triu")
        triangle = routed(cut)(A, (-1 if lower else 1) * bool(unit_diagonal))

        def product(x: Any) -> Any:
            return triangle @ x + x if unit_diagonal else triangle @ x

    inverse = LinearMap(
        lambda r: solve(matrix, r, lower, unit_diagonal=unit_diagonal),
        on_conjugates(lambda g: solve(matrix.T, g, not lower, unit_diagonal=unit_diagonal)),
    )
    return solution(x, inverse, product, b)
