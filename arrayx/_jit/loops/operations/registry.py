"""The lowerings, and their help with arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy

from ...instructions import DType
from ..context.state import State
from ..ir import INT, UINT, Value
from ..values import (
    DTYPES,
    NONE,
    Abstract,
    Constant,
    Index,
    Number,
    Sequence,
    Unsupported,
    Wrapped,
    describe,
)

F = TypeVar("F", bound=Callable[..., Abstract])

LOWERINGS: dict[str, Callable[..., Abstract]] = {}
"""By a row's name, or one such as "math.sin". Each takes the state, then the arguments."""


def lowers(names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        LOWERINGS.update(dict.fromkeys(names.split(), function))
        return function

    return register


def is_none(value: Abstract) -> bool:
    return isinstance(value, Constant) and value.value is None


def fixed(value: Abstract) -> Any:
    """The Python value of an argument that must be known when compiling."""
    if isinstance(value, Sequence):
        return tuple(map(fixed, value.items))
    if isinstance(value, Constant):
        return value.value
    if isinstance(value, Number) and value.known is not None:
        return value.known
    raise Unsupported("an option varies")


def checked(c: State, value: Abstract) -> Abstract:
    """It, with no check left to make if it is a Python integer."""
    if type(value) is not Wrapped:
        return value
    for condition in value.conditions:
        c.guard(condition)
    bits = value.bits
    return Number.of(
        c.term("same", INT, bits).within(0, bits.high) if value.is_natural else bits, int
    )


def integer(c: State, value: Abstract) -> Value:
    """As `operator.index` gives it."""
    value = checked(c, value)
    if not (isinstance(value, Number) and isinstance(element := value.element, Value)):
        raise Unsupported(f"{describe(value)} is not an integer")
    whole = [kind for kind in value.kinds if numpy.dtype(kind).kind in "iu"]
    if not whole:
        raise Unsupported(f"{describe(value)} is not an integer")
    for kind in set(value.kinds) - set(whole):
        c.guard(~value.tag.equals(Number.of(element, kind).tag))
    if element.dtype == UINT:
        c.guard(element.cast(INT) >= 0)
    return element.cast(INT)


def lengths(c: State, shape: Abstract) -> Index:
    return tuple(integer(c, x) for x in (shape.items if isinstance(shape, Sequence) else [shape]))


def dtype_of(value: Abstract, default: Any) -> DType:
    if is_none(value):
        value = Constant(default)
    try:
        dtype: DType = numpy.dtype(fixed(value))
    except TypeError as error:
        raise Unsupported(str(error)) from None
    return supported(dtype)


def supported(dtype: DType) -> DType:
    if dtype not in DTYPES or numpy.dtype(dtype.str).type is not dtype.type or dtype.metadata:
        raise Unsupported(f"{dtype} is not compiled")
    return dtype


def axes_of(axis: Abstract, ndim: int) -> tuple[int, ...]:
    if axis is NONE or is_none(axis):
        return tuple(range(ndim))
    given = fixed(axis)
    axes = given if type(given) is tuple else (given,)
    if not all(type(x) is int and -ndim <= x < ndim for x in axes):
        raise Unsupported("an axis is out of range")
    if len({x % ndim for x in axes}) < len(axes):
        raise Unsupported("an axis is repeated")
    return tuple(x % ndim for x in axes)


def axis_of(axis: Abstract, ndim: int) -> int:
    if not isinstance(axis, Number):
        raise Unsupported("one axis is needed")
    return axes_of(axis, ndim)[0]
