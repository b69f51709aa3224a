"""Decides which line of the user's is charged for a sample."""

from __future__ import annotations

import functools
import os
import sysconfig
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import PurePath
from types import FrameType
from typing import NamedTuple

from arrayx_signatures.core.scope import OWN, is_installed, package_of

_PYTHONS = [os.path.realpath(sysconfig.get_path(name)) for name in ("stdlib", "scripts")]


class Line(NamedTuple):
    file: str
    number: int


Stack = tuple[tuple[Line, str | None], ...]
"""From the innermost frame to the first of the user's: a line, and its library or None."""


def stack_from(frame: FrameType | None) -> Stack:
    stack: list[tuple[Line, str | None]] = []
    while frame is not None:
        file, package = frame.f_code.co_filename, package_of(frame.f_globals.get("__name__"))
        # Generated code, such as a dataclass's, belongs to the module that it runs in.
        home = str(frame.f_globals.get("__file__", file)) if file.startswith("<") else file
        is_namedtuples = file.startswith("<") and package.startswith("namedtuple_")
        is_users = not (package in OWN or is_namedtuples or _is_a_librarys(home))
        stack.append((Line(file, frame.f_lineno or 0), None if is_users else package))
        frame = None if is_users else frame.f_back
    return tuple(stack)


@functools.lru_cache(maxsize=4096)
def _is_a_librarys(file: str) -> bool:
    if file.startswith("<"):
        return file.startswith("<frozen ")
    path = PurePath(os.path.realpath(file))
    return is_installed(str(path)) or any(map(path.is_relative_to, _PYTHONS))


def time_by_line(stacks: Mapping[Stack, float], using_arrayx: Collection[str]) -> dict[Line, float]:
    """Libraries that use arrayx count as the user's. Only at the end is it known which do."""
    seconds: dict[Line, float] = defaultdict(float)
    for stack, spent in stacks.items():
        for line, library in stack:
            if library is None or library in using_arrayx:
                seconds[line] += spent
                break
    return seconds
