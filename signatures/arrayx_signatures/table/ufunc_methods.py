"""The methods that every ufunc has."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ..core._native import ADD_TO, is_arrayx, ufunc
from ..core.hints import NO_VALUE, Array, ArrayLike, Axes, DTypeLike, Out, Result
from ..core.nested import map_leaves
from ..core.rows import Namespace, ax
from ._folds import fold, fold_runs, ranks, scan_in_place
from ._keys import write
from ._layouts import in_order
from .helpers import (
    at_least_single,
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

rows = Namespace("ufunc.", numpy.ufunc, owner=ufunc)

_LONG_SEGMENT = 1024
"""From this many elements, a call for each segment costs less than gathering them all."""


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
    if op in (ax.add, ax.multiply):
        return (ax.sum if op is ax.add else ax.prod)(
            array, axis, dtype, None, keepdims, initial, where
        )
    if op in (ax.maximum, ax.minimum):
        return (ax.max if op is ax.maximum else ax.min)(array, axis, None, keepdims, initial, where)
    axes = axes_of(axis, array.ndim)
    terms = ax.moveaxis(merge_axes(array, axes), -1, 0)
    masks = None
    if where is not NO_VALUE and where is not True:
        masks = ax.moveaxis(merge_axes(ax.broadcast_to(where, array.shape), axes), -1, 0)
    start = initial if given(initial) else op.identity
    if start is None and (masks is not None or len(terms) == 0):
        raise ValueError(f"{name} has no identity, so this reduction needs an initial value")
    kind = op.reference.reduce(numpy.ones(1, array.dtype)).dtype
    if op.row.is_associative and len(terms) > 1:
        if masks is not None:  # fmax and fmin have no identity, but their start may repeat
            neutral = start if op.identity is None else numpy.array(op.identity).astype(kind)
            terms, masks = ax.where(masks, cast(terms, kind), ax.asarray(neutral, kind)), None
        terms = fold(op, cast(terms, kind))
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
    if op in (ax.add, ax.multiply):
        return (ax.cumsum if op is ax.add else ax.cumprod)(array, axis, dtype)
    terms = ax.moveaxis(cast(operand(array), dtype), axis, 0)
    result = terms.astype(op.reference.reduce(numpy.ones(1, terms.dtype)).dtype)
    if op.row.is_associative:
        scan_in_place(op, result)
    else:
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
    array, starts = operand(array), numpy.asarray(constant(indices), numpy.intp)
    kind = op.reference.reduce(numpy.ones(1, array.dtype), dtype=dtype).dtype
    terms = ax.moveaxis(cast(array, kind), axis, 0)
    if starts.ndim != 1:
        raise ValueError(f"{op.__name__}.reduceat needs a vector of indices")
    if ((starts < 0) | (starts >= len(terms))).any():
        raise IndexError(
            f"an index of {op.__name__}.reduceat is out of bounds for length {len(terms)}"
        )
    lengths = numpy.maximum(numpy.diff(starts, append=len(terms)), 1)
    are_short = op.row.is_associative and lengths.sum() < _LONG_SEGMENT * len(starts)
    if are_short or not len(starts):
        result = fold_runs(op, terms[numpy.repeat(starts, lengths) + ranks(lengths)], lengths)
    else:
        result = ax.stack(
            [
                op.reduce(terms[start : start + length], 0, kind) if length > 1 else terms[start]
                for start, length in zip(starts.tolist(), lengths.tolist(), strict=True)
            ]
        )
    return in_order(ax.moveaxis(result, 0, axis), "C")


@rows.composite(masks_out=True)
def outer(op: ufunc, a: ArrayLike, b: ArrayLike, /, **options: Any) -> Result:
    """Apply the ufunc to every pair of an element of `a` and one of `b`."""
    a, b = ax.asarray(a), operand(b)
    return op(a[(..., *[None] * b.ndim)], b, **options)


@rows.composite(writes="a")
def at(op: ufunc, a: Array, indices: Any, b: ArrayLike | None = None, /) -> None:
    """Apply the ufunc in place at `indices`, once for each time that an index occurs."""
    if not is_arrayx(a):
        plain = [] if b is None else [numpy.asarray(b)]  # this refuses a derivative
        at.on_host(op, a, map_leaves(constant, indices), *plain)
        return None
    if not a.flags.writeable:  # NumPy's own `at` does not always check
        raise ValueError(f"{op.__name__}.at: the array is read-only")
    if op in (ax.add, ax.subtract):
        return write(a, indices, weak(b) if op is ax.add else -weak(b), ADD_TO)
    positions = _flat_positions(a.shape, map_leaves(constant, indices))
    values = [] if b is None else [ax.broadcast_to(b, numpy.shape(positions)).ravel()]
    positions, target = numpy.ravel(positions), ax.atleast_1d(a)
    order = numpy.argsort(positions, stable=True)
    places, starts, counts = numpy.unique(positions[order], return_index=True, return_counts=True)
    if op.row.is_associative and values and _only_rounds(op, a.dtype, values[0].dtype):
        key = numpy.unravel_index(places, target.shape)
        # The values alone may be out of the target's range, though no step's result is.
        terms = at_least_single(cast(values[0], numpy.result_type(a.dtype, values[0].dtype)))
        # Each run starts with the target's own value, as NumPy's does.
        runs = ax.insert(terms[order], starts, target[key])
        target[key] = fold_runs(op, runs, counts + 1)
        return None
    for occurrence in range(counts.max(initial=0)):
        is_due = counts > occurrence
        key = numpy.unravel_index(places[is_due], target.shape)
        chosen = order[starts[is_due] + occurrence]
        target[key] = op(target[key], *[value[chosen] for value in values])
    return None


def _flat_positions(shape: tuple[int, ...], key: Any) -> Any:
    """`arange(size).reshape(shape)[key]`, without making an array of that size."""
    parts = key if isinstance(key, tuple) else (key,)
    if len(shape) == len(parts) == 1 and numpy.asarray(parts[0]).dtype.kind in "iu":
        numpy.broadcast_to(0, shape)[key]  # checks the range
        return numpy.asarray(parts[0]).astype(numpy.intp) % max(shape[0], 1)
    grids = numpy.indices(shape, sparse=True) or (numpy.zeros((), numpy.intp),)
    steps = [math.prod(shape[axis + 1 :]) for axis in range(len(grids))]
    return sum(numpy.broadcast_to(x, shape)[key] * n for x, n in zip(grids, steps, strict=True))


def _only_rounds(op: ufunc, target: Any, value: Any) -> bool:
    """Whether storing a step's result loses no more than that, so that steps may be regrouped."""
    result = op.reference.resolve_dtypes((target, value, None))[-1]
    return numpy.can_cast(result, target, "same_kind" if target.kind in "fc" else "safe")
