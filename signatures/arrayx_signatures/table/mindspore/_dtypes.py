"""MindSpore's rules for the dtype of a result, which are not NumPy's."""

from __future__ import annotations

import cmath
import functools
from typing import Any

import numpy

from ...core.decompositions import kind_of
from ...core.rows import ax
from ...core.specs import is_narrow
from ..helpers import at_least_single, cast
from ._arrays import NUMBERS

FLOAT32 = numpy.dtype(numpy.float32)

_CATEGORIES = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_OF_NUMBERS = {bool: "?", int: "i8", float: "f4", complex: "c8"}


def category(dtype: numpy.dtype[Any]) -> int:
    """0 for booleans, 1 for integers, 2 for floats and 3 for complex numbers."""
    return _CATEGORIES[kind_of(dtype)]


def _of_two(first: numpy.dtype[Any], second: numpy.dtype[Any]) -> numpy.dtype[Any]:
    low, high = sorted((first, second), key=category)
    if low == high or category(low) < min(2, category(high)):
        return high  # no integer widens a float
    common = numpy.promote_types(*[FLOAT32 if is_narrow(x) else x for x in (low, high)])
    if category(common) > category(high):
        raise TypeError(f"no dtype holds both {first} and {second}")
    return common


def common_dtype(*operands: Any) -> numpy.dtype[Any]:
    """A Python number counts only if it is of a higher category than all the arrays."""
    arrays = [x.dtype for x in operands if type(x) not in NUMBERS]
    highest = max(map(category, arrays), default=-1)
    numbers = [numpy.dtype(_OF_NUMBERS[type(x)]) for x in operands if type(x) in NUMBERS]
    return functools.reduce(_of_two, arrays + [x for x in numbers if category(x) > highest])


def promoted(*operands: Any) -> list[Any]:
    """The operands as arrays, or NumPy scalars, of their common dtype."""
    dtype = common_dtype(*operands)
    return [as_dtype(dtype, x) for x in operands]


def as_dtype(dtype: numpy.dtype[Any], operand: Any) -> Any:
    return number_as(dtype, operand) if type(operand) in NUMBERS else cast(operand, dtype)


def number_as(dtype: numpy.dtype[Any], number: Any) -> Any:
    """A Python number as a scalar of `dtype`. Integers wrap around, as in a cast."""
    if category(dtype) == 1 and not cmath.isfinite(number):
        raise ValueError(f"{dtype} cannot hold {number}")
    return numpy.asarray(number).astype(dtype)[()]


def check_in_range(**operands: Any) -> None:
    """Refuse a Python integer that would wrap around. Only sums and products can take that."""
    dtype = common_dtype(*operands.values())
    for name, x in operands.items():
        if type(x) is int and category(dtype) == 1 and int(number_as(dtype, x)) != x:
            raise OverflowError(f"{name} is {x}, which {dtype} cannot hold")


def floating(x: Any) -> Any:
    """Booleans and integers as float32, and anything else as it is."""
    return ax.asarray(x, FLOAT32) if category(x.dtype) < 2 else x


def widened(x: Any) -> Any:
    """`floating`, in at least single precision."""
    return at_least_single(floating(x))
