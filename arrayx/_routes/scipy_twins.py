"""Routes from SciPy's functions, classes and methods to their twins."""

from __future__ import annotations

import types
from typing import Any

import numpy

from arrayx_grad.scipy_rules.constants import holds, is_differentiated, plain
from arrayx_signatures.core._native import is_arrayx, is_special
from arrayx_signatures.core.interop.foreign import bare_ufunc, row_for_special_function
from arrayx_signatures.core.nested import Arguments, Keywords
from arrayx_signatures.core.rewriting._detours import holds_derivative
from arrayx_signatures.core.rewriting.routes import Call, Route, by_name

from .._scipy.twins import USES_ARRAY_API, for_scipy, load, twin_of
from . import VALUES, declare


def _to_twin(callee: Any) -> Route | None:
    if (function := bare_ufunc(callee)) is not callee:
        return _past_wrapper(function)
    is_bound = type(callee) is types.BuiltinMethodType
    twin = twin_of(getattr(type(callee.__self__), callee.__name__, None) if is_bound else callee)
    if twin is None:
        is_needed = USES_ARRAY_API and type(callee) is not numpy.ufunc
        return Route(_untracked, always=True) if is_needed else None

    needs_twin = is_special if USES_ARRAY_API else holds_derivative  # a batch cannot become NumPy's

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        if not (twin.calls_back or holds(needs_twin, (args, kwargs))):
            return _untracked(function, args, kwargs)
        return twin, (function.__self__, *args) if is_bound else args, kwargs

    return Route(redirect, always=True)  # a stand-in or a callback may hold the derivative


def _untracked(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    return function, *for_scipy(args, kwargs)


def _past_wrapper(ufunc: Any) -> Route:
    """With SCIPY_ARRAY_API, SciPy's wrapper would refuse NumPy's arrays beside ours."""

    def redirect(function: Any, args: Arguments, kwargs: Keywords) -> Call:
        if not holds(is_arrayx, (args, kwargs)):
            return function, args, kwargs
        is_tracked = is_differentiated((args, kwargs))
        return (is_tracked and row_for_special_function(ufunc)) or ufunc, args, kwargs

    return Route(redirect, always=True)


def _superlu(method: Any) -> Route | None:
    load("scipy.sparse.linalg")  # the type does not say which module it is from
    return _to_twin(method)


def _saved(function: Any, args: Arguments, kwargs: Keywords) -> Call:
    return VALUES.redirect(function, plain(args), plain(kwargs))


by_name["scipy"] = _to_twin
by_name["builtins.SuperLU"] = _superlu
declare("scipy.io", "wavfile.write", VALUES)
# These take sparse matrices, in which `VALUES` would not look.
declare("scipy", "io.matlab.savemat io.mmwrite sparse.save_npz", Route(_saved, always=True))
