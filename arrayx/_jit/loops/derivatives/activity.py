"""Which values and which memory carry derivatives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable

from ..context.state import Refused, State
from ..ir import HALF, Check, Slot, Value, is_pure, walk
from . import slopes

Sources = Callable[[Value], list[Value]]


class Activity:
    """A value is *active* if it depends on a tracked input, other than through steps or tests."""

    def __init__(self, state: State) -> None:
        self._calls = state.library_calls
        self._values = [*state.prologue, *walk(state.block)]
        self.overwritten = [x for x in state.inputs.overlaps if not state.written.isdisjoint(x)]
        """The pairs of inputs that may see each other's writes."""
        self.active: set[Value | Slot] = set()
        self.carriers = set(state.inputs.tracked)
        """The origins of the arrays, and the holders of the inputs, that may have active values."""
        before = None
        while before != (size := len(self.active) + len(self.carriers)):
            before = size
            self.carriers = _closure(self.carriers, [*self.overwritten, state.rows])
            for value in self._values:
                if value not in self.active and self._becomes_active(value):
                    self.active.add(value)
        accesses = {x.detail.origins for x in self._values if x.op in ("load", "store")}
        self.shadowed = _closure(self.carriers, accesses)
        """With the origins that may take a carrier's place in a variable."""
        if any(x.dtype == HALF for x in self.active):
            raise Refused("derivatives are not compiled for float16")

    def _becomes_active(self, value: Value) -> bool:
        match value.op:
            case "store" if value.args[2] in self.active:
                self.carriers |= value.detail.origins
            case "list_store" if value.args[4] in self.active:
                self.carriers.add(value.args[0].known)
            case "call" if self._passes_derivative(value) and self._calls[value].keeper:
                self.carriers.add(self._calls[value].keeper)
            case "set" if value.args[0] in self.active:
                self.active.add(value.detail)
            case "get":
                return value.detail in self.active
            case "load":
                return value.dtype.kind == "f" and self.carries(value)
            case "received":
                return value.detail in self.carriers
            case _ if is_pure(value) and not self.active.isdisjoint(value.args):
                return bool(self.sources(value))
        return False

    def _passes_derivative(self, call: Value) -> bool:
        has_carrier = not self.carriers.isdisjoint(self._calls[call].origins)
        return has_carrier or not self.active.isdisjoint(call.args)

    def carries(self, access: Value) -> bool:
        return not self.carriers.isdisjoint(access.detail.origins)

    def has_shadow(self, value: Value) -> bool:
        """Whether it is a load or a store, of floats that have a tangent or an adjoint."""
        if value.op not in ("load", "store") or self.shadowed.isdisjoint(value.detail.origins):
            return False
        return (value if value.op == "load" else value.args[2]).dtype.kind == "f"

    def sources(self, value: Value) -> list[int]:
        """The positions of the arguments that a pure value gets a derivative from."""
        return [k for k in slopes.positions(value) if value.args[k] in self.active]

    def places_in(self, handed: Iterable[Value]) -> list[int]:
        """Those of the active values in a handover."""
        return [place for place, value in enumerate(handed) if value in self.active]

    def pointers(self) -> set[Value | Slot]:
        """Those that lead to an access which has a shadow."""
        return self._reaching([x.args[0] for x in self._values if self.has_shadow(x)], _pointed_to)

    def useful(self) -> set[Value | Slot]:
        """The active values whose derivatives can reach memory or Python."""
        ends: list[Value] = []
        for value in self._values:
            if isinstance(value.detail, Check):
                ends += value.detail.exit.values
            elif value.op in ("store", "call", "list_store"):
                ends += value.args

        def sources(value: Value) -> list[Value]:
            is_computed = value in self.active and is_pure(value)
            return [value.args[k] for k in self.sources(value)] if is_computed else []

        return self._reaching([x for x in ends if x in self.active], sources) & self.active

    def _reaching(self, ends: list[Value], sources: Sources) -> set[Value | Slot]:
        given: defaultdict[Slot, list[Value]] = defaultdict(list)
        for value in self._values:
            if value.op == "set":
                given[value.detail].append(value.args[0])
        found: set[Value | Slot] = set()
        while ends:
            if (value := ends.pop()) not in found:
                found.add(value)
                if value.op == "get":
                    found.add(value.detail)
                ends += given.pop(value.detail, []) if value.op == "get" else sources(value)
        return found

    def blocked_calls(self) -> set[Hashable]:
        """The lessons of the calls that are given derivatives, or whose results get some."""
        pointers = self.pointers()
        return {
            call.lesson
            for value in self._values
            if (call := self._calls.get(value)) and not call.keeper
            if value in pointers or (value.op == "call" and self._passes_derivative(value))
        }


def _pointed_to(pointer: Value) -> list[Value]:
    return [x for x in pointer.args if x.dtype == pointer.dtype]


def _closure(members: set[int], groups: Collection[Collection[int]]) -> set[int]:
    """With all of each group that has one of them."""
    while more := {x for group in groups if not members.isdisjoint(group) for x in group} - members:
        members = members | more
    return members
