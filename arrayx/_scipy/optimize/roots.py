"""Roots and fixed points."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.optimize import Solver, root_of
from arrayx_signatures.core.stack import warn

from .solving import Solve, solver

_DIAGNOSTICS = "The Jacobian that the solver reports, and its factors, are constants."


def _followed(found: Solver | None, f: Callable[[Any], Any], root: Any) -> Any:
    if found is None:
        return root
    x = numpy.ravel(root)
    tracked = _complex_root(found, f, x) if x.dtype.kind == "c" else root_of(found, f, x)
    f(tracked)  # A program may go on to read what its function stored in the last call.
    return with_slopes(root, tracked)


def _complex_root(found: Solver, f: Callable[[Any], Any], x: Any) -> Any:
    def parts(z: Any) -> Any:
        return ax.concatenate([z.real, z.imag])

    def joined(x: Any) -> Any:
        return x[: x.size // 2] + 1j * x[x.size // 2 :]

    return joined(root_of(found, lambda x: parts(f(joined(x))), parts(x)))


def _scalar_followed(solve: Solve, found: Solver | None, f: Callable[[Any], Any], root: Any) -> Any:
    try:
        return _followed(found, f, root)
    except numpy.linalg.LinAlgError as error:
        if solve["a"] is None and solve["bracket"] is None:
            raise
        # That is a ValueError, which programs catch as a bad bracket, and go on with a fallback.
        raise RuntimeError(str(error)) from None


@solver("bisect brenth brentq newton ridder toms748")
def _scalar_root(solve: Solve) -> Any:
    result = solve.run(full_output=True)
    if len(result) == 3:  # of newton, for an array
        found = solve.checked(result.converged.all(), "some elements did not")
        result = result._replace(root=_followed(found, solve.function(result.root), result.root))
    else:
        root, about = result
        found = solve.checked(about.converged, about.flag)
        about.root = _scalar_followed(solve, found, solve.function(root), root)
        result = about.root, about
    return result if solve["full_output"] else result[0]


@solver("root_scalar")
def _root_scalar(solve: Solve) -> Any:
    result = solve.run()
    has_slopes = any(x and not callable(x) for x in (solve["fprime"], solve["fprime2"]))
    f = solve.function(result.root, has_slopes)
    found = solve.checked(result.converged, result.flag)
    result.root = _scalar_followed(solve, found, f, result.root)
    return result


@solver("fsolve", _DIAGNOSTICS)
def _fsolve(solve: Solve) -> Any:
    x, about, status, message = solve.run(full_output=True)
    if status == 0 and not solve["full_output"]:
        raise TypeError(message)
    x = _followed(solve.checked(status == 1, message), solve.function(x), x)
    if status != 1 and not solve["full_output"]:
        warn(message, RuntimeWarning)
    return (x, about, status, message) if solve["full_output"] else x


@solver("root", _DIAGNOSTICS)
def _root(solve: Solve) -> Any:
    result = solve.run()
    takes_jac = solve["method"].lower() in ("hybr", "lm")
    f = solve.function(result.x, takes_jac and solve["jac"] and not callable(solve["jac"]))
    found = solve.checked(result.success, result.message)
    if numpy.size(result.fun) == result.x.size:
        result.x = _followed(found, f, result.x)
    elif found:  # "lm" takes more equations than unknowns, and makes their squares least
        result.x = _followed(found, ax.grad(lambda x: ax.sum(f(x) ** 2)), result.x)
        result.fun = with_slopes(result.fun, f(ax.asarray(result.x)))
    return result


@solver("anderson broyden1 broyden2 diagbroyden excitingmixing linearmixing newton_krylov")
def _quasi_newton(solve: Solve) -> Any:
    x = solve.run()
    return _followed(solve.checked(True, ""), solve.function(x), x)


@solver("fixed_point")
def _fixed_point(solve: Solve) -> Any:
    point = solve.run()
    f = solve.function(point)
    return _followed(solve.checked(True, ""), lambda x: f(x) - x, point)
