"""Samples one thread's stack from another, which leaves tracing to debuggers and coverage."""

from __future__ import annotations

import _thread
import sys
import time
from typing import ClassVar

from .lines import Stack, stack_from

_INTERVAL = 0.0005
# A thread asks for the GIL after waiting this long, and starts its wait again whenever the GIL is
# released. With any longer wait, a loop that releases it briefly and often is never sampled.
_SWITCH_INTERVAL = 1e-6


class Sampler:
    _running: ClassVar[set[Sampler]] = set()
    _lock = _thread.allocate_lock()
    _usual_switch_interval = 0.0

    def __init__(self) -> None:
        self.stacks: dict[Stack, float] = {}
        """The seconds that were spent in each."""

    def __enter__(self) -> None:
        with self._lock:
            if not self._running:
                Sampler._usual_switch_interval = sys.getswitchinterval()
                sys.setswitchinterval(_SWITCH_INTERVAL)
            self._running.add(self)
        # Not `threading`: a program that joins all of its threads would wait for this one.
        _thread.start_new_thread(self._sample, (_thread.get_ident(), time.perf_counter()))

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._running.remove(self)
            if not self._running:
                sys.setswitchinterval(self._usual_switch_interval)

    def _sample(self, thread: int, last: float) -> None:
        while True:
            time.sleep(_INTERVAL)
            stack, now = stack_from(sys._current_frames().get(thread)), time.perf_counter()
            if self not in self._running:
                return
            # A call that holds the GIL makes a sample late, and is owed all of that time.
            self.stacks[stack] = self.stacks.get(stack, 0.0) + now - last
            last = now
