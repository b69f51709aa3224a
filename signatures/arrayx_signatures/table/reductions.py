"""Rows that reduce or accumulate along axes."""

from __future__ import annotations

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import (
    Family,
    primitive,
    routine,
)


@primitive(Family.REDUCTION, method=True)
def sum(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The sum of the elements."""


@primitive(Family.REDUCTION, method=True)
def prod(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The product of the elements."""


@primitive(Family.REDUCTION, method=True)
def max(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The largest element; NaN if there is one."""


@primitive(Family.REDUCTION, method=True)
def min(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The smallest element; NaN if there is one."""


@routine()
def amax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The same as `max`."""


@routine()
def amin(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The same as `min`."""


@primitive(Family.REDUCTION, method=True)
def all(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """Whether every element is true."""


@primitive(Family.REDUCTION, method=True)
def any(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """Whether some element is true."""


@primitive(method=True)
def argmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = NO_VALUE
) -> Result:
    """The index of the first largest element."""


@primitive(method=True)
def argmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = NO_VALUE
) -> Result:
    """The index of the first smallest element."""


@routine()
def ptp(
    a: ArrayLike, axis: Axes | None = None, out: Array | None = None, keepdims: bool = NO_VALUE
) -> Result:
    """The largest element minus the smallest."""


@routine()
def count_nonzero(a: ArrayLike, axis: Axes | None = None, *, keepdims: bool = False) -> Result:
    """How many elements are not zero."""


@routine(method=True)
def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Result:
    """The sum of a diagonal."""


@primitive(method=True)
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """Running sums."""


@primitive(method=True)
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """Running products."""


@routine()
def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Running sums, optionally starting with the empty sum."""


@routine()
def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Running products, optionally starting with the empty product."""
