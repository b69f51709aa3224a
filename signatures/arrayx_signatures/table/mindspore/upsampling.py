"""Resizing by PyTorch's rules, to an `output_size` or by `scales`."""

from __future__ import annotations

import math
from typing import Annotated, Any

import numpy

from ...core.hints import Array
from ...core.windows import Lengths
from ..nn.resizing import resampled
from ._arrays import Rank, Reals
from ._backward import linear_pullback
from ._images import ImageBatch, SignalBatch, VolumeBatch, check_not_empty
from ._options import Counts, Length, Numbers, PositiveCounts
from ._rows import operator
from ._steps import zeros

OutputSize = PositiveCounts | None
Scales = Numbers | None


def _spacing(size: Lengths, output_size: Any, scales: Any) -> tuple[Lengths, list[float]]:
    """The output's lengths, and the distances in the input between its elements."""
    if (output_size is None) == (scales is None):
        raise ValueError("exactly one of output_size and scales must be given")
    if scales is None:
        counts = Length(len(size), repeats=False)("output_size", output_size)
        return counts, [length / count for length, count in zip(size, counts, strict=True)]
    if len(scales) != len(size) or not all(0 < scale < math.inf for scale in scales):
        raise ValueError(f"scales must be {len(size)} positive numbers, not {scales}")
    # MindSpore's scales are float32, which decides the lengths and places that fall on a boundary.
    factors = numpy.array(scales, numpy.float32)
    counts = tuple(map(int, numpy.array(size, numpy.float32) * factors))
    return counts, [1 / factor for factor in factors.tolist()]


def _upsampled(x: Any, output_size: Any, scales: Any, mode: str, corners: Any = None) -> Any:
    check_not_empty("x", x.shape[2:])
    size, steps = _spacing(x.shape[2:], output_size, scales)
    if 0 in size:
        return zeros(x, *x.shape[:2], *size)
    return resampled(x, size, steps, mode, corners)


def _upsampling_gradient(dy: Any, input_size: Lengths, *options: Any) -> Any:
    Length(dy.ndim, repeats=False)("input_size", input_size)
    check_not_empty("input_size", input_size[2:])
    return linear_pullback(lambda x: _upsampled(x, *options), dy, input_size, name="dy")


@operator("nn.interpolate")
def UpsampleNearest1D(
    x: Annotated[Reals, Rank(3)], output_size: OutputSize = None, scales: Scales = None
) -> Array:
    """Resize (batch, channel, length) by repeating or dropping elements."""
    return _upsampled(x, output_size, scales, "nearest")


@operator("vjp")
def UpsampleNearest1DGrad(
    dy: SignalBatch, input_size: Counts, output_size: OutputSize = None, scales: Scales = None
) -> Array:
    """The gradient of `UpsampleNearest1D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "nearest")


@operator("nn.interpolate")
def UpsampleNearest2D(
    x: Annotated[Reals, Rank(4)], output_size: OutputSize = None, scales: Scales = None
) -> Array:
    """Resize (batch, channel, height, width) by repeating or dropping elements."""
    return _upsampled(x, output_size, scales, "nearest")


@operator("vjp")
def UpsampleNearest2DGrad(
    dy: ImageBatch, input_size: Counts, output_size: OutputSize = None, scales: Scales = None
) -> Array:
    """The gradient of `UpsampleNearest2D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "nearest")


@operator("nn.interpolate")
def UpsampleNearest3D(
    x: Annotated[Reals, Rank(5)], output_size: OutputSize = None, scales: Scales = None
) -> Array:
    """Resize (batch, channel, depth, height, width) by repeating or dropping elements."""
    return _upsampled(x, output_size, scales, "nearest")


@operator("vjp")
def UpsampleNearest3DGrad(
    dy: VolumeBatch, input_size: Counts, output_size: OutputSize = None, scales: Scales = None
) -> Array:
    """The gradient of `UpsampleNearest3D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "nearest")


@operator("nn.interpolate")
def UpsampleLinear1D(
    x: SignalBatch,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """Resize (batch, channel, length) by linear interpolation."""
    return _upsampled(x, output_size, scales, "linear", align_corners)


@operator("vjp")
def UpsampleLinear1DGrad(
    dy: SignalBatch,
    input_size: Counts,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """The gradient of `UpsampleLinear1D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "linear", align_corners)


@operator("nn.interpolate")
def UpsampleBilinear2D(
    x: ImageBatch,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """Resize (batch, channel, height, width) by linear interpolation."""
    return _upsampled(x, output_size, scales, "bilinear", align_corners)


@operator("vjp")
def UpsampleBilinear2DGrad(
    dy: ImageBatch,
    input_size: Counts,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """The gradient of `UpsampleBilinear2D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "bilinear", align_corners)


@operator("nn.interpolate")
def UpsampleTrilinear3D(
    x: VolumeBatch,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """Resize (batch, channel, depth, height, width) by linear interpolation."""
    return _upsampled(x, output_size, scales, "trilinear", align_corners)


@operator("vjp")
def UpsampleTrilinear3DGrad(
    dy: VolumeBatch,
    input_size: Counts,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """The gradient of `UpsampleTrilinear3D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "trilinear", align_corners)


@operator("nn.interpolate")
def UpsampleBicubic2D(
    x: ImageBatch,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """Resize (batch, channel, height, width) by cubic convolution, with a coefficient of -0.75."""
    return _upsampled(x, output_size, scales, "bicubic", align_corners)


@operator("vjp")
def UpsampleBicubic2DGrad(
    dy: ImageBatch,
    input_size: Counts,
    output_size: OutputSize = None,
    scales: Scales = None,
    align_corners: bool = False,
) -> Array:
    """The gradient of `UpsampleBicubic2D`. `input_size` is the whole shape of its input."""
    return _upsampling_gradient(dy, input_size, output_size, scales, "bicubic", align_corners)
