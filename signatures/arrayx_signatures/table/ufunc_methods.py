"""The methods that every ufunc has."""

from __future__ import annotations

from typing import Any

import numpy

from ..core._native import ADD_TO, ufunc
from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Out, Result
from ..core.nested import map_leaves
from ..core.rows import Namespace, ax
from ._common import (
    axes_of,
    cast,
    constant,
    flag,
    given,
    keep_axes,
    merge_axes,
    operand,
    scalar_if_0d,
    weak,
)
from ._keys import write

rows = Namespace("ufunc.", numpy.ufunc, owner=ufunc)


@rows.composite()
def reduce(
    op: ufunc,
    array: ArrayLike,
    /,
    axis: Axes | None = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
    **options: Any,
) -> Result:
    """Combine the elements along some axes into one."""
    keepdims, initial, where = (
        options.pop(name, NO_VALUE) for name in ("keepdims", "initial", "where")
    )
    if options:
        raise TypeError(f"reduce got unexpected keywords: {', '.join(options)}")
    name, array = op.__name__, cast(operand(array), dtype)
    if name in ("add", "multiply"):
        return (ax.sum if name == "add" else ax.prod)(
            array, axis, dtype, None, keepdims, initial, where
        )
    if name in ("maximum", "minimum"):
        return getattr(ax, name[:3])(array, axis, None, keepdims, initial, where)
    axes = axes_of(axis, array.ndim)
    terms = ax.moveaxis(merge_axes(array, axes), -1, 0)
    masks = None
    if where is not NO_VALUE and where is not True:
        masks = ax.moveaxis(merge_axes(ax.broadcast_to(where, array.shape), axes), -1, 0)
    start = initial if given(initial) else op.identity
    if start is None and (masks is not None or len(terms) == 0):
        raise ValueError(f"{name} has no identity, so this reduction needs an initial value")
    kind = op.reference.reduce(numpy.ones(1, array.dtype)).dtype
    result = (
        terms[0].astype(kind)
        if start is None
        else ax.full(
            terms.shape[1:],
            numpy.array(start).astype(kind) if start is op.identity else start,
            kind,
        )
    )
    for index in range(start is None, len(terms)):
        combined = op(result, terms[index])
        result = combined if masks is None else ax.where(masks[index], combined, result)
    return keep_axes(result, array.shape, axes) if flag(keepdims) else scalar_if_0d(result)


@rows.composite()
def accumulate(
    op: ufunc, array: ArrayLike, /, axis: int = 0, dtype: DTypeLike | None = None, out: Out = None
) -> Array:
    """Combine the elements along an axis, keeping every partial result."""
    if op.__name__ in ("add", "multiply"):
        return (ax.cumsum if op.__name__ == "add" else ax.cumprod)(array, axis, dtype)
    terms = ax.moveaxis(cast(operand(array), dtype), axis, 0)
    result = terms.astype(op.reference.reduce(numpy.ones(1, terms.dtype)).dtype)
    for index in range(1, len(result)):
        result[index] = op(result[index - 1], terms[index])
    return ax.moveaxis(result, 0, axis)


@rows.composite()
def reduceat(
    op: ufunc,
    array: ArrayLike,
    /,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Out = None,
) -> Array:
    """Reduce each of the segments that start at `indices`."""
    terms, starts = ax.moveaxis(array, axis, 0), numpy.asarray(constant(indices)).tolist()
    if not all(0 <= start < len(terms) for start in starts):
        raise IndexError(
            f"an index of {op.__name__}.reduceat is out of bounds for length {len(terms)}"
        )
    stops = [*starts[1:], len(terms)]
    parts = [
        op.reduce(terms[a : max(b, a + 1)], 0, dtype) for a, b in zip(starts, stops, strict=True)
    ]
    return ax.stack(parts, axis)


@rows.composite(masks_out=True)
def outer(op: ufunc, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Result:
    """Apply the ufunc to every pair of an element of `a` and one of `b`."""
    a, b = ax.asarray(a), operand(b)
    return op(a[(..., *[None] * b.ndim)], b, **options)


@rows.composite(writes="a")
def at(op: ufunc, a: Array, indices: Any, b: ArrayLike | None = None, /) -> None:
    """Apply the ufunc in place at `indices`, once for each time that an index occurs."""
    if not a.flags.writeable:  # NumPy's own `at` does not always check
        raise ValueError(f"{op.__name__}.at: the array is read-only")
    if op.__name__ in ("add", "subtract"):
        return write(a, indices, weak(b) if op.__name__ == "add" else -weak(b), ADD_TO)
    positions = numpy.arange(a.size).reshape(a.shape)[map_leaves(constant, indices)]
    values = [] if b is None else [ax.broadcast_to(b, numpy.shape(positions)).ravel()]
    positions, target = numpy.ravel(positions), ax.atleast_1d(a)
    waiting = numpy.arange(positions.size)
    while waiting.size:
        # Each round takes the earliest remaining occurrence of every position.
        first = numpy.unique(positions[waiting], return_index=True)[1]
        key = numpy.unravel_index(positions[waiting[first]], target.shape)
        target[key] = op(target[key], *[value[waiting[first]] for value in values])
        waiting = numpy.delete(waiting, first)
    return None
