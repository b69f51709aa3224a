"""Running a trace, so that its arrays end up with either the right values or a clear error."""

from __future__ import annotations

import _signal  # `signal` converts handlers to enums, which costs more than a short plan
import contextlib
import os
import threading
from typing import TYPE_CHECKING, Any

from arrayx_signatures.core._native import eagerly

from .execution import execute
from .instructions import Block, Program
from .plans import plan_for

if TYPE_CHECKING:
    from ._recorder import Trace

# The handlers of these commonly raise, or save arrays.
_HELD_SIGNALS = [
    getattr(_signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGALRM", "SIGHUP", "SIGUSR1", "SIGUSR2")
    if hasattr(_signal, name)
]


class _Holder(dict[int, Any]):
    """Stands in for the handlers of signals, and keeps the frame of each signal that arrives."""

    __slots__ = ("handlers",)
    handlers: dict[int, Any]

    def __call__(self, number: int, frame: Any) -> None:
        self[number] = frame


def flush(trace: Trace, reason: str) -> None:
    """Signals wait: half a plan leaves arrays with neither their old values nor their new."""
    received = _Holder()
    received.handlers = handlers = {}
    try:
        if threading.get_ident() == threading.main_thread().ident:
            for number in _HELD_SIGNALS:
                if callable(handler := _signal.getsignal(number)):
                    handlers[number] = handler
                    _signal.signal(number, received)
        with trace.lock:
            if trace.claims:
                eagerly(_run, trace, reason)
    finally:
        try:
            _install(handlers)
        except BaseException:  # from a handler that was already back
            _install(handlers)
            raise
        finally:
            if received:
                with contextlib.ExitStack() as calls:  # each runs, even if another raises
                    for number, frame in reversed(received.items()):
                        calls.callback(handlers[number], number, frame)


def _install(handlers: dict[int, Any]) -> None:
    for number, handler in handlers.items():
        _signal.signal(number, handler)


def _stop_holding_signals() -> None:
    """In the child of another thread's fork, the main thread's flush never ends."""
    for number in _HELD_SIGNALS:
        while isinstance(holder := _signal.getsignal(number), _Holder):
            _signal.signal(number, holder.handlers[number])


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_stop_holding_signals)


def _run(trace: Trace, reason: str) -> None:
    claims, instructions, scalars = trace.take()
    try:
        memories = [claim.take_memory() for claim in claims]
        blocks = tuple([tuple.__new__(Block, claim.describe()) for claim in claims])
        program = Program(trace.device, blocks, tuple(instructions))
        if trace.observer is not None:
            trace.observer(program, reason)
        execute(plan_for(program, trace.mode), memories, scalars)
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
