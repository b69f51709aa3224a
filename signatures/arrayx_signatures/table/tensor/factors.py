"""Rows of `arrayx.linalg` that start from a matrix's factors."""

from __future__ import annotations

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from ..helpers import at_least_single, cast, inexact
from ._rows import linalg_rows


@linalg_rows.composite()
def cholesky_inverse(L: ArrayLike, upper: bool = False) -> Array:
    """The inverse of the matrix that has this Cholesky factor, of which one triangle is read."""
    factor = inexact(L)
    if factor.ndim < 2 or factor.shape[-1] != factor.shape[-2]:
        raise numpy.linalg.LinAlgError(f"cholesky_inverse: L must be square, not {factor.shape}")
    wide = at_least_single(factor)
    identity = ax.broadcast_to(ax.eye(factor.shape[-1], dtype=wide.dtype), factor.shape)
    return cast(ax.linalg.cho_solve((wide, not upper), identity), factor.dtype)
