"""Runs NumPy's own Python code on tracked arrays, with the table's rows in place of its names.

Such code fails only where it converts its arguments. Code that also branches on a value being
zero would drop that value's derivative, so only what is listed here runs this way.
"""

from __future__ import annotations

import re
import types
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core._native import ndarray, row_for
from arrayx_signatures.core.interop.foreign import adapt

_masked = lazy.Module("arrayx_signatures.core.interop.duck_arrays.masked_functions")
_SAFE = re.compile(
    r"""arrayx\.lib\.scimath\.\w+
    | arrayx\.polynomial\.\w+\.(
        [a-z]+(val|vander|grid)([23n]d)? | [a-z]+(der|weight|valfromroots) | map(domain|parms)
    )""",
    re.VERBOSE,
)
_namespaces: dict[str, dict[str, Any]] = {}


def body_for(function: Any, module: str, name: str) -> Callable[..., Any] | None:
    if f"{module}.".startswith("arrayx.ma.") and (twin := _masked.twins().get(id(function))):
        on_host = adapt(function, module, name)  # for a device array
        return lambda *args, **kwargs: (twin if _masked.is_tracked(args, kwargs) else on_host)(
            *args, **kwargs
        )
    return rebound(function) if _SAFE.fullmatch(f"{module}.{name}") else None


def rebound(function: Any) -> Callable[..., Any]:
    """`function`, seeing rows wherever it, or a helper of its own, would see NumPy's functions."""

    def body(*args: Any, **kwargs: Any) -> Any:
        return _with_rows(getattr(function, "_implementation", function))(*args, **kwargs)

    return body


def _with_rows(function: types.FunctionType) -> types.FunctionType:
    module = function.__globals__["__name__"]
    if module not in _namespaces:
        _namespaces[module] = {
            name: _translated(value, module) for name, value in list(function.__globals__.items())
        }
    twin = types.FunctionType(
        function.__code__, _namespaces[module], None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    return twin


def _translated(value: Any, module: str) -> Any:
    if isinstance(value, types.ModuleType):
        return _Module(value) if value.__name__.partition(".")[0] == "numpy" else value
    if value is numpy.ndarray:
        return ndarray
    if callable(value) and (op := row_for(value)):
        return op
    is_helper = isinstance(value, types.FunctionType) and value.__globals__["__name__"] == module
    return rebound(value) if is_helper else value


class _Module:
    def __init__(self, source: types.ModuleType) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        value = _translated(getattr(self._source, name), self._source.__name__)
        return vars(self).setdefault(name, value)
