"""The one way to queue work on a GPU: `with on_device(number) as stream`."""

from __future__ import annotations

import threading
from typing import Any

import cupy
from cupy.cuda import driver, runtime

PER_THREAD = 2  # the handle that means a different stream in each thread


class Queue:
    """Makes a GPU current, and puts its current stream after the one that arrayx last used there.

    So arrayx's work keeps the order of its calls when the user changes streams, and the constants
    that it caches, the work that `jit` defers and the blocks that it frees need no events.
    """

    def __init__(self, number: int) -> None:
        self._number, self._lock = number, threading.RLock()
        self._stream: Any = None
        self._thread = 0
        self._outer_devices: list[int | None] = []

    def __enter__(self) -> Any:
        self._lock.acquire()
        self._outer_devices.append(None)
        try:
            if (outer := runtime.getDevice()) != self._number:
                # Going back to a device would create a context there, of hundreds of megabytes.
                if driver.ctxGetCurrent() or on_device(outer)._stream is not None:
                    self._outer_devices[-1] = outer
                runtime.setDevice(self._number)
            stream = cupy.cuda.get_current_stream(self._number)
            if stream is not self._stream or stream.ptr == PER_THREAD:
                self._follow(stream)
        except BaseException:
            self.__exit__()
            raise
        return stream

    def _follow(self, stream: Any) -> None:
        earlier, thread = self._stream, threading.get_ident()
        if earlier is not None and earlier.ptr == PER_THREAD and thread != self._thread:
            stream.wait_event(cupy.cuda.Stream.null.record())  # that waits for every thread's own
        elif earlier is not None and earlier.ptr != stream.ptr:
            stream.wait_event(earlier.record())
        self._stream, self._thread = stream, thread

    def __exit__(self, *error: object) -> None:
        try:
            if (outer := self._outer_devices.pop()) is not None:
                runtime.setDevice(outer)
        finally:
            self._lock.release()


on_device = [Queue(number) for number in range(runtime.getDeviceCount())].__getitem__
