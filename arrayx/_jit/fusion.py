"""Pass: gather instructions into clusters, each of which one loop nest can run.

A cluster has some axes, and each member iterates over some of them. From the outside in they are

    outer axes     number the rows, and are shared out among tasks; every member has them all
    the row        is vectorised
    short axes     are unrolled

A reduction can feed other members only if it leaves the outer axes alone. Instructions are taken
last to first, so that each lands beside its first reader.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .costs import arithmetic_of
from .expressions import is_fusable
from .instructions import POSITIONS, Instruction, View

SHORT_AXIS, MAX_UNROLLED = 8, 32
MAX_ROW = 1 << 14
"""Elements in a row that is passed over several times, so that it stays in the cache."""
MAX_MEMBERS, MAX_UNROLLED_MEMBERS = 120, 1024
MAX_NARROW = 32
"""The arithmetic that even the shortest row may have done for it alone."""
NEIGHBOURS_TRIED = 8

Steps = dict[int, int]
"""A view's strides by the cluster's axes, leaving out those that it does not move along."""


class Member(NamedTuple):
    instruction: Instruction
    axes: tuple[int | None, ...]
    """The cluster's axis for each of the instruction's; None if that has length 1."""

    @property
    def spanned(self) -> frozenset[int]:
        return frozenset(axis for axis in self.axes if axis is not None)

    @property
    def reduced(self) -> frozenset[int]:
        own = (self.axes[position] for position in self.instruction.axes)
        return frozenset(axis for axis in own if axis is not None)

    def steps(self, view: View) -> Steps:
        axes = self.axes[len(self.axes) - len(view.shape) :]
        return {
            axis: stride
            for axis, length, stride in zip(axes, view.shape, view.strides, strict=True)
            if axis is not None and length > 1 and stride
        }


class Access(NamedTuple):
    view: View
    steps: Steps
    writes: bool


def row_position(lengths: Sequence[int]) -> int:
    """Which of some axes is the row, if nothing else decides."""
    position, unrolled = len(lengths) - 1, 1
    while position > 0 and lengths[position] <= min(SHORT_AXIS, MAX_UNROLLED // unrolled):
        position, unrolled = position - 1, unrolled * lengths[position]
    return position


class Cluster:
    def __init__(self, is_uniform: bool = False, is_transposed: bool = False) -> None:
        self.is_uniform = is_uniform
        """Whether every member has to have the row."""
        self.is_transposed = is_transposed
        """Whether axes that have to be inner ones are moved there, against the memory's order."""
        self.members: list[Member] = []
        """Last to first."""
        self.lengths: list[int] = []
        self.order: list[int] = []
        """The axes, from the outside in."""
        self.consumed: frozenset[int] = frozenset()
        """The axes of the reductions whose results other members use."""
        self.common: frozenset[int] | None = None
        """The axes that every member has."""
        self.unrolled: frozenset[int] = frozenset()
        """Those that have to be unrolled."""
        self.accesses: dict[int, list[Access]] = {}

    def add(self, instruction: Instruction) -> bool:
        """Put an instruction before the members, if they can then all run in one loop nest."""
        member, lengths = self._mapped(instruction)
        spanned, order = member.spanned, self.order
        if len(lengths) > len(self.lengths):
            if not spanned.issuperset(order):
                return False
            order = _in_memory_order(member)
        views = (instruction.out, *instruction.reads)
        accesses = [Access(view, member.steps(view), not k) for k, view in enumerate(views)]
        if any(self._clashes(access) for access in accesses):
            return False
        is_position = instruction.name in POSITIONS
        is_consumed = instruction.out.block in self.accesses
        consumed = self.consumed | member.reduced if is_consumed else self.consumed
        unrolled = self.unrolled | member.reduced if is_position else self.unrolled
        common = spanned if self.common is None else self.common & spanned
        if self.is_transposed:
            order = sorted(order, key=lambda axis: axis in consumed or axis not in common)

        position = row_position([lengths[axis] for axis in order])
        outer, inner, short = order[:position], order[position:], order[position + 1 :]
        if not (common.issuperset(outer) and consumed.issubset(inner) and unrolled.issubset(short)):
            return False
        if instruction.axes and not self.is_transposed and goes_against(member, outer, lengths):
            return False
        if self.is_uniform and inner and inner[0] not in common:
            return False
        needs_whole_row = inner and (inner[0] in consumed or inner[0] not in common)
        if needs_whole_row and math.prod(lengths[axis] for axis in inner) > MAX_ROW:
            return False
        copies = math.prod(lengths[axis] for axis in short)
        if len(self.members) >= min(MAX_MEMBERS, MAX_UNROLLED_MEMBERS // copies):
            return False

        self.members.append(member)
        self.lengths, self.order = lengths, order
        self.consumed, self.unrolled, self.common = consumed, unrolled, common
        for access in accesses:
            self.accesses.setdefault(access.view.block, []).append(access)
        return True

    def preceded_by(self, instructions: Sequence[Instruction]) -> Cluster | None:
        """A copy that runs some instructions first; None unless they all fit."""
        if len(self.members) + len(instructions) > MAX_MEMBERS:
            return None
        grown = copy.copy(self)
        grown.members = list(self.members)
        grown.accesses = {block: list(accesses) for block, accesses in self.accesses.items()}
        return grown if all(map(grown.add, reversed(instructions))) else None

    @property
    def row(self) -> int | None:
        lengths = [self.lengths[axis] for axis in self.order]
        return self.order[row_position(lengths)] if lengths else None

    def is_wasteful(self) -> bool:
        """Whether much of its work is done once for each row, and so on one lane of a vector."""
        if (row := self.row) is None:
            return False
        narrow = sum(arithmetic_of(x.instruction) for x in self.members if row not in x.spanned)
        return len(self.order) > 1 and narrow > MAX_NARROW + self.lengths[row]

    def _mapped(self, instruction: Instruction) -> tuple[Member, list[int]]:
        """Match axes where the two walk the same memory, then by length, and add the rest."""
        shape, lengths = instruction.extent.shape, list(self.lengths)
        axes: list[int | None] = [None] * len(shape)
        for position, axis in self._anchors(instruction):
            if axes[position] is None and axis not in axes and lengths[axis] == shape[position]:
                axes[position] = axis
        for position in reversed(range(len(shape))):
            if axes[position] is None and shape[position] > 1:
                free = [a for a in self.order if a not in axes and lengths[a] == shape[position]]
                axes[position] = free[-1] if free else len(lengths)
                lengths += [] if free else [shape[position]]
        return Member(instruction, tuple(axes)), lengths

    def _anchors(self, instruction: Instruction) -> Iterator[tuple[int, int]]:
        for view in (instruction.out, *instruction.reads):
            for access in self.accesses.get(view.block, ()):
                if access.view.offset == view.offset:
                    by_stride = {stride: axis for axis, stride in access.steps.items()}
                    for position in range(-len(view.shape), 0):
                        if view.shape[position] > 1 and view.strides[position] in by_stride:
                            yield position, by_stride[view.strides[position]]

    def _clashes(self, new: Access) -> bool:
        """Whether one iteration would meet an element that another writes."""
        for old in self.accesses.get(new.view.block, ()):
            if new.writes or old.writes:
                is_same = (old.view.offset, old.view.dtype) == (new.view.offset, new.view.dtype)
                if not (is_same and old.steps == new.steps) and old.view.may_overlap(new.view):
                    return True
        return False


Step = Cluster | Instruction


def instructions_of(step: Step) -> list[Instruction]:
    return [x.instruction for x in reversed(step.members)] if isinstance(step, Cluster) else [step]


def can_fuse(instruction: Instruction) -> bool:
    dtypes = instruction.loop or tuple(view.dtype for view in instruction.reads)
    return is_fusable(instruction.name, dtypes, instruction.out.dtype, instruction.exponent)


def is_elementwise(instruction: Instruction) -> bool:
    """And of a kind that kernels have."""
    return bool(instruction.loop) and can_fuse(instruction)


def goes_against(member: Member, outer: Sequence[int], lengths: Sequence[int]) -> bool:
    """Whether the loops would walk its array as if that were transposed."""
    own = _in_memory_order(member)
    return len(own) > 1 and own[-1] in outer and lengths[own[-1]] > SHORT_AXIS


def _in_memory_order(member: Member) -> list[int]:
    steps = member.steps(member.instruction.extent)
    axes = [axis for axis in member.axes if axis is not None]
    return sorted(axes, key=lambda axis: -abs(steps[axis])) if len(steps) == len(axes) else axes


def fuse(instructions: Sequence[Instruction], is_uniform: bool = False) -> list[Step]:
    """The clusters, and the instructions that no kernel can hold, in the order to run them."""
    later: list[Step] = []  # last to first
    first_use: dict[int, int] = {}
    first_write: dict[int, int] = {}
    for instruction in reversed(_with_reductions_first(instructions)):
        read = [view.block for view in instruction.reads]
        limit = max(
            [first_use.get(instruction.out.block, 0), *[first_write.get(b, 0) for b in read]]
        )
        place = _place(instruction, later, limit, {instruction.out.block, *read}, is_uniform)
        for block in (instruction.out.block, *read):
            first_use[block] = max(first_use.get(block, 0), place)
        first_write[instruction.out.block] = max(first_write.get(instruction.out.block, 0), place)
    steps: list[Step] = []
    for step in reversed(later):
        is_wasteful = isinstance(step, Cluster) and step.is_wasteful()
        steps += fuse(instructions_of(step), is_uniform=True) if is_wasteful else [step]
    return steps


def _with_reductions_first(instructions: Sequence[Instruction]) -> list[Instruction]:
    """Each reduction just after its producer, so that no library call comes between the two."""
    places: list[tuple[int, int]] = []
    last_write: dict[int, int] = {}
    for position, instruction in enumerate(instructions):
        source = instruction.inputs[0].block if instruction.axes else None
        places.append((last_write.get(source, position), position))  # type: ignore[arg-type]
        last_write[instruction.out.block] = places[-1][0]
    return [instructions[position] for _, position in sorted(places)]


def _place(
    instruction: Instruction, later: list[Step], limit: int, blocks: set[int], is_uniform: bool
) -> int:
    """Put an instruction in a cluster that shares memory with it, from `limit` on, or alone."""
    if not can_fuse(instruction):
        later.append(instruction)
        return len(later) - 1
    for place in (limit, *range(max(limit + 1, len(later) - NEIGHBOURS_TRIED), len(later))):
        cluster = later[place] if later else None
        if (
            type(cluster) is Cluster
            and not blocks.isdisjoint(cluster.accesses)
            and cluster.add(instruction)
        ):
            return place
    cluster = Cluster(is_uniform)
    later.append(cluster if cluster.add(instruction) else instruction)
    return len(later) - 1
