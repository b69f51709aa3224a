"""The larger or smaller of two values, and values held within bounds."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast, is_tracked
from ._arrays import NUMBERS, RealOperand, Reals, Target, ml_dtypes
from ._backward import summed_to
from ._dtypes import category, promoted
from ._options import Real
from ._pointwise import Function, evaluated, paired_in_range
from ._rows import operator
from ._steps import check_shape, common_shape, overwritten


@operator("maximum")
def Maximum(input: RealOperand, other: RealOperand) -> Array:
    """The larger of each pair. At a tie, each gets half of the gradient."""
    return evaluated(ax.maximum, *paired_in_range(input, other))


@operator("minimum")
def Minimum(input: RealOperand, other: RealOperand) -> Array:
    """The smaller of each pair. At a tie, each gets half of the gradient."""
    return evaluated(ax.minimum, *paired_in_range(input, other))


def _shares(beats: Function, x: Any, y: Any, grads: Any, *wanted: bool) -> tuple[Array, Array]:
    """`grads` for whichever of `x` and `y` beats the other, and half for each if neither does."""
    x, y, whole = map(at_least_single, (*promoted(x, y), grads))
    half = whole / 2 if whole.dtype.kind == "f" else (whole + (whole < 0)) // 2

    def share(mine: Any, other: Any, is_wanted: bool) -> Any:
        if not is_wanted:
            return ax.zeros_like(mine, grads.dtype)
        part = ax.where(beats(mine, other), whole, ax.where(beats(other, mine), 0, half))
        return cast(summed_to(mine.shape, part), grads.dtype)

    return share(x, y, wanted[0]), share(y, x, wanted[1])


@operator("vjp")
def MaximumGrad(
    x: Reals, y: Reals, grads: Reals, grad_x: bool = True, grad_y: bool = True
) -> tuple[Array, Array]:
    """The gradients of `Maximum` for `x` and `y`. One whose flag is False is zeros."""
    check_shape("grads", grads, *common_shape(x=x, y=y))
    return _shares(ax.greater, x, y, grads, grad_x, grad_y)


@operator("vjp")
def MinimumGrad(
    x1: Reals, x2: Reals, grads: Reals, grad_x: bool = True, grad_y: bool = True
) -> tuple[Array, Array]:
    """The gradients of `Minimum` for `x1` and `x2`. One whose flag is False is zeros."""
    check_shape("grads", grads, *common_shape(x1=x1, x2=x2))
    return _shares(ax.less, x1, x2, grads, grad_x, grad_y)


@operator("vjp")
def MaximumGradGrad(
    x: Reals, y: Reals, dx: Reals, dy: Reals, grad_x: bool = True, grad_y: bool = True
) -> tuple[Array, Array, Array]:
    """The gradients of `MaximumGrad` for `x` and `y`, which are zeros, and for `grads`.

    `dx` and `dy` are the cotangents of its results, and one whose flag is False counts as zeros.
    At a tie the last gradient is `dx`, as in MindSpore, and not the mean of the two.
    """
    common_shape(x=x, y=y)
    check_shape("dx", dx, *x.shape)
    check_shape("dy", dy, *y.shape)
    first, second = promoted(
        dx if grad_x else ax.zeros_like(dx), dy if grad_y else ax.zeros_like(dy)
    )
    chosen = ax.where(ax.greater_equal(*promoted(x, y)), first, second)
    return ax.zeros_like(x), ax.zeros_like(y), chosen


def _range_of(dtype: numpy.dtype[Any]) -> tuple[Any, Any]:
    if category(dtype) == 2:
        return -math.inf, math.inf
    return (False, True) if dtype.kind == "b" else (numpy.iinfo(dtype).min, numpy.iinfo(dtype).max)


def _saturated(name: str, bound: Any, dtype: numpy.dtype[Any]) -> Any:
    """An array as integers of `dtype`, with the ends of its range for what lies beyond them."""
    bound, (least, most) = at_least_single(bound), _range_of(dtype)
    if category(bound.dtype) == 2 and ax.isnan(bound).any():
        raise ValueError(f"{name} cannot be NaN for input of {dtype}")
    is_low, is_high = bound <= least, bound >= most
    inside = ax.where(is_low | is_high, 0, bound).astype(dtype)
    return ax.where(is_low, dtype.type(least), ax.where(is_high, dtype.type(most), inside))


def _bounds(dtype: numpy.dtype[Any], low: Any, high: Any) -> list[Any]:
    """Both bounds in `dtype`. The end of its range stands for None, and for a number beyond it."""
    if low is None and high is None:
        raise ValueError("min or max must be given")
    least, most = _range_of(dtype)

    def converted(name: str, bound: Any) -> Any:
        if type(bound) not in NUMBERS:
            is_held = category(dtype) != 1 or numpy.can_cast(bound.dtype, dtype)
            return cast(bound, dtype) if is_held else _saturated(name, bound, dtype)
        if math.isnan(bound) and category(dtype) < 2:
            raise ValueError(f"{name} cannot be NaN for input of {dtype}")
        return dtype.type(least if bound < least else most if bound > most else bound)

    return [
        converted("min", least if low is None else low),
        converted("max", most if high is None else high),
    ]


def _clamped(x: Any, low: Any, high: Any) -> Any:
    """The gradient goes to `x` within the bounds or on them, else to the bound that holds it."""
    held = ax.snapshot(ax.minimum(ax.maximum(x, low), high))
    if is_tracked(low):
        held = ax.where((x < low) & (low < high), low, held)
    if is_tracked(high):
        held = ax.where(((x > high) | (low > high)) & (held == high), high, held)
    return ax.where((x >= low) & (x <= high), x, held)


@operator("clip")
def ClampScalar(input: Reals, min: Real | None = None, max: Real | None = None) -> Array:
    """`input` held between two numbers, which take its dtype. If they cross, `max` wins.

    An element that is on a bound gets the whole gradient.
    """
    return evaluated(_clamped, input, *_bounds(input.dtype, min, max))


@operator("clip")
def ClampTensor(
    input: Reals, min: RealOperand | None = None, max: RealOperand | None = None
) -> Array:
    """`ClampScalar` with arrays as bounds. A bound gets the gradient of the elements beyond it."""
    low, high = _bounds(input.dtype, min, max)
    common_shape(input=input, min=low, max=high)
    return evaluated(_clamped, input, low, high)


@operator("clip")
def InplaceClampScalar(input: Target, min: Real | None = None, max: Real | None = None) -> Array:
    """`ClampScalar`, written to `input`."""
    return overwritten(input, ClampScalar(input, min, max))


@operator("clip")
def InplaceClampTensor(
    input: Target, min: RealOperand | None = None, max: RealOperand | None = None
) -> Array:
    """`ClampTensor`, written to `input`."""
    return overwritten(input, ClampTensor(input, min, max))


@operator("nan_to_num")
def NanToNum(
    input: Reals, nan: float | None = None, posinf: float | None = None, neginf: float | None = None
) -> Array:
    """`input` with NaN and the infinities replaced, by default with 0 and the dtype's extremes."""
    if category(input.dtype) < 2:
        return input
    largest = float(ml_dtypes.finfo(input.dtype).max)
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return evaluated(lambda x: ax.nan_to_num(x, nan=nan or 0.0, posinf=high, neginf=low), input)
