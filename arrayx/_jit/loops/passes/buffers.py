"""Puts small arrays that Python never sees on the stack, where LLVM turns them into registers."""

from __future__ import annotations

from ..ir import Block, operands, walk

_MOST_BYTES = 2048
_ALL_BYTES = 1 << 15


def keep_buffers_on_stack(body: Block) -> None:
    values = list(walk(body))
    seen = {x for value in values if value.op not in ("load", "store") for x in operands(value)}
    room = _ALL_BYTES
    for value in values:
        if (
            value.op == "allocate"
            and value not in seen
            and (size := value.args[1].high) <= _MOST_BYTES
        ):
            if (room := room - size) >= 0:
                value.op, value.args, value.detail = "reserve", (), size
