"""Steps that reductions, scans and sorts share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._steps import axis_in, distinct_axes


def reduced_axes(name: str, axes: Any, x: Any) -> tuple[int, ...]:
    """The axes to reduce. None and () both stand for all of them."""
    places = distinct_axes(name, (axes,) if type(axes) is int else axes or (), x.ndim)
    return places if places and x.ndim else tuple(range(x.ndim))


def require_elements(name: str, x: Any, axes: tuple[int, ...]) -> None:
    if any(x.shape[axis] == 0 for axis in axes):
        raise ValueError(f"{name} of shape {x.shape} has no elements along the axes {axes}")


def summand(x: Any, dtype: Any) -> Any:
    """`x` in `dtype`. By default booleans, uint8 and signed integers become int64."""
    if dtype is None and (x.dtype.kind in "bi" or x.dtype == numpy.uint8):
        dtype = numpy.int64
    return cast(x, dtype)


def accumulated(function: Callable[..., Any], x: Any, axes: Any, **options: Any) -> Any:
    """A sum or product of the dtype of `x`. Narrow floats are rounded once, at the end."""
    wide = at_least_single(x)
    return cast(function(wide, axis=axes, dtype=wide.dtype, **options), x.dtype)


def along_axis(function: Callable[[Any, int], Any], x: Any, name: str, axis: int) -> Any:
    """The results of `function(x, axis)`, where a 0-d array counts as a vector of one element."""
    place = axis_in(name, axis, x.ndim)
    if x.ndim:
        return tuple(function(x, place))
    return tuple(part.reshape(()) for part in function(x.reshape(1), 0))


def power(x: Any, exponent: float) -> Any:
    """A power of magnitudes, with no slope at zero."""
    if exponent == 1:
        return x
    is_zero = x == 0
    return ax.where(is_zero, 0 if exponent > 0 else numpy.inf, ax.where(is_zero, 1, x) ** exponent)
