"""Pass: give each value of a large temporary a block of its own, as in static single assignment.

A backward pass sums into its adjoints in place. Once renamed, each partial sum can be recomputed,
or dropped, like any other value. `buffers` finds the updates in place again.
"""

from __future__ import annotations

import collections

from arrayx_signatures.core._native import LARGE

from .instructions import Program


def rename_values(program: Program) -> Program:
    earlier = collections.Counter(instruction.out.block for instruction in program.instructions)
    blocks, renamed = list(program.blocks), []
    names: dict[int, int] = {}
    for instruction in reversed(program.instructions):
        out, block = instruction.out, program.blocks[instruction.out.block]
        written = out._replace(block=names[out.block]) if out.block in names else out
        earlier[out.block] -= 1
        if earlier[out.block] and block.is_fresh and block.size >= LARGE and out.covers(block):
            names[out.block] = len(blocks)
            blocks.append(block._replace(is_live=False))
        renamed.append(instruction.reading(names)._replace(out=written))
    return Program(program.device, tuple(blocks), tuple(renamed[::-1]))
