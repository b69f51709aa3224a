"""Pools that choose their windows so as to give an output of some size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from ...core.windows import Lengths, Windows
from ..decompositions.windows import largest
from ..helpers import along, cast, operand
from ._draws import uniform
from ._images import Sizes, as_given, for_sums, images, per_axis, require_ordered, sliding
from ._rows import rows
from ._windows import window_max, window_sum

OutputSize = int | Sequence[int | None]


def _counts(name: str, x: Any, output_size: Any) -> Lengths:
    """None keeps the length of an axis."""
    size = x.shape[2:]
    if numpy.ndim(output_size) and len(output_size) == len(size):
        output_size = [n if m is None else m for n, m in zip(size, output_size, strict=True)]
    return per_axis(name, "output_size", output_size, len(size), least=0)


def _even_windows(name: str, size: Lengths, counts: Lengths) -> Windows | None:
    if not all(count and n % count == 0 for n, count in zip(size, counts, strict=True)):
        return None
    kernel = [n // count for n, count in zip(size, counts, strict=True)]
    return sliding(name, size, kernel, kernel)


def _bins(size: int, count: int) -> tuple[Any, Any]:
    """Positions by tap and window, and which are wanted. A short window repeats its last one."""
    edges = numpy.arange(count + 1) * size
    starts, stops = edges[:-1] // max(count, 1), -(-edges[1:] // max(count, 1))
    taps = starts + numpy.arange((stops - starts).max(initial=1))[:, None]
    return numpy.minimum(taps, stops - 1), taps < stops


def _adaptive_avg_pool(ndim: int, input: Any, output_size: OutputSize) -> Any:
    name = f"adaptive_avg_pool{ndim}d"
    x, is_batched = images(name, input, ndim)
    counts, (x, dtype) = _counts(name, x, output_size), for_sums(x)
    if max(counts) == min(counts) == 1:
        x = x.mean(tuple(range(2, x.ndim)), keepdims=True)
    elif windows := _even_windows(name, x.shape[2:], counts):
        x = window_sum(x, windows=tuple(windows)) / math.prod(windows.kernel)
    else:
        for axis, count in enumerate(counts, 2):
            taps, is_wanted = _bins(x.shape[axis], count)
            is_wanted = is_wanted.reshape(*taps.shape, *[1] * (x.ndim - 1 - axis))
            terms = ax.where(is_wanted, x[along(axis, taps)], 0)
            x = terms.sum(axis) / is_wanted.sum(0).astype(x.dtype)
    return as_given(cast(x, dtype), is_batched)


def _max_over(x: Any, taps: Sequence[Any]) -> tuple[Any, Any]:
    """Maxima and their indices. Each axis has its positions, as (batch, channel, tap, window)."""
    positions = ax.zeros((1, 1, 1, 1), numpy.int64, device=x.device)
    for size, along_axis in zip(x.shape[2:], taps, strict=True):
        pairs = size * positions[:, :, :, None, :, None] + along_axis[:, :, None, :, None]
        lengths = math.prod(pairs.shape[2:4]), math.prod(pairs.shape[4:])
        positions = pairs.reshape(*pairs.shape[:2], *lengths)
    planes = x.reshape(*x.shape[:2], math.prod(x.shape[2:]))
    patches = ax.take_along_axis(ax.snapshot(planes)[..., None], positions, 2)
    indices = largest(ax, patches, positions)[1]
    shape = *x.shape[:2], *[along_axis.shape[3] for along_axis in taps]
    return ax.take_along_axis(planes, indices, 2).reshape(shape), indices.reshape(shape)


def _adaptive_max_pool(ndim: int, input: Any, output_size: OutputSize, return_indices: bool) -> Any:
    name = f"adaptive_max_pool{ndim}d"
    x, is_batched = images(name, input, ndim)
    require_ordered(name, x)
    size, counts = x.shape[2:], _counts(name, x, output_size)
    if windows := _even_windows(name, size, counts):
        found = window_max(x, windows=tuple(windows))
    else:
        found = _max_over(
            x, [_bins(*pair)[0][None, None] for pair in zip(size, counts, strict=True)]
        )
    values, indices = (as_given(y, is_batched) for y in found)
    return (values, indices) if return_indices else values


def _fractional_counts(name: str, size: Lengths, output_size: Any, output_ratio: Any) -> Lengths:
    if (output_size is None) == (output_ratio is None):
        raise ValueError(f"{name}: give one of output_size and output_ratio")
    if output_size is None:
        if numpy.size(output_ratio) not in (1, len(size)):
            raise ValueError(f"{name}: output_ratio needs {len(size)} values, not {output_ratio!r}")
        output_size = numpy.multiply(size, output_ratio).astype(int).tolist()
    return per_axis(name, "output_size", output_size, len(size))


def _fractional_max_pool(
    ndim: int,
    input: Any,
    kernel_size: Sizes,
    output_size: Any,
    output_ratio: Any,
    return_indices: bool,
    rng: Any,
) -> Any:
    name = f"fractional_max_pool{ndim}d"
    x, is_batched = images(name, input, ndim)
    require_ordered(name, x)
    size, kernel = x.shape[2:], per_axis(name, "kernel_size", kernel_size, ndim)
    counts = _fractional_counts(name, size, output_size, output_ratio)
    if any(counts[k] + kernel[k] - 1 > size[k] for k in range(ndim)):
        raise ValueError(
            f"{name}: {counts} windows of kernel_size {kernel} do not fit in spatial shape {size}"
        )
    offsets = operand(uniform(name, rng, (*x.shape[:2], ndim, 1)))
    taps = []
    for axis, count in enumerate(counts):
        last, steps = size[axis] - kernel[axis], numpy.arange(count)
        gap, offset = last / max(count - 1, 1), offsets[:, :, axis]
        starts = ((steps + offset) * gap).astype(numpy.int64) - (offset * gap).astype(numpy.int64)
        starts = ax.where(steps == count - 1, last, starts)
        taps.append(starts[:, :, None] + numpy.arange(kernel[axis])[:, None])
    values, indices = (as_given(y, is_batched) for y in _max_over(x, taps))
    return (values, indices) if return_indices else values


@rows.composite()
def adaptive_avg_pool1d(input: ArrayLike, output_size: OutputSize) -> Array:
    """Means over `output_size` windows that cover ([batch,] channel, length)."""
    return _adaptive_avg_pool(1, input, output_size)


@rows.composite()
def adaptive_avg_pool2d(input: ArrayLike, output_size: OutputSize) -> Array:
    """Means over `output_size` windows that cover ([batch,] channel, height, width)."""
    return _adaptive_avg_pool(2, input, output_size)


@rows.composite()
def adaptive_avg_pool3d(input: ArrayLike, output_size: OutputSize) -> Array:
    """Means over `output_size` windows that cover ([batch,] channel, depth, height, width)."""
    return _adaptive_avg_pool(3, input, output_size)


@rows.composite()
def adaptive_max_pool1d(
    input: ArrayLike, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """Maxima over `output_size` windows that cover ([batch,] channel, length)."""
    return _adaptive_max_pool(1, input, output_size, return_indices)


@rows.composite()
def adaptive_max_pool2d(
    input: ArrayLike, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """Maxima over `output_size` windows that cover ([batch,] channel, height, width)."""
    return _adaptive_max_pool(2, input, output_size, return_indices)


@rows.composite()
def adaptive_max_pool3d(
    input: ArrayLike, output_size: OutputSize, return_indices: bool = False
) -> Any:
    """Maxima over `output_size` windows that cover ([batch,] channel, depth, height, width)."""
    return _adaptive_max_pool(3, input, output_size, return_indices)


@rows.composite()
def fractional_max_pool2d(
    input: ArrayLike,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    *,
    rng: numpy.random.Generator | None = None,
) -> Any:
    """Maxima of ([batch,] channel, height, width) over windows that a Generator places."""
    return _fractional_max_pool(
        2, input, kernel_size, output_size, output_ratio, return_indices, rng
    )


@rows.composite()
def fractional_max_pool3d(
    input: ArrayLike,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    *,
    rng: numpy.random.Generator | None = None,
) -> Any:
    """Maxima of ([batch,] channel, depth, height, width) over windows that a Generator places."""
    return _fractional_max_pool(
        3, input, kernel_size, output_size, output_ratio, return_indices, rng
    )
