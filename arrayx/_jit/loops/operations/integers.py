"""Python's integers in 64 bits. Where one would need more, Python takes over."""

from __future__ import annotations

from typing import Any

from ..context.state import State
from ..ir import INT, UINT, Value, limits
from ..values import Abstract, Constant, Number, Wrapped
from . import elements
from .registry import checked

_MODULAR = "add subtract multiply negative invert left_shift bitwise_and bitwise_or bitwise_xor"
"""The low bits of their results depend on the low bits of their operands alone."""


def _is_pythons(value: Abstract) -> bool:
    return type(value) is Wrapped or (isinstance(value, Number) and value.kinds == (int,))


def _wrapped(value: Any) -> Wrapped:
    if type(value) is Wrapped:
        return value
    bits = value.element.cast(INT)
    return Wrapped(
        bits, (bits >= 0,) if value.element.dtype == UINT else (), value.element.low >= 0
    )


def _is_natural(value: Abstract) -> bool:
    return isinstance(value, Number) and value.element.low >= 0  # type: ignore[union-attr]


def _natural(bits: Value, most: int) -> Number:
    return Number.of(bits if most <= limits(INT)[1] else bits.cast(UINT), int)


def fits(name: str, x: Value, y: Value, is_python: bool) -> Value | None:
    """Whether the result is the true one. None if it always is, or if NumPy never says."""
    if name in ("add", "subtract", "multiply"):
        return x.fits(name, y)
    if name == "negative" or (name == "absolute" and x.dtype.kind == "i"):
        return x.like(0).fits("subtract", x)
    if name == "left_shift" and is_python:
        if y.low >= 0 and y.high < 63 and max(x.high, -x.low) << y.high <= limits(INT)[1]:
            return None
        count = y & 63
        return (y < 64) & x.apply(name, count).apply("right_shift", count).equals(x)
    return None


def of_pythons(c: State, name: str, operands: tuple[Abstract, ...]) -> Abstract:
    """What needs no check yet, or needs all 64 bits. None for any other operation."""
    first, last = operands[0], operands[-1]
    modulus = last.value if isinstance(last, Constant) else getattr(last, "known", None)
    if (
        name == "remainder"
        and _is_pythons(first)
        and type(modulus) is int
        and 0 < modulus <= 1 << 64
        and modulus & (modulus - 1) == 0
    ):
        return _natural(_wrapped(first).bits & (modulus - 1), modulus - 1)
    if not all(map(_is_pythons, operands)):
        return None
    x, y = _wrapped(first), _wrapped(last)
    if name == "bitwise_and" and (masks := [m.element.high for m in operands if _is_natural(m)]):
        return _natural(x.bits & y.bits, min(masks))
    is_wide = any(isinstance(each, Number) and each.element.dtype == UINT for each in operands)
    is_logic = name in ("bitwise_or", "bitwise_xor") and Wrapped not in map(type, operands)
    if is_wide and (is_logic or name in ("right_shift", "remainder", "floor_divide")):
        return _of_naturals(c, name, checked(c, first), checked(c, last))
    if name not in _MODULAR.split():
        return None
    if name == "left_shift":
        y = _wrapped(checked(c, last))
        c.guard(y.bits >= 0)
    bits: Any = elements.compute(c, name, [x.bits, y.bits][: len(operands)], is_single=True)
    conditions = (*x.conditions, *y.conditions, fits(name, x.bits, y.bits, is_python=True))
    needed = tuple(dict.fromkeys(each for each in conditions if each and each.known != 1))
    is_natural = x.is_natural and y.is_natural and name not in ("subtract", "negative", "invert")
    return Wrapped(bits, needed, is_natural) if needed else Number.of(bits, int)


def _of_naturals(c: State, name: str, *numbers: Any) -> Number:
    for number in numbers:
        c.guard(number.element >= 0)
    x, y = (number.element.cast(UINT) for number in numbers)
    if name in ("remainder", "floor_divide"):
        c.guard(y > 0)
    result: Any = elements.compute(c, name, [x, y], is_single=True)
    return Number.of(result.cast(INT) if result.high <= limits(INT)[1] else result, int)


def power(c: State, base: Value, exponent: Value, is_python: bool) -> Value:
    def multiply(x: Value, y: Value) -> Value:
        if is_python:
            c.guard(x.fits("multiply", y))
        return x * y

    c.guard(exponent >= 0)
    if exponent.known is not None:
        return (
            elements.by_squaring(base, exponent.known, multiply)
            if exponent.known > 0
            else base.like(1)
        )
    result, square, bits = c.slot(base.like(1)), c.slot(base), c.slot(exponent)
    done = c.nest("block")
    with c.inside(done.blocks[0]):
        loop = c.nest("loop")
        with c.inside(loop.blocks[0]):
            factor, left = c.get(square), c.get(bits)
            c.set(result, multiply(c.get(result), factor.where((left & 1).equals(0), 1)))
            c.when(left < 2, lambda: c.emit("jump", detail=done))
            c.set(square, multiply(factor, factor))
            c.set(bits, left.apply("right_shift", 1))
    return c.get(result)
