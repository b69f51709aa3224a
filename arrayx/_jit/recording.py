"""Which of the calls that the core offers are recorded, and which composites run their bodies."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core import options
from arrayx_signatures.core._native import Op, is_arrayx, is_deferred, ndarray
from arrayx_signatures.core.decompositions import kind_of
from arrayx_signatures.core.hints import NO_VALUE
from arrayx_signatures.core.rows import Family, Kind, Row, ax

from ._recorder import Declined, InstructionRecorder, Trace, device_of
from .ordinary_calls import is_ordinary
from .picking import add_to_picked, pick
from .results import with_numpy_scalars

MODES = ("auto", "compile", "interpret")
_PLAIN = (int, float, str, type, type(None), type(NO_VALUE), numpy.dtype, numpy.generic, range)
_FLOAT32 = numpy.dtype(numpy.float32)


class ThreadRecorder(InstructionRecorder):
    is_for_formulas = False
    """Whether its launches belong to the plan of the call that is under way."""

    def __init__(self) -> None:
        self.trace = Trace("auto")

    def configure(self, setting: str) -> bool:
        """Take a new value of ARRAYX_JIT, and say whether small arrays are deferred too."""
        if setting not in ("", *MODES):
            raise ValueError(f"ARRAYX_JIT must be auto, compile or interpret, not {setting!r}")
        self.trace.mode = setting or "auto"
        return self.trace.mode != "auto"

    def finish(self, result: Any) -> Any:
        return result if type(result) is ndarray else with_numpy_scalars(result)

    def before_exposed_write(self) -> None:
        if any(claim.is_exposed for claim in self.trace.claims):
            self.trace.flush("a write")

    add_at = staticmethod(add_to_picked)

    def call(self, op: Op[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Any row but a ufunc."""
        row = op.row
        try:
            if row.kind is Kind.PRIMITIVE and row.family in (Family.REDUCTION, Family.ALONG_AXIS):
                return self.reduce(op, *args, **kwargs)
            if op is ax.prims.where:
                return self.choose(*args)
            if op is ax.gather:
                return pick(*args)
            if op is ax.snapshot and is_deferred(args[0]) and kind_of(args[0].dtype) == "f":
                return args[0].copy("K")
            device = _device_of_plain_call(row, args, kwargs)
        except Declined:
            return NotImplemented
        if row.family is Family.VIEW:
            return options.run_view(op, device, args, kwargs)
        if row.kind is not Kind.COMPOSITE or (op is ax.setitem and not _is_masked(*args)):
            return NotImplemented
        if op.reference is None:
            return options.run_body(op, args, kwargs)
        if is_ordinary(row.declaration, args, kwargs, device):
            try:
                return options.run_body(op, args, kwargs)
            except (TypeError, ValueError, OverflowError, IndexError):
                pass  # NumPy has its own error for this call, or none
        return NotImplemented


def _device_of_plain_call(row: Row, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """Declines a call with an output, a device, or an argument that may override NumPy."""
    if 0 <= row.first_out < len(args) and args[row.first_out] is not None:
        raise Declined
    if kwargs.get("out") is not None or "like" in kwargs or "device" in kwargs:
        raise Declined
    arrays = []
    for value in (*args, *kwargs.values()):
        for item in value if type(value) in (list, tuple) else (value,):
            if is_arrayx(item) or type(item) is numpy.ndarray:
                arrays.append(item)
            elif not isinstance(item, _PLAIN):
                raise Declined
    return device_of(arrays, "copy", _FLOAT32)


def _is_masked(a: Any, key: Any, value: Any) -> bool:
    """Whether an assignment is `a[mask] = number`, which is elementwise."""
    is_mask = is_deferred(key) and key.dtype.kind == "b" and key.shape == a.shape
    return is_mask and type(value) in (bool, int, float) and kind_of(a.dtype) == "f"
