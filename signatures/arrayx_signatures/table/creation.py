"""Rows that make new arrays."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..core.hints import Array, ArrayLike, DTypeLike, Result, Shape
from ..core.rows import (
    host,
    primitive,
    routine,
)


@routine()
def array(
    object: Any,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: str = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = 0,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """A new array from nested sequences, another array or a buffer."""


@routine(view_of="a")
def asarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """`a` as an array, without a copy where that is possible."""


@routine(view_of="a")
def asanyarray(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str | None = None,
    *,
    device: str | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """Like `asarray`, but NumPy's subclasses pass through."""


@routine(view_of="a")
def ascontiguousarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """`a` in C order, with at least one dimension."""


@routine(view_of="a")
def asfortranarray(a: ArrayLike, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """`a` in Fortran order, with at least one dimension."""


@routine(view_of="a")
def asarray_chkfinite(
    a: ArrayLike, dtype: DTypeLike | None = None, order: str | None = None
) -> Array:
    """Like `asarray`, but refuses NaN and infinity."""


@routine(view_of="a")
def require(
    a: ArrayLike, dtype: DTypeLike | None = None, requirements: Any = None, *, like: Any = None
) -> Array:
    """`a`, copied only if it lacks the dtype or the flags asked for."""


@primitive()
def copy(a: ArrayLike, order: str = "K", subok: bool = False) -> Array:
    """An array with the same elements in memory of its own."""


@primitive(view_of="x")
def astype(
    x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: str | None = None
) -> Array:
    """`x` converted to another dtype."""


@routine()
def empty(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array whose elements are not initialised."""


@routine()
def zeros(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array of zeros."""


@routine()
def ones(
    shape: Shape,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array of ones."""


@routine()
def full(
    shape: Shape,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """An array in which every element is `fill_value`."""


@routine()
def empty_like(
    prototype: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """An uninitialised array with the shape and dtype of another."""


@routine()
def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """Zeros with the shape and dtype of `a`."""


@routine()
def ones_like(
    a: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """Ones with the shape and dtype of `a`."""


@routine()
def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: str = "K",
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: str | None = None,
) -> Array:
    """`fill_value` repeated in the shape and dtype of `a`."""


@routine()
def arange(
    start_or_stop: Any,
    /,
    stop: Any = None,
    step: Any = 1,
    *,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """Values a fixed step apart, from a start up to but not including a stop."""


@routine()
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: str | None = None,
) -> Result:
    """`num` evenly spaced values from `start` to `stop`."""


@routine()
def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """Powers of `base` with evenly spaced exponents."""


@routine()
def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, each a fixed multiple of the last."""


@routine()
def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = float,
    order: str = "C",
    *,
    device: str | None = None,
    like: Any = None,
) -> Array:
    """A matrix with ones on diagonal `k` and zeros elsewhere."""


@routine()
def identity(n: int, dtype: DTypeLike | None = None, *, like: Any = None) -> Array:
    """The square identity matrix."""


@routine()
def tri(
    N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, *, like: Any = None
) -> Array:
    """A matrix with ones on and below diagonal `k`."""


@routine()
def indices(dimensions: Shape, dtype: DTypeLike = int, sparse: bool = False) -> Result:
    """The coordinates of every position in a grid."""


@routine()
def meshgrid(
    *xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy"
) -> tuple[Array, ...]:
    """Coordinate grids from coordinate vectors."""


@host()
def fromfunction(
    function: Callable[..., Any],
    shape: Shape,
    *,
    dtype: DTypeLike = float,
    like: Any = None,
    **kwargs: Any,
) -> Result:
    """What `function` gives for the coordinates of every position."""


@host()
def fromiter(iter: Any, dtype: DTypeLike, count: int = -1, *, like: Any = None) -> Array:
    """A vector of the items of an iterable."""


@host()
def frombuffer(
    buffer: Any,
    dtype: DTypeLike | None = None,
    count: int = -1,
    offset: int = 0,
    *,
    like: Any = None,
) -> Array:
    """A vector that shares the memory of a buffer."""


@host()
def from_dlpack(x: Any, /, *, device: str | None = None, copy: bool | None = None) -> Array:
    """An array that shares the memory of another library's array."""


@routine()
def bartlett(M: int) -> Array:
    """The triangular window of `M` points."""


@routine()
def blackman(M: int) -> Array:
    """The Blackman window of `M` points."""


@routine()
def hamming(M: int) -> Array:
    """The Hamming window of `M` points."""


@routine()
def hanning(M: int) -> Array:
    """The Hann window of `M` points."""


@routine()
def kaiser(M: int, beta: float) -> Array:
    """The Kaiser window of `M` points, with shape parameter `beta`."""
