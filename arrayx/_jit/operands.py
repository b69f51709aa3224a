"""The dtypes, shapes and memory of a deferred call, which are settled when it is made."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy

from arrayx_signatures.core._native import (
    Scalar,
    assemble,
    is_arrayx,
    is_deferred,
    layout_of,
    ndarray,
    new_deferred,
    ufunc,
)
from arrayx_signatures.core.devices import CPU, backend_of
from arrayx_signatures.core.hints import NO_VALUE
from arrayx_signatures.core.placement import Placement, strides_like
from arrayx_signatures.core.rows import Row

from .expressions import is_fusable
from .instructions import DType

DTYPES = frozenset(map(numpy.dtype, "? i1 i2 i4 i8 u1 u2 u4 u8 f4 f8".split()))
MAX_DIMS = 16
_WEAK = (int, float)
_QUIET = {"ignore", "warn"}
_PLAIN_ARGUMENTS = (bool, int, float, str, type, type(None), numpy.dtype, numpy.generic, range)


class Declined(Exception):
    """The call is to run eagerly."""


def loop_of(op: ufunc, inputs: Sequence[Any]) -> tuple[DType, ...]:
    """The dtypes in which a ufunc reads its inputs, and that of its result."""
    if (loop := _resolve(op, *map(_type_of, inputs))) is None:
        raise Declined
    return loop


def _type_of(value: Any) -> Any:
    kind = type(value)
    if kind in _WEAK:
        return kind.__name__  # unlike the type, its name equals no dtype's hash
    if (
        kind is ndarray
        or kind is Scalar
        or kind is numpy.ndarray
        or isinstance(value, numpy.generic)
    ):
        return value.dtype
    if kind is bool:
        return numpy.dtype(bool)
    raise Declined


@functools.lru_cache(maxsize=4096, typed=True)
def _resolve(op: ufunc, *types: Any) -> tuple[DType, ...] | None:
    strong = [kind for kind in types if type(kind) is not str]
    if op.nout > 1 or not DTYPES.issuperset(strong):
        return None
    kinds = [{"int": int, "float": float}[kind] if type(kind) is str else kind for kind in types]
    try:
        loop = op.resolve_dtypes((*kinds, None))
    except TypeError:
        return None
    # A comparison takes any Python integer. One that the other dtype cannot hold is declined later.
    loop = tuple(strong[0] if kind.hasobject and strong else kind for kind in loop)
    may_raise = op.row.name == "power" and loop[0].kind == "i"
    return loop if DTYPES.issuperset(loop) and not may_raise else None


def device_of(operands: Sequence[Any], name: str, dtype: DType) -> str:
    """Where a primitive would run, after the checks that all deferred calls share."""
    devices = set()
    for operand in operands:
        if is_arrayx(operand):
            devices.add(operand.device)
            _require_ordinary(layout_of(operand))
        elif type(operand) is numpy.ndarray:
            _require_ordinary(operand)
    if len(devices) != 1 or not _QUIET.issuperset(numpy.geterr().values()):
        raise Declined
    device = devices.pop()
    if device != CPU and not _needs_no_host(device, name, dtype):
        raise Declined  # so that the fallback warns, or refuses, at this line
    return device


def _require_ordinary(layout: Any) -> None:
    if not (layout.dtype in DTYPES and layout.size and layout.ndim <= MAX_DIMS):
        raise Declined
    if not layout.flags.aligned:
        raise Declined


def _needs_no_host(device: str, name: str, dtype: DType) -> bool:
    from arrayx_signatures.core.on_device.launch import stand_in

    is_compiled = backend_of(device).task_elements and is_fusable(name, (dtype,), dtype)
    return bool(is_compiled or stand_in(device, name, dtype))


def device_of_call(row: Row, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """Where a composite or a view would run, if its arguments are all of the ordinary kinds."""
    if 0 <= row.first_out < len(args) and args[row.first_out] is not None:
        raise Declined
    if any(kwargs.get(name) is not None for name in ("out", "like")) or "device" in kwargs:
        raise Declined
    items = [
        item
        for value in (*args, *kwargs.values())
        for item in (value if type(value) in (list, tuple) else (value,))
    ]
    for item in items:
        is_array = is_arrayx(item) or type(item) is numpy.ndarray
        if not (is_array or item is NO_VALUE or isinstance(item, _PLAIN_ARGUMENTS)):
            raise Declined
    return device_of(items, "copy", numpy.dtype(numpy.float32))


def is_known_element(array: ndarray) -> bool:
    return array.ndim == 0 and array.device == CPU and not is_deferred(array)


def as_scalar(value: Any, dtype: DType) -> numpy.generic:
    try:
        return dtype.type(value[()] if type(value) is numpy.ndarray else value)  # type: ignore[no-any-return]
    except OverflowError:
        raise Declined from None


def as_assigned(value: Any, dtype: DType) -> Any:
    """A number as assignment to an array of `dtype` would convert it."""
    if not isinstance(value, int | float | numpy.integer | numpy.floating | numpy.bool):
        raise Declined
    element = numpy.empty((), dtype)
    try:
        element[...] = value
    except (OverflowError, ValueError):
        raise Declined from None
    return element


def broadcast(inputs: Sequence[Any], out: ndarray | None) -> tuple[int, ...]:
    shapes = {getattr(value, "shape", ()) for value in (*inputs, out)}
    shapes.discard(())
    try:
        shape = numpy.broadcast_shapes(*shapes) if len(shapes) != 1 else shapes.pop()
    except ValueError:
        raise Declined from None
    if out is not None and shape != out.shape:
        raise Declined
    return shape


def product_shape(name: str, a: Any, b: Any) -> tuple[int, ...]:
    if name != "matmul" or not (numpy.ndim(a) and numpy.ndim(b)):
        raise Declined
    if a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
        raise Declined
    stack: tuple[int, ...] = ()
    if a.ndim > 2 or b.ndim > 2:
        layouts = [layout_of(x) if is_arrayx(x) else x for x in (a, b)]
        stacks = [layout[..., 0, 0] for layout in layouts if layout.ndim > 2]
        stack = broadcast(stacks, None)
        if strides_like(stack, 1, stacks) is not None:
            raise Declined
    return (*stack, *a.shape[-2:-1], *(b.shape[-1:] if b.ndim > 1 else ()))


def new_result(
    device: str, shape: tuple[int, ...], dtype: DType, like: Sequence[Any], scalar_if_0d: bool
) -> ndarray:
    """Memory with NumPy's layout. Until it is computed, it takes up only addresses."""
    layouts = [layout_of(x) for x in like if is_arrayx(x)] if len(shape) > 1 else []
    strides, scalar = strides_like(shape, dtype.itemsize, layouts), scalar_if_0d and not shape
    if device == CPU:
        return new_deferred(shape, dtype, strides, scalar)
    placement = Placement(device, None, math.prod(shape) * dtype.itemsize)
    layout = numpy.ndarray(shape, dtype, placement.phantom, 0, strides)
    return assemble(layout, None, placement, scalar)


def new_reduced(
    device: str, a: ndarray, axes: tuple[int, ...], keepdims: bool, dtype: DType
) -> tuple[ndarray, ndarray]:
    """The result of a reduction, and a view of it that has the reduced axes."""
    first = slice(1) if keepdims else 0
    model = layout_of(a)[(*[first if axis in axes else slice(None) for axis in range(a.ndim)], ...)]
    result = new_result(device, model.shape, dtype, [assemble(model, a)], True)
    if keepdims:
        return result, result
    key = tuple([None if axis in axes else slice(None) for axis in range(a.ndim)])
    return result, assemble(layout_of(result)[key], result)
