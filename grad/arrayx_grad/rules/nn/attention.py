"""Derivatives of attention. They recompute the weights, a band of queries at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrayx_signatures.core.devices import default_device
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.decompositions.attention import (
    Bands,
    Options,
    rows_of,
    score_slopes,
    summed_to,
)
from arrayx_signatures.table.helpers import at_least_single
from arrayx_signatures.table.nn.attention import attend, attention_pullback

from ..declare import rule


def _known(g: Any, out: Any) -> tuple[Any, ...]:
    return *out, ax.zeros_like(out[0]) if g[0] is None else g[0], g[2]


def _pull(g: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options) -> Any:
    terms = attention_pullback(query, key, value, mask, *_known(g, out), options=options)
    return dict(enumerate(terms))


def _pull_mask(
    g: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options
) -> Any:
    bands = Bands(ax, query, key, value, mask, options)
    with default_device(mask.device):
        parts = [
            summed_to(slopes, rows_of(mask, rows).shape)
            for rows, *_, slopes in score_slopes(bands, 1.0, *_known(g, out))
        ]
    return bands.joined(parts)


def _pushing_scores(tangent_of: Callable[[Any, Bands, slice], Any]) -> Callable[..., Any]:
    def push(
        t: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options
    ) -> Any:
        bands, sums, totals = Bands(ax, at_least_single(query), key, value, mask, options), [], []
        t = at_least_single(t)
        with default_device(query.device):
            for rows in bands:
                weighted = ax.scale(bands.weights(rows, *out[1:]), tangent_of(t, bands, rows))
                sums.append(bands.dropped(rows, weighted) @ bands.value)
                totals.append(weighted.sum(-1, keepdims=True))
        total = bands.joined(totals)
        return bands.joined(sums) - total * at_least_single(out[0]), None, total

    return push


def _push_value(
    t: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options
) -> Any:
    bands, t = Bands(ax, query, key, value, mask, options), at_least_single(t)
    with default_device(query.device):
        parts = [bands.dropped(rows, bands.weights(rows, *out[1:])) @ t for rows in bands]
    return bands.joined(parts), None, None


rule(
    attend,
    push={
        "query": _pushing_scores(lambda t, b, rows: t[..., rows, :] * b.scale @ b.key.mT),
        "key": _pushing_scores(lambda t, b, rows: b.query[..., rows, :] * b.scale @ t.mT),
        "value": _push_value,
        "mask": _pushing_scores(lambda t, b, rows: rows_of(t, rows)),
    },
    pull={"query": _pull, "key": _pull, "value": _pull, "mask": _pull_mask},
)
