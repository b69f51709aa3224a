"""The methods that every ufunc has."""

from __future__ import annotations

from typing import Any

import numpy

from ..core._native import ufunc
from ..core.hints import Array, ArrayLike, Axes, DTypeLike, Out, Result
from ..core.rows import Namespace

rows = Namespace("ufunc.", numpy.ufunc, owner=ufunc)


@rows.routine()
def reduce(
    op: ufunc,
    array: ArrayLike,
    /,
    axis: Axes | None = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **options: Any,
) -> Result:
    """Combine the elements along some axes into one."""


@rows.routine()
def accumulate(
    op: ufunc, array: ArrayLike, /, axis: int = 0, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """Combine the elements along an axis, keeping every partial result."""


@rows.routine()
def reduceat(
    op: ufunc,
    array: ArrayLike,
    /,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """Reduce each of the segments that start at `indices`."""


@rows.routine()
def outer(op: ufunc, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Result:
    """Apply the ufunc to every pair of an element of `a` and one of `b`."""


@rows.routine(writes="a")
def at(op: ufunc, a: Array, indices: Any, b: ArrayLike | None = None, /) -> None:
    """Apply the ufunc in place at `indices`, once for each time that an index occurs."""
