"""How one of SciPy's elementwise functions is made a primitive, and given its slopes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy

from arrayx_signatures.core.interop.foreign import adapt_special_function
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.primitives import scale

from ..._tape import OUT, RULES, Formula, Rule

Slope = Callable[..., Any]

sf = SimpleNamespace()
"""The primitives, by SciPy's names. Slopes are written in them, so there is every order."""

limits: dict[str, str] = {}
"""What the manual says of each."""


def slopes(name: str, *by_operand: Slope | None, is_real: bool = False) -> None:
    """Each slope gets the result and then the operands. None is for an operand that has none.

    Where there are several results, a slope gives one for each. `is_real` is for a function that
    takes complex numbers, but is not holomorphic.
    """
    op = adapt_special_function(name)
    setattr(sf, name, op)
    limits[name] = "Only in the argument, not in an order or a parameter. " * (None in by_operand)
    limits[name] += "Not for complex arguments." * is_real

    def formula(apply: Callable[..., Any], position: int) -> Formula:
        def run(g: Any, out: Any, *operands: Any) -> Any:
            if (slope := by_operand[position]) is None:
                raise TypeError(f"{op.row.name} has no derivative in its argument {position + 1}")
            if is_real and any(map(numpy.iscomplexobj, operands)):
                raise TypeError(f"{op.row.name} has no derivative for complex arguments")
            with numpy.errstate(all="ignore"):  # as SciPy's functions are
                return apply(g, slope(out, *map(_widened, operands, by_operand)), out)

        return Formula(run, [OUT, *range(len(by_operand))])

    is_single = getattr(op, "nout", 1) == 1
    pushes, pulls = (
        [formula(apply, position) for position in range(len(by_operand))]
        for apply in ((_times, _times) if is_single else (_push_each, _pull_each))
    )
    RULES[op.row.name] = Rule(pushes, pulls, is_pointwise=is_single)


def _widened(operand: Any, slope: Slope | None) -> Any:
    """In double precision. A whole order stays an integer, for which SciPy has better loops."""
    operand = ax.asarray(operand)
    if slope is None and operand.dtype.kind in "biu":
        return ax.asarray(operand, int)
    return ax.asarray(operand, numpy.result_type(operand.dtype, numpy.float64))


def _times(g: Any, slope: Any, out: Any) -> Any:
    return scale(g, ax.asarray(slope, out.dtype))


def _push_each(t: Any, slope: Any, out: Any) -> Any:
    return tuple(map(functools.partial(_times, t), slope, out))


def _pull_each(g: Any, slope: Any, out: Any) -> Any:
    parts = zip(g, slope, out, strict=True)
    return sum(_times(each, ax.conj(by), y) for each, by, y in parts if each is not None)
