"""Giving a result NumPy's scalars in place of those that were deferred."""

from __future__ import annotations

from typing import Any

from arrayx_grad.values import released
from arrayx_signatures.core import trees
from arrayx_signatures.core._native import Scalar, ndarray


def with_numpy_scalars(result: Any) -> Any:
    """Lists and dictionaries are changed in place, as the caller may hold them already."""
    try:
        if Scalar not in map(type, trees.leaves(result)):
            return result
    except ValueError:  # it contains itself
        pass
    try:
        return _converted(result, {})
    except RecursionError:
        return result


def _converted(value: Any, seen: dict[int, tuple[Any, Any]]) -> Any:
    """`seen` holds each original too, so that its id stays its own."""
    if type(value) is Scalar or type(value) is ndarray:
        return released(value)
    if id(value) in seen:
        return seen[id(value)][1]
    seen[id(value)] = value, value
    if type(value) is list or isinstance(value, dict):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (new := _converted(item, seen)) is not item:
                value[key] = new
        return value
    children, structure = trees.flatten(value, lambda part: part is not value)
    converted = [_converted(child, seen) for child in children]
    if any(new is not child for new, child in zip(converted, children, strict=True)):
        seen[id(value)] = value, structure.unflatten(converted)
    return seen[id(value)][1]
