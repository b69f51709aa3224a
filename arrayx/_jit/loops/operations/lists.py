"""Reading a list of numbers where it is."""

from __future__ import annotations

from typing import Any

import numpy

from .. import _runtime as runtime
from ..context.state import State
from ..context.storage import storage_of_kinds
from ..exits import Handover
from ..ir import INT, LONGEST, Value
from ..values import TAGS, Abstract, Array, Number, Object, Unsupported
from . import arrays

_ITEMS_TO_TRY = 4096


def is_a(value: Abstract, kind: type) -> bool:
    return isinstance(value, Object) and type(value.sample) is kind


def number_kinds(items: Object) -> set[type] | None:
    """Those of a list's items, if they are all numbers."""
    sample = items.sample
    kinds = {*map(type, sample[:_ITEMS_TO_TRY]), *map(type, sample[-_ITEMS_TO_TRY:])} or {float}
    return kinds if kinds <= TAGS.keys() else None


def list_length(c: State, items: Object) -> Value:
    return c.emit("list_length", c.constant(items.holder), dtype=INT).within(0, LONGEST)


def list_item(c: State, items: Object, index: Value, exit: Any = None) -> Number:
    kinds = number_kinds(items) or set()
    form, read = c.inputs.number_form(kinds, storage_of_kinds(kinds))
    c.requests.append(runtime.Request(Handover([]).built, None, (), 0, form, False))
    status = c.emit(
        "list_item", c.constant(items.holder), index, dtype=INT, detail=len(c.requests) - 1
    )
    c.guard(~status.equals(int(runtime.FAILED)), None, exit)
    c.guard(status.equals(int(runtime.ACCEPTED)), (c.lesson("new types"), frozenset(kinds)), exit)
    return read()


def list_as_array(c: State, items: Object) -> Array:
    """Several times as fast as NumPy, which first looks for the dtype."""
    dtype, *others = {numpy.dtype(kind) for kind in number_kinds(items) or (int, float)}
    if others:
        raise Unsupported("the items of a list are not numbers of one dtype")
    length = list_length(c, items)
    c.guard((length > 0) | c.truth(dtype == numpy.float64))
    array = arrays.allocate(c, dtype, (length,), c.truth(False))
    c.repeat(length, lambda k: arrays.store(c, array, (k,), list_item(c, items, k).element))
    return array
