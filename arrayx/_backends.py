"""The backends that come with arrayx. None is imported until one of its devices is asked for."""

from __future__ import annotations

import functools
import importlib

from arrayx_signatures.core.backend import Backend
from arrayx_signatures.core.devices import register_backend

_BUILT_IN = {"cuda": "cuda", "ascend": "ascend", "torch": "array_api.pytorch"}


def _load(module: str) -> Backend:
    return importlib.import_module(f"arrayx_backends.{module}").load()  # type: ignore[no-any-return]


def register_built_in() -> None:
    for name, module in _BUILT_IN.items():
        register_backend(name, functools.partial(_load, module))
