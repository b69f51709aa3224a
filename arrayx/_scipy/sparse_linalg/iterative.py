"""Krylov solvers. A derivative is that of the exact solution, and takes one more solve."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import scipy.sparse.linalg
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import arrayx as ax
from arrayx_grad.implicit import not_converged
from arrayx_grad.scipy_rules.adjoints import Function, LinearMap
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_grad.scipy_rules.sparse_solves import iterated, solution
from arrayx_signatures.core._native import is_special
from arrayx_signatures.core.rewriting._detours import routed

from ..twins import twin
from .operators import as_operator

_PRECONDITIONERS = ("M", "M1", "M2")
_SIZES = ("restart", "inner_m", "outer_k", "m", "k")


def _solve(name: str, A: Any, b: Any, **options: Any) -> tuple[Any, int]:
    solver, operator = getattr(scipy.sparse.linalg, name), as_operator(A)
    b = operator.beside(b)
    aids = {key: as_operator(options.pop(key)) for key in _PRECONDITIONERS if key in options}
    settings = plain(options) | {key: M.constant() for key, M in aids.items()}
    if "callback" in options:
        settings["callback"] = routed(options["callback"])
    x, info = solver(operator.constant(), plain(b), **settings)
    if "shift" in options:
        identity = scipy.sparse.eye_array(len(x), dtype=x.dtype)
        operator = operator + as_operator(identity) * -options["shift"]
    product = operator.dot if operator.has_derivative() else None
    has_derivative = bool(product) or is_differentiated(b)
    if info or not numpy.isfinite(x).all():
        # Only an unfinished iteration depends on its first guess and its preconditioner.
        has_derivative |= is_differentiated(options) or any(
            M.has_derivative() for M in aids.values()
        )
        if has_derivative:
            raise not_converged(f"scipy.sparse.linalg.{name}", f"info={info}")
    if not has_derivative:
        return ax.asarray(x, device=b.device) if is_special(b) else x, info

    rtol = _relative_tolerance(plain(b), **settings)
    sizes = {key: settings[key] for key in _SIZES if key in settings}
    sizes["maxiter"] = max(settings.get("maxiter", 0), 10 * len(x))  # theirs may count on x0
    is_hermitian = name in ("cg", "minres")

    def refuse(g: Any) -> Any:
        raise TypeError(
            f"scipy.sparse.linalg.{name} needs the LinearOperator's rmatvec for a derivative, "
            "as its matvec has none"
        )

    def by(A: Any, preconditioners: dict[str, Any]) -> Any:
        narrowed = {key: _taking(x.dtype, M) for key, M in preconditioners.items()}
        attempt = functools.partial(solver, **sizes, **narrowed)
        return functools.partial(iterated, name, [attempt] * 2, A, rtol)

    matrix = aslinearoperator(operator.frozen(numpy.promote_types(x.dtype, float)))
    ahead = {key: aslinearoperator(settings[key]) for key in aids}
    # A preconditioner with no adjoint may still help as it is.
    back = (
        ahead
        if is_hermitian
        else {
            key: _adjoint(aslinearoperator(M.frozen(x.dtype, is_checked=False)), ahead[key].matvec)
            for key, M in aids.items()
        }
    )
    adjoint = _adjoint(matrix, matrix.matvec if is_hermitian else refuse)
    return solution(x, LinearMap(by(matrix, ahead), by(adjoint, back)), product, b.ravel()), info


def _relative_tolerance(b: Any, rtol: float = 1e-5, atol: float = 0.0, **_: Any) -> float:
    """What was asked of the solve, in terms that do not depend on the scale of a cotangent."""
    size = float(numpy.linalg.norm(b))
    return max(rtol, min(atol / size, 1e-8) if size else 1e-8, 1e-14)


def _adjoint(A: Any, fallback: Function) -> Any:
    def product(g: Any) -> Any:
        try:
            return A.rmatvec(g)
        except NotImplementedError:
            return fallback(g)

    return LinearOperator(A.shape, product, A.matvec, dtype=A.dtype)


def _taking(dtype: Any, M: Any) -> Any:
    """The solves for derivatives are in double precision, which single-precision factors refuse."""
    products = (lambda v: M.matvec(v.astype(dtype)), lambda v: M.rmatvec(v.astype(dtype)))
    return LinearOperator(M.shape, *products, dtype=dtype)


def _declare(name: str) -> None:
    @twin(f"sparse.linalg.{name}", calls_back=True)
    def solve(A: Any, b: Any, **options: Any) -> Any:
        return _solve(name, A, b, **options)


for _name in "bicg bicgstab cg cgs gcrotmk gmres lgmres minres qmr tfqmr".split():
    _declare(_name)
