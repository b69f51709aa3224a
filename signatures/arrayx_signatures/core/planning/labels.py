"""Planners for the layers that take labels. `layers.py` says how a layer is run.

The kernels for cross entropy skip `ignore_index`, and apply the `reduction`, themselves.
"""

from __future__ import annotations

from typing import Any

from .._native import Op, ndarray
from ..layout import reshaped
from ..specs import Spec, working_dtype
from .fusing import fused
from .indexed import put_add, take
from .launch import as_result, is_set
from .layers import launched, layer
from .moves import INT64, array_of, dense, filled
from .planners import plans


def _require_labels(labels: ndarray, count: int, ignored: int | None = None) -> None:
    """It costs one flag, read back. The caller knows the argument's name, and says more."""

    def has_stray(labels: ndarray) -> Any:
        is_stray = (labels < 0) | (labels >= count)
        return (is_stray if ignored is None else is_stray & (labels != ignored)).any()

    if is_set(fused(has_stray, labels)):
        raise IndexError(f"a label is not from 0 to {count - 1}")


@layer("nn.label_entropy")
def _label_entropy(specs: list[Spec], scores: Any, labels: Any, ignored: int, mode: str) -> Any:
    _require_labels(labels, scores.shape[-1], ignored)
    if not (scores.ndim == labels.ndim == 2 and len(scores) == len(labels)):
        return None
    loss = Spec((len(labels) if mode == "none" else 1,), specs[0].dtype)
    found = launched(
        "nn.cross_entropy", [scores, labels[:, 0]], [loss], ignore_index=ignored, reduction=mode
    )
    return None if found is None else reshaped(found, specs[0].shape)


@layer("nn.label_entropy_pullback")
def _label_entropy_pullback(
    specs: list[Spec], g: Any, scores: Any, labels: Any, ignored: int, mode: str
) -> Any:
    if not (g.ndim == scores.ndim == labels.ndim == 2 and len(scores) == len(labels)):
        return None
    inputs = [array_of(g[:, 0], g.device, scores.dtype), scores, labels[:, 0]]
    return launched(
        "nn.cross_entropy_pullback", inputs, specs, ignore_index=ignored, reduction=mode
    )


@plans("nn.lookup")
def _lookup(op: Op[..., Any], device: str, table: Any, labels: Any) -> ndarray:
    table, labels = array_of(table, device, table.dtype), array_of(labels, device, INT64)
    _require_labels(labels, len(table))
    rows = take(dense(table), dense(labels).ravel())
    return as_result(reshaped(rows, (*labels.shape, table.shape[1])))


@plans("nn.lookup_pullback")
def _lookup_pullback(op: Op[..., Any], device: str, g: Any, labels: Any, count: int) -> ndarray:
    """`lookup` has checked the labels."""
    dtype = working_dtype(g.dtype)
    totals = filled(device, (count, g.shape[-1]), dtype.type(0))
    terms = reshaped(dense(array_of(g, device, dtype)), (-1, g.shape[-1]))
    put_add(totals, dense(array_of(labels, device, INT64)).ravel(), terms)
    return array_of(totals, device, g.dtype)
