"""The pure instructions of the loop IR as LLVM's. Most are those of fused kernels, on one lane."""

from __future__ import annotations

import math

import numpy

from arrayx_backends.cpu.fused.functions import compute
from arrayx_backends.cpu.fused.vectors import Vector

from ..ir import BOOL, FLOAT, HALF, INT, POINTER, SINGLE, TRANSPARENT, Value

_SHORT_NAMES = {"add": "add", "subtract": "sub", "multiply": "mul", "divide": "div"}


def lower_pure(value: Value, args: list[Vector]) -> Vector:
    x, y, op = args[0], args[-1], value.op
    f, sign = x.function, "s" if x.dtype.kind == "i" else "u"
    match op:
        case _ if op in TRANSPARENT:
            return x
        case "cast" if value.dtype == HALF and x.dtype != SINGLE:
            return _rounded_to_odd(x.cast(FLOAT)).cast(HALF)
        case "cast":
            return (
                f.vector(POINTER, f"inttoptr {x} to ptr")
                if value.dtype == POINTER
                else x.cast(value.dtype)
            )
        case "distance":
            first, second = (f.vector(INT, f"ptrtoint {each} to i64") for each in args)
            return first - second
        case "below":
            return f.vector(BOOL, f"icmp ult {x}, {y.name}")
        case "wrap":
            return x.where(x < 0, x + y)
        case "quotient" | "rest":
            sign = "u" if min(arg.low for arg in value.args) >= 0 else sign
            return f.vector(x.dtype, f"{sign}{'div' if op == 'quotient' else 'rem'} {x}, {y.name}")
        case "right_shift" if sign == "s":
            return f.vector(x.dtype, f"ashr {x}, {y.name}")
        case "add" | "subtract" | "multiply" if value.is_exact:
            return f.vector(x.dtype, f"{_SHORT_NAMES[op]} n{sign}w {x}, {y.name}")
        case "fits":
            pair = f"{{{x.type}, i1}}"
            symbol = f"{pair} @llvm.{sign}{_SHORT_NAMES[value.detail]}.with.overflow.{x.type}"
            f.declarations.add(f"declare {symbol}({x.type}, {x.type})")
            return f.vector(BOOL, f"extractvalue {pair} {f.let(f'call {symbol}({x}, {y})')}, 1") ^ 1
        case "accumulate" if value.detail in _SHORT_NAMES:
            return f.vector(
                x.dtype, f"f{_SHORT_NAMES[value.detail]} reassoc nsz contract {x}, {y.name}"
            )
        case "relaxed":
            return f.vector(x.dtype, f"f{_SHORT_NAMES[value.detail]} arcp contract {x}, {y.name}")
        case "accumulate":
            return x.intrinsic(value.detail, y)
        case "maximum" | "minimum" if x.dtype.kind != "f":
            return y.where(x > y if op == "maximum" else x < y, x)
        case "magnitude":
            return _magnitude(abs(x), abs(y))
        case "libm":
            symbol = f"{x.type} @{value.detail}{'f' * (x.dtype.itemsize == 4)}"
            types = ", ".join(each.type for each in args)
            f.declarations.add(f"declare {symbol}({types}) nounwind willreturn memory(none)")
            return f.vector(x.dtype, f"call {symbol}({', '.join(map(str, args))})")
    return compute(op, *args)


def _magnitude(x: Vector, y: Vector) -> Vector:
    """Scaled by a power of two where the squares would overflow or vanish."""
    limit, largest = 2.0 ** (numpy.finfo(x.dtype).maxexp * 3 // 8), x.where(y > x, y)
    scale, inverse = (
        x.like(1).where(largest > limit, limit**-power).where(largest < 1 / limit, limit**power)
        for power in (2, -2)
    )
    squares = (x * scale) * (x * scale) + (y * scale) * (y * scale)
    is_infinite = x.equals(math.inf) | y.equals(math.inf)
    return (squares.intrinsic("sqrt") * inverse).where(is_infinite, math.inf)


def _rounded_to_odd(x: Vector) -> Vector:
    """A float32 that rounds to the same float16 as this float64 does."""
    single = x.cast(SINGLE)
    back, bits = single.cast(FLOAT), single.viewed("u")
    truncated = bits.where(abs(back) > abs(x), bits - 1)
    return (truncated | 1).where(back.equals(x) | x.is_nan(), bits).viewed("f")
