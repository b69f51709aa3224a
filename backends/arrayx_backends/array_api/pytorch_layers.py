"""PyTorch's functions for whole layers.

Their pullbacks are left to the formulas, since PyTorch's give NaN for a zero cotangent against an
infinite slope.
"""

from __future__ import annotations

import functools
from typing import Any

from arrayx_signatures.core.backend import Kernel

from .backend import DType

DTYPES = ("float16", "bfloat16", "float32", "float64")


def _activation(torch: Any, x: Any, *, out: Any, kind: str, constants: tuple[float, ...]) -> Any:
    if kind == "silu":
        torch.ops.aten.silu.out(x, out=out)
    elif kind == "sigmoid":
        torch.sigmoid(x, out=out)
    elif kind == "tanh_gelu":
        torch.ops.aten.gelu.out(x, approximate="tanh", out=out)
    else:
        return NotImplemented
    return None


def _softmax(torch: Any, x: Any, *, out: Any, axis: int) -> None:
    torch.softmax(x, axis, out=out)


def _log_softmax(torch: Any, x: Any, *, out: Any, axis: int) -> None:
    torch.log_softmax(x, axis, out=out)


def _rms_norm(torch: Any, x: Any, weight: Any, *, out: Any, eps: float) -> None:
    out.copy_(torch.rms_norm(x.to(weight.dtype), weight.shape, weight, eps))


def _dense(torch: Any, x: Any, weight: Any, bias: Any, *, out: Any) -> None:
    torch.addmm(bias, x, weight.T, out=out)


def _rotation(torch: Any, x: Any, cos: Any, sin: Any, *, out: Any, interleaved: bool) -> Any:
    if interleaved:
        return NotImplemented
    if x.itemsize == 2:
        x = x.float()  # which widens the rest, so that the result is rounded once
    first, second = x.chunk(2, -1)
    torch.addcmul(x * cos, torch.cat((-second, first), -1), sin, out=out)
    return None


_KERNELS: dict[str, Kernel] = {
    "nn.activation": _activation,
    "nn.softmax": _softmax,
    "nn.log_softmax": _log_softmax,
    "nn.rms_norm": _rms_norm,
    "nn.dense": _dense,
    "nn.rotation": _rotation,
}


def layer_kernel(torch: Any, name: str, dtype: DType) -> Kernel | None:
    is_covered = name in _KERNELS and dtype.name in DTYPES
    return functools.partial(_KERNELS[name], torch) if is_covered else None
