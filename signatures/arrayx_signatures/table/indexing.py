"""Rows that read, write and compute indices."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy

from ..core._native import ndarray, to_numpy, wrap
from ..core.hints import Array, ArrayLike, Axes, Result, Shape
from ..core.options import as_operand
from ..core.rows import ax, composite, routine
from ._keys import read, write
from ._layouts import in_order
from .helpers import (
    along,
    axis_of,
    cast,
    counting,
    flat_or_axis,
    operand,
    weak,
)


@composite(view_of="a", reference=operator.getitem, public=False)
def getitem(a: Array, key: Any, /) -> Result:
    """`a[key]`: a view for a basic key, and a copy for arrays of integers or masks."""
    return read(a, key)


@composite(fuses=True, writes="a", reference=operator.setitem, public=False)
def setitem(a: Array, key: Any, value: ArrayLike, /) -> None:
    """`a[key] = value`."""
    write(a, key, value)


@composite(method=True)
def take(
    a: ArrayLike,
    indices: ArrayLike,
    axis: int | None = None,
    out: Array | None = None,
    mode: str = "raise",
) -> Result:
    """The elements at `indices` along an axis."""
    a, axis = flat_or_axis(a, axis)
    return in_order(a[along(axis, _bounded(indices, a.shape[axis], mode))], "C")


@composite()
def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """For each slice along an axis, the elements at that slice's own indices."""
    arr, axis = flat_or_axis(arr, axis)
    return arr[_key_along(arr.shape, operand(indices), axis)]


@composite(method=True)
def choose(a: ArrayLike, choices: Any, out: Array | None = None, mode: str = "raise") -> Result:
    """At each position, the element of the choice that `a` numbers."""
    chosen, *options = ax.broadcast_arrays(a, *choices)
    if mode == "raise" and ((chosen < 0) | (chosen >= len(options))).any():
        raise ValueError("invalid entry in choice array")
    index = _bounded(chosen, len(options), mode)
    return ax.take_along_axis(ax.stack(options), index[None], 0)[0]


@composite()
def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None
) -> Array:
    """The slices along an axis for which `condition` holds."""
    if numpy.ndim(condition) != 1:
        raise ValueError("condition must be a 1-d array")
    return ax.take(a, ax.nonzero(condition)[0], axis)


@composite()
def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """A vector of the elements for which `condition` holds."""
    return ax.take(arr, ax.flatnonzero(condition))


@composite()
def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """At each position, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("select needs as many choices as conditions, and at least one")
    result: Any = default
    for condition, choice in zip(condlist[::-1], choicelist[::-1], strict=True):
        if operand(condition).dtype != bool:
            raise TypeError("select needs boolean conditions")
        result = ax.where(condition, choice, result)
    return result


@composite(fuses=True)
def where(
    condition: ArrayLike, x: ArrayLike | None = None, y: ArrayLike | None = None, /
) -> Result:
    """`x` where `condition` holds, else `y`; alone, the indices where it holds."""
    if x is None and y is None:
        return ax.nonzero(condition)
    if x is None or y is None:
        raise ValueError("either both or neither of x and y should be given")
    chosen = ax.prims.where(operand(condition), as_operand(x), as_operand(y))
    return chosen if chosen.ndim else ax.asarray(chosen)


@composite(calls_back=True, passes_on=3)
def piecewise(
    x: ArrayLike, condlist: Sequence[ArrayLike], funclist: Any, *args: Any, **kw: Any
) -> Array:
    """`x` with a different function applied where each condition holds."""
    x, conditions = ax.asarray(x), ax.asarray(condlist, bool)  # type: ignore[arg-type]
    if conditions.ndim == 0 or (x.ndim and not isinstance(condlist[0], list | ndarray)):
        conditions = conditions[None]
    if len(funclist) == len(conditions) + 1:
        conditions = ax.concatenate([conditions, ~conditions.any(0, keepdims=True)])
    if len(funclist) != len(conditions):
        raise ValueError("piecewise needs a function for each condition, and at most one more")
    result = ax.zeros_like(x)
    for condition, function in zip(conditions, funclist, strict=True):
        if not callable(function):
            result[condition] = function
        elif (values := x[condition]).size:
            result[condition] = function(to_numpy(values), *args, **kw)
    return result


@composite(writes="dst")
def copyto(dst: Array, src: ArrayLike, casting: str = "same_kind", where: bool = True) -> None:
    """Copy `src` into `dst`, broadcasting it."""
    value = weak(src)
    kind = value.dtype if hasattr(value, "dtype") else numpy.result_type(dst.dtype, value)
    if not numpy.can_cast(kind, dst.dtype, casting):  # type: ignore[arg-type]
        raise TypeError(f"copyto cannot cast {kind} to {dst.dtype} by rule {casting!r}")
    dst[...] = value if where is True else ax.where(where, ax.asarray(value, dst.dtype), dst)


@composite(writes="a", method=True)
def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Set the elements at flat indices."""
    index, values = _bounded(ind, a.size, mode).ravel(), ax.ravel(v)
    if values.size:
        index = ax.where(index < 0, index + a.size, index)
        if ((index < 0) | (index >= a.size)).any():
            raise IndexError(f"put: an index is out of bounds for size {a.size}")
        target = a if a.ndim else a[None]  # never wrapped: a NumPy array must refuse a derivative
        target[ax.unravel_index(index, target.shape)] = ax.resize(values, index.shape)


@composite(writes="arr")
def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int) -> None:
    """For each slice along an axis, set the elements at its own indices."""
    if axis is None:
        return ax.put(arr, indices, values)
    arr[_key_along(arr.shape, operand(indices), axis_of(axis, arr.ndim))] = values
    return None


@composite(writes="a")
def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Set the masked elements from the same flat positions of `values`."""
    a[...] = ax.where(ax.reshape(mask, a.shape), ax.resize(ax.asarray(values, a.dtype), a.shape), a)


@composite(writes="arr")
def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Set the masked elements to successive items of `vals`."""
    positions = ax.flatnonzero(ax.reshape(mask, arr.shape))
    if positions.size and numpy.size(vals) == 0:
        raise ValueError("Cannot insert from an empty array!")
    ax.put(arr, positions, vals)


@composite(writes="a")
def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Set the main diagonal."""
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError("fill_diagonal needs a matrix, or more axes that are all of one length")
    step = sum(a.shape[1] ** power for power in range(a.ndim))
    end = a.size if wrap or a.ndim > 2 else min(a.size, a.shape[1] ** 2)
    ax.put(a, numpy.arange(0, end, step), val)


@composite(view_of="v")
def diag(v: ArrayLike, k: int = 0) -> Array:
    """A matrix's diagonal, or the matrix with a vector on its diagonal."""
    v = operand(v)
    if v.ndim == 2:
        return v.diagonal(k)
    if v.ndim != 1:
        raise ValueError("Input must be 1- or 2-d.")
    size, index = len(v) + abs(k), numpy.arange(len(v))
    result = ax.zeros((size, size), v.dtype)
    result[index + max(-k, 0), index + max(k, 0)] = v
    return result


@composite()
def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The matrix with the flattened input on a diagonal."""
    return ax.diag(ax.ravel(v), k)


@composite()
def tril(m: ArrayLike, k: int = 0) -> Array:
    """A copy with zeros above diagonal `k`."""
    m = operand(m)
    return ax.where(_lower_triangle(m, k), m, False)


@composite()
def triu(m: ArrayLike, k: int = 0) -> Array:
    """A copy with zeros below diagonal `k`."""
    m = operand(m)
    return ax.where(_lower_triangle(m, k - 1), False, m)


@routine(method=True)
def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """The indices of the non-zero elements, one array for each axis."""


@routine()
def flatnonzero(a: ArrayLike) -> Array:
    """The flat indices of the non-zero elements."""


@routine()
def argwhere(a: ArrayLike) -> Array:
    """The indices of the non-zero elements, one row for each."""


@routine()
def ix_(*args: Any) -> tuple[Array, ...]:
    """Index arrays that select the cross product of several sequences."""


@routine()
def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The indices of the main diagonal, given its length."""


@routine()
def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """The indices of the main diagonal of `arr`."""


@routine()
def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices of a lower triangle, given its size."""


@routine()
def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """The indices of the lower triangle of `arr`."""


@routine()
def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices of an upper triangle, given its size."""


@routine()
def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, Array]:
    """The indices of the upper triangle of `arr`."""


@routine()
def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Array, Array]:
    """The indices that a function such as `triu` keeps of a square."""


@routine()
def ravel_multi_index(
    multi_index: Any, dims: Shape, mode: str = "raise", order: str = "C"
) -> Result:
    """Flat indices from coordinates."""


@routine()
def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Any, ...]:
    """Coordinates from flat indices."""


@composite(calls_back=True, passes_on=3)
def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """The results of a function on each vector along an axis."""
    arr = ax.asarray(arr)
    axis = axis_of(axis, arr.ndim)
    rows = ax.moveaxis(arr, axis, -1)
    if 0 in rows.shape[:-1]:
        raise ValueError("Cannot apply_along_axis when any iteration dimensions are 0")
    results = [
        ax.array(func1d(to_numpy(rows[index]), *args, **kwargs), subok=True)
        for index in numpy.ndindex(rows.shape[:-1])
    ]
    first = results[0]
    if type(first) is not ndarray:  # a subclass, which NumPy's function keeps
        replay = iter(results)
        return ax.apply_along_axis.reference(lambda _: next(replay), axis, numpy.empty(arr.shape))
    result = ax.stack(
        [ax.broadcast_to(x, first.shape) for x in results], dtype=first.dtype, casting="unsafe"
    ).reshape(rows.shape[:-1] + first.shape)
    return ax.moveaxis(result, range(arr.ndim - 1, result.ndim), range(axis, axis + first.ndim))


@composite(calls_back=True)
def apply_over_axes(func: Callable[..., Any], a: ArrayLike, axes: Axes) -> Array:
    """The result of reducing over each of several axes in turn."""
    result = ax.asarray(a)
    for named in numpy.asarray(axes).ravel().tolist():
        axis = axis_of(named, result.ndim)
        reduced = func(to_numpy(result), axis)
        if reduced.ndim not in (result.ndim, result.ndim - 1):
            raise ValueError("function is not returning an array of the correct shape")
        result = reduced if reduced.ndim == result.ndim else ax.expand_dims(reduced, axis)
    return wrap(result)


def _lower_triangle(m: Any, k: int) -> Any:
    return ax.tri(m.shape[-2:][0], m.shape[-1], k, bool)


def _bounded(indices: Any, length: int, mode: str) -> Any:
    index = ax.asarray(indices)
    if index.dtype.kind not in "biu" and index.size:
        raise TypeError(f"indices must be integers, not {index.dtype}")
    index = cast(index, numpy.intp)
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode == "raise":
        return index
    return ax.asarray(index % length if mode == "wrap" else ax.clip(index, 0, length - 1))


def _key_along(shape: tuple[int, ...], indices: Any, axis: int) -> tuple[Any, ...]:
    if indices.dtype.kind not in "iu":
        raise IndexError("`indices` must be an integer array")
    if indices.ndim != len(shape):
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    return tuple(
        indices
        if other == axis
        else counting(n, indices.device).reshape(n, *[1] * (len(shape) - 1 - other))
        for other, n in enumerate(shape)
    )
