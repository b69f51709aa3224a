"""Looking up rows of a table by their labels."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_choice
from ..helpers import cast, constant, operand
from ._floats import widened
from ._labels import as_one_hot, integers, rows_at
from ._rows import rows
from ._writes import writable
from .distances import p_norm


def _table(name: str, weight: Any, padding_idx: int | None) -> tuple[Any, int | None]:
    table = operand(weight)
    if table.ndim != 2:
        raise ValueError(f"{name} needs a matrix as weight, not shape {table.shape}")
    if padding_idx is not None and not -len(table) <= padding_idx < len(table):
        raise IndexError(f"{name} got padding_idx {padding_idx} for a weight of {table.shape}")
    return table, None if padding_idx is None else padding_idx % len(table)


def _as_if(values: Any, x: Any, factor: Any = 1) -> Any:
    """The numbers of `values`, with the derivative of `x * factor`."""
    finite = ax.where(ax.isfinite(x), x, 0)
    return ax.snapshot(values) + (finite - ax.snapshot(finite)) * factor


def _shorten(name: str, weight: Any, labels: Any, max_norm: float, norm_type: float) -> None:
    """Scale rows down in place. A derivative passes through as if they had always been so."""
    table = writable(name, "weight", weight)
    vectors = widened(name, rows_at(name, "input", table, labels))[0]
    lengths = p_norm(ax.snapshot(vectors), norm_type, -1, True)
    factors = ax.where(lengths > max_norm, max_norm / (lengths + 1e-7), 1)
    table[labels] = _as_if(vectors * factors, vectors)


def _looked_up(name: str, table: Any, labels: Any, scale_grad_by_freq: bool) -> Any:
    vectors = rows_at(name, "input", table, labels)
    if not scale_grad_by_freq or not labels.size:
        return vectors
    ordered = ax.sort(labels, None)
    counts = ax.searchsorted(ordered, labels, "right") - ax.searchsorted(ordered, labels)
    wide = widened(name, vectors)[0]
    return cast(_as_if(wide, wide, 1 / operand(counts)[..., None].astype(wide.dtype)), table.dtype)


@rows.composite(writes="weight", writes_if=lambda given: given.get("max_norm") is not None)
def embedding(
    input: ArrayLike,
    weight: ArrayLike,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Array:
    """The rows of `weight` that `input` names. Row `padding_idx` gets no gradient.

    Those longer than `max_norm` are first shortened in place. Gradients are always dense.
    """
    labels = integers("embedding", "input", input)
    table, padding = _table("embedding", weight, padding_idx)
    if max_norm is not None:
        _shorten("embedding", weight, labels, max_norm, norm_type)
    vectors = _looked_up("embedding", table, labels, scale_grad_by_freq)
    if padding is None:
        return vectors
    return ax.where(labels[..., None] == padding, ax.snapshot(vectors), vectors)


def _bag_bounds(labels: Any, offsets: Any, include_last_offset: bool) -> Any:
    """Where each bag starts and the last one ends, on the host."""
    if labels.ndim == 2 and offsets is None:
        return numpy.arange(len(labels) + 1) * labels.shape[1]
    if labels.ndim != 1 or offsets is None:
        raise ValueError(
            "embedding_bag needs an input of 2 dimensions, or of 1 with offsets, "
            f"not shape {labels.shape} with{'out' * (offsets is None)} them"
        )
    starts = numpy.asarray(constant(integers("embedding_bag", "offsets", offsets)))
    ends = numpy.append(starts, labels.size)
    bounds = starts if include_last_offset else ends
    if starts.ndim != 1 or not bounds.size or starts[:1].any() or (numpy.diff(ends) < 0).any():
        raise ValueError(
            f"embedding_bag needs a vector of offsets that rise from 0 to at most {labels.size}, "
            f"not {starts}"
        )
    return bounds


def _bag_maxima(vectors: Any, counted: Any, bounds: Any) -> Any:
    """The first of equal largest elements gets the derivative, and an empty bag gives zeros."""
    places = bounds[:-1, None] + numpy.arange(numpy.diff(bounds).max())
    is_inside = places < bounds[1:, None]
    places = numpy.where(is_inside, places, 0)
    is_member = (counted[places] & is_inside)[..., None]
    members = ax.where(is_member, vectors[places], -numpy.inf)
    largest = ax.take_along_axis(members, ax.argmax(members, 1, keepdims=True), 1)[:, 0]
    return ax.where(is_member.any(1), largest, 0)


@rows.composite(writes="weight", writes_if=lambda given: given.get("max_norm") is not None)
def embedding_bag(
    input: ArrayLike,
    weight: ArrayLike,
    offsets: ArrayLike | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    mode: str = "mean",
    sparse: bool = False,
    per_sample_weights: ArrayLike | None = None,
    include_last_offset: bool = False,
    padding_idx: int | None = None,
) -> Array:
    """The "sum", "mean" or "max" of the embeddings in each bag, leaving out `padding_idx`.

    A bag is a row of `input`, or the part of a vector that starts at one of `offsets`.
    """
    name = "embedding_bag"
    labels, (table, padding) = integers(name, "input", input), _table(name, weight, padding_idx)
    check_choice(name, "mode", mode, ("sum", "mean", "max"))
    factors = None if per_sample_weights is None else widened(name, per_sample_weights)[0]
    if factors is not None and (mode != "sum" or factors.shape != labels.shape):
        raise ValueError(
            f"{name} needs mode 'sum' and the input's shape {labels.shape} for "
            f"per_sample_weights, not {mode!r} and {factors.shape}"
        )
    bounds = _bag_bounds(labels, offsets, include_last_offset)
    if max_norm is not None:
        _shorten(name, weight, labels, max_norm, norm_type)
    labels = labels.reshape(-1)[: bounds[-1]]
    vectors, dtype = widened(name, _looked_up(name, table, labels, scale_grad_by_freq))
    counted = labels != (-1 if padding is None else padding)
    if mode == "max" and labels.size:
        return cast(_bag_maxima(vectors, counted, bounds), dtype)
    if factors is not None:
        vectors = vectors * cast(factors, vectors.dtype).reshape(-1, 1)[: bounds[-1]]
    bags = numpy.repeat(numpy.arange(len(bounds) - 1), numpy.diff(bounds))

    def summed(terms: Any) -> Any:
        totals = ax.zeros_like(terms, shape=(len(bounds) - 1, terms.shape[1]))
        ax.add.at(totals, bags, terms)
        return totals

    totals = summed(ax.where(counted[:, None], vectors, 0))
    if mode == "mean":
        totals = totals / ax.maximum(summed(counted[:, None].astype(totals.dtype)), 1)
    return cast(totals, dtype)


@rows.composite()
def one_hot(tensor: ArrayLike, num_classes: int = -1) -> Array:
    """Integers along a new last axis: 1 at the label, and 0 elsewhere."""
    labels = integers("one_hot", "tensor", tensor)
    if num_classes == -1 and labels.size:
        num_classes = max(int(labels.max()), 0) + 1
    if num_classes < 1:
        raise ValueError(
            f"one_hot needs a positive num_classes for a tensor of shape {labels.shape}, "
            f"not {num_classes}"
        )
    return as_one_hot("one_hot", "tensor", labels, num_classes).astype(numpy.int64)
