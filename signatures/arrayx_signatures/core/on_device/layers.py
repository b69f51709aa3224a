"""Running neural-network layers on a device."""

from __future__ import annotations

from typing import Any

from .._native import Op, eagerly, innermost_level, ndarray, settle
from ..devices import default_device
from ..placement import allocate
from ..rows import ax
from .launch import find, launch
from .planners import NeedsHost, plans


@plans("nn.attend")
def _attend(op: Op[..., Any], device: str, *operands: Any, options: Any) -> Any:
    with default_device(device):
        return ax.nn.attend_in_bands(*operands, options=options)


def by_kernel(name: str, x: ndarray, *others: ndarray, **parameters: Any) -> ndarray | None:
    """A result like `x` from a backend's kernel for a whole layer, or None if it has none."""
    if x.size == 0 or x.ndim == 0 or find(x.device, name, x.dtype) is None:
        return None
    if innermost_level([x, *others]) is not None or any(y.device != x.device for y in others):
        return None
    for array in (x, *others):
        settle(array)
    out = allocate(x.device, x.shape, x.dtype)
    try:
        return out if eagerly(launch, name, x.dtype, [x, *others], [out], **parameters) else None
    except NeedsHost:
        return None
