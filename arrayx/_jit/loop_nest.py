"""The loops of one cluster: which axes merge, which is the row, and how tasks share the rest."""

from __future__ import annotations

import math
from typing import NamedTuple

from arrayx_signatures.core.kernel_ir import LONG_ROW, Grid
from arrayx_signatures.core.layout import are_one_axis

from .fusion import Cluster, Member, Steps, row_position

MIN_TASKS, MAX_PARTIALS = 8, 256
PIECES = -1
"""The axis that numbers the pieces of a long row."""


class Tiles(NamedTuple):
    """How a pipeline cuts the outermost axis of its stages."""

    length: int
    rows: int
    per_task: int

    @property
    def number(self) -> int:
        return -(-self.length // self.rows)

    @property
    def tasks(self) -> int:
        return -(-self.number // self.per_task)


def can_be_tiled(cluster: Cluster) -> bool:
    """Whether each tile's results are complete when it ends, apart from sums over all tiles."""
    if not cluster.order:
        return False
    lead, nest = cluster.order[0], LoopNest(cluster, 1)
    if lead not in (cluster.common or ()) or lead in cluster.consumed | cluster.unrolled:
        return False
    inner = {nest.row, *nest.short}
    return all(
        lead in x.reduced or inner.issuperset(x.reduced & nest.axes) for x in cluster.members
    )


class Loops:
    """The axes of a cluster: the outer ones, the row, and the short ones inside that."""

    rows_per_task: int
    tasks: int
    grid: Grid | None = None

    def __init__(self, cluster: Cluster, outward: int = 0) -> None:
        """`outward` moves the row out by so many axes."""
        self.cluster = cluster
        self.lengths = dict(enumerate(cluster.lengths))
        order = self._merged(cluster)
        self.axes = frozenset(order)
        bounds = [self._innermost_row([self.lengths[axis] for axis in order])]
        for position, axis in enumerate(order):
            if axis in cluster.consumed or axis not in (cluster.common or ()):
                bounds.append(position)
            if axis in cluster.unrolled:
                bounds.append(position - 1)
        position = min(bounds) - outward
        self.row = order[position] if order else None
        self.short = order[position + 1 :]
        self.row_length = self.last_row_length = self.lengths[order[position]] if order else 1
        self.outer = order[: max(position, 0)]
        self.is_free = self.row in (cluster.common or ()) and self.row not in cluster.consumed
        """Whether the row may be cut into pieces."""
        self.lengths[PIECES] = 1

    def _innermost_row(self, lengths: list[int]) -> int:
        return row_position(lengths)

    def _merged(self, cluster: Cluster) -> list[int]:
        """The axes that remain. One that absorbs its outer neighbour keeps its own strides."""
        order: list[int] = []
        for axis in cluster.order:
            if order and self._are_one(cluster, order[-1], axis):
                self.lengths[axis] *= self.lengths[order.pop()]
            order.append(axis)
        return order

    def _are_one(self, cluster: Cluster, outer: int, inner: int) -> bool:
        sets = [axes for member in cluster.members for axes in (member.spanned, member.reduced)]
        return all((outer in axes) == (inner in axes) for axes in sets) and all(
            are_one_axis(
                access.steps.get(outer, 0), access.steps.get(inner, 0), self.lengths[inner]
            )
            for accesses in cluster.accesses.values()
            for access in accesses
        )

    def _cut(self, piece: int) -> None:
        self.lengths[PIECES] = -(-self.row_length // piece)
        self.last_row_length = (self.row_length - 1) % piece + 1
        self.row_length = piece

    def strides(self, steps: Steps) -> tuple[int, ...]:
        """Along the outer axes, and then along the row."""
        step = 0 if self.row is None else steps.get(self.row, 0)
        along = {PIECES: step * self.row_length} | steps
        return (*[along.get(axis, 0) for axis in self.outer], step)


class LoopNest(Loops):
    """Loops for a few threads, each of which runs a task at a time."""

    def __init__(
        self, cluster: Cluster, task_elements: int, tiles: Tiles | None = None, outward: int = 0
    ) -> None:
        """With `tiles`, the tasks are those."""
        super().__init__(cluster, outward)
        outer, copies = self.outer, math.prod(self.lengths[axis] for axis in self.short)
        piece = max(task_elements // copies // 64, 1) * 64
        self.is_split = self.is_free and (not outer or self.row_length > 2 * piece)
        if tiles:
            self.is_split, piece = not outer, self.row_length // tiles.length * tiles.rows
        if self.is_split:
            self._cut(piece)

        self.outer = [PIECES, *outer] if self.is_split or not outer else outer
        if tiles is None:
            self._share_out(cluster, copies, task_elements)
        else:
            rows = math.prod(self.lengths[axis] for axis in outer)
            self.rows_per_task = rows // tiles.length * tiles.rows if outer else 1
            self.tasks, self.partials = tiles.number, tiles.tasks

    def _share_out(self, cluster: Cluster, copies: int, task_elements: int) -> None:
        # A task can accumulate into a result directly if no other task has the same elements.
        accumulating = [member for member in cluster.members if self.accumulates(member)]
        contested = {axis for member in accumulating for axis in self.reduced_by(member)}
        rows, elements = math.prod(self.lengths[a] for a in self.outer), self.row_length * copies
        results = sum(member.instruction.out.size for member in accumulating)
        most = min(rows * elements // (16 * max(results, 1)), MAX_PARTIALS)
        # That may need another order of the loops, in which short rows would be far apart.
        if elements >= LONG_ROW or most < MIN_TASKS:
            self.outer.sort(key=lambda axis: (axis != PIECES, axis in contested))
        first = next((k for k, a in enumerate(self.outer) if a in contested), len(self.outer))
        granule = math.prod(self.lengths[axis] for axis in self.outer[first:])
        self.rows_per_task = max(task_elements // elements, 1)
        has_partials = bool(accumulating) and rows // granule < MIN_TASKS
        if has_partials:
            self.rows_per_task = max(self.rows_per_task, -(-rows // max(most, 1)))
        else:
            self.rows_per_task = -(-self.rows_per_task // granule) * granule
        self.tasks = -(-rows // self.rows_per_task)
        self.partials = self.tasks if has_partials else 1
        """How many copies of a result the tasks accumulate into."""

    def reduced_by(self, member: Member) -> frozenset[int]:
        is_split = self.is_split and self.row in member.reduced
        return member.reduced | {PIECES} if is_split else member.reduced

    def accumulates(self, member: Member) -> bool:
        """Whether several rows contribute to one element of a reduction's result."""
        return not self.reduced_by(member).isdisjoint(self.outer)
