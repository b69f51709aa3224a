"""Rotary position embedding, with the limits of its page and of its tiling on Atlas A2."""

import numpy as np

from ..dtypes import widen
from ..status import TILING_ERROR, require
from .rules import expect, kernel

HALF, INTERLEAVED = range(2)
SIZE_LIMIT, REPEAT_LIMIT, CORES, BLOCK_BYTES = 896, 1000, 40, 32


def _check(x, cos, sin, mode, out):
    """Returns the three leading axes along which the tables repeat, as a string such as "RR-"."""
    expect(out, x.shape, x.dtype)
    expect(cos, sin.shape, x.dtype)
    expect(sin, cos.shape, x.dtype)
    size, axes = x.shape[3], list(zip(x.shape[:3], cos.shape, strict=False))
    repeats = [length for length, own in axes if own != length]
    for is_met, message in [
        (mode in (HALF, INTERLEAVED), f"there is no mode {mode}"),
        (size == cos.shape[3] < SIZE_LIMIT and size % 2 == 0, f"a size of {size} is refused"),
        (all(own in (1, length) for length, own in axes), "the tables do not broadcast"),
        (len(repeats) < 3, "the tables repeat along every axis"),
        (max(repeats, default=1) < REPEAT_LIMIT, "too many examples or heads"),
        (mode == HALF or np.prod(repeats) < REPEAT_LIMIT, "too many examples and heads"),
        (mode == HALF or cos.shape[:3].count(1) >= 2, "interleaved tables vary along one axis"),
    ]:
        require(is_met, message, TILING_ERROR)
    return "".join("-" if own == length else "R" for length, own in axes)


def _turned(x, mode):
    """Each pair of features (a, b) as (-b, a)."""
    axis = -2 if mode == HALF else -1
    pairs = x.reshape(*x.shape[:3], *((2, -1) if mode == HALF else (-1, 2)))
    return np.stack([-pairs.take(1, axis), pairs.take(0, axis)], axis).reshape(x.shape)


@kernel("RotaryPositionEmbedding")
def rotate(x, cos, sin, mode, out):
    batch, heads, length, size = x.shape
    if _check(x, cos, sin, mode, out) == "RR-" and mode == HALF and length > 1:
        if size // 2 * x.itemsize % BLOCK_BYTES:
            is_refused = size < 80 and 2 * batch * heads > -(-length // CORES)
        else:
            is_refused = batch * heads > 8 * length
        require(not is_refused, "B * N is large or D is not aligned, in BNSD", TILING_ERROR)
    return lambda: widen(x) * widen(cos) + _turned(widen(x), mode) * widen(sin)


@kernel("RotaryPositionEmbeddingGrad")
def rotate_back(g, cos, sin, x, mode, of_x, of_cos, of_sin):
    require(x is None, "the gradients of the tables are not simulated")
    if _check(g, cos, sin, mode, of_x) == "-R-" and mode == HALF and g.shape[2] > 1:
        require(g.shape[0] < g.shape[2], "the layout is not recognised", TILING_ERROR)
    for each in (of_cos, of_sin):
        expect(each, cos.shape, g.dtype)
    return lambda: (widen(g) * widen(cos) - _turned(widen(g) * widen(sin), mode), None, None)
