"""Sums, means and bounds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy
from scipy import sparse

import arrayx as ax
from arrayx_signatures.core.interop.duck_arrays.matrices import as_array

from .arithmetic import multiply
from .methods import dense_like
from .numbering import deduplicated, pattern_of, rearranged, scattered
from .stand_ins import kind_of, method


@method("sum")
def _sum(self: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    entries = self.tocoo(copy=False)
    values = ax.asarray(entries.data, dtype)
    axes = range(self.ndim) if axis is None else axis
    axes = numpy.lib.array_utils.normalize_axis_tuple(axes, self.ndim)
    kept = [each for each in range(self.ndim) if each not in axes]
    if kept:
        places = tuple(entries.coords[each] for each in kept)
        total = scattered([self.shape[each] for each in kept], places, values)
        total = dense_like(self, ax.expand_dims(total, axes) if sparse.isspmatrix(self) else total)
    else:
        total = values.sum()
    if out is not None:
        out[...] = as_array(total)
    return total if out is None else out


def _bound(name: str, function: Any) -> Callable[..., Any]:
    def bound(self: Any, axis: Any = None) -> Any:
        entries = deduplicated(self).tocoo(copy=False)
        if axis is None or self.ndim != 2:
            return getattr(kind_of(entries), name)(entries, axis)
        model = getattr(pattern_of(entries), name)(axis)  # SciPy's checks, type and shape
        lines = entries.coords[1 - axis % 2]
        is_full = numpy.bincount(lines, minlength=self.shape[1 - axis % 2]) == self.shape[axis]
        start = numpy.where(is_full, -function(-numpy.inf, numpy.inf), 0)
        found = ax.asarray(start, self.dtype, device=entries.data.device)
        function.at(found, lines, entries.data)
        return rearranged(type(model), found.reshape(model.shape))

    return bound


method("max")(_bound("max", ax.maximum))
method("min")(_bound("min", ax.minimum))


@method("mean")
def _mean(self: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Any:
    lengths = self.shape if axis is None else numpy.take(self.shape, axis).ravel().tolist()
    return _sum(multiply(self, 1 / math.prod(lengths)), axis, dtype, out)
