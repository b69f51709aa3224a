"""Writing to the caches of keys and values."""

from __future__ import annotations

from typing import Annotated, Any, Literal

import numpy

from ...core.hints import Array
from ...core.rows import ax
from ..helpers import at_least_single, cast
from ._arrays import (
    FloatMatrix,
    Floats,
    FloatTarget,
    Integers,
    Matrices,
    Places,
    Rank,
    Reals,
    Target,
    Tensor,
    target,
    tensor,
)
from ._caches import Scale, untiled
from ._options import Each, Within
from ._rows import operator
from ._steps import axis_in, check_count, check_shape, checked_indices, with_shape, zeros

Slots = Annotated[Places, Rank(1)]
Paged = Annotated[Target, Rank(least=3)]


def _check_fits(name: str, x: Any, cache_name: str, cache: Any) -> None:
    if x.dtype != cache.dtype and not {x.dtype.kind, cache.dtype.kind} <= set("fV"):
        raise TypeError(f"{name} holds {x.dtype}, but {cache_name} holds {cache.dtype}")


def _store(slots: Any, **pairs: tuple[Any, Any]) -> None:
    """Write each pair's tokens to its paged cache. The names are those of the caches."""
    (first, _), *_ = pairs.values()
    checked_indices("slot_mapping", slots[slots >= 0], first.shape[0] * first.shape[1])
    # Padding often shares one slot. The last token wins, as in a loop.
    distinct = numpy.full_like(slots, -1)
    last = len(slots) - 1 - numpy.unique(slots[::-1], return_index=True)[1]
    distinct[last] = slots[last].clip(min=-1)
    operands = []
    for name, (cache, tokens) in pairs.items():
        check_shape(name, cache, *first.shape[:2], *cache.shape[2:])
        operands += [cache, tokens.reshape(len(slots), *cache.shape[2:])]
    ax.nn.update_paged_cache(operands[0], operands[1], distinct, *operands[2:])


@operator("nn.update_paged_cache")
def ReshapeAndCache(
    key: Matrices,
    value: Tensor | None = None,
    key_cache: Paged | None = None,
    value_cache: Paged | None = None,
    slot_mapping: Slots | None = None,
) -> Array:
    """Write each token's key, and value, at its slot in caches of (blocks, block_size, ...).

    A negative slot is skipped. The result, of which MindSpore defines only the shape, is `key`.
    """
    if key_cache is None or slot_mapping is None:
        raise TypeError("key_cache and slot_mapping are required")
    if (value is None) != (value_cache is None):
        raise TypeError("value and value_cache must be given together")
    pairs = {}
    for name, x, cache in ("key", key, key_cache), ("value", value, value_cache):
        if cache is not None:
            _check_fits(name, x, f"{name}_cache", cache)
            shape = len(slot_mapping), *cache.shape[2:]
            pairs[f"{name}_cache"] = cache, with_shape(f"for this slot_mapping, {name}", x, *shape)
    result = key.copy()
    _store(slot_mapping, **pairs)
    return result


@operator("nn.update_cache")
def KVCacheScatterUpdate(
    var: Annotated[Target, Rank(least=2)],
    indices: Slots,
    updates: Tensor,
    axis: int,
    reduce: Literal["none", "update"] = "none",
) -> Array:
    """Write `updates[b]` into `var[b]` along `axis`, from `indices[b]` on. Both modes overwrite."""
    axis = axis_in("axis", axis, var.ndim)
    if axis == 0:
        raise ValueError("axis must not be that of the batch")
    check_shape("updates", updates, *var.shape[:axis], "tokens", *var.shape[axis + 1 :])
    check_shape("indices", indices, len(var))
    _check_fits("updates", updates, "var", var)
    if updates.shape[axis] > var.shape[axis]:
        raise ValueError(f"updates of shape {updates.shape} overflow var")
    checked_indices("indices", indices, var.shape[axis] - updates.shape[axis] + 1)
    ax.nn.update_cache(var, updates, indices, axis)
    return var


@operator("nn.update_cache")
def KvScaleCache(
    key_scale: FloatMatrix,
    value_scale: Floats,
    key_value_scale_cache: FloatTarget,
    batch_valid_length: Slots,
    cache_mode: Literal[-1, 0, 1],
) -> Array:
    """Write tokens' quantisation scales into a cache of (2, most sequences, most tokens).

    It returns the cache, which is the `antiquant_scale` of `PagedAttention` in "PERTOKEN" mode.

    Inferred: MindSpore publishes the shapes, and that mode 1 is for a prompt and 0 for one more
    token, but not its kernel. Here a prompt's scales fill the first `batch_valid_length[b]` places
    of row b, and come either padded, a row for each sequence, or end to end. A new token's scale,
    (batch, 1), goes to place `batch_valid_length[b] - 1`, unless that length is 0. Mode -1 means 0
    for scales of one column, and otherwise 1.
    """
    cache, lengths = key_value_scale_cache, batch_valid_length
    check_shape("value_scale", value_scale, *key_scale.shape)
    check_shape("key_value_scale_cache", cache, 2, "sequences", "tokens")
    check_count("the length of batch_valid_length", len(lengths), 0, cache.shape[1])
    Each(Within(0, cache.shape[2]))("batch_valid_length", lengths)
    count, width = key_scale.shape
    if cache_mode == 0 or (cache_mode == -1 and width == 1):
        (rows,) = lengths.nonzero()
        places, sources, fits = lengths[rows] - 1, rows, width == 1 and count >= len(lengths)
    else:
        rows, places = (numpy.arange(lengths.max(initial=0)) < lengths[:, None]).nonzero()
        if count == len(lengths) and lengths.max(initial=0) <= width:
            sources, fits = rows * width + places, True
        else:
            sources, fits = numpy.arange(len(rows)), len(rows) == key_scale.size
    if not fits:
        raise ValueError(f"key_scale does not fit batch_valid_length {lengths.tolist()}")
    cache[:, rows, places] = ax.stack([x.reshape(-1)[sources] for x in (key_scale, value_scale)])
    return cache


def _projected(
    number: int, x: Any, norm: tuple[Any, ...], weight: Any, bias: Any, step: Any
) -> Any:
    """An RMS norm, rounded to int8, times a quantised matrix."""
    gamma, beta, scale, offset = norm
    name, inputs, outputs = ("wdqkv", "wuq")[number - 1], x.shape[1], step.size
    normal = _normalized(f"gamma{number}", x, gamma) + with_shape(f"beta{number}", beta, inputs)
    scale = with_shape(f"quant_scale{number}", scale)
    levels = ax.nn.quantize(normal, scale, with_shape(f"quant_offset{number}", offset))
    if weight.ndim > 2:  # NZ: (inputs / 32, outputs, 32), both padded
        tiles = with_shape(name, weight, *weight.shape[-3:])
        weight = tiles.swapaxes(0, 1).reshape(tiles.shape[1], -1)[:outputs, :inputs]
    check_shape(f"{name}, for this de_scale{number},", weight, outputs, inputs)
    bias = with_shape(f"bias{number}", bias, outputs)
    return ax.nn.quantized_matmul(levels, weight.T, step.reshape(-1), bias=bias)


def _normalized(name: str, x: Any, gamma: Any) -> Any:
    weights = cast(with_shape(name, gamma, x.shape[1]), x.dtype)
    return ax.nn.rms_norm(x, x.shape[1:], weights, 1e-6)


Weight = Annotated[Integers, Rank(2, 3, 4)]


@operator("nn.quantized_matmul nn.rotary_embedding nn.update_paged_cache")
def MlaPreprocess(
    input1: FloatMatrix,
    gamma1: Floats,
    beta1: Floats,
    quant_scale1: Floats,
    quant_offset1: Reals,
    wdqkv: Weight,
    bias1: Integers,
    gamma2: Floats,
    beta2: Floats,
    quant_scale2: Floats,
    quant_offset2: Reals,
    gamma3: Floats,
    sin1: FloatMatrix,
    cos1: Floats,
    sin2: Floats,
    cos2: Floats,
    key_cache: Paged,
    slot_mapping: Slots,
    wuq: Weight,
    bias2: Integers,
    slot_wuk: Annotated[Floats, Rank(3)],
    de_scale1: Scale,
    de_scale2: Scale,
    ctkv_scale: Floats,
    qnope_scale: Floats,
    krope_cache: Any,
    param_cache_mode: Literal[0, 1, 2, 3] = 0,
) -> tuple[Array, Array, Array, Array]:
    """From hidden states to the queries of `Mla`, writing their latents and rotary keys to caches.

    Mode 0 joins each rotary part to its query or latent, and leaves `krope_cache` alone. The others
    return the rotary queries third. Mode 2 also makes int8 of `query * qnope_scale` and of
    `latent / ctkv_scale`. The remaining results are placeholders.

    Inferred: as in CANN's reference, `sin1` and `cos1` turn the keys, and `sin2` and `cos2` the
    queries. Weights are (outputs, inputs). They and the caches are in Ascend's tiled NZ order only
    if they have its shapes, whatever the mode. Intermediate values keep single precision.
    """
    mode, tokens, rope_size = param_cache_mode, len(input1), sin1.shape[1]
    heads, size, latent_size = slot_wuk.shape
    for name, table in {"sin1": sin1, "cos1": cos1, "sin2": sin2, "cos2": cos2}.items():
        check_shape(name, table, tokens, rope_size)
    check_shape("slot_mapping", slot_mapping, tokens)
    with_shape("de_scale1", de_scale1, latent_size + rope_size + gamma2.size)
    with_shape("de_scale2", de_scale2, heads * (size + rope_size))
    krope_cache = (target if mode else tensor)("krope_cache", krope_cache)

    norm = gamma1, beta1, quant_scale1, quant_offset1
    down = _projected(1, at_least_single(input1), norm, wdqkv, bias1, de_scale1)
    latent, k_rope, q = ax.split(down, [latent_size, latent_size + rope_size], 1)
    norm = gamma2, beta2, quant_scale2, quant_offset2
    q = _projected(2, q, norm, wuq, bias2, de_scale2).reshape(tokens, heads, size + rope_size)
    q_rope = ax.nn.rotary_embedding(q[..., size:], cos2[:, None], sin2[:, None])
    q = (q[..., :size].swapaxes(0, 1) @ at_least_single(slot_wuk)).swapaxes(0, 1)
    latent, k_rope = (
        _normalized("gamma3", latent, gamma3),
        ax.nn.rotary_embedding(k_rope, cos1, sin1),
    )

    if mode == 0:
        q, latent = ax.concatenate([q, q_rope], -1), ax.concatenate([latent, k_rope], -1)
    if mode == 2:
        q = ax.nn.quantize(q * with_shape("qnope_scale", qnope_scale, heads, 1), 1)
        latent = ax.nn.quantize(latent, with_shape("ctkv_scale", ctkv_scale))
    else:
        q = cast(q, input1.dtype)
    pairs = {"key_cache": (key_cache, latent)} | (
        {"krope_cache": (krope_cache, k_rope)} if mode else {}
    )
    for name, (cache, x) in pairs.items():
        _check_fits("what is to be stored", x, name, cache)
        pairs[name] = untiled(name, cache, 1, x.shape[1]), x
    _store(slot_mapping, **pairs)
    if mode == 0:
        return q, zeros(q, 0), zeros(q), zeros(q)
    return q, zeros(q, 0), cast(q_rope, input1.dtype), zeros(input1, 0)
