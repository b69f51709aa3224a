"""Writing to an array, as if the value had all been computed first."""

from __future__ import annotations

from dataclasses import replace

from ...instructions import DType
from ..context.state import State
from ..context.storage import is_within
from ..ir import Value, extent_of, limits
from ..values import Abstract, Array, Element, Expression, Index, Number, Read, Sequence
from . import arrays, broadcasting, creation, elements
from .numbers import is_number
from .registry import checked


def as_element(c: State, value: Abstract, dtype: DType) -> Element:
    """NumPy refuses a single number that the dtype cannot hold."""
    element = checked(c, value).element
    if dtype.kind in "iu" and element.dtype.kind in "iu":
        c.guard(is_within(element, *limits(dtype)))
    return elements.cast(c, element, dtype)


def as_source(c: State, value: Abstract, dtype: DType, shape: Index) -> Expression:
    if is_number(value):
        return broadcasting.filled(c, as_element(c, value, dtype), shape)
    if isinstance(value, Sequence):
        value = creation.from_sequence(c, value, dtype)
    while len(getattr(value, "shape", ())) > len(shape) and value.shape[0].known == 1:
        array = arrays.settle(c, value)
        value = array.view(array.shape[1:], array.strides[1:])
    return broadcasting.fitted(c, arrays.expression(c, broadcasting.cast(c, value, dtype)), shape)


def _is_same_view(one: Array, other: Array) -> bool:
    is_in_step = (one.base, one.offset, one.strides) == (other.base, other.offset, other.strides)
    return is_in_step and one.dtype.itemsize == other.dtype.itemsize


def _overlap(c: State, one: Array, other: Array) -> Value:
    """Whether the stretches of memory that they lie in meet."""
    (low, high), (other_low, other_high) = (
        extent_of(x.offset, x.shape, x.strides, x.dtype.itemsize) for x in (one, other)
    )
    if one.base is not other.base:
        distance = c.term("distance", low.dtype, other.base, one.base)
        other_low, other_high = other_low + distance, other_high + distance
    return (other_high - low > 0) & (high - other_low > 0)


def _long_axes(array: Array) -> int:
    return sum(length.known != 1 for length in array.shape)


def assign(c: State, target: Array, value: Abstract) -> None:
    source = as_source(c, value, target.dtype, target.shape)
    in_the_way: list[Read] = [x for x in source.aligned if not _is_same_view(x.array, target)]
    overlaps = c.truth(source.may_fail)  # a check that fails must find nothing written
    is_likely = c.has_learnt("overlaps")
    for read in dict.fromkeys(in_the_way + list(source.scattered)):
        if c.may_overlap(read.array, target):
            meets = _overlap(c, target, read.array)
            if meets.known != 0 and _long_axes(read.array) < _long_axes(target):
                read.array = arrays.copy(c, read.array)
            else:
                overlaps |= meets
                is_likely |= meets.known != 0 and read.array.base is target.base and not target.rows
    if overlaps.known is None and c.marks_derivatives:
        # The backward pass must know where the result went, so it is always one place or the other.
        if not is_likely:
            c.guard(~overlaps, c.lesson("overlaps"))
        overlaps = c.truth(is_likely)
    if overlaps.known == 0:
        arrays.write(c, target, source)
    else:
        _through_buffer(c, target, source, overlaps)
    arrays.note_write(c, target)


def _through_buffer(c: State, target: Array, source: Expression, is_needed: Value) -> None:
    buffer = arrays.allocate(c, target.dtype, target.shape, target.is_ours, target.order)
    first = buffer
    if (
        not arrays.is_tiny(target.shape)
        and target.strides[target.order[-1]].known == target.dtype.itemsize
    ):
        # One loop serves both cases, as it is told where to write.
        pairs = zip(target.strides, buffer.strides, strict=True)
        first = replace(
            buffer,
            base=target.base.where(is_needed, buffer.base),
            offset=target.offset.where(is_needed, 0),
            strides=tuple(ours.where(is_needed, theirs) for ours, theirs in pairs),
            rows=frozenset(),
            origins=buffer.origins if is_needed.known else buffer.origins | target.origins,
        )
    else:
        is_needed = c.truth(True)
    arrays.write(c, first, source)
    c.when(is_needed, lambda: arrays.write(c, target, arrays.expression(c, buffer)))


def set_element(c: State, target: Array, value: Number) -> None:
    arrays.store(c, target, (), as_element(c, value, target.dtype))
    arrays.note_write(c, target)
