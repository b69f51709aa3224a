"""Draws whose location or scale is tracked, or is on a device.

Each is a standard draw, moved and stretched by the same arithmetic as in NumPy. So the numbers
and the stream are NumPy's, and `memory_limit` can repeat the draw in place of keeping it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy

import arrayx as ax
from arrayx_signatures import lazy
from arrayx_signatures.core.refusals import refused_by

constants = lazy.Module("arrayx_grad.scipy_rules.constants")


def method(source: Any, name: str) -> Any:
    """Our unbound method for this kind of generator, which takes NumPy's too. Else None."""
    for kind in ax.random.Generator, ax.random.RandomState:
        if isinstance(source, kind):
            return getattr(kind, name, None)
    return None


def _fits(parameters: list[Any], size: Any) -> bool:
    shapes = [each.shape for each in parameters]
    try:
        wanted = numpy.broadcast_shapes(*shapes if size is None else [size])
        return numpy.broadcast_shapes(wanted, *shapes) == wanted
    except (TypeError, ValueError):
        return False


def _standard(
    source: Any,
    name: str,
    given: list[Any],
    units: list[Any],
    size: Any,
    is_bad: Callable[..., Any],
) -> list[Any]:
    """The draw with `units` for parameters, and then those that were given, as float64."""
    draw, arrays = functools.partial(method(source, name), source), [*map(ax.asarray, given)]
    size = constants.plain(size)
    if not (_fits(arrays, size) and all(numpy.can_cast(x.dtype, float) for x in arrays)):
        draw(*constants.plain(given), size)  # for NumPy's error
    arrays = [x.astype(float, copy=False) for x in arrays]
    if is_bad(*arrays).any():
        draw(*constants.plain(given), size)
    if size is None:
        size = numpy.broadcast_shapes(*(x.shape for x in arrays)) or None
    return _together([draw(*units, size), *arrays])


def _together(values: list[Any]) -> list[Any]:
    device = constants.device_of(values[1:]) or "cpu"
    return [ax.asarray(x, device=device) for x in values]


def _has_negative_scale(*parameters: Any) -> Any:
    return ax.signbit(parameters[-1]) & ~ax.isnan(parameters[-1])


def _located(name: str, source: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
    z, loc, scale = _standard(source, name, [loc, scale], [0.0, 1.0], size, _has_negative_scale)
    return loc + scale * z


def _scaled(name: str, source: Any, scale: Any = 1.0, size: Any = None) -> Any:
    z, scale = _standard(source, name, [scale], [1.0], size, _has_negative_scale)
    return scale * z


def _gamma(source: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
    if constants.is_differentiated(shape):
        raise refused_by("the shape of random's gamma")
    units = [constants.plain(shape), 1.0]
    z, _, scale = _standard(source, "gamma", [shape, scale], units, size, _has_negative_scale)
    return scale * z


def _lognormal(source: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
    if _has_negative_scale(ax.asarray(sigma)).any():
        method(source, "lognormal")(source, *constants.plain((mean, sigma)))  # for NumPy's error
    log = _located("normal", source, mean, sigma, size)
    # The draw uses C's `exp`, as the complex ufunc does. The real one may round the other way.
    return ax.exp(log + 0j).real.copy() if log.device == "cpu" else ax.exp(log)


def _uniform(source: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
    def is_bad(low: Any, high: Any) -> Any:
        is_reversed = ax.signbit(high - low) & isinstance(source, numpy.random.Generator)
        return is_reversed | ~ax.isfinite(high - low)

    z, low, high = _standard(source, "uniform", [low, high], [0.0, 1.0], size, is_bad)
    return low + (high - low) * z


def _multivariate_normal(
    source: Any, mean: Any, cov: Any, size: Any = None, *args: Any, **options: Any
) -> Any:
    draw = functools.partial(method(source, "multivariate_normal"), source)
    mean, (size, args, options) = ax.asarray(mean), constants.plain((size, args, options))
    zeros = numpy.zeros(mean.shape, mean.dtype)
    if not constants.is_differentiated(cov):
        return ax.add(*_together([draw(zeros, constants.plain(cov), size, *args, **options), mean]))
    draw(zeros, constants.plain(cov), 0, *args, **options)  # for NumPy's errors; it draws nothing
    factor = _factor(source, ax.asarray(cov, float), options.get("method", "svd"))
    shape = (*numpy.broadcast_shapes(() if size is None else size), len(mean))
    z, mean, factor = _together([method(source, "standard_normal")(source, shape), mean, factor])
    return (mean + z.reshape(-1, len(mean)) @ factor.T).reshape(shape)


def _factor(source: Any, cov: Any, how: str) -> Any:
    """The matrix by which NumPy multiplies independent draws."""
    if how == "cholesky":
        return ax.linalg.cholesky(cov)
    if how == "eigh":
        variances, axes = ax.linalg.eigh(cov)
    else:
        left, variances, right = ax.linalg.svd(cov)
        axes = left if isinstance(source, numpy.random.Generator) else right.T
    # Equal variances leave the axes undetermined, so the draws jump as the matrix changes.
    gaps = numpy.diff(numpy.sort(abs(constants.plain(variances))), prepend=0)
    if gaps.min() <= 1e-10 * gaps.sum():
        raise refused_by(
            "random's multivariate_normal, with a covariance whose eigenvalues repeat or are zero "
            'and a method other than "cholesky",'
        )
    return axes * ax.sqrt(abs(variances))


BODIES: dict[str, Callable[..., Any]] = {
    **{
        name: functools.partial(_located, name) for name in "normal laplace logistic gumbel".split()
    },
    **{name: functools.partial(_scaled, name) for name in ("exponential", "rayleigh")},
    "gamma": _gamma,
    "lognormal": _lognormal,
    "multivariate_normal": _multivariate_normal,
    "uniform": _uniform,
}
