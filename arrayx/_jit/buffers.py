"""Pass: give each block memory just before its first use, and take it back after its last."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from arrayx_signatures.core.kernel_ir import Launch

from .instructions import Block, Instruction, View


class KernelCall(NamedTuple):
    launch: Launch
    operands: list[tuple[int, int]]
    """Pairs of a block and an offset."""
    slots: list[int]
    donors: tuple[tuple[int, int], ...] = ()
    """Pairs of a result and an input that could be the same memory."""


class LibraryCall(NamedTuple):
    """An instruction as `function(*inputs, out=out)`."""

    function: Callable[..., Any]
    out: View
    inputs: tuple[Any, ...]


class Step(NamedTuple):
    work: Instruction | KernelCall | LibraryCall
    begins: list[int]
    ends: list[int]
    donors: list[tuple[int, int]]
    """Pairs of a result, and a block that is read for the last time and gives it its memory."""


def plan_buffers(blocks: Sequence[Block], work: Sequence[Instruction | KernelCall]) -> list[Step]:
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    for position, item in enumerate(work):
        if isinstance(item, KernelCall):
            used = [block for block, _ in item.operands]
        else:
            used = [view.block for view in (item.out, *item.reads)]
        for block in used:
            first.setdefault(block, position)
            last[block] = position
    steps = [Step(item, [], [], []) for item in work]
    for block, position in first.items():
        if blocks[block].is_fresh:
            steps[position].begins.append(block)
        steps[last[block]].ends.append(block)
    for item, step in zip(work, steps, strict=True):
        for new, old in item.donors if isinstance(item, KernelCall) else _donors(item):
            is_free = old in step.ends and not any(new == x or old == y for x, y in step.donors)
            is_temporary = new in step.begins and not blocks[new].is_live
            if is_free and is_temporary and blocks[new] == blocks[old]:
                step.donors.append((new, old))
    return steps


def _donors(instruction: Instruction) -> Iterator[tuple[int, int]]:
    out = instruction.out
    for view in instruction.reads if instruction.loop else ():
        # Any other view of that block would be overwritten before it is read.
        if {other[1:] for other in instruction.reads if other.block == view.block} == {out[1:]}:
            yield out.block, view.block
