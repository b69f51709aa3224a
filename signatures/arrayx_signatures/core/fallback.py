"""Running a row in NumPy for arrays on a device that has no kernel for it."""

from __future__ import annotations

import os
import warnings
from typing import Any

import numpy
from numpy.typing import NDArray

from ._native import (
    Op,
    Scalar,
    address_of,
    assemble,
    is_arrayx,
    layout_of,
    ndarray,
    owner_of,
    placement_of,
)
from .frames import users_frame
from .nested import map_leaves
from .placement import fits_a_device, same_view, upload
from .rows import Kind


class FallbackWarning(UserWarning):
    """An operation copied its operands to the host, because the device has no kernel for it."""


_announced: set[tuple[str, str]] = set()


def run(op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if op.row.kind is not Kind.HOST:
        _announce(op.row.name, device)
    mirror = _Mirror(device)
    named = {name: map_leaves(mirror.to_host, value) for name, value in kwargs.items()}
    if op.receiver is not None:
        args = (getattr(args[0], op.receiver), *args[1:])
    result = op.reference(*map_leaves(mirror.to_host, args), **named)
    mirror.write_back()
    return map_leaves(mirror.to_device, result) if op.row.returns_arrays else result


def _announce(name: str, device: str) -> None:
    policy = os.environ.get("ARRAYX_FALLBACK") or "warn"
    if policy not in ("warn", "error", "allow"):
        raise ValueError(f"ARRAYX_FALLBACK must be warn, error or allow, not {policy!r}")
    problem = f"{name} has no kernel on {device} for these arguments"
    if policy == "error":
        raise NotImplementedError(f"{problem}, and ARRAYX_FALLBACK=error forbids using the host")
    if policy == "warn" and (name, device) not in _announced:
        _announced.add((name, device))
        warnings.warn(f"{problem}, so it runs on the host", FallbackWarning, users_frame()[1])


class _Mirror:
    """Host copies of whole blocks, so that aliasing, views and writes are exactly NumPy's."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.copies: dict[int, tuple[ndarray, NDArray[numpy.uint8], bytes]] = {}
        self.originals: dict[int, tuple[NDArray[Any], Any]] = {}

    def to_host(self, value: Any) -> Any:
        if not is_arrayx(value):
            return value
        root, placement, layout = owner_of(value), placement_of(value), layout_of(value)
        if id(root) not in self.copies:
            data = placement.backend.download(placement.memory, 0, placement.phantom.size)
            self.copies[id(root)] = (root, data, data.tobytes())
        view = same_view(layout, self.copies[id(root)][1], placement.offset_of(layout))
        self.originals[id(view)] = (view, value)
        return view[()] if type(value) is Scalar else view

    def write_back(self) -> None:
        for root, data, before in self.copies.values():
            if data.tobytes() != before:
                placement = placement_of(root)
                placement.backend.upload(placement.memory, 0, data)

    def to_device(self, value: Any) -> Any:
        if id(value) in self.originals:
            return self.originals[id(value)][1]
        if type(value) is not numpy.ndarray and not isinstance(value, numpy.generic):
            return value
        if not fits_a_device(value.dtype):
            return value if isinstance(value, numpy.generic) else assemble(value)
        if isinstance(value, numpy.generic):
            return upload(numpy.asarray(value), self.device, scalar=True)
        for root, data, _ in self.copies.values():
            offset = address_of(value) - address_of(data)
            if value.size and 0 <= offset < data.size:
                return assemble(same_view(value, placement_of(root).phantom, offset), root)
        return upload(value, self.device)
