"""The planner for convolution and pooling: a kernel, or else slices and products."""

from __future__ import annotations

from typing import Any

from .._native import Op, ndarray
from ..placement import allocate
from ..rows import Family
from ..specs import results_of
from ..windows import Windows
from .launch import as_result, find, launch
from .moves import array_of, copy_into, filled
from .planners import by_decomposition, plans


def _owned(array: ndarray) -> ndarray:
    """In C order, with memory that is all its own."""
    whole = array if array.base is None else array.base
    if not array.flags.c_contiguous or whole.nbytes != array.nbytes:
        array = copy_into(allocate(array.device, array.shape, array.dtype), array)
    return as_result(array)


@plans(Family.WINDOW)
def _over_windows(op: Op[..., Any], device: str, *operands: Any, **parameters: Any) -> Any:
    parameters["windows"] = Windows(*parameters["windows"])
    name, inputs = op.row.name, [array_of(x, device, x.dtype) for x in operands]
    dtype, specs = inputs[0].dtype, results_of(op, *inputs, **parameters)
    outs = []
    if any(x.size == 0 for x in inputs):
        outs = [filled(device, shape, kind.type(0)) for shape, kind in specs]
    elif find(device, name, dtype):
        outs = [allocate(device, *spec) for spec in specs]
        if not launch(name, dtype, inputs, outs, **parameters):
            outs = []
    if not outs:
        found = by_decomposition(name, dtype, *inputs, **parameters)
        outs = list(found) if type(found) is tuple else [found]
    return tuple(map(_owned, outs)) if len(outs) > 1 else _owned(outs[0])
