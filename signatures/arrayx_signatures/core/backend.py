"""What a kind of device has to supply: flat memory, and kernels on strided buffers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy
from numpy.typing import NDArray

Memory = Any
"""A block of bytes on a device. The backend frees it when it is no longer referenced."""
Buffer = Any
"""The backend's own description of a strided array in such a block."""
Kernel = Callable[..., None]
"""Called as `kernel(*inputs, out=buffer, **parameters)`.

Inputs have the dtype that the kernel was asked for, are broadcast already, and do not
overlap `out`. Two kernels are required, for every dtype: "copy", which casts to the dtype
of `out`, and, without negative strides, "flip", which takes `axes`.
"""


class Backend(Protocol):
    negative_strides: bool
    """Whether `buffer` accepts them. If not, the core gathers and scatters such views."""

    def devices(self) -> Sequence[str]:
        """Names such as "cuda:0"."""

    def allocate(self, device: str, nbytes: int) -> Memory: ...

    def upload(self, memory: Memory, offset: int, data: NDArray[numpy.uint8]) -> None: ...

    def download(self, memory: Memory, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        """A copy of some bytes, which the caller may change."""

    def buffer(
        self,
        memory: Memory,
        offset: int,
        dtype: numpy.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Buffer:
        """Describe a view. The offset and the strides are in bytes."""

    def kernel(self, name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
        """The kernel for a row on inputs of one dtype, or None if there is none."""
