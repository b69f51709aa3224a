"""The opt-in search for the first NaN."""

from __future__ import annotations

import contextlib
import contextvars
import linecache
from collections.abc import Callable, Iterator
from typing import Any

import numpy

from arrayx_signatures.core._native import innermost_level
from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.stack import users_frame

from ._tape import is_inexact

_enabled = contextvars.ContextVar("debug_nans", default=False)

# What `errstate` sets, which is slow to work out again for each call.
_quiet = contextvars.Context()
_quiet.run(numpy.errstate(all="ignore").__enter__)
_IGNORING_ERRORS = tuple(_quiet.items())


@contextlib.contextmanager
def debug_nans(enable: bool = True) -> Iterator[None]:
    """Make transforms started in a `with` block raise FloatingPointError at the first NaN."""
    token = _enabled.set(enable)
    try:
        yield
    finally:
        _enabled.reset(token)


def context_for_rules() -> contextvars.Context:
    """The settings for derivative rules, whose inner steps may meet NaNs that do no harm.

    They are in a context of their own, as Ctrl-C can keep a `with` block from restoring them.
    """
    context = contextvars.copy_context()
    for variable, value in _IGNORING_ERRORS:
        context.run(variable.set, value)
    if _enabled.get():
        context.run(_enabled.set, False)
    return context


def current_watch() -> Callable[..., str] | None:
    return _watch if _enabled.get() else None


def _watch(name: str, result: Any, line: str | None = None) -> str:
    """Check a result, or with `line` a derivative, and return the user's line."""
    if line is None:
        frame = users_frame()[0]
        file, number = frame.f_code.co_filename, frame.f_lineno
        place = f'File "{file}", line {number}\n    {linecache.getline(file, number).strip()}'
    else:
        place = line
    parts = result if type(result) is tuple else (result,)
    if any(part is not None and _has_nan(part) for part in parts):
        what = name if line is None else f"the derivative of {name}"
        raise FloatingPointError(f"NaN in {what}, called from\n  {place}")
    return place


def _has_nan(value: Any) -> bool:
    if not is_inexact(ax.result_type(value)):
        return False
    found = ax.isnan(value)
    # Truth values carry no derivative, so any level on them batches. Look at every example.
    while (level := innermost_level([found])) is not None:
        found = level.batch_of(found)
    return bool(found.any())
