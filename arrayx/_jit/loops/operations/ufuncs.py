"""NumPy's ufuncs, `where` and `clip`, on arrays and on single numbers."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core.kernel_ir import COMPARISONS

from ...instructions import DType
from ..context import joins
from ..context.state import State
from ..ir import BOOL
from ..values import (
    ARRAYS,
    NONE,
    PYTHONS,
    TAGS,
    Abstract,
    Array,
    Element,
    Expression,
    Masked,
    Number,
    Object,
    Sequence,
    Unsupported,
    converted,
    describe,
)
from . import arrays, assignment, broadcasting, creation, elements, numbers
from .registry import checked, is_none, lowers, supported


def as_operands(c: State, values: Any) -> list[Any]:
    operands = [
        creation.as_array(c, x) if isinstance(x, Sequence | Object) else checked(c, x)
        for x in values
    ]
    for operand in operands:
        if not isinstance(operand, (Number, *ARRAYS)):
            raise Unsupported(f"an operand is {describe(operand)}")
    return operands


def _typed(c: State, operands: list[Any], rule: Callable[..., Any]) -> Any:
    """What `rule` gives for their types. If a number's type matters, NumPy's is assumed."""
    choices = [x.kinds if isinstance(x, Number) else [broadcasting.dtype_of(x)] for x in operands]
    answers = [rule(*types) for types in itertools.product(*choices)]
    if any(answer != answers[-1] for answer in answers):
        for number in operands:
            if isinstance(number, Number):
                c.guard(number.tag.equals(TAGS[number.kinds[-1]]))
    return answers[-1]


def _promoted(c: State, operand: Any, dtype: DType) -> Any:
    if isinstance(operand, Number):
        return Number.of(numbers.as_operand(c, operand, dtype))
    return broadcasting.cast(c, operand, dtype)


def _finished(c: State, result: Expression | Masked) -> Abstract:
    return result if isinstance(result, Masked) else arrays.scalar_or_array(c, result)


def apply(c: State, name: str, ufunc: Any, values: Any) -> Abstract:
    operands = as_operands(c, values)
    if all(isinstance(x, Number) for x in operands):
        for k, number in enumerate(operands):
            if number.kinds[1:]:
                loops = {
                    numbers.loop_of(ufunc, *x)
                    for x in itertools.product(*[x.kinds for x in operands])
                }
                if len(loops) > 1:
                    return joins.by_cases(
                        c,
                        number,
                        lambda x, k=k: apply(
                            c, name, ufunc, [*operands[:k], x, *operands[k + 1 :]]
                        ),  # type: ignore[misc]
                    )
    stored = [
        x.element.dtype if isinstance(x, Number) else broadcasting.dtype_of(x) for x in operands
    ]
    if name in COMPARISONS and all(dtype.kind in "biu" for dtype in stored):
        operands, result = (
            [Number.of(x.element) if isinstance(x, Number) else x for x in operands],
            BOOL,
        )
    else:
        *dtypes, result = map(supported, _typed(c, operands, lambda *x: numbers.loop_of(ufunc, *x)))
        operands = [_promoted(c, x, dtype) for x, dtype in zip(operands, dtypes, strict=True)]
    is_single = all(
        not isinstance(x, Masked) and arrays.is_tiny(getattr(x, "shape", ())) for x in operands
    )
    node = c.frame.node

    def compute(*given: Element) -> Element:
        with c.at(node):
            return converted(elements.compute(c, name, list(given), is_single), result)

    if all(isinstance(x, Number) for x in operands):
        return Number.of(compute(*[x.element for x in operands]))
    return _finished(c, broadcasting.pointwise(c, compute, result, operands))


def into(c: State, out: Array, value: Abstract) -> Array:
    """Store a ufunc's result, as `out=` and the operators that work in place do."""
    if not numpy.can_cast(broadcasting.dtype_of(value), out.dtype, "same_kind"):
        raise Unsupported("the result cannot be cast to its target's dtype")
    if len((source := arrays.expression(c, value)).shape) > len(out.shape):
        raise Unsupported("the result has more axes than its target")
    assignment.assign(c, out, source)
    return out


def _result_type(*types: Any) -> DType:
    weak = [x(0) if any(x is y for y in PYTHONS) else x for x in types]
    return supported(numpy.result_type(*weak))


@lowers("where")
def _where(c: State, condition: Abstract, x: Abstract, y: Abstract, /) -> Abstract:
    condition, *choices = as_operands(c, [condition, x, y])
    dtype = _typed(c, choices, _result_type)
    operands = [_promoted(c, condition, BOOL), *[_promoted(c, each, dtype) for each in choices]]
    return broadcasting.pointwise(c, elements.chosen, dtype, operands)


@lowers("clip ndarray.clip")
def _clip(c: State, a: Abstract, a_min: Abstract = NONE, a_max: Abstract = NONE) -> Abstract:
    if is_none(a_min) and is_none(a_max):
        raise Unsupported("it has no bounds")
    if isinstance(a := checked(c, a), Number):
        a = creation.as_strong(c, a)
    bounds = {name: x for name, x in (("maximum", a_min), ("minimum", a_max)) if not is_none(x)}
    operands = as_operands(c, [a, *bounds.values()])
    dtype = _typed(c, operands, _result_type)
    a, *others = [_promoted(c, operand, dtype) for operand in operands]
    for name, bound in zip(bounds, others, strict=True):
        a = apply(c, name, getattr(numpy, name), [a, bound])
    return a


@lowers("round around ndarray.round")
def _round(c: State, a: Abstract) -> Abstract:
    if not (a.has_only("f") if isinstance(a, Number) else broadcasting.dtype_of(a).kind == "f"):
        raise Unsupported("it is not of floats")
    return apply(c, "rint", numpy.rint, [a])


@lowers("copyto")
def _copyto(c: State, dst: Abstract, src: Abstract) -> Abstract:
    if not (isinstance(dst, Array) and isinstance(src, ARRAYS)):
        raise Unsupported("it needs two arrays")
    arrays.settle_pending(c)
    into(c, dst, src)
    c.pin(NONE)
    return NONE


@lowers("ndarray.fill")
def _fill(c: State, a: Abstract, value: Abstract, /) -> Abstract:
    if not numbers.is_number(value):
        raise Unsupported("it needs a number")
    arrays.settle_pending(c)
    assignment.assign(c, arrays.settle(c, a), value)
    c.pin(NONE)
    return NONE
