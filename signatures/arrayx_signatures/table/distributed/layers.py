"""The steps of data-parallel and tensor-parallel training that communicate."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...core import trees
from ...core.communication import Group
from ...core.hints import ArrayLike, Result
from ...core.rows import ax
from ...core.specs import is_narrow
from .._checks import check_shape
from ..helpers import at_least_single, cast, inexact
from ._transfers import group_for_call, numeric_operand, rows, staged, unstaged
from .collectives import all_gather, all_reduce, reduce_scatter


def _factors(name: str, x: ArrayLike, weight: ArrayLike, bias: Any) -> tuple[Any, Any]:
    left, right = numeric_operand(x, name), numeric_operand(weight, name)
    if left.ndim < 2 or right.ndim != 2 or left.shape[-1] != len(right):
        raise ValueError(
            f"{name} needs x of shape (m, ..., k) and weight of shape (k, n), "
            f"but got {left.shape} and {right.shape}"
        )
    if bias is not None:
        check_shape(name, "bias", bias, right.shape[1])
    return left, right


def _wide_product(left: Any, right: Any) -> Any:
    return at_least_single(left) @ at_least_single(right)


def _narrowed(result: Any, left: Any, right: Any) -> Any:
    """Undoes any widening. Other results keep the dtype that a bias or a residual gave them."""
    dtype = ax.result_type(left, right)
    return cast(result, dtype) if is_narrow(dtype) and result.dtype.kind == "f" else result


def _biased(product: Any, bias: Any) -> Any:
    return product if bias is None else product + bias


@rows.composite()
def all_gather_matmul(
    x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None, *, group: Group | None = None
) -> Result:
    """The pair `all_gather(x) @ weight + bias` and `all_gather(x)`."""
    left, right = _factors("all_gather_matmul", x, weight, bias)
    gathered = all_gather(left, group=group)
    product = _biased(_wide_product(gathered, right), bias)
    return _narrowed(product, left, right), gathered


@rows.composite()
def matmul_reduce_scatter(
    x: ArrayLike, weight: ArrayLike, bias: ArrayLike | None = None, *, group: Group | None = None
) -> Result:
    """`reduce_scatter(x @ weight) + bias`."""
    left, right = _factors("matmul_reduce_scatter", x, weight, bias)
    total = reduce_scatter(_wide_product(left, right), group=group)
    return _narrowed(_biased(total, bias), left, right)


@rows.composite()
def matmul_all_reduce_add_rms_norm(
    x: ArrayLike,
    weight: ArrayLike,
    residual: ArrayLike,
    gamma: ArrayLike,
    bias: ArrayLike | None = None,
    eps: float = 1e-6,
    *,
    group: Group | None = None,
) -> Result:
    """The pair `y = all_reduce(x @ weight) + bias + residual` and its RMS norm times `gamma`."""
    name = "matmul_all_reduce_add_rms_norm"
    left, right = _factors(name, x, weight, bias)
    check_shape(name, "residual", residual, *left.shape[:-1], right.shape[1])
    check_shape(name, "gamma", gamma, right.shape[1])
    y = _biased(all_reduce(_wide_product(left, right), group=group), bias) + residual
    squares = ax.square(abs(y) if y.dtype.kind == "c" else inexact(y))
    normalised = y / ax.sqrt(ax.mean(squares, -1, keepdims=True) + eps) * gamma
    return _narrowed(y, left, right), _narrowed(normalised, left, right)


def _buckets(arrays: list[Any], limit: int) -> Iterator[list[int]]:
    """The positions of arrays of one dtype, with at most `limit` bytes unless there is only one."""
    filling: dict[Any, tuple[list[int], int]] = {}
    for position, array in enumerate(arrays):
        bucket, nbytes = filling.get(array.dtype, ([], 0))
        if bucket and nbytes + array.nbytes > limit:
            yield bucket
            bucket, nbytes = [], 0
        bucket.append(position)
        filling[array.dtype] = bucket, nbytes + array.nbytes
    yield from (bucket for bucket, _ in filling.values())


def average_gradients(tree: Any, *, bucket_bytes: int = 1 << 22, group: Group | None = None) -> Any:
    """The mean over the ranks of each leaf of a pytree. Small leaves travel together."""
    name = "average_gradients"
    group = group_for_call(group, name)
    if bucket_bytes < 1:
        raise ValueError(f"{name}: bucket_bytes must be positive, not {bucket_bytes}")
    leaves, structure = trees.flatten(tree)
    arrays = [numeric_operand(leaf, name) for leaf in leaves]
    for bucket in _buckets(arrays, bucket_bytes):
        vectors = [staged(arrays[position], name) for position in bucket]
        means = all_reduce(
            ax.concatenate(vectors) if bucket[1:] else vectors[0], "mean", group=group
        )
        start = 0
        for position in bucket:
            like = arrays[position]
            leaves[position] = unstaged(means[start : start + like.size], like.shape, like.device)
            start += like.size
    return structure.unflatten(leaves)
