"""Products of vectors and matrices. Narrow floats are added up in float32."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import Matrices, Matrix, Rank, Target, Tensor, Tensors, Vector, WithAxes
from ._dtypes import category, common_dtype, floating, number_as, promoted
from ._options import Scalar
from ._rows import operator
from ._steps import axis_in, check_broadcasts, common_shape, overwritten

Stack = Annotated[Tensor, Rank(3)]

_FIRST_OF_LENGTH_3 = -65530


def _product(function: Callable[..., Any], *operands: Any) -> Any:
    factors = promoted(*operands)
    return cast(function(*map(at_least_single, factors)), factors[0].dtype)


def _check_factors(**factors: Any) -> None:
    (first, a), (second, b) = factors.items()
    if a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise ValueError(f"cannot multiply {first} of shape {a.shape} by {second} of {b.shape}")
    if min(a.ndim, b.ndim) > 2:
        common_shape(2, **factors)


def _check_same_dtype(**operands: Any) -> None:
    (first, a), (second, b) = operands.items()
    if a.dtype != b.dtype:
        raise TypeError(f"{second} must hold {a.dtype}, as {first} does, not {b.dtype}")


def _matmul(**factors: Any) -> Any:
    _check_same_dtype(**factors)
    _check_factors(**factors)
    return _product(ax.matmul, *factors.values())


@operator("matmul")
def MatMul(
    input: Matrix, mat2: Matrix, transpose_a: bool = False, transpose_b: bool = False
) -> Array:
    """The product of two matrices, either of which may be transposed first."""
    return _matmul(input=input.T if transpose_a else input, mat2=mat2.T if transpose_b else mat2)


@operator("matmul")
def BatchMatMul(
    x: Matrices, y: Matrices, transpose_a: bool = False, transpose_b: bool = False
) -> Array:
    """`MatMul` over the last two axes. The others broadcast."""
    return _matmul(x=x.mT if transpose_a else x, y=y.mT if transpose_b else y)


@operator("matmul")
def MatMulExt(input: WithAxes, other: WithAxes) -> Array:
    """input @ other."""
    return _matmul(input=input, other=other)


@operator("matmul")
def BatchMatMulExt(input: Stack, mat2: Stack) -> Array:
    """The products of two stacks of matrices."""
    return _matmul(input=input, mat2=mat2)


@operator("matmul")
def Mm(input: Matrix, mat2: Matrix) -> Array:
    """The product of two matrices."""
    _check_factors(input=input, mat2=mat2)
    return _product(ax.matmul, input, mat2)


@operator("matmul")
def Mv(input: Matrix, vec: Vector) -> Array:
    """The product of a matrix and a vector."""
    _check_factors(input=input, vec=vec)
    return _product(ax.matmul, input, vec)


@operator("dot")
def Dot(input: Vector, other: Vector) -> Array:
    """The sum of the products of two vectors' elements, with neither conjugated."""
    _check_factors(input=input, other=other)
    return _product(ax.matmul, input, other)


@operator("outer")
def Outer(input: Vector, vec2: Vector) -> Array:
    """The product of each element of one vector with each of the other."""
    return _product(ax.outer, input, vec2)


# Products added to an array


def _added(input: Any, beta: Any, alpha: Any, multiply: Any = ax.matmul, **factors: Any) -> Any:
    _check_factors(**factors)
    dtype = common_dtype(input, *factors.values())
    for name, number in {"beta": beta, "alpha": alpha}.items():
        is_whole = type(number) is not complex and number % 1 == 0
        if category(dtype) < (3 if type(number) is complex else 0 if is_whole else 2):
            raise TypeError(f"{name} must not be {number} for operands of {dtype}")

    def total(x: Any, a: Any, b: Any) -> Any:
        product = multiply(a, b)
        check_broadcasts("input", x, product.shape)
        scaled = product if alpha == 1 else number_as(x.dtype, alpha) * product
        if beta == 0:
            return scaled  # not even a NaN in `input` counts
        return scaled + (x if beta == 1 else number_as(x.dtype, beta) * x)

    return _product(total, input, *factors.values())


@operator("matmul")
def Addmm(input: Tensor, mat1: Matrix, mat2: Matrix, beta: Scalar = 1, alpha: Scalar = 1) -> Array:
    """beta * input + alpha * (mat1 @ mat2). If `beta` is 0, NaN in `input` does not spread."""
    return _added(input, beta, alpha, mat1=mat1, mat2=mat2)


@operator("matmul")
def InplaceAddmm(
    input: Target, mat1: Matrix, mat2: Matrix, beta: Scalar = 1, alpha: Scalar = 1
) -> Array:
    """`Addmm`, written to `input`."""
    return overwritten(input, Addmm(input, mat1, mat2, beta, alpha))


@operator("matmul")
def Addmv(input: Tensor, mat: Matrix, vec: Vector, beta: Scalar = 1, alpha: Scalar = 1) -> Array:
    """`Addmm` for a matrix and a vector."""
    return _added(input, beta, alpha, mat=mat, vec=vec)


@operator("matmul")
def Baddbmm(
    input: Tensor, batch1: Stack, batch2: Stack, beta: Scalar = 1, alpha: Scalar = 1
) -> Array:
    """`Addmm` for two stacks of matrices."""
    return _added(input, beta, alpha, batch1=batch1, batch2=batch2)


@operator("tensordot")
def Addbmm(
    input: Tensor, batch1: Stack, batch2: Stack, beta: Scalar = 1, alpha: Scalar = 1
) -> Array:
    """beta * input + alpha * the sum of the products of two stacks of matrices."""
    return _added(
        input, beta, alpha, lambda a, b: (a @ b).sum(0, a.dtype), batch1=batch1, batch2=batch2
    )


# Other products


@operator("einsum")
def EinsumExt(equation: str, operands: Tensors) -> Array:
    """A sum of products in Einstein's notation. An ellipsis left out of the result is summed."""
    if not operands:
        raise ValueError("operands must not be empty")
    terms, arrow, kept = equation.replace(" ", "").partition("->")

    def contracted(*factors: Any) -> Any:
        if not arrow or "..." in kept or "..." not in terms:
            return ax.einsum(equation, *factors)
        whole = ax.einsum(f"{terms}->...{kept}", *factors)
        return whole.sum(tuple(range(whole.ndim - len(kept))), whole.dtype)

    try:
        return _product(contracted, *operands)
    except ValueError as error:
        shapes = [x.shape for x in operands]
        raise ValueError(f"equation does not suit operands of {shapes}: {error}") from None


@operator("cross")
def Cross(input: WithAxes, other: WithAxes, dim: int = -65530) -> Array:
    """The cross product along `dim`, which by default is the first axis of length 3."""
    _check_same_dtype(input=input, other=other)
    if input.dtype.kind == "b":
        raise TypeError("input must hold numbers, not booleans")
    rank = len(common_shape(input=input, other=other))
    a, b = (x[(None,) * (rank - x.ndim)] for x in (input, other))
    axes = range(rank) if dim == _FIRST_OF_LENGTH_3 else [axis_in("dim", dim, rank)]
    axis = next((axis for axis in axes if a.shape[axis] == b.shape[axis] == 3), None)
    if axis is None:
        raise ValueError("input and other must have length 3 along dim")

    def crossed(a: Any, b: Any) -> Any:
        return ax.roll(a * ax.roll(b, -1, axis) - ax.roll(a, -1, axis) * b, -1, axis)

    return _product(crossed, a, b)


@operator("correlate")
def Correlate(a: Vector, v: Vector, pad_mode: Literal["valid", "same", "full"] = "valid") -> Array:
    """The cross-correlation. The result for int64 is float64, and for other integers float32."""
    _check_same_dtype(a=a, v=v)
    if not (a.size and v.size):
        raise ValueError("a and v must not be empty")
    a, v = (cast(x, float) if x.dtype == "int64" else floating(x) for x in (a, v))
    return _product(lambda a, v: ax.correlate(a, v, pad_mode), a, v)
