"""Arithmetic, comparisons and mathematical functions."""

from functools import partial

import numpy as np
from scipy import special

from ..dtypes import (
    BOOL,
    C64,
    C128,
    CATEGORY,
    COMPLEX,
    F16,
    F32,
    F64,
    FLOATING,
    I8,
    I32,
    convert,
    inexact,
    promote,
    widen,
)
from ..status import VECTOR_CORE_TIMEOUT, Violation, require
from .rules import expect, expect_broadcast, expect_castable, expect_dtype, kernel

elementwise = partial(kernel, is_elementwise=True)
COMPONENT_DTYPES = {C64: F32, C128: F64}


def _apply(function, dtype, out, *inputs):
    """Computes in `dtype`, whatever wider dtype the output has."""
    expect_broadcast(out, dtype, *inputs)
    expect_castable(dtype, out.dtype)
    return lambda: convert(np.asarray(function(*[widen(x, dtype) for x in inputs])), dtype)


def _same_dtype(function, x, out):
    expect_dtype(out, x.dtype)
    return _apply(function, x.dtype, out, x)


def _inexact_unary(function, x, out):
    return _apply(function, inexact(x.dtype), out, x)


def _unary_predicate(function, x, out):
    expect(out, x.shape)
    return lambda: function(widen(x))


def _promoted(function, x, y, out):
    return _apply(function, promote(x.dtype, y.dtype), out, x, y)


def _inexact_binary(function, x, y, out):
    return _apply(function, inexact(promote(x.dtype, y.dtype)), out, x, y)


def _binary_predicate(function, x, y, out):
    dtype = promote(x.dtype, y.dtype)
    expect_broadcast(out, dtype, x, y)
    return lambda: function(widen(x, dtype), widen(y, dtype))


def _is_exact(x):
    return CATEGORY[x.dtype] < FLOATING


def _sign(x):
    return x if x.dtype == BOOL else np.where(np.isnan(x), 0, np.sign(x))


def _floor_divide(x, y):
    if not _is_exact(x):
        return np.floor(x / y)
    # Dividing by zero is undefined, so give anything but NumPy's answer.
    return np.where(y == 0, ~np.zeros_like(x), x // y)


def _truncating_divide(x, y):
    return _floor_divide(x - np.fmod(x, y), y) if _is_exact(x) else np.trunc(x / y)


def _modulo(function, x, y):
    return np.where(y == 0, x, function(x, y)) if _is_exact(x) else function(x, y)


def _fmod(x, y):
    """The AI Core has no exact remainder. The AI CPU, which takes float64, has C's."""
    return x - np.trunc(x / y) * y if x.dtype == F32 else _modulo(np.fmod, x, y)


def _periodic(function, x, limit=1e7):
    """The AI Core is accurate only up to a limit. What it gives beyond is not known."""
    return function(np.where(np.isfinite(x) & (abs(x) > limit), 1, x) if x.dtype == F32 else x)


def _remainder(x, y):
    if x.dtype == I32:
        x = convert(convert(x, F32), I32)  # it is promised to be exact only up to 2**24
    return _modulo(np.remainder, x, y)


def _power(base, exponent):
    if not _is_exact(base):
        return np.power(base, exponent)
    if base.dtype == I32 and base.size * int(exponent.max()) > 2 * 10**13:
        raise Violation("it multiplies once for each unit of the exponent", VECTOR_CORE_TIMEOUT)
    powers = np.power(base, np.where(exponent < 0, exponent & 1, exponent))
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, powers)


FAMILIES = {
    _same_dtype: {
        "BitwiseNot": np.invert,
        "Ceil": np.ceil,
        "Floor": np.floor,
        "Neg": np.negative,
        "Round": lambda x: np.round(x) + 0,
        "Sign": _sign,
        "Trunc": np.trunc,
    },
    _inexact_unary: {
        "Acos": np.arccos,
        "Acosh": np.arccosh,
        "Asin": np.arcsin,
        "Asinh": np.arcsinh,
        "Atan": np.arctan,
        "Atanh": np.arctanh,
        "Cos": partial(_periodic, np.cos),
        "Cosh": np.cosh,
        "Digamma": special.digamma,
        "Erf": special.erf,
        "Erfc": special.erfc,
        "Erfinv": special.erfinv,
        "Exp": np.exp,
        "Exp2": np.exp2,
        "Expm1": np.expm1,
        "Lgamma": lambda x: np.where(np.isinf(x), np.inf, special.gammaln(x)),
        "Log1p": np.log1p,
        "Reciprocal": np.reciprocal,
        "Sigmoid": special.expit,
        "Sin": partial(_periodic, np.sin),
        "Sinh": np.sinh,
        "Sqrt": np.sqrt,
        "Tanh": np.tanh,
    },
    _unary_predicate: {
        "IsFinite": np.isfinite,
        "IsInf": np.isinf,
        "LogicalNot": np.logical_not,
        "Signbit": lambda x: x < 0,
    },
    _promoted: {
        "BitwiseAndTensor": np.bitwise_and,
        "BitwiseOrTensor": np.bitwise_or,
        "BitwiseXorTensor": np.bitwise_xor,
        "FloorDivide": _floor_divide,
        "FmodTensor": _fmod,
        "Gcd": np.gcd,
        "LeftShift": np.left_shift,
        "Maximum": np.maximum,
        "Minimum": np.minimum,
        "Mul": np.multiply,
        "RemainderTensorTensor": _remainder,
        "RightShift": np.right_shift,
    },
    _inexact_binary: {
        "Atan2": np.arctan2,
        "Div": np.divide,
        "LogAddExp": np.logaddexp,
        "LogAddExp2": np.logaddexp2,
        "XLogYTensor": special.xlogy,
    },
    _binary_predicate: {
        "EqTensor": np.equal,
        "GeTensor": np.greater_equal,
        "GtTensor": np.greater,
        "LeTensor": np.less_equal,
        "LogicalAnd": np.logical_and,
        "LogicalOr": np.logical_or,
        "LogicalXor": np.logical_xor,
        "LtTensor": np.less,
        "NeTensor": np.not_equal,
    },
}
for family, members in FAMILIES.items():
    for operator, function in members.items():
        elementwise(operator)(partial(family, function))


def _row_by_row(function, x, out):
    if x.size > 1_000_000 and x.ndim > 2 and x.shape[-2] * x.shape[-1] < 16:
        raise Violation("so many short rows may take too long", VECTOR_CORE_TIMEOUT)
    return _inexact_unary(function, x, out)


for operator, function in {
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Tan": partial(_periodic, np.tan, limit=65504),
}.items():
    elementwise(operator)(partial(_row_by_row, function))


def _combine_scaled(combine, dtype, x, y, alpha, out):
    expect_castable(alpha.dtype, I8 if dtype == BOOL else dtype)

    def scale_and_combine(x, y):
        if alpha != 1:
            y = y * widen(alpha, dtype)
        return combine(x.astype(I8), y) if dtype == BOOL else combine(x, y)

    return _apply(scale_and_combine, dtype, out, x, y)


@elementwise("Add")
def add(x, y, alpha, out):
    return _combine_scaled(np.add, promote(x.dtype, y.dtype), x, y, alpha, out)


@elementwise("Sub")
def subtract(x, y, alpha, out):
    return _combine_scaled(np.subtract, promote(x.dtype, y.dtype), x, y, alpha, out)


@elementwise("DivMod")
def divide_with_rounding(x, y, mode, out):
    require(mode in (0, 1, 2), f"there is no mode {mode}")
    if mode == 0:
        return _inexact_binary(np.divide, x, y, out)
    dtype = promote(x.dtype, y.dtype)
    require(CATEGORY[dtype] != COMPLEX, "a complex quotient cannot be rounded")
    divide = _truncating_divide if mode == 1 else _floor_divide
    return _apply(divide, I8 if dtype == BOOL else dtype, out, x, y)


@elementwise("PowTensorTensor")
def power(base, exponent, out):
    require(promote(base.dtype, exponent.dtype) != BOOL, "both inputs are bool")
    return _promoted(_power, base, exponent, out)


@elementwise("Heaviside")
def heaviside(x, at_zero, out):
    expect_dtype(at_zero, x.dtype)
    expect_dtype(out, x.dtype)
    return _promoted(lambda x, at_zero: np.where(x == 0, at_zero, x > 0), x, at_zero, out)


@elementwise("RoundDecimals")
def round_to_decimals(x, decimals, out):
    return _same_dtype(partial(np.round, decimals=decimals), x, out)


@elementwise("Logit")
def logit(x, eps, out):
    return _same_dtype(lambda x: special.logit(np.clip(x, eps, 1 - eps) if eps >= 0 else x), x, out)


@elementwise("Abs")
def absolute(x, out):
    expect(out, x.shape, COMPONENT_DTYPES.get(x.dtype, x.dtype))
    return lambda: np.abs(widen(x))


@elementwise("Real")
def real_part(x, out):
    expect(out, x.shape, COMPONENT_DTYPES.get(x.dtype, x.dtype))
    return lambda: x.real


@elementwise("Complex")
def make_complex(real, imag, out):
    require(real.dtype != F16, "float16 parts need a complex32 output")
    expect_dtype(imag, real.dtype)
    expect_dtype(real, COMPONENT_DTYPES[out.dtype])
    expect_broadcast(out, out.dtype, real, imag)

    def compute():
        result = np.empty(out.shape, out.dtype)
        result.real, result.imag = real, imag
        return result

    return compute


@elementwise("SWhere")
def where(condition, x, y, out):
    dtype = promote(x.dtype, y.dtype)
    expect_dtype(out, dtype)
    expect_broadcast(out, dtype, condition, x, y)
    return lambda: np.where(condition, convert(x, dtype), convert(y, dtype))
