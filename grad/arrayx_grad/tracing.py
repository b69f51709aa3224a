"""A reverse formula as a list of ufunc calls, so that a tape can run it on small arrays in C."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy

from arrayx_signatures.core._native import (
    PRIVATE,
    Level,
    Op,
    Tracer,
    address_of,
    eagerly,
    is_arrayx,
    layout_of,
    ndarray,
    new_owner,
    ufunc,
)

if TYPE_CHECKING:
    from ._tape import Formula

BY_RANK = frozenset({"matmul", "reduce_sum", "matrix_inverse"})
"""Besides the pointwise ones, the rules that take the same steps whatever the axes' lengths."""

COTANGENT, FIRST, SECOND, RESULT, TEMPORARIES = range(5)


class View(NamedTuple):
    register: int
    axes: tuple[int | None, ...]
    """For each axis, which of the register's it is, counted from the end; None for a new one."""


Value = View | float


class Trace(NamedTuple):
    steps: list[tuple[numpy.ufunc, list[Value]]]
    """Each step puts its result in the next register."""
    term: Value


class _Untraceable(Exception):
    pass


class _Register(Tracer):
    def __init__(self, number: int, layout: Any) -> None:
        self.number, self.layout = number, layout


class _Tracing(Level):
    """It batches, so a formula cannot read a value unnoticed, and finds no outer derivative."""

    def __init__(self, dtype: numpy.dtype[Any]) -> None:
        self.dtype, self.batches = dtype, True
        self.steps: list[tuple[numpy.ufunc, list[Value]]] = []

    def sample(self, register: int, shape: tuple[int, ...]) -> ndarray:
        array = new_owner(numpy.ones(shape, self.dtype), PRIVATE)
        self.attach(array, _Register(register, layout_of(array)))
        return array

    def value_of(self, value: Any) -> Value:
        if not is_arrayx(value):
            if not isinstance(value, int | float | self.dtype.type):
                raise _Untraceable
            return float(value)
        register, view = self.tracer_on(value), layout_of(value)
        if register is None or address_of(view) != address_of(register.layout):
            raise _Untraceable
        whole = register.layout
        known = {(whole.shape[k], whole.strides[k]): k for k in range(-whole.ndim, 0)}
        pairs = list(zip(view.shape, view.strides, strict=True))
        if view.size != whole.size or any(pair[0] > 1 and pair not in known for pair in pairs):
            raise _Untraceable
        return View(register.number, tuple(known[pair] if pair[0] > 1 else None for pair in pairs))

    def process(self, op: Op[..., Any], operands: tuple[Any, ...], parameters: Any) -> ndarray:
        if type(op) is not ufunc or op.row.has_own_errstate:
            raise _Untraceable
        values = [*map(self.value_of, operands)]
        result = self.below(op, *operands)
        if result.dtype != self.dtype:
            raise _Untraceable
        self.steps.append((op.reference, values))
        return self.sample(TEMPORARIES + len(self.steps) - 1, result.shape)

    def _refuse(self, *args: Any, **kwargs: Any) -> Any:
        raise _Untraceable

    store = run_whole = before_read = batch_of = _refuse


def trace(
    formula: Formula,
    position: int,
    dtype: numpy.dtype[Any],
    shapes: list[tuple[int, ...]],
    parameters: dict[str, Any] | None,
) -> Trace | None:
    """`shapes` are those of sample operands, and then of the result. None if it needs other ops."""
    with _Tracing(dtype) as level, numpy.errstate(all="ignore"):
        operands = [level.sample(FIRST + k, shape) for k, shape in enumerate(shapes[:-1])]
        g, out = level.sample(COTANGENT, shapes[-1]), level.sample(RESULT, shapes[-1])
        try:
            needed = formula.arguments(position, operands, out, parameters)
            return Trace(level.steps, level.value_of(eagerly(formula.apply, g, needed)))
        except Exception:  # if it is the formula's own, the general path will raise it
            return None
