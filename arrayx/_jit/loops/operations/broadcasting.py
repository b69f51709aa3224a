"""Pointwise operations on arrays, as expressions that have yet to be computed."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...instructions import DType
from ..context.state import State
from ..ir import Value
from ..values import (
    ARRAYS,
    Abstract,
    Element,
    Expression,
    Index,
    Masked,
    Number,
    Unsupported,
    describe,
)
from . import arrays, elements


def agreed(c: State, one: Value, other: Value) -> Value:
    """The length that both must have."""
    c.guard(one.equals(other))
    return one if one.known is not None or (other.known is None and one.is_input) else other


def common_shape(c: State, shapes: list[Index]) -> Index:
    """A length that is not known to be 1 is taken not to be. Python runs the rare case."""
    ndim, one = max(map(len, shapes)), c.constant(1)
    columns = zip(*[(one,) * (ndim - len(shape)) + shape for shape in shapes], strict=True)
    longer = [[n for n in column if n.known != 1] or [one] for column in columns]
    return tuple(functools.reduce(functools.partial(agreed, c), column) for column in longer)


def stretched(c: State, source: Expression, shape: Index) -> Expression:
    """For a shape that it is known to broadcast to."""
    extra = len(shape) - len(source.shape)
    is_kept = [
        n.known != 1 or wanted.known == 1
        for n, wanted in zip(source.shape, shape[extra:], strict=True)
    ]
    if not extra and all(is_kept):
        return replace(source, shape=shape, result=None)
    if not source.shape:
        element = source.element(())
        return Expression(source.dtype, shape, lambda index: element, source.is_ours)
    if not source.is_load:  # or each element would be computed many times, or never checked
        source = arrays.expression(c, arrays.settle(c, source))
    zero, inner = c.constant(0), source

    def element_at(index: Index) -> Element:
        return inner.element(
            tuple(k if kept else zero for k, kept in zip(index[extra:], is_kept, strict=True))
        )

    reads = source.aligned + source.scattered
    return Expression(source.dtype, shape, element_at, source.is_ours, (), reads, uses_index=True)


def fitted(c: State, source: Expression, shape: Index) -> Expression:
    """For an assignment, in which only the source may stretch."""
    if len(source.shape) > len(shape):
        raise Unsupported("the value has more axes than its target")
    for length, wanted in zip(source.shape[::-1], shape[::-1], strict=False):
        if length.known != 1:
            c.guard(length.equals(wanted))
    kept = zip(source.shape, shape[len(shape) - len(source.shape) :], strict=True)
    lengths = tuple(n if n.known == 1 else wanted for n, wanted in kept)
    return stretched(
        c, replace(source, shape=lengths, result=None) if source.is_load else source, shape
    )


def pointwise(
    c: State, function: Callable[..., Element], dtype: DType, operands: list[Abstract]
) -> Any:
    """`function` of the operands' elements. An `Expression`, unless they are all masked alike."""
    masked = [x for x in operands if isinstance(x, Masked) and x.result is None]
    rest = [x for x in operands if x not in masked]
    if len({x.mask for x in masked}) == 1 and all(isinstance(x, Number) for x in rest):
        wholes = [x.whole if x in masked else x for x in operands]
        if not (whole := pointwise(c, function, dtype, wholes)).may_fail:
            return Masked(whole, masked[0].mask)
    sources = [arrays.expression(c, x) for x in operands]
    shape = common_shape(c, [x.shape for x in sources])
    is_ours = functools.reduce(Value.__or__, [x.is_ours for x in sources])
    sources = [stretched(c, x, shape) for x in sources]
    orders = {x.order for x in sources if x.order is not None}

    def element(index: Index) -> Element:
        return function(*[x.element(index) for x in sources])

    def trial() -> None:
        function(
            *[c.unknown(x.dtype) if x.aligned or x.uses_index else x.element(()) for x in sources]
        )

    return Expression(
        dtype,
        shape,
        element,
        is_ours,
        aligned=tuple(read for x in sources for read in x.aligned),
        scattered=tuple(read for x in sources for read in x.scattered),
        order=orders.pop() if len(orders) == 1 else arrays.c_order(len(shape)) if orders else None,
        uses_index=any(x.uses_index for x in sources),
        may_fail=c.may_fail(trial) or any(x.may_fail for x in sources),
    )


def cast(c: State, value: Abstract, dtype: DType) -> Any:
    if dtype_of(value) == dtype:
        return value
    return pointwise(c, lambda element: elements.cast(c, element, dtype), dtype, [value])


def dtype_of(value: Abstract) -> DType:
    if not isinstance(value, (Number, *ARRAYS)):
        raise Unsupported(f"{describe(value)} is not an array")
    return value.whole.dtype if isinstance(value, Masked) else value.dtype


def filled(
    c: State, element: Element, shape: Index, order: arrays.Order | None = None
) -> Expression:
    return Expression(element.dtype, shape, lambda index: element, c.truth(False), order=order)
