"""Rotary position embedding."""

from __future__ import annotations

import numpy

from ....core.devices import CPU
from ....core.hints import ArrayLike, DTypeLike, Result
from ....core.rows import ax
from ....core.specs import is_narrow
from ..._checks import check_broadcasts, check_count, check_shape
from ...decompositions import rotary
from ...helpers import at_least_single, cast, operand
from .._floats import beside
from .._layers import rotation, suits_kernel
from .._rows import rows
from ._arguments import floating, matching


@rows.composite()
def rotary_frequencies(
    size: int,
    base: ArrayLike = 10000.0,
    *,
    length: ArrayLike | None = None,
    trained_length: int | None = None,
    factor: float = 1.0,
    dtype: DTypeLike = numpy.float32,
) -> Result:
    """The angle per position of each of the `size // 2` pairs of features.

    Where `length` exceeds `trained_length`, the base grows by dynamic NTK scaling with `factor`.
    An array of lengths gives a row of frequencies for each. With no array, the result is on the
    default device.
    """
    op = "rotary_frequencies"
    check_count(op, "size", size, 2 if length is None else 4)
    if size % 2:
        raise ValueError(f"{op}: size must be even, not {size}")
    bases = floating(op, "base", ax.asarray(base, numpy.result_type(dtype, numpy.float32)))
    if length is not None:
        check_count(op, "trained_length", trained_length, 1)
        excess = ax.maximum(matching(length, bases) / trained_length - 1, 0)
        bases = bases * (1 + factor * excess) ** (size / (size - 2))
    exponents = matching(-numpy.arange(0, size, 2) / size, ax.asarray(bases))
    return cast(bases[..., None] ** exponents, dtype)


@rows.composite()
def rotary_tables(
    positions: ArrayLike, frequencies: ArrayLike, *, interleaved: bool = False
) -> tuple[Result, Result]:
    """The cosines and sines for `rotary_embedding`, of shape (*positions.shape, size).

    `frequencies` has shape (..., size // 2), and its leading axes broadcast to those of
    `positions`.
    """
    op = "rotary_tables"
    frequencies = floating(op, "frequencies", frequencies)
    dtype, rates = frequencies.dtype, at_least_single(frequencies)
    check_shape(op, "frequencies", rates, "...", "size // 2")
    places = matching(positions, rates)
    check_broadcasts(op, "frequencies", rates, (*places.shape, rates.shape[-1]))
    angles = places[..., None] * rates
    cos, sin = (
        ax.stack([half, half], -1 if interleaved else -2).reshape(
            *places.shape, 2 * rates.shape[-1]
        )
        for half in (ax.cos(angles), ax.sin(angles))
    )
    return cast(cos, dtype), cast(sin, dtype)


@rows.composite()
def rotary_embedding(
    input: ArrayLike, cos: ArrayLike, sin: ArrayLike, *, interleaved: bool = False
) -> Result:
    """`input` with each pair of features turned. `cos` and `sin` have a value for each feature.

    Feature i pairs with i + size // 2, as in GPT-NeoX and Llama, or if `interleaved` with its
    neighbour, as in GPT-J.
    """
    op = "rotary_embedding"
    x = floating(op, "input", input)
    if x.ndim == 0 or x.shape[-1] % 2:
        raise ValueError(f"{op}: the last axis of input must be even, but it is {x.shape}")
    cos, sin = beside(x, operand(cos)), beside(x, operand(sin))
    check_broadcasts(op, "cos", cos, x.shape)
    check_broadcasts(op, "sin", sin, x.shape)
    if x.device == CPU and not is_narrow(x.dtype):  # where whole rows are quicker than halves
        return x * cos + rotary.quarter_turned(x, interleaved) * sin
    rotate = rotation if suits_kernel(x, cos, sin) else rotary.rotation
    return rotate(x, cos, sin, interleaved=bool(interleaved))
