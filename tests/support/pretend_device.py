"""A second kind of device, in host memory. It refuses negative strides and has few kernels."""

import numpy

from arrayx.backend import Backend

UFUNCS = ("add", "subtract", "multiply", "divide", "negative", "exp", "greater", "equal", "matmul")


class Block:
    def __init__(self, nbytes):
        self.bytes = numpy.full(nbytes, 0xAB, numpy.uint8)


class Buffer:
    def __init__(self, array):
        self.array = array


def kernel(compute):
    def run(*inputs, out, **parameters):
        arrays = [buffer.array for buffer in inputs]
        for array in arrays:
            is_out = array.__array_interface__ == out.array.__array_interface__
            assert is_out or not numpy.shares_memory(array, out.array)
        with numpy.errstate(all="ignore"):
            result = compute(*arrays, **parameters)
        assert numpy.shape(result) == out.array.shape
        out.array[...] = result

    return run


KERNELS = {
    "copy": kernel(lambda x: x),
    "flip": kernel(lambda x, axes: numpy.flip(x, axes)),
    "scale": kernel(numpy.multiply),
    "reduce_sum": kernel(lambda x, axes: x.sum(axes, keepdims=True)),
    "reduce_max": kernel(lambda x, axes: x.max(axes, keepdims=True)),
    **{name: kernel(getattr(numpy, name)) for name in UFUNCS},
}


class PretendBackend(Backend):
    def devices(self):
        return ["pretend:0", "pretend:1"]

    def allocate(self, device, count, dtype):
        return Block(count * dtype.itemsize)

    def upload(self, memory, offset, data):
        memory.bytes[offset : offset + data.size] = data

    def download(self, memory, offset, nbytes):
        return memory.bytes[offset : offset + nbytes].copy()

    def buffer(self, memory, offset, dtype, shape, strides):
        assert all(stride >= 0 for stride in strides), "this device has no negative strides"
        return Buffer(numpy.ndarray(shape, dtype, memory.bytes, offset, strides))

    def kernel(self, device, name, dtype):
        return KERNELS.get(name)
