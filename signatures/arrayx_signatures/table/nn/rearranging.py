"""Rows that only move the elements of images: padding and shuffles."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice
from ..helpers import along, operand
from ._images import positive
from ._rows import rows

Margins = dict[int, tuple[int, int]]


def _cropped(x: Any, axis: int, before: int, after: int) -> Any:
    return x[along(axis, slice(max(-before, 0), x.shape[axis] - max(-after, 0)))]


def _pad_with_value(x: Any, margins: Margins, value: Any) -> Any:
    shape, key = list(x.shape), [slice(None)] * x.ndim
    for axis, (before, after) in margins.items():
        x = _cropped(x, axis, before, after)
        shape[axis] += before + after
        key[axis] = slice(max(before, 0), max(before, 0) + x.shape[axis])
    out = ax.full(shape, value, x.dtype, device=x.device)
    out[tuple(key)] = x
    return out


def _extended(x: Any, axis: int, before: int, after: int, mode: str) -> Any:
    if mode == "circular":  # which wraps only what is kept
        x, before, after = _cropped(x, axis, before, after), max(before, 0), max(after, 0)
    size, first, last = x.shape[axis], max(before, 0), max(after, 0)

    def part(start: int, stop: int) -> Any:
        return x[along(axis, slice(start, stop))]

    def repeated(position: int, count: int) -> Any:
        shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        return ax.broadcast_to(part(position, position + 1), shape)

    if mode == "circular":
        head, tail = part(size - first, size), part(0, last)
    elif mode == "reflect":
        head, tail = ax.flip(part(1, first + 1), axis), ax.flip(part(size - 1 - last, -1), axis)
    else:
        head, tail = repeated(0, first), repeated(size - 1, last)
    return _cropped(ax.concatenate([head, x, tail], axis), axis, before, after)


def _margins_fit(size: int, before: int, after: int, mode: str) -> bool:
    kept = size + min(before, 0) + min(after, 0)
    if mode == "constant":
        return kept >= 0
    if mode == "circular":
        return kept >= max(before, after, 0)
    widest = size - 1 if mode == "reflect" else math.inf
    return size > 0 and size + before + after > 0 and max(before, after) <= widest


@rows.composite()
def pad(
    input: ArrayLike, pad: Sequence[int], mode: str = "constant", value: float | None = None
) -> Array:
    """Add elements before and after the last axis, then the one before it, and so on.

    `mode` is "constant", "reflect", "replicate" or "circular". A negative amount removes elements.
    """
    x, amounts = operand(input), tuple(map(operator.index, pad))
    check_choice("pad", "mode", mode, ("constant", "reflect", "replicate", "circular"))
    count, is_odd = divmod(len(amounts), 2)
    if is_odd or count > x.ndim:
        raise ValueError(
            f"pad: pad needs two amounts for each axis that it pads, but is {amounts} "
            f"for input of shape {x.shape}"
        )
    if mode != "constant" and not (1 <= count <= 3 and x.ndim - count in (1, 2)):
        raise ValueError(
            f"pad: mode {mode!r} pads the 1 to 3 spatial axes of ([batch,] channel, *spatial), "
            f"but pad is {amounts} for input of shape {x.shape}"
        )
    if mode != "constant" and value:
        raise ValueError(f"pad: mode {mode!r} takes no value")
    margins = {x.ndim - 1 - k: (amounts[2 * k], amounts[2 * k + 1]) for k in range(count)}
    if not all(_margins_fit(x.shape[axis], *margins[axis], mode) for axis in margins):
        raise ValueError(
            f"pad: pad {amounts} is too large for input of shape {x.shape} in mode {mode!r}"
        )
    if mode == "constant":
        return _pad_with_value(x, margins, 0 if value is None else value)
    for axis, (before, after) in margins.items():
        x = _extended(x, axis, before, after, mode)
    return ax.ascontiguousarray(x)


def _pictures(name: str, input: Any) -> Any:
    x = operand(input)
    if x.ndim < 3:
        raise ValueError(f"{name}: input must be (..., channel, height, width), not {x.shape}")
    return x


@rows.composite()
def pixel_shuffle(input: ArrayLike, upscale_factor: int) -> Array:
    """(..., c * r * r, h, w) as (..., c, h * r, w * r), for a factor r."""
    x = _pictures("pixel_shuffle", input)
    factor = positive("pixel_shuffle", "upscale_factor", upscale_factor)
    *batch, channels, height, width = x.shape
    channels, left_over = divmod(channels, factor**2)
    if left_over:
        raise ValueError(
            f"pixel_shuffle: the square of upscale_factor={factor} does not divide the channels "
            f"of input, of shape {x.shape}"
        )
    cells = x.reshape(math.prod(batch) * channels, factor, factor, height, width)
    moved = cells.transpose(0, 3, 1, 4, 2).copy()
    return moved.reshape(*batch, channels, height * factor, width * factor)


@rows.composite()
def pixel_unshuffle(input: ArrayLike, downscale_factor: int) -> Array:
    """The inverse of `pixel_shuffle`."""
    x = _pictures("pixel_unshuffle", input)
    factor = positive("pixel_unshuffle", "downscale_factor", downscale_factor)
    *batch, channels, height, width = x.shape
    if height % factor or width % factor:
        raise ValueError(
            f"pixel_unshuffle: downscale_factor={factor} does not divide the height and width "
            f"of input, of shape {x.shape}"
        )
    height, width = height // factor, width // factor
    cells = x.reshape(math.prod(batch) * channels, height, factor, width, factor)
    moved = cells.transpose(0, 2, 4, 1, 3).copy()
    return moved.reshape(*batch, channels * factor**2, height, width)


@rows.composite()
def channel_shuffle(input: ArrayLike, groups: int) -> Array:
    """Interleave groups of the channels of (batch, channel, *spatial)."""
    x, groups = operand(input), positive("channel_shuffle", "groups", groups)
    if x.ndim < 3 or x.shape[1] % groups:
        raise ValueError(
            f"channel_shuffle: input must be (batch, channel, *spatial) with a multiple of "
            f"groups={groups} channels, not {x.shape}"
        )
    grouped = x.reshape(len(x), groups, x.shape[1] // groups, math.prod(x.shape[2:]))
    return grouped.swapaxes(1, 2).copy().reshape(x.shape)
