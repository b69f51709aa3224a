"""The registry of kernels, and the checks that they share."""

from collections.abc import Callable
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..dtypes import C64, C128, CATEGORY, F64, I16, U16, U64
from ..status import Refusal, require

LIMITED_BROADCAST_DTYPES = (F64, C64, C128, I16, U16, U64)
MOST_MERGED_AXES = 5


class Kernel(NamedTuple):
    plan: Callable
    is_elementwise: bool = False  # may work in place, and needs no workspace when contiguous
    sets_output_length: bool = False


KERNELS = {}


def kernel(operator, **traits):
    def register(plan):
        KERNELS[operator] = Kernel(plan, **traits)
        return plan

    return register


def expect(tensor, shape, dtype=None):
    if tensor.shape != tuple(shape):
        raise Refusal(f"expected shape {tuple(shape)}, not {tensor.shape}")
    if dtype is not None:
        expect_dtype(tensor, dtype)


def expect_dtype(tensor, dtype):
    if tensor.dtype != dtype:
        raise Refusal(f"expected {dtype}, not {tensor.dtype}")


def expect_castable(source, target):
    if CATEGORY[source] > CATEGORY[target]:
        raise Refusal(f"{source} cannot be converted to {target}")


def broadcast_shapes(*shapes):
    if len(set(shapes)) == 1:
        return shapes[0]
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Refusal(f"shapes {shapes} do not broadcast") from None


def expect_broadcast(out, dtype, *inputs):
    """Checks that the inputs, promoted to `dtype`, broadcast to exactly the output's shape."""
    expect(out, broadcast_shapes(*[each.shape for each in inputs]))
    if out.ndim <= MOST_MERGED_AXES:
        return
    if any(each in LIMITED_BROADCAST_DTYPES for each in (dtype, *[x.dtype for x in inputs])):
        padded = [(1,) * (out.ndim - each.ndim) + each.shape for each in inputs]
        axes = [[n == 1 for n in lengths] for lengths in zip(*padded, strict=True)]
        merged = list(groupby(axis for axis in axes if not all(axis)))
        require(len(merged) <= MOST_MERGED_AXES, "too many axes to broadcast in this dtype")


def normalise_axis(dim, tensor):
    """A 0-d tensor counts as having one axis."""
    rank = max(tensor.ndim, 1)
    require(-rank <= dim < rank, f"dim {dim} is out of range for rank {tensor.ndim}")
    return dim % rank


def normalise_axes(dims, tensor):
    axes = tuple(normalise_axis(dim, tensor) for dim in dims)
    require(len(set(axes)) == len(axes), f"dims {dims} repeat an axis")
    return axes
