"""Limits on the size of a pytree of gradients."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import arrayx as ax
from arrayx_signatures.core import trees
from arrayx_signatures.core.planning.fusing import fused
from arrayx_signatures.table.helpers import at_least_single, cast, operand, squared_magnitude

from ._kernels import Arrays, batches, in_batches, joined
from ._optimizer import check_not_negative


def clip_grad_norm(grads: Any, max_norm: float, norm_type: float = 2.0) -> tuple[Any, Any]:
    """The gradients, scaled together so that their norm is at most `max_norm`, and the old norm."""
    check_not_negative("clip_grad_norm", max_norm=max_norm)
    if not norm_type > 0:
        raise ValueError(f"clip_grad_norm: norm_type must be positive, but is {norm_type}")
    leaves, structure = trees.flatten(trees.map(operand, grads))
    if not leaves:
        return grads, 0.0

    def with_powers(total: Any, g: Any) -> Any:
        g = at_least_single(g)
        if norm_type == math.inf:
            return ax.maximum(total, abs(g).max(initial=0))
        return total + (squared_magnitude(g) if norm_type == 2 else abs(g) ** norm_type).sum()

    def norm_and_scale(total: Any) -> tuple[Any, Any]:
        norm = total if norm_type == math.inf else total ** (1 / norm_type)
        return norm, ax.minimum(max_norm / (norm + 1e-6), 1)

    def scaled(g: Any) -> list[Any]:
        return [cast(at_least_single(g) * scale, g.dtype)]

    total: Any = 0
    for batch in batches([[g] for g in leaves]):
        total = fused(with_powers, total, joined([leaves[position] for position in batch]))
    norm, scale = fused(norm_and_scale, total)
    return structure.unflatten(_each(scaled, leaves)), norm


def clip_grad_value(grads: Any, clip_value: float) -> Any:
    """The gradients, with each element brought within `clip_value` of zero."""
    check_not_negative("clip_grad_value", clip_value=clip_value)

    def clipped(g: Any) -> list[Any]:
        if g.dtype.kind == "c":
            raise TypeError(f"clip_grad_value: grads must be real, but one is {g.dtype}")
        return [cast(ax.clip(at_least_single(g), -clip_value, clip_value), g.dtype)]

    leaves, structure = trees.flatten(trees.map(operand, grads))
    return structure.unflatten(_each(clipped, leaves))


def _each(function: Callable[[Any], list[Any]], leaves: Arrays) -> list[Any]:
    return [g for (g,) in in_batches(functools.partial(fused, function), [[g] for g in leaves])]
