"""Matrices that solve a nonlinear equation. Their tangents solve Sylvester or Stein equations.

No rule here uses eigenvectors, so they hold where values repeat or a matrix is defective.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy
import scipy.linalg

from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import adjoint

from ..custom import custom_jvp
from .constants import plain
from .linear_systems import Stein, Sylvester, on_host, require_regular, solution

named = functools.partial(custom_jvp, nondiff_argnums=(0,))
"""For a function whose first argument is the name that its errors blame."""


@named
def square_root(name: str, a: Any) -> Any:
    root = on_host(scipy.linalg.sqrtm, a)
    return root.astype(complex) if root.itemsize > 16 else root  # SciPy 1.14 doubles the width


@square_root.defjvp
def _(name: str, primals: Any, tangents: Any) -> tuple[Any, Any]:
    root = square_root(name, *primals)
    if not numpy.isfinite(plain(root)).all():
        raise numpy.linalg.LinAlgError(f"scipy.linalg.{name} found no root of a singular matrix")
    return root, solution(Sylvester(name), tangents[0].astype(root.dtype), root, root)


@named
def logarithm(name: str, a: Any) -> Any:
    return on_host(scipy.linalg.logm, a)


@logarithm.defjvp
def _(name: str, primals: Any, tangents: Any) -> tuple[Any, Any]:
    log = logarithm(name, *primals)
    values = numpy.linalg.eigvals(plain(primals[0]))
    require_regular(name, values, abs(values).max(initial=0))
    # Follow square roots until they are near the identity. Those from `log` are on its branch.
    halvings = max(1, math.frexp(4 * numpy.linalg.norm(plain(log), 1))[1])
    t = tangents[0].astype(log.dtype)
    for count in range(1, halvings + 1):
        root = ax.linalg.expm(log / 2**count)
        t = 2 * solution(Sylvester(name), t, root, root)
    # There the slope is the mean of inv(m) @ t @ inv(m) on the line from the identity to the
    # root, and eight nodes give it to the last digit.
    nodes, weights = (x[:, None, None] for x in numpy.polynomial.legendre.leggauss(8))
    inverses = ax.linalg.inv((1 + nodes) / 2 * root + (1 - nodes) / 2 * numpy.eye(len(root)))
    return log, (weights / 2 * inverses @ t @ inverses).sum(0)


@named
def polar_factor(name: str, a: Any) -> Any:
    """The nearest matrix with orthonormal columns, to one that is not wide."""
    return on_host(scipy.linalg.polar, a)[0]


@polar_factor.defjvp
def _(name: str, primals: Any, tangents: Any) -> tuple[Any, Any]:
    (a,), (t,) = primals, tangents
    u = polar_factor(name, a)
    p, inner = adjoint(u) @ a, adjoint(u) @ t
    turn = solution(Sylvester(name), inner - adjoint(inner), p, p)
    slope = u @ (turn - adjoint(turn)) / 2  # rounding spoils only the part that should be zero
    return u, slope + (t - u @ inner) @ ax.linalg.inv(p) if len(a) > len(p) else slope


@functools.partial(custom_jvp, nondiff_argnums=(0, 1))
def riccati(solve: Callable[..., Any], is_discrete: bool, *matrices: Any) -> Any:
    """The stabilising solution for `a`, `b`, `q`, `r`, `e` and `s`, of which two may be None."""
    return on_host(solve, *matrices)


@riccati.defjvp
def _(solve: Callable[..., Any], is_discrete: bool, primals: Any, tangents: Any) -> tuple[Any, Any]:
    x = riccati(solve, is_discrete, *primals)
    name = "solve_discrete_are" if is_discrete else "solve_continuous_are"
    (a, b, q, r, e, s), (da, db, dq, dr, de, ds) = primals, tangents
    e, de = (ax.eye(len(a), dtype=a.dtype, device=a.device), 0 * a) if e is None else (e, de)
    s, ds = (0 * b, 0 * b) if s is None else (s, ds)
    weight = r + adjoint(b) @ x @ b if is_discrete else r
    gain = ax.linalg.solve(weight, adjoint(b) @ x @ (a if is_discrete else e) + adjoint(s))
    # The gain is optimal, so its own change has no effect.
    closed, moved = a - b @ gain, da - db @ gain
    if primals[4] is not None:
        terms = [q, adjoint(gain) @ r @ gain, -2 * s @ gain]
        if is_discrete:
            terms += [adjoint(closed) @ x @ closed, -adjoint(e) @ x @ e]
        else:
            terms += [2 * adjoint(e) @ x @ closed]
        _require_balance(name, numpy.array(plain(terms)))
    half = (dq + adjoint(gain) @ dr @ gain) / 2 - ds @ gain
    inverse = ax.linalg.inv(e)
    loop = (inverse @ closed).astype(x.dtype)
    if is_discrete:
        half = half + adjoint(closed) @ x @ moved - adjoint(de) @ x @ e
        y = solution(Stein(name), half + adjoint(half), adjoint(loop))
    else:
        half = half + adjoint(e) @ x @ moved + adjoint(de) @ x @ closed
        y = solution(Sylvester(name), -half - adjoint(half), adjoint(loop), loop)
    return x, adjoint(inverse) @ y @ inverse


def _require_balance(name: str, terms: Any) -> None:
    """When SciPy balances the matrices, it may give a wrong solution for an `e` that is full."""
    if abs(terms.sum(0) + adjoint(terms.sum(0))).max() > 1e-6 * abs(terms).max():
        raise RuntimeError(f"scipy.linalg.{name} did not solve its equation; try balanced=False")
