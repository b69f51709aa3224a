"""The overlap of rotated rectangles."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice, common_shape
from ..helpers import cast
from ._rows import rows
from .distances import real_pair


@rows.composite()
def box_iou_rotated(
    boxes1: ArrayLike, boxes2: ArrayLike, mode: str = "iou", aligned: bool = False
) -> Array:
    """The overlap of each rotated rectangle of `boxes1` with each of `boxes2`.

    A box is a row of its centre's x and y, its width and height, and its angle in radians from the
    x axis towards the y axis. The shared area is divided by that of the union for "iou", and by the
    first box's for "iof". With `aligned`, each box meets only the one in the same row.
    """
    a, b, dtype = real_pair("box_iou_rotated", boxes1, boxes2)
    if any(x.ndim < 2 or x.shape[-1] != 5 for x in (a, b)):
        raise ValueError(
            f"box_iou_rotated: boxes1 {a.shape} and boxes2 {b.shape} must have shape (..., N, 5)"
        )
    check_choice("box_iou_rotated", "mode", mode, ("iou", "iof"))
    common_shape("box_iou_rotated", 1 if aligned else 2, boxes1=a, boxes2=b)
    if not aligned:
        a, b = a[..., :, None, :], b[..., None, :, :]
    shared = _shared_area(a, b)
    first, second = abs(a[..., 2] * a[..., 3]), abs(b[..., 2] * b[..., 3])
    whole = first if mode == "iof" else first + second - shared
    return cast(ax.where(whole == 0, 0, shared / ax.where(whole == 0, 1, whole)), dtype)


def _shared_area(a: Any, b: Any) -> Any:
    """Moving each point of `a`'s outline to the nearest point of `b` outlines their intersection.

    In `b`'s own frame that is a clip of each coordinate, and it bends an edge only where the edge
    crosses the line of one of `b`'s sides. Touching and parallel edges need no special care.
    """
    (x, y, width, height, angle), (x0, y0, width0, height0, angle0) = (
        [box[..., k, None, None] for k in range(5)] for box in (a, b)
    )
    signs = ax.asarray([[1, -1, -1, 1, 1], [1, 1, -1, -1, 1]], a.dtype)[..., None]
    centre = _turned(x - x0, y - y0, -angle0)
    spokes = _turned(signs[0] * width / 2, signs[1] * height / 2, angle - angle0)
    edges, crossings = [], []
    for middle, spoke, length in zip(centre, spokes, (width0, height0), strict=True):
        corners, limit = middle + spoke, abs(length) / 2
        start, step = corners[..., :-1, :], ax.diff(corners, axis=-2)
        edges.append((start, step, limit))
        crossings += [(side - start) / ax.where(step == 0, 1, step) for side in (-limit, limit)]
    ends = [ax.zeros_like(crossings[0]), ax.ones_like(crossings[0])]
    bends = ax.sort(ax.concatenate([ax.clip(ax.concatenate(crossings, -1), 0, 1), *ends], -1))
    xs, ys = (ax.clip(start + bends * step, -limit, limit) for start, step, limit in edges)
    return abs(((xs[..., 1:] + xs[..., :-1]) * ax.diff(ys)).sum((-2, -1))) / 2


def _turned(x: Any, y: Any, angle: Any) -> tuple[Any, Any]:
    cos, sin = ax.cos(angle), ax.sin(angle)
    return x * cos - y * sin, x * sin + y * cos
