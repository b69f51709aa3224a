"""Running rows with a backend's kernels.

A planner settles dtypes, shapes, views and errors, so that kernels see only buffers and every
device gives NumPy's answers. It tries the kernel for the dtype, then one for a dtype that loses
nothing, then a formula in other rows. Failing those, the whole call goes through the host.
"""

from __future__ import annotations

import contextvars
from typing import Any

from .. import fallback
from .._native import Op, eagerly, ndarray, settle, ufunc
from ..nested import arrays_in
from ..rows import Kind
from . import (  # noqa: F401 - they add planners
    axes,
    composites,
    elementwise,
    indexed,
    layers,
    matrices,
    routines,
    windows,
)
from .planners import NeedsHost, planner_for

__all__ = ["run", "run_into", "try_planner"]

_in_planner = contextvars.ContextVar("in_planner", default=False)


def run(op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run a row that has no body."""
    try:
        return _plan(op, device, args, kwargs)
    except NeedsHost as need:
        if _in_planner.get() and op.row.kind is not Kind.HOST and not need.is_rare:
            raise  # one trip to the host for the outer row is better than several for its parts
        is_rare = need.is_rare
    return eagerly(fallback.run, op, device, args, kwargs, quietly=is_rare)


def try_planner(
    op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The result, or NotImplemented if the device cannot compute it in one piece."""
    try:
        return _plan(op, device, args, kwargs)
    except NeedsHost:
        return NotImplemented


def run_into(op: ufunc, inputs: tuple[Any, ...], target: ndarray) -> bool:
    """Compute straight into `target` if one kernel can, and say whether it did."""
    for array in arrays_in(inputs):
        settle(array)
    return eagerly(elementwise.run_into, op, inputs, target)


def _plan(op: Op[..., Any], device: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    for array in arrays_in((*args, *kwargs.values())):
        settle(array)
    planner = planner_for(op, args, kwargs)
    token = _in_planner.set(True)
    try:
        return eagerly(planner, op, device, *args, **kwargs)
    finally:
        _in_planner.reset(token)
