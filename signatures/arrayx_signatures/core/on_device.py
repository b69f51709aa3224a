"""Running primitives with a backend's kernels.

The core settles dtypes, shapes, views and overlap, a family at a time, so that a kernel
sees only buffers. Each planner returns NotImplemented for a call it cannot hand over.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import NDArray

from ._native import Op, Scalar, assemble, is_arrayx, layout_of, ndarray, owner_of
from .backend import Buffer, Kernel
from .devices import backend_of
from .nested import arrays_in
from .rows import Family
from .storage import allocate, device_storage, fits_a_device, upload

Planner = Callable[[Any, str, dict[str, Any]], Any]
_WEAK = (int, float, complex)


def run(op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    planner = _BY_NAME.get(op.row.name) or _BY_FAMILY.get(op.row.family)
    if planner is None or len(args) > len(op.row.positional):
        return NotImplemented
    op.row.declaration(*args, **kwargs)  # refuses arguments that the row does not take
    return planner(op, device, op.row.bind(args, kwargs))


def _view(array: ndarray, layout: NDArray[Any]) -> ndarray:
    return assemble(layout, array)


def _required(device: str, name: str, dtype: numpy.dtype[Any]) -> Kernel:
    kernel = backend_of(device).kernel(name, dtype)
    if kernel is None:
        raise TypeError(f"{device} does not support dtype {dtype}")
    return kernel


def _reversed_axes(array: ndarray) -> tuple[int, ...]:
    if device_storage(array).backend.negative_strides:
        return ()
    return tuple(axis for axis, stride in enumerate(array.strides) if stride < 0)


def _buffer(array: ndarray) -> Buffer:
    return device_storage(array).buffer(layout_of(array))


def _flipped_copy(array: ndarray, axes: tuple[int, ...]) -> ndarray:
    out = allocate(array.device, array.shape, array.dtype)
    _required(array.device, "flip", array.dtype)(_buffer(array), out=_buffer(out), axes=axes)
    return out


def _expressible(array: ndarray) -> ndarray:
    """The array itself, or a gathered copy if the backend cannot describe its view."""
    axes = _reversed_axes(array)
    return _flipped_copy(_view(array, numpy.flip(layout_of(array), axes)), axes) if axes else array


def _broadcast(array: ndarray, shape: tuple[int, ...]) -> ndarray:
    return _view(array, numpy.broadcast_to(layout_of(array), shape))


def _operand(value: Any, device: str, dtype: numpy.dtype[Any]) -> ndarray:
    """`value` as an array of `dtype` that a kernel can read."""
    if not is_arrayx(value):
        return upload(numpy.asarray(value, dtype), device)
    return _expressible(value) if value.dtype == dtype else _copy(value, dtype)


def _copy(array: ndarray, dtype: numpy.dtype[Any], *, scalar: bool = False) -> ndarray:
    out = allocate(array.device, array.shape, dtype, scalar=scalar)
    _required(array.device, "copy", array.dtype)(_buffer(_expressible(array)), out=_buffer(out))
    return out


def _store(target: ndarray, value: ndarray) -> None:
    if not target.flags.writeable:
        raise ValueError("assignment destination is read-only")
    if owner_of(value) is owner_of(target):
        value = _copy(value, value.dtype)
    source = _broadcast(_expressible(value), target.shape)
    if axes := _reversed_axes(target):
        source, target = (
            _flipped_copy(source, axes),
            _view(target, numpy.flip(layout_of(target), axes)),
        )
    _required(target.device, "copy", source.dtype)(_buffer(source), out=_buffer(target))


def _ufunc_call(op: Any, device: str, given: dict[str, Any]) -> Any:
    inputs = [given.pop(name) for name in op.row.positional[: op.nin]]
    out = given.pop("out", None)
    if type(out) is tuple and len(out) == 1:
        (out,) = out
    if given or op.nout != 1 or not (out is None or (type(out) is ndarray and out.flags.writeable)):
        return NotImplemented
    if any(
        isinstance(value, list | tuple) and any(True for _ in arrays_in(value)) for value in inputs
    ):
        return NotImplemented
    inputs = [x if is_arrayx(x) or type(x) in _WEAK else numpy.asarray(x) for x in inputs]
    types = [type(x) if type(x) in _WEAK else x.dtype for x in inputs]
    *dtypes, result_dtype = op.resolve_dtypes((*types, None if out is None else out.dtype))
    kernel = backend_of(device).kernel(op.row.name, dtypes[0])
    if kernel is None or len(set(dtypes)) > 1 or not fits_a_device(dtypes[0]):
        return NotImplemented
    try:
        operands = [_operand(value, device, dtypes[0]) for value in inputs]
    except OverflowError:
        return NotImplemented  # NumPy compares with a Python integer of any size
    if op.row.name == "matmul":
        result = _matmul(kernel, operands[0], operands[1], result_dtype)
    else:
        shape = numpy.broadcast_shapes(*[operand.shape for operand in operands])
        result = allocate(device, shape, result_dtype, scalar=shape == ())
        kernel(*[_buffer(_broadcast(operand, shape)) for operand in operands], out=_buffer(result))
    if out is None:
        return result
    _store(out, result)
    return out


def _matmul(kernel: Kernel, a: ndarray, b: ndarray, dtype: numpy.dtype[Any]) -> ndarray:
    """The kernel gets stacks of matrices with equal leading axes."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} do not match")
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.ndim > 1 else ()
    stack = numpy.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    shape = (*stack, *rows, *columns)
    result = allocate(a.device, shape, dtype, scalar=shape == ())
    m, n, p = (*rows, 1)[0], a.shape[-1], (*columns, 1)[0]
    right = b if columns else _view(b, layout_of(b)[:, None])
    out = _view(result, layout_of(result).reshape(*stack, m, p))
    kernel(
        _buffer(_broadcast(a, (*stack, m, n))),
        _buffer(_broadcast(right, (*stack, n, p))),
        out=_buffer(out),
    )
    return result


def _reduction(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    """The kernel gets `axes`, and an `out` in which they have length 1."""
    array, axis, keepdims = given.pop("a"), given.pop("axis", None), given.pop("keepdims", False)
    if given or not is_arrayx(array) or array.size == 0 or not isinstance(keepdims, bool):
        return NotImplemented
    sample = op.reference(numpy.zeros((1,) * array.ndim, array.dtype), axis=axis)
    kernel = backend_of(device).kernel(op.row.name, sample.dtype)
    if kernel is None or array.ndim == 0:
        return NotImplemented
    axes = normalize_axis_tuple(range(array.ndim) if axis is None else axis, array.ndim)
    kept = tuple(1 if index in axes else length for index, length in enumerate(array.shape))
    dropped = tuple(length for index, length in enumerate(array.shape) if index not in axes)
    shape = kept if keepdims else dropped
    result = allocate(device, shape, sample.dtype, scalar=shape == ())
    out = _view(result, layout_of(result).reshape(kept))
    kernel(_buffer(_operand(array, device, sample.dtype)), out=_buffer(out), axes=axes)
    return result


def _pure_view(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    array = given.pop(op.row.view_of)
    if not is_arrayx(array) or any(True for _ in arrays_in(given.values())):
        return NotImplemented
    return _view(array, op.reference(layout_of(array), **given))


def basic_key(key: Any) -> tuple[Any, ...] | None:
    """An equivalent key that always gives a view, or None if `key` is an advanced index."""
    parts = key if type(key) is tuple else (key,)
    for part in parts:
        is_integer = isinstance(part, int | numpy.integer) and not isinstance(part, bool)
        if not (is_integer or part is None or part is Ellipsis or isinstance(part, slice)):
            return None
    return parts if any(part is Ellipsis for part in parts) else (*parts, ...)


def _is_element(view: ndarray, key: Any) -> bool:
    """Whether a basic key, which selected `view`, names one element rather than a 0-d view."""
    parts = key if type(key) is tuple else (key,)
    return view.ndim == 0 and all(part is not Ellipsis for part in parts)


def _getitem(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    array, key = given["a"], basic_key(given["key"])
    if key is None:
        return NotImplemented
    view = _view(array, layout_of(array)[key])
    return _copy(view, view.dtype, scalar=True) if _is_element(view, given["key"]) else view


def _setitem(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    array, key, value = given["a"], basic_key(given["key"]), given["value"]
    if key is None or (isinstance(value, list | tuple) and any(True for _ in arrays_in(value))):
        return NotImplemented
    target = _view(array, layout_of(array)[key])
    source = value if is_arrayx(value) else _operand(value, device, target.dtype)
    if source.ndim > 0 and _is_element(target, given["key"]):
        return NotImplemented
    while source.ndim > target.ndim and source.shape[0] == 1:
        source = _view(source, layout_of(source)[0, ...])
    _store(target, source)
    return None


def _reshape(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    array, copy = given.pop("a"), given.pop("copy", None)
    if given.get("order", "C") != "C" or not is_arrayx(array):
        return NotImplemented
    if not copy:
        try:
            return _view(array, layout_of(array).reshape(given["shape"], copy=False))
        except ValueError:
            if copy is False:
                raise
    dense = _copy(array, array.dtype)
    return _view(dense, layout_of(dense).reshape(given["shape"], copy=False))


def _astype(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    array, dtype = given["x"], numpy.dtype(given["dtype"])
    if dtype == array.dtype and not given.get("copy", True):
        return array
    if not fits_a_device(dtype):
        return NotImplemented
    return _copy(array, dtype, scalar=type(array) is Scalar)


def _copy_row(op: Op[..., Any], device: str, given: dict[str, Any]) -> Any:
    array = given["a"]
    if not is_arrayx(array) or given.get("order", "K") not in ("K", "C"):
        return NotImplemented
    return _copy(array, array.dtype)


_BY_FAMILY: dict[Family, Planner] = {
    Family.ELEMENTWISE: _ufunc_call,
    Family.REDUCTION: _reduction,
    Family.VIEW: _pure_view,
}
_BY_NAME: dict[str, Planner] = {
    "astype": _astype,
    "copy": _copy_row,
    "getitem": _getitem,
    "matmul": _ufunc_call,
    "reshape": _reshape,
    "setitem": _setitem,
}
