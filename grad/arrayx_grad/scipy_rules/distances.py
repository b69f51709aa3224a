"""Squared distances between two sets of points, without an array of all their differences."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import scipy.spatial.distance

from arrayx_signatures.core._native import is_special
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.primitives import scale

from ..custom import custom_vjp
from .constants import plain

_BLOCK = 1 << 16
"""How many differences to hold at once, unless one coordinate has more."""


def _gaps(a: Any, b: Any) -> Iterator[Any]:
    """A few coordinates at a time. Matrix products would be faster, but cancel for close points."""
    count = max(1, _BLOCK // max(1, len(a) * len(b)))
    a, b = a.T.copy(), b.T.copy()
    for k in range(0, max(1, len(a)), count):
        yield a[k : k + count, :, None] - b[k : k + count, None]


@custom_vjp
def squared_distances(a: Any, b: Any) -> Any:
    if is_special(a) or is_special(b):  # a batch, or on a device
        return sum((gaps * gaps).sum(0) for gaps in _gaps(a, b))
    return ax.asarray(scipy.spatial.distance.cdist(plain(a), plain(b), "sqeuclidean"))


def _pull(points: tuple[Any, Any], g: Any) -> tuple[Any, Any]:
    """A gap of zero outweighs the infinite slope of a square root that the caller takes."""
    terms = (scale(gaps, g) for gaps in _gaps(*points))
    for_a, for_b = zip(*[(each.sum(2), each.sum(1)) for each in terms], strict=True)
    return 2 * ax.concatenate(for_a).T, -2 * ax.concatenate(for_b).T


squared_distances.defvjp(lambda a, b: (squared_distances(a, b), (a, b)), _pull)
