"""The life of CANN in a process, and of each device: its context, its stream and its memory."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .abi import CONSTANTS
from .allocator import Allocator
from .libraries import AscendError, Libraries

Result = TypeVar("Result")


class Runtime:
    """It initialises CANN when memory is first needed, so that a process may fork until then."""

    def __init__(self, libraries: Libraries) -> None:
        self.libraries = libraries
        count = ctypes.c_uint32()
        libraries.call("aclrtGetDeviceCount", ctypes.byref(count))
        if count.value == 0:
            raise RuntimeError("no NPU is visible")
        self.device_count = count.value
        self._devices: dict[int, Device] = {}
        self._lock = threading.RLock()
        self._is_started = self._must_finalise = False
        self._why_unusable = ""

    def require_usable(self) -> None:
        if self._why_unusable:
            raise AscendError(self._why_unusable)

    def device(self, number: int) -> Device:
        self.require_usable()
        with self._lock:
            if not self._is_started:
                self._start()
            if number not in self._devices:
                self._devices[number] = Device(self, number)
            return self._devices[number]

    def _start(self) -> None:
        status = self.libraries.call_unchecked("aclInit", None)
        if status == CONSTANTS["ACL_ERROR_REPEAT_INITIALIZE"]:
            self.libraries.take_message()  # another library started CANN, and will finalise it
        elif status != CONSTANTS["ACL_SUCCESS"]:
            raise self.libraries.error("aclInit", status)
        self._is_started, self._must_finalise = True, status == CONSTANTS["ACL_SUCCESS"]
        atexit.register(self._stop)
        os.register_at_fork(after_in_child=self._disown)

    def _disown(self) -> None:
        self._why_unusable = (
            "Ascend devices cannot be used in a process that was forked after their first use; "
            'start it with the "spawn" method'
        )

    def _stop(self) -> None:
        if self._why_unusable:
            return
        # Each step runs even if an earlier one fails, and the failure is reported at the end.
        with self._lock, contextlib.ExitStack() as steps:
            if self._must_finalise:
                steps.callback(self.libraries.call, "aclFinalize")
            for device in self._devices.values():
                steps.enter_context(device.lock)
                steps.callback(device.close)
            self._why_unusable = "Ascend devices were shut down, as the interpreter is exiting"


class Device:
    """One NPU. All its work goes on one stream, so memory can be reused without waiting."""

    def __init__(self, runtime: Runtime, number: int) -> None:
        self.runtime, self.libraries, self.number = runtime, runtime.libraries, number
        self.lock = threading.RLock()
        self.stream = ctypes.c_void_p()
        self.allocator = Allocator(self.libraries, self.run, self.wait)
        with contextlib.ExitStack() as steps:
            steps.callback(self._restore, self._current_context())
            self.libraries.call("aclrtSetDevice", number)
            try:
                context = ctypes.c_void_p()
                self.libraries.call("aclrtGetCurrentContext", ctypes.byref(context))
                self.context = context.value
                self._create_stream()
            except BaseException:
                self.libraries.call_unchecked("aclrtResetDevice", number)
                raise

    def _create_stream(self) -> None:
        """It keeps the device's present mode. Saturation would turn NaN into zero."""
        call, mode = self.libraries.call, ctypes.c_int()
        call("aclrtGetDeviceSatMode", ctypes.byref(mode))
        call("aclrtSetDeviceSatMode", CONSTANTS["ACL_RT_OVERFLOW_MODE_INFNAN"])
        try:
            call("aclrtCreateStream", ctypes.byref(self.stream))
        finally:
            self.libraries.call_unchecked("aclrtSetDeviceSatMode", mode)

    def _current_context(self) -> int | None:
        """None for a thread that has none, in which case the call fails."""
        context = ctypes.c_void_p()
        self.libraries.call_unchecked("aclrtGetCurrentContext", ctypes.byref(context))
        return context.value

    def _restore(self, context: int | None) -> None:
        if context is not None:  # CANN has no way back to none
            self.libraries.call_unchecked("aclrtSetCurrentContext", context)

    def run(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """Call a function in this device's context, and then put the thread's earlier one back.

        torch_npu remembers which device it set, and would not set it again.
        """
        self.runtime.require_usable()  # before the lock, which a fork may have left held
        with self.lock:
            self.runtime.require_usable()
            earlier = self._current_context()
            try:
                self.libraries.call("aclrtSetCurrentContext", self.context)
                return function(*arguments)
            finally:
                if earlier != self.context:
                    self._restore(earlier)

    def wait(self) -> None:
        """Finish the queued work. A fault in any of it is raised here."""
        self.libraries.call("aclrtSynchronizeStream", self.stream)

    def close(self) -> None:
        call, earlier = self.libraries.call, self._current_context()
        call("aclrtSetCurrentContext", self.context)
        with contextlib.ExitStack() as steps:
            steps.callback(self._restore, None if earlier == self.context else earlier)
            steps.callback(call, "aclrtResetDevice", self.number)
            steps.callback(call, "aclrtDestroyStream", self.stream)
            steps.callback(self.allocator.free_everything)
            self.wait()
