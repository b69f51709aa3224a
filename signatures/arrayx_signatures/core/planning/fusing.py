"""Running a formula as generated kernels, with or without `jit`."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any

from .._native import arrays_in, hooks, placement_of

LONG_REDUCTION = 1 << 12
_is_fusing = contextvars.ContextVar("is_fusing", default=False)


def generates_kernels(array: Any) -> bool:
    """Whether the array is on a device whose backend has `compile`."""
    placement = placement_of(array)
    return placement is not None and bool(placement.backend.task_elements)


def can_generate(array: Any) -> bool:
    """Whether a planner may hand its own op to `fused`, which it may not from inside that."""
    return array.dtype.kind != "c" and generates_kernels(array) and not _is_fusing.get()


def is_long_reduction(array: Any) -> bool:
    """Whether reducing it is for a generated kernel. A library's may use only a few blocks."""
    return array.size > LONG_REDUCTION and can_generate(array)


def fused(formula: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`formula(*args, **kwargs)`, in as few launches as the device of `args` can generate.

    The formula must not write to its arguments. Inside a planner its launches become part of the
    call's plan, so it is traced only once. On any other device, and on the CPU, it is just called.
    """
    if not any(map(generates_kernels, arrays_in(args))):
        return formula(*args, **kwargs)
    token = _is_fusing.set(True)
    try:
        return hooks.fuse(formula, args, kwargs)
    finally:
        _is_fusing.reset(token)
