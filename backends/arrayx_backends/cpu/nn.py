"""The CPU's functions and shortcuts for `arrayx.nn`, which load with its first call."""

from __future__ import annotations

import functools
from typing import Any

import numpy

from arrayx_signatures.core._native import eagerly, is_arrayx, layout_of
from arrayx_signatures.core.decompositions import decompose, in_single
from arrayx_signatures.core.devices import CPU, default_device
from arrayx_signatures.core.nested import map_leaves
from arrayx_signatures.core.rows import ax
from arrayx_signatures.core.specs import is_half, working_dtype
from arrayx_signatures.table.decompositions import attention as bands
from arrayx_signatures.table.decompositions import windows

from . import _kernels, attention, layers
from .functions import FUNCTIONS
from .shortcuts import FOR_LAYERS


def _on_arrays(function: Any, *operands: Any, **parameters: Any) -> Any:
    """Call code that is written in rows, on NumPy's arrays."""
    with default_device(CPU), numpy.errstate(all="ignore"):
        arrays = [ax.asarray(x) if type(x) is numpy.ndarray else x for x in operands]
        found = eagerly(function, *arrays, **parameters)
    return map_leaves(lambda x: layout_of(x) if is_arrayx(x) else x, found)


def _by_slices(name: str, *operands: Any, **parameters: Any) -> Any:
    if any(is_half(x.dtype) for x in operands):  # the shortcuts take it once it is widened
        op = getattr(ax.nn, name.removeprefix("nn."))
        return _on_arrays(in_single, op, op, *operands, **parameters)
    with numpy.errstate(all="ignore"):  # as quiet as the shortcuts
        return windows.by_slices(name, numpy, *operands, **parameters)


for _name in windows.FORMULAS:
    FUNCTIONS[_name] = functools.partial(_by_slices, _name)
    FOR_LAYERS[_name] = getattr(_kernels, _name.removeprefix("nn."))

FUNCTIONS["nn.attend"] = functools.partial(attention.in_bands, bands.attend)
FUNCTIONS["nn.attention_pullback"] = functools.partial(attention.in_bands, bands.pull)
FOR_LAYERS["nn.attend"], FOR_LAYERS["nn.attention_pullback"] = attention.attend, attention.pullback


def _by_formula(name: str, *operands: Any, **parameters: Any) -> Any:
    """A row's body or decomposition, whose steps have shortcuts of their own."""
    op = getattr(ax.nn, name)
    dtype = working_dtype(operands[0].dtype)
    formula = op.row.body or functools.partial(decompose, op.row.name, dtype)
    if any(hasattr(x, "dtype") and is_half(x.dtype) for x in operands):
        wide = op if op.row.name in FOR_LAYERS else formula
        return _on_arrays(in_single, op, wide, *operands, **parameters)
    return _on_arrays(formula, *operands, **parameters)


def _label_entropy(scores: Any, column: Any, *, ignored: int, mode: str) -> Any:
    if (((column < 0) | (column >= scores.shape[-1])) & (column != ignored)).any():
        raise IndexError(f"a label is not from 0 to {scores.shape[-1] - 1}")
    return _by_formula("label_entropy", scores, column, ignored=ignored, mode=mode)


for _name in """activation rectified activation_pullback normalization normalized
normalization_pullback softmax_along softmax_pullback dense""".split():
    FUNCTIONS[f"nn.{_name}"] = functools.partial(_by_formula, _name)
    FOR_LAYERS[f"nn.{_name}"] = getattr(layers, _name)
for _name in ("normalized_by", "rotation", "lookup", "masked"):
    FUNCTIONS[f"nn.{_name}"] = functools.partial(_by_formula, _name)
FUNCTIONS["nn.label_entropy"] = _label_entropy
