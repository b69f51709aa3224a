"""Rounding to int8, alone or fused with the layer before it."""

from __future__ import annotations

from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._annotations import REQUIRED
from ._arrays import Features, Floats, Reals
from ._options import DType, Fraction
from ._quantized import affine, plus
from ._rows import operator
from ._steps import check_broadcasts, check_shape
from .rms_norms import AddRmsNorm, RmsNorm

_ROUNDINGS = {"ROUND": "nearest", "TRUNC": "trunc", "FLOOR": "floor", "CEIL": "ceil"}


def _small_integer(name: str, dtype: Any) -> Any:
    if dtype.kind not in "iu" or dtype.itemsize > 2:
        raise TypeError(f"{name} must be an integer dtype of 8 or 16 bits, not {dtype}")
    return dtype


@operator("nn.quantize")
def QuantV2(
    x: Floats,
    scale: Floats,
    offset: Reals,
    sqrt_mode: bool = False,
    rounding_mode: Literal["ROUND", "TRUNC", "FLOOR", "CEIL"] = "ROUND",
    dst_type: Annotated[DType, _small_integer] = "int8",
) -> Array:
    """`x * scale + offset`, rounded and held to the range of `dst_type`.

    `sqrt_mode` multiplies by `scale` twice, and "ROUND" takes ties to even.
    """
    wide = at_least_single(x)
    levels = affine(affine(wide, scale, None) if sqrt_mode else wide, scale, offset)
    return ax.nn.quantize(levels, 1, rounding=_ROUNDINGS[rounding_mode], dtype=dst_type)


def _dynamic(x: Any, name: str, smooth: Any) -> tuple[Array, Array]:
    if not x.shape[-1]:
        raise ValueError("the last axis is empty, so has no scale")
    if smooth is not None:
        check_shape(name, smooth, x.shape[-1])
    return ax.nn.dynamic_quantize(x, smooth)


@operator("nn.dynamic_quantize")
def DynamicQuantExt(x: Features, smooth_scales: Floats | None = None) -> tuple[Array, Array]:
    """`x * smooth_scales` as int8, and each row's scale, which takes its largest value to 127."""
    return _dynamic(x, "smooth_scales", smooth_scales)


@operator("nn.swiglu nn.dynamic_quantize")
def SwiGLUDynamicQuant(x: Features, smooth_scale: Floats | None = None) -> tuple[Array, Array]:
    """`DynamicQuantExt` of `Swiglu` along the last axis."""
    if x.shape[-1] % 2:
        raise ValueError(f"x must have an even last axis, not the shape {x.shape}")
    return _dynamic(ax.nn.swiglu(at_least_single(x)), "smooth_scale", smooth_scale)


def _static(y: Any, scale: Any, offset: Any) -> Array:
    check_broadcasts("scale", scale, y.shape)
    check_broadcasts("offset", offset, y.shape)
    return ax.nn.quantize(y, scale, offset)


@operator("nn.rms_norm nn.quantize")
def RmsNormQuant(
    x: Features,
    gamma: Features,
    beta: Floats | None = None,
    scale: Floats = REQUIRED,
    offset: Reals = REQUIRED,
    epsilon: Fraction = 1e-06,
) -> Array:
    """`(RmsNorm(x, gamma) + beta) / scale + offset`, as int8. Unlike `QuantV2`, it divides."""
    y, _ = RmsNorm(at_least_single(x), gamma, epsilon)
    return _static(plus(y, "beta", beta), scale, offset)


@operator("nn.add_rms_norm nn.quantize")
def AddRmsNormQuantV2(
    x1: Features,
    x2: Floats,
    gamma: Features,
    scale: Floats,
    offset: Reals,
    epsilon: Fraction = 1e-05,
) -> tuple[Array, Array, Array]:
    """`RmsNorm(x1 + x2, gamma) / scale + offset` as int8, zeros of its shape, and the sum.

    The zeros stand for an output that MindSpore leaves unwritten.

    Inferred: it divides by `scale`, as `RmsNormQuant` and CANN's `AddRmsNormQuant` do.
    """
    y, _, total = AddRmsNorm(at_least_single(x1), x2, gamma, epsilon)
    levels = _static(y, scale, offset)
    return levels, ax.zeros_like(levels), cast(total, x1.dtype)


@operator("nn.add_rms_norm nn.dynamic_quantize")
def AddRmsNormDynamicQuant(
    x1: Features,
    x2: Floats,
    gamma: Features,
    smooth_scale1: Floats | None,
    smooth_scale2: Floats | None = None,
    epsilon: Fraction = 1e-05,
) -> tuple[Array, Array, Array, Array, Array]:
    """`DynamicQuantExt` of `RmsNorm(x1 + x2, gamma)`, once for each smoothing.

    Returns the two arrays of int8, the sum, and the two scales. Without `smooth_scale2`, the second
    of each pair is zeros.
    """
    y, _, total = AddRmsNorm(at_least_single(x1), x2, gamma, epsilon)
    first = _dynamic(y, "smooth_scale1", smooth_scale1)
    if smooth_scale2 is None:
        second = ax.zeros_like(first[0]), ax.zeros_like(first[1])
    else:
        second = _dynamic(y, "smooth_scale2", smooth_scale2)
    return first[0], second[0], cast(total, x1.dtype), first[1], second[1]
