"""What the operators that make, pick and place elements share."""

from __future__ import annotations

from typing import Annotated, Any

import numpy

from ...core.rows import ax
from ..helpers import cast
from ._arrays import NUMBERS, Integers, Rank, Tensors, bits
from ._dtypes import as_dtype, category
from ._steps import axis_in

Key = tuple[Any, ...]

# MindSpore's stand-in for `:` among indices, which must all be tensors.
_WHOLE_AXIS = (0,) * 9


def _index(name: str, index: Any) -> Any:
    if index.dtype == numpy.uint64:  # a huge one would wrap round, and count from the end
        index = ax.minimum(index, numpy.iinfo(numpy.int64).max).astype(numpy.int64)
    # NumPy assigns in the order of an index's memory, which decides between repeated ones.
    return ax.asarray(index, order="C")


def _key(name: str, indices: tuple[Any, ...]) -> Key:
    def part(index: Any) -> Any:
        if index.shape == _WHOLE_AXIS:
            return slice(None)
        return index != 0 if index.dtype == numpy.uint8 else _index(name, bits(name, index))

    if not indices:
        raise ValueError(f"{name} must not be empty")
    return tuple(map(part, indices))


Indices = Annotated[Integers, _index]
IndexVector = Annotated[Indices, Rank(0, 1)]
IndexTuple = Annotated[Tensors, _key]


def converted(value: Any, dtype: numpy.dtype[Any]) -> Any:
    """An array or a number in another dtype. It may lose a fraction or an imaginary part."""
    if type(value) is complex or (type(value) not in NUMBERS and value.dtype.kind == "c"):
        value = value if dtype.kind in "bc" else value.real
    return as_dtype(dtype, value)


def filler(name: str, value: Any, dtype: numpy.dtype[Any]) -> Any:
    """A value to fill with. It may lose a fraction, but not an imaginary part."""
    is_complex = type(value) is complex if type(value) in NUMBERS else value.dtype.kind == "c"
    if is_complex and dtype.kind != "c":
        raise TypeError(f"{name} is complex, so cannot go into {dtype}")
    if type(value) in NUMBERS and category(dtype) == 1:
        limits = numpy.iinfo(dtype)
        # As in PyTorch, a negative number may stand for an unsigned one, as -1 does for all ones.
        if not (limits.min or -limits.max) <= value <= limits.max:
            raise OverflowError(f"{name} is {value}, which {dtype} cannot hold")
    return converted(value, dtype)


def held_by(name: str, values: Any, dtype: numpy.dtype[Any]) -> Any:
    """An array in another dtype, unless that is of a lower category."""
    if category(values.dtype) > category(dtype):
        raise TypeError(f"{name} holds {values.dtype}, so cannot go into {dtype}")
    return cast(values, dtype)


def key_along(array: Any, dim: int, index: Any, name: str = "index", of: str = "dim") -> Key:
    """The key that picks one element for each of `index`, which replaces its place along `dim`.

    `name` and `of` are what the caller calls those two. Neither array may be 0-d.
    """
    axis = axis_in(of, dim, array.ndim)
    if index.ndim != array.ndim or any(
        length > array.shape[k] for k, length in enumerate(index.shape) if k != axis
    ):
        raise ValueError(
            f"{name} of shape {index.shape} must have the rank of {array.shape}, "
            f"and be no longer on any axis but {axis}"
        )
    key = list(ax.indices(index.shape, sparse=True))
    key[axis] = index
    return tuple(key)
