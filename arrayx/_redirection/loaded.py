"""Redirecting modules that have already run."""

from __future__ import annotations

import gc
import sys
from types import CodeType, FrameType, FunctionType
from typing import Any

from arrayx_signatures.core.rewriting._detours import replace_constant

from .._namespaces.mirror import counterpart
from .imports import converting


def adopt(namespaces: list[dict[str, Any]]) -> None:
    """Rebind what these globals took from NumPy, and rewrite the functions that have them.

    Arrays that exist stay NumPy's, since whatever else refers to one could not be told.
    """
    if not namespaces:
        return
    for namespace in namespaces:
        for name, value in namespace.copy().items():
            if (ours := counterpart(value)) is not value:
                namespace[name] = ours
    owners = set(map(id, namespaces))
    for function in gc.get_referrers(*namespaces):
        if type(function) is FunctionType and id(function.__globals__) in owners:
            function.__code__ = converting(function.__code__, function.__globals__)
            if function.__defaults__:
                function.__defaults__ = tuple(map(counterpart, function.__defaults__))
            for name, value in (function.__kwdefaults__ or {}).items():
                function.__kwdefaults__[name] = counterpart(value)  # type: ignore[index]


def adopt_later_definitions(namespaces: list[dict[str, Any]]) -> None:
    """Rewrite the functions that these modules, if they are still running, have yet to define."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>" and any(frame.f_globals is x for x in namespaces):
            for place, inner in enumerate(frame.f_code.co_consts):
                if type(inner) is CodeType:
                    replace_constant(frame.f_code, place, converting(inner, frame.f_globals))
        frame = frame.f_back
