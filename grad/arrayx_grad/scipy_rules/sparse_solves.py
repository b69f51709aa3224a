"""The derivatives of the solution of `A x = b`, from products with `A` and SciPy's own solves.

`follow_root` applies a constant inverse of `A` to the tracked residual. So the rule needs only the
transpose of that inverse, which the same factors give, and `A` may be anything that multiplies.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
import scipy.sparse.linalg

from arrayx_signatures.core.rows import ax

from ..implicit import follow_root
from .adjoints import Function, LinearMap


def solution(x: Any, inverse: LinearMap, product: Function | None, b: Any) -> Any:
    """SciPy's `x`, with the derivatives that `product(x) = b` gives it. None is for a constant."""
    x = ax.asarray(x, device=b.device)
    if product is None:
        return x + inverse.slope(b.astype(x.dtype, copy=False))
    return follow_root(lambda x: (product(x) - b).astype(x.dtype, copy=False), x, inverse.slope)


def inverse_by(lu: Any) -> LinearMap:
    """The solves of a SuperLU object."""
    return LinearMap(lu.solve, lambda g: lu.solve(g, "H"))


def is_singular(matrix: Any, lu: Any) -> bool:
    """Whether the matrix is singular to working precision, though no pivot is exactly zero.

    One solve estimates Skeel's condition number, which ignores the scale of a row, as that of a
    penalty. The scale of a column inflates it, so a step of refinement must confirm the loss.
    """
    weights = 1.5 + numpy.sin(numpy.arange(matrix.shape[0]) ** 2.0)
    b = (abs(matrix) @ weights).astype(matrix.dtype)
    with numpy.errstate(all="ignore"):
        size = abs(x := lu.solve(b)).max(initial=0)
        is_suspect = size * numpy.finfo(x.dtype).eps > 0.5
        return bool(is_suspect and abs(lu.solve(b - matrix @ x)).max() > 1e-4 * size)


def iterated(name: str, attempts: list[Callable[..., Any]], A: Any, rtol: float, b: Any) -> Any:
    """The solution that a derivative needs, by as many of SciPy's solvers as it takes.

    Each starts from the true residual, since some stop early, and some break down on a cotangent
    with one entry. That has length 1, since their tests for a breakdown are absolute.
    """
    size = abs(b).max(initial=0)
    if size == 0 or not numpy.isfinite(size):
        return b * size
    b = b.astype(numpy.promote_types(b.dtype, float)) / size
    x, residual, length = numpy.zeros_like(b), b, numpy.linalg.norm(b)
    goal, enough = rtol * length, max(rtol, 1e-8) * length  # rounding may bar the goal itself
    for solver in [*attempts, scipy.sparse.linalg.lgmres]:
        with numpy.errstate(all="ignore"):
            better = x + length * solver(A, residual / length, rtol=goal / length)[0]
            if numpy.linalg.norm(left := b - A @ better) < length:
                x, residual, length = better, left, numpy.linalg.norm(left)
        if length <= enough:
            return x * size
    raise RuntimeError(f"scipy.sparse.linalg.{name}: the solve for the derivative did not converge")
