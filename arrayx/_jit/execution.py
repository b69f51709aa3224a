"""Carrying out a plan. What is not in a kernel runs on the eager loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from arrayx_backends.cpu import multiply_into
from arrayx_signatures.core._native import (
    ASSIGN,
    is_arrayx,
    layout_of,
    placement_of,
    registered_ops,
    store,
    ufunc,
)
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.interop.foreign import reports_special_errors, scipy_special
from arrayx_signatures.core.layout import restride
from arrayx_signatures.core.placement import allocate
from arrayx_signatures.core.rows import Family, ax

from .buffers import KernelCall, Plan
from .instructions import Block, Instruction, Slot, View

Memories = list[Any]
"""An array for each block, or None while it has no memory."""


def execute(plan: Plan, memories: Memories, scalars: Sequence[numpy.generic]) -> None:
    device = plan.device
    memories += [None] * (len(plan.blocks) - len(memories))
    # The settings at the lines that were recorded only warned, and those here may raise.
    with numpy.errstate(all="ignore"):
        for work, begins, ends, donor in plan.steps:
            if donor is not None:
                memories[begins[0]] = memories[donor]
            for block in begins:
                memories[block] = _provided(memories[block], plan.blocks[block], device)
            if type(work) is KernelCall:
                operands = [_located(memories[block], offset) for block, offset in work.operands]
                work.launch(operands, [scalars[slot] for slot in work.slots])
            else:
                _run(work, memories, scalars)  # type: ignore[arg-type]
            for block in ends:
                memories[block] = None


def _provided(memory: Any, block: Block, device: str) -> Any:
    if device == CPU:
        return ax.empty.on_host(block.size, block.dtype) if memory is None else memory
    if memory is None:
        return allocate(device, (block.size,), block.dtype)
    if (placement := placement_of(memory)).memory is None:
        placement.memory = placement.backend.allocate(device, block.size, block.dtype)
    return memory


def _located(memory: Any, offset: int) -> tuple[Any, int]:
    placement, layout = placement_of(memory), layout_of(memory)
    if placement is None:
        return layout, offset
    return placement.memory, placement.offset_of(layout) + offset


def multiply_matrices(a: Any, b: Any, *, out: Any) -> Any:
    if out.device == CPU and multiply_into(*map(layout_of, (a, b, out))) is not NotImplemented:
        return out
    return ax.matmul(a, b, out=out) if out.ndim else ax.matmul(a, b)


def _run(instruction: Instruction, memories: Memories, scalars: Sequence[numpy.generic]) -> None:
    def resolved(x: Any) -> Any:
        if type(x) is View:
            return restride(memories[x.block], *x[1:])
        return scalars[x.position] if type(x) is Slot else x

    name, out = instruction.name, resolved(instruction.out)
    inputs = list(map(resolved, instruction.inputs))
    op = None if name == "copy" else registered_ops()[name]
    if op is not None and not any(map(is_arrayx, inputs)):
        inputs[0] = ax.asarray(inputs[0], device=out.device)
    if op is None:
        # A scalar here stands for a 0-d array, which is cast with no check of its range.
        result = inputs[0] if is_arrayx(inputs[0]) else inputs[0].astype(out.dtype)
    elif op.row.family is Family.CONTRACTION:
        result = multiply_matrices(*inputs, out=out)
    elif op.row.has_own_errstate and reports_special_errors():
        with scipy_special.errstate(all="ignore"):  # as at its own line
            result = op(*inputs, out=out)
    elif type(op) is ufunc:
        result = op(*inputs, out=out)
    elif op.row.family is Family.ALONG_AXIS:
        result = op(*inputs, axis=instruction.axes[0], keepdims=True)
    elif instruction.axes:
        result = op(*inputs, axes=instruction.axes, keepdims=True)
    else:
        result = op(*inputs)
    if result is not out:
        store(out, (), result, ASSIGN)
