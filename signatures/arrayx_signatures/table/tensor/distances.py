"""Rows that measure or move between points and shapes."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike, Result
from ...core.rows import ax
from .._common import cast, inexact, scalar_if_0d, weak
from ._rows import rows, widened

_COMPUTE_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)


@rows.composite(fuses=True)
def lerp(input: ArrayLike, end: ArrayLike, weight: ArrayLike) -> Result:
    """The point a fraction `weight` of the way from `input` to `end`, exact at both of them."""
    start, stop, fraction = inexact(input), weak(end), weak(weight)
    _check_broadcast("lerp", 0, input=start, end=stop, weight=fraction)
    arrays = [x for x in (start, stop, fraction) if hasattr(x, "dtype")]
    is_half = widened(start) is not start and all(x.dtype == start.dtype for x in arrays)
    near, stop, fraction = (
        widened(x) if hasattr(x, "dtype") else x for x in (start, stop, fraction)
    )
    span = stop - near
    result = ax.where(abs(fraction) < 0.5, near + fraction * span, stop - (1 - fraction) * span)
    return scalar_if_0d(cast(result, start.dtype if is_half else None))


@rows.composite(fuses=True)
def cdist(
    x1: ArrayLike,
    x2: ArrayLike,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Array:
    """The `p`-norm distance from each row of `x1` to each row of `x2`.

    With more than 25 rows, Euclidean distances come from a matrix product, which loses digits for
    close points. `compute_mode="donot_use_mm_for_euclid_dist"` takes the differences instead.
    """
    a, b, dtype = _real_pair("cdist", x1, x2)
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        raise ValueError(
            f"cdist: x1 {a.shape} and x2 {b.shape} must be matrices with equally many columns"
        )
    _check_broadcast("cdist", 2, x1=a, x2=b)
    if not p >= 0:
        raise ValueError(f"cdist: p must not be negative, but is {p}")
    if compute_mode not in _COMPUTE_MODES:
        raise ValueError(f"cdist: compute_mode must be in {_COMPUTE_MODES}, not {compute_mode!r}")
    is_large = max(a.shape[-2], b.shape[-2]) > 25
    if p == 2 and compute_mode in _COMPUTE_MODES[0 if is_large else 1 : 2]:
        squares = (a * a).sum(-1)[..., :, None] + (b * b).sum(-1)[..., None, :] - 2 * (a @ b.mT)
        return cast(_power(squares, 0.5), dtype)
    gaps = a[..., :, None, :] - b[..., None, :, :]
    if p == 0:
        distances = ax.sign(abs(gaps)).sum(-1)
    elif p == math.inf:
        distances = abs(gaps).max(-1, initial=0)
    else:
        powers = gaps * gaps if p == 2 else _power(abs(gaps), float(p))
        distances = _power(powers.sum(-1), 1 / float(p))
    return cast(distances, dtype)


@rows.composite()
def box_iou_rotated(
    boxes1: ArrayLike, boxes2: ArrayLike, mode: str = "iou", aligned: bool = False
) -> Array:
    """The overlap of each rotated rectangle of `boxes1` with each of `boxes2`.

    A box is a row of its centre's x and y, its width and height, and its angle in radians from the
    x axis towards the y axis. The shared area is divided by that of the union for "iou", and by the
    first box's for "iof". With `aligned`, each box meets only the one in the same row.
    """
    a, b, dtype = _real_pair("box_iou_rotated", boxes1, boxes2)
    if any(x.ndim < 2 or x.shape[-1] != 5 for x in (a, b)):
        raise ValueError(
            f"box_iou_rotated: boxes1 {a.shape} and boxes2 {b.shape} must have shape (..., N, 5)"
        )
    if mode not in ("iou", "iof"):
        raise ValueError(f"box_iou_rotated: mode must be 'iou' or 'iof', not {mode!r}")
    _check_broadcast("box_iou_rotated", 1 if aligned else 2, boxes1=a, boxes2=b)
    if not aligned:
        a, b = a[..., :, None, :], b[..., None, :, :]
    shared = _shared_area(a, b)
    first, second = abs(a[..., 2] * a[..., 3]), abs(b[..., 2] * b[..., 3])
    whole = first if mode == "iof" else first + second - shared
    return cast(ax.where(whole == 0, 0, shared / ax.where(whole == 0, 1, whole)), dtype)


def _real_pair(name: str, first: ArrayLike, second: ArrayLike) -> tuple[Any, Any, Any]:
    """Both in one dtype that is fit to accumulate in, and the dtype of the result."""
    a, b = inexact(first), inexact(second)
    dtype = numpy.result_type(a.dtype, b.dtype)
    if dtype.kind == "c":
        raise TypeError(f"{name} takes real coordinates, not {dtype}")
    return widened(cast(a, dtype)), widened(cast(b, dtype)), dtype


def _check_broadcast(name: str, own_axes: int, **operands: Any) -> None:
    shapes = {argument: getattr(x, "shape", ()) for argument, x in operands.items()}
    try:
        numpy.broadcast_shapes(*[shape[: len(shape) - own_axes] for shape in shapes.values()])
    except ValueError:
        listed = ", ".join(f"{argument} {shape}" for argument, shape in shapes.items())
        raise ValueError(f"{name}: these shapes do not broadcast: {listed}") from None


def _power(x: Any, exponent: float) -> Any:
    """Zero, with no slope, where `x` is not positive."""
    return x if exponent == 1 else ax.where(x <= 0, 0, ax.where(x <= 0, 1, x) ** exponent)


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
