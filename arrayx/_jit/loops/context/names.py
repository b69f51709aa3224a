"""Variables, attributes and the items of dictionaries."""

from __future__ import annotations

import builtins
import types
from collections.abc import Callable, Iterable
from typing import Any

from .. import _runtime as runtime
from ..exits import Local, Place
from ..values import (
    ABSENT,
    Abstract,
    Constant,
    Mixed,
    Object,
    Sequence,
    Unsupported,
    describe,
)
from .inputs import apply, constant
from .state import Frame, Restart, State


def _cell(function: Any, position: int) -> Any:
    return function.__closure__[position]


def key_of(c: State, name: str) -> Local | Place:
    frame = c.frame
    if frame.is_whole and name in frame.scope.locals:
        return Local(frame.depth, name)
    holder, shared = frame.function.holder, frame.function.sample.__code__.co_freevars
    if name in shared:
        cell = c.inputs.load(holder, _cell, shared.index(name))
        return Place(cell.holder, runtime.read_cell, name)
    return Place(c.inputs.load(holder, getattr, "__globals__").holder, runtime.read_item, name)


def liveness(c: State, frame: Frame, live: Iterable[str] | None) -> Callable[[Any], bool]:
    """A test of variables, given which of this frame's names may still be read."""
    dead = frozenset() if live is None else frame.scope.private.difference(live)
    if frame.is_whole:
        return lambda key: (
            not (type(key) is Local and key.depth == frame.depth and key.name in dead)
        )
    shared = frame.function.sample.__code__.co_freevars

    def is_live(key: Any) -> bool:
        if type(key) is not Place or key.key not in dead or key.key not in shared:
            return True
        cell = c.inputs.loaded.get((frame.function.holder, _cell, shared.index(key.key)))
        return cell is None or cell.holder != key.holder

    return is_live


def read_name(c: State, name: str) -> Abstract:
    frame = c.frame
    if not frame.is_users and name not in frame.scope.locals:
        return constant(c, (vars(builtins) | frame.function.__globals__)[name])
    key = key_of(c, name)
    is_changing = not frame.is_whole and name in frame.scope.set_in_loops
    value = read(
        c, key, not is_changing, c.knowledge.first_types.get(name) if is_changing else None
    )
    if value is ABSENT and isinstance(key, Place) and key.read is runtime.read_item:
        namespace = c.inputs.load(frame.function.holder, getattr, "__builtins__")
        value = read(c, Place(namespace.holder, runtime.read_item, name))
    if value is ABSENT:
        raise Unsupported(f"{name} has no value yet")
    return value


def read(c: State, key: Local | Place, may_fix: bool = True, also: type | None = None) -> Abstract:
    value = c.variables.get(key, ABSENT)
    if value is ABSENT:
        return c.inputs.load(*key, may_fix, also) if isinstance(key, Place) else value
    if not (isinstance(value, Mixed) and ABSENT in value.options):
        return value
    if isinstance(key, Place) and key not in c.inputs.loaded and _has_value(c, key):
        c.inputs.load(*key, False, also)
        raise Restart
    return without(c, value, ABSENT)


def _has_value(c: State, place: Place) -> bool:
    return place.read(c.inputs.samples[place.holder], place.key) is not runtime.MISSING


def without(c: State, value: Mixed, unwanted: Abstract) -> Abstract:
    """The value, after a check that it is not this one of its options."""
    gone = value.options.index(unwanted)
    c.guard(~value.tag.equals(gone))
    rest = value.options[:gone] + value.options[gone + 1 :]
    return Mixed(rest, value.tag.where(value.tag > gone, value.tag - 1)) if rest[1:] else rest[0]


def attribute_of(c: State, owner: Object | Constant, name: str) -> Place:
    """A module's attributes are its globals."""
    sample = owner.sample if isinstance(owner, Object) else owner.value
    holder = c.inputs.holder_of(owner)
    if type(sample) is types.ModuleType and name in vars(sample):
        return Place(c.inputs.load(holder, apply, vars).holder, runtime.read_item, name)
    return Place(holder, runtime.read_attribute, name)


def write_attribute(c: State, owner: Abstract, name: str, value: Abstract) -> None:
    is_module = isinstance(owner, Constant) and type(owner.value) is types.ModuleType
    if not (isinstance(owner, Object) or is_module):
        raise Unsupported(f"it sets an attribute of {describe(owner)}")
    place = attribute_of(c, owner, name)
    if place.read is runtime.read_attribute and not c.inputs.require(
        place.holder, runtime.is_settable, name
    ):
        raise Unsupported(f"setting the attribute {name} runs code that is not compiled")
    c.write(place, value)


def item_of(c: State, owner: Object, key: Abstract) -> Place:
    """Of a dictionary."""
    c.dictionaries.add(owner.holder)
    if isinstance(key, Constant) and type(key.value) is str:
        return Place(owner.holder, runtime.read_item, key.value)
    if isinstance(key, Sequence) or type(getattr(key, "known", None)) is not int:
        raise Unsupported("the key of a dictionary varies")
    return Place(owner.holder, runtime.read_item, key.known)
