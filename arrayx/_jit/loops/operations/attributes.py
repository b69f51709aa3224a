"""The attributes of arrays and numbers, and the functions that only ask about them."""

from __future__ import annotations

import numpy

from arrayx_signatures.core._native import ufunc

from ..context import joins
from ..context.inputs import constant
from ..context.state import State
from ..values import (
    ARRAYS,
    Abstract,
    Complex,
    Constant,
    Method,
    Number,
    Sequence,
    Unsupported,
    converted,
    describe,
    real_dtype,
    size_of,
)
from . import (
    arrays,
    creation,
    shaping,
)
from .registry import checked, lowers

_NUMBER_METHODS = "conjugate conj item copy astype bit_length bit_count is_integer".split()


def attribute(c: State, owner: Abstract, name: str) -> Abstract:
    owner = checked(c, owner)
    if isinstance(owner, Number):
        return _of_number(c, owner, name)
    if (
        isinstance(owner, Constant)
        and isinstance(owner.value, numpy.dtype | numpy.ufunc | ufunc)
        and hasattr(owner.value, name)
    ):
        found = getattr(owner.value, name)
        return Method(owner, name) if callable(found) and name != "type" else constant(c, found)
    if not isinstance(owner, ARRAYS) or not hasattr(numpy.ndarray, name):
        raise Unsupported(f"the attribute {name} of {describe(owner)} is not compiled")
    if callable(getattr(numpy.ndarray, name)):
        return Method(owner, name)
    array = arrays.settle(c, owner)
    match name:
        case "shape":
            return Sequence(tuple(Number.of(length, int) for length in array.shape))
        case "size":
            return Number.of(size_of(array), int)
        case "ndim":
            return constant(c, len(array.shape))
        case "dtype":
            return Constant(array.dtype)
        case "T":
            return shaping.transpose(c, array)
        case "real" if array.dtype.kind != "c":
            return array
        case "real" | "imag" if array.dtype.kind == "c":
            dtype = real_dtype(array.dtype)
            offset = array.offset + dtype.itemsize * (name == "imag")
            return array.view(
                array.shape, array.strides, dtype=dtype, offset=offset, order=array.order
            )
    raise Unsupported(f"the attribute {name} of an array is not compiled")


def _of_number(c: State, number: Number, name: str) -> Abstract:
    if not all(hasattr(kind, name) for kind in number.kinds):
        raise Unsupported(f"{describe(number)} has no attribute {name}")
    if name in _NUMBER_METHODS:
        return Method(number, name)
    if name in ("size", "ndim", "shape", "dtype") and not number.kinds[1:]:
        return constant(c, getattr(number.kinds[0](0), name))
    if name not in ("real", "imag"):
        raise Unsupported(f"the attribute {name} of a number is not compiled")
    if number.kinds[1:]:
        arrays.settle_pending(c)
        return joins.by_cases(c, number, lambda case: _of_number(c, case, name))
    kind, element = type(getattr(number.kinds[0](0), name)), number.element
    if isinstance(element, Complex):
        return Number.of(getattr(element, name), kind)
    part = element if name == "real" else element.like(0)
    return Number.of(converted(part, numpy.dtype(int)) if number.kinds == (bool,) else part, kind)


@lowers("real")
def _real(c: State, val: Abstract) -> Abstract:
    return attribute(c, val, "real")


@lowers("imag")
def _imag(c: State, val: Abstract) -> Abstract:
    return attribute(c, val, "imag")


@lowers("shape")
def _shape(c: State, a: Abstract) -> Abstract:
    return attribute(c, creation.as_array(c, a), "shape")


@lowers("isscalar")
def _isscalar(c: State, element: Abstract) -> Abstract:
    if not isinstance(checked(c, element), (Number, Sequence, *ARRAYS)):
        raise Unsupported(f"it asks about {describe(element)}")
    return constant(c, isinstance(checked(c, element), Number))


@lowers("ndim")
def _ndim(c: State, a: Abstract) -> Abstract:
    return constant(c, len(creation.as_array(c, a).shape))


@lowers("ndarray.item")
def item(c: State, a: Abstract) -> Abstract:
    array = creation.in_memory(c, a)
    c.guard(size_of(array).equals(1))
    kind = type(array.dtype.type(0).item())
    is_kept = array.dtype == numpy.uint64
    return Number.of(
        converted(arrays.load(c, array), array.dtype if is_kept else numpy.dtype(kind)), kind
    )


@lowers("size")
def _size(c: State, a: Abstract) -> Abstract:
    return attribute(c, creation.as_array(c, a), "size")
