"""Limits on the size of a pytree of gradients."""

from __future__ import annotations

import math
from typing import Any

import arrayx as ax
from arrayx_signatures.core import trees
from arrayx_signatures.table.helpers import at_least_single, cast, operand, squared_magnitude

from ._optimizer import check_not_negative


def clip_grad_norm(grads: Any, max_norm: float, norm_type: float = 2.0) -> tuple[Any, Any]:
    """The gradients, scaled together so that their norm is at most `max_norm`, and the old norm."""
    check_not_negative("clip_grad_norm", max_norm=max_norm)
    if not norm_type > 0:
        raise ValueError(f"clip_grad_norm: norm_type must be positive, but is {norm_type}")
    leaves, structure = trees.flatten(trees.map(operand, grads))
    if not leaves:
        return grads, 0.0
    wide: list[Any] = list(map(at_least_single, leaves))
    if norm_type == math.inf:
        norm = ax.stack([abs(g).max(initial=0) for g in wide]).max()
    else:
        powers = (squared_magnitude(g) if norm_type == 2 else abs(g) ** norm_type for g in wide)
        norm = ax.stack([power.sum() for power in powers]).sum() ** (1 / norm_type)
    scale = ax.minimum(max_norm / (norm + 1e-6), 1)
    scaled = [cast(w * scale, g.dtype) for w, g in zip(wide, leaves, strict=True)]
    return structure.unflatten(scaled), norm


def clip_grad_value(grads: Any, clip_value: float) -> Any:
    """The gradients, with each element brought within `clip_value` of zero."""
    check_not_negative("clip_grad_value", clip_value=clip_value)

    def clipped(g: Any) -> Any:
        if g.dtype.kind == "c":
            raise TypeError(f"clip_grad_value: grads must be real, but one is {g.dtype}")
        return cast(ax.clip(at_least_single(g), -clip_value, clip_value), g.dtype)

    return trees.map(lambda leaf: clipped(operand(leaf)), grads)
