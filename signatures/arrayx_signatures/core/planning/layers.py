"""Planners for the layers of `table/nn/_layers.py`, and for their pullbacks.

Each tries the backend's kernel for the layer. Failing that, its formula runs as generated kernels,
or else step by step. Half precision is widened only if no kernel takes it as it is.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from .._native import Op, ndarray, placement_of
from ..decompositions import in_single, kind_of
from ..devices import default_device
from ..layout import reshaped
from ..placement import allocate
from ..rows import ax
from ..specs import Spec, is_half, results_of, working_dtype
from .fusing import fused
from .launch import as_result, find, launch, launch_elementwise, require
from .moves import FLOAT32, INT64, allocate_like, array_of, copy_into, copy_of
from .planners import by_decomposition, plans

Planner = Callable[..., Any]


def layer(*names: str, widens: bool = True) -> Callable[[Planner], Planner]:
    """Declare a function that tries a layer's kernel, and gives None if that did not run.

    It takes the specs of the results, and then the layer's own arguments. Without `widens`, the
    decomposition sees to half precision itself, as the body of a pullback always does.
    """

    def declare(by_kernel: Planner) -> Planner:
        @plans(*names)
        def planner(op: Op[..., Any], device: str, *args: Any, **parameters: Any) -> Any:
            with default_device(device):
                args = tuple(ax.asarray(x) if hasattr(x, "shape") else x for x in args)
                specs = results_of(op, *args, **parameters)
                require(kind_of(specs[0].dtype) == "f")
                found = by_kernel(specs, *args, **parameters)
                if found is None:
                    found = fused(_formula_of(op, args[0].dtype, widens), *args, **parameters)
            if type(found) is tuple:
                return tuple(None if x is None else _owning(x, args) for x in found)
            return _owning(found, args)

        return by_kernel

    return declare


def _formula_of(op: Op[..., Any], dtype: Any, widens: bool) -> Callable[..., Any]:
    formula = functools.partial(by_decomposition, op.row.name, working_dtype(dtype))
    return op.row.body or (functools.partial(in_single, op, formula) if widens else formula)


def _owning(result: ndarray, operands: tuple[Any, ...]) -> ndarray:
    """A result as the only owner of a block of its own."""
    placement = placement_of(result)
    is_shared = any(placement_of(x) is placement for x in operands if type(x) is ndarray)
    if is_shared or result.nbytes != placement.phantom.size:
        result = copy_into(allocate(result.device, result.shape, result.dtype), result)
    return as_result(result)


def launched(
    name: str, inputs: list[ndarray], specs: list[Spec], *statistics: ndarray, **parameters: Any
) -> Any:
    """The results of a kernel, whose floating inputs have one dtype; None if there is no such.

    It gets any `statistics` after those, in the dtype that they have.
    """
    device, dtypes = inputs[0].device, {x.dtype for x in inputs if x.dtype != INT64}
    if not all(x.size for x in inputs):
        return None
    if len(dtypes) == 1 and find(device, name, inputs[0].dtype):
        outs = [allocate(device, *spec) for spec in specs]
        if launch(name, inputs[0].dtype, [*inputs, *statistics], outs, **parameters):
            return outs[0] if len(outs) == 1 else tuple(outs)
    if any(map(is_half, dtypes)) and find(device, name, FLOAT32):
        wide = [copy_of(x, FLOAT32) if is_half(x.dtype) else x for x in inputs]
        singles = [Spec(x.shape, FLOAT32) for x in specs]
        found = launched(name, wide, singles, *statistics, **parameters)
        if found is not None and len(specs) == 1:
            return array_of(found, device, specs[0].dtype)
        if found is not None:
            return tuple(array_of(x, device, s.dtype) for x, s in zip(found, specs, strict=True))
    return None


@layer("nn.activation", "nn.rectified")
def _activation(specs: list[Spec], x: ndarray, kind: str = "relu", constants: Any = ()) -> Any:
    return launched("nn.activation", [x], specs, kind=kind, constants=constants)


@layer("nn.activation_pullback")
def _activation_pullback(specs: list[Spec], g: Any, x: Any, kind: str, constants: Any) -> Any:
    if g.shape != x.shape:
        return None
    return launched("nn.activation_pullback", [g, x], specs, kind=kind, constants=constants)


@layer("nn.masked")
def _masked(specs: list[Spec], x: ndarray, kept: ndarray, **form: Any) -> Any:
    if not (x.size and kept.dtype == bool and find(x.device, "nn.masked", x.dtype)):
        return None
    out = allocate_like(x.device, *specs[0], [x, kept])
    return out if launch_elementwise("nn.masked", x.dtype, [x, kept], [out], True, **form) else None


@layer("nn.softmax_along")
def _softmax(specs: list[Spec], x: ndarray, axis: int, is_log: bool) -> Any:
    return launched("nn.log_softmax" if is_log else "nn.softmax", [x], specs, axis=axis)


@layer("nn.softmax_pullback")
def _softmax_pullback(specs: list[Spec], g: Any, y: Any, axis: int, is_log: bool) -> Any:
    if g.shape != y.shape:
        return None
    return launched("nn.softmax_pullback", [g, y], specs, axis=axis % y.ndim, is_log=is_log)


def _rotating(name: str, specs: list[Spec], x: ndarray, *tables: Any, interleaved: bool) -> Any:
    if x.shape != specs[0].shape:
        return None
    # In the order of the memory of `x`, so that transposed heads take no copy, here or later.
    order = [*sorted(range(x.ndim - 1), key=lambda axis: -abs(x.strides[axis])), x.ndim - 1]
    inputs = [each[(None,) * (x.ndim - each.ndim)].transpose(order) for each in (x, *tables)]
    found = launched(name, inputs, [Spec(inputs[0].shape, specs[0].dtype)], interleaved=interleaved)
    return None if found is None else found.transpose([*map(order.index, range(x.ndim))])


layer("nn.rotation", widens=False)(functools.partial(_rotating, "nn.rotation"))
layer("nn.rotation_pullback")(functools.partial(_rotating, "nn.rotation_pullback"))


@layer("nn.dense")
def _dense(specs: list[Spec], x: ndarray, weight: ndarray, bias: Any) -> Any:
    ((shape, dtype),) = specs
    if weight.ndim != 2 or shape[:-1] != x.shape[:-1] or not (x.size and weight.size):
        return None
    rows, flat = x.reshape(-1, x.shape[-1]), Spec((x.size // x.shape[-1], len(weight)), dtype)
    if bias is not None and bias.shape == shape[-1:] and find(x.device, "nn.dense", dtype):
        out = launched("nn.dense", [rows, weight, bias], [flat])
        if out is not None:
            return reshaped(out, shape)
    out = ax.cast_product(rows, weight.T, dtype=dtype) if is_half(dtype) else rows @ weight.T
    out = reshaped(out, shape)
    return out if bias is None else ax.add(out, bias, out=out)
