"""Pass: choose whether a kernel's vectors lie along its short rows, or across them.

Along a row of ten classes, most lanes are idle and each sum is a chain of shuffles. Across rows,
with the ten unrolled, every lane works, but elements are loaded and stored one at a time.
"""

from __future__ import annotations

import math

from arrayx_signatures.core.kernel_ir import COSTS, REDUCTIONS, Operand, Schedule

from .fusion import Cluster
from .instructions import Block
from .loop_nest import PIECES, LoopNest, Tiles
from .lowering import Lowered, lower

MAX_ROW, MAX_COPIES, MAX_VALUES = 16, 48, 1000
"""Of what is unrolled. The last bounds the time to compile."""
VECTOR_BYTES = 64
PER_LANE, PER_REDUCTION, PER_PASS, LATENCY = 3, 20, 10, 1.5
"""In simple operations. The last is a factor for rows too short to overlap their chains."""


def lower_for_cpu(
    cluster: Cluster, needed: set[int], blocks: list[Block], task: int, tiles: Tiles | None = None
) -> Lowered:
    nest = LoopNest(cluster, task, tiles)
    copies = nest.row_length * math.prod(nest.lengths[axis] for axis in nest.short)
    if PIECES not in nest.outer and nest.row_length <= MAX_ROW and copies <= MAX_COPIES:
        along = lower(nest, needed, list(blocks))
        if len(along.kernel.values) * nest.row_length <= MAX_VALUES:
            across = LoopNest(cluster, task, tiles, outward=1)
            nest = across if _cost(lower(across, needed, list(blocks))) < _cost(along) else nest
    return lower(nest, needed, blocks)


def _cost(lowered: Lowered) -> float:
    kernel, geometry, schedule = lowered.kernel, lowered.geometry, Schedule(lowered.kernel)
    lanes = VECTOR_BYTES // max(4, *[value.dtype.itemsize for value in kernel.values])

    def access(operand: Operand) -> int:
        return 1 if operand.step in (0, 1) else PER_LANE * lanes

    per_row = PER_PASS * schedule.passes
    per_vector = sum(access(kernel.operands[operand]) for operand, _ in kernel.stores)
    for (op, _, _, detail), varies in zip(kernel.values, schedule.varies, strict=True):
        cost = access(kernel.operands[detail]) if op == "load" else COSTS.get(op, 1)
        per_vector += cost if varies or op in REDUCTIONS else 0
        per_row += PER_REDUCTION if op in REDUCTIONS else 0 if varies else cost
    total = math.prod(geometry.lengths) * (per_row + per_vector * -(-geometry.row_length // lanes))
    return total * LATENCY if geometry.row_length <= MAX_ROW else total
