"""One view of the two simulators' counters."""

import contextlib
import os
from typing import NamedTuple


class Reading(NamedTuple):
    transfers: int
    waits: int
    live_bytes: int
    live_objects: int


class Counts(NamedTuple):
    launches: int
    uploads: int


class Meter:
    @contextlib.contextmanager
    def memory_limited_to(self, nbytes):
        self.control.set_memory_limit(nbytes)
        try:
            yield
        finally:
            self.control.set_memory_limit(self.usual_limit)

    def count(self, work):
        """The launches and the uploads of a call."""
        before = self.totals()
        work()
        return Counts(*(now - then for now, then in zip(self.totals(), before, strict=True)))


class CudaMeter(Meter):
    def __init__(self):
        import cupy_control

        self.control, self.usual_limit = cupy_control, None

    def read(self):
        now = self.control.counters()
        transfers = now["uploads"] + now["downloads"]
        return Reading(transfers, now["waits"], now["live_bytes"], now["live_allocations"])

    def totals(self):
        now = self.control.counters()
        return now["launches"] + now["device_copies"], now["uploads"]


class AscendMeter(Meter):
    def __init__(self):
        from simulators.ascend import control, state

        self.control, self.usual_limit = control, state.DEFAULT_MEMORY_LIMIT

    def read(self):
        now = self.control.counters()
        return Reading(
            now.host_to_device_copies + now.device_to_host_copies,
            now.synchronisations,
            now.live_bytes,
            now.live_allocations + now.live_descriptors + now.live_executors,
        )

    def totals(self):
        now = self.control.counters()
        return now.launches.total() + now.device_to_device_copies, now.host_to_device_copies


def meter_for(device):
    """None unless the device is simulated."""
    kind = device.partition(":")[0]
    is_simulated = f"ARRAYX_SIMULATED_{kind.upper()}" in os.environ
    return {"cuda": CudaMeter, "ascend": AscendMeter}[kind]() if is_simulated else None
