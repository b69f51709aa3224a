"""Everything the simulated process remembers between calls."""

from collections import Counter
from ctypes import memmove
from dataclasses import dataclass, field
from itertools import count
from os import environ, write
from threading import RLock

from .status import Violation

DEFAULT_MEMORY_LIMIT = 8 << 30


@dataclass
class Counters:
    calls: Counter = field(default_factory=Counter)  # by C function, failed ones included
    launches: Counter = field(default_factory=Counter)  # by operator, such as "Add"
    host_to_device_copies: int = 0
    host_to_device_bytes: int = 0
    device_to_host_copies: int = 0
    device_to_host_bytes: int = 0
    device_to_device_copies: int = 0
    device_to_device_bytes: int = 0
    synchronisations: int = 0
    mallocs: int = 0
    live_bytes: int = 0
    live_allocations: int = 0
    live_descriptors: int = 0
    live_executors: int = 0
    live_streams: int = 0


@dataclass
class Thread:
    context: object = None
    message: str = ""
    returned_message: object = None  # keeps the text behind aclGetRecentErrMsg's pointer alive


class Handles(dict):
    """Live objects by their opaque pointer. No pointer is reused, so a stale one always shows."""

    pointers = count(0x0800_0000_0000, 64)

    def add(self, target):
        pointer = next(self.pointers)
        self[pointer] = target
        return pointer

    def find(self, pointer, kind, status):
        target = self.get(pointer)
        if type(target) is not kind:
            raise Violation(f"{pointer:#x} is not a live {kind.__name__}", status)
        return target


class State:
    def __init__(self):
        self.lock = RLock()
        self.references = 0
        self.is_finalised = False
        self.is_forked = False
        self.has_opp_path = False
        self.devices = []
        self.threads = {}
        self.thread = None  # the caller, for as long as it holds the lock
        self.contexts = Handles()
        self.streams = Handles()
        self.descriptors = Handles()
        self.executors = Handles()
        self.violations = []
        self.verdict_buffer = None
        self.reset_controls()

    def reset_controls(self):
        self.counters = Counters()
        self.injections = {}  # function -> {calls to go: refusal}
        self.injected_faults = []
        self.memory_limit = int(environ.get("ASCEND_SIM_MEMORY_LIMIT", DEFAULT_MEMORY_LIMIT))

    def record_violation(self, message):
        self.violations.append(message)
        write(2, f"Ascend simulator: {message}\n".encode())
        self.publish_verdict()

    def publish_verdict(self):
        """Leaves the reasons to fail the process where bridge.c looks for them at exit."""
        if self.verdict_buffer:
            address, size = self.verdict_buffer
            reasons = self.violations[:20]
            if self.references and not self.is_forked:
                reasons.append("aclInit was never matched by a finalisation")
            text = "\n".join(reasons).encode()[: size - 1] + b"\0"
            memmove(address, text, len(text))


state = State()
