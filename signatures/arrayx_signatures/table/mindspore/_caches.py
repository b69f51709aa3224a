"""Reading the caches of keys and values, which may be paged, tiled or quantised."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Annotated, Any

import numpy

from ...core.rows import ax
from ..helpers import at_least_single, constant
from ..nn.large._sight import cut
from ._arguments import Integers, Reals
from ._dtypes import floating
from ._steps import check_shape


def _on_host(name: str, x: Any) -> Any:
    return numpy.asarray(constant(x)).astype(numpy.intp)


def _unpacked(name: str, scale: Any) -> Any:
    """Ascend's kernels take a float32 in the low half of a 64-bit integer."""
    if scale.dtype.kind not in "iu" or scale.dtype.itemsize != 8:
        return at_least_single(floating(scale))
    low = numpy.asarray(constant(scale)).astype(numpy.uint32)
    return ax.asarray(low.view(numpy.float32), device=scale.device)


Places = Annotated[Integers, _on_host]
"""Lengths, slots and tables, which decide the shape of the work, and so are read on the host."""
Scale = Annotated[Reals, _unpacked]


def check_range(name: str, numbers: Any, low: int, high: int) -> None:
    numbers = numpy.asarray(numbers)
    if numbers.size and not low <= numbers.min() <= numbers.max() <= high:
        raise ValueError(
            f"{name} must be from {low} to {high}, but runs from {numbers.min()} to {numbers.max()}"
        )


def with_shape(name: str, x: Any, *shape: int) -> Any:
    """An array of which only the number of elements matters."""
    if x.size != numpy.prod(shape):
        raise ValueError(f"{name} of shape {x.shape} must have the elements of a shape {shape}")
    return x.reshape(shape)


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
    check_range(name, table[:needed], 0, blocks - 1)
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
