"""Pass: describe each pipeline as the CPU runs it, with scratch for what stays inside it."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from arrayx_backends.cpu.fused.pipelines import KernelStage, Place, ProductStage, prepare

from .buffers import KernelCall
from .fusion import Cluster
from .instructions import Block, Instruction, View
from .loop_nest import Tiles
from .lowering import Lowered, stacked
from .tiling import Cut, Pipeline, Stage, contents_of
from .vectorising import lower_for_cpu

CACHE_LINE = 64


class LoweredPipeline:
    def __init__(
        self,
        pipeline: Pipeline,
        needed: Sequence[set[int]],
        blocks: list[Block],
        task_elements: int,
    ) -> None:
        """`needed` has the blocks that matter after each stage. It appends to `blocks`."""
        self.pipeline, self.tiles, self.blocks = pipeline, pipeline.tiles(), blocks
        self.kernels: list[Lowered | None] = [
            lower_for_cpu(step, after, blocks, task_elements, self.tiles)
            if isinstance(step, Cluster)
            else None
            for (step, _), after in zip(pipeline.stages, needed, strict=True)
        ]
        incoming = set(needed[-1])
        for instruction in reversed(contents_of(pipeline)):
            instruction.note_liveness(incoming, blocks)
        inside = pipeline.written - needed[-1] - incoming
        self.local = {block: pitch for block in inside if (pitch := pipeline.pitches[block])}
        """The pitch of each block of which only the present tile exists."""

    def compiled(self) -> list[Instruction | KernelCall]:
        builder = _Builder(self.tiles, self.local, self._scratch(), self.blocks)
        for stage, kernel in zip(self.pipeline.stages, self.kernels, strict=True):
            if kernel is None:
                builder.add_product(stage)
            else:
                builder.add_kernel(kernel)
        tiles, scratch_bytes = self.tiles, builder.scratch.nbytes
        launch = prepare(
            builder.stages, len(builder.operands), tiles.number, tiles.per_task, scratch_bytes
        )
        call = KernelCall(launch, [(block, 0) for block in builder.operands], list(builder.slots))
        return [*builder.before, call, *builder.after]

    def _scratch(self) -> _Scratch:
        """Each local block takes over the place of a finished one of its size, if there is one."""
        uses = [
            {stream.block for stream in kernel.streams}
            if kernel
            else {view.block for x in contents_of(stage.step) for view in (x.out, *x.reads)}
            for stage, kernel in zip(self.pipeline.stages, self.kernels, strict=True)
        ]
        last = {block: position for position, used in enumerate(uses) for block in used}
        offsets: dict[int, int] = {}
        free: dict[int, list[int]] = {pitch: [] for pitch in self.local.values()}
        end = 0
        for position, used in enumerate(uses):
            for block in sorted(used & self.local.keys() - offsets.keys()):
                if spare := free[self.local[block]]:
                    offsets[block] = spare.pop()
                else:
                    offsets[block] = end
                    end += (self.local[block] * self.tiles.rows + CACHE_LINE - 1) & -CACHE_LINE
            for block in sorted(used & self.local.keys()):
                if last[block] == position:
                    free[self.local[block]].append(offsets[block])
        return _Scratch(offsets, end)


class _Scratch(NamedTuple):
    offsets: dict[int, int]
    nbytes: int


class _Builder:
    def __init__(
        self, tiles: Tiles, local: dict[int, int], scratch: _Scratch, blocks: list[Block]
    ) -> None:
        self.tiles, self.local, self.scratch, self.blocks = tiles, local, scratch, blocks
        self.stages: list[KernelStage | ProductStage] = []
        self.operands: dict[int, int] = {}
        self.slots: dict[int, int] = {}
        self.before: list[Instruction] = []
        self.after: list[Instruction] = []

    def _place(self, block: int, offset: int, per_tile: int = 0, per_task: int = 0) -> Place:
        if block in self.local:
            per_tile -= self.local[block] * self.tiles.rows  # every tile is in the same place
            return Place(None, self.scratch.offsets[block] + offset, per_tile, per_task)
        return Place(
            self.operands.setdefault(block, len(self.operands)), offset, per_tile, per_task
        )

    def add_kernel(self, lowered: Lowered) -> None:
        """The kernel's tasks are the tiles, but the partial results are the pipeline's tasks'."""
        places = [self._place(x.block, x.offset, per_task=x.strides[0]) for x in lowered.streams]
        strides = tuple((0, *stream.strides[1:]) for stream in lowered.streams)
        scalars = [self.slots.setdefault(slot, len(self.slots)) for slot in lowered.slots]
        geometry = lowered.geometry._replace(strides=strides)
        self.stages.append(KernelStage(lowered.kernel, geometry, places, scalars))
        self.before += lowered.before
        self.after += lowered.after

    def add_product(self, stage: Stage) -> None:
        (product,), rows = contents_of(stage.step), self.tiles.rows
        (a, b), out = product.inputs, product.out
        per_task = 0
        if stage.cut is Cut.DEPTH:
            out, per_task = out._replace(block=self._partial_sums(out)), out.nbytes
        whole = a.shape[-2], b.shape[-1], a.shape[-1]
        cut_axis = 0 if stage.cut is Cut.ROWS else 2 if stage.cut is Cut.DEPTH else None
        full, last = (
            tuple(count if axis == cut_axis else length for axis, length in enumerate(whole))
            for count in (rows, (self.tiles.length - 1) % rows + 1)
        )
        size = out.dtype.itemsize
        steps = *[stride // size for stride in (*a.strides[-2:], *b.strides[-2:])], b.shape[-1]
        for places in self._matrices(stage.cut, a, b, out):
            places[2] = places[2]._replace(per_task=per_task)
            self.stages.append(ProductStage(places, size, bool(per_task), full, last, steps))

    def _matrices(self, cut: Cut | None, a: View, b: View, out: View) -> Iterator[list[Place]]:
        """The places of the operands and the result, for each product in a tile."""
        stacks = [_stack_strides(view, len(out.shape)) for view in (a, b, out)]
        if cut is Cut.STACK:
            pitches = [strides[0] for strides in stacks]
        elif cut is Cut.ROWS:
            pitches = [a.strides[0], 0, out.strides[0]]
        else:
            pitches = [a.strides[1], b.strides[0], 0]
        for index in itertools.product(*map(range, out.shape[1:-2])):
            offsets = [sum(map(int.__mul__, index, strides[1:])) for strides in stacks]
            yield [
                self._place(view.block, view.offset + offset, pitch * self.tiles.rows)
                for view, offset, pitch in zip((a, b, out), offsets, pitches, strict=True)
            ]

    def _partial_sums(self, out: View) -> int:
        totals = stacked(len(self.blocks), self.tiles.tasks, out.size, out.dtype)
        self.blocks.append(Block(totals.size, out.dtype, True, False))
        self.before.append(Instruction("copy", totals, (out.dtype.type(0),)))
        flat = stacked(out.block, 1, out.size, out.dtype)
        self.after.append(Instruction("reduce_sum", flat, (totals,), axes=(0,)))
        return totals.block


def _stack_strides(view: View, ndim: int) -> list[int]:
    own = [stride * (length > 1) for length, stride in zip(view.shape, view.strides, strict=True)]
    return ([0] * (ndim - len(own)) + own)[:-2]
