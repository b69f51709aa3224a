"""Device memory and its pool. Addresses are made up, so the host cannot read through them."""

import collections
import ctypes
import gc
import mmap
import operator
import os
import threading
import weakref
from types import SimpleNamespace

import numpy
from cupy_control import events, live, settings

from cupy._api import finish_copies, late_copies, offer, public, public_class
from cupy._devices import CUDARuntimeError, Device, capacity, getDevice, resident, use_context
from cupy._streams import History, get_current_stream

GARBAGE = 0x7B  # a huge number in every dtype, so that no tolerance hides it
_lock = threading.RLock()
_blocks = weakref.WeakValueDictionary()
_in_use = [0, 0]
_spare = [collections.Counter(), collections.Counter()]
_histories = {}  # of the last block of each size that went back to each stream's arena
_pinned = weakref.WeakSet()
_limits = [None, None]
_SPACING = 1 << 36  # between blocks, so that an address tells its block
_next_address = 1 << 60


class OutOfMemoryError(MemoryError):
    def __init__(self, size, total, limit=0):
        super().__init__(
            f"Out of memory allocating {size:,} bytes (allocated so far: {total:,} bytes)."
        )


offer("cupy.cuda.memory", "OutOfMemoryError", OutOfMemoryError)


def _limit(device):
    if _limits[device] is None:
        text = os.environ.get("CUPY_GPU_MEMORY_LIMIT") or "0"
        _limits[device] = int(capacity() * float(text[:-1]) / 100 if "%" in text else text)
    return _limits[device]


def _drop_spares(device):
    with _lock:
        _spare[device].clear()
        resident[device] = _in_use[device]


def _reserve(device, size):
    limit = min(_limit(device) or capacity(), capacity())
    if _in_use[device] + size > limit:
        gc.collect()
        if _in_use[device] + size > limit:
            _drop_spares(device)
            raise OutOfMemoryError(size, resident[device], limit)
    if _spare[device][size]:
        _spare[device][size] -= 1
    else:
        if resident[device] + size > limit:
            _drop_spares(device)
        resident[device] += size
    _in_use[device] += size
    live["live_bytes"] += size
    live["live_allocations"] += 1


class PooledMemory:
    """One allocation. `_bytes` has the length asked for, so that bounds are exact."""

    size = ptr = 0
    _borrowed, _garbage = False, GARBAGE

    def __init__(self, nbytes, contents=None):
        global _next_address
        self.device_id, self.history = use_context(), History()
        if nbytes:
            size = -(-nbytes // 512) * 512
            with _lock:
                _reserve(self.device_id, size)
                self.size, self.ptr = size, _next_address
                _next_address += (size // _SPACING + 1) * _SPACING
                _blocks[self.ptr] = self
                self._arena = get_current_stream()._timeline, size
                self.history = _histories.pop(self._arena, self.history)
                events["allocations"] += 1
        self._bytes = numpy.empty(nbytes, "B") if contents is None else contents
        if contents is None and not settings["dry_run"]:
            self._bytes.fill(GARBAGE)

    # The defaults outlive this module's globals at exit.
    def __del__(self, lock=_lock, in_use=_in_use, spare=_spare, live=live, histories=_histories):
        if self.size:
            with lock:
                in_use[self.device_id] -= self.size
                spare[self.device_id][self.size] += 1
                histories[self._arena] = self.history
                live["live_bytes"] -= self.size
                live["live_allocations"] -= 1
            if self._borrowed:
                self._bytes[:] = self._garbage


@public_class("cupy.cuda", "cupy.cuda.memory")
class UnownedMemory:
    """Keeps only `owner` alive: if the allocation is freed, this reads garbage."""

    def __init__(self, ptr, size, owner, device_id=-1):
        self.ptr, self.size, self._owner = ptr, size, owner
        self.device_id = device_id if device_id >= 0 else use_context()
        self._bytes, self.history = numpy.empty(0, "B"), History()
        if (block := block_at(ptr)) is not None:
            if device_id not in (-1, block.device_id):
                raise CUDARuntimeError(700)
            block._borrowed, self.device_id, self.history = True, block.device_id, block.history
            self._bytes = block._bytes[ptr - block.ptr :][:size]


def block_at(address):
    return _blocks.get(address - address % _SPACING)


@public("cupy.cuda.runtime")
def pointerGetAttributes(ptr):
    block = block_at(ptr)
    return SimpleNamespace(device=-2 if block is None else block.device_id)


class PinnedMemory(mmap.mmap):
    """Like the driver's, it is not on Python's heap."""

    ptr = property(lambda self: numpy.frombuffer(self, "B").ctypes.data)

    def __del__(self, garbage=bytes([GARBAGE])):
        self[:] = garbage * len(self)


@public("cupy.cuda")
def alloc_pinned_memory(size):
    _pinned.add(memory := PinnedMemory(-1, size))
    return memory


def count_transfer(kind, nbytes):
    events[kind + "s"] += 1
    events[kind + "_bytes"] += nbytes


def _host_bytes(address, size):
    address = address if isinstance(address, int) else address.value
    if not address or address >= 1 << 60:
        raise CUDARuntimeError(1)
    return numpy.frombuffer((ctypes.c_ubyte * size).from_address(address), "B")


@public_class("cupy.cuda", "cupy.cuda.memory")
class MemoryPointer:
    __slots__ = ("device_id", "mem", "ptr")

    def __init__(self, mem, offset):
        if not isinstance(mem, PooledMemory | UnownedMemory):
            raise TypeError(f"Argument 'mem' has incorrect type {type(mem)}")
        assert mem.ptr != 0 or offset == 0, "a null pointer takes no offset"
        self.mem, self.device_id = mem, mem.device_id
        self.ptr = mem.ptr + operator.index(offset)

    def __int__(self):
        return self.ptr

    def __add__(self, offset):
        assert self.ptr != 0, "a null pointer takes no offset"
        return MemoryPointer(self.mem, self.ptr - self.mem.ptr + offset)

    __radd__ = __add__

    def __sub__(self, offset):
        return self + -offset

    @property
    def device(self):
        return Device(self.device_id)

    def _span(self, size):
        start = self.ptr - self.mem.ptr
        if not 0 <= start <= start + size <= len(self.mem._bytes):
            raise CUDARuntimeError(1)
        return self.mem._bytes[start : start + size]

    def _receive(self, src, size, stream=None):
        if size:
            src.mem.history.note(False, stream)
            self.mem.history.note(True, stream)
            events["device_copies"] += 1
            source = src._span(size)
            # cudaMemcpy is undefined on ranges that overlap.
            self._span(size)[:] = GARBAGE if 0 < abs(self.ptr - src.ptr) < size else source

    def copy_from_device(self, src, size):
        self._receive(src, size)

    def copy_from_device_async(self, src, size, stream=None):
        self._receive(src, size, stream)

    def copy_from_host(self, mem, size):
        self.copy_from_host_async(mem, size)
        get_current_stream().synchronize()

    def copy_from_host_async(self, mem, size, stream=None):
        if size:
            self.mem.history.note(True, stream)
            source = _host_bytes(mem, size)
            late_copies.append((self._span(size), source))
            if not any(0 <= source.ctypes.data - block.ptr < len(block) for block in _pinned):
                finish_copies()  # the driver stages pageable memory before it returns
            count_transfer("upload", size)

    def copy_to_host(self, mem, size):
        self.copy_to_host_async(mem, size)
        get_current_stream().synchronize()

    def copy_to_host_async(self, mem, size, stream=None):
        if size:
            self.mem.history.note(False, stream)
            _host_bytes(mem, size)[:] = self._span(size)
            count_transfer("download", size)

    def memset_async(self, value, size, stream=None):
        if size:
            self._span(size)[:] = value
            events["launches"] += 1


@public("cupy.cuda")
def alloc(size):
    if operator.index(size) < 0:
        raise OverflowError("can't convert negative value to size_t")
    return MemoryPointer(PooledMemory(int(size)), 0)


@public_class("cupy.cuda", "cupy.cuda.memory")
class MemoryPool:
    """The default pool. Every method speaks of the current device."""

    def used_bytes(self):
        return _in_use[getDevice()]

    def total_bytes(self):
        return resident[getDevice()]

    def free_bytes(self):
        return resident[getDevice()] - _in_use[getDevice()]

    def free_all_blocks(self, stream=None):
        _drop_spares(getDevice())

    def get_limit(self):
        return _limit(getDevice())

    def set_limit(self, size=None, fraction=None):
        if size is not None and fraction is not None:
            raise ValueError("give a size or a fraction, not both")
        if (size or 0) < 0 or not 0 <= (fraction or 0) <= 1:
            raise ValueError("memory limit out of range")
        _limits[getDevice()] = int(size or capacity() * (fraction or 0))


@public_class("cupy.cuda")
class PinnedMemoryPool:
    def free_all_blocks(self):
        """It keeps none."""


_pool = MemoryPool()


@public()
def get_default_pinned_memory_pool():
    return PinnedMemoryPool()


@public()
def get_default_memory_pool():
    return _pool
