"""Results that depend on which function is asking. `src/callers.pxi` has the others."""

import sys
from collections.abc import Callable

from .. import scope

_PICKLERS = {*scope.OWN, "pickle", "cloudpickle", "dill"}


def is_called_by(function: Callable[..., object]) -> bool:
    """Whether the nearest frame outside arrayx is running `function`."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("arrayx"):
        frame = frame.f_back
    return frame.f_code is function.__code__


def pickles_as_numpy() -> bool:
    """Whether the pickle that is being written should name NumPy's objects in place of ours.

    A redirected program's do. Its copies keep ours, and so do its messages to workers.
    """
    if not (scope.redirected.packages or scope.redirected.projects):
        return False
    asker = pickling_module()
    return asker not in ("copy", "multiprocessing.reduction") and "loky" not in asker.split(".")


def pickling_module() -> str:
    """The name of the module that has asked for the pickle which is being written."""
    frame = sys._getframe(1)
    while frame.f_back and _PICKLERS & {*str(frame.f_globals.get("__name__")).split(".")}:
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))
