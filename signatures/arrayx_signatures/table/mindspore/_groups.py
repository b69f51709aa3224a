"""The work of the grouped matrix products: finding the groups, and the product of each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import integers, reals
from ._quantized import FLOAT16, INT8, dequantized, int8_or_floats, plus, rounded, scaled_product
from ._steps import check_shape, zeros

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "none": lambda x: x,
    "relu": lambda x: ax.nn.relu(x),
    "gelu_tanh": lambda x: ax.nn.gelu(x, "tanh"),
    "gelu": lambda x: ax.nn.gelu(x),
    "fastgelu": lambda x: x * ax.nn.sigmoid(1.702 * x),
    "silu": lambda x: ax.nn.silu(x),
}
"""In the order of CANN's `act_type`."""

# The dtype of a scaled product of int8, where it is not that of the scale.
_SCALED: dict[str, Any] = {"float32": FLOAT16, "int64": INT8, "uint64": INT8}


def group_ends(group_list: Sequence[int] | None, holds_sizes: int, length: int) -> list[int]:
    """Where the groups end along an axis, of which they need not cover all."""
    if not group_list:
        raise ValueError("group_list is required, and must not be empty")
    ends = list(itertools.accumulate(group_list) if holds_sizes else group_list)
    if any(a > b for a, b in itertools.pairwise([0, *ends, length])):
        kind = "sizes that add up" if holds_sizes else "ascending ends, from 0"
        raise ValueError(f"group_list must hold {kind} to at most {length}, not {group_list}")
    return ends


def _cut(x: Any, ends: list[int]) -> list[Any]:
    return [x[start:end] for start, end in itertools.pairwise([0, *ends])]


def _one_each(name: str, arrays: Sequence[Any] | None, count: int, is_stacked: bool) -> list[Any]:
    """An array for each group, from a list of them or from a list of their stack."""
    if arrays is None:
        return [None] * count
    if len(arrays) != (1 if is_stacked else count):
        raise ValueError(f"{name} must have {1 if is_stacked else count} arrays, not {len(arrays)}")
    if is_stacked and arrays[0].shape[:1] != (count,):
        raise ValueError(f"{name} of shape {arrays[0].shape} lacks group_list's {count} groups")
    return [reals(name, x) for x in (ax.unstack(arrays[0]) if is_stacked else arrays)]


def _exact_product(x: Any, weight: Any, bias: Any) -> Any:
    rows = math.prod(x.shape[:-1])
    biases = None if bias is None else integers("bias", bias)[None]
    sums = ax.nn.grouped_matmul(x.reshape(rows, len(weight)), weight[None], [rows], biases)
    return sums.reshape(*x.shape[:-1], weight.shape[1])


def _product(x: Any, weight: Any, activation: str, given: dict[str, Any]) -> Any:
    """One group's result. `given` has its bias, scales and offsets."""
    bias, scale, offset = given.get("bias"), given.get("scale"), given.get("offset")
    check_shape("x", x, "...", "m", "k")
    check_shape("weight", weight, x.shape[-1], "n")
    if bias is not None:
        check_shape("bias", bias, weight.shape[1])
    weight = dequantized(weight, given.get("antiquant_scale"), given.get("antiquant_offset"))
    is_quantized = x.dtype == INT8
    if is_quantized and weight.dtype != INT8:
        raise TypeError("weight must hold int8, and have no antiquant_scale, if x holds int8")
    if scale is not None:
        tokens = given["pre_token_scale"]
        result = scaled_product(x, weight, scale, offset, bias, pre_token_scale=tokens)
        dtype = _SCALED.get(scale.dtype.name, scale.dtype) if is_quantized else x.dtype
        return rounded(ACTIVATIONS[activation](result), dtype)
    for name in ("offset", "pre_token_scale"):
        if given.get(name) is not None:
            raise ValueError(f"{name} needs scale")
    if is_quantized:
        if activation != "none":
            raise ValueError("act_type needs scale if x holds int8")
        return _exact_product(x, weight, bias)
    wide = at_least_single(x)
    result = plus(wide @ cast(weight, wide.dtype), "bias", bias)
    return cast(ACTIVATIONS[activation](result), x.dtype)


def _ends(x: Sequence[Any], group_list: Any, group_type: int, holds_sizes: int) -> list[int] | None:
    """Where to cut the only array of `x`, or None if it has an array for each group."""
    if group_type == -1:
        if group_list is not None:
            raise ValueError("group_list must be None if group_type is -1")
        return None
    for array in x:
        check_shape("x", array, "m", "k")
    if len(x) == 1:
        return group_ends(group_list, holds_sizes, x[0].shape[1 if group_type else 0])
    if group_type == 2:
        raise ValueError("x must have one array if group_type is 2")
    ends = list(itertools.accumulate(map(len, x)))
    if group_list is not None and group_ends(group_list, holds_sizes, ends[-1]) != ends:
        raise ValueError(f"group_list does not match the arrays of x, which end at {ends}")
    return None


def _joined(parts: list[Any], spare_rows: int) -> Any:
    first = parts[0]
    if any(part.shape[1:] != first.shape[1:] for part in parts):
        raise ValueError(f"split_item cannot join products of shapes {[x.shape for x in parts]}")
    return ax.concatenate([*parts, zeros(first, spare_rows, *first.shape[1:])])


def grouped_products(
    x: Sequence[Any],
    weight: Sequence[Any],
    group_list: Sequence[int] | None,
    split_item: int,
    group_type: int,
    group_list_type: int,
    *,
    activation: str = "none",
    pre_token_scale: Sequence[Any] | None = None,
    **parameters: Sequence[Any] | None,
) -> tuple[Any, ...]:
    """`GroupedMatmulV4`. `parameters` has the biases, scales and offsets of the weights."""
    for name, arrays in {"x": x, "weight": weight}.items():
        if not [int8_or_floats(name, array) for array in arrays]:
            raise ValueError(f"{name} must have at least one array")
    ends = _ends(x, group_list, group_type, group_list_type)
    count = len(ends or x)
    is_stacked = group_type == 2 or (group_type == 0 and weight[0].ndim == 3)
    tokens = _one_each("pre_token_scale", pre_token_scale, len(x), is_stacked=False)
    if ends and group_type == 2:
        (matrix,) = _one_each("weight", weight, 1, is_stacked=False)
        check_shape("weight", matrix, x[0].shape[1], "n")
        inputs, weights = [part.T for part in _cut(x[0].T, ends)], _cut(matrix, ends)
        tokens *= count
    else:
        inputs = _cut(x[0], ends) if ends else list(x)
        weights = _one_each("weight", weight, count, is_stacked)
        if ends and pre_token_scale is not None:
            check_shape("pre_token_scale", tokens[0], len(x[0]))
            tokens = _cut(tokens[0], ends)
        elif ends:
            tokens *= count
    lists = {name: _one_each(name, each, count, is_stacked) for name, each in parameters.items()}
    lists["pre_token_scale"] = tokens
    parts = [
        _product(inputs[g], weights[g], activation, {name: each[g] for name, each in lists.items()})
        for g in range(count)
    ]
    if split_item < 2:
        return tuple(parts)
    if group_type == 2:
        return (ax.stack(parts),)
    return (_joined(parts, len(x[0]) - ends[-1] if ends else 0),)
