"""A ufunc on one element of each operand, with the meaning that it has for arrays.

Most come from the terms that fused kernels use, and so from the table's decompositions.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_backends.cpu.fused.functions import LARGEST_ANGLE
from arrayx_signatures.core.decompositions import DoesNotApply
from arrayx_signatures.core.kernel_ir import COMPARISONS, OPERATIONS

from ...expressions import evaluate
from ...instructions import DType
from ..context.state import State
from ..ir import BOOL, HALF, INT, SINGLE, UINT, Value, limits
from ..values import Complex, Element, Unsupported, converted, parts_of

LIBM = {
    **{name: name for name in "exp expm1 exp2 log log1p log2 log10 cbrt fmod nextafter".split()},
    **{name: name for name in "sin cos tan sinh cosh tanh".split()},
    **{f"arc{name}": f"a{name}" for name in "sin cos tan sinh cosh tanh tan2".split()},
    "power": "pow",
    "special.erf": "erf",
    "special.erfc": "erfc",
}
"""For a single number, the C library is faster than a vector function."""
_MOST_FACTORS = 16
_LOGIC = {f"logical_{name}": f"bitwise_{name}" for name in ("and", "or", "xor")}


def libm(name: str, x: Value, *others: Value) -> Value:
    return x.owner.term("libm", x.dtype, x, *others, detail=name)  # type: ignore[no-any-return]


def is_finite(element: Element) -> Value:
    real, *imag = [abs(part) < math.inf for part in parts_of(element)]
    return real & imag[0] if imag else real


def truth(element: Element) -> Value:
    return parts_of(converted(element, BOOL))[0]


def chosen(condition: Value, one: Element, other: Element) -> Element:
    if isinstance(one, Complex) and isinstance(other, Complex):
        return Complex(*[y.where(condition, x) for x, y in zip(one, other, strict=True)])
    return other.where(condition, one)  # type: ignore[union-attr, arg-type]


def cast(c: State, element: Element, dtype: DType) -> Element:
    """As `astype` gives it. What C leaves undefined, or NumPy warns of, is left to NumPy."""
    if isinstance(element, Complex) and dtype.kind not in "cb":
        raise Unsupported("it drops an imaginary part")
    if isinstance(element, Value) and element.dtype.kind == "f" and dtype.kind in "iu":
        element, (low, high) = (
            element.cast(SINGLE) if element.dtype == HALF else element,
            limits(dtype),
        )
        c.guard((element > low - 1) & (element < min(high, limits(INT)[1]) + 1))
        return element.cast(INT).cast(dtype)
    return converted(element, dtype)


def derived(result: Any, name: str, *operands: Any) -> Any:
    """The result, with the derivative that the row has and not that of the steps to it."""
    is_real = all(x.dtype.kind == "f" for x in (result, *operands))
    if not (is_real and result.owner.marks_derivatives) or result.known is not None:
        return result
    if (result.op, result.args) == (name, operands):
        return result
    operands = tuple(x.cast(result.dtype) for x in operands)
    return result.owner.term("derived", result.dtype, result, *operands, detail=name)


def compute(c: State, name: str, operands: list[Any], is_single: bool) -> Element:
    """The operands have the dtypes of the ufunc's loop. The result may have yet to be cast."""
    return derived(_compute(c, name, operands, is_single), name, *operands)  # type: ignore[no-any-return]


def _compute(c: State, name: str, operands: list[Any], is_single: bool) -> Element:
    if operands[0].dtype == HALF:  # NumPy too computes in float32
        if name == "nextafter":
            raise Unsupported("nextafter has no compiled form for float16")
        operands = [each.cast(SINGLE) for each in operands]
    x, kind = operands[0], operands[0].dtype.kind
    if name in _LOGIC or name == "logical_not":
        first, *others = map(truth, operands)
        return first.apply(_LOGIC[name], *others) if others else ~first
    if name in ("positive", "conjugate") and kind != "c":
        return x  # type: ignore[no-any-return]
    if name == "square":
        name, operands = "multiply", [x, x]
    if kind == "c":
        return _of_complex(c, name, *operands)
    if name in COMPARISONS and kind != "f":
        return compare_integers(name, *operands)
    special = (_OF_FLOATS if kind == "f" else _OF_INTEGERS).get(name)
    if special and (result := special(c, *operands)):
        return result
    if kind == "f" and is_single and name in LIBM:
        return libm(LIBM[name], *operands)
    if kind == "f" and name in ("sin", "cos"):
        if c.has_learnt("huge angles"):
            raise Unsupported("its angles are huge")
        c.guard(~(abs(x) > LARGEST_ANGLE), c.lesson("huge angles"))
        return x.apply(f"{name}_of_small")  # type: ignore[no-any-return]
    if kind in OPERATIONS.get(name, "") and name not in COMPARISONS:
        return x.apply(name.removeprefix("special."), *operands[1:])  # type: ignore[no-any-return]
    try:
        return evaluate(name, operands)  # type: ignore[return-value]
    except DoesNotApply:
        raise Unsupported(f"{name} has no compiled form for {x.dtype}") from None


def compare_integers(name: str, x: Value, y: Value) -> Value:
    """Exactly, whatever their dtypes."""
    if x.dtype == y.dtype:
        return x.compare(name, y)
    if y.known is not None and limits(x.dtype)[0] <= y.known <= limits(x.dtype)[1]:
        return x.compare(name, y.known)
    if UINT not in (x.dtype, y.dtype):
        return x.cast(INT).compare(name, y.cast(INT))
    signed, order = (y, (0, -1)) if x.dtype == UINT else (x, (-1, 0))
    if_negative = x.owner.truth(bool(getattr(numpy, name)(*order)))
    return x.cast(UINT).compare(name, y.cast(UINT)).where(signed.cast(INT) < 0, if_negative)


def by_squaring(x: Any, exponent: int, multiply: Callable[[Any, Any], Any]) -> Any:
    """For an exponent of at least one."""
    if exponent == 1:
        return x
    half = by_squaring(multiply(x, x), exponent // 2, multiply)
    return multiply(half, x) if exponent % 2 else half


# Integers


def _divmod(c: State, x: Value, y: Value) -> tuple[Value, Value]:
    is_zero = y.equals(0)
    c.warn_unless(~is_zero, "divide")
    if x.dtype.kind == "i":
        c.guard(~(x.equals(limits(x.dtype)[0]) & y.equals(-1)))
    if y.known is not None and y.known > 0 and y.known & (y.known - 1) == 0:
        return x.apply("right_shift", y.known.bit_length() - 1), x & (y.known - 1)
    # The guards above may be put off, so the division must not trap without them.
    overflows = x.equals(limits(x.dtype)[0]) & y.equals(-1) if x.dtype.kind == "i" else is_zero
    divisor = y.where(is_zero | overflows, 1)
    quotient, rest = x.apply("quotient", divisor), x.apply("rest", divisor)
    if x.dtype.kind == "i" and min(x.low, y.low) < 0:
        is_past = rest < 0 if y.low >= 0 else ~rest.equals(0) & ((rest ^ y) < 0)
        quotient, rest = quotient.where(is_past, quotient - 1), rest.where(is_past, rest + y)
    return quotient.where(is_zero, 0), rest.within(0, max(y.high - 1, 0)) if y.low >= 0 else rest


def _shift(name: str) -> Callable[..., Value]:
    def shift(c: State, x: Value, count: Value) -> Value:
        width = 8 * x.dtype.itemsize
        is_short = (count >= 0) & (count < width)
        if name == "right_shift" and x.dtype.kind == "i":
            return x.apply(name, count.like(width - 1).where(is_short, count))
        return x.like(0).where(is_short, x.apply(name, count))

    return shift


def _integer_power(c: State, x: Value, exponent: Value) -> Value | None:
    if exponent.known is None or exponent.known < 0:
        return None
    return by_squaring(x, exponent.known, Value.__mul__) if exponent.known else x.like(1)


_OF_INTEGERS: dict[str, Callable[..., Value | None]] = {
    "floor_divide": lambda c, x, y: _divmod(c, x, y)[0],
    "remainder": lambda c, x, y: _divmod(c, x, y)[1],
    "left_shift": _shift("left_shift"),
    "right_shift": _shift("right_shift"),
    "power": _integer_power,
    "absolute": lambda c, x: abs(x),
    "isnan": lambda c, x: c.truth(False),
    "isinf": lambda c, x: c.truth(False),
    "isfinite": lambda c, x: c.truth(True),
}


# Floats


def _float_divmod(x: Value, y: Value) -> tuple[Value, Value]:
    rest = libm("fmod", x, y)
    quotient = (x - rest) / y
    is_past = ~rest.equals(0) & ((y < 0) ^ (rest < 0))
    quotient = quotient.where(is_past, quotient - 1)
    rest = rest.where(is_past, rest + y).where(rest.equals(0), x.like(0).apply("copysign", y))
    floor = quotient.apply("floor")
    floor = floor.where(quotient - floor > 0.5, floor + 1)
    floor = floor.where(quotient.equals(0), x.like(0).apply("copysign", x / y))
    return floor.where(y.equals(0), x / y), rest


def _float_power(c: State, x: Value, exponent: Value) -> Value | None:
    """Whole and half powers, which are far faster as products and roots."""
    if (power := exponent.known) is None or abs(power) > _MOST_FACTORS or 2 * power % 1:
        return None
    whole = int(abs(power))
    result: Value = by_squaring(x, whole, Value.__mul__) if whole else x.like(1)
    if power % 1:
        root = abs(x.apply("sqrt"))
        result = abs(result) * root if whole else root
        if power != 0.5:  # which NumPy takes for `sqrt`
            result = result.where(x.equals(-math.inf), math.inf)
    return x.like(1) / result if power < 0 else result


_OF_FLOATS: dict[str, Callable[..., Value | None]] = {
    "floor_divide": lambda c, x, y: _float_divmod(x, y)[0],
    "remainder": lambda c, x, y: _float_divmod(x, y)[1],
    "power": _float_power,
    "isnan": lambda c, x: x.is_nan(),
    "isfinite": lambda c, x: is_finite(x),
}


# Complex numbers


def multiply_complex(x: Complex, y: Complex) -> Complex:
    return Complex(x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real)


def _divide_complex(x: Complex, y: Complex) -> Complex:
    """Smith's way, which does not overflow needlessly."""
    is_wide = abs(y.real) >= abs(y.imag)
    large, small = y.imag.where(is_wide, y.real), y.real.where(is_wide, y.imag)
    ratio = small / large
    scale = large.like(1) / (large + small * ratio)
    wide = Complex((x.real + x.imag * ratio) * scale, (x.imag - x.real * ratio) * scale)
    tall = Complex((x.real * ratio + x.imag) * scale, (x.imag * ratio - x.real) * scale)
    by_zero = Complex(x.real * math.inf, x.imag * math.inf)
    return chosen(is_wide & large.equals(0), by_zero, chosen(is_wide, wide, tall))  # type: ignore[return-value]


def _of_complex(c: State, name: str, x: Complex, y: Any = None) -> Element:
    match name:
        case "add" | "subtract":
            return Complex(x.real.apply(name, y.real), x.imag.apply(name, y.imag))
        case "multiply":
            return multiply_complex(x, y)
        case "divide":
            return _divide_complex(x, y)
        case "negative" | "conjugate" | "positive":
            real = -x.real if name == "negative" else x.real
            return Complex(real, x.imag if name == "positive" else -x.imag)
        case "absolute":
            return x.real.apply("magnitude", x.imag)
        case "equal" | "not_equal":
            is_equal = x.real.equals(y.real) & x.imag.equals(y.imag)
            return is_equal if name == "equal" else ~is_equal
        case "isnan":
            return x.real.is_nan() | x.imag.is_nan()
        case "isfinite":
            return is_finite(x)
        case "power" if y.imag.known == 0 and y.real.known in range(1, _MOST_FACTORS):
            return by_squaring(x, int(y.real.known), multiply_complex)  # type: ignore[no-any-return]
        case "exp" if not c.has_learnt("huge angles"):
            c.guard((abs(x.real) < 80) & (abs(x.imag) <= LARGEST_ANGLE), c.lesson("huge angles"))
            size = x.real.apply("exp")
            return Complex(*[size * x.imag.apply(f"{f}_of_small") for f in ("cos", "sin")])
    raise Unsupported(f"{name} has no compiled form for complex numbers")
