"""Reverse mode: `vjp`, `grad` and `checkpoint`."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable, Sequence
from typing import Any

from arrayx_signatures.core import trees
from arrayx_signatures.core._native import active_levels, in_namespace_of, ndarray, ordinary
from arrayx_signatures.core.devices import CPU, current_device, default_device
from arrayx_signatures.core.rewriting._detours import routed
from arrayx_signatures.core.rows import ax

from ._tape import Shadow, Tape, as_followed, is_inexact
from .differentiation import (
    ArgNums,
    Differentiation,
    differentiable_leaves,
    partial_call,
    require_argnums,
)
from .forward import Forward
from .nans import context_for_rules, current_watch
from .transformed import Transformed, entry_point
from .values import (
    as_array,
    is_numeric,
    matching,
    own_copy,
    released,
    released_tree,
    require_callable,
    split_aux,
)


class Reverse(Differentiation, Tape):
    anchor: ndarray | None = None
    """An extra output that depends on every transfer between ranks, so that none is skipped."""

    def close(self, succeeded: bool) -> None:
        self.anchor = None
        super().close(succeeded)

    def run_custom(self, custom: Any, leaves: list[Any]) -> list[Any]:
        outputs, pull, residuals = custom.with_pullback(self, leaves)
        followed = [as_followed(output) for output in outputs]
        self.record_custom(leaves, followed, pull, residuals)
        return [old if new is None else new for old, new in zip(outputs, followed, strict=True)]


class Linearization:
    """One run of a function of one tree, ready to be pulled back through."""

    def __init__(
        self,
        fun: Callable[[Any], Any],
        tree: Any,
        transform: str,
        has_aux: bool = False,
        allow_int: bool = False,
        others: Sequence[Any] = (),
        memory_limit: int | None = None,
        by_rows: bool = False,
    ) -> None:
        """With `by_rows`, the limit allows for a cotangent for each element of an output."""
        self.inputs, self.input_structure, context = differentiable_leaves(
            tree, transform, allow_int, others
        )
        with context, Reverse() as tape:
            tape.watch = current_watch()
            if memory_limit is not None:
                tape.limit_memory(memory_limit, _arrays_behind_each())
            entered = [tape.enter(x) if is_inexact(x.dtype) else x for x in self.inputs]
            result, aux = split_aux(
                fun(self.input_structure.unflatten(entered)), has_aux, transform
            )
            leaves, self.output_structure = trees.flatten(result)
            self.outputs = [as_array(leaf, transform, "an output") for leaf in leaves]
            rows = max([1, *(output.size for output in self.outputs)]) if by_rows else 1
            self._anchored = tape.anchor is not None
            self.tape = tape.finish([*self.outputs, tape.anchor], rows)
        self.value = self.output_structure.unflatten(map(released, self.outputs))
        self.aux = released_tree(aux) if has_aux else None

    def pull(self, cotangents: Sequence[Any], consume: bool = False) -> list[ndarray]:
        """The cotangent of each input leaf, given one for each output leaf; None is zero."""
        if self._anchored:
            cotangents = [*cotangents, 1.0]
        shadows = iter(context_for_rules().run(self._shadows, cotangents, consume))
        return [_gradient(next(shadows) if is_inexact(x.dtype) else None, x) for x in self.inputs]

    def _shadows(self, cotangents: Sequence[Any], consume: bool) -> Sequence[Shadow | None]:
        device = self.outputs[0].device if self.outputs else CPU
        if device == current_device():
            return self.tape.pull(cotangents, consume)
        with default_device(device):
            return self.tape.pull(cotangents, consume)


def _arrays_behind_each() -> int:
    """At most how much the running transforms multiply an array's memory by."""
    return math.prod(
        max(getattr(level, "size", 1), 1) * (2 if isinstance(level, Forward) else 1)
        for level in active_levels()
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


def _gradient(shadow: Shadow | None, like: ndarray) -> ndarray:
    value = None if shadow is None else shadow.value
    if not (shadow and shadow.owned and value is not None):
        value = own_copy(value, like)
    return in_namespace_of(like, value)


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
    require_callable(fun, "grad")
    require_argnums(argnums, "grad")
    limit = checked_limit(memory_limit, "grad")

    def transformed(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        run = Linearization(
            *partial_call(fun, argnums, args, kwargs, "grad"),
            "grad",
            has_aux,
            allow_int,
            args,
            limit,
        )
        if not run.output_structure.is_leaf() or run.outputs[0].shape != ():
            raise TypeError(
                f"grad needs a function with a scalar output, but this one {_instead(run.value)}"
            )
        check_complex_use(run.inputs, run.outputs, holomorphic, "grad")
        (loss,) = run.outputs
        if not is_inexact(loss.dtype):
            raise TypeError(
                f"grad needs a real output, but got dtype {loss.dtype}, which has no derivative; "
                "return 0.0 for 0, and give buffers a floating-point dtype"
            )
        seed = loss.dtype.type(1) if loss.device == CPU else ax.ones_like(ordinary(loss))
        gradients = run.pull([seed], consume=True)
        gradient = run.input_structure.unflatten(
            [g.conj() for g in gradients] if holomorphic else gradients
        )
        return ((run.value, run.aux) if has_aux else run.value), gradient

    options = argnums, has_aux, holomorphic, allow_int
    return Transformed(transformed, value_and_grad, fun, *options, memory_limit=limit)


def _instead(output: Any) -> str:
    if output is None:
        return "returns None; is a return statement missing?"
    if is_numeric(output):
        return f"has shape {output.shape}; sum it, or use jacrev"
    return (
        f"returns a {type(output).__name__}; to get more values out, return (scalar, others) "
        "and pass has_aux=True, or use jacrev"
    )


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
    options = argnums, has_aux, holomorphic, allow_int
    both = value_and_grad(fun, *options, memory_limit=memory_limit)

    def transformed(*args: Any, **kwargs: Any) -> Any:
        value, gradient = both(*args, **kwargs)
        return (gradient, value[1]) if has_aux else gradient

    return Transformed(transformed, grad, fun, *options, memory_limit=memory_limit)


def check_complex_use(
    inputs: Sequence[ndarray], outputs: Sequence[ndarray], holomorphic: bool, transform: str
) -> None:
    if holomorphic and any(x.dtype.kind != "c" for x in (*inputs, *outputs)):
        raise TypeError(f"{transform} with holomorphic=True needs complex arguments and outputs")
    if not holomorphic and any(y.dtype.kind == "c" for y in outputs):
        raise TypeError(
            f"{transform} needs a real output, but got a complex one; take its abs or real part, "
            "pass holomorphic=True, or use vjp"
        )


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
