"""Subscripts of arrays: elements, slices, masks and index arrays."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from ..context.state import State
from ..ir import BOOL, INT, LONGEST, UINT, Value
from ..values import (
    ARRAYS,
    Abstract,
    Array,
    Call,
    Constant,
    Element,
    Expression,
    Index,
    Masked,
    Number,
    Sequence,
    Unsupported,
)
from . import arrays, assignment, broadcasting, creation, elements
from .numbers import is_number
from .registry import integer, is_none, lowers

_ALL = Call(slice, (Constant(None),) * 3)


class _Selection(NamedTuple):
    """What the integers and slices of a key leave, and the arrays that then index some axes."""

    view: Array
    indices: dict[int, Any]
    first: int
    """Where the axes of the indices go among those of the result."""
    is_element: bool


def _parts(key: Abstract) -> tuple[Abstract, ...]:
    return key.items if isinstance(key, Sequence) and key.kind is not list else (key,)


def _is_ellipsis(part: Abstract) -> bool:
    return isinstance(part, Constant) and part.value is Ellipsis


def is_view(array: Abstract, key: Abstract) -> bool:
    return isinstance(array, Array) and not any(
        isinstance(x, (*ARRAYS, Sequence)) for x in _parts(key)
    )


def position_in(c: State, index: Value, length: Value) -> Value:
    position = index.apply("wrap", length)
    c.guard(position.apply("below", length, gives=BOOL))
    return position


def _sliced(c: State, key: Call, length: Value) -> tuple[Value, Value, Value]:
    """The start, the count and the step."""
    start, stop, step = (None if is_none(x) else integer(c, x) for x in key.items)
    step = step or c.constant(1)
    if step.known is None:
        c.guard(step < 0 if c.has_learnt("backwards") else step > 0, c.lesson("backwards"))
    is_forward = not c.has_learnt("backwards") if step.known is None else step.known > 0
    c.guard(~step.equals(0) & (step < LONGEST) & (step > -LONGEST))
    low, high = (c.constant(0), length) if is_forward else (c.constant(-1), length - 1)

    def clamped(given: Value | None, default: Value) -> Value:
        return default if given is None else given.apply("wrap", length).at_least(low).at_most(high)

    start, stop = (
        clamped(start, low if is_forward else high),
        clamped(stop, high if is_forward else low),
    )
    span = (stop - start if is_forward else start - stop).at_least(0).at_most(LONGEST)
    stride = (step if is_forward else -step).at_least(1).at_most(LONGEST)
    return start.at_least(0), (span + (stride - 1)).apply("quotient", stride), step


def _positions(c: State, mask: Array) -> list[Array]:
    """What `nonzero` gives."""
    count = arrays.count_true(c, arrays.expression(c, mask))
    found = [arrays.allocate(c, INT, (count,), mask.is_ours) for _ in mask.shape]

    def note(index: Index, k: Value) -> None:
        for array, position in zip(found, index, strict=True):
            arrays.store(c, array, (k,), position)

    arrays.where_true(c, mask, note)
    return found


@lowers("nonzero ndarray.nonzero")
def nonzero(c: State, a: Abstract) -> Sequence:
    mask = arrays.settle(c, broadcasting.cast(c, creation.as_array(c, a), BOOL))
    if not mask.shape:
        raise Unsupported("it has no axes")
    return Sequence(tuple(_positions(c, mask)))


def _select(c: State, array: Array, key: Abstract) -> _Selection:
    parts: list[Any] = [
        creation.as_array(c, x) if isinstance(x, (*ARRAYS, Sequence)) else x for x in _parts(key)
    ]
    widths = [
        0 if is_none(x) or _is_ellipsis(x) else len(x.shape) if _is_mask(x) else 1 for x in parts
    ]
    spare, dots = len(array.shape) - sum(widths), sum(map(_is_ellipsis, parts))
    if spare < 0 or dots > 1 or any(_is_mask(x) and not x.shape for x in parts):
        raise Unsupported("the key does not suit the array")
    parts += [] if dots else [Constant(...)]
    axes: list[tuple[Value, Value, int]] = []  # a length, a stride, and the old axis
    indices: dict[int, Any] = {}
    offset, rows, axis, picks, first = array.offset, array.rows, 0, [], None
    for place, part in enumerate(parts):
        if is_none(part):
            axes.append((c.constant(1), c.constant(0), -1))
            continue
        if isinstance(part, ARRAYS) or is_number(part):
            picks.append(place)
            first = len(axes) if first is None else first
        if is_number(part):
            position = position_in(c, integer(c, part), array.shape[axis])
            offset, rows = (
                offset + position * array.strides[axis],
                rows | array.in_row(axis, position),
            )
            axis += 1
            continue
        if _is_mask(part):
            for length, wanted in zip(part.shape, array.shape[axis:], strict=False):
                c.guard(length.equals(wanted))
        each = _positions(c, arrays.settle(c, part)) if _is_mask(part) else [part]
        for item in [_ALL] * spare if _is_ellipsis(part) else each:
            length, stride = array.shape[axis], array.strides[axis]
            if isinstance(item, ARRAYS):
                indices[len(axes)] = item
            elif not (isinstance(item, Call) and item.function is slice):
                raise Unsupported("the key is not an index")
            elif not all(map(is_none, item.items)):
                start, length, step = _sliced(c, item, length)
                offset, stride = offset + start * stride, stride * step
            axes.append((length, stride, axis))
            axis += 1
    rank = {old: k for k, old in enumerate(array.order)}
    order = tuple(sorted(range(len(axes)), key=lambda k: rank.get(axes[k][2], -1)))
    view = array.view(
        tuple(x[0] for x in axes), tuple(x[1] for x in axes), offset=offset, order=order, rows=rows
    )
    are_together = bool(picks) and picks[-1] - picks[0] == len(picks) - 1
    return _Selection(view, indices, first if first and are_together else 0, not (axes or dots))


def _is_mask(part: Abstract) -> bool:
    return isinstance(part, ARRAYS) and broadcasting.dtype_of(part) == BOOL


def _covers(c: State, array: Array, key: Abstract) -> bool:
    """Whether the key is one mask of the array's shape."""
    if not (
        isinstance(key, Array | Expression)
        and _is_mask(key)
        and len(key.shape) == len(array.shape) > 0
    ):
        return False
    for length, wanted in zip(key.shape, array.shape, strict=True):
        c.guard(length.equals(wanted))
    return True


class _Gather:
    """The elements that a selection's index arrays pick. Each index is checked beforehand."""

    def __init__(self, c: State, selection: _Selection) -> None:
        self.view, self.first = selection.view, selection.first
        given = {axis: arrays.settle(c, index) for axis, index in selection.indices.items()}
        if any(index.dtype.kind not in "iu" or not index.shape for index in given.values()):
            raise Unsupported("an index array is not of integers, or has no axes")
        for axis, index in given.items():
            _check_range(c, arrays.expression(c, index), self.view.shape[axis])
        self.picked = broadcasting.common_shape(c, [index.shape for index in given.values()])
        self.indices = {
            axis: broadcasting.stretched(c, arrays.expression(c, index), self.picked)
            for axis, index in given.items()
        }
        others = tuple(n for axis, n in enumerate(self.view.shape) if axis not in given)
        self.shape = (*others[: self.first], *self.picked, *others[self.first :])
        self.reads = tuple(
            read for x in self.indices.values() for read in (*x.aligned, *x.scattered)
        )

    def source_of(self, index: Index) -> Index:
        end = self.first + len(self.picked)
        picked, others = index[self.first : end], iter((*index[: self.first], *index[end:]))
        return tuple(
            self.indices[axis].element(picked).cast(INT).apply("wrap", length)  # type: ignore[union-attr]
            if axis in self.indices
            else next(others)
            for axis, length in enumerate(self.view.shape)
        )


def _check_range(c: State, indices: Expression, length: Value) -> None:
    def check(index: Index) -> None:
        position: Any = indices.element(index)
        signed = position.cast(INT)
        c.guard((signed >= (0 if position.dtype == UINT else -length)) & (signed < length))

    with c.doubting():
        arrays.for_each(c, indices, indices.order or (), check)


def get_item(c: State, array: Array, key: Abstract) -> Abstract:
    if _covers(c, array, key):
        return Masked(arrays.expression(c, array), arrays.settle(c, key))
    selection = _select(c, array, key)
    if not selection.indices:
        return Number.of(arrays.load(c, selection.view)) if selection.is_element else selection.view
    gather, whole = _Gather(c, selection), arrays.expression(c, selection.view)

    def element(index: Index) -> Element:
        return whole.element(gather.source_of(index))

    reads = whole.aligned + gather.reads
    return Expression(array.dtype, gather.shape, element, array.is_ours, (), reads, None, True)


def set_item(c: State, array: Array, key: Abstract, value: Abstract) -> None:
    if _covers(c, array, key):
        mask = getattr(key, "result", None) or key
        is_in_step = isinstance(value, Masked) and value.result is None and value.mask is mask
        if is_in_step or is_number(value):
            return _set_where(c, array, mask, value.whole if is_in_step else value)
        if not isinstance(value, Sequence) and len(creation.as_array(c, value).shape) > 1:
            raise Unsupported("the value has more than one axis")
        return _expand(c, array, arrays.settle(c, mask), value)
    selection = _select(c, array, key)
    if selection.indices:
        _scatter(c, _Gather(c, selection), value)
    elif selection.is_element and not is_number(value):
        raise Unsupported("it sets an element to what is not a number")
    elif selection.is_element:
        assignment.set_element(c, selection.view, value)
    else:
        assignment.assign(c, selection.view, value)


def _set_where(c: State, array: Array, mask: Abstract, value: Abstract) -> None:
    source = assignment.as_source(c, value, array.dtype, array.shape)
    mask = replace(arrays.expression(c, mask), shape=array.shape)
    assignment.assign(
        c, array, broadcasting.pointwise(c, elements.chosen, array.dtype, [mask, source, array])
    )


def _apart_from(c: State, target: Array, source: Expression) -> Expression:
    """The source, or a copy if it may fail midway or be overwritten."""
    reads = source.aligned + source.scattered
    is_at_risk = source.may_fail or any(c.may_overlap(read.array, target) for read in reads)
    return arrays.expression(c, arrays.copy(c, source)) if is_at_risk else source


def _expand(c: State, target: Array, mask: Array, value: Abstract) -> None:
    """`target[mask] = value`, with one value for each element that the mask picks."""
    shape = (arrays.count_true(c, arrays.expression(c, mask)),)
    source = _apart_from(c, target, assignment.as_source(c, value, target.dtype, shape))
    mask = arrays.copy(c, mask) if c.may_overlap(mask, target) else mask
    arrays.where_true(
        c, mask, lambda index, k: arrays.store(c, target, index, source.element((k,)))
    )
    arrays.note_write(c, target)


def _scatter(c: State, gather: _Gather, value: Abstract) -> None:
    target = gather.view
    source = _apart_from(c, target, assignment.as_source(c, value, target.dtype, gather.shape))
    for read in gather.reads:
        if c.may_overlap(read.array, target):
            read.array = arrays.copy(c, read.array)

    def put(index: Index) -> None:
        arrays.store(c, target, gather.source_of(index), source.element(index))

    arrays.nest(c, gather.shape, arrays.c_order(len(gather.shape)), put, is_independent=False)
    arrays.note_write(c, target)
