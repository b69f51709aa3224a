"""Running a trace, so that its arrays end up with either the right values or a clear error."""

from __future__ import annotations

import time
from typing import Any

from arrayx_signatures.core._native import Claim

from .encoding import Recording
from .loops._runtime import charge_latest_loop
from .plans import plan_for

END = "the end of the call"


def run_trace(trace: Any, reason: str) -> None:
    claims, operations, operands, scalars = trace.take()
    start = time.perf_counter()
    try:
        memories = list(map(Claim.take_memory, claims))
        blocks = tuple(map(Claim.describe, claims))
        recording = Recording(trace.device, blocks, tuple(operations), bytes(operands))
        if trace.observer is not None:
            trace.observer(recording.program(), reason)
        plan_for(recording, trace.mode).run(memories, scalars)
        if reason == END:
            charge_latest_loop(time.perf_counter() - start)
    except BaseException as error:
        for claim in claims:
            if claim.is_written:
                claim.trace = _Failure(repr(error))
        raise
    finally:
        for claim in claims:
            if claim.trace is trace:
                claim.release()


class _Failure:
    """Takes over the claims on memory that a failed plan was to write."""

    def __init__(self, error: str) -> None:
        self.error = error

    def flush(self, reason: str) -> None:
        raise RuntimeError(f"this array has no values, as jit failed to compute them: {self.error}")
