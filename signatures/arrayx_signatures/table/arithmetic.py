"""Ufuncs for arithmetic, rounding and the parts of floating-point numbers."""

from __future__ import annotations

from typing import Any

from ..core.hints import ArrayLike, Out, Result
from ..core.rows import (
    elementwise,
)


@elementwise(operator="add", is_associative=True)
def add(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The sum."""


@elementwise(operator="sub")
def subtract(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The difference."""


@elementwise(operator="mul", is_associative=True)
def multiply(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The product."""


@elementwise(operator="truediv", aliases=("true_divide",))
def divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The quotient, in floating point."""


@elementwise(operator="floordiv")
def floor_divide(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The quotient, rounded down."""


@elementwise(operator="mod", aliases=("mod",))
def remainder(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The remainder of `floor_divide`, with the sign of the divisor."""


@elementwise(operator="divmod")
def divmod(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """`floor_divide` and `remainder` together."""


@elementwise()
def fmod(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The remainder with the sign of the dividend."""


@elementwise(operator="pow", aliases=("pow",))
def power(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """`x1` raised to `x2`."""


@elementwise()
def float_power(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """`x1` raised to `x2`, in at least double precision."""


@elementwise(operator="neg")
def negative(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The negation."""


@elementwise(operator="pos")
def positive(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """A copy of the number."""


@elementwise(operator="abs", aliases=("abs",))
def absolute(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The magnitude."""


@elementwise()
def fabs(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The magnitude of a real number, in floating point."""


@elementwise()
def sign(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """-1, 0 or 1; for a complex number, its direction."""


@elementwise(aliases=("conj",))
def conjugate(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The complex conjugate."""


@elementwise()
def reciprocal(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """1 / x, in the dtype of `x`."""


@elementwise()
def square(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x * x."""


@elementwise()
def sqrt(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The principal square root."""


@elementwise()
def cbrt(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The real cube root."""


@elementwise(is_associative=True)
def hypot(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The length of the vector (x1, x2), without intermediate overflow."""


@elementwise(is_associative=True)
def maximum(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The larger value; NaN if either is."""


@elementwise(is_associative=True)
def minimum(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The smaller value; NaN if either is."""


@elementwise(is_associative=True)
def fmax(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The larger value, ignoring NaN."""


@elementwise(is_associative=True)
def fmin(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The smaller value, ignoring NaN."""


@elementwise()
def heaviside(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """0 below zero, 1 above, and `x2` at zero."""


@elementwise(is_associative=True)
def gcd(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The greatest common divisor."""


@elementwise()
def lcm(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The least common multiple."""


@elementwise()
def floor(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The nearest integer not above."""


@elementwise()
def ceil(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The nearest integer not below."""


@elementwise()
def trunc(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The nearest integer towards zero."""


@elementwise()
def rint(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The nearest integer, halves to even."""


@elementwise()
def modf(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The fractional and the integral part."""


@elementwise()
def frexp(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The mantissa and the binary exponent."""


@elementwise()
def ldexp(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """x1 * 2**x2."""


@elementwise()
def copysign(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The magnitude of `x1` with the sign of `x2`."""


@elementwise()
def nextafter(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The next floating-point number after `x1` towards `x2`."""


@elementwise()
def spacing(x: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The distance to the next floating-point number away from zero."""
