"""The memory of arrays on a device.

A device array's shape, strides and offset are held by a phantom: a NumPy array over
read-only zero pages that nothing reads. NumPy's own indexing, transposing and reshaping
then work out every view, and raise every error, for all devices.
"""

from __future__ import annotations

import math
import mmap
from types import SimpleNamespace
from typing import Any

import numpy
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from ._native import address_of, assemble, ndarray, placement_of
from .backend import Buffer, Memory
from .devices import backend_of


class Placement:
    """A block of device memory, shared by an array and all its views."""

    def __init__(self, device: str, memory: Memory, phantom: NDArray[numpy.uint8]) -> None:
        self.device, self.memory, self.phantom = device, memory, phantom
        self.backend = backend_of(device)

    def offset_of(self, layout: NDArray[Any]) -> int:
        return address_of(layout) - address_of(self.phantom) if layout.size else 0

    def buffer(self, layout: NDArray[Any]) -> Buffer:
        offset = self.offset_of(layout)
        return self.backend.buffer(self.memory, offset, layout.dtype, layout.shape, layout.strides)

    def download(self, layout: NDArray[Any]) -> NDArray[Any]:
        """A host copy of the elements of one view."""
        if layout.size == 0:
            return numpy.empty(layout.shape, layout.dtype)
        low, high = byte_bounds(layout)
        data = self.backend.download(self.memory, low - address_of(self.phantom), high - low)
        return same_view(layout, data, address_of(layout) - low).copy("K")


def same_view(layout: NDArray[Any], memory: NDArray[numpy.uint8], offset: int) -> NDArray[Any]:
    """A view shaped like `layout`, in other memory."""
    view: NDArray[Any] = numpy.ndarray(layout.shape, layout.dtype, memory, offset, layout.strides)
    view.flags.writeable = layout.flags.writeable
    return view


_zero_pages: NDArray[numpy.uint8] = numpy.empty(0, numpy.uint8)


def _phantom_bytes(nbytes: int) -> NDArray[numpy.uint8]:
    global _zero_pages
    pages = _zero_pages
    if pages.size < nbytes:
        mapping = mmap.mmap(-1, 2 * nbytes, access=mmap.ACCESS_READ)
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
    nbytes = math.prod(shape) * dtype.itemsize
    memory = backend_of(device).allocate(device, nbytes)
    placement = Placement(device, memory, _phantom_bytes(nbytes))
    return assemble(
        numpy.ndarray(shape, dtype, placement.phantom, 0, strides), None, placement, scalar
    )


def upload(values: NDArray[Any], device: str, *, scalar: bool = False) -> ndarray:
    array = allocate(device, values.shape, values.dtype, scalar=scalar)
    placement = placement_of(array)
    placement.backend.upload(placement.memory, 0, numpy.ravel(values).view(numpy.uint8))
    return array
