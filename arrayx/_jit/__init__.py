"""`jit`: operations on large arrays are recorded, and run later as fused kernels.

_recorder      notes operations in a trace, which is a list of instructions on blocks of memory
plans          chooses a tier for a trace, and remembers the result
scheduling     runs the passes, in this order; the uncompiled tier has the first two and the last:
  dead_values, common_values, renaming, widening, products, peeling    on instructions
  fusion, merging, recomputation, transposing, tiling                  on clusters of them
  vectorising, lowering, grid_lowering, pipelines, buffers             to what a backend runs
execution      carries out a plan, with `_executor`
formulas       does all that for a layer or an optimiser on a device, with or without `jit`
loops          compiles hot loops and functions, whatever the size of their arrays
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from arrayx_grad.transformed import Transformed
from arrayx_grad.values import require_callable
from arrayx_signatures.core._native import holds_plain_numpy
from arrayx_signatures.core.arguments import PassedOn
from arrayx_signatures.core.rewriting._detours import followed

from .recording import ThreadRecorder

P = ParamSpec("P")
R = TypeVar("R")

JAX_OPTIONS = frozenset(
    """static_argnums static_argnames donate_argnums donate_argnames in_shardings out_shardings
    keep_unused device backend inline compiler_options""".split()
)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.recorder = ThreadRecorder()


_thread = _Thread()


def jit(fun: Callable[P, R] | None = None, /, **jax_options: Any) -> Callable[P, R]:
    """`fun`, with its hot loops compiled and its operations on large arrays fused into kernels.

    Every call has the effects of the Python body, so branches, closures, prints and random numbers
    behave as they do without `jit`. JAX's options, such as `static_argnums`, are ignored.
    """
    if unknown := jax_options.keys() - JAX_OPTIONS:
        raise TypeError(f"jit got an unexpected keyword argument {min(unknown)!r}")
    if fun is None:
        return jit  # type: ignore[return-value]
    require_callable(fun, "jit")

    def fused(*args: P.args, **kwargs: P.kwargs) -> R:
        if holds_plain_numpy(args) or (kwargs and holds_plain_numpy(kwargs)):
            return run_on_wrapped(_thread.recorder, followed(fun), args, kwargs)
        return _thread.recorder.run(followed(fun), args, kwargs)

    return Transformed(fused, jit, fun)


def run_on_wrapped(
    recorder: ThreadRecorder, fun: Callable[..., R], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> R:
    passed_on = PassedOn([args, kwargs])
    with passed_on as (args, kwargs):
        return passed_on.original_of(recorder.run(fun, args, kwargs))  # type: ignore[no-any-return]
