"""Integers that name a class or a row. Unlike an index, one may not be negative."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.devices import CPU
from ...core.rows import ax
from ..helpers import cast, constant, counting, operand, unwrapped
from ._layers import lookup, suits_kernel


def integers(name: str, argument: str, value: Any) -> Any:
    labels = operand(value)
    if labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(
            f"{name} needs integers as {argument}, not {labels.dtype} of shape {labels.shape}"
        )
    return cast(labels, numpy.dtype(numpy.intp))


def rows_at(name: str, argument: str, table: Any, labels: Any) -> Any:
    """`table[labels]`. The gather does the checking, as reading labels would make `vmap` loop."""
    try:
        if table.device != CPU and table.ndim == 2 and labels.size and suits_kernel(table):
            return lookup(table, labels)
        return ax.gather(table, unwrapped(labels, len(table)))
    except IndexError:
        raise out_of_range(name, argument, labels, len(table)) from None


def out_of_range(
    name: str, argument: str, labels: Any, count: int, ignored: int | None = None
) -> IndexError:
    values = numpy.asarray(constant(labels))
    outside = values[((values < 0) | (values >= count)) & (values != ignored)]
    return IndexError(
        f"{name} needs {argument} from 0 to {count - 1}, but "
        f"{outside[0] if outside.size else count} is in that array of shape {labels.shape}"
    )


def _checked(name: str, argument: str, labels: Any, count: int) -> tuple[Any, Any]:
    """The labels along a new last axis, and all the classes."""
    classes = operand(counting(count, labels.device))
    return operand(rows_at(name, argument, classes, labels))[..., None], classes


def as_one_hot(name: str, argument: str, labels: Any, count: int) -> Any:
    """Checked labels as truth values, along a new last axis of `count` classes."""
    column, classes = _checked(name, argument, labels, count)
    return column == classes


def picked(name: str, argument: str, scores: Any, labels: Any) -> Any:
    """Each label's score, from the last axis."""
    column, classes = _checked(name, argument, labels, scores.shape[-1])
    if scores.device == CPU and suits_kernel(scores):
        starts = numpy.arange(0, scores.size, len(classes)).reshape(column.shape)
        return ax.gather(scores.reshape(-1), starts + column).sum(-1)
    # A mask fuses with the softmax before it, forward and backward, where a gather would not.
    return ax.where(column == classes, scores, 0).sum(-1)
