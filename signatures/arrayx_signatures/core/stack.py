"""Finding the user's line from inside the library."""

import sys
import warnings
from types import FrameType

from ._native import abandon_plan


def users_frame() -> tuple[FrameType, int]:
    """The nearest frame outside arrayx and NumPy, and its stack level as the caller counts."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("arrayx", "numpy.")):
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's line."""
    abandon_plan()
    warnings.warn(message, category, users_frame()[1])
