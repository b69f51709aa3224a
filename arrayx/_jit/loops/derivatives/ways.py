"""The ways out of a block, other than by its end: jumps, and checks that may exit.

They are numbered in the order of the text. Going backward, the number of the way that was taken
says how much of each block has run: whatever comes before that way.

    a = ...                 if way > 1:
    if c: break      (1)        reverse b
    b = ...                 reverse a
"""

from __future__ import annotations

from dataclasses import replace

from ..ir import YIELD, Block, Check, Value

BY_THE_END = 1 << 30


class Ways:
    def __init__(self, body: Block) -> None:
        self.numbers: dict[Value, int] = {}
        self.out_of: dict[Value, list[Value]] = {}
        """For each instruction, the ways that leave it, in order."""
        self.jumped_to: set[Value] = set()
        """The blocks and loops that some of those lead to."""
        self._visit(body, frozenset())

    def _visit(self, block: Block, ends: frozenset[Value]) -> list[Value]:
        """Reaching the block's end is as good as a jump to any of `ends`."""
        found = []
        for value in block:
            after = ends if value is block[-1] else frozenset()
            inner_ends = (frozenset() if value.op in ("for", "loop") else after) | {value}
            ways = [way for inner in value.blocks for way in self._visit(inner, inner_ends)]
            if isinstance(value.detail, Check) or (
                value.op == "jump" and value.detail not in after
            ):
                ways, self.numbers[value] = [value], len(self.numbers) + 1
                if value.op == "jump":
                    self.jumped_to.add(value.detail)
                else:
                    value.detail = replace(value.detail, way=len(self.numbers))
            self.out_of[value] = [way for way in ways if way.detail is not value]
            found += self.out_of[value]
        return found

    def usual_exits(self) -> frozenset[int]:
        """Those that a run takes when nothing goes wrong."""
        return frozenset(
            number
            for way, number in self.numbers.items()
            if (way.op == "leave" and (way.detail.lesson or not way.detail.exit.points))
            or (way.op == "guard" and way.detail.lesson == YIELD)
        )
