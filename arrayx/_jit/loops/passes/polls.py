"""Drops the polls for Ctrl-C from loops that are soon over, so that they can be vectorised."""

from __future__ import annotations

import math

from ..ir import YIELD, Block, Value, walk

_SOON = 1 << 24  # instructions
_BITS = 64


def is_poll(value: Value) -> bool:
    return value.op == "poll" or (value.op == "guard" and value.detail.lesson == YIELD)


def drop_needless_polls(block: Block) -> float:
    """Returns the most instructions that the block may run."""
    total = 0.0
    for value in block:
        inner = sum(map(drop_needless_polls, value.blocks))
        if value.op in ("for", "loop"):
            most = value.args[0].high if value.op == "for" else _most_turns(value)
            is_one_pass = value.op == "for" and value.detail.is_bounded and inner < 1000
            if most * inner < _SOON or is_one_pass:
                value.blocks[0][:] = [each for each in value.blocks[0] if not is_poll(each)]
            inner *= most
        total += math.inf if value.op == "call" else 1 + inner
    return total


def _most_turns(loop: Value) -> float:
    """A `while x:` is soon over if every turn takes bits from `x`."""
    branch = next((value for value in loop.blocks[0] if value.blocks), None)
    if branch is not None and branch.op == "block":
        branch = next((value for value in branch.blocks[0] if value.blocks), None)
    if branch is None or branch.op != "if" or not _leaves(branch.blocks[1], loop):
        return math.inf
    test = branch.args[0]
    if (
        test.op not in ("not_equal", "greater")
        or test.args[1].known != 0
        or test.args[0].op != "get"
    ):
        return math.inf
    variable = test.args[0]
    given = [
        x.args[0] for x in walk(loop.blocks[0]) if x.op == "set" and x.detail is variable.detail
    ]
    is_natural = variable.low >= 0 or test.op == "greater"
    shrinks = variable.dtype.kind in "iu" and all(
        _has_fewer_bits(x, variable, is_natural) for x in given
    )
    return _BITS if given and shrinks else math.inf


def _leaves(block: Block, loop: Value) -> bool:
    return bool(block) and block[-1].op == "jump" and block[-1].detail not in {*walk([loop])}


def _has_fewer_bits(value: Value, old: Value, is_natural: bool) -> bool:
    if value.op == "bitwise_and" and old in value.args:
        other = value.args[value.args[0] is old]
        return other.op == "add" and other.args[0] is old and other.args[1].known == -1
    least = {"right_shift": 1, "quotient": 2}.get(value.op)
    return bool(least and is_natural and value.args[0] is old and value.args[1].low >= least)
