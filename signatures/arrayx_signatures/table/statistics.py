"""Rows for averages, spreads, quantiles and histograms."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import ax, composite, routine
from ..core.specs import is_narrow
from ._quantiles import may_overwrite, medians, quantiles
from ._scaling import with_rescaled_slope
from .helpers import (
    adjoint,
    at_least_single,
    axes_of,
    cast,
    constant,
    given,
    inexact,
    on_host,
    operand,
    scalar_if_0d,
    squared_magnitude,
    weak,
)


@composite(fuses=True, method=True, reduction="reduce_sum", averages=True)
def mean(
    a: ArrayLike,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The arithmetic mean."""
    a = operand(a)
    kind = dtype or (float if a.dtype.kind in "biu" else a.dtype)
    wide = (
        numpy.float32 if dtype is None and a.dtype.itemsize == 2 and a.dtype.kind in "fV" else kind
    )
    total = ax.sum(a, axis, wide, keepdims=keepdims, where=where)
    return cast(total / _count(a, axis, keepdims, where), kind)


@composite()
def average(
    a: ArrayLike,
    axis: Axes | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = NO_VALUE,
) -> Result:
    """The weighted mean."""
    a = operand(a)
    if weights is None:
        result = ax.mean(a, axis, keepdims=keepdims)
        total = result.dtype.type(a.size / result.size)
    else:
        weights = operand(weights)
        if weights.shape != a.shape:
            if axis is None:
                raise TypeError("Axis must be specified when shapes of a and weights differ.")
            axes = axes_of(axis, a.ndim)
            if weights.shape != tuple(a.shape[one] for one in axes):
                raise ValueError("Shape of weights must be consistent with shape of a along axis.")
            weights = weights.transpose(numpy.argsort(axes).tolist())
            weights = weights.reshape([n if one in axes else 1 for one, n in enumerate(a.shape)])
        kind = ax.result_type(inexact(a), weights)
        total = ax.sum(weights, axis, kind, keepdims=keepdims)
        if ax.any(total == 0):
            raise ZeroDivisionError("Weights sum to zero, can't be normalized")
        result = ax.sum(a * weights, axis, kind, keepdims=keepdims) / total
    return (
        (result, scalar_if_0d(ax.broadcast_to(total, result.shape).copy())) if returned else result
    )


@composite(fuses=True, method=True)
def var(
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
    """The variance, with divisor N - `ddof`."""
    a = inexact(a)
    if dtype is None and is_narrow(a.dtype):  # it cannot count far, nor hold the slope of a mean
        options: dict[str, Any] = {"where": where, "mean": mean, "correction": correction}
        return ax.var(at_least_single(a), axis, None, None, ddof, keepdims, **options).astype(
            a.dtype
        )
    if given(correction):
        if ddof != 0:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        ddof = correction
    deviations = a - (mean if given(mean) else ax.mean(a, axis, dtype, keepdims=True, where=where))
    total = ax.sum(squared_magnitude(deviations), axis, dtype, keepdims=keepdims, where=where)
    wide = at_least_single(total)
    count = ax.maximum(_count(a, axis, keepdims, where) - ddof, 0)
    return cast(wide / cast(count, wide.dtype), total.dtype)


@composite(fuses=True, method=True)
def std(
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
    """The standard deviation, with divisor N - `ddof`."""
    return deviation(ax.var, a, axis, dtype, ddof, keepdims, where, mean, correction)


def deviation(
    variance: Any,
    a: Any,
    axis: Any,
    dtype: Any,
    ddof: Any,
    keepdims: Any,
    where: Any,
    mean: Any,
    correction: Any,
) -> Any:
    """The square root of `var` or `nanvar`."""

    def root(x: Any, unit: Any) -> Any:
        options = {
            "where": where,
            "mean": ax.divide(mean, unit) if given(mean) and unit is not None else mean,
        }
        return ax.sqrt(
            variance(x, axis, dtype, None, ddof, keepdims, correction=correction, **options)
        )

    a = inexact(a)
    return with_rescaled_slope(
        root, a, axes_of(axis, a.ndim), where=True if where is NO_VALUE else where
    )


@composite(writes="a", writes_if=may_overwrite)
def median(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Result:
    """The middle value."""
    return medians(a, axis, keepdims, skip_nan=False)


@composite(writes="a", writes_if=may_overwrite)
def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Result:
    """The values below which fractions `q` of the data lie."""
    return quantiles(a, q, axis, method, keepdims, weights, skip_nan=False)


@composite(writes="a", writes_if=may_overwrite)
def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Result:
    """The values below which percentages `q` of the data lie."""
    return quantiles(a, weak(q) / 100, axis, method, keepdims, weights, skip_nan=False)


@composite()
def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: float | None = None,
    fweights: ArrayLike | None = None,
    aweights: ArrayLike | None = None,
    *,
    dtype: DTypeLike | None = None,
) -> Array:
    """The covariance matrix of several variables."""
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    parts = [ax.atleast_2d(inexact(part)) for part in (m, y) if part is not None]
    if any(part.ndim > 2 for part in parts):
        raise ValueError("cov takes arrays of at most 2 dimensions")
    turned = [not rowvar and len(part) != 1 for part in parts]
    turned[0] |= not rowvar and _COV_TURNS_ONE_ROW and numpy.ndim(m) == 2
    parts = [part.T if turn else part for part, turn in zip(parts, turned, strict=True)]
    rows = parts[0] if y is None else ax.concatenate(parts)
    rows = cast(rows, dtype or ax.result_type(rows, numpy.float64))
    ddof, count = int(not bias) if ddof is None else ddof, rows.shape[1]
    if fweights is None and aweights is None:
        centred = rows - rows.mean(1, keepdims=True)
        return cast(centred @ adjoint(centred) / max(count - ddof, 0), rows.dtype).squeeze()
    frequency = _sample_weights(fweights, "fweights", count)
    importance = _sample_weights(aweights, "aweights", count)
    weights = cast(importance * frequency, rows.real.dtype)
    total = weights.sum()
    centred = rows - ax.average(rows, 1, weights, keepdims=True)
    divisor = ax.maximum(total - ddof * (weights * importance).sum() / total, 0)
    return cast((centred * weights) @ adjoint(centred) / divisor, rows.dtype).squeeze()


@composite()
def corrcoef(
    x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True, *, dtype: DTypeLike | None = None
) -> Result:
    """The matrix of Pearson correlations of several variables."""
    covariance = ax.cov(x, y, rowvar, dtype=dtype)
    if covariance.ndim == 0:
        return ax.divide(covariance, covariance)
    spread = ax.sqrt(covariance.diagonal().real)
    ratio = covariance / spread[:, None] / spread
    bounded = ax.clip(ratio.real, -1, 1)
    if ratio.dtype.kind == "c":
        bounded = bounded + 1j * ax.clip(ratio.imag, -1, 1)
    return ratio - ax.snapshot(ratio - bounded)  # only rounding is cut off, so the slope stays


@composite()
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each non-negative integer occurs, or its total weight."""
    x = operand(x)
    if x.ndim != 1 or (weights is not None and numpy.shape(weights) != x.shape):
        raise ValueError("bincount needs a vector, and weights of the same length")
    extremes = constant(ax.stack([x.min(), x.max()])) if x.size else constant(x)
    length = len(numpy.bincount(extremes, minlength=minlength))  # also checks the arguments
    counts = ax.zeros(length, int if weights is None else float)
    ax.add.at(counts, cast(x, numpy.intp), 1 if weights is None else weights)
    return counts


@routine()
def digitize(x: ArrayLike, bins: Any, right: bool = False) -> Result:
    """The number of the bin that each value falls in."""


@composite()
def histogram(
    a: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The counts in each bin, and the edges of the bins."""
    counts, (edges,) = ax.histogramdd(
        [ax.ravel(a)],
        [ax.histogram_bin_edges(a, bins, range, weights)],
        None,
        density,
        None if weights is None else ax.ravel(weights),
    )
    return (
        counts if density else cast(counts, int if weights is None else operand(weights).dtype)
    ), edges


@composite()
def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """The counts of points in a plane, and the edges on each axis."""
    if numpy.iterable(bins) and len(bins) != 2:  # type: ignore[arg-type]
        bins = [bins, bins]
    sample: Any = [x, y]
    counts, (across, down) = ax.histogramdd(sample, bins, range, density, weights)
    return counts, across, down


@composite()
def histogramdd(
    sample: ArrayLike,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """The counts of points in any dimension, and the edges."""
    columns = ax.atleast_2d(sample.T if hasattr(sample, "shape") else sample)  # type: ignore[union-attr]
    each: Any = bins if numpy.iterable(bins) else [bins] * len(columns)
    limits = [None] * len(columns) if range is None else range
    if not len(each) == len(limits) == len(columns):
        raise ValueError("bins and range must have one entry for each dimension of the sample")
    edges = [
        ax.histogram_bin_edges(*options) for options in zip(columns, each, limits, strict=True)
    ]
    cells = []
    for values, edge in zip(columns, edges, strict=True):
        is_last = values == edge[-1] if len(edge) else 0
        cells.append(ax.searchsorted(edge, values, "right") - is_last)
    counts = ax.zeros(
        [len(edge) + 1 for edge in edges],
        float if weights is None else ax.result_type(operand(weights), float),
    )
    ax.add.at(counts, tuple(cells), 1 if weights is None else weights)
    counts = counts[(slice(1, -1),) * len(edges)]
    if density:
        widths = ax.meshgrid(*map(ax.diff, edges), indexing="ij", sparse=True)
        counts = counts / counts.sum() / math.prod(widths)
    return counts, edges


@composite()
def histogram_bin_edges(
    a: ArrayLike, bins: Any = 10, range: Any = None, weights: ArrayLike | None = None
) -> Array:
    """The edges that `histogram` would use."""
    a = operand(a)
    if weights is not None and numpy.shape(weights) != a.shape:
        raise ValueError("weights should have the same shape as a.")
    if weights is not None and isinstance(bins, str):
        raise TypeError("the number of bins cannot be estimated for weighted data")
    if numpy.ndim(bins) == 1:
        chosen = ax.array(bins)
        if ax.any(chosen[:-1] > chosen[1:]):
            raise ValueError("`bins` must increase monotonically, when an array")
        return chosen
    limits = None if range is None else [constant(limit) for limit in range]
    # Only the estimators look at more than the extremes.
    data = ax.stack([a.min(), a.max()]) if a.size and not isinstance(bins, str) else a
    values = on_host(a, "histogram_bin_edges") if isinstance(bins, str) else constant(data)
    edges = numpy.histogram_bin_edges(values, constant(bins), limits)  # type: ignore[arg-type]
    low, high = range if range is not None else (a.min(), a.max()) if a.size else (0, 0)
    if low == high:
        return ax.asarray(edges) + (low - constant(low))
    return ax.linspace(low, high, len(edges), dtype=edges.dtype)


_COV_TURNS_ONE_ROW = numpy.lib.NumpyVersion(numpy.__version__) >= "2.2.0"


def _sample_weights(weights: Any, name: str, count: int) -> Any:
    if weights is None:
        return 1
    weights = cast(operand(weights), float)
    if name == "fweights" and not ax.all(weights == ax.rint(weights)):
        raise TypeError("fweights must be integer")
    if weights.shape != (count,):
        raise RuntimeError(f"cov has {count} samples, but {name} has shape {weights.shape}")
    if ax.any(weights < 0):
        raise ValueError(f"{name} cannot be negative")
    return weights


def _count(a: Any, axis: Any, keepdims: Any, where: Any) -> Any:
    if where is NO_VALUE or where is True:
        return math.prod([a.shape[one] for one in axes_of(axis, a.ndim)])
    return ax.sum(ax.broadcast_to(where, a.shape), axis, keepdims=keepdims)
