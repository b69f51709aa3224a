"""Devices, their contexts, and the runtime."""

import itertools
import operator
import os
import threading

from cupy_control import contexts, events, settings

from cupy._api import PUBLIC, offer, public, public_class

_MESSAGES = {
    1: "cudaErrorInvalidValue: invalid argument",
    35: "cudaErrorInsufficientDriver: CUDA driver version is insufficient for CUDA runtime version",
    100: "cudaErrorNoDevice: no CUDA-capable device is detected",
    101: "cudaErrorInvalidDevice: invalid device ordinal",
    400: "cudaErrorInvalidResourceHandle: invalid resource handle",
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
        self.has_context = False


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
    _thread.device, _thread.has_context = device, True
    contexts.add(device)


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


def use_context():
    """The current device, which gets a context if it has none."""
    setDevice(device := getDevice())
    return device


@public("cupy.cuda.driver")
def ctxGetCurrent():
    return _thread.has_context * (_thread.device + 1)


@public("cupy.cuda.nvrtc")
def getVersion():
    if settings["nvrtc"] is None:
        raise RuntimeError("Failure finding libnvrtc.so")
    return settings["nvrtc"]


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
        setDevice(_thread.outer_devices.pop())

    def use(self):
        setDevice(self.id)
        return self

    def synchronize(self):
        with self:
            PUBLIC["cupy.cuda.runtime"]["deviceSynchronize"]()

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
