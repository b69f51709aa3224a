"""Looking up the rows of a matrix."""

from __future__ import annotations

from typing import Annotated, Any

from ...core.hints import Array
from ..helpers import at_least_single, cast
from ..nn.embeddings import embedding
from ._arrays import Features, Integers, Rank, floats, target, tensor
from ._backward import linear_pullback
from ._options import Within
from ._rows import operator
from ._steps import blaming, check_count, check_shape


def _check_padding(padding_idx: int | None, count: int) -> None:
    if padding_idx is not None:
        check_count("padding_idx", padding_idx, -count, count - 1)


@operator("nn.embedding", writes="weight", writes_if=lambda x: x.get("max_norm") is not None)
def Embedding(
    input: Integers,
    weight: Any,
    padding_idx: int | None = None,
    max_norm: Annotated[float, Within(0)] | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
) -> Array:
    """The rows of `weight` that `input` names. Row `padding_idx` gets no gradient.

    Those that are longer than `max_norm` are first shortened in place.
    """
    table = tensor("weight", weight) if max_norm is None else target("weight", weight)
    _check_padding(padding_idx, len(Rank(2)("weight", table)))
    if max_norm is not None:
        floats("weight", table)
    return embedding(input, table, padding_idx, max_norm, norm_type, scale_grad_by_freq)


@operator("vjp")
def EmbeddingDenseBackward(
    grad: Features,
    indices: Integers,
    num_weights: int,
    padding_idx: int | None = None,
    scale_grad_by_freq: bool = False,
) -> Array:
    """The gradient of `Embedding` for a weight of `num_weights` rows."""
    check_count("num_weights", num_weights, 0)
    check_shape("grad", grad, *indices.shape, "width")
    _check_padding(padding_idx, num_weights)

    def forward(weight: Any) -> Array:
        return embedding(indices, weight, padding_idx, scale_grad_by_freq=scale_grad_by_freq)

    wide, shape = at_least_single(grad), (num_weights, grad.shape[-1])
    with blaming("indices"):
        return cast(linear_pullback(forward, wide, shape, name="grad"), grad.dtype)
