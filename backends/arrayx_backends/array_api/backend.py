"""A backend that uses nothing but the standard.

The standard has no strided views, so a block is a typed vector and a view is a list of positions.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from arrayx_signatures.core.backend import Backend, Kernel

from .kernels import standard_functions

DType = numpy.dtype[Any]
BYTE = numpy.dtype(numpy.uint8)


class View(NamedTuple):
    vector: Any
    offset: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def positions(self) -> NDArray[numpy.int64]:
        """Of its elements, in C order, if the whole block were of its dtype."""
        grids = numpy.indices(self.shape, numpy.int64, sparse=True)
        steps = [grid * stride for grid, stride in zip(grids, self.strides, strict=True)]
        return numpy.ravel(sum(steps, numpy.int64(self.offset))) // self.dtype.itemsize


class ArrayAPIBackend(Backend):
    """The devices of an array library: `ArrayAPIBackend(xp, {"mine:0": its_device})`.

    `namespace` is a module that follows the 2024.12 standard or later, or one for which
    array-api-compat has a wrapper. A subclass can override `read`, `write` and `as_memory` to use
    the library's own views, and add to `functions`.
    """

    negative_strides = True

    def __init__(self, namespace: Any, devices: Mapping[str, Any]) -> None:
        from array_api_compat import array_namespace

        self.xp = xp = array_namespace(namespace.empty(0))
        self.native_devices = dict(devices)
        self.functions = standard_functions(xp)
        inspection = xp.__array_namespace_info__()
        self.dtypes = {name: inspection.dtypes(device=native) for name, native in devices.items()}
        """For each device, the dtypes that it computes in, by name."""

    def devices(self) -> Sequence[str]:
        return list(self.native_devices)

    # Memory

    def allocate(self, device: str, count: int, dtype: DType) -> Any:
        if dtype.name not in self.dtypes[device]:
            count, dtype = count * dtype.itemsize, BYTE
        native = self.native_devices[device]
        return self.xp.empty(count, dtype=self.native_dtype(dtype), device=native)

    def native_dtype(self, dtype: DType) -> Any:
        """The library's object for a NumPy dtype."""
        return getattr(self.xp, dtype.name)

    def _dtype_of(self, vector: Any) -> DType:
        known = (pair for dtypes in self.dtypes.values() for pair in dtypes.items())
        name: str = next(name for name, native in known if native == vector.dtype)
        return numpy.dtype(name)

    def _covering(self, vector: Any, offset: int, nbytes: int) -> tuple[slice, Any, int]:
        """The whole elements that hold some bytes, a host copy of them, and where those start."""
        size = self._dtype_of(vector).itemsize
        elements = slice(offset // size, -(-(offset + nbytes) // size))
        return elements, numpy.from_dlpack(vector[elements], device="cpu").copy(), offset % size

    def upload(self, memory: Any, offset: int, data: NDArray[numpy.uint8]) -> None:
        elements, values, start = self._covering(memory, offset, data.size)
        values.view(BYTE)[start : start + data.size] = data
        memory[elements] = self.xp.asarray(values, device=memory.device)

    def download(self, memory: Any, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        _, values, start = self._covering(memory, offset, nbytes)
        return values.view(BYTE)[start : start + nbytes]  # type: ignore[no-any-return]

    # Views

    def buffer(
        self,
        memory: Any,
        offset: int,
        dtype: DType,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Any:
        return View(memory, offset, dtype, shape, strides)

    def _span(self, view: View) -> tuple[Any, NDArray[numpy.int64], int]:
        """The stretch of memory that a view lies in, its positions there, and the first of them."""
        positions = view.positions()
        low, high, size = int(positions.min()), int(positions.max()) + 1, view.dtype.itemsize
        if view.dtype == self._dtype_of(view.vector):
            return view.vector[low:high], positions - low, low
        # Only the host can read bytes as another dtype.
        values = self.download(view.vector, low * size, (high - low) * size).view(view.dtype)
        return self.xp.asarray(values, device=view.vector.device), positions - low, low

    def read(self, buffer: Any) -> Any:
        """A buffer's elements as an array of the library, which is not to be written."""
        span, positions, _ = self._span(buffer)
        if not numpy.array_equal(positions, numpy.arange(span.shape[0])):
            span = self.xp.take(span, self.xp.asarray(positions, device=span.device))
        return self.xp.reshape(span, buffer.shape)

    def write(self, buffer: Any, values: Any) -> None:
        """Cast an array of the buffer's shape, and put it there."""
        xp, (span, positions, low) = self.xp, self._span(buffer)
        sources = numpy.full(span.shape[0], -1)
        sources[positions] = numpy.arange(positions.size)
        is_written, chosen = (
            xp.asarray(x, device=span.device) for x in (sources >= 0, sources.clip(0))
        )
        updated = xp.where(is_written, xp.take(self.as_memory(values, buffer, ()), chosen), span)
        if buffer.dtype == self._dtype_of(buffer.vector):
            buffer.vector[low : low + sources.size] = updated
        else:
            data = numpy.from_dlpack(updated, device="cpu").view(BYTE)
            self.upload(buffer.vector, low * buffer.dtype.itemsize, data)

    def as_memory(self, result: Any, out: Any, inputs: Sequence[Any]) -> Any:
        """A block that holds `result` in C order and the dtype of `out`, apart from the inputs."""
        return self.xp.astype(self.xp.reshape(result, (-1,)), self.native_dtype(out.dtype))

    # Kernels

    def kernel(self, device: str, name: str, dtype: DType) -> Kernel | None:
        if dtype.name not in self.dtypes[device]:
            return None
        xp, options = self.xp, {"device": self.native_devices[device]}
        if name == "copy":
            return lambda x, out: self.write(out, self.read(x))
        if name == "fill":
            options["dtype"] = self.native_dtype(dtype)
            return lambda out, value: self.write(out, xp.full(out.shape, value.item(), **options))
        if name == "arange":
            return lambda out: self.as_memory(
                xp.arange(out.shape[0], dtype=xp.int64, **options), out, ()
            )
        kinds, function = self.functions.get(name, ("", None))
        return self._returning(function) if function and dtype.kind in kinds else None

    def _returning(self, function: Callable[..., Any]) -> Kernel:
        def kernel(*inputs: Any, out: Any, **parameters: Any) -> Any:
            with numpy.errstate(all="ignore"):  # for libraries that are built on NumPy
                result = function(*map(self.read, inputs), **parameters)
            if type(out) is not tuple:
                return self.as_memory(result, out, inputs)
            return tuple(self.as_memory(*pair, inputs) for pair in zip(result, out, strict=True))

        return kernel
