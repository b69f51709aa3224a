"""From a trace to a plan: the choice of a tier and the cache.

On the CPU a new program runs operation by operation. It is compiled once programs of its structure,
whatever their lengths, have run for about as long as compiling takes. On a device it is compiled at
once, since one by one its instructions may be more launches than the calls that they came from.
"""

from __future__ import annotations

import functools
from typing import Any

from arrayx_signatures import lazy
from arrayx_signatures.core.devices import CPU

from .common_values import share_common_values
from .dead_values import drop_dead_values
from .encoding import Recording
from .execution import Plan
from .instructions import Instruction, Program

_scheduling = lazy.Module(f"{__package__}.scheduling")
CACHED = 128
# Costs in seconds. They are estimates, so that the tier does not depend on the machine's load.
TO_START_COMPILING, TO_COMPILE_ONE = 0.02, 0.001
PER_ELEMENT = 1e-9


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
    if not (everything or (mode == "auto" and (recording.device != CPU or plans.is_hot()))):
        return plans.interpreted
    if everything not in plans.fused:
        plans.fused[everything] = _scheduling.compiled_plan(plans.program, everything)
    return plans.fused[everything]
