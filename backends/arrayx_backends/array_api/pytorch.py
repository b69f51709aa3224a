"""PyTorch's devices. It adds to the standard backend strided views, scatters and more functions."""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Callable, Sequence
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
SAME_NAME = """add subtract multiply divide negative absolute maximum minimum square reciprocal sqrt
exp expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan floor ceil trunc
less less_equal greater greater_equal not_equal matmul""".split()
OTHER_NAME = {"equal": "eq", "power": "pow", "choose_by": "where"}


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


def _writers(torch: Any) -> dict[str, Callable[..., Any]]:
    """Kernels that PyTorch runs straight into `out`, on signed integers and floats."""

    def reducing(function: Any) -> Callable[..., Any]:
        return lambda x, out, axes: function(x, axes, True, out=out)

    return {
        **{name: getattr(torch, name) for name in SAME_NAME},
        **{ours: getattr(torch, theirs) for ours, theirs in OTHER_NAME.items()},
        "reduce_sum": lambda x, out, axes: torch.sum(x, axes, True, dtype=out.dtype, out=out),
        "reduce_max": reducing(torch.amax),
        "reduce_min": reducing(torch.amin),
        "mean": reducing(torch.mean),
    }


def _into_out(function: Callable[..., Any]) -> Kernel:
    def kernel(*inputs: Any, out: Any, **parameters: Any) -> None:
        function(*inputs, out=out, **parameters)

    return kernel


class TorchBackend(ArrayAPIBackend):
    """A block is a dense tensor that starts its storage, and a buffer is any tensor on that."""

    negative_strides = False

    def __init__(self, torch: Any) -> None:
        super().__init__(torch, _find_devices(torch))
        self.torch = torch
        self.functions |= _own_functions(torch)
        for dtypes in self.dtypes.values():
            for name in STORED_ONLY:
                dtypes.pop(name, None)
        self._native_dtypes: dict[DType, Any] = {}
        self._typed_blocks = {
            device: {numpy.dtype(name): kind for name, kind in dtypes.items()}
            for device, dtypes in self.dtypes.items()
        }
        self._writers = _writers(torch)

    def _as_numpys(self, error: RuntimeError) -> Exception:
        if isinstance(error, self.torch.linalg.LinAlgError):
            return numpy.linalg.LinAlgError(str(error))
        # Only accelerators have an exception of their own for this.
        is_full = isinstance(error, self.torch.OutOfMemoryError) or "alloc" in str(error).lower()
        return MemoryError(str(error)) if is_full else error

    def allocate(self, device: str, count: int, dtype: DType) -> Any:
        if count * dtype.itemsize >= 1 << 63:
            raise MemoryError(f"{count} elements of {dtype} do not fit on {device}")
        if (kind := self._typed_blocks[device].get(dtype)) is None:
            count, kind = count * dtype.itemsize, self.torch.uint8
        try:
            return self.torch.empty(count, dtype=kind, device=self.native_devices[device])
        except RuntimeError as error:
            raise self._as_numpys(error) from None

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
        kind, size = self.native_dtype(dtype), dtype.itemsize
        # Making a tensor costs as much as adding two small ones, so the block serves if it can.
        is_typed = memory.dtype is kind
        if is_typed and offset == 0 and strides == (size,) and memory.shape == shape:
            return memory
        steps = [stride // size for stride in strides]
        if is_typed:
            return memory.as_strided(shape, steps, offset // size)
        view = memory.new_empty(0, dtype=kind)
        return view.set_(memory.untyped_storage(), offset // size, shape, steps)

    def native_dtype(self, dtype: DType) -> Any:
        if (kind := self._native_dtypes.get(dtype)) is None:
            kind = self._native_dtypes[dtype] = getattr(self.torch, dtype.name)
        return kind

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
                return found(*inputs, out=out, **parameters)
            except NotImplementedError:  # some devices lack some functions
                return NotImplemented
            except RuntimeError as error:
                raise self._as_numpys(error) from None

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
        # An accelerator would report an index that is out of range late, and fatally.
        if name == "checked_gather" and device == "torch:cpu" and dtype.name in self.dtypes[device]:
            return self._checked_gather
        standard = super().kernel(device, name, dtype)
        writer = self._writers.get(name) if standard and dtype.kind in "fi" else None
        return _into_out(writer) if writer else standard

    def _checked_gather(self, x: Any, *indices: Any, out: Any) -> Any:
        try:
            return self.as_memory(x[indices], out, ())
        except IndexError:
            return NotImplemented

    def synchronize(self, device: str) -> None:
        if device != "torch:cpu":
            self.torch.accelerator.synchronize(self.native_devices[device])

    def address(self, memory: Any) -> int:
        return int(memory.untyped_storage().data_ptr())

    def export(self, buffer: Any) -> Any:
        return buffer.detach()  # not the block itself, which its new owner could reshape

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
        storage = tensor.untyped_storage()
        return Adopted(
            name,
            tensor.as_strided((storage.nbytes() // dtype.itemsize,), (1,), 0),
            storage.nbytes(),
            tensor.storage_offset() * dtype.itemsize,
            dtype,
            tuple(tensor.shape),
            tuple(stride * dtype.itemsize for stride in tensor.stride()),
        )
