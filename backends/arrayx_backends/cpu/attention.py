"""Shortcuts for attention and its pullback. The kernel is `src/attention.h`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.table.decompositions.attention import Bands, summed_to

from . import _kernels
from .casts import cast, widened

BLOCK_QUERIES = 64
WIDEST_VECTOR = 64
FORWARD_TASKS, BACKWARD_TASKS = 64, 8
MAX_PARTIAL_BYTES = 48 << 20
"""Going backward, each task that shares a head has its own sums for the keys and values."""


def in_bands(formula: Callable[..., Any], *operands: Any, options: Any) -> Any:
    """For the calls that the shortcuts decline."""
    query, key, value, mask, *known = operands
    return formula(Bands(numpy, query, key, value, mask, options), *known)


def _widened(*operands: Any) -> list[Any]:
    return [None if x is None else widened(x) for x in operands]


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
    operands = _widened(query, key, value, mask)
    if (stack := _stack_if_covered(operands, options)) is None:
        return NotImplemented
    output, shift, log_total = (
        _kernels.empty((*stack, query.shape[-2], n), operands[0].dtype)
        for n in (value.shape[-1], 1, 1)
    )
    counts = (_parts(query, stack, FORWARD_TASKS), *stack)
    if not _run([*operands, shift, log_total, output], counts, options):
        return NotImplemented
    return cast(output, query.dtype), shift, log_total


def pullback(
    query: Any,
    key: Any,
    value: Any,
    mask: Any,
    output: Any,
    shift: Any,
    log_total: Any,
    g: Any,
    of_log_total: Any,
    /,
    *,
    options: Any,
) -> Any:
    """The cotangents of query, key and value."""
    output, g = _widened(output, g)
    operands = [*_widened(query, key, value, mask), shift, log_total, g]
    if (stack := _stack_if_covered([*operands, output, of_log_total], options)) is None:
        return NotImplemented
    part_bytes = math.prod(stack) * key.shape[-2] * (key.shape[-1] + value.shape[-1]) * g.itemsize
    parts = min(_parts(query, stack, BACKWARD_TASKS), max(MAX_PARTIAL_BYTES // part_bytes, 1))
    leading = (parts, *stack) if parts > 1 else stack
    results = [_kernels.empty((*stack, *query.shape[-2:]), g.dtype)]
    results += [_kernels.empty((*leading, *x.shape[-2:]), g.dtype) for x in (key, value)]
    with numpy.errstate(all="ignore"):
        baseline = numpy.einsum("...i,...i->...", g, output)[..., None]
        baseline = baseline if of_log_total is None else baseline - of_log_total
        if not _run([*operands, baseline, *results], (parts, *stack), options):
            return NotImplemented
        pairs = zip(results, (query, key, value), strict=True)
        return tuple(cast(summed_to(x, like.shape), like.dtype) for x, like in pairs)
