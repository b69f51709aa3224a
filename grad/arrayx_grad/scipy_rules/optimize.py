"""The derivatives of the roots and minima that SciPy finds.

A solver's word is not enough, since it also reports success at a jump, a kink or a double root.
So Newton's step is taken from its solution. At a simple root that step is short, the next one is
shorter, and the Jacobian hardly changes. The derivatives are those of the point that it reaches,
which makes them more accurate than the solver's tolerance.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core._native import as_constants
from arrayx_signatures.core.refusals import refused_by
from arrayx_signatures.core.rows import ax

from ..batching import vmap
from ..custom import custom_vjp, stop_gradient
from ..implicit import FARTHEST, MOST_DRIFT, follow_root, not_converged, singular
from ..jacobians import jacrev
from ..nans import debug_nans
from ..reverse import grad, vjp
from .constants import plain

Function = Callable[[Any], Any]

_FARTHEST_IF_STALLED = 1e-3
_WORST_CONDITION = 0.01 / numpy.finfo(float).eps
_TOO_FAR = "its equations do not hold there. If they are smooth, try a tighter tolerance"
_NEARNESS = (1e-8, 1e-5, 1e-2, 1e-11, 1e-14, 1e-17, 0, -numpy.inf)
"""Guesses at how far from an active bound a solver stops. The last takes none for active."""


class Solver(NamedTuple):
    name: str
    complaint: str = ""
    """What it said if it stalled, as it often does at a good solution."""


def without_rule(name: str, value: Any, x: Any) -> Any:
    """`value`, which depends on `x` in a way that no rule describes.

    That is an error only if its derivative is used. Forward mode cannot tell, and gives NaN.
    """
    with debug_nans(False):
        return _without_rule(name, value, ax.sum(x))


@functools.partial(custom_vjp, nondiff_argnums=(0,))
def _without_rule(name: str, value: Any, x: Any) -> Any:
    return value


def _refuse_cotangent(name: str, _: None, g: Any) -> tuple[None, Any]:
    if g.any():
        raise refused_by(name)
    return None, g.sum() * numpy.nan


_without_rule.defvjp(lambda name, value, x: (value, None), _refuse_cotangent)


def root_of(solver: Solver, f: Function, x: Any, count: int | None = None) -> Any:
    """The root near the real vector `x`, tracked. Only its first `count` elements are judged."""
    x, inverse = as_constants(_refined, solver, f, numpy.asarray(x, float), slice(count))
    return follow_root(f, ax.array(x), lambda residual: _times(inverse, residual))


def _refined(solver: Solver, f: Function, x: Any, judged: slice) -> tuple[Any, Any]:
    """The root, and the inverse of the Jacobian there."""
    # Around a double root, rounding makes the residual exactly zero, and there would be no step.
    x = _nudged(f, x)
    failure = not_converged(solver.name, solver.complaint or _TOO_FAR)
    residual, jacobian = _linearised(f, x)
    if not numpy.isfinite(residual).all() or (residual.any() and not jacobian.any()):
        raise failure
    inverse, size = _inverse(solver, jacobian), abs(x[judged]).max()
    scale = numpy.maximum(abs(x[judged]), max(1, size / 1000))
    for _ in range(4):
        step = _times(inverse, residual)
        if (
            abs(step[judged]) > scale * (_FARTHEST_IF_STALLED if solver.complaint else FARTHEST)
        ).any():
            raise failure
        residual, jacobian = _linearised(f, x := x - step)
        if not (numpy.isfinite(jacobian).all() and jacobian.any(-1).all()):
            # A formula such as 1 / (1 + 1 / x) has a slope everywhere but right on its root.
            residual, jacobian = _linearised(f, x := _nudged(f, x))
        # At a root of any multiplicity, the next step is less than 1/e of this one, or is noise.
        longest = max(0.4 * abs(step[judged]).max(), 1e-6 * size + 1e-10)
        if not abs(_times(inverse, residual)[judged]).max() <= longest:
            raise failure
        drift = numpy.eye(jacobian.shape[-1]) - inverse @ jacobian
        inverse = _inverse(solver, jacobian)
        if _exceeds(drift, MOST_DRIFT):
            raise singular(solver.name)
        if not _exceeds(drift, 1e-3):
            break
    return x, inverse


def _nudged(f: Function, x: Any) -> Any:
    """A point at or beside `x` where no residual is exactly zero, if there is one."""
    nearby = (x * (1 + nudge) for nudge in (0, 1e-14, 1e-11, 1e-8))
    return next((point for point in nearby if plain(f(ax.array(point))).all()), x)


def _linearised(f: Function, x: Any) -> tuple[Any, Any]:
    """`f(x)`, and its Jacobian as a stack of diagonal blocks: one, or one for each element."""
    residual, pull = vjp(f, x)
    if x.size == 1 or (x.size > 32 and _is_elementwise(pull, x.size)):
        return plain(residual), plain(pull(ax.ones(x.size))[0]).reshape(-1, 1, 1)
    return plain(residual), plain(vmap(pull)(ax.eye(x.size))[0])[None]


def _is_elementwise(pull: Function, size: int) -> bool:
    """Any two positions differ in some bit, so one of these masks has each without the other."""
    bits = [numpy.arange(size) >> bit & 1 == 1 for bit in range(size.bit_length())]
    weights = numpy.random.default_rng(0).uniform(1, 2, size)
    return not any(pull(weights * mask)[0][~mask].any() for bit in bits for mask in (bit, ~bit))


def _times(blocks: Any, vector: Any) -> Any:
    return (blocks @ vector.reshape(len(blocks), -1, 1)).ravel()


def _inverse(solver: Solver, jacobian: Any) -> Any:
    try:
        inverse = numpy.linalg.inv(jacobian)
        # This is the condition number under the best scaling of the rows and the columns.
        if not _exceeds(abs(inverse) @ abs(jacobian), _WORST_CONDITION):
            return inverse
    except numpy.linalg.LinAlgError:
        pass
    raise singular(solver.name)


def _exceeds(blocks: Any, limit: float) -> bool:
    """Whether the spectral radius does. Unlike a norm, it does not depend on the units."""
    if abs(blocks).sum(-1).max() <= limit:
        return False
    return not numpy.isfinite(blocks).all() or abs(numpy.linalg.eigvals(blocks)).max() > limit


def minimum_of(
    solver: Solver, f: Function, x: Any, limited: Function, lower: Any, upper: Any
) -> Any:
    """The minimum near `x` for which `lower <= limited(x) <= upper`, tracked.

    `limited(x)` is `x` itself, followed by the values of any constraints.
    """
    low, high = plain(lower), plain(upper)
    if numpy.isinf([low, high]).all():
        return root_of(solver, grad(f), x)

    def inside(x: Any) -> Any:
        """`f`, which may be undefined even a rounding error outside its bounds."""
        value = stop_gradient(x)
        return f(x + (ax.clip(value, low[: x.size], high[: x.size]) - value))

    values, normals, slope = as_constants(
        lambda: plain((limited(ax.array(x)), jacrev(limited)(x), grad(inside)(x)))
    )
    is_upper, scale = high - values < values - low, numpy.maximum(abs(values), 1)
    gaps = numpy.minimum(high - values, values - low)
    signs = numpy.where(low == high, 0, numpy.where(is_upper, -1, 1))  # of the multipliers

    def held(candidates: list[int]) -> Any:
        """The minimum with these at their limits: a stationary point of the Lagrangian."""
        active = _independent(normals, sorted(candidates, key=lambda row: signs[row] != 0))
        multipliers = numpy.linalg.lstsq(normals[active].T, slope)[0]
        if released := set(active[multipliers * signs[active] < 0]):
            return held([row for row in candidates if row not in released])
        limits = ax.where(is_upper, upper, lower)[active]

        def lagrangian(z: Any) -> Any:
            return inside(z[: x.size]) - z[x.size :] @ (limited(z[: x.size])[active] - limits)

        z = root_of(solver, grad(lagrangian), numpy.append(x, multipliers), x.size)
        reached = as_constants(lambda: plain(limited(z[: x.size])))
        is_feasible = (abs(reached - reached.clip(low, high)) <= 1e-7 * scale).all()
        if not is_feasible or (plain(z)[x.size :] * signs[active] < 0).any():
            raise not_converged(solver.name, "it is not clear which bounds or constraints hold it")
        return z[: x.size]

    errors = []
    guesses = (numpy.flatnonzero((gaps <= near * scale) | (low == high)) for near in _NEARNESS)
    for active in dict.fromkeys(map(tuple, guesses)):
        try:
            return held(list(map(int, active)))
        except (RuntimeError, numpy.linalg.LinAlgError) as error:
            errors.append(error)
    raise errors[0]


def _independent(matrix: Any, rows: list[int]) -> Any:
    """Those that do not follow from earlier ones, as a constraint that repeats a bound does."""
    basis, kept = numpy.zeros((len(rows), matrix.shape[1])), list[int]()
    for row in rows:
        rest = matrix[row] - basis @ matrix[row] @ basis
        if (length := numpy.linalg.norm(rest)) > 1e-12 * numpy.linalg.norm(matrix[row]):
            basis[len(kept)] = rest / length
            kept.append(row)
    return numpy.array(kept, int)
