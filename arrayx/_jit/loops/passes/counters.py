"""Drops the check for overflow from `count += 1`, where it would take centuries to fail."""

from __future__ import annotations

from collections import defaultdict

from ..ir import INT, Block, Slot, Value, blocks_in, walk

_LARGEST_START = 1 << 60
_LARGEST_STEP = 1 << 4


def drop_checks_of_counters(body: Block) -> None:
    given: defaultdict[Slot, list[Value]] = defaultdict(list)
    for value in walk(body):
        if value.op == "set" and value.detail.dtype == INT:
            given[value.detail].append(value.args[0])
    counters = set(given)

    def counts(value: Value) -> bool:
        if max(value.high, -value.low) <= _LARGEST_START:
            return True
        if value.op == "same" or (value.op == "add" and is_small(value.args[1])):
            return counts(value.args[0])
        return value.op == "get" and value.detail in counters

    def is_small(value: Value) -> bool:
        return max(value.high, -value.low) <= _LARGEST_STEP

    def holds(test: Value) -> bool:
        if test.op == "bitwise_or":
            return any(map(holds, test.args))
        return (
            test.op == "fits"
            and test.detail != "multiply"
            and test.args[0].dtype == INT
            and (counts(test.args[0]) and is_small(test.args[1]))
        )

    while others := {slot for slot in counters if not all(map(counts, given[slot]))}:
        counters -= others
    for block in blocks_in(body):
        block[:] = [value for value in block if not (value.op == "guard" and holds(value.args[0]))]
