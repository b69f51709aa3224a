"""Where compiled code hands over to Python, and with what."""

from __future__ import annotations

import ast
import copy
import functools
import struct
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from types import MethodType
from typing import Any, NamedTuple

from . import _runtime as runtime
from .ir import POINTER, Value
from .scopes import Scope
from .values import (
    ABSENT,
    NONE,
    Abstract,
    Array,
    Call,
    Constant,
    Method,
    Mixed,
    Number,
    Object,
    Sequence,
    parts_of,
    word_dtype,
)


class Local(NamedTuple):
    """A variable of a function that has no frame, since it was inlined."""

    depth: int
    name: str


class Place(NamedTuple):
    """A cell, a global, an item or an attribute. Python learns of a write to it at an exit."""

    holder: int
    read: Callable[[Any, Any], Any]
    key: Any


def read_last(items: list[Any], key: None) -> Any:
    return items[-1] if items else runtime.MISSING


Variables = dict[Local | Place, Abstract]
_WRITERS: dict[Any, Any] = {
    runtime.read_cell: runtime.write_cell,
    runtime.read_item: dict.__setitem__,
    runtime.read_attribute: setattr,
    read_last: lambda items, key, value: None,  # `append` has put it there
}


class Given(ast.Name):
    """Stands for a value that is already known, in a statement that the compiler has made up."""

    value: Abstract

    @staticmethod
    def of(value: Abstract, where: ast.AST) -> Given:
        node = ast.copy_location(Given("", ast.Load()), where)
        node.value = value
        return node


class Staged(ast.Assign):
    """What is left of an assignment. Only these have `Given` in them."""


class Done(ast.Return):
    """Ends a region's own `while`, whose `else` is left to the real frame."""


class Within(NamedTuple):
    loop: ast.For | ast.While
    steps: Abstract
    """What a `for` has yet to go through; None for a `while`."""
    is_region: bool = False


Position = Within | tuple[ast.stmt, ...]
"""A loop that is under way, or the rest of a block."""


class Point(NamedTuple):
    """How far one function has got."""

    scope: Scope
    function: Object
    is_whole: bool
    """Whether all of the call is compiled, so that its variables have no cells."""
    positions: tuple[Position, ...]
    """From the outside in."""
    statement: ast.stmt | None
    """To be run again, unless it is over."""
    pins: tuple[tuple[ast.expr, Abstract], ...]
    """The parts of it that must not be run again, since there has been an effect."""
    call: ast.expr | None
    """The part that the next point is inside."""


class Line(NamedTuple):
    scope: Scope
    number: int


@dataclass(eq=False)
class Handover:
    """Turns abstract values into the boxes that make Python's objects of them."""

    items: list[Abstract]
    borrows: bool = False
    values: list[Value] = field(default_factory=list)
    """What machine code must put in `outputs`; and the memory that those refer to."""
    constants: list[bytes] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._places: dict[Value, int] = {}
        self._boxes: dict[Abstract, runtime.Box] = {}
        self._memory: list[Value] = []
        boxes = tuple(map(self._box, self.items))
        self.built = runtime.Handover(boxes, b"".join(reversed(self.constants)))
        self.values += self._memory

    def _place(self, value: Value) -> int:
        if value not in self._places:
            if value.known is None:
                self._places[value] = len(self.values)
                self.values.append(value)
            else:
                code = {"f": "d", "i": "q", "u": "Q"}[word_dtype(value.dtype).kind]
                self.constants.append(struct.pack(code, value.known))
                self._places[value] = -len(self.constants)
        return self._places[value]

    def _box(self, value: Abstract) -> runtime.Box:
        if value not in self._boxes:
            self._boxes[value] = self._new_box(value)
        return self._boxes[value]

    def _call(self, function: Callable[..., Any], items: Iterable[Abstract]) -> runtime.Box:
        return runtime.CallBox(function, tuple(map(self._box, items)))

    def _new_box(self, value: Abstract) -> runtime.Box:
        match value:
            case Number(element, _, tag):
                storage = "c" if element.dtype.kind == "c" else word_dtype(element.dtype).kind
                return runtime.NumberBox(storage, *map(self._place, (tag, *parts_of(element))))
            case Array():
                assert value.base.dtype == POINTER
                self._memory.append(value.base)
                about = value.holder, value.is_whole, value.is_ours, value.offset
                places = tuple(map(self._place, (*about, *value.shape, *value.strides)))
                return runtime.ArrayBox(value.dtype, places, self.borrows, value.is_read_only)
            case Sequence(items, kind):
                return self._call(_maker(kind), items)
            case Call(function, items):
                return self._call(function, items)
            case Method(receiver, str(name)):
                return self._call(getattr, [receiver, Constant(name)])
            case Method(receiver, function):
                return self._call(MethodType, [function, receiver])
            case Mixed(options, tag):
                return runtime.MixedBox(self._place(tag), tuple(map(self._box, options)))
            case Object(holder):
                return runtime.HeldBox(holder)
        return runtime.Box(runtime.MISSING if value is ABSENT else value.value)


@functools.cache
def _maker(kind: Any) -> Callable[..., Any]:
    return (
        (lambda *items: list(items)) if kind is list else lambda *items: tuple.__new__(kind, items)
    )


@dataclass(eq=False)
class Exit:
    """A way out. With `points`, Python takes up from there; with `lines`, it raises an error."""

    outcome: int
    variables: Mapping[Local | Place, Abstract]
    position: Number
    where: Line
    result: Abstract = NONE
    points: tuple[Point, ...] = ()
    lines: tuple[Line, ...] = ()
    derived: Mapping[int, int] = field(default_factory=dict)
    """Which of its values carry derivatives, and in forward mode where their tangents are."""
    flags: Mapping[int, int] = field(default_factory=dict)
    """For those that have one only on some paths, where to find whether they have now."""

    @functools.cached_property
    def places(self) -> list[Place]:
        return [place for place in self.variables if isinstance(place, Place)]

    def writes(self, holders: Mapping[Any, int]) -> tuple[Any, ...]:
        """For each place: its writer, owner and key, and the holder of its old value, if any."""
        return tuple((_WRITERS[x.read], x.holder, x.key, holders.get(x, 0)) for x in self.places)

    def locals_at(self, depth: int) -> dict[str, Abstract]:
        items = self.variables.items()
        return {key.name: x for key, x in items if isinstance(key, Local) and key.depth == depth}

    @staticmethod
    def known_at(point: Point) -> dict[Any, Abstract]:
        """The values that stand for nodes, and for what each loop has yet to go through."""
        known: dict[Any, Abstract] = dict(point.pins)
        for position in (*point.positions, (point.statement,)):
            if isinstance(position, Within):
                known |= {} if position.steps is None else {position.loop: position.steps}
                continue
            staged = [part for x in position if isinstance(x, Staged) for part in ast.walk(x)]
            known |= {part: part.value for part in staged if isinstance(part, Given)}
        return known

    @functools.cached_property
    def handover(self) -> Handover:
        frames = [
            Sequence((x.function, *self.locals_at(depth).values(), *self.known_at(x).values()))
            for depth, x in enumerate(self.points)
        ]
        result = Sequence(tuple(frames)) if frames else self.result
        return Handover([self.position, result, *[self.variables[x] for x in self.places]])

    @functools.cached_property
    def values(self) -> list[Value]:
        return self.handover.values

    def giving(self, values: list[Value], derived: Mapping[int, int]) -> Exit:
        """The same way out, with other IR values that stand for its own."""
        other = copy.copy(self)
        other.handover, other.values, other.derived = self.handover, values, derived
        return other
