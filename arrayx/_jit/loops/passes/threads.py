"""Gives the thread pool the outermost loops whose iterations are independent.

An array statement's loops are. One of the user's is if it cannot leave for Python, carries no
variable, and reaches each array that it writes only through its own index, as in `a[i, ...]`.
"""

from __future__ import annotations

from collections import Counter

from ..builder import Builder
from ..ir import BOOL, EFFECTS, Block, Value, defined_in, leaves_from, operands, walk
from .polls import is_poll

LEAST_WORK = 200_000
"""Instructions, below which waking the other threads costs more than it saves."""
_COSTS = {"libm": 100, "divide": 8, "sqrt": 10, "quotient": 30, "rest": 30, "constant": 0}
_COSTS |= dict.fromkeys("exp expm1 log log1p sin_of_small cos_of_small tanh erf".split(), 30)
_LONGEST_ITERATION = 1 << 28  # there is no poll inside one


def share_among_threads(builder: Builder, body: Block, overlaps: set[tuple[int, int]]) -> None:
    uses = Counter(used for value in walk(body) for used in _used_by(value))

    def visit(block: Block) -> None:
        for loop in list(block):
            if loop.op == "for" and loop.args[0].high * _most_work(loop.blocks[0]) >= LEAST_WORK:
                inside = set(defined_in(loop))
                if _is_self_contained(loop, inside, uses) and (
                    loop.detail.is_independent or _writes_own_rows(loop, inside, overlaps)
                ):
                    before: Block = []
                    with builder.elsewhere(before):
                        loop.detail.cost = _work(builder, loop.blocks[0], inside)
                    block[block.index(loop) : block.index(loop)] = before
                    for inner in [x for value in walk([loop]) for x in value.blocks]:
                        inner[:] = [value for value in inner if not is_poll(value)]
                    continue
            for inner in loop.blocks:
                visit(inner)

    visit(body)


def _used_by(value: Value) -> list[object]:
    return [*operands(value), *([value.detail] if value.op in ("get", "set") else [])]


def _is_self_contained(loop: Value, inside: set[Value], uses: Counter[object]) -> bool:
    if leaves_from(loop) or (loop.detail.is_users and _most_work(loop.blocks[0]) > _LONGEST_ITERATION):
        return False
    for value in inside:
        is_safe = value.op in ("store", "jump") or is_poll(value)
        if value.op in (*EFFECTS, "loop", "allocate") and not is_safe:
            return False
    own = Counter(used for value in inside for used in _used_by(value))
    for value in inside:
        if value.op in ("get", "set") and own[value.detail] != uses[value.detail]:
            # An array's loop has no slot from outside but for the checks that it gathers.
            if loop.detail.is_users or value.detail.dtype != BOOL:
                return False
    return all(own[value] == uses[value] for value in inside)


def _writes_own_rows(loop: Value, inside: set[Value], overlaps: set[tuple[int, int]]) -> bool:
    private = {value for value in inside if value.op == "reserve"}
    accesses = [x for x in inside if x.op in ("load", "store") and x.args[0] not in private]
    for store in [x for x in accesses if x.op == "store"]:
        rows = {
            row
            for row in store.detail.rows
            if inside.isdisjoint(row.view) and _is_one_to_one(row.position, loop.detail.index, inside)
        }
        for other in accesses:
            pairs = [(min(a, b), max(a, b)) for a in store.detail.origins for b in other.detail.origins]
            if any(a == b or (a, b) in overlaps for a, b in pairs):
                rows &= other.detail.rows
        if not rows:
            return False
    return loop.detail.is_users and any(x.op == "store" for x in accesses)


def _is_one_to_one(position: Value, index: Value, inside: set[Value]) -> bool:
    while position is not index:
        varying = [arg for arg in position.args if arg in inside]
        is_scaled = position.op == "multiply" and position.args[1].known and position.is_exact
        if len(varying) != 1 or not (is_scaled or position.op in ("add", "subtract", "negative", "same")):
            return False
        position = varying[0]
    return True


def _most_work(block: Block) -> int:
    return sum(
        _COSTS.get(value.op, 1)
        + sum(map(_most_work, value.blocks)) * (value.args[0].high if value.op == "for" else 1)
        for value in block
    )


def _work(builder: Builder, block: Block, inside: set[Value]) -> Value:
    """Roughly how many instructions it runs."""
    total = builder.constant(sum(_COSTS.get(value.op, 1) for value in block))
    for value in block:
        for inner in value.blocks:
            count = value.args[0] if value.op == "for" else builder.constant(1)
            if count in inside:
                count = builder.constant(min(count.high // 2 + 1, 1 << 16))
            total += _work(builder, inner, inside) * count.at_least(0).at_most(1 << 24)
            total = total.at_most(1 << 30)
    return total.at_least(1)
