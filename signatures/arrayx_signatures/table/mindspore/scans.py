"""Running sums, products and extremes along an axis."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import along, cast
from ..tensor import ranking
from ._arrays import Reals, Tensor
from ._options import DType
from ._reducing import accumulated, along_axis
from ._rows import operator
from ._steps import axis_in


def _scan(function: Any, x: Any, axis: int, exclusive: bool, reverse: bool) -> Any:
    """`function` is `cumulative_sum` or `cumulative_prod`."""
    if x.ndim == 0:
        return _scan(function, x.reshape(1), axis, exclusive, reverse).reshape(())
    terms = ax.flip(x, axis) if reverse else x
    totals = accumulated(function, terms, axis, include_initial=exclusive)
    totals = totals[along(axis, slice(x.shape[axis]))]
    return ax.flip(totals, axis) if reverse else totals


@operator("cumsum")
def CumSum(input: Tensor, axis: int, exclusive: bool = False, reverse: bool = False) -> Array:
    """Running sums, in the input's dtype. With `exclusive`, each leaves out its own element."""
    return _scan(ax.cumulative_sum, input, axis_in("axis", axis, input.ndim), exclusive, reverse)


@operator("cumprod")
def CumProd(x: Tensor, axis: int, exclusive: bool = False, reverse: bool = False) -> Array:
    """Running products, in the dtype of `x`. With `exclusive`, each leaves out its own element."""
    return _scan(ax.cumulative_prod, x, axis_in("axis", axis, x.ndim), exclusive, reverse)


@operator("cumsum")
def CumsumExt(input: Tensor, dim: int, dtype: DType | None = None) -> Array:
    """Running sums. By default they have the input's dtype, except that booleans give int64."""
    terms = cast(input, dtype or ("int64" if input.dtype == bool else None))
    return CumSum(terms, axis_in("dim", dim, input.ndim))


@operator("cummax")
def Cummax(input: Reals, axis: int) -> tuple[Array, Array]:
    """The largest element so far, and the latest index at which it occurred."""
    return along_axis(ranking.cummax, input, "axis", axis)


@operator("cummin")
def CumminExt(input: Reals, dim: int) -> tuple[Array, Array]:
    """The smallest element so far, and the latest index at which it occurred."""
    return along_axis(ranking.cummin, input, "dim", dim)
