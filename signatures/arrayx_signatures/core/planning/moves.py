"""Copies and casts, with NumPy's results where devices differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from .._native import (
    PRIVATE,
    Op,
    abandon_plan,
    is_arrayx,
    layout_of,
    ndarray,
    new_owner,
    placement_of,
)
from ..decompositions import kind_of
from ..devices import CPU, backend_of
from ..layout import flipped, reshaped, strides_like, viewed
from ..placement import allocate, fits_a_device, upload
from ..rows import ax
from ..specs import is_half
from ..stack import warn
from .launch import (
    DType,
    Operand,
    as_bits,
    as_result,
    find,
    launch,
    launch_elementwise,
    on_device,
    require,
    reversed_axes,
)
from .planners import NeedsHost, plans

INT32, INT64, FLOAT32 = map(numpy.dtype, ("i4", "i8", "f4"))


def operand_of(value: Any, device: str, dtype: DType) -> Operand:
    """`value` in `dtype`, for a kernel to read. It may be `value` itself, or a view of it."""
    if not is_arrayx(value):
        if not fits_a_device(dtype):
            raise NeedsHost
        values = numpy.asarray(value, dtype)
        if values.ndim:
            return upload(values, device)
        if dtype.kind in "fc" and numpy.isinf(values) and values.item() != value:
            abandon_plan()  # it overflowed, which warns each time
        return values[()]
    if value.dtype == dtype:
        return value
    if value.dtype.kind in "biu" and dtype.kind in "iu" and value.itemsize == dtype.itemsize:
        return viewed(value, dtype)
    return copy_of(value, dtype)


def array_of(value: Any, device: str, dtype: DType) -> ndarray:
    return on_device(operand_of(value, device, dtype), device)


def dense(array: ndarray) -> ndarray:
    """The array itself if it is in C order, or else a copy that is."""
    if array.flags.c_contiguous:
        return array
    return copy_into(allocate(array.device, array.shape, array.dtype), array)


def allocate_like(
    device: str, shape: tuple[int, ...], dtype: DType, operands: Sequence[Operand]
) -> ndarray:
    """Memory for an elementwise result, with its axes in the order that NumPy would choose."""
    layouts = [layout_of(x) for x in operands if is_arrayx(x)]
    return allocate(device, shape, dtype, strides=strides_like(shape, dtype.itemsize, layouts))


def copy_of(array: ndarray, dtype: DType) -> ndarray:
    if not fits_a_device(dtype):
        raise NeedsHost
    return copy_into(allocate_like(array.device, array.shape, dtype, [array]), array)


def filled(device: str, shape: tuple[int, ...], value: Any) -> ndarray:
    return copy_into(allocate(device, shape, value.dtype), value)


def copy_into(target: ndarray, source: Operand) -> ndarray:
    """Write a source that broadcasts to the target and does not overlap it."""
    if target.size == 0:
        return target
    device, whole = target.device, target
    if axes := reversed_axes(target):
        target = flipped(target, axes)
        if is_arrayx(source) and source.size > 1:
            source = flipped(ax.broadcast_to(source, target.shape), axes)
    if not is_arrayx(source):
        if launch_elementwise("fill", target.dtype, [], [target], value=source):
            return whole
        source = on_device(source, device)
    if source.dtype != target.dtype:
        source = _ready_to_cast(source, target.dtype)
    if not (find(device, "copy", source.dtype) and find(device, "copy", target.dtype)):
        require(source.dtype == target.dtype)
        source, target = as_bits(source), as_bits(target)
    require(launch_elementwise("copy", source.dtype, [source], [target]))
    return whole


def _ready_to_cast(source: ndarray, dtype: DType) -> Any:
    """`source`, after those steps of a cast on which devices disagree."""
    device = source.device
    if source.dtype.kind == "V" and not find(device, "copy", source.dtype):
        source = viewed(ax.left_shift(copy_of(viewed(source, "i2"), INT32), 16), FLOAT32)
    if source.dtype.kind == "c" and dtype.kind == "b":
        return ax.logical_or(source.real, source.imag)
    if source.dtype.kind == "c" and dtype.kind != "c":
        message = "Casting complex values to real discards the imaginary part"
        warn(message, numpy.exceptions.ComplexWarning)
        source = source.real
    if kind_of(source.dtype) == "f" and dtype.kind in "iu":
        source = _truncated(source, dtype)
    if dtype.kind == "V" and not find(device, "copy", dtype):
        return viewed(_bfloat16_bits(operand_of(source, device, FLOAT32)), dtype)
    if source.dtype.kind in "iu" and dtype.kind in "iu" and source.itemsize == dtype.itemsize:
        return viewed(source, dtype)
    return source


def _truncated(values: ndarray, dtype: DType) -> Any:
    """As on x86: what does not fit a signed register gives its lowest value, and the rest wraps."""
    register = INT64 if dtype.itemsize == 8 or dtype == numpy.uint32 else INT32
    lowest = numpy.iinfo(register).min
    if is_half(values.dtype):
        values = copy_of(values, FLOAT32)

    def in_register(x: ndarray) -> Any:
        whole = allocate_like(x.device, x.shape, register, [x])
        require(bool(find(x.device, "copy", register)))
        require(launch_elementwise("copy", x.dtype, [x], [whole]))
        return ax.prims.where(abs(x) < -float(lowest), whole, lowest)

    if dtype != numpy.uint64:
        return in_register(values)
    upper_half = in_register(values + float(lowest)) ^ lowest
    return ax.prims.where(values >= -float(lowest), upper_half, in_register(values))


def _bfloat16_bits(values: ndarray) -> ndarray:
    """The high half of each float32, rounded to nearest with ties to even."""
    bits = viewed(values, INT32)
    rounded = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return copy_of(ax.prims.where(ax.isnan(values), 0x7FC0, rounded), numpy.dtype("i2"))


@plans("snapshot")
def _snapshot(op: Op[..., Any], device: str, array: ndarray) -> ndarray:
    return as_result(copy_of(array, array.dtype), scalar=type(array) is not ndarray)


@plans("transfer")
def _transfer(op: Op[..., Any], device: str, array: ndarray, *, device_name: str) -> Any:
    is_sibling = device_name != CPU and backend_of(device_name) is backend_of(device)
    if is_sibling and array.size and array.flags.c_contiguous:
        out = allocate(device_name, array.shape, array.dtype)
        if launch("transfer", array.dtype, [reshaped(array, [-1])], [reshaped(out, [-1])]):
            return out
    values = placement_of(array).download(layout_of(array))
    return new_owner(values, PRIVATE) if device_name == CPU else upload(values, device_name)
