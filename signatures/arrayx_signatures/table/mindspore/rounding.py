"""Rounding, which keeps the dtype."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ._arrays import Reals, Target
from ._dtypes import category
from ._pointwise import Function, evaluated
from ._rows import operator
from ._steps import overwritten


def _whole(function: Function, input: Any) -> Any:
    return input if category(input.dtype) < 2 else evaluated(function, input)


def _to_decimals(x: Any, decimals: int) -> Any:
    with numpy.errstate(over="ignore", invalid="ignore"):
        rounded = ax.round(x, decimals)
    # Scaling overflows only for a number that has no digits so far after the point.
    return ax.where(ax.isfinite(rounded), rounded, ax.snapshot(x)) if decimals > 0 else rounded


@operator("floor")
def Floor(input: Reals) -> Array:
    """The nearest whole number that is not above `input`."""
    return _whole(ax.floor, input)


@operator("floor")
def InplaceFloor(input: Target) -> Array:
    """`Floor`, written to `input`."""
    return overwritten(input, Floor(input))


@operator("ceil")
def Ceil(input: Reals) -> Array:
    """The nearest whole number that is not below `input`."""
    return _whole(ax.ceil, input)


@operator("trunc")
def Trunc(input: Reals) -> Array:
    """`input` without its fraction."""
    return _whole(ax.trunc, input)


@operator("round")
def Round(input: Reals, decimals: int = 0) -> Array:
    """`input` rounded to some decimals, with halves to even. For integers `decimals` must be 0."""
    if decimals and category(input.dtype) < 2:
        raise ValueError(f"decimals must be 0 for input of {input.dtype}, not {decimals}")
    return _whole(lambda x: _to_decimals(x, decimals), input)


@operator("modf")
def Frac(input: Reals) -> Array:
    """input - trunc(input), which has the sign of `input`."""
    return evaluated(lambda x: x - _whole(ax.trunc, x), input)
