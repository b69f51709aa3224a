"""Compiling a region's variants, and giving up on those that do not pay."""

from __future__ import annotations

import ast
import itertools
import os
import threading
import warnings
from collections import Counter
from collections.abc import Hashable
from types import FrameType
from typing import Any, NamedTuple

from arrayx_signatures import lazy
from arrayx_signatures.core._native import LARGE
from arrayx_signatures.core.rewriting import trees

from . import _runtime as runtime
from .context.state import Knowledge, Mute, Reason, Refused, State
from .continuations import Resumption
from .exits import Exit, Line
from .frontend.translation import Kind, translate
from .ir import YIELD, walk
from .lowering import Module
from .passes import optimize
from .scopes import Scope, scope_of

_machine = lazy.Module("arrayx_backends.cpu.fused.machine")

MOST_COMPILATIONS = 12
MOST_INSTRUCTIONS = 8000
"""LLVM takes about a second for these."""
WARNINGS_TO_GIVE = 16
_LARGEST_IN_LOOPS = 8 * LARGE
_FEWEST_AROUND_AN_EXIT = 16  # operations
_FIRST_REVIEW = 0.01  # seconds
_BRIEF = 50e-6


class Departure(NamedTuple):
    lesson: Hashable
    line: Line


class Variant(runtime.Variant):
    code: Any
    filters: tuple[Any, list[Any]]

    def mute(self, word: int) -> None:
        self.presets[word], self.filters = 1, (warnings.filters, list(warnings.filters))

    def check_presets(self) -> None:
        """Warnings come again once the program has changed what is done with them."""
        if warnings.filters is not self.filters[0] or warnings.filters != self.filters[1]:
            self.presets = dict.fromkeys(self.presets, 0)


class Region(runtime.Runner):
    def __init__(self, kind: Kind, scope: Scope | None, body: list[ast.stmt], where: tuple[str, int]) -> None:
        self.kind, self.scope, self.body, self.where = kind, scope, body, where
        self.variants, self.next_review = [], _FIRST_REVIEW
        self.refusal: tuple[str, Line | None] | None = None
        self.departures: Counter[Departure] = Counter()
        """How often Python has taken over at each place."""
        self.compilations = 0
        self._knowledge = Knowledge()
        self._pace: float | None = None  # Python's, in seconds for an iteration or a call
        self._lock = threading.Lock()
        if scope is None:
            self.refuse("its source cannot be found")
        elif not trees.is_movable(body):
            self.refuse("it yields, or needs its own frame")

    def refuse(self, reason: str, line: Line | None = None) -> None:
        self.is_refused, self.refusal, self.variants = True, (reason, line), []

    def compile(self, roots: tuple[Any, ...], hook: Any, is_forced: bool) -> None:
        """Add a variant for the present variables, or refuse the region."""
        if not self._lock.acquire(blocking=False):
            return
        try:
            self.is_outdated = False
            if self.compilations == MOST_COMPILATIONS:
                raise Refused("its types or shapes keep changing")
            self.compilations += 1
            self._knowledge.first_types = hook.first_types or {}
            if not hook.compiles_anywhere:
                self._knowledge.largest = LARGE if self.kind == "call" else _LARGEST_IN_LOOPS
            self.variants = [self._variant(roots, hook.compiles_anywhere), *self.variants]
            runtime.counts["compilations"] += 1
            if hook.turns and not is_forced:
                self._pace = hook.gross / hook.turns
            self.entries = self.exits = self.turns = 0
            self.seconds, self.next_review = 0, _FIRST_REVIEW
        except Refused as refusal:
            self.refuse(*refusal.args)
        except Exception as error:
            if os.environ.get("ARRAYX_JIT") == "compile":
                raise
            self.refuse(f"the compiler failed with {error!r}")
        finally:
            self._lock.release()

    def _translated(self, roots: tuple[Any, ...]) -> State:
        assert self.scope is not None
        history = self._knowledge.history
        before = dict(history.seen), set(history.varying)
        state = translate(self.kind, self.scope, self.body, roots, self._knowledge)
        if not history.has_varied and any(type(before[0].get(x)) is int for x in history.varying - before[1]):
            history.has_varied = True
            return self._translated(roots)
        return state

    def _variant(self, roots: tuple[Any, ...], compiles_anywhere: bool) -> Variant:
        state = self._translated(roots)
        inputs, body = state.inputs, state.block
        self._require_progress(state)
        optimize(state, body, inputs.overlaps, self._knowledge.lessons)
        if sum(1 for _ in walk(body)) > MOST_INSTRUCTIONS:
            raise Refused("it is too large to compile quickly")
        module = Module([*state.prologue, *body], inputs.overlaps)
        variant = Variant()
        variant.code = _machine.load(module.text, optimizes=True)
        variant.address, variant.presets = variant.code.address, {}
        resumptions: dict[Exit, Any] = {}
        variant.exits = tuple(_exit(*check, resumptions, compiles_anywhere) for check in module.checks)
        variant.inputs, variant.requests = tuple(inputs.steps), tuple(state.requests)
        variant.arrays = tuple(inputs.arrays)
        variant.written = tuple(state.written.intersection(inputs.arrays))
        variant.apart = tuple(_apart(state))
        constants = [state.most_constants, *[len(exit.handover.constants) for exit in resumptions]]
        variant.sizes = inputs.words, max(module.most_outputs, *constants), len(inputs.samples)
        inputs.forget_samples()
        vars(state).clear()
        return variant

    def _require_progress(self, state: State) -> None:
        """Refuse a region in which Python would take over every time, with little else to do."""
        exits = [value.detail for value in walk(state.block) if value.op == "leave"]
        reasons = [check.lesson for check in exits if isinstance(check.lesson, Reason)]
        gets_through = state.comes_round if self.kind == "loop" else any(not x.exit.points for x in exits)
        if reasons and not gets_through and trees.count_operations(self.body) < _FEWEST_AROUND_AN_EXIT:
            raise Refused(reasons[-1].text, reasons[-1].line)

    def learn(self, variant: Variant, departure: Departure) -> None:
        self.departures[departure] += 1
        lesson = departure.lesson
        if isinstance(lesson, Mute):
            if self.departures[departure] % WARNINGS_TO_GIVE == 0:
                variant.mute(lesson.word)
        elif not (lesson is None or isinstance(lesson, Reason) or lesson in self._knowledge.lessons):
            self._knowledge.lessons.add(lesson)
            self.variants = [other for other in self.variants if other is not variant]
            self.is_outdated = True

    def review(self) -> None:
        """Entering and leaving take some microseconds, which little work does not win back."""
        self.next_review = 2 * self.seconds
        is_bitty = self.kind != "loop" or 4 * self.exits > self.entries or self.seconds < _BRIEF * self.entries
        if self._pace and is_bitty and self.entries >= 16 and self.seconds > 1.1 * self._pace * self.turns:
            for (lesson, line), _ in self.departures.most_common(1) if self.exits else ():
                return self.refuse(f"compiled code left so often that it was slower: {why(lesson)}", line)
            self.refuse("compiled code was no faster")


def why(lesson: Hashable) -> str:
    if isinstance(lesson, Reason):
        return lesson.text
    if isinstance(lesson, Mute):
        return "NumPy warns of an overflow or a division by zero"
    return "an error, a big integer or an unexpected type" if lesson is None else "a guess was wrong"


def _exit(exit: Exit, lesson: Hashable, resumptions: dict[Exit, Any], compiles_anywhere: bool) -> Any:
    if exit not in resumptions:
        resumptions[exit] = Resumption(exit, compiles_anywhere) if exit.points or exit.lines else None
    is_noted = lesson != YIELD and (exit.points or exit.outcome == runtime.STALLED)
    departure = Departure(lesson, lesson.line if isinstance(lesson, Reason) else exit.where)
    about = exit.handover.built, exit.writes, resumptions[exit], departure if is_noted else None
    return runtime.Exit(exit.outcome, *about)


def _apart(state: State) -> list[tuple[int, int]]:
    """The inputs that compiled code takes for different memory, where that matters."""
    inputs, samples = state.inputs, state.inputs.samples
    arrays = [pair for pair in itertools.combinations(inputs.arrays, 2) if pair not in inputs.overlaps]
    objects = [(a, b) for a, b in itertools.combinations(inputs.objects, 2) if type(samples[a]) is type(samples[b])]
    return [pair for pair in arrays + objects if not state.written.isdisjoint(pair)]


def region_for(hook: str, source: Scope | FrameType, takes_one_turn: bool) -> Region:
    """Every hook for the same statements gets the same one."""
    _, kind, line, column = hook.split()
    kind = "turn" if takes_one_turn else kind
    if isinstance(source, Scope):
        scope: Scope | None = source
    else:
        is_apart = source.f_code.co_name == "<module>" and source.f_locals is not source.f_globals
        scope = None if is_apart else scope_of(source.f_code, source.f_globals)
    place = int(line), int(column)
    if scope is None:
        return Region(kind, None, [], (source.f_code.co_filename, place[0]))  # type: ignore[arg-type, union-attr]
    if (key := (kind, *place)) not in scope.regions:
        there = [node for node in scope.statements() if (node.lineno, node.col_offset) == place]
        first = max(there, key=lambda node: isinstance(node, ast.For))  # a comprehension has several
        body = scope.body if kind == "call" else scope.tail_from(first) if kind == "tail" else [first]
        where = scope.code.co_filename, scope.node.lineno if kind == "call" else first.lineno
        scope.regions[key] = Region(kind, scope, body, where)  # type: ignore[arg-type]
    return scope.regions[key]  # type: ignore[no-any-return]
