"""The standard has no scalars: every result is an array of its namespace."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from arrayx_signatures.core._native import call_as_standard

_GIVE_NO_ARRAYS = {"broadcast_shapes", "can_cast", "finfo", "iinfo", "isdtype", "result_type"}


def standard(function: Callable[..., Any], module: str, name: str) -> Callable[..., Any]:
    """`function` as `module.name`, with results that are arrays of the standard's namespace."""

    @functools.wraps(function, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return call_as_standard(function, args, kwargs)

    wrapper.__module__, wrapper.__qualname__, wrapper.__name__ = module, name, name
    return wrapper


def standardise(namespace: dict[str, Any]) -> None:
    """Wrap each public function of the module with these globals."""
    for name in set(namespace["__all__"]) - _GIVE_NO_ARRAYS:
        value = namespace[name]
        if callable(value) and not isinstance(value, type) and not name.startswith("_"):
            namespace[name] = standard(value, namespace["__name__"], name)
