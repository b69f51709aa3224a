"""`pad`, one axis at a time."""

from __future__ import annotations

from typing import Any

import numpy

from ..core.rows import ax
from ._layouts import in_order
from .helpers import along, constant, operand

_STATISTICS = {"maximum": "max", "minimum": "min", "mean": "mean", "median": "median"}
_VALUES = ("constant_values", "end_values")


def padded(array: Any, pad_width: Any, mode: Any, options: dict[str, Any]) -> Any:
    result = ax.array(array)
    if result.ndim == 0:
        return result
    order = "F" if operand(array).flags.fnc else "C"
    if isinstance(pad_width, dict):
        by_axis = {axis % result.ndim: width for axis, width in pad_width.items()}
        pad_width = [numpy.broadcast_to(by_axis.get(axis, 0), 2) for axis in range(result.ndim)]
    asked = numpy.asarray(constant(pad_width))
    if asked.shape[-1:] not in ((), (1,), (2,)) or asked.shape[:-1] not in (
        (),
        (1,),
        (result.ndim,),
    ):
        raise ValueError(f"pad: widths of shape {asked.shape} do not fit {result.ndim} axes")
    if (asked < 0).any():
        raise ValueError("pad: the widths can't contain negative values; slice to crop")
    widths = numpy.broadcast_to(asked, (result.ndim, 2))
    if callable(mode):
        result = padded(array, widths, "constant", {})
        for axis, width in enumerate(widths.tolist()):
            rows = ax.moveaxis(result, axis, -1)
            for index in numpy.ndindex(rows.shape[:-1]):
                mode(rows[index], tuple(width), axis, options)
        return result

    # A sample call checks the widths, the mode and its options.
    sample_options = {name: 0 if name in _VALUES else value for name, value in options.items()}
    numpy.pad(numpy.zeros([1] * result.ndim), numpy.sign(widths), mode, **sample_options)
    for axis, (before, after) in enumerate(widths.tolist()):
        if before or after:
            result = _pad_axis(result, axis, before, after, mode, options)
    return in_order(result, order)


def _pad_axis(
    a: Any, axis: int, before: int, after: int, mode: Any, options: dict[str, Any]
) -> Any:
    length = a.shape[axis]
    if options.get("reflect_type") == "odd" and length > 1:
        return _reflect_oddly(a, axis, before, after, int(mode == "reflect"))
    if mode in ("edge", "wrap", "reflect", "symmetric"):
        return a.take(numpy.pad(numpy.arange(length), (before, after), mode), axis)

    def border(side: int, width: int) -> Any:
        inwards = ax.flip(a, axis) if side else a
        values = next((options[name] for name in _VALUES if name in options), 0)
        fill = ax.broadcast_to(operand(values), (a.ndim, 2))[axis, side]
        if mode == "linear_ramp":
            fill = ax.linspace(
                fill, inwards[along(axis, 0)], width, False, dtype=a.dtype, axis=axis
            )
        elif mode in _STATISTICS:
            count = numpy.broadcast_to(options.get("stat_length") or length, (a.ndim, 2))[
                axis, side
            ]
            fill = getattr(ax, _STATISTICS[mode])(
                inwards[along(axis, slice(count))], axis, keepdims=True
            )
            fill = ax.rint(fill) if a.dtype.kind in "iu" else fill
        block = ax.broadcast_to(fill, (*a.shape[:axis], width, *a.shape[axis + 1 :]))
        return ax.flip(block, axis) if side else block

    return ax.concatenate(
        [border(0, before), a, border(1, after)], axis, dtype=a.dtype, casting="unsafe"
    )


def _reflect_oddly(a: Any, axis: int, before: int, after: int, skip: int) -> Any:
    """Mirror about the end values, as often as it takes. `skip` leaves out the end itself."""
    period = a.shape[axis] - skip
    for width in (before, after):
        while width > 0:
            count = min(width, period)
            image = 2 * a[along(axis, slice(1))] - a[along(axis, slice(skip, skip + count))]
            a, width = ax.concatenate([ax.flip(image, axis), a], axis), width - count
        a = ax.flip(a, axis)
    return a.copy()
