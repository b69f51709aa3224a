"""Steps that operators of many families share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy
from numpy.exceptions import AxisError

from ...core._native import hooks
from .. import _checks
from ..helpers import cast
from ._dtypes import category

# `operator` puts the name in front of each message.
check_shape = functools.partial(_checks.check_shape, "")
check_broadcasts = functools.partial(_checks.check_broadcasts, "")
check_count = functools.partial(_checks.check_count, "")
common_shape = functools.partial(_checks.common_shape, "")


def axis_in(name: str, axis: int, rank: int) -> int:
    """The axis, counted from the front. A 0-d array counts as having one."""
    count = max(rank, 1)
    if not -count <= axis < count:
        raise AxisError(f"{name} must be from {-count} to {count - 1}, not {axis}")
    return axis % count


def require_default(name: str, value: Any, default: Any, why: str) -> None:
    """Refuse an option that cannot be honoured."""
    if value is not None if default is None else value != default:
        raise NotImplementedError(f"{name} must be {default!r}: {why}")


def overwritten(target: Any, result: Any, name: str = "input") -> Any:
    """`target`, after writing `result` to it."""
    if result.shape != target.shape:
        raise ValueError(f"{name} has shape {target.shape}, but the result has {result.shape}")
    if category(result.dtype) > category(target.dtype):
        raise TypeError(f"{name} holds {target.dtype}, so cannot take a result of {result.dtype}")
    target[...] = result
    return target


def pullback(forward: Callable[..., Any], cotangent: Any, *primals: Any, name: str) -> Any:
    """The gradient of `forward` for each primal, or for the only one. `name` is the cotangent's."""
    result, pull = hooks.transforms.vjp(forward, *primals)
    check_shape(name, cotangent, *numpy.shape(result))
    gradients = pull(cast(cotangent, result.dtype))
    return gradients if len(primals) > 1 else gradients[0]
