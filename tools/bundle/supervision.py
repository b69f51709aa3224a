"""Runs a stage's items in worker processes, so that a crash or a hang costs only one item.

A worker sends the names of the stage's items. Then for each name that it is sent, it sends back
a status, a detail, and whether it can go on.
"""

from __future__ import annotations

import collections
import contextlib
import multiprocessing
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

PASSED, SKIPPED, FAILED = "passed", "skipped", "failed"
CRASHED, HUNG, CUT_SHORT, NOT_RUN = "crashed", "hung", "cut short", "not run"
START = "(starting a worker)"
POLL_SECONDS, OUTPUT_BYTES = 0.05, 1 << 18


class Lost(Exception):
    """A worker gave no answer. The argument is the status of its item."""


@dataclass
class Stage:
    name: str
    command: Sequence[Any]
    """It gets one more argument: the descriptor of its connection."""
    item_seconds: float
    workers: int = 1
    environment: Mapping[str, str] | None = None
    folder: Any = None
    every: int = 1
    """To run only a sample of the items."""
    results: dict[str, tuple[str, Any]] = field(default_factory=dict)
    elapsed: float = 0.0

    def __post_init__(self) -> None:
        self._queue: collections.deque[str] | None = None
        self._lock, self._end = threading.Lock(), 0.0

    def is_clean(self) -> bool:
        statuses = {status for status, _ in self.results.values()}
        return PASSED in statuses and statuses <= {PASSED, SKIPPED}

    def unfinished(self) -> list[str]:
        return [
            item for item, (status, _) in self.results.items() if status in (CUT_SHORT, NOT_RUN)
        ]

    def run(self, seconds: float) -> None:
        """A later call goes on with the unfinished items."""
        if self._queue is None:
            self.results.clear()
        else:
            self._queue = collections.deque(self.unfinished())
        start = time.monotonic()
        self._end = start + seconds
        done = threading.Semaphore(0)

        def supervise() -> None:
            try:
                self._supervise()
            finally:
                done.release()

        threads = [threading.Thread(target=supervise) for _ in range(self.workers)]
        for thread in threads:
            thread.start()
        try:
            for _ in threads:
                done.acquire()  # an interrupted `join` would mark its thread as finished
        finally:
            self._end = 0.0  # after an interrupt, this stops the workers
            for thread in threads:
                thread.join()
            self.elapsed += time.monotonic() - start

    def _has_time(self) -> bool:
        return time.monotonic() < self._end

    def _supervise(self) -> None:
        """Keep one worker busy, and replace it when it is lost."""
        while self._queue is None or (self._queue and self._has_time()):
            with Worker(self) as worker:
                item = START
                try:
                    self._enqueue(self._answer(worker, is_starting=True)[:: self.every])
                    can_go_on = True
                    while can_go_on and (item := self._next_item()) is not None:
                        worker.send(item)
                        status, detail, can_go_on = self._answer(worker)
                        if status == FAILED:
                            detail = f"{worker.output()}\n{detail}".strip()
                        self.results[item] = status, detail
                except Lost as lost:
                    if item == START and self._queue is not None and lost.args[0] != CRASHED:
                        return  # the others had the items, and have told of any that were left
                    self.results[item] = lost.args[0], worker.last_words()
                    if item == START:
                        return

    def _enqueue(self, items: list[str]) -> None:
        with self._lock:
            if self._queue is None:
                self.results.update(dict.fromkeys(items, (NOT_RUN, None)))
                self._queue = collections.deque(items)

    def _next_item(self) -> str | None:
        with self._lock:
            return self._queue.popleft() if self._queue and self._has_time() else None

    def _answer(self, worker: Worker, is_starting: bool = False) -> Any:
        limit = time.monotonic() + self.item_seconds
        while not worker.connection.poll(POLL_SECONDS):
            if worker.process.poll() is not None:  # a child of its may hold the connection open
                raise Lost(CRASHED)
            if not self._has_time() or (
                is_starting and self._queue is not None and not self._queue
            ):
                raise Lost(CUT_SHORT)
            if time.monotonic() > limit and not is_starting:
                raise Lost(HUNG)
        try:
            return worker.connection.recv()
        except (EOFError, OSError):
            raise Lost(CRASHED) from None


class Worker:
    """A process in a group of its own, so that whatever it starts ends with it."""

    def __init__(self, stage: Stage) -> None:
        self.connection, theirs = multiprocessing.Pipe()
        self._log, self._item_starts_at = tempfile.TemporaryFile("a+b"), 0  # noqa: SIM115
        with theirs:
            self.process = subprocess.Popen(
                [*map(str, stage.command), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                env=stage.environment,
                cwd=stage.folder,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def __enter__(self) -> Worker:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self._wait(2)  # a process that is stuck in a driver may never end
        self.connection.close()
        self._log.close()

    def _wait(self, seconds: float) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(seconds)

    def _log_size(self) -> int:
        return os.fstat(self._log.fileno()).st_size

    def send(self, item: str) -> None:
        self._item_starts_at = self._log_size()
        with contextlib.suppress(OSError):  # waiting for the answer will find the crash
            self.connection.send(item)

    def output(self) -> str:
        """What it has printed for the present item."""
        start = max(self._item_starts_at, self._log_size() - OUTPUT_BYTES)
        return os.pread(self._log.fileno(), OUTPUT_BYTES, start).decode(errors="replace").strip()

    def last_words(self) -> str:
        """Its output, with where it is stuck or how it ended."""
        self._wait(POLL_SECONDS)
        self.process.send_signal(signal.SIGUSR1)  # on which it prints its stack, and ends
        self._wait(1)
        status = self.process.returncode
        if status in (None, -signal.SIGUSR1):
            return self.output()
        ending = f"status {status}" if status >= 0 else signal.strsignal(-status)
        return f"The process ended: {ending}\n{self.output()}".strip()
