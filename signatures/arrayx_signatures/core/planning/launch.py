"""Finding a kernel, describing arrays to it, and calling it."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy

from .. import journal
from .._native import (
    PRIVATE,
    abandon_plan,
    current_observer,
    is_numpy_scalar,
    layout_of,
    ndarray,
    new_owner,
    placement_of,
    unobserved,
    view_of,
)
from ..backend import Backend, Buffer, Kernel, Memory
from ..devices import backend_of, find_kernel
from ..layout import flipped, merged_axes
from ..placement import Placement, allocate, is_aligned, upload
from ..specs import Spec, is_half
from .planners import NeedsHost

DType = numpy.dtype[Any]
Operand = Any
"""An array on the device, or a NumPy scalar, which stays on the host until a kernel needs it."""

# Their bits do not depend on whether integers are read as signed.
_WRAPPING = set(
    """add subtract multiply negative square bitwise_and bitwise_or bitwise_xor invert left_shift
    equal not_equal prims.where reduce_sum reduce_prod scan_sum scan_prod matmul put_add""".split()
)
# Release 0.1.0 never gave these kernels float16 ("e") or bfloat16 ("E").
_ONCE_WIDENED = {"matmul": "E", "nn.softmax": "eE", "nn.log_softmax": "eE", "nn.layer_norm": "eE"}


def find(device: str, name: str, dtype: DType) -> Kernel | None:
    backend = backend_of(device)
    if dtype.char in _ONCE_WIDENED.get(name, "") and not backend.sums_halves:
        return None
    return find_kernel(backend, device, name, dtype)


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


# Views


def as_bits(array: ndarray) -> ndarray:
    """The same memory as signed integers, along a new last axis, for a kernel that only moves."""
    return view_of(array, layout_of(array)[..., None].view(f"i{min(array.itemsize, 8)}"))


def as_result(array: ndarray, *, scalar: bool = True) -> ndarray:
    """A new array as a primitive returns it: the owner of its memory, and a scalar if 0-d."""
    return new_owner(layout_of(array), PRIVATE, placement_of(array), scalar and array.ndim == 0)


def reversed_axes(array: ndarray) -> tuple[int, ...]:
    """Those with negative strides that the backend cannot describe."""
    strides = array.strides
    if placement_of(array).backend.negative_strides or min(strides, default=0) >= 0:
        return ()
    return tuple(axis for axis, n in enumerate(array.shape) if n > 1 and strides[axis] < 0)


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
    array = unobserved(_constant, backend_of(device), device, operand.dtype, operand.tobytes())
    if (observer := current_observer()) is not None:
        observer.uses_constant(placement_of(array))
    return array


@functools.lru_cache(maxsize=64)
def _constant(backend: Backend, device: str, dtype: DType, value: bytes) -> ndarray:
    return upload(numpy.frombuffer(value, dtype).reshape(()), device)


# Launching


def require(launched: bool) -> None:
    if not launched:
        raise NeedsHost


def launch(
    name: str,
    dtype: DType,
    inputs: Sequence[ndarray],
    outs: Sequence[ndarray],
    are_new: bool = True,
    **parameters: Any,
) -> bool:
    """Call a kernel, if there is one, and say whether it took the arguments."""
    kernel = find(outs[0].device, name, dtype)
    if kernel is None:
        return False
    inputs = [expressible(array) for array in inputs]
    return _call(name, kernel, inputs, outs, parameters, are_new)


def _call(
    name: str,
    kernel: Kernel,
    inputs: Sequence[Operand],
    outs: Sequence[ndarray],
    parameters: dict[str, Any],
    are_new: bool,
) -> bool:
    buffers = [x if is_numpy_scalar(x) else _buffer(x) for x in inputs]
    spared = [x for x in outs if allocates(kernel) and _is_replaceable(x, are_new)]
    described = [Spec(x.shape, x.dtype) if allocates(kernel) else _buffer(x) for x in outs]
    for x in spared:
        placement_of(x).memory = None  # so that the kernel can have it
    returned = kernel(*buffers, out=described[0] if len(outs) == 1 else (*described,), **parameters)
    if returned is NotImplemented:
        for x in spared:
            placement_of(x).memory = backend_of(x.device).allocate(x.device, x.size, x.dtype)
        return False
    journal.note("kernel", name)
    memories = () if returned is None else returned if len(outs) > 1 else [returned]
    holders = [_holder(memory, x, are_new) for memory, x in zip(memories, outs, strict=False)]
    if (observer := current_observer()) is not None:
        observer.launched(name, kernel, inputs, outs, parameters, holders)
    for holder, x in zip(holders, outs, strict=False):
        if holder is not placement_of(x):
            source = new_owner(numpy.ndarray(x.shape, x.dtype, holder.phantom), PRIVATE, holder)
            require(launch_elementwise("copy", x.dtype, [source], [x]))
    return True


def allocates(kernel: Kernel | None) -> bool:
    return getattr(kernel, "allocates", None) is True


def _is_replaceable(out: ndarray, is_new: bool) -> bool:
    return is_new and bool(out.nbytes == placement_of(out).phantom.size)


def _buffer(array: ndarray) -> Buffer:
    return placement_of(array).buffer(layout_of(array))


def _holder(memory: Memory, out: ndarray, is_new: bool) -> Placement:
    """For memory that a kernel returned: the placement of `out` if it can take its place."""
    placement: Placement = placement_of(out)
    if not _is_replaceable(out, is_new):
        return Placement(placement.device, memory, out.nbytes)
    placement.memory = memory
    return placement


def is_set(flag: Any) -> bool:
    """Read a flag that is seldom true, so that a plan can be made for when it is false."""
    if is_numpy_scalar(flag):
        return bool(flag)
    if unobserved(bool, flag):
        abandon_plan()
        return True
    if (observer := current_observer()) is not None:
        observer.checked(flag)
    return False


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
    kernel = find_kernel(backend, device, name, dtype)
    if kernel is None:
        return False
    if not backend.takes_scalars:
        inputs = [on_device(operand, device) for operand in inputs]
    arrays = [expressible(x) for x in (*inputs, *outs) if not is_numpy_scalar(x)]
    shape, strides = merged_axes(arrays)
    views = [
        numpy.ndarray(shape, x.dtype, place.phantom, place.offset_of(layout_of(x)), steps)
        for x, place, steps in zip(arrays, map(placement_of, arrays), strides, strict=True)
    ]
    for index in itertools.product(*map(range, shape[: -backend.max_dims])):
        parts = iter([view_of(x, view[index]) for view, x in zip(views, arrays, strict=True)])
        read = [x if is_numpy_scalar(x) else next(parts) for x in inputs]
        if not _call(name, kernel, read, list(parts), parameters, are_new):
            return False
    return True
