"""The private names of NumPy's that arrayx uses. A release may drop any, so each has a fallback.

`src/capi.h` checks the private fields of an array.
"""

from __future__ import annotations

import inspect
import operator
from contextvars import ContextVar
from typing import Any

import numpy


def _find(path: str) -> Any:
    try:
        return operator.attrgetter(path)(numpy)
    except AttributeError:
        return None


def find_ufunc(path: str, operands: int) -> numpy.ufunc | None:
    """The ufunc behind a public function. Without it, the caller calls that function."""
    found = _find(path)
    return found if isinstance(found, numpy.ufunc) and found.nargs == operands else None


def _find_error_state() -> ContextVar[object] | None:
    variable = _find("_core.umath._extobj_contextvar")
    if not isinstance(variable, ContextVar):
        return None
    try:
        outer = variable.get()
    except LookupError:
        return None
    with numpy.errstate(all="ignore"):
        return None if variable.get() is outer else variable


ERROR_STATE = _find_error_state()
"""A variable that holds a new object for each `errstate`. Without it, call `numpy.geterr`."""

NO_VALUE: Any = _find("_NoValue") or inspect.signature(numpy.sum).parameters["keepdims"].default
"""NumPy's marker for an argument that was not given."""


def bit_generator_of(generator: Any) -> Any:
    """A `RandomState` shows its bit generator in public only by how it is pickled."""
    found = getattr(generator, "bit_generator", None) or getattr(generator, "_bit_generator", None)
    return found or numpy.random.RandomState.__reduce__(generator)[1][0]
