"""Finding the user's line from inside the library."""

import sys
from collections.abc import Callable
from types import FrameType


def users_frame() -> tuple[FrameType, int]:
    """The nearest frame outside arrayx and NumPy, and its stack level as the caller counts."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("arrayx", "numpy.")):
        frame, level = frame.f_back, level + 1
    return frame, level


def is_called_by(function: Callable[..., object]) -> bool:
    """Whether the nearest frame outside arrayx is running `function`."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("arrayx"):
        frame = frame.f_back
    return frame.f_code is function.__code__
