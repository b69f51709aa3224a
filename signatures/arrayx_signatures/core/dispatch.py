"""The calls that leave the hot path: tracked operands, devices and composite bodies."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Iterator
from typing import Any

from . import exchange, fallback, lowering, mixed
from ._native import (
    Op,
    Scalar,
    announce_writes,
    exported,
    flatiter,
    has_cuda_interface,
    innermost_level,
    is_arrayx,
    is_special,
    layout_of,
    ndarray,
    registered_ops,
    ufunc,
    values_of,
)
from .devices import CPU, current_device, default_device, resolve_device
from .foreign import row_for_special_function
from .nested import arrays_in, map_leaves
from .placement import fits_a_device, located
from .rows import Family, Kind, Reads, ax

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


@functools.cache
def _on_device() -> Any:
    """Loaded on first use, so that programs on the CPU start sooner."""
    return importlib.import_module(f"{__package__}.on_device")


def dispatch(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    row = op.row
    if row.reads is not Reads.NUMBERS:
        return _inspect(op, args, kwargs)
    if row.name == "from_dlpack":
        return _from_dlpack(op, *args, **kwargs)
    if row.takes_device and args and has_cuda_interface(args[0]):
        return op(exchange.adopt(args[0]), *args[1:], **kwargs)
    if is_arrayx(kwargs.get("like")):
        like = kwargs.pop("like")
        with default_device(like.device):
            return op(*args, **kwargs)
    if row.takes_device and "device" in kwargs:
        if (named := kwargs.pop("device")) is None:
            return op(*args, **kwargs)
        return _create_on(resolve_device(named), op, args, kwargs)

    args = tuple(arg.copy() if type(arg) is flatiter else arg for arg in args)
    arrays = list(arrays_in((*args, *kwargs.values())))
    if not arrays and op.reference is not None:
        if row.family is Family.VIEW and args and is_special(source := ax.asanyarray(args[0])):
            return op(source, *args[1:], **kwargs)  # a copy of the view would not be one
        return _create(current_device(), op, args, kwargs)
    if (result := mixed.try_on_host(op, arrays, args, kwargs)) is not NotImplemented:
        return result
    if (result := mixed.try_with_scalars_moved(op, arrays, args, kwargs)) is not NotImplemented:
        return result
    level, device = innermost_level(arrays), _common_device(row.name, arrays)
    if row.kind is Kind.COMPOSITE and (level or device != CPU or op.always_dispatch):
        # What the body creates belongs with its operands.
        with default_device(device if arrays else current_device()):
            if device == CPU:
                return lowering.run_body(op, args, kwargs)
            return _run_composite_on(device, op, args, kwargs, is_tracked=level is not None)
    if level is None and device == CPU:
        return op.on_host(*args, **kwargs)

    if row.family is Family.VIEW:
        return lowering.run_view(op, device, args, kwargs)
    if type(op) is ufunc:
        if row.kind is Kind.ROUTINE and (known := row_for_special_function(op.reference)):
            return known(*args, **kwargs)
        if not lowering.is_bare_call(op, args, kwargs):
            if level is None and (target := _written_directly(op, args, kwargs)) is not None:
                return target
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
    if row.kind is Kind.PRIMITIVE:
        return _on_device().run(op, device, args, kwargs)
    announce_writes(op, args, kwargs)
    with default_device(device):
        return _on_device().run(op, device, args, kwargs)


def _run_composite_on(
    device: str, op: Op[..., Any], args: Arguments, kwargs: Keywords, is_tracked: bool
) -> Any:
    token = fallback.called_row.set(fallback.called_row.get() or op.row.name)
    try:
        if not (is_tracked or op.always_dispatch):
            result = _on_device().try_planner(op, device, args, kwargs)
            if result is not NotImplemented:
                return result
        return lowering.run_body(op, args, kwargs)
    finally:
        fallback.called_row.reset(token)


def _written_directly(op: ufunc, args: Arguments, kwargs: Keywords) -> ndarray | None:
    """The `out` of an untracked call on a device, if it could be written with no temporary."""
    out = kwargs.get("out")
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if len(kwargs) != 1 or type(target) is not ndarray or not lowering.is_bare_call(op, args, {}):
        return None
    announce_writes(op, args, kwargs)
    return target if _on_device().run_into(op, args, target) else None


def _common_device(name: str, arrays: list[ndarray]) -> str:
    found = {array.device for array in arrays}
    if len(found) > 1:
        name = "an assignment" if name in ("store", "setitem") else name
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
    if op.row.reads is Reads.ADDRESSES:
        return _compare_addresses(op, *args, **kwargs)
    look = layout_of if op.row.reads is Reads.LAYOUT else values_of

    def seen(value: Any) -> Any:
        if not is_arrayx(value):
            return value
        return look(value)[()] if type(value) is Scalar else look(value)

    named = {name: map_leaves(seen, value) for name, value in kwargs.items()}
    return op.on_host(*map_leaves(seen, args), **named)


def _compare_addresses(op: Op[..., Any], a: Any, b: Any, /, *args: Any, **kwargs: Any) -> bool:
    (one_space, one), (other_space, other) = (
        located(x) if is_arrayx(x) else (None, x) for x in (a, b)
    )
    if any(type(x) is Scalar for x in (a, b)):
        return False
    return one_space == other_space and op.reference(one, other, *args, **kwargs)


def _from_dlpack(op: Op[..., Any], x: Any, /, *, device: Any = None, copy: Any = None) -> Any:
    if exchange.is_on_a_foreign_device(x) and device != CPU:
        x = exchange.adopt(x, device)
    if is_arrayx(x) and x.device != CPU:
        exported(x[None][:0], "DLPack export")  # refuses a derivative, and reads nothing
        return ax.asarray(x[...], device=device, copy=copy)
    array = op.on_host(x, device=None if device is None else CPU, copy=copy)
    return array if device is None else ax.asarray(array, device=device, copy=copy)


def _create_on(device: str, op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    if any(True for _ in arrays_in((*args, *kwargs.values()))):
        return _moved(op(*args, **kwargs), device, op, kwargs)
    result = _create(device, op, args, kwargs)
    return _moved(result, device, op, kwargs)  # refuses the dtypes that stayed on the CPU


def _create(device: str, op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Run a call that has no arrayx operand. What only the CPU can hold stays there."""
    if op.reference is None:
        with default_device(device):
            return lowering.run_body(op, args, kwargs)
    if device == CPU:
        return op.on_host(*args, **kwargs)
    if op.row.name in _MADE_ON_DEVICE:
        result = _on_device().try_planner(op, device, args, kwargs)
        if result is not NotImplemented:
            return result
    return map_leaves(
        lambda x: _moved(x, device, op, kwargs) if is_arrayx(x) and fits_a_device(x.dtype) else x,
        op.on_host(*args, **kwargs),
    )


_MADE_ON_DEVICE = ("empty", "zeros", "ones", "full", "arange", "eye", "identity", "tri")


def _moved(result: Any, device: str, op: Op[..., Any], kwargs: Keywords) -> Any:
    if kwargs.get("copy") is False and is_arrayx(result) and result.device != device:
        raise ValueError(f"{op.row.name} cannot move an array to {device} without a copy")
    return map_leaves(lambda part: part.to_device(device) if is_arrayx(part) else part, result)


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
