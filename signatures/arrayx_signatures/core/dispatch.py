"""The calls that leave the hot path: tracked operands, devices and composite bodies."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from . import fallback, lowering, on_device
from ._native import (
    Op,
    Scalar,
    exported,
    flatiter,
    innermost_level,
    is_arrayx,
    layout_of,
    ndarray,
    registered_ops,
    ufunc,
    values_of,
)
from .devices import CPU, current_device, default_device, resolve_device
from .foreign import row_for_special_function
from .nested import arrays_in, map_leaves
from .placement import fits_a_device
from .rows import Family, Kind, Reads

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


def dispatch(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    row = op.row
    if row.reads is not Reads.NUMBERS:
        return _inspect(op, args, kwargs)
    if row.takes_device and "device" in kwargs:
        if (named := kwargs.pop("device")) is None:
            return op(*args, **kwargs)
        return _create_on(resolve_device(named), op, args, kwargs)

    args = tuple(arg.copy() if type(arg) is flatiter else arg for arg in args)
    arrays = list(arrays_in((*args, *kwargs.values())))
    if not arrays and op.reference is not None:
        return _place(op.on_host(*args, **kwargs), current_device())
    level, device = innermost_level(arrays), _common_device(row.name, arrays)
    if row.kind is Kind.COMPOSITE and (level or device != CPU or op.always_dispatch):
        # What the body creates belongs with its operands.
        with default_device(device if arrays else current_device()):
            return lowering.run_body(op, args, kwargs)
    if level is None and device == CPU:
        return op.on_host(*args, **kwargs)

    if row.family is Family.VIEW:
        return lowering.run_view(op, device, args, kwargs)
    if type(op) is ufunc:
        if row.kind is Kind.ROUTINE and (known := row_for_special_function(op.reference)):
            return known(*args, **kwargs)
        if not lowering.is_bare_call(op, args, kwargs):
            with default_device(device):
                return lowering.run_ufunc(op, args, kwargs)
    if level is not None:
        if row.is_canonical:
            return level.process(op, args, kwargs)
        return (
            _run_on_host(op, args, kwargs)
            if row.kind is Kind.HOST
            else level.run_whole(op, args, kwargs)
        )
    return (
        on_device.run(op, device, args, kwargs)
        if row.kind is Kind.PRIMITIVE
        else fallback.run(op, device, args, kwargs)
    )


def _common_device(name: str, arrays: list[ndarray]) -> str:
    found = {array.device for array in arrays}
    if len(found) > 1:
        raise ValueError(
            f"{name} got arrays on different devices ({', '.join(sorted(found))}); "
            "move them to one with to_device"
        )
    return found.pop() if found else CPU


def _run_on_host(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Run a host row on tracked arrays, which refuse to be read if a derivative would be lost."""
    if op.row.name not in registered_ops() and not op.draws:
        return op.reference(*args, **kwargs)  # NumPy's Python code may never need to convert them

    def seen(value: Any) -> Any:
        return exported(value, op.row.name) if is_arrayx(value) else value

    named = {name: map_leaves(seen, value) for name, value in kwargs.items()}
    return op.on_host(*map_leaves(seen, args), **named)


def _inspect(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    look = layout_of if op.row.reads is Reads.LAYOUT else values_of

    def seen(value: Any) -> Any:
        if not is_arrayx(value):
            return value
        return look(value)[()] if type(value) is Scalar else look(value)

    named = {name: map_leaves(seen, value) for name, value in kwargs.items()}
    return op.on_host(*map_leaves(seen, args), **named)


def _create_on(device: str, op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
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
def forced_bodies(*names: str) -> Iterator[None]:
    """For tests: run these composites' bodies on plain arrays too, in place of NumPy's code."""
    ops = [registered_ops()[name] for name in names]
    before = [op.always_dispatch for op in ops]
    for op in ops:
        op.always_dispatch = True
    try:
        yield
    finally:
        for op, always in zip(ops, before, strict=True):
            op.always_dispatch = always
