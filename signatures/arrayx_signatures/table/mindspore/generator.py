"""The generator that hands out the seeds and offsets of random draws."""

from __future__ import annotations

import enum
import os
from typing import Annotated, Any

import numpy

from ...core._native import announce_side_effect
from ...core.hints import Array
from ...core.rows import ax
from ..helpers import constant
from ._arrays import sequence, target, tensor
from ._options import Length, integer, scalar
from ._rows import operator
from ._steps import check_count

_STATE = numpy.dtype("<i8")


class _Command(enum.IntEnum):
    STEP = 0
    SEED = 1
    GET_STATE = 2
    SET_STATE = 3
    MANUAL_SEED = 4
    INITIAL_SEED = 5


def _holder(name: str, value: Any) -> Any:
    array = target(name, value)
    if array.dtype != numpy.int64 or array.size != 1:
        raise TypeError(f"{name} must be one int64, not {array.dtype} of shape {array.shape}")
    return array


def _number(name: str, value: Any) -> int:
    """As an int64, which wraps around."""
    return (integer(name, scalar(name, value)) + 2**63) % 2**64 - 2**63


def _from_state(name: str, value: Any) -> list[int]:
    state = tensor(name, value)
    if state.dtype != numpy.uint8 or state.shape != (16,):
        raise TypeError(f"{name} must be 16 of uint8, not {state.dtype} of shape {state.shape}")
    return numpy.frombuffer(constant(state).tobytes(), _STATE).tolist()


@operator("random.default_rng", writes="inputs")
def Generator(cmd: int, inputs: Annotated[Any, sequence]) -> tuple[Array, Array, Array]:
    """Run a command on a generator, and give its seed, its offset, and both as 16 bytes of state.

    `inputs` are the two int64 arrays that hold the seed and the offset, then the command's
    argument if it has one. The commands are 0, to add the argument to the offset and give what
    was there before; 1, to take a seed from the operating system; 2 and 5, which only read;
    3, to restore a state; and 4, to set the seed. A new seed starts at offset 0.
    """
    check_count("cmd", cmd, 0, max(_Command).value)
    has_argument = cmd in (_Command.STEP, _Command.SET_STATE, _Command.MANUAL_SEED)
    Length(2 + has_argument, repeats=False)("inputs", inputs)
    holders = [_holder(f"inputs[{place}]", inputs[place]) for place in range(2)]
    announce_side_effect()
    old = [holder.item() for holder in holders]
    match cmd:
        case _Command.STEP:
            new = [old[0], _number("offset", old[1] + _number("inputs[2]", inputs[2]))]
        case _Command.SEED:
            new = [int.from_bytes(os.urandom(4), "little"), 0]
        case _Command.SET_STATE:
            new = _from_state("inputs[2]", inputs[2])
        case _Command.MANUAL_SEED:
            new = [_number("inputs[2]", inputs[2]), 0]
        case _:
            new = old
    for holder, number in zip(holders, new, strict=True):
        holder[...] = number
    shown = numpy.array(old if cmd == _Command.STEP else new, _STATE)
    seed, offset = (ax.array(x, numpy.int64) for x in shown[:, None])
    return seed, offset, ax.array(shown.view(numpy.uint8))
