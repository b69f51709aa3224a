"""Least squares. The derivative of a fit needs the whole Hessian of its cost, not only JᵀJ."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
import scipy.optimize

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.constants import allowing_buffers
from arrayx_grad.scipy_rules.optimize import Solver
from arrayx_signatures.core._native import is_arrayx
from arrayx_signatures.core.stack import warn

from ..twins import NoRule
from .minima import UNBOUNDED, minimum
from .solving import Solve, as_vector, solver

Function = Callable[[Any], Any]

_LOSSES: dict[str, Function] = {
    "linear": lambda z: z,
    "soft_l1": lambda z: 2 * (ax.sqrt(1 + z) - 1),
    "huber": lambda z: ax.where(z <= 1, z, 2 * ax.sqrt(ax.maximum(z, 1)) - 1),
    "cauchy": ax.log1p,
    "arctan": ax.arctan,
}
_FACTORS = "The factors of the Jacobian in the full output are constants."


class _Fit:
    """A solution, its residuals and its cost, all tracked."""

    def __init__(self, solve: Solve, found: Solver, f: Function, x: Any) -> None:
        self._f, self._loss = f, solve["loss"] or "linear"
        self._scale = 1.0 if self._loss == "linear" else solve.given.get("f_scale", 1.0)
        bounds = UNBOUNDED if solve["bounds"] is None else solve["bounds"]
        if isinstance(bounds, scipy.optimize.Bounds):
            bounds = bounds.lb, bounds.ub
        self.x = minimum(found, lambda x: self._cost(f(x)), x, bounds)
        self.residuals = f(self.x)
        self.cost = self._cost(self.residuals)

    def _cost(self, residuals: Any) -> Any:
        z = (residuals / self._scale) ** 2
        losses = self._loss.tracked(z)[0] if callable(self._loss) else _LOSSES[self._loss](z)
        return self._scale**2 * ax.sum(losses) / 2

    def jacobian(self) -> Any:
        """As SciPy's, with each row weighted by the root of the loss's curvature."""
        jacobian = ax.jacfwd(self._f)(self.x)
        if self._loss == "linear":
            return jacobian
        curvature = ax.grad(lambda r: ax.grad(self._cost)(r).sum())(self.residuals)
        return jacobian * ax.sqrt(ax.maximum(curvature, numpy.finfo(float).eps))[:, None]

    def covariance(self, scipys: Any, variance: Any = 1.0) -> Any:
        if scipys is None or not numpy.isfinite(scipys).all():
            return scipys
        jacobian = self.jacobian()
        return with_slopes(scipys, variance * ax.linalg.inv(jacobian.T @ jacobian))


@solver("least_squares", "grad, optimality and a jac that is not a dense array are constants.")
def _least_squares(solve: Solve) -> Any:
    result = solve.run()
    if found := solve.checked(result.success, result.message):
        fit = _Fit(solve, found, solve.function(result.x), result.x)
        result.x, result.cost = with_slopes(result.x, fit.x), with_slopes(result.cost, fit.cost)
        result.fun = with_slopes(result.fun, fit.residuals)
        if isinstance(result.jac, numpy.ndarray):
            result.jac = with_slopes(result.jac, fit.jacobian())
    return result


@solver("leastsq", _FACTORS)
def _leastsq(solve: Solve) -> Any:
    x, covariance, about, message, status = solve.run(full_output=True)
    if status == 0 and not solve["full_output"]:
        raise TypeError(message)
    if found := solve.checked(1 <= status <= 4, "no progress" if status > 5 else message):
        fit = _Fit(solve, found, solve.function(x), x)
        x, about["fvec"] = with_slopes(x, fit.x), with_slopes(about["fvec"], fit.residuals)
    if solve["full_output"]:
        return x, fit.covariance(covariance) if found else covariance, about, message, status
    if status > 4:
        warn(message, RuntimeWarning)
    return x, status


@solver("curve_fit", _FACTORS)
def _curve_fit(solve: Solve) -> Any:
    x, covariance, about, *rest = solve.run(full_output=True)
    if found := solve.checked(True, ""):
        fit = _Fit(solve, found, _weighted_errors(solve), x)
        freedom = max(fit.residuals.size - x.size, 1)
        variance = 1.0 if solve["absolute_sigma"] else 2 * fit.cost / freedom
        x, covariance = with_slopes(x, fit.x), fit.covariance(covariance, variance)
        about["fvec"] = with_slopes(about["fvec"], fit.residuals)
    return (x, covariance, about, *rest) if solve["full_output"] else (x, covariance)


def _weighted_errors(solve: Solve) -> Function:
    x, y = solve["xdata"], ax.asarray(solve["ydata"], float)
    if is_arrayx(x) or isinstance(x, list | tuple | numpy.ndarray):
        x = ax.asarray(x, float)
    sigma = ax.asarray(1.0 if solve["sigma"] is None else solve["sigma"], float)
    if solve["nan_policy"] == "omit":
        kept = ~(ax.isnan(ax.asarray(x)).reshape(-1, y.size).any(0) | ax.isnan(y))
        if not kept.all():
            x, y = x[..., kept], y[kept]
            sigma = sigma[ax.ix_(*[kept] * sigma.ndim)]
    factor = ax.linalg.cholesky(sigma) if sigma.ndim == 2 and sigma.size > 1 else None

    def errors(parameters: Any) -> Any:
        error = allowing_buffers(lambda x: ax.asarray(solve["f"].tracked(x, *parameters)), x) - y
        if factor is None:
            return as_vector(error / sigma)
        return ax.linalg.solve_triangular(factor, error, lower=True)

    return errors


@solver("nnls")
def _nnls(solve: Solve) -> Any:
    solve.data += solve["A"], solve["b"]
    x, norm = solve.run()
    if found := solve.checked(True, ""):
        solve.given["bounds"] = 0, numpy.inf
        fit = _linear_fit(solve, found, x)
        x, norm = with_slopes(x, fit.x), with_slopes(norm, ax.linalg.norm(fit.residuals))
    return x, norm


@solver("lsq_linear", "A must be dense. optimality and unbounded_sol are constants.")
def _lsq_linear(solve: Solve) -> Any:
    solve.data += solve["A"], solve["b"]
    result = solve.run()
    if found := solve.checked(result.success, result.message):
        fit = _linear_fit(solve, found, result.x)
        result.x, result.cost = with_slopes(result.x, fit.x), with_slopes(result.cost, fit.cost)
        result.fun = with_slopes(result.fun, fit.residuals)
    return result


def _linear_fit(solve: Solve, found: Solver, x: Any) -> _Fit:
    if hasattr(solve["A"], "toarray") or hasattr(solve["A"], "matvec"):
        raise NoRule("an A that is not dense")
    matrix, target = ax.asarray(solve["A"], float), as_vector(solve["b"])
    return _Fit(solve, found, lambda x: matrix @ x - target, x)
