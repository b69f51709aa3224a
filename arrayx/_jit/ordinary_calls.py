"""Which calls of NumPy's composites may run their bodies in place of NumPy's own code.

A body agrees with NumPy on ordinary arguments. NumPy knows best what the others mean, and which
are errors, so those calls run eagerly.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core.decompositions import kind_of

from .support import is_deferrable

Check = Callable[[Any], bool]
_BOOL = numpy.dtype(bool)


def _is_integer(value: Any) -> bool:
    return type(value) is int or issubclass(type(value), numpy.integer)


def _is_axes(value: Any) -> bool:
    return all(map(_is_integer, value)) if type(value) is tuple else _is_integer(value)


def _is_flag(value: Any) -> bool:
    return type(value) is bool


def _is_dtype(value: Any) -> bool:
    try:
        return value is not None and is_deferrable(numpy.dtype(value))
    except (TypeError, ValueError):
        return False


def _is_float_dtype(value: Any) -> bool:
    return _is_dtype(value) and kind_of(numpy.dtype(value)) == "f"


_CHECKS: dict[str, Check] = {
    "axis": _is_axes,
    "keepdims": _is_flag,
    "copy": lambda value: value is None or _is_flag(value),
    "dtype": _is_dtype,
    "order": lambda value: type(value) is str and value in ("C", "F", "K"),
    "casting": lambda value: type(value) is str and value in ("safe", "same_kind", "unsafe"),
    "initial": lambda value: issubclass(type(value), int | float | numpy.integer | numpy.floating),
    "where": lambda value: value is True or getattr(value, "dtype", None) == _BOOL,
    "mean": lambda value: _is_float_dtype(getattr(value, "dtype", None)),
}
_STATISTICS = ("mean", "var", "std")
_CONVERSIONS = ("array", "asarray", "asanyarray", "ascontiguousarray")


class _Parameter(NamedTuple):
    position: int
    name: str
    default: Any
    check: Check


@functools.cache
def _parameters(declaration: Callable[..., Any]) -> tuple[frozenset[str], list[_Parameter]]:
    """The names of them all, and those that are checked."""
    checks = _CHECKS | ({"dtype": _is_float_dtype} if declaration.__name__ in _STATISTICS else {})
    parameters = inspect.signature(declaration).parameters
    return frozenset(parameters), [
        _Parameter(sys.maxsize if p.kind is p.KEYWORD_ONLY else k, name, p.default, checks[name])
        for k, (name, p) in enumerate(parameters.items())
        if name in checks
    ]


def is_ordinary(
    declaration: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any], device: str
) -> bool:
    """Whether each option is either its default, or of the kind that the body is written for."""
    names, checked = _parameters(declaration)
    if not (args and names.issuperset(kwargs)):
        return False
    for position, name, default, check in checked:
        value = args[position] if position < len(args) else kwargs.get(name, default)
        if value is default:
            continue
        # NumPy checks the range of the numbers in a list, and not that of an array's elements.
        if name == "dtype" and declaration.__name__ in _CONVERSIONS:
            check = _is_float_dtype if type(args[0]) in (list, tuple) else check
        if not check(value) or (name == "dtype" and not is_deferrable(numpy.dtype(value), device)):
            return False
    return True
