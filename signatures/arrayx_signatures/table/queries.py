"""Rows that ask about shapes, dtypes and memory, or print. They accept any array."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.hints import ArrayLike, Axes, DTypeLike
from ..core.rows import Reads, host


@host(reads=Reads.LAYOUT)
def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""


@host(reads=Reads.LAYOUT)
def ndim(a: ArrayLike) -> int:
    """The number of axes."""


@host(reads=Reads.LAYOUT)
def size(a: ArrayLike, axis: Axes | None = None) -> int:
    """The number of elements, in all or along some axes."""


@host(reads=Reads.LAYOUT)
def isfortran(a: ArrayLike) -> bool:
    """Whether the array is contiguous in Fortran order and not in C order."""


@host(reads=Reads.LAYOUT)
def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the dtype is complex."""


@host(reads=Reads.LAYOUT)
def isrealobj(x: ArrayLike) -> bool:
    """Whether the dtype is not complex."""


@host(reads=Reads.LAYOUT)
def isscalar(element: Any) -> bool:
    """Whether `element` is a number or a string, and not an array."""


@host(reads=Reads.LAYOUT)
def iterable(y: Any) -> bool:
    """Whether `y` can be iterated over."""


@host(reads=Reads.LAYOUT)
def result_type(*arrays_and_dtypes: Any) -> numpy.dtype[Any]:
    """The dtype that the arguments promote to."""


@host(reads=Reads.LAYOUT)
def common_type(*arrays: Any) -> type:
    """The floating scalar type that can hold all the arrays."""


@host(reads=Reads.LAYOUT)
def can_cast(from_: Any, to: DTypeLike, casting: str = "safe") -> bool:
    """Whether a casting rule allows converting one dtype to another."""


@host(reads=Reads.TEXT)
def min_scalar_type(a: ArrayLike, /) -> numpy.dtype[Any]:
    """The smallest dtype that holds a scalar."""


@host(reads=Reads.ADDRESSES)
def shares_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = -1) -> bool:
    """Whether two arrays have an element in common."""


@host(reads=Reads.ADDRESSES)
def may_share_memory(a: ArrayLike, b: ArrayLike, /, max_work: int = 0) -> bool:
    """Whether the memory of two arrays overlaps, by a quick test that may say yes wrongly."""


@host(reads=Reads.TEXT)
def array2string(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    *,
    formatter: Any = None,
    threshold: int | None = None,
    edgeitems: int | None = None,
    sign: str | None = None,
    floatmode: str | None = None,
    suffix: str = "",
    legacy: Any = None,
) -> str:
    """The elements as text, with control over every detail."""


@host(reads=Reads.TEXT, writes="max_line_width")  # NumPy subtracts from it in place
def array_repr(
    arr: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """The text that `repr` gives."""


@host(reads=Reads.TEXT)
def array_str(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """The text that `str` gives."""
