"""Rows that read and write files and text, and work with dates."""

from __future__ import annotations

from typing import Any

from ..core.hints import Array, ArrayLike, DTypeLike, File, Result
from ..core.interop.archives import open_arrays
from ..core.rows import (
    host,
)


@host(reference=open_arrays)
def load(
    file: File,
    mmap_mode: str | None = None,
    allow_pickle: bool = False,
    fix_imports: bool = True,
    encoding: str = "ASCII",
    *,
    max_header_size: int = 10000,
) -> Any:
    """The array in a .npy file, or a mapping of those in a .npz file."""


@host()
def save(file: File, arr: ArrayLike, allow_pickle: bool = True) -> None:
    """Write one array as a .npy file."""


@host()
def savez(file: File, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Write several arrays as a .npz file."""


@host()
def savez_compressed(file: File, *args: Any, allow_pickle: bool = True, **kwds: Any) -> None:
    """Write several arrays as a compressed .npz file."""


@host()
def loadtxt(
    fname: File,
    dtype: DTypeLike = float,
    comments: Any = "#",
    delimiter: Any = None,
    converters: Any = None,
    skiprows: int = 0,
    usecols: Any = None,
    unpack: bool = False,
    ndmin: int = 0,
    encoding: str | None = None,
    max_rows: int | None = None,
    *,
    quotechar: Any = None,
    like: Any = None,
) -> Result:
    """An array from a table of text with no missing values."""


@host()
def genfromtxt(
    fname: File,
    dtype: DTypeLike = float,
    comments: Any = "#",
    delimiter: Any = None,
    skip_header: int = 0,
    skip_footer: int = 0,
    converters: Any = None,
    missing_values: Any = None,
    filling_values: Any = None,
    usecols: Any = None,
    names: Any = None,
    excludelist: Any = None,
    deletechars: Any = " !#$%&'()*+,-./:;<=>?@[\\]^{|}~",
    replace_space: Any = "_",
    autostrip: bool = False,
    case_sensitive: bool = True,
    defaultfmt: Any = "f%i",
    unpack: bool | None = None,
    usemask: bool = False,
    loose: bool = True,
    invalid_raise: bool = True,
    max_rows: int | None = None,
    encoding: str | None = None,
    *,
    ndmin: int = 0,
    like: Any = None,
) -> Result:
    """An array from a table of text that may have missing values."""


@host()
def savetxt(
    fname: File,
    X: ArrayLike,
    fmt: Any = "%.18e",
    delimiter: Any = " ",
    newline: str = "\n",
    header: str = "",
    footer: str = "",
    comments: Any = "# ",
    encoding: str | None = None,
) -> None:
    """Write a vector or matrix as a table of text."""


@host()
def fromfile(
    file: File,
    dtype: DTypeLike | None = None,
    count: int = -1,
    sep: str = "",
    offset: int = 0,
    *,
    like: Any = None,
) -> Array:
    """A vector from a file of raw bytes, or of separated numbers."""


@host()
def fromstring(
    string: str | bytes, dtype: DTypeLike = float, count: int = -1, *, sep: str, like: Any = None
) -> Array:
    """A vector from a string of separated numbers."""


@host()
def fromregex(file: File, regexp: Any, dtype: DTypeLike, encoding: str | None = None) -> Array:
    """A structured array of the groups that a pattern matches in a file."""


@host()
def datetime_as_string(
    arr: ArrayLike, unit: Any = None, timezone: Any = "naive", casting: str = "same_kind"
) -> Result:
    """Dates and times as ISO 8601 text."""


@host()
def is_busday(
    dates: ArrayLike,
    weekmask: Any = "1111100",
    holidays: ArrayLike | None = None,
    busdaycal: Any = None,
    out: Array | None = None,
) -> Result:
    """Whether each date is a working day."""


@host()
def busday_offset(
    dates: ArrayLike,
    offsets: ArrayLike,
    roll: str = "raise",
    weekmask: Any = "1111100",
    holidays: ArrayLike | None = None,
    busdaycal: Any = None,
    out: Array | None = None,
) -> Result:
    """The dates some working days later."""


@host()
def busday_count(
    begindates: ArrayLike,
    enddates: ArrayLike,
    weekmask: Any = "1111100",
    holidays: ArrayLike = (),
    busdaycal: Any = None,
    out: Array | None = None,
) -> Result:
    """The number of working days between dates."""
