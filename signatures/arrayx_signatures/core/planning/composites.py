"""Planners for the plain forms of those composites that a backend may have a kernel for.

Any other form of a call, and any call without a kernel for its very dtype, runs the body.
A device that generates kernels fuses the bodies of `mean`, `var` and `std`.
"""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .._native import Op, is_arrayx, ndarray
from ..hints import NO_VALUE
from ..layout import reduced_shape, reshaped
from ..placement import allocate
from ..rows import ax
from .elementwise import compute
from .fusing import can_generate, fused, is_long_reduction
from .launch import as_result, find, launch, require
from .matrices import require_finite
from .moves import operand_of
from .planners import plans


def _require_kernel(op: Op[..., Any], device: str, a: Any, ndim: int = 1) -> None:
    require(is_arrayx(a) and a.size > 0 and a.ndim >= ndim)
    require(find(device, op.row.name, a.dtype) is not None)


@functools.cache
def _result_dtype(op: Op[..., Any], dtype: numpy.dtype[Any], ndim: int) -> Any:
    """A composite has no rule, so NumPy is asked with an operand of one element."""
    with numpy.errstate(all="ignore"):
        return op.reference(numpy.ones([1] * ndim, dtype)).dtype


def _run(op: Op[..., Any], a: ndarray, shape: tuple[int, ...], ndim: int, **parameters: Any) -> Any:
    out = allocate(a.device, shape, _result_dtype(op, a.dtype, ndim))
    require(launch(op.row.name, a.dtype, [a], [out], **parameters))
    return out


@plans("mean", "any", "all", "count_nonzero", "nansum", "nanprod", "nanmean", "var", "std")
def _reducing(
    op: Op[..., Any], device: str, a: Any, axis: Any = None, *, keepdims: Any = False, ddof: Any = 0
) -> ndarray:
    require(is_arrayx(a) and a.size > 0 and a.ndim > 0)
    has_kernel = find(device, op.row.name, a.dtype) is not None
    spreads = op.row in (ax.var.row, ax.std.row)
    require(has_kernel or ((spreads or op.row is ax.mean.row) and can_generate(a)))
    axes = tuple(range(a.ndim)) if axis is None else normalize_axis_tuple(axis, a.ndim)
    count = math.prod(a.shape[one] for one in axes)
    require(bool(axes) and type(ddof) is int and 0 <= ddof < (count if spreads else 1))
    kept = reduced_shape(a.shape, axes, keepdims=True)
    shape = reduced_shape(a.shape, axes, keepdims is not NO_VALUE and keepdims)
    parameters = {"axes": axes, "ddof": ddof} if spreads else {"axes": axes}
    if is_long_reduction(a) or not has_kernel:
        options = {"ddof": ddof} if spreads else {}
        return as_result(reshaped(fused(op, a, axes, keepdims=True, **options), shape))
    return as_result(reshaped(_run(op, a, kept, 1, **parameters), shape))


@plans("sort")
def _sort(op: Op[..., Any], device: str, a: Any, axis: Any = -1, *, stable: Any = None) -> Any:
    _require_kernel(op, device, a)
    a, axis = (a.ravel(), 0) if axis is None else (a, normalize_axis_index(axis, a.ndim))
    return _run(op, a, a.shape, 1, axis=axis)


@plans("tril", "triu")
def _triangle(op: Op[..., Any], device: str, m: Any, k: int = 0) -> Any:
    _require_kernel(op, device, m, 2)
    return _run(op, m, m.shape, 2, k=operator.index(k))


@plans("clip")
def _clip(op: Op[..., Any], device: str, a: Any, a_min: Any, a_max: Any) -> Any:
    _require_kernel(op, device, a)
    require(a.dtype.kind == "f" and {type(a_min), type(a_max)} <= {int, float} and a_min <= a_max)
    operands = [operand_of(x, device, a.dtype) for x in (a, a_min, a_max)]
    return compute("clip", device, operands, [numpy.dtype(a.dtype)])


@plans("linalg.svdvals", "linalg.eigvalsh")
def _spectrum(op: Op[..., Any], device: str, a: Any, /) -> Any:
    _require_kernel(op, device, a, 2)
    require(op is ax.linalg.svdvals or a.shape[-1] == a.shape[-2])
    require_finite(a)
    return _run(op, a, (*a.shape[:-2], min(a.shape[-2:])), 2)
