"""Order statistics, as a blend of two neighbours in sorted data."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from ..core._native import is_special
from ..core.rows import ax
from ._layouts import ordered_as_by
from .helpers import (
    axes_of,
    cast,
    constant,
    flag,
    inexact,
    keep_axes,
    merge_axes,
    operand,
    scalar_if_0d,
    weak,
)

# These give one of the values, so its neighbour does not matter.
_PICKING_METHODS = ("closest_observation", "higher", "inverted_cdf", "lower", "nearest")


def may_overwrite(given: dict[str, Any]) -> object:
    return given.get("overwrite_input")


def medians(a: Any, axis: Any, keepdims: Any, skip_nan: bool) -> Any:
    a = inexact(a)
    result = _quantiles(a, 0.5, axis, "linear", keepdims, None, skip_nan, a.dtype, _weighted)
    return _ordered(numpy.nanmedian if skip_nan else numpy.median, [a], axis, keepdims, result)


def quantiles(
    a: Any, q: Any, axis: Any, method: str, keepdims: Any, weights: Any, skip_nan: bool
) -> Any:
    a, q = operand(a), weak(q)
    # A sample call checks the arguments, and gives the dtype.
    fractions = numpy.zeros(q.shape, q.dtype) if is_special(q) else constant(q)
    dtype = numpy.quantile(numpy.zeros(1, a.dtype), fractions, method=method).dtype  # type: ignore[call-overload]
    if is_special(q) and not ax.all((q >= 0) & (q <= 1)):
        raise ValueError("Quantiles must be in the range [0, 1]")
    picks = method in _PICKING_METHODS or numpy.asarray(fractions).dtype.kind in "biu"
    blend = _nearer if dtype.kind in "biu" else _weighted if picks else _interpolated
    result = _quantiles(a, q, axis, method, keepdims, weights, skip_nan, dtype, blend)
    function = numpy.nanquantile if skip_nan else numpy.quantile
    return _ordered(function, [a, numpy.asarray(fractions)], axis, keepdims, result)


def _ordered(function: Any, arrays: list[Any], axis: Any, keepdims: Any, result: Any) -> Any:
    sample_call = functools.partial(function, axis=axis, keepdims=flag(keepdims))
    return ordered_as_by(sample_call, arrays, result) if arrays[0].size else result


def _quantiles(
    a: Any,
    q: Any,
    axis: Any,
    method: str,
    keepdims: Any,
    weights: Any,
    skip_nan: bool,
    dtype: Any,
    blend: Any,
) -> Any:
    axes = axes_of(axis, a.ndim)
    rows = ax.sort(merge_axes(a, axes))
    shape = (*numpy.shape(q), *rows.shape[:-1])
    if rows.shape[-1] == 0:
        result = ax.full(shape, numpy.nan)
    else:
        counts = ax.maximum((rows == rows).sum(-1), 1) if skip_nan else rows.shape[-1]
        if weights is not None:
            function = numpy.nanquantile if skip_nan else numpy.quantile
            chosen = function(  # type: ignore[call-overload]
                constant(a), constant(q), axis, method=method, weights=constant(operand(weights))
            )
            position = (rows < numpy.asarray(chosen)[..., None]).sum(-1)
        else:
            position = _positions(q, counts, method, rows.ndim - 1)
        result = cast(blend(*_neighbours(rows, ax.broadcast_to(position, shape), counts)), dtype)
        if not skip_nan and a.dtype.kind not in "biu":
            result = ax.where(ax.isnan(rows[..., -1]), numpy.nan, result)
    return keep_axes(result, a.shape, axes) if flag(keepdims) else scalar_if_0d(result)


def _positions(q: Any, counts: Any, method: str, row_axes: int) -> Any:
    """Where each quantile lies among `counts` sorted values, as a fractional index."""
    q = ax.reshape(cast(operand(q), float), (*numpy.shape(q), *[1] * row_axes))
    if method == "linear":
        return q * (counts - 1)
    if is_special(q) and q.dtype.kind == "f":
        q = ax.asarray(numpy.asarray(q))  # refuses a derivative, which only "linear" passes on
    position = ax.zeros(())
    for count in numpy.unique(constant(counts)):
        # Every method is such a blend, so its quantile of 0, 1, 2, ... is the position.
        found = numpy.quantile(numpy.arange(float(count)), constant(q).ravel(), method=method)  # type: ignore[call-overload]
        position = ax.where(counts == count, found.reshape(q.shape), position)
    return position


def _neighbours(rows: Any, position: Any, counts: Any) -> tuple[Any, Any, Any]:
    """The values on either side of a position, and how far it is from the lower one."""
    # The neighbours differ even at a whole position, where the slope in `q` needs both.
    above = ax.minimum(ax.floor(position) + 1, counts - 1)
    below = ax.maximum(above - 1, 0)
    rows = ax.broadcast_to(rows, (*position.shape, rows.shape[-1]))
    low, high = (
        ax.take_along_axis(rows, ax.asarray(index, numpy.intp)[..., None], -1)[..., 0]
        for index in (below, above)
    )
    return low, high, position - below


def _weighted(low: Any, high: Any, fraction: Any) -> Any:
    return ax.scale(1 - fraction, low) + ax.scale(fraction, high)


def _nearer(low: Any, high: Any, fraction: Any) -> Any:
    return ax.where(fraction < 0.5, low, high)


def _interpolated(low: Any, high: Any, fraction: Any) -> Any:
    """A step from the nearer value, so that ties are exact and quantiles never decrease."""
    with numpy.errstate(invalid="ignore", over="ignore"):
        gap = inexact(high) - low
        # At the top NumPy takes the largest value for both neighbours.
        gap = ax.where((fraction == 1) & ~ax.isfinite(gap), inexact(high) - high, gap)
        return _nearer(low + gap * fraction, high - gap * (1 - fraction), fraction)
