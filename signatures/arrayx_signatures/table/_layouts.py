"""Giving a result NumPy's order in memory, which decides whether `reshape` of it is a view."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ..core._native import is_arrayx, layout_of
from ..core.rows import ax
from .helpers import blank, filled


def miniature(array: Any) -> Any:
    """NumPy's ones, with the same order of axes in memory but at most two along each."""
    layout = layout_of(array) if is_arrayx(array) else array
    return numpy.ones_like(layout, shape=[min(n, 2) for n in layout.shape])


def in_order(result: Any, order: str) -> Any:
    return ax.asarray(result, order=order) if result.ndim > 1 else result


def ordered_like(result: Any, model: Any) -> Any:
    """`result` with its axes in memory as `empty_like(model)` has them; copied only if need be."""
    if result.ndim < 2:
        return result
    layout = layout_of(model) if is_arrayx(model) else model
    if layout.flags.c_contiguous or layout.flags.f_contiguous:
        return in_order(result, "C" if layout.flags.c_contiguous else "F")
    slowest_first = sorted(range(layout.ndim), key=lambda axis: -abs(layout.strides[axis]))
    if layout_of(result).transpose(slowest_first).flags.c_contiguous:
        return result
    return filled(blank(result, result.dtype, "K", result.shape, layout), result)


def ordered_as_by(function: Callable[..., Any], arrays: Any, result: Any) -> Any:
    """`result`, ordered as NumPy's `function` orders its own for these arrays."""
    return ordered_like(result, function(*map(miniature, arrays))) if result.ndim > 1 else result


def rearranged(function: Callable[[Any], Any], a: Any) -> Any:
    """Apply a NumPy function that only moves elements, by applying it to their positions."""
    moved = numpy.asarray(function(positions_in(a)))
    return ordered_like(a.ravel()[moved], moved)


def positions_in(a: Any) -> Any:
    """The flat index of each element, ordered in memory like `a`."""
    positions = numpy.empty_like(layout_of(a), numpy.intp)
    positions[...] = numpy.arange(a.size).reshape(a.shape)
    return positions
