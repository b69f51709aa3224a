"""Attention for sequences of one length, cut into bands of queries where a window needs it."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy

from ....core.rows import ax
from ...helpers import at_least_single, cast
from ..attention import blockwise_attention
from ._arguments import joined, matching

_BAND, _DEVICE_BAND = 256, 1024


@dataclass(frozen=True)
class Sight:
    """Which keys a query sees, and how it weighs them."""

    scale: float
    before: int | None = None
    after: int | None = None
    from_end: bool = False
    dropout_p: float = 0.0
    rng: Any = None
    wants_max: bool = False


def cut(mask: Any, *parts: slice) -> Any:
    """Slices of the last axes of an optional array, sparing those that broadcast."""
    if mask is None:
        return None
    pairs = zip(parts, mask.shape[-len(parts) :], strict=True)
    key = [slice(int(part.start != part.stop)) if n == 1 else part for part, n in pairs]
    return mask[(..., *key)]


def attend_within(
    q: Any, k: Any, v: Any, sight: Sight, mask: Any = None, kept: Any = None, prefix: int = 0
) -> list[Any]:
    """The output, the logsumexp and, if it is wanted, the highest score, the last two as columns.

    Every query sees the first `prefix` keys. `kept` is true where dropout spares a weight.
    """
    queries, keys = q.shape[-2], k.shape[-2]
    shift = keys - queries if sight.from_end else 0
    first = None if sight.before is None else shift - sight.before
    last = None if sight.after is None else shift + sight.after
    if first is not None and first + queries <= 1:
        first = None
    in_prefix = 0 if last is None or not prefix else min(max(prefix - 1 - last, 0), queries)
    is_banded = first is not None or kept is not None or sight.wants_max
    # Each band draws its own dropout, so then the bands must be the CPU's.
    step = _BAND if q.device.endswith("cpu") or sight.dropout_p else _DEVICE_BAND
    edges = sorted({0, in_prefix, queries, *(range(0, queries, step) if is_banded else ())})
    bands = []
    for start, stop in list(itertools.pairwise(edges)) or [(0, 0)]:
        reach = None if start < in_prefix else last
        high = prefix if start < in_prefix else keys if last is None else stop + last
        high = min(max(high, 0), keys)
        low = 0 if first is None else min(max(start + first, 0), high)
        rows, columns = slice(start, stop), slice(low, high)
        allowed = cut(mask, rows, columns)
        if first is not None:
            allowed = _both(allowed, _distances(stop - start, high - low, q) >= start + first - low)
        offset = None if reach is None else start + reach - low
        operands = q[..., rows, :], k[..., columns, :], v[..., columns, :]
        bands.append(_band(*operands, sight, allowed, cut(kept, rows, columns), offset))
    return [joined(parts, -2) for parts in zip(*bands, strict=True)]


def _distances(queries: int, keys: int, like: Any) -> Any:
    return ax.arange(keys, device=like.device) - ax.arange(queries, device=like.device)[:, None]


def _both(mask: Any, seen: Any) -> Any:
    if mask is None:
        return seen
    return mask & seen if mask.dtype == bool else ax.where(seen, mask, -numpy.inf)


def _band(
    q: Any, k: Any, v: Any, sight: Sight, mask: Any, kept: Any, offset: int | None
) -> list[Any]:
    output, logsumexp = blockwise_attention(
        q,
        k,
        v,
        mask=mask,
        causal_offset=offset,
        scale=sight.scale,
        dropout_p=sight.dropout_p if kept is None else 0.0,
        rng=sight.rng,
    )
    logsumexp = logsumexp[..., None]
    if kept is None and not sight.wants_max:
        return [output, logsumexp]

    def for_each_head(x: Any) -> Any:
        return ax.repeat(at_least_single(x), q.shape[-3] // x.shape[-3], -3)

    scores = at_least_single(q) @ for_each_head(k).mT * sight.scale
    if offset is not None:
        mask = _both(mask, _distances(q.shape[-2], k.shape[-2], q) <= offset)
    if mask is not None:
        scores = _both(scores, mask) if mask.dtype == bool else scores + matching(mask, scores)
    if kept is not None:
        weights = ax.where(kept, share(scores, logsumexp), 0) / (1 - sight.dropout_p)
        output = cast(weights @ for_each_head(v), output.dtype)
    if not sight.wants_max:
        return [output, logsumexp]
    return [output, logsumexp, scores.max(-1, keepdims=True) if k.shape[-2] else logsumexp]


def share(part: Any, whole: Any) -> Any:
    """exp(part - whole), but zero where both are minus infinity."""
    return ax.exp(part - ax.where(whole == -numpy.inf, 0, whole))
