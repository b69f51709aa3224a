"""The body that the operators of attention for inference share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ...core.rows import ax
from ..helpers import cast
from ..nn.large._arguments import joined
from ._attention import Grid, Named, Sight, attend, heads_first, laid_out, shared_heads
from ._caches import Restore, antiquant, halves, read_pages
from ._dtypes import floating
from ._steps import check_count, check_shape, with_shape


def _each(name: str, lengths: Sequence[int], batch: int) -> list[int]:
    if 1 != len(lengths) < batch:
        raise ValueError(f"{name} must have one length, or one for each of {batch} examples")
    return [*lengths] * batch if len(lengths) == 1 else [*lengths[:batch]]


def _spans(name: str, lengths: Any, padding: Named | None, rooms: list[int]) -> list[slice]:
    """Each example's tokens: the first, or else those before `padding` more at the end.

    An example whose tokens would start too early has none.
    """
    if not lengths:
        if padding:
            raise ValueError(f"{padding.name} needs {name}")
        return [slice(0, room) for room in rooms]
    spans = []
    for length, room in zip(_each(name, lengths, len(rooms)), rooms, strict=True):
        check_count(name, length, 0, room)
        stop = room - max(padding.value, 0) if padding else length
        spans.append(slice(stop - length, stop) if stop >= length else slice(0, 0))
    return spans


class Inference:
    """One call, checked. Its methods take the arguments in groups, in this order."""

    def __init__(self, query: Any, num_heads: int, num_key_value_heads: int, layout: str) -> None:
        check_count("num_heads", num_heads, 1)
        self.layout, self.output_layout = layout.split("_")[0], layout.split("_")[-1]
        self.q = heads_first("query", query, self.layout, num_heads)
        self.shared = shared_heads("num_key_value_heads", num_key_value_heads, num_heads)
        self.batch, self.heads, self.queries, self.size = self.q.shape
        self.rows = [slice(0, self.queries)] * self.batch
        self.prefixes: list[Any] = []
        self.table, self.prefix_length = None, 0
        self.restorers: Sequence[Restore] = ()

    def ask(self, lengths: Any, padding: Named | None = None) -> None:
        self.rows = _spans("actual_seq_lengths", lengths, padding, [self.queries] * self.batch)
        if padding and max(lengths) + padding.value > self.queries:
            raise ValueError(f"{padding.name} leaves no room for actual_seq_lengths")

    def _pair(self, names: Sequence[str], key: Any, value: Any, batch: int) -> list[Any]:
        k = heads_first(names[0], key, self.layout, self.shared)
        v = heads_first(names[1], value, self.layout, self.shared)
        check_shape(f"{names[0]}, as BNSD,", k, batch, self.shared, "S", self.size)
        check_shape(f"{names[1]}, as BNSD,", v, *k.shape[:3], "D")
        return [k, v]

    def _pages(self, name: str, cache: Any, block_size: int) -> Any:
        if cache.ndim == 4:
            check_shape(name, cache, "blocks", self.shared, block_size, self.size)
            return cache.swapaxes(1, 2)
        check_shape(name, cache, "blocks", block_size, self.shared * self.size)
        return cache

    def hold(self, key: Any, value: Any, table: Any = None, block_size: int = 0) -> None:
        """The keys and the values are one array each, or one for each example."""
        if len(key) != len(value) or len(key) not in (1, self.batch if table is None else 1):
            raise ValueError("key and value must each be one array, or one for each example")
        if table is None:
            batch = self.batch if len(key) == 1 else 1
            pairs = zip(key, value, strict=True)
            self.caches = [self._pair(("key", "value"), k, v, batch) for k, v in pairs]
            self.rooms = [k.shape[2] for k, _ in self.caches] * batch
            return
        check_count("block_size", block_size, 1)
        check_shape("block_table", table, self.batch, "blocks")
        check_shape("value", value[0], *key[0].shape)
        self.caches = [[self._pages("key", x[0], block_size) for x in (key, value)]]
        self.table, self.rooms = table, [table.shape[1] * block_size] * self.batch

    def see(self, name: str, lengths: Any, padding: Named | None = None) -> None:
        if self.table is not None and (padding or not lengths):
            raise ValueError(f"block_table needs {name}, and no kv_padding_size")
        self.columns = _spans(name, lengths, padding, self.rooms)

    def share(self, key: Any, value: Any, length: Any) -> None:
        """Keys and values that come before each example's own."""
        if key is None and value is None and length is None:
            return
        names = "key_shared_prefix", "value_shared_prefix"
        if key is None or value is None or any(span.start for span in self.columns):
            raise ValueError(f"{' and '.join(names)} need each other, and no kv_padding_size")
        pair = self._pair(names, key, value, 1)
        check_shape(
            f"{names[1]}, as BNSD,", pair[1], 1, "N", "S", self._read(slice(0, 1))[1].shape[3]
        )
        (span,) = _spans("actual_shared_prefix_len", length, None, [pair[0].shape[2]])
        self.prefixes, self.prefix_length = [x[:, :, span] for x in pair], span.stop

    def dequantize(self, scale: Any, offset: Any, mode: int = 0) -> None:
        """The keys and the values alike, unless the query is quantised too."""
        if self.q.dtype.kind in "biu" and scale is None and offset is None:
            return
        parts = halves("antiquant_scale", scale), halves("antiquant_offset", offset)
        self.restorers = [
            antiquant("antiquant", step, shift, mode == 1, cache.dtype)
            for step, shift, cache in zip(*parts, self.caches[0], strict=True)
        ]

    def _read(self, examples: slice) -> list[Any]:
        span = self.columns[examples.start] if self.batch else slice(0, 0)
        if self.table is not None:
            table = self.table[examples.start]
            return [
                read_pages("block_table", table, x, span.stop, self.shared) for x in self.caches[0]
            ]
        if len(self.caches) > 1:
            return [x[:, :, span] for x in self.caches[examples.start]]
        return [x[examples, :, span] for x in self.caches[0]]

    def run(
        self, scale: float, sight: Sight, pse: Grid | None, mask: Grid | None, factors: list[Named]
    ) -> tuple[Any, Any]:
        """The output in BNSD, and the logsumexp. `factors` are the scales of int8 products."""
        is_quantized = self.q.dtype.kind in "biu"
        for factor in factors:
            if (factor.value is not None) != is_quantized:
                raise TypeError(f"{factor.name} must be given if, and only if, query is quantised")
        q, gain = self.q, None
        if is_quantized:
            first, weights, second = (with_shape(x.name, x.value) for x in factors)
            q, gain = floating(q) * first, weights * second
        keys = self.prefix_length + max((span.stop for span in self.columns), default=0)
        grids = [x and x.fitted((self.batch, self.heads, self.queries, keys)) for x in (pse, mask)]

        def part(examples: slice, rows: slice, span: slice) -> list[Any]:
            pair, columns = self._read(examples), slice(span.start, span.stop + self.prefix_length)
            for place, x in enumerate(self.prefixes):
                pair[place] = joined([x.repeat(len(pair[place]), 0), pair[place]], 2)
            for place, restore in enumerate(self.restorers):
                pair[place] = restore(pair[place], examples, columns)
            bias, discard = (x and x.part(examples, rows, columns) for x in grids)
            k, v = pair
            output, logsumexp = attend(q[examples, :, rows], k, v, scale, sight, bias, discard)
            widths = (0, 0), (0, 0), (rows.start, self.queries - rows.stop), (0, 0)
            if widths[2] == (0, 0):
                return [output, logsumexp[..., None]]
            lowest = -numpy.inf
            return [
                ax.pad(output, widths),
                ax.pad(logsumexp[..., None], widths, constant_values=lowest),
            ]

        plans = [*zip(self.rows, self.columns, strict=True)]
        plans = plans or [(slice(0, self.queries), slice(0, 0))]
        if self.table is None and len(self.caches) == 1 and all(x == plans[0] for x in plans):
            parts = [part(slice(0, self.batch), *plans[0])]
        else:
            parts = [part(slice(place, place + 1), *plan) for place, plan in enumerate(plans)]
        output, logsumexp = map(joined, zip(*parts, strict=True))
        return output if gain is None else output * gain, logsumexp

    def finish(self, output: Any, scale: Any, offset: Any) -> Any:
        """The output in its layout and dtype, which is int8 if there is a `scale`."""
        if scale is None:
            if offset is not None:
                raise TypeError("quant_offset2 needs quant_scale2")
            dtype = numpy.float16 if self.q.dtype.kind in "biu" else self.q.dtype
            return cast(laid_out(output, self.output_layout), dtype)
        shape = () if scale.size == 1 else (self.heads, 1, output.shape[3])
        levels = output * with_shape("quant_scale2", scale, *shape)
        zero = 0 if offset is None else with_shape("quant_offset2", offset, *shape)
        return laid_out(ax.nn.quantize(levels, 1, zero), self.output_layout)
