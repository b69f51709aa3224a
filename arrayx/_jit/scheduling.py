"""The passes of the compiled tier, in order. It loads when a program first becomes hot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from arrayx_backends.cpu.fused.pipelines import MULTIPLIES
from arrayx_signatures import lazy
from arrayx_signatures.core._native import LARGE
from arrayx_signatures.core.devices import CPU, backend_of
from arrayx_signatures.core.rows import ax

from .buffers import KernelCall
from .execution import Plan
from .flattening import flatten_reductions
from .fusion import MAX_UNROLLED, Cluster, Step, fuse
from .grid_lowering import lower_for_gpu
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
from .transposing import transpose_reductions
from .vectorising import lower_for_cpu
from .widening import widen_at_each_use

_elementwise = lazy.Module("arrayx_signatures.core.planning.elementwise")


def _needs_a_temporary(instruction: Instruction, device: str) -> bool:
    """Whether, on its own, it would make its result elsewhere and copy that to `out`."""
    name, dtype = instruction.name, (*instruction.loop, instruction.out.dtype)[0]
    return name == ax.prims.where.row.name or not _elementwise.is_one_launch(device, name, dtype)


def is_worth_a_kernel(cluster: Cluster, device: str) -> bool:
    """The eager loops are as good for small arrays on the CPU, and for one plain instruction."""
    if device != CPU and cluster.members[0].reduced:
        return True  # CuPy's own reductions can leave most of a GPU idle
    if device != CPU and _needs_a_temporary(cluster.members[0].instruction, device):
        return True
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
    program = rename_values(program)
    if program.device != CPU:  # a launch costs more there than any small array does
        is_gpu = backend_of(program.device).multiprocessors(program.device)
        program = widen_at_each_use(program)
        program = flatten_reductions(program) if is_gpu else program
        steps = merge_clusters(fuse(program.instructions), least_shared=1)
        steps = recompute_cheap_values(steps, program)
        return program, transpose_reductions(steps) if is_gpu else steps
    program = peel_margins(expand_vector_products(program))
    steps = recompute_cheap_values(merge_clusters(fuse(program.instructions)), program)
    return program, form_pipelines(steps, MULTIPLIES)


def lowered_pieces(program: Program, everything: bool) -> tuple[list[Block], list[Piece]]:
    def is_wanted(cluster: Cluster) -> bool:
        return everything or is_worth_a_kernel(cluster, program.device)

    program, items = _scheduled(program)
    blocks, backend = list(program.blocks), backend_of(program.device)
    steps = [step for item in items for step in steps_of(item)]
    liveness = iter(needed_after(steps, program))
    if multiprocessors := backend.multiprocessors(program.device):
        runs = lower_for_gpu(steps, liveness, blocks, multiprocessors, is_wanted)
        return blocks, list(map(Piece._make, runs))
    pieces, task_elements = [], backend.task_elements
    for item in items:
        needed = [next(liveness) for _ in steps_of(item)]
        lowered: Lowered | LoweredPipeline | None = None
        if isinstance(item, Pipeline):
            lowered = LoweredPipeline(item, needed, blocks, task_elements)
        elif isinstance(item, Cluster) and is_wanted(item):
            if program.device == CPU:
                lowered = lower_for_cpu(item, needed[0], blocks, task_elements)
            else:
                lowered = lower(LoopNest(item, task_elements), needed[0], blocks)
        pieces.append(Piece(contents_of(item), lowered))
    return blocks, pieces


def compiled_plan(program: Program, everything: bool) -> Plan:
    device, (blocks, pieces) = program.device, lowered_pieces(program, everything)
    work: list[Instruction | KernelCall] = []
    for instructions, lowered in pieces:
        if isinstance(lowered, LoweredPipeline):
            work += lowered.compiled()
        else:
            work += (lowered and _calls(device, lowered)) or instructions
    return Plan(device, blocks, work)


def _calls(device: str, first: Lowered) -> list[Instruction | KernelCall] | None:
    """None if the backend declines any of the kernels."""
    work: list[Instruction | KernelCall] = []
    for lowered in (first, *first.then):
        if (compiled := backend_of(device).compile(device, lowered.kernel)) is None:
            return None
        operands = [(stream.block, stream.offset) for stream in lowered.streams]
        call = KernelCall(compiled(lowered.geometry), operands, lowered.slots, lowered.donors())
        work += [*lowered.before, call, *lowered.after]
    return work
