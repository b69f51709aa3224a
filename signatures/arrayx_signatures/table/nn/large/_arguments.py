"""Converting and checking arguments. `op` is the name of the row, for the message."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy

from ....core._native import is_arrayx
from ....core.devices import CPU
from ....core.rows import ax
from ..._common import cast, constant, inexact, is_tracked, operand


def widened(value: Any) -> Any:
    """A floating array of at least 32 bits, to compute in."""
    x = inexact(value)
    if x.dtype.kind == "c":
        raise TypeError(f"the large-model operators need real numbers, not {x.dtype}")
    return cast(x, numpy.dtype(numpy.float32)) if x.dtype.itemsize < 4 else x


def matching(value: Any, model: Any) -> Any:
    """`value` in the dtype of `model`, so that a table or a weight does not widen the result."""
    if is_arrayx(value):
        return cast(value, model.dtype)
    return ax.asarray(value, model.dtype, device=model.device)


def scale_array(scale: Any) -> Any:
    """A quantisation scale as a floating array. A Python number means float32."""
    return ax.asarray(scale, numpy.float32) if type(scale) in (int, float) else inexact(scale)


def check_shape(op: str, name: str, array: Any, *wanted: int | str) -> None:
    """In `wanted`, a word stands for any length, and a leading "..." for any number of axes."""
    shape = numpy.shape(array)
    is_open = wanted[:1] == ("...",)
    fixed = wanted[is_open:]
    if (len(shape) < len(fixed) if is_open else len(shape) != len(fixed)) or any(
        not isinstance(want, str) and want != got
        for want, got in zip(fixed[::-1], shape[::-1], strict=False)
    ):
        shown = ", ".join(map(str, wanted)) + "," * (len(wanted) == 1)
        raise ValueError(f"nn.{op}: {name} must have shape ({shown}), not {shape}")


def check_broadcasts(op: str, name: str, array: Any, target: Sequence[int]) -> None:
    shape = numpy.shape(array)
    if len(shape) > len(target) or any(
        got not in (1, want) for got, want in zip(shape[::-1], target[::-1], strict=False)
    ):
        raise ValueError(f"nn.{op}: {name} of shape {shape} does not broadcast to {tuple(target)}")


def check_choice(op: str, name: str, choice: object, choices: Collection[str]) -> None:
    if choice not in choices:
        raise ValueError(f"nn.{op}: {name} must be one of {list(choices)}, not {choice!r}")


def check_count(op: str, name: str, count: Any, low: int, high: int | None = None) -> None:
    if not isinstance(count, int | numpy.integer):
        raise TypeError(f"nn.{op}: {name} must be an integer, not {count!r}")
    if count < low or (high is not None and count > high):
        raise ValueError(f"nn.{op}: {name} must be {_span(low, high)}, not {count}")


def _span(low: int, high: int | None) -> str:
    return f"at least {low}" if high is None else f"from {low} to {high}"


def _check_integers(op: str, name: str, array: Any, low: int, high: int | None) -> None:
    if not array.size:
        return
    if array.dtype.kind not in "iu":
        raise TypeError(f"nn.{op}: {name} must hold integers, not {array.dtype}")
    if (array < low).any() if high is None else ((array < low) | (array > high)).any():
        raise ValueError(
            f"nn.{op}: {name} must be {_span(low, high)}, but its values run from "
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
        raise ValueError(f"nn.{op}: {name} must add up to {total}, not be {sizes.tolist()}")
    ends = sizes.cumsum().tolist()
    return list(map(slice, [0, *ends], ends))


def writable(op: str, name: str, target: Any, value: Any = None) -> Any:
    """An array that shares the caller's memory, and that `value` can be written to."""
    if not is_arrayx(target):
        if not isinstance(target, numpy.ndarray):
            raise TypeError(f"nn.{op}: {name} must be an array, not a {type(target).__name__}")
        if is_tracked(value):
            raise TypeError(
                f"nn.{op}: {name} is a plain NumPy array, which would drop the derivative or batch "
                "written to it; make it with arrayx"
            )
        target = ax.asarray(target, device=CPU)
    if not target.flags.writeable:
        raise ValueError(f"nn.{op}: {name} is read-only")
    return target


def joined(parts: Sequence[Any], axis: int = 0) -> Any:
    return parts[0] if len(parts) == 1 else ax.concatenate(parts, axis)
