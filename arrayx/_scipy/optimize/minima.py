"""Minimisers, with their bounds and constraints."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
import scipy.optimize

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.constants import allowing_buffers
from arrayx_grad.scipy_rules.optimize import Solver, minimum_of, without_rule
from arrayx_signatures.core import trees

from ..twins import NoRule, twin
from .solving import Solve, as_vector, solver

_DIAGNOSTICS = (
    "The Hessian, multipliers and iterates that the solver reports have no derivative. One that "
    "is needed is an error in reverse mode, and NaN in forward mode."
)
_SEARCHES = "constraints, integrality and vectorized are refused."
UNBOUNDED = -numpy.inf, numpy.inf
_WARNINGS = {
    "fmin": (4, {}),
    "fmin_bfgs": (6, {2: "precision loss"}),
    "fmin_cg": (4, {2: "precision loss"}),
    "fmin_ncg": (5, {2: "precision loss"}),
    "fmin_powell": (5, {}),
    "fminbound": (2, {}),
}
"""Where the full output has its flag, and the flags that mean that the solver stalled."""


class Constraint(NamedTuple):
    function: Callable[[Any], Any]
    lower: Any
    upper: Any


def minimum(
    found: Solver, f: Any, x: Any, bounds: Any = UNBOUNDED, constraints: Sequence[Constraint] = ()
) -> Any:
    """As a tracked vector. `bounds` are the lower and the upper ones."""
    x = numpy.ravel(x).astype(float)
    every = [Constraint(lambda x: x, *bounds), *constraints]

    def parts(x: Any) -> list[Any]:
        return [as_vector(allowing_buffers(each.function, x.copy())) for each in every]

    sizes = [part.size for part in parts(ax.array(x))]
    lower, upper = (
        ax.concatenate(
            [ax.broadcast_to(as_vector(end), n) for end, n in zip(ends, sizes, strict=True)]
        )
        for ends in list(zip(*every, strict=True))[1:]
    )
    return minimum_of(
        found, lambda x: f(x).sum(), x, lambda x: ax.concatenate(parts(x)), lower, upper
    )


def _followed(found: Solver | None, f: Any, x: Any, value: Any, *limits: Any) -> tuple[Any, Any]:
    """The position and the value of the minimum."""
    if found is None:
        return x, value
    tracked = minimum(found, f, x, *limits)
    return with_slopes(x, tracked), with_slopes(value, f(tracked))


def _reported(found: Solver | None, x: Any, report: Any) -> Any:
    """The rest of a solver's result, whose arrays depend on its path, and are no constants."""
    if found is None:
        return report
    name = f"{found.name}'s report, such as hess_inv,"

    def marked(leaf: Any) -> Any:
        if isinstance(leaf, scipy.optimize.LbfgsInvHessProduct):
            scipys = copy.copy(leaf)
            for method in "matmat", "matvec", "todense":
                setattr(leaf, method, lambda *v, m=method: marked(getattr(scipys, m)(*v)))
        is_estimate = type(leaf) is numpy.ndarray and leaf.dtype.kind == "f"
        return without_rule(name, leaf, x) if is_estimate else leaf

    return trees.map(marked, report)


def _ends(bounds: Any) -> Any:
    """The lower and the upper bounds, from a pair for each variable."""
    if isinstance(bounds, scipy.optimize.Bounds):
        return bounds.lb, bounds.ub
    if bounds is None or not len(bounds):
        return UNBOUNDED
    return [
        ax.concatenate([as_vector(far if pair[side] is None else pair[side]) for pair in bounds])
        for side, far in enumerate(UNBOUNDED)
    ]


def _watched_constraint(solve: Solve, given: Any) -> tuple[Any, Constraint]:
    """What SciPy is to get, and what it means."""
    fields = given if isinstance(given, dict) else vars(given)
    watched = {
        k: solve.watched(fields[k]) for k in ("fun", "jac", "hess") if callable(fields.get(k))
    }

    def function(x: Any) -> Any:
        if "A" in fields:
            return (given.A.toarray() if hasattr(given.A, "toarray") else given.A) @ x
        return watched["fun"].tracked(x, *fields.get("args", ()))

    if isinstance(given, dict):
        upper = 0 if str(given.get("type")).lower() == "eq" else numpy.inf
        return given | watched, Constraint(function, 0, upper)
    vars(scipys := solve.with_plain_fields(given)).update(watched)
    return scipys, Constraint(function, given.lb, given.ub)


@solver("minimize", _DIAGNOSTICS)
def _minimize(solve: Solve) -> Any:
    given = solve.given.pop("constraints", None) or ()
    kinds = dict, scipy.optimize.LinearConstraint, scipy.optimize.NonlinearConstraint
    pairs = [
        _watched_constraint(solve, x) for x in ([given] if isinstance(given, kinds) else given)
    ]
    result = solve.run(constraints=[pair[0] for pair in pairs])
    if found := solve.checked(result.get("success", True), result.get("message")):
        # The other methods warn that they ignore these.
        method = solve["method"].lower() if isinstance(solve["method"], str) else None
        has_constraints = method in (None, "cobyla", "cobyqa", "slsqp", "trust-constr")
        has_bounds = has_constraints or method in ("l-bfgs-b", "nelder-mead", "powell", "tnc")
        bounds = _ends(solve["bounds"] if has_bounds else None)
        constraints = [pair[1] for pair in pairs if has_constraints]
        f = solve.function(result.x, solve["jac"] is True)
        result.x, result.fun = _followed(found, f, result.x, result.fun, bounds, constraints)
        name = "grad" if "grad" in result else "jac"  # trust-constr's jac is of the constraints
        if result.get(name) is not None:
            result[name] = with_slopes(result[name], ax.grad(lambda x: f(x).sum())(result.x))
        result.update(_reported(found, result.x, dict(result)))
    return result


@solver("differential_evolution dual_annealing", f"{_DIAGNOSTICS} {_SEARCHES}")
def _search(solve: Solve) -> Any:
    result = solve.run()
    if found := solve.checked(result.success, result.message):
        for option in "constraints", "integrality", "vectorized":
            if numpy.any(solve[option]):
                raise NoRule(option)
        f, bounds = solve.function(result.x), _ends(solve["bounds"])
        result.x, result.fun = _followed(found, f, result.x, result.fun, bounds)
        result.update(_reported(found, result.x, dict(result)))
    return result


@solver("minimize_scalar")
def _minimize_scalar(solve: Solve) -> Any:
    result = solve.run()
    found = solve.checked(result.get("success", True), result.get("message"))
    bounds = UNBOUNDED if solve["bounds"] is None else solve["bounds"]
    result.x, result.fun = _followed(found, solve.function(0.0), result.x, result.fun, bounds)
    return result


@solver("fmin fmin_bfgs fmin_cg fmin_ncg fmin_powell", _DIAGNOSTICS)
@solver("brent fminbound golden")
def _fmin(solve: Solve) -> Any:
    bounds = (solve["x1"], solve["x2"]) if solve.name == "fminbound" else UNBOUNDED
    solve.data.append(bounds)
    x, value, *rest = result = solve.run(full_output=True)
    position, stalls = _WARNINGS.get(solve.name, (None, {}))
    flag = 0 if position is None else result[position]
    found = solve.checked(not flag, stalls.get(flag, f"its warning flag is {flag}"))
    x, value = _followed(found, solve.function(x), x, value, bounds)
    rest = _reported(found, x, rest)
    if solve["full_output"]:
        return x, value, *rest
    return (x, rest[-1]) if solve["retall"] else x


@solver("fmin_l_bfgs_b fmin_tnc", _DIAGNOSTICS)
def _fmin_with_bounds(solve: Solve) -> Any:
    x, second, about = solve.run()
    f = solve.function(x, solve["fprime"] is None and not solve["approx_grad"])
    bounds = _ends(solve["bounds"])
    if solve.name == "fmin_tnc":
        reason = "it made no progress" if about in (4, 6) else f"its return code is {about}"
        found = solve.checked(about in (0, 1, 2, 5), reason)
        return _followed(found, f, x, 0.0, bounds)[0], second, about
    found = solve.checked(not about["warnflag"], about["task"])
    x, value = _followed(found, f, x, second, bounds)
    return x, value, _reported(found, x, about)


@twin("optimize.rosen")
def _rosen(x: Any) -> Any:
    x = ax.asarray(x)
    return ax.sum((1 - x[:-1]) ** 2 + 100 * (x[1:] - x[:-1] ** 2) ** 2, 0)
