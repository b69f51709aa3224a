"""Whether all or any elements are other than zero, and how many are."""

from __future__ import annotations

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import cast
from ._arrays import Tensor
from ._options import Ints
from ._reducing import reduced_axes
from ._rows import operator


@operator("all")
def ReduceAll(input: Tensor, axis: Ints | None = None, keep_dims: bool = False) -> Array:
    """Whether no element is zero."""
    return ax.all(input, reduced_axes("axis", axis, input), keepdims=keep_dims)


@operator("any")
def ReduceAny(x: Tensor, axis: Ints = (), keep_dims: bool = False) -> Array:
    """Whether some element is not zero. `axis=()` means every axis, and uint8 gives uint8."""
    found = ax.any(x, reduced_axes("axis", axis, x), keepdims=keep_dims)
    return cast(found, x.dtype if x.dtype == numpy.uint8 else None)


@operator("any")
def Any(input: Tensor) -> Array:
    """Whether some element is not zero. The result for uint8 is uint8."""
    return ReduceAny(input)


@operator("any")
def AnyExt(input: Tensor, dim: int, keepdim: bool = False) -> Array:
    """Whether some element along an axis is not zero. The result for uint8 is uint8."""
    return ReduceAny(input, reduced_axes("dim", dim, input), keepdim)


@operator("count_nonzero")
def CountNonZero(input: Tensor, dim: Ints | None = None) -> Array:
    """How many elements are not zero."""
    return ax.sum(input != 0, reduced_axes("dim", dim, input), numpy.int64)
