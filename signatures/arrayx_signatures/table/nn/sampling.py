"""Reading images at the points of a grid, whose coordinates run from -1 to 1, width first."""

from __future__ import annotations

import functools
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice
from ..helpers import cast, counting, inexact, operand
from ._images import for_sums, per_axis
from ._rows import rows
from .resizing import cubic_weights

Rounding = Callable[[Any], Any]


class _Tap(NamedTuple):
    """For each point, one of its neighbours along one axis."""

    index: Any
    is_inside: Any
    weight: Any


def _reflected(point: Any, size: int, corners: bool) -> Any:
    low, span = (0.0, size - 1) if corners else (-0.5, size)
    if span == 0:
        return ax.zeros_like(point)
    distance = ax.where(point < low, low - point, point - low)
    distance = distance - 2 * span * ax.floor(distance / (2 * span))
    return ax.where(distance < span, distance, 2 * span - distance) + low


def _folded_in(point: Any, size: int, padding_mode: str, corners: bool) -> Any:
    if padding_mode == "zeros":
        return point
    if padding_mode == "reflection":
        point = _reflected(point, size, corners)
    # Unlike `clip`, this has no slope on the border itself, and sends NaN to the start.
    return ax.where(point > 0, ax.where(point < size - 1, point, size - 1), 0)


def _taps(
    coordinate: Any, size: int, mode: str, padding_mode: str, corners: bool, rounded: Rounding
) -> list[_Tap]:
    def tap(position: Any, weight: Any) -> _Tap:
        is_inside = (position >= 0) & (position < size)
        return _Tap(ax.where(is_inside, position, 0).astype(numpy.int64), is_inside, weight)

    point = (coordinate + 1) * ((size - 1) / 2) if corners else ((coordinate + 1) * size - 1) / 2
    if mode == "bicubic":
        below = ax.floor(point)
        return [
            tap(_folded_in(below + shift, size, padding_mode, corners), weight)
            for shift, weight in enumerate(cubic_weights(point - below), -1)
        ]
    point = _folded_in(point, size, padding_mode, corners)
    if mode == "nearest":
        return [tap(rounded(point), 1)]
    below = ax.floor(point)
    return [tap(below, 1 - (point - below)), tap(below + 1, point - below)]


def sampled(
    x: Any, grid: Any, mode: str, padding_mode: str, corners: bool, rounded: Rounding
) -> Any:
    """`grid_sample` of checked arguments. `rounded` picks the nearest element."""
    size, dtype = x.shape[2:], ax.result_type(x.dtype, grid.dtype)
    x, shape = for_sums(cast(x, dtype))[0], (*x.shape[:2], *grid.shape[1:-1])
    points = cast(grid, x.real.dtype).reshape(len(x), math.prod(shape[2:]), len(size))
    pixels = x.reshape(*x.shape[:2], math.prod(size)).mT
    examples = counting(len(x), x.device)[:, None]

    def term(corner: Sequence[_Tap]) -> Any:
        index, is_inside, weight = corner[0]
        for length, tap in zip(size[1:], corner[1:], strict=True):
            index, weight = index * length + tap.index, weight * tap.weight
            is_inside = is_inside & tap.is_inside
        values = ax.where(is_inside[..., None], pixels[examples, index], 0)
        return values if mode == "nearest" else values * weight[..., None]

    taps = [
        _taps(points[..., -1 - axis], length, mode, padding_mode, corners, rounded)
        for axis, length in enumerate(size)
    ]
    total = functools.reduce(operator.add, map(term, itertools.product(*taps)))
    return total.mT.astype(dtype, order="C").reshape(shape)


@rows.composite()
def grid_sample(
    input: ArrayLike,
    grid: ArrayLike,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Array:
    """Sample (batch, channel, [depth,] height, width) at a grid of (batch, *points, 2 or 3).

    `mode` is "bilinear", "nearest" or, in two dimensions, "bicubic". `padding_mode` is "zeros",
    "border" or "reflection".
    """
    x, grid = inexact(input), operand(grid)
    check_choice("grid_sample", "mode", mode, ("bilinear", "nearest", "bicubic"))
    check_choice("grid_sample", "padding_mode", padding_mode, ("zeros", "border", "reflection"))
    size = x.shape[2:]
    if len(size) not in ((2,) if mode == "bicubic" else (2, 3)) or 0 in size:
        raise ValueError(
            f"grid_sample: input must have 4 dimensions, or 5 unless mode is 'bicubic', and no "
            f"empty spatial axis, but has shape {x.shape}"
        )
    if grid.ndim != x.ndim or (len(grid), grid.shape[-1]) != (len(x), len(size)):
        raise ValueError(
            f"grid_sample: input of shape {x.shape} needs a grid of shape "
            f"({len(x)}, {'*, ' * len(size)}{len(size)}), not {grid.shape}"
        )
    return sampled(x, grid, mode, padding_mode, bool(align_corners), ax.rint)


@rows.composite()
def affine_grid(theta: ArrayLike, size: Sequence[int], align_corners: bool | None = None) -> Array:
    """The grid with which `grid_sample` applies affine maps, to give a result of shape `size`.

    `theta` is (batch, 2, 3) for images and (batch, 3, 4) for volumes.
    """
    theta, dtype = for_sums(theta)
    ndim = len(size) - 2
    if ndim not in (2, 3) or theta.shape != (size[0], ndim, ndim + 1):
        raise ValueError(
            "affine_grid: theta must be (batch, 2, 3) for a size of 4 values, or (batch, 3, 4) "
            f"for one of 5, but has shape {theta.shape} for size {tuple(size)}"
        )
    lengths = per_axis("affine_grid", "size", size[2:], ndim)
    columns = theta.reshape(len(theta), *[1] * ndim, ndim, ndim + 1)
    grid = columns[..., ndim]
    for axis, length in enumerate(lengths):
        span = max(length - 1, 1) if align_corners else length
        steps = ax.arange(1 - length, length, 2, device=theta.device).astype(theta.dtype) / span
        grid = grid + steps.reshape(length, *[1] * (ndim - axis)) * columns[..., ndim - 1 - axis]
    return cast(grid, dtype)
