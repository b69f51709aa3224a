"""Calls whose device is not simply that of their operands: creation, and mixtures of places."""

from __future__ import annotations

from typing import Any

import numpy

from . import exchange, fallback, options
from ._native import (
    Op,
    Scalar,
    announce_writes,
    arrays_in,
    exported,
    flatiter,
    has_cuda_interface,
    hooks,
    innermost_level,
    is_arrayx,
    is_special,
    ndarray,
    owner_of,
    placement_of,
)
from .devices import CPU, current_device, default_device, resolve_device
from .nested import Arguments, Keywords, map_call, map_leaves
from .placement import fits_a_device
from .rows import Family, ax


def run(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """The result, or NotImplemented if the call can go on as it is."""
    row = op.row
    if row.reads_dlpack:
        return _from_dlpack(op, *args, **kwargs)
    if row.takes_device and args and has_cuda_interface(args[0]):
        return op(exchange.adopt(args[0]), *args[1:], **kwargs)
    if is_arrayx(kwargs.get("like")):
        with default_device(kwargs.pop("like").device):
            return op(*args, **kwargs)
    if row.takes_device and "device" in kwargs:
        if (named := kwargs.pop("device")) is None:
            return op(*args, **kwargs)
        return _create_on(resolve_device(named), op, args, kwargs)
    if flatiter in map(type, args):
        return op(*[arg.copy() if type(arg) is flatiter else arg for arg in args], **kwargs)

    if not (arrays := arrays_in((*args, *kwargs.values()))):
        if row.family is Family.VIEW and args and is_special(source := ax.asanyarray(args[0])):
            return op(source, *args[1:], **kwargs)  # a copy of the view would not be one
        return _create(current_device(), op, args, kwargs)
    if (result := _try_on_host(op, arrays, args, kwargs)) is not NotImplemented:
        return result
    return _try_with_scalars_moved(op, arrays, args, kwargs)


# Creation


def _from_dlpack(op: Op[..., Any], x: Any, /, *, device: Any = None, copy: Any = None) -> Any:
    if exchange.is_on_a_foreign_device(x) and device != CPU:
        x = exchange.adopt(x, device)
    if is_arrayx(x) and x.device != CPU:
        exported(x[None][:0], "DLPack export")  # refuses a derivative, and reads nothing
        return ax.asarray(x[...], device=device, copy=copy)
    if is_special(x):
        x = exported(x, "DLPack export")
    array = op.on_host(x, device=None if device is None else CPU, copy=copy)
    return array if device is None else ax.asarray(array, device=device, copy=copy)


def _create_on(device: str, op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    if arrays_in((*args, *kwargs.values())):
        return _moved(op(*args, **kwargs), device, op, kwargs)
    result = _create(device, op, args, kwargs)
    return _moved(result, device, op, kwargs)  # refuses the dtypes that stayed on the CPU


def _create(device: str, op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Run a call that has no arrayx operand. What only the CPU can hold stays there."""
    if op.reference is None:
        with default_device(device):
            return options.run_body(op, args, kwargs)
    if device == CPU:
        return op.on_host(*args, **kwargs)
    if op.row.creates:
        result = hooks.planning.try_planner(op, device, args, kwargs)
        if result is not NotImplemented:
            return result
    return map_leaves(
        lambda x: _moved(x, device, op, kwargs) if is_arrayx(x) and fits_a_device(x.dtype) else x,
        op.on_host(*args, **kwargs),
    )


def _moved(result: Any, device: str, op: Op[..., Any], kwargs: Keywords) -> Any:
    if kwargs.get("copy") is False and is_arrayx(result) and result.device != device:
        raise ValueError(f"{op.row.name} cannot move an array to {device} without a copy")
    return map_leaves(lambda part: part.to_device(device) if is_arrayx(part) else part, result)


def to_default_device(result: Any) -> Any:
    """Numbers made from text, dates or records are new arrays, and go where new arrays go."""
    device = current_device()

    def moved(value: Any) -> Any:
        is_new = is_arrayx(value) and value.device == CPU and fits_a_device(owner_of(value).dtype)
        return value.to_device(device) if is_new else value

    return result if device == CPU else map_leaves(moved, result)


# Device arrays beside values that are on the CPU


def is_field(value: Any) -> bool:
    """Whether it is a plain view of numbers, in memory that only the CPU can hold."""
    return (
        is_arrayx(value)
        and not fits_a_device(owner_of(value).dtype)
        and fits_a_device(value.dtype)
        and not is_special(value)
    )


def _try_with_fields(
    op: Op[..., Any], arrays: list[ndarray], args: Arguments, kwargs: Keywords
) -> Any:
    """A field cannot follow the default device, so it is uploaded as a NumPy array would be."""
    devices = {x.device for x in arrays} - {CPU}
    if not any(map(is_field, arrays)) or current_device() not in devices:
        return NotImplemented
    fields: dict[int, ndarray] = {}

    def seen(value: Any) -> Any:
        if not is_field(value):
            return value
        view = exported(value, op.row.name)
        fields[id(view)] = value
        return view

    result = map_call(op, seen, args, kwargs)
    return fields.get(id(result), result)


def _try_on_host(op: Op[..., Any], arrays: list[ndarray], args: Arguments, kwargs: Keywords) -> Any:
    """The result, or NotImplemented if this is no such call."""
    if not any(map(placement_of, arrays)):
        return NotImplemented
    if (result := _try_with_fields(op, arrays, args, kwargs)) is not NotImplemented:
        return result
    if _writes_to_numpy(op, args, kwargs):
        return _on_copies(op, args, kwargs)
    on_cpu = [array for array in arrays if placement_of(array) is None]
    if not on_cpu or innermost_level(arrays) or any(fits_a_device(x.dtype) for x in on_cpu):
        return NotImplemented
    device, *others = {array.device for array in arrays} - {CPU}
    if others:
        return NotImplemented
    announce_writes(op, args, kwargs)
    return fallback.run(op, device, args, kwargs, quietly=True)


def _try_with_scalars_moved(
    op: Op[..., Any], arrays: list[ndarray], args: Arguments, kwargs: Keywords
) -> Any:
    """The same for tracked or deferred numbers, which go to a device as plain ones do."""
    on_cpu = [array for array in arrays if placement_of(array) is None]
    if len(on_cpu) in (0, len(arrays)) or any(type(array) is not Scalar for array in on_cpu):
        return NotImplemented
    device = next(array.device for array in arrays if array.device != CPU)

    def moved(value: Any) -> Any:
        is_left = type(value) is Scalar and value.device == CPU
        return ax.transfer(value, device_name=device)[()] if is_left else value

    return map_call(op, moved, args, kwargs)


def _writes_to_numpy(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> bool:
    """A body would upload such a target, and write to the copy."""
    row = op.row
    is_certain = row.writes and row.writes_if is bool and op.reference is not None
    return bool(is_certain) and issubclass(
        type(row.bind(args, kwargs).get(row.writes)), numpy.ndarray
    )


def _on_copies(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    def seen(value: Any) -> Any:
        return exported(value, op.row.name) if is_special(value) else value

    return map_call(op.on_host, seen, args, kwargs)
