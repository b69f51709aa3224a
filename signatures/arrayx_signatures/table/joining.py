"""Rows that join, split, repeat and pad arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..core.hints import Array, ArrayLike, Axes, DTypeLike, Result, Shape
from ..core.rows import (
    primitive,
    routine,
)


@primitive(aliases=("concat",))
def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays joined along an existing axis."""


@routine()
def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays of one shape joined along a new axis."""


@routine(view_of="x")
def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis."""


@routine()
def vstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """Arrays joined as rows."""


@routine()
def row_stack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """The deprecated name of `vstack`."""


@routine()
def hstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """Arrays joined side by side."""


@routine()
def dstack(tup: Sequence[ArrayLike]) -> Array:
    """Arrays joined along the third axis."""


@routine()
def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """Vectors and matrices joined as columns."""


@routine()
def block(arrays: Any) -> Array:
    """An array assembled from nested lists of blocks."""


@routine()
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy of `arr` with `values` added at the end."""


@routine()
def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy of `arr` with `values` put before the given positions."""


@routine()
def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """A copy of `arr` without the given positions."""


@routine(view_of="ary")
def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of equal parts, or of the parts between given positions."""


@routine(view_of="ary")
def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Like `split`, but the parts need not be equal."""


@routine(view_of="ary")
def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` into groups of columns."""


@routine(view_of="ary")
def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` into groups of rows."""


@routine(view_of="ary")
def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""


@routine()
def tile(A: ArrayLike, reps: ArrayLike) -> Array:
    """The whole array repeated along each axis."""


@routine(method=True)
def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each element repeated in place."""


@routine()
def resize(a: ArrayLike, new_shape: Shape) -> Array:
    """A new array of any size, filled by cycling through `a`."""


@routine()
def roll(a: ArrayLike, shift: ArrayLike, axis: Axes | None = None) -> Array:
    """The elements shifted along axes, wrapping round at the end."""


@routine()
def pad(
    array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any
) -> Array:
    """A copy with a border added, filled as `mode` says."""


@routine(view_of="filt")
def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes | None = None) -> Result:
    """`filt` without its leading or trailing zeros."""
