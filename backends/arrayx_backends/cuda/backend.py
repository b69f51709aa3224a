"""Memory from CuPy's pool, and views of it as CuPy arrays. Work goes on CuPy's current stream."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cupy
import numpy
from numpy.typing import NDArray

from arrayx_signatures.core.backend import Adopted, Backend, Kernel
from arrayx_signatures.core.kernel_ir import Compiled, FusedKernel

from .fused import compile_kernel
from .kernels import kernel_for

DLPACK_CUDA_TYPES = (2, 13)  # device memory and managed memory


def _number(device: str) -> int:
    return int(device.partition(":")[2])


class CudaBackend(Backend):
    negative_strides = True
    takes_scalars = True
    task_elements = 1 << 12
    compiles_halves = True

    def __init__(self) -> None:
        self._devices = [f"cuda:{n}" for n in range(cupy.cuda.runtime.getDeviceCount())]
        if not self._devices:
            raise RuntimeError("no GPU is visible")

    def devices(self) -> Sequence[str]:
        return self._devices

    def allocate(self, device: str, count: int, dtype: numpy.dtype[Any]) -> Any:
        if count * dtype.itemsize >= 1 << 63:
            raise MemoryError(f"{count} elements of {dtype} do not fit on {device}")
        with cupy.cuda.Device(_number(device)):
            # CuPy's error for a full device is a MemoryError, raised after it has freed its cache.
            return cupy.cuda.alloc(count * dtype.itemsize)

    def upload(self, memory: Any, offset: int, data: NDArray[numpy.uint8]) -> None:
        with memory.device:
            self.buffer(memory, offset, data.dtype, data.shape, (1,)).set(data)

    def download(self, memory: Any, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        with memory.device:
            view = self.buffer(memory, offset, numpy.dtype(numpy.uint8), (nbytes,), (1,))
            return view.get()  # type: ignore[no-any-return]

    def buffer(
        self,
        memory: Any,
        offset: int,
        dtype: numpy.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Any:
        return cupy.ndarray(shape, dtype, memory + offset if offset else memory, strides)

    def kernel(self, device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
        function, number = kernel_for(name, dtype), _number(device)
        if function is None:
            return None

        def run(*inputs: Any, out: Any, **parameters: Any) -> Any:
            with cupy.cuda.Device(number):
                return function(*inputs, out=out, **parameters)

        return run

    def multiprocessors(self, device: str) -> int:
        return int(cupy.cuda.runtime.getDeviceProperties(_number(device))["multiProcessorCount"])

    def compile(self, device: str, kernel: FusedKernel) -> Compiled | None:
        return compile_kernel(_number(device), kernel)

    def synchronize(self, device: str) -> None:
        cupy.cuda.Device(_number(device)).synchronize()

    def address(self, memory: Any) -> int:
        return int(memory.ptr)

    def export(self, buffer: Any) -> Any:
        return buffer

    def adopt(self, array: Any) -> Adopted | None:
        interface = getattr(array, "__cuda_array_interface__", None)
        if isinstance(array, cupy.ndarray):
            native = array
        elif hasattr(array, "__dlpack__") and array.__dlpack_device__()[0] in DLPACK_CUDA_TYPES:
            with cupy.cuda.Device(array.__dlpack_device__()[1]):
                native = cupy.from_dlpack(array)
        elif interface is not None:
            native = cupy.asarray(array)  # waits for the producer's stream, as the interface asks
        else:
            return None
        reach = [(n - 1) * stride for n, stride in zip(native.shape, native.strides, strict=True)]
        before = -sum(step for step in reach if step < 0) if native.size else 0
        nbytes = sum(map(abs, reach)) + native.itemsize if native.size else 0
        return Adopted(
            f"cuda:{native.device.id}",
            native.data - before if before else native.data,
            nbytes,
            before,
            native.dtype,
            native.shape,
            native.strides,
            is_writable=interface is None or not interface["data"][1],
        )
