"""Products of vectors and matrices. Small ones are loops, and the others go to BLAS."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from ..context.state import State
from ..ir import FLOAT, HALF, Value
from ..values import Abstract, Array, Constant, Element, Expression, Index, Unsupported, converted
from . import (
    arrays,
    broadcasting,
    creation,
    elements,
    reductions,
    requests,
    shaping,
    subset,
    ufuncs,
)
from .registry import lowers, supported

# Multiplications, from which BLAS repays the microsecond that it takes to reach.
_MATRIX_BY_MATRIX = 1 << 10
_MATRIX_BY_VECTOR = 1 << 14
_LARGEST_SOLVE = 12


def _terms(c: State, a: Array, b: Array, depth: Value) -> tuple[Expression, int]:
    """The products to be summed, and the axis to sum them along."""
    left, right = arrays.expression(c, a), arrays.expression(c, b)
    axis = len(a.shape) - 1

    def element(index: Index) -> Element:
        factors = [left.element(index[: axis + 1]), right.element(index[axis:])]
        return converted(elements.compute(c, "multiply", factors, False), a.dtype)

    shape = (*a.shape[:-1], depth, *b.shape[1:])
    if len(shape) == 3:
        order = (0, 1, 2) if b.order[-1] == 1 else (0, 2, 1)
    else:
        order = (a if axis else b).order  # type: ignore[assignment]
    reads = left.aligned + right.aligned
    return Expression(a.dtype, shape, element, a.is_ours | b.is_ours, (), reads, order, True), axis


@lowers("matmul")
def matmul(c: State, x1: Abstract, x2: Abstract, /) -> Abstract:
    operands = [creation.as_array(c, x) for x in (x1, x2)]
    if not all(len(x.shape) in (1, 2) and x.dtype != HALF for x in operands):
        raise Unsupported("it is not a product of vectors or matrices")
    dtype = supported(numpy.result_type(*[x.dtype for x in operands]))
    operands = [broadcasting.cast(c, x, dtype) for x in operands]
    depth = broadcasting.agreed(c, operands[0].shape[-1], operands[1].shape[0])
    if all(len(x.shape) == 1 for x in operands):
        return reductions.reduced(
            c, "add", ufuncs.apply(c, "multiply", numpy.multiply, operands), (0,)
        )
    a, b = (arrays.settle(c, x) for x in operands)
    terms, axis = _terms(c, a, b, depth)
    work = functools.reduce(Value.__mul__, [length.at_most(1 << 20) for length in terms.shape])
    is_large = work >= (_MATRIX_BY_MATRIX if len(terms.shape) == 3 else _MATRIX_BY_VECTOR)
    if c.marks_derivatives:  # BLAS would be an exit, which takes much more work to repay
        is_large = (work >= _MATRIX_BY_MATRIX << 6) & c.truth(len(terms.shape) == 3)
        if is_large.known:
            raise Unsupported("it is a large product")
        c.guard(~is_large)
    if is_large.known == 0 or c.marks_derivatives or dtype.kind not in "fc":
        return arrays.settle(c, reductions.reduced(c, "add", terms, (axis,)))
    result = arrays.allocate(c, dtype, (*a.shape[:-1], *b.shape[1:]), terms.is_ours)

    def in_loops() -> None:
        arrays.write(c, result, arrays.expression(c, reductions.reduced(c, "add", terms, (axis,))))

    c.when(is_large, lambda: requests.run(c, Constant(numpy.matmul), [a, b, result]), in_loops)
    return result


@lowers("dot ndarray.dot")
def _dot(c: State, a: Abstract, b: Abstract, /) -> Abstract:
    return matmul(c, a, b)


@lowers("inner vdot")
def _inner(c: State, a: Abstract, b: Abstract, /) -> Abstract:
    operands = [creation.as_array(c, x) for x in (a, b)]
    if any(len(x.shape) != 1 or x.dtype.kind == "c" for x in operands):
        raise Unsupported("it is not of two real vectors")
    return matmul(c, *operands)


@lowers("outer")
def _outer(c: State, a: Abstract, b: Abstract) -> Abstract:
    vectors = [creation.in_memory(c, x) for x in (a, b)]
    column, row = (x if len(x.shape) == 1 else shaping.ravel(c, x) for x in vectors)
    return ufuncs.apply(c, "multiply", numpy.multiply, [shaping.with_new_axis(c, column, 1), row])


def _small(c: State, value: Abstract, *ndims: int) -> Array:
    array = creation.in_memory(c, value)
    if array.dtype != FLOAT or len(array.shape) not in ndims:
        raise Unsupported("it is not of float64, or has other axes")
    if any(length.high > _LARGEST_SOLVE for length in array.shape):
        raise Unsupported("it is not small")
    return array


def _square(c: State, value: Abstract) -> Array:
    matrix = _small(c, value, 2)
    c.guard(matrix.shape[0].equals(matrix.shape[1]))
    return matrix


@lowers("linalg.solve")
def _solve(c: State, a: Abstract, b: Abstract) -> Any:
    matrix, sides = _square(c, a), _small(c, b, 1, 2)
    c.guard(sides.shape[0].equals(matrix.shape[0]))
    return c.inline(Constant(subset.solve), [matrix, sides], {})


@lowers("linalg.inv")
def _inv(c: State, a: Abstract) -> Any:
    return c.inline(Constant(subset.inverse), [_square(c, a)], {})


@lowers("cross")
def _cross(c: State, a: Abstract, b: Abstract) -> Any:
    vectors = [_small(c, x, 1) for x in (a, b)]
    if any(x.shape[0].known != 3 for x in vectors):
        raise Unsupported("it is not of two vectors of three")
    return c.inline(Constant(subset.cross), vectors, {})


@lowers("trace ndarray.trace")
def _trace(c: State, a: Abstract) -> Any:
    return c.inline(Constant(subset.trace), [_square(c, a)], {})
