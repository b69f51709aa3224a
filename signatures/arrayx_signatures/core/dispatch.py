"""The calls that leave the hot path: tracked operands, devices and composite bodies."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from . import fallback, on_device
from ._native import Op, is_arrayx, layout_of, ndarray, registered_ops, values_of
from .devices import CPU, current_device, resolve_device
from .nested import arrays_in, map_leaves
from .rows import Kind, Reads
from .storage import fits_a_device
from .transforms import innermost_level


def dispatch(op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    row = op.row
    if row.reads is not Reads.NUMBERS:
        return _inspect(op, args, kwargs)
    if row.takes_device and "device" in kwargs:
        if (named := kwargs.pop("device")) is None:
            return op(*args, **kwargs)
        return _create_on(resolve_device(named), op, args, kwargs)

    arrays = list(arrays_in((*args, *kwargs.values())))
    level = innermost_level(arrays)
    device = _common_device(row.name, arrays)
    if not arrays and op.reference is not None:
        return _place(op.on_host(*args, **kwargs), current_device())
    if row.kind is Kind.COMPOSITE and (level or device != CPU or op.always_dispatch):
        return row.declaration(*args, **kwargs)
    if level is None and device == CPU:
        return op.on_host(*args, **kwargs)

    if row.method:
        op = registered_ops()[row.name]
    if level is not None:
        if row.kind is not Kind.PRIMITIVE:
            raise TypeError(
                f"{row.name} cannot take a value that carries a derivative; "
                "call stop_gradient on it first"
            )
        return level.process(op, args, kwargs)
    result = on_device.run(op, device, args, kwargs)
    return fallback.run(op, device, args, kwargs) if result is NotImplemented else result


def _common_device(name: str, arrays: list[ndarray]) -> str:
    found = {array.device for array in arrays}
    if len(found) > 1:
        raise ValueError(
            f"{name} got arrays on different devices ({', '.join(sorted(found))}); "
            "move them to one with to_device"
        )
    return found.pop() if found else CPU


def _inspect(op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    look = layout_of if op.row.reads is Reads.LAYOUT else values_of

    def seen(value: Any) -> Any:
        return look(value) if is_arrayx(value) else value

    named = {name: map_leaves(seen, value) for name, value in kwargs.items()}
    return op.on_host(*map_leaves(seen, args), **named)


def _create_on(device: str, op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    has_arrays = any(True for _ in arrays_in((*args, *kwargs.values())))
    result = (op if has_arrays else op.on_host)(*args, **kwargs)
    if kwargs.get("copy") is False and is_arrayx(result) and result.device != device:
        raise ValueError(f"{op.row.name} cannot move an array to {device} without a copy")
    return map_leaves(lambda part: part.to_device(device) if is_arrayx(part) else part, result)


def _place(result: Any, device: str) -> Any:
    """Move new arrays to the default device, except those that only the CPU can hold."""

    def move(part: Any) -> Any:
        return part.to_device(device) if is_arrayx(part) and fits_a_device(part.dtype) else part

    return result if device == CPU else map_leaves(move, result)


@contextlib.contextmanager
def forced_bodies() -> Iterator[None]:
    """For tests: run composites' bodies on plain arrays too, in place of NumPy's functions."""
    candidates = (*registered_ops().values(), *vars(ndarray).values())
    ops = [op for op in candidates if isinstance(op, Op) and op.row.kind is Kind.COMPOSITE]
    before = [op.always_dispatch for op in ops]
    for op in ops:
        op.always_dispatch = True
    try:
        yield
    finally:
        for op, always in zip(ops, before, strict=True):
            op.always_dispatch = always
