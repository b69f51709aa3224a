"""The loops of one cluster on a GPU: how they spread over enough threads to keep it busy.

Threads that are neighbours take neighbouring elements of a row. A reduction across rows is
*carried* in registers, over the rows that a task visits. If that leaves too few tasks, the rows of
a sum are dealt into *parts*, or a long row is cut into *pieces*, for a second kernel to combine.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

from arrayx_signatures.core.kernel_ir import Grid

from .fusion import Cluster, Member, row_position
from .loop_nest import PIECES, Loops
from .transposing import SMALL

WARP, BLOCK, MAX_BLOCK = 32, 256, 1024
RESIDENT_BLOCKS = 8
"""On one multiprocessor. Half as many can use all of the memory's bandwidth."""
LOAD_BYTES, MAX_WIDTH = 16, 8
# In steps of one thread along a row or down a column.
FEW_STEPS, WORTH_A_LAUNCH = 4, 16
MAX_ROW_STEPS, MAX_COLUMN_STEPS = 64, 256
"""These bound the rounding error of a sum."""
LARGE_REDUCTION = 1 << 20


def _ceil(a: int, b: int) -> int:
    return -(-a // b)


def _power_of_two(at_least: int) -> int:
    return 1 << (at_least - 1).bit_length()


class GridNest(Loops):
    grid: Grid

    def __init__(self, cluster: Cluster, multiprocessors: int) -> None:
        super().__init__(cluster)
        self._multiprocessors = multiprocessors
        reductions = [member for member in cluster.members if member.reduced]
        self.carried = self._best_to_carry(reductions)
        kept = [axis for axis in self.outer if axis not in self.carried]
        self.outer = [PIECES, *kept, *[axis for axis in self.outer if axis in self.carried]]
        self._stacks, self._depth = self._count(kept), self._count(self.carried)
        self._reduces_row = any(self.row in x.reduced for x in reductions)
        self._has_columns = any(
            self.is_carried(x) and self.row in x.spanned - x.reduced for x in reductions
        )
        self.grid = self._spread(self._width())

    def _innermost_row(self, lengths: list[int]) -> int:
        """A short axis is not unrolled if packs can cover it."""
        is_packed = lengths and (lengths[-1] % 4 == 0 or self.cluster.is_transposed)
        return len(lengths) - 1 if is_packed else row_position(lengths)

    def _count(self, axes: Iterable[int]) -> int:
        return math.prod(self.lengths[axis] for axis in axes)

    def _best_to_carry(self, reductions: list[Member]) -> frozenset[int]:
        """The axes that leave the fewest partial results. One sum may need others than the next."""
        across = [x.reduced.intersection(self.outer) for x in reductions]

        def partials(carried: frozenset[int]) -> int:
            return sum(
                x.instruction.out.size * self._count(axes - carried if carried <= axes else axes)
                for x, axes in zip(reductions, across, strict=True)
            )

        return min(filter(None, across), key=partials, default=frozenset())

    def is_carried(self, member: Member) -> bool:
        return bool(self.carried) and self.carried <= member.reduced

    def left_over(self, member: Member) -> list[int]:
        """The axes of a reduction that remain for a second kernel."""
        reduced = member.reduced | {PIECES} if self.row in member.reduced else member.reduced
        remaining = reduced - self.carried if self.is_carried(member) else reduced
        return [axis for axis in self.outer if axis in remaining]

    def _along_the_row(self) -> set[tuple[int, int]]:
        """The item size and the stride of each view that moves along it."""
        accesses = [x for used in self.cluster.accesses.values() for x in used]
        return {(x.view.dtype.itemsize, x.steps[self.row]) for x in accesses if self.row in x.steps}

    def _is_strided(self) -> bool:
        """Whether the row was moved inwards, and no array is contiguous along it."""
        return self.cluster.is_transposed and all(a != b for a, b in self._along_the_row())

    def _width(self) -> int:
        sizes = {itemsize for itemsize, _ in self._along_the_row()}
        if self.short or not sizes:
            return 1
        narrowest = min(sizes - {1}, default=1)  # most masks never reach memory
        return min(LOAD_BYTES // narrowest, MAX_WIDTH, _power_of_two(self.row_length))

    def _blocks(self, per_multiprocessor: int) -> int:
        return per_multiprocessor * self._multiprocessors

    def _fill_the_device(self, threads: int) -> bool:
        return threads >= BLOCK * self._blocks(RESIDENT_BLOCKS // 2)

    def _lanes(self, packs: int) -> int:
        """How many threads share a row, of which each takes a pack of elements at a time."""
        lanes, rows = _power_of_two(packs), self._stacks * self._depth
        if self._is_strided() and rows * self.row_length > SMALL and not self._has_columns:
            # The rows' first elements are neighbours, so a warp should take eight rows or more.
            return 1 if self._fill_the_device(rows) else min(lanes, WARP // 8)
        if self.is_free and not self._reduces_row:
            # Tall columns go in narrow strips, so that more of the sum is made within a block.
            is_tall = self._depth >= WARP and not self._fill_the_device(
                self._stacks * _ceil(packs, WARP) * BLOCK
            )
            return min(lanes, WARP // 4 if is_tall else WARP)
        if self.is_free and self._has_columns:
            return min(lanes, BLOCK)
        most = BLOCK if self.is_free else min(max(lanes // FEW_STEPS, BLOCK), MAX_BLOCK)
        lanes = min(lanes, most)
        while lanes > WARP and 2 * packs <= FEW_STEPS * lanes:
            if not self._fill_the_device(rows * lanes // 2):
                break
            lanes //= 2
        steps = _ceil(packs, lanes)
        if self.is_free and steps > WORTH_A_LAUNCH and rows * steps < self._blocks(2):
            lanes //= 2  # so that there can be enough pieces
        return lanes

    def _spread(self, width: int) -> Grid:
        elements = self._stacks * self._depth * self.row_length * self._count(self.short)
        lanes = self._lanes(_ceil(self.row_length, width))
        may_cut = self.is_free and self._reduces_row and not self._has_columns
        if self.is_free and not may_cut:
            self._cut(lanes * width)
        tasks = self._stacks * self.lengths[PIECES]
        height = min(_power_of_two(self._depth), max(BLOCK // lanes, 1))
        while height > 1 and _ceil(self._depth, height) < WORTH_A_LAUNCH:
            if not self._fill_the_device(tasks * lanes * height // 2):
                break
            height //= 2

        down, along = _ceil(self._depth, height), _ceil(self.row_length, lanes * width)
        shares = self._shares(_ceil(tasks * lanes * height, BLOCK), down * along, elements)
        parts = min(shares, down)
        if may_cut:
            self._cut(_ceil(along, _ceil(shares, parts)) * lanes * width)
        self.tasks = self._stacks * self.lengths[PIECES] * parts
        self.rows_per_task = _ceil(down, parts) * height

        threads, fewest = max(BLOCK, lanes), max(WARP, lanes * height)
        while threads > fewest and self.tasks * lanes * height < threads * self._blocks(2):
            threads //= 2
        return Grid(width, lanes, height, threads, len(self.carried), parts)

    def _shares(self, blocks: int, steps: int, elements: int) -> int:
        """Into how many to divide each task. More than one costs a second launch."""
        shares = _ceil(steps, MAX_ROW_STEPS if self._reduces_row else MAX_COLUMN_STEPS)
        is_slow = steps > WORTH_A_LAUNCH and not self._fill_the_device(blocks * BLOCK)
        if is_slow or (elements >= LARGE_REDUCTION and blocks < self._blocks(2)):
            if self._has_columns:  # each part writes a whole row of partial results
                return max(shares, _ceil(self._blocks(RESIDENT_BLOCKS // 2), blocks))
            return max(shares, self._blocks(RESIDENT_BLOCKS) // blocks)
        return shares
