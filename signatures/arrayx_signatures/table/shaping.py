"""Rows that change the shape of an array, or the order of its axes."""

from __future__ import annotations

from typing import Any

from ..core.hints import Array, ArrayLike, Axes, Result, Shape
from ..core.rows import (
    Family,
    primitive,
    routine,
)


@primitive(view_of="a")
def reshape(a: ArrayLike, /, shape: Shape, order: str = "C", *, copy: bool | None = None) -> Array:
    """The elements of `a` in another shape; a view where the strides allow."""


@routine(view_of="a", method=True)
def ravel(a: ArrayLike, order: str = "C") -> Array:
    """The elements of `a` as a contiguous vector."""


@primitive(Family.VIEW, view_of="a", aliases=("permute_dims",))
def transpose(a: ArrayLike, axes: Axes | None = None) -> Array:
    """A view with the axes reordered; reversed by default."""


@routine(view_of="x")
def matrix_transpose(x: ArrayLike, /) -> Array:
    """A view with the last two axes exchanged."""


@routine(view_of="a", method=True)
def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged."""


@routine(view_of="a")
def moveaxis(a: ArrayLike, source: Axes, destination: Axes) -> Array:
    """A view with some axes moved to new positions."""


@routine(view_of="a")
def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """A view with one axis moved to just before `start`."""


@routine(view_of="a", method=True)
def squeeze(a: ArrayLike, axis: Axes | None = None) -> Array:
    """A view without axes of length 1."""


@routine(view_of="a")
def expand_dims(a: ArrayLike, axis: Axes) -> Array:
    """A view with new axes of length 1."""


@routine(view_of="arys")
def atleast_1d(*arys: ArrayLike) -> Result:
    """Each argument as an array with at least one axis."""


@routine(view_of="arys")
def atleast_2d(*arys: ArrayLike) -> Result:
    """Each argument as an array with at least two axes."""


@routine(view_of="arys")
def atleast_3d(*arys: ArrayLike) -> Result:
    """Each argument as an array with at least three axes."""


@primitive(Family.VIEW, view_of="array")
def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """A read-only view that repeats `array` to fill `shape`."""


@routine(view_of="args")
def broadcast_arrays(*args: Any, subok: bool = False) -> tuple[Array, ...]:
    """Views of the arguments, broadcast to one shape."""


@routine(view_of="m")
def flip(m: ArrayLike, axis: Axes | None = None) -> Array:
    """A view with the elements reversed along some axes, or all."""


@routine(view_of="m")
def fliplr(m: ArrayLike) -> Array:
    """A view with the columns reversed."""


@routine(view_of="m")
def flipud(m: ArrayLike) -> Array:
    """A view with the rows reversed."""


@routine(view_of="m")
def rot90(m: ArrayLike, k: int = 1, axes: Axes = (0, 1)) -> Array:
    """A view turned by `k` quarter turns in the plane of two axes."""


@primitive(Family.VIEW, view_of="a", method=True)
def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of a diagonal, which becomes the last axis."""


@routine(view_of="val")
def real(val: ArrayLike) -> Result:
    """The real part."""


@routine(view_of="val")
def imag(val: ArrayLike) -> Result:
    """The imaginary part."""
