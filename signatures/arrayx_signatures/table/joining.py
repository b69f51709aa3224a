"""Rows that join, split, repeat and pad arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ..core._native import is_arrayx
from ..core.hints import Array, ArrayLike, Axes, DTypeLike, Result, Shape
from ..core.interop.callers import is_called_by
from ..core.rows import Family, ax, composite, primitive
from ._layouts import miniature, ordered_like, positions_in, rearranged
from ._padding import padded
from .helpers import (
    along,
    axis_of,
    blank,
    constant,
    filled,
    flat_or_axis,
    is_tracked,
    operand,
)


@composite(fuses=True, aliases=("concat",))
def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays joined along an existing axis."""
    parts = [operand(part) if axis is not None else ax.ravel(part) for part in arrays]
    if not parts or any(part.ndim == 0 for part in parts):
        raise ValueError("concatenate needs at least one array, and none that is zero-dimensional")
    axis = axis_of(axis or 0, parts[0].ndim)
    if len({(part.ndim, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}) > 1:
        shapes = ", ".join(str(part.shape) for part in parts)
        raise ValueError(f"concatenate: shapes {shapes} must match, except along axis {axis}")
    shape = list(parts[0].shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    kind = _joined_dtype("concatenate", parts, dtype, casting)
    result = _room_for(numpy.concatenate, parts, axis, shape, kind)
    start = 0
    for part in parts:
        filled(result[along(axis, slice(start, start + part.shape[axis]))], part)
        start += part.shape[axis]
    return result


@composite(fuses=True)
def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays of one shape joined along a new axis."""
    parts = [operand(part) for part in arrays]
    if len({part.shape for part in parts}) != 1:
        raise ValueError("stack needs at least one array, and all of the same shape")
    shape, axis = parts[0].shape, axis_of(axis, parts[0].ndim + 1)
    kind = _joined_dtype("stack", parts, dtype, casting)
    result = _room_for(numpy.stack, parts, axis, (*shape[:axis], len(parts), *shape[axis:]), kind)
    slots = ax.moveaxis(result, axis, 0) if axis else result
    for index, part in enumerate(parts):
        filled(slots[index, ...], part)
    return result


def _room_for(join: Any, parts: Sequence[Any], axis: int, shape: Any, dtype: Any) -> Array:
    """New memory, in the order that NumPy's `join` would choose."""
    if parts[0].ndim < 2 or all(part.flags.c_contiguous for part in parts):
        return ax.empty(shape, dtype)
    return blank(parts[0], dtype, "K", shape, join([*map(miniature, parts)], axis))


def _joined_dtype(name: str, parts: Sequence[Any], dtype: Any, casting: Any) -> Any:
    if dtype is None:
        kinds = {part.dtype for part in parts}
        return kinds.pop() if len(kinds) == 1 else numpy.result_type(*kinds)
    if not all(numpy.can_cast(part.dtype, dtype, casting) for part in parts):
        raise TypeError(f"{name} cannot cast to {numpy.dtype(dtype)} by rule {casting!r}")
    return dtype


@composite(view_of="x")
def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis."""
    if numpy.ndim(x) == 0:
        raise ValueError("Input array must be at least 1-d.")
    return tuple(ax.moveaxis(x, axis, 0))


@composite(fuses=True)
def vstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """Arrays joined as rows."""
    return ax.concatenate([ax.atleast_2d(part) for part in tup], dtype=dtype, casting=casting)


@composite()
def row_stack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """The deprecated name of `vstack`."""
    return ax.vstack(tup, dtype=dtype, casting=casting)


@composite(fuses=True)
def hstack(
    tup: Sequence[ArrayLike], *, dtype: DTypeLike | None = None, casting: str = "same_kind"
) -> Array:
    """Arrays joined side by side."""
    parts = [ax.atleast_1d(part) for part in tup]
    return ax.concatenate(parts, int(parts[0].ndim > 1), dtype=dtype, casting=casting)


@composite()
def dstack(tup: Sequence[ArrayLike]) -> Array:
    """Arrays joined along the third axis."""
    return ax.concatenate([ax.atleast_3d(part) for part in tup], 2)


@composite(fuses=True)
def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """Vectors and matrices joined as columns."""
    return ax.concatenate([part if ax.ndim(part) > 1 else ax.atleast_2d(part).T for part in tup], 1)


@composite()
def block(arrays: Any) -> Array:
    """An array assembled from nested lists of blocks."""

    def depth_of(item: Any) -> int:
        if isinstance(item, tuple):
            raise TypeError("block takes nested lists, not tuples")
        depths = set(map(depth_of, item)) if type(item) is list else {-1}
        if len(depths) != 1:
            raise ValueError("block needs lists that are not empty, and all of the same depth")
        return depths.pop() + 1

    def widest(item: Any) -> int:
        return max(map(widest, item)) if type(item) is list else numpy.ndim(item)

    def joined(item: Any, depth: int) -> Any:
        if depth == 0:
            return ax.array(item, ndmin=ndim)
        return ax.concatenate([joined(part, depth - 1) for part in item], -depth)

    ndim = max(depth_of(arrays), widest(arrays))
    return joined(arrays, depth_of(arrays))


@composite()
def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy of `arr` with `values` added at the end."""
    return ax.concatenate([arr, values], axis)


@composite()
def insert(arr: ArrayLike, obj: Any, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy of `arr` with `values` put before the given positions."""
    arr = operand(arr)
    values = ax.asarray(values, arr.dtype)
    new = numpy.arange(arr.size, arr.size + values.size).reshape(values.shape)
    positions = numpy.insert(positions_in(arr), constant(obj), new, axis)
    return ordered_like(ax.concatenate([arr, values], None)[positions], positions)


@composite()
def delete(arr: ArrayLike, obj: Any, axis: int | None = None) -> Array:
    """A copy of `arr` without the given positions."""
    return rearranged(lambda positions: numpy.delete(positions, constant(obj), axis), operand(arr))


@primitive(Family.VIEW, view_of="ary")
def split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of equal parts, or of the parts between given positions."""


@primitive(Family.VIEW, view_of="ary")
def array_split(ary: ArrayLike, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Like `split`, but the parts need not be equal."""


@primitive(Family.VIEW, view_of="ary")
def hsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` into groups of columns."""


@primitive(Family.VIEW, view_of="ary")
def vsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` into groups of rows."""


@primitive(Family.VIEW, view_of="ary")
def dsplit(ary: ArrayLike, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""


@composite()
def tile(A: ArrayLike, reps: ArrayLike) -> Array:
    """The whole array repeated along each axis."""
    counts = tuple(numpy.atleast_1d(constant(reps)).tolist())
    array = ax.array(A, copy=None, ndmin=len(counts))
    pairs = list(zip((1,) * (array.ndim - len(counts)) + counts, array.shape, strict=True))
    spaced = array.reshape([n for _, length in pairs for n in (1, length)])
    repeated = ax.broadcast_to(spaced, [n for pair in pairs for n in pair]).copy()
    return repeated.reshape([count * length for count, length in pairs])


@composite(method=True)
def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each element repeated in place."""
    a, axis = flat_or_axis(a, axis)
    if not (type(repeats) is int and repeats > 0 and a.size):
        return a.take(numpy.arange(a.shape[axis]).repeat(constant(repeats)), axis)
    # A broadcast needs no index, and its gradient is a sum.
    before, (length, *after) = a.shape[:axis], a.shape[axis:]
    result = blank(a, a.dtype, "C", (*before, length * repeats, *after))
    filled(result.reshape(*before, length, repeats, *after), ax.expand_dims(a, axis + 1))
    return result


@composite()
def resize(a: ArrayLike, new_shape: Shape) -> Array:
    """A new array of any size, filled by cycling through `a`."""
    if numpy.size(a) == 0:
        return ax.zeros(new_shape, operand(a).dtype)
    shape = constant(new_shape).tolist() if is_arrayx(new_shape) else new_shape
    return rearranged(lambda positions: numpy.resize(positions, shape), operand(a))


@composite()
def roll(a: ArrayLike, shift: ArrayLike, axis: Axes | None = None) -> Array:
    """The elements shifted along axes, wrapping round at the end."""
    a = operand(a)
    if axis is None:
        return ax.roll(a.ravel(), shift, 0).reshape(a.shape)
    result = a
    for steps, named in numpy.broadcast(constant(shift), axis):  # type: ignore[arg-type]
        one = axis_of(named, a.ndim)
        cut = -int(steps) % max(a.shape[one], 1)
        result = ax.concatenate(
            [result[along(one, slice(cut, None))], result[along(one, slice(cut))]], one
        )
    return ordered_like(result, a)


@composite()
def pad(
    array: ArrayLike, pad_width: Any, mode: str | Callable[..., Any] = "constant", **kwargs: Any
) -> Array:
    """A copy with a border added, filled as `mode` says."""
    return padded(array, pad_width, mode, kwargs)


@composite(view_of="filt")
def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes | None = None) -> Result:
    """`filt` without its leading or trailing zeros."""
    array = operand(filt)
    if is_called_by(numpy.poly1d.__init__) and ax.any(array == 0) and is_tracked(array):
        return array  # as in `polymul`, a leading zero keeps its derivative
    options = {} if axis is None else {"axis": axis}
    positions = numpy.arange(1, array.size + 1).reshape(array.shape)
    kept = numpy.trim_zeros(numpy.where(constant(array != 0), positions, 0), trim, **options)  # type: ignore[arg-type]
    offset = kept.ctypes.data - kept.base.ctypes.data if kept.size and kept.base is not None else 0
    corner = (
        numpy.unravel_index(offset // kept.itemsize, array.shape) if kept.size else [0] * kept.ndim
    )
    return array[
        tuple(slice(start, start + n) for start, n in zip(corner, kept.shape, strict=True))
    ]
