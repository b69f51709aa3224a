"""Rows that sort, search, and treat arrays as sets."""

from __future__ import annotations

from collections.abc import Sequence

from ..core.hints import Array, ArrayLike, Result
from ..core.rows import (
    primitive,
    routine,
)


@primitive()
def sort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
) -> Array:
    """A sorted copy."""


@primitive(method=True)
def argsort(
    a: ArrayLike,
    axis: int | None = -1,
    kind: str | None = None,
    order: str | Sequence[str] | None = None,
    *,
    stable: bool | None = None,
) -> Array:
    """The indices that put `a` in order."""


@routine()
def sort_complex(a: ArrayLike) -> Array:
    """A complex copy, sorted by real and then imaginary part."""


@routine()
def lexsort(keys: ArrayLike, axis: int = -1) -> Result:
    """The indices that sort by several keys, the last of them first."""


@routine()
def partition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
) -> Array:
    """A copy with the `kth` element in its sorted place, and smaller ones before it."""


@routine(method=True)
def argpartition(
    a: ArrayLike,
    kth: ArrayLike,
    axis: int | None = -1,
    kind: str = "introselect",
    order: str | Sequence[str] | None = None,
) -> Array:
    """The indices that partition `a`."""


@primitive(method=True)
def searchsorted(
    a: ArrayLike, v: ArrayLike, side: str = "left", sorter: ArrayLike | None = None
) -> Result:
    """Where values would go to keep a sorted vector in order."""


@routine()
def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Result:
    """The distinct elements, and on request their indices and counts."""


@routine()
def unique_values(x: ArrayLike) -> Array:
    """The distinct elements."""


@routine()
def unique_counts(x: ArrayLike) -> Result:
    """The distinct elements, and how often each occurs."""


@routine()
def unique_inverse(x: ArrayLike) -> Result:
    """The distinct elements, and the indices that rebuild `x` from them."""


@routine()
def unique_all(x: ArrayLike) -> Result:
    """The distinct elements, their first indices, the inverse indices and the counts."""


@routine()
def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element is among `test_elements`."""


@routine()
def intersect1d(
    ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False
) -> Result:
    """The sorted values that are in both arrays."""


@routine()
def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The sorted values that are in either array."""


@routine()
def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The values of the first array that are not in the second."""


@routine()
def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The sorted values that are in exactly one array."""
