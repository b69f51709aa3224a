"""Calls that mix device arrays with memory that cannot go to the device."""

from __future__ import annotations

from typing import Any

import numpy

from . import fallback
from ._native import (
    Op,
    announce_writes,
    exported,
    innermost_level,
    is_special,
    ndarray,
    placement_of,
)
from .devices import CPU
from .nested import map_leaves
from .placement import fits_a_device


def try_on_host(
    op: Op[..., Any], arrays: list[ndarray], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The result, or NotImplemented if this is no such call."""
    if not any(map(placement_of, arrays)):
        return NotImplemented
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
