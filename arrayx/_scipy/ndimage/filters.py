"""The linear filters. Each extends the image as its mode says, and correlates that with weights."""

from __future__ import annotations

import functools
import numbers
from typing import Any

import numpy

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain
from arrayx_grad.scipy_rules.filters import correlation

from ..twins import twin
from ._arguments import chosen, image_twin, per_axis

_PADDING = {"reflect": "symmetric", "grid-mirror": "symmetric", "mirror": "reflect"}
_PADDING |= {"wrap": "wrap", "grid-wrap": "wrap", "nearest": "edge"}
_PADDING |= {"constant": "constant", "grid-constant": "constant"}


def extended(x: Any, widths: Any, mode: str, cval: Any) -> Any:
    if not isinstance(mode, str) or mode not in _PADDING:
        raise RuntimeError(f"boundary mode {mode!r} is not supported")
    fill = {"constant_values": cval} if _PADDING[mode] == "constant" else {}
    return ax.pad(x, widths, _PADDING[mode], **fill)


def _filter(
    flips: bool, x: Any, weights: Any, mode: str, cval: Any, origin: Any, axes: Any = None
) -> Any:
    axes, weights = chosen(axes, x), ax.asarray(weights)
    if weights.ndim != len(axes) or not weights.size:
        raise RuntimeError(f"weights of shape {weights.shape} cannot filter {len(axes)} axes")
    weights = ax.expand_dims(weights, [axis for axis in range(x.ndim) if axis not in axes])
    widths = [(0, 0)] * x.ndim
    for axis, offset in per_axis(axes if len(axes) < x.ndim else range(x.ndim), origin):
        before = weights.shape[axis] // 2 + int(offset)
        if not 0 <= before < weights.shape[axis]:
            raise ValueError(f"origin {offset} is outside the weights")
        after = weights.shape[axis] - 1 - before
        widths[axis] = (after, before) if flips else (before, after)
    if not x.size:
        return x
    weights = ax.flip(weights).conj() if flips else weights
    return correlation(extended(x, widths, mode, cval), weights, skips_zeros=True)


image_twin("correlate")(functools.partial(_filter, False))
image_twin("convolve")(functools.partial(_filter, True))


@image_twin("correlate1d")
def correlate1d(x: Any, weights: Any, axis: int, mode: str, cval: Any, origin: int) -> Any:
    return _filter(False, x, weights, mode, cval, origin, axis)


@image_twin("convolve1d")
def convolve1d(x: Any, weights: Any, axis: int, mode: str, cval: Any, origin: int) -> Any:
    return _filter(True, x, weights, mode, cval, origin, axis)


@image_twin("uniform_filter1d")
def uniform_filter1d(x: Any, size: int, axis: int, mode: str, cval: Any, origin: int) -> Any:
    if size < 1:
        raise RuntimeError(f"size must be at least 1, not {size}")
    return correlate1d(x, numpy.full(size, 1 / size), axis, mode, cval, origin)


@image_twin("uniform_filter")
def uniform_filter(x: Any, size: Any, mode: Any, cval: Any, origin: Any, axes: Any) -> Any:
    for axis, length, boundary, offset in per_axis(chosen(axes, x), size, mode, origin):
        if length > 1:
            x = uniform_filter1d(x, int(length), axis, boundary, cval, offset)
    return x


@image_twin("gaussian_filter1d")
def gaussian_filter1d(
    x: Any, sigma: Any, axis: int, order: int, mode: str, cval: Any, truncate: Any, radius: Any
) -> Any:
    radius = int(plain(truncate) * float(plain(sigma)) + 0.5) if radius is None else plain(radius)
    if not isinstance(radius, numbers.Integral) or radius < 0 or order < 0:
        raise ValueError(f"radius {radius} and order {order} must be integers, and not negative")
    steps, precision = ax.arange(-radius, radius + 1.0), 1 / (sigma * sigma)
    bell = ax.exp(-0.5 * precision * steps**2)
    previous, weights = 0, bell / bell.sum()
    for k in range(order):  # Hermite's recurrence gives each derivative
        previous, weights = weights, -precision * (steps * weights + k * previous)
    return convolve1d(x, weights, axis, mode, cval, 0)


@image_twin("gaussian_filter")
def gaussian_filter(
    x: Any,
    sigma: Any,
    order: Any,
    mode: Any,
    cval: Any,
    truncate: Any = 4.0,
    radius: Any = None,
    axes: Any = None,
) -> Any:
    for axis, width, n, boundary, reach in per_axis(chosen(axes, x), sigma, order, mode, radius):
        if width > 1e-15:
            x = gaussian_filter1d(x, width, axis, n, boundary, cval, truncate, reach)
    return x


def _edges(smoothing: list[int], x: Any, axis: int, mode: Any, cval: Any) -> Any:
    (axis,) = chosen(axis, x)
    for each, boundary in sorted(per_axis(range(x.ndim), mode), key=lambda pair: pair[0] != axis):
        x = correlate1d(x, [-1, 0, 1] if each == axis else smoothing, each, boundary, cval, 0)
    return x


image_twin("sobel")(functools.partial(_edges, [1, 2, 1]))
image_twin("prewitt")(functools.partial(_edges, [1, 1, 1]))


@image_twin("laplace")
def laplace(x: Any, mode: Any, cval: Any, axes: Any = None) -> Any:
    passes = per_axis(chosen(axes, x), mode)
    terms = [correlate1d(x, [1, -2, 1], axis, boundary, cval, 0) for axis, boundary in passes]
    return functools.reduce(ax.add, terms or [x])


def _partials(x: Any, sigma: Any, order: int, mode: Any, axes: Any, **options: Any) -> list[Any]:
    orders = order * numpy.eye(x.ndim, dtype=int)
    return [
        gaussian_filter(x, sigma, orders[axis], boundary, **options)
        for axis, boundary in per_axis(chosen(axes, x), mode)
    ]


@image_twin("gaussian_laplace")
def gaussian_laplace(
    x: Any, sigma: Any, mode: Any, cval: Any, axes: Any = None, **options: Any
) -> Any:
    if len(chosen(axes, x)) < x.ndim:
        widths = dict(per_axis(chosen(axes, x), sigma))
        sigma = [widths.get(axis, 0) for axis in range(x.ndim)]
    return functools.reduce(ax.add, _partials(x, sigma, 2, mode, axes, cval=cval, **options) or [x])


@image_twin("gaussian_gradient_magnitude")
def gaussian_gradient_magnitude(
    x: Any, sigma: Any, mode: Any, cval: Any, axes: Any = None, **options: Any
) -> Any:
    partials = _partials(x, sigma, 1, mode, axes, cval=cval, **options)
    if not partials:
        return x
    if x.dtype.kind == "c":
        return ax.sqrt(sum(each * each for each in partials))
    return ax.linalg.norm(ax.stack(partials), axis=0)  # whose derivative at zero is 0, not NaN


@twin("ndimage.center_of_mass")
def center_of_mass(input: Any, labels: Any, index: Any) -> Any:
    if labels is not None and numpy.ndim(index):
        return [center_of_mass(input, labels, each) for each in plain(index)]
    x = ax.asarray(input)
    if labels is not None:
        x = ax.where(ax.greater(labels, 0) if index is None else ax.equal(labels, index), x, 0)
    return tuple((x * grid).sum() / x.sum() for grid in numpy.indices(x.shape, float, sparse=True))
