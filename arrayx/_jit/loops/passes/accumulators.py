"""Lets LLVM regroup a float64 sum that its loop does nothing else with, and so vectorise it.

Nothing else is regrouped, so a compensated sum keeps its meaning.
"""

from __future__ import annotations

from collections import defaultdict

from ..ir import FLOAT, Block, Value, operands, walk


def regroup_accumulators(body: Block) -> None:
    for loop in walk(body):
        if loop.op == "for" and loop.detail.is_users and loop.args[0].high >= 8:
            values = list(walk(loop.blocks[0]))
            if not any(value.op in ("for", "loop", "guard", "poll") for value in values):
                _regroup_in(loop, values)


def _regroup_in(loop: Value, values: list[Value]) -> None:
    users: defaultdict[object, list[Value]] = defaultdict(list)
    varying = {loop.detail.index}
    for value in values:
        for used in [value.detail] if value.op == "get" else operands(value):
            users[used].append(value)
        if value.op == "get" or not varying.isdisjoint(value.args):
            varying.add(value)
    for start in loop.blocks[0]:
        if start.dtype == FLOAT and (
            start.op == "get" or (start.op == "load" and start not in varying)
        ):
            for value in _sums_from(start, users, varying):
                value.op, value.detail = "accumulate", value.op


def _sums_from(start: Value, users: dict[object, list[Value]], varying: set[Value]) -> list[Value]:
    """The additions that lead from it back to where it was read; none if anything else uses one."""
    chain, sums, comes_back = [start], [], False
    for value in chain:
        for user in users[value]:
            if user.op in ("add", "subtract") and user.args[0] is not user.args[1]:
                term = user.args[user.args[0] is value]
                if (
                    term not in varying
                    or term in chain
                    or (user.op == "subtract" and term is user.args[0])
                ):
                    return []
                sums.append(user)
                chain.append(user)
            elif user.op == "set" and user.detail is not start.detail:
                chain += [get for get in users[user.detail] if get not in chain]
            elif user.op == "set" or (user.op == "store" and user.args[:2] == start.args):
                comes_back = True
            else:
                return []
    return list(dict.fromkeys(sums)) if comes_back else []
