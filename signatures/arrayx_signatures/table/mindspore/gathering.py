"""Picking elements by index. A negative index counts from the end, and one out of range raises."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import along, at_least_single, cast
from ._arrays import Integers, Single, Tensor, WithAxes
from ._dtypes import category, promoted
from ._options import Count, Whole
from ._placing import IndexTuple, IndexVector, Indices, key_along
from ._rows import operator
from ._steps import axis_in, blaming, check_count, check_shape


@operator("take")
def Gather(
    input_params: WithAxes, input_indices: Indices, axis: Whole, batch_dims: int = 0
) -> Array:
    """The slices along an axis that the indices name.

    The two tensors share their first `batch_dims` axes, and each example has its own indices.
    The result has shape `params.shape[:axis] + indices.shape[batch_dims:] + params.shape[axis+1:]`.
    """
    axis, rank = axis_in("axis", axis, input_params.ndim), input_indices.ndim
    check_count("batch_dims", batch_dims, -rank, min(rank, axis))
    count = batch_dims + rank if batch_dims < 0 else batch_dims
    check_count("batch_dims", count, 0, axis)
    batch, own = input_params.shape[:count], input_indices.shape[count:]
    check_shape("input_indices", input_indices, *batch, *own)
    key = along(axis, input_indices)
    if count:
        # An index for every leading axis keeps the axes of the result in order.
        leading = ax.indices((*input_params.shape[:axis], *[1] * len(own)), sparse=True)[:axis]
        key = (*leading, ax.expand_dims(input_indices, tuple(range(count, axis))))
    with blaming("input_indices"):
        return input_params[key]


@operator("take_along_axis")
def GatherD(x: Tensor, dim: Whole, index: Indices) -> Array:
    """For each element of `index`, that of `x` at the same place, except along `dim`.

    The result has the shape of `index`, which is not broadcast.
    """
    array = ax.atleast_1d(x)
    key = key_along(array, dim, ax.atleast_1d(index))
    with blaming("index"):
        return array[key].reshape(index.shape)


@operator("vjp")
def GatherDGradV2(x: Tensor, dim: int, index: Indices, dout: Tensor) -> Array:
    """The gradient of `GatherD` for `x`, of which only the shape is used."""
    check_shape("dout", dout, *index.shape)
    terms = at_least_single(ax.atleast_1d(dout))
    sums = ax.zeros_like(terms, shape=x.shape or 1)
    key = key_along(sums, dim, ax.atleast_1d(index))
    with blaming("index"):
        ax.add.at(sums, key, terms)
    return cast(sums, dout.dtype).reshape(x.shape)


@operator("take")
def IndexSelect(input: Tensor, dim: int, index: IndexVector) -> Array:
    """The slices along an axis that a vector names."""
    axis = axis_in("dim", dim, input.ndim)
    with blaming("index"):
        picked = ax.take(input, index.reshape(-1), axis)
        return picked if input.ndim else picked.reshape(())


@operator("take")
def Take(input: Tensor, index: Indices) -> Array:
    """The elements at flat indices, in the shape of `index`."""
    with blaming("index"):
        return input.reshape(-1)[index]


@operator("ndarray.__getitem__")
def Index(input: Tensor, indices: IndexTuple) -> Array:
    """`input[indices]`, for a tuple of integer indices and of masks, which are bool or uint8.

    A tensor of shape `(0,) * 9` stands for `:`.
    """
    with blaming("indices"):
        return input[indices]


@operator("ndarray.__getitem__")
def InnerIndex(input: Tensor, indices: IndexTuple) -> Array:
    """The same as `Index`."""
    with blaming("indices"):
        return input[indices]


def _one_hot(labels: Any, depth: int, on: Any, off: Any, axis: int) -> Any:
    check_count("axis", axis, -1, labels.ndim)
    is_on = labels[..., None] == ax.arange(depth)
    return ax.where(ax.moveaxis(is_on, -1, axis), ax.snapshot(on), ax.snapshot(off))


@operator("nn.one_hot")
def OneHot(
    indices: Integers, depth: Count, on_value: Single, off_value: Single, axis: int = -1
) -> Array:
    """A new axis of length `depth`, with `on_value` at each index and `off_value` elsewhere.

    An index that is negative or too large gives only `off_value`. The values get no gradient.
    """
    on, off = promoted(on_value, off_value)
    return _one_hot(indices, depth, on, off, axis)


@operator("nn.one_hot")
def OneHotExt(
    tensor: Integers, num_classes: int, on_value: Single, off_value: Single, axis: int = -1
) -> Array:
    """`OneHot` in the dtype of `tensor`. `num_classes=-1` is one more than the largest index.

    Inferred: a floating `on_value` or `off_value` makes the result floating, and an index out of
    range gives only `off_value`.
    """
    check_count("num_classes", num_classes, -1 if tensor.size else 0)
    depth = max(int(tensor.max()), 0) + 1 if num_classes == -1 else num_classes
    on, off = promoted(on_value, off_value)
    result = _one_hot(tensor, depth, on, off, axis)
    return cast(result, tensor.dtype) if category(result.dtype) < 2 else result
