"""Pass: drop the instructions whose results nothing reads."""

from __future__ import annotations

from .instructions import Program


def drop_dead_values(program: Program) -> Program:
    needed, kept = program.live_blocks(), []
    for instruction in reversed(program.instructions):
        if instruction.out.block in needed:
            instruction.note_liveness(needed, program.blocks)
            kept.append(instruction)
    return program._replace(instructions=tuple(reversed(kept)))
