"""Shortcuts for activations, norms, softmax and the linear layer. `src/layers.pxi` runs them."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy

from arrayx_signatures.table.decompositions.layers import Norm, PlainNorm

from . import _kernels, half_products

WIDEST_VECTOR = 64

Shape = tuple[int, ...]


def activation(x: Any, /, *, kind: str, constants: tuple[float, ...]) -> Any:
    return activation_pullback(None, x, kind, constants)


def rectified(x: Any, /) -> Any:
    return _kernels.run_activation(x, None, "relu", (), WIDEST_VECTOR)


def activation_pullback(g: Any, x: Any, kind: str, constants: tuple[float, ...], /) -> Any:
    """With None as `g`, the activation itself."""
    if kind == "log_sigmoid":
        kind, constants = "softplus", (-1, math.inf)
    elif kind == "elu" and not constants[1] > 0:
        return NotImplemented  # the loop's exponential is for negative arguments
    return _kernels.run_activation(x, g, kind, constants, WIDEST_VECTOR)


def softmax_along(x: Any, /, *, axis: int, is_log: bool) -> Any:
    return softmax_pullback(None, x, axis, is_log)


def softmax_pullback(g: Any, out: Any, axis: int, is_log: bool, /) -> Any:
    """With None as `g`, the softmax of `out`."""
    shape = out.shape
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    view = (outer, 1, 1, shape[axis]) if inner == 1 else (outer, shape[axis], inner, 1)
    found = _kernels.run_norm(out, g, "log_softmax" if is_log else "softmax", view, WIDEST_VECTOR)
    return found if found is NotImplemented else found[0]


@functools.lru_cache(maxsize=256)
def _arrangement(
    shape: Shape, parameters: Shape | None, axes: Shape, groups: int
) -> tuple[Shape, Shape] | None:
    """The view, and the parameters' repeats and period, of `src/norms.h`; None if it has none."""
    ndim, size = len(shape), math.prod(shape)
    if axes == (-ndim, *range(2 - ndim, 0)) and ndim > 1:  # by channel, over a batch
        plane, channels = math.prod(shape[2:]), (shape[1], *[1] * (ndim - 2))
        fits = parameters in (None, channels)
        return ((1, *shape[:2], plane), (plane, shape[1])) if fits and groups == 1 else None
    if axes != tuple(range(-len(axes), 0)) or not axes:
        return None
    span = math.prod(shape[axes[0] :]) // groups
    if parameters is None:
        return (size // span, 1, 1, span), (span, 1)
    if parameters == shape[axes[0] :]:  # one for each element
        return (size // span, 1, 1, span), (1, span * groups)
    first = ndim - len(parameters)
    if not parameters or first < 0 or parameters != (shape[first], *[1] * (ndim - first - 1)):
        return None
    plane = math.prod(shape[first + 1 :])  # one for each channel
    if span % plane or first < ndim + axes[0] - 1 or first > ndim + axes[0]:
        return None
    view = (size // span, 1, 1, span) if plane == 1 else (size // span, span // plane, 1, plane)
    return view, (plane, shape[first])


def _run_norm(g: Any, x: Any, weight: Any, bias: Any, norm: Norm) -> Any:
    shapes = {each.shape for each in (weight, bias) if each is not None} or {None}
    if len(shapes) > 1 or not x.size or (g is not None and g.dtype != x.dtype):
        return NotImplemented
    if (found := _arrangement(x.shape, shapes.pop(), norm.axes, norm.groups)) is None:
        return NotImplemented
    name, statistics = "standard" if norm.centres else "rms", norm.statistics_shape(x.shape)
    return _kernels.run_norm(
        x, g, name, found[0], WIDEST_VECTOR, weight, bias, found[1], statistics, norm.eps
    )


def normalization(x: Any, weight: Any, bias: Any, /, *, norm: PlainNorm) -> Any:
    return _run_norm(None, x, weight, bias, Norm(*norm))


def normalized(x: Any, weight: Any, bias: Any, /, *, norm: PlainNorm) -> Any:
    found = normalization(x, weight, bias, norm=norm)
    return found if found is NotImplemented else found[0]


def normalization_pullback(g: Any, x: Any, weight: Any, bias: Any, /, *, norm: PlainNorm) -> Any:
    if (found := _run_norm(g, x, weight, bias, Norm(*norm))) is NotImplemented:
        return found
    if not Norm(*norm).learns:
        return found[0], None, None
    with numpy.errstate(all="ignore"):
        return found[0], *[
            None if parameter is None else _total(parts, parameter)
            for parameter, parts in zip((weight, bias), found[1:], strict=True)
        ]


def _total(parts: Any, parameter: Any) -> Any:
    return parts.reshape(-1, *parameter.shape).sum(0).astype(parameter.dtype, copy=False)


def dense(x: Any, weight: Any, bias: Any, /) -> Any:
    if bias is not None and bias.shape != weight.shape[-2:-1]:
        return NotImplemented
    if _kernels.are_half_factors(x, weight) and min(x.ndim, weight.ndim) > 1:
        return half_products.product(x, weight.mT, x.dtype, bias)
    if weight.ndim != 2 or x.ndim < 2 or x.shape[-1] != weight.shape[1]:
        return NotImplemented
    out = _kernels.empty((*x.shape[:-1], len(weight)), x.dtype)
    if out is NotImplemented:
        return out
    return _kernels.multiply_into(x, weight.T, out, WIDEST_VECTOR, bias)
