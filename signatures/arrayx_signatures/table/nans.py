"""Reductions that leave out NaN."""

from __future__ import annotations

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import (
    routine,
)


@routine()
def nansum(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`sum`, ignoring NaN."""


@routine()
def nanprod(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`prod`, ignoring NaN."""


@routine()
def nanmax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`max`, ignoring NaN."""


@routine()
def nanmin(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`min`, ignoring NaN."""


@routine()
def nanargmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = NO_VALUE
) -> Result:
    """`argmax`, ignoring NaN."""


@routine()
def nanargmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = NO_VALUE
) -> Result:
    """`argmin`, ignoring NaN."""


@routine()
def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """`cumsum`, counting NaN as zero."""


@routine()
def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """`cumprod`, counting NaN as one."""


@routine()
def nanmean(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`mean`, ignoring NaN."""


@routine()
def nanvar(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
    mean: ArrayLike = NO_VALUE,
    correction: float = NO_VALUE,
) -> Result:
    """`var`, ignoring NaN."""


@routine()
def nanstd(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
    mean: ArrayLike = NO_VALUE,
    correction: float = NO_VALUE,
) -> Result:
    """`std`, ignoring NaN."""


@routine()
def nanmedian(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = NO_VALUE,
) -> Result:
    """`median`, ignoring NaN."""


@routine()
def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = NO_VALUE,
    *,
    weights: ArrayLike | None = None,
) -> Result:
    """`quantile`, ignoring NaN."""


@routine()
def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = NO_VALUE,
    *,
    weights: ArrayLike | None = None,
) -> Result:
    """`percentile`, ignoring NaN."""
