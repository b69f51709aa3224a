"""Compiling a region's variants, and giving up on those that do not pay."""

from __future__ import annotations

import ast
import functools
import itertools
import math
import os
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from types import FrameType
from typing import Any, NamedTuple

from arrayx_signatures import lazy
from arrayx_signatures.core._native import LARGE
from arrayx_signatures.core.rewriting import trees

from . import _runtime as runtime
from .context.state import LEVEL, Knowledge, Mute, OutOfPatience, Reason, Refused, State
from .continuations import Resumption
from .exits import Line
from .frontend.translation import Kind, translate
from .ir import HALF, YIELD, Block, walk
from .lowering import lower
from .passes import finish, optimize
from .scopes import Scope, scope_of

_derivatives = lazy.Module(f"{__package__}.derivatives")
_machine = lazy.Module("arrayx_backends.cpu.fused.machine")

MOST_COMPILATIONS = 12
_ATTRIBUTE_READERS = (runtime.read_attribute, runtime.is_settable)
WARNINGS_TO_GIVE = 16
_LARGEST_IN_LOOPS = 8 * LARGE
_LEAST_SHARE = 0.03
_LEAST_SHARE_WITH_EXITS = 0.15
_INTEREST = 6
"""On time that compiling has probably wasted, which keeps that to a few percent of a run."""
_CAUTION = 40
_FEWEST_IN_A_TAIL = 8  # operations
_UNDER_A_TRANSFORM = 5  # how much slower Python is, and so are entries and exits
_WITH_DERIVATIVES = 2.5  # and compiling

# In seconds.
_SECONDS_PER_INSTRUCTION = 1e-4
_A_GLANCE = 0.02
_WELL_TIMED = 0.1
_BRIEFEST = 0.3
_LONGEST = 1.0  # for the translation, and again for LLVM
_AN_INPUT = 0.1e-6
_COST_OF_AN_ENTRY = 6e-6
_AN_OPERATION = 0.4e-6
_COST_OF_AN_EXIT = 8e-6
_COST_OF_A_PULL = 15e-6
_FIRST_REVIEW = 0.03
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
    def __init__(
        self, kind: Kind, scope: Scope | None, body: list[ast.stmt], where: tuple[str, int]
    ) -> None:
        self.kind, self.scope, self.body, self.where = kind, scope, body, where
        self.variants, self.next_review = [], _FIRST_REVIEW
        self.refusal: tuple[str, Line | None] | None = None
        self.departures: Counter[Departure] = Counter()
        """How often Python has taken over at each place."""
        self.compilations = 0
        self._knowledge = Knowledge()
        # Of the latest compilation.
        self._cost, self._gets_through, self._may_leave = 0.0, False, False
        if scope is None:
            self.refuse("its source cannot be found")
        elif not trees.is_movable(body):
            self.refuse("it has a yield, a private name, or a call such as super() or locals()")

    def refuse(self, reason: str, line: Line | None = None) -> None:
        self.is_refused, self.refusal, self.variants = True, (reason, line), []

    def show_to(self, watcher: dict[Region, Counter[Departure]]) -> None:
        if self not in watcher:
            watcher[self] = self.departures.copy()

    def compile(self, roots: tuple[Any, ...], hook: Any, stake: float) -> bool:
        """Add a variant for the present variables, or refuse the region. False if it is too soon.

        `stake` is the time that Python has spent on it, or soon will.
        """
        start, before = time.thread_time(), self.compilations
        try:
            return self._compile(roots, hook, stake)
        except Refused as refusal:
            self.refuse(*refusal.args)
        except Exception as error:
            if os.environ.get("ARRAYX_JIT") == "compile":
                raise
            self.refuse(f"the compiler failed with {error!r}")
        finally:
            self._cost = (time.thread_time() - start) * (stake < math.inf)
            is_promising = before < self.compilations <= 2 and self._gets_through
            runtime.owe(
                self._cost + _INTEREST * max(self._cost - _A_GLANCE, 0) * (not is_promising)
            )
        return True

    def _compile(self, roots: tuple[Any, ...], hook: Any, stake: float) -> bool:
        is_promised, self.is_outdated = self.is_outdated or stake == math.inf, False
        if self.compilations == MOST_COMPILATIONS:
            raise Refused("its types or shapes keep changing")
        self._knowledge.first_types = hook.first_types or {}
        if not hook.compiles_anywhere:
            self._knowledge.largest = LARGE if self.kind == "call" else _LARGEST_IN_LOOPS
        if stake == math.inf and self.kind == "call" and not hook.compiles_anywhere:
            # A forced tier takes arrays of every size for large, where there is no loop.
            parts = trees.own_nodes(self.body)
            if not any(isinstance(x, (ast.For, ast.While, *trees.COMPREHENSIONS)) for x in parts):
                self._knowledge.largest = 0
        least = _BRIEFEST / 3 if self.kind == "call" else _BRIEFEST
        patience = _LONGEST if is_promised else min(max(stake, least), _LONGEST)
        self._knowledge.deadline = time.thread_time() + patience
        try:
            state = self._translated(roots)
        except OutOfPatience:
            if patience == _LONGEST:
                raise Refused("it is too large to compile quickly") from None
            self.least_stake = 4 * patience
            return False
        own_pace = hook.spent / max(hook.calls if self.kind in ("call", "tail") else hook.turns, 1)
        saving = self._saving(state, own_pace)
        if (cost := _cost_of(state.block)) > _LONGEST:
            raise Refused("it is too large to compile quickly")
        cost *= _WITH_DERIVATIVES if state.marks_derivatives else 1
        if hook.turns and not is_promised:
            self.pace = hook.gross / hook.turns
            turns = hook.turns / hook.starts if self.kind == "loop" and hook.starts > 1 else None
            is_brief = self.kind != "loop" or turns is not None
            entering = _COST_OF_AN_ENTRY + _AN_INPUT * len(state.inputs.steps)
            if is_brief and saving * (turns or 1) < entering * _slowness(state):
                raise Refused("it does too little each time to repay entering compiled code")
            if self.kind == "call" and self._may_leave and self._gets_through:
                cost *= (
                    _CAUTION  # more often than not, such a function turns out to leave every time
                )
            share = min(1.0, saving / max(own_pace, 1e-9))
            is_slight = share < (_LEAST_SHARE if self._gets_through else _LEAST_SHARE_WITH_EXITS)
            if is_slight and hook.spent > _WELL_TIMED:
                raise Refused("nearly all of its time is in calls that compiling cannot speed up")
            if is_slight or stake * share < cost / 8:
                self.least_stake = 2 * max(stake, _WELL_TIMED) if is_slight else cost / share
                return False
        self.least_stake = 0
        self.variants = [self._variant(state, roots[LEVEL], hook.compiles_anywhere), *self.variants]
        self.compilations += 1
        runtime.counts["compilations"] += 1
        self.entries = self.exits = self.turns = 0
        self.seconds, self.next_review = 0, _FIRST_REVIEW
        return True

    def _translated(self, roots: tuple[Any, ...]) -> State:
        assert self.scope is not None
        history = self._knowledge.history
        before = dict(history.seen), set(history.varying)
        state = translate(self.kind, self.scope, self.body, roots, self._knowledge)
        if not history.has_varied and any(
            type(before[0].get(x)) is int for x in history.varying - before[1]
        ):
            history.has_varied = True
            return self._translated(roots)
        optimize(state, state.block, state.inputs.overlaps)
        if state.marks_derivatives and (lessons := _derivatives.lessons_from(state)):
            self._knowledge.lessons |= lessons
            return self._translated(roots)
        return state

    def _variant(self, state: State, level: Any, compiles_anywhere: bool) -> Variant:
        inputs, body, variant = state.inputs, state.block, Variant()
        if any(value.dtype == HALF for value in walk(body)) and not _machine.converts_halves():
            raise Refused("this processor has no instructions for float16")
        holders, overlaps = len(inputs.samples), inputs.overlaps
        if level is not None:
            variant.derivation = _derivatives.differentiate(state, level)
            holders, overlaps = 2 * holders, _derivatives.with_shadows(overlaps)
        finish(state, body, overlaps, self._knowledge.lessons if level is None else None)
        module = lower([*state.prologue, *body], overlaps)
        variant.code = _machine.load(module.text, optimizes=True)
        variant.address, variant.presets = variant.code.address, {}
        variant.exits = tuple(_exits(state, module.checks, compiles_anywhere, level is not None))
        variant.inputs, variant.requests = tuple(inputs.steps), tuple(state.requests)
        variant.arrays = tuple(inputs.arrays)
        variant.written = tuple(state.written.intersection(inputs.arrays))
        shadowed = variant.derivation.shadowed if variant.derivation else ()
        variant.apart = tuple(_apart(state, shadowed))
        constants = [
            state.most_constants,
            *[len(exit.handover.constants) for exit, *_ in module.checks],
        ]
        variant.sizes = inputs.words, max(module.most_outputs, *constants), holders
        inputs.forget_samples()
        vars(state).clear()
        return variant

    def _saving(self, state: State, pace: float) -> float:
        """Roughly, in seconds for an iteration or a call. Refuses a region that would save none."""
        exits = [value.detail for value in walk(state.block) if value.op == "leave"]
        reasons = [check for check in exits if isinstance(check.lesson, Reason)]
        gets_through = (
            state.comes_round if self.kind == "loop" else any(not x.exit.points for x in exits)
        )
        slowness = _slowness(state)
        self._gets_through, self._may_leave = gets_through or not reasons, bool(reasons)
        if self._gets_through:
            return 2 * slowness * state.saving  # the estimate errs low for NumPy's slower functions
        # Python takes over every time. Loops have regions of their own, so only the rest counts.
        after = [x for x in reasons[-1].exit.points[0].positions[-1:] if type(x) is tuple]
        rest = [
            node for block in after for node in block if not isinstance(node, ast.For | ast.While)
        ]
        has_comprehension = any(isinstance(x, trees.COMPREHENSIONS) for x in trees.own_nodes(rest))
        saving, count = state.saving_outside_loops, trees.count_operations(rest)
        if count >= _FEWEST_IN_A_TAIL and (self.kind == "loop" or has_comprehension):
            # Its types are not known yet, so it is taken to have its share of the time.
            saving += max(
                pace * count / trees.count_operations(self.body) / 2, _AN_OPERATION * count
            )
        if saving < _COST_OF_AN_EXIT:
            raise Refused(reasons[-1].lesson.text, reasons[-1].lesson.line)
        return slowness * saving

    def learn(self, variant: Variant, departure: Departure) -> None:
        self.departures[departure] += 1
        lesson = departure.lesson
        if isinstance(lesson, Mute):
            if self.departures[departure] % WARNINGS_TO_GIVE == 0:
                variant.mute(lesson.word)
        elif not (
            lesson is None or isinstance(lesson, Reason) or lesson in self._knowledge.lessons
        ):
            self._knowledge.lessons.add(lesson)
            self.variants = [other for other in self.variants if other is not variant]
            self.is_outdated = True

    def review(self) -> None:
        """Entering and leaving take some microseconds, which little work does not win back."""
        self.next_review = 2 * self.seconds
        is_bitty = (
            self.kind != "loop"
            or 4 * self.exits > self.entries
            or self.seconds < _BRIEF * self.entries
        )
        # A backward pass is not timed, and has a dear node for each entry.
        is_reverse = any(x.derivation and x.derivation.is_reverse for x in self.variants)
        seconds = self.seconds + is_reverse * _COST_OF_A_PULL * self.entries
        if self.pace and is_bitty and self.entries >= 16 and seconds > self.pace * self.turns:
            runtime.owe(_INTEREST * self._cost)
            for (lesson, line), _ in self.departures.most_common(1) if self.exits else ():
                return self.refuse(
                    f"compiled code left too often to be faster: {why(lesson)}", line
                )
            self.refuse("compiled code was no faster")


def _slowness(state: State) -> int:
    return _UNDER_A_TRANSFORM if state.marks_derivatives else 1


def _cost_of(body: Block) -> float:
    """Roughly LLVM's seconds, which grow with the square of the checks and integer divisions."""
    ops = Counter(value.op for value in walk(body))
    hard = ops["guard"] + 2 * (ops["quotient"] + ops["rest"])
    return _SECONDS_PER_INSTRUCTION * ops.total() + (hard / 1500) ** 2


def why(lesson: Hashable) -> str:
    if isinstance(lesson, Reason):
        return lesson.text
    if isinstance(lesson, Mute):
        return "NumPy warns of an overflow or a division by zero"
    return (
        "an error, a big integer or an unexpected type" if lesson is None else "a guess was wrong"
    )


def _exits(
    state: State, checks: Iterable[Any], compiles_anywhere: bool, is_routed: bool
) -> Iterator[Any]:
    resumptions = functools.cache(lambda exit: Resumption(exit, compiles_anywhere, is_routed))
    for exit, lesson, way in checks:
        is_noted = lesson != YIELD and (exit.points or exit.outcome == runtime.STALLED)
        departure = Departure(lesson, lesson.line if isinstance(lesson, Reason) else exit.where)
        yield runtime.Exit(
            exit.outcome,
            exit.handover.built,
            exit.writes(state.inputs.holders),
            resumptions(exit) if exit.points or exit.lines else None,
            departure if is_noted else None,
            exit.derived,
            exit.flags,
            way,
        )


def _apart(state: State, shadowed: Iterable[int]) -> list[tuple[int, int]]:
    """The inputs that compiled code takes for different memory, where that matters."""
    inputs, samples = state.inputs, state.inputs.samples
    pairs = [x for x in itertools.combinations(inputs.arrays, 2) if x not in inputs.overlaps]
    objects = itertools.combinations(inputs.objects, 2)
    pairs += [(a, b) for a, b in objects if type(samples[a]) is type(samples[b])]
    # Objects may keep their attributes in one dictionary, which may be an input too.
    owners: defaultdict[str, set[int]] = defaultdict(set)
    for holder, read, name in inputs.loaded:
        if read in _ATTRIBUTE_READERS and holder in inputs.objects:
            owners[name].add(holder)
    every = sorted(set().union(*owners.values()))
    others = {pair for each in owners.values() for pair in itertools.combinations(sorted(each), 2)}
    pairs += sorted(others.union(itertools.product(state.dictionaries, every)).difference(pairs))
    matters = state.written.union(state.compared, shadowed)
    pairs = [pair for pair in pairs if not matters.isdisjoint(pair)]
    if any(b in every and runtime.share_attributes(samples[a], samples[b]) for a, b in pairs):
        raise Refused("it reaches an object's attributes in two ways")
    return pairs


def region_for(hook: str, source: Scope | FrameType, takes_one_turn: bool) -> Region:
    """Every hook for the same statements gets the same one."""
    _, kind, line, column, code = hook.split()
    kind = "turn" if takes_one_turn else kind
    if isinstance(source, Scope):
        scope: Scope | None = source
    else:
        is_apart = source.f_code.co_name == "<module>" and source.f_locals is not source.f_globals
        scope = None if is_apart else scope_of(source.f_code, source.f_globals)
    place = int(line), int(column)
    if scope is None:
        return Region(kind, None, [], (source.f_code.co_filename, place[0]))  # type: ignore[arg-type, union-attr]
    if (key := (kind, code, *place)) not in scope.regions:
        there = [node for node in scope.statements() if (node.lineno, node.col_offset) == place]
        first = max(
            there, key=lambda node: isinstance(node, ast.For)
        )  # a comprehension has several
        body = (
            scope.body if kind == "call" else scope.tail_from(first) if kind == "tail" else [first]
        )
        where = scope.code.co_filename, scope.node.lineno if kind == "call" else first.lineno
        scope.regions[key] = Region(kind, scope, body, where)  # type: ignore[arg-type]
    return scope.regions[key]  # type: ignore[no-any-return]
