"""Multi-scale deformable attention."""

from __future__ import annotations

import itertools

import numpy

from ....core.hints import ArrayLike, Result
from ....core.rows import ax
from ..._checks import check_shape
from ...helpers import at_least_single, cast
from .._rows import rows
from ._arguments import floating, host_integers, matching


@rows.composite()
def deformable_attention(
    value: ArrayLike,
    shapes: ArrayLike,
    locations: ArrayLike,
    weights: ArrayLike,
    starts: ArrayLike | None = None,
) -> Result:
    """Weighted bilinear samples of images at several scales, as (batch, queries, heads * size).

    `value` is (batch, pixels, heads, size), and holds the levels row by row, from their `starts`
    or else one after another. `shapes` has the height and width of each. `weights` is (batch,
    queries, heads, levels, points), and `locations` has one more axis, for x and y. An image spans
    0 to 1, and is zero outside.
    """
    op = "deformable_attention"
    value = floating(op, "value", value)
    check_shape(op, "value", value, "batch", "pixels", "heads", "size")
    batch, pixels, heads, size = value.shape
    sides = host_integers(op, "shapes", shapes, 1)
    check_shape(op, "shapes", sides, "levels", 2)
    areas = sides.prod(1)
    firsts = areas.cumsum() - areas if starts is None else host_integers(op, "starts", starts)
    check_shape(op, "starts", firsts, len(sides))
    if (firsts + areas > pixels).any() or (starts is None and areas.sum() != pixels):
        raise ValueError(f"{op}: shapes {sides.tolist()} do not fit value, of {value.shape}")
    images = at_least_single(value)
    points, shares = matching(locations, images), matching(weights, images)
    check_shape(op, "locations", points, batch, "queries", heads, len(sides), "points", 2)
    check_shape(op, "weights", shares, *points.shape[:-1])

    heights, widths = (matching(side[:, None], images) for side in sides.T)
    x, y = points[..., 0] * widths - 0.5, points[..., 1] * heights - 0.5
    left, top = ax.floor(x), ax.floor(y)
    examples = numpy.arange(batch).reshape(-1, 1, 1, 1, 1)
    total = ax.zeros((), images.dtype, device=images.device)
    for (row, down), (column, across) in itertools.product(
        [(top, 1 - (y - top)), (top + 1, y - top)], [(left, 1 - (x - left)), (left + 1, x - left)]
    ):
        inside = (row >= 0) & (row < heights) & (column >= 0) & (column < widths)
        row, column = (ax.where(inside, part, 0).astype(numpy.intp) for part in (row, column))
        pixel = row * sides[:, 1:] + column + firsts[:, None]
        samples = images[examples, pixel, numpy.arange(heads)[:, None, None]]
        samples = ax.where(inside[..., None], samples, 0)
        total = total + (samples * (shares * down * across)[..., None]).sum((3, 4))
    return cast(total.reshape(batch, points.shape[1], heads * size), value.dtype)
