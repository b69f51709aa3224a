"""Attention over padded, packed and paged sequences, all on the blockwise kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ....core.hints import ArrayLike, Result
from ....core.rows import ax
from ..._checks import check_broadcasts, check_choice, check_shape
from ...helpers import at_least_single, cast, operand
from .._rows import rows
from ._arguments import floating, host_integers, joined, matching, stretches
from ._sight import Sight, attend_within, cut, share

Window = tuple[int | None, int | None]


def _sight(
    op: str, q: Any, scale: float | None, causal: bool, window: Window, align: str, **more: Any
) -> Sight:
    check_choice(op, "align", align, ("start", "end"))
    is_pair = isinstance(window, tuple | list) and len(window) == 2
    if not is_pair or not all(isinstance(side, int | numpy.integer | None) for side in window):
        raise ValueError(f"{op}: window must be a pair of integers or None, not {window!r}")
    if not 0 <= more.get("dropout_p", 0) < 1:
        raise ValueError(f"{op}: dropout_p must be from 0 to below 1, not {more['dropout_p']}")
    before, after = window
    factor = max(q.shape[-1], 1) ** -0.5 if scale is None else scale
    return Sight(factor, before, min(after or 0, 0) if causal else after, align == "end", **more)


def _check_heads(op: str, q: Any, name: str, k: Any, axis: int) -> None:
    if not k.shape[axis] or q.shape[axis] % k.shape[axis]:
        raise ValueError(
            f"{op}: the heads of {name}, of shape {k.shape}, must divide those of query, "
            f"of shape {q.shape}"
        )


def _mask(op: str, name: str, mask: Any, shape: tuple[int, ...]) -> Any:
    """An optional mask, with as many axes as the scores."""
    if mask is None:
        return None
    mask = operand(mask)
    if mask.dtype.kind in "iuc":
        raise TypeError(f"{op}: {name} must be boolean or floating, not {mask.dtype}")
    check_broadcasts(op, name, mask, shape)
    return mask[(None,) * (len(shape) - mask.ndim)]


def _per_example(op: str, name: str, value: Any, default: int, batch: int, most: int) -> list[int]:
    if value is None:
        return [default] * batch
    numbers = host_integers(op, name, value, 0, most)
    check_broadcasts(op, name, numbers, (batch,))
    return numpy.broadcast_to(numbers, batch).tolist()


def _padded(x: Any, length: int, fill: float) -> Any:
    shape = (*x.shape[:-2], length - x.shape[-2], x.shape[-1])
    return joined([x, ax.full(shape, fill, x.dtype, device=x.device)], -2) if shape[-2] else x


def _results(output: Any, logsumexp: Any, highest: Any = None) -> tuple[Any, ...]:
    if highest is None:
        return output, logsumexp[..., 0]
    return output, highest[..., 0], share(logsumexp, highest)[..., 0]


@rows.composite()
def flash_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    causal: bool = False,
    window: tuple[int | None, int | None] = (None, None),
    align: str = "start",
    query_lengths: ArrayLike | None = None,
    key_lengths: ArrayLike | None = None,
    prefix_lengths: ArrayLike | None = None,
    scale: float | None = None,
    dropout_p: float = 0.0,
    dropout_mask: ArrayLike | None = None,
    rng: numpy.random.Generator | None = None,
    statistics: str = "logsumexp",
) -> tuple[Result, ...]:
    """Attention on (batch, heads, length, size) arrays, and the logsumexp of each query's scores.

    Keys and values may have fewer heads. `mask` is added to the scaled scores or, if boolean, is
    true where a key is seen. `window` counts the keys seen before and after a query's own; `align`
    pairs the first query with the first key ("start"), or the last with the last ("end"). Padding
    beyond the lengths is never read. All queries see the first `prefix_lengths` keys, even if
    `causal`. A query that sees no key gets zeros, and a logsumexp of minus infinity.

    `dropout_mask`, true for the weights to keep, replaces drawing from `rng`. With
    `statistics="max_sum"` the logsumexp comes as two results: the highest score, and the sum of
    exp(score - highest).
    """
    op = "flash_attention"
    q, k, v = floating(op, "query", query), floating(op, "key", key), floating(op, "value", value)
    check_choice(op, "statistics", statistics, ("logsumexp", "max_sum"))
    check_shape(op, "query", q, "batch", "heads", "queries", "size")
    batch, heads, queries, size = q.shape
    check_shape(op, "key", k, batch, "heads", "keys", size)
    check_shape(op, "value", v, *k.shape[:3], "size")
    _check_heads(op, q, "key", k, 1)
    keys, wants_max = k.shape[2], statistics == "max_sum"
    sight = _sight(
        op, q, scale, causal, window, align, dropout_p=dropout_p, rng=rng, wants_max=wants_max
    )
    if prefix_lengths is not None and sight.before is not None:
        raise ValueError(f"{op}: prefix_lengths cannot be combined with window={window}")
    masks = [
        _mask(op, name, given, (batch, heads, queries, keys))
        for name, given in (("mask", mask), ("dropout_mask", dropout_mask))
    ]
    if masks[1] is not None and masks[1].dtype != bool:
        raise TypeError(f"{op}: dropout_mask must be boolean, not {masks[1].dtype}")
    plans = list(
        zip(
            _per_example(op, "query_lengths", query_lengths, queries, batch, queries),
            _per_example(op, "key_lengths", key_lengths, keys, batch, keys),
            _per_example(op, "prefix_lengths", prefix_lengths, 0, batch, keys),
            strict=True,
        )
    ) or [(queries, keys, 0)]

    def run(examples: slice, asking: int, seen: int, prefix: int) -> list[Any]:
        allowed, kept = (
            cut(x, examples, slice(0, heads), slice(0, asking), slice(0, seen)) for x in masks
        )
        operands = q[examples, :, :asking], k[examples, :, :seen], v[examples, :, :seen]
        output, *columns = attend_within(*operands, sight, allowed, kept, prefix)
        return [_padded(output, queries, 0), *[_padded(x, queries, -numpy.inf) for x in columns]]

    if len(set(plans)) == 1:
        return _results(*run(slice(0, batch), *plans[0]))
    parts = [run(slice(index, index + 1), *plan) for index, plan in enumerate(plans)]
    return _results(*map(joined, zip(*parts, strict=True)))


def _each_sequence(
    q: Any, spans: list[slice], context: Callable[[int], tuple[Any, Any]], sight: Sight, mask: Any
) -> tuple[Any, ...]:
    """Attention on (tokens, heads, size) arrays. `context` gives a sequence's keys and values."""
    parts = []
    for index, span in enumerate(spans):
        k, v = context(index)
        allowed = cut(mask, span, slice(0, q.shape[1]), slice(0, len(k)))
        allowed = None if allowed is None else allowed.swapaxes(0, 1)
        results = attend_within(
            q[span].swapaxes(0, 1), k.swapaxes(0, 1), v.swapaxes(0, 1), sight, allowed
        )
        parts.append([x.swapaxes(0, 1) for x in results])
    return _results(*map(joined, zip(*parts, strict=True)))


@rows.composite()
def packed_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    query_lengths: ArrayLike,
    key_lengths: ArrayLike | None = None,
    *,
    mask: ArrayLike | None = None,
    causal: bool = False,
    window: tuple[int | None, int | None] = (None, None),
    align: str = "start",
    scale: float | None = None,
    dropout_p: float = 0.0,
    rng: numpy.random.Generator | None = None,
) -> tuple[Result, ...]:
    """`flash_attention` for sequences laid end to end in (tokens, heads, size) arrays.

    `key_lengths` defaults to `query_lengths`. `mask` is (tokens, heads, most keys).
    """
    op = "packed_attention"
    q, k, v = floating(op, "query", query), floating(op, "key", key), floating(op, "value", value)
    check_shape(op, "query", q, "tokens", "heads", "size")
    check_shape(op, "key", k, "tokens", "heads", q.shape[2])
    check_shape(op, "value", v, *k.shape[:2], "size")
    _check_heads(op, q, "key", k, 1)
    asking = stretches(op, "query_lengths", query_lengths, len(q), "sequences")
    lengths = query_lengths if key_lengths is None else key_lengths
    seen = stretches(op, "key_lengths", lengths, len(k), len(asking))
    sight = _sight(op, q, scale, causal, window, align, dropout_p=dropout_p, rng=rng)
    mask = _mask(op, "mask", mask, (*q.shape[:2], max(span.stop - span.start for span in seen)))
    return _each_sequence(q, asking, lambda index: (k[seen[index]], v[seen[index]]), sight, mask)


class _Pages:
    """Where the tokens of each sequence are, in the queries and in a paged cache."""

    def __init__(self, op: str, q: Any, cache: Any, tables: Any, lengths: Any, asking: Any) -> None:
        self.op, self.query, (blocks, self.block_size) = op, q, cache.shape[:2]
        tables = host_integers(op, "block_tables", tables, -1)
        check_shape(op, "block_tables", tables, len(q) if asking is None else "sequences", "blocks")
        room = tables.shape[1] * self.block_size
        self.lengths = host_integers(op, "context_lengths", lengths, 0, room)
        check_shape(op, "context_lengths", self.lengths, len(tables))
        sizes = [1] * len(q) if asking is None else asking
        self.spans = stretches(op, "query_lengths", sizes, len(q), len(tables))
        counts = [span.stop - span.start for span in self.spans]
        if (self.lengths < counts).any():
            raise ValueError(
                f"{op}: query_lengths {counts} exceed context_lengths {self.lengths.tolist()}"
            )
        self.tables = [
            host_integers(op, "block_tables", table[: -(-length // self.block_size)], 0, blocks - 1)
            for table, length in zip(tables, self.lengths, strict=True)
        ]

    def read(self, cache: Any, index: int) -> Any:
        blocks = cache[self.tables[index]]
        tokens = blocks.reshape(len(blocks) * self.block_size, *cache.shape[2:])
        return tokens[: self.lengths[index]]

    def mask(self, mask: Any) -> Any:
        width = numpy.shape(mask)[-1:] if mask is not None else ()
        keys = max(*width, int(self.lengths.max()), 0)
        return _mask(self.op, "mask", mask, (*self.query.shape[:2], keys))


@rows.composite()
def paged_attention(
    query: ArrayLike,
    key_cache: ArrayLike,
    value_cache: ArrayLike,
    block_tables: ArrayLike,
    context_lengths: ArrayLike,
    *,
    query_lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    causal: bool = True,
    window: tuple[int | None, int | None] = (None, None),
    scale: float | None = None,
    key_scale: ArrayLike | None = None,
    key_zero_point: ArrayLike | None = None,
    value_scale: ArrayLike | None = None,
    value_zero_point: ArrayLike | None = None,
) -> tuple[Result, ...]:
    """`packed_attention` over caches of shape (blocks, block_size, heads, size).

    Sequence s has `context_lengths[s]` tokens, in the blocks that `block_tables[s]` lists. Its
    queries, by default one, are the last of them. Quantised caches need scales, which broadcast
    against them as the zero points do, and are applied only to the blocks that are read.
    """
    op = "paged_attention"
    q, k, v = floating(op, "query", query), operand(key_cache), operand(value_cache)
    check_shape(op, "query", q, "tokens", "heads", "size")
    check_shape(op, "key_cache", k, "blocks", "block_size", "heads", q.shape[2])
    check_shape(op, "value_cache", v, *k.shape[:3], "size")
    _check_heads(op, q, "key_cache", k, -2)
    pages = _Pages(op, q, k, block_tables, context_lengths, query_lengths)

    def reader(name: str, cache: Any, step: Any, zero: Any) -> Callable[[int], Any]:
        if step is None:
            if zero is not None or cache.dtype.itemsize == 1:
                raise TypeError(f"{op}: a quantised {name}_cache needs {name}_scale")
            return lambda index: cast(pages.read(cache, index), q.dtype)
        wide, zero = at_least_single(q), 0 if zero is None else zero
        check_broadcasts(op, f"{name}_scale", step, cache.shape)
        check_broadcasts(op, f"{name}_zero_point", zero, cache.shape)
        spread = [ax.broadcast_to(matching(x, wide), cache.shape) for x in (step, zero)]
        return lambda index: cast(
            ax.nn.dequantize(*[pages.read(x, index) for x in (cache, *spread)]), q.dtype
        )

    keys = reader("key", k, key_scale, key_zero_point)
    values = reader("value", v, value_scale, value_zero_point)
    sight = _sight(op, q, scale, causal, window, "end")
    return _each_sequence(q, pages.spans, lambda s: (keys(s), values(s)), sight, pages.mask(mask))


@rows.composite()
def latent_attention(
    query: ArrayLike,
    query_rope: ArrayLike,
    latent_cache: ArrayLike,
    rope_cache: ArrayLike,
    block_tables: ArrayLike,
    context_lengths: ArrayLike,
    *,
    scale: float,
    query_lengths: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    causal: bool = True,
) -> tuple[Result, ...]:
    """Multi-head latent attention, laid out as for `paged_attention`.

    A score is `scale * (query . latent + query_rope . rope)`, and the latents are the values too.
    """
    op = "latent_attention"
    q = floating(op, "query", query)
    latents, ropes, turned = operand(latent_cache), operand(rope_cache), matching(query_rope, q)
    check_shape(op, "query", q, "tokens", "heads", "size")
    check_shape(op, "query_rope", turned, *q.shape[:2], "size")
    check_shape(op, "latent_cache", latents, "blocks", "block_size", "heads", q.shape[2])
    check_shape(op, "rope_cache", ropes, *latents.shape[:3], turned.shape[2])
    _check_heads(op, q, "latent_cache", latents, -2)
    if latents.dtype.itemsize == 1:
        raise TypeError(f"{op}: a latent_cache of {latents.dtype} needs dequantize first")
    pages = _Pages(op, q, latents, block_tables, context_lengths, query_lengths)

    def context(index: int) -> tuple[Any, Any]:
        latent, rope = (cast(pages.read(cache, index), q.dtype) for cache in (latents, ropes))
        return joined([latent, rope], -1), latent

    sight = _sight(op, q, scale, causal, (None, None), "end")
    return _each_sequence(joined([q, turned], -1), pages.spans, context, sight, pages.mask(mask))


@rows.composite()
def merge_attention(
    output1: ArrayLike, logsumexp1: ArrayLike, output2: ArrayLike, logsumexp2: ArrayLike
) -> tuple[Result, Result]:
    """The output and logsumexp over two sets of keys, from those over each: a step of a ring."""
    op = "merge_attention"
    output = floating(op, "output1", output1)
    check_shape(op, "output1", output, "...", "size")
    check_shape(op, "output2", output2, *output.shape)
    check_shape(op, "logsumexp1", logsumexp1, *output.shape[:-1])
    check_shape(op, "logsumexp2", logsumexp2, *output.shape[:-1])
    a = at_least_single(output)
    b, log_a, log_b = (matching(x, a) for x in (output2, logsumexp1, logsumexp2))
    # The results do not depend on this shift, which only keeps exp in range.
    highest = ax.snapshot(ax.maximum(log_a, log_b))
    weight_a, weight_b = share(log_a, highest), share(log_b, highest)
    total = ax.where(highest == -numpy.inf, 1, weight_a + weight_b)
    merged = a * (weight_a / total)[..., None] + b * (weight_b / total)[..., None]
    return cast(merged, output.dtype), highest + ax.log(total)
