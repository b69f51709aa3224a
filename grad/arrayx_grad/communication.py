"""How the transforms follow a transfer between ranks.

A rank cannot see which operands are tracked on the others, or which results they use. So every
running transform follows every floating transfer, with zeros for a missing derivative, and all the
ranks then transfer derivatives in the same order.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import PRIVATE, active_levels, innermost_level, new_owner
from arrayx_signatures.core.communication import Route, following_levels, overlooking
from arrayx_signatures.core.devices import CPU, default_device
from arrayx_signatures.core.rows import ax

from ._tape import Tape, is_inexact, rule_for
from .batch_level import Batching
from .forward import Forward

Run = Callable[[Any], Any]


def _levels(dtype: numpy.dtype[Any]) -> list[Any]:
    kinds = (Tape, Forward, Batching) if is_inexact(dtype) else Batching
    return [level for level in following_levels() if isinstance(level, kinds)]


def transforms(dtype: numpy.dtype[Any]) -> str:
    """The levels that follow a transfer, which must be alike on every rank."""
    words = {Tape: "reverse mode", Forward: "forward mode"}
    levels = _levels(dtype) if is_inexact(dtype) else []
    return " in ".join(words.get(type(level)) or f"{level.size} columns" for level in levels)


def follow(op: Any, x: Any, route: Route, run: Run | None = None) -> Any:
    """Transfer a CPU vector and its derivatives. `run`, if given, transfers its bare values."""

    def through(levels: list[Any], x: Any) -> Any:
        if not levels:
            if innermost_level([x]) is not None:
                raise TypeError(
                    f"the operand of {route.label} is tracked by a transform that is not around "
                    "the call; communicate in that transform's thread, and pass a custom function "
                    "what it needs as arguments"
                )
            return op(x, route=route) if run is None else run(x)
        level, *outer = levels
        if isinstance(level, Batching):
            if not level.is_batched(x):
                return through(outer, x)
            return _each_column(level, x, lambda column: through(outer, column))
        y = level.below(through, outer, x)
        (_record if isinstance(level, Tape) else _push)(level, op, x, y, route)
        return y

    return through(_levels(x.dtype), x)


def _each_column(level: Batching, x: Any, transfer: Run) -> Any:
    """Only `jacfwd` still batches here, since `vmap` has switched to its loop."""
    batch = level.batch_of(x)
    return level.example_of(level.below(lambda: ax.stack([*map(transfer, batch)])))


def _zeros(length: int, dtype: numpy.dtype[Any]) -> Any:
    return new_owner(numpy.zeros(length, dtype), PRIVATE)


def _record(tape: Tape, op: Any, x: Any, y: Any, route: Route) -> None:
    """As a custom node it is never replayed, and through the anchor it is never skipped."""
    formula, shape, dtype = rule_for(op).pulls[0], x.shape, x.dtype
    assert formula is not None

    def pull(cotangents: Any) -> Any:
        g, of_anchor = cotangents
        with default_device(CPU):
            g = _zeros(route.length, dtype) if g is None else g
            return formula.function(g, shape, route), of_anchor

    earlier, tape.anchor = tape.anchor, new_owner(numpy.zeros(()), PRIVATE)
    tape.record_custom([x, earlier], [y, tape.anchor], pull)


def _push(level: Forward, op: Any, x: Any, y: Any, route: Route) -> None:
    formula = rule_for(op).pushes[0]
    assert formula is not None
    tangent = level.below(level.tangent_of, x)
    if tangent is None:
        tangent = _zeros(len(x), x.dtype)
    around = dict(itertools.pairwise(active_levels())).get(level)
    if isinstance(around, Batching) and not around.is_batched(tangent):
        tangent = around.example_of(around.batch_of(tangent))  # other ranks have a whole batch
    with overlooking(level.depth):
        level.follow(y, level.below(formula.function, tangent, route))
