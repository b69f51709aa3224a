"""Reading a parameter's annotation, which says how to check and convert its argument.

A *converter* takes a parameter's name and an argument, and returns what the body is to see. An
annotation lists them, as in `Annotated[Floats, Rank(3, 4)]`. `int`, `float`, `bool`, `str`,
`Literal` and `| None` need none. The common ones are in `_arrays` and `_options`.
"""

from __future__ import annotations

import functools
import inspect
import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ._options import Converter, OneOf, flag, integer, real, text

REQUIRED: Any = inspect.Parameter.empty
"""The default of a parameter that has none, but follows one that does."""


_PLAIN: dict[Any, Sequence[Converter]] = {
    int: [integer],
    float: [real, lambda name, number: float(number)],
    bool: [flag],
    str: [text],
    Any: [],
}


@dataclass(frozen=True)
class Parameter:
    converters: tuple[Converter, ...]
    is_optional: bool = False

    def convert(self, name: str, value: Any) -> Any:
        if value is None and self.is_optional:
            return None
        for convert in self.converters:
            value = convert(name, value)
        return value


@functools.cache
def parameter_for(annotation: Any) -> Parameter:
    origin, parts = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (typing.Union, types.UnionType):
        (inner,) = set(parts) - {types.NoneType}
        return Parameter(parameter_for(inner).converters, is_optional=True)
    if origin is Annotated:
        return Parameter((*parameter_for(parts[0]).converters, *parts[1:]))
    return Parameter((OneOf(parts),) if origin is Literal else tuple(_PLAIN[annotation]))
