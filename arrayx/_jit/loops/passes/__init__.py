"""The passes over the IR. Each changes a region's body in place."""

from __future__ import annotations

from collections.abc import Hashable

from ..builder import Builder
from ..ir import Block, Overlaps
from .accumulators import regroup_accumulators
from .buffers import keep_buffers_on_stack
from .checks import hoist_checks
from .counters import drop_checks_of_counters
from .dead_values import drop_dead_values
from .flattening import flatten
from .fusion import forward_stores, fuse_loops
from .polls import drop_needless_polls
from .speculation import put_off_checks
from .threads import share_among_threads


def optimize(builder: Builder, body: Block, overlaps: Overlaps) -> None:
    flatten(body)
    drop_checks_of_counters(body)
    hoist_checks(builder, body)
    drop_needless_polls(body)
    put_off_checks(builder, body)
    drop_dead_values(body)
    fuse_loops(body, overlaps)
    forward_stores(body, overlaps)
    drop_dead_values(body)
    keep_buffers_on_stack(body)
    regroup_accumulators(body)


def finish(
    builder: Builder, body: Block, overlaps: Overlaps, lessons: set[Hashable] | None
) -> None:
    """The last passes. Derivatives are added before these."""
    share_among_threads(builder, body, overlaps, lessons)
    drop_dead_values(body)
