"""The Resize operators, which follow TensorFlow's and ONNX's rules and not PyTorch's.

A *rule* takes its options, then the old and the new length of an axis. It gives old positions and
their weights, by tap and new element. It rounds to float32 where MindSpore does, because that
decides the points that fall on a boundary.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.layout import with_length
from ...core.rows import ax
from ...core.windows import Lengths
from ..helpers import along, at_least_single, cast
from ..nn.resizing import cubic_weights
from ._arrays import Ordered, Rank
from ._images import ImageBatch, SignalBatch, check_not_empty
from ._options import Length, Numbers, PositiveCounts
from ._rows import operator
from ._steps import check_shape, zeros

Rule = Callable[..., tuple[Any, Any]]
Coordinates = Literal["align_corners", "half_pixel"]
Pixels = Annotated[Ordered, Rank(4)]
Size = Annotated[PositiveCounts, Length(2, repeats=False)]
Width = Annotated[PositiveCounts, Length(1)]

_CUBIC_STEPS = 1024
"""The bicubic kernel reads its weights from a table with this many entries to a pixel."""


def _scaled(old: int, new: int, corners: bool, centers: bool) -> Any:
    """Where the new elements lie. With `centers`, old element i reaches from i to i + 1."""
    if corners and centers:
        raise ValueError("half_pixel_centers must be False if align_corners is True")
    step = (old - 1) / (new - 1) if corners and new > 1 else old / new
    return (numpy.arange(new, dtype=numpy.float32) + 0.5 * centers) * numpy.float32(step)


def _nearest(corners: bool, centers: bool, old: int, new: int) -> tuple[Any, None]:
    points = _scaled(old, new, corners, centers).astype(float) + 0.5 * corners
    return numpy.minimum(points.astype(numpy.int64), old - 1), None


def _between(points: Any, old: int) -> tuple[Any, Any]:
    points = points.clip(0, old - 1).astype(float)
    taps = numpy.array([numpy.floor(points), numpy.ceil(points)], numpy.int64)
    return taps, numpy.array([1 - points % 1, points % 1])


def _bilinear(corners: bool, centers: bool, old: int, new: int) -> tuple[Any, Any]:
    return _between(_scaled(old, new, corners, centers) - 0.5 * centers, old)


def _linear(mode: Coordinates, scale: float | None, old: int, new: int) -> tuple[Any, Any]:
    if new == 1 or mode == "align_corners":
        return _between(numpy.linspace(0, old - 1, new), old)
    centres = numpy.arange(new) + 0.5
    return _between((centres / scale if scale else centres * old / new) - 0.5, old)


def _bicubic(corners: bool, centers: bool, old: int, new: int) -> tuple[Any, Any]:
    points = _scaled(old, new, corners, centers) - 0.5 * centers
    below = numpy.floor(points)
    fraction = numpy.rint((points - below) * _CUBIC_STEPS).astype(float) / _CUBIC_STEPS
    taps = below.astype(numpy.int64) + numpy.arange(-1, 3)[:, None]
    weights = numpy.array(cubic_weights(fraction, -0.5 if centers else -0.75))
    if centers:
        weights *= (taps >= 0) & (taps < old)
        weights /= weights.sum(0)
    return taps.clip(0, old - 1), weights


def _weighted(x: Any, weights: Any, later_axes: int) -> Any:
    return x * weights.reshape(*weights.shape, *[1] * later_axes).astype(x.dtype)


def _resized(name: str, image: Any, size: Lengths, rule: Rule, *options: Any) -> Any:
    """`image`, with `size` for the lengths of its last axes."""
    check_not_empty(name, image.shape[2:])
    x = at_least_single(image)
    for axis, new in enumerate(size, x.ndim - len(size)):
        taps, weights = rule(*options, x.shape[axis], new)
        x = x[along(axis, taps)]
        if weights is not None:
            x = _weighted(x, weights, image.ndim - 1 - axis).sum(axis)
    return ax.ascontiguousarray(x, image.dtype)


def _spread(grads: Any, size: Lengths, rule: Rule, *options: Any) -> Any:
    """The transpose of `_resized`, left in its wider dtype. Unlike `vjp`, it takes integers."""
    check_not_empty("grads", grads.shape[2:])
    x = at_least_single(grads)
    for axis, old in enumerate(size, 2):
        taps, weights = rule(*options, old, x.shape[axis])
        sums = zeros(x, *with_length(x.shape, axis, old))
        if weights is not None:
            x = _weighted(ax.expand_dims(x, axis), weights, grads.ndim - 1 - axis)
        ax.add.at(sums, along(axis, taps), x)
        x = sums
    return x


def _resizing_gradient(name: str, grads: Any, image: Any, rule: Rule, *options: Any) -> Any:
    check_not_empty(name, image.shape[2:])
    check_shape("grads", grads, *image.shape[:2], *["*"] * (image.ndim - 2))
    return cast(_spread(grads, image.shape[2:], rule, *options), image.dtype)


@operator("nn.interpolate")
def ResizeNearestNeighbor(
    input_x: Pixels, size: Size, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """Resize (batch, channel, height, width) by repeating or dropping elements."""
    return _resized("input_x", input_x, size, _nearest, align_corners, half_pixel_centers)


@operator("vjp")
def ResizeNearestNeighborGrad(
    grads: Pixels, size: Size, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """The gradient of `ResizeNearestNeighbor`. `size` is the height and width of its input."""
    return cast(_spread(grads, size, _nearest, align_corners, half_pixel_centers), grads.dtype)


@operator("nn.interpolate")
def ResizeNearestNeighborV2(
    image: Pixels, size: Size, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """Resize (batch, channel, height, width) by repeating or dropping elements."""
    return _resized("image", image, size, _nearest, align_corners, half_pixel_centers)


@operator("vjp")
def ResizeNearestNeighborV2Grad(
    grads: Pixels, size: Size, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """The gradient of `ResizeNearestNeighborV2`. `size` is the height and width of its input."""
    return ResizeNearestNeighborGrad(grads, size, align_corners, half_pixel_centers)


@operator("nn.interpolate")
def ResizeBilinearV2(
    image: ImageBatch, size: Size, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """Resize (batch, channel, height, width) by linear interpolation.

    With neither option, new element i lies at i * old / new, unlike in `UpsampleBilinear2D`.
    """
    return _resized("image", image, size, _bilinear, align_corners, half_pixel_centers)


@operator("vjp")
def ResizeBilinearGrad(
    grads: ImageBatch,
    image: ImageBatch,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Array:
    """The gradient of `ResizeBilinearV2`."""
    return _resizing_gradient("image", grads, image, _bilinear, align_corners, half_pixel_centers)


@operator("nn.interpolate")
def ResizeBicubic(
    image: ImageBatch, size: Size, align_corners: bool = False, half_pixel_centers: bool = False
) -> Array:
    """Resize (batch, channel, height, width) by cubic convolution.

    Points are rounded to 1/1024 of a pixel. The coefficient is -0.75 and the edge is repeated, but
    with `half_pixel_centers` it is -0.5, and only elements inside the image share the weight.
    """
    return _resized("image", image, size, _bicubic, align_corners, half_pixel_centers)


@operator("vjp")
def ResizeBicubicGrad(
    grads: ImageBatch,
    image: ImageBatch,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> Array:
    """The gradient of `ResizeBicubic`."""
    return _resizing_gradient("image", grads, image, _bicubic, align_corners, half_pixel_centers)


@operator("nn.interpolate")
def ResizeLinear1D(
    x: SignalBatch, size: Width, coordinate_transformation_mode: Coordinates = "align_corners"
) -> Array:
    """Resize (batch, channel, width) by linear interpolation. A size of 1 keeps element 0."""
    return _resized("x", x, size, _linear, coordinate_transformation_mode, None)


@operator("vjp")
def ResizeLinear1DGrad(
    grads: SignalBatch,
    x: SignalBatch,
    coordinate_transformation_mode: Coordinates = "align_corners",
) -> Array:
    """The gradient of `ResizeLinear1D`."""
    return _resizing_gradient("x", grads, x, _linear, coordinate_transformation_mode, None)


@operator("nn.interpolate")
def ResizeD(
    x: ImageBatch,
    sizes: Width,
    scales: Annotated[Numbers, Length(1)],
    coordinate_transformation_mode: Coordinates = "align_corners",
) -> Array:
    """`ResizeLinear1D` of (batch, channel, 1, width), the form that it takes on Ascend.

    Inferred: under "half_pixel" the new elements are 1 / `scales` apart. Under "align_corners",
    `sizes` alone decides that.
    """
    check_shape("x", x, "batch", "channel", 1, "width")
    if not 0 < scales[0] < math.inf:
        raise ValueError(f"scales must be positive, not {scales}")
    return _resized("x", x, sizes, _linear, coordinate_transformation_mode, scales[0])
