"""Sampling an image between its pixels, as a sum of B-splines."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy
import scipy.ndimage
import scipy.special

import arrayx as ax
from arrayx_grad.implicit import with_slopes
from arrayx_grad.scipy_rules.adjoints import LinearMap
from arrayx_grad.scipy_rules.constants import is_differentiated, plain

from ..twins import NoRule
from ._arguments import chosen, image_twin, per_axis
from .filters import extended

_MARGIN = 12
"""The pixels that SciPy adds before its prefilter, in the modes that the filter itself lacks."""

_SHORT = 64
"""On shorter axes, SciPy's prefilter can be measurably far from a symmetric matrix."""


@image_twin("spline_filter1d", numpy.float64)
def spline_filter1d(x: Any, order: int, axis: int, mode: str) -> Any:
    run = functools.partial(scipy.ndimage.spline_filter1d, order=order, mode=mode, output=x.dtype)
    x = ax.moveaxis(x, axis, -1)
    if x.shape[-1] < _SHORT:
        return ax.moveaxis(x @ run(numpy.eye(x.shape[-1], dtype=x.dtype)), -1, axis)
    # A pixel on a mirror occurs once in a period, and the others twice.
    counts = numpy.ones(x.shape[-1])
    counts[[0, -1]] = 1 if mode in ("reflect", "grid-mirror", "nearest", "grid-wrap") else 0.5
    return ax.moveaxis(LinearMap(run, lambda g: run(g / counts) * counts)(x), -1, axis)


@image_twin("spline_filter", numpy.float64)
def spline_filter(x: Any, order: int, mode: str) -> Any:
    if not 2 <= order <= 5:
        raise RuntimeError(f"spline order {order} is not supported")
    for axis in range(x.ndim):
        x = spline_filter1d(x, order, axis, mode)
    return x


@functools.cache
def _pieces(order: int) -> Any:
    """The coefficient of each power of the position within a cell, in the weight of each tap."""

    def coefficient(tap: int, power: int) -> int:
        return math.comb(order, power) * sum(
            (-1) ** k * math.comb(order + 1, k) * (order - tap - k) ** (order - power)
            for k in range(order + 1 - tap)
        )

    taps = range(order + 1)
    return numpy.array([[coefficient(t, p) for p in taps] for t in taps]) / math.factorial(order)


def _taps(at: Any, n: int, order: int, mode: str) -> tuple[Any, Any]:
    """The first of the pixels that each point depends on, and the weights of them all.

    Pixels are counted in the axis as extended by `order + 1` at each end.
    """
    if mode in ("nearest", "grid-constant"):  # the image is flat beyond this
        low, high = -1 - order / 2, n + (order - 1) / 2
        at = ax.where(at < low, low, ax.where(at > high, high, at))
    elif n == 1:
        at = 0 * at
    elif mode == "wrap":
        turns = ax.where(at < 0, ax.ceil(at / (n - 1)) - 1, ax.floor(at / (n - 1)) * (at > n - 1))
        at = at - ax.stop_gradient(turns) * (n - 1)
    elif mode == "grid-wrap":
        at = at % n
    elif mode != "constant":
        low = 0 if mode == "mirror" else -0.5
        period = 2 * (n - 1 - 2 * low)
        last = ax.where(at < 0, n - 1 - low, n - 0.25)  # as SciPy, for the ties of order 0
        at = at - period * ax.floor((ax.stop_gradient(at) - low) / period)
        at = ax.where(at > last, period + 2 * low - at, at)
    at = at if order % 2 else at + 0.5
    cell = ax.floor(ax.stop_gradient(at))
    if order == 1 and mode in ("constant", "wrap"):  # the last pixel has a slope only from inside
        cell = ax.minimum(cell, n - 2)
    powers = [ax.ones_like(cell), at - cell]
    while len(powers) <= order:
        powers.append(powers[-1] * powers[1])
    weights = ax.tensordot(_pieces(order), ax.stack(powers[: order + 1]), 1)
    return ax.where(ax.isnan(cell), 0, cell).astype(int) + (order + 1 - order // 2), weights


def _sample(x: Any, points: Any, order: int, mode: str, cval: Any, prefilter: bool) -> Any:
    """`points` has coordinates along the first axes. Any other axes are kept whole."""
    if not 0 <= order <= 5:
        raise RuntimeError(f"spline order {order} is not supported")
    count, rest = len(points), x.shape[len(points) :]
    points = [ax.asarray(at, float)[(..., *[None] * len(rest))] for at in points]
    if prefilter and order > 1:
        if mode in ("nearest", "grid-constant"):
            x = extended(x, [(_MARGIN, _MARGIN)] * count + [(0, 0)] * len(rest), mode, cval)
            points = [at + _MARGIN for at in points]
        for axis in range(count):
            x = spline_filter1d(x, order, axis, mode)
    lengths = x.shape[:count]
    if mode == "constant":
        within = [(at >= 0) & (at <= n - 1) for at, n in zip(points, lengths, strict=True)]
        points = [ax.where(*pair, 0) for pair in zip(within, points, strict=True)]
    widths = [(order + 1, order + 1)] * count + [(0, 0)] * len(rest)
    x = extended(x, widths, "mirror" if mode in ("constant", "wrap") else mode, cval)
    taps = [_taps(at, n, order, mode) for at, n in zip(points, lengths, strict=True)]
    strides = [math.prod(x.shape[axis + 1 :]) for axis in range(count)]
    corner = sum(first * stride for (first, _), stride in zip(taps, strides, strict=True))
    corner, flat = corner + ax.arange(math.prod(rest)).reshape(rest), x.ravel()

    def total(axis: int, offset: int) -> Any:
        if axis == count:
            return flat[offset:].take(corner)
        terms = (
            w * total(axis + 1, offset + k * strides[axis]) for k, w in enumerate(taps[axis][1])
        )
        return functools.reduce(ax.add, terms)

    if mode == "constant":
        return ax.where(functools.reduce(ax.logical_and, within), total(0, 0), cval)
    return total(0, 0)


def _grid(shape: Any) -> Any:
    return numpy.indices(shape, float, sparse=True)


@image_twin("map_coordinates")
def map_coordinates(
    x: Any, coordinates: Any, order: int, mode: str, cval: Any, prefilter: bool
) -> Any:
    coordinates = ax.asarray(coordinates)
    if coordinates.dtype.kind == "c":
        raise TypeError("coordinates must be real")
    if coordinates.ndim < 2 or len(coordinates) != x.ndim:
        raise RuntimeError(f"coordinates of shape {coordinates.shape} do not suit {x.ndim} axes")
    return _sample(x, coordinates, order, mode, cval, prefilter)


@image_twin("shift")
def shift(x: Any, shift: Any, order: int, mode: str, cval: Any, prefilter: bool) -> Any:
    points = [grid - amount for grid, amount in per_axis(_grid(x.shape), shift)]
    return _sample(x, points, order, mode, cval, prefilter)


@image_twin("zoom")
def zoom(
    x: Any, zoom: Any, order: int, mode: str, cval: Any, prefilter: bool, grid_mode: bool
) -> Any:
    """The factor chooses only the result's shape, so it has derivative 0."""
    if grid_mode and x.dtype.kind == "c":
        raise NoRule("grid_mode on complex input, where SciPy ignores it")
    if prefilter and all(factor == 1 for _, factor in per_axis(x.shape, zoom)):
        return x
    shape = [round(n * factor) for n, factor in per_axis(x.shape, plain(zoom))]
    points = [
        (grid + 0.5) * (n / max(m, 1)) - 0.5 if grid_mode else grid * ((n - 1) / max(m - 1, 1))
        for grid, n, m in zip(_grid(shape), x.shape, shape, strict=True)
    ]
    return _sample(x, points, order, mode, cval, prefilter)


def _affine(matrix: Any, offset: Any, shape: Any) -> list[Any]:
    """The sums are in SciPy's order, since rounding decides whether an edge is inside."""
    return [
        sum((entry * grid for entry, grid in zip(row, _grid(shape), strict=True)), start)
        for row, start in per_axis(matrix, offset)
    ]


@image_twin("affine_transform")
def affine_transform(
    x: Any,
    matrix: Any,
    offset: Any,
    output_shape: Any,
    order: int,
    mode: str,
    cval: Any,
    prefilter: bool,
) -> Any:
    matrix, n = ax.asarray(matrix, float), x.ndim
    shape = x.shape if output_shape is None else tuple(map(int, output_shape))
    if matrix.shape in ((n, n + 1), (n + 1, n + 1)):
        if (matrix[n:] != numpy.eye(n + 1)[n]).any():
            raise ValueError("the last row of a homogeneous matrix must be zeros and then a one")
        matrix, offset = matrix[:n, :n], matrix[:n, n]
    if matrix.shape == (n,):
        points = [(grid + b / a) * a for grid, a, b in per_axis(_grid(shape), matrix, offset)]
    elif matrix.shape == (n, len(shape)):
        points = _affine(matrix, offset, shape)
    else:
        raise RuntimeError(f"a matrix of shape {matrix.shape} does not suit {n} axes")
    return _sample(x, points, order, mode, cval, prefilter)


@image_twin("rotate")
def rotate(
    x: Any, angle: Any, axes: Any, reshape: bool, order: int, mode: str, cval: Any, prefilter: bool
) -> Any:
    x = ax.moveaxis(x, axes := sorted(chosen(axes, x)), (0, 1))
    c, s = scipy.special.cosdg(plain(angle)), scipy.special.sindg(plain(angle))
    matrix, before = numpy.array([[c, s], [-s, c]], float), numpy.array(x.shape[:2])
    after = (abs(matrix) @ before + 0.5).astype(int) if reshape else before
    if is_differentiated(angle):
        c, s = ax.cos(ax.radians(angle)), ax.sin(ax.radians(angle))
        matrix = with_slopes(matrix, ax.array([[c, s], [-s, c]]))
    points = _affine(matrix, (before - 1) / 2 - matrix @ ((after - 1) / 2), after)
    return ax.moveaxis(_sample(x, points, order, mode, cval, prefilter), (0, 1), axes)
