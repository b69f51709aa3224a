"""The planner for convolution and pooling: a kernel, or else slices and products."""

from __future__ import annotations

from typing import Any

import numpy

from .._native import Op, ndarray
from ..placement import allocate
from ..rows import ax
from ..windows import PRIMITIVES, Windows, by_slices
from .launch import as_result, find, launch
from .moves import INT64, array_of, copy_into, filled
from .planners import plans


def _result_shape(
    name: str, first: ndarray, last: ndarray, windows: Windows, groups: int = 1
) -> tuple[int, ...]:
    if name == "nn.correlation":
        return len(first), len(last), *windows.counts
    if name == "nn.correlation_to_input":
        return len(first), last.shape[1] * groups, *windows.size
    if name == "nn.correlation_to_weight":
        return first.shape[1], last.shape[1] // groups, *windows.kernel
    return *first.shape[:2], *(windows.size if name.endswith("input") else windows.counts)


def _owned(array: ndarray) -> ndarray:
    """In C order, with memory that is all its own."""
    whole = array if array.base is None else array.base
    if not array.flags.c_contiguous or whole.nbytes != array.nbytes:
        array = copy_into(allocate(array.device, array.shape, array.dtype), array)
    return as_result(array)


@plans(*PRIMITIVES)
def _over_windows(op: Op[..., Any], device: str, *operands: Any, **parameters: Any) -> Any:
    parameters["windows"] = Windows(*parameters["windows"])
    name, inputs = op.row.name, [array_of(x, device, x.dtype) for x in operands]
    dtype, shape = inputs[0].dtype, _result_shape(name, inputs[0], inputs[-1], **parameters)
    dtypes: list[numpy.dtype[Any]] = [dtype, INT64] if name == "nn.window_max" else [dtype]
    outs = []
    if any(x.size == 0 for x in inputs):
        outs = [filled(device, shape, kind.type(0)) for kind in dtypes]
    elif find(device, name, dtype):
        outs = [allocate(device, shape, kind) for kind in dtypes]
        if not launch(name, dtype, inputs, outs, **parameters):
            outs = []
    if not outs:
        found = by_slices(name, ax, *inputs, **parameters)
        outs = list(found) if type(found) is tuple else [found]
    return tuple(map(_owned, outs)) if len(outs) > 1 else _owned(outs[0])
