"""Pass: on a GPU, let a reduction along an outer axis feed its users, by making that axis the row.

A softmax over channels is then one kernel and not five. Its rows are strided, but neighbouring
threads take neighbouring rows, so they still share each line of memory.
"""

from __future__ import annotations

from collections.abc import Sequence

from .fusion import Cluster, Step, instructions_of
from .merging import coalesced

SMALL = 1 << 17
"""Elements that cost less than a launch, however they are read."""
MANY_ROWS, MAX_ROW = 1 << 15, 256
"""Any more need enough rows to fill a GPU, each short enough to stay in the cache."""


def transpose_reductions(steps: Sequence[Step]) -> list[Step]:
    return coalesced(steps, _joined, instructions_of)


def _joined(first: Step, second: Step) -> Cluster | None:
    if not (isinstance(first, Cluster) and isinstance(second, Cluster)):
        return None
    instructions = instructions_of(first) + instructions_of(second)
    if not any(instruction.axes for instruction in instructions_of(first)):
        return None
    joined = Cluster(is_transposed=True).preceded_by(instructions)
    if joined is None or not joined.consumed or joined.consumed != {joined.order[-1]}:
        return None
    size, row = max(x.extent.size for x in instructions), joined.lengths[joined.order[-1]]
    return joined if size <= SMALL or (row <= MAX_ROW and size // row >= MANY_ROWS) else None
