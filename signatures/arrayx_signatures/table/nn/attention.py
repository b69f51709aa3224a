"""Scaled dot-product attention."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy

from ...core.hints import Array, ArrayLike
from ...core.planning.fusing import generates_kernels
from ...core.rows import Family, ax
from .. import _results, streams
from .._checks import check_broadcasts
from ..decompositions import attention as blocks
from ..decompositions.attention import Options
from ..decompositions.attention_on_devices import packed
from ..helpers import at_least_single, cast, operand
from ._draws import require_probability, uniform
from ._floats import all_widened, beside, floats
from ._rows import rows

_NAME = "scaled_dot_product_attention"


@rows.primitive(Family.MATRIX, gives=_results.attention, public=False)
def attend(
    query: Array, key: Array, value: Array, mask: Array | None, /, *, options: Options
) -> tuple[Array, Array, Array]:
    """The output, and two columns that add up to the logsumexp. The first counts as a constant."""


@rows.composite(fuses=False, public=False)
def attention_output(query: Any, key: Any, value: Any, mask: Any, /, *, options: Options) -> Array:
    """The first result of `attend`, for which a device may have a quicker kernel."""
    return attend(query, key, value, mask, options=options)[0]


@rows.composite(fuses=False, public=False)  # or `jit` would run the body in place of the CPU's loop
def attention_pullback(
    query: Any, key: Any, value: Any, mask: Any, /, *known: Any, options: Options
) -> tuple[Array, ...]:
    """The cotangents of the query, key and value of `attend`.

    `known` is its three results, the cotangent of its output, and that of its last result or None.
    """
    return blocks.pull(blocks.Bands(ax, query, key, value, mask, options), *known)


def blockwise_attention(
    query: Any,
    key: Any,
    value: Any,
    *,
    mask: Any = None,
    causal_offset: int | None = None,
    scale: float,
    dropout_p: float = 0.0,
    rng: Any = None,
    wants_logsumexp: bool = True,
) -> tuple[Any, Any]:
    """Attention on (..., heads, length, size) arrays, and the logsumexp of each query's scores.

    Keys and values may have fewer heads, each serving a run of the query's. `mask` is added to the
    scores or, if boolean, is true where a key is seen. Query i sees keys up to i + `causal_offset`.
    One that sees none gets zeros and minus infinity. The logsumexp has at least single precision.
    """
    q, k, v = _of_one_dtype(query, key, value)
    _require_matrices(q, k, v)
    heads = _heads(q)
    k, v = _with_equal_heads(k, v, heads)
    shared = max(_heads(k), _heads(v))
    groups = heads // shared if 1 < shared < heads and heads % shared == 0 else 1
    stack = _stack_of(q, k, v, groups)
    shape = (*stack, q.shape[-2], k.shape[-2])
    mask = None if mask is None else _checked_mask(mask, shape, q)
    if generates_kernels(q):  # here, so that a tape keeps what the products read
        q, k, v = packed(q, groups), packed(k), packed(v)
    if groups > 1:
        q, k, v, mask = (_grouped(x, heads, groups) for x in (q, k, v, mask))

    offset = None if causal_offset is None else operator.index(causal_offset)
    if offset is not None and offset >= shape[-1] - 1:
        offset = None
    dropout = logsumexp = None
    if dropout_p and 0 not in shape:
        seed = int(uniform(_NAME, rng, ()) * 2**53)
        split = (*stack[:-1], shared, groups) if groups > 1 else stack
        dropout = float(dropout_p), seed, split, streams.source_for(q.device)
    options = float(scale), offset, dropout

    if 0 in shape:
        scores = at_least_single(q) @ at_least_single(k).mT
        output = cast(scores @ at_least_single(v), q.dtype)
        logsumexp = ax.broadcast_to(scores.sum(-1) - numpy.inf, output.shape[:-1])
    elif wants_logsumexp:
        output, shift, log_total = attend(q, k, v, mask, options=options)
        logsumexp = (shift + log_total)[..., 0]
        if (offset or 0) < 0 if mask is None else mask.dtype == bool:
            sees_none = logsumexp == numpy.finfo(logsumexp.dtype).min  # as a kernel marks it
            logsumexp = ax.where(sees_none, -numpy.inf, logsumexp)
    else:
        output = attention_output(q, k, v, mask, options=options)
    if groups > 1:
        output = output.reshape(*shape[:-1], v.shape[-1])
        logsumexp = None if logsumexp is None else logsumexp.reshape(shape[:-1])
    return output, logsumexp


def _of_one_dtype(*values: Any) -> list[Any]:
    """Real floating arrays. Half precision stays narrow, if they all have it."""
    arrays = [floats(_NAME, value) for value in values]
    return arrays if len({x.dtype for x in arrays}) == 1 else all_widened(_NAME, *arrays)[0]


def _heads(x: Any) -> int:
    return x.shape[-3] if x.ndim > 2 else 1


def _shapes(q: Any, k: Any, v: Any) -> str:
    return f"query has shape {q.shape}, key {k.shape} and value {v.shape}"


def _require_matrices(q: Any, k: Any, v: Any) -> None:
    if min(q.ndim, k.ndim, v.ndim) < 2 or q.shape[-1] != k.shape[-1] or k.shape[-2] != v.shape[-2]:
        raise ValueError(
            f"{_NAME} needs shapes (..., L, E), (..., S, E) and (..., S, V), but {_shapes(q, k, v)}"
        )


def _with_equal_heads(k: Any, v: Any, heads: int) -> tuple[Any, Any]:
    """Keys and values that are grouped differently, repeated until they are grouped alike."""
    counts = _heads(k), _heads(v)
    if counts[0] == counts[1] or min(counts) <= 1 or heads % (common := math.lcm(*counts)):
        return k, v
    return ax.repeat(k, common // counts[0], -3), ax.repeat(v, common // counts[1], -3)


def _stack_of(q: Any, k: Any, v: Any, groups: int) -> tuple[int, ...]:
    stacks = [
        (*x.shape[:-3], _heads(x) * groups) if _heads(x) > 1 else x.shape[:-2] for x in (k, v)
    ]
    if stacks[0] == stacks[1] == q.shape[:-2]:
        return stacks[0]
    try:
        return numpy.broadcast_shapes(q.shape[:-2], *stacks)
    except ValueError:
        raise ValueError(f"{_NAME} cannot match batches and heads: {_shapes(q, k, v)}") from None


def _checked_mask(mask: Any, shape: tuple[int, ...], q: Any) -> Any:
    mask = operand(mask)
    if mask.dtype.kind in "iu":
        raise TypeError(f"{_NAME} needs a boolean or floating attn_mask, not one of {mask.dtype}")
    check_broadcasts(_NAME, "attn_mask", mask, shape)
    mask = mask if mask.dtype == bool else beside(q, floats(_NAME, mask))
    return mask if mask.ndim >= 2 else mask.reshape(1, mask.size)


def _grouped(x: Any, heads: int, groups: int) -> Any:
    """The axis of heads as two: the keys' heads, and the queries' that share each."""
    if x is None or _heads(x) != heads:
        return None if x is None else x[..., None, :, :]
    return x.reshape(*x.shape[:-3], heads // groups, groups, *x.shape[-2:])


@rows.composite()
def scaled_dot_product_attention(
    query: ArrayLike,
    key: ArrayLike,
    value: ArrayLike,
    attn_mask: ArrayLike | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    rng: numpy.random.Generator | None = None,
) -> Array:
    """softmax(scale * query @ key.mT + attn_mask) @ value, in memory linear in the lengths.

    A boolean mask is true where a key is seen, and a query that sees no key gives zeros.
    """
    q, k, v = operand(query), operand(key), operand(value)
    _require_matrices(q, k, v)
    require_probability(_NAME, "dropout_p", dropout_p)
    if not enable_gqa and any(1 < _heads(x) < _heads(q) for x in (k, v)):
        raise ValueError(f"{_NAME} needs enable_gqa=True to share heads: {_shapes(q, k, v)}")
    return blockwise_attention(
        q,
        k,
        v,
        mask=attn_mask,
        causal_offset=0 if is_causal else None,
        scale=max(q.shape[-1], 1) ** -0.5 if scale is None else scale,
        dropout_p=dropout_p,
        rng=rng,
        wants_logsumexp=False,
    )[0]
