"""The derivatives of pure instructions, from the formulas that eager transforms use.

A formula multiplies a tangent or an adjoint by one slope, so for real numbers it serves both modes.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from arrayx_grad._tape import OUT, Formula, rule_for
from arrayx_signatures.core._native import registered_ops
from arrayx_signatures.core.decompositions import DoesNotApply

from ...instructions import DType
from ...symbols import Symbol
from ..builder import Builder
from ..context.state import Refused
from ..ir import BOOL, Value
from ..operations import elements
from ..values import Unsupported

_ROWS = {function: row for row, function in elements.LIBM.items()} | {"magnitude": "hypot"}
_SMALL_ANGLES = "_of_small"
_STRUCTURAL = {"same": (0,), "cast": (0,), "select": (1, 2), "frozen": (), "received": ()}


def _row_of(value: Value) -> str:
    name = value.detail if value.op in ("derived", "libm", "accumulate") else value.op
    return _ROWS.get(name := name.removesuffix(_SMALL_ANGLES), name)


@functools.cache
def _formulas(row: str) -> tuple[Formula | None, ...]:
    return rule_for(registered_ops()[row]).pulls


def _first_operand(value: Value) -> int:
    return int(value.op == "derived")


def positions(value: Value) -> Sequence[int]:
    """Those of the arguments along which its slope is not always zero."""
    if value.dtype.kind != "f":
        return ()
    if value.op in _STRUCTURAL:
        return _STRUCTURAL[value.op]
    formulas = enumerate(_formulas(_row_of(value)), _first_operand(value))
    return [position for position, formula in formulas if formula is not None]


def _formula(value: Value, position: int) -> tuple[Formula, list[Value]]:
    """And the values that it takes."""
    first = _first_operand(value)
    formula = _formulas(_row_of(value))[position - first]
    assert formula is not None
    return formula, [value if k == OUT else value.args[first + int(k)] for k in formula.needs]


def needs(value: Value, position: int) -> list[Value]:
    """The values that a slope depends on. Refuses the region if that cannot be compiled."""
    if value.op in _STRUCTURAL:
        return list(value.args[:1]) if value.op == "select" else []
    formula, needed = _formula(value, position)
    if not _is_traceable(formula, len(needed), value.dtype):
        raise Refused(f"the derivative of {_row_of(value)} is not compiled")
    return needed


@functools.cache
def _is_traceable(formula: Formula, count: int, dtype: DType) -> bool:
    builder = Builder()
    g, *needed = [Value(builder, "unknown", dtype) for _ in range(count + 1)]
    try:
        _traced(formula, g, needed, "")
    except (DoesNotApply, Unsupported):
        return False
    return True


def times_slope(
    g: Value, value: Value, position: int, primal: Callable[[Value], Value]
) -> Value | None:
    """`g` times the slope along one argument; None if that is zero. `primal` gives values."""
    if value.op == "select":
        condition, zero = primal(value.args[0]), g.like(0)
        return zero.where(condition, g) if position == 1 else g.where(condition, zero)
    if value.op in _STRUCTURAL:
        return g
    formula, needed = _formula(value, position)
    made_by = value.args[0].op if value.op == "derived" else value.op
    return _traced(formula, g, list(map(primal, needed)), made_by)


def _traced(formula: Formula, g: Value, needed: list[Value], made_by: str) -> Value | None:
    def evaluate(name: str, inputs: Sequence[Any], exponent: float | None = None) -> Any:
        x, y = inputs[0], inputs[-1]
        if name == "prims.where":
            return y.where(x.cast(BOOL), inputs[1])
        if name in ("scale", "unscale") and _is_plain(y.known):
            return x * y if name == "scale" else x / y
        if name == "scale" and _is_plain(x.known):
            return x * y
        if name in ("sin", "cos") and made_by.endswith(_SMALL_ANGLES):
            return x.apply(name + _SMALL_ANGLES)  # the forward pass has checked this angle
        is_single = made_by == "libm" or name in ("sin", "cos")
        try:
            return elements.compute(g.owner, name, list(inputs), is_single)
        except Unsupported:  # it has no vector form, but the C library may have it
            return elements.compute(g.owner, name, list(inputs), True)

    # As numbers, constants are folded, and show which powers are products.
    symbols = [Symbol(x, evaluate) if x.known is None else x.dtype.type(x.known) for x in needed]
    with numpy.errstate(all="ignore"):
        result = formula.function(Symbol(g, evaluate), *symbols)
    return None if result is None else result.term.cast(g.dtype)  # type: ignore[no-any-return]


def _is_plain(factor: float | None) -> bool:
    """Whether it is a constant that needs no care for zeros and infinities."""
    return factor is not None and math.isfinite(factor) and factor != 0
