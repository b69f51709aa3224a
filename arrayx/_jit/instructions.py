"""A trace as plain, hashable data. It holds no array and no scalar's value."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core.layout import views_may_overlap

DType = numpy.dtype[Any]
POSITIONS = {"prims.argmax": "greater", "prims.argmin": "less"}


class Block(NamedTuple):
    size: int
    dtype: DType
    is_fresh: bool
    """Whether it has no values before the trace runs."""
    is_live: bool
    """Whether anything can read it afterwards."""

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class View(NamedTuple):
    """Some elements of a block. The offset and the strides are in bytes."""

    block: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: DType

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def covers(self, block: Block) -> bool:
        """For a view that is written, and so has no element twice."""
        return self.nbytes == block.nbytes

    def may_overlap(self, other: View) -> bool:
        return self.block == other.block and views_may_overlap(self, other)


class Slot(NamedTuple):
    """One of the scalars that a run of the trace is given."""

    position: int
    dtype: DType


class Instruction(NamedTuple):
    """`out = name(*inputs)`. An input is either the same view as `out`, or clear of it."""

    name: str
    """A primitive's, or "copy", which also casts and broadcasts."""
    out: View
    """Reduced axes are kept, with length 1."""
    inputs: tuple[Any, ...]
    """Views, slots and, in instructions that a pass adds, NumPy scalars."""
    loop: tuple[DType, ...] = ()
    """The dtypes in which an elementwise operation reads its inputs."""
    axes: tuple[int, ...] = ()
    """Those that are reduced."""
    exponent: float | None = None
    """Of a power that has a cheaper form."""

    @property
    def reads(self) -> Iterator[View]:
        return (operand for operand in self.inputs if type(operand) is View)

    @property
    def extent(self) -> View:
        """The view whose shape it iterates over."""
        return self.inputs[0] if self.axes else self.out

    def reading(self, names: dict[int, int]) -> Instruction:
        """The same, with other blocks in place of some that it reads."""
        if not any(view.block in names for view in self.reads):
            return self
        inputs = [
            x._replace(block=names.get(x.block, x.block)) if type(x) is View else x
            for x in self.inputs
        ]
        return self._replace(inputs=tuple(inputs))

    def note_liveness(self, needed: set[int], blocks: Sequence[Block]) -> None:
        """Turn the blocks that are needed after it into those that are needed before."""
        if self.out.covers(blocks[self.out.block]):
            needed.discard(self.out.block)
        needed.update(view.block for view in self.reads)


class Program(NamedTuple):
    device: str
    blocks: tuple[Block, ...]
    instructions: tuple[Instruction, ...]

    def live_blocks(self) -> set[int]:
        return {index for index, block in enumerate(self.blocks) if block.is_live}
