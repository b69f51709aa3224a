"""Tensors, and the two-phase call of an aclnn operator."""

from __future__ import annotations

import contextlib
import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from .abi import CONSTANTS, DATA_TYPES, declare
from .allocator import Block
from .libraries import Libraries
from .runtime import Device

# Some operators refuse the plain format at these ranks. All of them only label the axes.
_FORMATS = {3: "ACL_FORMAT_NCL", 4: "ACL_FORMAT_NCHW", 5: "ACL_FORMAT_NCDHW"}
_C_TYPES = {
    "tensor": "aclTensor*",
    "tensors": "aclTensorList*",
    "scalar": "aclScalar*",
    "ints": "aclIntArray*",
    "bools": "aclBoolArray*",
    "dtype": "aclDataType",
}


class Memory(NamedTuple):
    device: Device
    block: Block

    @classmethod
    def new(cls, device: Device, nbytes: int) -> Memory:
        with device.current():
            return cls(device, device.allocator.allocate(nbytes))

    def write(self, offset: int, data: NDArray[numpy.uint8]) -> None:
        self._copy(self.block.address + offset, data.ctypes.data, data.size, "HOST_TO_DEVICE")

    def read(self, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        data = numpy.empty(nbytes, numpy.uint8)
        self._copy(data.ctypes.data, self.block.address + offset, nbytes, "DEVICE_TO_HOST")
        return data

    def _copy(self, target: int, source: int, nbytes: int, direction: str) -> None:
        with self.device.current():
            self.device.wait()  # aclrtMemcpy acts at once, ahead of queued work
            kind = CONSTANTS[f"ACL_MEMCPY_{direction}"]
            self.device.libraries.call("aclrtMemcpy", target, nbytes, source, nbytes, kind)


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


def _dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def _integers(values: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(values))(*values)


def _code(dtype: numpy.dtype[Any]) -> int:
    return DATA_TYPES[dtype.name][1]


def _describe(libraries: Libraries, tensor: Tensor) -> int:
    # CANN wants the aligned start of the block, with the view as an offset into it.
    block, rank = tensor.memory.block, len(tensor.shape)
    return libraries.create(
        "aclCreateTensor",
        _integers(tensor.shape),
        rank,
        _code(tensor.dtype),
        _integers(tensor.strides),
        tensor.offset,
        CONSTANTS[_FORMATS.get(rank, "ACL_FORMAT_ND")],
        _integers([block.nbytes // tensor.dtype.itemsize]),
        1,
        block.address,
    )


def _argument(libraries: Libraries, kind: str, value: Any, cleanup: contextlib.ExitStack) -> Any:
    """`value` as C wants it. `cleanup` destroys the descriptors made for it."""
    if kind == "dtype":
        return _code(value)
    if kind not in _C_TYPES or value is None:
        return value
    if kind == "tensor":
        pointer = _describe(libraries, value)
    elif kind == "scalar":
        held = numpy.asarray(value)
        pointer = libraries.create("aclCreateScalar", held.ctypes.data, _code(held.dtype))
    elif kind == "ints":
        pointer = libraries.create("aclCreateIntArray", _integers(value), len(value))
    elif kind == "bools":
        flags = (ctypes.c_bool * len(value))(*value)
        pointer = libraries.create("aclCreateBoolArray", flags, len(value))
    else:
        with contextlib.ExitStack() as members:
            pointers = [_argument(libraries, "tensor", tensor, members) for tensor in value]
            listed = (ctypes.c_void_p * len(pointers))(*pointers)
            pointer = libraries.create("aclCreateTensorList", listed, len(pointers))
            members.pop_all()  # the list destroys its tensors
    cleanup.callback(libraries.call, f"aclDestroy{_C_TYPES[kind][3:-1]}", pointer)
    return pointer


class Operator:
    """An aclnn operator, declared by its name and its parameters: descriptors, or C types."""

    def __init__(self, name: str, parameters: str) -> None:
        self.launcher, self.planner = f"aclnn{name}", f"aclnn{name}GetWorkspaceSize"
        self.kinds = parameters.split()
        c_types = " ".join(_C_TYPES.get(kind, kind) for kind in self.kinds)
        declare(self.planner, "aclnnStatus", f"{c_types} uint64_t* aclOpExecutor**")
        declare(self.launcher, "aclnnStatus", "void* uint64_t aclOpExecutor* aclrtStream")

    def is_in(self, libraries: Libraries) -> bool:
        return all(libraries.find(name) is not None for name in (self.planner, self.launcher))

    def __call__(self, *values: Any) -> None:
        """Queue the operator. The descriptors and the workspace may be reused once that is done."""
        device = next(value for value in values if type(value) is Tensor).memory.device
        libraries, size, executor = device.libraries, ctypes.c_uint64(), ctypes.c_void_p()
        with device.current(), contextlib.ExitStack() as cleanup:
            arguments = [
                _argument(libraries, kind, value, cleanup)
                for kind, value in zip(self.kinds, values, strict=True)
            ]
            libraries.call(self.planner, *arguments, ctypes.byref(size), ctypes.byref(executor))
            try:
                workspace = device.allocator.allocate(size.value) if size.value else None
            except BaseException:
                _abandon(libraries, executor)
                raise
            address = workspace and workspace.address
            libraries.call(self.launcher, address, size, executor, device.stream)


def _abandon(libraries: Libraries, executor: ctypes.c_void_p) -> None:
    """Only a launch frees an ordinary executor, but a repeatable one can be destroyed."""
    make_repeatable = libraries.find("aclSetAclOpExecutorRepeatable")
    if make_repeatable is not None and make_repeatable(executor) == CONSTANTS["ACL_SUCCESS"]:
        libraries.call_unchecked("aclDestroyAclOpExecutor", executor)
