"""Calls that mix device arrays with values that are on the CPU."""

from __future__ import annotations

from typing import Any

import numpy

from . import fallback
from ._native import (
    Op,
    Scalar,
    announce_writes,
    exported,
    innermost_level,
    is_arrayx,
    is_special,
    ndarray,
    owner_of,
    placement_of,
)
from .devices import CPU, current_device
from .nested import map_leaves
from .placement import fits_a_device
from .rows import ax


def to_default_device(result: Any) -> Any:
    """Numbers made from text, dates or records are new arrays, and go where new arrays go."""
    device = current_device()

    def moved(value: Any) -> Any:
        is_new = is_arrayx(value) and value.device == CPU and fits_a_device(owner_of(value).dtype)
        return value.to_device(device) if is_new else value

    return result if device == CPU else map_leaves(moved, result)


def is_field(value: Any) -> bool:
    """Whether it is a plain view of numbers, in memory that only the CPU can hold."""
    return (
        is_arrayx(value)
        and not fits_a_device(owner_of(value).dtype)
        and fits_a_device(value.dtype)
        and not is_special(value)
    )


def _try_with_fields(
    op: Op[..., Any], arrays: list[ndarray], args: tuple[Any, ...], kwargs: dict[str, Any]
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

    named = {name: map_leaves(seen, value) for name, value in kwargs.items()}
    result = op(*map_leaves(seen, args), **named)
    return fields.get(id(result), result)


def try_on_host(
    op: Op[..., Any], arrays: list[ndarray], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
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


def try_with_scalars_moved(
    op: Op[..., Any], arrays: list[ndarray], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The same for tracked or deferred numbers, which go to a device as plain ones do."""
    on_cpu = [array for array in arrays if placement_of(array) is None]
    if len(on_cpu) in (0, len(arrays)) or any(type(array) is not Scalar for array in on_cpu):
        return NotImplemented
    device = next(array.device for array in arrays if array.device != CPU)

    def moved(value: Any) -> Any:
        is_left = type(value) is Scalar and value.device == CPU
        return ax.transfer(value, device_name=device)[()] if is_left else value

    named = {name: map_leaves(moved, value) for name, value in kwargs.items()}
    return op(*map_leaves(moved, args), **named)


def _writes_to_numpy(op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    """A body would upload such a target, and write to the copy."""
    row = op.row
    is_certain = row.writes and row.writes_if is bool and op.reference is not None
    return bool(is_certain) and issubclass(
        type(row.bind(args, kwargs).get(row.writes)), numpy.ndarray
    )


def _on_copies(op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    def seen(value: Any) -> Any:
        return exported(value, op.row.name) if is_special(value) else value

    named = {name: map_leaves(seen, value) for name, value in kwargs.items()}
    return op.on_host(*map_leaves(seen, args), **named)
