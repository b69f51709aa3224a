"""Shows a module's public names, and nothing else, to `dir`, `help` and `pickle`."""

from __future__ import annotations

import types
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


def claimed(value: T, module: str, name: str) -> T:
    """A function or class of a private module, renamed to `module.name`.

    A pickle holds that path, so it must be one that lasts.
    """
    if isinstance(value, type | types.FunctionType):
        home = value.__module__
        if home.startswith("arrayx_") or (home.startswith("arrayx.") and "._" in home):
            value.__module__, value.__qualname__, value.__name__ = module, name, name
    return value


def listing(namespace: dict[str, Any], public: Iterable[str]) -> list[str]:
    """What `dir` gives for the module with these globals."""
    return sorted({*public, *(name for name in namespace if name.startswith("__"))})


def publish(namespace: dict[str, Any], *result_types: str) -> None:
    """Make `__all__` the interface of the module with these globals.

    `result_types` are public too, but a star import leaves them out.
    """
    public = [*namespace["__all__"], *result_types]
    for name in public:
        claimed(namespace[name], namespace["__name__"], name)
    namespace["__dir__"] = lambda: listing(namespace, public)
