"""Any index, as a view followed by integer arrays on the leading axes."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

import numpy

from ..core._native import (
    ASSIGN,
    Scalar,
    arrays_in,
    element_of,
    innermost_level,
    is_arrayx,
    is_special,
    layout_of,
    store,
    view_of,
)
from ..core.hints import Array
from ..core.options import as_operand
from ..core.rows import ax
from .helpers import operand

_INVALID = (
    "only integers, slices (`:`), ellipsis (`...`), numpy.newaxis (`None`) "
    "and integer or boolean arrays are valid indices"
)


class Selection(NamedTuple):
    view: Array
    indices: tuple[Any, ...]
    """For the leading axes of the view. Empty for a basic key."""
    position: int
    """Where NumPy puts the axes of the indices in the result."""
    is_element: bool

    def index_axes(self) -> tuple[range, range]:
        """Those axes as `gather` gives them, and as NumPy does."""
        ndim = max(index.ndim for index in self.indices)
        return range(ndim), range(self.position, self.position + ndim)


def _is_basic(part: Any) -> bool:
    return part is None or part is Ellipsis or type(part) in (slice, int)


def _settled(part: Any) -> Any:
    """A basic part of a key, or an array of integers or truth values."""
    if _is_basic(part):
        return part
    if isinstance(part, list | tuple) and any(True for _ in arrays_in(part)):
        part = ax.asarray(part)
    if (
        not is_arrayx(part)
        and not isinstance(part, numpy.ndarray | bool)
        and hasattr(part, "__index__")
    ):
        return numpy.asarray(part) if isinstance(part, numpy.bool) else operator.index(part)
    if not is_arrayx(part):
        part = numpy.asarray(
            part, None if numpy.size(part) or hasattr(part, "dtype") else numpy.intp
        )
    if part.dtype.kind not in "biu":
        raise IndexError(_INVALID)
    if type(part) is Scalar and part.dtype.kind != "b" and innermost_level([part]) is None:
        return operator.index(part)
    return part


def _names_fields(key: Any) -> bool:
    names = key if type(key) is list else [key]
    return bool(names) and all(isinstance(name, str) for name in names)


def select(a: Array, key: Any) -> Selection:
    if a.dtype.names and _names_fields(key):
        return Selection(view_of(a, layout_of(a)[key]), (), 0, False)
    parts = [_settled(part) for part in (key if isinstance(key, tuple) else (key,))]
    has_ellipsis = any(part is Ellipsis for part in parts)
    if all(map(_is_basic, parts)):
        view = view_of(a, layout_of(a)[(*parts,) if has_ellipsis else (*parts, ...)])
        return Selection(view, (), 0, view.ndim == 0 and not has_ellipsis)

    def width(part: Any) -> int:
        if part is None or part is Ellipsis:
            return 0
        return part.ndim if not _is_basic(part) and part.dtype.kind == "b" else 1

    basic: list[Any] = []
    advanced: list[tuple[int, int, Any]] = []  # place in the key, first axis in the view, index
    axis = 0
    for place, part in enumerate(parts):
        if part is None or part is Ellipsis or type(part) is slice:
            basic.append(part)
            axis += a.ndim - sum(map(width, parts)) if part is Ellipsis else 1
        else:
            advanced.append((place, axis, numpy.asarray(part) if type(part) is int else part))
            basic += [slice(None)] * width(part) or [None]
            axis += width(part) or 1
    view = view_of(a, layout_of(a)[tuple(basic)])

    axes: list[int] = []
    indices: list[Any] = []
    for _, axis, index in advanced:
        if index.dtype.kind == "b":
            mask = index if index.ndim else index.reshape(1)
            lengths = view.shape[axis : axis + mask.ndim]
            # NumPy does not compare an axis on which the mask is empty.
            if any(n not in (0, length) for n, length in zip(mask.shape, lengths, strict=True)):
                raise IndexError(
                    f"boolean index of shape {index.shape} did not match indexed array of shape "
                    f"{a.shape}"
                )
            found = mask.nonzero()
        else:
            found = (index,)
        axes += range(axis, axis + len(found))
        indices += found
    if axes != list(range(len(axes))):
        view = ax.moveaxis(view, axes, range(len(axes)))
    adjacent = advanced[-1][0] - advanced[0][0] == len(advanced) - 1
    return Selection(view, tuple(indices), axes[0] if adjacent else 0, False)


def read(a: Any, key: Any) -> Any:
    chosen = select(ax.asarray(a), key)
    if not chosen.indices:
        return element_of(chosen.view) if chosen.is_element else chosen.view
    result = ax.gather(chosen.view, *chosen.indices)
    if chosen.position:
        result = ax.moveaxis(result, *chosen.index_axes())
    parts = key if isinstance(key, tuple) else (key,)
    if result.ndim == 0:
        return ax.asarray(result) if any(part is Ellipsis for part in parts) else result
    if all(_is_basic(part) or (type(part) is Scalar and part.dtype != bool) for part in parts):
        # Each example of a batched integer would get a view, and a batch can only have a copy.
        innermost_level(parts).forbid_writes(a, result)
    return result


def write(a: Array, key: Any, value: Any, mode: int = ASSIGN) -> None:
    if isinstance(value, list | tuple):
        value = ax.asarray(value, a.dtype)
    value = as_operand(value)
    if mode == ASSIGN and _is_whole_mask(a, key) and numpy.ndim(value) <= a.ndim - key.ndim:
        # The count of true values is not needed, so this batches and stays on the device.
        mask = key.reshape(*key.shape, *[1] * (a.ndim - key.ndim))
        return store(a, (), ax.where(mask, ax.asarray(value, a.dtype), a), ASSIGN)
    chosen = select(a, key)
    if chosen.is_element and numpy.ndim(value) > 0 and (a.dtype != bool or value.size != 1):
        error = TypeError if a.dtype.kind == "c" else ValueError  # as in NumPy
        raise error("setting an array element with a sequence.")
    if chosen.position and numpy.ndim(value) > 0:
        ours, numpys = chosen.index_axes()
        missing = len(ours) + chosen.view.ndim - len(chosen.indices) - value.ndim
        shape = (*[1] * missing, *value.shape[max(-missing, 0) :])
        value = ax.moveaxis(operand(value).reshape(shape), numpys, ours)
    return store(chosen.view, chosen.indices, value, mode)


def _is_whole_mask(a: Array, key: Any) -> bool:
    return is_special(key) and key.dtype.kind == "b" and key.shape == a.shape[: key.ndim]
