"""Running a formula as generated kernels, with or without `jit`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._native import arrays_in, hooks, placement_of


def generates_kernels(array: Any) -> bool:
    """Whether the array is on a device whose backend has `compile`."""
    placement = placement_of(array)
    return placement is not None and bool(placement.backend.task_elements)


def fused(formula: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """`formula(*args, **kwargs)`, in as few launches as the device of `args` can generate.

    The formula must not write to its arguments. Inside a planner its launches become part of the
    call's plan, so it is traced only once. On any other device, and on the CPU, it is just called.
    """
    if any(map(generates_kernels, arrays_in(args))):
        return hooks.fuse(formula, args, kwargs)
    return formula(*args, **kwargs)
