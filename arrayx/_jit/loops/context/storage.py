"""The dtype that holds a number of any of several types exactly."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy

from ...instructions import DType
from ..ir import FLOAT, INT, UINT, Value, limits
from ..values import Complex, Element, Number, converted, parts_of, real_dtype


class Mismatch(Exception):
    """A value does not suit what was assumed at the head of a loop."""


def _common(dtypes: Iterable[DType]) -> DType:
    first, *others = every = set(dtypes)
    if not others:
        return first
    if all(dtype.kind in "biu" for dtype in every):
        return UINT if UINT in every else INT
    return numpy.result_type(*every)


def storage_of_kinds(kinds: Iterable[type]) -> DType:
    return _common(map(numpy.dtype, kinds))


def _holds_constant(element: Element, dtype: DType) -> bool:
    """So that `s = 0.0` does not widen a sum of float32."""
    number, real = parts_of(element)[0].known, real_dtype(dtype)
    if number is None or isinstance(element, Complex):
        return False
    if real.kind != "f":
        return element.dtype.kind != "f" and limits(real)[0] <= number <= limits(real)[1]
    with numpy.errstate(all="ignore"):
        return math.isnan(number) or float(real.type(number)) == number


def common_storage(numbers: Iterable[Number]) -> DType:
    elements = [number.element for number in numbers]
    varying = [x for x in elements if parts_of(x)[0].known is None] or elements
    dtype = _common(x.dtype for x in varying)
    return _common([dtype, *[x.dtype for x in elements if not _holds_constant(x, dtype)]])


def is_within(value: Value, low: int, high: int) -> Value:
    least, most = limits(value.dtype)
    return (value >= max(low, least)) & (value <= min(high, most))


def is_exact_as_float(value: Value, dtype: DType = FLOAT) -> Value:
    largest = 2 << numpy.finfo(dtype).nmant
    return is_within(value, -largest, largest)


def stored_as(element: Element, dtype: DType, require: Callable[[Value], None]) -> Element:
    """The same number. `require` is given what must hold for that."""
    if element.dtype != dtype and not _holds_constant(element, dtype):
        if _common([element.dtype, dtype]) != dtype:
            raise Mismatch
        if isinstance(element, Value) and element.dtype.kind in "iu":
            is_whole = dtype.kind in "iu"
            require(
                is_within(element, *limits(dtype))
                if is_whole
                else is_exact_as_float(element, dtype)
            )
    return converted(element, dtype)
