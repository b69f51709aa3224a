"""Finding the user's line from inside the library."""

import sys
from types import FrameType


def users_frame() -> tuple[FrameType, int]:
    """The nearest frame outside arrayx and NumPy, and its stack level as the caller counts."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("arrayx", "numpy.")):
        frame, level = frame.f_back, level + 1
    return frame, level
