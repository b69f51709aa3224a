"""The rows of an embedding table, kept on the host as a parameter server keeps them.

Each key has an *offset*, which is its row in every column and lasts until the key is evicted. The
columns are the embeddings, the step of each key's last change, and optimisers' *slots*.
"""

from __future__ import annotations

import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy

from ...core._native import announce_side_effect
from ..helpers import constant
from ._arrays import integers, reals, tensor
from ._options import Whole, Within
from ._steps import check_shape

Column = numpy.ndarray[Any, Any]
Columns = dict[str, Column]

# A table lasts for as long as its `EmbeddingTable` does.
_BY_HANDLE: weakref.WeakValueDictionary[int, KeyedRows] = weakref.WeakValueDictionary()
_HANDLES = itertools.count()


class Contents(NamedTuple):
    """A copy of a table's rows, in the order of their offsets."""

    keys: Column
    offsets: Column
    columns: Columns


def host_keys(name: str, value: Any) -> Column:
    keys = tensor(name, value)
    return numpy.array(constant(integers(name, keys) if keys.size else keys), numpy.int64)


def host_rows(name: str, value: Any, *shape: int) -> Column:
    rows = reals(name, tensor(name, value))
    check_shape(name, rows, *shape)
    return numpy.array(constant(rows), numpy.float32).reshape(-1, shape[-1])


Step = Annotated[Whole, Within(-1, 2**63 - 1)]
"""A training step. MindSpore writes -1 for none."""


class KeyedRows:
    """Hold `lock` around its methods. Those that take keys need a vector without repeats."""

    def __init__(self, name: str, width: int, initializer: Any, accumulator: float) -> None:
        announce_side_effect()
        self.name, self.width, self.handle = name, width, next(_HANDLES)
        self.initializer: Callable[[tuple[int, int]], Any] | None = initializer
        self.initial_accumulator = accumulator
        self._lock = threading.RLock()
        self.offsets: dict[int, int] = {}
        self._free: list[int] = []  # descending, so that the lowest is used first
        self._columns = {"values": self._blank(0), "steps": numpy.zeros(0, numpy.int64)}
        self.latest_step = 0
        _BY_HANDLE[self.handle] = self

    @property
    def lock(self) -> threading.RLock:
        announce_side_effect()  # no use of a table may be batched, or repeated from a plan
        return self._lock

    def _blank(self, count: int) -> Column:
        return numpy.zeros((count, self.width), numpy.float32)

    def find(self, keys: Column) -> Column:
        """Their offsets, with -1 for those that have none."""
        found = map(self.offsets.get, keys.tolist(), itertools.repeat(-1))
        return numpy.fromiter(found, numpy.int64, len(keys))

    def read(self, offsets: Column, column: str) -> Column:
        """Zeros stand for what is not there."""
        rows, is_there = self._blank(len(offsets)), offsets >= 0
        if column in self._columns:
            rows[is_there] = self._columns[column][offsets[is_there]]
        return rows

    def embeddings(self, offsets: Column) -> Column:
        """The initializer gives those that are not there, but they are not yet stored."""
        rows, is_new = self.read(offsets, "values"), offsets < 0
        if self.initializer is not None and (count := int(is_new.sum())):
            shape = count, self.width
            rows[is_new] = host_rows("the initializer's result", self.initializer(shape), *shape)
        return rows

    def write(self, keys: Column, columns: Columns, step: int = -1) -> None:
        offsets = self.find(keys)
        new_keys = keys[offsets < 0].tolist()
        end = len(self.offsets) + len(self._free)
        self._reserve(len(self.offsets) + len(new_keys))
        for name in columns.keys() - self._columns.keys():
            self._columns[name] = self._blank(len(self._columns["values"]))
        unused = itertools.count(end)
        for key in new_keys:
            self.offsets[key] = self._free.pop() if self._free else next(unused)
        offsets[offsets < 0] = [self.offsets[key] for key in new_keys]
        self.latest_step = max(self.latest_step, step)
        self._columns["steps"][offsets] = self.latest_step if step < 0 else step
        for name, rows in columns.items():
            self._columns[name][offsets] = rows

    def _reserve(self, count: int) -> None:
        if count > (capacity := len(self._columns["values"])):
            extra = max(count - capacity, capacity // 2)
            self._columns = {
                name: numpy.concatenate([x, numpy.zeros_like(x, shape=(extra, *x.shape[1:]))])
                for name, x in self._columns.items()
            }

    def mapping(self) -> tuple[Column, Column]:
        """The keys and their offsets, in the order of the offsets."""
        keys = numpy.fromiter(self.offsets, numpy.int64)
        offsets = numpy.fromiter(self.offsets.values(), numpy.int32)
        order = offsets.argsort()
        return keys[order], offsets[order]

    def evict(self, oldest_step: int) -> None:
        keys, offsets = self.mapping()
        is_stale = self._columns["steps"][offsets] < oldest_step
        for column in self._columns.values():
            column[offsets[is_stale]] = 0  # the next key here starts with empty slots
        freed = [self.offsets.pop(key) for key in keys[is_stale].tolist()]
        self._free = sorted(self._free + freed, reverse=True)

    def contents(self) -> Contents:
        keys, offsets = self.mapping()
        return Contents(keys, offsets, {name: x[offsets] for name, x in self._columns.items()})

    def replace(self, contents: Contents) -> None:
        end = int(contents.offsets.max(initial=-1)) + 1
        columns = {}
        for name, rows in contents.columns.items():
            columns[name] = numpy.zeros_like(rows, shape=(end, *rows.shape[1:]))
            columns[name][contents.offsets] = rows
        offsets = dict(zip(contents.keys.tolist(), contents.offsets.tolist(), strict=True))
        free = numpy.setdiff1d(numpy.arange(end), contents.offsets)[::-1].tolist()
        latest = int(columns["steps"].max(initial=0))
        self.offsets, self._free, self._columns, self.latest_step = offsets, free, columns, latest


def _with_handle(name: str, handle: int) -> KeyedRows:
    if (table := _BY_HANDLE.get(handle)) is None:
        raise ValueError(f"{name} is {handle}, which is the handle of no EmbeddingTable")
    return table


def named(name: str, table_name: str) -> KeyedRows:
    """The newest table of that name."""
    if not (tables := [x for x in _BY_HANDLE.values() if x.name == table_name]):
        raise ValueError(f"{name} has {table_name!r}, which is the name of no EmbeddingTable")
    return tables[-1]


TableHandle = Annotated[Whole, _with_handle]
