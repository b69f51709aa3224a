"""Where the translation of a region has got to, and how compiled code leaves from there.

Compiled code never raises. A statement makes its checks before its writes, and if one fails,
Python runs that statement again. Once a statement has had an effect, as through a helper that
writes to its argument, the parts of it that are over are *pinned*: Python gets their values.
"""

from __future__ import annotations

import ast
import contextlib
import math
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...instructions import DType
from .. import _runtime as runtime
from ..builder import Builder
from ..exits import Exit, Line, Local, Place, Point, Position, Variables
from ..ir import BOOL, LONGEST, Check, Slot, Value, may_overlap
from ..scopes import Scope
from ..values import (
    ABSENT,
    ARRAYS,
    Abstract,
    Array,
    Element,
    Expression,
    Masked,
    Number,
    Object,
    Sequence,
    from_parts,
    real_dtype,
    size_of,
)
from .inputs import History, Inputs

LEVEL = 4
"""The root that has the transform which is differentiating the region, or None."""
USUAL_LENGTH = 1000
"""For estimates, of an array or a loop that may be any length."""


class Refused(Exception):
    """The whole region stays in Python. Its arguments are why, and perhaps the `Line` at fault."""


class Unreachable(Exception):
    """Every path through an expression has left for Python."""


class OutOfPatience(Exception):
    """The translation has taken longer than it is worth."""


class Restart(Exception):
    """Something has been learnt that the translation should have begun with."""


class Mute(NamedTuple):
    """The lesson of a check that only a warning needs: setting this word turns it off."""

    word: int


class Reason(NamedTuple):
    """The lesson of an exit that is always taken."""

    line: Line
    text: str


class LibraryCall(NamedTuple):
    lesson: Hashable
    """Has Python run its statement, where derivatives can pass through it."""
    origins: frozenset[int] = frozenset()
    """Of the arrays among its arguments."""
    keeper: int = 0
    """The holder of the list that it puts them in, if that is all it does."""


@dataclass
class Knowledge:
    """What a region has learnt from running."""

    history: History = field(default_factory=History)
    lessons: set[Hashable] = field(default_factory=set)
    first_types: dict[str, type] = field(default_factory=dict)
    deadline: float = math.inf
    """By `time.thread_time`."""
    largest: int | None = None
    """The size from which arrays are better left to the fuser."""


@dataclass(eq=False)
class Edge:
    """A jump, with a place before it for what the join needs."""

    block: list[Value]
    variables: Variables
    result: Abstract
    exit: Exit


@dataclass(eq=False)
class Target:
    label: Value
    edges: list[Edge] = field(default_factory=list)
    result: Abstract = None


@dataclass(eq=False)
class Frame:
    scope: Scope
    function: Any
    """An `Object`; or for one of arrayx's own, which Python never resumes, the function itself."""
    depth: int
    is_whole: bool
    node: Any = None
    """What is being translated."""
    positions: tuple[Position, ...] = ()
    statement: ast.stmt | None = None
    pending: list[tuple[ast.expr, Abstract]] = field(default_factory=list)
    """The operands that the statement has computed, and not yet used."""
    pins: dict[ast.expr, Abstract] = field(default_factory=dict)
    has_effects: bool = False
    returned: Target | None = None
    loops: list[tuple[Target | None, Target]] = field(default_factory=list)
    """Where `break` and `continue` go."""

    @property
    def is_users(self) -> bool:
        return type(self.function) is Object


class State(Builder):
    inline: Callable[..., Abstract]
    """Translates a call of a Python function."""

    def __init__(self, roots: tuple[Any, ...], knowledge: Knowledge) -> None:
        super().__init__()
        self.marks_derivatives, self.mode = roots[LEVEL] is not None, type(roots[LEVEL])
        self.knowledge, self.inputs = knowledge, Inputs(self, roots, knowledge.history)
        self.requests: list[runtime.Request] = []
        self.library_calls: dict[Value, LibraryCall] = {}
        """By the `call`, and by the address of each array that it gives."""
        self.most_constants = 0
        """That any of those hands over."""
        self.buffers: dict[tuple[int, int], int] = {}
        self.written: set[int] = set()
        """The holders of what may be changed."""
        self.compared: set[int] = set()
        """Those of the objects that `is` has told apart."""
        self.dictionaries: set[int] = set()
        """Those of the dictionaries that are subscripted."""
        self.assigned: set[Hashable] = set()
        self.taken_apart: set[int] = set()
        """The holders of the lists whose items are read at entry."""
        self.lists: dict[Hashable, Object] = {}
        """Those that compiled code makes or takes, by where it does."""
        self.rows: set[int] = set()
        """The holders of those among them that it takes from a list of lists."""
        self.peeled: set[Hashable] = set()
        """The loops whose first iteration is translated apart."""
        self.samples: dict[Hashable, Any] = {}
        """What library calls gave for made-up arguments."""
        self._mutes: dict[Any, tuple[Mute, Value]] = {}
        self.start_again()

    def start_again(self) -> None:
        """With the inputs that have been read so far."""
        self.rewind((0, 0))
        self.frames: list[Frame] = []
        self.variables: Variables = {}
        """Those that compiled code has set."""
        self.is_reachable = True
        self.position = self.constant(0)
        """How many iterations of the region's own loop have begun."""
        self.comes_round = False
        """Whether it has a path from one to the next."""
        self.saving = self.saving_outside_loops = 0.0
        """Roughly the seconds that Python would take over what has been translated."""
        self.repeats = 1
        self.targets: list[Target] = []
        self.carried: list[list[Array]] = []
        """For each loop that is under way, the arrays that were live at its head."""
        self.back_edges: dict[Hashable, dict[Any, list[Abstract]]] = {}
        self.unrolling: tuple[int, ...] = ()
        self.allocations = self.effects = self.stores = 0
        self.frozen: list[int] = []
        """The holders of the lists that a loop is stepping through."""
        self._doubts: list[dict[Hashable, Slot]] = []
        self._latest: Exit | None = None

    @property
    def frame(self) -> Frame:
        return self.frames[-1]

    @property
    def line(self) -> Line:
        frame = next(frame for frame in reversed(self.frames) if frame.is_users)
        return Line(frame.scope, frame.node.lineno)

    @contextlib.contextmanager
    def at(self, node: ast.AST) -> Iterator[None]:
        """For what an earlier node put off."""
        outer, self.frame.node = self.frame.node, node
        yield
        self.frame.node = outer

    def unknown(self, dtype: DType) -> Element:
        real = real_dtype(dtype)
        return from_parts(Value(self, "unknown", real) for _ in range(1 + (dtype.kind == "c")))

    @property
    def path(self) -> Hashable:
        """Tells apart the places where one node is translated."""
        return self.unrolling, *[frame.node for frame in self.frames]

    def lesson(self, name: str) -> Hashable:
        """By its place in the text, since each translation makes up some nodes anew."""
        node = self.frame.node
        return (
            name,
            self.frame.scope,
            node.lineno,
            node.col_offset,
            node.end_lineno,
            node.end_col_offset,
        )

    def has_learnt(self, name: str) -> bool:
        return self.lesson(name) in self.knowledge.lessons

    def note_saving(self, value: Abstract, passes: float = 1) -> None:
        """Of the operation that gave it. For an array, that is mostly a pass over memory."""
        seconds = 5e-7 if isinstance(self.frame.node, ast.Call) else 1e-7
        if isinstance(value, ARRAYS):
            value = value.whole if isinstance(value, Masked) else value
            size = size_of(value).high if isinstance(value, Expression) else 0
            seconds = 5e-7 + passes * 1e-9 * (size if size < LONGEST >> 8 else USUAL_LENGTH)
        self.saving += seconds * self.repeats
        self.saving_outside_loops += seconds * (self.repeats == 1)

    # Variables

    def value_at_entry(self, key: Local | Place) -> Abstract:
        """ABSENT if it has not been read."""
        return self.inputs.loaded.get(key, ABSENT)  # type: ignore[arg-type]

    def write(self, key: Local | Place, value: Abstract) -> None:
        self.variables[key] = value
        if isinstance(key, Place):
            self.assigned.add(key)
            self.note_store([key.holder])

    def may_overlap(self, one: Array, other: Array) -> bool:
        return may_overlap(one.origins, other.origins, self.inputs.overlaps)

    # Effects

    def note_store(self, holders: Iterable[int]) -> None:
        self.written.update(holders)
        self.stores += self.frame.is_users
        self.note_effect()

    def note_effect(self) -> None:
        """From here on, the callers' statements cannot be run again from their start."""
        if self.frame.is_users:
            self.effects += 1
            for frame in self.frames[:-1]:
                frame.has_effects = True

    def pin(self, value: Abstract) -> None:
        """Keep Python from running the present node again, or the operands before it."""
        self.frame.pins |= {**dict(self.frame.pending), self.frame.node: value}

    # Exits

    def exit_here(self) -> Exit:
        points = []
        for frame in self.frames:
            is_last = frame is self.frame or not self.frames[frame.depth + 1].is_users
            is_last = is_last or not frame.has_effects
            pins = frame.pins if is_last else frame.pins | dict(frame.pending)
            about = frame.scope, frame.function, frame.is_whole, frame.positions, frame.statement
            points.append(Point(*about, tuple(pins.items()), None if is_last else frame.node))
            if is_last:
                break
        variables = {
            key: value
            for key, value in self.variables.items()
            if type(key) is Place or key.depth < len(points)  # type: ignore[union-attr]
        }
        latest = self._latest
        if not (latest and latest.points == tuple(points) and latest.variables == variables):
            latest = self._latest = self.exit_with(runtime.NEXT, variables, points=tuple(points))
        return latest

    def exit_with(self, outcome: int, variables: Variables | None = None, **about: Any) -> Exit:
        variables = dict(self.variables) if variables is None else variables
        return Exit(outcome, variables, Number.of(self.position, int), self.line, **about)

    def exit_with_error(self) -> Exit:
        """For an error that Python has raised already, in a call or a signal's handler."""
        frames = [frame for frame in self.frames if frame.is_users]
        lines = tuple(Line(frame.scope, frame.node.lineno) for frame in frames)
        functions = Sequence(tuple(frame.function for frame in frames))
        return self.exit_with(runtime.RAISED, lines=lines, result=functions)

    def leave(self, exit: Exit, lesson: Hashable = None) -> None:
        self.emit("leave", detail=Check(exit, lesson))
        self.is_reachable = False

    def guard(self, condition: Value, lesson: Hashable = None, exit: Exit | None = None) -> None:
        """Leave unless it holds. Inside `doubting`, that waits until the loop is over."""
        if condition.known == 1 or self.recall(("holds", condition)):
            return
        if self._doubts:
            slot = self._doubts[-1].setdefault(lesson, Slot(BOOL, 0, 1))
            self.set(slot, self.get(slot) & condition)
        else:
            guard = self.emit("guard", condition, detail=Check(exit or self.exit_here(), lesson))
            self.remember(("holds", condition), guard)

    def warn_unless(self, condition: Value, *errors: str) -> None:
        """Leave for NumPy to warn of one of these, unless it has done that here often enough."""
        if condition.known == 1 or self.recall(("holds", condition)):
            return
        if not self.inputs.load(0, operator.getitem, 3).value.isdisjoint(errors):
            if self.frame.statement not in self._mutes:
                with self.elsewhere(self.prologue):
                    word = self.inputs.new_words(1)
                    is_muted = self.inputs.word(word).cast(BOOL)
                    self._mutes[self.frame.statement] = Mute(word), is_muted
            mute, is_muted = self._mutes[self.frame.statement]
            self.guard(condition | is_muted, mute)

    @contextlib.contextmanager
    def doubting(self) -> Iterator[dict[Hashable, Slot]]:
        """Gather the checks in an array's loop, which an exit would keep from being vectorised."""
        start: list[Value] = self.nest("sequence").blocks[0]
        doubts: dict[Hashable, Slot] = {}
        self._doubts.append(doubts)
        try:
            yield doubts
        finally:
            self._doubts.pop()
        for lesson, slot in doubts.items():
            with self.elsewhere(start):
                self.set(slot, self.truth(True))
            self.guard(self.get(slot), lesson)

    def may_fail(self, compute: Callable[[], object]) -> bool:
        """Whether what `compute` emits has a check in it. Nothing is kept."""
        with self.inside([]), self.doubting() as doubts:
            compute()
            may_fail = bool(doubts)
            doubts.clear()
        return may_fail

    # Going back

    def checkpoint(self) -> Callable[[], None]:
        """What takes back everything that is translated from now on.

        Inputs that were read stay, as does all that is only noted to be on the safe side.
        """
        mark, variables, frame = self.mark(), dict(self.variables), self.frame
        edges = [(target, len(target.edges)) for target in self.targets]
        lists: list[list[Any]] = [self.frames, self.targets, self.carried, self.frozen, frame.loops]
        lengths = list(map(len, lists))
        ours = self.allocations, self.position, self.unrolling, self.repeats
        savings = self.saving, self.saving_outside_loops
        frames = frame.node, frame.positions, frame.statement
        pins, pending = dict(frame.pins), list(frame.pending)

        def restore() -> None:
            self.rewind(mark)
            self.variables, self.is_reachable = dict(variables), True
            self.allocations, self.position, self.unrolling, self.repeats = ours
            self.saving, self.saving_outside_loops = savings
            frame.node, frame.positions, frame.statement = frames
            frame.pins, frame.pending = dict(pins), list(pending)
            for target, count in edges:
                del target.edges[count:]
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]

        return restore
