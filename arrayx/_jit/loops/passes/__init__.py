"""The passes over the IR. Each changes a region's body in place."""

from __future__ import annotations

from ..builder import Builder
from ..ir import Block
from .accumulators import regroup_accumulators
from .buffers import keep_buffers_on_stack
from .checks import hoist_checks
from .dead_values import drop_dead_values
from .flattening import flatten
from .polls import drop_needless_polls
from .speculation import put_off_checks
from .threads import share_among_threads


def optimize(builder: Builder, body: Block, overlaps: set[tuple[int, int]]) -> None:
    flatten(body)
    hoist_checks(builder, body)
    drop_needless_polls(body)
    put_off_checks(builder, body)
    drop_dead_values(body)
    keep_buffers_on_stack(body)
    regroup_accumulators(body)
    share_among_threads(builder, body, overlaps)
    drop_dead_values(body)
