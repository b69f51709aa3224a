"""Choosing, filling and finding elements by a mask."""

from __future__ import annotations

from typing import Any

from ...core.hints import Array
from ...core.rows import ax
from ..tensor.scattering import masked_scatter
from ._arrays import Booleans, Operand, Single, Target, Tensor
from ._dtypes import promoted
from ._options import Scalar
from ._placing import filler, held_by
from ._rows import operator
from ._steps import check_broadcasts, common_shape, overwritten


@operator("where")
def Select(condition: Booleans, input: Operand, other: Operand) -> Array:
    """`input` where `condition` is true and `other` elsewhere. All three are broadcast."""
    common_shape(condition=condition, input=input, other=other)
    chosen, rest = promoted(input, other)
    return ax.where(condition, chosen, rest)


@operator("where")
def SelectV2(condition: Booleans, input: Operand, other: Operand) -> Array:
    """The same as `Select`."""
    return Select(condition, input, other)


@operator("where")
def MaskedFill(input_x: Tensor, mask: Booleans, value: Single) -> Array:
    """A copy with one value where `mask` is true. `input_x` and `mask` are both broadcast."""
    common_shape(input_x=input_x, mask=mask)
    return ax.where(mask, filler("value", value, input_x.dtype), input_x)


@operator("copyto")
def InplaceMaskedFillScalar(input: Target, mask: Booleans, value: Scalar) -> Array:
    """`MaskedFill` with a number, written to `input`."""
    return InplaceMaskedFillTensor(input, mask, value)


@operator("copyto")
def InplaceMaskedFillTensor(input: Target, mask: Booleans, value: Single) -> Array:
    """`MaskedFill`, written to `input`."""
    check_broadcasts("mask", mask, input.shape)
    return overwritten(input, MaskedFill(input, mask, value))


def _spread(input: Any, mask: Any, source: Any, name: str) -> Any:
    try:
        return masked_scatter(input, mask, source)
    except ValueError:
        raise ValueError(f"{name} has {source.size} elements, fewer than mask picks") from None


@operator("masked_scatter")
def MaskedScatter(input: Tensor, mask: Booleans, source: Tensor) -> Array:
    """A copy with the first elements of `source`, in order, where `mask` is true."""
    check_broadcasts("mask", mask, input.shape)
    return _spread(input, mask, held_by("source", source, input.dtype), "source")


@operator("extract")
def MaskedSelect(input: Tensor, mask: Booleans) -> Array:
    """A vector of the elements where `mask` is true. `input` and `mask` are both broadcast."""
    shape = common_shape(input=input, mask=mask)
    return ax.broadcast_to(input, shape)[ax.broadcast_to(mask, shape)]


@operator("vjp")
def MaskedSelectGrad(input: Tensor, mask: Booleans, grad: Tensor) -> Array:
    """The gradient of `MaskedSelect`, for `input` after it was broadcast with `mask`."""
    zeros = ax.zeros_like(grad, shape=common_shape(input=input, mask=mask))
    return _spread(zeros, mask, grad, "grad")


@operator("argwhere")
def NonZero(input: Tensor) -> Array:
    """The indices of the elements that are not zero, with shape (count, rank)."""
    return ax.argwhere(input)


@operator("nonzero")
def InnerNonZero(input: Tensor) -> Array:
    """The indices of the elements that are not zero, with shape (rank, count)."""
    return ax.argwhere(input).T


@operator("nonzero")
def NonZeroExt(input: Tensor) -> tuple[Array, ...]:
    """The indices of the elements that are not zero, as a vector for each axis."""
    return ax.nonzero(ax.atleast_1d(input))
