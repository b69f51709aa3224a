"""Finding and replacing the arrays among a call's arguments or results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ._native import MAX_DIMS, is_arrayx

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


def leaves_in(values: Iterable[Any], depth: int = 0) -> Iterator[Any]:
    """Whatever is not a list or a tuple."""
    if depth > MAX_DIMS + 2:  # the arguments, and a list of arrays, may be around the deepest
        raise ValueError("a list is nested more deeply than an array can be, or contains itself")
    for value in values:
        if not is_arrayx(value) and isinstance(value, list | tuple):
            yield from leaves_in(value, depth + 1)
        else:
            yield value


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
