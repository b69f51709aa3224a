"""The operators for ufuncs and `where`.

Some are left out: Sign and Heaviside lose NaN, float FloorDivide is floor(x / y), and int32
RemainderTensorTensor is exact only up to 2**24.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from .kernels import (
    ANY,
    BOOL,
    COMPLEX,
    FLOAT,
    IEEE,
    INT32,
    INT64,
    INTEGER,
    NARROW,
    REAL,
    UNSIGNED,
    as_tensors,
    bind,
)
from .operators import Operator, Tensor

ScalarForm = Callable[[Tensor, Any, Tensor], Any]
"""Takes a tensor, a NumPy scalar and `out`. It may decline, as a kernel does."""


def _lean(*inputs: Tensor) -> list[Tensor]:
    """Repeated axes cut to length 1. CANN broadcasts those for free, but copies a zero stride."""
    if all(all(x.strides) for x in inputs):
        return list(inputs)
    kept = [any(strides) for strides in zip(*[x.strides for x in inputs], strict=True)]

    def cut(x: Tensor) -> Tensor:
        axes = zip(x.shape, x.strides, kept, strict=True)
        return x._replace(shape=tuple(1 if other and not own else n for n, own, other in axes))

    return [cut(x) for x in inputs]


def unary(name: str, operator: str, dtypes: set[str]) -> None:
    bind(name, operator, "tensor tensor", dtypes, lambda op, x, out: op(x, out))


def binary(
    name: str,
    operator: str,
    dtypes: set[str],
    right: ScalarForm | None = None,
    left: ScalarForm | None = None,
    has_alpha: bool = False,
) -> Operator:
    """`right` and `left` serve a scalar on that side, which then needs no launch of its own."""

    def call(op: Operator, x: Any, y: Any, out: Tensor) -> None:
        if type(x) is not Tensor or type(y) is not Tensor:
            form, tensor, scalar = (right, x, y) if type(x) is Tensor else (left, y, x)
            if form and type(tensor) is Tensor and form(tensor, scalar, out) is None:
                return
            x, y = as_tensors((x, y), out)
        op(*_lean(x, y), *[x.dtype.type(1)] * has_alpha, out)

    parameters = f"tensor tensor {'scalar' * has_alpha} tensor"
    return bind(name, operator, parameters, dtypes, call, scalars=True)


def _shift(operator: str) -> ScalarForm:
    declared = Operator(operator, "tensor scalar scalar tensor")

    def form(x: Tensor, number: Any, out: Tensor) -> Any:
        if x.dtype.kind == "i" and abs(int(number)) > 2**24:  # it may be rounded
            return NotImplemented
        return declared(x, number, x.dtype.type(1), out)

    return form


def _with_scalar(operator: str) -> Operator:
    return Operator(operator, "tensor scalar tensor")


def _times(x: Tensor, factor: Any, out: Tensor) -> Any:
    if x.dtype.kind in "iuc":  # integers lose precision
        return NotImplemented
    return _muls(x, float(factor), out)  # with any other type, it widens bfloat16 first


def _to_the(x: Tensor, exponent: Any, out: Tensor) -> Any:
    # It takes shortcuts for these, which differ at -0 and -inf, or overflow. It tells exponents
    # apart in float32.
    if x.dtype.kind in "iu" or x.dtype.itemsize > 4 or float(exponent) in (0.5, -0.5, -2):
        return NotImplemented
    return _pow_scalar(x, exponent, out)


def _power_of(x: Tensor, base: Any, out: Tensor) -> None:
    _scalar_pow(base, x, out)


_plus, _muls, _divs = _shift("Adds"), _with_scalar("Muls"), _with_scalar("Divs")
_pow_scalar = _with_scalar("PowTensorScalar")
_scalar_pow = Operator("PowScalarTensor", "scalar tensor tensor")
_eq, _ne, _lt, _le, _gt, _ge = (_with_scalar(f"{x}Scalar") for x in "Eq Ne Lt Le Gt Ge".split())

binary("add", "Add", REAL, _plus, _plus, has_alpha=True)
binary("subtract", "Sub", REAL, _shift("Subs"), _shift("Rsubs"), has_alpha=True)
binary("multiply", "Mul", REAL | COMPLEX, _times, _times)
binary("divide", "Div", FLOAT, _divs)
binary("power", "PowTensorTensor", REAL, _to_the, _power_of)
binary("equal", "EqTensor", BOOL | REAL | COMPLEX, _eq, _eq)
binary("not_equal", "NeTensor", BOOL | REAL | COMPLEX, _ne, _ne)
binary("less", "LtTensor", REAL, _lt, _gt)
binary("less_equal", "LeTensor", REAL, _le, _ge)
binary("greater", "GtTensor", REAL, _gt, _lt)
binary("greater_equal", "GeTensor", REAL, _ge, _le)
binary("floor_divide", "FloorDivide", INTEGER)
binary("remainder", "RemainderTensorTensor", INT64)
binary("fmod", "FmodTensor", FLOAT | INT64)
binary("maximum", "Maximum", REAL)
binary("minimum", "Minimum", REAL)
binary("gcd", "Gcd", INT32 | INT64)
binary("arctan2", "Atan2", FLOAT)
binary("logaddexp", "LogAddExp", NARROW)
binary("logaddexp2", "LogAddExp2", NARROW)
_and = binary("logical_and", "LogicalAnd", BOOL)
binary("logical_or", "LogicalOr", BOOL)
binary("logical_xor", "LogicalXor", BOOL)
binary("bitwise_and", "BitwiseAndTensor", INTEGER)
binary("bitwise_or", "BitwiseOrTensor", INTEGER)
binary("bitwise_xor", "BitwiseXorTensor", INTEGER)
binary("left_shift", "LeftShift", INTEGER | UNSIGNED)
binary("right_shift", "RightShift", INTEGER | UNSIGNED)
binary("special.xlogy", "XLogYTensor", NARROW)
unary("logical_not", "LogicalNot", BOOL)
unary("invert", "BitwiseNot", INTEGER)
unary("negative", "Neg", {"int8"} | INT32 | INT64 | FLOAT)
unary("absolute", "Abs", REAL)
unary("reciprocal", "Reciprocal", FLOAT)
unary("sqrt", "Sqrt", FLOAT | COMPLEX)
unary("floor", "Floor", FLOAT)
unary("ceil", "Ceil", FLOAT)
unary("trunc", "Trunc", NARROW)
unary("rint", "Round", FLOAT)
unary("isfinite", "IsFinite", FLOAT)
unary("isinf", "IsInf", FLOAT)
unary("signbit", "Signbit", FLOAT)
unary("exp", "Exp", FLOAT | COMPLEX)
unary("exp2", "Exp2", FLOAT)
unary("expm1", "Expm1", NARROW)
unary("log", "Log", FLOAT | COMPLEX)
unary("log2", "Log2", FLOAT)
unary("log10", "Log10", NARROW)
unary("log1p", "Log1p", FLOAT)
unary("sin", "Sin", FLOAT | COMPLEX)
unary("cos", "Cos", FLOAT | COMPLEX)
unary("tan", "Tan", FLOAT | COMPLEX)
unary("arcsin", "Asin", FLOAT)
unary("arccos", "Acos", FLOAT)
unary("arctan", "Atan", FLOAT)
unary("sinh", "Sinh", FLOAT | COMPLEX)
unary("cosh", "Cosh", FLOAT)
unary("tanh", "Tanh", NARROW)
unary("arcsinh", "Asinh", FLOAT)
unary("arccosh", "Acosh", FLOAT)
unary("arctanh", "Atanh", FLOAT)
unary("special.erf", "Erf", FLOAT)
unary("special.erfc", "Erfc", FLOAT)
unary("special.erfinv", "Erfinv", NARROW)
unary("special.gammaln", "Lgamma", IEEE)
unary("special.psi", "Digamma", IEEE)
unary("special.expit", "Sigmoid", NARROW)


def _select(op: Operator, condition: Tensor, x: Tensor, y: Tensor, out: Tensor) -> None:
    op(*_lean(condition, x, y), out)


def _scale(op: Operator, x: Tensor, y: Tensor, out: Tensor) -> None:
    """The product where both factors are true, which is to say not zero."""
    product, is_kept = out.new(), out.new(dtype=numpy.bool)
    op(*_lean(x, y), product)
    _and(*_lean(x, y), is_kept)
    _select(_where, *as_tensors((is_kept, product, out.dtype.type(0)), out), out)


_where = bind("where", "SWhere", "tensor " * 4, ANY, _select)
bind("scale", "Mul", "tensor " * 3, FLOAT, _scale)
