"""Devices and their contexts."""

from ctypes import addressof, c_int32, create_string_buffer
from itertools import takewhile
from os import environ

from .entry_points import INITIALISATION, USABLE_PROCESS, implements, write_result
from .memory import device_blocks
from .state import state
from .status import (
    INVALID_DEVICE,
    INVALID_PARAM,
    NO_CONTEXT,
    NO_DEVICE,
    RT_PARAM_INVALID,
    Violation,
    require,
)
from .streams import Stream, synchronise

INSTALLED_DEVICES = ("0", "1")
SOC_NAME = create_string_buffer(b"Ascend910B3")
SATURATION, INF_NAN = 0, 1
SYSTEM_OPTIONS = range(3)


class Device:
    def __init__(self, index):
        self.index = index
        self.references = 0
        self.default_context = None
        self.overflow_mode = INF_NAN
        self.peers = set()
        self.used_bytes = 0

    @property
    def saturates(self):
        return self.overflow_mode == SATURATION


class Context:
    def __init__(self, device, is_explicit):
        self.device = device
        self.is_explicit = is_explicit
        self.is_live = True
        self.default_stream = Stream(self)
        self.pointer = state.contexts.add(self)

    def created_streams(self):
        return [stream for stream in state.streams.values() if stream.context is self]

    def destroy(self):
        if self.created_streams():
            raise Violation("the context's streams must be destroyed first", RT_PARAM_INVALID)
        self.default_stream.drain()
        self.is_live = False
        del state.contexts[self.pointer]


def visible_device_count():
    listed = environ.get("ASCEND_RT_VISIBLE_DEVICES", ",".join(INSTALLED_DEVICES)).split(",")
    return len(set(takewhile(INSTALLED_DEVICES.__contains__, listed)))


def _find_device(index):
    require(0 <= index < len(state.devices), f"there is no device {index}", INVALID_DEVICE)
    return state.devices[index]


def _contexts_on(device):
    return [context for context in state.contexts.values() if context.device is device]


@implements("aclrtGetSocName", needs=USABLE_PROCESS)
def get_soc_name():
    return addressof(SOC_NAME)


@implements("aclrtGetDeviceCount", needs=USABLE_PROCESS)
def get_device_count(count_address):
    count = len(state.devices) if state.references else visible_device_count()
    write_result(count_address, count, c_int32)
    require(count, "no device is visible", NO_DEVICE)


@implements("aclrtSetDevice", needs=INITIALISATION)
def set_device(index):
    device = _find_device(index)
    if not device.references:
        device.default_context = Context(device, is_explicit=False)
    device.references += 1
    state.thread.context = device.default_context


@implements("aclrtGetDevice")
def get_device(index_address):
    write_result(index_address, state.thread.context.device.index, c_int32)


@implements("aclrtResetDevice", needs=INITIALISATION)
def reset_device(index):
    device = _find_device(index)
    require(device.references, f"device {index} is not set", NO_CONTEXT)
    if device.references == 1:
        if len(_contexts_on(device)) > 1:
            raise Violation("the device's contexts must be destroyed first", RT_PARAM_INVALID)
        device.default_context.destroy()
        device_blocks.invalidate(device)
    device.references -= 1


@implements("aclrtSynchronizeDevice")
def synchronise_device():
    contexts = _contexts_on(state.thread.context.device)
    synchronise([s for each in contexts for s in (each.default_stream, *each.created_streams())])


@implements("aclrtDeviceCanAccessPeer", needs=INITIALISATION)
def can_access_peer(answer_address, index, peer_index):
    write_result(answer_address, _find_device(index) is not _find_device(peer_index), c_int32)


@implements("aclrtDeviceEnablePeerAccess")
def enable_peer_access(peer_index, flags):
    device, peer = state.thread.context.device, _find_device(peer_index)
    require(peer is not device, "a device is not its own peer", INVALID_PARAM)
    require(flags == 0, "flags must be 0", INVALID_PARAM)
    device.peers.add(peer)


@implements("aclrtSetDeviceSatMode")
def set_overflow_mode(mode):
    require(mode in (SATURATION, INF_NAN), f"there is no mode {mode}", RT_PARAM_INVALID)
    state.thread.context.device.overflow_mode = mode


@implements("aclrtGetDeviceSatMode")
def get_overflow_mode(mode_address):
    write_result(mode_address, state.thread.context.device.overflow_mode, c_int32)


@implements("aclrtCreateContext", needs=INITIALISATION)
def create_context(context_address, index):
    write_result(context_address, 0)
    state.thread.context = Context(_find_device(index), is_explicit=True)
    write_result(context_address, state.thread.context.pointer)


@implements("aclrtDestroyContext", needs=INITIALISATION)
def destroy_context(pointer):
    require(pointer, "the context is NULL", INVALID_PARAM)
    context = state.contexts.find(pointer, Context, NO_CONTEXT)
    require(context.is_explicit, "a default context cannot be destroyed", RT_PARAM_INVALID)
    context.destroy()


@implements("aclrtSetCurrentContext", needs=INITIALISATION)
def set_context(pointer):
    require(pointer, "the context is NULL", INVALID_PARAM)
    state.thread.context = state.contexts.find(pointer, Context, NO_CONTEXT)


@implements("aclrtGetCurrentContext")
def get_context(context_address):
    write_result(context_address, state.thread.context.pointer)


@implements("aclrtCtxSetSysParamOpt")
def set_context_option(option, value):
    """Only checks: the kernels here are deterministic whatever is asked."""
    require(option in SYSTEM_OPTIONS and value in (0, 1), "bad option or value", INVALID_PARAM)
