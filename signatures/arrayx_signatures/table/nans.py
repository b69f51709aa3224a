"""Reductions that leave out NaN."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import ax, composite, routine
from ._quantiles import may_overwrite, medians, quantiles
from .helpers import (
    flag,
    given,
    operand,
    scalar_if_0d,
    weak,
)
from .statistics import deviation


@composite()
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
    return ax.sum(_replaced(a, 0), axis, dtype, None, keepdims, initial, where)


@composite()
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
    return ax.prod(_replaced(a, 1), axis, dtype, None, keepdims, initial, where)


@composite()
def nanmax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`max`, ignoring NaN."""
    return _extreme(ax.max, -numpy.inf, a, axis, keepdims, initial, where)


@composite()
def nanmin(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """`min`, ignoring NaN."""
    return _extreme(ax.min, numpy.inf, a, axis, keepdims, initial, where)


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


@composite()
def nancumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """`cumsum`, counting NaN as zero."""
    return ax.cumsum(_replaced(a, 0), axis, dtype)


@composite()
def nancumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """`cumprod`, counting NaN as one."""
    return ax.cumprod(_replaced(a, 1), axis, dtype)


@composite()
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
    with numpy.errstate(invalid="ignore"):  # where all are NaN, so is the mean
        return ax.mean(a, axis, dtype, None, keepdims, where=_present(a, where))


@composite()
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
    options = {"where": _present(a, where), "mean": mean, "correction": correction}
    result = ax.var(_replaced(a, 0), axis, dtype, None, ddof, keepdims, **options)
    enough = ax.sum(options["where"], axis, keepdims=keepdims) > (
        correction if given(correction) else ddof
    )
    return scalar_if_0d(ax.where(enough, result, numpy.nan))


@composite()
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
    return deviation(ax.nanvar, a, axis, dtype, ddof, keepdims, where, mean, correction)


@composite(writes="a", writes_if=may_overwrite)
def nanmedian(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = NO_VALUE,
) -> Result:
    """`median`, ignoring NaN."""
    return medians(a, axis, keepdims, skip_nan=True)


@composite(writes="a", writes_if=may_overwrite)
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
    return quantiles(a, q, axis, method, keepdims, weights, skip_nan=True)


@composite(writes="a", writes_if=may_overwrite)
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
    return quantiles(a, weak(q) / 100, axis, method, keepdims, weights, skip_nan=True)


def _replaced(a: Any, value: float) -> Any:
    a = operand(a)
    return a if a.dtype.kind in "biu" else ax.where(ax.isnan(a), value, a)


def _present(a: Any, where: Any) -> Any:
    return ~ax.isnan(a) & (True if where is NO_VALUE else where)


def _extreme(
    reduce: Any, neutral: float, a: Any, axis: Any, keepdims: Any, initial: Any, where: Any
) -> Any:
    result = reduce(_replaced(a, neutral), axis, None, keepdims, initial, where)
    if given(initial) or result.dtype.kind in "biu":
        return result
    return scalar_if_0d(ax.where(ax.isnan(a).all(axis, keepdims=flag(keepdims)), numpy.nan, result))
