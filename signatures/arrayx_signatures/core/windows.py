"""Sliding windows: their geometry, and convolution and pooling in terms of slices and products.

Arrays are (batch, channel, *spatial). Each formula takes the namespace to compute in, so that one
text is NumPy's reference and serves a device that has no kernel.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy

Lengths = tuple[int, ...]
PlainWindows = tuple[Lengths, ...]
"""`tuple(windows)`. Primitives take this, as a call with any other object skips the shortcuts."""


class Windows(NamedTuple):
    """For each spatial axis. Whatever a window reaches outside the image is padding."""

    size: Lengths
    kernel: Lengths
    stride: Lengths
    padding: Lengths
    """How far before the image the first window starts."""
    dilation: Lengths
    counts: Lengths

    def in_three_dimensions(self) -> Windows:
        ones, zeros = (1,) * (3 - len(self.size)), (0,) * (3 - len(self.size))
        return Windows(
            ones + self.size,
            ones + self.kernel,
            ones + self.stride,
            zeros + self.padding,
            ones + self.dilation,
            ones + self.counts,
        )

    def span(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def fitting(self, axis: int, ceil_mode: bool = False) -> int:
        """How many windows the padded image holds. With `ceil_mode` the last may stick out."""
        size, stride, padding = self.size[axis], self.stride[axis], self.padding[axis]
        count = (size + 2 * padding - self.span(axis) + (stride - 1) * ceil_mode) // stride + 1
        return count - (ceil_mode and (count - 1) * stride >= size + padding)

    def padded_length(self, axis: int) -> int:
        reach = (self.counts[axis] - 1) * self.stride[axis] + self.span(axis)
        return max(reach, self.padding[axis] + self.size[axis])

    def image_key(self, axis: int) -> tuple[slice, ...]:
        """Picks the image out of an array that is padded along one axis."""
        start = self.padding[axis]
        return (*[slice(None)] * (axis + 2), slice(start, start + self.size[axis]))

    def tap_key(self, axis: int, tap: int) -> tuple[slice, ...]:
        """Picks one element of each window out of such an array."""
        start, stride = tap * self.dilation[axis], self.stride[axis]
        stop = start + (self.counts[axis] - 1) * stride + 1
        return (*[slice(None)] * (axis + 2), slice(start, stop, stride))


def _resized(shape: Lengths, axis: int, length: int) -> Lengths:
    return (*shape[: axis + 2], length, *shape[axis + 3 :])


def _taps(np: Any, x: Any, windows: Windows, axis: int, fill: Any) -> list[Any]:
    if (length := windows.padded_length(axis)) > windows.size[axis]:
        padded = np.full(_resized(x.shape, axis, length), fill, x.dtype, device=x.device)
        padded[windows.image_key(axis)] = x
        x = padded
    return [x[windows.tap_key(axis, tap)] for tap in range(windows.kernel[axis])]


def _overlaid(np: Any, taps: list[Any], windows: Windows, axis: int) -> Any:
    """The transpose of `_taps`."""
    shape = _resized(taps[0].shape, axis, windows.padded_length(axis))
    padded = np.zeros(shape, taps[0].dtype, device=taps[0].device)
    for tap, values in enumerate(taps):
        target = padded[windows.tap_key(axis, tap)]
        target += values
    return padded[windows.image_key(axis)]


def unfold(np: Any, x: Any, windows: Windows, fill: Any = 0) -> Any:
    """(batch, channel * tap, *counts)."""
    for axis, taps in enumerate(windows.kernel):
        stacked = np.stack(_taps(np, x, windows, axis, fill), 2)
        x = stacked.reshape(len(x), x.shape[1] * taps, *stacked.shape[3:])
    return x


def fold(np: Any, patches: Any, windows: Windows) -> Any:
    """The transpose of `unfold`."""
    for axis, taps in reversed(list(enumerate(windows.kernel))):
        patches = _overlaid(np, [patches[:, tap::taps] for tap in range(taps)], windows, axis)
    return patches.copy()


def _matrices(x: Any, groups: int) -> Any:
    return x.reshape(len(x), groups, x.shape[1] // groups, math.prod(x.shape[2:]))


def _filters(weight: Any, groups: int) -> Any:
    return weight.reshape(groups, len(weight) // groups, math.prod(weight.shape[1:]))


def correlation(np: Any, x: Any, weight: Any, *, windows: Windows, groups: int) -> Any:
    products = _filters(weight, groups) @ _matrices(unfold(np, x, windows), groups)
    return products.reshape(len(x), len(weight), *windows.counts)


def correlation_to_input(np: Any, y: Any, weight: Any, *, windows: Windows, groups: int) -> Any:
    patches = _filters(weight, groups).mT @ _matrices(y, groups)
    return fold(np, patches.reshape(len(y), groups * patches.shape[2], *windows.counts), windows)


def correlation_to_weight(np: Any, y: Any, x: Any, *, windows: Windows, groups: int) -> Any:
    products = _matrices(y, groups) @ _matrices(unfold(np, x, windows), groups).mT
    return products.sum(0, products.dtype).reshape(
        y.shape[1], x.shape[1] // groups, *windows.kernel
    )


def window_sum(np: Any, x: Any, *, windows: Windows) -> Any:
    for axis in range(len(windows.size)):
        x = np.stack(_taps(np, x, windows, axis, 0)).sum(0, x.dtype.type)
    return x


def window_sum_to_input(np: Any, y: Any, *, windows: Windows) -> Any:
    for axis, taps in enumerate(windows.kernel):
        y = _overlaid(np, [y] * taps, windows, axis)
    return y.copy()


def largest(np: Any, patches: Any, positions: Any) -> tuple[Any, Any]:
    """The maxima along axis 2, and their positions: the last NaN's, or else the first maximum's.

    Padding has negative positions.
    """
    best = patches.max(2, keepdims=True)
    first = np.where((patches == best) & (positions >= 0), positions, numpy.iinfo("i8").max).min(2)
    last_nan = np.where(patches != patches, positions, -1).max(2)
    return best[:, :, 0], np.where(last_nan < 0, first, last_nan)


def window_max(np: Any, x: Any, *, windows: Windows) -> tuple[Any, Any]:
    lowest = numpy.iinfo(x.dtype).min if x.dtype.kind in "iu" else -math.inf
    shape = math.prod(windows.kernel), *windows.counts
    positions = np.arange(math.prod(windows.size), device=x.device).reshape(1, 1, *windows.size)
    patches = unfold(np, x, windows, lowest).reshape(*x.shape[:2], *shape)
    return largest(np, patches, unfold(np, positions, windows, -1)[None])


def window_max_to_input(np: Any, y: Any, indices: Any, *, windows: Windows) -> Any:
    planes, area = len(y) * y.shape[1], math.prod(windows.size)
    starts = area * np.arange(planes, device=y.device).reshape(*y.shape[:2], *[1] * (y.ndim - 2))
    out = np.zeros(planes * area, y.dtype, device=y.device)
    np.add.at(out, (starts + indices).ravel(), y.ravel())
    return out.reshape(*y.shape[:2], *windows.size)


def by_slices(
    name: str, np: Any, first: Any, *others: Any, windows: PlainWindows, **parameters: Any
) -> Any:
    """The formula for a primitive, with half precision worked in float32 and rounded once."""
    parameters["windows"] = Windows(*windows)
    formula, dtype = _FORMULAS[name], first.dtype
    if dtype.kind == "b":
        raise TypeError(f"{name} needs numbers, not truth values")
    if dtype.kind not in "fV" or dtype.itemsize > 2:
        return formula(np, first, *others, **parameters)
    wide = [x.astype("f4") if x.dtype == dtype else x for x in (first, *others)]
    result = formula(np, *wide, **parameters)
    return (result[0].astype(dtype), result[1]) if type(result) is tuple else result.astype(dtype)


_FORMULAS: dict[str, Any] = {
    "nn.correlation": correlation,
    "nn.correlation_to_input": correlation_to_input,
    "nn.correlation_to_weight": correlation_to_weight,
    "nn.window_sum": window_sum,
    "nn.window_sum_to_input": window_sum_to_input,
    "nn.window_max": window_max,
    "nn.window_max_to_input": window_max_to_input,
}
PRIMITIVES = tuple(_FORMULAS)


def overhang(length: int, mode: str) -> tuple[int, int]:
    """How far a kernel of this length passes each end, in a mode of `numpy.correlate`."""
    same = length // 2, (length - 1) // 2
    return {"valid": (0, 0), "same": same, "full": (length - 1, length - 1)}[mode]
