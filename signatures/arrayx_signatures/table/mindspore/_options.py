"""The types of parameters that are numbers, tuples of them, enums or dtypes."""

from __future__ import annotations

import contextlib
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy

from ...core.placement import fits_a_device
from ..helpers import constant
from ._arrays import NUMBERS, floats, is_array, ml_dtypes, one_element, reals

Converter = Callable[[str, Any], Any]


def scalar(name: str, value: Any) -> Any:
    """A Python number. An array of one element gives its value, unless it has a derivative."""
    if type(value) in NUMBERS:
        return value
    if is_array(value) and fits_a_device(value.dtype.newbyteorder("=")):
        try:
            return one_element(name, value).item()
        except TypeError as error:
            raise TypeError(f"{name} is a constant: {error}") from None
    raise TypeError(f"{name} must be a number, not {value!r:.60}")


def real(name: str, value: Any) -> Any:
    if type(number := scalar(name, value)) is complex:
        raise TypeError(f"{name} must be a real number, not {number}")
    return number


def integer(name: str, value: Any) -> int:
    if type(value) is int:
        return value
    with contextlib.suppress(TypeError):
        if type(value) is not bool:
            return operator.index(value)
    raise TypeError(f"{name} must be an integer, not {value!r:.60}")


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | numpy.bool):
        raise TypeError(f"{name} must be True or False, not {value!r:.60}")
    return bool(value)


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a string, not {value!r:.60}")
    return value


def dtype(name: str, value: Any) -> numpy.dtype[Any]:
    """What `numpy.dtype` takes. Python's `float` is float32, as in MindSpore."""
    if isinstance(value, str) and value == "bfloat16":
        value = ml_dtypes.bfloat16  # NumPy knows the name only once that is imported
    with contextlib.suppress(TypeError, ValueError):
        if value is not None:
            found = numpy.dtype(numpy.float32 if value is float else value)
            if fits_a_device(found):
                return found
    raise TypeError(f"{name} must be a numeric dtype, not {value!r:.60}")


@dataclass(frozen=True)
class OneOf:
    """An enum. MindSpore ignores the case of its names."""

    choices: tuple[Any, ...]

    def __call__(self, name: str, value: Any) -> Any:
        if isinstance(value, str | int | numpy.integer):
            for choice in self.choices:
                if str(choice).lower() == value.lower() if type(value) is str else choice == value:
                    return choice
        listed = ", ".join(map(repr, self.choices))
        raise ValueError(f"{name} must be one of {listed}, not {value!r:.60}")


def _index_dtype(name: str, dtype: Any) -> Any:
    if dtype not in (numpy.int32, numpy.int64):
        raise TypeError(f"{name} must be int32 or int64, not {dtype}")
    return dtype


def _is_wanted(name: str, value: Any) -> bool:
    return flag(name, value) if isinstance(value, bool) else integer(name, value) != 0


@dataclass(frozen=True)
class Within:
    """Requires a number from `low` to `high`, other than the end that it `excludes`."""

    low: float
    high: float = math.inf
    excludes: float | None = None

    def __call__(self, name: str, number: Any) -> Any:
        if self.low <= number <= self.high and number != self.excludes:
            return number
        words = f"{'above' if self.low == self.excludes else 'at least'} {self.low}"
        if self.high < math.inf:
            words += f" and {'below' if self.high == self.excludes else 'at most'} {self.high}"
        raise ValueError(f"{name} must be {words}, not {number}")


@dataclass(frozen=True)
class Each:
    """A tuple of numbers, from a sequence or a vector. A single one gives a tuple of one."""

    convert: Converter

    def __call__(self, name: str, value: Any) -> tuple[Any, ...]:
        if is_array(value):
            value = constant(value).tolist()
        items = value if isinstance(value, tuple | list | range) else (value,)
        return tuple(self.convert(f"each of {name}", item) for item in items)


@dataclass(frozen=True)
class Length:
    """Requires a tuple of this length. If `repeats`, a single number stands for them all."""

    length: int
    repeats: bool = True

    def __call__(self, name: str, items: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(items) == 1 and self.repeats:
            return items * self.length
        if len(items) != self.length:
            raise ValueError(f"{name} must have {self.length} elements, not {items}")
        return items


Scalar = Annotated[Any, scalar]
Real = Annotated[Any, real]
Whole = Annotated[Scalar, integer]
"""An integer, or an array of just one, as `Generator` gives."""
Count = Annotated[int, Within(0)]
Fraction = Annotated[float, Within(0, 1)]
PositiveFraction = Annotated[float, Within(0, 1, excludes=0)]
DecayRate = Annotated[float, Within(0, 1, excludes=1)]

Ints = Annotated[Any, Each(integer)]
Numbers = Annotated[Any, Each(real)]
Counts = Annotated[Ints, Each(Within(0))]
PositiveCounts = Annotated[Ints, Each(Within(1))]
OutputMask = Annotated[Any, Each(_is_wanted)]

DType = Annotated[Any, dtype]
FloatDType = Annotated[DType, floats]
RealDType = Annotated[DType, reals]
IndexDType = Annotated[DType, _index_dtype]

DataFormat = Literal["NCHW", "NHWC"]
Reduction = Literal["none", "mean", "sum"]
