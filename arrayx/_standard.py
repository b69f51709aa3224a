"""The array API standard's entry points: the namespace of an array, and inspection."""

from __future__ import annotations

from types import ModuleType
from typing import Any

import numpy

from arrayx_signatures import lazy
from arrayx_signatures.core.devices import current_device, devices, resolve_device

__array_api_version__ = "2025.12"
_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", __array_api_version__)


def array_namespace(api_version: str | None) -> ModuleType:
    if api_version is not None and api_version not in _VERSIONS:
        raise ValueError(f"Version {api_version!r} of the array API standard is not supported.")
    return lazy.load("arrayx.array_api")  # type: ignore[no-any-return]


class __array_namespace_info__:
    """What this implementation of the standard offers."""

    __module__ = "arrayx"

    def capabilities(self) -> dict[str, Any]:
        """Which optional parts of the standard there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> str:
        """Where new arrays go now."""
        return current_device()

    def devices(self) -> tuple[str, ...]:
        """The names of all usable devices."""
        return tuple(devices())

    def default_dtypes(self, *, device: str | None = None) -> dict[str, Any]:
        """The dtype that each kind of number gets, which is the same on every device."""
        _check(device)
        return dict(numpy.__array_namespace_info__().default_dtypes())

    def dtypes(self, *, device: str | None = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes by name, or those of one `kind`."""
        _check(device)
        return dict(numpy.__array_namespace_info__().dtypes(kind=kind))


def _check(device: str | None) -> None:
    if device is not None:
        resolve_device(device)
