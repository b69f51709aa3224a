"""Rows that reduce or accumulate along axes."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Result
from ..core.rows import ax, composite
from .helpers import (
    axes_of,
    cast,
    flag,
    flat_or_axis,
    given,
    operand,
)


@composite(fuses=True, method=True, reduction="reduce_sum")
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
    return _reduce(ax.reduce_sum, ax.add, 0, a, axis, dtype, keepdims, initial, where)


@composite(fuses=True, method=True)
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
    return _reduce(ax.reduce_prod, ax.multiply, 1, a, axis, dtype, keepdims, initial, where)


@composite(fuses=True, method=True, reduction="reduce_max")
def max(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The largest element; NaN if there is one."""
    return _reduce(ax.reduce_max, ax.maximum, None, a, axis, None, keepdims, initial, where)


@composite(fuses=True, method=True, reduction="reduce_min")
def min(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The smallest element; NaN if there is one."""
    return _reduce(ax.reduce_min, ax.minimum, None, a, axis, None, keepdims, initial, where)


@composite(fuses=True)
def amax(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The same as `max`."""
    return ax.max(a, axis, None, keepdims, initial, where)


@composite(fuses=True)
def amin(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    initial: ArrayLike = NO_VALUE,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """The same as `min`."""
    return ax.min(a, axis, None, keepdims, initial, where)


def _if_needed(initial: bool, truths: Any, where: Any) -> Any:
    """It is one more step, which matters only if there may be nothing to reduce."""
    return NO_VALUE if truths.size and where is NO_VALUE else initial


@composite(fuses=True, method=True)
def all(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """Whether every element is true."""
    truths = operand(a) != 0
    return ax.min(truths, axis, None, keepdims, _if_needed(True, truths, where), where)


@composite(fuses=True, method=True)
def any(
    a: ArrayLike,
    axis: Axes | None = None,
    out: Array | None = None,
    keepdims: bool = NO_VALUE,
    *,
    where: ArrayLike = NO_VALUE,
) -> Result:
    """Whether some element is true."""
    truths = operand(a) != 0
    return ax.max(truths, axis, None, keepdims, _if_needed(False, truths, where), where)


@composite(fuses=True, method=True)
def argmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = NO_VALUE
) -> Result:
    """The index of the first largest element."""
    return _position(ax.prims.argmax, a, axis, keepdims)


@composite(fuses=True, method=True)
def argmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = NO_VALUE
) -> Result:
    """The index of the first smallest element."""
    return _position(ax.prims.argmin, a, axis, keepdims)


@composite(fuses=True)
def ptp(
    a: ArrayLike, axis: Axes | None = None, out: Array | None = None, keepdims: bool = NO_VALUE
) -> Result:
    """The largest element minus the smallest."""
    return ax.max(a, axis, None, keepdims) - ax.min(a, axis, None, keepdims)


@composite(fuses=True)
def count_nonzero(a: ArrayLike, axis: Axes | None = None, *, keepdims: bool = False) -> Result:
    """How many elements are not zero."""
    return ax.sum(operand(a) != 0, axis, keepdims=keepdims)


@composite(method=True)
def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Result:
    """The sum of a diagonal."""
    return ax.sum(ax.diagonal(a, offset, axis1, axis2), -1, dtype)


@composite(method=True)
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """Running sums."""
    a, axis = flat_or_axis(a, axis)
    return cast(ax.scan_sum(cast(a, dtype), axis=axis), dtype)


@composite(method=True)
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """Running products."""
    a, axis = flat_or_axis(a, axis)
    return cast(ax.scan_prod(cast(a, dtype), axis=axis), dtype)


@composite()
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
    return _cumulative(ax.cumsum, 0, x, axis, dtype, include_initial)


@composite()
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
    return _cumulative(ax.cumprod, 1, x, axis, dtype, include_initial)


def _reduce(
    reduce: Any,
    combine: Any,
    identity: int | None,
    a: Any,
    axis: Any,
    dtype: Any,
    keepdims: Any,
    initial: Any,
    where: Any,
) -> Any:
    a = cast(operand(a), dtype)
    axes, has_initial = axes_of(axis, a.ndim), given(initial)
    if where is not NO_VALUE and where is not True:
        if identity is None and not has_initial:
            raise ValueError(
                f"{combine.__name__} has no identity, so a where mask needs an initial value"
            )
        neutral = ax.asarray(initial if identity is None else identity, a.dtype)
        a = ax.where(ax.broadcast_to(where, a.shape), a, neutral)
    if has_initial and identity is None and a.size == 0:
        reduce, combine = ax.reduce_sum, ax.add
    result = reduce(a, axes=axes, keepdims=flag(keepdims))
    if has_initial:
        result = combine(result, ax.asarray(initial, result.dtype))
    if has_initial and identity is None:
        dtype = a.dtype
    return cast(result, dtype)


def _position(first: Any, a: Any, axis: Any, keepdims: Any) -> Any:
    rows, one = flat_or_axis(a, axis)
    if (axis is None or operand(a).ndim == 0) and flag(keepdims):
        return first(rows, axis=one, keepdims=True).reshape([1] * numpy.ndim(a))
    return first(rows, axis=one, keepdims=flag(keepdims))


def _cumulative(
    scan: Any, identity: int, x: Any, axis: Any, dtype: Any, include_initial: bool
) -> Any:
    if axis is None and numpy.ndim(x) > 1:
        raise ValueError("For arrays which have more than one dimension `axis` is required.")
    result = scan(x, axis, dtype)
    if not include_initial:
        return result
    shape = list(result.shape)
    shape[axis or 0] = 1
    return ax.concatenate([ax.full_like(result, identity, shape=shape), result], axis or 0)
