"""Activation functions."""

from __future__ import annotations

from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from .._common import operand
from ._rows import rows


@rows.composite()
def relu(input: ArrayLike) -> Result:
    """`input` where it is positive, and zero elsewhere."""
    x = operand(input)
    return ax.where(x <= 0, 0, x)
