"""The standard's elementwise functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import arrayx as ax
from arrayx import ndarray

Operand = ndarray | bool | int | float | complex


def _unary(op: Any) -> Callable[[ndarray], ndarray]:
    def function(x: ndarray, /) -> ndarray:
        return op(x)

    return _named_like(op, function)


def _binary(op: Any) -> Callable[[Operand, Operand], ndarray]:
    def function(x1: Operand, x2: Operand, /) -> ndarray:
        return op(x1, x2)

    return _named_like(op, function)


def _named_like(op: Any, function: Callable[..., ndarray]) -> Callable[..., ndarray]:
    function.__name__ = function.__qualname__ = op.__name__
    # NumPy's own text describes keywords that the standard lacks.
    function.__doc__ = f"`arrayx.{op.__name__}` with no options, whose result is always an array."
    if type(op) is ax.ufunc:
        function.__doc__ = f"{op.row.declaration.__doc__}\n\n{function.__doc__}"
    return function


abs = _unary(ax.abs)
acos = _unary(ax.acos)
acosh = _unary(ax.acosh)
asin = _unary(ax.asin)
asinh = _unary(ax.asinh)
atan = _unary(ax.atan)
atanh = _unary(ax.atanh)
bitwise_invert = _unary(ax.bitwise_invert)
ceil = _unary(ax.ceil)
conj = _unary(ax.conj)
cos = _unary(ax.cos)
cosh = _unary(ax.cosh)
exp = _unary(ax.exp)
floor = _unary(ax.floor)
imag = _unary(ax.imag)
isfinite = _unary(ax.isfinite)
isinf = _unary(ax.isinf)
isnan = _unary(ax.isnan)
log = _unary(ax.log)
log10 = _unary(ax.log10)
log1p = _unary(ax.log1p)
log2 = _unary(ax.log2)
logical_not = _unary(ax.logical_not)
negative = _unary(ax.negative)
positive = _unary(ax.positive)
real = _unary(ax.real)
reciprocal = _unary(ax.reciprocal)
round = _unary(ax.round)
sign = _unary(ax.sign)
signbit = _unary(ax.signbit)
sin = _unary(ax.sin)
sinh = _unary(ax.sinh)
sqrt = _unary(ax.sqrt)
square = _unary(ax.square)
tan = _unary(ax.tan)
trunc = _unary(ax.trunc)

add = _binary(ax.add)
atan2 = _binary(ax.atan2)
bitwise_and = _binary(ax.bitwise_and)
bitwise_left_shift = _binary(ax.bitwise_left_shift)
bitwise_or = _binary(ax.bitwise_or)
bitwise_right_shift = _binary(ax.bitwise_right_shift)
bitwise_xor = _binary(ax.bitwise_xor)
copysign = _binary(ax.copysign)
divide = _binary(ax.divide)
equal = _binary(ax.equal)
greater = _binary(ax.greater)
greater_equal = _binary(ax.greater_equal)
hypot = _binary(ax.hypot)
less = _binary(ax.less)
less_equal = _binary(ax.less_equal)
logaddexp = _binary(ax.logaddexp)
logical_and = _binary(ax.logical_and)
logical_or = _binary(ax.logical_or)
logical_xor = _binary(ax.logical_xor)
maximum = _binary(ax.maximum)
minimum = _binary(ax.minimum)
multiply = _binary(ax.multiply)
nextafter = _binary(ax.nextafter)
not_equal = _binary(ax.not_equal)
pow = _binary(ax.pow)
remainder = _binary(ax.remainder)
subtract = _binary(ax.subtract)


def clip(x: ndarray, /, min: Operand | None = None, max: Operand | None = None) -> ndarray:
    """The values limited to an interval, in the dtype of `x`."""
    return ax.asarray(ax.clip(x, min, max), x.dtype, device=getattr(x, "device", None))


def expm1(x: ndarray, /) -> ndarray:
    """e**x - 1, accurate near zero."""
    if x.dtype.kind != "c":
        return ax.expm1(x)
    # NumPy's complex formula gives NaN for the infinite cases that the standard defines.
    finite = ax.isfinite(x)
    near = ax.expm1(ax.where(finite, x, 0)) + 0.0  # adding zero turns -0 into +0
    return ax.where(finite, near, ax.exp(ax.where(finite, 0, x)) - 1)


def tanh(x: ndarray, /) -> ndarray:
    """The hyperbolic tangent."""
    if x.dtype.kind != "c":
        return ax.tanh(x)
    result = ax.asarray(ax.tanh(x), device=x.device)
    # At infinity C gives the zero the sign of sin(2 * imag), and the standard that of imag.
    result.imag = ax.where(ax.isinf(x.real), ax.copysign(result.imag, x.imag), result.imag)
    return result


def floor_divide(x1: Operand, x2: Operand, /) -> ndarray:
    """The quotient, rounded down. With an infinite operand it is the plain quotient."""
    if ax.result_type(x1, x2).kind != "f":
        return ax.floor_divide(x1, x2)
    with ax.errstate(invalid="ignore"):
        floored, exact = ax.floor_divide(x1, x2), ax.divide(x1, x2)
    return ax.where(ax.isinf(x1) | ax.isinf(x2), exact, floored)
