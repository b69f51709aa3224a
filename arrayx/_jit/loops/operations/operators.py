"""Python's operators, on whatever they are given."""

from __future__ import annotations

import ast
import functools
import operator
from typing import Any

import numpy

from ..context import joins, names
from ..context.inputs import constant
from ..context.state import State
from ..ir import BOOL, Value
from ..values import (
    ARRAYS,
    Abstract,
    Array,
    Constant,
    Masked,
    Mixed,
    Number,
    Object,
    Sequence,
    Unsupported,
    describe,
    size_of,
)
from . import arrays, broadcasting, containers, elements, numbers, products, requests, ufuncs
from .registry import checked, integer, is_none

_NAMES = dict(
    map(
        str.split,
        """Add add, Sub sub, Mult mul, Div truediv, FloorDiv floordiv, Mod mod, Pow pow, BitOr or,
        LShift lshift, RShift rshift, BitAnd and, BitXor xor, MatMult matmul""".split(","),
    )
)
BINARY = {getattr(ast, node): getattr(operator, f"__{name}__") for node, name in _NAMES.items()}
IN_PLACE = {getattr(ast, node): getattr(operator, f"__i{name}__") for node, name in _NAMES.items()}
UNARY = {ast.USub: operator.neg, ast.UAdd: operator.pos, ast.Invert: operator.invert}
_PLAIN = {IN_PLACE[node]: BINARY[node] for node in BINARY}
_ORDERS = {
    getattr(ast, node): getattr(operator, name)
    for node, name in zip(
        "Eq NotEq Lt LtE Gt GtE".split(), "eq ne lt le gt ge".split(), strict=True
    )
}


def one_type(c: State, value: Abstract) -> Abstract:
    """A variable that starts as None is taken to have been set, by the time it is used."""
    if isinstance(value, Mixed) and (none := next(filter(is_none, value.options), None)):
        value = names.without(c, value, none)
    if isinstance(value, Mixed):
        raise Unsupported(f"a value may be {describe(value)}")
    return value


def _is_pythons(value: Abstract) -> bool:
    """Whether it is a constant of Python's own, which an operator can be tried on now."""
    if isinstance(value, Constant):
        return type(value.value) is int
    return (
        isinstance(value, Number)
        and value.kinds[0] in (bool, int, float)
        and value.known is not None
    )


def _folded(c: State, function: Any, *operands: Abstract) -> Abstract:
    given = [x.value if isinstance(x, Constant) else x.known for x in operands]
    is_vast = function in (operator.pow, operator.lshift) and abs(given[-1]) > 1024
    try:
        return None if is_vast or max(map(abs, given)) > 1e300 else constant(c, function(*given))
    except (ArithmeticError, ValueError, TypeError) as error:
        raise Unsupported(str(error)) from None


def apply(c: State, function: Any, *operands: Abstract) -> Abstract:
    if all(map(_is_pythons, operands)) and (result := _folded(c, function, *operands)):
        return result
    first, last = operands[0], operands[-1]
    if any(isinstance(x, ARRAYS) for x in operands):
        return _of_arrays(c, function, operands)
    if (
        function is operator.add
        and isinstance(first, Sequence)
        and isinstance(last, Sequence)
        and first.kind is last.kind
        and first.kind in (tuple, list)
    ):
        return Sequence(first.items + last.items, first.kind)
    if function is operator.mul and isinstance(first, Sequence) and first.kind is list:
        first = arrays.settle(c, first)
        if all(isinstance(x, Number) for x in (*first.items, checked(c, last))):
            return containers.new_list(c, first, Number.of(integer(c, last), int))
    is_modulus = (
        function is operator.mod and _is_pythons(last) and getattr(first, "kinds", (int,)) == (int,)
    )
    if (
        function in numbers.UFUNCS
        and numbers.is_number(first)
        and (numbers.is_number(last) or is_modulus)
    ):
        try:
            return numbers.apply(c, function, *operands)
        except Unsupported:
            if all(
                isinstance(checked(c, x), Number) and not checked(c, x).kinds[1:] for x in operands
            ):
                return requests.call(c, Constant(function), list(operands), {}, c.truth(False))
            raise
    raise Unsupported(f"an operator on {' and '.join(map(describe, operands))} is not compiled")


def _of_arrays(c: State, function: Any, operands: tuple[Abstract, ...]) -> Abstract:
    given = ufuncs.as_operands(c, operands)
    try:
        if function is operator.matmul:
            return products.matmul(c, *given)
        name = numbers.UFUNCS[function]
        if name == "power" and broadcasting.dtype_of(given[0]) == BOOL:
            raise Unsupported("NumPy has its own rule for this")
        return ufuncs.apply(c, name, getattr(numpy, name), given)
    except Unsupported:
        given = [arrays.settle(c, x) for x in given]
        is_ours = functools.reduce(Value.__or__, [x.is_ours for x in given if isinstance(x, Array)])
        return requests.call(c, Constant(function), given, {}, is_ours)


def in_place(c: State, function: Any, old: Abstract, value: Abstract) -> Abstract:
    """The target's new value, which is `old` itself for an array that has been written to."""
    if isinstance(old, ARRAYS) and function is operator.imatmul:
        raise Unsupported("@= is not compiled")
    if isinstance(old, Sequence) and old.kind is list:
        raise Unsupported("it changes a new list")
    result = apply(c, _PLAIN[function], old, value)
    if not isinstance(old, ARRAYS):
        return result
    if (
        isinstance(result, Masked)
        and isinstance(old, Masked)
        and old.result is None
        and numpy.can_cast(result.whole.dtype, old.whole.dtype, "same_kind")
    ):
        return result
    return ufuncs.into(c, arrays.settle(c, old), result)


def truth(c: State, value: Abstract) -> Value:
    value = checked(c, value)
    match value:
        case Number(element):
            return elements.truth(element)
        case Mixed():
            arrays.settle_pending(c)
            return joins.by_cases(c, value, lambda x: Number.of(truth(c, x), bool)).element  # type: ignore[no-any-return]
        case Sequence(items):
            return c.truth(bool(items))
        case Constant(constant) if not isinstance(constant, numpy.dtype):
            return c.truth(bool(constant))
    if containers.is_a(value, list):
        return containers.length_of(c, value) > 0
    if not isinstance(value, ARRAYS):
        raise Unsupported(f"it tests {describe(value)}")
    array = arrays.settle(c, value)
    c.guard(size_of(array).equals(1))
    return elements.truth(arrays.load(c, array))


def _is(c: State, one: Abstract, other: Abstract) -> Value:
    if isinstance(one, Mixed):
        tests = [one.tag.equals(k) & _is(c, x, other) for k, x in enumerate(one.options)]
        return functools.reduce(Value.__or__, tests)
    if isinstance(other, Mixed):
        return _is(c, other, one)
    for x, y in (one, other), (other, one):
        if isinstance(x, Constant) and not isinstance(x.value, str | int | numpy.dtype):
            return c.truth(isinstance(y, Constant) and y.value is x.value)
        if isinstance(x, Number) and x.kinds == (bool,) and x.known is not None:
            if not isinstance(y := checked(c, y), Number):
                return c.truth(False)
            return y.tag.equals(x.tag) & truth(c, y).equals(x.element)  # type: ignore[arg-type]
    if isinstance(one, Object) and isinstance(other, Object):
        c.compared |= {one.holder, other.holder}
        return c.truth(one is other)
    raise Unsupported("`is` compares numbers or arrays")


def compare(c: State, op: ast.cmpop, left: Abstract, right: Abstract) -> Abstract:
    if isinstance(op, ast.Is | ast.IsNot):
        is_same = _is(c, arrays.settle(c, left), arrays.settle(c, right))
        return Number.of(is_same if isinstance(op, ast.Is) else ~is_same, bool)
    if isinstance(op, ast.In | ast.NotIn):
        found = _contains(c, arrays.settle(c, right), arrays.settle(c, left))
        return Number.of(found if isinstance(op, ast.In) else ~found, bool)
    function = _ORDERS[type(op)]
    if function in (operator.eq, operator.ne):
        if isinstance(left, Mixed) or isinstance(right, Mixed):
            arrays.settle_pending(c)
            mixed, other = (left, right) if isinstance(left, Mixed) else (right, left)
            return joins.by_cases(c, mixed, lambda x: arrays.settle(c, compare(c, op, x, other)))
        if (is_equal := _equal(c, checked(c, left), checked(c, right))) is not None:
            return Number.of(is_equal if function is operator.eq else ~is_equal, bool)
    return apply(c, function, one_type(c, left), one_type(c, right))


def _equal(c: State, one: Abstract, other: Abstract) -> Value | None:
    """For what are not both numbers or arrays."""
    if isinstance(one, Constant) and isinstance(other, Constant):
        try:
            return c.truth(bool(one.value == other.value))
        except TypeError:
            return None
    if isinstance(one, Sequence) and isinstance(other, Sequence):
        if (one.kind is list) != (other.kind is list) or len(one.items) != len(other.items):
            return c.truth(False)
        pairs = list(zip(one.items, other.items, strict=True))
        if all(isinstance(x, Number) and x.has_only("biu") for pair in pairs for x in pair):
            tests = [truth(c, apply(c, operator.eq, *pair)) for pair in pairs]
            return functools.reduce(Value.__and__, tests, c.truth(True))
    for x, y in (one, other), (other, one):
        is_word = isinstance(x, Constant) and (x.value is None or type(x.value) is str)
        if is_word and isinstance(y, Number) and y.kinds[-1] in (bool, int, float):
            return c.truth(False)
    return None


def _contains(c: State, items: Abstract, wanted: Abstract) -> Value:
    if containers.is_a(items, dict):
        return containers.has_key(c, items, wanted)
    is_plain = isinstance(items, Sequence) and all(
        isinstance(x, Constant)
        or (isinstance(x, Number) and x.known is not None and x.known == x.known)
        for x in items.items
    )
    if not is_plain or isinstance(wanted, ARRAYS):
        raise Unsupported("`in` is compiled only for a dictionary, or a tuple of constants")
    tests = [truth(c, compare(c, ast.Eq(), wanted, item)) for item in items.items]
    return functools.reduce(Value.__or__, tests, c.truth(False))
