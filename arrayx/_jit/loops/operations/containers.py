"""Tuples, lists and dictionaries.

A list of numbers is read and written where it is. The items of any other are read at entry, and
compiled code then may not change it; or else only its last item is read, and it may be appended to.
"""

from __future__ import annotations

import operator
from typing import Any

from .. import _runtime as runtime
from ..context import joins, names
from ..context.inputs import apply
from ..context.state import State
from ..exits import Place, read_last
from ..ir import INT, Value
from ..values import (
    ABSENT,
    ARRAYS,
    NONE,
    Abstract,
    Call,
    Constant,
    Number,
    Object,
    Record,
    Sequence,
    Unsupported,
    describe,
    mutables_in,
)
from . import arrays, indexing, requests
from .lists import is_a as is_a
from .lists import list_here, list_item, list_length, number_kinds, row_of
from .registry import fixed, integer

_MOST_ITEMS = 16


def new_list(c: State, repeated: Sequence | None = None, count: Abstract = None) -> Object:
    """An empty list, or `repeated * count`."""
    made = list_here(c)
    if repeated is None:
        requests.run(c, Constant(list), [], keeps=True, holder=made.holder)
    else:
        requests.run(c, Constant(operator.mul), [repeated, count], keeps=True, holder=made.holder)
        made.sample += [kind(1) for item in repeated.items for kind in item.kinds]
    return made


def named_tuple(c: State, kind: Any, args: list[Abstract], kwargs: dict[str, Abstract]) -> Abstract:
    rest = kind._fields[len(args) :]
    if len(args) > len(kind._fields) or kwargs.keys() != set(rest):
        raise Unsupported(f"{kind.__name__} is not compiled without each of its fields")
    return Sequence((*args, *[kwargs[name] for name in rest]), kind)


def taken_apart(c: State, items: Object) -> Sequence:
    if len(items.sample) > _MOST_ITEMS or items.holder in c.written:
        raise Unsupported("a list of what are not numbers is long, or changes")
    c.taken_apart.add(items.holder)
    return Sequence(c.inputs.items(items.holder))


def length_of(c: State, value: Abstract) -> Value:
    if isinstance(value, Sequence):
        return c.constant(len(value.items))
    if is_a(value, list):
        return list_length(c, value)
    if isinstance(value, ARRAYS) and (shape := arrays.settle(c, value).shape):
        return shape[0]  # type: ignore[no-any-return]
    raise Unsupported(f"it takes the length of {describe(value)}")


def unpacked(c: State, value: Abstract, count: int | None = None) -> list[Abstract]:
    if is_a(value, list) and number_kinds(value) is None:
        value = taken_apart(c, value)
    if isinstance(value, Sequence):
        if count not in (None, len(value.items)):
            raise Unsupported("the numbers of names and of values differ")
        return list(value.items)
    length = length_of(c, value)
    if (count := length.known if count is None else count) is None or count > 4 * _MOST_ITEMS:
        raise Unsupported("it unpacks a sequence that is long, or varies in length")
    c.guard(length.equals(count))
    get = get_item if isinstance(value, Object) else indexing.get_item
    return [get(c, value, Number.of(c.constant(k), int)) for k in range(count)]


def entries(c: State, mapping: Abstract) -> dict[str, Abstract]:
    if isinstance(mapping, Record):
        return dict(zip(mapping.keys, mapping.items, strict=True))
    if not (
        is_a(mapping, dict)
        and len(mapping.sample) <= _MOST_ITEMS
        and all(type(key) is str for key in mapping.sample)
    ):
        raise Unsupported(f"it takes the entries of {describe(mapping)}")
    return {
        key: get_item(c, mapping, Constant(key))
        for key in c.inputs.require(mapping.holder, apply, tuple)
    }


def has_key(c: State, mapping: Object, key: Abstract) -> Value:
    return c.truth(
        c.inputs.require(mapping.holder, operator.contains, names.item_of(c, mapping, key).key)
    )


def get_item(c: State, owner: Abstract, key: Abstract) -> Abstract:
    if isinstance(owner, Record) and isinstance(key, Constant) and key.value in owner.keys:
        return entries(c, owner)[key.value]
    if is_a(owner, dict):
        if (value := names.read(c, names.item_of(c, owner, key))) is ABSENT:
            raise Unsupported("the dictionary has no such key yet")
        return value
    if is_a(owner, list) and not isinstance(key, Call):
        if number_kinds(owner) is not None:
            return list_item(c, owner, integer(c, key))
        if (row := row_of(c, owner, integer(c, key))) is not None:
            return row
        if integer(c, key).known == -1 and _may_follow_last(c, owner):
            return names.read(c, _last_of(owner))
        owner = taken_apart(c, owner)
    if not isinstance(owner, Sequence):
        raise Unsupported(f"it takes an item of {describe(owner)}")
    if isinstance(key, Call) and key.function is slice:
        part = slice(*map(fixed, key.items))
        if part.step == 0 or not all(type(x) in (int, type(None)) for x in map(fixed, key.items)):
            raise Unsupported("the slice is not valid")
        return Sequence(owner.items[part], list if owner.kind is list else tuple)
    position = indexing.position_in(c, integer(c, key), c.constant(len(owner.items)))
    if position.known is not None and 0 <= position.known < len(owner.items):
        return owner.items[position.known]
    if not owner.items:
        raise Unsupported("the sequence is empty")
    return _picked(c, list(owner.items), position)


def _last_of(items: Object) -> Place:
    return Place(items.holder, read_last, None)


def _may_follow_last(c: State, items: Object) -> bool:
    """Whether its last item can be a variable, which each `append` assigns."""
    return _last_of(items) in c.inputs.loaded or not (c.rows or items.holder in c.written)


def _picked(c: State, items: list[Abstract], position: Value) -> Abstract:
    arrays.settle_pending(c)
    last = len(items) - 1
    if not last:
        return items[0]
    return joins.branch(
        c, position.equals(last), lambda: items[last], lambda: _picked(c, items[:last], position)
    )


def _may_be_frozen(c: State, items: Object) -> bool:
    """A row of a table may be any list that was there at entry, or any other row."""
    return any(x == items.holder or not c.rows.isdisjoint((x, items.holder)) for x in c.frozen)


def _change(c: State, items: Object, function: Any, *args: Abstract) -> None:
    if items.holder in c.taken_apart or (function is list.append and _may_be_frozen(c, items)):
        raise Unsupported("it changes a list that it steps through, or whose arrays it indexes")
    is_followed = _last_of(items) in c.inputs.loaded
    may_be_followed = items.holder in c.rows and any(x[1] is read_last for x in c.inputs.loaded)
    if may_be_followed or (is_followed and (function is not list.append or mutables_in(args[0]))):
        raise Unsupported("it reads a list's last item, and changes the list in another way")
    # Each handover makes a list anew, so one that a variable has would become two.
    if {*mutables_in(args[-1])} & {x for value in c.variables.values() for x in mutables_in(value)}:
        raise Unsupported("it keeps a new list that also has a name")
    if isinstance(item := args[-1], Number) and isinstance(item.element, Value):
        where = c.constant(function is list.append), args[0].element if args[1:] else c.constant(0)
        status = c.emit(
            "list_store", c.constant(items.holder), *where, item.tag, item.element, dtype=INT
        )
        c.guard(status.equals(int(runtime.ACCEPTED)))
    else:
        requests.run(c, Constant(function), [items, *args], keeps=True)
    c.note_store([items.holder])
    if is_followed:
        c.write(_last_of(items), item)
    if items in c.lists.values():
        items.sample += [kind(1) for kind in getattr(args[-1], "kinds", [slice])]


def set_item(c: State, owner: Object, key: Abstract, value: Abstract) -> None:
    if is_a(owner, dict):
        if not has_key(c, owner, key).known:
            raise Unsupported("it adds a key to a dictionary")  # whose order would then be lost
        c.write(names.item_of(c, owner, key), value)
    elif is_a(owner, list):
        _change(c, owner, operator.setitem, Number.of(integer(c, key), int), value)
    else:
        raise Unsupported(f"it sets an item of {describe(owner)}")


def append(c: State, items: Object, item: Abstract) -> Abstract:
    item = arrays.settle(c, item)
    arrays.settle_pending(c)
    _change(c, items, list.append, item)
    c.pin(NONE)
    return NONE
