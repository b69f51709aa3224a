"""PyTorch's fused attention for its CPU, the one device where it always gives the logsumexp."""

from __future__ import annotations

import functools
import math
from typing import Any

from arrayx_signatures.core.backend import Kernel

from .backend import DType
from .pytorch_layers import DTYPES

WIDEST_VECTOR = 16
FIRST_RELEASE = "2.9"
"""Earlier ones do not take keys with fewer heads."""


def _is_covered(query: Any, value: Any, causal_offset: int | None, mask: Any = None) -> bool:
    """One logsumexp cannot stand for a shift and a log_total under a mask of huge numbers."""
    is_added = mask is not None and mask.is_floating_point()
    return query.shape[3] == value.shape[3] and not causal_offset and not is_added


def _with_dense_rows(*tensors: Any) -> list[Any]:
    """PyTorch assumes them, and does not check."""
    return [x if x.stride(3) == 1 else x.new_empty(x.shape).copy_(x) for x in tensors]


def _added(torch: Any, mask: Any, query: Any) -> Any:
    if mask is None or mask.is_floating_point():
        return mask
    return torch.zeros_like(mask, dtype=query.dtype).masked_fill_(~mask, -math.inf)


def _forward(
    torch: Any,
    query: Any,
    key: Any,
    value: Any,
    mask: Any = None,
    *,
    out: Any,
    scale: float,
    causal_offset: int | None,
) -> Any:
    wants_statistics = type(out) is tuple
    if not _is_covered(query, value, causal_offset, mask if wants_statistics else None):
        return NotImplemented
    output, logsumexp = torch._scaled_dot_product_flash_attention_for_cpu(
        *_with_dense_rows(query, key, value),
        0.0,
        causal_offset == 0,
        attn_mask=_added(torch, mask, query),
        scale=scale,
    )
    # It may give zeros for a row whose scores overflow, and for a short row of NaN.
    witness = (
        logsumexp.sum()
        if key.shape[2] >= WIDEST_VECTOR
        else logsumexp.sum() + query.sum() + key.sum()
    )
    if not math.isfinite(witness):
        return NotImplemented
    if not wants_statistics:
        out.copy_(output)
        return None
    out[0].copy_(output)
    out[1].copy_(logsumexp[..., None])
    out[2].zero_()
    if mask is not None:
        out[1].masked_fill_(~mask.any(3, keepdim=True), torch.finfo(logsumexp.dtype).min)
    return None


def _pullback(torch: Any, *inputs: Any, out: Any, scale: float, causal_offset: int | None) -> Any:
    query, key, value, output, shift, log_total, g, *masks = inputs
    mask = masks[0] if masks else None
    if not _is_covered(query, value, causal_offset, mask):
        return NotImplemented
    results = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward(
        *_with_dense_rows(g, query, key, value, output),
        (shift + log_total)[..., 0].clamp_min(torch.finfo(shift.dtype).min),
        0.0,
        causal_offset == 0,
        attn_mask=_added(torch, mask, query),
        scale=scale,
    )
    for target, result in zip(out, results, strict=True):
        target.copy_(result)
    return None


_KERNELS: dict[str, Kernel] = {
    "nn.attention_output": _forward,
    "nn.attention": _forward,
    "nn.attention_pullback": _pullback,
}


def attention_kernel(torch: Any, device: str, name: str, dtype: DType) -> Kernel | None:
    if name not in _KERNELS or device != "torch:cpu" or dtype.name not in DTYPES:
        return None
    return functools.partial(_KERNELS[name], torch) if torch.__version__ >= FIRST_RELEASE else None
