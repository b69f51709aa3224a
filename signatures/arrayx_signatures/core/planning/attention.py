"""Planners for attention: a backend's kernel if it takes the call, and otherwise the formula.

The rows take stacks of matrices that broadcast. Kernels see (batch, heads, length, size) arrays,
whose keys and values may have fewer heads.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy

from .._native import Op, current_observer, ndarray, placement_of, unobserved
from ..backend import Backend
from ..devices import backend_of, default_device
from ..layout import reshaped
from ..placement import allocate
from ..rows import ax
from ..specs import results_of
from .launch import as_result, find, launch, require
from .moves import INT32, array_of
from .planners import by_decomposition, plans

MAX_MASK_ELEMENTS = 1 << 30
"""A kernel may need a mask for every query and key. The formula needs only a band of one."""


def positions(device: str, count: int) -> Any:
    """0, 1, 2 and so on, made once on the device. It must not be written."""
    array = unobserved(_positions, backend_of(device), device, 1 << max(count.bit_length(), 12))
    if (observer := current_observer()) is not None:
        observer.uses_constant(placement_of(array))
    return array[:count]


@functools.lru_cache(maxsize=16)
def _positions(backend: Backend, device: str, count: int) -> Any:
    return ax.arange(count, dtype=INT32, device=device)


def _batch_of(query: ndarray, key: ndarray, value: ndarray, mask: Any) -> tuple[int, ...] | None:
    """The axes that make up a kernel's batch. None if operands broadcast in any other way."""
    stack, shared = query.shape[:-2], key.shape[:-2]
    if shared != value.shape[:-2] or shared not in (stack, (*stack[:-1], 1)):
        return None
    if mask is not None and numpy.broadcast_shapes(mask.shape[:-2], stack) != stack:
        return None
    return stack[:-2] if shared != stack and len(stack) > 2 else stack[:-1]


def _by_heads(x: Any, batch: tuple[int, ...]) -> Any:
    shape = math.prod(batch), -1, *x.shape[-2:]
    try:
        return reshaped(x, shape)  # quicker, and decoding plans again for each length
    except ValueError:
        return x.reshape(shape)


def _mask_by_heads(mask: Any, stack: tuple[int, ...], batch: tuple[int, ...]) -> Any:
    """With four axes, of which those that only repeat have length 1."""
    own, cut = (1,) * (len(stack) + 2 - mask.ndim) + mask.shape[:-2], len(batch)
    batch, heads = (
        stack[part] if math.prod(own[part]) > 1 else own[part]
        for part in (slice(cut), slice(cut, None))
    )
    return _by_heads(ax.broadcast_to(mask, (*batch, *heads, *mask.shape[-2:])), batch)


def _with_causal(mask: Any, device: str, queries: int, keys: int, offset: int) -> Any:
    numbers = positions(device, max(queries, keys))
    seen = numbers[:keys] <= numbers[:queries, None] + max(offset, -queries)
    if mask is None:
        return seen[None, None]
    return mask & seen if mask.dtype == bool else ax.where(seen, mask, -numpy.inf)


def _allocate_like(model: ndarray, size: int) -> ndarray:
    """With heads and length in the model's order, so that undoing a transpose takes no copy."""
    batch, heads, length, _ = model.shape
    if min(heads, length) == 1 or model.strides[1] >= model.strides[2]:
        return allocate(model.device, (batch, heads, length, size), model.dtype)
    row = size * model.itemsize
    strides = length * heads * row, row, heads * row, model.itemsize
    return allocate(model.device, (batch, heads, length, size), model.dtype, strides=strides)


def _kernel_of(op: Op[..., Any]) -> str:
    """A kernel with a primitive's name would have to take that primitive's arguments."""
    return "nn.attention" if op is ax.nn.attend else op.row.name


def _launched(
    op: Op[..., Any], inputs: list[Any], mask: Any, outs: list[ndarray], options: Any
) -> bool:
    """A kernel gets a mask or a causal offset. An offset that it declines becomes a mask."""
    (scale, offset, _), (query, key, *_) = options, inputs
    run = functools.partial(launch, _kernel_of(op), query.dtype, outs=outs, scale=scale)
    if mask is None and (offset or 0) >= 0 and run(inputs, causal_offset=offset):
        return True
    batch, heads, queries, _ = query.shape
    masks = 1 if mask is None else batch * heads if mask.shape[1] > 1 else len(mask)
    if masks * queries * key.shape[2] > MAX_MASK_ELEMENTS:
        return False
    if offset is not None:
        mask = _with_causal(mask, query.device, queries, key.shape[2], offset)
    return mask is not None and run([*inputs, mask], causal_offset=None)


def _by_kernel(op: Op[..., Any], *operands: Any, options: Any) -> tuple[ndarray, ...]:
    """The results, or none if no kernel takes the call."""
    (query, key, value, mask, *known), (scale, _, dropout) = operands, options
    if dropout is not None or not scale > 0 or not find(query.device, _kernel_of(op), query.dtype):
        return ()
    if not (key.size and value.size) or (batch := _batch_of(query, key, value, mask)) is None:
        return ()
    inputs = [_by_heads(x, batch) for x in (query, key, value, *known)]
    mask = None if mask is None else _mask_by_heads(mask, query.shape[:-2], batch)
    if known:
        shapes = [x.shape for x in (query, key, value)]
        outs = [_allocate_like(x, x.shape[3]) for x in inputs[:3]]
    else:
        specs = results_of(ax.nn.attend, *operands, options=options)
        specs = specs if op is ax.nn.attend else specs[:1]
        shapes, outs = [spec.shape for spec in specs], [_allocate_like(inputs[0], value.shape[-1])]
        outs += [allocate(query.device, (*outs[0].shape[:3], 1), spec.dtype) for spec in specs[1:]]
    if not _launched(op, inputs, mask, outs, options):
        return ()
    return tuple(as_result(reshaped(*pair)) for pair in zip(outs, shapes, strict=True))


def _on(device: str, operands: tuple[Any, ...]) -> list[Any]:
    return [None if x is None else array_of(x, device, x.dtype) for x in operands]


def _by_formula(op: Op[..., Any], device: str, *operands: Any, options: Any) -> Any:
    with default_device(device):
        return by_decomposition(op.row.name, operands[0].dtype, *operands, options=options)


@plans("nn.attend")
def _attend(op: Op[..., Any], device: str, *operands: Any, options: Any) -> Any:
    arrays = _on(device, operands)
    found = _by_kernel(op, *arrays, options=options)
    return found or _by_formula(op, device, *arrays, options=options)


@plans("nn.attention_output", kernel="nn.attention_output")
def _output(op: Op[..., Any], device: str, *operands: Any, options: Any) -> Any:
    found = _by_kernel(op, *_on(device, operands), options=options)
    require(bool(found))
    return found[0]


@plans("nn.attention_pullback")
def _pullback(op: Op[..., Any], device: str, *operands: Any, options: Any) -> Any:
    query, key, value, mask, *known, of_log_total = _on(device, operands)
    output, *columns = results_of(ax.nn.attend, query, key, value, mask, options=options)
    known = [
        array_of(x, device, spec.dtype)
        for x, spec in zip(known, (output, *columns, output), strict=True)
    ]
    arrays = query, key, value, mask, *known
    found = _by_kernel(op, *arrays, options=options) if of_log_total is None else ()
    return found or _by_formula(op, device, *arrays, of_log_total, options=options)
