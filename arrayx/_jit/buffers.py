"""Pass: give each block memory just before its first use, and take it back after its last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from arrayx_signatures.core.kernel_ir import Launch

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
    donor: int | None = None
    """A block that is read for the last time, and whose memory the result takes over."""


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
    return Plan(device, blocks, [step._replace(donor=_donor(step, blocks)) for step in steps])


def _donor(step: Step, blocks: Sequence[Block]) -> int | None:
    if isinstance(step.work, KernelCall) or not step.work.loop:
        return None
    out = step.work.out
    if out.block not in step.begins or blocks[out.block].is_live:
        return None
    for view in step.work.reads:
        is_alike = blocks[view.block] == blocks[out.block] and view.block in step.ends
        # Any other view of that block would be overwritten before it is read.
        views = {other[1:] for other in step.work.reads if other.block == view.block}
        if is_alike and views == {out[1:]}:
            return view.block
    return None
