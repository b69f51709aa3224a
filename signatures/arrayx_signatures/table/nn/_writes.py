"""Arguments that a layer changes in place."""

from __future__ import annotations

from typing import Any

import numpy

from ...core._native import is_arrayx
from ...core.devices import CPU
from ...core.rows import Labels
from ..helpers import cast, operand

IN_PLACE: Labels = {"writes": "input", "writes_if": lambda given: given.get("inplace")}
"""The labels of a row that has `inplace`."""


def writable(name: str, argument: str, value: Any, dtype: Any = None) -> Any:
    """The array to write floating results to, or else results of `dtype`."""
    if not (is_arrayx(value) or isinstance(value, numpy.ndarray)):
        raise TypeError(
            f"{name} writes to {argument}, so needs an array, not {type(value).__name__}"
        )
    if value.dtype.kind in "biu" and value.dtype != (float if dtype is None else dtype):
        raise TypeError(f"{name} cannot write fractions to {argument}, which holds {value.dtype}")
    if not value.flags.writeable:
        raise ValueError(f"{name} writes to {argument}, which is read-only")
    target = operand(value)
    if target.device != CPU and not is_arrayx(value):
        raise ValueError(f"{name} writes to {argument}, which must be on {target.device}")
    return target


def delivered(name: str, input: Any, result: Any, dtype: Any, inplace: bool) -> Any:
    """`result` in `dtype`; or `input`, overwritten with it."""
    if not inplace:
        return cast(result, dtype)
    writable(name, "input", input, dtype)[...] = result
    return input
