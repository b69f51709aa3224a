"""Results that depend on which of NumPy's functions is asking. `src/callers.pxi` has the others."""

import sys
from collections.abc import Callable


def is_called_by(function: Callable[..., object]) -> bool:
    """Whether the nearest frame outside arrayx is running `function`."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("arrayx"):
        frame = frame.f_back
    return frame.f_code is function.__code__
