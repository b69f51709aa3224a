"""Resizing images, one axis at a time. Positions and weights follow from the shapes alone."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice
from ..helpers import along, operand
from ._images import Sizes, for_sums, per_axis
from ._rows import rows

# The number of spatial axes that each weighted mode is for.
_WEIGHTED = {"linear": 1, "bilinear": 2, "trilinear": 3, "bicubic": 2, "lanczos": 2}
_MODES = ("nearest", "nearest-exact", "area", *_WEIGHTED)


def cubic_weights(fraction: Any, slope: float = -0.75) -> list[Any]:
    """Those of the four elements around a point that is `fraction` past the second."""
    inner = _near(fraction, slope), _near(1 - fraction, slope)
    return [_far(1 + fraction, slope), *inner, _far(2 - fraction, slope)]


def _near(distance: Any, slope: float) -> Any:
    """Keys's cubic kernel up to a distance of 1, where it has this slope."""
    return ((slope + 2) * distance - (slope + 3)) * distance * distance + 1


def _far(distance: Any, slope: float) -> Any:
    return slope * (((distance - 5) * distance + 8) * distance - 4)


# For antialiasing: a radius, and the weight at each distance within it.
_FILTERS: dict[str, tuple[int, Callable[[Any], Any]]] = {
    "bilinear": (1, lambda d: 1 - d),
    "bicubic": (2, lambda d: numpy.where(d < 1, _near(d, -0.5), _far(d, -0.5))),
    "lanczos": (3, lambda d: numpy.sinc(d) * numpy.sinc(d / 3)),
}


def _nearest(size: int, count: int, step: float, is_exact: bool) -> Any:
    if not is_exact and count in (size, 2 * size):
        step = size / count
    # Rounding to float32, as PyTorch does, decides the positions that fall on a boundary.
    centres = (numpy.arange(count) + 0.5 * is_exact).astype(numpy.float32)
    return numpy.minimum((centres * numpy.float32(step)).astype(numpy.int64), size - 1)


def _neighbours(size: int, count: int, step: float, mode: str, corners: bool) -> tuple[Any, Any]:
    """Positions and weights, by tap and output element."""
    points = step * numpy.arange(count) if corners else step * (numpy.arange(count) + 0.5) - 0.5
    if mode != "bicubic":
        points = points.clip(0, size - 1)
    below = numpy.floor(points).astype(numpy.int64)
    fraction = points - below
    weights = cubic_weights(fraction) if mode == "bicubic" else [1 - fraction, fraction]
    taps = below + numpy.arange(len(weights))[:, None] - (mode == "bicubic")
    return taps.clip(0, size - 1), numpy.array(weights)


def _filtered(size: int, count: int, step: float, mode: str) -> tuple[Any, Any]:
    """The same, for a filter that widens as the image shrinks."""
    (radius, weight_at), stretch = _FILTERS[mode], max(step, 1)
    centres, reach = step * (numpy.arange(count) + 0.5), radius * stretch
    starts = (centres - reach + 0.5).astype(numpy.int64).clip(0)
    stops = (centres + reach + 0.5).astype(numpy.int64).clip(0, size)
    taps = starts + numpy.arange((stops - starts).max())[:, None]
    distances = abs(taps + 0.5 - centres) / stretch
    weights = numpy.where((taps < stops) & (distances < radius), weight_at(distances), 0)
    return numpy.minimum(taps, stops - 1), weights / weights.sum(0)


def _targets(
    shape: tuple[int, ...], size: Any, scale_factor: Any, recomputes: bool
) -> tuple[Sequence[int], list[float]]:
    """The output's lengths, and the distances in the input between its elements."""
    lengths = shape[2:]
    if (size is None) == (scale_factor is None):
        raise ValueError("interpolate: give one of size and scale_factor")
    argument, wanted = ("scale_factor", scale_factor) if size is None else ("size", size)
    if numpy.ndim(wanted) and len(wanted) != len(lengths):
        raise ValueError(
            f"interpolate: {argument} needs {len(lengths)} values for input of shape {shape}, "
            f"not {wanted!r}"
        )
    if size is None:
        factors = numpy.broadcast_to(scale_factor, len(lengths)).astype(float).tolist()
        size = [math.floor(n * factor) for n, factor in zip(lengths, factors, strict=True)]
        if min(size) < 1:
            raise ValueError(
                f"interpolate: scale_factor {scale_factor!r} leaves nothing of shape {shape}"
            )
        if not recomputes:
            return size, [1 / factor for factor in factors]
    elif recomputes:
        raise ValueError("interpolate: recompute_scale_factor does not go with size")
    counts = per_axis("interpolate", "size", size, len(lengths))
    return counts, [n / count for n, count in zip(lengths, counts, strict=True)]


def _check_mode(shape: tuple[int, ...], mode: str, align_corners: Any, antialias: bool) -> None:
    check_choice("interpolate", "mode", mode, _MODES)
    ranks = [_WEIGHTED[mode] + 2] if mode in _WEIGHTED else [3, 4, 5]
    if len(shape) not in ranks or 0 in shape[2:]:
        raise ValueError(
            f"interpolate: mode {mode!r} needs input with {' or '.join(map(str, ranks))} "
            f"dimensions and no empty spatial axis, not of shape {shape}"
        )
    if align_corners is not None and mode not in _WEIGHTED:
        raise ValueError(f"interpolate: align_corners does not go with mode {mode!r}")
    if antialias and mode not in _FILTERS:
        raise ValueError(f"interpolate: antialias does not go with mode {mode!r}")
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError("interpolate: mode 'lanczos' needs antialias, and no align_corners")


@rows.composite()
def interpolate(
    input: ArrayLike,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Array:
    """Resize (batch, channel, *spatial) to `size`, or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" or
    "lanczos".
    """
    x = operand(input)
    _check_mode(x.shape, mode, align_corners, antialias)
    counts, steps = _targets(x.shape, size, scale_factor, bool(recompute_scale_factor))
    if mode == "area":
        return getattr(ax.nn, f"adaptive_avg_pool{len(counts)}d")(x, counts)
    return resampled(x, counts, steps, mode, align_corners, antialias)


def resampled(
    given: Any,
    counts: Sequence[int],
    steps: Sequence[float],
    mode: str,
    align_corners: bool | None,
    antialias: bool = False,
) -> Any:
    """`interpolate` of checked arguments, to elements that are `steps` apart in the input."""
    x, dtype = for_sums(given) if mode in _WEIGHTED else (given, given.dtype)
    for axis, (count, step) in enumerate(zip(counts, steps, strict=True), 2):
        length = x.shape[axis]
        if mode not in _WEIGHTED:
            x = ax.take(x, _nearest(length, count, step, mode == "nearest-exact"), axis)
        elif count != length or (mode == "bicubic" and not antialias):
            if align_corners:
                step = (length - 1) / (count - 1) if count > 1 else 0
            if antialias:
                taps, weights = _filtered(length, count, step, mode)
            else:
                taps, weights = _neighbours(length, count, step, mode, bool(align_corners))
            weights = weights.reshape(*taps.shape, *[1] * (x.ndim - 1 - axis)).astype(x.dtype)
            # A filter's unused taps must not turn an infinity into NaN.
            x = (ax.scale if antialias else ax.multiply)(x[along(axis, taps)], weights).sum(axis)
    return x.copy() if x is given else ax.ascontiguousarray(x, dtype)
