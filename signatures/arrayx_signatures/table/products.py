"""Rows for products of vectors, matrices and tensors."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy

from ..core.hints import Array, ArrayLike, Axes, Out, Result
from ..core.options import on_core_axes
from ..core.rows import (
    Reads,
    ax,
    composite,
    contraction,
    host,
)
from . import _results
from ._einsum import contract
from ._layouts import in_order, ordered_as_by
from .helpers import (
    BEFORE_NUMPY_2_5,
    axes_of,
    matmul_as,
    merge_axes,
    operand,
    scalar_if_0d,
)


@contraction(operator="matmul", gives=_results.product)
def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The matrix product, over stacks of matrices."""


@composite()
def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The product of matrices with vectors."""
    if "axes" in options:
        return on_core_axes(ax.matvec, (x1, x2), options)
    return ax.matmul(x1, operand(x2)[..., None], **options)[..., 0]


@composite()
def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The product of conjugated vectors with matrices."""
    if "axes" in options:
        return on_core_axes(ax.vecmat, (x1, x2), options)
    return ax.matmul(operand(x1).conj()[..., None, :], x2, **options)[..., 0, :]


@composite()
def vecdot(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inner product of vectors, conjugating the first."""
    if "axes" in options:
        return on_core_axes(ax.vecdot, (x1, x2), options)
    axis, keepdims = options.pop("axis", -1), options.pop("keepdims", False)
    row, column = ax.moveaxis(x1, axis, -1).conj(), ax.moveaxis(x2, axis, -1)
    result = ax.matmul(row[..., None, :], column[..., None], **options)[..., 0, 0]
    return ax.expand_dims(result, axis) if keepdims else scalar_if_0d(result)


@composite(fuses=True, method=True)
def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Result:
    """The sum of products over the last axis of `a` and the second last of `b`."""
    a, b = operand(a), operand(b)
    if a.ndim == 0 or b.ndim == 0:
        return ordered_as_by(numpy.dot, (a, b), ax.multiply(a, b))
    _require_aligned("dot", a, b, -min(b.ndim, 2))
    return _as_dot(a, b) if b.ndim <= 2 else ax.tensordot(a, b, (-1, -2))


def _as_dot(a: Any, b: Any) -> Any:
    """`a @ b`, except that a product of bfloat16 stays so."""
    return (
        matmul_as(a, b, a.dtype) if a.dtype == b.dtype and a.dtype.kind == "V" else ax.matmul(a, b)
    )


@composite()
def vdot(a: ArrayLike, b: ArrayLike, /) -> Result:
    """The inner product of the flattened arrays, conjugating the first."""
    a, b = ax.ravel(a), ax.ravel(b)
    _require_aligned("vdot", a, b, -1)
    return ax.matmul(a.conj(), b)


@composite()
def inner(a: ArrayLike, b: ArrayLike, /) -> Result:
    """The sum of products over the last axis of each array."""
    a, b = operand(a), operand(b)
    if a.ndim == 0 or b.ndim == 0:
        return ax.multiply(a, b)
    _require_aligned("inner", a, b, -1)
    return scalar_if_0d(ax.tensordot(a, b, (-1, -1)))


def _require_aligned(name: str, a: Any, b: Any, axis: int) -> None:
    if a.shape[-1] != b.shape[axis]:
        raise ValueError(
            f"{name}: shapes {a.shape} and {b.shape} not aligned: {a.shape[-1]} != {b.shape[axis]}"
        )


@composite(fuses=True)
def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The product of every element of `a` with every element of `b`."""
    return ax.ravel(a)[:, None] * ax.ravel(b)


@composite()
def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Axes] = 2) -> Array:
    """The sum of products over chosen pairs of axes."""
    a, b = operand(a), operand(b)
    named = axes if numpy.iterable(axes) else (range(-axes, 0), range(axes))
    left, right = axes_of(named[0], a.ndim), axes_of(named[1], b.ndim)
    if [a.shape[axis] for axis in left] != [b.shape[axis] for axis in right]:
        raise ValueError(f"tensordot: shapes {a.shape} and {b.shape} differ on the summed axes")
    a, b = merge_axes(a, left), merge_axes(b, right)
    rows, columns = (x.reshape(math.prod(x.shape[:-1]), x.shape[-1]) for x in (a, b))
    return _as_dot(rows, columns.T).reshape(a.shape[:-1] + b.shape[:-1])


@composite(view_of="operands")
def einsum(
    *operands: Any, out: Array | None = None, optimize: Any = False, **kwargs: Any
) -> Result:
    """Sums of products, written in index notation."""
    return contract(operands, kwargs.get("dtype"), kwargs.get("order", "K"), optimize)


@host(reads=Reads.LAYOUT)
def einsum_path(
    *operands: Any, optimize: Any = "greedy", einsum_call: bool = False
) -> tuple[list[Any], str]:
    """A cheap order for the contractions of an `einsum`, and a report."""


@composite()
def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product."""
    ndim = max(numpy.ndim(a), numpy.ndim(b))
    a, b = (ax.array(x, copy=None, ndmin=ndim) for x in (a, b))
    outer = a.reshape([n for length in a.shape for n in (length, 1)])
    inner = b.reshape([n for length in b.shape for n in (1, length)])
    return ax.multiply(outer, inner).reshape([m * n for m, n in zip(a.shape, b.shape, strict=True)])


@composite()
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross product of vectors."""
    if axis is not None:
        axisa = axisb = axisc = axis
    u, v = list(ax.moveaxis(a, axisa, 0)), list(ax.moveaxis(b, axisb, 0))
    lengths = (2, 3) if BEFORE_NUMPY_2_5 else (3,)
    if len(u) not in lengths or len(v) not in lengths:
        wanted = " or ".join(map(str, lengths))
        raise ValueError(f"incompatible dimensions for cross product (dimension must be {wanted})")
    if len(u) == len(v) == 2:
        return ax.asarray(u[0] * v[1] - u[1] * v[0], order="C")

    def term(i: int, j: int) -> Any:
        return u[i] * v[j] if i < len(u) and j < len(v) else 0

    parts = [term(i, j) - term(j, i) for i, j in ((1, 2), (2, 0), (0, 1))]
    return ax.moveaxis(in_order(ax.stack(ax.broadcast_arrays(*parts), -1), "C"), -1, axisc)
