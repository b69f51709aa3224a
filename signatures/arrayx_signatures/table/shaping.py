"""Rows that change the shape of an array, or the order of its axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ..core._native import layout_of, view_of
from ..core.hints import Array, ArrayLike, Axes, Result, Shape
from ..core.rows import Family, Namespace, ax, composite, primitive


@composite(fuses=True, view_of="a")
def reshape(a: ArrayLike, /, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    """The elements of `a` in another shape; a view where the strides allow."""
    array = ax.asarray(a)
    order = _meaning_of(order, array)
    if not copy:
        try:
            return view_of(array, layout_of(array).reshape(shape, order=order, copy=False))  # type: ignore[call-overload]
        except ValueError:
            if copy is False:
                raise
    dense = ax.copy(array, order)
    return view_of(dense, layout_of(dense).reshape(shape, order=order))  # type: ignore[call-overload]


@composite(fuses=True, view_of="a", method=True)
def ravel(a: ArrayLike, order: str = "C") -> Array:
    """The elements of `a` as a contiguous vector."""
    array = ax.asarray(a)
    if (order := _meaning_of(order, array)) == "K":
        by_stride = sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis]))
        array, order = array.transpose(by_stride), "C"
    return ax.reshape(ax.asarray(array, order=order), -1, order=order)


@primitive(Family.VIEW, view_of="a", aliases=("permute_dims",))
def transpose(a: ArrayLike, axes: Axes | None = None) -> Array:
    """A view with the axes reordered; reversed by default."""


@primitive(Family.VIEW, view_of="x")
def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes exchanged."""


@primitive(Family.VIEW, view_of="a", method=True)
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""


@primitive(Family.VIEW, view_of="a")
def moveaxis(a: ArrayLike, source: Axes, destination: Axes) -> Array:
    """A view with some axes moved to new positions."""


@primitive(Family.VIEW, view_of="a")
def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """A view with one axis moved to just before `start`."""


@primitive(Family.VIEW, view_of="a", method=True)
def squeeze(a: ArrayLike, axis: Axes | None = None) -> Array:
    """A view without axes of length 1."""


@primitive(Family.VIEW, view_of="a")
def expand_dims(a: ArrayLike, axis: Axes) -> Array:
    """A view with new axes of length 1."""


@composite(fuses=True, view_of="arys")
def atleast_1d(*arys: ArrayLike) -> Result:
    """Each argument as an array with at least one axis."""
    return _each(numpy.atleast_1d, arys)


@composite(fuses=True, view_of="arys")
def atleast_2d(*arys: ArrayLike) -> Result:
    """Each argument as an array with at least two axes."""
    return _each(numpy.atleast_2d, arys)


@composite(fuses=True, view_of="arys")
def atleast_3d(*arys: ArrayLike) -> Result:
    """Each argument as an array with at least three axes."""
    return _each(numpy.atleast_3d, arys)


@primitive(Family.VIEW, view_of="array")
def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """A read-only view that repeats `array` to fill `shape`."""


@composite(fuses=True, view_of="args")
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Array, ...]:
    """Views of the arguments, broadcast to one shape."""
    arrays = [ax.asarray(value) for value in args]
    shape = numpy.broadcast_shapes(*[array.shape for array in arrays])
    return tuple(
        array if array.shape == shape else ax.broadcast_to(array, shape) for array in arrays
    )


@primitive(Family.VIEW, view_of="m")
def flip(m: ArrayLike, axis: Axes | None = None) -> Array:
    """A view with the elements reversed along some axes, or all."""


@primitive(Family.VIEW, view_of="m")
def fliplr(m: ArrayLike) -> Array:
    """A view with the columns reversed."""


@primitive(Family.VIEW, view_of="m")
def flipud(m: ArrayLike) -> Array:
    """A view with the rows reversed."""


@primitive(Family.VIEW, view_of="m")
def rot90(m: ArrayLike, k: int = 1, axes: Axes = (0, 1)) -> Array:
    """A view turned by `k` quarter turns in the plane of two axes."""


@primitive(Family.VIEW, view_of="a", method=True)
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal, which becomes the last axis."""


@primitive(Family.VIEW, view_of="val")
def real(val: ArrayLike) -> Result:
    """The real part."""


@primitive(Family.VIEW, view_of="val")
def imag(val: ArrayLike) -> Result:
    """The imaginary part."""


def _meaning_of(order: str | None, array: Array) -> str:
    """NumPy takes None for "C", and either case."""
    letter = "C" if order is None else str.upper(order)
    return letter if letter != "A" else "F" if array.flags.fnc else "C"


def _each(function: Callable[[Any], Any], values: Sequence[Any]) -> Any:
    arrays = [ax.asarray(value) for value in values]
    layouts = [function(layout_of(array)) for array in arrays]
    views = tuple(
        array if layout.ndim == array.ndim else view_of(array, layout)
        for array, layout in zip(arrays, layouts, strict=True)
    )
    return views[0] if len(views) == 1 else views


stride_tricks = Namespace("lib.stride_tricks.", numpy.lib.stride_tricks)


@stride_tricks.primitive(Family.VIEW, view_of="x")
def sliding_window_view(
    x: ArrayLike,
    window_shape: Shape,
    axis: Axes | None = None,
    *,
    subok: bool = False,
    writeable: bool = False,
) -> Array:
    """A view of every window of a given shape."""


@stride_tricks.primitive(Family.VIEW, view_of="x")
def as_strided(
    x: ArrayLike,
    shape: Shape | None = None,
    strides: Shape | None = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Array:
    """A view with any shape and strides, which nothing checks unless asked."""
