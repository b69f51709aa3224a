"""Drops what no store, exit or call depends on."""

from __future__ import annotations

from collections import defaultdict

from ..ir import EFFECTS, Block, Slot, Value, blocks_in, operands, walk


def drop_dead_values(body: Block) -> None:
    sets: defaultdict[Slot, list[Value]] = defaultdict(list)
    pending = []
    for value in walk(body):
        if value.op == "set":
            sets[value.detail].append(value)
        elif value.op in EFFECTS or value.blocks:
            pending.append(value)
    live = set()
    while pending:
        if (value := pending.pop()) not in live:
            live.add(value)
            pending += sets.pop(value.detail, []) if value.op == "get" else operands(value)
    for block in blocks_in(body):
        block[:] = [value for value in block if value in live]
