"""Reverse mode: `vjp`, `grad` and `checkpoint`."""

from __future__ import annotations

import numbers
import sys
from collections.abc import Callable
from typing import Any

from arrayx_signatures.core._native import active_levels
from arrayx_signatures.core.rewriting._detours import routed

from ._linearization import Gradient, Linearization
from ._tape import Tape
from .differentiation import (
    ArgNums,
    require_argnums,
)
from .transformed import Transformed, entry_point
from .values import (
    matching,
    require_callable,
)


def checked_limit(memory_limit: Any, transform: str) -> int | None:
    """A whole number of bytes, or None. A float is accepted, so that one may write 1e9."""
    if memory_limit is None:
        return None
    if isinstance(memory_limit, bool) or not isinstance(memory_limit, numbers.Real):
        raise TypeError(
            f"{transform}: memory_limit must be a number of bytes or None, not {memory_limit!r}"
        )
    if not float(memory_limit) >= 1:
        raise ValueError(f"{transform}: memory_limit must be positive, not {memory_limit}")
    return int(min(float(memory_limit), sys.maxsize // 4))


@entry_point
def vjp(
    fun: Callable[..., Any], *primals: Any, has_aux: bool = False, memory_limit: float | None = None
) -> tuple[Any, ...]:
    """Run `fun`, and return its output, a function that pulls a cotangent back, and any aux.

    The pullback returns a tuple with one cotangent for each argument. It may be called often.
    `memory_limit` is as for `grad`.
    """
    require_callable(fun, "vjp")
    limit = checked_limit(memory_limit, "vjp")
    run = Linearization(
        lambda args: routed(fun)(*args), primals, "vjp", has_aux, memory_limit=limit
    )

    def pullback(cotangent: Any) -> tuple[Any, ...]:
        """The cotangent of each argument, given one with the structure of the output."""
        leaves = matching(cotangent, run.output_structure, run.outputs, "vjp", "cotangent")
        return tuple(run.input_structure.unflatten(run.pull(leaves)))

    return (run.value, pullback, run.aux) if has_aux else (run.value, pullback)


def value_and_grad(
    fun: Callable[..., Any],
    argnums: ArgNums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    *,
    memory_limit: float | None = None,
) -> Callable[..., tuple[Any, Any]]:
    """Like `grad`, but gives `(value, gradient)`, or `((value, aux), gradient)`."""
    return _gradient(value_and_grad, fun, argnums, has_aux, holomorphic, allow_int, memory_limit)


def grad(
    fun: Callable[..., Any],
    argnums: ArgNums = 0,
    has_aux: bool = False,
    holomorphic: bool = False,
    allow_int: bool = False,
    *,
    memory_limit: float | None = None,
) -> Callable[..., Any]:
    """The function that gives the gradient of `fun`, whose output must be a real scalar.

    `argnums` picks the argument, or a sequence of them, to differentiate by. With `has_aux`,
    `fun` returns `(output, aux)` and the new function `(gradient, aux)`. `holomorphic` promises
    that `fun` is, and gives its complex derivative. `allow_int` gives zeros for integer arguments.

    `memory_limit` bounds the bytes that differentiating adds to `fun`'s own, by replaying recorded
    operations from snapshots. If that is not enough, a MemoryError says what limit would do.
    """
    return _gradient(grad, fun, argnums, has_aux, holomorphic, allow_int, memory_limit)


def _gradient(
    transform: Callable[..., Any],
    fun: Callable[..., Any],
    argnums: ArgNums,
    has_aux: bool,
    holomorphic: bool,
    allow_int: bool,
    memory_limit: float | None,
) -> Transformed:
    require_callable(fun, "grad")
    require_argnums(argnums, "grad")
    options, limit = (argnums, has_aux, holomorphic, allow_int), checked_limit(memory_limit, "grad")
    call = Gradient(fun, *options, limit, gives_value=transform is value_and_grad)
    return Transformed(call, transform, fun, *options, memory_limit=limit)


def checkpoint(
    fun: Callable[..., Any],
    *,
    prevent_cse: bool = True,
    policy: Any = None,
    static_argnums: ArgNums = (),
) -> Callable[..., Any]:
    """`fun`, with its intermediate values recomputed in the backward pass instead of kept.

    The recorded operations are replayed, never the Python code. JAX's keywords are ignored.
    """
    require_callable(fun, "checkpoint")

    def transformed(*args: Any, **kwargs: Any) -> Any:
        opened = [
            (tape, tape.begin_checkpoint()) for tape in active_levels() if isinstance(tape, Tape)
        ]
        try:
            return routed(fun)(*args, **kwargs)
        finally:
            for tape, start in opened:
                if start is not None:
                    tape.end_checkpoint(start)

    return Transformed(transformed, checkpoint, fun)
