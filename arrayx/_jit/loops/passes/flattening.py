"""Unwraps the blocks that nothing jumps out of, so that later passes see straight code."""

from __future__ import annotations

from collections import Counter

from ..ir import Block, walk


def flatten(body: Block) -> None:
    jumps = Counter(value.detail for value in walk(body) if value.op == "jump")

    def flattened(block: Block) -> Block:
        result: Block = []
        for value in block:
            for inner in value.blocks:
                inner[:] = flattened(inner)
            inner = value.blocks[0] if value.blocks else []
            ends_with_own_jump = (
                bool(inner) and inner[-1].op == "jump" and inner[-1].detail is value
            )
            if ends_with_own_jump:
                inner.pop()
                jumps[value] -= 1
            is_plain = value.op == "sequence" or (value.op == "block" and not jumps[value])
            result += inner if is_plain else [value]
        return result

    body[:] = flattened(body)
