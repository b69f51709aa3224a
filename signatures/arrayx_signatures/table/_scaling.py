"""Slopes of norms and deviations, where the powers inside them leave the dtype's range."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy

from ..core._native import carries_derivative, is_cheap_to_read, values_of
from ..core.rows import ax
from ..core.specs import is_narrow
from .helpers import at_least_single, cast, constant, scalar_if_0d


def with_rescaled_slope(
    root: Callable[[Any, Any], Any],
    x: Any,
    axes: tuple[int, ...],
    power: float = 2,
    where: Any = True,
) -> Any:
    """`root(x, None)`, where `root(x / unit, unit)` is a root of a sum of powers over `axes`.

    NumPy's norm of [3e-25, 4e-25] is 0 in float32, as the squares underflow. That stays the value,
    but the slope comes from a copy of `x` that is scaled into range, and is still [0.6, 0.8].
    """
    value = root(x, None)
    if not (x.size and carries_derivative(x) and carries_derivative(value)):
        return value
    power = float(constant(power))
    low, high = _safe_range(value.dtype, power)
    if is_cheap_to_read(value):
        seen = values_of(value)
        if (
            (low < seen[()] < high)
            if seen.ndim == 0
            else not ((seen <= low) | (seen >= high)).any()
        ):
            return value
    with numpy.errstate(all="ignore"):
        wide = at_least_single(x)
        sizes = ax.fmax(abs(ax.snapshot(wide)), 0)  # `nanstd` leaves NaN out
        extreme, start = (ax.max, 0) if power > 0 else (ax.min, numpy.inf)
        size = extreme(sizes, axes, keepdims=True, initial=start, where=where)
        # A power of two divides exactly. Going only part of the way leaves room for the cotangent.
        exponent = ax.rint(ax.log2(size) * (max(1 - 0.5 / power, 0) if power > 0 else 1))
        unit = ax.where(ax.isfinite(exponent), ax.exp2(exponent), 1)
        twin = root(wide / unit, unit) * unit.reshape(value.shape)
        rescued = ax.snapshot(value) + cast(twin - ax.snapshot(twin), value.dtype)
        is_lost = ((value <= low) | (value >= high)) & ax.isfinite(twin)
        return scalar_if_0d(ax.where(is_lost, rescued, value))


@functools.lru_cache(maxsize=64)
def _safe_range(dtype: Any, power: float) -> tuple[Any, Any]:
    """The roots whose sums of powers are far from both ends of the dtype's range."""
    if is_narrow(dtype):
        return 1, 0  # none
    limits = numpy.finfo(dtype)
    with numpy.errstate(all="ignore"):
        low, high = sorted(
            end ** (1 / power) for end in (limits.tiny / limits.eps, limits.max * limits.eps)
        )
    return low, high
