"""Reading the caches of keys and values, which may be paged, tiled or quantised."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy

from ...core.rows import ax
from ..nn.large._sight import cut
from ._arrays import Reals
from ._dtypes import floating, widened
from ._quantized import unpacked
from ._steps import check_shape, checked_indices, with_shape


def _scale(name: str, scale: Any) -> Any:
    """As floats. 64-bit integers hold a float's bits, and narrower ones its value."""
    is_packed = scale.dtype.kind in "iu" and scale.dtype.itemsize == 8
    return unpacked(name, scale)[0] if is_packed else widened(scale)


Scale = Annotated[Reals, _scale]


def untiled(name: str, cache: Any, heads: int, size: int) -> Any:
    """A view of a paged cache in which each token's features follow its block and its place.

    Ascend's "NZ" form is (blocks, features / tile, block_size, tile).
    """
    if cache.shape[2:] in ((heads, size), (heads * size,)):
        return cache
    if cache.ndim == 4 and cache.shape[3] in (16, 32):
        tiles, _, tile = cache.shape[1:]
        if tiles * tile == heads * size:
            return cache.swapaxes(1, 2)
    raise ValueError(
        f"{name} must have shape (blocks, block_size, {heads}, {size}), not {cache.shape}"
    )


def read_pages(name: str, table: Any, cache: Any, length: int, heads: int) -> Any:
    """In BNSD, the first tokens of the blocks in `table`, which the argument `name` gave."""
    blocks, block_size = cache.shape[:2]
    needed = -(-length // max(block_size, 1))
    if needed > len(table):
        raise ValueError(f"{name} has {len(table)} blocks of {block_size}, for {length} tokens")
    checked_indices(name, table[:needed], blocks)
    size = int(numpy.prod(cache.shape[2:])) // heads
    tokens = cache[table[:needed]].reshape(1, needed * block_size, heads, size)
    return tokens[:, :length].swapaxes(1, 2)


Restore = Callable[[Any, slice, slice], Any]
"""Takes a part of a cache in BNSD, its examples and its tokens, and gives floating numbers."""


def halves(name: str, x: Any) -> Sequence[Any]:
    """The keys' and the values' part of an optional argument."""
    if x is None:
        return None, None
    check_shape(name, x, 2, *x.shape[1:])
    return x[0], x[1]


def antiquant(prefix: str, scale: Any, offset: Any, per_token: bool, dtype: Any) -> Restore:
    """(x + offset) * scale, if a cache of this dtype is quantised. `prefix` starts their names."""
    if scale is None:
        if offset is not None or dtype.kind in "biu":
            raise TypeError(f"{prefix}_scale is required with an offset, or with keys of integers")
        return lambda x, examples, tokens: x

    def spread(name: str, factor: Any, x: Any, examples: slice, tokens: slice) -> Any:
        if not per_token:
            shape = (1, 1, 1) if factor.size == 1 else (x.shape[1], 1, x.shape[3])
            return with_shape(name, factor, *shape)
        factor = factor[0] if factor.ndim == 3 and len(factor) == 1 else factor
        if factor.ndim != 2 or len(factor) < examples.stop or factor.shape[1] < tokens.stop:
            raise ValueError(f"{name} must cover the batch and its tokens, not be {factor.shape}")
        return cut(factor, examples, tokens)[:, None, :, None]

    def restore(x: Any, *part: slice) -> Any:
        zero = 0 if offset is None else -spread(f"{prefix}_offset", floating(offset), x, *part)
        return ax.nn.dequantize(x, spread(f"{prefix}_scale", scale, x, *part), zero)

    return restore
