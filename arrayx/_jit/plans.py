"""From a trace to a plan: the passes, the choice of a tier, and the cache.

A new program runs operation by operation. It is compiled once programs of its structure, whatever
their lengths, have run for about as long as compiling takes.
"""

from __future__ import annotations

import functools
from typing import Any

from arrayx_signatures.core._native import LARGE
from arrayx_signatures.core.devices import CPU, backend_of

from .buffers import KernelCall, Plan, plan_buffers
from .common_values import share_common_values
from .dead_values import drop_dead_values
from .fusion import SHORT_AXIS, Cluster, fuse
from .instructions import Block, Instruction, Program
from .lowering import Lowered, lower, needed_after

CACHED = 128
# Costs in seconds. They are estimates, so that the tier does not depend on the machine's load.
TO_START_COMPILING, TO_COMPILE_ONE = 0.02, 0.001
PER_ELEMENT, PER_LAUNCH_ON_A_DEVICE = 1e-9, 1e-4


def simplified(program: Program) -> Program:
    return drop_dead_values(share_common_values(program))


class _Structure:
    spent = 0.0


class _Plans:
    """The two ways to run one program."""

    def __init__(self, program: Program) -> None:
        self.program = simplified(program)
        instructions = self.program.instructions
        self.structure = _structure(program.device, tuple(map(_without_lengths, instructions)))
        self.cost = PER_ELEMENT * sum(instruction.extent.size for instruction in instructions)
        if program.device != CPU:
            self.cost += PER_LAUNCH_ON_A_DEVICE * len(instructions)
        self.fused: dict[bool, Plan] = {}

    @functools.cached_property
    def interpreted(self) -> Plan:
        return plan_buffers(*self.program)

    def is_hot(self) -> bool:
        # A first run is compiled only if it would take much longer than compiling does.
        spent, self.structure.spent = self.structure.spent, self.structure.spent + self.cost
        needed = TO_START_COMPILING + TO_COMPILE_ONE * len(self.program.instructions)
        return spent + self.cost / 8 >= needed


def _without_lengths(instruction: Instruction) -> Any:
    blocks = tuple(view.block for view in instruction.reads)
    return instruction.name, instruction.out.dtype, instruction.axes, blocks


@functools.lru_cache(maxsize=4 * CACHED)
def _structure(device: str, outline: Any) -> _Structure:
    return _Structure()


_plans = functools.lru_cache(maxsize=CACHED)(_Plans)


def plan_for(program: Program, mode: str) -> Plan:
    plans, everything = _plans(program), mode == "compile"
    if not (everything or (mode == "auto" and plans.is_hot())):
        return plans.interpreted
    if everything not in plans.fused:
        plans.fused[everything] = _compiled(plans.program, everything)
    return plans.fused[everything]


def is_worth_a_kernel(cluster: Cluster, device: str) -> bool:
    """The eager loops are as good for small arrays on the CPU, and for one plain instruction."""
    size = max(member.instruction.extent.size for member in cluster.members)
    is_awkward = len(cluster.order) > 1 and (
        cluster.members[0].reduced or cluster.lengths[cluster.order[-1]] <= SHORT_AXIS
    )
    return bool(len(cluster.members) > 1 or is_awkward) and (size >= LARGE or device != CPU)


def lowered_steps(
    program: Program, blocks: list[Block], everything: bool
) -> list[tuple[list[Instruction], Lowered | None]]:
    """The program in pieces: some instructions, and the kernel that can replace them."""
    task_elements = backend_of(program.device).task_elements
    steps = fuse(program) if task_elements else program.instructions
    pieces: list[tuple[list[Instruction], Lowered | None]] = []
    for step, needed in zip(steps, needed_after(steps, program), strict=True):
        if isinstance(step, Cluster):
            is_wanted = everything or is_worth_a_kernel(step, program.device)
            lowered = lower(step, needed, blocks, task_elements) if is_wanted else None
            pieces.append(([member.instruction for member in reversed(step.members)], lowered))
        else:
            pieces.append(([step], None))
    return pieces


def _compiled(program: Program, everything: bool) -> Plan:
    backend, blocks = backend_of(program.device), list(program.blocks)
    work: list[Instruction | KernelCall] = []
    for instructions, lowered in lowered_steps(program, blocks, everything):
        if lowered is None or (compiled := backend.compile(program.device, lowered.kernel)) is None:
            work += instructions
            continue
        operands = [(stream.block, stream.offset) for stream in lowered.streams]
        call = KernelCall(compiled(lowered.geometry), operands, lowered.slots)
        work += [*lowered.before, call, *lowered.after]
    return plan_buffers(program.device, blocks, work)
