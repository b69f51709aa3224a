"""Shortcuts for attention and its pullback. The kernel is `src/attention.h`."""

from __future__ import annotations

import math
from typing import Any

import numpy

from . import _kernels

BLOCK_QUERIES = 64
WIDEST_VECTOR = 64
FORWARD_TASKS, BACKWARD_TASKS = 64, 8
MAX_PARTIAL_BYTES = 48 << 20
"""Going backward, each task that shares a head has its own sums for the keys and values."""


def _stack_if_covered(operands: list[Any], options: Any) -> tuple[int, ...] | None:
    dtype, mask = operands[0].dtype, operands[3]
    _, _, dropout = options
    if dropout is not None or dtype not in (numpy.float32, numpy.float64):
        return None
    arrays = [x for x in operands if x is not None]
    for x in arrays:
        is_typed = x.dtype == dtype or (x is mask and x.dtype == bool)
        if not (is_typed and type(x) is numpy.ndarray and x.size and x.flags.aligned):
            return None
    stacks = {x.shape[:-2] for x in arrays}
    return stacks.pop() if len(stacks) == 1 else numpy.broadcast_shapes(*stacks)


def _parts(query: Any, stack: tuple[int, ...], tasks: int) -> int:
    """How many tasks share a head. It depends on sizes alone, and so do the results."""
    return int(min(-(-tasks // math.prod(stack)), -(-query.shape[-2] // BLOCK_QUERIES)))


def _run(matrices: list[Any], counts: tuple[int, ...], options: Any) -> Any:
    queries, keys = matrices[0].shape[-2], matrices[1].shape[-2]
    scale, offset, _ = options
    offset = keys if offset is None else max(min(offset, keys), -queries)
    return _kernels.run_attention(matrices, counts, scale, offset, WIDEST_VECTOR)


def attend(query: Any, key: Any, value: Any, mask: Any, /, *, options: Any) -> Any:
    """The output, shift and log_total."""
    operands = [query, key, value, mask]
    if (stack := _stack_if_covered(operands, options)) is None:
        return NotImplemented
    output, shift, log_total = (
        _kernels.empty((*stack, query.shape[-2], n), query.dtype) for n in (value.shape[-1], 1, 1)
    )
    counts = (_parts(query, stack, FORWARD_TASKS), *stack)
    if not _run([*operands, shift, log_total, output], counts, options):
        return NotImplemented
    return output, shift, log_total


def pullback(
    query: Any,
    key: Any,
    value: Any,
    mask: Any,
    shift: Any,
    log_total: Any,
    g: Any,
    baseline: Any,
    /,
    *,
    options: Any,
) -> Any:
    """The cotangents of query, key and value."""
    operands = [query, key, value, mask, shift, log_total, g, baseline]
    if (stack := _stack_if_covered(operands, options)) is None:
        return NotImplemented
    part_bytes = math.prod(stack) * key.shape[-2] * (key.shape[-1] + value.shape[-1]) * key.itemsize
    parts = min(_parts(query, stack, BACKWARD_TASKS), max(MAX_PARTIAL_BYTES // part_bytes, 1))
    leading = (parts, *stack) if parts > 1 else stack
    of_query = _kernels.empty((*stack, *query.shape[-2:]), query.dtype)
    sums = [_kernels.empty((*leading, *x.shape[-2:]), x.dtype) for x in (key, value)]
    if not _run([*operands, of_query, *sums], (parts, *stack), options):
        return NotImplemented
    with numpy.errstate(all="ignore"):
        return of_query, *[x.sum(0) if parts > 1 else x for x in sums]
