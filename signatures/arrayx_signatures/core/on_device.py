"""Running primitives with a backend's kernels.

The core settles dtypes, shapes, views and overlap, a family at a time, so that a kernel
sees only buffers. Each planner returns NotImplemented for a call it cannot hand over.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from . import fallback
from ._native import ADD_TO, Op, assemble, is_arrayx, layout_of, ndarray, placement_of, ufunc
from .backend import Buffer, Kernel
from .devices import backend_of
from .placement import allocate, fits_a_device, upload
from .rows import Family, ax

_WEAK = (int, float, complex)


def run(
    op: Op[..., Any], device: str, operands: tuple[Any, ...], parameters: dict[str, Any]
) -> Any:
    planner = _BY_NAME.get(op.row.name) or _BY_FAMILY.get(op.row.family)
    result = planner(op, device, *operands, **parameters) if planner else NotImplemented
    return fallback.run(op, device, operands, parameters) if result is NotImplemented else result


def _required(device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel:
    kernel = backend_of(device).kernel(name, dtype)
    if kernel is None:
        raise TypeError(f"{device} does not support dtype {dtype}")
    return kernel


def _reversed_axes(array: ndarray) -> tuple[int, ...]:
    if placement_of(array).backend.negative_strides:
        return ()
    return tuple(axis for axis, stride in enumerate(array.strides) if stride < 0)


def _buffer(array: ndarray) -> Buffer:
    return placement_of(array).buffer(layout_of(array))


def _flipped_view(array: ndarray, axes: tuple[int, ...]) -> ndarray:
    return assemble(numpy.flip(layout_of(array), axes), array)


def _flipped_copy(array: ndarray, axes: tuple[int, ...]) -> ndarray:
    out = allocate(array.device, array.shape, array.dtype)
    _required(array.device, "flip", array.dtype)(_buffer(array), out=_buffer(out), axes=axes)
    return out


def _expressible(array: ndarray) -> ndarray:
    """The array itself, or a gathered copy if the backend cannot describe its view."""
    axes = _reversed_axes(array)
    return _flipped_copy(_flipped_view(array, axes), axes) if axes else array


def _broadcast(array: ndarray, shape: tuple[int, ...]) -> ndarray:
    return assemble(numpy.broadcast_to(layout_of(array), shape), array)


def _operand(value: Any, device: str, dtype: numpy.dtype[Any]) -> ndarray:
    """`value` as an array of `dtype` that a kernel can read."""
    if not is_arrayx(value):
        return upload(numpy.asarray(value, dtype), device)
    return _expressible(value) if value.dtype == dtype else _copy(value, dtype)


def _copy(array: ndarray, dtype: numpy.dtype[Any]) -> ndarray:
    out = allocate(array.device, array.shape, dtype)
    _required(array.device, "copy", array.dtype)(_buffer(_expressible(array)), out=_buffer(out))
    return out


def _store(op: Any, device: str, target: ndarray, value: Any, *indices: Any, mode: int) -> Any:
    if indices:
        return NotImplemented
    if not target.flags.writeable:
        raise ValueError("assignment destination is read-only")
    if mode == ADD_TO:
        value = ax.add(target, value)
    elif not is_arrayx(value):
        value = _operand(value, device, target.dtype)
    elif placement_of(value) is placement_of(target):
        value = _copy(value, value.dtype)
    while value.ndim > target.ndim and value.shape[0] == 1:
        value = value[0, ...]
    source = _broadcast(_expressible(value), target.shape)
    if axes := _reversed_axes(target):
        source, target = _flipped_copy(source, axes), _flipped_view(target, axes)
    _required(device, "copy", source.dtype)(_buffer(source), out=_buffer(target))
    return None


def _ufunc(op: Any, device: str, *inputs: Any, **parameters: Any) -> Any:
    if type(op) is not ufunc or op.nout != 1:
        return NotImplemented
    types = [type(x) if type(x) in _WEAK else ax.result_type(x) for x in inputs]
    *dtypes, result_dtype = op.resolve_dtypes((*types, None))
    kernel = backend_of(device).kernel(op.row.name, dtypes[0])
    if kernel is None or len(set(dtypes)) > 1 or not fits_a_device(dtypes[0]):
        return NotImplemented
    try:
        operands = [_operand(value, device, dtypes[0]) for value in inputs]
    except OverflowError:
        return NotImplemented  # NumPy compares with a Python integer of any size
    if op.row.name == "matmul":
        return _matmul(kernel, operands[0], operands[1], result_dtype)
    shape = numpy.broadcast_shapes(*[operand.shape for operand in operands])
    result = allocate(device, shape, result_dtype, scalar=shape == ())
    kernel(*[_buffer(_broadcast(operand, shape)) for operand in operands], out=_buffer(result))
    return result


def _matmul(kernel: Kernel, a: ndarray, b: ndarray, dtype: numpy.dtype[Any]) -> ndarray:
    """The kernel gets stacks of matrices with equal leading axes."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} do not match")
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.ndim > 1 else ()
    stack = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*stack, *rows, *columns)
    result = allocate(a.device, shape, dtype, scalar=shape == ())
    m, n, p = (*rows, 1)[0], a.shape[-1], (*columns, 1)[0]
    left, right = (
        _broadcast(a, (*stack, m, n)),
        _broadcast(b if columns else b[:, None], (*stack, n, p)),
    )
    out = assemble(layout_of(result).reshape(*stack, m, p), result)
    kernel(_buffer(left), _buffer(right), out=_buffer(out))
    return result


def _reduction(
    op: Any, device: str, array: ndarray, *, axes: tuple[int, ...], keepdims: bool
) -> Any:
    """The kernel gets `axes`, and an `out` in which they have length 1."""
    dtype = op.reference(numpy.zeros(1, array.dtype), axes=(0,), keepdims=False).dtype
    kernel = backend_of(device).kernel(op.row.name, dtype)
    if kernel is None or array.size == 0:
        return NotImplemented
    kept = tuple(1 if index in axes else length for index, length in enumerate(array.shape))
    dropped = tuple(length for index, length in enumerate(array.shape) if index not in axes)
    shape = kept if keepdims else dropped
    result = allocate(device, shape, dtype, scalar=shape == ())
    out = assemble(layout_of(result).reshape(kept), result)
    kernel(_buffer(_operand(array, device, dtype)), out=_buffer(out), axes=axes)
    return result


def _transfer(op: Any, source: str, array: ndarray, *, device_name: str) -> ndarray:
    return op.reference(placement_of(array).download(layout_of(array)), device_name=device_name)  # type: ignore[no-any-return]


_BY_FAMILY: dict[Family, Callable[..., Any]] = {
    Family.ELEMENTWISE: _ufunc,
    Family.REDUCTION: _reduction,
}
_BY_NAME: dict[str, Callable[..., Any]] = {"matmul": _ufunc, "store": _store, "transfer": _transfer}
