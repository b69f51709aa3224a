"""Steps that operators of many families share."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy
from numpy.exceptions import AxisError

from ...core.rows import ax
from .. import _checks
from ..helpers import cast
from ._dtypes import category

# `operator` puts the name in front of each message.
check_shape = functools.partial(_checks.check_shape, "")
check_broadcasts = functools.partial(_checks.check_broadcasts, "")
check_count = functools.partial(_checks.check_count, "")
common_shape = functools.partial(_checks.common_shape, "")


RESERVED = "MindSpore only reserves it"


def check_shapes(shape: Sequence[int], /, **arrays: Any) -> None:
    """Each that is not None must have this shape."""
    for name, array in arrays.items():
        if array is not None:
            check_shape(name, array, *shape)


def with_shape(name: str, x: Any, *shape: int) -> Any:
    """An array of which only the number of elements matters."""
    if x.size != numpy.prod(shape):
        raise ValueError(f"{name} of shape {x.shape} must have the elements of a shape {shape}")
    return x.reshape(shape)


def checked_indices(name: str, indices: Any, stop: int | None = None) -> Any:
    """`indices` as `intp`, once they are known to be from 0 up to, but not including, `stop`."""
    wide = cast(indices, numpy.intp)
    if (wide < 0).any() if stop is None else ((wide < 0) | (wide >= stop)).any():
        bounds = "at least 0" if stop is None else f"from 0 to {stop - 1}"
        raise IndexError(f"{name} must be {bounds}, but runs from {wide.min()} to {wide.max()}")
    return wide


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Put an argument's name on the errors of the rows that check it."""
    kinds = numpy.linalg.LinAlgError, IndexError, ValueError
    try:
        yield
    except kinds as error:
        kind = next(kind for kind in kinds if isinstance(error, kind))
        raise kind(f"{name} is not suitable: {error}") from None


def axis_in(name: str, axis: int, rank: int) -> int:
    """The axis, counted from the front. A 0-d array counts as having one."""
    count = max(rank, 1)
    if not -count <= axis < count:
        raise AxisError(f"{name} must be from {-count} to {count - 1}, not {axis}")
    return axis % count


def distinct_axes(name: str, axes: Any, rank: int) -> tuple[int, ...]:
    places = tuple(axis_in(name, axis, rank) for axis in axes)
    if len(set(places)) < len(places):
        raise ValueError(f"{name} must not name an axis twice, but is {axes}")
    return places


def permuted(x: Any, name: str, axes: tuple[int, ...]) -> Any:
    order = [axis_in(f"each of {name}", axis, x.ndim) for axis in axes]
    if sorted(order) != list(range(x.ndim)):
        raise ValueError(f"{name} must name each of {x.ndim} axes once, not be {axes}")
    return ax.transpose(x, order)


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


def zeros(like: Any, *shape: int, dtype: Any = None) -> Any:
    """Zeros on the device of `like`, and by default with its dtype."""
    return ax.zeros(shape, dtype or like.dtype, device=like.device)


def mask_bits(name: str, mask: Any) -> Any:
    """A vector of truth values from the bits of a dropout mask, of which the lowest come first."""
    if mask.dtype != numpy.uint8:
        raise TypeError(f"{name} must hold uint8, not {mask.dtype}")
    return (mask.reshape(-1, 1) & 1 << numpy.arange(8, dtype=numpy.uint8)).reshape(-1) != 0
