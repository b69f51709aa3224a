"""The namespaces that the modules beside this one declare their rows in, and steps they share."""

from __future__ import annotations

from typing import Any

from numpy.exceptions import AxisError

from ...core.rows import Namespace
from ..helpers import axis_of

rows = Namespace("", None)
fft_rows = Namespace("fft.", None)
linalg_rows = Namespace("linalg.", None)


def checked_axis(name: str, axis: int, x: Any) -> int:
    if not -x.ndim <= axis < x.ndim:
        raise AxisError(f"{name}: axis {axis} is out of bounds for shape {x.shape}")
    return axis_of(axis, x.ndim)
