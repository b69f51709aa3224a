"""Puts small arrays that Python never sees on the stack, where LLVM turns them into registers."""

from __future__ import annotations

from ..ir import Block, operands, walk

_MOST_BYTES = 2048
_ALL_BYTES = 1 << 15


def keep_buffers_on_stack(body: Block) -> None:
    values = list(walk(body))
    seen = {x for value in values if value.op not in ("load", "store") for x in operands(value)}
    room = _ALL_BYTES
    for value in [x for x in values if x.op == "allocate" and x not in seen]:
        if (size := value.args[1].high) <= min(_MOST_BYTES, room):
            value.op, value.args, value.detail = "reserve", (), size
            room -= size
