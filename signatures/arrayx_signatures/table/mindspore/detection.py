"""Operators of object detectors: deformable attention, and the overlap of rotated boxes."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

from ...core.hints import Array
from ...core.rows import ax
from .. import nn, tensor  # noqa: F401 - importing declares the rows
from ..helpers import at_least_single, cast
from ._arrays import Floats, Integers, Rank
from ._backward import pullback
from ._rows import operator
from ._steps import check_shape, checked_indices, require_default


@operator("nn.deformable_attention")
def MultiScaleDeformableAttn(
    value: Annotated[Floats, Rank(4)],
    shape: Integers,
    offset: Integers,
    locations: Floats,
    weight: Floats,
) -> Array:
    """Weighted bilinear samples of images at several scales, as (batch, queries, heads * size).

    `value` is (batch, pixels, heads, size). `shape` has each level's height and width, and `offset`
    its first pixel. `weight` is (batch, queries, heads, levels, points), and `locations` has one
    more axis, for x and y, which span an image from 0 to 1.
    """
    batch, pixels, heads, _ = value.shape
    check_shape("shape", shape, "levels", 2)
    check_shape("offset", offset, len(shape))
    check_shape("weight", weight, batch, "queries", heads, len(shape), "points")
    check_shape("locations", locations, *weight.shape, 2)
    ends = checked_indices("offset", offset) + checked_indices("shape", shape).prod(1)
    if (ends > pixels).any() or (shape == 0).any():
        raise ValueError(f"shape and offset must give images within the {pixels} pixels of value")
    return ax.nn.deformable_attention(value, shape, locations, weight, offset)


@operator("vjp")
def MultiScaleDeformableAttnGrad(
    value: Annotated[Floats, Rank(4)],
    shape: Integers,
    offset: Integers,
    locations_trans: Floats,
    weight: Annotated[Floats, Rank(5)],
    grad_output: Floats,
) -> tuple[Array, Array, Array]:
    """The gradients of `MultiScaleDeformableAttn` for `value`, the locations and `weight`.

    Despite its name, `locations_trans` is laid out as `locations` is.
    """

    def forward(images: Any, locations: Any, shares: Any) -> Any:
        return MultiScaleDeformableAttn(images, shape, offset, locations, shares)

    check_shape("locations_trans", locations_trans, *weight.shape, 2)
    return pullback(forward, grad_output, value, locations_trans, weight, name="grad_output")


def _centred(boxes: Any, has_corners: bool) -> Any:
    """Rows of centre, size and radians."""
    rows = at_least_single(boxes).mT
    first, second, angle = rows[..., :2], rows[..., 2:4], rows[..., 4:] * (math.pi / 180)
    if has_corners:
        first, second = (first + second) / 2, second - first
    return ax.concatenate([first, second, angle], -1)


@operator("box_iou_rotated")
def RotatedIou(
    boxes: Floats,
    query_boxes: Floats,
    trans: bool = False,
    mode: Literal[0, 1] = 0,
    is_cross: bool = True,
    v_threshold: float = 0.0,
    e_threshold: float = 0.0,
) -> Array:
    """The overlap of each of `boxes`, (batch, 5, n), with each of `query_boxes`, as (batch, n, k).

    A box is a column of x, y, width, height and degrees, or with `trans`, of two corners before the
    rotation and degrees. `mode` 0 divides by the area of the union, and 1 by that of the first box.

    Inferred: without `is_cross`, each box meets only the one in the same column. MindSpore keeps
    the shape, so those overlaps are on the diagonal, and the rest is zeros.
    """
    why = "the overlap is computed without tolerances"
    require_default("v_threshold", v_threshold, 0.0, why)
    require_default("e_threshold", e_threshold, 0.0, why)
    check_shape("boxes", boxes, "batch", 5, "n")
    batch, _, n = boxes.shape
    check_shape("query_boxes", query_boxes, batch, 5, "k" if is_cross else n)
    pair = _centred(boxes, trans), _centred(query_boxes, trans)
    overlaps = ax.box_iou_rotated(*pair, "iof" if mode else "iou", aligned=not is_cross)
    if not is_cross:
        overlaps = ax.where(ax.eye(n, dtype=bool, device=boxes.device), overlaps[..., None], 0)
    return cast(overlaps, boxes.dtype)
