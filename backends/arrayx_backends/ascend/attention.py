"""FlashAttentionScore and its gradient.

An added mask is left to the formula. The operator would scale it, round it to the query's dtype,
and at some shapes take it for ALiBi's.
"""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import numpy

from .kernels import BINDINGS, NARROW, bind
from .operators import Memory, Operator, Tensor
from .runtime import Device

MAX_BATCH, MAX_HEADS, MAX_LENGTH, MAX_SIZE = 2_000_000, 256, 1_000_000, 768
COPIES = 8
"""Of each query's highest score, and of its sum of exponentials."""
TRIANGLE = 2048
"""The side of the one mask that stands for causal attention of any length."""
ALL_TOKENS = 2**31 - 1
ANY_MASK, CAUSAL_FROM_START, CAUSAL_FROM_END = 0, 2, 3
ZEROS_FOR_HIDDEN_ROWS = 2


class Setting(NamedTuple):
    """What the two operators are told alike."""

    layout: bytes
    hidden: Tensor | None
    attributes: tuple[Any, ...]

    def laid_out(self, *tensors: Tensor) -> list[Tensor]:
        return [_transposed(x) if self.layout == b"BSND" else x for x in tensors]


def _transposed(x: Tensor) -> Tensor:
    shape, strides = ((each[0], each[2], each[1], each[3]) for each in (x.shape, x.strides))
    return x._replace(shape=shape, strides=strides)


def _spread(x: Tensor, shape: tuple[int, ...]) -> Tensor:
    strides = tuple(stride * (n > 1) for n, stride in zip(x.shape, x.strides, strict=True))
    return x._replace(shape=shape, strides=strides)


def _run(name: str, *inputs: Tensor, out: Tensor) -> Tensor:
    BINDINGS[name].kernel(*inputs, out=out)
    return out


@functools.cache
def _triangle(device: Device) -> Tensor:
    """True above the diagonal."""
    shape = TRIANGLE, TRIANGLE
    mask = Tensor(Memory.new(device, TRIANGLE**2), 0, numpy.dtype(bool), shape, (TRIANGLE, 1))
    numbers = _run("arange", out=mask.new([TRIANGLE], numpy.int64))
    columns, rows = (numbers._replace(shape=shape, strides=each) for each in ((0, 1), (1, 0)))
    return _run("greater", columns, rows, out=mask)


def _setting(
    scale: float, causal_offset: int | None, query: Tensor, value: Tensor, mask: Any = None
) -> Setting | None:
    """None for a call that is outside the operators' limits."""
    (batch, heads, queries, size), keys = query.shape, value.shape[2]
    if batch > MAX_BATCH or heads > MAX_HEADS or max(queries, keys) > MAX_LENGTH:
        return None
    if not value.shape[3] <= size <= MAX_SIZE or causal_offset not in (None, 0, keys - queries):
        return None
    hidden, mode, precision = None, ANY_MASK, 0
    if mask is not None:
        if mask.dtype != bool:
            return None
        shape = (batch if mask.shape[1] > 1 else mask.shape[0], mask.shape[1], queries, keys)
        hidden = _run("logical_not", _spread(mask, shape), out=mask.new(shape))
        precision = ZEROS_FOR_HIDDEN_ROWS
    elif causal_offset is not None:
        hidden = _triangle(query.memory.device)
        mode = CAUSAL_FROM_END if causal_offset else CAUSAL_FROM_START
    # The operators copy whatever is not contiguous in the layout that they are given.
    layout = b"BSND" if _transposed(query if queries > 1 else value).is_contiguous else b"BNSD"
    tokens = ALL_TOKENS, ALL_TOKENS if mode == ANY_MASK else 0
    return Setting(layout, hidden, (None, scale, 1.0, *tokens, heads, layout, precision, mode))


def _forward(op: Operator, *operands: Any, scale: float, causal_offset: int | None) -> Any:
    query, key, value, *masks, out = operands
    if (setting := _setting(scale, causal_offset, query, value, *masks)) is None:
        return NotImplemented
    output, *columns = [out] if type(out) is Tensor else out
    peak, total = (query.new((*query.shape[:3], COPIES), numpy.float32) for _ in range(2))
    *matrices, output = setting.laid_out(query, key, value, output)
    op(*matrices, None, None, None, setting.hidden, *setting.attributes, peak, total, None, output)
    for name, copies, column in zip(("copy", "log"), (peak, total), columns, strict=False):
        _run(name, copies._replace(shape=column.shape), out=column)
    return None


def _backward(op: Operator, *operands: Any, scale: float, causal_offset: int | None) -> Any:
    query, key, value, output, shift, log_total, g, *masks, out = operands
    if (setting := _setting(scale, causal_offset, query, value, *masks)) is None:
        return NotImplemented
    shape = (*query.shape[:3], COPIES)
    total = _run("exp", _spread(log_total, shape), out=log_total.new(shape))
    *matrices, output = setting.laid_out(query, key, value, g, output)
    known = setting.hidden, _spread(shift, shape), total, None, output
    op(*matrices, None, None, None, *known, *setting.attributes, *setting.laid_out(*out), None)
    return None


_ATTRIBUTES = " ints double double int64_t int64_t int64_t char* int64_t int64_t "
_FORWARD = "FlashAttentionScore", "tensor " * 7 + _ATTRIBUTES + "tensor " * 4, NARROW, _forward
bind("nn.attention_output", *_FORWARD)
bind("nn.attention", *_FORWARD)
bind(
    "nn.attention_pullback",
    "FlashAttentionScoreGrad",
    "tensor " * 12 + _ATTRIBUTES + "tensor " * 4,
    NARROW,
    _backward,
)
