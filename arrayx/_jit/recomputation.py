"""Pass: compute a value again in each cluster that reads it, if that costs less than storing it.

A tape keeps most of the forward pass for the backward one. Much of that, such as `x - mean` or the
differences of all pairs of points, is a few operations away from memory that is read anyway.
"""

from __future__ import annotations

import collections
from collections.abc import Sequence

from arrayx_signatures.core._native import LARGE

from .costs import LOAD, STORE, arithmetic_of
from .fusion import Cluster, Step, fuse, instructions_of
from .instructions import Instruction, Program


def recompute_cheap_values(steps: Sequence[Step], program: Program) -> list[Step]:
    state = _Recomputation(program)
    for step in reversed(steps):
        for part in reversed(state.relieved(step) if isinstance(step, Cluster) else [step]):
            state.put_first(part)
    return state.later[::-1]


class _Recomputation:
    def __init__(self, program: Program) -> None:
        self.blocks = program.blocks
        writes = collections.Counter(instruction.out.block for instruction in program.instructions)
        self.settled = {b for b, count in writes.items() if count == 1 and self.blocks[b].is_fresh}
        """The blocks that only ever have one value."""
        self.later: list[Step] = []
        """Last to first."""
        self.loaders: dict[int, set[int]] = collections.defaultdict(set)
        self.first_write: dict[int, int] = {}
        """These two have places in `later`, for each block."""

    def put_first(self, step: Step) -> None:
        for instruction in instructions_of(step):
            self.first_write[instruction.out.block] = len(self.later)
            for view in instruction.reads:
                self.loaders[view.block].add(len(self.later))
        self.later.append(step)

    def relieved(self, cluster: Cluster) -> list[Step]:
        """What is left of a cluster, once its readers have taken over what they should."""
        instructions = instructions_of(cluster)
        moved = [self._hand_on(x, instructions) for x in reversed(instructions)]
        if not any(moved):
            return [cluster]
        kept: list[Instruction] = []
        read: set[int] = set()
        for instruction in reversed(instructions):
            block = instruction.out.block
            if block in read or self.loaders[block] or not self._is_temporary(block):
                kept.append(instruction)
                read.update(view.block for view in instruction.reads)
        return fuse(kept[::-1])

    def _is_temporary(self, block: int) -> bool:
        return block in self.settled and not self.blocks[block].is_live

    def _can_repeat(self, instruction: Instruction) -> bool:
        out = instruction.out
        return bool(instruction.loop) and self._is_temporary(out.block) and out.size >= LARGE

    def _hand_on(self, last: Instruction, instructions: list[Instruction]) -> bool:
        places = self.loaders[last.out.block]
        if not (places and self._can_repeat(last)):
            return False
        recipe, inputs = self._recipe(last, instructions)
        changed = {instruction.out.block for instruction in instructions} - self.settled
        if any(b in changed or self.first_write.get(b, -1) > min(places) for b in inputs):
            return False
        readers = {place: self.later[place] for place in places}
        clusters = {place: x for place, x in readers.items() if isinstance(x, Cluster)}
        saved = self.blocks[last.out.block].nbytes * (STORE + LOAD * len(places))
        if (
            clusters != readers
            or sum(self._cost(recipe, inputs, x) for x in clusters.values()) >= saved
        ):
            return False
        for place, cluster in clusters.items():
            grown = cluster.preceded_by(recipe)
            if grown is None or any(
                grown.row not in x.spanned for x in grown.members[-len(recipe) :]
            ):
                return False
            clusters[place] = grown
        for place, cluster in clusters.items():
            self.later[place] = cluster
        for block in inputs:
            self.loaders[block] |= places
        places.clear()
        return True

    def _recipe(
        self, last: Instruction, instructions: list[Instruction]
    ) -> tuple[list[Instruction], set[int]]:
        """The instructions that lead to a value from blocks in memory, and those blocks."""
        recipe, inputs = [], {last.out.block}
        for x in reversed(instructions):
            block = x.out.block
            if x is last or (block in inputs and self._can_repeat(x) and not self.loaders[block]):
                recipe.append(x)
                inputs.remove(block)
                inputs.update(view.block for view in x.reads)
        return recipe[::-1], inputs

    def _cost(self, recipe: list[Instruction], inputs: set[int], reader: Cluster) -> int:
        sizes = {view.block: view.nbytes for x in recipe for view in x.reads}
        loaded = sum(min(sizes[b], self.blocks[b].nbytes) for b in inputs - reader.accesses.keys())
        return LOAD * loaded + sum(
            arithmetic_of(x) * x.out.size * x.loop[-1].itemsize
            for x in recipe
            if x.out.block not in reader.accesses or x is recipe[-1]
        )
