"""Reading a list of numbers, or a list of such lists, where it is."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core._native import Scalar, carries_derivative

from .. import _runtime as runtime
from ..context.state import State
from ..context.storage import storage_of_kinds
from ..exits import Handover
from ..ir import INT, LONGEST, Value
from ..values import TAGS, Abstract, Array, Number, Object, Unsupported, leaves_of
from . import arrays

_ITEMS_TO_TRY = 4096
_ROWS_TO_TRY = 4


def is_a(value: Abstract, kind: type) -> bool:
    return isinstance(value, Object) and type(value.sample) is kind


def number_kinds(items: Object) -> set[type] | None:
    """Those of a list's items, if they are all numbers."""
    kinds = {*map(type, tried := _tried(items.sample))} or {float}
    if Scalar in kinds:
        kinds = {*map(type, map(runtime.plain_number, tried))}
    return kinds if kinds <= TAGS.keys() else None


def _tried(items: list[Any]) -> list[Any]:
    return items[:_ITEMS_TO_TRY] + items[-_ITEMS_TO_TRY:]


def _note_derivatives(c: State, holder: int, items: list[Any]) -> None:
    if c.marks_derivatives and any(map(carries_derivative, _tried(items))):
        c.inputs.tracked.add(holder)


def list_length(c: State, items: Object) -> Value:
    return c.emit("list_length", c.constant(items.holder), dtype=INT).within(0, LONGEST)


def _read_item(c: State, items: Object, index: Value, form: Any, holder: int, exit: Any) -> Value:
    """Returns whether the item has the form."""
    c.requests.append(runtime.Request(Handover([]).built, None, (), holder, form, False))
    number = len(c.requests) - 1
    status = c.emit("list_item", c.constant(items.holder), index, dtype=INT, detail=number)
    c.guard(~status.equals(int(runtime.FAILED)), None, exit)
    return status.equals(int(runtime.ACCEPTED))


def list_item(c: State, items: Object, index: Value, exit: Any = None) -> Number:
    kinds = number_kinds(items) or set()
    form, read = c.inputs.number_form(kinds, storage_of_kinds(kinds), items.holder)
    _note_derivatives(c, items.holder, items.sample)
    lesson: Any = c.lesson("new types"), frozenset(kinds), c.mode, items.holder in c.inputs.tracked
    c.guard(_read_item(c, items, index, form, 0, exit), lesson, exit)
    return read()


def list_here(c: State) -> Object:
    """For a list that the present node gives. Its sample is to get an item of each type in it."""
    if c.path not in c.lists:
        c.lists[c.path] = Object(c.inputs.new_holder(), [])
    made = c.lists[c.path]
    if any(made is leaf for value in c.variables.values() for leaf in leaves_of(value)):
        raise Unsupported("it gets a list while the last one that it got is still in use")
    c.written.add(made.holder)
    return made


def row_of(c: State, table: Object, index: Value) -> Object | None:
    """If it is a list of lists of numbers."""
    rows = [*table.sample[:_ROWS_TO_TRY], *table.sample[-_ROWS_TO_TRY:]]
    kinds = [type(row) is list and number_kinds(Object(0, row)) for row in rows]
    if not all(kinds):
        return None
    row = list_here(c)
    c.rows.add(row.holder)
    _note_derivatives(c, row.holder, [item for each in rows for item in _tried(each)])
    row.sample += [kind(1) for each in kinds for kind in each or ()]
    c.guard(_read_item(c, table, index, runtime.Instance(list), row.holder, None))
    return row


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
