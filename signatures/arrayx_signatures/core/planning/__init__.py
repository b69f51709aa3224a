"""Running rows with a backend's kernels: the router's third step, for a call with no cached plan.

A planner works out dtypes, shapes, views and errors, so that kernels see only buffers and every
device gives NumPy's answers. It tries the kernel for the dtype, then one for a dtype that loses
nothing, then a decomposition. Failing those, the whole call goes through the host.
"""

from __future__ import annotations

import contextvars
from typing import Any

from .. import fallback, options
from .._native import Op, announce_writes, arrays_in, before_read, eagerly, ndarray, ufunc
from ..devices import common_device, default_device
from ..nested import Arguments, Keywords
from ..rows import Family, Kind
from . import (  # noqa: F401 - they add planners
    attention,
    axes,
    composites,
    elementwise,
    indexed,
    labels,
    layers,
    matrices,
    norms,
    products,
    routines,
    windows,
)
from .observer import Observer
from .planners import NeedsHost, planner_for

__all__ = ["Observer", "run", "try_planner"]

_in_planner = contextvars.ContextVar("in_planner", default=False)


def run(op: Op[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """Run a call that has an operand on a device, and none that is tracked."""
    if op.row.kind is Kind.COMPOSITE:
        return options.run_body(op, args, kwargs, None if op.forces_body else try_planner)
    device = common_device(op, args, kwargs)
    if type(op) is ufunc and (target := _written_directly(op, args, kwargs)) is not None:
        return target
    if (result := options.simplify(op, args, kwargs)) is not NotImplemented:
        return result
    if op.row.kind is Kind.PRIMITIVE:
        return _plan_or_fall_back(op, device, args, kwargs)
    announce_writes(op, args, kwargs)
    with default_device(device):
        return _plan_or_fall_back(op, device, args, kwargs)


def try_planner(op: Op[..., Any], device: str, args: Arguments, kwargs: Keywords) -> Any:
    """The result, or NotImplemented if the device cannot compute it in one piece."""
    try:
        return _plan(op, device, args, kwargs)
    except NeedsHost:
        return NotImplemented


def _plan_or_fall_back(op: Op[..., Any], device: str, args: Arguments, kwargs: Keywords) -> Any:
    try:
        return _plan(op, device, args, kwargs)
    except NeedsHost as need:
        if _in_planner.get() and op.row.kind is not Kind.HOST and not need.is_rare:
            raise  # one trip to the host for the outer row is better than several for its parts
        is_rare = need.is_rare
    return eagerly(fallback.run, op, device, args, kwargs, quietly=is_rare)


def _plan(op: Op[..., Any], device: str, args: Arguments, kwargs: Keywords) -> Any:
    planner = planner_for(op, device, args, kwargs)
    for array in arrays_in((*args, *kwargs.values())):
        before_read(array)
    token = _in_planner.set(True)
    try:
        return eagerly(planner, op, device, *args, **kwargs)
    finally:
        _in_planner.reset(token)


def _written_directly(op: ufunc, args: Arguments, kwargs: Keywords) -> ndarray | None:
    """The call's `out`, if one kernel could write it with no temporary."""
    out = kwargs.get("out")
    target = out[0] if type(out) is tuple and len(out) == 1 else out
    if len(kwargs) != 1 or type(target) is not ndarray or not options.is_bare_call(op, args, {}):
        return None
    announce_writes(op, args, kwargs)
    for array in arrays_in(args):
        before_read(array)
    if op.row.family is Family.CONTRACTION:
        return target if eagerly(products.run_into, args, target) else None
    return target if eagerly(elementwise.run_into, op, args, target) else None
