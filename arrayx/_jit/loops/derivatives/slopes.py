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
from arrayx_signatures.core.kernel_ir import COMPARISONS, OPERATIONS

from ...expressions import evaluate
from ...instructions import DType
from ...symbols import Symbol, traced
from ..context.state import Refused, State
from ..ir import BOOL, Value, itself
from ..operations import elements
from ..values import Unsupported

_ROWS = {function: row for row, function in elements.LIBM.items()} | {"magnitude": "hypot"}
_PRODUCTS = {"scale": "multiply", "unscale": "divide"}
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


class Slope:
    """That of a value along one of its arguments, as steps to take with an unknown `g`.

    Whatever does not depend on `g` goes in the builder's block, like any other value.
    """

    def __init__(self, builder: State, value: Value, position: int) -> None:
        self._builder, self._g = builder, Value(self, "unknown", value.dtype)
        self._made_by = value.args[0].op if value.op == "derived" else value.op
        self._steps: list[Value] = []
        try:
            self._result = self._traced(value, position)
        except (DoesNotApply, Unsupported):
            raise Refused(f"the derivative of {_row_of(value)} is not compiled") from None
        self.needs = [x for step in self._steps for x in step.args if x.owner is not self]

    def times(
        self, g: Value, primal: Callable[[Value], Value], is_careful: bool = True
    ) -> Value | None:
        """None if it is zero. Unless it is careful, a zero times an infinity or a NaN is NaN."""
        made: dict[Value, Any] = {self._g: g}
        for step in self._steps:
            args = [made.get(x) or primal(x) for x in step.args]
            if step.op in _PRODUCTS and is_careful and not _is_plain(args[1].known):
                made[step] = evaluate(step.op, args)
            else:
                op = "relaxed" if step.op in _PRODUCTS else step.op
                made[step] = g.owner.term(op, step.dtype, *args, detail=_PRODUCTS.get(step.op))
        return None if self._result is None else made[self._result]

    # It stands in for the builder, for the terms that have `g` in them.

    def constant(self, number: float, dtype: DType) -> Value:
        return self._builder.constant(number, dtype)

    def term(self, op: str, dtype: DType, *args: Value) -> Value:
        self._steps.append(step := Value(self, op, dtype, args))
        return step

    def _traced(self, value: Value, position: int) -> Value | None:
        if value.op == "select":
            choices = [self._g, self._g.like(0)][:: 1 if position == 1 else -1]
            return self.term("select", value.dtype, value.args[0], *choices)
        if value.op in _STRUCTURAL:
            return self._g
        first = _first_operand(value)
        formula = _formulas(_row_of(value))[position - first]
        assert formula is not None
        needed = [itself(value if k == OUT else value.args[first + int(k)]) for k in formula.needs]
        # As numbers, constants are folded, and show which powers are products.
        given = [
            Symbol(x, self._evaluate) if x.known is None else x.dtype.type(x.known)
            for x in (self._g, *needed)
        ]
        with numpy.errstate(all="ignore"):
            result = formula.function(*given)
        return None if result is None else result.term.cast(value.dtype)

    def _evaluate(self, name: str, inputs: Sequence[Any], exponent: float | None = None) -> Any:
        has_g = any(x.owner is self for x in inputs)
        if name == "prims.where":
            return (self if has_g else self._builder).term("select", inputs[1].dtype, *inputs)
        if has_g:
            if name in OPERATIONS or name in _PRODUCTS:
                dtype = BOOL if name in COMPARISONS else inputs[0].dtype
                return self.term(name, dtype, *inputs)
            return traced(name, inputs, self._evaluate)
        if name == "scale" and _is_plain(inputs[0].known):
            return inputs[0] * inputs[1]
        if name in ("sin", "cos") and self._made_by.endswith(_SMALL_ANGLES):
            return inputs[0].apply(name + _SMALL_ANGLES)  # the forward pass checks this angle
        compute = functools.partial(elements.compute, self._builder, name, list(inputs))
        try:
            return compute(is_single=self._made_by == "libm" or name in ("sin", "cos"))
        except Unsupported:  # it has no vector form, but the C library may have it
            return compute(is_single=True)


def _is_plain(factor: float | None) -> bool:
    """Whether it is a constant that needs no care for zeros and infinities."""
    return factor is not None and math.isfinite(factor) and factor != 0
