"""Mixtures of experts in training: moving tokens to their experts and back."""

from __future__ import annotations

from typing import Annotated, Any

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import FloatMatrix, Integers, Rank, Reals
from ._backward import pullback
from ._options import Ints, Length
from ._routing import int32, sorting
from ._rows import operator
from ._steps import check_count, check_shape, checked_indices, require_default, zeros

TokenIndices = Annotated[Integers, Rank(1, 2)]
MatrixShape = Annotated[Ints, Length(2, repeats=False)]


@operator("nn.moe_permute")
def MoeTokenPermute(
    tokens: Annotated[Reals, Rank(2)],
    indices: TokenIndices,
    num_out_tokens: int | None = None,
    padded_mode: bool = False,
) -> tuple[Array, Array]:
    """A copy of each token for each expert in `indices`, sorted by expert, and the row of each.

    `indices` is (tokens, k) or (tokens,). A positive `num_out_tokens` limits the copies.

    Inferred: MindSpore has no `padded_mode` yet. As in Megatron-LM, `indices` is then the token in
    each seat, as (experts, capacity), and is also the second output, flattened.
    """
    check_count("num_out_tokens", num_out_tokens or 0, 0)
    kept = slice(num_out_tokens or None)
    if padded_mode:
        owners = checked_indices("indices", indices, len(tokens)).ravel()
        return tokens[owners[kept]], int32(owners)
    check_shape("indices", indices, len(tokens), *indices.shape[1:])
    order = sorting(indices)
    k = indices.shape[1] if indices.ndim == 2 else 1
    return tokens[order[kept] // max(k, 1)], int32(ax.argsort(order))


def _merged(rows: Any, sorted_indices: Any, tokens: int, k: int, probs: Any = None) -> Any:
    """Places past the end of `rows` are those that `num_out_tokens` has dropped."""
    check_shape("sorted_indices", sorted_indices, tokens * k)
    places = checked_indices("sorted_indices", sorted_indices, max(tokens * k, len(rows)))
    places = ax.where(places < len(rows), places, -1)
    return ax.nn.moe_unpermute(rows, places.reshape(tokens, k), probs)


@operator("vjp")
def MoeTokenPermuteGrad(
    permuted_tokens_grad: FloatMatrix,
    sorted_indices: Annotated[Integers, Rank(1)],
    num_topk: int = 1,
    padded_mode: bool = False,
) -> Array:
    """The gradient of `MoeTokenPermute` for its tokens, each of which has `num_topk` experts."""
    require_default("padded_mode", padded_mode, False, "nothing tells the number of tokens")
    check_count("num_topk", num_topk, 1)
    tokens, extra = divmod(len(sorted_indices), num_topk)
    if extra:
        raise ValueError(f"num_topk must divide the length of sorted_indices, not be {num_topk}")
    return _merged(permuted_tokens_grad, sorted_indices, tokens, num_topk)


def _unseated(rows: Any, sorted_indices: Any, probs: Any, shape: tuple[int, int] | None) -> Any:
    if shape is None or shape[0] < 0 or shape[1] != rows.shape[1]:
        raise ValueError(f"restore_shape must be (tokens, {rows.shape[1]}), not {shape}")
    for name, array in {"sorted_indices": sorted_indices, "probs": probs}.items():
        if array is not None and array.size != len(rows):
            raise ValueError(f"{name} must have {len(rows)} elements, not {array.size}")
    owners = checked_indices("sorted_indices", sorted_indices, shape[0]).ravel()
    answers = at_least_single(rows)
    if probs is not None:
        answers = answers * cast(probs, answers.dtype).reshape(-1, 1)
    total = zeros(answers, *shape)
    ax.add.at(total, owners, answers)
    return cast(total, rows.dtype)


@operator("nn.moe_unpermute")
def MoeTokenUnpermute(
    permuted_tokens: FloatMatrix,
    sorted_indices: TokenIndices,
    probs: FloatMatrix | None = None,
    padded_mode: bool = False,
    restore_shape: MatrixShape | None = None,
) -> Array:
    """For each token, the sum of its rows of `permuted_tokens`, weighted by `probs`.

    `probs` is (tokens, k), and without it k is 1. A row that `num_out_tokens` dropped adds nothing.

    Inferred: MindSpore has no `padded_mode` yet. As in Megatron-LM, `sorted_indices` and `probs`
    then have the token and the weight of each row, and `restore_shape` is that of the result.
    """
    if padded_mode:
        return _unseated(permuted_tokens, sorted_indices, probs, restore_shape)
    tokens, k = (sorted_indices.size, 1) if probs is None else probs.shape
    if restore_shape not in (None, shape := (tokens, permuted_tokens.shape[1])):
        raise ValueError(f"restore_shape must be {shape}, not {restore_shape}")
    return _merged(permuted_tokens, sorted_indices, tokens, k, probs)


@operator("nn.moe_unpermute")
def InnerMoeTokenUnpermute(
    permuted_tokens: FloatMatrix,
    sorted_indices: TokenIndices,
    probs: FloatMatrix | None = None,
    padded_mode: bool = False,
    restore_shape: MatrixShape | None = None,
) -> Array:
    """The same as `MoeTokenUnpermute`."""
    return MoeTokenUnpermute(permuted_tokens, sorted_indices, probs, padded_mode, restore_shape)


@operator("vjp")
def MoeTokenUnpermuteGrad(
    permuted_tokens: FloatMatrix,
    unpermuted_tokens_grad: FloatMatrix,
    sorted_indices: TokenIndices,
    probs: FloatMatrix | None = None,
    padded_mode: bool = False,
    restore_shape: MatrixShape | None = None,
) -> tuple[Array, Array]:
    """The gradients of `MoeTokenUnpermute` for `permuted_tokens` and `probs`.

    Both have the dtype of `permuted_tokens`. Without `probs`, the second is a 0-d zero.
    """

    def forward(rows: Any, weights: Any = None) -> Any:
        return MoeTokenUnpermute(rows, sorted_indices, weights, padded_mode, restore_shape)

    rows, dy, name = permuted_tokens, unpermuted_tokens_grad, "unpermuted_tokens_grad"
    if probs is None:
        return pullback(forward, dy, rows, name=name), zeros(rows)
    for_rows, for_probs = pullback(forward, dy, rows, probs, name=name)
    return for_rows, cast(for_probs, rows.dtype)
