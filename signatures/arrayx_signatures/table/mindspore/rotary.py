"""Rotary position embedding."""

from __future__ import annotations

import functools
from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import Features, FloatMatrix, Floats, Integers, Places, Rank
from ._backward import pullback
from ._options import FloatDType, Ints
from ._rows import operator
from ._steps import check_broadcasts, check_shape, checked_indices


def _turned(name: str, x: Any, cos: Any, sin: Any, interleaved: bool) -> Any:
    if x.shape[-1] % 2:
        raise ValueError(f"{name} must have an even number of features, not {x.shape[-1]}")
    check_broadcasts("cos", cos, x.shape)
    check_broadcasts("sin", sin, x.shape)
    return ax.nn.rotary_embedding(x, cos, sin, interleaved=interleaved)


@operator("nn.rotary_embedding")
def RotaryPositionEmbedding(
    x: Features, cos: Floats, sin: Floats, mode: Literal[0, 1] = 0
) -> Array:
    """`x` with each pair of features turned. Mode 0 pairs the two halves, and 1 neighbours."""
    return _turned("x", x, cos, sin, mode == 1)


@operator("vjp")
def RotaryPositionEmbeddingGrad(
    dy: Features, cos: Floats, sin: Floats, dx: Floats | None = None, mode: Literal[0, 1] = 0
) -> tuple[Array, Array, Array]:
    """The gradients of `RotaryPositionEmbedding` for x, cos and sin.

    Despite its name, `dx` is the input `x`. Without it the last two cannot be known, and are zeros.
    """
    x = ax.zeros_like(dy) if dx is None else dx
    check_shape("dx", x, *dy.shape)
    forward = functools.partial(_turned, "dy", interleaved=mode == 1)
    return pullback(forward, dy, x, cos, sin, name="dy")


@operator("nn.rotary_embedding")
def ApplyRotaryPosEmb(
    query: Annotated[Floats, Rank(2, 3, 4)],
    key: Annotated[Floats, Rank(2, 3, 4)],
    cos: Annotated[Floats, Rank(least=2)],
    sin: Floats,
    position_ids: Places,
    cos_format: Literal[0, 1, 2, 3] = 0,
) -> tuple[Array, Array]:
    """`RotaryPositionEmbedding` of a query and a key: (T, H), (B, S, H) or (B, S, N, D).

    In formats 0 and 1, `position_ids` chooses rows of `cos` and `sin`. In 2 and 3 they are already
    chosen, and it is not read. The odd formats pair neighbouring features.

    Inferred: as in MindSpore's tests, the rows of `cos` and `sin` that are used are one for each
    token, or else one for each position, which all the sequences share.
    """
    check_shape("sin", sin, *cos.shape)
    size, leading = cos.shape[-1], query.shape[: 1 if query.ndim == 2 else 2]
    if not size or size % 2:
        raise ValueError(f"cos must have an even number of features, not {size}")
    tables, source = [x.reshape(-1, size) for x in (cos, sin)], "cos"
    if cos_format < 2:
        checked_indices("position_ids", position_ids, len(tables[0]))
        tables, source = [x[position_ids.ravel()] for x in tables], "position_ids"
    rows = len(tables[0])
    if rows not in (numpy.prod(leading), leading[-1]):
        raise ValueError(f"{source} gives {rows} positions, for tokens of shape {leading}")
    shape = (*(leading[-1:] if rows == leading[-1] else leading), 1, size)

    def turned(name: str, x: Any) -> Any:
        features = x.shape[len(leading) :]
        check_shape(name, x, *leading, *(("heads", size) if x.ndim == 4 else ("features",)))
        if features[-1] % size:
            raise ValueError(f"{name} of shape {x.shape} cannot be split into heads of {size}")
        heads = x.reshape(*leading, int(numpy.prod(features)) // size, size)
        cos, sin = (table.reshape(shape) for table in tables)
        return _turned(name, heads, cos, sin, cos_format % 2 == 1).reshape(x.shape)

    return turned("query", query), turned("key", key)


@operator("nn.rotary_tables nn.rotary_frequencies")
def DynamicNTK(
    position_ids: Annotated[Integers, Rank(1)],
    inv_freq: FloatMatrix,
    seq_lens: Ints,
    dtype: FloatDType = "float16",
) -> tuple[Array, Array]:
    """The sines and cosines for sequences laid end to end, each with its own row of frequencies."""
    check_shape("seq_lens", seq_lens, len(inv_freq))
    if sum(seq_lens) != len(position_ids) or min(seq_lens, default=0) < 0:
        raise ValueError(f"seq_lens must add up to the length of position_ids, not be {seq_lens}")
    owners = numpy.arange(len(inv_freq)).repeat(numpy.array(seq_lens, int))
    cos, sin = ax.nn.rotary_tables(position_ids, at_least_single(inv_freq)[owners])
    return cast(sin, dtype), cast(cos, dtype)
