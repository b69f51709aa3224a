"""Which aclnn operator serves each kernel, and for which dtypes of Atlas A2.

An operator is left out where its answers are not NumPy's, and the core's formula runs in its
place: Sign and Heaviside lose NaN, float FloorDivide is floor(x / y), and int32
RemainderTensorTensor is exact only up to 2**24. Inputs always have one dtype, so CANN's promotion
never applies.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy

from arrayx_signatures.core.backend import Kernel

from .abi import CONSTANTS, DATA_TYPES
from .operators import Operator, Tensor

MAX_RANK = 8

BOOL, INT32, INT64, SINGLE, DOUBLE = {"bool"}, {"int32"}, {"int64"}, {"float32"}, {"float64"}
INTEGER = {"int8", "int16", "int32", "int64", "uint8"}
UNSIGNED = {"uint16", "uint32", "uint64"}
NARROW = {"float16", "bfloat16", "float32"}
FLOAT, IEEE = NARROW | DOUBLE, {"float16", "float32", "float64"}
COMPLEX = {"complex64", "complex128"}
REAL = INTEGER | FLOAT
ANY = set(DATA_TYPES)


class Binding(NamedTuple):
    operator: Operator
    dtypes: set[str]
    kernel: Kernel


BINDINGS: dict[str, Binding] = {}


def bind(name: str, operator: str, parameters: str, dtypes: set[str], call: Any) -> Operator:
    """`call` takes the operator, then the kernel's inputs, `out` and parameters."""
    declared = Operator(operator, parameters)

    def kernel(*inputs: Tensor, out: Any, **options: Any) -> Any:
        if any(len(x.shape) > MAX_RANK for x in inputs):
            return NotImplemented
        return call(declared, *inputs, out, **options)

    BINDINGS[name] = Binding(declared, dtypes, kernel)
    return declared


def unary(name: str, operator: str, dtypes: set[str]) -> None:
    bind(name, operator, "tensor tensor", dtypes, lambda op, x, out: op(x, out))


def binary(name: str, operator: str, dtypes: set[str]) -> None:
    bind(name, operator, "tensor " * 3, dtypes, lambda op, x, y, out: op(*_lean(x, y), out))


def _lean(*inputs: Tensor) -> list[Tensor]:
    """Repeated axes cut to length 1. CANN broadcasts those for free, but copies a zero stride."""
    kept = [any(strides) for strides in zip(*[x.strides for x in inputs], strict=True)]

    def cut(x: Tensor) -> Tensor:
        axes = zip(x.shape, x.strides, kept, strict=True)
        return x._replace(shape=tuple(1 if other and not own else n for n, own, other in axes))

    return [cut(x) for x in inputs]


def _with_alpha(op: Operator, x: Tensor, y: Tensor, out: Tensor) -> None:
    op(*_lean(x, y), x.dtype.type(1), out)


def _where(op: Operator, condition: Tensor, x: Tensor, y: Tensor, out: Tensor) -> None:
    op(*_lean(condition, x, y), out)


bind("add", "Add", "tensor tensor scalar tensor", REAL, _with_alpha)
bind("subtract", "Sub", "tensor tensor scalar tensor", REAL, _with_alpha)
bind("where", "SWhere", "tensor tensor tensor tensor", ANY, _where)
binary("multiply", "Mul", REAL | COMPLEX)
binary("divide", "Div", FLOAT)
binary("floor_divide", "FloorDivide", INTEGER)
binary("remainder", "RemainderTensorTensor", INT64)
binary("fmod", "FmodTensor", FLOAT | INT64)
binary("power", "PowTensorTensor", REAL)
binary("maximum", "Maximum", REAL)
binary("minimum", "Minimum", REAL)
binary("gcd", "Gcd", INT32 | INT64)
binary("arctan2", "Atan2", FLOAT)
binary("logaddexp", "LogAddExp", NARROW)
binary("logaddexp2", "LogAddExp2", NARROW)
binary("equal", "EqTensor", BOOL | REAL | COMPLEX)
binary("not_equal", "NeTensor", BOOL | REAL | COMPLEX)
binary("less", "LtTensor", REAL)
binary("less_equal", "LeTensor", REAL)
binary("greater", "GtTensor", REAL)
binary("greater_equal", "GeTensor", REAL)
binary("logical_and", "LogicalAnd", BOOL)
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
unary("arcsin", "Asin", IEEE)
unary("arccos", "Acos", IEEE)
unary("arctan", "Atan", FLOAT)
unary("sinh", "Sinh", FLOAT | COMPLEX)
unary("cosh", "Cosh", IEEE)
unary("tanh", "Tanh", NARROW)
unary("arcsinh", "Asinh", IEEE)
unary("arccosh", "Acosh", IEEE)
unary("arctanh", "Atanh", IEEE)
unary("special.erf", "Erf", IEEE)
unary("special.erfc", "Erfc", IEEE)
unary("special.erfinv", "Erfinv", NARROW)
unary("special.gammaln", "Lgamma", IEEE)
unary("special.psi", "Digamma", IEEE)
unary("special.expit", "Sigmoid", NARROW)

# Moving elements

cast = Operator("Cast", "tensor dtype tensor")


def _as_real_pairs(x: Tensor) -> Tensor:
    strides = (*[2 * stride for stride in x.strides], 1)
    return Tensor(x.memory, 2 * x.offset, numpy.finfo(x.dtype).dtype, (*x.shape, 2), strides)


def _copy(op: Operator, x: Tensor, out: Tensor) -> None:
    if x.dtype == out.dtype:
        # A complex copy needs a contiguous target, and a real one does not.
        return op(*map(_as_real_pairs, (out, x))) if x.dtype.kind == "c" else op(out, x)
    if x.dtype.kind in "bc" and not x.is_contiguous:
        step = x.new()  # Cast reads these only if they are contiguous
    elif (x.dtype.name, out.dtype.name) == ("int32", "int8"):
        step = x.new(dtype=numpy.int64)  # the direct cast is exact only for small values
    elif not out.is_contiguous:
        step = out.new()
    else:
        return cast(x, out.dtype, out)
    _copy(op, x, step)
    return _copy(op, step, out)


def _put(op: Operator, values: Tensor, index: Tensor, out: Tensor, adds: bool = False) -> None:
    op(out, [index], values, adds, False)


_PUT = "IndexPutImpl", "tensor tensors tensor bool bool"
_assign = bind("copy", "InplaceCopy", "tensor tensor", ANY, _copy)
bind("fill", "InplaceFillScalar", "tensor scalar", ANY, lambda op, out, value: op(out, value))
bind("flip", "Flip", "tensor ints tensor", BOOL | REAL, lambda op, x, out, axes: op(x, axes, out))
bind("take", "IndexSelect", "tensor int64_t tensor tensor", ANY, lambda op, x, i, o: op(x, 0, i, o))
bind("put", *_PUT, BOOL | REAL, _put)
bind("put_add", *_PUT, INT32 | INT64 | SINGLE | DOUBLE, partial(_put, adds=True))
bind("arange", "Arange", "scalar " * 3 + "tensor", INT64, lambda op, o: op(0, o.shape[0], 1, o))

# Along axes


def _reduce(op: Operator, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    op(x, axes, True, out)


def _sum(op: Operator, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    op(x, axes, True, out.dtype, out)


def _product(op: Operator, x: Tensor, out: Tensor, axes: tuple[int, ...]) -> None:
    for axis in axes:  # the operator takes one at a time
        step = out if axis == axes[-1] else x.new((*x.shape[:axis], 1, *x.shape[axis + 1 :]))
        op(x, axis, True, out.dtype, step)
        x = step


def _scan(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, out.dtype, out)


def _position(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, axis, True, out)


def _sort(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, True, axis, False, out, x.new(dtype=numpy.int64))


def _argsort(op: Operator, x: Tensor, out: Tensor, axis: int) -> None:
    op(x, True, axis, False, x.new(), out)


def _search(op: Operator, a: Tensor, wanted: Tensor, out: Tensor, side: str) -> None:
    op(a, wanted, False, side == "right", None, out)


_SUMMED = INT64 | SINGLE | DOUBLE | COMPLEX
_SORT = "Sort", "tensor bool int64_t bool tensor tensor", INTEGER | NARROW
bind("reduce_sum", "ReduceSum", "tensor ints bool dtype tensor", _SUMMED, _sum)
bind("reduce_prod", "ProdDim", "tensor int64_t bool dtype tensor", _SUMMED, _product)
bind("reduce_max", "Amax", "tensor ints bool tensor", BOOL | REAL, _reduce)
bind("reduce_min", "Amin", "tensor ints bool tensor", BOOL | REAL, _reduce)
bind("any", "Any", "tensor ints bool tensor", BOOL, _reduce)
bind("all", "All", "tensor ints bool tensor", BOOL, _reduce)
bind("scan_sum", "Cumsum", "tensor int64_t dtype tensor", _SUMMED, _scan)
bind("scan_prod", "Cumprod", "tensor scalar dtype tensor", _SUMMED - COMPLEX, _scan)
bind("argmax", "ArgMax", "tensor int64_t bool tensor", REAL, _position)
bind("argmin", "ArgMin", "tensor int64_t bool tensor", REAL, _position)
bind("sort", *_SORT, _sort)
bind("argsort", *_SORT, _argsort)
bind("searchsorted", "SearchSorted", "tensor tensor bool bool tensor tensor", INTEGER, _search)

# Matrices


def _matmul(op: Operator, a: Tensor, b: Tensor, out: Tensor) -> None:
    op(a, b, out, CONSTANTS["KEEP_DTYPE"])  # the other modes round float32 operands


def _inverse(op: Operator, a: Tensor, out: Tensor) -> None:
    # The operator faults on a singular matrix.
    signs = a.new(a.shape[:-2])
    _slogdet(a, signs, signs.new())
    if not signs.memory.read(0, math.prod(signs.shape) * a.dtype.itemsize).view(a.dtype).all():
        raise numpy.linalg.LinAlgError("Singular matrix")
    op(a, out)


def _qr(op: Operator, a: Tensor, outs: tuple[Tensor, Tensor], mode: str) -> None:
    op(a, ["reduced", "complete"].index(mode), *outs)


def _svd(op: Operator, a: Tensor, outs: tuple[Tensor, Tensor, Tensor], full: bool) -> None:
    def swapped(items: tuple[int, ...]) -> tuple[int, ...]:
        return (*items[:-2], items[-1], items[-2])

    u, values, vh = outs
    v = vh.new(swapped(vh.shape))
    op(a, full, True, values, u, v)
    _assign(vh, v._replace(shape=vh.shape, strides=swapped(v.strides)))


def _triangular_solve(op: Operator, a: Tensor, b: Tensor, out: Tensor, lower: bool) -> None:
    op(b, a, not lower, False, False, out, a.new())


_LAPACK = SINGLE | DOUBLE
bind("matmul", "Matmul", "tensor tensor tensor int8_t", NARROW, _matmul)
bind("matrix_inverse", "Inverse", "tensor tensor", SINGLE, _inverse)
bind("lower_cholesky", "LinalgCholesky", "tensor bool tensor", SINGLE, lambda f, a, o: f(a, 0, o))
bind("qr_factors", "LinalgQr", "tensor int64_t tensor tensor", _LAPACK | COMPLEX, _qr)
bind("svd_factors", "Svd", "tensor bool bool tensor tensor tensor", _LAPACK, _svd)
_slogdet = bind("log_determinant", "Slogdet", "tensor " * 3, _LAPACK, lambda f, a, o: f(a, *o))
bind(
    "triangular_solve",
    "TriangularSolve",
    "tensor tensor bool bool bool tensor tensor",
    _LAPACK | COMPLEX,
    _triangular_solve,
)
