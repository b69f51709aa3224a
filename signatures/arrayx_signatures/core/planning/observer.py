"""Turning what a planner did into a plan, which `src/plans.pxi` repeats for later calls.

A call has no plan if it does more than allocate and launch: if it moves data to or from the host,
draws, warns or defers. The code that does any of those calls `abandon_plan`.
"""

from __future__ import annotations

import dataclasses
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from .._native import (
    PRIVATE,
    CallPlan,
    NewArray,
    NewView,
    Number,
    Op,
    Region,
    Step,
    abandon_plan,
    is_arrayx,
    is_numpy_scalar,
    layout_of,
    ndarray,
    owner_of,
    placement_of,
    sharing_of,
    ufunc,
)
from ..backend import Kernel, Memory
from ..decompositions import kind_of
from ..kernel_ir import Launch
from ..placement import Placement
from ..specs import Spec
from .launch import allocates, on_device

MAX_STEPS = 256


class _View(NamedTuple):
    block: int
    offset: int
    dtype: numpy.dtype[Any] | None
    shape: tuple[int, ...]
    strides: tuple[int, ...]


@dataclasses.dataclass
class _Step:
    name: str
    kernel: Kernel | None
    inputs: list[Any]
    outputs: list[_View] = dataclasses.field(default_factory=list)
    parameters: dict[str, Any] = dataclasses.field(default_factory=dict)
    returns: tuple[int, ...] = ()

    def blocks(self) -> set[int]:
        views = (x for x in (*self.inputs, *self.outputs) if type(x) is _View)
        return {*(view.block for view in views), *self.returns}


class Observer:
    """Is told of each allocation and launch during one call on a device."""

    def __init__(self, op: Op[..., Any], args: tuple[Any, ...], operands: list[ndarray]) -> None:
        self.op, self.args, self.operands = op, args, operands
        self.placement: Placement = placement_of(operands[0])
        self.memories: list[Memory] = [None] * len(operands)
        """By block. Only a constant has any, since a plan keeps nothing else alive."""
        self.numbers: weakref.WeakKeyDictionary[Placement, int] = weakref.WeakKeyDictionary()
        self.allocations: dict[int, tuple[int, numpy.dtype[Any]]] = {}
        self.steps: list[_Step] = []
        for block, operand in enumerate(operands):
            self.numbers.setdefault(placement_of(operand), block)

    def _add_block(self, placement: Placement, memory: Memory = None) -> int:
        if placement.device != self.placement.device:
            abandon_plan()
        self.memories.append(memory)
        return self.numbers.setdefault(placement, len(self.memories) - 1)

    def allocated(self, placement: Placement, count: int, dtype: numpy.dtype[Any]) -> None:
        self.allocations[self._add_block(placement)] = count, dtype

    def uses_constant(self, placement: Placement) -> None:
        self._add_block(placement, placement.memory)

    def launched(
        self,
        name: str,
        kernel: Kernel,
        inputs: Sequence[Any],
        outs: Sequence[ndarray],
        parameters: dict[str, Any],
        holders: Sequence[Placement],
    ) -> None:
        """`holders` have the memory that the kernel returned, if it did not write to `outs`."""
        returns = tuple(map(self._add_block, holders))
        read = [x if is_numpy_scalar(x) else self._view(x) for x in inputs]
        self.steps.append(_Step(name, kernel, read, [*map(self._view, outs)], parameters, returns))
        if len(self.steps) > MAX_STEPS or any(block < len(self.operands) for block in returns):
            abandon_plan()

    def launched_generated(
        self, launch: Launch, operands: Sequence[tuple[ndarray, int]], scalars: list[numpy.generic]
    ) -> None:
        """A kernel of a fused formula, which writes only to new blocks. Offsets are in bytes."""
        views = [(self._view(array), offset) for array, offset in operands]
        places = [_View(view.block, view.offset + offset, None, (), ()) for view, offset in views]
        self.steps.append(_Step("fused", lambda *at, out: launch([*at], scalars), places))

    def checked(self, flag: ndarray) -> None:
        """The rest of the plan holds only while this flag is false."""
        self.steps.append(_Step("", None, [self._view(flag)]))

    def _view(self, array: ndarray) -> _View:
        placement = placement_of(array)
        block, (offset, *rest) = (
            self.numbers.get(placement, -1),
            placement.describe(layout_of(array)),
        )
        if block < 0:
            abandon_plan()
        elif block < len(self.operands):
            offset -= placement.offset_of(layout_of(self.operands[block]))
        return _View(block, offset, *rest)

    def plan(self, result: Any) -> CallPlan | None:
        """None if repeating the steps would not give this result."""
        is_tuple = isinstance(result, tuple)
        parts = result if is_tuple else (result,)
        placements = [placement_of(part) if is_arrayx(part) else None for part in parts]
        blocks = [-1 if place is None else self.numbers.get(place, -1) for place in placements]
        sources = [self._source(*pair) for pair in zip(parts, blocks, strict=True)]
        written = self._written()
        if written is None or NotImplemented in sources or (result is None and not self.steps):
            return None
        new = [block for block in blocks if block in self.allocations]
        if len(set(new)) < len(new):  # views of one new block would need one owner
            return None
        takes_any_numbers = self._free_numbers()
        backend, device = self.placement.backend, self.placement.device
        gather = getattr(result, "_make", tuple) if is_tuple else None
        steps = self._with_lifetimes(set(blocks))
        return CallPlan(
            backend, device, self.memories, steps, written, (*sources,), gather, takes_any_numbers
        )

    def _source(self, part: Any, block: int) -> Any:
        if part is None:
            return None
        for position, operand in enumerate(self.operands):
            if part is operand:
                return position
        if block < 0:
            return NotImplemented
        if block < len(self.operands):
            operand = self.operands[block]
            is_view = type(part) is ndarray and owner_of(part) is owner_of(operand) and part.size
            return NewView(block, operand, part) if is_view else NotImplemented
        is_made = block in self.allocations and any(block in step.blocks() for step in self.steps)
        return NewArray(block, part) if is_made and part.flags.writeable else NotImplemented

    def _written(self) -> tuple[int, ...] | None:
        """The operands that change; None unless a repeat can stop before any step with no harm."""
        count = len(self.operands)
        by_step = [
            {view.block for view in step.outputs if view.block < count and not step.returns}
            for step in self.steps
        ]
        if any(by_step[:-1]):
            return None
        blocks = by_step[-1] if by_step else set()
        # Blocks from another library may overlap each other, which a key cannot tell.
        if blocks and count > 1 and any(sharing_of(x) != PRIVATE for x in self.operands):
            return None
        # Each may have a level of its own to tell, so all that share a written block are listed.
        return tuple(
            position
            for position, operand in enumerate(self.operands)
            if position in blocks or (self.numbers[placement_of(operand)] in blocks)
        )

    def _free_numbers(self) -> bool:
        """Let the plan take any numbers, if it is one launch of a real ufunc's own kernel."""
        op = self.op
        if type(op) is not ufunc or [step.name for step in self.steps] != [op.row.name]:
            return False
        (step,) = self.steps
        if len(step.inputs) != op.nin or any(kind_of(x.dtype) != "f" for x in step.inputs):
            return False
        if not all(is_arrayx(x) or numpy.isscalar(x) for x in self.args[: op.nin]):
            return False
        for position, given in enumerate(step.inputs):
            if not is_arrayx(self.args[position]):
                convert = functools.partial(_for_kernel, self.placement.device, given)
                step.inputs[position] = Number(position, convert)
        return True

    def _with_lifetimes(self, results: set[int]) -> tuple[Step, ...]:
        """Each block is allocated for its first step, and freed after its last."""
        uses = [step.blocks() for step in self.steps]
        first = {block: index for index, used in reversed([*enumerate(uses)]) for block in used}
        last = {block: index for index, used in enumerate(uses) for block in used}
        steps = []
        for index, (step, used) in enumerate(zip(self.steps, uses, strict=True)):
            new = [x for x in sorted(used) if first[x] == index and x in self.allocations]
            outputs: list[Any] = [Region(*view) for view in step.outputs]
            if allocates(step.kernel):
                new = [block for block in new if block not in step.returns]
                outputs = [Spec(view.shape, numpy.dtype(view.dtype)) for view in step.outputs]
            steps.append(
                Step(
                    step.name,
                    step.kernel,
                    tuple(Region(*x) if type(x) is _View else x for x in step.inputs),
                    tuple(outputs),
                    step.parameters,
                    tuple((block, *self.allocations[block]) for block in new),
                    step.returns,
                    tuple(block for block in used - results if last[block] == index),
                )
            )
        return tuple(steps)


def _for_kernel(device: str, like: Any, number: Any) -> Callable[[], Any]:
    """A function that gives a number in the form in which the kernel was given `like`."""
    scalar = numpy.asarray(number, like.dtype)[()]
    if type(like) is not _View:
        return lambda: scalar
    placement = placement_of(on_device(scalar, device))
    return functools.partial(placement.backend.buffer, placement.memory, *like[1:])
