"""Rows that choose elements by their order, and say where they were."""

from __future__ import annotations

import operator
from typing import Any, NamedTuple

from ...core.devices import CPU
from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ..helpers import along, at_least_single, is_tracked, operand
from ._rows import checked_axis, rows


class ValuesAndIndices(NamedTuple):
    """The elements that were chosen, and their positions along the axis."""

    values: Any
    indices: Any


ValuesAndIndices.__module__ = "arrayx"  # the path that a pickle names


@rows.composite()
def topk(
    input: ArrayLike, k: int, axis: int = -1, largest: bool = True, sorted: bool = True
) -> ValuesAndIndices:
    """The `k` largest or smallest elements along an axis, and their indices.

    They always come in order, the earlier of two equal ones first. NaN counts as largest.
    """
    x, axis = _ordered_operand("topk", input, axis)
    _check_k("topk", k, 0, x, axis)
    terms = ax.moveaxis(at_least_single(x), axis, -1)
    is_few = 0 < k < x.shape[axis] // 8 and x.size >= 2048
    if is_few and x.device == CPU and not is_tracked(x) and not ax.isnan(x).any():
        finalists = _finalists(terms, k, largest)
        order = _best_first(ax.take_along_axis(terms, finalists, -1), largest)
        indices = ax.take_along_axis(finalists, order, -1)
    else:
        indices = _best_first(terms, largest)[..., :k]
    indices = ax.moveaxis(indices, -1, axis).copy()
    return ValuesAndIndices(ax.take_along_axis(x, indices, axis), indices)


@rows.composite()
def kthvalue(input: ArrayLike, k: int, axis: int = -1, keepdims: bool = False) -> ValuesAndIndices:
    """The `k`th smallest element along an axis, counting from 1, and its index."""
    x, axis = _ordered_operand("kthvalue", input, axis)
    _check_k("kthvalue", k, 1, x, axis)
    return _selected(x, _index_of_rank(x, k - 1, axis), axis, keepdims)


@rows.composite()
def median_with_indices(
    input: ArrayLike, axis: int = -1, keepdims: bool = False
) -> ValuesAndIndices:
    """The lower of the middle elements along an axis, or the first NaN, and its index."""
    x, axis = _ordered_operand("median_with_indices", input, axis)
    if x.shape[axis] == 0:
        raise ValueError(f"median_with_indices: axis {axis} of shape {x.shape} is empty")
    missing = ax.isnan(x)
    indices = ax.where(
        missing.any(axis, keepdims=True),
        ax.argmax(missing, axis, keepdims=True),
        _index_of_rank(x, (x.shape[axis] - 1) // 2, axis),
    )
    return _selected(x, indices, axis, keepdims)


@rows.composite()
def cummax(input: ArrayLike, axis: int) -> ValuesAndIndices:
    """The largest element so far along an axis, and the latest index at which it occurred."""
    return _records(ax.maximum, *_ordered_operand("cummax", input, axis))


@rows.composite()
def cummin(input: ArrayLike, axis: int) -> ValuesAndIndices:
    """The smallest element so far along an axis, and the latest index at which it occurred."""
    return _records(ax.minimum, *_ordered_operand("cummin", input, axis))


@rows.composite()
def unique_consecutive(
    input: ArrayLike,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Result:
    """The first of each run of equal elements, or of equal slices along an axis.

    It can also give the run that each one is in, and the length of each run.
    """
    x = operand(input)
    place = 0 if axis is None else checked_axis("unique_consecutive", axis, x)
    items = x.ravel() if axis is None else ax.moveaxis(x, place, 0)
    differs = (items[1:] != items[:-1]).any(tuple(range(1, items.ndim)))
    is_first = ax.concatenate([ax.ones(min(len(items), 1), bool), differs])
    starts = ax.flatnonzero(is_first)
    results = [ax.moveaxis(items[starts], 0, place)]
    if return_inverse:
        results.append((ax.cumsum(is_first) - 1).reshape(x.shape if axis is None else len(items)))
    if return_counts:
        results.append(ax.diff(ax.concatenate([starts, ax.full(1, len(items))])))
    return tuple(results) if len(results) > 1 else results[0]


def _ordered_operand(name: str, input: ArrayLike, axis: int) -> tuple[Any, int]:
    x = operand(input)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: input must be real, not {x.dtype}")
    return x, checked_axis(name, axis, x)


def _check_k(name: str, k: int, least: int, x: Any, axis: int) -> None:
    if not least <= operator.index(k) <= x.shape[axis]:
        raise ValueError(
            f"{name}: k must be from {least} to {x.shape[axis]} "
            f"for axis {axis} of shape {x.shape}, not {k}"
        )


def _order(x: Any, axis: int) -> Any:
    return ax.argsort(at_least_single(x), axis, stable=True)  # bfloat16's own sort misplaces NaN


def _best_first(x: Any, largest: bool) -> Any:
    return x.shape[-1] - 1 - _order(x[..., ::-1], -1)[..., ::-1] if largest else _order(x, -1)


def _finalists(x: Any, k: int, largest: bool) -> Any:
    """The indices of the best `k` along the last axis, in linear time. `x` has no NaN."""
    length = x.shape[-1]
    rank = length - k if largest else k - 1
    bar = ax.partition(x, rank)[..., rank, None]
    chosen = x >= bar if largest else x <= bar
    if ax.count_nonzero(chosen) > k * bar.size:
        better, tied = chosen & (x != bar), x == bar
        chosen = better | (tied & (tied.cumsum(-1) <= k - better.sum(-1, keepdims=True)))
    return ax.flatnonzero(chosen).reshape(*x.shape[:-1], k) % length


def _index_of_rank(x: Any, rank: int, axis: int) -> Any:
    return _order(x, axis)[along(axis, slice(rank, rank + 1))].copy()


def _selected(x: Any, indices: Any, axis: int, keepdims: bool) -> ValuesAndIndices:
    parts = ax.take_along_axis(x, indices, axis), indices
    return ValuesAndIndices(*[part if keepdims else part[along(axis, 0)] for part in parts])


def _records(extreme: Any, x: Any, axis: int) -> ValuesAndIndices:
    terms = ax.moveaxis(at_least_single(x), axis, -1)
    is_record = (terms == _running(extreme, terms)) | ax.isnan(terms)
    latest = _running(ax.maximum, ax.where(is_record, ax.arange(terms.shape[-1]), 0))
    indices = ax.moveaxis(latest, -1, axis)
    return ValuesAndIndices(ax.take_along_axis(x, indices, axis), indices)


def _running(extreme: Any, x: Any) -> Any:
    """`extreme.accumulate` along the last axis, whose own body takes a step for each element."""
    if x.device == CPU and not is_tracked(x):
        return extreme.accumulate(x, -1)
    reach = 1
    while reach < x.shape[-1]:
        x = ax.concatenate([x[..., :reach], extreme(x[..., reach:], x[..., :-reach])], -1)
        reach *= 2
    return x
