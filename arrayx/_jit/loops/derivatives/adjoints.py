"""The backward kernel, which takes the region's instructions from last to first.

    load      adds its adjoint to the element's
    store     moves the element's adjoint to the value, and leaves zero
    get, set  do the same for a slot

So a buffer's adjoint is all zeros again by the time that the buffer is reused.
"""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from arrayx_backends.cpu.fused import machine

from .. import _runtime as runtime
from ..builder import Builder
from ..ir import FLOAT, INT, POINTER, Block, Check, Slot, Value, itself
from ..lowering import lower
from ..passes import finish
from ..passes.dead_values import drop_dead_values
from ..passes.flattening import flatten
from .memory import PORTS, TABLE, TAPE, shadow_of, with_shadows
from .splitting import Pass, Splitter
from .tape import Note, Recording
from .ways import BY_THE_END


class Backward:
    """Gives the address of the kernel for a run that left by some way.

    One kernel serves all the usual exits. A check that has failed gets its own. Only a *careful*
    one keeps a zero adjoint zero against an infinite slope; the others give NaN there.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording, self._usual = recording, recording.ways.usual_exits()
        self._kernels: dict[tuple[frozenset[int], bool], machine.Code] = {}

    def __call__(self, way: int, is_careful: bool) -> int:
        key = self._usual if way in self._usual else frozenset([way]), is_careful
        if key not in self._kernels:  # another thread may be running the one that it has just made
            self._kernels.setdefault(key, runtime.alone(lambda: self._compiled(*key)))
        return self._kernels[key].address

    def _compiled(self, exits: frozenset[int], is_careful: bool) -> machine.Code:
        self._recording.restore()
        builder, overlaps = Builder(), with_shadows(self._recording.overlaps)
        _Reversal(builder, self._recording, exits, is_careful).run()
        flatten(builder.block)
        drop_dead_values(builder.block)
        finish(builder, builder.block, overlaps, None)
        return machine.load(lower(builder.block, overlaps).text, optimizes=True)


class _End:
    """The backward kernel hands nothing over."""

    values: Sequence[Value] = ()


_END = Check(_End())  # type: ignore[arg-type]
_WHOLE = Pass(None, True, False)


@dataclass(eq=False)
class _Stretch:
    """The reversal of some instructions, of which all have run if any has."""

    head: Block
    """Where their values are found again."""
    known: dict[Any, Value] = field(default_factory=dict)
    adjoints: dict[Value, Value] = field(default_factory=dict)
    slots: dict[Value, Slot] = field(default_factory=dict)
    """For what inner blocks add to those."""


class _Reversal:
    def __init__(
        self, builder: Builder, recording: Recording, exits: frozenset[int], is_careful: bool
    ) -> None:
        self.b, self.recording, self.exits, self.is_careful = builder, recording, exits, is_careful
        self.splitter = Splitter(recording)
        self.homes: dict[Value, _Stretch] = {}
        self.stretch = _Stretch([])
        self.slots: defaultdict[Slot, Slot] = defaultdict(lambda: Slot(FLOAT, 0, 0))
        self.totals: dict[Slot, Value] = {}
        """The adjoints of the sums that the present array's loop adds to."""
        self.present = _WHOLE
        """The pass through that loop."""

    def run(self) -> None:
        recording, body = self.recording, self.recording.body
        last = max(k for k, value in enumerate(body) if self.ways_out_of(value))
        root = {recording.root.address: self.word(runtime.CHUNK, POINTER)}
        self.reverse(body[: last + 1], self.word(runtime.WAY), root)
        self.b.emit("leave", detail=_END)

    def word(self, position: int, dtype: Any = INT) -> Value:
        return self.b.emit("word", dtype=dtype, detail=position)

    # The values of the forward pass

    def found(self, home: Value, key: Any, find: Callable[[], Value]) -> Value:
        """It is found once, as the reversal of the stretch with `home` in it begins."""
        stretch = self.homes[home]
        if key not in stretch.known:
            with self.b.elsewhere(stretch.head):
                stretch.known[key] = find()
        return stretch.known[key]

    def primal(self, value: Value) -> Value:
        if (value := itself(value)).op == "constant":
            return self.b.constant(value.known, value.dtype)
        return self.found(value, value, lambda: self.again(value))

    def again(self, value: Value) -> Value:
        b, recording = self.b, self.recording
        if value in recording.tables:
            return self.saved(value).within(value.low, value.high)
        if value.dtype == POINTER:
            position = [memory.base for memory in recording.reread].index(value)
            return self.word(runtime.FIRST_SAVED + position, POINTER)
        args = list(map(self.primal, value.args))
        if value.op == "load":
            return b.emit("load", *args, dtype=value.dtype, detail=value.detail)
        made = b.term(value.op, value.dtype, *args, detail=value.detail)
        return made.within(value.low, value.high)

    def saved(self, key: Value | Note) -> Value:
        table = self.recording.tables[key]
        place = table.place(key, self.b, self.primal)
        return self.b.emit("load", *place, dtype=table.columns[key], detail=TAPE)

    def shadow(self, access: Value) -> tuple[Value, Value]:
        """Where the adjoint of its element is."""
        b, (pointer, offset) = self.b, access.args[:2]

        def find() -> Value:
            if pointer.op == "reserve":
                b.emit("clear", base := b.emit("reserve", dtype=POINTER, detail=pointer.detail))
                return base
            table, number = self.word(runtime.ADJOINTS, POINTER), self.primal(block)
            return b.emit("load", table, number * 8, dtype=POINTER, detail=TABLE)

        block = self.recording.blocks[pointer]
        home = pointer if block.known is not None else block
        return self.found(home, ("shadow", pointer), find), self.primal(offset)

    # Adjoints

    def add(self, value: Value, term: Value | None) -> None:
        if term is None or value not in self.recording.useful:
            return
        if not self.splitter.concerns(self.present, value):
            return
        b, home = self.b, self.homes[value]
        if home is self.stretch:
            earlier, term = home.adjoints.get(value), term.cast(value.dtype)
            home.adjoints[value] = term if earlier is None else self.plus(earlier, term)
            return
        if value not in home.slots:
            with b.elsewhere(home.head):
                home.slots[value] = b.slot(b.constant(0, FLOAT))
        self.accumulate(home.slots[value], term)

    def plus(self, one: Value, other: Value) -> Value:
        return self.b.term("relaxed", one.dtype, one, other, detail="add")

    def accumulate(self, slot: Slot, term: Value) -> None:
        b = self.b
        b.set(slot, b.term("accumulate", FLOAT, b.get(slot), term.cast(FLOAT), detail="add"))

    def adjoint(self, value: Value) -> Value | None:
        own, slot = self.stretch.adjoints.get(value), self.stretch.slots.get(value)
        if slot is None:
            return own
        inner = self.b.get(slot).cast(value.dtype)
        return inner if own is None else self.plus(own, inner)

    def add_to_memory(self, place: tuple[Value, Value], term: Value, access: Any) -> None:
        old = self.b.emit("load", *place, dtype=term.dtype, detail=access)
        total = self.b.term("accumulate", term.dtype, old, term, detail="add")
        self.b.emit("store", *place, total, detail=access)

    def port(self, number: Value) -> tuple[Value, Value]:
        return self.word(runtime.PORTS, POINTER), number * 8

    def take_from_ports(self, first: Value, handed: Sequence[Value]) -> None:
        for place in self.recording.activity.places_in(handed):
            term = self.b.emit("load", *self.port(first + place), dtype=FLOAT, detail=PORTS)
            self.add(handed[place], term)

    # Instructions

    def ways_out_of(self, value: Value) -> list[int]:
        """Those that this kernel allows for."""
        ways = self.recording.ways
        numbers = [(ways.numbers[way], way.op) for way in ways.out_of.get(value, ())]
        return [number for number, op in numbers if op == "jump" or number in self.exits]

    def reverse(self, block: Block, way: Value, known: dict[Value, Value] | None = None) -> None:
        """`way` is how the block was left, and `known` has the values that it begins with."""
        b, outer = self.b, self.stretch
        count = next((k for k, value in enumerate(block, 1) if self.ways_out_of(value)), len(block))
        self.stretch = _Stretch(b.nest("sequence").blocks[0], known or {})
        self.homes |= dict.fromkeys([*block[:count], *self.stretch.known], self.stretch)
        if not self.recording.matters.isdisjoint(rest := block[count:]):
            b.when(way > self.ways_out_of(block[count - 1])[-1], lambda: self.reverse(rest, way))
        for value in reversed(block[:count]):
            if value in self.recording.matters:
                self.step(value, way)
        self.stretch = outer

    def step(self, value: Value, way: Value) -> None:
        b, bodies = self.b, value.blocks
        if isinstance(check := value.detail, Check):
            if check.way in self.exits:
                first = self.word(runtime.PORT)
                self.when(way.equals(check.way), self.take_from_ports, first, check.exit.values)
        elif value.op in ("call", "list_store"):
            handed = value.args if value.op == "call" else value.args[4:]
            self.take_from_ports(self.primal(self.recording.ports[value]), handed)
        elif value.op == "if":
            paths = [functools.partial(self.reverse, body, way) for body in bodies]
            b.when(self.primal(value.args[0]), *paths)
        elif value.op == "block":
            self.reverse_inside(bodies[0], self.way_within(value, way, b.truth(True)))
        elif value.op in ("for", "loop"):
            self.reverse_loop(value, way)
        elif value.op == "store":
            self.reverse_store(value)
        elif value.op == "set":
            self.reverse_set(value)
        elif (g := self.adjoint(value)) is not None:
            self.pass_on(value, g)

    def when(self, condition: Value, work: Callable[..., None], *args: Any) -> None:
        outer, self.stretch = self.stretch, _Stretch([])
        self.b.when(condition, lambda: work(*args))
        self.stretch = outer

    def reverse_inside(self, block: Block, way: Value) -> None:
        with self.b.inside(self.b.nest("sequence").blocks[0]):
            self.reverse(block, way)

    def reverse_store(self, value: Value) -> None:
        b, activity, given = self.b, self.recording.activity, value.args[2]
        if activity.has_shadow(value) and activity.carries(value):
            place, access = self.shadow(value), shadow_of(value)
            self.add(given, b.emit("load", *place, dtype=given.dtype, detail=access))
            if self.present.is_last:
                b.emit("store", *place, b.constant(0, given.dtype), detail=access)
        if self.present.is_last and value in self.recording.logged:
            old = self.saved(Note(value, "overwritten"))
            b.emit("store", *map(self.primal, value.args[:2]), old, detail=value.detail)

    def reverse_set(self, value: Value) -> None:
        b, slot = self.b, self.slots[value.detail]
        if term := self.splitter.sums.get(value):  # the slot's adjoint stays as it is
            self.add(term, self.totals.get(value.detail) or b.get(slot))
        else:
            self.add(value.args[0], b.get(slot))
            b.set(slot, b.constant(0, FLOAT))

    def pass_on(self, value: Value, g: Value) -> None:
        if value.op == "get":
            self.accumulate(self.slots[value.detail], g)
        elif value.op == "received":
            self.add_to_memory(self.port(self.primal(value.args[1]).cast(INT)), g, PORTS)
        elif value.op == "load":
            if self.present.has(value):
                self.add_to_memory(self.shadow(value), g, shadow_of(value))
        else:
            for source, slope in self.recording.slopes[value]:
                if self.splitter.concerns(self.present, source):
                    self.add(source, slope.times(g, self.primal, self.is_careful))

    def way_within(self, label: Value, way: Value, is_last: Value) -> Value:
        """How a block, or an iteration of a loop, was left. `way` is for the block outside."""
        key = Note(label, "way")
        own = self.saved(key) if key in self.recording.tables else self.b.constant(BY_THE_END)
        if not (ways := self.ways_out_of(label)):
            return own
        return own.where(is_last & (way >= ways[0]) & (way <= ways[-1]), way)

    # Loops

    def reverse_loop(self, loop: Value, way: Value) -> None:
        if (totals := self.splitter.totals(loop)) is None:
            return self.count_down(loop, way)
        b, outer = self.b, (self.totals, self.present)
        self.totals = {slot: b.get(self.slots[slot]) for slot in totals} | self.totals
        for present in self.splitter.passes(loop, self.present):
            self.present = present
            backward = b.counted(self.primal(loop.args[0]))
            backward.detail.is_independent = self.present.is_independent
            with b.inside(backward.blocks[0]):
                self.reverse_turn(loop, backward.detail.index, way, b.truth(False), {})
        self.totals, self.present = outer

    def count_down(self, loop: Value, way: Value) -> None:
        b, table = self.b, self.recording.linked.get(loop)
        may_stop = loop.op == "loop" or self.ways_out_of(loop)
        turns = self.saved(Note(loop, "turns")) if may_stop else self.primal(loop.args[0])
        row = table and b.slot(self.saved(Note(loop, "last row")))
        backward = b.counted(turns)
        with b.inside(backward.blocks[0]):
            if any(value.op == "poll" for value in loop.blocks[0]):
                b.emit("poll", detail=_END)
            known = {}
            if table and row:
                known[table.address] = b.get(row)
                place = table.place(Note(loop, "row before"), b, known.__getitem__)
                b.set(row, b.emit("load", *place, dtype=POINTER, detail=TAPE))
            done = backward.detail.index
            self.reverse_turn(loop, turns - 1 - done, way, done.equals(0), known)

    def reverse_turn(
        self, loop: Value, index: Value, way: Value, is_last: Value, known: dict[Value, Value]
    ) -> None:
        if loop.op == "for":
            known[loop.detail.index] = index.within(0, loop.detail.index.high)
        self.homes |= dict.fromkeys(known, _Stretch([], known))
        self.reverse(loop.blocks[0], self.way_within(loop, way, is_last), known)
