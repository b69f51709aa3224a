"""The memory of arrays on a device.

A device array's shape, strides and offset are held by a phantom: a NumPy array over
read-only zero pages that nothing reads. NumPy's own indexing, transposing and reshaping
then work out every view, and raise every error, for all devices.
"""

from __future__ import annotations

import math
import mmap
import sys
from types import SimpleNamespace
from typing import Any

import numpy
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from ._native import (
    PRIVATE,
    abandon_plan,
    address_of,
    current_observer,
    layout_of,
    ndarray,
    new_owner,
    placement_of,
)
from .backend import Buffer, Kernel, Memory
from .devices import backend_of, find_kernel
from .layout import reshaped, same_view

CHEAP_TRANSFER = 1 << 16
"""Bytes that cost less to download than to leave out."""


class Placement:
    """A block of device memory, shared by an array and all its views.

    `memory` is None while a result is deferred.
    """

    __slots__ = ("__weakref__", "backend", "device", "memory", "phantom", "start")

    def __init__(self, device: str, memory: Memory, nbytes: int) -> None:
        self.device, self.memory, self.phantom = device, memory, _phantom_bytes(nbytes)
        self.backend, self.start = backend_of(device), address_of(self.phantom)

    def holding(self, memory: Memory) -> Placement:
        """Another block of the same size, on the same device."""
        other = Placement.__new__(Placement)
        other.device, other.memory, other.phantom = self.device, memory, self.phantom
        other.backend, other.start = self.backend, self.start
        return other

    def offset_of(self, layout: NDArray[Any]) -> int:
        return address_of(layout) - self.start if layout.size else 0

    def describe(
        self, layout: NDArray[Any]
    ) -> tuple[int, numpy.dtype[Any], tuple[int, ...], tuple[int, ...]]:
        """A view's offset, dtype, shape and strides, as the backend takes them."""
        # The stride of an axis of length 1 is arbitrary, and a negative one would be refused.
        strides = [
            stride if length > 1 else abs(stride)
            for length, stride in zip(layout.shape, layout.strides, strict=True)
        ]
        return self.offset_of(layout), layout.dtype, layout.shape, tuple(strides)

    def buffer(self, layout: NDArray[Any]) -> Buffer:
        return self.backend.buffer(self.memory, *self.describe(layout))

    def download(self, layout: NDArray[Any]) -> NDArray[Any]:
        """A host copy of the elements of one view."""
        abandon_plan()
        if layout.size == 0:
            return numpy.empty(layout.shape, layout.dtype)
        low, high = byte_bounds(layout)
        if high - low > 2 * layout.nbytes + CHEAP_TRANSFER:
            dense = new_owner(layout, PRIVATE, self).copy("K")
            return placement_of(dense).download(layout_of(dense))  # type: ignore[no-any-return]
        if high - low == layout.nbytes:
            result = numpy.empty_like(layout)
            if result.strides == layout.strides or layout.flags.c_contiguous:
                flat = result.ravel("K").view(numpy.uint8)
                self.backend.download_into(self.memory, low - self.start, flat)
                return result
        data = self.backend.download(self.memory, low - self.start, high - low)
        return same_view(layout, data, address_of(layout) - low).copy("K")


# Pages that are private and read-only count against no limit on memory, however many there are.
_UNBACKED: dict[str, Any] = (
    {"access": mmap.ACCESS_READ}
    if sys.platform == "win32"
    else {"flags": mmap.MAP_PRIVATE, "prot": mmap.PROT_READ}
)
_zero_pages: NDArray[numpy.uint8] = numpy.empty(0, numpy.uint8)


def _phantom_bytes(nbytes: int) -> NDArray[numpy.uint8]:
    global _zero_pages
    pages = _zero_pages
    if pages.size < nbytes:
        mapping = mmap.mmap(-1, max(nbytes, 2 * pages.size), **_UNBACKED)
        readable = numpy.frombuffer(mapping, numpy.uint8)
        # Marked writable, so that the flag of a view says whether the real array is.
        interface = readable.__array_interface__ | {"data": (address_of(readable), False)}
        owner = SimpleNamespace(__array_interface__=interface, pages=readable)
        pages = _zero_pages = numpy.asarray(owner)
    return pages[:nbytes]


def fits_a_device(dtype: numpy.dtype[Any]) -> bool:
    return (dtype.kind in "biufc" and dtype.isnative) or dtype.name == "bfloat16"


def allocate(
    device: str,
    shape: tuple[int, ...],
    dtype: numpy.dtype[Any],
    *,
    scalar: bool = False,
    strides: tuple[int, ...] | None = None,
) -> ndarray:
    """An uninitialised, dense device array; in C order unless `strides` says otherwise."""
    if not fits_a_device(dtype):
        raise TypeError(f"an array of dtype {dtype} cannot be on {device}, only on the CPU")
    count = math.prod(shape)
    memory = backend_of(device).allocate(device, count, dtype)
    placement = Placement(device, memory, count * dtype.itemsize)
    layout = numpy.ndarray(shape, dtype, placement.phantom, 0, strides)
    if (observer := current_observer()) is not None:
        observer.allocated(placement, count, dtype)
    return new_owner(layout, PRIVATE, placement, scalar)


def upload(values: NDArray[Any], device: str, *, scalar: bool = False) -> ndarray:
    """A copy on a device, with the axes in the same order in memory."""
    dense = values if values.flags.forc else values.copy("K")
    array = allocate(device, dense.shape, dense.dtype, scalar=scalar, strides=dense.strides)
    placement, flat = placement_of(array), dense.ravel("K")
    # Unlike a transfer, a kernel does not wait for the device.
    fill = find_kernel(placement.backend, device, "fill", flat.dtype) if flat.size == 1 else None
    if flat.size and not (fill and _fills(fill, array, flat[0])):
        abandon_plan()
        placement.backend.upload(placement.memory, 0, flat.view(numpy.uint8))
    return array


def _fills(kernel: Kernel, array: ndarray, value: numpy.generic) -> bool:
    """Write the one element of a new array, unless the kernel declines."""
    placement, element = placement_of(array), reshaped(array, [1])
    returned = kernel(out=placement.buffer(layout_of(element)), value=value)
    if returned is NotImplemented:
        return False
    if returned is not None:
        placement.memory = returned
    if (observer := current_observer()) is not None:
        holders = [] if returned is None else [placement]
        observer.launched("fill", kernel, [], [element], {"value": value}, holders)
    return True


def is_aligned(array: ndarray) -> bool:
    """Whether a view's offset and strides are whole elements, as backends count them."""
    layout = layout_of(array)
    steps = (placement_of(array).offset_of(layout), *layout.strides)
    return not any(step % layout.itemsize for step in steps)


def located(array: ndarray) -> tuple[object, NDArray[Any]]:
    """An address space and a layout in it, from which NumPy can tell whether arrays overlap."""
    placement, layout = placement_of(array), layout_of(array)
    if placement is None:
        return None, layout
    start = None if placement.memory is None else placement.backend.address(placement.memory)
    if start is None or layout.size == 0:
        return placement, layout
    interface = layout.__array_interface__ | {"data": (start + placement.offset_of(layout), True)}
    return placement.device, numpy.asarray(SimpleNamespace(__array_interface__=interface))


def may_overlap(first: ndarray, second: ndarray) -> bool:
    (one_space, one), (other_space, other) = located(first), located(second)
    return one_space == other_space and numpy.may_share_memory(one, other)


def is_same_view(first: ndarray, second: ndarray) -> bool:
    """Whether each element of one is that of the other."""
    (one_space, one), (other_space, other) = located(first), located(second)
    layouts = [(address_of(x), x.dtype, x.shape, x.strides) for x in (one, other)]
    return one_space == other_space and layouts[0] == layouts[1]
