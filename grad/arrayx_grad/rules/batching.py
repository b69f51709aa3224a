"""How each family of primitives runs on a whole batch. The batch axis is always the first."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core import _native
from arrayx_signatures.core.rows import Family, ax
from arrayx_signatures.table.helpers import counting, unwrapped

from .window_batching import Batching, over_windows


def _ndim(value: Any) -> int:
    return getattr(value, "ndim", 0)


def _broadcasting(level: Batching, op: Any, *operands: Any, **parameters: Any) -> Any:
    ndim = max(map(_ndim, operands))
    return op(*[level.aligned(value, ndim) for value in operands], **parameters)


def _reduction(level: Batching, op: Any, a: Any, *, axes: tuple[int, ...], keepdims: bool) -> Any:
    return op(level.batch_of(a), axes=tuple(axis + 1 for axis in axes), keepdims=keepdims)


def _along_axis(level: Batching, op: Any, a: Any, *, axis: int, **parameters: Any) -> Any:
    return op(level.batch_of(a), axis=axis + 1, **parameters)


def _matmul(level: Batching, op: Any, a: Any, b: Any, **parameters: Any) -> Any:
    op = functools.partial(op, **parameters)
    if _ndim(a) == 0 or _ndim(b) == 0:
        raise ValueError("matmul: an operand does not have enough dimensions")
    # A batch against one matrix or vector is a single large product.
    if not level.is_batched(b) and b.ndim <= 2:
        rows = level.batch_of(a)
        product = op(rows.reshape(numpy.prod(rows.shape[:-1], dtype=int), rows.shape[-1]), b)
        return product.reshape(rows.shape[:-1] + b.shape[1:])
    if not level.is_batched(a) and a.ndim <= 2 and b.ndim == 1:
        return op(level.batch_of(b), a.T)
    product = _broadcasting(
        level, op, a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    )
    return product[..., 0 if a.ndim == 1 else slice(None), 0 if b.ndim == 1 else slice(None)]


def _batch_indices(level: Batching, indices: tuple[Any, ...], device: str) -> tuple[Any, ...]:
    """The same indices for an array with a batch axis in front."""
    ndim = max(map(_ndim, indices))
    examples = counting(level.size, device).reshape(-1, *[1] * ndim)
    return examples, *[level.aligned(index, ndim) for index in indices]


def _gather(level: Batching, op: Any, a: Any, *indices: Any) -> Any:
    examples, *aligned = _batch_indices(level, indices, a.device)
    return op(level.batch_of(a), examples, *aligned) if level.is_batched(a) else op(a, *aligned)


def _lookup(level: Batching, op: Any, table: Any, labels: Any) -> Any:
    def gather(rows: Any, *indices: Any) -> Any:
        return ax.gather(rows, *indices[:-1], unwrapped(indices[-1], len(table)))

    return _gather(level, gather, table, labels)


def store(level: Batching, target: Any, indices: tuple[Any, ...], value: Any, mode: int) -> None:
    ndim = target.ndim - len(indices) + max(map(_ndim, indices), default=0)
    while _ndim(value) > ndim:
        if len(value) != 1:
            raise ValueError(
                f"could not broadcast a value of shape {value.shape} into {ndim} dimensions"
            )
        value = value[0, ...]
    batched = _batch_indices(level, indices, target.device) if indices else ()
    _native.store(level.batch_of(target), batched, level.aligned(value, ndim), mode)


def _each_in_turn(level: Batching, op: Any, x: Any, **parameters: Any) -> Any:
    return ax.stack([op(example, **parameters) for example in level.batch_of(x)])


_BY_FAMILY: dict[Family, Callable[..., Any]] = {
    Family.ELEMENTWISE: _broadcasting,
    Family.COPY: _broadcasting,
    Family.WINDOW: over_windows,
    Family.MATRIX: _broadcasting,
    Family.REDUCTION: _reduction,
    Family.ALONG_AXIS: _along_axis,
    Family.CONTRACTION: _matmul,
    Family.LOOKUP: _lookup,
    Family.COLLECTIVE: _each_in_turn,
}


def rule_for(op: Any) -> Callable[..., Any] | None:
    """None for a primitive that is run on each example in turn."""
    if op is ax.cast_product:
        return _matmul
    return _gather if op is ax.gather else _BY_FAMILY.get(op.row.family)
