"""What the operators that route tokens share."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.rows import ax
from .. import nn  # noqa: F401 - importing declares the rows
from ..helpers import cast


def sorting(experts: Any) -> Any:
    """The choices in `experts`, numbered row by row, in the order of their experts."""
    return ax.argsort(experts.ravel(), stable=True)


def int32(indices: Any) -> Any:
    return cast(indices, numpy.int32)
