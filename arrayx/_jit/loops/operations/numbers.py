"""Operators on single numbers, Python's and NumPy's.

The type of a result is found by trying the operator on one number of each type. Whatever Python
would raise for, or NumPy warn of, is a check, and so is left to them.
"""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core.kernel_ir import COMPARISONS

from ...instructions import DType
from ..context import joins
from ..context.state import State
from ..context.storage import is_exact_as_float, is_within
from ..ir import BOOL, FLOAT, INT, UINT, Value, limits
from ..values import (
    PYTHONS,
    TAGS,
    Abstract,
    Complex,
    Element,
    Number,
    Unsupported,
    Wrapped,
    converted,
)
from . import elements, integers
from .registry import checked, supported

Operator = Callable[..., Any]

UFUNCS: dict[Operator, str] = {
    getattr(operator, ours): name
    for ours, name in map(
        str.split,
        """add add, sub subtract, mul multiply, truediv divide, floordiv floor_divide,
        mod remainder, pow power, lshift left_shift, rshift right_shift, and_ bitwise_and,
        or_ bitwise_or, xor bitwise_xor, neg negative, pos positive, invert invert, abs absolute,
        eq equal, ne not_equal, lt less, le less_equal, gt greater, ge greater_equal""".split(","),
    )
}


class Plan(NamedTuple):
    kind: type
    dtype: DType | None
    """That the operands are cast to. None if they are integers, to be compared as they are."""


@functools.cache
def _plan(function: Operator, *kinds: type) -> Plan:
    name, dtypes = UFUNCS[function], list(map(numpy.dtype, kinds))
    try:
        with numpy.errstate(all="ignore"):
            kind = type(function(*[each(1) for each in kinds]))
    except TypeError as error:
        raise Unsupported(str(error)) from None
    if kind not in TAGS:
        raise Unsupported(f"{kind.__name__} is not compiled")
    if name in COMPARISONS and all(dtype.kind in "biu" for dtype in dtypes):
        return Plan(kind, None)
    if kind in PYTHONS:
        is_logic = kind is bool and name not in COMPARISONS
        return Plan(kind, BOOL if is_logic else numpy.result_type(INT, numpy.dtype(kind), *dtypes))
    return Plan(kind, supported(loop_of(getattr(numpy, name), *kinds)[0]))


@functools.cache
def loop_of(ufunc: numpy.ufunc, *types: Any) -> tuple[DType, ...]:
    """Python's own numbers give way to NumPy's, as they do in NumPy."""
    weak = [x if any(x is y for y in PYTHONS[1:]) else numpy.dtype(x) for x in types]
    try:
        return ufunc.resolve_dtypes((*weak, *[None] * ufunc.nout))
    except TypeError as error:
        raise Unsupported(str(error)) from None


def as_operand(c: State, number: Number, dtype: DType) -> Element:
    """In the dtype of a loop that it was promoted to, which a Python integer may not fit."""
    if dtype.kind in "iu" and isinstance(number.element, Value):
        c.guard(is_within(number.element, *limits(dtype)))
    return converted(number.element, dtype)


def apply(c: State, function: Operator, *operands: Abstract) -> Abstract:
    name = UFUNCS[function]
    if (result := integers.of_pythons(c, name, operands)) is not None:
        return result
    if not all(map(is_number, operands)):
        raise Unsupported("an integer has more than 64 bits")
    numbers: list[Number] = [checked(c, x) for x in operands]
    plans = {
        kinds: _plan(function, *kinds) for kinds in itertools.product(*[x.kinds for x in numbers])
    }
    if len({str(plan.dtype) for plan in plans.values()}) > 1:
        split = next(k for k, number in enumerate(numbers) if number.kinds[1:])

        def for_case(case: Number) -> Abstract:
            return checked(c, apply(c, function, *numbers[:split], case, *numbers[split + 1 :]))

        return joins.by_cases(c, numbers[split], for_case)
    results = sorted({plan.kind for plan in plans.values()}, key=TAGS.__getitem__)
    element = _compute(c, name, numbers, next(iter(plans.values())).dtype, results[0] in PYTHONS)
    tag = c.constant(TAGS[results[-1]])
    for kinds, plan in plans.items():
        if plan.kind is not results[-1]:
            tests = [x.tag.equals(TAGS[kind]) for x, kind in zip(numbers, kinds, strict=True)]
            tag = tag.where(functools.reduce(operator.and_, tests), TAGS[plan.kind])
    return Number(converted(element, numpy.dtype(results[-1])), tuple(results), tag)


def _compute(
    c: State, name: str, numbers: list[Any], dtype: DType | None, is_python: bool
) -> Element:
    """If the result may be Python's own, the checks are Python's, which are the stricter."""
    if dtype is None:
        return elements.compare_integers(name, *[x.element for x in numbers])
    for number in numbers if is_python and dtype.kind in "fc" else ():
        # Python compares and divides integers exactly.
        is_exact = name in COMPARISONS or (
            name == "divide" and all(x.element.dtype.kind != "f" for x in numbers)
        )
        if is_exact and number.element.dtype.kind in "iu":
            c.guard(is_exact_as_float(number.element))
    operands: list[Any] = [as_operand(c, number, dtype) for number in numbers]
    x, y = operands[0], operands[-1]

    def require(condition: Value, *errors: str) -> None:
        c.guard(condition) if is_python else c.warn_unless(condition, *errors)

    if name in ("divide", "floor_divide", "remainder") and (is_python or dtype.kind in "fc"):
        require(elements.truth(y), "divide", "invalid")
    if dtype.kind in "iu":
        if name == "power":
            return integers.power(c, x, y, is_python)
        if is_python and name.endswith("shift"):
            c.guard(y >= 0)
        if (fits := integers.fits(name, x, y, is_python)) is not None:
            require(fits, "over")
    if dtype.kind == "f" and name == "power" and y.known == 0.5:
        if is_python:
            c.guard(x >= 0)
        root = abs(x.apply("sqrt")).where(x.equals(-numpy.inf), numpy.inf)
        return elements.derived(root, "sqrt", x)  # type: ignore[no-any-return]
    result = elements.compute(c, name, operands, is_single=True)
    if (
        is_python
        and dtype.kind in "fc"
        and (name == "power" or (name, dtype.kind) == ("absolute", "c"))
    ):
        c.guard(elements.is_finite(result))
    return result


def as_float(c: State, value: Abstract) -> Value:
    """As `float` gives it."""
    number = checked(c, value)
    if not isinstance(number, Number) or isinstance(number.element, Complex):
        raise Unsupported("a real number is needed")
    return number.element.cast(FLOAT)


def as_int(c: State, value: Abstract) -> Number:
    """As `int` gives it."""
    number = checked(c, value)
    if isinstance(number, Number) and number.element.dtype.kind in "biu":
        return Number.of(
            converted(number.element, UINT if number.element.dtype == UINT else INT), int
        )
    return Number.of(elements.cast(c, as_float(c, number), INT), int)


def is_number(value: Abstract) -> bool:
    return isinstance(value, Number | Wrapped)
