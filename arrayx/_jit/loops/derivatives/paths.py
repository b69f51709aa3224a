"""Telling Python, at an exit, which active numbers got their derivative on the path that was taken.

The others go back as plain numbers. A tracked one would be promoted differently, and be refused by
functions that have no derivative.
"""

from __future__ import annotations

import functools
from dataclasses import replace

from ..context.state import State
from ..exits import Exit
from ..ir import BOOL, POINTER, Check, Slot, Value, is_pure, limits, walk
from .activity import Activity
from .scoping import Nesting, is_arrays


def flag_tracked_numbers(state: State, activity: Activity) -> None:
    state.amend(state.block, _Flags(state, activity).follow)


class _Flags:
    def __init__(self, state: State, activity: Activity) -> None:
        self._c, self._activity = state, activity
        values, nesting = list(walk(state.block)), Nesting(state.block)
        sets = [x for x in values if x.op == "set"]
        # A reduction of a tracked array is tracked, though it starts from a constant.
        totals = {x.detail for x in sets if any(map(is_arrays, nesting.loops_round(x)))}
        self._doubtful: set[Value | Slot] = set()
        """The active ones that may be plain."""
        before = None
        while before != (size := len(self._doubtful)):
            before = size
            self._doubtful |= {x.detail for x in sets if self._may_be_plain(x.args[0])} - totals
            self._doubtful |= {x for x in values if self._follows_doubt(x)}
        self._doubtful &= activity.active
        self._slots = {x: Slot(BOOL, *limits(BOOL)) for x in self._doubtful if type(x) is Slot}
        self._flags: dict[Value, Value] = {}
        self._exit = functools.cache(self._with_flags)

    def _may_be_plain(self, value: Value) -> bool:
        return value in self._doubtful or value not in self._activity.active

    def _sources(self, value: Value) -> list[Value]:
        return [value.args[k] for k in self._activity.sources(value)]

    def _follows_doubt(self, value: Value) -> bool:
        if value not in self._activity.active or value.op == "received":
            return False
        if value.op == "get":
            return value.detail in self._doubtful
        if value.op == "select":
            return any(map(self._may_be_plain, value.args[1:]))
        return is_pure(value) and all(map(self._may_be_plain, self._sources(value)))

    def _of(self, value: Value) -> Value:
        return self._flags.get(value) or self._c.truth(value in self._activity.active)

    def follow(self, value: Value) -> None:
        if isinstance(value.detail, Check):
            value.detail = replace(value.detail, exit=self._exit(value.detail.exit))
        elif value.op == "set" and value.detail in self._slots:
            self._c.set(self._slots[value.detail], self._of(value.args[0]))
        elif value in self._doubtful:
            self._flags[value] = self._computed(value)

    def _computed(self, value: Value) -> Value:
        if value.op == "get":
            return self._c.get(self._slots[value.detail])
        if value.op == "select":
            return self._of(value.args[2]).where(value.args[0], self._of(value.args[1]))
        return functools.reduce(Value.__or__, map(self._of, self._sources(value)))

    def _with_flags(self, exit: Exit) -> Exit:
        flags = {k: self._flags[x] for k, x in enumerate(exit.values) if x in self._flags}
        count = sum(x.dtype != POINTER for x in exit.values)
        flagged = exit.giving([*exit.values, *flags.values()], {})
        flagged.flags = {place: k for k, place in enumerate(flags, count)}
        return flagged
