"""Rotary position embedding and its pullback."""

from __future__ import annotations

import itertools
import math
from functools import partial

from .elementwise import multiply
from .kernels import NARROW, bind
from .moves import contiguous
from .operators import Operator, Tensor

MAX_SIZE, MAX_REPEATS = 894, 999

_forward = Operator("RotaryPositionEmbedding", "tensor tensor tensor int64_t tensor")
_backward = Operator("RotaryPositionEmbeddingGrad", "tensor " * 4 + "int64_t" + " tensor" * 3)


def _aligned(table: Tensor, x: Tensor) -> Tensor:
    """With the rank and the last axis of `x`, and length 1 along any other axis that it repeats."""
    missing = len(x.shape) - len(table.shape)
    axes = zip((1,) * missing + table.shape, (0,) * missing + table.strides, strict=True)
    *strides, last = [stride * (length > 1) for length, stride in axes]
    shape = [length if stride else 1 for length, stride in zip(x.shape, strides, strict=False)]
    return table._replace(shape=(*shape, x.shape[-1]), strides=(*strides, last))


def _as_batch_length_heads(x: Tensor, table: Tensor) -> tuple[int, int, int] | None:
    """The leading axes merged so that the table varies along the middle one alone, if they can be.

    Both operators take that layout in both modes. The others have further limits.
    """
    axes = [(length, own > 1) for length, own in zip(x.shape[:-1], table.shape, strict=False)]
    runs = itertools.groupby([axis for axis in axes if axis[0] > 1], lambda axis: axis[1])
    merged = [(math.prod(length for length, _ in run), varies) for varies, run in runs]
    lengths = [1] * bool(merged and merged[0][1]) + [length for length, _ in merged]
    batch, length, heads, *others = *lengths, *[1] * (3 - len(lengths))
    return None if others or batch * heads > MAX_REPEATS else (batch, length, heads)


def _fused(
    x: Tensor, cos: Tensor, sin: Tensor, out: Tensor, interleaved: bool, is_pullback: bool
) -> bool:
    size, lengths = x.shape[-1], _as_batch_length_heads(x, cos)
    is_installed = (_backward if is_pullback else _forward).is_in(x.memory.device.libraries)
    if not (is_installed and lengths and size <= MAX_SIZE and cos.shape == sin.shape):
        return False
    x, out = (contiguous(each).reshaped((*lengths, size)) for each in (x, out))
    cos, sin = (contiguous(each).reshaped((1, lengths[1], 1, size)) for each in (cos, sin))
    if is_pullback:
        _backward(x, cos, sin, None, interleaved, out, cos.new(), sin.new())
    else:
        _forward(x, cos, sin, interleaved, out)
    return True


def _pairs(x: Tensor, interleaved: bool) -> tuple[Tensor, Tensor]:
    """Views of the first feature of each pair, and of the second."""
    half, step = x.shape[-1] // 2, x.strides[-1]
    strides = (*x.strides[:-1], 2 * step if interleaved else step)
    first = x._replace(shape=(*x.shape[:-1], half), strides=strides)
    return first, first._replace(offset=x.offset + (step if interleaved else half * step))


def _rotate(
    add_product: Operator,
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    out: Tensor,
    interleaved: bool,
    is_pullback: bool = False,
) -> None:
    cos, sin = _aligned(cos, x), _aligned(sin, x)
    if _fused(x, cos, sin, out, interleaved, is_pullback):
        return
    multiply(x, cos, straight := out.new())
    bases, features, sines, outs = (_pairs(each, interleaved) for each in (straight, x, sin, out))
    for own, other, sign in (0, 1, -1.0), (1, 0, 1.0):
        sine, sign = (sines[other], -sign) if is_pullback else (sines[own], sign)
        add_product(bases[own], features[other], sine, sign, outs[own])


_ADD_PRODUCT = "Addcmul", "tensor tensor tensor scalar tensor", NARROW
bind("nn.rotation", *_ADD_PRODUCT, _rotate)
bind("nn.rotation_pullback", *_ADD_PRODUCT, partial(_rotate, is_pullback=True))
