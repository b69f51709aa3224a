"""Rows that measure or move between points."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike, Result
from ...core.rows import ax
from ...core.specs import is_narrow
from .._checks import check_choice, common_shape
from ..helpers import at_least_single, cast, inexact, scalar_if_0d, weak
from ._rows import rows

_COMPUTE_MODES = (
    "use_mm_for_euclid_dist_if_necessary",
    "use_mm_for_euclid_dist",
    "donot_use_mm_for_euclid_dist",
)


@rows.composite(fuses=True)
def lerp(input: ArrayLike, end: ArrayLike, weight: ArrayLike) -> Result:
    """The point a fraction `weight` of the way from `input` to `end`, exact at both of them."""
    start, stop, fraction = inexact(input), weak(end), weak(weight)
    common_shape("lerp", input=start, end=stop, weight=fraction)
    arrays = [x for x in (start, stop, fraction) if hasattr(x, "dtype")]
    is_half = is_narrow(start.dtype) and all(x.dtype == start.dtype for x in arrays)
    near, stop, fraction = (
        at_least_single(x) if hasattr(x, "dtype") else x for x in (start, stop, fraction)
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
    a, b, dtype = real_pair("cdist", x1, x2)
    if min(a.ndim, b.ndim) < 2 or a.shape[-1] != b.shape[-1]:
        raise ValueError(
            f"cdist: x1 {a.shape} and x2 {b.shape} must be matrices with equally many columns"
        )
    common_shape("cdist", 2, x1=a, x2=b)
    if not p >= 0:
        raise ValueError(f"cdist: p must not be negative, but is {p}")
    check_choice("cdist", "compute_mode", compute_mode, _COMPUTE_MODES)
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


def real_pair(name: str, first: ArrayLike, second: ArrayLike) -> tuple[Any, Any, Any]:
    """Both in one dtype that is fit to accumulate in, and the dtype of the result."""
    a, b = inexact(first), inexact(second)
    dtype = numpy.result_type(a.dtype, b.dtype)
    if dtype.kind == "c":
        raise TypeError(f"{name} takes real coordinates, not {dtype}")
    return at_least_single(cast(a, dtype)), at_least_single(cast(b, dtype)), dtype


def _power(x: Any, exponent: float) -> Any:
    """Zero, with no slope, where `x` is not positive."""
    return x if exponent == 1 else ax.where(x <= 0, 0, ax.where(x <= 0, 1, x) ** exponent)
