"""Vector and matrix norms."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import NO_VALUE
from ..core.rows import ax
from ._scaling import with_rescaled_slope
from .helpers import squared_magnitude


def vector_norms(x: Any, axes: tuple[int, ...], order: Any, keepdims: bool) -> Any:
    if isinstance(order, str):
        raise ValueError(f"Invalid norm order '{order}' for vectors")
    if order is None or order == 2:
        return with_rescaled_slope(
            lambda x, _: ax.sqrt(ax.sum(squared_magnitude(x), axes, keepdims=keepdims)), x, axes
        )
    if order == 0:
        return ax.sum(x != 0, axes, x.real.dtype, keepdims=keepdims)
    if order == numpy.inf:
        return ax.max(abs(x), axes, keepdims=keepdims, initial=NO_VALUE if x.size else 0)
    if order == -numpy.inf:
        return ax.min(abs(x), axes, keepdims=keepdims)
    return with_rescaled_slope(
        lambda x, _: ax.sum(abs(x) ** order, axes, keepdims=keepdims) ** (1 / order), x, axes, order
    )


def matrix_norms(x: Any, order: Any) -> Any:
    if order in (None, "fro", "f"):
        return vector_norms(x, (x.ndim - 2, x.ndim - 1), 2, False)
    if order == "nuc":
        return ax.linalg.svdvals(x).sum(-1)
    if order in (2, -2):
        candidates = ax.linalg.svdvals(x)
    elif order in (1, -1, numpy.inf, -numpy.inf):
        candidates = abs(x).sum(-2 if abs(order) == 1 else -1)
    else:
        raise ValueError("Invalid norm order for matrices.")
    return (
        candidates.max(-1, initial=NO_VALUE if x.size else 0) if order > 0 else candidates.min(-1)
    )
