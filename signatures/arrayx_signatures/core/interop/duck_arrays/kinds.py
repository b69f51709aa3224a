"""Which types are duck arrays, and what those that we make have in common."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy

from ..._native import hooks, row_for
from ...nested import Arguments, Keywords

T = TypeVar("T")
# A subclass of NumPy's array that overrides none of these only carries attributes along.
_ARITHMETIC = "__array_ufunc__ __array_function__ __add__ __mul__ __rmul__ __pow__ sum mean".split()


def _cached(function: Callable[[Any], T]) -> Callable[[Any], T]:
    return functools.lru_cache(maxsize=512)(function)


@_cached
def is_duck_type(kind: Any) -> bool:
    if issubclass(kind, numpy.ndarray):
        return any(getattr(kind, name) is not getattr(numpy.ndarray, name) for name in _ARITHMETIC)
    # The arrays of dask and CuPy only hold their numbers elsewhere.
    is_plain = library_of(kind) in ("arrayx", "cupy", "dask")
    return getattr(kind, "__array_ufunc__", None) is not None and not is_plain


def is_duck(value: Any) -> bool:
    return is_duck_type(type(value))


@_cached
def library_of(kind: Any) -> str:
    """The package that a type comes from, or that its bases do if that is pandas or xarray."""
    packages = [str(base.__module__).partition(".")[0] for base in kind.__mro__]
    return next((name for name in ("pandas", "xarray") if name in packages), packages[0])


def array_function(self: Any, function: Any, types: Any, args: Arguments, kwargs: Keywords) -> Any:
    """`__array_function__` for the duck arrays that we make."""
    op = row_for(function)
    result = NotImplemented if op is None else hooks.duck_arrays.call(op, args, kwargs)
    return function.__wrapped__(*args, **kwargs) if result is NotImplemented else result
