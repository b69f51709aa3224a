"""Running a row in NumPy for arrays on a device that has no kernel for it."""

from __future__ import annotations

import contextvars
import os
from typing import Any

import numpy
from numpy.typing import NDArray

from . import journal
from ._native import (
    Method,
    Op,
    Scalar,
    abandon_plan,
    address_of,
    before_read,
    exported,
    is_arrayx,
    is_numpy_scalar,
    layout_of,
    ndarray,
    placement_of,
    view_of,
    wrap,
)
from .layout import same_view
from .nested import map_leaves
from .placement import Placement, fits_a_device, upload
from .rows import Kind
from .stack import warn


class FallbackWarning(UserWarning):
    """An operation copied its operands to the host, because the device has no kernel for it."""


called_row: contextvars.ContextVar[str] = contextvars.ContextVar("called_row", default="")
"""The outermost composite that is running on a device, which is what the user called."""

_announced: set[tuple[str, str]] = set()


def run(
    op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any], *, quietly: bool
) -> Any:
    row = op.row
    abandon_plan()
    if row.kind is not Kind.HOST and not quietly:
        announce(row.name, device)
    else:
        journal.note("copied", called_row.get() or row.name)
    only_reads = not (row.view_of or row.writes or any(map(is_arrayx, row.written(args, kwargs))))
    mirror = _Mirror(device, only_reads)
    named = {name: map_leaves(mirror.to_host, value) for name, value in kwargs.items()}
    if op.receiver is not None:
        args = (getattr(args[0], op.receiver), *args[1:])
    elif type(op) is Method and type(args[0]) is Scalar:
        args = (view_of(args[0], layout_of(args[0])), *args[1:])  # NumPy's method needs an array
    with numpy.errstate(all="ignore"):  # as on the device
        result = op.reference(*map_leaves(mirror.to_host, args), **named)
    mirror.write_back()
    return map_leaves(mirror.to_device, result) if row.returns_arrays else result


def announce(name: str, device: str) -> None:
    """Warn that a row is about to use the host, or refuse, as ARRAYX_FALLBACK says."""
    policy = os.environ.get("ARRAYX_FALLBACK") or "warn"
    if policy not in ("warn", "error", "allow"):
        raise ValueError(f"ARRAYX_FALLBACK must be warn, error or allow, not {policy!r}")
    called = called_row.get() or name
    journal.note("host", called)
    subject = name if called == name else f"{called} needs {name}, which"
    problem = f"{subject} has no kernel on {device} for these arguments"
    if policy == "error":
        raise NotImplementedError(f"{problem}, and ARRAYX_FALLBACK=error forbids using the host")
    if policy == "warn" and (called, device) not in _announced:
        _announced.add((called, device))
        warn(f"{problem}, so it runs on the host", FallbackWarning)


class _Mirror:
    """Host copies of whole blocks, so that aliasing, views and writes are exactly NumPy's."""

    def __init__(self, device: str, only_reads: bool) -> None:
        self.device, self.only_reads = device, only_reads
        self.copies: dict[Placement, tuple[ndarray, NDArray[numpy.uint8], bytes]] = {}
        self.originals: dict[int, tuple[NDArray[Any], Any]] = {}

    def to_host(self, value: Any) -> Any:
        if not is_arrayx(value):
            return value
        before_read(value)
        placement, layout = placement_of(value), layout_of(value)
        if placement is None:
            view = exported(value, "an operation on the host")
        elif self.only_reads or layout.size == 0:
            view = placement.download(layout)
        else:
            if placement not in self.copies:
                data = placement.backend.download(placement.memory, 0, placement.phantom.size)
                self.copies[placement] = (value, data, data.tobytes())
            view = same_view(layout, self.copies[placement][1], placement.offset_of(layout))
        self.originals[id(view)] = (view, value)
        return view[()] if type(value) is Scalar else view

    def write_back(self) -> None:
        for placement, (_, data, before) in self.copies.items():
            if data.tobytes() != before:
                placement.backend.upload(placement.memory, 0, data)

    def to_device(self, value: Any) -> Any:
        if id(value) in self.originals:
            return self.originals[id(value)][1]
        if type(value) is not numpy.ndarray and not is_numpy_scalar(value):
            return value
        if not fits_a_device(value.dtype):
            return value if is_numpy_scalar(value) else wrap(value)
        if is_numpy_scalar(value):
            return upload(numpy.asarray(value), self.device, scalar=True)
        for placement, (array, data, _) in self.copies.items():
            offset = address_of(value) - address_of(data)
            if value.size and 0 <= offset < data.size:
                return view_of(array, same_view(value, placement.phantom, offset))
        return upload(value, self.device)
