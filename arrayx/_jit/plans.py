"""From a trace to a plan: the passes, the choice of a tier, and the cache.

A new program runs operation by operation. It is compiled once programs of its structure, whatever
their lengths, have run for about as long as compiling takes.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from arrayx_backends.cpu.fused.pipelines import MULTIPLIES
from arrayx_signatures.core._native import LARGE
from arrayx_signatures.core.devices import CPU, backend_of

from .buffers import KernelCall
from .common_values import share_common_values
from .dead_values import drop_dead_values
from .encoding import Recording
from .execution import Plan
from .fusion import MAX_UNROLLED, Cluster, Step, fuse
from .instructions import Block, Instruction, Program
from .loop_nest import LoopNest
from .lowering import Lowered, lower, needed_after
from .merging import merge_clusters
from .peeling import peel_margins
from .pipelines import LoweredPipeline
from .products import expand_vector_products
from .recomputation import recompute_cheap_values
from .renaming import rename_values
from .tiling import Pipeline, contents_of, form_pipelines, steps_of
from .vectorising import lower_for_cpu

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

    def __init__(self, recording: Recording) -> None:
        self.program = program = simplified(recording.program())
        instructions = self.program.instructions
        self.structure = _structure(program.device, tuple(map(_without_lengths, instructions)))
        self.cost = PER_ELEMENT * sum(instruction.extent.size for instruction in instructions)
        if program.device != CPU:
            self.cost += PER_LAUNCH_ON_A_DEVICE * len(instructions)
        self.fused: dict[bool, Plan] = {}

    @functools.cached_property
    def interpreted(self) -> Plan:
        return Plan(*self.program)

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


def plan_for(recording: Recording, mode: str) -> Plan:
    plans, everything = _plans(recording), mode == "compile"
    if not (everything or (mode == "auto" and plans.is_hot())):
        return plans.interpreted
    if everything not in plans.fused:
        plans.fused[everything] = _compiled(plans.program, everything)
    return plans.fused[everything]


def is_worth_a_kernel(cluster: Cluster, device: str) -> bool:
    """The eager loops are as good for small arrays on the CPU, and for one plain instruction."""
    size = max(member.instruction.extent.size for member in cluster.members)
    is_awkward = len(cluster.order) > 1 and (
        cluster.members[0].reduced or cluster.lengths[cluster.order[-1]] <= MAX_UNROLLED
    )
    return bool(len(cluster.members) > 1 or is_awkward) and (size >= LARGE or device != CPU)


class Piece(NamedTuple):
    instructions: list[Instruction]
    lowered: Lowered | LoweredPipeline | None
    """What can run in their place."""


def _scheduled(program: Program) -> tuple[Program, Sequence[Step | Pipeline]]:
    if not backend_of(program.device).task_elements:
        return program, program.instructions
    program = rename_values(program)
    if program.device == CPU:
        program = peel_margins(expand_vector_products(program))
    steps = recompute_cheap_values(merge_clusters(fuse(program.instructions)), program)
    return program, form_pipelines(steps, MULTIPLIES) if program.device == CPU else steps


def lowered_pieces(program: Program, everything: bool) -> tuple[list[Block], list[Piece]]:
    program, items = _scheduled(program)
    blocks, task_elements = list(program.blocks), backend_of(program.device).task_elements
    liveness = iter(needed_after([step for item in items for step in steps_of(item)], program))
    pieces = []
    for item in items:
        needed = [next(liveness) for _ in steps_of(item)]
        lowered: Lowered | LoweredPipeline | None = None
        if isinstance(item, Pipeline):
            lowered = LoweredPipeline(item, needed, blocks, task_elements)
        elif isinstance(item, Cluster) and (everything or is_worth_a_kernel(item, program.device)):
            if program.device == CPU:
                lowered = lower_for_cpu(item, needed[0], blocks, task_elements)
            else:
                lowered = lower(LoopNest(item, task_elements), needed[0], blocks)
        pieces.append(Piece(contents_of(item), lowered))
    return blocks, pieces


def _compiled(program: Program, everything: bool) -> Plan:
    device, (blocks, pieces) = program.device, lowered_pieces(program, everything)
    work: list[Instruction | KernelCall] = []
    for instructions, lowered in pieces:
        if isinstance(lowered, LoweredPipeline):
            work += lowered.compiled()
        elif lowered and (compiled := backend_of(device).compile(device, lowered.kernel)):
            operands = [(stream.block, stream.offset) for stream in lowered.streams]
            call = KernelCall(compiled(lowered.geometry), operands, lowered.slots, lowered.donors())
            work += [*lowered.before, call, *lowered.after]
        else:
            work += instructions
    return Plan(device, blocks, work)
