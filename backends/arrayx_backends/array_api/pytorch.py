"""PyTorch's devices. It adds to the standard backend strided views, scatters and more functions."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
from collections.abc import Iterator, Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from arrayx_signatures.core.backend import Adopted, Backend, Kernel

from .backend import BYTE, ArrayAPIBackend, DType
from .kernels import Functions

STORED_ONLY = ("float16", "bfloat16", "uint16", "uint32", "uint64")
"""PyTorch holds and casts these, but has few functions for them."""
# Not ndtr: PyTorch's rounds the lower tail to zero.
SPECIAL = """erf erfc erfcx erfinv gammaln psi expit logit entr log_ndtr ndtri i0 i1 i0e i1e
xlogy xlog1py""".split()


def load() -> Backend:
    if importlib.util.find_spec("torch") is None:
        raise ImportError("PyTorch is not installed")
    return TorchBackend(importlib.import_module("torch"))


def _find_devices(torch: Any) -> dict[str, Any]:
    names = ["cpu"]
    accelerator = torch.accelerator.current_accelerator() if hasattr(torch, "accelerator") else None
    if accelerator is not None and torch.accelerator.is_available():
        numbers = range(torch.accelerator.device_count())
        names += (
            ["mps"] if accelerator.type == "mps" else [f"{accelerator.type}:{n}" for n in numbers]
        )
    return {f"torch:{name}": torch.device(name) for name in names}


def _fmod(torch: Any, x: Any, y: Any) -> Any:
    """PyTorch's gives NaN if the quotient overflows, so multiples of `y` are taken out first."""
    if x.is_floating_point():
        step = 2.0 ** (100 if x.dtype == torch.float32 else 900)
        x = torch.fmod(torch.fmod(x, y * step * step), y * step)
    return torch.fmod(x, y)


def _own_functions(torch: Any) -> Functions:
    linalg = torch.linalg
    return {
        **{f"special.{name}": ("f", getattr(torch.special, name)) for name in SPECIAL},
        "fmod": ("iuf", functools.partial(_fmod, torch)),
        "remainder": ("iu", torch.remainder),
        "gcd": ("iu", torch.gcd),
        "fmax": ("f", torch.fmax),
        "fmin": ("f", torch.fmin),
        "exp2": ("f", torch.exp2),
        "logaddexp2": ("f", torch.logaddexp2),
        "frexp": ("f", torch.frexp),
        "take": ("biufc", lambda rows, index: rows.index_select(0, index)),
        "triangular_solve": (
            "fc",
            lambda a, b, lower: linalg.solve_triangular(a, b, upper=not lower),
        ),
        "eigen": ("fc", linalg.eig),
        "matrix_exponential": ("fc", linalg.matrix_exp),
    }


class TorchBackend(ArrayAPIBackend):
    """A block is a tensor that starts its storage, and a buffer is any tensor on that storage."""

    negative_strides = False

    def __init__(self, torch: Any) -> None:
        super().__init__(torch, _find_devices(torch))
        self.torch = torch
        self.functions |= _own_functions(torch)
        for dtypes in self.dtypes.values():
            for name in STORED_ONLY:
                dtypes.pop(name, None)

    @contextlib.contextmanager
    def _numpys_errors(self) -> Iterator[None]:
        try:
            yield
        except self.torch.linalg.LinAlgError as error:
            raise numpy.linalg.LinAlgError(str(error)) from None
        except RuntimeError as error:
            # Only accelerators have an exception of their own for this.
            if isinstance(error, self.torch.OutOfMemoryError) or "alloc" in str(error).lower():
                raise MemoryError(str(error)) from None
            raise

    def allocate(self, device: str, count: int, dtype: DType) -> Any:
        if count * dtype.itemsize >= 1 << 63:
            raise MemoryError(f"{count} elements of {dtype} do not fit on {device}")
        with self._numpys_errors():
            return super().allocate(device, count * dtype.itemsize, BYTE)

    def upload(self, memory: Any, offset: int, data: NDArray[numpy.uint8]) -> None:
        source = self.torch.from_numpy(data if data.flags.writeable else data.copy())
        self.buffer(memory, offset, BYTE, data.shape, (1,)).copy_(source)

    def download(self, memory: Any, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        data = numpy.empty(nbytes, BYTE)
        self.torch.from_numpy(data).copy_(self.buffer(memory, offset, BYTE, (nbytes,), (1,)))
        return data

    def buffer(
        self,
        memory: Any,
        offset: int,
        dtype: DType,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Any:
        view, size = memory.new_empty(0, dtype=self.native_dtype(dtype)), dtype.itemsize
        steps = [stride // size for stride in strides]
        return view.set_(memory.untyped_storage(), offset // size, shape, steps)

    def native_dtype(self, dtype: DType) -> Any:
        return getattr(self.torch, dtype.name)

    def read(self, buffer: Any) -> Any:
        return buffer

    def write(self, buffer: Any, values: Any) -> None:
        buffer.copy_(values)

    def as_memory(self, result: Any, out: Any, inputs: Sequence[Any]) -> Any:
        dense = result.to(out.dtype).resolve_conj().resolve_neg().contiguous()
        is_borrowed = any(self.address(dense) == self.address(x) for x in inputs)
        return dense.clone() if is_borrowed or dense.storage_offset() else dense

    def kernel(self, device: str, name: str, dtype: DType) -> Kernel | None:
        found = self._find_kernel(device, name, dtype)
        if found is None:
            return None

        def run(*inputs: Any, out: Any, **parameters: Any) -> Any:
            try:
                with self._numpys_errors():
                    return found(*inputs, out=out, **parameters)
            except NotImplementedError:  # some devices lack some functions
                return NotImplemented

        return run

    def _find_kernel(self, device: str, name: str, dtype: DType) -> Kernel | None:
        def copy(x: Any, *, out: Any) -> None:
            out.copy_(x)

        def fill(*, out: Any, value: Any) -> None:
            out.fill_(value.item())

        def put(values: Any, index: Any, *, out: Any) -> None:
            out.index_put_((index,), values, accumulate=name == "put_add")

        if name in ("copy", "transfer") and dtype.name in (*self.dtypes[device], *STORED_ONLY):
            return copy
        in_place: dict[str, Kernel] = {"fill": fill, "put": put, "put_add": put}
        if name in in_place and dtype.name in self.dtypes[device]:
            return in_place[name]
        return super().kernel(device, name, dtype)

    def synchronize(self, device: str) -> None:
        if device != "torch:cpu":
            self.torch.accelerator.synchronize(self.native_devices[device])

    def address(self, memory: Any) -> int:
        return int(memory.untyped_storage().data_ptr())

    def export(self, buffer: Any) -> Any:
        return buffer

    def adopt(self, array: Any) -> Adopted | None:
        if not hasattr(array, "__dlpack__"):
            return None
        tensor = self.torch.from_dlpack(array)
        kind = tensor.device.type
        name = f"torch:{kind if kind in ('cpu', 'mps') else tensor.device}"
        if name not in self.native_devices:
            return None
        importlib.import_module("ml_dtypes")  # gives NumPy the name "bfloat16"
        dtype = numpy.dtype(str(tensor.dtype).removeprefix("torch."))
        return Adopted(
            name,
            tensor,
            tensor.untyped_storage().nbytes(),
            tensor.storage_offset() * dtype.itemsize,
            dtype,
            tuple(tensor.shape),
            tuple(stride * dtype.itemsize for stride in tensor.stride()),
        )
