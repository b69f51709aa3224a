"""Puts off the arithmetic checks of a loop that writes nothing, so that it can be vectorised.

If one turns out to have failed, Python runs the loop from its start.
"""

from __future__ import annotations

from ..builder import Builder
from ..ir import EFFECTS, Block, Value, leaves_from, walk

_SHORTEST = 8


def _is_arithmetic(test: Value) -> bool:
    """Whether it is safe to go on when it fails, as it is not for an index or a length."""
    if test.op in ("bitwise_and", "bitwise_or", "invert"):
        return all(map(_is_arithmetic, test.args))
    is_a_flag = test.op == "not_equal" and test.is_input
    return test.op == "fits" or is_a_flag or (bool(test.args) and test.args[0].dtype.kind == "f")


def put_off_checks(builder: Builder, block: Block) -> None:
    for loop in list(block):
        for inner in loop.blocks:
            put_off_checks(builder, inner)
        if (
            loop.op != "for"
            or not (loop.detail.is_users and loop.detail.start)
            or loop.args[0].high < _SHORTEST
        ):
            continue
        acts = [
            x
            for x in walk(loop.blocks[0])
            if x.op in (*EFFECTS, "for", "loop", "allocate") and x.op != "jump"
        ]
        if any(x.op == "same" and x.low > x.args[0].low for x in walk(loop.blocks[0])):
            continue  # other checks may have been dropped on the strength of one
        if (
            acts
            and all(x.op == "guard" and _is_arithmetic(x.args[0]) for x in acts)
            and not leaves_from(loop)
        ):
            place = block.index(loop)
            block[place : place + 1] = _with_checks_after(builder, loop)


def _with_checks_after(builder: Builder, loop: Value) -> Block:
    result: Block = []
    with builder.elsewhere(result):
        holds = builder.slot(builder.truth(True))
        result.append(loop)
        builder.emit("guard", builder.get(holds), detail=loop.detail.start)
    for block in [inner for value in walk([loop]) for inner in value.blocks]:
        values, block[:] = list(block), []
        with builder.elsewhere(block):
            for value in values:
                if value.op == "guard":
                    builder.set(holds, builder.get(holds) & value.args[0])
                else:
                    block.append(value)
    return result
