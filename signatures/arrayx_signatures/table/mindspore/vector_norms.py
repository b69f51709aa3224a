"""Lengths of vectors, and distances between them. Where one is zero, so is its gradient."""

from __future__ import annotations

import math
from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, squared_magnitude
from ..tensor import distances
from ._arrays import Floats, Inexact, Rank, Tensor
from ._backward import summed_to
from ._dtypes import category, floating, promoted
from ._options import DType, Ints, Within
from ._reducing import power, reduced_axes, require_elements
from ._rows import operator
from ._steps import check_shape, common_shape

Points = Annotated[Floats, Rank(least=2)]


def _norm(name: str, x: Any, p: float, dim: Any, keepdim: bool, dtype: Any = None) -> Any:
    if dtype is not None and category(dtype) < max(2, category(x.dtype)):
        raise TypeError(f"dtype must be able to hold the norm's terms of {x.dtype}, not {dtype}")
    x, axes = floating(cast(x, dtype)), reduced_axes("dim", dim, x)
    wide = at_least_single(x)
    if p < 0:
        require_elements(name, x, axes)
    if p == 0:
        norm = ax.sum(x != 0, axes, keepdims=keepdim)
    elif p == math.inf:
        norm = ax.max(abs(wide), axes, keepdims=keepdim, initial=0)
    elif p == -math.inf:
        norm = ax.min(abs(wide), axes, keepdims=keepdim)
    else:
        powers = squared_magnitude(wide) if p == 2 else power(abs(wide), p)
        norm = power(ax.sum(powers, axes, keepdims=keepdim), 1 / p)
    return cast(norm, x.real.dtype)


@operator("linalg.vector_norm")
def LinalgVectorNorm(
    x: Tensor,
    ord: float = 2,
    dim: Ints | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> Array:
    """The norm of order `ord` over some axes, or all, after a cast to `dtype`."""
    return _norm("x", x, ord, dim, keepdim, dtype)


@operator("linalg.vector_norm")
def Norm(
    input: Tensor,
    p: float = 2.0,
    dim: Ints | None = None,
    keepdim: bool = False,
    dtype: DType | None = None,
) -> Array:
    """The vector norm of order `p` over some axes, or all, after a cast to `dtype`."""
    return _norm("input", input, p, dim, keepdim, dtype)


@operator("linalg.vector_norm")
def LpNormV2(
    input: Inexact,
    p: float = 2,
    dim: Ints | None = None,
    keepdim: bool = False,
    epsilon: float = 1e-12,
) -> Array:
    """The vector norm of order `p`, or `epsilon` if that is larger.

    Inferred: `epsilon` is a floor, as MindSpore documents for its older LpNorm.
    """
    norm = _norm("input", input, p, dim, keepdim)
    return ax.where(norm < epsilon, norm.dtype.type(epsilon), norm)


def _point_sets(**sets: Any) -> tuple[Any, Any, Any]:
    """Both sets in a dtype that is fit to add up in, and the dtype of the result."""
    a, b = promoted(*sets.values())
    check_shape([*sets][1], b, "...", "n", a.shape[-1])
    common_shape(2, **sets)
    return at_least_single(a), at_least_single(b), a.dtype


def _gaps(a: Any, b: Any) -> Any:
    return a[..., :, None, :] - b[..., None, :, :]


@operator("cdist")
def Cdist(x1: Points, x2: Points, p: Annotated[float, Within(0)] = 2.0) -> Array:
    """The `p`-norm distance from each row of `x1` to each row of `x2`.

    For an infinite `p`, coordinates that tie each get the whole gradient.
    """
    a, b, dtype = _point_sets(x1=x1, x2=x2)
    if p < math.inf:
        return cast(distances.cdist(a, b, p, "donot_use_mm_for_euclid_dist"), dtype)
    gaps = abs(_gaps(a, b))
    widest = ax.snapshot(gaps).max(-1, initial=0)
    tied = ax.where((gaps == widest[..., None]) & ax.isfinite(gaps), gaps, 0)
    return cast(widest + (tied - ax.snapshot(tied)).sum(-1), dtype)


@operator("vjp")
def CdistGrad(
    grad: Floats,
    input_x: Points,
    input_y: Points,
    cdist: Floats,
    p: Annotated[float, Within(0)] = 2.0,
) -> Array:
    """The gradient of `Cdist` for `input_x`, given the distances."""
    a, b, dtype = _point_sets(input_x=input_x, input_y=input_y)
    gaps = _gaps(a, b)
    check_shape("grad", grad, *gaps.shape[:-1])
    check_shape("cdist", cdist, *gaps.shape[:-1])
    weights, lengths = (cast(x, a.dtype)[..., None] for x in (grad, cdist))
    if p == 0:
        slopes = ax.zeros_like(gaps)
    elif p == 1:
        slopes = ax.sign(gaps)
    elif p == math.inf:
        # The distances were rounded to the inputs' dtype.
        slopes = ax.where(cast(abs(gaps), dtype) == lengths, ax.sign(gaps), 0)
    else:
        is_flat = (gaps == 0) | (lengths == 0)
        ratios = ax.where(is_flat, 1, abs(gaps)) / ax.where(is_flat, 1, lengths)
        slopes = ax.where(is_flat, 0, ax.sign(gaps) * ratios ** (p - 1))
    return cast(summed_to(a.shape, (weights * slopes).sum(-2)), dtype)
