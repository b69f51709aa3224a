"""`asarray` and its relatives, for values that are or contain special arrays."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy

from ..core._native import (
    PRIVATE,
    Scalar,
    exported,
    flatiter,
    is_arrayx,
    is_deferred,
    is_special,
    layout_of,
    new_owner,
    wrap,
)
from ..core.devices import current_device
from ..core.hints import Array
from ..core.nested import map_leaves
from ..core.placement import fits_a_device
from .helpers import blank, filled


def convert(value: Any, dtype: Any, order: Any, copy: bool | None) -> Array:
    if is_arrayx(value):
        fits = dtype is None or value.dtype == dtype
        if order in ("C", "F"):
            fits = fits and value.flags[order]
        if fits and not copy and type(value) is not Scalar:
            return value
    if copy is False:
        raise ValueError("Unable to avoid copy while creating an array as requested.")
    if type(value) is flatiter:
        value = value.copy()
    if is_arrayx(value):
        if dtype is not None and numpy.dtype(dtype).itemsize == 0:  # text, as long as it needs
            dtype = numpy.empty(0, value.dtype).astype(dtype).dtype
        return filled(blank(value, dtype, order or "K"), value)
    if dtype is not None and numpy.dtype(dtype).names is not None:  # a tuple is then one element
        return wrap(numpy.array(map_leaves(_field_value, value), dtype, order=order or "K"))
    # These are listed first, because a flush makes deferred arrays plain.
    missing = list(_special_items(value, ()))
    # NumPy finds the shape and the dtype, and fills in the constants.
    out = new_owner(numpy.array(map_leaves(_stand_in, value), dtype, order=order or "K"), PRIVATE)
    if (device := current_device()) != out.device and fits_a_device(out.dtype):
        out = out.to_device(device)
    for position, item in missing:
        filled(out[(*position, ...)], item)
    return out


def _field_value(leaf: Any) -> Any:
    return exported(leaf, "an array of records")[()] if is_arrayx(leaf) else leaf


def _stand_in(leaf: Any) -> Any:
    if is_deferred(leaf):  # its memory holds any bits at all, and casting those may warn
        return numpy.zeros(leaf.shape, leaf.dtype)
    return layout_of(leaf) if is_arrayx(leaf) else leaf


def _special_items(items: Any, position: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], Any]]:
    for index, item in enumerate(items):
        if is_special(item):
            yield (*position, index), item
        elif isinstance(item, list | tuple):
            yield from _special_items(item, (*position, index))
