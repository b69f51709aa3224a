"""Functions of a matrix, and the solutions of matrix equations."""

from __future__ import annotations

import functools
from typing import Any

import numpy
import scipy.linalg

import arrayx as ax
from arrayx_grad.scipy_rules.constants import is_differentiated, plain
from arrayx_grad.scipy_rules.linear_systems import Stein, Sylvester, solution
from arrayx_grad.scipy_rules.matrix_equations import logarithm, riccati, square_root
from arrayx_signatures.table.helpers import adjoint

from ..twins import twin
from .operands import batched, doubled, promoted, square

_REGULAR = "The matrix must not be singular."


@twin("linalg.expm")
def expm(a: Any) -> Any:
    return ax.linalg.expm(ax.atleast_2d(a))


@twin("linalg.expm_frechet")
@batched(2, 2)
def expm_frechet(a: Any, E: Any, method: str | None = None, compute_expm: bool = True) -> Any:
    if a.shape != E.shape or method not in (None, "SPS", "blockEnlarge"):
        raise ValueError("expm_frechet: the shapes differ, or the method is unknown")
    a, E = doubled(a, E)
    top = expm(ax.block([[a, E], [ax.zeros_like(a), a]]))[: len(a)]
    return (expm(a), top[:, len(a) :]) if compute_expm else top[:, len(a) :]


@twin("linalg.coshm")
def coshm(a: Any) -> Any:
    return (expm(a) + expm(ax.negative(a))) / 2


@twin("linalg.sinhm")
def sinhm(a: Any) -> Any:
    return (expm(a) - expm(ax.negative(a))) / 2


@twin("linalg.cosm")
def cosm(a: Any) -> Any:
    return expm(ax.multiply(1j, a)).real if ax.isrealobj(a) else coshm(ax.multiply(1j, a))


@twin("linalg.sinm")
def sinm(a: Any) -> Any:
    return expm(ax.multiply(1j, a)).imag if ax.isrealobj(a) else -1j * sinhm(ax.multiply(1j, a))


twin("linalg.tanm")(lambda a: ax.linalg.solve(cosm(a), sinm(a)))
twin("linalg.tanhm")(lambda a: ax.linalg.solve(coshm(a), sinhm(a)))


@twin("linalg.sqrtm", limits=_REGULAR)
@batched(2)
def sqrtm(a: Any, disp: bool = True, blocksize: int = 64) -> Any:
    root = square_root("sqrtm", square(a))
    return root if disp else (root, _size(root @ root - a) ** 2 / _size(a))


@twin("linalg.logm", limits=_REGULAR)
@batched(2)
def logm(a: Any, disp: bool = True) -> Any:
    log = logarithm("logm", square(a))
    return log if disp else (log, _size(expm(log) - a, 1) / _size(a, 1))


def _size(a: Any, order: int | None = None) -> Any:
    """For the rounding error that older versions report, which has no derivative."""
    return numpy.linalg.norm(plain(a), order)


@twin(
    "linalg.fractional_matrix_power",
    limits="Unless `t` is a constant integer, the matrix must not be singular.",
)
@batched(2)
def fractional_matrix_power(a: Any, t: Any) -> Any:
    a = square(a)
    if not is_differentiated(t) and t == int(t):
        return ax.linalg.matrix_power(a, int(t))
    power = expm(t * logarithm("fractional_matrix_power", *doubled(a)))
    # Whether SciPy's result is complex depends on its eigenvalues, and on the version.
    dtype = scipy.linalg.fractional_matrix_power(*plain((a, t))).dtype
    return power.astype(dtype) if dtype.kind in ("c", power.dtype.kind) else power


def _matrices(arrays: list[Any]) -> list[Any]:
    return [None if x is None else ax.atleast_2d(x) for x in arrays]


@twin("linalg.solve_sylvester")
@batched(2, 2, 2)
def solve_sylvester(a: Any, b: Any, q: Any) -> Any:
    return solution(Sylvester("solve_sylvester"), *promoted(q, a, b))


@twin("linalg.solve_continuous_lyapunov")
@batched(2, 2)
def solve_continuous_lyapunov(a: Any, q: Any) -> Any:
    a, q = _matrices(promoted(a, q))
    return solution(Sylvester("solve_continuous_lyapunov"), q, a, adjoint(a))


@twin("linalg.solve_discrete_lyapunov")
@batched(2, 2)
def solve_discrete_lyapunov(a: Any, q: Any, method: str | None = None) -> Any:
    return solution(Stein("solve_discrete_lyapunov", method), *_matrices(doubled(q, a)))


def _declare_riccati(name: str, is_discrete: bool) -> None:
    @twin(f"linalg.{name}", limits="`q` and `r` stay Hermitian, and so their gradients are.")
    @batched(2, 2, 2, 2, 2, 2)
    def solve(a: Any, b: Any, q: Any, r: Any, e: Any, s: Any, balanced: bool) -> Any:
        scipys = functools.partial(getattr(scipy.linalg, name), balanced=balanced)
        return riccati(scipys, is_discrete, *_matrices(doubled(a, b, q, r, e, s)))


_declare_riccati("solve_continuous_are", is_discrete=False)
_declare_riccati("solve_discrete_are", is_discrete=True)
