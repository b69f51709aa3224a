"""Joining, repeating and reordering elements, and the triangles and diagonals of matrices."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.layout import with_length
from ...core.rows import ax
from ..helpers import along, at_least_single, cast, constant
from ._arrays import Matrices, Rank, Tensor, Tensors, WithAxes
from ._dtypes import promoted
from ._options import Count, Counts, Ints
from ._placing import IndexVector
from ._rows import operator
from ._steps import axis_in, blaming, distinct_axes
from .reshaping import expanded


def _some(name: str, arrays: tuple[Any, ...]) -> tuple[Any, ...]:
    if not arrays:
        raise ValueError(f"{name} must not be empty")
    return arrays


Some = Annotated[Tensors, _some]


def _concatenated(name: str, arrays: tuple[Any, ...], axis: int) -> Any:
    axis = axis_in("axis", axis, arrays[0].ndim)
    with blaming(name):
        return ax.concatenate(promoted(*arrays), axis)


@operator("concatenate")
def Concat(tensors: Some, axis: int = 0) -> Array:
    """The tensors joined along one of their axes."""
    return _concatenated("tensors", tensors, axis)


@operator("concatenate")
def SequenceConcat(x: Some, axis: int = 0) -> Array:
    """The same as `Concat`."""
    return _concatenated("x", x, axis)


@operator("stack")
def StackExt(tensors: Some, dim: int = 0) -> Array:
    """Tensors of one shape, joined along a new axis."""
    axis = axis_in("dim", dim, tensors[0].ndim + 1)
    with blaming("tensors"):
        return ax.stack(promoted(*tensors), axis)


@operator("meshgrid", view_of="inputs")
def Meshgrid(inputs: Some, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """A broadcast view of each vector, along its own axis of a grid. "xy" swaps the first two."""
    vectors = [Rank(0, 1)("each of inputs", each) for each in inputs]
    axes = list(range(len(vectors)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    shape = tuple(vectors[axis].size for axis in axes)
    return tuple(
        expanded(vector.reshape([n if k == axis else 1 for k, n in enumerate(shape)]), shape)
        for vector, axis in zip(vectors, axes, strict=True)
    )


@operator("tile")
def Tile(input: Tensor, dims: Counts) -> Array:
    """The whole tensor repeated along each axis. `dims` lines up with the last axes."""
    return ax.tile(input, dims or (1,) * input.ndim)


@operator("tile")
def Repeat(input: Tensor, repeats: Counts) -> Array:
    """`Tile`, with a count for every axis of `input`, and perhaps for new leading ones."""
    if len(repeats) < input.ndim:
        raise ValueError(f"repeats must have at least {input.ndim} elements, not {repeats}")
    return Tile(input, repeats)


def _counts_in(repeats: Any) -> Any:
    counts = numpy.array(constant(repeats), numpy.int64, ndmin=1)
    if (counts < 0).any():
        raise ValueError(f"repeats must not be negative, but has {counts.min()}")
    return counts


def _interleaved(input: Any, repeats: Any, dim: int | None, output_size: int | None) -> Any:
    array = input.reshape(-1) if dim is None else ax.atleast_1d(input)
    axis = axis_in("dim", dim or 0, array.ndim)
    with blaming("repeats"):
        result = ax.repeat(array, repeats, axis)
    if output_size not in (None, result.shape[axis]):
        raise ValueError(f"output_size must be {result.shape[axis]}, not {output_size}")
    return result


@operator("repeat")
def RepeatInterleaveInt(
    input: Tensor, repeats: Count, dim: int | None = None, output_size: int | None = None
) -> Array:
    """Each slice along an axis, or each element if there is none, repeated in place.

    `output_size`, if given, must be the length of the result along that axis.
    """
    return _interleaved(input, repeats, dim, output_size)


@operator("repeat")
def RepeatInterleaveTensor(
    input: Tensor, repeats: IndexVector, dim: int | None = None, output_size: int | None = None
) -> Array:
    """`RepeatInterleaveInt` with a count for each slice, or one for all."""
    return _interleaved(input, _counts_in(repeats), dim, output_size)


@operator("vjp")
def RepeatInterleaveGrad(input: WithAxes, repeats: IndexVector, dim: int) -> Array:
    """The gradient of `RepeatInterleaveTensor`, where `input` is that of its result."""
    axis, counts = axis_in("dim", dim, input.ndim), _counts_in(repeats)
    length = input.shape[axis]
    if counts.size == 1 and counts[0]:
        counts = counts.repeat(length // counts[0])
    if counts.sum() != length:
        raise ValueError(f"repeats does not give the {length} slices that input has along dim")
    terms = at_least_single(input)
    sums = ax.zeros_like(terms, shape=with_length(input.shape, axis, counts.size))
    ax.add.at(sums, along(axis, numpy.arange(counts.size).repeat(counts)), terms)
    return cast(sums, input.dtype)


@operator("flip")
def ReverseV2(input: Tensor, axis: Ints) -> Array:
    """A copy with the elements reversed along some axes."""
    axes = distinct_axes("axis", axis, input.ndim)
    return ax.flip(input, axes) if input.ndim else input


@operator("roll")
def Roll(input: Tensor, shifts: Ints, dims: Ints | None = None) -> Array:
    """The elements shifted along axes, wrapping round. With no `dims`, as if flattened."""
    if len(shifts) != len(dims or (0,)):
        raise ValueError(f"shifts must have {len(dims or (0,))} elements, as dims, not {shifts}")
    axes = [axis_in("dims", each, input.ndim) for each in dims or ()]
    return ax.roll(input, shifts, axes if axes and input.ndim else None)


@operator("tril")
def TrilExt(input: Matrices, diagonal: int = 0) -> Array:
    """Each matrix with zeros above a diagonal."""
    return ax.tril(input, diagonal)


@operator("triu")
def Triu(input: Matrices, diagonal: int = 0) -> Array:
    """Each matrix with zeros below a diagonal."""
    return ax.triu(input, diagonal)


@operator("diag")
def DiagExt(input: Annotated[Tensor, Rank(1, 2)], diagonal: int = 0) -> Array:
    """A copy of a matrix's diagonal, or the matrix that has a vector as that diagonal."""
    return ax.diag(input, diagonal)
