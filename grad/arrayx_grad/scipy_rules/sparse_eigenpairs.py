"""The derivatives of a few eigenpairs of `A v = w M v`.

Each step of Newton's method, with its Jacobian held constant, makes one more order of a vector's
derivative right. A value of a Hermitian problem is the Rayleigh quotient, which is right to twice
that order and one more. So its first derivative needs no solve at all.
"""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Protocol

import numpy
import scipy.sparse
import scipy.sparse.linalg
from scipy.sparse.linalg import LinearOperator

from arrayx_signatures.core.rows import ax

from ..implicit import with_slopes
from ..values import order_of
from .adjoints import Function, LinearMap
from .sparse_solves import iterated, solution

_ROUNDING = 8
"""How many rounding errors apart two values may be, and still repeat."""


class Operand(Protocol):
    def dot(self, x: Any) -> Any:
        """The product, with its derivatives."""

    def beside(self, x: Any) -> Any:
        """One of our arrays, on the matrix's device."""

    def frozen(self) -> Any:
        """SciPy's matrix or operator, with the values that it has now."""


def hermitian_pairs(
    name: str, pairs: tuple[Any, Any], A: Operand, M: Operand, metric: Operand, has_vectors: bool
) -> tuple[Any, Any]:
    """SciPy's `pairs` with their derivatives. The vectors keep their lengths in the `metric`."""
    values, vectors = pairs
    stiffness, mass = A.frozen(), M.frozen()
    # ARPACK's complex vectors of a repeated value are not orthogonal.
    factor = numpy.linalg.cholesky(vectors.conj().T @ (metric.frozen() @ vectors))
    basis = numpy.linalg.solve(factor.conj(), vectors.T).T
    masses = numpy.vecdot(basis.T, (mass @ basis).T).real
    shifts = numpy.vecdot(basis.T, (stiffness @ basis).T).real / masses
    errors = (_rounding(stiffness, basis) + abs(shifts) * _rounding(mass, basis)) / abs(masses)

    @functools.cache
    def resolvent(i: int) -> Function:
        return _resolvent(name, _shifted(stiffness, mass, shifts[i]), mass, basis[:, i], errors[i])

    def solve(columns: Any) -> Any:
        return numpy.stack([resolvent(i)(r) if r.any() else r for i, r in enumerate(columns.T)], 1)

    def push(columns: Any) -> Any:
        """Forward mode cannot know which vectors will be used, so an undefined slope is NaN."""
        slopes = numpy.full_like(columns, numpy.nan)
        for i, r in enumerate(columns.T):
            with contextlib.suppress(numpy.linalg.LinAlgError):
                slopes[:, i] = resolvent(i)(r)
        return slopes

    def quotients_and_residuals(v: Any) -> tuple[Any, Any]:
        left, right = A.dot(v), M.dot(v)
        quotients = _inner(v, left) / _inner(v, right)
        return quotients, (left - quotients * right).astype(basis.dtype, copy=False)

    v = A.beside(M.beside(basis))
    quotients, residuals = quotients_and_residuals(v)
    order = order_of(residuals)
    for step in range(order if has_vectors else order // 2):
        v = v - LinearMap(push if order == 1 else solve, solve).slope(residuals)
        if step + 1 < order:
            closer, residuals = quotients_and_residuals(v)
            quotients = closer if step < order // 2 else quotients
    # Repeated values share their slopes equally, as ties in a maximum do.
    ties = abs(shifts[:, None] - shifts) <= errors[:, None] + errors
    values = with_slopes(values, (ties / ties.sum(1, keepdims=True)) @ quotients)
    if has_vectors:
        vectors = with_slopes(vectors, v * factor.diagonal() / ax.sqrt(_inner(v, metric.dot(v))))
    return values, vectors


def general_pair(value: Any, vector: Any, A: Operand, M: Operand, matrices: Any) -> tuple[Any, Any]:
    """One pair of any problem, with its derivatives. `matrices` are `A` and `M` in CSC format."""
    stiffness, mass = matrices
    # The vector's largest entry is held, and the value takes its place among the unknowns.
    is_held = numpy.arange(len(vector)) == abs(vector).argmax()
    held, shifted = is_held.argmax(), stiffness - value * mass
    column = scipy.sparse.csc_array(-(mass @ vector)[:, None])
    jacobian = scipy.sparse.hstack([shifted[:, :held], column, shifted[:, held + 1 :]], "csc")

    @functools.cache
    def factors() -> Any:
        try:
            lu = scipy.sparse.linalg.splu(jacobian.astype(vector.dtype))
        except RuntimeError:
            raise _repeated("eigs") from None
        # The left eigenvector says how far rounding moves the value, and inverse iteration how far
        # off the next one is.
        left = lu.solve(is_held.astype(vector.dtype), "T")
        error = _ROUNDING * numpy.finfo(vector.dtype).eps * abs(left) @ abs(stiffness) @ abs(vector)
        near = lu.solve(_generic(vector)) * ~is_held
        if not abs(near).max() > 4 * error * abs(lu.solve(mass @ near) * ~is_held).max():
            raise _repeated("eigs")
        return lu

    inverse = LinearMap(
        lambda r: factors().solve(r) if r.any() else r,
        lambda g: factors().solve(g, "H") if g.any() else g,
    )
    unknowns = A.beside(M.beside(numpy.where(is_held, value, vector)))

    def pair(z: Any) -> tuple[Any, Any]:
        return z[held], ax.where(is_held, vector, z)

    def equations(z: Any) -> Any:
        w, v = pair(z)
        return A.dot(v) - w * M.dot(v)

    w, v = pair(solution(unknowns, inverse, equations, ax.zeros_like(unknowns)))
    # The length in `M` stays, and the phase moves as little as it can.
    turn = ax.vdot(v, mass @ vector)
    size = ax.sqrt(numpy.vdot(vector, mass @ vector).real / _inner(v, M.dot(v)))
    return w, with_slopes(vector, v * size * turn / abs(turn))


def _repeated(name: str) -> Exception:
    return numpy.linalg.LinAlgError(
        f"scipy.sparse.linalg.{name}: a value repeats, so this derivative does not exist"
    )


def _inner(u: Any, v: Any) -> Any:
    return ax.sum(ax.conj(u) * v, 0).real


def _generic(like: Any) -> Any:
    return numpy.random.default_rng(0).normal(size=like.shape).astype(like.dtype)


def _rounding(matrix: Any, v: Any) -> Any:
    """How far rounding may move the quadratic form of each column."""
    is_operator = isinstance(matrix, LinearOperator)
    sizes = abs(matrix @ (abs(v) * _generic(v))) if is_operator else abs(matrix) @ abs(v)
    return _ROUNDING * numpy.finfo(v.dtype).eps * (abs(v) * sizes).sum(0)


def _shifted(stiffness: Any, mass: Any, shift: float) -> Any:
    has_operator = isinstance(stiffness, LinearOperator) or isinstance(mass, LinearOperator)
    convert = scipy.sparse.linalg.aslinearoperator if has_operator else scipy.sparse.csc_array
    return convert(stiffness) - convert(mass) * shift


def _resolvent(name: str, shifted: Any, mass: Any, v: Any, error: float) -> Function:
    """The inverse of `A - w M` away from its null vector `v`. It exists if `w` does not repeat."""
    dual = mass @ v / numpy.vdot(v, mass @ v)
    if isinstance(shifted, LinearOperator):
        solvers = [scipy.sparse.linalg.minres] * 3 if v.dtype.kind == "f" else []
        solve = functools.partial(iterated, name, solvers, shifted, 1e-10)
    else:
        # Nelson's method: with the largest entry of the vector held, the matrix stays sparse.
        free = numpy.arange(len(v)) != (held := abs(v).argmax())
        try:
            lu = scipy.sparse.linalg.splu(shifted[free][:, free].astype(v.dtype))
        except RuntimeError:
            raise _repeated(name) from None

        def solve(r: Any) -> Any:  # type: ignore[misc]
            return numpy.insert(lu.solve(r[free].astype(v.dtype)), held, 0)

    def resolve(r: Any) -> Any:
        x = solve(r - dual * numpy.vdot(v, r))
        return x - v * numpy.vdot(dual, x)

    # Inverse iteration finds the gap to the next value, which need not be among those returned.
    near = resolve(_generic(v))
    if not abs(near).max() > 4 * error * abs(resolve(mass @ near)).max():
        raise _repeated(name)
    return resolve
