"""Shadows of memory, and the addresses in it."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from ...instructions import DType
from ..builder import Builder
from ..ir import Access, Overlaps, Slot, Value, limits

_SHADOWS = 1 << 20  # added to an origin, it gives its shadow's
TAPE, PORTS, TABLE = (Access(frozenset([2 * _SHADOWS + k]), frozenset()) for k in range(3))


def shadow_of(access: Value) -> Access:
    return Access(frozenset(origin + _SHADOWS for origin in access.detail.origins), frozenset())


def with_shadows(overlaps: Overlaps) -> Overlaps:
    return overlaps | {(a + _SHADOWS, b + _SHADOWS) for a, b in overlaps}


class Twins(dict[Any, Any]):
    """For each pointer, a value that takes the same path through slots and choices."""

    def __init__(self, builder: Builder, pointers: set[Value | Slot], dtype: DType) -> None:
        self._builder, self._pointers = builder, pointers
        self.update({x: Slot(dtype, *limits(dtype)) for x in pointers if type(x) is Slot})

    def follow(self, value: Value, of_source: Callable[[Value], Value]) -> None:
        """After an instruction. `of_source` is for an input's address, or an allocation."""
        if value.op == "set" and value.detail in self._pointers:
            self._builder.set(self[value.detail], self[value.args[0]])
        elif value not in self._pointers:
            return
        elif value.op == "get":
            self[value] = self._builder.get(self[value.detail])
        elif value.op == "select":
            self[value] = self[value.args[2]].where(value.args[0], self[value.args[1]])
        else:
            self[value] = of_source(value)


class Address(NamedTuple):
    """A base, plus a sum of terms, plus a number of bytes."""

    base: Value
    terms: frozenset[tuple[tuple[Value, ...], int]]
    """Each is a product of values, and a whole factor."""
    constant: int


def address_of(access: Value) -> Address:
    terms = _expanded(access.args[1])
    constant = terms.pop((), 0)
    return Address(access.args[0], frozenset(x for x in terms.items() if x[1]), constant)


def _expanded(value: Value) -> Counter[tuple[Value, ...]]:
    if value.known is not None:
        return Counter({(): value.known})
    if value.op == "same":
        return _expanded(value.args[0])
    if value.op not in ("add", "subtract", "multiply"):
        return Counter({(value,): 1})
    first, second = map(_expanded, value.args)
    if value.op != "multiply":
        (first.update if value.op == "add" else first.subtract)(second)
        return first
    product: Counter[tuple[Value, ...]] = Counter()
    for (factors, a), (others, b) in itertools.product(first.items(), second.items()):
        product[tuple(sorted(factors + others, key=id))] += a * b
    return product
