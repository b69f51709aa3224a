"""What the operators that route tokens share."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.rows import ax
from .. import nn  # noqa: F401 - importing declares the rows
from ..helpers import cast


def within(name: str, indices: Any, stop: int | None = None) -> Any:
    """`indices` as `intp`, once they are known to be from 0 up to, but not including, `stop`."""
    wide = cast(indices, numpy.intp)
    if (wide < 0).any() if stop is None else ((wide < 0) | (wide >= stop)).any():
        bounds = "at least 0" if stop is None else f"from 0 to {stop - 1}"
        raise IndexError(f"{name} must be {bounds}, but runs from {wide.min()} to {wide.max()}")
    return wide


def sorting(experts: Any) -> Any:
    """The choices in `experts`, numbered row by row, in the order of their experts."""
    return ax.argsort(experts.ravel(), stable=True)


def int32(indices: Any) -> Any:
    return cast(indices, numpy.int32)
