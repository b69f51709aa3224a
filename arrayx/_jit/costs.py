"""Estimates of what work costs, in simple operations on a vector."""

from __future__ import annotations

import functools

from arrayx_signatures.core.kernel_ir import COSTS

from .expressions import evaluate
from .instructions import DType, Instruction
from .terms import Expressions

LOAD, STORE = 8, 14
"""Of memory that is not in a near cache."""


def arithmetic_of(instruction: Instruction) -> int:
    if instruction.axes:
        return 1
    return _arithmetic(instruction.name, instruction.loop, instruction.exponent)


@functools.cache
def _arithmetic(name: str, loop: tuple[DType, ...], exponent: float | None) -> int:
    values = Expressions()
    evaluate(name, [values.term("load", dtype, detail=k) for k, dtype in enumerate(loop)], exponent)
    return sum(COSTS.get(value.op, 1) for value in values.positions if value.arguments)
