"""Formulas for the layers that take labels: cross entropy, and looking up rows.

Scores are (..., examples, classes), and labels are a column beside them. The formulas for cross
entropy pick with a mask, which fuses with the softmax where a gather would not. They leave it to
the caller to check the labels.
"""

from __future__ import annotations

from typing import Any

import numpy

from ...core.decompositions import decomposes
from ...core.rows import ax
from ...core.specs import Spec, working_dtype
from ..helpers import counting, unwrapped
from .layers import softmax


def _counted(column: Any, ignored: int, dtype: Any, keepdims: bool = False) -> Any:
    return ax.sum((column != ignored).astype(dtype), (-2, -1), keepdims=keepdims)


@decomposes("nn.label_entropy")
def entropy(scores: Any, column: Any, *, ignored: int, mode: str) -> Any:
    is_label = column == counting(scores.shape[-1], scores.device)
    logs = softmax(scores, axis=-1, is_log=True)
    terms = ax.where(column != ignored, -ax.sum(ax.where(is_label, logs, 0), -1, keepdims=True), 0)
    if mode == "none":
        return terms[..., 0]
    total = ax.sum(terms, (-2, -1))
    with numpy.errstate(invalid="ignore"):
        return total / _counted(column, ignored, total.dtype) if mode == "mean" else total


def entropy_pullback(g: Any, scores: Any, column: Any, ignored: int, mode: str) -> Any:
    is_label = column == counting(scores.shape[-1], scores.device)
    if mode == "mean":
        g = g / ax.maximum(_counted(column, ignored, g.dtype, keepdims=True), 1)
    slopes = softmax(scores, axis=-1, is_log=False) - is_label.astype(scores.dtype)
    return ax.scale(ax.where(column != ignored, g, 0), slopes)


def entropy_result(scores: Any, column: Any, *, ignored: int, mode: str) -> Spec:
    *stack, examples = numpy.broadcast_shapes(scores.shape, column.shape)[:-1]
    return Spec((*stack, examples) if mode == "none" else (*stack,), working_dtype(scores.dtype))


def entropy_pullback_result(g: Any, scores: Any, column: Any, *parameters: Any) -> Spec:
    return Spec(numpy.broadcast_shapes(g.shape, scores.shape, column.shape), scores.dtype)


@decomposes("nn.lookup", "biufc")
def _lookup(table: Any, names: Any) -> Any:
    return ax.gather(table, unwrapped(names, len(table)))


def lookup_result(table: Any, names: Any) -> Spec:
    return Spec((*names.shape, table.shape[1]), table.dtype)
