"""FlashAttentionScoreV2 and its gradient.

They give a hidden key the lowest float32 as its score, and know a query that sees nothing by that
peak. Minus infinity would make NaNs. So in an added mask, minus infinity becomes a hidden key, and
the lowest float32, with which many models pad, becomes the next number.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy

from .kernels import NARROW, bind, run
from .masks import where
from .operators import Memory, Operator, Tensor
from .runtime import Device

MAX_BATCH, MAX_HEADS, MAX_LENGTH, MAX_SIZE = 2_000_000, 256, 1_000_000, 512
MAX_BIAS_ELEMENTS = 1 << 29
"""The operators repeat an added mask for each head. The formula needs only a band of it."""
COPIES = 8
"""Of each query's highest score, and of its sum of exponentials."""
TRIANGLE = 2048
"""The side of the one mask that stands for causal attention of any length."""
ALL_TOKENS = 2**31 - 1
ANY_MASK, CAUSAL_FROM_START, CAUSAL_FROM_END = 0, 2, 3
ZEROS_FOR_HIDDEN_ROWS = 2
ADD_AFTER_SCALING, NOTHING_TO_ADD = 0, 1
LOWEST = numpy.finfo(numpy.float32).min
NEXT_LOWEST = numpy.nextafter(LOWEST, 0)


class Setting(NamedTuple):
    """What the two operators are told alike."""

    dtype: numpy.dtype[Any]
    """Wider than the query's if an added mask is, since the operators take only one."""
    layout: bytes
    bias: Tensor | None
    hidden: Tensor | None
    attributes: tuple[Any, ...]

    def inputs(self, *tensors: Tensor) -> list[Tensor]:
        return [
            x if x.dtype == self.dtype else run("copy", x, out=x.new(dtype=self.dtype))
            for x in map(self._laid_out, tensors)
        ]

    @contextlib.contextmanager
    def outputs(self, *tensors: Tensor) -> Iterator[list[Tensor]]:
        outs = [self._laid_out(x) for x in tensors]
        written = [x if x.dtype == self.dtype else x.new(dtype=self.dtype) for x in outs]
        yield written
        for x, out in zip(written, outs, strict=True):
            if x is not out:
                run("copy", x, out=out)

    def _laid_out(self, x: Tensor) -> Tensor:
        return _transposed(x) if self.layout == b"BSND" else x


def _transposed(x: Tensor) -> Tensor:
    shape, strides = ((each[0], each[2], each[1], each[3]) for each in (x.shape, x.strides))
    return x._replace(shape=shape, strides=strides)


def _spread(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    strides = tuple(stride * (n > 1) for n, stride in zip(x.shape, x.strides, strict=True))
    return x._replace(shape=shape, strides=strides)


@functools.cache
def _triangle(device: Device) -> Tensor:
    """True above the diagonal."""
    shape = TRIANGLE, TRIANGLE
    mask = Tensor(Memory.new(device, TRIANGLE**2), 0, numpy.dtype(bool), shape, (TRIANGLE, 1))
    numbers = run("arange", out=mask.new([TRIANGLE], numpy.int64))
    columns, rows = (numbers._replace(shape=shape, strides=each) for each in ((0, 1), (1, 0)))
    return run("greater", columns, rows, out=mask)


def _hidden(mask: Tensor, batch: int, queries: int, keys: int) -> Tensor:
    shape = (batch if mask.shape[1] > 1 else mask.shape[0], mask.shape[1], queries, keys)
    mask, out = _spread(mask, shape), mask.new(shape, numpy.bool)
    if mask.dtype == bool:
        return run("logical_not", mask, out=out)
    return run("equal", mask, mask.dtype.type(-numpy.inf), out=out)


def _setting(
    scale: float, causal_offset: int | None, query: Tensor, value: Tensor, mask: Any = None
) -> Setting | None:
    """None for a call that is outside the operators' limits."""
    (batch, heads, queries, size), keys = query.shape, value.shape[2]
    if batch > MAX_BATCH or heads > MAX_HEADS or max(queries, keys) > MAX_LENGTH:
        return None
    if not value.shape[3] <= size <= MAX_SIZE or causal_offset not in (None, 0, keys - queries):
        return None
    dtype, bias, hidden, mode, precision = query.dtype, None, None, ANY_MASK, 0
    if mask is not None and mask.dtype != bool:
        shape = batch if mask.shape[2] == 1 else mask.shape[0], heads, mask.shape[2], keys
        if math.prod(shape) > MAX_BIAS_ELEMENTS:
            return None
        dtype = mask.dtype
        bias = _spread(_above_lowest(mask) if dtype == LOWEST.dtype else mask, shape)
    if mask is not None:
        hidden, precision = _hidden(mask, batch, queries, keys), ZEROS_FOR_HIDDEN_ROWS
    elif causal_offset is not None:
        hidden = _triangle(query.memory.device)
        mode = CAUSAL_FROM_END if causal_offset else CAUSAL_FROM_START
    # The operators copy whatever is not contiguous in the layout that they are given.
    layout = b"BSND" if _transposed(query if queries > 1 else value).is_contiguous else b"BNSD"
    tokens = ALL_TOKENS, ALL_TOKENS if mode == ANY_MASK else 0
    adding = NOTHING_TO_ADD if bias is None else ADD_AFTER_SCALING
    attributes = None, None, None, scale, 1.0, *tokens, heads, layout, precision, mode, adding
    return Setting(dtype, layout, bias, hidden, attributes)


def _above_lowest(x: Tensor) -> Tensor:
    return run("maximum", x, NEXT_LOWEST, out=x.new())


def _forward(op: Operator, *operands: Any, scale: float, causal_offset: int | None) -> Any:
    query, key, value, *masks, out = operands
    if (setting := _setting(scale, causal_offset, query, value, *masks)) is None:
        return NotImplemented
    output, *columns = [out] if type(out) is Tensor else out
    peak, total = (query.new((*query.shape[:3], COPIES), numpy.float32) for _ in range(2))
    inputs = *setting.inputs(query, key, value), setting.bias, None, None, setting.hidden
    with setting.outputs(output) as outs:
        op(*inputs, *setting.attributes, peak, total, None, *outs)
    if columns:
        _write_columns(
            setting, *[x._replace(shape=columns[0].shape) for x in (peak, total)], *columns
        )
    return None


def _write_columns(
    setting: Setting, peak: Tensor, total: Tensor, shift: Tensor, log_total: Tensor
) -> None:
    run("log", total, out=log_total)
    if setting.bias is None:
        run("copy", peak, out=shift)
        return
    # As the formula has them, since it may be the one to find a derivative.
    sees_none = run("equal", peak, LOWEST, out=peak.new(dtype=numpy.bool))
    where(sees_none, -numpy.inf, log_total, log_total)
    where(sees_none, 0, peak, shift)
    if setting.dtype == LOWEST.dtype:
        where(run("equal", peak, NEXT_LOWEST, out=sees_none.new()), float(LOWEST), shift, shift)


def _backward(op: Operator, *operands: Any, scale: float, causal_offset: int | None) -> Any:
    query, key, value, output, shift, log_total, g, *masks, out = operands
    if (setting := _setting(scale, causal_offset, query, value, *masks)) is None:
        return NotImplemented
    shape = (*query.shape[:3], COPIES)
    total = run("exp", _spread(log_total, shape), out=log_total.new(shape))
    if setting.bias is not None:
        run("maximum", total, numpy.float32(1), out=total)  # it is less only where nothing is seen
        shift = _above_lowest(shift) if setting.dtype == LOWEST.dtype else shift
    *matrices, output = setting.inputs(query, key, value, g, output)
    known = setting.bias, None, None, setting.hidden, _spread(shift, shape), total, None, output
    with setting.outputs(*out) as outs:
        op(*matrices, *known, *setting.attributes, *outs, None)
    return None


_ATTRIBUTES = " ints ints ints double double int64_t int64_t int64_t char* int64_t int64_t int64_t "
_FORWARD = "FlashAttentionScoreV2", "tensor " * 7 + _ATTRIBUTES + "tensor " * 4, NARROW, _forward
bind("nn.attention_output", *_FORWARD)
bind("nn.attention", *_FORWARD)
bind(
    "nn.attention_pullback",
    "FlashAttentionScoreGradV2",
    "tensor " * 12 + _ATTRIBUTES + "tensor " * 4,
    NARROW,
    _backward,
)
