"""A few eigenvalues or singular values, and their vectors."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import numpy
import scipy.sparse
import scipy.sparse.linalg

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain
from arrayx_grad.scipy_rules.sparse_eigenpairs import general_pair, hermitian_pairs
from arrayx_signatures import lazy

from ..twins import NoRule, twin
from .operators import Operator, as_operator

_optimize = lazy.Module("scipy.optimize")
_LIMITS = (
    "Repeated values share their slopes equally among those returned. Their vectors and second "
    "derivatives raise, but in forward mode a vector's slope is NaN."
)


@contextlib.contextmanager
def _converging(name: str) -> Iterator[None]:
    try:
        yield
    except scipy.sparse.linalg.ArpackNoConvergence as error:
        error.args = (f"scipy.sparse.linalg.{name} did not converge: {error}",)
        # What it has found so far would be constants.
        error.eigenvalues, error.eigenvectors = error.eigenvalues[:0], error.eigenvectors[:, :0]
        raise


def _identity(size: int, dtype: Any) -> Operator:
    return as_operator(scipy.sparse.eye_array(size, dtype=dtype, format="csr"))


def _solved(
    name: str, with_slopes: Any, A: Any, return_eigenvectors: bool = True, **options: Any
) -> Any:
    stiffness = as_operator(A)
    operators = {key: as_operator(options[key]) for key in ("M", "Minv", "OPinv") if key in options}
    options = plain(options) | {key: each.constant() for key, each in operators.items()}
    mass = operators.get("M") or _identity(stiffness.shape[0], stiffness.dtype)
    find = functools.partial(getattr(scipy.sparse.linalg, name), stiffness.constant(), **options)
    if not (stiffness.has_derivative() or mass.has_derivative()):
        return find(return_eigenvectors=return_eigenvectors)
    with _converging(name):
        values, vectors = find()
        if return_eigenvectors:
            return with_slopes(values, vectors, stiffness, mass, True)
        # ARPACK gives the values in another order when it gives no vectors.
        alone = find(return_eigenvectors=False)
    order = _optimize.linear_sum_assignment(abs(alone[:, None] - values))[1]
    return with_slopes(values[order], vectors[:, order], stiffness, mass, False)[0]


@twin("sparse.linalg.eigsh", calls_back=True, limits=_LIMITS)
def _eigsh(A: Any, **options: Any) -> Any:
    def with_slopes(values: Any, vectors: Any, A: Operator, M: Operator, has_vectors: bool) -> Any:
        metric = A if options.get("mode") == "buckling" else M
        return hermitian_pairs("eigsh", (values, vectors), A, M, metric, has_vectors)

    return _solved("eigsh", with_slopes, A, **options)


@twin(
    "sparse.linalg.eigs",
    calls_back=True,
    limits="It takes matrices, not operators, and factorises one for each pair. Repeated values "
    "raise.",
)
def _eigs(A: Any, **options: Any) -> Any:
    def with_slopes(values: Any, vectors: Any, A: Operator, M: Operator, has_vectors: bool) -> Any:
        matrices = [each.constant() for each in (A, M)]
        if any(isinstance(each, scipy.sparse.linalg.LinearOperator) for each in matrices):
            raise NoRule("a LinearOperator")
        matrices = [scipy.sparse.csc_array(each, copy=True) for each in matrices]
        pairs = [general_pair(w, v, A, M, matrices) for w, v in zip(values, vectors.T, strict=True)]
        return ax.stack([w for w, _ in pairs]), ax.stack([v for _, v in pairs], 1)

    return _solved("eigs", with_slopes, A, **options)


@twin("sparse.linalg.svds", calls_back=True, limits=_LIMITS)
def svds(A: Any, return_singular_vectors: bool | str = True, **options: Any) -> Any:
    operator, wanted, options = as_operator(A), return_singular_vectors, plain(options)
    find, matrix = scipy.sparse.linalg.svds, operator.constant()
    if wanted not in (True, False, "u", "vh") or not operator.has_derivative():
        return find(matrix, return_singular_vectors=wanted, **options)
    with _converging("svds"):
        u, values, vh = find(matrix, **options)
    # Each triplet is an eigenpair of [[0, A], [A.H, 0]].
    rows, size = len(u), sum(operator.shape)

    def product(x: Any) -> Any:
        return ax.concatenate([operator.dot(x[rows:]), operator.H.dot(x[:rows])])

    blocks = None
    if not isinstance(matrix, scipy.sparse.linalg.LinearOperator):
        matrix = scipy.sparse.csr_array(matrix)
        blocks = scipy.sparse.block_array([[None, matrix], [matrix.conj().T, None]])
    both, identity = (
        Operator((size, size), u.dtype, product, product, blocks),
        _identity(size, u.dtype),
    )
    pairs = values, numpy.concatenate([u, vh.conj().T])
    values, vectors = hermitian_pairs("svds", pairs, both, identity, identity, bool(wanted))
    if not wanted:
        return values
    u, vh = vectors[:rows], vectors[rows:].conj().T
    return None if wanted == "vh" else u, values, None if wanted == "u" else vh
