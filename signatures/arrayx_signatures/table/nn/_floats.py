"""The dtypes that layers compute in. Half precision is widened, and rounded once at the end."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.rows import ax
from ...core.specs import working_dtype
from ..helpers import as_factor, at_least_single, cast, inexact, operand


def floats(name: str, value: Any) -> Any:
    """A real floating array, which may be narrow."""
    x = operand(value)
    if x.dtype.kind == "f" or x.dtype.name == "bfloat16":
        return x
    if x.dtype.kind not in "biu":
        raise TypeError(f"{name} needs real numbers, not an array of {x.dtype}")
    return inexact(x)


def widened(name: str, value: Any) -> tuple[Any, numpy.dtype[Any]]:
    """A real floating array of at least single precision, and the dtype that a result has."""
    x = floats(name, value)
    return at_least_single(x), x.dtype


def beside(x: Any, parameter: Any) -> Any:
    """A weight or a table in the dtype of `x`, or else in the one that `x` is computed in."""
    if parameter.dtype == x.dtype:
        return parameter
    return cast(parameter, working_dtype(x.dtype))


def all_widened(name: str, *values: Any) -> tuple[list[Any], numpy.dtype[Any]]:
    """The same for several operands, which get one dtype. None stays None."""
    pairs = [None if value is None else widened(name, value) for value in values]
    dtypes = {pair[1] for pair in pairs if pair is not None}
    if len(dtypes) == 1:
        return [pair and pair[0] for pair in pairs], dtypes.pop()
    dtype = numpy.result_type(*[pair[0].dtype for pair in pairs if pair is not None])
    return [pair and cast(pair[0], dtype) for pair in pairs], dtype


def widened_but_weight(
    name: str, x: Any, weight: Any, *others: Any
) -> tuple[list[Any], numpy.dtype[Any]]:
    """Like `all_widened`, but `weight` is for a product, and may stay narrow."""
    arrays = [None if value is None else floats(name, value) for value in (x, weight, *others)]
    dtypes = {each.dtype for each in arrays if each is not None}
    wide = numpy.result_type(*map(working_dtype, dtypes))
    x, *rest = (None if each is None else cast(each, wide) for each in (arrays[0], *arrays[2:]))
    return [x, as_factor(arrays[1], wide), *rest], dtypes.pop() if len(dtypes) == 1 else wide


def in_dtype_of(name: str, value: Any, x: Any) -> Any:
    """Real numbers, such as a target or a mask, that are not to widen the result."""
    return cast(widened(name, value)[0], x.dtype)


def at_least(x: Any, floor: float) -> Any:
    """Unlike `maximum`, it gives `x` the whole derivative at a tie."""
    return ax.where(x < floor, floor, x)
