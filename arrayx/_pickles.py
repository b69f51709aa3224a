"""A redirected program is a NumPy program, so its pickles must open where there is no arrayx."""

from __future__ import annotations

import copyreg
import operator
import sys
from typing import Any

import numpy

from arrayx_signatures.core._native import Op, Scalar, exported, ndarray, ufunc
from arrayx_signatures.core.scope import OWN

_PICKLERS = {*OWN, "pickle", "cloudpickle", "dill"}


def enable() -> None:
    for kind in (ndarray, Scalar):
        copyreg.pickle(kind, _reduce_array)
    for function_kind in (Op, ufunc):
        copyreg.pickle(function_kind, _reduce_function)


def name_numpy() -> bool:
    """Whether the pickle that is being written should name NumPy's objects in place of ours.

    A copy keeps ours, and so does a message to a worker, which is redirected too.
    """
    if ndarray not in copyreg.dispatch_table:
        return False
    frame = sys._getframe(1)
    while frame.f_back and _PICKLERS & {*str(frame.f_globals.get("__name__")).split(".")}:
        frame = frame.f_back
    asker = str(frame.f_globals.get("__name__"))
    return asker not in ("copy", "multiprocessing.reduction") and "loky" not in asker.split(".")


def _reduce_array(array: Any) -> Any:
    if not name_numpy():
        return array.__reduce__()
    values = exported(array, "pickling")
    # As an argument it is saved by the pickler's own means, such as joblib's mappable blocks.
    return values[()].__reduce__() if type(array) is Scalar else (numpy.asanyarray, (values,))


def _reduce_function(op: Any) -> Any:
    source = sys.modules.get("numpy" + op.__module__.removeprefix("arrayx"))
    numpys = getattr(source, op.__qualname__, None) if name_numpy() else None
    return op.__reduce__() if numpys is None else (operator.getitem, ((numpys,), 0))
