"""A trace in the packed form that the recorder writes, which is quick to make, hash and compare.

It is unpacked only when no plan has been made for it yet.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy

from .instructions import Block, Instruction, Program, Slot, View


class Recording(NamedTuple):
    device: str
    blocks: tuple[tuple[Any, ...], ...]
    """The fields of each `Block`."""
    operations: tuple[tuple[Any, ...], ...]
    """For each instruction, its name, its count of inputs, and its fields that follow those."""
    operands: bytes
    """The inputs and then the output of each instruction, in machine words.

    A slot is its dtype's character and the complement of its position. A view is its dtype's
    character, its block, its offset, its count of axes, its shape and its strides.
    """

    def program(self) -> Program:
        words, instructions = iter(numpy.frombuffer(self.operands, numpy.intp).tolist()), []
        for name, count, *options in self.operations:
            *inputs, out = [_operand(words) for _ in range(count + 1)]
            instructions.append(Instruction(name, out, tuple(inputs), *options))
        return Program(self.device, tuple(map(Block._make, self.blocks)), tuple(instructions))


def _operand(words: Iterator[int]) -> Any:
    character, block = chr(next(words)), next(words)
    dtype = numpy.dtype("bfloat16" if character == "E" else character)
    if block < 0:
        return Slot(~block, dtype)
    offset, ndim = next(words), next(words)
    shape, strides = tuple(itertools.islice(words, ndim)), tuple(itertools.islice(words, ndim))
    return View(block, offset, shape, strides, dtype)
