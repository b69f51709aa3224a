"""Pass: peel the margins off writes to shifted slices of one array, so that the rest can fuse.

The gradient of a stencil adds to each slice that the stencil read, in a pass over memory for each:

    g[1:] += a            g[1:-1] += a[:-1];  g[1:-1] += b[1:]      one kernel
    g[:-1] += b     ->    g[-1:] += a[-1:];   g[:1] += b[:1]        two small calls

Where `a` and `b` are cheap, each piece computes its own part of them, so they are never stored.
"""

from __future__ import annotations

import collections
from collections.abc import Iterator

from arrayx_signatures.core._native import LARGE

from . import boxes
from .boxes import Box
from .costs import LOAD, STORE, arithmetic_of
from .dead_values import drop_dead_values
from .fusion import is_elementwise
from .instructions import Block, Instruction, Program, View

MAX_ARITHMETIC, MAX_SOURCES, MAX_DEPTH = 2 * (LOAD + STORE), 3, 16
"""Of a value that is computed again for each shift."""
PER_CALL, PER_ELEMENT = 1 << 14, 16
"""What a margin costs, in elements of a pass over the interior."""


def peel_margins(program: Program) -> Program:
    peeler = _Peeler(program)
    replaced: dict[int, list[Instruction]] = {}
    for run in _runs(program):
        if pieces := peeler.peeled(run):
            replaced |= {position: [] for position in run} | {run[-1]: pieces}
    if not replaced:
        return program
    instructions = [y for k, x in enumerate(program.instructions) for y in replaced.get(k, [x])]
    return drop_dead_values(Program(program.device, tuple(peeler.blocks), tuple(instructions)))


def _runs(program: Program) -> Iterator[list[int]]:
    """The positions of writes to boxes of one array, which could all wait for the last of them."""
    counts = collections.Counter(instruction.out.block for instruction in program.instructions)
    runs: dict[int, list[int]] = {}
    sources: dict[int, set[int]] = {}
    for position, x in enumerate(program.instructions):
        out, read = x.out, {view.block for view in x.reads if view != x.out}
        is_large = counts[out.block] > 1 and out.size >= LARGE and out.block not in read
        is_boxed = is_large and is_elementwise(x) and boxes.box_of(out) is not None
        ended = read | {block for block in runs if out.block in sources[block]}
        run = runs.get(out.block)
        if run and not (is_boxed and boxes.are_alike(out, program.instructions[run[0]].out)):
            ended.add(out.block)
        yield from [runs.pop(block) for block in sorted(ended & runs.keys())]
        if is_boxed:
            if out.block not in runs:
                runs[out.block], sources[out.block] = [], set()
            runs[out.block].append(position)
            sources[out.block] |= read
    yield from runs.values()


class _Peeler:
    def __init__(self, program: Program) -> None:
        self.instructions, self.blocks = program.instructions, list(program.blocks)
        self.writes: dict[int, list[int]] = collections.defaultdict(list)
        for position, instruction in enumerate(program.instructions):
            self.writes[instruction.out.block].append(position)
        # These are for the present run.
        self.end = 0
        self.cheap: dict[int, tuple[int, set[int]] | None] = {}
        self.parts: dict[View, View] = {}
        self.pieces: list[Instruction] = []

    def peeled(self, run: list[int]) -> list[Instruction]:
        """What is to replace a run; nothing, if that would be no faster."""
        writes = [self.instructions[position] for position in run]
        wholes = [box for x in writes if (box := boxes.box_of(x.out))]
        interior = boxes.intersection(wholes)
        if len(set(wholes)) == 1 or (size := boxes.size_of(interior)) < LARGE:
            return []
        self.end, self.cheap, self.parts, self.pieces = run[-1], {}, {}, []
        for x, whole in zip(writes, wholes, strict=True):
            self._add(x, boxes.relative(interior, whole))
        inside = len(self.pieces)
        for x, whole in zip(writes, wholes, strict=True):
            for margin in boxes.margins(whole, interior):
                self._add(x, boxes.relative(margin, whole))
        cost = sum(PER_CALL + PER_ELEMENT * x.out.size for x in self.pieces[inside:])
        return self.pieces if cost < size * (len(run) - 1) else []

    def _add(self, instruction: Instruction, box: Box, out: View | None = None) -> None:
        inputs = [
            self._computed(boxes.sliced(x, box)) if type(x) is View else x
            for x in instruction.inputs
        ]
        out = out or boxes.sliced(instruction.out, box)
        self.pieces.append(instruction._replace(out=out, inputs=tuple(inputs)))

    def _computed(self, view: View) -> View:
        """A view with the same values: of a new block, if they are cheap to compute."""
        if view not in self.parts and self._recipe(view.block):
            producer = self.instructions[self.writes[view.block][0]]
            if (box := boxes.box_within(view, producer.out)) is not None:
                part = boxes.packed(view, len(self.blocks))
                self.blocks.append(Block(part.size, part.dtype, True, False))
                self._add(producer, box, part)
                self.parts[view] = part
        return self.parts.get(view, view)

    def _recipe(self, block: int, depth: int = 0) -> tuple[int, set[int]] | None:
        """The arithmetic and the large blocks that it takes to compute a cheap temporary."""
        if block not in self.cheap:
            self.cheap[block] = self._new_recipe(block, depth) if depth < MAX_DEPTH else None
        return self.cheap[block]

    def _new_recipe(self, block: int, depth: int) -> tuple[int, set[int]] | None:
        if not self._is_elementwise_temporary(block):
            return None
        (position,) = self.writes[block]
        producer = self.instructions[position]
        if any(position < k <= self.end for x in producer.reads for k in self.writes[x.block]):
            return None
        large = {x.block for x in producer.reads if self.blocks[x.block].size >= LARGE}
        arithmetic, sources = arithmetic_of(producer), set[int]()
        for source in sorted(large):
            cost, blocks = self._recipe(source, depth + 1) or (0, {source})
            arithmetic, sources = arithmetic + cost, sources | blocks
        # Storing one temporary in its place costs nothing more, but storing two would.
        stored = sum(map(self._is_elementwise_temporary, sources))
        is_cheap = arithmetic <= MAX_ARITHMETIC and len(sources) <= MAX_SOURCES and stored <= 1
        return (arithmetic, sources) if is_cheap else None

    def _is_elementwise_temporary(self, block: int) -> bool:
        size, _, is_fresh, is_live = self.blocks[block]
        is_temporary = size >= LARGE and is_fresh and not is_live and len(self.writes[block]) == 1
        return is_temporary and is_elementwise(self.instructions[self.writes[block][0]])
