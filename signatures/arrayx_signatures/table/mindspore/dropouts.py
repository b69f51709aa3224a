"""Dropout. The `Ext` operators' masks have a bit for each element, in whole blocks of 128."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import Floats, Tensor, floats, target, tensor
from ._options import Counts, FloatDType, Fraction, PositiveFraction, Whole
from ._rows import operator
from ._steps import check_shape, mask_bits, overwritten
from ._streams import stream, unseeded_stream

_BLOCK = 128


def _mask_bytes(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK // 8


@operator("nn.dropout")
def Dropout(
    x: Floats, keep_prob: PositiveFraction = 0.5, Seed0: int = 0, Seed1: int = 0
) -> tuple[Array, Array]:
    """Keep each element with the chance `keep_prob`, and divide it by that. Also gives the mask.

    The mask is ones and zeros like `x`, as on MindSpore's CPU, and has no gradient. With both
    seeds 0, each call draws another. Other seeds always give the same mask, as the first call
    of a new instance does in MindSpore.
    """
    source = stream(Seed0, Seed1) if Seed0 or Seed1 else unseeded_stream()
    mask = ax.asarray(numpy.asarray(source.random(x.shape) < keep_prob, x.dtype))
    return cast(at_least_single(x * mask) / keep_prob, x.dtype), mask


@operator("nn.dropout")
def DropoutGenMaskExt(
    shape: Counts, p: Fraction, seed: Whole, offset: Whole, dtype: FloatDType
) -> Array:
    """The mask of `DropoutExt` for an input of this shape. A bit is 0 with the chance `p`.

    It is a vector of uint8, whose lowest bits come first. `dtype`, the input's, changes nothing.
    """
    kept = stream(seed, offset).random(8 * _mask_bytes(math.prod(shape))) >= p
    return ax.asarray(numpy.packbits(kept, bitorder="little"))


@operator("nn.dropout")
def DropoutDoMaskExt(input: Floats, mask: Tensor, p: Fraction) -> Array:
    """input / (1 - p) where the bit of `mask` is set, and 0 elsewhere."""
    kept = mask_bits("mask", mask)
    check_shape("mask", mask, _mask_bytes(input.size))
    kept = kept[: input.size].reshape(input.shape)
    scale = 1 / (1 - p) if p < 1 else 0.0
    return cast(at_least_single(ax.where(kept, input, ax.zeros_like(input))) * scale, input.dtype)


@operator("vjp")
def DropoutGradExt(input: Floats, mask: Tensor, p: Fraction) -> Array:
    """The gradient of `DropoutExt`, from its mask and the cotangent `input`."""
    return DropoutDoMaskExt(input, mask, p)


@operator("nn.dropout")
def DropoutExt(input: Floats, p: Fraction, seed: Whole, offset: Whole) -> tuple[Array, Array]:
    """Zero each element with the chance `p`, and divide the rest by 1 - p. Also gives the mask."""
    mask = DropoutGenMaskExt(input.shape, p, seed, offset, input.dtype)
    return DropoutDoMaskExt(input, mask, p), mask


@operator("nn.dropout", view_of="input", writes="input", writes_if=lambda x: x.get("inplace"))
def FuncDropoutExt(
    input: Any, p: Fraction, training: bool, inplace: bool, seed: Whole, offset: Whole
) -> Array:
    """`DropoutExt` without its mask, written to `input` if `inplace`.

    The result is `input` itself if `training` is false or `p` is 0.
    """
    x = (target if inplace else tensor)("input", input)
    if not training or p == 0:
        return x
    result = DropoutExt(floats("input", x), p, seed, offset)[0]
    return overwritten(x, result) if inplace else result
