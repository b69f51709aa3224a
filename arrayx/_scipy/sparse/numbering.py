"""Running SciPy's operations on entry numbers, to learn where they put each value.

values   [a b c]     numbered   [1 2]     transposed   [1 .]     picked   [a .]
                                [. 3]                  [2 3]              [b c]

The number 0 stands for a constant zero, which SciPy may prune. Numbers must never be added, so a
matrix with duplicates is summed first.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy
from scipy import sparse

import arrayx as ax
from arrayx_signatures.core._native import is_special
from arrayx_signatures.core.interop.duck_arrays.matrices import as_array, as_matrix
from arrayx_signatures.core.refusals import refused_by

from .stand_ins import LISTED, ListedMatrix, Pool, holding, listed, on_one_device, stored_like


def numbered(part: Any, start: int = 1) -> tuple[Any, Any]:
    """A dense array or a sparse matrix with numbers in place of its values, and those values."""
    if not sparse.issparse(part):
        values = as_array(part)
        numbers = numpy.arange(start, start + values.size).reshape(values.shape)
        if not is_special(values):
            numbers[numpy.asarray(values) == 0] = 0
        return numbers[()], values
    if part.format in LISTED:
        numbers, values = numbered(part.tocsr(), start)
        return in_format_of(part, numbers), values
    numbers, values = numbered(part.data, start)
    # SciPy sorts indices in place.
    return holding(part, numbers, shares=getattr(part, "has_sorted_indices", True)), values


def picked(values: Any, numbers: Any) -> Any:
    """The values that an array of entry numbers stands for."""
    values = values if values.ndim == 1 else values.ravel()
    if numbers.all():
        return values[numbers - 1]
    if not numbers.any():
        return ax.zeros(numbers.shape, values.dtype, device=values.device)[()]
    return ax.where(numbers != 0, values[numbers - 1], 0)


def restored(result: Any, values: Any, given: Any = None) -> Any:
    """SciPy's result, with values for its numbers. It shares them if it shares the `given` ones."""
    array = values.array if type(values) is Pool else values
    if not sparse.issparse(result):
        dense = picked(array, numpy.asarray(result))
        return as_matrix(dense) if type(result) is numpy.matrix else dense
    if result.format in LISTED:
        return listed(result, values if type(values) is Pool else Pool(values.ravel()))
    numbers = result.data
    if type(values) is Pool or not _are_in_order(numbers, values):
        return holding(result, picked(array, numbers))
    data = values if values.shape == numbers.shape else values.reshape(numbers.shape)
    is_shared = given is not None and numpy.may_share_memory(numbers, given)
    return holding(result, data if is_shared else data.copy())


def _are_in_order(numbers: Any, values: Any) -> bool:
    """Whether they stand for all the values as they are, so that nothing need be gathered."""
    flat = numbers.ravel()
    return bool(flat.size == values.size and flat.all() and (flat[1:] > flat[:-1]).all())


def rearranged(operation: Callable[[Any], Any], part: Any) -> Any:
    """`operation(part)`, if that only moves, repeats and drops values."""
    if isinstance(part, ListedMatrix):
        result = operation(part._numbers)
        return part if result is part._numbers else restored(result, part._pool)
    numbers, values = numbered(part)
    result = operation(numbers)
    if result is numbers:
        return part
    given = numbers.data if sparse.issparse(numbers) else numbers
    return stored_like(part, restored(result, values, given))


def joined(operation: Callable[[list[Any]], Any], parts: Sequence[Any], dtype: Any) -> Any:
    """Like `rearranged`, for a list of parts, some of which may be None."""
    numbers, values, start = [], [], 1
    for part in parts:
        if part is not None:
            part, held = numbered(deduplicated(part), start)
            values.append(held.ravel())
            start += held.size
        numbers.append(part)
    return restored(operation(numbers), ax.asarray(ax.concatenate(on_one_device(*values)), dtype))


def pattern_of(matrix: Any, prunes: bool = True) -> Any:
    """SciPy's matrix of truth values. They cannot cancel, so arithmetic on them gives a pattern."""
    if matrix.format in LISTED:
        return in_format_of(matrix, pattern_of(matrix.tocsr(), prunes))
    data = matrix.data
    mask = numpy.ones(data.shape, bool) if is_special(data) or not prunes else data != 0
    return holding(matrix, mask, shares=getattr(matrix, "has_sorted_indices", True))


def _numbers_at(numbers: Any, rows: Any, columns: Any) -> Any:
    if numbers.ndim > 2:
        raise refused_by("this operation on a sparse array with more than two axes")
    if not rows.size:
        return numpy.zeros(0, int)
    numbers = numbers if numbers.ndim == 2 else numbers.reshape(1, -1)
    numbers = numbers if numbers.format == "csc" else numbers.tocsr()
    return numpy.asarray(numbers[rows, columns]).ravel()


def values_at(matrix: Any, rows: Any, columns: Any) -> Any:
    numbers, values = numbered(deduplicated(matrix.tocsr() if matrix.format in LISTED else matrix))
    numbers = _numbers_at(numbers, rows, columns)
    return values.ravel() if _are_in_order(numbers, values) else picked(values, numbers)


def scattered(shape: Any, indices: Any, values: Any) -> Any:
    """Zeros, to which each value is added at its index."""
    result = ax.zeros(shape, values.dtype, device=values.device)
    ax.add.at(result, indices, values)
    return result


def assembled(pattern: Any, rows: Any, columns: Any, values: Any) -> Any:
    """A CSR or CSC matrix in which each entry is the sum of the values that fall there."""
    slots = _numbers_at(holding(pattern, numpy.arange(pattern.nnz)), rows, columns)
    return holding(pattern, scattered(pattern.nnz, slots, values))


def summed(matrix: Any, format: str) -> Any:
    """In canonical CSR or CSC form."""
    entries = matrix.tocoo(copy=False)
    pattern = pattern_of(entries, prunes=False).asformat(format)
    pattern.sum_duplicates()
    return stored_like(
        matrix, assembled(pattern, entries.row, entries.col, ax.asarray(entries.data))
    )


def deduplicated(part: Any) -> Any:
    if not sparse.issparse(part) or getattr(part, "has_canonical_format", True):
        return part
    pattern = pattern_of(part, prunes=False).copy()
    pattern.sum_duplicates()
    return part if pattern.nnz == part.nnz else in_format_of(part, summed(part, "csr"))


def in_format_of(model: Any, matrix: Any) -> Any:
    if model.format == "bsr":
        return matrix.tobsr(model.blocksize)
    result = matrix.asformat(model.format)
    if model.format == "dok":  # whose `values` and `items` come in the order of insertion
        held = getattr(result, "_numbers", result)
        keys = filter(held._dict.__contains__, model.keys())
        held._dict = dict.fromkeys(keys) | held._dict
    return result


def filled(pattern: Any, function: Callable[[Any, Any], Any]) -> Any:
    """A matrix with this pattern, which has no duplicates, and values `function(rows, columns)`."""
    entries = pattern.tocoo(copy=False)
    values = function(entries.row, entries.col)
    if pattern.format in ("coo", "csr", "csc"):
        return holding(pattern, values)
    return in_format_of(pattern, holding(entries, values))


def mapped(function: Callable[[Any], Any], matrix: Any) -> Any:
    """With a function applied to the stored values."""
    if matrix.format in LISTED:
        return in_format_of(matrix, mapped(function, matrix.tocsr()))
    return holding(matrix, function(matrix.data), shares=False)
