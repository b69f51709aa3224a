"""Devices, streams and the runtime. Work is done at once; waits are only counted."""

import itertools
import operator
import os
import threading

from cupy_control import events, settings

from cupy._api import offer, public, public_class

_MESSAGES = {
    1: "cudaErrorInvalidValue: invalid argument",
    35: "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version",
    100: "cudaErrorNoDevice: no CUDA-capable device is detected",
    101: "cudaErrorInvalidDevice: invalid device ordinal",
    700: "cudaErrorIllegalAddress: an illegal memory access was encountered",
    716: "cudaErrorMisalignedAddress: misaligned address",
    719: "cudaErrorLaunchFailure: unspecified launch failure",
}


class CUDARuntimeError(RuntimeError):
    def __init__(self, status):
        super().__init__(_MESSAGES[status])
        self.status = status

    def __reduce__(self):
        return type(self), (self.status,)


offer("cupy.cuda.runtime", "CUDARuntimeError", CUDARuntimeError)


def _count_visible():
    # CUDA stops reading the list at the first entry that names no device.
    entries = [e.strip() for e in os.environ.get("CUDA_VISIBLE_DEVICES", "0,1").split(",")]
    return len(set(itertools.takewhile({"0", "1"}.__contains__, entries)))


class _Thread(threading.local):
    def __init__(self):
        self.device, self.outer_devices = 0, []
        self.streams, self.outer_streams = {}, []


COUNT = _count_visible()
_FAULT = 35 if os.environ.get("CUPY_SIM_NO_DRIVER") == "1" else 0 if COUNT else 100
_thread = _Thread()
resident = [0, 0]  # bytes that the pool holds on each device, in use or not


def capacity():
    return 4 << 30 if settings["device_bytes"] is None else settings["device_bytes"]


def wait():
    events["waits"] += 1


def _check(device):
    if not 0 <= operator.index(device) < getDeviceCount():
        raise CUDARuntimeError(101)


@public("cupy.cuda.runtime")
def getDevice():
    if _FAULT:
        raise CUDARuntimeError(_FAULT)
    return _thread.device


@public("cupy.cuda.runtime")
def getDeviceCount():
    getDevice()
    return COUNT


@public("cupy.cuda.runtime")
def setDevice(device):
    _check(device)
    _thread.device = device


@public("cupy.cuda.runtime")
def getDeviceProperties(device):
    _check(device)
    return {
        "name": b"Simulated GPU",
        "totalGlobalMem": capacity(),
        "major": 8,
        "minor": 0,
        "multiProcessorCount": 132,  # as on an H100
        "warpSize": 32,
        "maxThreadsPerBlock": 1024,
    }


@public("cupy.cuda.runtime")
def deviceSynchronize():
    getDevice()
    wait()


@public("cupy.cuda")
def is_available():
    return not _FAULT


@public_class("cupy.cuda")
class Device:
    __slots__ = ("id",)

    def __init__(self, device=None):
        self.id = getDevice() if device is None else int(device)

    def __int__(self):
        return self.id

    def __eq__(self, other):
        return isinstance(other, Device) and self.id == other.id

    def __repr__(self):
        return f"<CUDA Device {self.id}>"

    def __enter__(self):
        outer = getDevice()
        setDevice(self.id)
        _thread.outer_devices.append(outer)
        return self

    def __exit__(self, *error):
        _thread.device = _thread.outer_devices.pop()

    def use(self):
        setDevice(self.id)
        return self

    def synchronize(self):
        _check(self.id)
        wait()

    @property
    def mem_info(self):
        _check(self.id)
        return max(capacity() - resident[self.id], 0), capacity()

    @property
    def compute_capability(self):
        _check(self.id)
        return "80"

    @property
    def cublas_handle(self):
        _check(self.id)
        return self.id + 1


_handles = itertools.count(0x1000, 0x10)


@public_class("cupy.cuda")
class Stream:
    def __init__(self, null=False, non_blocking=False, ptds=False):
        self.device_id = -1 if null or ptds else getDevice()
        self.ptr = 0 if null else 2 if ptds else next(_handles)

    def __enter__(self):
        _thread.outer_streams.append((getDevice(), get_current_stream()))
        return self.use()

    def __exit__(self, *error):
        device, stream = _thread.outer_streams.pop()
        _thread.streams[device] = stream

    def use(self):
        if self.device_id not in (-1, getDevice()):
            raise RuntimeError(f"This stream was not created on device {getDevice()}")
        _thread.streams[getDevice()] = self
        return self

    def synchronize(self):
        deviceSynchronize()


Stream.null = object.__new__(Stream)
Stream.null.device_id, Stream.null.ptr = -1, 0


@public("cupy.cuda")
def get_current_stream(device_id=-1):
    return _thread.streams.get(getDevice() if device_id == -1 else device_id, Stream.null)
