"""Memory from CuPy's pool, and views of it as CuPy arrays. Work goes on CuPy's current stream."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import cupy
import numpy
from numpy.typing import NDArray

from arrayx_signatures.core.backend import Adopted, Backend, Kernel
from arrayx_signatures.core.kernel_ir import Compiled, FusedKernel

from . import sharing, transfers
from .fused import compile_kernel
from .kernels import kernel_for
from .streams import on_device


def _number(device: str) -> int:
    return int(device.partition(":")[2])


class CudaBackend(Backend):
    negative_strides = True
    takes_scalars = True
    strided_outputs = True
    sums_halves = True
    task_elements = 1 << 12
    compiles_halves = True

    def __init__(self) -> None:
        self._devices = [f"cuda:{n}" for n in range(cupy.cuda.runtime.getDeviceCount())]

    def devices(self) -> Sequence[str]:
        return self._devices

    def allocate(self, device: str, count: int, dtype: numpy.dtype[Any]) -> Any:
        if count * dtype.itemsize >= 1 << 63:
            raise MemoryError(f"{count} elements of {dtype} do not fit on {device}")
        with on_device(_number(device)):
            # CuPy's error for a full device is a MemoryError, raised after it has freed its cache.
            return cupy.cuda.alloc(count * dtype.itemsize)

    def upload(self, memory: Any, offset: int, data: NDArray[numpy.uint8]) -> None:
        transfers.upload(memory + offset, data)

    def download(self, memory: Any, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        self.download_into(memory, offset, out := numpy.empty(nbytes, numpy.uint8))
        return out

    def download_into(self, memory: Any, offset: int, out: NDArray[numpy.uint8]) -> None:
        transfers.download(memory + offset, out)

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
        if name == "transfer":
            return transfers.transfer
        function, queue = kernel_for(name, dtype), on_device(_number(device))
        if function is None:
            return None

        @functools.wraps(function)
        def run(*inputs: Any, out: Any, **parameters: Any) -> Any:
            with queue:
                return function(*inputs, out=out, **parameters)

        return run

    def multiprocessors(self, device: str) -> int:
        return int(cupy.cuda.runtime.getDeviceProperties(_number(device))["multiProcessorCount"])

    def compile(self, device: str, kernel: FusedKernel) -> Compiled | None:
        return compile_kernel(_number(device), kernel)

    def synchronize(self, device: str) -> None:
        with on_device(_number(device)):
            cupy.cuda.runtime.deviceSynchronize()

    def memory_stats(self, device: str) -> dict[str, int]:
        with on_device(_number(device)):
            pool = cupy.get_default_memory_pool()
            return {"used_bytes": pool.used_bytes(), "cached_bytes": pool.free_bytes()}

    def empty_cache(self, device: str) -> None:
        with on_device(_number(device)):
            cupy.get_default_memory_pool().free_all_blocks()
            cupy.get_default_pinned_memory_pool().free_all_blocks()

    def address(self, memory: Any) -> int:
        return int(memory.ptr)

    def export(self, buffer: Any) -> Any:
        return sharing.Exported(buffer)

    def adopt(self, array: Any) -> Adopted | None:
        return sharing.adopt(array)
