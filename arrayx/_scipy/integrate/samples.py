"""Integrals of samples, written in rows."""

from __future__ import annotations

import itertools
from typing import Any

import arrayx as ax

from ..twins import NoRule, twin


def _samples(y: Any, x: Any, dx: Any, axis: int) -> tuple[Any, Any]:
    """The samples and the widths between them, each along its last axis."""
    y = ax.moveaxis(ax.asarray(y), axis, -1)
    y = y if y.dtype.kind in "fc" else y.astype(float)
    given = ax.asarray(dx if x is None else x, device=y.device)
    given = ax.moveaxis(given, axis, -1) if given.ndim > 1 else given
    if x is None:
        given = given.astype(y.real.dtype) if type(dx) in (int, float) else given
        return y, given * ax.ones(max(y.shape[-1] - 1, 0), given.dtype, device=y.device)
    if given.ndim not in (1, y.ndim) or given.shape[-1] != y.shape[-1]:
        raise ValueError(f"x must have one axis or those of y, and {y.shape[-1]} points along axis")
    return y, ax.diff(given)


def _trapezoids(y: Any, h: Any) -> Any:
    return h * (y[..., 1:] + y[..., :-1]) / 2


def _parabolas(y: Any, h: Any) -> Any:
    """The area over each interval, under the parabola that it shares with a neighbour."""
    count = h.shape[-1]
    if count < 2:
        return _trapezoids(y, h)
    # The first point of each interval's parabola. An odd interval at the end looks back.
    first = ax.minimum(ax.arange(count, device=y.device) // 2 * 2, count - 2)
    curvature = ax.diff(ax.diff(y) / h) / (h[..., 1:] + h[..., :-1])
    return _trapezoids(y, h) - h**3 / 6 * curvature[..., first]


def _running_total(areas: Any, initial: Any, axis: int) -> Any:
    total = ax.cumsum(areas, -1)
    if initial is not None:
        total = ax.pad(total, [(0, 0)] * (total.ndim - 1) + [(1, 0)])
    total = ax.moveaxis(total, -1, axis)
    return total if initial is None else total + initial


twin("integrate.trapezoid")(ax.trapezoid)


@twin("integrate.cumulative_trapezoid")
def cumulative_trapezoid(y: Any, x: Any, dx: Any, axis: int, initial: Any) -> Any:
    y, h = _samples(y, x, dx, axis)
    if y.shape[-1] == 0 or (initial is not None and initial != 0):
        raise ValueError("cumulative_trapezoid needs a point along axis, and initial of None or 0")
    return _running_total(_trapezoids(y, h), initial, axis)


@twin("integrate.simpson", limits="No point may be repeated.")
def simpson(y: Any, x: Any, dx: Any, axis: int) -> Any:
    y, h = _samples(y, x, 1.0, axis)
    if x is None:
        dx = dx if y.shape[-1] % 2 or y.shape[-1] < 3 else ax.multiply(dx, ax.float64(1))
        return dx * _parabolas(y, h).sum(-1)
    if not h.all():
        raise NoRule("a repeated point")
    return _parabolas(y, h.astype(float) if y.shape[-1] > 2 else h).sum(-1)


@twin("integrate.cumulative_simpson")
def cumulative_simpson(y: Any, x: Any, dx: Any, axis: int, initial: Any) -> Any:
    y, h = _samples(y, x, dx, axis)
    if x is None:
        return _running_total(h * _parabolas(y, ax.ones_like(h)), initial, axis)
    if y.shape[-1] > 2 and (h <= 0).any():
        raise ValueError("cumulative_simpson needs x to be strictly increasing")
    return _running_total(_parabolas(y, h), initial, axis)


@twin("integrate.romb")
def romb(y: Any, dx: Any, axis: int) -> Any:
    y = ax.moveaxis(ax.asarray(y), axis, -1)
    count = y.shape[-1] - 1
    if count < 1 or count & (count - 1):
        raise ValueError("romb needs a number of samples that is one more than a power of 2")
    strides = [count >> level for level in range(count.bit_length())]
    table = [_trapezoids(y[..., ::stride], ax.float64(stride)).sum(-1) for stride in strides]
    for power in range(1, len(table)):
        table = [b + (b - a) / (4**power - 1) for a, b in itertools.pairwise(table)]
    return dx * table[0]
