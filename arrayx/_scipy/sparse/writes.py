"""Assignment to a matrix's elements, and to its `data`."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy
from scipy import sparse

import arrayx as ax
from arrayx_grad.scipy_rules.constants import StandIn, is_differentiated, plain
from arrayx_signatures.core._native import active_levels

from .numbering import deduplicated, numbered, picked, restored
from .stand_ins import (
    LISTED,
    ListedMatrix,
    Pool,
    become,
    kind_of,
    listed,
    may_have_extra_zeros,
    method,
    on_one_device,
    stand_in_class,
)


def adopted(matrix: Any) -> Any:
    """The matrix, changed in place so that it can hold tracked values."""
    if isinstance(matrix, StandIn):
        return matrix
    if matrix.format in LISTED:
        numbers, values = numbered(matrix)
        return become(matrix, listed(numbers, Pool(values)))
    matrix.__class__ = stand_in_class(kind_of(matrix))
    matrix.data, matrix._extra_zeros = vars(matrix)["data"], False
    return matrix


class _DataWriter:
    """Takes a write to a matrix's `data`, and adopts the matrix if its values become tracked."""

    def __init__(self, matrix: Any) -> None:
        self._matrix, self._array = matrix, ax.asarray(matrix.data)
        self._extra_zeros = _extra_zeros_of(matrix)

    @property
    def data(self) -> Any:
        return self

    @data.setter
    def data(self, new: Any) -> None:
        array = self._array if new is self else new
        if numpy.shape(array) == self._array.shape:
            self._check(..., array)
        if is_differentiated(array):
            adopted(self._matrix).data = array
        elif new is not self:
            self._matrix.data = array

    def __getitem__(self, key: Any) -> Any:
        return self._array[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._array[key] = value
        self._check(key, self._array)
        if is_differentiated(self._array):
            adopted(self._matrix).data = self._array

    def _check(self, key: Any, array: Any) -> None:
        """SciPy's matrix has no entry at an extra zero, so the write could not have changed it."""
        is_extra = self._extra_zeros is not False and self._extra_zeros[plain(key)]
        if numpy.any(is_extra) and numpy.any(is_extra & (plain(ax.asarray(array)[key]) != 0)):
            raise TypeError(
                "this write to a sparse matrix's data changes zeros that SciPy would not store, "
                "and that are stored here for their derivatives; leave them zero, or build the "
                "matrix from its values and indices"
            )

    def _update(self, name: str, other: Any) -> Any:
        getattr(operator, name)(self._array, other)
        return self


for _name in "add sub mul truediv floordiv mod pow and or xor".split():
    setattr(_DataWriter, f"__i{_name}__", functools.partialmethod(_DataWriter._update, f"i{_name}"))


def _extra_zeros_of(matrix: Any) -> Any:
    """The zeros that it has before its first write are taken to be extra, unless none can be."""
    if matrix.format in ("dia", "bsr") or not may_have_extra_zeros(matrix):
        return False
    if numpy.shape(matrix._extra_zeros) != matrix.data.shape:
        matrix._extra_zeros = plain(matrix.data) == 0
    return matrix._extra_zeros


def data_writer(matrix: Any) -> Any:
    """What rewritten code writes to, in place of the matrix."""
    data = getattr(matrix, "data", None)
    is_numeric = (
        sparse.issparse(matrix)
        and isinstance(data, numpy.ndarray | ax.ndarray)
        and data.dtype != object
    )
    return _DataWriter(matrix) if is_numeric and active_levels() else matrix


def _write(matrix: Any, write: Callable[[Any, Any], None], value: Any) -> None:
    """`write(matrix, value)`, if that only puts the value's elements in their places."""
    if sparse.issparse(value):
        value = deduplicated(value)
    if isinstance(adopted(matrix), ListedMatrix):
        new_numbers, new = numbered(value, matrix._pool.size + 1)
        matrix._pool.append(new)
        write(matrix._numbers, new_numbers)
        return
    numbers, old = numbered(deduplicated(matrix))
    new_numbers, new = numbered(value, old.size + 1)
    before = numbers.copy()
    write(numbers, new_numbers)
    if not _has_pattern_of(numbers, before) or old.size != matrix.data.size:
        values = ax.concatenate(on_one_device(old.ravel(), new.ravel().astype(old.dtype)))
        become(matrix, restored(numbers, values))
    else:  # a loop of such writes must not record all the values each time
        changed = numpy.nonzero(numbers.data != before.data)
        matrix.data[changed] = picked(new, numpy.maximum(numbers.data[changed] - old.size, 0))


def _has_pattern_of(matrix: Any, other: Any) -> bool:
    names = [name for name in ("indices", "indptr", "coords", "offsets") if hasattr(other, name)]
    are_equal = (numpy.array_equal(getattr(matrix, name), getattr(other, name)) for name in names)
    return matrix.data.shape == other.data.shape and all(are_equal)


@method("__setitem__", "csr_array csc_array lil_array dok_array")
def set_items(self: Any, key: Any, value: Any) -> None:
    key = plain(key)
    _write(self, lambda numbers, new: operator.setitem(numbers, key, new), value)


@method("setdiag", "csr_array")
def _set_diagonal(self: Any, values: Any, k: int = 0) -> None:
    _write(self, lambda numbers, new: numbers.setdiag(new, k), values)
