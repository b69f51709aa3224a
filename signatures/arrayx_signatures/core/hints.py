"""The annotations that rows are declared with."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import IO, Any, SupportsIndex, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from ._native import ndarray
from .internals import NO_VALUE

__all__ = ["NO_VALUE", "Array", "ArrayLike", "Axes", "DTypeLike", "File", "Out", "Result", "Shape"]

Array: TypeAlias = ndarray
Result: TypeAlias = Any
"""An array or a scalar, or several of them, as the arguments decide."""
Out: TypeAlias = ndarray | tuple[ndarray | None, ...] | None
Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
File: TypeAlias = str | os.PathLike[str] | IO[Any]
