"""Tensors, and the two-phase call of an aclnn operator."""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from .abi import CONSTANTS, DATA_TYPES, declare
from .allocator import Block
from .libraries import AscendError, Libraries
from .runtime import Device

# Some operators refuse the plain format at these ranks. All of them only label the axes.
_FORMATS = {
    rank: CONSTANTS[f"ACL_FORMAT_{name}"]
    for rank, name in {3: "NCL", 4: "NCHW", 5: "NCDHW"}.items()
}
_PLAIN_FORMAT = CONSTANTS["ACL_FORMAT_ND"]


class Memory(NamedTuple):
    device: Device
    block: Block

    @classmethod
    def new(cls, device: Device, nbytes: int) -> Memory:
        return cls(device, device.allocator.allocate(nbytes))

    def write(self, offset: int, data: NDArray[numpy.uint8]) -> None:
        self._copy(self.block.address + offset, data.ctypes.data, data.size, "HOST_TO_DEVICE")

    def read(self, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        self.read_into(offset, out := numpy.empty(nbytes, numpy.uint8))
        return out

    def read_into(self, offset: int, out: NDArray[numpy.uint8]) -> None:
        self._copy(out.ctypes.data, self.block.address + offset, out.size, "DEVICE_TO_HOST")

    def _copy(self, target: int, source: int, nbytes: int, direction: str) -> None:
        def copy() -> None:
            self.device.wait()  # aclrtMemcpy acts at once, ahead of queued work
            kind = CONSTANTS[f"ACL_MEMCPY_{direction}"]
            self.device.libraries.call("aclrtMemcpy", target, nbytes, source, nbytes, kind)

        self.device.run(copy)


class Tensor(NamedTuple):
    """A view. As in CANN, the offset and the strides count elements."""

    memory: Memory
    offset: int
    dtype: numpy.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @property
    def is_contiguous(self) -> bool:
        expected = zip(self.shape, self.strides, _dense_strides(self.shape), strict=True)
        return all(length == 1 or stride == dense for length, stride, dense in expected)

    def new(self, shape: Sequence[int] | None = None, dtype: Any = None) -> Tensor:
        """A temporary on the same device, by default of the same shape and dtype."""
        shape, dtype = (
            tuple(self.shape if shape is None else shape),
            numpy.dtype(dtype or self.dtype),
        )
        memory = Memory.new(self.memory.device, math.prod(shape) * dtype.itemsize)
        return Tensor(memory, 0, dtype, shape, _dense_strides(shape))

    def reshaped(self, shape: tuple[int, ...]) -> Tensor:
        """A view of a contiguous tensor."""
        return self._replace(shape=shape, strides=_dense_strides(shape))


@functools.lru_cache(maxsize=1024)
def _dense_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@functools.lru_cache(maxsize=4096)
def _integers(*values: int) -> Any:
    """CANN copies them, so one array serves every call."""
    return (ctypes.c_int64 * len(values))(*values)


@functools.cache
def _code(dtype: numpy.dtype[Any]) -> int:
    return DATA_TYPES[dtype.name][1]


# Each of these makes a descriptor, and adds it to `made` with the function that destroys it.

Made = list[tuple[str, int]]


def _tensor(libraries: Libraries, tensor: Tensor, made: Made) -> int:
    # CANN wants the aligned start of the block, with the view as an offset into it.
    (_, block), offset, dtype, shape, strides = tensor
    pointer = libraries.create(
        "aclCreateTensor",
        _integers(*shape),
        len(shape),
        _code(dtype),
        _integers(*strides),
        offset,
        _FORMATS.get(len(shape), _PLAIN_FORMAT),
        _integers(block.nbytes // dtype.itemsize),
        1,
        block.address,
    )
    made.append(("aclDestroyTensor", pointer))
    return pointer


def _tensors(libraries: Libraries, tensors: Sequence[Tensor], made: Made) -> int:
    start, pointers = len(made), [_tensor(libraries, tensor, made) for tensor in tensors]
    listed = (ctypes.c_void_p * len(pointers))(*pointers)
    pointer = libraries.create("aclCreateTensorList", listed, len(pointers))
    made[start:] = [("aclDestroyTensorList", pointer)]  # it destroys its tensors
    return pointer


def _scalar(libraries: Libraries, value: Any, made: Made) -> int:
    held = numpy.asarray(value)
    pointer = libraries.create("aclCreateScalar", held.tobytes(), _code(held.dtype))
    made.append(("aclDestroyScalar", pointer))
    return pointer


def _ints(libraries: Libraries, values: Sequence[int], made: Made) -> int:
    pointer = libraries.create("aclCreateIntArray", _integers(*values), len(values))
    made.append(("aclDestroyIntArray", pointer))
    return pointer


def _bools(libraries: Libraries, values: Sequence[bool], made: Made) -> int:
    flags = (ctypes.c_bool * len(values))(*values)
    pointer = libraries.create("aclCreateBoolArray", flags, len(values))
    made.append(("aclDestroyBoolArray", pointer))
    return pointer


_KINDS: dict[str, tuple[str, Any]] = {
    "tensor": ("aclTensor*", _tensor),
    "tensors": ("aclTensorList*", _tensors),
    "scalar": ("aclScalar*", _scalar),
    "ints": ("aclIntArray*", _ints),
    "bools": ("aclBoolArray*", _bools),
    "dtype": ("aclDataType", lambda libraries, dtype, made: _code(dtype)),
}


class Operator:
    """An aclnn operator, declared by its name and its parameters: descriptors, or C types."""

    def __init__(self, name: str, parameters: str) -> None:
        self.launcher, self.planner = f"aclnn{name}", f"aclnn{name}GetWorkspaceSize"
        kinds = [_KINDS.get(kind, (kind, None)) for kind in parameters.split()]
        self._converters = [convert for _, convert in kinds]
        c_types = " ".join(c_type for c_type, _ in kinds)
        declare(self.planner, "aclnnStatus", f"{c_types} uint64_t* aclOpExecutor**")
        declare(self.launcher, "aclnnStatus", "void* uint64_t aclOpExecutor* aclrtStream")

    def is_in(self, libraries: Libraries) -> bool:
        return all(libraries.find(name) is not None for name in (self.planner, self.launcher))

    def __call__(self, *values: Any) -> None:
        """Queue the operator. The descriptors and the workspace may be reused once that is done."""
        for value in values:
            if type(value) is Tensor:
                return value.memory.device.run(self._queue, value.memory.device, values)
        raise TypeError(f"{self.launcher} needs a tensor to tell its device")

    def _queue(self, device: Device, values: tuple[Any, ...]) -> None:
        libraries, size, executor = device.libraries, ctypes.c_uint64(), ctypes.c_void_p()
        made: Made = []
        try:
            arguments = [
                value if convert is None or value is None else convert(libraries, value, made)
                for convert, value in zip(self._converters, values, strict=True)
            ]
            libraries.call(self.planner, *arguments, ctypes.byref(size), ctypes.byref(executor))
            try:
                workspace = device.allocator.allocate(size.value) if size.value else None
            except BaseException:
                _abandon(libraries, executor)
                raise
            address = workspace and workspace.address
            libraries.call(self.launcher, address, size, executor, device.stream)
        except AscendError as error:
            tensors = [f"{x.dtype}{list(x.shape)}" for x in values if type(x) is Tensor]
            error.add_note(f"Its tensors were {', '.join(tensors)}.")
            raise
        finally:
            for destroy, pointer in made:
                libraries.call_unchecked(destroy, pointer)


def _abandon(libraries: Libraries, executor: ctypes.c_void_p) -> None:
    """Only a launch frees an ordinary executor, but a repeatable one can be destroyed."""
    make_repeatable = libraries.find("aclSetAclOpExecutorRepeatable")
    if make_repeatable is not None and make_repeatable(executor) == CONSTANTS["ACL_SUCCESS"]:
        libraries.call_unchecked("aclDestroyAclOpExecutor", executor)
