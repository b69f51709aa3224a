"""Attention and its derivatives, a band of queries at a time, so that memory is linear in length.

Operands are stacks of matrices that broadcast. `np` is NumPy, or `ax` for any other array.
A query's weights are `exp(score - shift - log_total)`. The last two are kept apart because
their sum would lose `log_total` under a mask of huge numbers. They and the scores have at least
single precision.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from ...core.specs import working_dtype
from .. import streams
from ..helpers import at_least_single, cast

BAND_ELEMENTS = 1 << 21
DEVICE_BAND_ELEMENTS = 1 << 27
"""An accelerator pays for each launch, and has no cache that a band could fit in."""
MIN_BAND_ROWS = 16


Dropout = tuple[float, int, tuple[int, ...], str]
"""The probability, a seed, the stack's shape and the device that draws: enough for any band."""
Options = tuple[float, int | None, Dropout | None]
"""The scale, the causal offset and the dropout. Only a plain tuple reaches a shortcut."""


class Bands:
    """The scores of some queries against the keys, in slices of the queries.

    Query heads that share their keys and values are a group, along the stack's last axis. Products
    take a group's rows as one matrix, so that the keys and values are not repeated.
    """

    def __init__(self, np: Any, query: Any, key: Any, value: Any, mask: Any, options: Options):
        self.np, self.query, self.mask = np, query, mask
        self.key, self.value = self.factor(key), self.factor(value)
        self.scale, self.causal_offset, self.dropout = options
        self.wide = working_dtype(query.dtype)
        operands = [x for x in (query, key, value, mask) if x is not None]
        self.stack = numpy.broadcast_shapes(*[x.shape[:-2] for x in operands])
        is_shared = all(x.shape[-3:-2] in ((), (1,)) for x in (key, value))
        self.groups = self.stack[-1] if self.stack and is_shared else 1
        is_cpu = query.device.endswith("cpu")
        per_row = math.prod(self.stack) * key.shape[-2]
        self.step = max(
            (BAND_ELEMENTS if is_cpu else DEVICE_BAND_ELEMENTS) // per_row, MIN_BAND_ROWS
        )

    def __iter__(self) -> Iterator[slice]:
        length, step = self.query.shape[-2], self.step
        return (slice(top, min(top + step, length)) for top in range(0, length, step))

    # The steps that a device's planner does in its own way.

    def factor(self, x: Any) -> Any:
        """`x` as a product takes it."""
        return at_least_single(x)

    def product(self, a: Any, b: Any, dtype: Any) -> Any:
        """Of two factors. It has at least the precision of `dtype`."""
        return a @ b

    def between_products(self, function: Callable[..., Any], *args: Any) -> Any:
        return function(self.np, *args)

    def positions(self, count: int) -> Any:
        return self.np.arange(count, dtype=numpy.int32)

    def folded(self, x: Any) -> Any:
        """A factor with one matrix for each group."""
        x = self.np.broadcast_to(x, (*self.stack, *x.shape[-2:]))
        shape = (*self.stack[:-1], 1, self.groups * x.shape[-2], x.shape[-1])
        return self.factor(x.reshape(shape) if self.groups > 1 else x)

    def times(self, folded: Any, shared: Any, dtype: Any) -> Any:
        """A product with one matrix for each head again."""
        shape = (*self.stack, folded.shape[-2] // self.groups, shared.shape[-1])
        return self.product(folded, shared, dtype).reshape(shape)

    def scoring(self, rows: slice, queries: Any) -> tuple[Any, ...]:
        """The arguments of `_scores`, for these folded queries."""
        mask = None if self.mask is None else rows_of(self.mask, rows)
        keys, offset, lags = self.key.shape[-2], self.causal_offset, (None, None)
        if offset is not None and rows.start + offset < keys - 1:
            ahead, behind = max(offset, 0), min(max(-offset, 0), rows.stop)
            positions = self.positions(max(keys + behind, rows.stop + ahead))
            lags = positions[ahead:][rows, None], positions[behind:][:keys]
        return self.times(queries, self.key.mT, self.wide), self.scale, mask, *lags

    def weights(self, rows: slice, shift: Any, log_total: Any) -> Any:
        scoring = self.scoring(rows, self.folded(self.query[..., rows, :]))
        return _weights(self.np, shift[..., rows, :], log_total[..., rows, :], *scoring)

    def spared(self, rows: slice) -> tuple[Any, float] | None:
        """Which weights dropout keeps, and what it multiplies them by."""
        if self.dropout is None:
            return None
        p, seed, stack, source = self.dropout
        shape = self.query.shape[-2], *stack, self.key.shape[-2]
        kept = streams.stretch(source, seed, shape, rows, p, self.query.device)
        return numpy.moveaxis(kept, 0, -2), 1 / (1 - p) if p < 1 else 0

    def dropped(self, rows: slice, x: Any) -> Any:
        return _dropped(self.np, self.spared(rows), x)

    def joined(self, parts: list[Any]) -> Any:
        return parts[0] if len(parts) == 1 else self.np.concatenate(parts, axis=-2)


def rows_of(x: Any, rows: slice) -> Any:
    """A band of a matrix whose one row may stand for all."""
    return x if x.shape[-2] == 1 else x[..., rows, :]


def _dropped(np: Any, spared: Any, x: Any) -> Any:
    return x if spared is None else np.where(spared[0], x * spared[1], 0)


def _scores(np: Any, products: Any, scale: float, mask: Any, last_seen: Any, keys: Any) -> Any:
    scores = products * scale
    if mask is not None:
        scores = np.where(mask, scores, -numpy.inf) if mask.dtype == bool else scores + mask
    if keys is None:
        return scores
    # With the shape of the scores, the comparison can be in their kernel.
    return np.where(np.broadcast_to(keys, scores.shape) <= last_seen, scores, -numpy.inf)


def _softmax(np: Any, dtype: Any, spared: Any, *scoring: Any) -> tuple[Any, Any, Any]:
    scores = _scores(np, *scoring)
    peak = scores.max(-1, keepdims=True)
    shift = np.where(peak == -numpy.inf, 0, peak)
    terms = np.exp(scores - shift)
    total = terms.sum(-1, keepdims=True)
    log_total = np.log(total)  # before the weights, to be in their kernel
    weights = terms / np.where(log_total == -numpy.inf, 1, total)
    return cast(_dropped(np, spared, weights), dtype), shift, log_total


def _weights(np: Any, shift: Any, log_total: Any, *scoring: Any) -> Any:
    log_total = np.where(log_total == -numpy.inf, 0, log_total)
    return np.exp(_scores(np, *scoring) - shift - log_total)


def _slopes(
    np: Any,
    dtype: Any,
    spared: Any,
    factor: float,
    of_weights: Any,
    of_log_total: Any,
    *weighing: Any,
) -> tuple[Any, Any]:
    weights, of_weights = _weights(np, *weighing), _dropped(np, spared, of_weights)
    applied = cast(_dropped(np, spared, weights), dtype)
    baseline = (weights * of_weights).sum(-1, keepdims=True)
    baseline = baseline if of_log_total is None else baseline - of_log_total
    return applied, cast(weights * (of_weights - baseline) * factor, dtype)


def attend(bands: Bands) -> tuple[Any, ...]:
    """The output, and each query's shift and log_total."""
    dtype, results = bands.query.dtype, []
    with numpy.errstate(all="ignore"):
        for rows in bands:
            queries = bands.folded(bands.query[..., rows, :])
            weights, *columns = bands.between_products(
                _softmax, queries.dtype, bands.spared(rows), *bands.scoring(rows, queries)
            )
            output = bands.times(bands.folded(weights), bands.value, dtype)
            results.append((cast(output, dtype), *columns))
    return tuple(bands.joined(list(parts)) for parts in zip(*results, strict=True))


def score_slopes(
    bands: Bands, factor: float, output: Any, shift: Any, log_total: Any, g: Any, of_log_total: Any
) -> Iterator[tuple[slice, Any, Any, Any, Any]]:
    """Each band's folded queries and `g`, weights after dropout, and scores' cotangent * factor.

    Only a kernel needs `output`, since it never has a whole row of weights.
    """
    for rows in bands:
        queries, of_output = (bands.folded(x[..., rows, :]) for x in (bands.query, g))
        weights, slopes = bands.between_products(
            _slopes,
            queries.dtype,
            bands.spared(rows),
            factor,
            bands.times(of_output, bands.value.mT, bands.wide),
            *[None if x is None else x[..., rows, :] for x in (of_log_total, shift, log_total)],
            *bands.scoring(rows, queries),
        )
        yield rows, queries, of_output, weights, slopes


def pull(bands: Bands, *known: Any) -> tuple[Any, ...]:
    """The cotangents of query, key and value. `known` is the rest of `score_slopes`' arguments."""
    dtype = bands.query.dtype
    summed = dtype if bands.step >= bands.query.shape[-2] else bands.wide
    of_query, totals = [], None
    with numpy.errstate(all="ignore"):
        for _, queries, g, weights, slopes in score_slopes(bands, bands.scale, *known):
            slopes, weights = bands.folded(slopes), bands.folded(weights)
            of_query.append(bands.times(slopes, bands.key, dtype))
            terms = bands.product(slopes.mT, queries, summed), bands.product(weights.mT, g, summed)
            totals = terms if totals is None else (totals[0] + terms[0], totals[1] + terms[1])
        operands = bands.query, bands.key, bands.value
        pairs = zip((bands.joined(of_query), *(totals or ())), operands, strict=True)
        return tuple(cast(summed_to(x, operand.shape), dtype) for x, operand in pairs)


def summed_to(x: Any, shape: tuple[int, ...]) -> Any:
    """Undo a broadcast."""
    padded = (1,) * (x.ndim - len(shape)) + shape
    repeated = tuple(axis for axis, length in enumerate(padded) if length != x.shape[axis])
    return (at_least_single(x).sum(repeated) if repeated else x).reshape(shape)
