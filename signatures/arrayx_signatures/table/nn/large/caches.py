"""Writing to the caches of keys and values. Everything is checked before anything is written."""

from __future__ import annotations

from typing import Any

import numpy

from ....core._native import is_arrayx
from ....core.hints import Array, ArrayLike
from ....core.rows import ax
from ..._checks import check_shape
from ...helpers import axis_of
from .._rows import rows
from ._arguments import host_integers, writable


def _storable(op: str, name: str, value: Any, cache: Any) -> Any:
    array = value if is_arrayx(value) else ax.asarray(value, device=cache.device)
    if array.device != cache.device:
        raise ValueError(f"{op}: {name} is on {array.device}, but its cache on {cache.device}")
    if (cache.dtype.kind in "biu" and not numpy.can_cast(array.dtype, cache.dtype)) or (
        array.dtype.kind == "c" != cache.dtype.kind
    ):
        raise TypeError(f"{op}: {name} of {array.dtype} does not fit a cache of {cache.dtype}")
    return array


@rows.composite(writes="cache")
def update_cache(cache: Array, updates: ArrayLike, positions: ArrayLike, dim: int = -2) -> None:
    """Write `updates[b]` into `cache[b]` along `dim`, from `positions[b]` on.

    One number for `positions` serves the whole batch.
    """
    op = "update_cache"
    target = writable(op, "cache", cache, updates)
    new, axis = _storable(op, "updates", updates, target), axis_of(dim, target.ndim, op)
    if axis == 0:
        raise ValueError(f"{op}: dim is the batch axis of a cache of shape {target.shape}")
    check_shape(op, "updates", new, *target.shape[:axis], "tokens", *target.shape[axis + 1 :])
    count, room = new.shape[axis], target.shape[axis]
    if count > room:
        raise ValueError(f"{op}: updates of shape {new.shape} overflow a cache {target.shape}")
    starts = host_integers(op, "positions", positions, 0, room - count)
    target, new = ax.moveaxis(target, axis, 1), ax.moveaxis(new, axis, 1)
    if starts.ndim == 0:
        target[:, int(starts) : int(starts) + count] = new
    else:
        check_shape(op, "positions", starts, len(target))
        target[numpy.arange(len(target))[:, None], starts[:, None] + numpy.arange(count)] = new


@rows.composite(writes="key_cache")
def update_paged_cache(
    key_cache: Array,
    key: ArrayLike,
    slots: ArrayLike,
    value_cache: Array | None = None,
    value: ArrayLike | None = None,
) -> None:
    """Write each token's key, and value, into caches of shape (blocks, block_size, ...).

    A token's slot is `block * block_size + place`, or -1 for padding, which is not written.
    """
    op = "update_paged_cache"
    if (value_cache is None) != (value is None):
        raise ValueError(f"{op}: value_cache and value must be given together")
    shape = writable(op, "key_cache", key_cache).shape
    if len(shape) < 2:
        raise ValueError(f"{op}: key_cache must be (blocks, block_size, ...), not {shape}")
    places = host_integers(op, "slots", slots, -1, shape[0] * shape[1] - 1)
    check_shape(op, "slots", places, "tokens")
    (real,) = (places >= 0).nonzero()
    if len(numpy.unique(places[real])) < len(real):
        raise ValueError(f"{op}: slots gives two tokens the same slot")
    writes = []
    for name, cache, tokens in ("key", key_cache, key), ("value", value_cache, value):
        if cache is not None:
            target = writable(op, f"{name}_cache", cache, tokens)
            check_shape(op, f"{name}_cache", target, *shape[:2], *target.shape[2:])
            new = _storable(op, name, tokens, target)
            check_shape(op, name, new, len(places), *target.shape[2:])
            writes.append((target, new[real]))
    for target, new in writes:
        target[divmod(places[real], shape[1])] = new
