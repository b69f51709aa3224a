"""Plain NumPy arrays among a transform's arguments."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy

from ._native import (
    Level,
    layout_of,
    ndarray,
    placement_of,
    values_of,
    view_of,
    wrap,
)
from .devices import CPU, current_device
from .placement import Placement

_CONTAINERS = {dict, list, tuple}
_MAY_BE_PLAIN = {numpy.ndarray, *_CONTAINERS}
_MAY_HOLD_ARRAYS = {ndarray, *_MAY_BE_PLAIN}
_MAX_DEPTH = 32
_NOTHING_TO_DO = nullcontext()


def writing_back(leaves: Sequence[Any], arrays: Sequence[ndarray]) -> AbstractContextManager[Any]:
    """After a `with` block, NumPy's arrays get what it wrote to their copies on a device."""
    if numpy.ndarray not in map(type, leaves):
        return _NOTHING_TO_DO
    pairs = zip(leaves, arrays, strict=True)
    uploads = [(x, copy) for x, copy in pairs if type(x) is numpy.ndarray and copy.device != CPU]
    return _Uploads(uploads) if uploads else _NOTHING_TO_DO


class _Uploads(Level):
    def __init__(self, pairs: list[tuple[Any, ndarray]]) -> None:
        self._pairs = pairs
        self._written: set[Placement] = set()

    def before_old_write(self, array: ndarray) -> bool:
        self._written.add(placement_of(array))
        return False

    def close(self, succeeded: bool) -> None:
        for original, copy in self._pairs:
            if placement_of(copy) in self._written and original.flags.writeable:
                original[...] = values_of(copy)


def needs_wrapping(values: Iterable[Any]) -> bool:
    """A quick test, for the many calls that have no use for `PassedOn`."""
    return not _MAY_BE_PLAIN.isdisjoint(map(type, values))


class PassedOn:
    """For a `with` block, some values with arrayx arrays in place of plain NumPy's.

    Those accept tracked writes, and report the others. Lists and dictionaries are changed and
    changed back, since what the function stored in a copy would be lost.
    """

    def __init__(self, values: Iterable[Any]) -> None:
        self._values = list(values)
        self.arrays: list[ndarray] = []
        """Every arrayx array that the function can find in the values."""
        self._plain: list[Any] = []
        self._containers: dict[int, Any] = {}
        self._stand_ins: dict[int, Any] = {}
        self._originals: dict[int, Any] = {}
        self._changed: list[Any] = []

    def __enter__(self) -> list[Any]:
        self._survey(self._values, 0)
        if self._plain and current_device() == CPU:
            self._wrap_plain()
            # A container is noted after its contents, so tuples are rebuilt from the inside out.
            for container in self._containers.values():
                self._replace_in(container)
        return self._values

    def __exit__(self, *exception: object) -> None:
        for container in self._changed:
            _swap(container, self._originals)

    def original_of(self, value: Any) -> Any:
        """What the caller passed, if `value` stands in for that."""
        return self._originals.get(id(value), value)

    def _survey(self, container: Any, depth: int) -> None:
        self._containers[id(container)] = container
        items, may_descend = _items(container), depth < _MAX_DEPTH
        if not _MAY_HOLD_ARRAYS.isdisjoint(map(type, items)):
            for item in items:
                if type(item) is ndarray:
                    self.arrays.append(item)
                elif type(item) is numpy.ndarray:
                    self._plain.append(item)
                elif type(item) in _CONTAINERS and may_descend and id(item) not in self._containers:
                    self._survey(item, depth + 1)
        self._containers[id(container)] = self._containers.pop(id(container))

    def _wrap_plain(self) -> None:
        """Views of one NumPy array get one root, so that each sees what the others are given."""
        families: dict[int, dict[int, Any]] = {}
        for plain in self._plain:
            families.setdefault(id(_base(plain)), {})[id(plain)] = plain
        for family in families.values():
            first, *others = family.values()
            root = wrap(_base(first) if others else first)
            for plain in family.values():
                # A stand-in must be an object of its own, which `wrap` does not always give.
                is_whole = not others and layout_of(root) is plain
                self.arrays.append(root if is_whole else view_of(root, plain))
                self._note(plain, self.arrays[-1])

    def _replace_in(self, container: Any) -> None:
        if self._stand_ins.keys().isdisjoint(map(id, _items(container))):
            return
        if type(container) is tuple:
            self._note(container, tuple(self._stand_ins.get(id(x), x) for x in container))
        else:
            self._changed.append(container)
            _swap(container, self._stand_ins)

    def _note(self, original: Any, stand_in: Any) -> None:
        self._stand_ins[id(original)], self._originals[id(stand_in)] = stand_in, original


def _items(container: Any) -> Any:
    return container.values() if type(container) is dict else container


def _base(plain: Any) -> Any:
    while type(plain.base) is numpy.ndarray:
        plain = plain.base
    return plain


def _swap(container: Any, by_id: dict[int, Any]) -> None:
    for key, item in list(container.items() if type(container) is dict else enumerate(container)):
        if id(item) in by_id:
            container[key] = by_id[id(item)]
