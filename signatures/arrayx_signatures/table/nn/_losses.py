"""What the losses share: how their terms are weighted and reduced."""

from __future__ import annotations

from typing import Any

import numpy

from ...core.rows import ax
from .._checks import check_broadcasts, check_choice
from ..helpers import cast, operand
from ._floats import all_widened, in_dtype_of, widened


def reduction_of(
    name: str, reduction: str, size_average: bool | None = None, reduce: bool | None = None
) -> str:
    """The checked mode. PyTorch's two older flags override it."""
    if size_average is not None or reduce is not None:
        if reduce is not None and not reduce:
            return "none"
        return "mean" if size_average is None or size_average else "sum"
    check_choice(name, "reduction", reduction, ("none", "mean", "sum"))
    return reduction


def reduced(terms: Any, mode: str, dtype: Any, count: Any = None) -> Any:
    """A mean divides by `count`, if that is given. The mean of nothing is NaN."""
    if mode == "none":
        return cast(terms, dtype)
    with numpy.errstate(invalid="ignore", divide="ignore"):
        total = ax.sum(terms)
        return cast(
            total / (terms.size if count is None else count) if mode == "mean" else total, dtype
        )


def broadcastable(name: str, argument: str, value: Any, x: Any) -> Any:
    """An array in the dtype of `x`, which must broadcast to its shape."""
    array = in_dtype_of(name, value, x)
    check_broadcasts(name, argument, array, x.shape)
    return array


def weighted(name: str, terms: Any, weight: Any) -> Any:
    return terms if weight is None else terms * broadcastable(name, "weight", weight, terms)


def class_weights(name: str, weight: Any, x: Any, classes: int) -> Any:
    if weight is None:
        return None
    weights = in_dtype_of(name, weight, x)
    if weights.shape != (classes,):
        raise ValueError(
            f"{name} needs a weight for each of {classes} classes, not {weights.shape}"
        )
    return weights


def input_and_target(name: str, input: Any, target: Any) -> tuple[Any, Any, Any]:
    """Both as floats, and the loss's dtype. Integer or boolean targets do not widen it."""
    target = operand(target)
    if target.dtype.kind in "biu":
        x, dtype = widened(name, input)
        return x, target.astype(x.dtype), dtype
    (x, y), dtype = all_widened(name, input, target)
    return x, y, dtype
