"""Sharing memory with other libraries, through DLPack and the CUDA array interface."""

from __future__ import annotations

import ctypes
from typing import Any

import cupy

from arrayx_signatures.core.backend import Adopted

from .streams import on_device

DLPACK_CUDA_TYPES = (2, 13)  # device memory and managed memory
VERSIONED, FLAGS_OFFSET, READ_ONLY = b"dltensor_versioned", 24, 1
ALIGNMENT = 16  # the largest element, and the widest load


def _capsule_function(name: str, result: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_named = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_contents = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)


class Exported:
    """CuPy has a consumer wait for the current device's stream, so that must be the array's."""

    def __init__(self, array: Any) -> None:
        self._array, self._queue = array, on_device(array.data.device_id)

    def __dlpack__(self, **options: Any) -> Any:
        with self._queue:
            return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        with self._queue:
            return self._array.__dlpack_device__()

    @property
    def __cuda_array_interface__(self) -> Any:
        with self._queue:
            interface = self._array.__cuda_array_interface__
        # The protocol has no code for bfloat16, and CuPy reads its own "<V2" as an empty struct.
        dtype = self._array.dtype
        return interface | {"typestr": dtype.name} if dtype.kind == "V" else interface


class _Producer:
    """Notes DLPack's read-only flag, which CuPy ignores."""

    def __init__(self, array: Any) -> None:
        self._array, self.__dlpack_device__ = array, array.__dlpack_device__
        self.is_read_only = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._array.__dlpack__(**options)
        if _is_named(capsule, VERSIONED):
            flags = ctypes.c_uint64.from_address(_contents(capsule, VERSIONED) + FLAGS_OFFSET)
            self.is_read_only = bool(flags.value & READ_ONLY)
        return capsule


def adopt(array: Any) -> Adopted | None:
    interface = getattr(array, "__cuda_array_interface__", None)
    address, is_read_only = (0, False) if interface is None else interface["data"]
    if isinstance(array, cupy.ndarray):
        native = array
    elif hasattr(array, "__dlpack__") and array.__dlpack_device__()[0] in DLPACK_CUDA_TYPES:
        with on_device(array.__dlpack_device__()[1]):
            native = cupy.from_dlpack(producer := _Producer(array))
        is_read_only = is_read_only or producer.is_read_only
    elif interface is not None:
        runtime = cupy.cuda.runtime
        number = runtime.pointerGetAttributes(address).device if address else runtime.getDevice()
        if number < 0:
            raise BufferError(f"the memory of this {type(array).__name__} is not on a GPU")
        with on_device(number):  # on any other, CuPy would make a copy
            native = cupy.asarray(array)  # waits for the producer's stream, as the interface asks
    else:
        return None
    return _described(native, not is_read_only)


def _described(native: Any, is_writable: bool) -> Adopted:
    """The block starts at an aligned address, so that an offset in it tells a view's alignment."""
    memory, number, offset, nbytes = native.data, native.data.device_id, 0, 0
    if native.size:
        reach = [(n - 1) * stride for n, stride in zip(native.shape, native.strides, strict=True)]
        lowest = memory.ptr + sum(step for step in reach if step < 0)
        start = lowest - lowest % ALIGNMENT
        offset, nbytes = memory.ptr - start, lowest - start + sum(map(abs, reach)) + native.itemsize
        memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(start, nbytes, native, number), 0)
    layout = native.dtype, native.shape, native.strides
    return Adopted(f"cuda:{number}", memory, nbytes, offset, *layout, is_writable)
