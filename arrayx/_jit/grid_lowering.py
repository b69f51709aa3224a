"""Pass: describe each cluster as a GPU's kernel, and as a second one if it leaves partial results.

No result accumulates in memory, so nothing is filled first, and sums have a fixed order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence

from arrayx_signatures.core.kernel_ir import computed_as

from .fusion import Cluster, Member, Step, Steps, instructions_of
from .grids import GridNest
from .instructions import Block, Instruction, View
from .lowering import Lowered, Lowering

MAX_SCATTERED = 1 / 4
"""The most partial results, for each element read, that are stored far apart."""


def lower_for_gpu(
    steps: Sequence[Step],
    liveness: Iterable[set[int]],
    blocks: list[Block],
    multiprocessors: int,
    is_wanted: Callable[[Cluster], bool],
) -> Iterator[tuple[list[Instruction], Lowered | None]]:
    """Runs of instructions, each with what can run in its place. It appends to `blocks`."""

    def lower(cluster: Cluster, needed: set[int]) -> Lowered:
        return _GridLowering(GridNest(cluster, multiprocessors), blocks).finish(needed)

    def completed(lowered: Lowered, passes: list[Cluster], needed: set[int]) -> Lowered:
        then: list[Lowered] = []
        for cluster in passes:
            second = lower(cluster, needed)
            second = completed(second, _clustered(second.after), needed)
            then += [second._replace(then=()), *second.then]
        return lowered._replace(after=[], then=tuple(then))

    pending = list(zip(steps, liveness, strict=True))[::-1]
    while pending:
        step, needed = pending.pop()
        if not (isinstance(step, Cluster) and is_wanted(step)):
            yield instructions_of(step), None
            continue
        instructions, lowered = instructions_of(step), lower(step, needed)
        passes = _clustered(lowered.after)
        # What comes next, such as a mean's division, may fit in the second kernel.
        if len(passes) == 1 and pending and (joined := _joined(lowered.after, pending[-1][0])):
            following, needed = pending.pop()
            instructions, passes = instructions + instructions_of(following), [joined]
        yield instructions, completed(lowered, passes, needed)


def _clustered(reductions: list[Instruction]) -> list[Cluster]:
    """One for each shape."""
    clusters: list[Cluster] = []
    for x in reductions:
        alike = (c for c in clusters if c.members[0].instruction.extent.shape == x.extent.shape)
        if not any(cluster.add(x) for cluster in alike):
            clusters.append(Cluster())
            clusters[-1].add(x)
    return clusters


def _joined(reductions: list[Instruction], step: Step) -> Cluster | None:
    size = reductions[0].out.size
    if not isinstance(step, Cluster) or any(x.extent.size != size for x in instructions_of(step)):
        return None
    return step.preceded_by(reductions)


class _GridLowering(Lowering[GridNest]):
    def _add_reduction(self, member: Member) -> None:
        name, out = member.instruction[:2]
        total = name if self.nest.is_carried(member) else None
        lengths = [self.nest.lengths[axis] for axis in self.nest.left_over(member)]
        copies = math.prod(lengths) * (self.nest.grid.parts if total else 1)
        target, steps, between_parts = (
            self._partials(member, copies) if copies > 1 else (out, member.steps(out), 0)
        )
        for at, result in self._row_results(member):
            stream = self._stream(target, steps, at, between_parts if total else 0)
            # A total is rounded only when it is complete.
            self.written[stream._replace(total=total)] = (
                result if total else result.cast(target.dtype)
            )

    def _partials(self, member: Member, copies: int) -> tuple[View, Steps, int]:
        """A block for them, its strides along the cluster's axes, and that between parts."""
        name, out, (source,) = member.instruction[:3]
        dtype, block = computed_as(out.dtype), len(self.blocks)
        self.blocks.append(Block(out.size * copies, dtype, True, False))
        # With the copies of an element side by side, the second kernel only reduces rows.
        are_adjacent = out.size * copies <= MAX_SCATTERED * source.size
        spacing, stride = (copies, 1) if are_adjacent else (1, out.size)
        strides = [x // out.dtype.itemsize * spacing * dtype.itemsize for x in out.strides]
        first, stride = View(block, 0, out.shape, tuple(strides), dtype), stride * dtype.itemsize
        partials = first._replace(shape=(*out.shape, copies), strides=(*strides, stride))
        result = out._replace(shape=(*out.shape, 1), strides=(*out.strides, 0))
        self.after.append(Instruction(name, result, (partials,), axes=(len(out.shape),)))
        steps = member.steps(first)
        for axis in self.nest.left_over(member):
            steps[axis], stride = stride, stride * self.nest.lengths[axis]
        return first, steps, stride
