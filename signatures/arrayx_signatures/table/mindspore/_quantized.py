"""Scales, offsets and rounding, as Ascend's quantised kernels take them."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.rows import ax
from .. import nn  # noqa: F401 - importing declares the rows
from ..helpers import at_least_single, cast
from ._arrays import Rank, Reals, floats
from ._dtypes import FLOAT32, category
from ._steps import check_broadcasts, check_shape, common_shape

INT8 = numpy.dtype(numpy.int8)
FLOAT16 = numpy.dtype(numpy.float16)


def int8_or_floats(name: str, x: Any) -> Any:
    """Ascend reads wider integers as packed int4, so they have no plain meaning."""
    if x.dtype != INT8 and category(x.dtype) != 2:
        raise TypeError(f"{name} must hold int8 or floating-point numbers, not {x.dtype}")
    return x


MaybeQuantized = Annotated[Reals, int8_or_floats, Rank(least=2)]


def rounded(x: Any, dtype: numpy.dtype[Any]) -> Any:
    """`x` in `dtype`. For integers, it is rounded to even and held to their range."""
    return ax.nn.quantize(x, 1, dtype=dtype) if category(dtype) < 2 else cast(x, dtype)


def affine(x: Any, scale: Any, offset: Any, prefix: str = "") -> Any:
    """`x * scale + offset` in the dtype of `x`. `prefix` starts the names of the two arguments."""
    check_broadcasts(f"{prefix}scale", scale, x.shape)
    return plus(x * cast(scale, x.dtype), f"{prefix}offset", offset)


def plus(x: Any, name: str, term: Any) -> Any:
    """`x + term` in the shape and dtype of `x`, where None adds nothing."""
    if term is None:
        return x
    check_broadcasts(name, term, x.shape)
    return x + cast(term, x.dtype)


def unpacked(name: str, scale: Any) -> tuple[Any, Any]:
    """A floating scale and an offset, or None, from a scale that may be 64-bit integers.

    Those hold a float32 in their low half, and a signed offset of 9 bits from bit 37 up.
    """
    if category(scale.dtype) == 2:
        return at_least_single(scale), None
    if category(scale.dtype) != 1 or scale.dtype.itemsize != 8:
        raise TypeError(f"{name} must hold floats, or 64-bit integers, not {scale.dtype}")
    words = cast(scale, numpy.int64)
    return ax.asarray(words.astype(numpy.int32)).view(FLOAT32), words << 18 >> 55


def dequantized(weight: Any, scale: Any, offset: Any, suffix: str = "", rows: int = 0) -> Any:
    """`(weight + offset) * scale`, for weights of shape (..., k, n).

    `scale` is (..., n), or (..., blocks, n) for blocks of `rows` rows, which by default are equal.
    """
    names = f"antiquant_scale{suffix}", f"antiquant_offset{suffix}"
    if scale is None:
        if offset is not None:
            raise ValueError(f"{names[1]} needs {names[0]}")
        return weight
    steps = at_least_single(floats(names[0], scale))
    if offset is not None:
        check_shape(names[1], offset, *scale.shape)
    zero = ax.zeros_like(steps) if offset is None else -cast(offset, steps.dtype)
    *batch, k, n = weight.shape
    if steps.ndim < weight.ndim:
        check_broadcasts(names[0], steps, (*batch, n))
        steps, zero = (ax.atleast_1d(part)[..., None, :] for part in (steps, zero))
    if not rows and steps.shape[-2] == 1:
        check_broadcasts(names[0], steps, weight.shape)
        return ax.nn.dequantize(weight, steps, zero)
    rows = rows or max(k // max(steps.shape[-2], 1), 1)
    check_shape(names[0], steps, *batch, -(-k // rows), n)
    return ax.nn.dequantize(weight, steps, zero, block_shape=(rows, 1))


def product_shape(**pair: Any) -> tuple[int, ...]:
    (_, a), (name, b) = pair.items()
    check_shape(name, b, "...", a.shape[-1], "n")
    return (*common_shape(2, **pair), a.shape[-2], b.shape[-1])


def scaled_product(x1: Any, x2: Any, scale: Any, offset: Any, bias: Any, **tokens: Any) -> Any:
    """The product times `scale` and the one scale in `tokens`, plus `offset`, as wide floats.

    An integer `bias` is added before the scaling, and a floating one after.
    """
    shape = product_shape(x1=x1, x2=x2)
    ((name, token_scale),) = tokens.items()
    steps, packed_offset = unpacked("scale", scale)
    given = {"scale": (steps, shape), "bias": (bias, shape), name: (token_scale, shape[:-1])}
    for argument, (array, target) in given.items():
        if array is not None:
            check_broadcasts(argument, array, target)
    result = ax.nn.quantized_matmul(x1, x2, steps, input_scale=token_scale, bias=bias)
    return plus(plus(result, "scale", packed_offset), "offset", offset)
