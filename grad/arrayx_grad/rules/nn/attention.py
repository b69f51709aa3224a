"""Derivatives of attention. They recompute the weights, a band of queries at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from arrayx_signatures.core.devices import default_device
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.decompositions.attention import Bands, Options, rows_of, score_slopes
from arrayx_signatures.table.nn.attention import attend, attention_pullback

from ..declare import rule


def _known(g: Any, out: Any) -> tuple[Any, ...]:
    """The shift, log_total, output's cotangent, and what a query takes off its weights' slopes."""
    output, shift, log_total = out
    of_output = ax.zeros_like(output) if g[0] is None else g[0]
    baseline = (of_output * output).sum(-1, keepdims=True)
    return shift, log_total, of_output, baseline if g[2] is None else baseline - g[2]


def _pull(g: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options) -> Any:
    terms = attention_pullback(query, key, value, mask, *_known(g, out), options=options)
    return dict(enumerate(terms))


def _pull_mask(
    g: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options
) -> Any:
    bands, parts = Bands(ax, query, key, value, mask, options), []
    shape = (1,) * (out[0].ndim - mask.ndim) + mask.shape
    repeated = tuple(axis for axis, length in enumerate(shape) if length == 1)
    with default_device(mask.device):
        for _, _, slopes in score_slopes(bands, value, *_known(g, out)):
            parts.append(slopes.sum(repeated, keepdims=True))
    return bands.joined(parts)


def _pushing_scores(tangent_of: Callable[[Any, Bands, slice], Any]) -> Callable[..., Any]:
    def push(
        t: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options
    ) -> Any:
        bands, sums, totals = Bands(ax, query, key, value, mask, options), [], []
        for rows in bands:
            weighted = ax.scale(bands.weights(rows, *out[1:]), tangent_of(t, bands, rows))
            sums.append(bands.dropped(rows, weighted) @ value)
            totals.append(weighted.sum(-1, keepdims=True))
        total = bands.joined(totals)
        return bands.joined(sums) - total * out[0], None, total

    return push


def _push_value(
    t: Any, query: Any, key: Any, value: Any, mask: Any, out: Any, options: Options
) -> Any:
    bands = Bands(ax, query, key, value, mask, options)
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
