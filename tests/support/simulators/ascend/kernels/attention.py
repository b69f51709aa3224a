"""FlashAttentionScore and its gradient, with the limits of their tiling code in ops-transformer.

A hidden score is the lowest float32, not minus infinity. So a row that sees no key averages the
values, unless innerPrecise is 2. Then it gives zeros, and its sum is the highest float32. Scores
are taken a block at a time, so a first block of minus infinities gives NaN.
"""

import ctypes

import numpy as np

from ..status import Violation, require
from .rules import expect, kernel

LOWEST, HIGHEST = np.finfo("f4").min, np.finfo("f4").max
COMPRESSED = (2048, 2048)
LEAST_BLOCK = 16


class Call:
    """The arguments that the two operators share. Arrays are taken as (B, N, S, D)."""

    def __init__(self, query, key, value, pse, drop, padding, mask, *attributes):
        *unmodelled, scale, keep, self.before, self.after, heads, layout = attributes[:-3]
        (precision, self.mode, self.pse_type), self.pse = attributes[-3:], pse
        self.layout, self.mask, self.scale = ctypes.string_at(layout).decode(), mask, scale
        require(0 < keep <= 1, "keepProb must be in (0, 1]")
        require(self.layout in ("BSH", "SBH", "BSND", "BNSD"), f"no layout {self.layout}")
        if keep < 1 or self.mode > 3 or any(x is not None for x in (drop, padding, *unmodelled)):
            raise Violation("the simulator has no dropout, band or prefix")
        require(self.pse_type == 1 or pse is not None, "pseType must be 1 without a pse")
        if self.pse_type > 1:
            raise Violation("the simulator does not make a pse from slopes")
        if len(self.layout) == 3:
            raise Violation(f"the simulator has no layout {self.layout}")
        self.q, self.k, self.v = map(self.by_heads, (query, key, value))
        (batch, count, queries, size), (_, shared, keys, _) = self.q.shape, self.k.shape
        expect(self.k, (batch, shared, keys, size), query.dtype)
        expect(self.v, (batch, shared, keys, self.v.shape[3]), query.dtype)
        require(heads == count, f"headNum is {heads}, but the query has {count}")
        require(count <= 256 and count % shared == 0, f"{count} heads cannot share {shared}")
        require(self.v.shape[3] <= size <= 768, "D must be at most 768, and at least the value's")
        require(batch <= 2 << 20 and max(queries, keys) <= 1 << 20, "B or S is too large")
        if mask is not None:
            stacks = (), (1, 1), (batch, 1), (batch, count)
            shapes = [COMPRESSED] if self.mode > 1 else [(*x, queries, keys) for x in stacks]
            require(mask.shape in shapes, f"the mask's shape {mask.shape} is not among {shapes}")
        if pse is not None:
            # The forward operator takes (1, N, 1, S) too, and 1,024 rows as compressed ALiBi.
            shapes = [
                (n, count, rows, keys) for n, rows in ((1, queries), (batch, queries), (batch, 1))
            ]
            require(pse.shape in shapes, f"the pse's shape {pse.shape} is not among {shapes}")
            expect(pse, pse.shape, query.dtype)
        self.statistics = batch, count, queries, 8
        self.output_shape = batch, count, queries, self.v.shape[3]
        self.zeroes_hidden_rows = precision == 2 or (self.mode == 3 and queries > keys)

    def by_heads(self, x):
        require(x.ndim == 4, f"{self.layout} needs four axes")
        return x.swapaxes(1, 2) if self.layout == "BSND" else x

    def repeated(self, x):
        return x.astype("f4").repeat(self.q.shape[1] // x.shape[1], 1)

    def narrowed(self, x):
        """The cube unit's operands have the query's dtype."""
        return x.astype(self.q.dtype).astype("f4")

    def scores(self):
        scores = self.repeated(self.q) @ self.repeated(self.k).mT
        pse, scale = 0 if self.pse is None else self.pse.astype("f4"), np.float32(self.scale)
        scores = (scores + pse) * scale if self.pse_type == 1 else scores * scale + pse
        if self.mask is None:
            return scores
        queries, keys = scores.shape[2:]
        ahead = np.arange(keys) - np.arange(queries)[:, None]
        if self.mode > 1:
            if (self.mask != ~np.tri(*COMPRESSED, dtype=bool)).any():
                raise Violation("a compressed mask must be true just above the diagonal")
            return np.where(ahead > (keys - queries) * (self.mode == 3), LOWEST, scores)
        if self.mode == 0 and (((ahead > self.after) | (-ahead > self.before)) > self.mask).any():
            raise Violation("the mask shows keys outside preTokens and nextTokens")
        return np.where(self.mask, LOWEST, scores)


@kernel("FlashAttentionScoreV2")
def flash_attention_score(query, key, value, pse, drop, padding, mask, *rest):
    *attributes, max_out, sum_out, _, out = rest
    call = Call(query, key, value, pse, drop, padding, mask, *attributes)
    expect(max_out, call.statistics)
    expect(sum_out, call.statistics)
    expect(call.by_heads(out), call.output_shape, query.dtype)

    def compute():
        scores = call.scores()
        peak = scores.max(3, keepdims=True)
        is_lost = (scores[..., :LEAST_BLOCK] == -np.inf).all(3, keepdims=True)
        terms = np.where(is_lost, np.nan, np.exp(scores - peak))
        total = terms.sum(3, keepdims=True)
        if call.zeroes_hidden_rows:
            terms, total = terms * (peak != LOWEST), np.where(peak == LOWEST, HIGHEST, total)
        output = call.narrowed(terms) @ call.repeated(call.v) / total
        return peak.repeat(8, 3), total.repeat(8, 3), call.by_heads(output)

    return compute


@kernel("FlashAttentionScoreGradV2")
def flash_attention_score_grad(query, key, value, dy, pse, drop, padding, mask, *rest):
    peak, total, _, output, *attributes, dq, dk, dv, _ = rest
    call = Call(query, key, value, pse, drop, padding, mask, *attributes)
    require(call.q.shape[3] <= 512, "D must be at most 512")
    expect(peak, call.statistics)
    expect(total, call.statistics)
    for each in (dy, output):
        expect(call.by_heads(each), call.output_shape, query.dtype)
    for cotangent, operand in ((dq, query), (dk, key), (dv, value)):
        expect(cotangent, operand.shape, query.dtype)

    def shared(x):
        return x.reshape(*call.k.shape[:2], -1, *x.shape[2:]).sum(2)

    def compute():
        if any(not np.array_equal(x, x[..., :1].repeat(8, 3), True) for x in (peak, total)):
            raise Violation("a statistic's eight copies differ")
        q, k, v = map(call.repeated, (call.q, call.k, call.v))
        g, result = (call.by_heads(x).astype("f4") for x in (dy, output))
        weights = np.exp(call.scores() - peak[..., :1]) / total[..., :1]
        slopes = call.narrowed(weights * (g @ v.mT - (g * result).sum(3, keepdims=True)))
        of_key, of_value = shared(slopes.mT @ q), shared(call.narrowed(weights).mT @ g)
        return tuple(map(call.by_heads, (slopes @ k * call.scale, of_key * call.scale, of_value)))

    return compute
