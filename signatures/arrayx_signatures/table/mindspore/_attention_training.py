"""The body that the operators of attention for training share with their gradients."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy

from ...core.rows import ax
from ..helpers import at_least_single, cast, counting, is_tracked
from ..nn.large._arguments import joined, matching
from ..nn.large._sight import share
from ._attention import CAUSAL, Grid, Sight, attend, explicit_mask, heads_first, laid_out, sight_of
from ._backward import pullback
from ._options import Each, Within
from ._steps import check_count, check_shape, zeros

LANES = 8
"""Ascend's kernels repeat each of the softmax's statistics so many times."""
_ALIBI_ROWS = 1024


@dataclass
class _Piece:
    """Sequences that the kernel takes at once: the batch, or one of those laid end to end."""

    examples: slice
    rows: slice
    columns: slice
    sight: Sight

    @property
    def lengths(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start

    def part(self, grid: Grid) -> Any:
        return grid.part(self.examples, *[slice(0, length) for length in self.lengths])

    def distances(self, device: str) -> Any:
        """How far each key comes after each query."""
        queries, keys = (counting(length, device) for length in self.lengths)
        return keys - queries[:, None]


def _stretches(name: str, ends: Any, total: int, layout: str) -> list[slice]:
    if layout[0] != "T":
        if ends:
            raise ValueError(f"{name} is for sequences laid end to end, not for {layout}")
        return [slice(0, total)]
    if ends and layout == "TH" and sum(ends) == total:
        ends = tuple(itertools.accumulate(ends))
    if not ends or ends[-1] != total or min(numpy.diff(ends, prepend=0)) < 0:
        raise ValueError(f"{name} must rise to the {total} tokens, not be {ends}")
    return [*map(slice, (0, *ends), ends)]


class Training:
    """One call, checked. Biases and dropout are optional, so are set by methods."""

    def __init__(
        self,
        operands: tuple[Any, Any, Any],
        head_num: int,
        layout: str,
        scale: float,
        ends: tuple[Any, Any],
    ) -> None:
        check_count("head_num", head_num, 1)
        query, key, value = operands
        self.q = q = heads_first("query", query, layout, head_num)
        check_shape("key", key, *layout)
        shared = key.shape[-1] // max(q.shape[3], 1) if "H" in layout else None
        shared = key.shape[layout.index("N")] if shared is None else shared
        if not shared or head_num % shared:
            raise ValueError(f"key has {shared} heads, which must divide the {head_num} of query")
        self.k = heads_first("key", key, layout, shared)
        self.v = heads_first("value", value, layout, shared)
        check_shape("key, as BNSD,", self.k, len(q), shared, "S", q.shape[3])
        check_shape("value, as BNSD,", self.v, *self.k.shape[:3], "D")

        rows = _stretches("actual_seq_qlen", ends[0], q.shape[2], layout)
        columns = _stretches("actual_seq_kvlen", ends[1], self.k.shape[2], layout)
        if len(rows) != len(columns):
            raise ValueError(f"actual_seq_kvlen must have the {len(rows)} ends of actual_seq_qlen")
        self.layout, self.scale, self.is_packed = layout, scale, layout[0] == "T"
        self.pieces = [
            _Piece(slice(place, place + len(q)), *spans, Sight())
            for place, spans in enumerate(zip(rows, columns, strict=True))
        ]
        longest = map(max, zip(*[piece.lengths for piece in self.pieces], strict=True))
        self.shape = (len(q) * len(rows), head_num, *longest)
        self.sizes = [len(q) * head_num * math.prod(piece.lengths) for piece in self.pieces]
        self.mask: Grid | None = None
        self.pse: Grid | None = None
        self.kept, self.keep_prob = None, 1.0

    def limit_sight(
        self, mask: Grid | None, sparse_mode: int, window: tuple[int, int], prefix: Any
    ) -> None:
        if sparse_mode > 6 and not self.is_packed:
            raise ValueError(f"sparse_mode {sparse_mode} is for TND, not for {self.layout}")
        if bool(prefix) != (sparse_mode in (5, 6)):
            raise ValueError("prefix must be given if, and only if, sparse_mode is 5 or 6")
        if prefix:
            check_shape("prefix", prefix, self.shape[0])
        for piece in self.pieces:
            if prefix:
                Each(Within(0, piece.lengths[1]))("prefix", prefix[piece.examples])
                piece.sight = Sight(CAUSAL, "end", prefix[piece.examples])
            else:
                piece.sight = sight_of({7: 3, 8: 2}.get(sparse_mode, sparse_mode), window, mask)
        # These modes are 3 and 2, but for one sequence that was cut between devices.
        if sparse_mode > 6 and (filled := [each for each in self.pieces if each.lengths[0]]):
            filled[-1 if sparse_mode == 7 else 0].sight = Sight(window, "end")
        mask = explicit_mask(sparse_mode, mask)
        self.mask = mask and mask.fitted(self.shape, may_be_longer=self.is_packed)
        self.sparse_mode = sparse_mode

    def shift_by(self, pse: Grid | None, pse_type: int = 1, lead: int = 0) -> None:
        """`lead` is how far the first key comes after the first query, for generated biases."""
        self.pse, self.pse_type, self.lead = pse, pse_type, lead
        if pse is None:
            return
        batch, heads, queries, keys = self.shape
        if pse_type > 1:
            check_shape(pse.name, pse.value, *[batch] * (pse.value.ndim > 1), heads)
            return
        check_shape(pse.name, pse.value, "batch", "heads", "queries", "keys")
        self.is_table = pse.value.shape[2] == _ALIBI_ROWS and (
            queries > _ALIBI_ROWS or self.is_packed
        )
        if self.is_table:
            check_shape(pse.name, pse.value, "batch", "heads", _ALIBI_ROWS, keys)
            if any(x.sight.window[1] != 0 or x.lengths[0] != x.lengths[1] for x in self.pieces):
                raise ValueError(f"{pse.name} of {_ALIBI_ROWS} rows needs causal self-attention")
        pse.fitted((batch, heads, _ALIBI_ROWS if self.is_table else queries, keys), False)

    def drop(self, kept: Any, keep_prob: float) -> None:
        """`kept` has a truth value for each score, sequence by sequence."""
        self.kept, self.keep_prob = kept, keep_prob

    def _bias(self, piece: _Piece, pse: Any) -> Any:
        pse = at_least_single(pse)
        if self.pse_type > 1:
            lead = 0 if self.sparse_mode == 8 and piece.examples.start else self.lead
            gaps = matching(abs(piece.distances(pse.device) + lead), pse)
            slopes = pse[piece.examples] if pse.ndim == 2 else pse
            return -slopes[..., None, None] * (gaps if self.pse_type == 2 else ax.sqrt(gaps))
        if self.is_table:
            # ALiBi depends only on the distance, and the last row has every one.
            last = (pse[piece.examples] if len(pse) > 1 else pse)[:, :, -1]
            bias = last[..., piece.distances(pse.device).clip(max=0) - 1]
        else:
            bias = piece.part(Grid("pse", pse))
        return bias * self.scale if self.pse_type == 1 else bias

    def _run(self, statistics: str, q: Any, k: Any, v: Any, pse: Any = None) -> list[Any]:
        parts, start = [], 0
        for piece, size in zip(self.pieces, self.sizes, strict=True):
            options: dict[str, Any] = {"statistics": statistics}
            if self.kept is not None:
                kept = self.kept[start : start + size].reshape(*q.shape[:2], *piece.lengths)
                options |= {"dropout_mask": kept, "dropout_p": (1 - self.keep_prob) % 1}
            operands = q[:, :, piece.rows], k[:, :, piece.columns], v[:, :, piece.columns]
            bias = None if pse is None else self._bias(piece, pse)
            discard = self.mask and piece.part(self.mask)
            parts.append(attend(*operands, self.scale, piece.sight, bias, discard, **options))
            start += size
        return [joined(each, 2) for each in zip(*parts, strict=True)]

    @property
    def _primals(self) -> list[Any]:
        return [self.q, self.k, self.v, *([self.pse.value] if self.pse else [])]

    @property
    def _layout_of_statistics(self) -> str:
        return self.layout if self.is_packed else "BNSD"

    def forward(self) -> tuple[Any, Any, Any]:
        """The output, softmax_max and softmax_sum."""
        is_followed = any(map(is_tracked, self._primals))
        # The highest score needs all the scores, which a tape would keep.
        constants = [*map(ax.snapshot, self._primals)] if is_followed else self._primals
        output, *statistics = self._run("max_sum", *constants)
        if is_followed:
            output, _ = self._run("logsumexp", *self._primals)
        highest, total = (
            laid_out(x[..., None].repeat(LANES, -1), self._layout_of_statistics) for x in statistics
        )
        return cast(laid_out(output, self.layout), self.q.dtype), highest, total

    def _saved(self, name: str, x: Any, layout: str, size: int) -> Any:
        x = at_least_single(heads_first(name, x, layout, self.shape[1]))
        check_shape(f"{name}, as BNSD,", x, *self.q.shape[:3], size)
        return x

    def backward(self, dy: Any, highest: Any, total: Any, output: Any) -> tuple[Any, ...]:
        """The gradients of the query, key, value and bias."""
        if (highest is None) != (total is None):
            raise ValueError("softmax_max and softmax_sum must be given together")
        size = self.v.shape[3]
        dy = self._saved("dy", dy, self.layout, size)
        if highest is None or output is None:
            own_output, logsumexp = self._run("logsumexp", *self._primals)
        if highest is None:
            highest, total = logsumexp[..., None], 1
        else:
            highest, total = (
                self._saved(name, x, self._layout_of_statistics, LANES)[..., :1]
                for name, x in (("softmax_max", highest), ("softmax_sum", total))
            )
            total = ax.where(total == 0, 1, total)
        if output is None:
            output = own_output
        else:
            output = self._saved("attention_in", output, self.layout, size)

        def contribution(*primals: Any) -> Any:
            # The saved values may cover more keys than these, as in ring attention. This has the
            # same derivative as their output, with respect to the keys that are here.
            own, logsumexp = self._run("logsumexp", *primals)
            return share(logsumexp[..., None], highest) / total * (own - output)

        dq, dk, dv, *dpse = pullback(contribution, dy, *self._primals, name="dy")
        gradients = [laid_out(x, self.layout) for x in (dq, dk, dv)]
        return (*gradients, *(dpse or [zeros(self.q, 0)]))
