"""Pass: on a GPU, make one axis of those that a small reduction spans, if its result is used.

A reduction feeds the rest of its kernel only along the row, which is one axis. So the `std` of a
small matrix is then one kernel and not four.
"""

from __future__ import annotations

import itertools
import math

from arrayx_signatures.core.layout import are_one_axis

from .fusion import MAX_ROW, can_fuse
from .instructions import Instruction, Program, View
from .transposing import SMALL


def flatten_reductions(program: Program) -> Program:
    instructions = list(program.instructions)
    read = {view.block for x in instructions for view in x.reads}
    used = [(x.extent.shape, x.axes) for x in instructions if x.axes and x.out.block in read]
    for shape, axes in dict.fromkeys(used):
        run = sorted(axis for axis in axes if shape[axis] > 1)
        if len(run) < 2 or math.prod(shape) > SMALL or math.prod(shape[k] for k in run) > MAX_ROW:
            continue
        # Instructions of one shape change together or not at all, so that they still fuse.
        alike = {
            position: _flattened(x, run)
            for position, x in enumerate(instructions)
            if x.extent.shape == shape and can_fuse(x)
        }
        if None not in alike.values():
            instructions = [alike.get(position) or x for position, x in enumerate(instructions)]
    return program._replace(instructions=tuple(instructions))


def _flattened(instruction: Instruction, run: list[int]) -> Instruction | None:
    """The last axis of `run` takes the others' elements. None if some view does not allow that."""
    if 0 < len(set(run).intersection(instruction.axes)) < len(run):
        return None
    out, *inputs = operands = [
        _merged(x, instruction.extent.shape, run) if type(x) is View else x
        for x in (instruction.out, *instruction.inputs)
    ]
    if out is None or any(x is None for x in operands):
        return None
    return instruction._replace(out=out, inputs=tuple(inputs))


def _merged(view: View, extent: tuple[int, ...], run: list[int]) -> View | None:
    missing = len(extent) - len(view.shape)
    shape = [1] * missing + [*view.shape]
    strides = [0] * missing + [x * (n > 1) for n, x in zip(view.shape, view.strides, strict=True)]
    is_spanned = any(shape[axis] > 1 for axis in run)
    for outer, inner in itertools.pairwise(run):
        if not are_one_axis(strides[outer], strides[inner], extent[inner]):
            return None
        shape[outer] = 1
    shape[run[-1]] = math.prod(extent[axis] for axis in run) if is_spanned else 1
    return view._replace(shape=tuple(shape), strides=tuple(strides))
