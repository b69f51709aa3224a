"""A DataArray that holds a tracked array. Importing this module imports xarray."""

from __future__ import annotations

from typing import Any

import xarray

from ..._native import innermost_level
from .kinds import array_function


class TrackedDataArray(xarray.DataArray):  # type: ignore[misc]
    """Plain NumPy functions convert an ordinary DataArray, which would lose the derivative."""

    __slots__ = ()
    __array_function__ = array_function

    def __array_ufunc__(self, *args: Any, **kwargs: Any) -> Any:
        return marked(super().__array_ufunc__(*args, **kwargs))


def marked(result: Any) -> Any:
    """A new result of xarray's, in the class that suits what it holds."""
    if type(result) in (xarray.DataArray, TrackedDataArray):
        is_tracked = innermost_level([result.variable._data]) is not None
        result.__class__ = TrackedDataArray if is_tracked else xarray.DataArray
    return result
