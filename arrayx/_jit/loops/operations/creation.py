"""Making arrays."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy

from ...instructions import DType
from ..context import joins
from ..context.state import State
from ..context.storage import is_within
from ..ir import BOOL, FLOAT, INT, LONGEST, Value, limits
from ..values import (
    ARRAYS,
    NONE,
    TAGS,
    Abstract,
    Array,
    Element,
    Expression,
    Index,
    Number,
    Object,
    Sequence,
    Unsupported,
    converted,
    describe,
)
from . import arrays, broadcasting, elements, lists, numbers
from .registry import LOWERINGS, checked, dtype_of, integer, is_none, lengths, lowers, supported


def as_strong(c: State, number: Number) -> Number:
    """As `asarray` would take it. If its type varies in a way that matters, NumPy's is assumed."""
    last = number.kinds[-1]
    for kind in number.kinds:
        if numpy.dtype(kind) != numpy.dtype(last):
            c.guard(~number.tag.equals(TAGS[kind]))
    return Number.of(numbers.as_operand(c, joins.as_kind(number, last), numpy.dtype(last)))


def as_array(c: State, value: Abstract) -> Any:
    """An `Array` or an `Expression`."""
    value = checked(c, value)
    if isinstance(value, Sequence):
        return from_sequence(c, value)
    if lists.is_a(value, list):
        return lists.list_as_array(c, value)
    if isinstance(value, Number):
        return arrays.expression(c, as_strong(c, value))
    if not isinstance(value, ARRAYS):
        raise Unsupported(f"{describe(value)} is not an array")
    return value if isinstance(value, Array) else value.result or arrays.expression(c, value)


def in_memory(c: State, value: Abstract) -> Array:
    return arrays.settle(c, as_array(c, value))  # type: ignore[no-any-return]


def _leaves(c: State, value: Abstract, at: Index) -> list[tuple[Index, Any]]:
    if not isinstance(value, Sequence):
        value = checked(c, value)
        return [(at, value if isinstance(value, Number) else arrays.expression(c, value))]
    return [x for k, item in enumerate(value.items) for x in _leaves(c, item, (*at, c.constant(k)))]


def _shape_of(c: State, value: Abstract) -> Index:
    if not isinstance(value, Sequence):
        return () if numbers.is_number(value) else arrays.expression(c, value).shape
    first, *others = [_shape_of(c, item) for item in value.items] or [()]
    for other in others:
        if len(other) != len(first):
            raise Unsupported("its items have different shapes")
        first = tuple(broadcasting.agreed(c, *pair) for pair in zip(first, other, strict=True))
    return c.constant(len(value.items)), *first


def _element(c: State, number: Number, dtype: DType) -> Element:
    if (
        dtype.kind in "iu"
        and isinstance(number.element, Value)
        and number.element.dtype.kind in "iu"
    ):
        c.guard(is_within(number.element, *limits(dtype)))
    return elements.cast(c, number.element, dtype)


def from_sequence(c: State, sequence: Sequence, dtype: DType | None = None) -> Array:
    shape, leaves = _shape_of(c, sequence), _leaves(c, sequence, ())
    if dtype is None:
        least, dtype = (
            numpy.result_type(
                *[x.kinds[end] if isinstance(x, Number) else x.dtype for _, x in leaves] or [FLOAT]
            )
            for end in (0, -1)
        )
        if least != dtype or any(
            int in getattr(x, "kinds", ()) and x.element.dtype.kind == "u" for _, x in leaves
        ):
            leaves = [(at, as_strong(c, x) if isinstance(x, Number) else x) for at, x in leaves]
    array = arrays.allocate(c, supported(dtype), shape, c.truth(False))
    for at, leaf in leaves:
        if isinstance(leaf, Number):
            arrays.store(c, array, at, _element(c, leaf, dtype))
        else:
            depth = len(at)
            part = array.view(
                shape[depth:], array.strides[depth:], offset=arrays.offset_of(array, at)
            )
            arrays.write(
                c,
                part,
                replace(arrays.expression(c, broadcasting.cast(c, leaf, dtype)), shape=part.shape),
            )
    return array


def _fresh(c: State, value: Abstract, order: arrays.Order | None = None) -> Expression:
    """A copy, which is not made unless something needs it in memory."""
    source = arrays.expression(c, value)
    return replace(source, order=order or source.order, result=None)


@lowers("asarray asanyarray")
def _asarray(c: State, a: Abstract, dtype: Abstract = NONE) -> Abstract:
    if isinstance(a, Sequence):
        return from_sequence(c, a, None if is_none(dtype) else dtype_of(dtype, None))
    if numbers.is_number(a) and not is_none(dtype):
        return broadcasting.filled(c, _element(c, checked(c, a), dtype_of(dtype, None)), ())
    is_list, a = lists.is_a(a, list), as_array(c, a)
    if is_list and dtype_of(dtype, a.dtype).kind in "iu" and dtype_of(dtype, a.dtype) != a.dtype:
        raise Unsupported("NumPy checks that each item fits")
    return broadcasting.cast(c, a, dtype_of(dtype, a.dtype))


@lowers("array")
def _array(c: State, object: Abstract, dtype: Abstract = NONE) -> Abstract:
    made = _asarray(c, object, dtype)
    return made if isinstance(object, Sequence | Object) else _fresh(c, made)


@lowers("copy")
def _copy(c: State, a: Abstract) -> Abstract:
    return _fresh(c, as_array(c, a))


@lowers("ndarray.copy")
def _copy_in_c_order(c: State, a: Abstract) -> Abstract:
    a = as_array(c, a)
    return _fresh(c, a, arrays.c_order(len(a.shape)))


@lowers("ndarray.astype")
def _astype(c: State, a: Abstract, dtype: Abstract) -> Abstract:
    return _fresh(c, broadcasting.cast(c, as_array(c, a), dtype_of(dtype, FLOAT)))


def _checked_shape(c: State, shape: Abstract) -> Index:
    given = lengths(c, shape)
    for length in given:
        c.guard(length.apply("below", LONGEST, gives=BOOL))
    return tuple(length.at_least(0).at_most(LONGEST) for length in given)


def _made(c: State, name: str, shape: Index, dtype: DType, order: arrays.Order) -> Abstract:
    if name == "empty":
        return arrays.allocate(c, dtype, shape, c.truth(False), order)
    return broadcasting.filled(c, converted(c.constant(name == "ones"), dtype), shape, order)


def _declare(name: str) -> None:
    @lowers(name)
    def make(c: State, shape: Abstract, dtype: Abstract = NONE) -> Abstract:
        axes = _checked_shape(c, shape)
        return _made(c, name, axes, dtype_of(dtype, FLOAT), arrays.c_order(len(axes)))

    @lowers(f"{name}_like")
    def make_like(c: State, a: Abstract, dtype: Abstract = NONE) -> Abstract:
        like = in_memory(c, a)
        return _made(c, name, like.shape, dtype_of(dtype, like.dtype), like.order)


for _name in "zeros", "ones", "empty":
    _declare(_name)


LOWERINGS["numpy.ndarray"] = LOWERINGS["arrayx.ndarray"] = LOWERINGS["empty"]


def _full(
    c: State, value: Abstract, dtype: Abstract, default: Any, shape: Index, order: Any
) -> Any:
    if not isinstance(number := checked(c, value), Number):
        raise Unsupported("it is filled with what is not a number")
    if is_none(dtype) and default is None:
        return broadcasting.filled(c, as_strong(c, number).element, shape, order)
    return broadcasting.filled(c, _element(c, number, dtype_of(dtype, default)), shape, order)


@lowers("full")
def _full_of_shape(c: State, shape: Abstract, fill_value: Abstract, dtype: Abstract = NONE) -> Any:
    axes = _checked_shape(c, shape)
    return _full(c, fill_value, dtype, None, axes, arrays.c_order(len(axes)))


@lowers("full_like")
def _full_like(c: State, a: Abstract, fill_value: Abstract, dtype: Abstract = NONE) -> Abstract:
    like = in_memory(c, a)
    return _full(c, fill_value, dtype, like.dtype, like.shape, like.order)


@lowers("eye identity")
def _eye(c: State, n: Abstract, /, *, dtype: Abstract = NONE) -> Abstract:
    kind, shape = dtype_of(dtype, FLOAT), _checked_shape(c, Sequence((n, n)))

    def element(index: Index) -> Element:
        return converted(index[0].equals(index[1]), kind)

    return Expression(kind, shape, element, c.truth(False), order=(0, 1), uses_index=True)


def count_of_range(c: State, start: Value, stop: Value, step: Value) -> Value:
    c.guard(~step.equals(0) & stop.fits("subtract", start) & start.fits("subtract", stop))
    c.guard(step > limits(INT)[0])
    span = (start - stop).where(step > 0, stop - start)
    if step.known in (1, -1):
        return span.at_least(0)
    return ((span.at_least(1) - 1).apply("quotient", abs(step).at_least(1)) + 1).where(span <= 0, 0)


@lowers("arange")
def _arange(c: State, *bounds: Abstract, dtype: Abstract = NONE) -> Abstract:
    given = [checked(c, bound) for bound in bounds]
    is_plain = all(isinstance(x, Number) and {int, numpy.int64} >= set(x.kinds) for x in given)
    if not (is_plain and 1 <= len(given) <= 3) or dtype_of(dtype, INT) not in (INT, FLOAT):
        raise Unsupported("only a range of int64 is compiled")
    ends = [integer(c, bound) for bound in given]
    start, stop, step = [*([] if ends[1:] else [c.constant(0)]), *ends, c.constant(1)][:3]
    c.guard(is_within(start, -LONGEST, LONGEST) & is_within(stop, -LONGEST // 2, LONGEST // 2))
    shape, kind = (count_of_range(c, start, stop, step).at_most(LONGEST),), dtype_of(dtype, INT)
    return Expression(
        kind, shape, lambda i: (start + i[0] * step).cast(kind), c.truth(False), uses_index=True
    )


def scalar_of(c: State, kind: type, value: Abstract) -> Number:
    """`numpy.float32(x)` and the like."""
    if not isinstance(number := checked(c, value), Number):
        raise Unsupported(f"it converts {describe(value)}")
    dtype = numpy.dtype(kind)
    is_pythons = int in number.kinds
    return Number.of(
        _element(c, number, dtype) if is_pythons else elements.cast(c, number.element, dtype)
    )
