"""A caching allocator, since aclrtMalloc is slow and aclrtFree does not wait for queued work."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import functools
import gc
from collections.abc import Callable
from typing import Any

from .abi import CONSTANTS
from .libraries import Libraries

GRAIN = 512
PADDING = 32  # kernels may read this far past their last element
SIZES_PER_DOUBLING = 8


@functools.lru_cache(maxsize=1024)
def size_class(nbytes: int) -> int:
    """Rounded up by an eighth at most, so that arrays of similar sizes share blocks."""
    padded = nbytes + PADDING
    step = max(GRAIN, (1 << (padded.bit_length() - 1)) // SIZES_PER_DOUBLING)
    return -(-padded // step) * step


class Block:
    """Device memory, which returns to its allocator when the last reference goes."""

    __slots__ = ("_spares", "address", "nbytes")

    def __init__(self, address: int, nbytes: int, spares: list[int]) -> None:
        self.address, self.nbytes, self._spares = address, nbytes, spares

    def __del__(self) -> None:
        # This may run on any thread and inside any call, so it takes no lock and calls no CANN.
        self._spares.append(self.address)


class Allocator:
    """`run` calls a function with the device's lock and context, which only new memory needs."""

    def __init__(
        self, libraries: Libraries, run: Callable[..., Any], wait: Callable[[], None]
    ) -> None:
        self._libraries, self._run, self._wait = libraries, run, wait
        self._spares: dict[int, list[int]] = collections.defaultdict(list)
        self._held: dict[int, int] = {}  # the size of each block, by its address

    def allocate(self, nbytes: int) -> Block:
        size = size_class(nbytes)
        spares = self._spares[size]
        try:
            address = spares.pop()
        except IndexError:
            address = None
        return Block(address or self._run(self._from_device, size), nbytes, spares)

    def _from_device(self, size: int) -> int:
        if size >= 1 << 63:
            raise MemoryError(f"cannot allocate {size} bytes on an Ascend device")
        try:
            return self._malloc(size)
        except MemoryError:
            gc.collect()  # arrays in reference cycles hold memory too
            self.free_spares()
        return self._malloc(size)

    def _malloc(self, size: int) -> int:
        pointer, policy = ctypes.c_void_p(), CONSTANTS["ACL_MEM_MALLOC_HUGE_FIRST"]
        self._libraries.call("aclrtMalloc", ctypes.byref(pointer), size, policy)
        self._held[address := pointer.value or 0] = size
        return address

    def stats(self) -> dict[str, int]:
        cached = sum(size * len(spares) for size, spares in self._spares.items())
        return {"used_bytes": sum(self._held.values()) - cached, "cached_bytes": cached}

    def free_spares(self) -> None:
        self._wait()
        for spares in list(self._spares.values()):
            with contextlib.suppress(IndexError):  # another thread may take the last one
                while True:
                    self._free(spares.pop())

    def _free(self, address: int) -> None:
        del self._held[address]
        self._libraries.call("aclrtFree", address)

    def free_everything(self) -> None:
        for address in list(self._held):
            self._free(address)
