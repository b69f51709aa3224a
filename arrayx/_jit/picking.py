"""One element from each row, as in `logits[arange(n), labels]`, as arithmetic on a mask.

Indexing by arrays would flush the trace in the middle of a loss, and so store all that the tape
has kept. A mask fuses with the reductions along the same rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from arrayx_signatures.core._native import (
    ASSIGN,
    has_distinct_elements,
    is_arrayx,
    is_deferred,
    is_in_c_order,
    layout_of,
    store,
)
from arrayx_signatures.core.devices import CPU
from arrayx_signatures.core.rows import ax

from .errstate import error_modes


def pick(a: Any, *indices: Any) -> Any:
    """`a[indices]`, or NotImplemented."""
    if (found := _mask(a, indices)) is None:
        return NotImplemented
    mask, axis, shape = found
    # A sum would lose the sign of a zero.
    alone = ax.prims.where(mask, a, -numpy.inf)
    return ax.reduce_max(alone, axes=(axis,), keepdims=len(shape) == a.ndim)


def add_to_picked(target: Any, indices: Sequence[Any], values: Any) -> Any:
    """`target[indices] += values`, or NotImplemented."""
    is_alike = is_arrayx(values) and (values.dtype, values.device) == (target.dtype, CPU)
    if not (is_alike and has_distinct_elements(target)):
        return NotImplemented
    if (found := _mask(target, indices)) is None or values.shape != found[2]:
        return NotImplemented
    mask, axis, shape = found
    values = values if len(shape) == target.ndim else ax.expand_dims(values, axis)
    return store(target, (), ax.prims.where(mask, target + values, target), ASSIGN)


def _mask(a: Any, indices: Sequence[Any]) -> tuple[Any, int, tuple[int, ...]] | None:
    """If the indices count along every axis but one: the mask, that axis, and their shape."""
    if not (
        is_deferred(a) and a.device == CPU and a.dtype.char in "fd" and error_modes() is not None
    ):
        return None
    known = [_values(index) for index in indices]
    if len(known) != a.ndim or a.ndim < 2 or not a.size or any(index is None for index in known):
        return None
    try:
        shape = numpy.broadcast(*known).shape
    except ValueError:
        return None
    if a.ndim > 2 and not all(map(is_in_c_order, [layout_of(a), *known])):
        return None  # the result would not have NumPy's layout
    for axis, length in reversed(list(enumerate(a.shape))):
        kept = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        axes = [k for k in range(a.ndim) if k != axis or len(shape) == a.ndim]
        if shape == tuple(kept[k] for k in axes) and all(
            (known[k] == _counting(shape, place)).all() for place, k in enumerate(axes) if k != axis
        ):
            low, high = int(known[axis].min()), int(known[axis].max())
            if not -(2**31) < -length <= low <= high < length:
                return None
            # With 64-bit integers, a kernel's vectors would hold half as many float32s.
            chosen = numpy.empty(shape, numpy.int32)
            chosen[...] = known[axis]
            chosen = chosen % length if low < 0 else chosen
            positions = _counting(a.shape, axis).astype(numpy.int32)
            pair = [ax.array(x, device=CPU) for x in (chosen.reshape(kept), positions)]
            return ax.equal(*pair), axis, shape
    return None


def _values(index: Any) -> Any:
    """An array of integers on the host; None if reading it would need a flush or a transfer."""
    if is_arrayx(index) and index.device == CPU and not is_deferred(index):
        index = layout_of(index)
    return index if type(index) is numpy.ndarray and index.dtype.kind in "iu" else None


def _counting(shape: tuple[int, ...], axis: int) -> Any:
    return numpy.arange(shape[axis]).reshape(-1, *[1] * (len(shape) - 1 - axis))
