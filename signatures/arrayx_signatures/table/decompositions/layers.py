"""Formulas for norms, softmax and the linear layer, and for their pullbacks.

A norm counts axes from the end, so that operands may have further leading axes, which broadcast.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy

from ...core.decompositions import decomposes
from ...core.rows import ax
from ...core.specs import Spec, promoted, working_dtype

TALL = 96
"""From this many rows, a stack of products costs less than reshaping does going backward."""


PlainNorm = tuple[Any, ...]
"""A `Norm` as a row takes it, since the router looks only into plain tuples."""


class Norm(NamedTuple):
    axes: tuple[int, ...]
    """Those that a mean and a variance are taken over, in order."""
    eps: Any
    groups: int = 1
    """Into how many parts they are cut, each with its own statistics, if they are the last."""
    centres: bool = True
    """If not, the mean counts as zero."""
    learns: bool = True
    """If not, a pullback gives no cotangents for the weight and the bias."""

    def grouped_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if self.groups == 1:
            return shape
        first = self.axes[0]
        return (*shape[:first], self.groups, math.prod(shape[first:]) // self.groups)

    @property
    def grouped_axes(self) -> tuple[int, ...]:
        return self.axes if self.groups == 1 else (-1,)

    def statistics_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        lengths = [*self.grouped_shape(shape)]
        for axis in self.grouped_axes:
            lengths[axis] = 1
        return tuple(lengths)


def averaged(x: Any, axes: tuple[int, ...]) -> Any:
    """The mean, with its axes kept; zero if there is nothing to average."""
    return ax.sum(x, axes, keepdims=True) / max(math.prod(x.shape[k] for k in axes), 1)


def moments(x: Any, axes: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """`x` less its mean, that mean, and the variance."""
    # The second mean is the first one's rounding error, which a small variance would magnify.
    rough = ax.snapshot(averaged(x, axes))
    shifted = x - rough
    rest = averaged(shifted, axes)
    centred = shifted - rest
    return centred, rough + rest, averaged(ax.square(centred), axes)


def inverse_deviation(variance: Any, eps: float) -> Any:
    return 1 / ax.sqrt(variance + eps)


def affine(x: Any, weight: Any, bias: Any) -> Any:
    scaled = x if weight is None else x * weight
    return scaled if bias is None else scaled + bias


def _shaped(x: Any, shape: tuple[int, ...]) -> Any:
    return x if x.shape == shape else x.reshape(shape)


def _common_shape(*arrays: Any) -> tuple[int, ...]:
    return numpy.broadcast_shapes(*[x.shape for x in arrays if x is not None])


def _spread(x: Any, *others: Any) -> Any:
    shape = _common_shape(x, *others)
    return x if x.shape == shape else ax.broadcast_to(x, shape)


def _standardized(x: Any, norm: Norm) -> tuple[Any, Any, Any, Any]:
    """`x` in groups and standardized, the factor that did that, the mean and the variance."""
    centred, mean = _shaped(x, norm.grouped_shape(x.shape)), None
    if norm.centres:
        centred, mean, variance = moments(centred, norm.grouped_axes)
    else:
        variance = averaged(ax.square(centred), norm.grouped_axes)
    factor = inverse_deviation(variance, norm.eps)
    return centred * factor, factor, mean, variance


def normalized(x: Any, weight: Any, bias: Any, *, norm: PlainNorm) -> tuple[Any, Any, Any]:
    """The result, the mean or None, and the variance."""
    standard, _, mean, variance = _standardized(x, Norm(*norm))
    return affine(_shaped(standard, x.shape), weight, bias), mean, variance


@decomposes("nn.normalization")
def _normalization(x: Any, weight: Any, bias: Any, *, norm: PlainNorm) -> tuple[Any, Any, Any]:
    y, mean, variance = normalized(_spread(x, weight, bias), weight, bias, norm=norm)
    return y, ax.zeros_like(variance) if mean is None else mean, variance


@decomposes("nn.normalized")
def _normalized(x: Any, weight: Any, bias: Any, *, norm: PlainNorm) -> Any:
    return normalized(x, weight, bias, norm=norm)[0]


@decomposes("nn.normalized_by")
def normalized_by(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, *, eps: float) -> Any:
    factor = inverse_deviation(variance, eps)
    return affine(
        x if mean is None else x - mean, factor if weight is None else factor * weight, bias
    )


def broadcast_result(x: Any, *others: Any, **parameters: Any) -> Spec:
    return Spec(_common_shape(x, *others), x.dtype)


def pullback_result(g: Any, x: Any, *parameters: Any) -> Spec:
    return Spec(_common_shape(g, x), promoted(g, x))


def normalization_results(x: Any, *parameters: Any, norm: PlainNorm) -> tuple[Spec, ...]:
    shape = _common_shape(x, *parameters)
    statistic = Spec(Norm(*norm).statistics_shape(shape), working_dtype(x.dtype))
    return Spec(shape, x.dtype), statistic, statistic


def _summed_like(terms: Any, parameter: Any) -> Any:
    if parameter is None:
        return None
    shape = (1,) * (terms.ndim - parameter.ndim) + parameter.shape
    axes = tuple(axis for axis, length in enumerate(shape) if length == 1)
    return ax.sum(terms, axes).reshape(parameter.shape)


def normalization_pullback_results(g: Any, x: Any, *parameters: Any, norm: PlainNorm) -> Any:
    learnt = [p if Norm(*norm).learns else None for p in parameters]
    return [
        broadcast_result(x, g),
        *[None if p is None else Spec(p.shape, p.dtype) for p in learnt],
    ]


def normalization_pullback(g: Any, x: Any, weight: Any, bias: Any, *, norm: Any) -> tuple[Any, ...]:
    norm = Norm(*norm)
    x, axes = _spread(x, g), norm.grouped_axes
    standard, factor, _, _ = _standardized(x, norm)
    slopes = _shaped(g if weight is None else ax.scale(g, weight), standard.shape)
    tilt = averaged(ax.scale(slopes, standard), axes)
    level = slopes - averaged(slopes, axes) if norm.centres else slopes
    of_x = _shaped(ax.scale(level - ax.scale(tilt, standard), factor), x.shape)
    if not norm.learns:
        return of_x, None, None
    products = None if weight is None else ax.scale(g, _shaped(standard, x.shape))
    return of_x, _summed_like(products, weight), _summed_like(g, bias)


def shift_for_exp(x: Any, axis: Any) -> Any:
    """The largest element along `axis`, as a constant; zero where all are minus infinity."""
    peak = ax.max(x, axis, keepdims=True) if x.size else ax.sum(x, axis, keepdims=True)
    return ax.snapshot(ax.where(peak == -numpy.inf, 0, peak))


@decomposes("nn.softmax_along")
def softmax(x: Any, *, axis: int | None, is_log: bool) -> Any:
    with numpy.errstate(invalid="ignore", divide="ignore"):
        shifted = x - shift_for_exp(x, axis)
        terms = ax.exp(shifted)
        total = ax.sum(terms, axis, keepdims=True)
        return shifted - ax.log(total) if is_log else terms / total


def softmax_pullback(g: Any, out: Any, axis: int, is_log: bool) -> Any:
    if is_log:
        return g - ax.scale(ax.sum(g, axis, keepdims=True), ax.exp(out))
    return ax.scale(g - ax.sum(ax.scale(g, out), axis, keepdims=True), out)


def as_rows(x: Any) -> Any:
    """One tall product is faster than a stack of short ones."""
    return x if x.ndim == 2 else x.reshape(math.prod(x.shape[:-1]), x.shape[-1])


@decomposes("nn.dense")
def dense(x: Any, weight: Any, bias: Any) -> Any:
    columns = weight if weight.ndim == 1 else weight.mT
    if x.ndim <= 2 or x.shape[-2] >= TALL or weight.ndim > 2:
        product = x @ columns
    else:
        product = (as_rows(x) @ columns).reshape(x.shape[:-1] + weight.shape[:-1])
    return product if bias is None else product + bias


def dense_result(x: Any, weight: Any, bias: Any) -> Spec:
    stack = numpy.broadcast_shapes(x.shape[:-2], weight.shape[:-2])
    product = Spec((*stack, x.shape[-2], weight.shape[-2]), x.dtype)
    return Spec(_common_shape(product, bias), x.dtype)


@decomposes("nn.masked")
def masked(x: Any, kept: Any, *, fill: float | None, shift: float, factor: float) -> Any:
    x = x * kept if fill is None else ax.where(kept, x, fill)
    return (x - shift if shift else x) * factor
