"""Views with other shapes, axes or strides.

Eager MindSpore gives a view from most of these, and not only from those named `...View`.
"""

from __future__ import annotations

import math
from typing import Annotated, Any

from ...core._native import owner_of
from ...core.hints import Array
from ...core.rows import ax
from ..shaping import as_strided
from ._arrays import Matrices, Rank, Tensor
from ._options import Count, Counts, Ints, Whole
from ._rows import operator
from ._steps import axis_in, blaming, check_broadcasts, permuted


def _resolved(name: str, shape: tuple[int, ...], size: int) -> tuple[int, ...]:
    """`shape` with its -1 worked out. Beside a 0 any length would do, and MindSpore takes 0."""
    known = math.prod(length for length in shape if length != -1)
    lengths = tuple(size // max(known, 1) if length == -1 else length for length in shape)
    if shape.count(-1) > 1 or min(shape, default=0) < -1 or math.prod(lengths) != size:
        raise ValueError(f"{name} must describe {size} elements, with at most one -1: {shape}")
    return lengths


@operator("reshape", view_of="input")
def Reshape(input: Tensor, shape: Ints) -> Array:
    """The elements in another shape: a view if `input` is contiguous, and otherwise a copy."""
    return ax.asarray(input, order="C").reshape(_resolved("shape", shape, input.size))


@operator("reshape", view_of="input")
def FlattenExt(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Array:
    """`Reshape` that merges the axes from `start_dim` to `end_dim`, inclusive."""
    first, last = (
        axis_in("start_dim", start_dim, input.ndim),
        axis_in("end_dim", end_dim, input.ndim),
    )
    if first > last:
        raise ValueError(f"start_dim must not come after end_dim, but they are {first} and {last}")
    if first == last and input.ndim:
        return input
    shape = input.shape
    return Reshape(input, (*shape[:first], math.prod(shape[first : last + 1]), *shape[last + 1 :]))


def _viewed(input: Any, name: str, shape: tuple[int, ...]) -> Any:
    lengths = _resolved(name, shape, input.size)
    try:
        return ax.reshape(input, lengths, copy=False)
    except ValueError:
        raise ValueError(f"input has no view of shape {lengths}; use Contiguous first") from None


@operator("reshape", view_of="input")
def View(input: Tensor, shape: Ints) -> Array:
    """A view in another shape. Unlike `Reshape`, it raises where that would need a copy."""
    return _viewed(input, "shape", shape)


@operator("reshape", view_of="input")
def ViewAs(input: Tensor, other: Tensor) -> Array:
    """`View` in the shape of `other`."""
    return _viewed(input, "the shape of other", other.shape)


@operator("expand_dims", view_of="input_x")
def ExpandDims(input_x: Tensor, axis: Whole) -> Array:
    """A view with a new axis of length 1."""
    return ax.expand_dims(input_x, axis_in("axis", axis, input_x.ndim + 1))


@operator("expand_dims", view_of="input")
def ExpandDimsView(input: Tensor, dim: int) -> Array:
    """A view with a new axis of length 1."""
    return ax.expand_dims(input, axis_in("dim", dim, input.ndim + 1))


@operator("squeeze", view_of="input")
def Squeeze(input: Tensor, axis: Ints = ()) -> Array:
    """A view without those of the axes that have length 1. No axes means all of them."""
    named = {axis_in("axis", each, input.ndim) for each in axis} or range(input.ndim)
    return ax.squeeze(input, tuple(k for k, n in enumerate(input.shape) if n == 1 and k in named))


@operator("transpose", view_of="input")
def Transpose(input: Tensor, input_perm: Ints) -> Array:
    """A view whose axes are those of `input` in the order of `input_perm`."""
    return permuted(input, "input_perm", input_perm)


@operator("transpose", view_of="input")
def TransposeView(input: Tensor, input_perm: Ints) -> Array:
    """The same as `Transpose`."""
    return Transpose(input, input_perm)


@operator("swapaxes", view_of="input")
def TransposeExtView(input: Tensor, dim0: int, dim1: int) -> Array:
    """A view with two axes exchanged."""
    first, second = axis_in("dim0", dim0, input.ndim), axis_in("dim1", dim1, input.ndim)
    return ax.swapaxes(input, first, second) if input.ndim else input


@operator("transpose", view_of="input")
def TExt(input: Annotated[Tensor, Rank(0, 1, 2)]) -> Array:
    """A view of a matrix's transpose. A vector or a 0-d tensor stays as it is."""
    return ax.transpose(input)


def expanded(array: Any, shape: tuple[int, ...]) -> Any:
    """A broadcast view, which can be written unless it repeats elements."""
    if math.prod(shape) == array.size:
        return ax.reshape(array, shape)
    return ax.broadcast_to(array, shape)


@operator("broadcast_to", view_of="input")
def BroadcastTo(input: Tensor, shape: Ints) -> Array:
    """A view that repeats `input` to fill `shape`, in which -1 keeps the length of an axis.

    It is read-only if it does repeat elements.
    """
    own = dict(enumerate(input.shape, len(shape) - input.ndim))
    lengths = tuple(own.get(k, -1) if length == -1 else length for k, length in enumerate(shape))
    if min(lengths, default=0) < 0:
        raise ValueError(f"shape may be negative only as -1 for an axis of input, not {shape}")
    check_broadcasts("input", input, lengths)
    return expanded(input, lengths)


@operator("broadcast_to", view_of="input")
def BroadcastToView(input: Tensor, shape: Ints) -> Array:
    """The same as `BroadcastTo`."""
    return BroadcastTo(input, shape)


@operator("broadcast_to", view_of="input")
def ExpandAs(input: Tensor, other: Tensor) -> Array:
    """`BroadcastTo` the shape of `other`."""
    with blaming("other"):
        check_broadcasts("input", input, other.shape)
    return expanded(input, other.shape)


@operator("diagonal", view_of="input")
def Diagonal(input: Matrices, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    """A view of a diagonal of two axes, which becomes the last axis. It can be written."""
    first, second = axis_in("dim1", dim1, input.ndim), axis_in("dim2", dim2, input.ndim)
    if first == second:
        raise ValueError(f"dim1 and dim2 must be different axes, but both are {first}")
    corner = ax.moveaxis(input, (first, second), (-2, -1))[..., max(-offset, 0) :, max(offset, 0) :]
    # The view that `diagonal` gives is read-only.
    layout = ax.diagonal(corner, 0, -2, -1)
    return as_strided(corner, layout.shape, layout.strides)


@operator("diagonal", view_of="input")
def DiagonalView(input: Matrices, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Array:
    """The same as `Diagonal`."""
    return Diagonal(input, offset, dim1, dim2)


def _storage(input: Any) -> Any:
    """The memory that `input` is a view of, as MindSpore would have laid it out."""
    owner = owner_of(input)
    if owner.dtype != input.dtype or (owner.size == input.size and input.flags.c_contiguous):
        owner = input
    try:
        return ax.reshape(owner, -1, copy=False)
    except ValueError:  # a write to the copy would be lost, so it is read-only
        return ax.broadcast_to(owner.flatten(), owner.size)


@operator("lib.stride_tricks.as_strided", view_of="input")
def AsStrided(input: Tensor, size: Counts, stride: Ints, storage_offset: Count = 0) -> Array:
    """A view with any shape and strides, which must stay within the memory that `input` is in.

    `stride` and `storage_offset` count elements, in C order, of the array that `input` is a view
    of. If that array is not laid out in C order, the result is a read-only copy.
    """
    if len(stride) != len(size):
        raise ValueError(f"stride must have as many elements as size {size}, not {stride}")
    storage = _storage(input)
    if 0 in size:
        return storage[:0].reshape(size)
    spans = [step * (length - 1) for step, length in zip(stride, size, strict=True)]
    low = storage_offset + sum(span for span in spans if span < 0)
    high = storage_offset + sum(span for span in spans if span > 0)
    if low < 0 or high >= storage.size:
        raise ValueError(
            f"size, stride and storage_offset reach elements {low} to {high}, "
            f"but the memory of input has {storage.size}"
        )
    return as_strided(storage[storage_offset:], size, [k * storage.strides[0] for k in stride])
