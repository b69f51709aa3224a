"""Convolution and pooling in terms of slices and products.

Each formula takes the namespace to compute in, so that one text serves the CPU, where that is
NumPy, and a device that has no kernel.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy

from ...core.decompositions import decomposes
from ...core.layout import with_length
from ...core.rows import ax
from ...core.windows import PlainWindows, Windows


def _taps(np: Any, x: Any, windows: Windows, axis: int, fill: Any) -> list[Any]:
    if (length := windows.padded_length(axis)) > windows.size[axis]:
        padded = np.full(with_length(x.shape, axis + 2, length), fill, x.dtype, device=x.device)
        padded[windows.image_key(axis)] = x
        x = padded
    return [x[windows.tap_key(axis, tap)] for tap in range(windows.kernel[axis])]


def _overlaid(np: Any, taps: list[Any], windows: Windows, axis: int) -> Any:
    """The transpose of `_taps`."""
    shape = with_length(taps[0].shape, axis + 2, windows.padded_length(axis))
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
    formula, dtype = FORMULAS[name], first.dtype
    if dtype.kind == "b":
        raise TypeError(f"{name} needs numbers, not truth values")
    if dtype.kind not in "fV" or dtype.itemsize > 2:
        return formula(np, first, *others, **parameters)
    wide = [x.astype("f4") if x.dtype == dtype else x for x in (first, *others)]
    result = formula(np, *wide, **parameters)
    return (result[0].astype(dtype), result[1]) if type(result) is tuple else result.astype(dtype)


FORMULAS: dict[str, Any] = {
    "nn.correlation": correlation,
    "nn.correlation_to_input": correlation_to_input,
    "nn.correlation_to_weight": correlation_to_weight,
    "nn.window_sum": window_sum,
    "nn.window_sum_to_input": window_sum_to_input,
    "nn.window_max": window_max,
    "nn.window_max_to_input": window_max_to_input,
}

for _name in FORMULAS:
    decomposes(_name, "biufc")(functools.partial(by_slices, _name, ax))
