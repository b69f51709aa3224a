"""Rows for differences, integrals, interpolation and convolution of samples."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, Result
from ..core.rows import ax, composite
from ._layouts import ordered_like
from .helpers import (
    BEFORE_NUMPY_2_6,
    along,
    axes_of,
    axis_of,
    cast,
    given,
    inexact,
    operand,
    scalar_if_0d,
    weak,
)


@composite(fuses=True)
def diff(
    a: ArrayLike,
    n: int = 1,
    axis: int = -1,
    prepend: ArrayLike = NO_VALUE,
    append: ArrayLike = NO_VALUE,
) -> Array:
    """Differences of neighbours along an axis, taken `n` times."""
    a = ax.asarray(a)
    if n < 0 or a.ndim == 0:
        raise ValueError("diff needs at least one dimension, and an order that is not negative")
    axis = axis_of(axis, a.ndim)
    if n > 0 and (given(prepend) or given(append)):
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = [part for part in (prepend, a, append) if given(part)]
        a = ax.concatenate(
            [part if ax.ndim(part) else ax.broadcast_to(part, edge) for part in parts], axis
        )
    difference = ax.not_equal if a.dtype == bool else ax.subtract
    for _ in range(n):
        a = difference(a[along(axis, slice(1, None))], a[along(axis, slice(-1))])
    return a


@composite()
def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> Array:
    """Differences of neighbours in the flattened array."""
    steps = ax.diff(ax.ravel(ary))
    parts = [part for part in (to_begin, steps, to_end) if part is not None]
    return ax.concatenate(parts, None, dtype=steps.dtype)


@composite()
def gradient(f: Any, *varargs: ArrayLike, axis: Axes | None = None, edge_order: int = 1) -> Result:
    """Derivatives of samples along each axis, by finite differences."""
    f = inexact(f)
    axes = axes_of(axis, f.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and numpy.ndim(spacings[0]) == 0:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: invalid number of arguments for {len(axes)} axes")
    if edge_order > 2 or any(f.shape[one] <= edge_order for one in axes):
        raise ValueError("gradient needs an edge_order of 1 or 2, and more points than that")
    slopes = []
    for one, spacing in zip(axes, spacings, strict=True):
        slope = ax.moveaxis(_slopes(ax.moveaxis(f, one, -1), weak(spacing), edge_order), -1, one)
        slopes.append(ordered_like(cast(slope, f.dtype), f))
    return slopes[0] if len(slopes) == 1 else tuple(slopes)


@composite()
def trapezoid(
    y: ArrayLike, x: ArrayLike | None = None, dx: ArrayLike = 1.0, axis: int = -1
) -> Result:
    """The integral of samples by the trapezoidal rule."""
    y = ax.moveaxis(y, axis, -1)
    if x is not None:
        dx = ax.diff(x if numpy.ndim(x) == 1 else ax.moveaxis(x, axis, -1))
    elif numpy.ndim(dx) == y.ndim:
        dx = ax.moveaxis(dx, axis, -1)
    return ax.sum(dx * (y[..., 1:] + y[..., :-1]) / 2.0, -1)


@composite()
def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * numpy.pi
) -> Array:
    """Phases with whole periods added, to remove their jumps."""
    p = ax.moveaxis(p, axis, -1)
    steps, half = ax.diff(p), period / 2
    wrapped = (steps + half) % period - half
    wrapped = ax.where((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = ax.where(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    result = p + ax.cumulative_sum(jumps, axis=-1, include_initial=True)
    result = cast(result, ax.result_type(p, period))
    result = ordered_like(result, p) if BEFORE_NUMPY_2_6 else ax.ascontiguousarray(result)
    return ax.moveaxis(result, -1, axis)


@composite()
def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: ArrayLike | None = None,
    right: ArrayLike | None = None,
    period: float | None = None,
) -> Result:
    """Linear interpolation between the points (`xp`, `fp`)."""
    x, xp, fp = (cast(v, ax.result_type(v, float)) for v in map(operand, (x, xp, fp)))
    if "c" in (x.dtype.kind, xp.dtype.kind):
        raise TypeError("interp needs x and xp to be real")
    if not (BEFORE_NUMPY_2_6 or x.size) and xp.shape == fp.shape == (0,):
        return cast(x, fp.dtype).copy()
    if xp.ndim != 1 or xp.shape != fp.shape or xp.size == 0:
        raise ValueError("interp needs xp and fp to be vectors of one length, and not empty")
    if period is not None:
        if period == 0:
            raise ValueError("interp: period must not be zero")
        period, left, right = abs(period), None, None
        order = ax.argsort(xp % period)
        x, xp, fp = x % period, (xp % period)[order], fp[order]
        xp = ax.concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = ax.concatenate([fp[-1:], fp, fp[:1]])
    above = ax.asarray(ax.clip(ax.searchsorted(xp, x, "right"), 1, len(xp) - 1))
    below = ax.asarray(ax.maximum(above - 1, 0))
    with numpy.errstate(all="ignore"):
        inside = _on_the_line(x, xp[below], xp[above], fp[below], fp[above])
    if len(xp) == 1:
        inside = fp[0]
    result = ax.where(x < xp[0], fp[0] if left is None else left, inside)
    return scalar_if_0d(ax.where(x > xp[-1], fp[-1] if right is None else right, result))


@composite()
def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """The discrete convolution of two vectors."""
    a, v, mode = _checked("convolve", a, v, mode)
    a, v = (a, v) if len(a) >= len(v) else (v, a)
    return ax.prims.correlate(a, v[::-1], mode=mode)


@composite()
def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """The cross-correlation of two vectors."""
    a, v, mode = _checked("correlate", a, v, mode)
    if len(a) >= len(v):
        return ax.prims.correlate(a, v.conj(), mode=mode)
    return ax.prims.correlate(v.conj(), a, mode=mode)[::-1].copy()


def _on_the_line(x: Any, x0: Any, x1: Any, y0: Any, y1: Any) -> Any:
    """The value at `x` of the line through two points, either of which may be infinite or NaN."""
    slope = (y1 - y0) / (x1 - x0)
    from_first, from_second = y0 + slope * (x - x0), y1 + slope * (x - x1)
    y = ax.where((x == x1) | (ax.isnan(from_first) & (x != x0)), from_second, from_first)
    is_known = (x == x0) | (x == x1) | ((y0 == y1) & ~ax.isnan(x))
    return ax.where(ax.isnan(y) & is_known, ax.where(x == x1, y1, y0), y)


def _slopes(f: Any, spacing: Any, edge_order: int) -> Any:
    """Derivatives along the last axis, from parabolas through each three points."""
    if numpy.ndim(spacing) and numpy.shape(spacing) != f.shape[-1:]:
        raise ValueError("distances must be scalars, or vectors as long as their axis")
    if numpy.ndim(spacing) == 0:
        return _slopes_at_even_steps(f, spacing, edge_order)
    steps = ax.diff(inexact(spacing))
    left, right = steps[:-1], steps[1:]
    both, weight, middle = left + right, (right - left) / (left * right), f[..., 1:-1]
    # With even steps NumPy does not read the point itself, which may be NaN.
    own = ax.where(ax.all(left == right), ax.scale(weight, middle), weight * middle)
    inner = -right / (left * both) * f[..., :-2] + own + left / (right * both) * f[..., 2:]
    first = _slope_at_start(f, steps, edge_order)
    return ax.concatenate(
        [first, inner, _slope_at_start(f[..., ::-1], -steps[::-1], edge_order)], -1
    )


def _slopes_at_even_steps(f: Any, step: Any, edge_order: int) -> Any:
    first, last = (f[..., 1:2] - f[..., :1]) / step, (f[..., -1:] - f[..., -2:-1]) / step
    if edge_order == 2:
        near, middle, far = 1.5 / step, 2.0 / step, 0.5 / step
        first = middle * f[..., 1:2] - near * f[..., :1] - far * f[..., 2:3]
        last = far * f[..., -3:-2] - middle * f[..., -2:-1] + near * f[..., -1:]
    return ax.concatenate([first, (f[..., 2:] - f[..., :-2]) / (2.0 * step), last], -1)


def _slope_at_start(f: Any, steps: Any, order: int) -> Any:
    if order == 1:
        return (f[..., 1:2] - f[..., :1]) / steps[0]
    near, far = steps[0], steps[1]
    both = near + far
    weights = -(near + both) / (near * both), both / (near * far), -near / (far * both)
    return weights[0] * f[..., :1] + weights[1] * f[..., 1:2] + weights[2] * f[..., 2:3]


def _checked(name: str, a: Any, v: Any, mode: Any) -> tuple[Any, Any, str]:
    a, v = ax.atleast_1d(a, v)
    if a.ndim != 1 or v.ndim != 1 or 0 in (a.size, v.size):
        raise ValueError(
            f"{name} needs two vectors that are not empty, but got shapes {a.shape} and {v.shape}"
        )
    mode = {0: "valid", 1: "same", 2: "full"}.get(mode, mode)  # NumPy takes these numbers too
    if mode not in ("valid", "same", "full"):
        raise ValueError(f"{name}: mode must be 'valid', 'same' or 'full', not {mode!r}")
    return a, v, mode
