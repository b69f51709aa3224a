"""Making the forward kernel save what the backward one needs, and where that is kept.

Each value has a *column* in a *table*. A nest of loops that run to their ends has a table with a
row for each iteration, allocated before it starts. Any other loop allocates a row as each iteration
begins, linked to the one before. A table's address is saved in turn, in the table outside it.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

from ...instructions import DType
from .. import _runtime as runtime
from ..builder import Builder
from ..context.state import State
from ..exits import Exit
from ..ir import INT, POINTER, Block, Check, Slot, Value, is_pure, walk
from . import saving
from .activity import Activity
from .memory import TAPE, Twins
from .rereading import Memories, Memory
from .scoping import Nesting, is_steady
from .slopes import Slope
from .ways import BY_THE_END, Ways

_VECTOR = 64  # bytes
Primal = Callable[[Value], Value]


class Note(NamedTuple):
    """What is saved about a block or a loop: its "way", its "turns" or its "last row"."""

    about: Value
    what: str


@dataclass(eq=False)
class Table:
    address: Value
    axes: tuple[Value, ...] = ()
    """The loops whose indices number its rows."""
    columns: dict[Value | Note, DType] = field(default_factory=dict)

    @functools.cached_property
    def starts(self) -> dict[Value | Note | None, int]:
        """The bytes of a row before each column; and under None, all of them."""
        keys = sorted(self.columns, key=lambda key: -self.columns[key].itemsize)
        sizes = [self.columns[key].itemsize for key in keys]
        return dict(zip([*keys, None], itertools.accumulate(sizes, initial=0), strict=True))

    def rows(self, builder: Builder, primal: Primal) -> Value:
        counts = [primal(loop.args[0]).at_least(0) for loop in self.axes]
        return functools.reduce(Value.__mul__, counts, builder.constant(1))

    def place(self, key: Value | Note, builder: Builder, primal: Primal) -> tuple[Value, Value]:
        """A base and an offset. Each column is dense, so that loops over it are vectorised."""
        row = builder.constant(0)
        for loop in self.axes:
            row = row * primal(loop.args[0]) + primal(loop.detail.index)
        start = self.rows(builder, primal) * self.starts[key]
        return primal(self.address), start + row * self.columns[key].itemsize


class Recording:
    """Changes the region's body, and keeps what the backward kernels are made from."""

    def __init__(self, state: State, activity: Activity, shadowed: tuple[int, ...]) -> None:
        self._c, self.activity, self.overlaps = state, activity, state.inputs.overlaps
        self.useful, self._shadowed = activity.useful(), shadowed
        self.blocks = Twins(state, activity.pointers(), INT)
        """The number of the block that each pointer is to."""
        self.ports: dict[Value, Value] = {}
        """The first port of each handover to a list."""
        self.slopes: dict[Value, list[tuple[Value, Slope]]] = {}
        self._exit = functools.cache(self._with_places)
        state.amend(state.block, self._prepare)
        self.ways, self.nesting = Ways(state.block), Nesting(state.block)

        self.matters: set[Value] = set()
        """The instructions that the backward pass reverses, and those that they are in."""
        self._note_work(filter(self._has_adjoint_work, walk(state.block)))
        memories = Memories(state, self.nesting)
        saved = self._choose(memories.of, memories.cost)
        self.reread = [x for x in saved if type(x) is Memory]
        """The arrays that it reads again."""
        self.logged = {x for memory in self.reread for x in memory.stores}
        """The stores to those, which it undoes."""
        if self.logged:  # they have needs of their own
            self._note_work(self.logged)
            chosen = set(saved)
            saved = self._choose(
                lambda x: y if (y := memories.of(x)) in chosen else None, lambda _: 0
            )

        self.root = Table(Value(state, "extend", POINTER, detail=_VECTOR))
        self.linked: dict[Value, Table] = {}
        self.tables: dict[Value | Note, Table] = {}
        """That of everything which is saved."""
        self._nests: dict[Value, dict[tuple[Value, ...], Table]] = {}
        self._varies_with = functools.cache(self._find_variation)
        self._lay_out([x for x in saved if type(x) is Value])
        self._write(state.block, None)
        self.body = list(state.block)
        self._parts = {x: (x.args, list(map(list, x.blocks))) for x in walk(state.block)}

    def restore(self) -> None:
        """Put back what the last passes have dropped, once the forward kernel has been written."""
        for value, (args, blocks) in self._parts.items():
            value.args, value.blocks = args, tuple(blocks)
        self._parts.clear()

    def _prepare(self, value: Value) -> None:
        c, activity = self._c, self.activity
        self.blocks.follow(value, self._block_of)
        if isinstance(value.detail, Check):
            value.detail = replace(value.detail, exit=self._exit(value.detail.exit))
        elif value.op in ("call", "list_store") and (places := activity.places_in(value.args)):
            self.ports[value] = c.inputs.word(runtime.PORT)
            if value.op == "call":
                c.requests[value.detail].derived = dict.fromkeys(places)
            else:
                value.args += (c.constant(0),)
        elif value in self.useful and is_pure(value):
            self.slopes[value] = [
                (value.args[k], Slope(c, value, k)) for k in activity.sources(value)
            ]

    def _with_places(self, exit: Exit) -> Exit:
        return exit.giving(exit.values, {x: x for x in self.activity.places_in(exit.values)})

    def _block_of(self, source: Value) -> Value:
        if source.op == "word":
            return self._c.constant(self._shadowed.index(self._c.inputs.bases[source]))
        if source.op == "reserve":
            return source  # the backward kernel has its own
        return self._c.emit("block_in", source.args[0], dtype=INT)

    def _has_adjoint_work(self, value: Value) -> bool:
        if isinstance(value.detail, Check):
            return bool(cast(Exit, value.detail.exit).derived)
        if value.op == "store":
            return self.activity.has_shadow(value) and self.activity.carries(value)
        return (value.detail if value.op == "set" else value) in self.useful or value in self.ports

    def _note_work(self, values: Iterable[Value]) -> None:
        self.matters.update(x for value in values for x in (value, *self.nesting.outside(value)))

    def _needs(self, value: Value) -> list[Value]:
        """What its reversal takes from the forward pass."""
        if value.op in ("load", "store"):
            block = self.blocks.get(value.args[0])
            return [value.args[1], *([block] if block and block.op != "reserve" else [])]
        if value.op in ("if", "for"):
            return [value.args[0]]
        if value.op == "received":
            return [value.args[1]]
        if value in self.ports:
            return [self.ports[value]]
        return [x for _, slope in self.slopes.get(value, ()) for x in slope.needs]

    def _choose(self, memory_of: Callable[[Value], Any], cost: Callable[[Any], int]) -> list[Any]:
        def bytes_for(x: Value | Memory) -> int:
            return x.dtype.itemsize * self.nesting.turns(x) if isinstance(x, Value) else cost(x)

        needed = [
            x for value in walk(self._c.block) if value in self.matters for x in self._needs(value)
        ]
        return saving.choose(needed, memory_of, bytes_for)

    # What is saved

    def _lay_out(self, saved: list[Value]) -> None:
        for value in saved:
            self._add(value, value.dtype, value)
        for value in [x for x in walk(self._c.block) if x in self.matters]:
            if value in self.logged:
                self._add(Note(value, "overwritten"), value.args[2].dtype, value)
            if value in self.ways.jumped_to:
                self._add(Note(value, "way"), INT, value, is_inside=value.op != "block")
            if value.op in ("for", "loop") and not self._runs_out(value):
                self._add(Note(value, "turns"), INT, value)

    def _runs_out(self, loop: Value) -> bool:
        """Whether it always takes all its turns."""
        return loop.op == "for" and not self.ways.out_of[loop]

    def _add(self, key: Value | Note, dtype: DType, at: Value, is_inside: bool = False) -> None:
        """A column for what is known beside the instruction `at`, or in each of its iterations."""
        loops = [at] * is_inside + self.nesting.loops_round(at)
        if not loops:
            table = self.root
        elif self._runs_out(loops[0]):
            table = self._nest_table(key, loops)
        elif (table := self.linked.get(loops[0])) is None:  # type: ignore[assignment]
            table = self.linked[loops[0]] = Table(Value(self._c, "extend", POINTER, detail=8))
            table.columns[Note(loops[0], "row before")] = POINTER
            self._add(Note(loops[0], "last row"), POINTER, loops[0])
        table.columns[key], self.tables[key] = dtype, table

    def _nest_table(self, key: Value | Note, loops: list[Value]) -> Table:
        nest = loops[:1]
        for outer in loops[1:]:
            is_rectangular = not any(outer in self.nesting.outside(loop.args[0]) for loop in nest)
            if not (
                self.nesting.parents[nest[0]] is outer and self._runs_out(outer) and is_rectangular
            ):
                break
            nest.insert(0, outer)
        axes = tuple(x for x in nest if type(key) is Note or x in self._varies_with(key))
        tables = self._nests.setdefault(nest[0], {})
        if axes not in tables:
            tables[axes] = Table(address := Value(self._c, "extend", POINTER, detail=_VECTOR), axes)
            self.nesting.parents[address] = self.nesting.parents[nest[0]]
            self._add(address, POINTER, nest[0])
        return tables[axes]

    def _find_variation(self, value: Value) -> frozenset[Value]:
        """The loops in whose iterations it may differ. A factor of a product has only some."""
        loops = self.nesting.loops_round(value)
        if value.op == "index":
            return frozenset(loops[:1])
        if not (value.op == "load" or is_pure(value)):
            return frozenset(loops)
        changing = [
            loop
            for loop in (loops if value.op == "load" else ())
            if loop.op == "loop" or not is_steady(value, loop, self.overlaps)
        ]
        return frozenset(changing).union(*map(self._varies_with, value.args))

    # Saving it

    def _save(self, key: Value | Note, value: Value | int) -> None:
        if table := self.tables.get(key):
            given = value if isinstance(value, Value) else self._c.constant(value)
            self._c.emit("store", *table.place(key, self._c, lambda x: x), given, detail=TAPE)

    def _allocate(self, table: Table) -> None:
        table.address.args = (table.rows(self._c, lambda x: x) * table.starts[None],)
        self._c.block.append(table.address)
        self._save(table.address, table.address)

    def _write(self, block: Block, outer: Value | None, turns: Slot | None = None) -> None:
        c = self._c
        values, block[:] = list(block), []
        with c.inside(block):
            if outer is None:
                self._allocate(self.root)
            elif outer.op in ("for", "loop"):
                self._begin_turn(outer, turns)
            for value in values:
                for table in self._nests.get(value, {}).values():
                    self._allocate(table)
                if value.op == "block":
                    self._save(Note(value, "way"), BY_THE_END)
                elif value.op == "jump" and value in self.ways.numbers:
                    self._save(Note(value.detail, "way"), self.ways.numbers[value])
                elif value in self.logged:
                    kind = {"dtype": value.args[2].dtype, "detail": value.detail}
                    self._save(Note(value, "overwritten"), c.emit("load", *value.args[:2], **kind))
                self._save(Note(value, "turns"), 0)
                counter = c.slot(c.constant(0)) if value.op == "loop" else None
                block.append(value)
                for inner in value.blocks:
                    self._write(inner, value, counter)
                self._save(value, value)

    def _begin_turn(self, loop: Value, turns: Slot | None) -> None:
        c = self._c
        if turns is not None:
            c.set(turns, c.get(turns) + 1)
        self._save(Note(loop, "turns"), loop.detail.index + 1 if turns is None else c.get(turns))
        if table := self.linked.get(loop):
            self._allocate(table)
            last = Slot(POINTER, 0, 0)
            place = table.place(Note(loop, "row before"), c, lambda x: x)
            c.emit("store", *place, c.get(last), detail=TAPE)
            c.set(last, table.address)
            self._save(Note(loop, "last row"), table.address)
        self._save(Note(loop, "way"), BY_THE_END)
