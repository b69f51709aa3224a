"""Rows that read, write and compute indices."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

from ..core.hints import Array, ArrayLike, Axes, Result, Shape
from ..core.rows import (
    primitive,
    routine,
)


@primitive(view_of="a", reference=operator.getitem, public=False)
def getitem(a: Array, key: Any, /) -> Result:
    """`a[key]`: a view for a basic key, and a copy for arrays of integers or masks."""


@primitive(writes="a", reference=operator.setitem, public=False)
def setitem(a: Array, key: Any, value: ArrayLike, /) -> None:
    """`a[key] = value`."""


@routine(method=True)
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    mode: str = "raise",
) -> Result:
    """The elements at `indices` along an axis."""


@routine()
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """For each slice along an axis, the elements at that slice's own indices."""


@routine(method=True)
def choose(
    a: ArrayLike, choices: ArrayLike, out: Array | None = None, mode: str = "raise"
) -> Result:
    """At each position, the element of the choice that `a` numbers."""


@routine()
def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None
) -> Array:
    """The slices along an axis for which `condition` holds."""


@routine()
def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """A vector of the elements for which `condition` holds."""


@routine()
def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """At each position, the choice of the first condition that holds."""


@primitive()
def where(
    condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /
) -> Result:
    """`x` where `condition` holds, else `y`; alone, the indices where it holds."""


@routine()
def piecewise(
    x: ArrayLike, condlist: Sequence[ArrayLike], funclist: Any, *args: Any, **kw: Any
) -> Array:
    """`x` with a different function applied where each condition holds."""


@routine(writes="dst")
def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: bool = True) -> None:
    """Copy `src` into `dst`, broadcasting it."""


@routine(writes="a", method=True)
def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Set the elements at flat indices."""


@routine(writes="arr")
def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int) -> None:
    """For each slice along an axis, set the elements at its own indices."""


@routine(writes="a")
def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Set the masked elements from the same flat positions of `values`."""


@routine(writes="arr")
def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Set the masked elements to successive items of `vals`."""


@routine(writes="a")
def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Set the main diagonal."""


@routine(view_of="v")
def diag(v: ArrayLike, k: int = 0) -> Array:
    """A matrix's diagonal, or the matrix with a vector on its diagonal."""


@routine()
def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The matrix with the flattened input on a diagonal."""


@routine()
def tril(m: ArrayLike, k: int = 0) -> Array:
    """A copy with zeros above diagonal `k`."""


@routine()
def triu(m: ArrayLike, k: int = 0) -> Array:
    """A copy with zeros below diagonal `k`."""


@primitive(method=True)
def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """The indices of the non-zero elements, one array for each axis."""


@routine()
def flatnonzero(a: ArrayLike) -> Array:
    """The flat indices of the non-zero elements."""


@routine()
def argwhere(a: ArrayLike) -> Array:
    """The indices of the non-zero elements, one row for each."""


@routine()
def ix_(*args: Any) -> tuple[Array, ...]:
    """Index arrays that select the cross product of several sequences."""


@routine()
def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The indices of the main diagonal, given its length."""


@routine()
def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """The indices of the main diagonal of `arr`."""


@routine()
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices of a lower triangle, given its size."""


@routine()
def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """The indices of the lower triangle of `arr`."""


@routine()
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices of an upper triangle, given its size."""


@routine()
def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """The indices of the upper triangle of `arr`."""


@routine()
def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Array, Array]:
    """The indices that a function such as `triu` keeps of a square."""


@routine()
def ravel_multi_index(
    multi_index: Any, dims: Shape, mode: str = "raise", order: str = "C"
) -> Result:
    """Flat indices from coordinates."""


@routine()
def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Any, ...]:
    """Coordinates from flat indices."""


@routine()
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """The results of a function on each vector along an axis."""


@routine()
def apply_over_axes(func: Callable[..., Any], a: ArrayLike, axes: Axes) -> Array:
    """The result of reducing over each of several axes in turn."""
