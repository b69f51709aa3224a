"""The dtypes that layers compute in. Half precision is widened, and rounded once at the end."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.rows import ax
from ..helpers import at_least_single, cast, inexact


def widened(name: str, value: Any) -> tuple[Any, numpy.dtype[Any]]:
    """A real floating array of at least single precision, and the dtype that a result has."""
    x = inexact(value)
    dtype = x.dtype
    if dtype.kind != "f" and dtype.name != "bfloat16":
        raise TypeError(f"{name} needs real numbers, not an array of {dtype}")
    return at_least_single(x), dtype


def all_widened(name: str, *values: Any) -> tuple[list[Any], numpy.dtype[Any]]:
    """The same for several operands, which get one dtype. None stays None."""
    pairs = [None if value is None else widened(name, value) for value in values]
    dtypes = {pair[1] for pair in pairs if pair is not None}
    if len(dtypes) == 1:
        return [pair and pair[0] for pair in pairs], dtypes.pop()
    dtype = numpy.result_type(*[pair[0].dtype for pair in pairs if pair is not None])
    return [pair and cast(pair[0], dtype) for pair in pairs], dtype


def in_dtype_of(name: str, value: Any, x: Any) -> Any:
    """Real numbers, such as a target or a mask, that are not to widen the result."""
    return cast(widened(name, value)[0], x.dtype)


def at_least(x: Any, floor: float) -> Any:
    """Unlike `maximum`, it gives `x` the whole derivative at a tie."""
    return ax.where(x < floor, floor, x)
