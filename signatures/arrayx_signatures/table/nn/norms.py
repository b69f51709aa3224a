"""Normalisation layers."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy

from ...core._native import innermost_level
from ...core.devices import CPU
from ...core.hints import ArrayLike, Result, Shape
from ...core.rows import ax
from ...core.specs import working_dtype
from ..decompositions import layers
from ..decompositions.layers import averaged
from ..helpers import along, at_least_single, cast
from ._floats import beside, floats, widened
from ._layers import normalization, normalized, normalized_by, suits_kernel, suits_layout
from ._rows import rows
from ._writes import writable


def _channels(name: str, input: Any, ndim: int = 2) -> Any:
    """Floats of shape (N, C, ...)."""
    x = floats(name, input)
    if x.ndim < ndim:
        raise ValueError(f"{name} needs an input of {ndim} or more dimensions, not shape {x.shape}")
    return x


def with_channels(name: str, input: Any, ndim: int = 2) -> tuple[Any, Any]:
    """Like `widened`, for an input of shape (N, C, ...)."""
    return widened(name, _channels(name, input, ndim))


def _parameter(name: str, argument: str, value: Any, shape: tuple[int, ...], x: Any) -> Any:
    if value is None:
        return None
    parameter = floats(name, value)
    if parameter.shape != shape:
        raise ValueError(
            f"{name} needs {argument} of shape {shape} for an input of shape {x.shape}, "
            f"not {parameter.shape}"
        )
    return beside(x, parameter)


def per_channel(name: str, x: Any, **vectors: Any) -> list[Any]:
    """Checked vectors, ready to broadcast against (N, C, ...). None stays None."""
    checked = [_parameter(name, key, value, x.shape[1:2], x) for key, value in vectors.items()]
    return [None if v is None else v.reshape(len(v), *[1] * (x.ndim - 2)) for v in checked]


def _run(
    op: Any,
    x: Any,
    weight: Any,
    bias: Any,
    axes: Any,
    eps: float,
    groups: int = 1,
    centres: bool = True,
) -> Any:
    """`normalization` or `normalized`, by the kernel or its formula."""
    ndim, learns = x.ndim, innermost_level([weight, bias]) is not None
    norm = tuple([axis - ndim for axis in axes]), eps, groups, centres, learns
    if suits_kernel(x, weight, bias, constants=(eps,)) and suits_layout(x):
        return op(x, weight, bias, norm=norm)
    wide = [None if each is None else at_least_single(each) for each in (x, weight, bias)]
    y, *statistics = layers.normalized(*wide, norm=norm)
    return cast(y, x.dtype) if op is normalized else (cast(y, x.dtype), *statistics)


def with_statistics(x: Any, weight: Any, bias: Any, axes: Any, eps: float, **how: Any) -> Any:
    """The result, and the mean and the variance, which are at least single."""
    return _run(normalization, x, weight, bias, axes, eps, **how)


def _by_statistics(x: Any, *others: Any, eps: float) -> Any:
    if x.device != CPU and suits_kernel(x, *others, constants=(eps,)):
        return normalized_by(x, *others, eps=eps)
    wide = [None if each is None else at_least_single(each) for each in (x, *others)]
    return cast(layers.normalized_by(*wide, eps=eps), x.dtype)


def running_targets(name: str, x: Any, mean: Any, var: Any) -> list[Any]:
    """The running statistics to update, checked before either is written."""
    if (mean is None) != (var is None):
        raise ValueError(f"{name} needs both running_mean and running_var, or neither")
    if mean is None:
        return []
    targets = [writable(name, "running_mean", mean), writable(name, "running_var", var)]
    per_channel(name, x, running_mean=mean, running_var=var)
    return targets


def update_running(targets: list[Any], momentum: float, mean: Any, variance: Any) -> None:
    for target, seen in zip(targets, (mean, variance), strict=False):
        old = cast(target, numpy.promote_types(seen.dtype, f"f{max(target.itemsize, 4)}"))
        target[...] = ax.snapshot((1 - momentum) * old + momentum * seen.reshape(-1))


def _normalized_by_channel(
    name: str,
    x: Any,
    axes: Any,
    running: tuple[Any, Any],
    weight: Any,
    bias: Any,
    momentum: float,
    eps: float,
) -> Any:
    """By the statistics over `axes`, or by the running ones if that is None."""
    w, b = per_channel(name, x, weight=weight, bias=bias)
    if axes is None:
        mean, variance = per_channel(name, x, running_mean=running[0], running_var=running[1])
        if mean is None or variance is None:
            raise ValueError(f"{name} needs running_mean and running_var outside training")
        return _by_statistics(x, w, b, ax.snapshot(mean), ax.snapshot(variance), eps=eps)
    targets, count = running_targets(name, x, *running), math.prod(x.shape[k] for k in axes)
    if count == 1:
        raise ValueError(f"{name} needs more than one value per channel, not input {x.shape}")
    if not (targets and x.size):
        return _run(normalized, x, w, b, axes, eps)
    y, mean, variance = with_statistics(x, w, b, axes, eps)
    unbiased = variance * (count / (count - 1))
    update_running(targets, momentum, averaged(mean, (0,)), averaged(unbiased, (0,)))
    return y


@rows.composite()
def batch_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None,
    running_var: ArrayLike | None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Result:
    """Normalise each channel of (N, C, ...). Training updates the running statistics in place."""
    x = _channels("batch_norm", input)
    axes = (0, *range(2, x.ndim)) if training else None
    running = running_mean, running_var
    return _normalized_by_channel("batch_norm", x, axes, running, weight, bias, momentum, eps)


@rows.composite()
def instance_norm(
    input: ArrayLike,
    running_mean: ArrayLike | None = None,
    running_var: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Result:
    """Normalise each channel of each example, and update any running statistics in place."""
    x = _channels("instance_norm", input)
    axes = tuple(range(2, x.ndim)) if use_input_stats else None
    running = running_mean, running_var
    return _normalized_by_channel("instance_norm", x, axes, running, weight, bias, momentum, eps)


@rows.composite()
def group_norm(
    input: ArrayLike,
    num_groups: int,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Result:
    """Normalise each group of channels of each example of (N, C, ...)."""
    x = _channels("group_norm", input)
    if num_groups < 1 or x.shape[1] % num_groups:
        raise ValueError(
            f"group_norm cannot divide the channels of input {x.shape} into num_groups={num_groups}"
        )
    w, b = per_channel("group_norm", x, weight=weight, bias=bias)
    return _run(normalized, x, w, b, range(1, x.ndim), eps, groups=num_groups)


def _trailing(name: str, x: Any, normalized_shape: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shape to normalise over, and its axes."""
    lengths = normalized_shape if hasattr(normalized_shape, "__len__") else [normalized_shape]
    try:
        shape = tuple(map(operator.index, lengths))
    except TypeError:
        raise TypeError(
            f"{name} needs integers as normalized_shape, not {normalized_shape!r}"
        ) from None
    if not shape or x.shape[-len(shape) :] != shape:
        raise ValueError(
            f"{name} needs an input that ends in normalized_shape {shape}, not shape {x.shape}"
        )
    return shape, tuple(range(x.ndim - len(shape), x.ndim))


@rows.composite()
def layer_norm(
    input: ArrayLike,
    normalized_shape: Shape,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Result:
    """Normalise over the last axes, which have `normalized_shape`."""
    x = floats("layer_norm", input)
    shape, axes = _trailing("layer_norm", x, normalized_shape)
    w = _parameter("layer_norm", "weight", weight, shape, x)
    b = _parameter("layer_norm", "bias", bias, shape, x)
    return _run(normalized, x, w, b, axes, eps)


@rows.composite()
def rms_norm(
    input: ArrayLike,
    normalized_shape: Shape,
    weight: ArrayLike | None = None,
    eps: float | None = None,
) -> Result:
    """Divide by the root mean square over the last axes. `eps` defaults to the machine's."""
    x = floats("rms_norm", input)
    shape, axes = _trailing("rms_norm", x, normalized_shape)
    w = _parameter("rms_norm", "weight", weight, shape, x)
    eps = float(numpy.finfo(working_dtype(x.dtype)).eps) if eps is None else eps
    return _run(normalized, x, w, None, axes, eps, centres=False)


@rows.composite()
def local_response_norm(
    input: ArrayLike, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Result:
    """Divide by (k + alpha * m) ** beta, where m is the mean square of `size` nearby channels."""
    x, dtype = with_channels("local_response_norm", input, 3)
    if size < 1:
        raise ValueError(f"local_response_norm needs a positive size, not {size}")
    widths = [(0, 0), (size // 2, (size - 1) // 2), *[(0, 0)] * (x.ndim - 2)]
    squares = ax.pad(ax.square(x), widths)
    total = sum(squares[along(1, slice(first, first + x.shape[1]))] for first in range(size))
    return cast(x / (k + total * (alpha / size)) ** beta, dtype)
