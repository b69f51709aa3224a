"""How the elementwise operators choose a dtype for the result, and a precision to work in."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy

from ...core.specs import is_narrow
from ..helpers import cast
from ._dtypes import FLOAT32, as_dtype, category, check_in_range, common_dtype
from ._steps import common_shape

Function = Callable[..., Any]
DTypeRule = Callable[..., numpy.dtype[Any]]


def float_dtype(*operands: Any) -> numpy.dtype[Any]:
    """The common dtype, or float32 if that is not floating or complex."""
    dtype = common_dtype(*operands)
    return FLOAT32 if category(dtype) < 2 else dtype


def evaluated(function: Function, *operands: Any, rule: DTypeRule = common_dtype) -> Any:
    """`function` of the operands, in the dtype that `rule` gives for them.

    Half precision works in float32 and is rounded once, so a Python number keeps its range.
    Booleans work as the integers 0 and 1.
    """
    dtype = rule(*operands)
    working = FLOAT32 if is_narrow(dtype) else numpy.dtype("u1") if dtype.kind == "b" else dtype
    return cast(function(*[as_dtype(working, x) for x in operands]), dtype)


def in_floats(function: Function, *operands: Any) -> Any:
    """`evaluated`, for a function whose results on integers are not integers."""
    return evaluated(function, *operands, rule=float_dtype)


def paired(input: Any, other: Any, rule: DTypeRule = common_dtype) -> list[Any]:
    """Two array operands in one dtype. A Python number that stands for one is rounded to it."""
    common_shape(input=input, other=other)
    dtype = rule(input, other)
    return [as_dtype(dtype, input), as_dtype(dtype, other)]


def paired_in_range(input: Any, other: Any) -> list[Any]:
    """`paired`, for an operator that a wrapped Python integer would make wrong."""
    check_in_range(input=input, other=other)
    return paired(input, other)
