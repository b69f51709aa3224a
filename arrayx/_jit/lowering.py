"""Pass: describe each cluster as a kernel, in which values that go nowhere else are not stored."""

from __future__ import annotations

import abc
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import numpy

from arrayx_signatures.core.kernel_ir import (
    LONG_ROW,
    PADDING,
    REDUCTIONS,
    FusedKernel,
    Geometry,
    Operand,
    Value,
    computed_as,
    identity,
)

from .expressions import evaluate, first_extreme
from .fusion import Member, Step, Steps, instructions_of
from .instructions import POSITIONS, Block, DType, Instruction, Program, Slot, View
from .loop_nest import LoopNest, Loops
from .terms import Expressions, Term

Nest = TypeVar("Nest", bound=Loops)
MAX_FIXED_STEP = 32
Coordinates = dict[int, int]
"""A position along some of the short axes."""


class Stream(NamedTuple):
    """The elements of a view at one position along the short axes."""

    block: int
    offset: int
    dtype: DType
    strides: tuple[int, ...]
    """As in `Geometry`."""
    is_padded: bool = False
    total: str | None = None

    @property
    def operand(self) -> Operand:
        step = self.strides[-1] // self.dtype.itemsize
        is_fixed = abs(step) <= (0 if self.total else MAX_FIXED_STEP)
        return Operand(self.dtype, step if is_fixed else None, self.is_padded, self.total)


class Lowered(NamedTuple):
    before: list[Instruction]
    kernel: FusedKernel
    geometry: Geometry
    streams: list[Stream]
    slots: list[int]
    after: list[Instruction]
    then: tuple[Lowered, ...] = ()
    """On a GPU, the kernels that combine its partial results."""

    def donors(self) -> tuple[tuple[int, int], ...]:
        """Pairs of a block that is only stored, and one that is only loaded at the same places."""
        if self.geometry.grid:  # its read-only loads need memory that the kernel does not write
            return ()
        places: dict[int, set[tuple[Any, ...]]] = {}
        for stream in self.streams:
            places.setdefault(stream.block, set()).add(stream[1:])
        stored = {self.streams[operand].block for operand, _ in self.kernel.stores}
        loaded = {self.streams[x.detail].block for x in self.kernel.values if x.op == "load"}
        pairs = itertools.product(sorted(stored - loaded), sorted(loaded - stored))
        return tuple(pair for pair in pairs if places[pair[0]] == places[pair[1]])


def needed_after(steps: Sequence[Step], program: Program) -> list[set[int]]:
    """For each step, the blocks whose values matter once it is over."""
    needed, found = program.live_blocks(), []
    for step in reversed(steps):
        found.append(set(needed))
        for instruction in reversed(instructions_of(step)):
            instruction.note_liveness(needed, program.blocks)
    return found[::-1]


def lower(nest: LoopNest, needed: set[int], blocks: list[Block]) -> Lowered:
    """It appends to `blocks` those for the tasks' partial results."""
    return _TaskLowering(nest, blocks).finish(needed)


def stacked(block: int, copies: int, size: int, dtype: DType) -> View:
    return View(block, 0, (copies, size), (size * dtype.itemsize, dtype.itemsize), dtype)


def _in_rows(block: int, copies: int, rows: int, width: int, room: int, dtype: DType) -> View:
    strides = tuple(step * dtype.itemsize for step in (rows * room, room, 1))
    return View(block, 0, (copies, rows, width), strides, dtype)


class Lowering(abc.ABC, Generic[Nest]):
    def __init__(self, nest: Nest, blocks: list[Block]) -> None:
        self.nest, self.blocks, self.first_partial = nest, blocks, len(blocks)
        self.expressions = Expressions()
        self.written: dict[Stream, Term] = {}
        self.uses: dict[tuple[int, int], int] = {}
        self.padded: set[int] = set()
        self.before: list[Instruction] = []
        self.after: list[Instruction] = []
        for member in reversed(nest.cluster.members):
            self._add(member)

    @abc.abstractmethod
    def _add_reduction(self, member: Member) -> None:
        """Store, or accumulate, what `_row_results` gives."""

    def _add(self, member: Member) -> None:
        instruction, out = member.instruction, member.instruction.out
        if instruction.axes:
            self._add_reduction(member)
            return
        # A parameter for each use, so that the kernel is the same when two scalars are equal.
        scalars = {}
        for position, x in enumerate(instruction.inputs):
            if type(x) is Slot:
                use = self.uses.setdefault((id(instruction), position), len(self.uses))
                scalars[position] = self.expressions.term(
                    "scalar", x.dtype, detail=(use, x.position)
                )
        for at in self._positions(member.spanned):
            inputs = [
                (scalars.get(position) or self._read(self._stream(x, member.steps(x), at))).cast(
                    dtype
                )
                for position, (x, dtype) in enumerate(
                    zip(instruction.inputs, instruction.loop, strict=True)
                )
            ]
            result = evaluate(instruction.name, inputs, instruction.exponent)
            self.written[self._stream(out, member.steps(out), at)] = result.cast(out.dtype)

    def _row_results(self, member: Member) -> Iterator[tuple[Coordinates, Term]]:
        """What one row gives to a reduction."""
        name, out, (source,) = member.instruction[:3]

        def combine(*pair: Term) -> Term:
            return evaluate(REDUCTIONS[name], pair)

        for at in self._positions(member.spanned - member.reduced):
            terms = [
                self._read(self._stream(source, member.steps(source), at | further))
                for further in self._positions(member.reduced)
            ]
            if name in POSITIONS:
                result = first_extreme(name, terms, out.dtype)
            else:
                result = functools.reduce(combine, [x.cast(computed_as(out.dtype)) for x in terms])
            yield at, result.apply(name) if self.nest.row in member.reduced else result

    def _positions(self, axes: frozenset[int]) -> Iterator[Coordinates]:
        short = [axis for axis in self.nest.short if axis in axes]
        for position in itertools.product(*[range(self.nest.lengths[axis]) for axis in short]):
            yield dict(zip(short, position, strict=True))

    def _stream(self, view: View, steps: Steps, at: Coordinates, task_stride: int = 0) -> Stream:
        offset = view.offset + sum(steps.get(axis, 0) * index for axis, index in at.items())
        strides = task_stride, *self.nest.strides(steps)
        return Stream(view.block, offset, view.dtype, strides, view.block in self.padded)

    def _read(self, stream: Stream) -> Term:
        return self.written.get(stream) or self.expressions.term(
            "load", stream.dtype, detail=stream
        )

    def finish(self, needed: set[int]) -> Lowered:
        """Keep the values that the stores need, and number the operands and scalars among them."""
        stores = {
            stream: term.position
            for stream, term in self.written.items()
            if stream.block in needed or stream.block >= self.first_partial
        }
        values, used = list(self.expressions.positions), set(stores.values())
        for position in reversed(range(len(values))):
            if position in used:
                used.update(values[position].arguments)
        renumbered = {old: new for new, old in enumerate(sorted(used))}
        streams: dict[Stream, int] = {}
        scalars: list[tuple[DType, int]] = []
        kept = []
        for op, dtype, arguments, detail in (values[position] for position in renumbered):
            if op == "load":
                detail = streams.setdefault(detail, len(streams))
            elif op == "scalar":
                scalars.append((dtype, detail[1]))
                detail = len(scalars) - 1
            kept.append(Value(op, dtype, tuple(renumbered[old] for old in arguments), detail))
        pairs = [
            (streams.setdefault(s, len(streams)), renumbered[old]) for s, old in stores.items()
        ]

        nest = self.nest
        kernel = FusedKernel(
            len(nest.outer),
            tuple(stream.operand for stream in streams),
            tuple(dtype for dtype, _ in scalars),
            tuple(kept),
            tuple(pairs),
            nest.row_length >= LONG_ROW,
        )
        geometry = Geometry(
            tuple(nest.lengths[axis] for axis in nest.outer),
            nest.row_length,
            nest.last_row_length,
            nest.rows_per_task,
            nest.tasks,
            tuple(stream.strides for stream in streams),
            nest.grid,
        )
        slots = [slot for _, slot in scalars]
        return Lowered(self.before, kernel, geometry, list(streams), slots, self.after)


class _TaskLowering(Lowering[LoopNest]):
    """Rows accumulate in memory, which is first filled with the identity."""

    def _add_reduction(self, member: Member) -> None:
        name, out = member.instruction[:2]
        accumulates = self.nest.accumulates(member)
        target, task_stride = self._prepare(member) if accumulates else (out, 0)
        for at, result in self._row_results(member):
            stream = self._stream(target, member.steps(target), at, task_stride)
            result = result.cast(target.dtype)
            if accumulates:
                result = evaluate(REDUCTIONS[name], (self._read(stream), result))
            self.written[stream] = result

    def _prepare(self, member: Member) -> tuple[View, int]:
        """Where rows are to accumulate, and the distance between the tasks' copies of that."""
        name, out = member.instruction[:2]
        size, dtype = self.blocks[out.block].size, computed_as(out.dtype)
        # NumPy may sum these elements pairwise, far more accurately than a float32 total can.
        if name == "reduce_sum" and dtype.kind == "f" and self.nest.row in member.reduced:
            dtype = numpy.dtype(numpy.float64)
        # A load has to wait for a masked store, so short rows of totals get room for whole vectors.
        width, copies = self.nest.row_length, self.nest.partials
        is_dense = member.steps(out).get(self.nest.row) == out.dtype.itemsize  # type: ignore[arg-type]
        if is_dense and width < LONG_ROW and not self.nest.is_split:
            room = -(-width // PADDING) * PADDING
        else:
            width = room = size
        block, padded_size = out.block, size // width * room
        if copies > 1 or dtype != out.dtype or room > width:
            block = len(self.blocks)
            self.blocks.append(Block(copies * padded_size, dtype, True, False))
            self.padded.update([block] if room > width else [])
            result = _in_rows(out.block, 1, size // width, width, width, out.dtype)
            parts = _in_rows(block, copies, size // width, width, room, dtype)
            self.after.append(Instruction(name, result, (parts,), axes=(0,)))
        totals = stacked(block, copies, padded_size, dtype)
        self.before.append(Instruction("copy", totals, (dtype.type(identity(name, dtype)),)))
        steps = [divmod(stride // out.dtype.itemsize, width) for stride in out.strides]
        strides = tuple((rows * room + rest) * dtype.itemsize for rows, rest in steps)
        return View(block, 0, out.shape, strides, dtype), totals.strides[0] * (copies > 1)
