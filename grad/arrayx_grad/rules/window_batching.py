"""Convolution and pooling of a whole batch, as one call with more images or more groups."""

from __future__ import annotations

from typing import Any, Protocol

from arrayx_signatures.core.nested import map_leaves
from arrayx_signatures.core.rows import ax


class Batching(Protocol):
    """What a batching rule uses of `vmap`'s level."""

    size: int

    def is_batched(self, value: Any) -> bool: ...
    def batch_of(self, value: Any) -> Any: ...
    def aligned(self, value: Any, ndim: int) -> Any: ...


def _merged(x: Any, axis: int) -> Any:
    """`x` with an axis and the next as one."""
    return x.reshape(*x.shape[:axis], x.shape[axis] * x.shape[axis + 1], *x.shape[axis + 2 :])


def _split(x: Any, axis: int, size: int) -> Any:
    return x.reshape(*x.shape[:axis], size, x.shape[axis] // size, *x.shape[axis + 1 :])


def over_windows(level: Batching, op: Any, first: Any, *others: Any, **parameters: Any) -> Any:
    def as_images(x: Any) -> Any:
        return _merged(level.batch_of(x), 0)

    def as_channels(x: Any) -> Any:
        return _merged(level.batch_of(x).swapaxes(0, 1), 1)

    if "groups" not in parameters:
        pooled = op(*map(as_images, (first, *others)), **parameters)
        return map_leaves(lambda y: _split(y, 0, level.size), pooled)
    (second,) = others
    grouped = parameters | {"groups": parameters["groups"] * level.size}
    if op is ax.nn.correlation_to_weight:
        return _split(op(as_channels(first), as_channels(second), **grouped), 0, level.size)
    if not level.is_batched(second):
        return _split(op(as_images(first), second, **parameters), 0, level.size)
    y = op(as_channels(first), as_images(second), **grouped)
    return _split(y, 1, level.size).swapaxes(0, 1)
