"""The operators for ufuncs and `where`.

Some are left out: Sign and Heaviside lose NaN, Signbit is x < 0, and float FloorDivide is
floor(x / y). In int32, RemainderTensorTensor is exact only up to 2**24, and a power may time out.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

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
    run,
)
from .operators import Operator, Tensor

ScalarForm = Callable[[Tensor, Any, Tensor], Any]
"""Takes a tensor, a NumPy scalar and `out`. It may decline, as a kernel does."""


def lean(*inputs: Tensor) -> list[Tensor]:
    """Repeated axes cut to length 1. CANN broadcasts those for free, but copies a zero stride."""
    if all(all(x.strides) for x in inputs):
        return list(inputs)
    kept = [any(strides) for strides in zip(*[x.strides for x in inputs], strict=True)]

    def cut(x: Tensor) -> Tensor:
        axes = zip(x.shape, x.strides, kept, strict=True)
        return x._replace(shape=tuple(1 if other and not own else n for n, own, other in axes))

    return [cut(x) for x in inputs]


def apply(op: Operator, x: Tensor, out: Tensor) -> None:
    if len(x.shape) > 2 and x.shape[-2] * x.shape[-1] < 16 and math.prod(x.shape) > 1_000_000:
        # Log and Tan may time out on many short rows.
        dense = run("copy", x, out=x.new())
        x, out = (y._replace(shape=(math.prod(y.shape),), strides=(1,)) for y in (dense, out))
    op(x, out)


def _select(op: Operator, condition: Tensor, x: Tensor, y: Tensor, out: Tensor) -> None:
    op(*lean(condition, x, y), out)


def unary(name: str, operator: str, dtypes: set[str]) -> None:
    bind(name, operator, "tensor tensor", dtypes, apply)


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
        op(*lean(x, y), *[x.dtype.type(1)] * has_alpha, out)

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
    return muls(x, float(factor), out)  # with any other type, it widens bfloat16 first


def _to_the(x: Tensor, exponent: Any, out: Tensor) -> Any:
    # It takes square roots, which differ at -0 and -inf, and tells exponents apart in float32.
    if x.dtype.itemsize > 4 or abs(float(exponent)) == 0.5:
        return NotImplemented
    return _pow_scalar(x, exponent, out)


def _power_of(x: Tensor, base: Any, out: Tensor) -> None:
    _scalar_pow(base, x, out)


_plus, muls, _divs = _shift("Adds"), _with_scalar("Muls"), _with_scalar("Divs")
_pow_scalar = _with_scalar("PowTensorScalar")
_scalar_pow = Operator("PowScalarTensor", "scalar tensor tensor")
_eq, _ne, _lt, _le, _gt, _ge = (_with_scalar(f"{x}Scalar") for x in "Eq Ne Lt Le Gt Ge".split())

add = binary("add", "Add", REAL, _plus, _plus, has_alpha=True)
subtract = binary("subtract", "Sub", REAL, _shift("Subs"), _shift("Rsubs"), has_alpha=True)
multiply = binary("multiply", "Mul", REAL | COMPLEX, _times, _times)
binary("divide", "Div", FLOAT, _divs)
binary("power", "PowTensorTensor", FLOAT | INT64, _to_the, _power_of)
binary("equal", "EqTensor", BOOL | REAL | COMPLEX, _eq, _eq)
binary("not_equal", "NeTensor", BOOL | REAL | COMPLEX, _ne, _ne)
binary("less", "LtTensor", REAL, _lt, _gt)
binary("less_equal", "LeTensor", REAL, _le, _ge)
binary("greater", "GtTensor", REAL, _gt, _lt)
binary("greater_equal", "GeTensor", REAL, _ge, _le)
binary("floor_divide", "FloorDivide", INTEGER)
binary("remainder", "RemainderTensorTensor", INT64)
binary("maximum", "Maximum", REAL)
binary("minimum", "Minimum", REAL)
binary("gcd", "Gcd", INT32 | INT64)
binary("arctan2", "Atan2", FLOAT)
binary("logaddexp", "LogAddExp", NARROW)
binary("logaddexp2", "LogAddExp2", NARROW)
logical_and = binary("logical_and", "LogicalAnd", BOOL)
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
unary("isfinite", "IsFinite", FLOAT)
unary("isinf", "IsInf", FLOAT)
unary("exp", "Exp", FLOAT | COMPLEX)
unary("exp2", "Exp2", FLOAT)
unary("expm1", "Expm1", NARROW)
unary("log", "Log", FLOAT | COMPLEX)
unary("log2", "Log2", FLOAT)
unary("log10", "Log10", NARROW)
unary("log1p", "Log1p", FLOAT)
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
choose = bind("where", "SWhere", "tensor " * 4, ANY - UNSIGNED, _select)
