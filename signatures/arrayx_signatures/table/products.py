"""Rows for products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..core.hints import Array, ArrayLike, Axes, Out, Result
from ..core.rows import (
    Reads,
    contraction,
    host,
    routine,
)


@contraction(operator="matmul")
def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The matrix product, over stacks of matrices."""


@contraction()
def matvec(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The product of matrices with vectors."""


@contraction()
def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The product of conjugated vectors with matrices."""


@contraction()
def vecdot(x1: ArrayLike, x2: ArrayLike, /, out: Out = None, **options: Any) -> Result:
    """The inner product of vectors, conjugating the first."""


@routine(method=True)
def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Result:
    """The sum of products over the last axis of `a` and the second last of `b`."""


@routine()
def vdot(a: ArrayLike, b: ArrayLike, /) -> Result:
    """The inner product of the flattened arrays, conjugating the first."""


@routine()
def inner(a: ArrayLike, b: ArrayLike, /) -> Result:
    """The sum of products over the last axis of each array."""


@routine()
def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The product of every element of `a` with every element of `b`."""


@routine()
def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[Axes] = 2) -> Array:
    """The sum of products over chosen pairs of axes."""


@routine(view_of="operands")
def einsum(
    *operands: Any, out: Array | None = None, optimize: Any = False, **kwargs: Any
) -> Result:
    """Sums of products, written in index notation."""


@host(reads=Reads.LAYOUT)
def einsum_path(
    *operands: Any, optimize: Any = "greedy", einsum_call: bool = False
) -> tuple[list[Any], str]:
    """A cheap order for the contractions of an `einsum`, and a report."""


@routine()
def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product."""


@routine()
def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross product of vectors."""
