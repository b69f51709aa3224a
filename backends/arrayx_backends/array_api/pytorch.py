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
from .pytorch_attention import attention_kernel
from .pytorch_layers import layer_kernel

HALVES = ("float16", "bfloat16")
STORED_ONLY = (*HALVES, "uint16", "uint32", "uint64")
"""PyTorch holds and casts these, but has few functions for them that give NumPy's answers."""
FOR_HALVES = "add subtract multiply divide negative choose_by matmul".split()
# Not ndtr: PyTorch's rounds the lower tail to zero.
SPECIAL = """erf erfc erfcx erfinv gammaln psi expit logit entr log_ndtr ndtri i0 i1 i0e i1e
xlogy xlog1py""".split()
Lengths = tuple[int, ...]
SMALL_BYTES = 1 << 16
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
        "first_max": lambda x, out, axis: torch.argmax(x, axis, True, out=out),
        "first_min": lambda x, out, axis: torch.argmin(x, axis, True, out=out),
    }


class Block:
    """A tensor, all of whose storage counts, and the latest view that was made of that.

    Making a tensor costs as much as adding two small ones. So a small block has none until its
    first view is asked for, which is usually the whole of it.
    """

    __slots__ = ("device", "latest", "nbytes", "tensor")

    def __init__(self, tensor: Any, device: Any = None, nbytes: int = 0) -> None:
        self.tensor, self.device, self.nbytes = tensor, device, nbytes
        self.latest: tuple[Any, Any] = None, None

    def hold(self, tensor: Any) -> bool:
        """Take this tensor, unless another thread has just given one."""
        if self.tensor is None:
            self.tensor = tensor
        return self.tensor is tensor


@functools.lru_cache(maxsize=1024)
def _in_elements(dtype: DType, shape: Lengths, strides: Lengths) -> tuple[Lengths, int | None]:
    """The strides in elements, and the view's bytes if it is dense and in C order."""
    steps, size = tuple(stride // dtype.itemsize for stride in strides), 1
    for length, step in zip(shape[::-1], steps[::-1], strict=True):
        if length > 1 and step != size:
            return steps, None
        size *= length
    return steps, size * dtype.itemsize


def _address(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())


class TorchBackend(ArrayAPIBackend):
    """A buffer is any tensor on a block's storage."""

    negative_strides = False
    strided_outputs = True
    sums_halves = True

    def __init__(self, torch: Any) -> None:
        super().__init__(torch, _find_devices(torch))
        self.torch = torch
        self.functions |= _own_functions(torch)
        for dtypes in self.dtypes.values():
            for name in STORED_ONLY:
                dtypes.pop(name, None)
        self._native_dtypes: dict[DType, Any] = {}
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
        block = Block(None, self.native_devices[device], count * dtype.itemsize)
        if block.nbytes > SMALL_BYTES:
            self._tensor_of(block)
        return block

    def _tensor_of(self, block: Block) -> Any:
        if block.tensor is None:
            try:
                tensor = self.torch.empty(block.nbytes, dtype=self.torch.uint8, device=block.device)
            except RuntimeError as error:
                raise self._as_numpys(error) from None
            block.hold(tensor)
        return block.tensor

    def upload(self, memory: Any, offset: int, data: NDArray[numpy.uint8]) -> None:
        source = self.torch.from_numpy(data if data.flags.writeable else data.copy())
        self.buffer(memory, offset, BYTE, data.shape, (1,)).copy_(source)

    def download(self, memory: Any, offset: int, nbytes: int) -> NDArray[numpy.uint8]:
        self.download_into(memory, offset, out := numpy.empty(nbytes, BYTE))
        return out

    def download_into(self, memory: Any, offset: int, out: NDArray[numpy.uint8]) -> None:
        self.torch.from_numpy(out).copy_(self.buffer(memory, offset, BYTE, out.shape, (1,)))

    def buffer(
        self,
        memory: Any,
        offset: int,
        dtype: DType,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> Any:
        wanted, latest = (offset, dtype, shape, strides), memory.latest
        if latest[0] != wanted:
            memory.latest = latest = wanted, self._view(memory, *wanted)
        return latest[1]

    def _view(
        self, block: Block, offset: int, dtype: DType, shape: Lengths, strides: Lengths
    ) -> Any:
        if self.torch.is_inference_mode_enabled():  # what is made in it cannot be written after it
            with self.torch.inference_mode(False):
                return self._view(block, offset, dtype, shape, strides)
        kind, (steps, dense_bytes) = self.native_dtype(dtype), _in_elements(dtype, shape, strides)
        if block.tensor is None and offset == 0 and dense_bytes == block.nbytes:
            tensor = self.torch.empty(shape, dtype=kind, device=block.device)
            if block.hold(tensor):
                return tensor
        tensor = self._tensor_of(block)
        if tensor.dtype is kind and not tensor.is_inference():
            return tensor.as_strided(shape, steps, offset // dtype.itemsize)
        view = tensor.new_empty(0, dtype=kind)
        return view.set_(tensor.untyped_storage(), offset // dtype.itemsize, shape, steps)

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
        is_borrowed = any(_address(dense) == _address(x) for x in inputs)
        return Block(dense.clone() if is_borrowed or dense.storage_offset() else dense)

    def kernel(self, device: str, name: str, dtype: DType) -> Kernel | None:
        found = self._find_kernel(device, name, dtype)
        if found is None:
            return None
        writer = self._writers.get(name) if dtype.kind in "fiV" else None

        def run(*inputs: Any, **parameters: Any) -> Any:
            try:
                if writer is None:
                    return found(*inputs, **parameters)
                writer(*inputs, **parameters)
                return None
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
        if dtype.name in HALVES and name in ("fill", *FOR_HALVES):
            return in_place.get(name) or self._writers[name]
        is_computed = dtype.name in HALVES or dtype.name in self.dtypes[device]
        if is_computed and (found := layer_kernel(self.torch, name, dtype)):
            return found
        # An accelerator would report an index that is out of range late, and fatally.
        if name == "checked_gather" and device == "torch:cpu" and dtype.name in self.dtypes[device]:
            return self._checked_gather
        return attention_kernel(self.torch, device, name, dtype) or super().kernel(
            device, name, dtype
        )

    def _checked_gather(self, x: Any, *indices: Any, out: Any) -> Any:
        try:
            result = x[indices]
        except IndexError:
            return NotImplemented
        # PyTorch reads a 0-d index as an integer, and gives a view.
        return Block(result.contiguous()) if indices[0].ndim else self.as_memory(result, out, [x])

    def synchronize(self, device: str) -> None:
        if device != "torch:cpu":
            self.torch.accelerator.synchronize(self.native_devices[device])

    def memory_stats(self, device: str) -> dict[str, int]:
        native = self.native_devices[device]
        module = self.torch.get_device_module(native)
        if native.type == "cpu":
            return {}
        if native.type == "mps":
            used, held = module.current_allocated_memory(), module.driver_allocated_memory()
        else:
            used, held = module.memory_allocated(native), module.memory_reserved(native)
        return {"used_bytes": used, "cached_bytes": held - used}

    def empty_cache(self, device: str) -> None:
        if device != "torch:cpu":
            self.torch.get_device_module(self.native_devices[device]).empty_cache()

    def address(self, memory: Any) -> int:
        return _address(self._tensor_of(memory))

    def export(self, buffer: Any) -> Any:
        return buffer.detach()  # its new owner may reshape it, and the block keeps its own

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
            Block(tensor),
            tensor.untyped_storage().nbytes(),
            tensor.storage_offset() * dtype.itemsize,
            dtype,
            tuple(tensor.shape),
            tuple(stride * dtype.itemsize for stride in tensor.stride()),
        )
