"""What is known of a pure instruction as it is made: a simpler equal, or bounds on its value.

Bounds settle most checks of an index or an overflow, so that these are never emitted.
"""

from __future__ import annotations

from typing import Any

import numpy

from ..instructions import DType
from .ir import BOOL, FOLDS, INT, Value, limits

_IDENTITIES = {"add": 0, "subtract": 0, "multiply": 1, "quotient": 1, "bitwise_or": 0}
_COMMUTATIVE = ("add", "multiply", "bitwise_and", "bitwise_or")
_MIRRORED = {"greater": "less", "greater_equal": "less_equal"}
_BOUNDS = (*_MIRRORED, *_MIRRORED.values())


def simplified(
    owner: Any, op: str, dtype: DType, args: tuple[Value, ...], detail: Any
) -> Value | None:
    a, b = args[0], args[-1]
    if op == "select":
        return args[1] if a.known == 1 or args[1] is b else b if a.known == 0 else None
    if op == "cast" and a.known is not None and (a.dtype.kind != "f" or dtype.kind == "f"):
        with numpy.errstate(all="ignore"):
            return owner.constant(a.dtype.type(a.known).astype(dtype), dtype)  # type: ignore[no-any-return]
    if op == "cast" and a.op == "cast" and a.args[0].dtype == dtype and _loses_nothing(a):
        return a.args[0]
    if a.op == "magnitude" and op in _BOUNDS and b.known is not None and 1e-9 < b.known < 1e9:
        return _compared_by_squares(op, a, b.known)
    if a.dtype.kind not in "biu" or dtype.kind not in "biu":
        return None
    if op in FOLDS and a.known is not None and b.known is not None:
        return owner.constant(FOLDS[op](*[x.known for x in args]), dtype)  # type: ignore[no-any-return]
    if op in _COMMUTATIVE and a.known is not None:
        return b.apply(op, a)
    if b.known is not None and _IDENTITIES.get(op) == b.known:
        return a
    if op == "bitwise_and" and dtype == BOOL and b.known == 1:
        return a
    if op in ("maximum", "minimum") and (a is b or a.low >= b.high or b.low >= a.high):
        return a if (a.low >= b.high) == (op == "maximum") else b
    if op == "wrap" and (a.low >= 0 or a.high < 0):
        return a if a.low >= 0 else a + b
    if a is b and op in ("equal", "less_equal", "greater_equal"):
        return owner.truth(True)  # type: ignore[no-any-return]
    return _regrouped(op, a, b) if dtype == INT and op in ("add", "subtract") else None


def _compared_by_squares(op: str, magnitude: Value, bound: float) -> Value:
    """`abs(z) < 2` needs no root."""
    x, y = magnitude.args
    result = (x * x + y * y).compare(op, bound * bound)
    is_infinite = abs(x).equals(numpy.inf) | abs(y).equals(numpy.inf)  # even beside a NaN
    return result | is_infinite if op in _MIRRORED else result


def _loses_nothing(cast: Value) -> bool:
    source = cast.args[0].dtype
    return source.kind == cast.dtype.kind and source.itemsize < cast.dtype.itemsize


def split_constant(value: Value) -> tuple[Value | None, int]:
    """It as the sum of a value, if any, and a number."""
    if value.known is not None:
        return None, value.known
    if value.op == "add" and value.args[1].known is not None:
        return value.args[0], value.args[1].known
    return value, 0


def _regrouped(op: str, a: Value, b: Value) -> Value | None:
    """Keeps constants outermost, so that `(i + 3) - (i + 1)` is seen to be 2."""
    (x, first), (y, second) = split_constant(a), split_constant(b)
    if op == "add":
        return x + (first + second) if x is not None and x is not a and y is None else None
    if y is None:
        return a + -second
    if x is y:
        return a.like(first - second)
    if x is not None and x.op == "add" and y in x.args:
        return x.args[x.args[0] is y] + (first - second)
    return None


def _exact_bounds(op: str, a: Value, b: Value) -> tuple[int, int]:
    ends = [FOLDS[op](x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    return min(ends), max(ends)


def bounds_of(value: Value) -> tuple[int, int]:
    """The least and the most that an integer or a boolean can be."""
    widest = limits(value.dtype)
    a, b = value.args[0], value.args[-1]
    if a.dtype.kind not in "biu":
        return widest
    if value.dtype == BOOL and (truth := _truth_of(value.op, a, b, value.detail)) is not None:
        return int(truth), int(truth)
    exact = _unwrapped_bounds(value, a, b)
    value.is_exact = exact is not None and widest[0] <= exact[0] and exact[1] <= widest[1]
    return exact if exact and value.is_exact else widest


def _unwrapped_bounds(value: Value, a: Value, b: Value) -> tuple[int, int] | None:
    match value.op:
        case "add" | "subtract" | "multiply" | "maximum" | "minimum":
            return _exact_bounds(value.op, a, b)
        case "cast" | "same":
            return a.low, a.high
        case "negative":
            return -a.high, -a.low
        case "select":
            return min(value.args[1].low, b.low), max(value.args[1].high, b.high)
        case "bitwise_and" if max(a.low, b.low) >= 0:
            return 0, min(x.high for x in (a, b) if x.low >= 0)
        case "bitwise_or" | "bitwise_xor" if min(a.low, b.low) >= 0:
            low = max(a.low, b.low) if value.op == "bitwise_or" else 0
            return low, (1 << max(a.high, b.high).bit_length()) - 1
        case "invert" if value.dtype == BOOL:
            return 1 - a.high, 1 - a.low
        case "left_shift" if b.low >= 0 and b.high < 64:
            return min(a.low << b.low, a.low << b.high), max(a.high << b.low, a.high << b.high)
        case "right_shift" if b.low >= 0 and b.high < 64:
            return min(a.low >> b.low, a.low >> b.high), max(a.high >> b.low, a.high >> b.high)
        case "quotient" if a.low >= 0 and b.low > 0:
            return a.low // b.high, a.high // b.low
        case "rest" if a.known is not None and a.low >= 0 and b.low == b.high > 0:
            return a.low % b.low, a.low % b.low
        case "rest" if b.low > 0:
            return (0 if a.low >= 0 else 1 - b.high), b.high - 1
    return None


def _truth_of(op: str, a: Value, b: Value, detail: Any) -> bool | None:
    if op in _MIRRORED:
        op, a, b = _MIRRORED[op], b, a
    match op:
        case "less":
            always, never = a.high < b.low, a.low >= b.high
        case "less_equal":
            always, never = a.high <= b.low, a.low > b.high
        case "equal" | "not_equal":
            always, never = a.low == a.high == b.low == b.high, a.high < b.low or b.high < a.low
            if op == "not_equal":
                always, never = never, always
        case "below":
            always, never = a.low >= 0 and a.high < b.low, a.high < 0 or a.low >= b.high
        case "fits":
            (low, high), (least, most) = _exact_bounds(detail, a, b), limits(a.dtype)
            always, never = least <= low and high <= most, False
        case _:
            return None
    return True if always else False if never else None
