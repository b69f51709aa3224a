"""The whole layer of multi-head attention: projections, heads and masks."""

from __future__ import annotations

import math
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.rows import ax
from .._checks import check_count, check_shape
from ..helpers import as_factor, cast, operand
from ._draws import require_probability
from ._floats import all_widened, floats, in_dtype_of
from ._rows import rows
from .attention import scaled_dot_product_attention
from .dense import linear
from .dropouts import dropout
from .softmaxes import softmax

_NAME = "multi_head_attention_forward"


def _parameter(argument: str, value: Any, x: Any, *shape: int) -> Any:
    if value is None:
        raise TypeError(f"{_NAME}: {argument} must be an array, not None")
    check_shape(_NAME, argument, value, *shape)
    if argument.endswith("weight"):
        return as_factor(floats(_NAME, value), x.dtype)
    return in_dtype_of(_NAME, value, x)


def _projected(inputs: list[Any], packed: Any, separate: Any, bias: Any) -> list[Any]:
    """Query, key and value, each through its third of `packed` unless there are `separate` ones."""
    query, width = inputs[0], inputs[0].shape[-1]
    if separate is None:
        check_shape(_NAME, "key", inputs[1], "...", width)
        check_shape(_NAME, "value", inputs[2], "...", width)
        weights = ax.split(_parameter("in_proj_weight", packed, query, 3 * width, width), 3)
    else:
        weights = [
            _parameter(f"{letter}_proj_weight", weight, x, width, x.shape[-1])
            for letter, weight, x in zip("qkv", separate, inputs, strict=True)
        ]
    biases: list[Any] = [None] * 3
    if bias is not None:
        biases = ax.split(_parameter("in_proj_bias", bias, query, 3 * width), 3)
    return list(map(linear, inputs, weights, biases))


def _by_head(x: Any, heads: int) -> Any:
    """(length, [batch,] width) as ([batch,] head, length, width / heads)."""
    return ax.moveaxis(x.reshape(*x.shape[:-1], heads, x.shape[-1] // heads), 0, -2)


def _context(letter: str, x: Any, heads: int, static: Any, bias: Any, add_zero: bool) -> Any:
    """The keys or the values by head, followed by the learnt one and the zero one."""
    width, x = x.shape[-1], _by_head(x, heads)
    stack, size = x.shape[:-2], x.shape[-1]
    if static is not None:
        given = in_dtype_of(_NAME, static, x)
        check_shape(_NAME, f"static_{letter}", given, math.prod(stack), "keys", size)
        x = given.reshape(*stack, *given.shape[1:])
    parts = [x]
    if bias is not None:
        learnt = _parameter(f"bias_{letter}", bias, x, 1, 1, width).reshape(heads, 1, size)
        parts.append(ax.broadcast_to(learnt, (*stack, 1, size)))
    if add_zero:
        parts.append(ax.zeros_like(x, shape=(*stack, 1, size)))
    return ax.concatenate(parts, -2) if parts[1:] else x


def _additive(argument: str, mask: Any, q: Any, *shape: int) -> Any:
    """A mask as numbers to add to the scores. True hides a key."""
    mask = operand(mask)
    check_shape(_NAME, argument, mask, *shape)
    if mask.dtype.kind in "iu":
        raise TypeError(f"{_NAME}: {argument} must be boolean or floating, not {mask.dtype}")
    return in_dtype_of(_NAME, ax.where(mask, -numpy.inf, 0) if mask.dtype == bool else mask, q)


def _mask(attn_mask: Any, key_padding_mask: Any, q: Any, keys: int, added: int) -> Any:
    """What to add to the scores, or None. The keys that were `added` are always seen."""
    *batch, heads, queries, _ = q.shape
    mask = None
    if attn_mask is not None and numpy.ndim(attn_mask) == 3:
        mask = _additive("attn_mask", attn_mask, q, math.prod(q.shape[:-2]), queries, keys)
        mask = mask.reshape(*batch, heads, queries, keys)
    elif attn_mask is not None:
        mask = _additive("attn_mask", attn_mask, q, queries, keys)
    if key_padding_mask is not None:
        padding = _additive("key_padding_mask", key_padding_mask, q, *batch, keys)
        mask = padding[..., None, None, :] + (0 if mask is None else mask)
    return ax.nn.pad(mask, (0, added)) if added and mask is not None else mask


@rows.composite()
def multi_head_attention_forward(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: ArrayLike | None,
    in_proj_bias: ArrayLike | None,
    bias_k: ArrayLike | None,
    bias_v: ArrayLike | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: ArrayLike,
    out_proj_bias: ArrayLike | None,
    training: bool = True,
    key_padding_mask: ArrayLike | None = None,
    need_weights: bool = True,
    attn_mask: ArrayLike | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: ArrayLike | None = None,
    k_proj_weight: ArrayLike | None = None,
    v_proj_weight: ArrayLike | None = None,
    static_k: ArrayLike | None = None,
    static_v: ArrayLike | None = None,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    *,
    rng: numpy.random.Generator | None = None,
) -> tuple[Array, Array | None]:
    """A layer of attention on (length, [batch,] width) arrays, and its weights if they are needed.

    A boolean mask is true where a key is hidden. `is_causal` only describes `attn_mask`.
    """
    inputs, dtype = all_widened(_NAME, query, key, value)
    batch, width = inputs[0].shape[1:-1][:1], embed_dim_to_check
    check_shape(_NAME, "query", inputs[0], "queries", *batch, width)
    check_shape(_NAME, "key", inputs[1], "keys", *batch, "width")
    check_shape(_NAME, "value", inputs[2], len(inputs[1]), *batch, "width")
    check_count(_NAME, "num_heads", num_heads, 1, width)
    require_probability(_NAME, "dropout_p", dropout_p)
    if width % num_heads:
        raise ValueError(f"{_NAME}: num_heads={num_heads} does not divide the width of {width}")
    if (bias_k is None) != (bias_v is None):
        raise ValueError(f"{_NAME}: bias_k and bias_v must be given together")
    if is_causal and attn_mask is None:
        raise ValueError(f"{_NAME}: is_causal only describes attn_mask, which is missing")

    separate = (q_proj_weight, k_proj_weight, v_proj_weight) if use_separate_proj_weight else None
    q, k, v = _projected(inputs, in_proj_weight, separate, in_proj_bias)
    q = _by_head(q, num_heads)
    k = _context("k", k, num_heads, static_k, bias_k, add_zero_attn)
    v = _context("v", v, num_heads, static_v, bias_v, add_zero_attn)
    if k.shape != v.shape:
        raise ValueError(f"{_NAME}: static_k and static_v must leave as many keys as values")
    added = (bias_k is not None) + bool(add_zero_attn)
    mask = _mask(attn_mask, key_padding_mask, q, k.shape[-2] - added, added)

    p, weights = dropout_p if training else 0.0, None
    if need_weights:
        scores = (q * q.shape[-1] ** -0.5) @ k.mT
        weights = dropout(softmax(scores if mask is None else scores + mask, -1), p, rng=rng)
        heads = weights @ v
        weights = cast(weights.mean(-3) if average_attn_weights else weights, dtype)
    else:
        heads = scaled_dot_product_attention(q, k, v, mask, p, rng=rng)
    output = linear(
        ax.moveaxis(heads, -2, 0).reshape(inputs[0].shape),
        _parameter("out_proj_weight", out_proj_weight, q, width, width),
        None if out_proj_bias is None else _parameter("out_proj_bias", out_proj_bias, q, width),
    )
    return cast(output, dtype), weights
