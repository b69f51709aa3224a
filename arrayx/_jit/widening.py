"""Pass: widen half precision again for each reader, so that no float32 copy of it is stored.

Fusion keeps a value out of memory only if all its readers walk it alike. Those of a widened weight
broadcast it, and those of a widened input may each take a part.
"""

from __future__ import annotations

import collections

from arrayx_signatures.core.specs import is_half

from .dead_values import drop_dead_values
from .fusion import can_fuse
from .instructions import Block, Instruction, Program, View


def widen_at_each_use(program: Program) -> Program:
    writes = collections.Counter(instruction.out.block for instruction in program.instructions)
    blocks, result = list(program.blocks), []
    casts: dict[int, Instruction] = {}

    def widened_here(view: View, reader: Instruction) -> View:
        if (source := _source_of(view, casts.get(view.block), reader.extent.shape)) is None:
            return view
        blocks.append(Block(source.size, view.dtype, is_fresh=True, is_live=False))
        wide = _dense_like(reader.extent, len(blocks) - 1, view)
        result.append(Instruction("copy", wide, (source,), (source.dtype,)))
        return wide

    for instruction in program.instructions:
        if can_fuse(instruction):
            inputs = [
                widened_here(x, instruction) if type(x) is View else x for x in instruction.inputs
            ]
            instruction = instruction._replace(inputs=tuple(inputs))
        result.append(instruction)
        block = instruction.out.block
        casts = {k: cast for k, cast in casts.items() if cast.inputs[0].block != block}
        if (
            _is_widening(instruction)
            and writes[block] == 1
            and instruction.out.covers(blocks[block])
        ):
            casts[block] = instruction
    return drop_dead_values(Program(program.device, tuple(blocks), tuple(result)))


def _is_widening(instruction: Instruction) -> bool:
    source, out = instruction.inputs[0], instruction.out
    if instruction.name != "copy" or type(source) is not View or source.shape != out.shape:
        return False
    return is_half(source.dtype) and out.dtype.char == "f"


def _source_of(view: View, cast: Instruction | None, shape: tuple[int, ...]) -> View | None:
    """The halves that a view of a cast's result came from, broadcast to `shape`."""
    if cast is None or view.dtype != cast.out.dtype:
        return None
    (source,) = cast.inputs
    steps = zip(source.shape, source.strides, cast.out.strides, strict=True)
    if view != cast.out and all(n == 1 or 2 * narrow == wide for n, narrow, wide in steps):
        source = source._replace(
            offset=source.offset + (view.offset - cast.out.offset) // 2,
            shape=view.shape,
            strides=tuple(stride // 2 for stride in view.strides),
        )
    elif view != cast.out:
        return None
    missing = len(shape) - len(source.shape)
    strides = [
        0 if n == 1 else stride for n, stride in zip(source.shape, source.strides, strict=True)
    ]
    return source._replace(shape=shape, strides=(0,) * missing + (*strides,))  # type: ignore[no-any-return]


def _dense_like(model: View, block: int, view: View) -> View:
    """A whole block of the dtype of `view`, with its axes in the order of the model's."""
    strides, step = [0] * len(model.shape), view.dtype.itemsize
    for axis in sorted(range(len(strides)), key=lambda axis: (abs(model.strides[axis]), -axis)):
        strides[axis], step = step, step * model.shape[axis]
    return View(block, 0, model.shape, tuple(strides), view.dtype)
