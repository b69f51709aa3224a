"""Writing elements by index. A negative index counts from the end, and one out of range raises."""

from __future__ import annotations

import math
from typing import Any, Literal

from ...core.hints import Array
from ...core.layout import with_length
from ...core.rows import ax
from ..helpers import along, is_tracked
from ._arrays import Single, Target, Tensor
from ._dtypes import category
from ._options import Scalar
from ._placing import IndexTuple, IndexVector, Indices, Key, filler, held_by, key_along
from ._rows import operator
from ._steps import axis_in, blaming, check_broadcasts, check_shape

Reduce = Literal["none", "update", "add", "multiply"]


def _write(target: Any, key: Key, values: Any, reduce: str, name: str = "index") -> None:
    """`values` has the shape of `target[key]`, or is one number. `name` is that of the indices."""
    with blaming(name):
        if reduce in ("add", "multiply"):
            (ax.add if reduce == "add" else ax.multiply).at(target, key, values)
        elif values.ndim and category(values.dtype) > 1 and is_tracked(values):
            _assign_with_every_gradient(target, key, values)
        else:
            target[key] = values


def _assign_with_every_gradient(target: Any, key: Key, values: Any) -> None:
    """Of values with one index the last stays, but MindSpore gives each the gradient there."""
    order = ax.arange(values.size).reshape(values.shape)
    last = ax.zeros(target.shape, order.dtype)
    last[key] = order
    lost = ax.where((last[key] != order) & ax.isfinite(values), values, 0)
    target[key] = values
    ax.subtract.at(target, key, ax.snapshot(lost) - lost)


# An index for each element


def _scatter(input: Any, dim: int, index: Any, src: Any, reduce: str) -> Any:
    target, index = ax.atleast_1d(input), ax.atleast_1d(index)
    key, src = key_along(target, dim, index), ax.atleast_1d(held_by("src", src, input.dtype))
    if src.ndim != index.ndim or any(map(int.__lt__, src.shape, index.shape)):
        raise ValueError(f"src of shape {src.shape} must cover index, of shape {index.shape}")
    _write(target, key, src[tuple(map(slice, index.shape))], reduce)
    return input


def _scatter_value(input: Any, dim: int, index: Any, value: Any, reduce: str) -> Any:
    target = ax.atleast_1d(input)
    _write(target, key_along(target, dim, ax.atleast_1d(index)), value, reduce)
    return input


@operator("scatter")
def Scatter(input: Tensor, dim: int, index: Indices, src: Tensor, reduce: Reduce = "none") -> Array:
    """A copy with each element of `src` moved along `dim` to its `index`.

    `index` is not broadcast, and `src` may be larger. An element replaces what is there, unless
    `reduce` is "add" or "multiply". If several do, the last stays, but all get the gradient.

    Each call stands alone. MindSpore's CPU kernel keeps the shapes and `reduce` of its first call
    with each dtype.
    """
    return _scatter(input.copy(), dim, index, src, reduce)


@operator("scatter")
def ScatterValue(
    input: Tensor, dim: int, index: Indices, src: Scalar, reduce: Reduce = "none"
) -> Array:
    """`Scatter` of one number."""
    return _scatter_value(input.copy(), dim, index, filler("src", src, input.dtype), reduce)


@operator("scatter_add")
def ScatterAddExt(input: Tensor, dim: int, index: Indices, src: Tensor) -> Array:
    """`Scatter` that adds."""
    return _scatter(input.copy(), dim, index, src, "add")


@operator("scatter")
def TensorScatterElements(
    data: Tensor, indices: Indices, updates: Tensor, axis: int = 0, reduce: Reduce = "none"
) -> Array:
    """`Scatter`, for `updates` with the shape of `indices`."""
    check_shape("updates", updates, *indices.shape)
    result = ax.atleast_1d(data).copy()
    key = key_along(result, axis, ax.atleast_1d(indices), "indices", "axis")
    _write(result, key, ax.atleast_1d(held_by("updates", updates, data.dtype)), reduce, "indices")
    return result.reshape(data.shape)


@operator("put_along_axis")
def InplaceScatterSrc(input: Target, dim: int, index: Indices, src: Tensor) -> Array:
    """`Scatter`, written to `input`."""
    return _scatter(input, dim, index, src, "none")


@operator("scatter")
def InplaceScatterSrcReduce(
    input: Target, dim: int, index: Indices, src: Tensor, reduce: Reduce
) -> Array:
    """`Scatter` with a reduction, written to `input`."""
    return _scatter(input, dim, index, src, reduce)


@operator("scatter_add")
def InplaceScatterAdd(input: Target, dim: int, index: Indices, src: Tensor) -> Array:
    """`ScatterAddExt`, written to `input`."""
    return _scatter(input, dim, index, src, "add")


@operator("put_along_axis")
def InplaceScatterValue(input: Target, dim: int, index: Indices, value: Scalar) -> Array:
    """`ScatterValue`, written to `input`."""
    return InplaceScatterValueReduce(input, dim, index, value, "none")


@operator("scatter")
def InplaceScatterValueReduce(
    input: Target, dim: int, index: Indices, value: Scalar, reduce: Reduce
) -> Array:
    """`ScatterValue` with a reduction, written to `input`."""
    return _scatter_value(input, dim, index, filler("value", value, input.dtype), reduce)


# An index for each slice


@operator("index_add")
def IndexAddExt(
    input: Tensor, dim: int, index: IndexVector, source: Tensor, alpha: Scalar = 1
) -> Array:
    """A copy with `alpha` times each slice of `source` added to the slice that `index` names."""
    return InplaceIndexAddExt(input.copy(), dim, index, source, alpha)


@operator("index_add")
def InplaceIndexAddExt(
    input: Target, dim: int, index: IndexVector, source: Tensor, alpha: Scalar = 1
) -> Array:
    """`IndexAddExt`, written to `input`."""
    target, terms = ax.atleast_1d(input), ax.atleast_1d(held_by("source", source, input.dtype))
    axis = axis_in("dim", dim, target.ndim)
    check_shape("source", terms, *with_length(target.shape, axis, index.size))
    if alpha != 1:
        if category(input.dtype) < 2 and type(alpha) is float:
            raise TypeError(f"alpha must be an integer for input of {input.dtype}, not {alpha}")
        terms = terms * filler("alpha", alpha, input.dtype)
    _write(target, along(axis, index.reshape(-1)), terms, "add")
    return input


@operator("ndarray.__setitem__")
def IndexFillScalar(input: Tensor, dim: int, index: IndexVector, value: Scalar) -> Array:
    """A copy with a number throughout the slices that `index` names."""
    return IndexFillTensor(input, dim, index, value)


@operator("ndarray.__setitem__")
def IndexFillTensor(input: Tensor, dim: int, index: IndexVector, value: Single) -> Array:
    """`IndexFillScalar` with the only element of `value`."""
    result, axis = ax.atleast_1d(input).copy(), axis_in("dim", dim, input.ndim)
    _write(result, along(axis, index.reshape(-1)), filler("value", value, input.dtype), "none")
    return result.reshape(input.shape)


# Other indices


def _index_put(input: Any, key: Key, values: Any, accumulate: bool) -> Any:
    values = held_by("values", values, input.dtype)
    # Only integers can name a place twice, which the gradient of even one number must count.
    if values.ndim or any(type(part) is not slice and part.dtype != bool for part in key):
        with blaming("indices"):
            shape = ax.broadcast_to(False, input.shape)[key].shape
        # As in any assignment, leading axes of length 1 are spare.
        spare = max(values.ndim - len(shape), 0)
        if math.prod(values.shape[:spare]) == 1:
            values = values.reshape(values.shape[spare:])
        check_broadcasts("values", values, shape)
        values = ax.broadcast_to(values, shape)
    _write(input, key, values, "add" if accumulate else "none", "indices")
    return input


@operator("ndarray.__setitem__ add.at")
def InplaceIndexPut(
    input: Target, indices: IndexTuple, values: Tensor, accumulate: bool = False
) -> Array:
    """`input[indices] = values`, for the indices of `Index`. With `accumulate`, each is added."""
    return _index_put(input, indices, values, accumulate)


@operator("ndarray.__setitem__ add.at")
def InnerInplaceIndexPut(
    input: Target, indices: IndexTuple, values: Tensor, accumulate: bool = False
) -> Array:
    """The same as `InplaceIndexPut`."""
    return _index_put(input, indices, values, accumulate)


@operator("put")
def InplacePut(input: Target, index: Indices, source: Tensor, accumulate: bool = False) -> Array:
    """Set the elements at flat indices to those of `source`, or with `accumulate` add to them."""
    if source.size != index.size:
        raise ValueError(f"source must have {index.size} elements, as index, not {source.size}")
    target, values = ax.atleast_1d(input), held_by("source", source, input.dtype).reshape(-1)
    with blaming("index"):
        key = ax.unravel_index(ax.arange(input.size)[index.reshape(-1)], target.shape)
    _write(target, key, values, "add" if accumulate else "none")
    return input
