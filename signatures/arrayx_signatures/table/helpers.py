"""Small steps that many bodies share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from .. import lazy
from ..core._native import (
    FILL,
    PRIVATE,
    innermost_level,
    is_arrayx,
    layout_of,
    new_owner,
    store,
    values_of,
)
from ..core.devices import CPU
from ..core.fallback import announce
from ..core.hints import NO_VALUE, Array
from ..core.layout import strides_in_order
from ..core.placement import allocate, fits_a_device
from ..core.rows import ax
from ..core.specs import is_half, is_narrow

special = lazy.Module(f"{__package__}.special")  # it loads SciPy, which is slow
axis_of = normalize_axis_index
BEFORE_NUMPY_2_5 = numpy.lib.NumpyVersion(numpy.__version__) < "2.5.0.dev0"
BEFORE_NUMPY_2_6 = numpy.lib.NumpyVersion(numpy.__version__) < "2.6.0.dev0"


def axes_of(axis: Any, ndim: int) -> tuple[int, ...]:
    if axis is None or (ndim == 0 and axis in (0, -1)):
        return tuple(range(ndim))
    return (
        (normalize_axis_index(axis, ndim),)
        if type(axis) is int
        else normalize_axis_tuple(axis, ndim)
    )


def given(argument: Any) -> bool:
    return argument is not NO_VALUE and argument is not None


def flag(argument: Any) -> bool:
    return argument is not NO_VALUE and bool(argument)


def direction(descending: Any) -> dict[str, Any]:
    """The keyword to pass on to a sort, which must be left out for a NumPy that lacks it."""
    return {"descending": descending} if given(descending) else {}


def operand(value: Any) -> Any:
    """An array to read from. Unlike `asarray`, it does not copy a scalar."""
    return value if is_arrayx(value) else ax.asarray(value)


def weak(value: Any) -> Any:
    """Like `operand`, but a Python number stays one, and so does not widen a result."""
    return value if type(value) in (bool, int, float, complex) else operand(value)


def inexact(value: Any) -> Any:
    array = operand(value)
    return array.astype(float) if array.dtype.kind in "biu" else array


def cast(value: Any, dtype: Any) -> Any:
    """`value` in `dtype`, if one is given; a scalar stays a scalar."""
    if dtype is None or value.dtype == dtype:
        return value
    return value.astype(dtype)


def at_least_single(x: Any) -> Any:
    """Narrow floats as float32, and anything else as it is."""
    return x.astype(numpy.float32) if is_narrow(x.dtype) else x


def as_factor(weight: Any, dtype: Any) -> Any:
    """`weight`, for a product with an array of `dtype`.

    A product widens half precision as it goes, and so a tape keeps no wider copy.
    """
    return weight if is_half(weight.dtype) and dtype in ("f", "d") else cast(weight, dtype)


def conjugated(x: Any) -> Any:
    """Unlike `conj`, it does not copy bfloat16."""
    return x.conj() if x.dtype.kind == "c" else x


def matmul_as(a: Any, b: Any, dtype: Any) -> Any:
    """`a @ b` in `dtype`. Halves are read as they are, summed in float32, and rounded once.

    On a device that is one launch, and so is the product for each operand's gradient.
    """
    if a.dtype == b.dtype and is_narrow(a.dtype):
        return ax.cast_product(a, b, dtype=numpy.dtype(dtype))
    return cast(ax.matmul(a, b), dtype)


def scalar_if_0d(array: Any) -> Any:
    return array[()] if array.ndim == 0 else array


def constant(value: Any) -> Any:
    """The values of an argument that no derivative can flow through, for NumPy to read."""
    return values_of(value) if is_arrayx(value) else value


def on_host(value: Any, name: str) -> Any:
    """Like `constant`, for data that NumPy is to compute on. On a device that is a fallback."""
    if is_arrayx(value) and value.device != CPU:
        announce(name, value.device)
    return constant(value)


def counting(length: int, device: str) -> Any:
    """0, 1, 2 and so on, to use as an index. A device makes them itself."""
    return numpy.arange(length) if device == CPU else ax.arange(length, device=device)


def unwrapped(labels: Any, count: int) -> Any:
    """Labels as an index that is out of range where they are negative."""
    return ax.where(labels < 0, count, labels)


def is_tracked(value: Any) -> bool:
    return innermost_level([value]) is not None


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The key that applies `index` to one axis."""
    return (*[slice(None)] * axis, index)


def adjoint(a: Any) -> Any:
    return a.mT.conj()


def flat_or_axis(a: Any, axis: Any) -> tuple[Any, int]:
    """What `axis=None` means to a function that works along one axis."""
    a = operand(a)
    if axis is None or a.ndim == 0:
        return a.ravel(), axis_of(axis or 0, 1)
    return a, axis_of(axis, a.ndim)


def merge_axes(a: Any, axes: Sequence[int]) -> Any:
    """`a` with some axes made into one, which comes last."""
    kept = [axis for axis in range(a.ndim) if axis not in axes]
    length = math.prod(a.shape[axis] for axis in axes)
    return a.transpose(*kept, *axes).reshape(*[a.shape[axis] for axis in kept], length)


def keep_axes(result: Any, shape: Sequence[int], axes: Sequence[int]) -> Any:
    """Put reduced axes back into the last axes of a result, with length 1."""
    leading = result.shape[: result.ndim - len(shape) + len(axes)]
    return result.reshape((*leading, *[1 if axis in axes else n for axis, n in enumerate(shape)]))


def blank(like: Array, dtype: Any, order: Any, shape: Any = None, model: Any = None) -> Array:
    """New memory on the device of `like`, if it can be. A NumPy `model` gives the layout."""
    model = layout_of(like) if model is None else model
    if like.device != CPU:
        # The host may have no room for the whole, so NumPy only checks the options.
        element = numpy.empty_like(model, dtype, order, shape=())
        if element.ndim == 0 and fits_a_device(element.dtype):
            lengths = model.shape if shape is None else numpy.broadcast_to(element, shape).shape
            strides = strides_in_order(lengths, element.itemsize, model, order)
            return allocate(like.device, lengths, element.dtype, strides=strides)
    return new_owner(numpy.empty_like(model, dtype, order, shape=shape), PRIVATE)


def filled(out: Array, value: Any) -> Array:
    """New memory, with its first values."""
    store(out, (), value, FILL)
    return out


def squared_magnitude(x: Any) -> Any:
    """|x|**2, in a form that is smooth at zero."""
    return ax.square(x.real) + ax.square(x.imag) if x.dtype.kind == "c" else ax.square(x)
