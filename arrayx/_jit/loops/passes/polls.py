"""Drops the polls for Ctrl-C from loops that are soon over, so that they can be vectorised."""

from __future__ import annotations

import math

from ..ir import YIELD, Block, Value

_SOON = 1 << 24  # instructions
_SLOW = ("loop", "call", "list_item")


def is_poll(value: Value) -> bool:
    return value.op == "poll" or (value.op == "guard" and value.detail.lesson == YIELD)


def drop_needless_polls(block: Block) -> float:
    """Returns the most instructions that the block may run."""
    total = 0.0
    for value in block:
        inner = sum(map(drop_needless_polls, value.blocks))
        if value.op == "for":
            body, most = value.blocks[0], value.args[0].high
            if most * inner < _SOON or (value.detail.is_bounded and inner < 1000):
                body[:] = [each for each in body if not is_poll(each)]
            inner *= most
        total += math.inf if value.op in _SLOW else 1 + inner
    return total
