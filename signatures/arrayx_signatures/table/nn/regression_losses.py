"""Losses for predicted numbers."""

from __future__ import annotations

import math
from typing import Any

from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ...core.stack import warn
from .._checks import check_shape, common_shape
from ..helpers import operand
from ._floats import at_least
from ._losses import broadcastable, input_and_target, reduced, reduction_of, weighted
from ._rows import rows


def _errors(name: str, input: Any, target: Any) -> tuple[Any, Any]:
    x, y, dtype = input_and_target(name, input, target)
    if x.shape != y.shape and common_shape(name, input=x, target=y) not in (x.shape, y.shape):
        message = f"{name} compares every input of {x.shape} with every target of {y.shape}"
        warn(message)
    return x - y, dtype


def _weighted_mean(name: str, terms: Any, weight: Any, mode: str, dtype: Any) -> Any:
    if weight is None:
        return reduced(terms, mode, dtype)
    weights = broadcastable(name, "weight", weight, terms)
    check_shape(name, "weight", weights, *terms.shape)
    return reduced(terms * weights, mode, dtype, ax.sum(weights))


def _huber(errors: Any, delta: float) -> Any:
    sizes = abs(errors)
    return ax.where(sizes < delta, 0.5 * ax.square(errors), delta * (sizes - 0.5 * delta))


@rows.composite()
def l1_loss(
    input: ArrayLike,
    target: ArrayLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: ArrayLike | None = None,
) -> Result:
    """|input - target|."""
    name = "l1_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    errors, dtype = _errors(name, input, target)
    return _weighted_mean(name, abs(errors), weight, mode, dtype)


@rows.composite()
def mse_loss(
    input: ArrayLike,
    target: ArrayLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: ArrayLike | None = None,
) -> Result:
    """(input - target) ** 2."""
    name = "mse_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    errors, dtype = _errors(name, input, target)
    return _weighted_mean(name, ax.square(errors), weight, mode, dtype)


@rows.composite()
def huber_loss(
    input: ArrayLike,
    target: ArrayLike,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: ArrayLike | None = None,
) -> Result:
    """Half the squared error up to `delta`, and a straight line beyond."""
    name = "huber_loss"
    mode = reduction_of(name, reduction)
    if delta <= 0:
        raise ValueError(f"{name} needs a positive delta, not {delta}")
    errors, dtype = _errors(name, input, target)
    return reduced(weighted(name, _huber(errors, delta), weight), mode, dtype)


@rows.composite()
def smooth_l1_loss(
    input: ArrayLike,
    target: ArrayLike,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Result:
    """`l1_loss`, rounded off within `beta` of the target."""
    name = "smooth_l1_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    if beta < 0:
        raise ValueError(f"{name} needs beta >= 0, not {beta}")
    errors, dtype = _errors(name, input, target)
    return reduced(_huber(errors, beta) / beta if beta else abs(errors), mode, dtype)


@rows.composite()
def poisson_nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Result:
    """The negative log-likelihood of counts. `full` adds Stirling's term for their factorial."""
    name = "poisson_nll_loss"
    mode = reduction_of(name, reduction, size_average, reduce)
    x, y, dtype = input_and_target(name, input, target)
    common_shape(name, input=x, target=y)
    terms = ax.exp(x) - y * x if log_input else x - y * ax.log(x + eps)
    if full:
        n = at_least(y, 1)
        terms = terms + ax.where(y <= 1, 0, n * ax.log(n) - n + 0.5 * ax.log(2 * math.pi * n))
    return reduced(terms, mode, dtype)


@rows.composite()
def gaussian_nll_loss(
    input: ArrayLike,
    target: ArrayLike,
    var: ArrayLike,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Result:
    """The negative log-likelihood under normal distributions, whose `var` is `eps` at least."""
    name = "gaussian_nll_loss"
    mode = reduction_of(name, reduction)
    errors, dtype = _errors(name, input, target)
    variance = operand(var)
    if variance.shape == errors.shape[:-1]:
        variance = variance[..., None] if errors.ndim else variance
    variance = broadcastable(name, "var", variance, errors)
    if ax.any(variance < 0):
        raise ValueError(f"{name} needs var >= 0")
    # The floor does not stop the derivative, or a variance below it could never grow.
    variance = ax.where(variance < eps, variance - ax.snapshot(variance) + eps, variance)
    terms = 0.5 * (ax.log(variance) + ax.square(errors) / variance)
    return reduced(terms + 0.5 * math.log(2 * math.pi) if full else terms, mode, dtype)
