"""Planners for attention."""

from __future__ import annotations

from typing import Any

from .._native import Op
from ..devices import default_device
from ..rows import ax
from .planners import plans


@plans("nn.attend")
def _attend(op: Op[..., Any], device: str, *operands: Any, options: Any) -> Any:
    with default_device(device):
        return ax.nn.attend_in_bands(*operands, options=options)
