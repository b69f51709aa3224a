"""Pass: compute once what the program computes twice."""

from __future__ import annotations

import collections
from typing import Any

from .instructions import Program


def share_common_values(program: Program) -> Program:
    writes = collections.Counter(instruction.out.block for instruction in program.instructions)
    versions: collections.Counter[int] = collections.Counter()
    computed: dict[Any, int] = {}
    twins: dict[int, int] = {}
    kept = []
    for instruction in program.instructions:
        instruction = instruction.reading(twins) if twins else instruction
        index, block = instruction.out.block, program.blocks[instruction.out.block]
        if block.is_fresh and writes[index] == 1:
            state = tuple(versions[view.block] for view in instruction.reads)
            key = instruction._replace(out=instruction.out._replace(block=-1)), state
            if (twin := computed.setdefault(key, index)) != index and not block.is_live:
                twins[index] = twin
                continue
        versions[index] += 1
        kept.append(instruction)
    return program._replace(instructions=tuple(kept))
