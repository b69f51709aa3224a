"""The Ascend backend, as the core sees it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from arrayx_signatures.core.backend import Backend, Kernel

from . import (  # noqa: F401 - they add bindings
    activations,
    attention,
    axes,
    composed,
    draws,
    elementwise,
    layers,
    matrices,
    moves,
    norms,
    optimisers,
    rotary,
    windows,
)
from .kernels import BINDINGS
from .libraries import MissingFunctionError
from .operators import Memory, Tensor
from .runtime import Device, Runtime


def _unless_missing(kernel: Kernel, *inputs: Any, **options: Any) -> Any:
    """A kernel of several operators declines the call if any of them is not installed."""
    try:
        return kernel(*inputs, **options)
    except MissingFunctionError:
        return NotImplemented


class AscendBackend(Backend):
    takes_scalars = True
    sums_halves = True
    max_dims = 5  # some dtypes broadcast over no more

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._names = [f"ascend:{number}" for number in range(runtime.device_count)]

    def _device(self, name: str) -> Device:
        return self._runtime.device(self._names.index(name))

    def devices(self) -> Sequence[str]:
        return self._names

    def allocate(self, device: str, count: int, dtype: numpy.dtype[Any]) -> Memory:
        return Memory.new(self._device(device), count * dtype.itemsize)

    def upload(self, memory: Memory, offset: int, data: NDArray[numpy.uint8]) -> None:
        memory.write(offset, data)

    def download(self, memory: Memory, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        return memory.read(offset, nbytes)

    def download_into(self, memory: Memory, offset: int, out: NDArray[numpy.uint8]) -> None:
        memory.read_into(offset, out)

    def buffer(
        self,
        memory: Memory,
        offset: int,
        dtype: numpy.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Tensor:
        size = dtype.itemsize
        return Tensor(memory, offset // size, dtype, shape, tuple([n // size for n in strides]))

    def kernel(self, device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
        binding = BINDINGS.get(name)
        if binding is None or dtype.name not in binding.dtypes:
            return None
        is_installed = binding.operator.is_in(self._runtime.libraries)
        return functools.partial(_unless_missing, binding.kernel) if is_installed else None

    def synchronize(self, device: str) -> None:
        npu = self._device(device)
        npu.run(npu.wait)

    def memory_stats(self, device: str) -> dict[str, int]:
        npu = self._device(device)
        return npu.run(npu.allocator.stats)

    def empty_cache(self, device: str) -> None:
        npu = self._device(device)
        npu.run(npu.allocator.free_spares)
