"""Convolution and pooling. A call outside the limits that CANN documents for Atlas A2 is declined.

Pools always use the three-dimensional operators, which serve fewer dimensions too.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy

from arrayx_signatures.core.windows import Windows

from .abi import CONSTANTS
from .kernels import NARROW, SINGLE, bind, cast
from .operators import Operator, Tensor

KEEP_DTYPE = CONSTANTS["KEEP_DTYPE"]
MAX_LENGTH, MAX_GROUPS, MAX_REACH, MAX_STRIDE = 1_000_000, 65_535, 255, 63


def _is_whole(windows: Windows, ceil_mode: bool = False) -> bool:
    """Whether these are the windows that CANN would work out from the padding."""
    return all(windows.fitting(k, ceil_mode) == n for k, n in enumerate(windows.counts))


def _can_convolve(windows: Windows, groups: int, *tensors: Tensor) -> bool:
    return (
        _is_whole(windows)
        and groups <= MAX_GROUPS
        and max(*windows.kernel, *windows.padding, *windows.dilation) <= MAX_REACH
        and max(windows.stride) <= MAX_STRIDE
        and all(max(x.shape) <= MAX_LENGTH for x in tensors)
    )


def _settings(windows: Windows, groups: int) -> tuple[Any, ...]:
    return windows.stride, windows.padding, windows.dilation, False, [0] * len(windows.size), groups


def _convolve(
    op: Operator, x: Tensor, weight: Tensor, out: Tensor, windows: Windows, groups: int
) -> Any:
    if not _can_convolve(windows, groups, x, weight, out):
        return NotImplemented
    return op(x, weight, None, *_settings(windows, groups), out, KEEP_DTYPE)


def _convolve_back(
    op: Operator,
    y: Tensor,
    given: tuple[Tensor, Tensor],
    gradients: tuple[Tensor, Tensor],
    wanted: int,
    windows: Windows,
    groups: int,
) -> Any:
    """The operator takes both operands and both gradients, even where it needs only a shape."""
    if not _can_convolve(windows, groups, y, *given):
        return NotImplemented
    mask = [wanted == 0, wanted == 1, False]
    return op(
        y, *given, y.shape[1:2], *_settings(windows, groups), mask, KEEP_DTYPE, *gradients, None
    )


def _to_input(op: Operator, y: Tensor, weight: Tensor, out: Tensor, **settings: Any) -> Any:
    return _convolve_back(op, y, (out.new(), weight), (out, weight.new()), 0, **settings)


def _to_weight(op: Operator, y: Tensor, x: Tensor, out: Tensor, **settings: Any) -> Any:
    return _convolve_back(op, y, (x, out.new()), (x.new(), out), 1, **settings)


def _solid(x: Tensor) -> Tensor:
    """With spatial axes of length 1 added, to make three."""
    added, step = 5 - len(x.shape), x.shape[2] * x.strides[2]
    return x._replace(
        shape=(*x.shape[:2], *[1] * added, *x.shape[2:]),
        strides=(*x.strides[:2], *[step] * added, *x.strides[2:]),
    )


def _pool_settings(windows: Windows) -> tuple[tuple[Any, ...], bool]:
    """The kernel, stride and padding, and `ceilMode`."""
    solid = windows.in_three_dimensions()
    return (solid.kernel, solid.stride, solid.padding), not _is_whole(windows)


def _can_pool(windows: Windows) -> bool:
    return (
        (_is_whole(windows) or _is_whole(windows, ceil_mode=True))
        and max(windows.dilation) == 1
        and all(pad <= taps // 2 for pad, taps in zip(windows.padding, windows.kernel, strict=True))
        and math.prod(windows.size) < 2**31
    )


def _max(op: Operator, x: Tensor, outs: tuple[Tensor, Tensor], windows: Windows) -> Any:
    if not _can_pool(windows):
        return NotImplemented
    (settings, ceil_mode), (out, indices) = _pool_settings(windows), outs
    narrow = indices.new(dtype=numpy.int32)
    op(_solid(x), *settings, [1], ceil_mode, _solid(out), _solid(narrow))
    return cast(narrow, indices.dtype, indices)


def _max_back(op: Operator, y: Tensor, indices: Tensor, out: Tensor, windows: Windows) -> Any:
    if not _can_pool(windows):
        return NotImplemented
    (settings, ceil_mode), narrow = _pool_settings(windows), indices.new(dtype=numpy.int32)
    cast(indices, narrow.dtype, narrow)
    return op(*map(_solid, (y, out.new(), narrow)), *settings, [1], ceil_mode, _solid(out))


def _sum(op: Operator, *tensors: Tensor, windows: Windows) -> Any:
    """An average with a divisor of 1. Its kernel must fit the image without the padding."""
    if not _can_pool(windows) or any(map(operator.gt, windows.kernel, windows.size)):
        return NotImplemented
    (settings, ceil_mode), (*inputs, out) = _pool_settings(windows), map(_solid, tensors)
    return op(*inputs, *settings, ceil_mode, True, 1, out)


def _sum_back(op: Operator, y: Tensor, out: Tensor, windows: Windows) -> Any:
    return _sum(op, y, out.new(), out, windows=windows)


_SETTINGS = "ints ints ints bool ints"
_FORWARD = "Convolution", f"tensor tensor tensor {_SETTINGS} int64_t tensor int8_t"
_BACKWARD = (
    "ConvolutionBackward",
    f"tensor tensor tensor ints {_SETTINGS} int bools int8_t tensor tensor tensor",
)
_MAX = "ints ints ints ints bool"
_AVERAGE = "ints ints ints bool bool int64_t tensor"
# The forward operator takes float32 only by rounding it, so that goes through Matmul.
bind("nn.correlation", *_FORWARD, NARROW - SINGLE, _convolve)
bind("nn.correlation_to_input", *_BACKWARD, NARROW, _to_input)
bind("nn.correlation_to_weight", *_BACKWARD, NARROW, _to_weight)
bind("nn.window_max", "MaxPool3dWithArgmax", f"tensor {_MAX} tensor tensor", NARROW, _max)
bind(
    "nn.window_max_to_input",
    "MaxPool3dWithArgmaxBackward",
    f"tensor tensor tensor {_MAX} tensor",
    NARROW,
    _max_back,
)
bind("nn.window_sum", "AvgPool3d", f"tensor {_AVERAGE}", SINGLE, _sum)
bind("nn.window_sum_to_input", "AvgPool3dBackward", f"tensor tensor {_AVERAGE}", SINGLE, _sum_back)
