"""Forward mode: each active value is followed by its tangent, and each store by the tangent's."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

from ..context.state import State
from ..exits import Exit
from ..ir import POINTER, Check, Slot, Value, itself
from .activity import Activity
from .memory import Twins, shadow_of
from .slopes import Slope


def add_tangents(state: State, activity: Activity, derivation: Any) -> None:
    state.amend(state.block, _Tangents(state, activity, derivation).follow)


class _Tangents:
    def __init__(self, state: State, activity: Activity, derivation: Any) -> None:
        self._c, self._activity, self._derivation = state, activity, derivation
        self._shadows = Twins(state, activity.pointers(), POINTER)
        self._slots = {x: replace(x) for x in activity.active if type(x) is Slot}
        self._known: dict[Value, Value] = {}
        """Those that may not be zero."""
        self._exit = functools.cache(self._with_tangents)

    def of(self, value: Value) -> Value:
        return self._known.get(value) or self._c.constant(0, value.dtype)

    def follow(self, value: Value) -> None:
        c, activity = self._c, self._activity
        if isinstance(value.detail, Check):
            value.detail = replace(value.detail, exit=self._exit(value.detail.exit))
        self._shadows.follow(value, self._shadow_of)
        if value in activity.active:
            if tangent := self._computed(value):
                self._known[value] = tangent
        elif value.op == "store" and activity.has_shadow(value):
            base, offset, given = value.args
            c.emit("store", self._shadows[base], offset, self.of(given), detail=shadow_of(value))
        elif value.op == "set" and value.detail in self._slots:
            c.set(self._slots[value.detail], self.of(value.args[0]))
        elif value.op == "list_store" and value.args[4] in activity.active:
            value.args += (self.of(value.args[4]),)
        elif value.op == "call":
            values, c.requests[value.detail].derived = self._handed(list(value.args))
            value.args = tuple(values)

    def _computed(self, value: Value) -> Value | None:
        c = self._c
        if value.op == "received":
            return value.args[1]
        if value.op == "get":
            return c.get(self._slots[value.detail])
        if value.op == "load":
            base, offset = self._shadows[value.args[0]], value.args[1]
            return c.emit("load", base, offset, dtype=value.dtype, detail=shadow_of(value))
        if value.op == "select":
            return self.of(value.args[2]).where(value.args[0], self.of(value.args[1]))
        total = None
        for position in self._activity.sources(value):
            tangent = self.of(value.args[position]).cast(value.dtype)
            if term := Slope(c, value, position).times(tangent, itself):
                op = "accumulate" if value.op == "accumulate" else "add"
                total = c.term(op, term.dtype, total, term, detail="add") if total else term
        return total

    def _shadow_of(self, source: Value) -> Value:
        c, derivation = self._c, self._derivation
        if source.op == "word":
            position = derivation.shadowed.index(c.inputs.bases[source])
            return c.inputs.word(derivation.first_word + position, POINTER)
        args = source.args and (source.args[0] + derivation.holders, *source.args[1:])
        return c.emit(source.op, *args, dtype=POINTER, detail=source.detail)

    def _handed(self, values: list[Value]) -> tuple[list[Value], dict[int, int]]:
        """With the tangents after the other numbers; and where each is."""
        places, count = self._activity.places_in(values), sum(x.dtype != POINTER for x in values)
        tangents = [self.of(values[place]) for place in places]
        return values + tangents, {place: k for k, place in enumerate(places, count)}

    def _with_tangents(self, exit: Exit) -> Exit:
        return exit.giving(*self._handed(exit.values))
