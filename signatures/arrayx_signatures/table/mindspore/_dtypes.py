"""MindSpore's rules for the dtype of a result, which are not NumPy's."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from ...core.decompositions import kind_of
from ...core.rows import ax
from ..helpers import cast, is_narrow
from ._arguments import NUMBERS

DType = numpy.dtype[Any]
FLOAT32 = numpy.dtype(numpy.float32)

_CATEGORIES = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
_OF_NUMBERS = {bool: "?", int: "i8", float: "f4", complex: "c8"}


def category(dtype: DType) -> int:
    """0 for booleans, 1 for integers, 2 for floats and 3 for complex numbers."""
    return _CATEGORIES[kind_of(dtype)]


def _of_two(first: DType, second: DType) -> DType:
    low, high = sorted((first, second), key=category)
    if low == high or category(low) < min(2, category(high)):
        return high  # no integer widens a float
    common = numpy.promote_types(*[FLOAT32 if is_narrow(x) else x for x in (low, high)])
    if category(common) > category(high):
        raise TypeError(f"no dtype holds both {first} and {second}")
    return common


def common_dtype(*operands: Any) -> DType:
    """A Python number counts only if it is of a higher category than all the arrays."""
    arrays = [x.dtype for x in operands if type(x) not in NUMBERS]
    highest = max(map(category, arrays), default=-1)
    numbers = [numpy.dtype(_OF_NUMBERS[type(x)]) for x in operands if type(x) in NUMBERS]
    return functools.reduce(_of_two, arrays + [x for x in numbers if category(x) > highest])


def promoted(*operands: Any) -> list[Any]:
    """The operands as arrays, or NumPy scalars, of their common dtype."""
    dtype = common_dtype(*operands)
    return [number_as(dtype, x) if type(x) in NUMBERS else cast(x, dtype) for x in operands]


def number_as(dtype: DType, number: Any) -> Any:
    """A Python number as a scalar of `dtype`. Integers wrap around, as in a cast."""
    return numpy.asarray(number).astype(dtype)[()]


def floating(x: Any) -> Any:
    """Booleans and integers as float32, and anything else as it is."""
    return ax.asarray(x, FLOAT32) if category(x.dtype) < 2 else x
