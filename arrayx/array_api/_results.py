"""The standard has no scalars: every result is an array."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core._native import Scalar, ndarray, wrap
from arrayx_signatures.core.rows import ax


def as_array(value: Any) -> ndarray:
    if type(value) is ndarray:
        return value
    if type(value) is Scalar:
        return ax.asarray(value)
    return wrap(numpy.asarray(value))  # type: ignore[no-any-return]
