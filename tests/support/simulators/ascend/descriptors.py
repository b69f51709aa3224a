"""The meta API: host-side descriptions of tensors, scalars, arrays and tensor lists."""

from ctypes import CDLL, c_bool, c_float, c_int64, c_size_t, c_uint64, c_void_p, string_at
from functools import partial
from math import prod

from numpy import empty, frombuffer, ndarray

from .dtypes import from_code
from .entry_points import NOTHING, implements, read_array, write_result
from .memory import find_device_block
from .state import state
from .status import INVALID_ARGUMENT, NULL_ARGUMENT, Refusal, Violation, require

TENSOR_ALIGNMENT = 32
# NCHW, NHWC, ND, HWCN, NDHWC, NCDHW, NC and NCL only label axes; the others rearrange elements.
PLAIN_FORMATS = (0, 1, 2, 16, 27, 30, 35, 47)

malloc = CDLL(None).malloc
malloc.argtypes, malloc.restype = [c_size_t], c_void_p


class Tensor:
    """Like the real one, it is checked only when an operator uses it."""

    def __init__(self, shape, dtype_code, strides, offset, layout, storage_shape, address):
        self.shape = shape
        self.dtype_code = dtype_code
        self.strides = strides  # None when contiguous
        self.offset = offset
        self.layout = layout
        self.storage_shape = storage_shape
        self.address = address

    def resolve(self):
        """Returns its block (None if it is empty) and a NumPy view of its elements."""
        shape, strides, dtype = self.shape, self.strides, from_code(self.dtype_code)
        if self.layout not in PLAIN_FORMATS:
            raise Refusal(f"format {self.layout} is not supported")
        if min((self.offset, *shape, *(strides or ()), *self.storage_shape)) < 0:
            raise Violation(f"negative shape {shape}, strides {strides} or offset {self.offset}")
        if 0 in shape:
            return None, empty(shape, dtype)
        if self.address % TENSOR_ALIGNMENT:
            raise Violation(f"{self.address:#x} is not aligned to {TENSOR_ALIGNMENT} bytes")

        if strides is None:
            reach = self.offset + prod(shape)
        else:
            reach = self.offset + 1
            for length, stride in zip(shape, strides, strict=True):
                reach += (length - 1) * stride
            strides = [stride * dtype.itemsize for stride in strides]
        stored = prod(self.storage_shape) if self.storage_shape else reach
        if reach > stored:
            raise Violation(f"the view reaches {reach} elements into a storage of {stored}")
        block = find_device_block(self.address, INVALID_ARGUMENT)
        storage = block.span(self.address, stored * dtype.itemsize, INVALID_ARGUMENT)
        return block, ndarray(shape, dtype, storage, self.offset * dtype.itemsize, strides)


class Scalar:
    def __init__(self, value):
        self.value = value


class HostArray:
    def __init__(self, value):
        self.value = value


class IntArray(HostArray):
    element = c_int64


class FloatArray(HostArray):
    element = c_float


class BoolArray(HostArray):
    element = c_bool


class TensorList(HostArray):
    element = c_uint64


KINDS = (Tensor, Scalar, IntArray, FloatArray, BoolArray, TensorList)


def find_descriptor(pointer, kind):
    return state.descriptors.find(pointer, kind, INVALID_ARGUMENT)


@implements("aclCreateTensor", needs=NOTHING)
def create_tensor(dims, rank, dtype_code, strides, offset, layout, storage, storage_rank, address):
    require((dims or not rank) and (storage or not storage_rank), "the dims are NULL")
    shape = read_array(dims, rank, c_int64)
    strides = read_array(strides, rank, c_int64) if strides else None
    storage_shape = read_array(storage, storage_rank, c_int64)
    tensor = Tensor(shape, dtype_code, strides, offset, layout, storage_shape, address)
    return state.descriptors.add(tensor)


@implements("aclCreateScalar", needs=NOTHING)
def create_scalar(address, dtype_code):
    require(address, "the value is NULL")
    dtype = from_code(dtype_code)
    value = frombuffer(string_at(address, dtype.itemsize), dtype).reshape(())
    return state.descriptors.add(Scalar(value))


def create_array(kind, address, length):
    require(address or not length, "the values are NULL")
    return state.descriptors.add(kind(read_array(address, length, kind.element)))


def destroy(kind, pointer):
    if pointer:
        descriptor = find_descriptor(pointer, kind)
        del state.descriptors[pointer]
        if kind is TensorList:
            for member in descriptor.value:
                destroy(Tensor, member)


for kind in KINDS:
    implements(f"aclDestroy{kind.__name__}", needs=NOTHING)(partial(destroy, kind))
    if issubclass(kind, HostArray):
        implements(f"aclCreate{kind.__name__}", needs=NOTHING)(partial(create_array, kind))


@implements("aclGetViewShape", needs=NOTHING)
def get_view_shape(pointer, dims_address, rank_address):
    require(pointer and dims_address and rank_address, "an argument is NULL", NULL_ARGUMENT)
    shape = find_descriptor(pointer, Tensor).shape
    dims = malloc(8 * max(len(shape), 1))  # the caller's to release
    (c_int64 * len(shape)).from_address(dims)[:] = shape
    write_result(dims_address, dims)
    write_result(rank_address, len(shape))
