"""Formulas for rotary embedding, which turns each pair of features by an angle."""

from __future__ import annotations

from typing import Any

from ...core.decompositions import decomposes
from ...core.rows import ax
from ..helpers import at_least_single, cast


def _pairs(x: Any, size: int, interleaved: bool) -> tuple[Any, Any]:
    """The first feature of each pair, and the second. One value may stand for all."""
    if x.shape[-1:] != (size,):
        return x, x
    return (
        (x[..., ::2], x[..., 1::2]) if interleaved else (x[..., : size // 2], x[..., size // 2 :])
    )


def _joined(first: Any, second: Any, interleaved: bool) -> Any:
    if interleaved:
        return ax.stack([first, second], -1).reshape(*first.shape[:-1], 2 * first.shape[-1])
    return ax.concatenate([first, second], -1)


def quarter_turned(x: Any, interleaved: bool) -> Any:
    first, second = _pairs(x, x.shape[-1], interleaved)
    return _joined(-second, first, interleaved)


def _widened_pairs(x: Any, cos: Any, sin: Any, interleaved: bool) -> list[list[Any]]:
    """Each part is widened and rounded by itself, so that all the steps fuse."""
    pairs = [_pairs(each, x.shape[-1], interleaved) for each in (x, cos, sin)]
    return [[*map(at_least_single, pair)] for pair in pairs]


@decomposes("nn.rotation")
def rotation(x: Any, cos: Any, sin: Any, *, interleaved: bool) -> Any:
    (a, b), cos, sin = _widened_pairs(x, cos, sin, interleaved)
    first, second = a * cos[0] - b * sin[0], b * cos[1] + a * sin[1]
    return _joined(cast(first, x.dtype), cast(second, x.dtype), interleaved)


def pullback(g: Any, cos: Any, sin: Any, *, interleaved: bool) -> Any:
    (a, b), cos, sin = _widened_pairs(g, cos, sin, interleaved)
    first = ax.scale(a, cos[0]) + ax.scale(b, sin[1])
    second = ax.scale(b, cos[1]) - ax.scale(a, sin[0])
    return _joined(cast(first, g.dtype), cast(second, g.dtype), interleaved)
