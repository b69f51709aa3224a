"""Fusing the library's own formulas on a device, whether or not the caller is under `jit`."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

import numpy

from arrayx_signatures.core._native import eagerly

from .recording import ThreadRecorder


class _FormulaRecorder(ThreadRecorder):
    is_for_formulas = True

    def configure(self, setting: str) -> bool:
        self.trace.mode = "compile"
        return False

    def finish(self, result: Any) -> Any:
        return result


class _Thread(threading.local):
    def __init__(self) -> None:
        self.recorder = _FormulaRecorder()


_thread = _Thread()


def fuse(formula: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    with numpy.errstate(all="ignore"):  # or a setting that raises would keep it from deferring
        return eagerly(_thread.recorder.run, formula, args, kwargs)
