"""Sharing device memory with other libraries, through DLPack and the CUDA array interface."""

from __future__ import annotations

import contextlib
from typing import Any

import numpy

from ._native import (
    EXPOSED,
    before_read,
    expose,
    is_arrayx,
    layout_of,
    ndarray,
    new_owner,
    placement_of,
    view_of,
)
from .devices import CPU, BackendUnavailableError, backend_names, load_backend
from .placement import Placement, is_aligned

DLPACK_CPU = (1, 0)
DLPACK_HOST_TYPES = (1, 3, 11)  # ordinary memory, and that which CUDA or ROCm has pinned
DLPACK_EXTENSION = 12


def _is_inexpressible(array: ndarray) -> bool:
    is_reversed = any(
        stride < 0 and length > 1 for length, stride in zip(array.shape, array.strides, strict=True)
    )
    return (is_reversed and not placement_of(array).backend.negative_strides) or not is_aligned(
        array
    )


def _native_array(array: ndarray) -> Any:
    before_read(array)
    placement, layout = placement_of(array), layout_of(array)
    if _is_inexpressible(array):
        raise BufferError(f"{array.device} cannot share a reversed or misaligned view; copy it")
    return placement.backend.export(placement.buffer(layout))


def dlpack_device(array: ndarray) -> tuple[int, int]:
    native = _native_array(view_of(array, placement_of(array).phantom[:0]))
    if native is not None:
        return native.__dlpack_device__()  # type: ignore[no-any-return]
    index = array.device.rpartition(":")[2]
    return DLPACK_EXTENSION, int(index) if index.isdigit() else 0


def dlpack(array: ndarray, *, dl_device: Any, copy: bool | None, **options: Any) -> Any:
    own = dlpack_device(array)
    if dl_device is not None and tuple(dl_device) == DLPACK_CPU != own:
        if copy is False:
            raise BufferError(f"an array on {array.device} cannot reach the CPU without a copy")
        return numpy.asarray(array).__dlpack__(max_version=options["max_version"])
    if dl_device is not None and tuple(dl_device) != own:
        raise BufferError(f"an array on {array.device} cannot be exported to device {dl_device}")
    if copy is None and dl_device is not None:
        copy = _is_inexpressible(array) or not array.flags.writeable
    if not (copy or array.flags.writeable):
        raise BufferError(f"a read-only array on {array.device} cannot be exported without a copy")
    shared = array.copy() if copy else array
    native = _native_array(shared)
    if native is None:
        raise BufferError(
            f"{array.device} shares no memory through DLPack; ask for a copy on the CPU"
        )
    expose(shared)
    return native.__dlpack__(**options)


def cuda_array_interface(array: ndarray) -> dict[str, Any]:
    try:
        interface: dict[str, Any] = _native_array(array).__cuda_array_interface__
    except (AttributeError, BufferError):
        raise AttributeError(
            f"an array on {array.device} has no __cuda_array_interface__"
        ) from None
    expose(array)
    return interface | {"data": (interface["data"][0], not array.flags.writeable)}


def is_on_a_foreign_device(value: Any) -> bool:
    """Whether `value` is another library's array, which DLPack says is not in host memory."""
    return (
        not is_arrayx(value)
        and hasattr(value, "__dlpack_device__")
        and value.__dlpack_device__()[0] not in DLPACK_HOST_TYPES
    )


def adopt(value: Any, device: str | None = None) -> ndarray:
    """An array that shares the memory of another library's. The backend of `device` tries first."""
    first = [] if device in (None, CPU) else [str(device).partition(":")[0]]
    for name in (*first, *backend_names()):
        with contextlib.suppress(BackendUnavailableError):
            if (found := load_backend(name).adopt(value)) is not None:
                placement = Placement(found.device, found.memory, found.nbytes)
                layout = numpy.ndarray(
                    found.shape, found.dtype, placement.phantom, found.offset, found.strides
                )
                layout.flags.writeable = found.is_writable
                return new_owner(layout, EXPOSED, placement)
    raise BufferError(f"no available backend can share the memory of this {type(value).__name__}")
