"""Pass: give each block memory just before its first use, and take it back after its last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from arrayx_signatures.core.fused import Launch

from .instructions import Block, Instruction


class KernelCall(NamedTuple):
    launch: Launch
    operands: list[tuple[int, int]]
    """Pairs of a block and an offset."""
    slots: list[int]


class Step(NamedTuple):
    work: Instruction | KernelCall
    begins: list[int]
    ends: list[int]


class Plan(NamedTuple):
    device: str
    blocks: Sequence[Block]
    steps: list[Step]


def plan_buffers(
    device: str, blocks: Sequence[Block], work: Sequence[Instruction | KernelCall]
) -> Plan:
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
    steps = [Step(item, [], []) for item in work]
    for block, position in first.items():
        if blocks[block].is_fresh:
            steps[position].begins.append(block)
        steps[last[block]].ends.append(block)
    return Plan(device, blocks, steps)
