"""Views of part of a tensor, and of all its parts."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ...core.hints import Array
from ..helpers import along
from ._arrays import Tensor, WithAxes
from ._options import Count, Counts, Ints
from ._placing import Key
from ._rows import operator
from ._steps import axis_in, blaming, check_count


@operator("ndarray.__getitem__", view_of="input")
def Narrow(input: WithAxes, dim: int, start: int, length: int) -> Array:
    """A view of `length` slices along an axis. A negative `start` counts from the end."""
    axis = axis_in("dim", dim, input.ndim)
    whole = input.shape[axis]
    check_count("start", start, -whole, whole)
    first = start + whole if start < 0 else start
    check_count("length", length, 0, whole - first)
    return input[along(axis, slice(first, first + length))]


@operator("ndarray.__getitem__", view_of="input")
def NarrowView(input: WithAxes, dim: int, start: int, length: int) -> Array:
    """The same as `Narrow`."""
    return Narrow(input, dim, start, length)


@operator("ndarray.__getitem__", view_of="input")
def SelectExtView(input: WithAxes, dim: int, index: int) -> Array:
    """A view of one slice along an axis, without that axis."""
    axis = axis_in("dim", dim, input.ndim)
    with blaming("index"):
        return input[*along(axis, index), ...]


@operator("ndarray.__getitem__", view_of="input")
def Slice(input: Tensor, begin: Counts, size: Ints) -> Array:
    """A view of a block, from its corner and its lengths. A length of -1 goes to the end."""
    if not len(begin) == len(size) == input.ndim:
        raise ValueError(f"begin and size must have {input.ndim} elements, not {begin} and {size}")
    key = []
    for first, length, whole in zip(begin, size, input.shape, strict=True):
        check_count("begin", first, 0, whole)
        check_count("size", length, -1, whole - first)
        key.append(slice(first, whole if length == -1 else first + length))
    return input[*key, ...]


@operator("ndarray.__getitem__", view_of="input")
def SliceExt(input: WithAxes, dim: int, start: int, end: int, step: int) -> Array:
    """The view `start:end:step` along an axis. `step` must be positive."""
    check_count("step", step, 1)
    return input[along(axis_in("dim", dim, input.ndim), slice(start, end, step))]


@operator("ndarray.__getitem__", view_of="input")
def SliceExtView(input: WithAxes, dim: int, start: int, end: int, step: int) -> Array:
    """The same as `SliceExt`."""
    return SliceExt(input, dim, start, end, step)


@operator("ndarray.__getitem__", view_of="input_x")
def StridedSlice(
    input_x: Tensor,
    begin: Ints,
    end: Ints,
    strides: Ints,
    begin_mask: Count = 0,
    end_mask: Count = 0,
    ellipsis_mask: Count = 0,
    new_axis_mask: Count = 0,
    shrink_axis_mask: Count = 0,
) -> Array:
    """Basic indexing, with a key whose entry k is `begin[k]:end[k]:strides[k]`.

    Bit k of a mask changes that entry. `begin_mask` and `end_mask` leave out a bound. The others
    replace the entry with `...`, None and `begin[k]`, and the first that applies wins.
    The result is a view if there is no mask and no negative stride, and otherwise a copy.
    """
    if not len(begin) == len(end) == len(strides):
        raise ValueError(f"begin, end and strides must have one length: {begin}, {end}, {strides}")
    if 0 in strides:
        raise ValueError(f"strides must not contain 0, but is {strides}")
    if ellipsis_mask.bit_count() > 1:
        raise ValueError(f"ellipsis_mask may have only one bit set, but is {ellipsis_mask:#b}")

    def entry(k: int) -> Any:
        bit = 1 << k
        if bit & (ellipsis_mask | new_axis_mask):
            return ... if bit & ellipsis_mask else None
        first, last = None if bit & begin_mask else begin[k], None if bit & end_mask else end[k]
        if not bit & shrink_axis_mask:
            return slice(first, last, strides[k])
        if strides[k] < 0:
            raise ValueError(f"strides must be positive where shrink_axis_mask is set: {strides}")
        return first or 0

    key: Key = tuple(map(entry, range(len(begin))))
    with blaming("begin"):
        part = input_x[key if ... in key else (*key, ...)]
    is_masked = begin_mask | end_mask | ellipsis_mask | new_axis_mask | shrink_axis_mask
    return part.copy() if is_masked or min(strides, default=1) < 0 else part


def _parts(input: Any, axis: int, lengths: Sequence[int]) -> tuple[Any, ...]:
    bounds = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return tuple(input[along(axis, slice(*pair))] for pair in bounds)


@operator("split", view_of="input_x")
def Split(input_x: WithAxes, axis: int = 0, output_num: int = 1) -> tuple[Array, ...]:
    """Views of `output_num` equal parts along an axis."""
    axis = axis_in("axis", axis, input_x.ndim)
    check_count("output_num", output_num, 1)
    length, rest = divmod(input_x.shape[axis], output_num)
    if rest:
        raise ValueError(f"output_num must divide {input_x.shape[axis]}, but is {output_num}")
    return _parts(input_x, axis, [length] * output_num)


@operator("split", view_of="input")
def SplitTensor(input: WithAxes, split_size: int, dim: int = 0) -> tuple[Array, ...]:
    """Views of parts of length `split_size` along an axis. The last may be shorter."""
    axis = axis_in("dim", dim, input.ndim)
    check_count("split_size", split_size, 1)
    return _parts(input, axis, [split_size] * max(-(-input.shape[axis] // split_size), 1))


@operator("split", view_of="input")
def SplitTensorView(input: WithAxes, split_size: int, dim: int = 0) -> tuple[Array, ...]:
    """The same as `SplitTensor`."""
    return SplitTensor(input, split_size, dim)


@operator("split", view_of="input")
def SplitWithSize(input: WithAxes, split_size: Counts, dim: int = 0) -> tuple[Array, ...]:
    """Views of parts of the given lengths along an axis."""
    axis = axis_in("dim", dim, input.ndim)
    if sum(split_size) != input.shape[axis]:
        raise ValueError(f"split_size must add up to {input.shape[axis]}, but is {split_size}")
    return _parts(input, axis, split_size)


@operator("split", view_of="input")
def SplitWithSizeView(input: WithAxes, split_size: Counts, dim: int = 0) -> tuple[Array, ...]:
    """The same as `SplitWithSize`."""
    return SplitWithSize(input, split_size, dim)


@operator("array_split", view_of="input")
def Chunk(input: WithAxes, chunks: int, dim: int = 0) -> tuple[Array, ...]:
    """`SplitTensor` with the least length that gives at most `chunks` parts."""
    check_count("chunks", chunks, 1)
    whole = input.shape[axis_in("dim", dim, input.ndim)]
    return SplitTensor(input, -(-whole // chunks), dim) if whole else Split(input, dim, chunks)


@operator("array_split", view_of="input")
def ChunkView(input: WithAxes, chunks: int, dim: int = 0) -> tuple[Array, ...]:
    """The same as `Chunk`."""
    return Chunk(input, chunks, dim)


@operator("unstack", view_of="input")
def UnstackExtView(input: WithAxes, dim: int = 0) -> tuple[Array, ...]:
    """A view of each slice along an axis, without that axis."""
    axis = axis_in("dim", dim, input.ndim)
    return tuple(input[*along(axis, k), ...] for k in range(input.shape[axis]))
