"""Converting and checking arguments. `op` is the name of the row, for the message."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy

from ....core._native import is_arrayx
from ....core.devices import CPU
from ....core.rows import ax
from ..._checks import check_shape, range_in_words
from ...helpers import as_factor, cast, constant, inexact, is_tracked, operand


def floating(op: str, name: str, value: Any) -> Any:
    """Real numbers as a floating array."""
    x = inexact(value)
    if x.dtype.kind not in "fV":
        raise TypeError(f"{op}: {name} must hold real numbers, not {x.dtype}")
    return x


def matching(value: Any, model: Any) -> Any:
    """`value` in the dtype of `model`, so that a table or a weight does not widen the result."""
    if is_arrayx(value):
        return cast(value, model.dtype)
    return ax.asarray(value, model.dtype, device=model.device)


def factor_for(weight: Any, x: Any) -> Any:
    """Like `matching`, for a product with `x`, which widens half precision as it goes."""
    return as_factor(weight, x.dtype) if is_arrayx(weight) else matching(weight, x)


def scale_array(op: str, scale: Any) -> Any:
    """A quantisation scale as a floating array. A Python number means float32."""
    if type(scale) in (int, float):
        return ax.asarray(scale, numpy.float32)
    return floating(op, "scale", scale)


def _check_integers(op: str, name: str, array: Any, low: int, high: int | None) -> None:
    if not array.size:
        return
    if array.dtype.kind not in "iu":
        raise TypeError(f"{op}: {name} must hold integers, not {array.dtype}")
    if (array < low).any() if high is None else ((array < low) | (array > high)).any():
        raise ValueError(
            f"{op}: {name} must be {range_in_words(low, high)}, but its values run from "
            f"{array.min()} to {array.max()}"
        )


def indices(op: str, name: str, value: Any, low: int, high: int) -> Any:
    """Integers that stay on their device. Both bounds are allowed."""
    array = operand(value)
    _check_integers(op, name, array, low, high)
    return cast(array, numpy.dtype(numpy.intp))


def host_integers(op: str, name: str, value: Any, low: int = 0, high: int | None = None) -> Any:
    """Integers that decide the shape of the work, as a NumPy array."""
    array = numpy.asarray(constant(value))
    _check_integers(op, name, array, low, high)
    return array.astype(numpy.intp)


def stretches(op: str, name: str, sizes: Any, total: int, count: int | str) -> list[slice]:
    """The consecutive parts of an axis of length `total` that have these sizes."""
    sizes = host_integers(op, name, sizes)
    check_shape(op, name, sizes, count)
    if not sizes.size or sizes.sum() != total:
        raise ValueError(f"{op}: {name} must add up to {total}, not be {sizes.tolist()}")
    ends = sizes.cumsum().tolist()
    return list(map(slice, [0, *ends], ends))


def writable(op: str, name: str, target: Any, value: Any = None) -> Any:
    """An array that shares the caller's memory, and that `value` can be written to."""
    if not is_arrayx(target):
        if not isinstance(target, numpy.ndarray):
            raise TypeError(f"{op}: {name} must be an array, not a {type(target).__name__}")
        if is_tracked(value):
            raise TypeError(
                f"{op}: {name} is a plain NumPy array, which would drop the derivative or batch "
                "written to it; make it with arrayx"
            )
        target = ax.asarray(target, device=CPU)
    if not target.flags.writeable:
        raise ValueError(f"{op}: {name} is read-only")
    return target


def joined(parts: Sequence[Any], axis: int = 0) -> Any:
    return parts[0] if len(parts) == 1 else ax.concatenate(parts, axis)
