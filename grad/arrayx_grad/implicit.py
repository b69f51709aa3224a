"""The implicit function theorem: the derivatives of a root that something else has found.

Let `x` be the root of `f`, and `J` the Jacobian there, both as constants. The step

    x - solve(J, f(x) - stop_gradient(f(x)))

leaves the value of `x` alone, and each repetition makes one more order of its derivatives right.
It is ordinary code, so it reaches whatever `f` closes over, under any nest of transforms.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import active_levels, as_constants, is_arrayx
from arrayx_signatures.core.rewriting._detours import holds_derivative, routed
from arrayx_signatures.core.rows import ax

from .custom import stop_gradient
from .forward import jvp
from .linear_maps import linearize, ravel
from .values import order_of, split_aux

Function = Callable[..., Any]

FARTHEST = 0.05
"""A point is no root if Newton's step from it is longer, relative to its size or to 1."""
MOST_DRIFT = 0.3
"""Of the Jacobian over that step. It is about 0 at a simple root, and at least 1/2 at any other."""


def change_in(x: Any) -> Any:
    """Zero, with the derivatives of `x`."""
    return x - ax.snapshot(x)


def with_slopes(value: Any, model: Any) -> Any:
    """A solver's `value`, with the derivatives of a model of it that is as close as rounding."""
    if not holds_derivative(model):
        return value
    value = value if is_arrayx(value) else numpy.asarray(value)
    change = change_in(model).reshape(value.shape)
    return value + change.astype(value.dtype if value.dtype.kind in "fc" else float)


def follow_root(f: Function, x: Any, solve: Function) -> Any:
    """The vector `x`, with the derivatives that keep `f(x)` constant. `solve(r)` is `J⁻¹ r`."""
    residual = f(x)
    for order in range(order_of(residual)):
        residual = f(x) if order else residual
        x = x - solve(change_in(residual))
    return x


def not_converged(solver: str, reason: str) -> RuntimeError:
    return RuntimeError(f"{solver} did not converge, so its result has no derivative: {reason}")


def singular(solver: str) -> numpy.linalg.LinAlgError:
    return numpy.linalg.LinAlgError(
        f"{solver}: the Jacobian of the equations that the solution satisfies is singular or not "
        "finite there, to within the solution's accuracy, so the solution has no derivative"
    )


def custom_root(
    f: Function, initial_guess: Any, solve: Function, tangent_solve: Function, has_aux: bool = False
) -> Any:
    """`solve(f, initial_guess)`, differentiated as a root of `f` by what `f` closes over.

    `f` maps a pytree to another like it. No derivative goes through `solve`, which may use any
    method; with `has_aux` it returns `(root, aux)`. `tangent_solve(g, y)` returns the `x` for
    which the linear function `g` gives `y`: that is `y / g(1.0)` for a scalar, and
    `linalg.solve(jacfwd(g)(y), y)` for a vector.
    """
    if not active_levels():
        return solve(f, initial_guess)
    found = stop_gradient(as_constants(routed(solve), f, stop_gradient(initial_guess)))
    root, aux = split_aux(found, has_aux, "custom_root")
    x, unravel = ravel(root)

    def residual(x: Any) -> Any:
        flat = ravel(routed(f)(unravel(x.copy())))[0]
        if flat.shape != x.shape:
            raise TypeError("custom_root needs a function whose result is like its argument")
        return flat

    def solved(y: Any) -> Any:
        return ravel(routed(tangent_solve)(linearize(f, root)[1], unravel(y)))[0]

    if not order_of(residual(x)):
        return found
    solve_linear = as_constants(_checked_inverse, residual, x, solved)
    root = unravel(follow_root(residual, x, solve_linear))
    return (root, aux) if has_aux else root


def _checked_inverse(f: Function, x: Any, solved: Function) -> Function:
    # Not at zero, where an iterative `solved` would stop at once.
    generic = ax.asarray(
        numpy.random.default_rng(0).uniform(1, 2, x.size), x.dtype, device=x.device
    )
    with numpy.errstate(all="ignore"):
        try:
            example, solve = linearize(solved, generic)
        except numpy.linalg.LinAlgError:
            raise singular("custom_root") from None
    if not ax.isfinite(example).all():
        raise singular("custom_root")
    step = solve(f(x).astype(x.dtype))
    if not abs(step).max() <= FARTHEST * ax.maximum(abs(x).max(), 1):
        raise not_converged("custom_root", "what solve returned is no root")
    here, there = (solve(jvp(f, (at,), (step,))[1].astype(x.dtype)) for at in (x, x - step))
    if not abs(there - here).max() <= MOST_DRIFT * abs(here).max():
        raise singular("custom_root")
    return solve  # type: ignore[no-any-return]
