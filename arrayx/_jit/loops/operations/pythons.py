"""Python's built-in functions, and `math`."""

from __future__ import annotations

import ast
import functools
import math
import operator
from typing import Any

import numpy

from arrayx_signatures.core._native import ndarray

from ..context import joins
from ..context.state import State
from ..ir import FLOAT, Value
from ..values import (
    ARRAYS,
    TAGS,
    Abstract,
    Array,
    Call,
    Complex,
    Constant,
    Number,
    Object,
    Sequence,
    Unsupported,
    converted,
    describe,
)
from . import arrays, containers, elements, operators, reductions
from .numbers import as_float, as_int
from .registry import LOWERINGS, checked, fixed, integer, lowers


@lowers("builtins.len")
def _len(c: State, value: Abstract, /) -> Number:
    return Number.of(containers.length_of(c, value), int)


@lowers("builtins.range")
def _range(c: State, *bounds: Abstract) -> Call:
    if not 1 <= len(bounds) <= 3:
        raise Unsupported("a range has one to three arguments")
    ends = [integer(c, bound) for bound in bounds]
    parts = [*([] if ends[1:] else [c.constant(0)]), *ends, c.constant(1)][:3]
    c.guard(~parts[2].equals(0))
    return Call(range, tuple(Number.of(part, int) for part in parts))


@lowers("builtins.slice")
def _slice(c: State, start: Abstract, stop: Abstract, step: Abstract = None, /) -> Call:
    return Call(slice, (start, stop, step or Constant(None)))


@lowers("builtins.tuple")
def _tuple(c: State, items: Abstract, /) -> Sequence:
    return Sequence(tuple(containers.unpacked(c, arrays.settle(c, items))))


@lowers("builtins.float")
def _float(c: State, x: Abstract, /) -> Number:
    if isinstance(x, Constant) and x.value in ("inf", "-inf", "nan"):
        return Number.of(c.constant(float(x.value), FLOAT), float)
    return Number.of(as_float(c, x), float)


@lowers("builtins.int")
def _int(c: State, x: Abstract, /) -> Number:
    return as_int(c, x)


@lowers("builtins.bool")
def _bool(c: State, x: Abstract, /) -> Number:
    return Number.of(operators.truth(c, x), bool)


@lowers("builtins.complex")
def _complex(c: State, real: Abstract, imag: Abstract = None, /) -> Number:
    if imag is None and isinstance(number := checked(c, real), Number):
        return Number.of(converted(number.element, numpy.dtype(complex)), complex)
    return Number.of(Complex(as_float(c, real), as_float(c, imag)), complex)


@lowers("builtins.abs")
def _abs(c: State, x: Abstract, /) -> Abstract:
    return operators.apply(c, operator.abs, x)


@lowers("builtins.pow")
def _pow(c: State, base: Abstract, exp: Abstract) -> Abstract:
    return operators.apply(c, operator.pow, base, exp)


@lowers("builtins.divmod")
def _divmod(c: State, x: Abstract, y: Abstract, /) -> Sequence:
    x, y = arrays.settle(c, x), arrays.settle(c, y)
    return Sequence(tuple(operators.apply(c, f, x, y) for f in (operator.floordiv, operator.mod)))


def _declare_rounding(name: str, op: str) -> None:
    @lowers(name)
    def rounded(c: State, x: Abstract, /) -> Number:
        number = checked(c, x)
        if isinstance(number, Number) and set(number.kinds) <= {bool, int}:
            return as_int(c, number)
        # NumPy's other scalars each have their own way, or none.
        if not (isinstance(number, Number) and set(number.kinds) <= {int, float, numpy.float64}):
            raise Unsupported(f"it rounds {describe(number)}")
        return as_int(c, Number.of(as_float(c, number).apply(op), float))


for _name, _op in (
    ("builtins.round", "rint"),
    *[(f"math.{x}", x) for x in ("floor", "ceil", "trunc")],
):
    _declare_rounding(_name, _op)


def _declare_extreme(name: str, beats: ast.cmpop) -> None:
    @lowers(f"builtins.{name}")
    def extreme(c: State, *values: Abstract) -> Number:
        if len(values) == 1 and isinstance(values[0], ARRAYS):
            array = arrays.expression(c, values[0])
            if len(array.shape) == 1 and array.dtype.kind != "c":
                best = reductions.reduced(c, f"{name}imum", array, (0,))
                c.guard(~best.element.is_nan())  # which Python's comparisons treat otherwise
                return best  # type: ignore[no-any-return]
        given: list[Number] = [
            checked(c, x) for x in (values if values[1:] else containers.unpacked(c, *values[:1]))
        ]
        if not (given and all(isinstance(x, Number) for x in given)):
            raise Unsupported("it compares what are not numbers")

        def better(best: Number, other: Number) -> Number:
            return joins.select(
                c, operators.truth(c, operators.compare(c, beats, other, best)), other, best
            )

        return functools.reduce(better, given)


_declare_extreme("max", ast.Gt())
_declare_extreme("min", ast.Lt())


@lowers("builtins.sum")
def _sum(c: State, items: Abstract, /) -> Abstract:
    if isinstance(items, ARRAYS):
        array = arrays.expression(c, items)
        if len(array.shape) != 1 or array.dtype not in (FLOAT, numpy.dtype(bool)):
            raise Unsupported("it adds up what is not a vector of float64")
        c.guard(array.shape[0] > 0)
        return LOWERINGS["sum"](c, array)
    if not isinstance(items, Sequence):
        raise Unsupported(f"it adds up {describe(items)}")
    add = functools.partial(operators.apply, c, operator.add)
    return functools.reduce(add, items.items, Number.of(c.constant(0), int))


@lowers("builtins.isinstance")
def _isinstance(c: State, value: Abstract, classes: Abstract, /) -> Number:
    wanted, value = fixed(classes), arrays.settle(c, value)
    try:
        if isinstance(value, Number):
            tests = [value.tag.equals(TAGS[x]) for x in value.kinds if isinstance(x(0), wanted)]
            return Number.of(functools.reduce(Value.__or__, tests, c.truth(False)), bool)
        if isinstance(value, Array):
            ours, plain = (isinstance(kind(0), wanted) for kind in (ndarray, numpy.ndarray))
            return Number.of(c.truth(plain).where(value.is_ours, ours), bool)
        if isinstance(value, Sequence):
            return Number.of(c.truth(issubclass(value.kind, wanted)), bool)
        if isinstance(value, Constant | Object):
            sample = value.value if isinstance(value, Constant) else value.sample
            if all(type(x) is type for x in (wanted if type(wanted) is tuple else [wanted])):
                return Number.of(c.truth(isinstance(sample, wanted)), bool)
    except TypeError as error:
        raise Unsupported(str(error)) from None
    raise Unsupported(f"it asks for the type of {describe(value)}")


# `math` raises where C gives an infinity or a NaN, so all of those are left to it.


def _finite(c: State, result: Value) -> Number:
    c.guard(elements.is_finite(result))
    return Number.of(result, float)


def _declare_math(name: str, count: int) -> None:
    @lowers(f"math.{name}")
    def function(c: State, *args: Abstract) -> Number:
        if len(args) != count:
            raise Unsupported("it has other arguments")
        return _finite(c, elements.libm(name, *[as_float(c, x) for x in args]))


for _name in """sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp expm1 exp2 log log1p
    log2 log10 cbrt erf erfc""".split():
    _declare_math(_name, 1)
for _name in "atan2", "pow", "fmod", "hypot":
    _declare_math(_name, 2)


@lowers("math.sqrt")
def _sqrt(c: State, x: Abstract, /) -> Number:
    c.guard(~((value := as_float(c, x)) < 0))
    return Number.of(value.apply("sqrt"), float)


def _declare_formula(name: str, kind: type, formula: Any) -> None:
    @lowers(f"math.{name}")
    def function(c: State, *args: Abstract) -> Number:
        if len(args) != formula.__code__.co_argcount:
            raise Unsupported("it has other arguments")
        return Number.of(formula(*[as_float(c, x) for x in args]), kind)


_declare_formula("fabs", float, lambda x: abs(x))
_declare_formula("copysign", float, lambda x, y: x.apply("copysign", y))
_declare_formula("radians", float, lambda x: x * (math.pi / 180))
_declare_formula("degrees", float, lambda x: x * (180 / math.pi))
_declare_formula("isnan", bool, lambda x: x.is_nan())
_declare_formula("isinf", bool, lambda x: abs(x).equals(math.inf))
_declare_formula("isfinite", bool, lambda x: abs(x) < math.inf)
