"""Replacing the arrays among a call's arguments or results. `_native.arrays_in` finds them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply `function` to whatever is not a list or a tuple, and keep those containers."""
    if not isinstance(value, list | tuple):
        return function(value)
    items = [map_leaves(function, item) for item in value]
    if isinstance(value, list):
        return items
    return value._make(items) if hasattr(value, "_make") else tuple(items)


def map_call(
    function: Callable[..., Any], change: Callable[[Any], Any], args: Arguments, kwargs: Keywords
) -> Any:
    """Call `function` with `change` applied to each leaf of the arguments."""
    named = {name: map_leaves(change, value) for name, value in kwargs.items()}
    return function(*map_leaves(change, args), **named)
