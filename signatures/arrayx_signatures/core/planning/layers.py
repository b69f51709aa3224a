"""Planners for the neural-network layers that a backend may have one kernel for."""

from __future__ import annotations

from typing import Any

from .._native import Op, is_arrayx, ndarray
from ..devices import default_device
from ..placement import allocate
from ..rows import ax
from .launch import launch, require
from .planners import by_decomposition, plans, required_kernel


@plans("nn.activation", "nn.rectified", "nn.normalization", "nn.softmax_along", "nn.dense")
def _by_formula(op: Op[..., Any], device: str, *operands: Any, **parameters: Any) -> Any:
    with default_device(device):
        arrays = [None if x is None else ax.asarray(x) for x in operands]
        return by_decomposition(op.row.name, operands[0].dtype, *arrays, **parameters)


def _by_kernel(op: Op[..., Any], x: ndarray, *others: Any, **parameters: Any) -> ndarray:
    require(all(map(is_arrayx, (x, *others))) and x.size > 0 and x.ndim > 0)
    out = allocate(x.device, x.shape, x.dtype)
    require(launch(required_kernel(op), x.dtype, [x, *others], [out], **parameters))
    return out


@plans("nn.probabilities", kernel="nn.softmax")
@plans("nn.log_probabilities", kernel="nn.log_softmax")
def _softmax(op: Op[..., Any], device: str, x: ndarray, axis: int | None) -> ndarray:
    return _by_kernel(op, x, axis=axis)


@plans("nn.normalized", kernel="nn.layer_norm")
def _layer_norm(
    op: Op[..., Any], device: str, x: ndarray, axes: Any, weight: Any, bias: Any, eps: float
) -> ndarray:
    return _by_kernel(op, x, weight, bias, eps=eps)
