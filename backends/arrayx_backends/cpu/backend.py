"""The CPU as a `Backend`, whose blocks and buffers are NumPy arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from arrayx_signatures import lazy
from arrayx_signatures.core._native import address_of, registered_ops, ufunc
from arrayx_signatures.core.backend import DirectCall, HostBackend, Kernel
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.kernel_ir import Compiled, FusedKernel
from arrayx_signatures.core.rows import Family, Row

from . import _kernels, threads
from .functions import FUNCTIONS
from .shortcuts import shortcut_for

_fused = lazy.Module(f"{__package__}.fused")

_WRITERS: dict[str, Kernel] = {
    "copy": lambda x, out: numpy.copyto(out, x, "unsafe"),
    "fill": lambda out, value: out.fill(value),
    "arange": lambda out: numpy.copyto(out, numpy.arange(len(out))),
    "take": lambda rows, index, out: numpy.copyto(out, rows[index]),
    "put": lambda rows, index, out: out.__setitem__(index, rows),
    "put_add": lambda rows, index, out: numpy.add.at(out, index, rows),
}
# What a row takes that its kernel's form leaves out.
_IMPLIED: dict[str, dict[str, Any]] = {
    **{name: {"keepdims": True} for name in ("argmax", "argmin")},
    **{f"reduce_{name}": {"keepdims": True} for name in ("sum", "prod", "max", "min")},
    "argsort": {"kind": None, "stable": True},
}


class CpuBackend(HostBackend):
    negative_strides = True
    takes_scalars = True
    task_elements = 1 << 14

    def __init__(self, device: str = CPU) -> None:
        """Under any other name it is driven through buffers and kernels, as an accelerator is."""
        self.device, self.assignment = device, _kernels.Assignment()

    def devices(self) -> Sequence[str]:
        return [self.device]

    def direct_call(self, row: Row, numpys: Callable[..., Any] | None) -> DirectCall:
        if not row.is_adapted:
            FUNCTIONS.load_source(row.name)
        function = FUNCTIONS.get(row.name, numpys)
        return DirectCall(function, *shortcut_for(row, function))

    def allocate(self, device: str, count: int, dtype: numpy.dtype[Any]) -> NDArray[numpy.uint8]:
        return numpy.empty(count * dtype.itemsize, numpy.uint8)

    def upload(self, memory: Any, offset: int, data: NDArray[numpy.uint8]) -> None:
        memory[offset : offset + data.size] = data

    def download(self, memory: Any, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        return numpy.array(memory[offset : offset + nbytes])

    def buffer(
        self,
        memory: Any,
        offset: int,
        dtype: numpy.dtype[Any],
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> NDArray[Any]:
        return numpy.ndarray(shape, dtype, memory, offset, strides)

    def address(self, memory: Any) -> int:
        return address_of(memory)

    def kernel(self, device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel | None:
        if name in _WRITERS:
            return _WRITERS[name]
        op = registered_ops().get(f"prims.{name}") or registered_ops().get(name)
        if op is None or not op.row.is_canonical or op.row.family in (Family.OTHER, Family.COPY):
            return None

        def run(*inputs: Any, out: Any, **parameters: Any) -> None:
            with numpy.errstate(all="ignore"):
                if type(op) is ufunc:
                    op.on_host(*inputs, out=out)
                    return
                results = op.reference(*inputs, **parameters, **_IMPLIED.get(name, {}))
                for target, result in (
                    zip(out, results, strict=True) if type(out) is tuple else [(out, results)]
                ):
                    numpy.copyto(target, result, "unsafe")

        return run

    def compile(self, device: str, kernel: FusedKernel) -> Compiled:
        compiled: Compiled = _fused.compile_kernel(kernel)
        return compiled


def load() -> CpuBackend:
    threads.start()
    return CpuBackend()
