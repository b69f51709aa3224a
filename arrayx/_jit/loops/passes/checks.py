"""Moves checks out of loops.

If an index is `a * i + b`, it is in range throughout a loop if it is in the first iteration and
the last. That takes it not to be negative. Should the moved check fail, Python runs the loop, and
it is compiled again with its checks left in place.
"""

from __future__ import annotations

from ..builder import Builder
from ..ir import BOOL, INT, Block, Value, defined_in, is_pure, leaves_from

_ORDERS = ("less", "less_equal", "greater", "greater_equal", "equal")


def hoist_checks(builder: Builder, block: Block) -> None:
    for value in list(block):
        for inner in value.blocks:
            hoist_checks(builder, inner)
        if value.op == "for" and value.detail.is_users and value.detail.start is not None:
            before: Block = []
            with builder.elsewhere(before):
                _Hoister(builder, value).run()
            place = block.index(value)
            block[place:place] = before


class _Hoister:
    def __init__(self, builder: Builder, loop: Value) -> None:
        self.builder, self.loop, self.index = builder, loop, loop.detail.index
        self.inside = set(defined_in(loop))
        self.degrees = {self.index: 1}
        """In the index: 0 for what is the same in every iteration, and 1 for what is linear."""
        self.ends = [{self.index: builder.constant(0)}, {self.index: loop.args[0] - 1}]
        self.holds = builder.truth(True)

    def degree(self, value: Value) -> int:
        return self.degrees.get(value, 2) if value in self.inside else 0

    def run(self) -> None:
        body, moved = self.loop.blocks[0], set()
        for value in body:
            if is_pure(value):
                self.degrees[value] = self.degree_of(value.op, value)
            elif value.op == "guard" and self.is_convex(value.args[0]):
                tests = [self.at(end, value.args[0]) for end in self.ends]
                if all(test.known != 0 for test in tests):
                    self.holds &= tests[0] & tests[1]
                    self.note_checked(value.args[0])
                    moved.add(value)
            elif value.blocks and leaves_from(value):
                break  # the rest may not be reached
        body[:] = [value for value in body if value not in moved]
        if (holds := self.holds | (self.loop.args[0] <= 0)).known != 1:
            self.builder.emit("guard", holds, detail=self.loop.detail.start)

    def degree_of(self, op: str, value: Value) -> int:
        degrees = list(map(self.degree, value.args))
        if not any(degrees) or value.args[0].dtype != INT:
            return 2 * any(degrees)
        if op == "multiply":
            return min(sum(degrees), 2)
        return max(degrees) if op in ("add", "subtract", "negative", "same") else 2

    def is_convex(self, test: Value) -> bool:
        """Whether it holds between any two iterations in which it holds."""
        if self.degree(test) == 0 or not test.args:
            return self.degree(test) == 0
        a, b = test.args[0], test.args[-1]
        if test.op == "bitwise_and":
            return self.is_convex(a) and self.is_convex(b)
        if test.op == "bitwise_or":
            return (
                min(self.degree(a), self.degree(b)) == 0 and self.is_convex(a) and self.is_convex(b)
            )
        if test.op == "fits":
            return self.degree_of(test.detail, test) == 1
        if test.op == "below":
            return self.degree(a.args[0] if a.op == "wrap" else a) < 2 and self.degree(b) == 0
        return test.op in _ORDERS and a.dtype == INT and max(self.degree(a), self.degree(b)) < 2

    def at(self, end: dict[Value, Value], value: Value) -> Value:
        """The value in the first iteration, or in the last."""
        if value not in self.inside:
            return value
        if value not in end:
            args = [self.at(end, arg) for arg in value.args]
            is_linear = self.degree(value) == 1
            if value.op == "same" or (value.op == "wrap" and self.degree(value)):
                return args[0]
            if is_linear and not value.is_exact:  # what wraps round is not linear
                a, b = args if args[1:] else (args[0].like(0), args[0])
                self.holds &= a.fits(value.op if args[1:] else "subtract", b)
            end[value] = self.builder.term(value.op, value.dtype, *args, detail=value.detail)
        return end[value]

    def always_moves(self, value: Value) -> bool:
        """Whether it differs in each iteration, as `i * k` does not if `k` is zero."""
        moving = [arg for arg in value.args if self.degree(arg)]
        is_scaled = value.op != "multiply" or bool(value.args[1].known)
        return value is self.index or (
            len(moving) == 1 and is_scaled and self.always_moves(*moving)
        )

    def note_checked(self, test: Value) -> None:
        if test.op == "below" and self.degree(position := test.args[0]):
            self.loop.detail.is_bounded |= self.always_moves(position)
            if position.op == "wrap":
                position.op, position.args = "same", position.args[:1]
                self.degrees[position] = 1
        elif test.op == "bitwise_and" and test.dtype == BOOL:
            for part in test.args:
                self.note_checked(part)
