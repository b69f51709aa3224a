"""The operations that a thread has deferred, and the claims that keep them in order."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import (
    Claim,
    address_of,
    claim_on,
    eagerly,
    layout_of,
    ndarray,
)
from arrayx_signatures.core.devices import CPU

from .execution import execute, uninterrupted
from .instructions import Block, Instruction, Program, Slot, View
from .plans import plan_for

MAX_INSTRUCTIONS = 2000
MAX_DEAD_BYTES = 1 << 26
"""Of the arrays that the function has dropped, and that only the trace keeps."""


class Trace:
    """Other threads may flush it, so it is used with its lock held."""

    def __init__(self, mode: str, observer: Callable[[Program, str], None] | None = None) -> None:
        self.mode, self.observer = mode, observer
        self.lock = threading.RLock()
        self.device = CPU
        self.instructions: list[Instruction] = []
        self.claims: list[Claim] = []
        self._scalars: dict[tuple[Any, bytes], tuple[Slot, numpy.generic]] = {}
        self._unchecked_bytes = 0

    def view_of(self, array: ndarray, is_fresh: bool = False) -> View:
        claim, layout = claim_on(array, self), layout_of(array)
        if claim is None:
            claim = Claim(self, len(self.claims), array, is_fresh)
            self.claims.append(claim)
            self._unchecked_bytes += 0 if is_fresh else claim.size * claim.dtype.itemsize
        offset = address_of(layout) - claim.address
        return View(claim.index, offset, layout.shape, layout.strides, layout.dtype)

    def slot_of(self, value: numpy.generic) -> Slot:
        key = value.dtype, value.tobytes()
        if key not in self._scalars:
            self._scalars[key] = Slot(len(self._scalars), value.dtype), value
        return self._scalars[key][0]

    def append(self, instruction: Instruction) -> None:
        self.claims[instruction.out.block].is_written = True
        self.instructions.append(instruction)

    def is_full(self) -> bool:
        if self._unchecked_bytes > MAX_DEAD_BYTES // 2:
            self._unchecked_bytes = 0
            dead = [c.held.nbytes for c in self.claims if c.held is not None and c.is_orphan]
            if len(dead) > 4 and sum(dead) > MAX_DEAD_BYTES:
                return True
        return len(self.instructions) >= MAX_INSTRUCTIONS

    def flush(self, reason: str) -> None:
        with self.lock:
            if self.claims:
                eagerly(self._run, reason)

    def _run(self, reason: str) -> None:
        # Half a plan would leave arrays that hold neither their old values nor their new ones.
        with uninterrupted():
            claims, instructions = self.claims, tuple(self.instructions)
            scalars = [value for _, value in self._scalars.values()]
            self.claims, self.instructions, self._scalars = [], [], {}
            self._unchecked_bytes = 0
            try:
                memories = [claim.take_memory() for claim in claims]
                blocks = tuple(
                    Block(c.size, c.dtype, c.is_fresh, c.is_live and c.is_written) for c in claims
                )
                program = Program(self.device, blocks, instructions)
                if self.observer is not None:
                    self.observer(program, reason)
                execute(plan_for(program, self.mode), memories, scalars)
            except BaseException as error:
                for claim in claims:
                    if claim.is_written:
                        claim.trace = _Failure(repr(error))
                raise
            finally:
                for claim in claims:
                    if claim.trace is self:
                        claim.release()


class _Failure:
    """Takes over the claims on memory that a failed plan was to write."""

    def __init__(self, error: str) -> None:
        self.error = error

    def flush(self, reason: str) -> None:
        raise RuntimeError(f"this array has no values, as jit failed to compute them: {self.error}")
