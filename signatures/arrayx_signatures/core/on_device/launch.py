"""Finding a kernel, describing arrays to it, and calling it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy

from .. import journal
from .._native import Op, assemble, is_numpy_scalar, layout_of, ndarray, placement_of
from ..backend import Backend, Buffer, Kernel, Memory
from ..devices import backend_of
from ..placement import Placement, allocate, is_aligned, upload
from .planners import NeedsHost

DType = numpy.dtype[Any]
Operand = Any
"""An array on the device, or a NumPy scalar, which stays on the host until a kernel needs it."""

# Their bits do not depend on whether integers are read as signed.
_WRAPPING = set(
    """add subtract multiply negative square bitwise_and bitwise_or bitwise_xor invert left_shift
    equal not_equal choose_by reduce_sum reduce_prod scan_sum scan_prod matmul put_add""".split()
)


def find(device: str, name: str, dtype: DType) -> Kernel | None:
    return _find(backend_of(device), device, name, dtype)


@functools.cache
def _find(backend: Backend, device: str, name: str, dtype: DType) -> Kernel | None:
    return backend.kernel(device, name, dtype)


def is_half(dtype: DType) -> bool:
    return dtype.kind in "fV" and dtype.itemsize == 2


def stand_in(device: str, name: str, dtype: DType) -> DType | None:
    """`dtype` if it has the kernel, or else a dtype that has it and gives the same answer."""
    candidates: list[Any] = [dtype]
    if dtype.kind == "b" or (dtype.kind == "u" and name in _WRAPPING):
        candidates.append(f"i{dtype.itemsize}")
    if dtype.kind in "biu":
        candidates += [f"i{size}" for size in (4, 8) if size > dtype.itemsize]
    elif is_half(dtype):
        candidates.append("f4")
    return next((kind for kind in map(numpy.dtype, candidates) if find(device, name, kind)), None)


def sample_result(op: Op[..., Any], *dtypes: DType, ndim: int = 1, **parameters: Any) -> Any:
    """NumPy's result for operands of one element, which shows the dtypes and checks parameters."""
    with numpy.errstate(all="ignore"):
        return op.reference(*[numpy.ones([1] * ndim, dtype) for dtype in dtypes], **parameters)


# Views


def reshaped(array: ndarray, shape: Sequence[int]) -> ndarray:
    """A view in another shape, which the strides must allow."""
    return assemble(layout_of(array).reshape(shape, copy=False), array)


def viewed(array: ndarray, dtype: Any) -> ndarray:
    return assemble(layout_of(array).view(dtype), array)


def as_bits(array: ndarray) -> ndarray:
    """The same memory as signed integers, along a new last axis, for a kernel that only moves."""
    return assemble(layout_of(array)[..., None].view(f"i{min(array.itemsize, 8)}"), array)


def as_result(array: ndarray, *, scalar: bool = True) -> ndarray:
    """A new array as a primitive returns it: the owner of its memory, and a scalar if 0-d."""
    return assemble(layout_of(array), None, placement_of(array), scalar and array.ndim == 0)


def reversed_axes(array: ndarray) -> tuple[int, ...]:
    """Those with negative strides that the backend cannot describe."""
    strides = array.strides
    if placement_of(array).backend.negative_strides or min(strides, default=0) >= 0:
        return ()
    return tuple(axis for axis, n in enumerate(array.shape) if n > 1 and strides[axis] < 0)


def flipped(array: ndarray, axes: tuple[int, ...]) -> ndarray:
    return assemble(numpy.flip(layout_of(array), axes), array)


def expressible(array: ndarray) -> ndarray:
    """The array itself, or a gathered copy if the backend cannot describe its view."""
    if not is_aligned(array):
        raise NeedsHost
    if not (axes := reversed_axes(array)):
        return array
    out = allocate(array.device, array.shape, array.dtype)
    source, target = flipped(array, axes), out
    if find(array.device, "flip", array.dtype) is None:
        source, target = as_bits(source), as_bits(target)
    require(launch("flip", source.dtype, [source], [target], axes=axes))
    return out


def on_device(operand: Operand, device: str) -> ndarray:
    """A scalar as a 0-d array, which must not be written."""
    if not is_numpy_scalar(operand):
        return operand  # type: ignore[no-any-return]
    return _constant(backend_of(device), device, operand.dtype, operand.tobytes())


@functools.lru_cache(maxsize=64)
def _constant(backend: Backend, device: str, dtype: DType, value: bytes) -> ndarray:
    return upload(numpy.frombuffer(value, dtype).reshape(()), device)


# Launching


def require(launched: bool) -> None:
    if not launched:
        raise NeedsHost


def launch(
    name: str, dtype: DType, inputs: Sequence[ndarray], outs: Sequence[ndarray], **parameters: Any
) -> bool:
    """Call a kernel, if there is one, and say whether it took the arguments."""
    kernel = find(outs[0].device, name, dtype)
    if kernel is None:
        return False
    # The arrays are kept until the call returns, as they own the memory of their buffers.
    inputs = [expressible(array) for array in inputs]
    buffers = [placement_of(array).buffer(layout_of(array)) for array in (*inputs, *outs)]
    return _call(name, kernel, buffers, outs, parameters, are_new=True)


def _call(
    name: str,
    kernel: Kernel,
    buffers: Sequence[Buffer],
    outs: Sequence[ndarray],
    parameters: dict[str, Any],
    are_new: bool,
) -> bool:
    count = len(outs)
    out = buffers[-1] if count == 1 else tuple(buffers[-count:])
    returned = kernel(*buffers[:-count], out=out, **parameters)
    if returned is NotImplemented:
        return False
    journal.note("kernel", name)
    if returned is not None:
        for memory, array in zip(returned if count > 1 else [returned], outs, strict=True):
            _deliver(memory, array, are_new)
    return True


def _deliver(memory: Memory, out: ndarray, is_new: bool) -> None:
    """Put memory that a kernel returned in the place of `out`."""
    placement = placement_of(out)
    if is_new and out.nbytes == placement.phantom.size:
        placement.memory = memory
        return
    holder = Placement(placement.device, memory, out.nbytes)
    source = assemble(numpy.ndarray(out.shape, out.dtype, holder.phantom), None, holder)
    require(launch_elementwise("copy", out.dtype, [source], [out]))


def launch_elementwise(
    name: str,
    dtype: DType,
    inputs: Sequence[Operand],
    outs: Sequence[ndarray],
    are_new: bool = False,
    **parameters: Any,
) -> bool:
    """Like `launch`, for inputs that broadcast to the outputs. It uses as few axes as it can."""
    placement = placement_of(outs[0])
    device, backend = placement.device, placement.backend
    kernel = _find(backend, device, name, dtype)
    if kernel is None:
        return False
    if not backend.takes_scalars:
        inputs = [on_device(operand, device) for operand in inputs]
    arrays = [expressible(x) for x in (*inputs, *outs) if not is_numpy_scalar(x)]
    shape, strides = _merged_axes(arrays)
    views = [
        numpy.ndarray(shape, x.dtype, place.phantom, place.offset_of(layout_of(x)), steps)
        for x, place, steps in zip(arrays, map(placement_of, arrays), strides, strict=True)
    ]
    for index in itertools.product(*map(range, shape[: -backend.max_dims])):
        parts = [assemble(view[index], x) for view, x in zip(views, arrays, strict=True)]
        described = iter([placement_of(part).buffer(layout_of(part)) for part in parts])
        buffers = [x if is_numpy_scalar(x) else next(described) for x in (*inputs, *outs)]
        if not _call(name, kernel, buffers, parts[-len(outs) :], parameters, are_new):
            return False
    return True


def _merged_axes(arrays: Sequence[ndarray]) -> tuple[list[int], list[tuple[int, ...]]]:
    """One shape, and each array's strides, that walk the last array in the order of its memory."""
    last = arrays[-1]
    axes = [
        (length, [_stride(x, axis) for x in arrays])
        for axis, length in enumerate(last.shape, -last.ndim)
        if length > 1
    ]
    merged: list[tuple[int, list[int]]] = []
    for length, steps in sorted(axes, key=lambda axis: -abs(axis[1][-1])):
        if merged and merged[-1][1] == [length * step for step in steps]:
            length *= merged.pop()[0]
        merged.append((length, steps))
    merged = merged or [(1, [x.itemsize for x in arrays])]
    return [length for length, _ in merged], list(zip(*[steps for _, steps in merged], strict=True))


def _stride(array: ndarray, axis_from_end: int) -> int:
    is_broadcast = array.ndim < -axis_from_end or array.shape[axis_from_end] == 1
    return 0 if is_broadcast else array.strides[axis_from_end]
