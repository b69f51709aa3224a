"""Integrals of functions."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy
import scipy.integrate
import scipy.special

import arrayx as ax
from arrayx_grad.implicit import change_in
from arrayx_grad.scipy_rules.constants import Callback, is_differentiated, plain
from arrayx_grad.scipy_rules.integrate.integrals import change_in_integral
from arrayx_grad.scipy_rules.integrate.probing import Probe

from ..twins import NoRule, by_name, twin
from .calling import WithArgs, naming, refuse_moving_jumps, require

_JUMPS = "A jump at a place that depends on a parameter must be a limit, or be in `points`."
_NESTED = "Each further dimension makes the derivative about a hundred times slower."


class _Integrand(WithArgs):
    """Notes where SciPy looks."""

    def __init__(self, function: Any, args: Any) -> None:
        super().__init__(function, args if isinstance(args, tuple) else (args,))
        self.samples: list[float] = []

    def __call__(self, x: float) -> Any:
        self.samples.append(x)
        return super().__call__(x)


def _change(
    name: str, f: Callable[[Any], Any], a: Any, b: Any, points: Any, samples: Any, tolerances: Any
) -> Any:
    sign, a, b = (-1, b, a) if plain(b) < plain(a) else (1, a, b)
    inner = {float(plain(x)): x for x in (() if points is None else points)}
    breaks = [a, *(inner[x] for x in sorted(inner) if plain(a) < x < plain(b)), b]
    with naming(name):
        return sign * change_in_integral(
            lambda x: ax.asarray(f(x)), breaks, samples, plain(tolerances)
        )


def _weight(name: str | None, wvar: Any, a: Any, b: Any, x: Any) -> Any:
    if name is None:
        return 1
    if name in ("cos", "sin"):
        return getattr(ax, name)(wvar * x)
    left, right = (x - a, b - x) if plain(a) <= plain(b) else (x - b, a - x)
    weight = left ** wvar[0] * right ** wvar[1]
    weight = weight * ax.log(left) if name in ("alg-log", "alg-loga") else weight
    return weight * ax.log(right) if name in ("alg-log", "alg-logb") else weight


@twin(
    "integrate.quad",
    calls_back=True,
    limits=f'{_JUMPS} No weight "cauchy", nor "cos" or "sin" over an infinite range.',
)
def quad(
    func: Any,
    a: Any,
    b: Any,
    args: Any = (),
    full_output: Any = 0,
    epsabs: float = 1.49e-8,
    epsrel: float = 1.49e-8,
    **options: Any,
) -> Any:
    if isinstance(func, scipy.LowLevelCallable) or not callable(func):
        if is_differentiated((a, b, args, options)):
            raise NoRule("a compiled integrand")
        return scipy.integrate.quad(func, a, b, args, full_output, epsabs, epsrel, **options)
    f = _Integrand(func, args)
    given = plain({"a": a, "b": b, "epsabs": epsabs, "epsrel": epsrel, **options})
    value, error, report, *trouble = scipy.integrate.quad(f, full_output=1, **given)
    result = (value, error, report, *trouble) if full_output else (value, error)
    if is_complex := options.get("complex_func"):
        trouble = [text for part in report.values() if isinstance(part, tuple) for text in part[1:]]
    weight, wvar, points = map(options.get, ("weight", "wvar", "points"))
    if not (f.is_differentiated or is_differentiated((a, b, wvar, points))):
        refuse_moving_jumps("quad", f.tracked, f.samples)
        if trouble and not full_output:
            warnings.warn(trouble[0], scipy.integrate.IntegrationWarning, stacklevel=4)
        return result
    require(not trouble, "quad", trouble and trouble[0])
    if weight == "cauchy" or (weight and numpy.isinf([given["a"], given["b"]]).any()):
        raise NoRule(f"weight={weight!r} over this range")

    def integrand(x: Any) -> Any:
        try:
            y = ax.asarray(f.tracked(x)).reshape(())
        except OverflowError:  # as from math.exp, further out in a tail than SciPy needed to go
            if min(f.samples) <= x <= max(f.samples):
                raise
            return 0.0
        return (y if is_complex else y.real) * _weight(weight, wvar, a, b, x)

    is_fixed = not (f.is_differentiated or weight or is_complex or is_differentiated(points))
    if is_fixed and Probe(a, b).order == 1:
        # Only the limits move, so the integrand needs no derivative of its own.
        refuse_moving_jumps("quad", f.tracked, f.samples)
        for sign, end, other in (-1, a, b), (1, b, a):
            if is_differentiated(end) and numpy.isfinite(x := float(plain(end))):
                inside = x + 1e-15 * (abs(x) or 1) * float(numpy.sign(plain(other) - x))
                value = value + sign * numpy.ravel(f.constant(inside))[0] * change_in(end)
        return ax.reshape(value, ())[()], *result[1:]
    if is_complex and plain(b) < plain(a) and not _orders_complex_limits():
        a, b = b, a
    points = None if weight else points
    change = _change("quad", integrand, a, b, points, f.samples, (epsabs, epsrel))
    return value + change, *result[1:]


@functools.cache
def _orders_complex_limits() -> bool:
    """Some versions of SciPy lose the sign of a complex integral whose limits descend."""
    return bool(scipy.integrate.quad(lambda x: 1 + 0j, 1, 0, complex_func=True)[0].real < 0)


@twin("integrate.quad_vec", calls_back=True, limits=_JUMPS)
def quad_vec(
    f: Any,
    a: Any,
    b: Any,
    epsabs: float,
    epsrel: float,
    full_output: bool,
    args: Any,
    **options: Any,
) -> Any:
    f, points = _Integrand(f, args), options.get("points")
    options["workers"] = 1  # other processes could not tell us of a derivative
    given = plain({"a": a, "b": b, "epsabs": epsabs, "epsrel": epsrel, **options})
    value, error, report = scipy.integrate.quad_vec(f, full_output=True, **given)
    if f.is_differentiated or is_differentiated((a, b, points)):
        require(report.success or not (error or numpy.any(value)), "quad_vec", report.message)
        value = value + _change("quad_vec", f.tracked, a, b, points, f.samples, (epsabs, epsrel))
    else:
        refuse_moving_jumps("quad_vec", f.tracked, f.samples)
    return (value, error, report) if full_output else (value, error)


@twin("integrate.nquad", calls_back=True, limits=_NESTED)
def nquad(
    func: Any, ranges: Any, args: Any = None, opts: Any = None, full_output: bool = False
) -> Any:
    opts = [opts or {}] * len(ranges) if opts is None or isinstance(opts, dict) else opts
    errors, counts = [], []

    def integral(depth: int, *outer: Any) -> Any:
        (a, b), options = _at(ranges[depth], *outer), _at(opts[depth], *outer)
        inner = functools.partial(integral, depth - 1) if depth else func
        found = by_name["integrate.quad"](inner, a, b, outer, full_output, **options)
        errors.append(found[1])
        counts.append(found[2]["neval"] if full_output and not depth else 0)
        return found[0]

    value = integral(len(ranges) - 1, *(() if args is None else args))
    return (value, max(errors), {"neval": sum(counts)})[: 3 if full_output else 2]


def _at(given: Any, *outer: Any) -> Any:
    return Callback(given).tracked(*outer) if callable(given) else given


@twin("integrate.dblquad", calls_back=True, limits=_NESTED)
def dblquad(func: Any, a: Any, b: Any, gfun: Any, hfun: Any, args: Any, **options: Any) -> Any:
    return nquad(func, [lambda x, *_: (_at(gfun, x), _at(hfun, x)), (a, b)], args, options)


@twin("integrate.tplquad", calls_back=True, limits=_NESTED)
def tplquad(
    func: Any, a: Any, b: Any, gfun: Any, hfun: Any, qfun: Any, rfun: Any, args: Any, **options: Any
) -> Any:
    ranges = [
        lambda y, x, *_: (_at(qfun, x, y), _at(rfun, x, y)),
        lambda x, *_: (_at(gfun, x), _at(hfun, x)),
        (a, b),
    ]
    return nquad(func, ranges, args, options)


@twin("integrate.fixed_quad", calls_back=True)
def fixed_quad(func: Any, a: Any, b: Any, args: Any, n: int) -> Any:
    if ax.isinf(a) or ax.isinf(b):
        raise ValueError("scipy.integrate.fixed_quad needs finite limits")
    nodes, weights = scipy.special.roots_legendre(n)
    x = ax.asarray((b - a) * (nodes + 1) / 2 + a)
    return (b - a) / 2 * ax.sum(weights * ax.asarray(Callback(func).tracked(x, *args)), -1), None
