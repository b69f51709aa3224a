"""What a kind of device has to supply: flat memory, and kernels on strided buffers."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ._native import UfuncShortcut
from .kernel_ir import Compiled, FusedKernel
from .rows import Row

Memory = Any
"""A block on a device. The backend frees it when it is no longer referenced."""
Buffer = Any
"""The backend's own description of a strided array in such a block."""
Kernel = Callable[..., Any]
"""Called as `kernel(*inputs, out=buffer, **parameters)`; docs/backends.md lists the forms.

It returns None after writing to `out`, or NotImplemented to decline these arguments. A kernel
whose library cannot write to `out` may return new `Memory` that holds the result in C order.
One that always does so may have the attribute `allocates = True`. Its `out` is then no buffer, but
has only `shape` and `dtype`, so that the result is allocated once.
"""


class Adopted(NamedTuple):
    """Another library's array, in a backend's terms. Sizes, the offset and strides are in bytes."""

    device: str
    memory: Memory
    nbytes: int
    offset: int
    dtype: numpy.dtype[Any]
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_writable: bool = True


class Backend(abc.ABC):
    """A kind of device. Only the "copy" kernel is required, and "flip" without negative strides."""

    negative_strides = False
    """Whether `buffer` accepts them. If not, the core gathers and scatters such views."""
    takes_scalars = False
    """Whether an elementwise kernel accepts a NumPy scalar in place of an input buffer."""
    strided_outputs = False
    """Whether a ufunc's kernel can write to a view with gaps, which saves `x[::2] += y` a copy."""
    sums_halves = False
    """Whether its products, softmaxes and layer norms add up halves in float32, so may get them."""
    max_dims = 64
    """The most axes that an elementwise kernel is given."""

    task_elements = 0
    """If the backend has `compile`, about how many elements one task of a kernel should get."""

    compiles_halves = False
    """Whether `compile` takes kernels that load, store and cast float16 and bfloat16."""

    @abc.abstractmethod
    def devices(self) -> Sequence[str]:
        """Names such as "cuda:0"."""

    @abc.abstractmethod
    def allocate(self, device: str, count: int, dtype: numpy.dtype[Any]) -> Memory:
        """Room for `count` elements, which views may read as another dtype. It may be zero."""

    @abc.abstractmethod
    def upload(self, memory: Memory, offset: int, data: NDArray[numpy.uint8]) -> None:
        """Write some bytes, after all earlier work. The caller may change `data` afterwards."""

    @abc.abstractmethod
    def download(self, memory: Memory, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        """A copy of some bytes, after all earlier work, which the caller may change."""

    @abc.abstractmethod
    def buffer(
        self,
        memory: Memory,
        offset: int,
        dtype: numpy.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Buffer:
        """Describe a view. The offset and the strides are in bytes. Kernels get no empty view."""

    @abc.abstractmethod
    def kernel(self, device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
        """The kernel for inputs of one dtype, or None if there is none. The answer is kept."""

    def download_into(self, memory: Memory, offset: int, out: NDArray[numpy.uint8]) -> None:
        """Like `download`, into a dense vector. A backend that has it saves a copy on the host."""
        out[:] = self.download(memory, offset, out.size)

    def synchronize(self, device: str) -> None:  # noqa: B027 - not every device queues work
        """Wait until the device has done all its work."""

    def memory_stats(self, device: str) -> dict[str, int]:
        """The allocator's "used_bytes" and "cached_bytes"; empty if it keeps no count."""
        return {}

    def empty_cache(self, device: str) -> None:  # noqa: B027 - not every device has a cache
        """Give the memory that no array uses back to the device."""

    def address(self, memory: Memory) -> int | None:
        """Where a block starts. Needed with `adopt`, since adopted blocks may overlap."""
        return None

    def export(self, buffer: Buffer) -> Any:
        """An object whose `__dlpack__` shares the buffer's memory, or None."""
        return None

    def adopt(self, array: Any) -> Adopted | None:
        """Share the memory of another library's array; None if it is not on these devices."""
        return None

    def multiprocessors(self, device: str) -> int:
        """How many a GPU has. Unless it is zero, what `compile` makes is launched on a grid."""
        return 0

    def compile(self, device: str, kernel: FusedKernel) -> Compiled | None:
        """Generate code for `jit`. With None, the kernel's operations run one by one."""
        return None


class DirectCall(NamedTuple):
    """How the CPU computes a row on NumPy's views, with no planner and no buffers."""

    function: Callable[..., Any] | None
    """None for a composite that has only its body."""
    shortcut: Callable[..., Any] | UfuncShortcut | None
    """Tried first, for calls that fit its signature. It declines by returning NotImplemented."""
    min_bytes: int
    """The shortcut is skipped if the array arguments have fewer in all."""


class HostBackend(Backend):
    """The backend whose memory NumPy can reach, so that the router can call it directly."""

    assignment: UfuncShortcut
    """The shortcut for `out[...] = first`."""

    @abc.abstractmethod
    def direct_call(self, row: Row, numpys: Callable[..., Any] | None) -> DirectCall:
        """Asked once for each op. `numpys` is the function that the row stands for, if any."""
