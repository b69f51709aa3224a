"""The largest and smallest elements, and where they are. NaN counts as both."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import Reals
from ._options import IndexDType, Ints
from ._reducing import along_axis, reduced_axes, require_elements
from ._rows import operator


def _extreme(function: Any, name: str, x: Any, axis: Any = (), keepdims: bool = False) -> Any:
    axes = reduced_axes("axis", axis, x)
    require_elements(name, x, axes)
    return cast(function(at_least_single(x), axes, keepdims=keepdims), x.dtype)


def _first_index(
    function: Any, name: str, x: Any, axis: int | None, keepdims: bool, x_name: str = "input"
) -> Any:
    """`name` is that of the axis."""
    require_elements(x_name, x, reduced_axes(name, axis, x))
    return function(at_least_single(x), axis if x.ndim else None, keepdims=keepdims)


def _value_and_index(function: Any, name: str, x: Any, axis: int, keepdims: bool) -> Any:
    def chosen(x: Any, axis: int) -> list[Any]:
        index = _first_index(function, name, x, axis, True)
        parts = ax.take_along_axis(x, index, axis), index
        return [part if keepdims else part.squeeze(axis) for part in parts]

    return along_axis(chosen, x, name, axis)


@operator("max")
def Max(input: Reals) -> Array:
    """The largest element. Ties share the gradient equally."""
    return _extreme(ax.max, "input", input)


@operator("max")
def ReduceMax(x: Reals, axis: Ints = (), keep_dims: bool = False) -> Array:
    """The largest elements over some axes, or for () all. Ties share the gradient equally."""
    return _extreme(ax.max, "x", x, axis, keep_dims)


@operator("max argmax")
def MaxDim(input: Reals, dim: int, keepdim: bool = False) -> tuple[Array, Array]:
    """The first largest element along an axis, which gets all the gradient, and its index."""
    return _value_and_index(ax.argmax, "dim", input, dim, keepdim)


@operator("argmax max")
def ArgMaxWithValue(input: Reals, axis: int = 0, keep_dims: bool = False) -> tuple[Array, Array]:
    """`MaxDim`, with the index first and the value second."""
    return _value_and_index(ax.argmax, "axis", input, axis, keep_dims)[::-1]


@operator("argmax")
def ArgMaxExt(input: Reals, dim: int | None = None, keepdim: bool = False) -> Array:
    """The index of the first largest element along an axis, or in the flattened input."""
    return _first_index(ax.argmax, "dim", input, dim, keepdim)


@operator("argmax")
def Argmax(input_x: Reals, axis: int = -1, output_type: IndexDType = "int32") -> Array:
    """The index of the first largest element along an axis."""
    return cast(_first_index(ax.argmax, "axis", input_x, axis, False, "input_x"), output_type)


@operator("min")
def Min(input: Reals) -> Array:
    """The smallest element. Ties share the gradient equally."""
    return _extreme(ax.min, "input", input)


@operator("min")
def ReduceMin(x: Reals, axis: Ints = (), keep_dims: bool = False) -> Array:
    """The smallest elements over some axes, or for () all. Ties share the gradient equally."""
    return _extreme(ax.min, "x", x, axis, keep_dims)


@operator("min argmin")
def MinDim(input: Reals, dim: int, keepdim: bool = False) -> tuple[Array, Array]:
    """The first smallest element along an axis, which gets all the gradient, and its index."""
    return _value_and_index(ax.argmin, "dim", input, dim, keepdim)


@operator("argmin min")
def ArgMinWithValue(input: Reals, axis: int = 0, keep_dims: bool = False) -> tuple[Array, Array]:
    """`MinDim`, with the index first and the value second."""
    return _value_and_index(ax.argmin, "axis", input, axis, keep_dims)[::-1]


@operator("argmin")
def ArgMinExt(input: Reals, dim: int | None = None, keepdim: bool = False) -> Array:
    """The index of the first smallest element along an axis, or in the flattened input."""
    return _first_index(ax.argmin, "dim", input, dim, keepdim)


@operator("argmin")
def Argmin(x: Reals, axis: int = -1, output_type: IndexDType = "int32") -> Array:
    """The index of the first smallest element along an axis."""
    return cast(_first_index(ax.argmin, "axis", x, axis, False, "x"), output_type)
