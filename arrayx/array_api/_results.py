"""The standard has no scalars: every result is an array."""

from __future__ import annotations

from typing import Any

import numpy

from arrayx_signatures.core._native import Scalar, assemble, ndarray


def as_array(value: Any) -> ndarray:
    if type(value) is ndarray:
        return value
    if type(value) is Scalar:
        return value.copy()
    return assemble(numpy.asarray(value))
