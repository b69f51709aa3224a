"""Integers that name a class or a row. Unlike an index, one may not be negative."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.rows import ax
from ..helpers import cast, constant, counting, operand


def integers(name: str, argument: str, value: Any) -> Any:
    labels = operand(value)
    if labels.dtype.kind not in "iu" and labels.size:
        raise TypeError(
            f"{name} needs integers as {argument}, not {labels.dtype} of shape {labels.shape}"
        )
    return cast(labels, numpy.dtype(numpy.intp))


def rows_at(name: str, argument: str, table: Any, labels: Any) -> Any:
    """`table[labels]`. The gather does the checking, as reading labels would make `vmap` loop."""
    count = len(table)
    try:
        return ax.gather(table, ax.where(labels < 0, count, labels))
    except IndexError:
        raise IndexError(
            f"{name} needs {argument} from 0 to {count - 1}, but "
            f"{_first_outside(labels, count)} is in that array of shape {labels.shape}"
        ) from None


def _first_outside(labels: Any, count: int) -> int:
    values = numpy.asarray(constant(labels))
    outside = values[(values < 0) | (values >= count)]
    return int(outside[0]) if outside.size else count


def as_one_hot(name: str, argument: str, labels: Any, count: int) -> Any:
    """Checked labels as truth values, along a new last axis of `count` classes."""
    classes = operand(counting(count, labels.device))
    return operand(rows_at(name, argument, classes, labels))[..., None] == classes
