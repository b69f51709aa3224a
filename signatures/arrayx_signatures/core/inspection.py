"""Rows that only look at special arrays: at their layout, their address, or their values."""

from __future__ import annotations

from typing import Any

from ._native import Op, Scalar, exported, is_arrayx, layout_of, values_of
from .nested import Arguments, Keywords, map_call
from .placement import located
from .rows import Reads


def run(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Run a row through which no derivative can flow."""
    if op.row.reads is Reads.ADDRESSES:
        return _compare_addresses(op, *args, **kwargs)
    look = layout_of if op.row.reads is Reads.LAYOUT else values_of

    def seen(value: Any) -> Any:
        if not is_arrayx(value):
            return value
        return look(value)[()] if type(value) is Scalar else look(value)

    return map_call(op.on_host, seen, args, kwargs)


def _compare_addresses(op: Op[..., Any], a: Any, b: Any, /, *args: Any, **kwargs: Any) -> bool:
    (one_space, one), (other_space, other) = (
        located(x) if is_arrayx(x) else (None, x) for x in (a, b)
    )
    if any(type(x) is Scalar for x in (a, b)):
        return False
    return one_space == other_space and op.reference(one, other, *args, **kwargs)


def run_on_values(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Run a host row on tracked arrays, which refuse to be read if a derivative would be lost."""
    if op.row.is_adapted and not op.draws:
        return op.reference(*args, **kwargs)  # NumPy's Python code may never need to convert them

    def seen(value: Any) -> Any:
        return exported(value, op.row.name) if is_arrayx(value) else value

    return map_call(op.on_host, seen, args, kwargs)
