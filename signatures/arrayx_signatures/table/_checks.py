"""Checks of arguments for the rows that NumPy does not have, and so cannot check.

`op` is the name of the row and `name` that of the argument, for the message. `op` is empty
if the caller adds it.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import numpy


def _from(op: str) -> str:
    return op and f"{op}: "


def _shape_of(value: Any) -> tuple[int, ...]:
    return value.shape if hasattr(value, "shape") else numpy.shape(value)


def check_shape(op: str, name: str, array: Any, *wanted: int | str) -> None:
    """In `wanted`, a word stands for any length, and a leading "..." for any number of axes."""
    shape = _shape_of(array)
    is_open = wanted[:1] == ("...",)
    fixed = wanted[is_open:]
    if (len(shape) < len(fixed) if is_open else len(shape) != len(fixed)) or any(
        not isinstance(want, str) and want != got
        for want, got in zip(fixed[::-1], shape[::-1], strict=False)
    ):
        shown = ", ".join(map(str, wanted)) + "," * (len(wanted) == 1)
        raise ValueError(f"{_from(op)}{name} must have shape ({shown}), not {shape}")


def check_broadcasts(op: str, name: str, array: Any, target: Sequence[int]) -> None:
    shape = _shape_of(array)
    if len(shape) > len(target) or any(
        got not in (1, want) for got, want in zip(shape[::-1], target[::-1], strict=False)
    ):
        raise ValueError(
            f"{_from(op)}{name} of shape {shape} does not broadcast to {tuple(target)}"
        )


def common_shape(op: str, own_axes: int = 0, /, **arrays: Any) -> tuple[int, ...]:
    """The shape that the arrays broadcast to, apart from their last `own_axes` axes."""
    shapes = {name: _shape_of(array) for name, array in arrays.items()}
    try:
        return numpy.broadcast_shapes(*[each[: len(each) - own_axes] for each in shapes.values()])
    except ValueError:
        listed = " and ".join(f"{name} of shape {shape}" for name, shape in shapes.items())
        raise ValueError(f"{_from(op)}cannot broadcast {listed}") from None


def check_choice(op: str, name: str, choice: object, choices: Collection[object]) -> None:
    if choice not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{_from(op)}{name} must be one of {listed}, not {choice!r}")


def check_count(op: str, name: str, count: Any, low: int, high: int | None = None) -> None:
    if not isinstance(count, int | numpy.integer):
        raise TypeError(f"{_from(op)}{name} must be an integer, not {count!r}")
    if count < low or (high is not None and count > high):
        raise ValueError(f"{_from(op)}{name} must be {range_in_words(low, high)}, not {count}")


def range_in_words(low: int, high: int | None) -> str:
    return f"at least {low}" if high is None else f"from {low} to {high}"
