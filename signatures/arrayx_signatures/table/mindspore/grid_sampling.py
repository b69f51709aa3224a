"""Reading images and volumes at the points of a grid."""

from __future__ import annotations

from typing import Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import cast
from ..nn.sampling import sampled
from ._backward import masked, pullback
from ._dtypes import promoted
from ._images import ImageBatch, VolumeBatch, check_not_empty
from ._options import OutputMask
from ._rows import operator
from ._steps import check_shape

Interpolation = Literal["bilinear", "nearest"]
Outside = Literal["zeros", "border", "reflection"]


def _rounded(point: Any) -> Any:
    """Halves go away from zero, where `nn.grid_sample` takes them to the even neighbour."""
    whole = ax.trunc(point)
    return whole + ax.trunc(2 * (point - whole))


def _sampled(input_x: Any, grid: Any, mode: str, padding_mode: str, corners: bool) -> Any:
    size = input_x.shape[2:]
    check_not_empty("input_x", size)
    check_shape("grid", grid, len(input_x), *["*"] * len(size), len(size))
    x, points = promoted(input_x, grid)
    if padding_mode == "zeros":  # an infinity is outside like any other, but its weights are NaN
        points = ax.where(ax.isinf(points), 3, points)
    return cast(sampled(x, points, mode, padding_mode, corners, _rounded), input_x.dtype)


def _gradients(grad: Any, input_x: Any, grid: Any, *options: Any) -> Any:
    return pullback(lambda x, at: _sampled(x, at, *options), grad, input_x, grid, name="grad")


@operator("nn.grid_sample")
def GridSampler2D(
    input_x: ImageBatch,
    grid: ImageBatch,
    interpolation_mode: Interpolation = "bilinear",
    padding_mode: Outside = "zeros",
    align_corners: bool = False,
) -> Array:
    """Sample (batch, channel, height, width) at a grid of (batch, *points, 2).

    A point's coordinates run from -1 to 1, and the one along the width comes first. Halfway
    between two elements, "nearest" takes the one farther from element 0.
    """
    return _sampled(input_x, grid, interpolation_mode, padding_mode, align_corners)


@operator("vjp")
def GridSampler2DGrad(
    grad: ImageBatch,
    input_x: ImageBatch,
    grid: ImageBatch,
    interpolation_mode: Interpolation = "bilinear",
    padding_mode: Outside = "zeros",
    align_corners: bool = False,
    output_mask: OutputMask = (1, 1),
) -> tuple[Array, ...]:
    """The gradients of `GridSampler2D`. Those that `output_mask` turns off are zeros."""
    gradients = _gradients(grad, input_x, grid, interpolation_mode, padding_mode, align_corners)
    return masked(gradients, output_mask)


@operator("nn.grid_sample")
def GridSampler3D(
    input_x: VolumeBatch,
    grid: VolumeBatch,
    interpolation_mode: Interpolation = "bilinear",
    padding_mode: Outside = "zeros",
    align_corners: bool = False,
) -> Array:
    """Sample (batch, channel, depth, height, width) at a grid of (batch, *points, 3).

    A point's coordinates run from -1 to 1, and the one along the width comes first. Halfway
    between two elements, "nearest" takes the one farther from element 0.
    """
    return _sampled(input_x, grid, interpolation_mode, padding_mode, align_corners)


@operator("vjp")
def GridSampler3DGrad(
    grad: VolumeBatch,
    input_x: VolumeBatch,
    grid: VolumeBatch,
    interpolation_mode: Interpolation = "bilinear",
    padding_mode: Outside = "zeros",
    align_corners: bool = False,
    output_mask: OutputMask = (1, 1),
) -> tuple[Array, ...]:
    """The gradients of `GridSampler3D`. Those that `output_mask` turns off are zeros."""
    gradients = _gradients(grad, input_x, grid, interpolation_mode, padding_mode, align_corners)
    return masked(gradients, output_mask)
