"""Lengths of vectors, and distances and angles between them."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import ArrayLike, Axes, Out, Result
from ...core.rows import ax
from .._checks import common_shape
from ..helpers import axes_of, cast
from ._floats import all_widened, at_least, widened
from ._rows import rows


def p_norm(x: Any, p: float, axis: Any, keepdims: bool = False) -> Any:
    """The p-norm, with slope zero at the origin."""
    if p == 2:
        return ax.sqrt(ax.sum(ax.square(x), axis, keepdims=keepdims))
    if p == 0:
        return ax.sum(x != 0, axis, keepdims=keepdims).astype(x.dtype)
    if math.isinf(p):
        return (ax.max if p > 0 else ax.min)(abs(x), axis, keepdims=keepdims)
    return ax.sum(abs(x) ** p, axis, keepdims=keepdims) ** (1 / p)


@rows.composite()
def normalize(
    input: ArrayLike, p: float = 2.0, dim: Axes = 1, eps: float = 1e-12, out: Out = None
) -> Result:
    """`input`, divided by its p-norm along `dim` or by `eps`, whichever is larger."""
    x, dtype = widened("normalize", input)
    return cast(x / at_least(p_norm(x, p, axes_of(dim, x.ndim), True), eps), dtype)


@rows.composite()
def cosine_similarity(x1: ArrayLike, x2: ArrayLike, dim: int = 1, eps: float = 1e-8) -> Result:
    """The cosine of the angle between vectors along `dim`, taken to be at least `eps` long."""
    (x, y), dtype = all_widened("cosine_similarity", x1, x2)
    shape = common_shape("cosine_similarity", x1=x, x2=y)
    x, y = (normalize(ax.broadcast_to(z, shape), 2, dim, eps) for z in (x, y))
    return cast(ax.sum(x * y, axes_of(dim, len(shape))), dtype)


@rows.composite()
def pairwise_distance(
    x1: ArrayLike, x2: ArrayLike, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Result:
    """The p-norm of x1 - x2 + eps along the last axis."""
    (x, y), dtype = all_widened("pairwise_distance", x1, x2)
    ndim = len(common_shape("pairwise_distance", x1=x, x2=y))
    return cast(p_norm(x - y + eps, p, axes_of(-1, ndim), keepdim), dtype)


@rows.composite()
def pdist(input: ArrayLike, p: float = 2.0) -> Result:
    """The distances between the rows of a matrix, in the order of the upper triangle."""
    x, dtype = widened("pdist", input)
    if x.ndim != 2 or p < 0:
        raise ValueError(f"pdist needs a matrix and p >= 0, not input of shape {x.shape} and p={p}")
    first, second = numpy.triu_indices(len(x), 1)
    return cast(p_norm(x[first] - x[second], p, -1), dtype)
