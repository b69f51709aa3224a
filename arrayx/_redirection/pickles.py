"""A redirected program is a NumPy program, so its pickles must open where there is no arrayx."""

from __future__ import annotations

import copyreg
import operator
from typing import Any

import numpy

from arrayx_signatures.core._native import Op, Scalar, exported, ndarray, ufunc
from arrayx_signatures.core.interop.callers import pickles_as_numpy, pickling_module

from .._namespaces.mirror import mirrored


def enable() -> None:
    for kind in (ndarray, Scalar):
        copyreg.pickle(kind, _reduce_array)
    for function_kind in (Op, ufunc):
        copyreg.pickle(function_kind, _reduce_function)


def _reduce_array(array: Any) -> Any:
    if not pickles_as_numpy():
        return array.__reduce__()
    values = exported(array, "pickling")
    if type(array) is Scalar:
        return values[()].__reduce__()
    # As an argument it gets joblib's own format, which can be mapped into memory.
    is_joblibs = pickling_module() == "joblib.numpy_pickle"
    return (numpy.asanyarray, (values,)) if is_joblibs else values.__reduce__()


def _reduce_function(op: Any) -> Any:
    numpys = mirrored(op) if pickles_as_numpy() else op
    return op.__reduce__() if numpys is op else (operator.getitem, ((numpys,), 0))
