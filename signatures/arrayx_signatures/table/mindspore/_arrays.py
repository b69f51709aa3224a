"""The types of parameters that are arrays. `_annotations` says how they check and convert."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any

import numpy

from ... import lazy
from ...core._native import is_arrayx, ndarray
from ...core.decompositions import kind_of
from ...core.interop.duck_arrays import is_duck
from ...core.placement import fits_a_device
from ...core.rows import ax
from ..helpers import constant

ml_dtypes = lazy.Module("ml_dtypes")  # it takes longer to import than all the operators
NUMBERS = (bool, int, float, complex)


def is_array(value: Any) -> bool:
    """Whether it is an array or a scalar, of arrayx's or NumPy's."""
    return is_arrayx(value) or isinstance(value, numpy.ndarray | numpy.generic)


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
        is_scalar = is_array(value) and not is_duck(value)
        kind = "a scalar, which `asarray` converts" if is_scalar else type(value).__name__
        raise TypeError(f"{name} is written, so must be an array, not {kind}")
    if not value.flags.writeable:
        raise ValueError(f"{name} is written, but is read-only")
    array = tensor(name, value)
    if array.dtype != value.dtype:
        raise ValueError(f"{name} is written, so must be in native byte order")
    if array.device != value.device:
        raise ValueError(f"{name} is written, so must be on {array.device}")
    return array


def sequence(name: str, value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple | list):
        raise TypeError(f"{name} must be a tuple or list of arrays, not {type(value).__name__}")
    return tuple(value)


def tensors(name: str, value: Any) -> tuple[Any, ...]:
    return tuple(tensor(f"{name}[{place}]", x) for place, x in enumerate(sequence(name, value)))


def targets(name: str, value: Any) -> tuple[Any, ...]:
    return tuple(target(f"{name}[{place}]", x) for place, x in enumerate(sequence(name, value)))


def one_element(name: str, array: Any) -> Any:
    if array.size != 1:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}")
    return array


def single(name: str, value: Any) -> Any:
    """An array of one element as a 0-d array. A Python number stays one."""
    return value if type(value) in NUMBERS else one_element(name, value).reshape(())


def _on_host(name: str, x: Any) -> Any:
    return numpy.asarray(constant(x)).astype(numpy.intp)


@dataclass(frozen=True)
class Kinds:
    """Requires one of NumPy's kinds, of an array, a number or a dtype. bfloat16 is floating."""

    kinds: str
    words: str

    def __call__(self, name: str, value: Any) -> Any:
        dtype = numpy.dtype(
            type(value) if type(value) in NUMBERS else getattr(value, "dtype", value)
        )
        if kind_of(dtype) not in self.kinds:
            raise TypeError(f"{name} must hold {self.words}, not {dtype}")
        return value


floats = Kinds("f", "floating-point numbers")
inexact = Kinds("fc", "floating-point or complex numbers")
reals = Kinds("biuf", "real numbers")
addable = Kinds("iufc", "numbers other than booleans")
ordered = Kinds("iuf", "integers or floating-point numbers")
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
Tensors = Annotated[Any, tensors]
Operand = Annotated[Any, tensor_or_number]
Single = Annotated[Operand, single]

Floats = Annotated[Tensor, floats]
Inexact = Annotated[Tensor, inexact]
Reals = Annotated[Tensor, reals]
Ordered = Annotated[Tensor, ordered]
Integers = Annotated[Tensor, integers]
Bits = Annotated[Tensor, bits]
Booleans = Annotated[Tensor, booleans]
RealOperand = Annotated[Operand, reals]
Places = Annotated[Integers, _on_host]
"""Lengths, slots and tables, which decide the shape of the work, and so are read on the host."""

Target = Annotated[Any, target]
Targets = Annotated[Any, targets]
FloatTarget = Annotated[Target, floats]
RealTarget = Annotated[Target, reals]

WithAxes = Annotated[Tensor, Rank(least=1)]
Vector = Annotated[Tensor, Rank(1)]
Matrix = Annotated[Tensor, Rank(2)]
Matrices = Annotated[Tensor, Rank(least=2)]
Features = Annotated[Floats, Rank(least=1)]
FloatMatrix = Annotated[Floats, Rank(2)]
