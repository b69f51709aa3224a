"""The arguments that batch norms share with their gradients."""

from __future__ import annotations

from typing import Annotated, Any

from ...core.rows import ax
from ._arrays import Floats, Rank
from ._normalizing import Axes

Batch = Annotated[Floats, Rank(2, 3, 4)]


def channel_axes(x: Any, data_format: str) -> tuple[int, Axes]:
    """The axis of the channels, and the others."""
    axis = x.ndim - 1 if data_format == "NHWC" else 1
    return axis, tuple(each for each in range(x.ndim) if each != axis)


def or_standard(x: Any, **statistics: Any) -> dict[str, Any]:
    """A running mean and variance, with zeros and ones for those that are None."""
    return {
        name: ax.full(x.shape[1], standard, x.dtype, device=x.device) if given is None else given
        for standard, (name, given) in enumerate(statistics.items())
    }
