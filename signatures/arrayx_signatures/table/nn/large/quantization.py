"""Conversion between real numbers and small integers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ....core.hints import ArrayLike, DTypeLike, Result
from ....core.rows import ax
from ..._checks import check_broadcasts, check_choice, check_count, check_shape
from ...helpers import at_least_single, cast, operand
from .._rows import rows
from ._arguments import floating, matching, scale_array

_ROUNDINGS = {"nearest": "rint", "floor": "floor", "ceil": "ceil", "trunc": "trunc"}


def _spread(op: str, name: str, value: Any, x: Any, block_shape: Sequence[int] | None) -> Any:
    """A scale or a zero point, ready to broadcast against `x`."""
    array = matching(value, x)
    if block_shape is not None and array.ndim:
        check_count(op, "the length of block_shape", len(block_shape), 1, x.ndim)
        lengths = x.shape[-len(block_shape) :]
        for size in block_shape:
            check_count(op, "block_shape", size, 1)
        counts = [-(-length // size) for length, size in zip(lengths, block_shape, strict=True)]
        check_shape(op, name, array, "...", *counts)
        for axis, size in enumerate(block_shape, -len(block_shape)):
            if size > 1:
                array = array.take(numpy.arange(x.shape[axis]) // size, axis)
    check_broadcasts(op, name, array, x.shape)
    return array


@rows.composite()
def quantize(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike = 0,
    *,
    block_shape: Sequence[int] | None = None,
    rounding: str = "nearest",
    dtype: DTypeLike = numpy.int8,
) -> Result:
    """`input / scale + zero_point`, rounded and held to the range of `dtype`. NaN gives 0.

    `rounding` is "nearest", with ties to even, "floor", "ceil" or "trunc". With `block_shape`,
    `scale` and `zero_point` have one value for each such block of the last axes.
    """
    op = "quantize"
    x, kind = at_least_single(floating(op, "input", input)), numpy.dtype(dtype)
    check_choice(op, "rounding", rounding, _ROUNDINGS)
    check_choice(op, "dtype", kind.name, ("int8", "uint8", "int16", "uint16"))
    levels = x / _spread(op, "scale", scale, x, block_shape)
    levels = levels + _spread(op, "zero_point", zero_point, x, block_shape)
    limits = numpy.iinfo(kind.name)
    whole = ax.clip(getattr(ax, _ROUNDINGS[rounding])(levels), limits.min, limits.max)
    return ax.where(ax.isnan(whole), 0, whole).astype(kind)


@rows.composite()
def dequantize(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike = 0,
    *,
    block_shape: Sequence[int] | None = None,
) -> Result:
    """`(input - zero_point) * scale`, which undoes `quantize`.

    The result has the dtype of `scale`, or float32 if that is a Python number.
    """
    op = "dequantize"
    steps = scale_array(op, scale)
    x = cast(operand(input), at_least_single(steps).dtype)
    centred = x - _spread(op, "zero_point", zero_point, x, block_shape)
    return cast(centred * _spread(op, "scale", steps, x, block_shape), steps.dtype)


@rows.composite()
def dynamic_quantize(input: ArrayLike, smooth: ArrayLike | None = None) -> tuple[Result, Result]:
    """`input * smooth` as int8, and for each row the scale that takes its largest value to 127."""
    op = "dynamic_quantize"
    x = at_least_single(floating(op, "input", input))
    check_shape(op, "input", x, "...", "size")
    if smooth is not None:
        check_broadcasts(op, "smooth", smooth, x.shape)
        x = x * matching(smooth, x)
    scale = ax.abs(x).max(-1, keepdims=True) / 127
    return quantize(x, ax.where(scale == 0, 1, scale)), scale[..., 0]
