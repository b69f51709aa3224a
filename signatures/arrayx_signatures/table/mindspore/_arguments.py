"""The types of the operators' parameters. Each checks and converts its argument.

A *converter* takes a parameter's name and an argument, and returns what the body is to see. An
annotation lists them, as in `Annotated[Floats, Rank(3, 4)]`. `int`, `float`, `bool`, `str`,
`Literal` and `| None` need none.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import operator
import types
import typing
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import ml_dtypes
import numpy

from ...core._native import is_arrayx, ndarray
from ...core.decompositions import kind_of
from ...core.interop.duck_arrays import is_duck
from ...core.placement import fits_a_device
from ...core.rows import ax
from ..helpers import constant

Converter = Callable[[str, Any], Any]

REQUIRED: Any = inspect.Parameter.empty
"""The default of a parameter that has none, but follows one that does."""

BFLOAT16 = numpy.dtype(ml_dtypes.bfloat16)
NUMBERS = (bool, int, float, complex)


def is_array(value: Any) -> bool:
    """Whether it is an array or a scalar, of arrayx's or NumPy's."""
    return is_arrayx(value) or isinstance(value, numpy.ndarray | numpy.generic)


# Arrays


def tensor(name: str, value: Any) -> Any:
    """An array of numbers. Python's floats become float32, as in `mindspore.Tensor`."""
    if is_arrayx(value):
        array = value
    elif is_duck(value) or value is None:
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    else:
        try:
            array = ax.asarray(value)
        except ValueError as error:
            raise ValueError(f"{name} is not an array: {error}") from None
        if array.dtype == float and _is_pythons(value):
            array = array.astype(numpy.float32)
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if not fits_a_device(array.dtype):
        raise TypeError(f"{name} must hold numbers, not {array.dtype}")
    return array


def _is_pythons(value: Any) -> bool:
    return all(map(_is_pythons, value)) if type(value) in (list, tuple) else type(value) in NUMBERS


def tensor_or_number(name: str, value: Any) -> Any:
    """A Python number stays one, since it does not widen the other operand."""
    return value if type(value) in NUMBERS else tensor(name, value)


def target(name: str, value: Any) -> Any:
    """An array that is to be written, so that no copy of it will do."""
    if not (type(value) is ndarray or isinstance(value, numpy.ndarray)) or is_duck(value):
        raise TypeError(f"{name} is written, so must be an array, not {type(value).__name__}")
    if not value.flags.writeable:
        raise ValueError(f"{name} is written, but is read-only")
    array = tensor(name, value)
    if array is not value and (array.dtype != value.dtype or array.device != value.device):
        raise ValueError(f"{name} is written, so must be on {array.device} in native byte order")
    return array


@dataclass(frozen=True)
class Kinds:
    """Requires one of NumPy's kinds of dtype, among which bfloat16 is floating."""

    kinds: str
    words: str

    def __call__(self, name: str, value: Any) -> Any:
        dtype = numpy.dtype(type(value)) if type(value) in NUMBERS else value.dtype
        if kind_of(dtype) not in self.kinds:
            raise TypeError(f"{name} must hold {self.words}, not {dtype}")
        return value


floats = Kinds("f", "floating-point numbers")
inexact = Kinds("fc", "floating-point or complex numbers")
reals = Kinds("biuf", "real numbers")
integers = Kinds("iu", "integers")
bits = Kinds("biu", "integers or booleans")
booleans = Kinds("b", "booleans")


class Rank:
    """Requires one of these numbers of axes, or else `least` or more."""

    def __init__(self, *ranks: int, least: int | None = None) -> None:
        self.ranks, self.least = ranks, least

    def __call__(self, name: str, array: Any) -> Any:
        if array.ndim in self.ranks or (self.least is not None and array.ndim >= self.least):
            return array
        wanted = " or ".join(map(str, self.ranks)) or f"at least {self.least}"
        raise ValueError(f"{name} must have rank {wanted}, but has shape {array.shape}")


Tensor = Annotated[Any, tensor]
Operand = Annotated[Any, tensor_or_number]
Target = Annotated[Any, target]
Floats = Annotated[Tensor, floats]
Inexact = Annotated[Tensor, inexact]
Reals = Annotated[Tensor, reals]
Integers = Annotated[Tensor, integers]
Bits = Annotated[Tensor, bits]
Booleans = Annotated[Tensor, booleans]


# Numbers and options


def scalar(name: str, value: Any) -> Any:
    """A Python number. An array of one element gives its value, unless it has a derivative."""
    if type(value) in NUMBERS:
        return value
    if is_array(value) and fits_a_device(value.dtype):
        if value.size != 1:
            raise ValueError(f"{name} must be one number, but has shape {value.shape}")
        try:
            return value.item()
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


def tensors(name: str, value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list):
        raise TypeError(f"{name} must be a tuple or list of arrays, not {type(value).__name__}")
    return tuple(tensor(f"{name}[{place}]", item) for place, item in enumerate(value))


Scalar = Annotated[Any, scalar]
Real = Annotated[Any, real]
DType = Annotated[Any, dtype]
Ints = Annotated[Any, Each(integer)]
Numbers = Annotated[Any, Each(real)]
Tensors = Annotated[Any, tensors]
Reduction = Literal["none", "mean", "sum"]


# Reading an annotation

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
