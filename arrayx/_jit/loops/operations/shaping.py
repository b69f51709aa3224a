"""Views, and arrays put together from others."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy

from ..context.state import State
from ..ir import BOOL, Value
from ..values import (
    NONE,
    Abstract,
    Array,
    Element,
    Expression,
    Index,
    Number,
    Sequence,
    Unsupported,
    converted,
    dense_strides,
    size_of,
)
from . import arrays, broadcasting, elements, ufuncs
from .creation import as_array, in_memory
from .registry import axes_of, axis_of, fixed, integer, is_none, lengths, lowers, supported


def _with(items: Index, axis: int, item: Value) -> Index:
    return *items[:axis], item, *items[axis + 1 :]


def part(array: Array, axis: int, start: Value, length: Value) -> Array:
    offset = array.offset + start * array.strides[axis]
    return array.view(
        _with(array.shape, axis, length), array.strides, offset=offset, order=array.order
    )


def permuted(array: Array, axes: tuple[int, ...]) -> Array:
    shape, strides = (tuple(items[axis] for axis in axes) for items in (array.shape, array.strides))
    return array.view(shape, strides, order=tuple(map(axes.index, array.order)))


def with_new_axis(c: State, array: Array, axis: int) -> Array:
    shape = (*array.shape[:axis], c.constant(1), *array.shape[axis:])
    strides = (*array.strides[:axis], c.constant(0), *array.strides[axis:])
    return array.view(shape, strides, order=(axis, *[k + (k >= axis) for k in array.order]))


@lowers("transpose ndarray.transpose")
def transpose(c: State, a: Abstract, *order: Abstract, axes: Abstract = None) -> Array:
    return _transposed(c, in_memory(c, a), (*order, axes) if axes else order)


def _transposed(c: State, array: Array, axes: tuple[Abstract, ...]) -> Array:
    ndim, given = len(array.shape), axes[0] if len(axes) == 1 else Sequence(axes)
    order = axes_of(given, ndim) if axes and not is_none(given) else tuple(reversed(range(ndim)))
    if len(order) != ndim:
        raise Unsupported("the axes do not match")
    return permuted(array, order)


@lowers("expand_dims")
def _expand_dims(c: State, a: Abstract, axis: Abstract) -> Array:
    array = in_memory(c, a)
    return with_new_axis(c, array, axis_of(axis, len(array.shape) + 1))


def _is_in_c_order(c: State, array: Array) -> Value:
    dense = dense_strides(
        array.shape, c.constant(array.dtype.itemsize), arrays.c_order(len(array.shape))
    )
    steps = zip(array.shape, array.strides, dense, strict=True)
    tests = [length.equals(1) | step.equals(wanted) for length, step, wanted in steps]
    return functools.reduce(Value.__and__, tests, c.truth(True)) | size_of(array).equals(0)


def _reshaped(c: State, array: Array, shape: Index) -> Array:
    return array.view(
        shape, dense_strides(shape, c.constant(array.dtype.itemsize), arrays.c_order(len(shape)))
    )


@lowers("reshape ndarray.reshape")
def _reshape(c: State, a: Abstract, /, *shape: Abstract) -> Array:
    array = in_memory(c, a)
    if not shape or (is_dense := _is_in_c_order(c, array)).known == 0:
        raise Unsupported("the array is not in C order")
    wanted = lengths(c, shape[0] if len(shape) == 1 else Sequence(shape))
    size, known = size_of(array), c.constant(1)
    for length in [length for length in wanted if length.known != -1]:
        c.guard((length >= 0) & (length <= size.at_least(1 << 20)) & known.fits("multiply", length))
        known = known * length
    c.guard(is_dense & c.truth(sum(length.known == -1 for length in wanted) < 2))
    rest = size.apply("quotient", known.at_least(1))
    if any(length.known == -1 for length in wanted):
        c.guard(known > 0)
        known = known * rest
    c.guard(known.equals(size))
    return _reshaped(c, array, tuple((rest if n.known == -1 else n).at_least(0) for n in wanted))


@lowers("ndarray.flatten")
def _flatten(c: State, a: Abstract) -> Array:
    source = as_array(c, a)
    flat = arrays.allocate(c, source.dtype, (size_of(source),), source.is_ours)
    arrays.write(c, _reshaped(c, flat, source.shape), arrays.expression(c, source))
    return flat


@lowers("ravel ndarray.ravel")
def ravel(c: State, a: Abstract) -> Array:
    array = in_memory(c, a)
    if (is_dense := _is_in_c_order(c, array)).known == 0:
        return _flatten(c, array)
    c.guard(is_dense)
    return _reshaped(c, array, (size_of(array),))


@lowers("atleast_1d")
def _atleast_1d(c: State, a: Abstract, /) -> Any:
    return _at_least(c, as_array(c, a), 1)


@lowers("atleast_2d")
def _atleast_2d(c: State, a: Abstract, /) -> Any:
    return _at_least(c, as_array(c, a), 2)


@lowers("diagonal ndarray.diagonal")
def _diagonal(c: State, a: Abstract) -> Array:
    array = in_memory(c, a)
    if len(array.shape) != 2:
        raise Unsupported("it is not of a matrix")
    length, stride = Value.at_most(*array.shape), Value.__add__(*array.strides)
    return array.view((length,), (stride,), is_read_only=True)


@lowers("diag")
def _diag(c: State, v: Abstract) -> Array:
    array = in_memory(c, v)
    if len(array.shape) != 1:
        return _diagonal(c, array)
    matrix = arrays.copy(
        c, broadcasting.filled(c, converted(c.constant(0), array.dtype), array.shape * 2)
    )
    arrays.write(c, replace(_diagonal(c, matrix), shape=array.shape), arrays.expression(c, array))
    return matrix


def _declare_triangle(name: str, keeps: Callable[[Value, Value], Value]) -> None:
    @lowers(name)
    def triangle(c: State, m: Abstract, k: Abstract = None) -> Any:
        source, diagonal = as_array(c, m), c.constant(0) if k is None else integer(c, k)
        if len(source.shape) != 2:
            raise Unsupported("it is not of a matrix")

        def is_kept(index: Index) -> Value:
            return keeps(index[1] - index[0], diagonal)

        mask = Expression(
            BOOL, source.shape, is_kept, c.truth(False), order=(0, 1), uses_index=True
        )
        zero = Number.of(converted(c.constant(0), source.dtype))
        return broadcasting.pointwise(c, elements.chosen, source.dtype, [mask, source, zero])


_declare_triangle("tril", operator.le)
_declare_triangle("triu", operator.ge)


@lowers("flip")
def _flip(c: State, m: Abstract, axis: Abstract = NONE) -> Array:
    array = in_memory(c, m)
    if not array.shape:
        raise Unsupported("it has no axes")
    for along in axes_of(axis, len(array.shape)):
        last = part(array, along, (array.shape[along] - 1).at_least(0), array.shape[along])
        array = replace(last, strides=_with(array.strides, along, -array.strides[along]))
    return array


def _items(c: State, parts: Abstract) -> list[Any]:
    if not (isinstance(parts, Sequence) and parts.items):
        raise Unsupported("it joins what is not a short sequence")
    return [as_array(c, item) for item in parts.items]


def _joined(c: State, items: list[Any], axis: int) -> Array:
    if len({len(item.shape) for item in items}) > 1 or not 0 <= axis < len(items[0].shape):
        raise Unsupported("the arrays have different numbers of axes")
    dtype = supported(numpy.result_type(*[item.dtype for item in items]))
    agreed = functools.partial(broadcasting.agreed, c)
    columns = enumerate(zip(*[item.shape for item in items], strict=True))
    shape = tuple(functools.reduce(Value.__add__ if k == axis else agreed, x) for k, x in columns)
    result, start = arrays.allocate(c, dtype, shape, c.truth(False)), c.constant(0)
    for item in items:
        target = part(result, axis, start, item.shape[axis])
        source = arrays.expression(c, broadcasting.cast(c, item, dtype))
        arrays.write(c, target, replace(source, shape=target.shape))
        start += item.shape[axis]
    return result


def _at_least(c: State, item: Any, ndim: int, axis: int = 0) -> Any:
    while len(item.shape) < ndim:
        item = with_new_axis(c, in_memory(c, item), min(axis, len(item.shape)))
    return item


@lowers("concatenate")
def _concatenate(c: State, parts: Abstract, /, axis: Abstract = None) -> Array:
    items = _items(c, parts)
    return _joined(c, items, 0 if axis is None else axis_of(axis, len(items[0].shape)))


@lowers("stack")
def _stack(c: State, parts: Abstract, /, axis: Abstract = None) -> Array:
    items = [in_memory(c, item) for item in _items(c, parts)]
    new = 0 if axis is None else axis_of(axis, min(len(item.shape) for item in items) + 1)
    return _joined(c, [with_new_axis(c, item, new) for item in items], new)


@lowers("hstack")
def _hstack(c: State, parts: Abstract, /) -> Array:
    items = [_at_least(c, item, 1) for item in _items(c, parts)]
    return _joined(c, items, int(len(items[0].shape) > 1))


@lowers("vstack")
def _vstack(c: State, parts: Abstract, /) -> Array:
    return _joined(c, [_at_least(c, item, 2) for item in _items(c, parts)], 0)


@lowers("column_stack")
def _column_stack(c: State, parts: Abstract, /) -> Array:
    return _joined(c, [_at_least(c, item, 2, axis=1) for item in _items(c, parts)], 1)


@lowers("append")
def _append(c: State, arr: Abstract, values: Abstract) -> Array:
    return _joined(c, [ravel(c, arr), ravel(c, values)], 0)


@lowers("diff")
def _diff(c: State, a: Abstract, *, axis: Abstract = None) -> Abstract:
    array = in_memory(c, a)
    if array.dtype.kind == "b" or not array.shape:
        raise Unsupported("it is not a difference")
    along = len(array.shape) - 1 if axis is None else axis_of(axis, len(array.shape))
    length = (array.shape[along] - 1).at_least(0)
    sides = [part(array, along, c.constant(start), length) for start in (1, 0)]
    return ufuncs.apply(c, "subtract", numpy.subtract, sides)


@lowers("roll")
def _roll(c: State, a: Abstract, shift: Abstract, axis: Abstract = NONE) -> Abstract:
    rolled: Any = in_memory(c, a)
    if is_none(axis) and len(rolled.shape) != 1:
        raise Unsupported("it rolls all the axes as one")
    axes, shifts = axes_of(axis, len(rolled.shape)), lengths(c, shift)
    if len(axes) != len(shifts) or (not is_none(axis) and fixed(axis) == ()):
        raise Unsupported("the shifts and the axes do not pair off")
    for along, count in zip(axes, shifts, strict=True):
        rolled = _rolled(c, in_memory(c, rolled), count, along)
    return rolled


def _rolled(c: State, array: Array, shift: Value, axis: int) -> Abstract:
    length = array.shape[axis]
    rest = shift.apply("rest", length.at_least(1))
    shift = rest.where(rest < 0, rest + length).at_least(0)
    kept = (length - shift).at_least(0)
    if axis == array.order[-1]:  # two copies are faster than a loop that cannot load vectors
        result = arrays.allocate(c, array.dtype, array.shape, array.is_ours, array.order)
        for start, to, count in (c.constant(0), shift, kept), (kept, c.constant(0), shift):
            arrays.write(
                c,
                part(result, axis, to, count),
                arrays.expression(c, part(array, axis, start, count)),
            )
        return result
    source = arrays.expression(c, array)

    def element(index: Index) -> Element:
        position = index[axis] - shift
        return source.element(_with(index, axis, position.where(position < 0, position + length)))

    return Expression(
        array.dtype, array.shape, element, array.is_ours, (), source.aligned, array.order, True
    )
