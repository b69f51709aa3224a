"""What a `for` steps through."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from .._runtime import Steps
from ..context.state import State
from ..ir import Value
from ..values import (
    NONE,
    Abstract,
    Array,
    Call,
    Constant,
    Number,
    Object,
    Sequence,
    Unsupported,
    describe,
)
from . import arrays, containers, lists
from .creation import count_of_range
from .registry import integer

MOST_UNROLLED = 16


class Iteration(NamedTuple):
    count: Value  # type: ignore[assignment]
    item: Callable[..., Abstract]
    """Takes a position, and perhaps the exit for an item that is not as expected."""
    function: Abstract
    parts: tuple[Abstract, ...]
    is_unrolled: bool = False
    is_bounded: bool = False
    """Whether it is no longer than some array."""

    def rest(self, position: Value) -> Call:
        """What Python needs to take it up from there."""
        return Call(Steps, (self.function, Number.of(position, int), *self.parts))

    @property
    def whole(self) -> Abstract:
        return self.parts[0] if self.function is NONE else self.rest(self.count.like(0))


def iteration_of(c: State, items: Abstract) -> Iteration:
    match items:
        case Call(None, [inner]):
            return iteration_of(c, inner)
        case Call(function, parts) if function is range:
            return _of_range(c, items)
        case Call(function, [inner, start]) if function is enumerate:
            each, first = iteration_of(c, inner), integer(c, start)
            c.guard(first.fits("add", each.count))

            def pair(k: Value, exit: Any = None) -> Abstract:
                return Sequence((Number.of(k + first, int), each.item(k, exit)))

            parts = each.whole, Number.of(first, int)
            return Iteration(each.count, pair, Constant(enumerate), parts, *each[-2:])
        case Call(function, [_, *_] as parts) if function is zip:
            every = [iteration_of(c, part) for part in parts]
            return Iteration(
                functools.reduce(Value.at_most, [each.count for each in every]),
                lambda k, exit=None: Sequence(tuple(each.item(k, exit) for each in every)),
                Constant(zip),
                tuple(each.whole for each in every),
                any(each.is_unrolled for each in every),
                any(each.is_bounded for each in every),
            )
        case Call(function, [inner]) if function is reversed:
            if (each := iteration_of(c, inner)).function is NONE and not isinstance(inner, Object):
                backwards = lambda k, exit=None: each.item(each.count - 1 - k, exit)  # noqa: E731
                return each._replace(item=backwards, function=Constant(reversed))
        case Array(shape=[count, *_]):
            return Iteration(
                count, lambda k, exit=None: _row(c, items, k), NONE, (items,), is_bounded=True
            )
        case Sequence(parts):
            return Iteration(
                c.constant(len(parts)), lambda k, exit=None: parts[k.known], NONE, (items,), True
            )
    if not containers.is_a(items, list):
        raise Unsupported(f"it steps through {describe(items)}")
    if lists.number_kinds(items) is None:
        return iteration_of(c, containers.taken_apart(c, items))._replace(parts=(items,))
    c.frozen.append(items.holder)
    return Iteration(
        containers.length_of(c, items), functools.partial(lists.list_item, c, items), NONE, (items,)
    )


def require_one_length(c: State, parts: list[Abstract]) -> None:
    """For `zip(strict=True)`."""
    if any(isinstance(part, Object) for part in parts):
        raise Unsupported("a strict zip has a list")
    counts = [iteration_of(c, part).count for part in parts]
    for count in counts[1:]:
        c.guard(count.equals(counts[0]))


def _of_range(c: State, items: Call) -> Iteration:
    start, stop, step = (integer(c, part) for part in items.items)

    def item(k: Value, exit: Any = None) -> Number:
        value = k * step + start
        if k.known is None and step.low > 0:
            value.within(start.low, stop.high - 1)
        elif k.known is None and step.high < 0:
            value.within(stop.low + 1, start.high)
        return Number.of(value, int)

    return Iteration(count_of_range(c, start, stop, step), item, NONE, (items,))


def _row(c: State, array: Array, position: Value) -> Abstract:
    if len(array.shape) == 1:
        return Number.of(arrays.load(c, array, (position,)))
    order, offset = (
        tuple(axis - 1 for axis in array.order if axis),
        arrays.offset_of(array, [position]),
    )
    return array.view(
        array.shape[1:],
        array.strides[1:],
        offset=offset,
        order=order,
        rows=array.rows | array.in_row(0, position),
    )
