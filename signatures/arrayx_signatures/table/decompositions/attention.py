"""Attention and its derivatives, a band of queries at a time, so that memory is linear in length.

Operands are stacks of matrices that broadcast. `np` is NumPy, or `ax` for any other array.
A query's weights are `exp(score - shift - log_total)`. The last two are kept apart because
their sum would lose `log_total` under a mask of huge numbers.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy

from .. import streams

BAND_ELEMENTS = 1 << 21
MIN_BAND_ROWS = 16


Dropout = tuple[float, int, tuple[int, ...], str]
"""The probability, a seed, the stack's shape and the device that draws: enough for any band."""
Options = tuple[float, int | None, Dropout | None]
"""The scale, the causal offset and the dropout. Only a plain tuple reaches a shortcut."""


class Bands:
    """The scores of some queries against the keys, in slices of the queries."""

    def __init__(self, np: Any, query: Any, key: Any, value: Any, mask: Any, options: Options):
        self.np, self.query, self.key, self.mask = np, query, key, mask
        self.scale, self.causal_offset, self.dropout = options
        operands = [x for x in (query, key, value, mask) if x is not None]
        self.stack = numpy.broadcast_shapes(*[x.shape[:-2] for x in operands])

    def __iter__(self) -> Iterator[slice]:
        length, per_row = self.query.shape[-2], math.prod(self.stack) * self.key.shape[-2]
        step = max(BAND_ELEMENTS // per_row, MIN_BAND_ROWS)
        return (slice(top, min(top + step, length)) for top in range(0, length, step))

    def scores(self, rows: slice) -> Any:
        np, offset = self.np, self.causal_offset
        scores = (self.query[..., rows, :] * self.scale) @ self.key.mT
        if self.mask is not None:
            mask = rows_of(self.mask, rows)
            scores = np.where(mask, scores, -numpy.inf) if mask.dtype == bool else scores + mask
        if offset is not None and rows.start + offset < self.key.shape[-2] - 1:
            last_seen = np.arange(rows.start + offset, rows.stop + offset)[:, None]
            scores = np.where(np.arange(self.key.shape[-2]) <= last_seen, scores, -numpy.inf)
        return np.broadcast_to(scores, (*self.stack, *scores.shape[-2:]))

    def weights(self, rows: slice, shift: Any, log_total: Any) -> Any:
        log_total = log_total[..., rows, :]
        log_total = self.np.where(log_total == -numpy.inf, 0, log_total)
        return self.np.exp(self.scores(rows) - shift[..., rows, :] - log_total)

    def dropped(self, rows: slice, x: Any) -> Any:
        if self.dropout is None:
            return x
        p, seed, stack, source = self.dropout
        shape = self.query.shape[-2], *stack, self.key.shape[-2]
        kept = streams.stretch(source, seed, shape, rows, p, x.device)
        return self.np.where(numpy.moveaxis(kept, 0, -2), x * (1 / (1 - p) if p < 1 else 0), 0)

    def joined(self, parts: list[Any]) -> Any:
        return self.np.concatenate(parts, axis=-2)


def rows_of(x: Any, rows: slice) -> Any:
    """A band of a matrix whose one row may stand for all."""
    return x if x.shape[-2] == 1 else x[..., rows, :]


def attend(np: Any, query: Any, key: Any, value: Any, mask: Any, *, options: Options) -> Any:
    """The output, and each query's shift and log_total."""
    bands, results = Bands(np, query, key, value, mask, options), []
    with numpy.errstate(all="ignore"):
        for rows in bands:
            scores = bands.scores(rows)
            peak = scores.max(-1, keepdims=True)
            shift = np.where(peak == -numpy.inf, 0, peak)
            terms = np.exp(scores - shift)
            total = terms.sum(-1, keepdims=True)
            output = bands.dropped(rows, terms) @ value / np.where(total == 0, 1, total)
            results.append((output, shift, np.log(total)))
    return tuple(bands.joined(list(parts)) for parts in zip(*results, strict=True))


def score_slopes(
    bands: Bands, value: Any, shift: Any, log_total: Any, g: Any, baseline: Any
) -> Iterator[tuple[slice, Any, Any]]:
    """For each band, its weights and the cotangent of its scores, if `g` is the output's."""
    for rows in bands:
        weights = bands.weights(rows, shift, log_total)
        of_weights = bands.dropped(rows, g[..., rows, :] @ value.mT)
        yield rows, weights, weights * (of_weights - baseline[..., rows, :])


def pull(
    np: Any, query: Any, key: Any, value: Any, mask: Any, *known: Any, options: Options
) -> Any:
    """The cotangents of query, key and value. `known` is the rest of `score_slopes`' arguments."""
    bands, g = Bands(np, query, key, value, mask, options), known[2]
    of_query, of_key, of_value = [], 0, 0
    with numpy.errstate(all="ignore"):
        for rows, weights, slopes in score_slopes(bands, value, *known):
            of_query.append(slopes @ key * bands.scale)
            of_key = of_key + slopes.mT @ (query[..., rows, :] * bands.scale)
            of_value = of_value + bands.dropped(rows, weights).mT @ g[..., rows, :]
    return bands.joined(of_query), of_key, of_value
