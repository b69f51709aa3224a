"""Pass: gather kernels and thin matrix products that go down the same rows into pipelines.

A pipeline takes a tile of rows through all its stages before it starts on the next tile. What one
stage hands to another then stays in the cache, and needs only a tile of memory:

    for tile in parallel:
        h = x[tile] @ w           a product, cut along its rows
        g = slope(h, y[tile])     a kernel
        dw += x[tile].T @ g       a product, cut along its depth
"""

from __future__ import annotations

import enum
import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .fusion import Cluster, Step, instructions_of
from .instructions import Instruction, View
from .loop_nest import MIN_TASKS, Tiles, can_be_tiled
from .merging import coalesced
from .products import is_float_product

TILE_BYTES, MAX_TILE_BYTES, MIN_BYTES = 1 << 18, 1 << 22, 1 << 21
MAX_WEIGHT_BYTES = 1 << 20
"""Of a matrix that every tile uses whole. Past this, arithmetic outweighs the traffic in rows."""
HEAVY_BYTES, MANY_TILES = 1 << 18, 32
"""A product with such a matrix is better shared among threads by itself than in a few tiles."""
PRODUCT_ROWS, ROW_MULTIPLE = 96, 48
"""A product copies its matrix for each tile, and has registers for 6 or 8 rows at a time."""
MAX_STACKED, MIN_STACKED_BYTES = 32, 1 << 15
MAX_TASKS = 256


class Cut(enum.Enum):
    """The axis along which a product is cut."""

    STACK = enum.auto()
    ROWS = enum.auto()
    DEPTH = enum.auto()


class Stage(NamedTuple):
    step: Step
    cut: Cut | None = None


class Pipeline(NamedTuple):
    stages: tuple[Stage, ...]
    length: int
    """Of the axis that is cut."""
    pitches: dict[int, int | None]
    """For each block, the bytes of a row; None unless every stage keeps within its own rows."""
    loaded: frozenset[int]
    written: frozenset[int]
    fewest_tiles: int

    @property
    def row_bytes(self) -> int:
        return sum(self.pitches[block] or 0 for block in self.loaded)

    @property
    def tile_rows(self) -> int:
        cuts, fitting = {stage.cut for stage in self.stages}, TILE_BYTES // max(self.row_bytes, 1)
        if Cut.STACK in cuts:
            return 1
        rows = max(fitting, 1 if cuts == {None} else PRODUCT_ROWS)
        return rows - rows % ROW_MULTIPLE or rows

    def tiles(self) -> Tiles:
        """Each task has its own copy of the sums over all rows, so large ones mean fewer tasks."""
        count = -(-self.length // self.tile_rows)
        outs = [x.out for stage in self.stages for x in instructions_of(stage.step)]
        summed = sum(out.nbytes for out in outs if self.pitches[out.block] is None)
        affordable = self.length * self.row_bytes // (64 * summed) if summed else MAX_TASKS
        per_task = max(count // min(max(affordable, MIN_TASKS), MAX_TASKS), 1)
        return Tiles(self.length, self.tile_rows, per_task)

    def followed_by(self, other: Pipeline) -> Pipeline | None:
        shared = self.pitches.keys() & other.pitches.keys()
        unlike = {b for b in shared if not self.pitches[b] or self.pitches[b] != other.pitches[b]}
        written = self.written | other.written
        if self.length != other.length or unlike == shared or not unlike.isdisjoint(written):
            return None
        joined = Pipeline(
            self.stages + other.stages,
            self.length,
            self.pitches | other.pitches | dict.fromkeys(unlike),
            self.loaded | other.loaded,
            written,
            max(self.fewest_tiles, other.fewest_tiles),
        )
        rows, row_bytes = joined.tile_rows, joined.row_bytes
        is_long = self.length >= joined.fewest_tiles * rows and self.length * row_bytes >= MIN_BYTES
        return joined if is_long and rows * row_bytes <= MAX_TILE_BYTES else None


def form_pipelines(steps: Sequence[Step], multiplies: bool) -> list[Step | Pipeline]:
    """`multiplies` says whether a stage can be a product."""

    @functools.cache
    def alone(step: Step) -> list[Pipeline]:
        if isinstance(step, Cluster):
            return list(_of_cluster(step))
        return list(_of_product(step)) if multiplies and is_float_product(step) else []

    def join(*pair: Step | Pipeline) -> Pipeline | None:
        firsts, seconds = ([x] if isinstance(x, Pipeline) else alone(x) for x in pair)
        return next(filter(None, (x.followed_by(y) for x in firsts for y in seconds)), None)

    return coalesced(steps, join, contents_of)


def steps_of(item: Step | Pipeline) -> list[Step]:
    return [stage.step for stage in item.stages] if isinstance(item, Pipeline) else [item]


def contents_of(item: Step | Pipeline) -> list[Instruction]:
    return [instruction for step in steps_of(item) for instruction in instructions_of(step)]


def _pitch(view: View, stride: int, others: Iterable[tuple[int, int]]) -> int | None:
    """`stride`, if the lengths and strides of the other axes stay within one row."""
    reaches = [(length - 1) * step for length, step in others]
    end = view.offset + sum(reaches) + view.dtype.itemsize
    return stride if min(view.offset, *reaches, 0) >= 0 and end <= stride else None


def _single(stage: Stage, length: int, found: Iterable[tuple[int, int | None]]) -> Pipeline:
    pitches: dict[int, int | None] = {}
    for block, pitch in found:
        pitches[block] = pitch if pitches.get(block, pitch) == pitch else None
    instructions = instructions_of(stage.step)
    written = frozenset(instruction.out.block for instruction in instructions)
    return Pipeline(
        (stage,), length, pitches, frozenset(pitches.keys() - written), written, MIN_TASKS
    )


def _of_cluster(cluster: Cluster) -> Iterator[Pipeline]:
    if not can_be_tiled(cluster):
        return
    lead, found = cluster.order[0], []
    for block, accesses in cluster.accesses.items():
        for view, steps, _ in accesses:
            others = [(cluster.lengths[axis], step) for axis, step in steps.items() if axis != lead]
            found.append((block, _pitch(view, steps.get(lead, 0), others)))
    yield _single(Stage(cluster), cluster.lengths[lead], found)


def _of_product(product: Instruction) -> Iterator[Pipeline]:
    views = a, b, out = (*product.inputs, product.out)
    if min(len(a.shape), len(b.shape)) < 2:
        return

    def cut(kind: Cut, length: int, *axes: int | None) -> Iterator[Pipeline]:
        found, fewest = [], MIN_TASKS
        for view, axis in zip(views, axes, strict=True):
            others = list(zip(view.shape, view.strides, strict=True))
            if axis is not None and view.shape[axis] == length:
                found.append((view.block, _pitch(view, others.pop(axis)[1], others)))
            elif view.nbytes < MAX_WEIGHT_BYTES:
                found.append((view.block, None))
                fewest = MANY_TILES if view.nbytes >= HEAVY_BYTES else fewest
            else:
                return
        yield _single(Stage(product, kind), length, found)._replace(fewest_tiles=fewest)

    count, largest = out.shape[0], max(view.nbytes for view in views)
    if len(out.shape) == 2:
        yield from cut(Cut.ROWS, count, 0, None, 0)
        yield from cut(Cut.DEPTH, a.shape[1], 1, 0, None)
    elif math.prod(out.shape[1:-2]) <= MAX_STACKED and largest >= MIN_STACKED_BYTES * count:
        axes = [0 if len(view.shape) == len(out.shape) else None for view in views]
        yield from cut(Cut.STACK, count, *axes)
