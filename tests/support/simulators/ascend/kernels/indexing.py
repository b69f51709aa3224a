"""Operators that read, write or produce indices."""

import numpy as np

from ..dtypes import BOOL, I32, I64, convert, promote, widen
from ..status import VECTOR_CORE_FAULT, Refusal, Violation, require
from .rules import broadcast_shapes, expect, expect_dtype, kernel, normalise_axis

WHOLE_AXIS = slice(None)


def _in_range(indices, length, may_be_negative=True):
    lowest = -length if may_be_negative else 0
    if indices.size and not lowest <= int(indices.min()) <= int(indices.max()) < length:
        raise Refusal(f"an index is out of range for length {length}", VECTOR_CORE_FAULT)
    return indices


def _check_indices(x, indices):
    """Returns whether any is a mask, which leaves the selection's shape unknown for now."""
    require(any(each.size for each in indices) or not x.size, "there is no index tensor")
    axis = 0
    for each in indices:
        is_mask = each.dtype == BOOL and each.size
        if is_mask:
            expect(each, x.shape[axis : axis + each.ndim])
        axis += each.ndim if is_mask else 1
    require(axis <= x.ndim, f"too many indices for rank {x.ndim}")
    return any(each.dtype == BOOL and each.size for each in indices)


def _as_key(indices):
    """An empty tensor stands for a whole axis, and not for an empty selection."""
    key = []
    for each in indices:
        if not each.size:
            key.append(WHOLE_AXIS)
        else:
            key.extend(each.nonzero() if each.dtype == BOOL else [each])
    return tuple(key)


def _selection_shape(x, key):
    indexed = [axis for axis, each in enumerate(key) if each is not WHOLE_AXIS]
    others = [n for axis, n in enumerate(x.shape) if axis not in indexed]
    position = indexed[0] if indexed[-1] - indexed[0] < len(indexed) else 0
    picked = broadcast_shapes(*[key[axis].shape for axis in indexed])
    return (*others[:position], *picked, *others[position:])


def _checked_key(x, indices):
    key = _as_key(indices)
    for each, length in zip(key, x.shape, strict=False):
        if each is not WHOLE_AXIS:
            _in_range(each, length)
    _selection_shape(x, key)
    return key


@kernel("Index")
def index(x, indices, out):
    expect_dtype(out, x.dtype)
    if out.size and not _check_indices(x, indices):
        require(x.size, "an empty tensor has nothing to select")
        expect(out, _selection_shape(x, _as_key(indices)))
    return lambda: x[_checked_key(x, indices)]


@kernel("IndexPutImpl")
def index_put(target, indices, values, accumulate, unsafe):
    expect_dtype(values, target.dtype)
    require(all(each.size <= 60_000_000 for each in indices), "there are too many indices")
    if not (target.size and values.size):
        return lambda: None

    def check_values(key):
        shape = _selection_shape(target, key)
        require(broadcast_shapes(shape, values.shape) == shape, f"values do not fit {shape}")
        return shape

    if not _check_indices(target, indices):
        check_values(_as_key(indices))

    def compute():
        key = _checked_key(target, indices)
        updates = np.broadcast_to(values, check_values(key)).ravel()
        positions = np.arange(target.size).reshape(target.shape)[key].ravel()
        result = (widen(target) if accumulate else target).flatten()
        if accumulate:
            np.add.at(result, positions, widen(updates))
        else:
            # Any of the repeats may win. Choosing the first shows a caller who expects the last.
            positions, first = np.unique(positions, return_index=True)
            result[positions] = updates[first]
        return result.reshape(target.shape)

    return compute


@kernel("IndexSelect")
def index_select(x, dim, indices, out):
    require(indices.ndim <= 1, "the index must have rank 0 or 1")
    axis = normalise_axis(dim, x)
    if not x.ndim:
        expect(indices, (1,))
    shape = [indices.size if each == axis else n for each, n in enumerate(x.shape)]
    expect(out, shape, x.dtype)
    x = np.atleast_1d(x)
    return lambda: x.take(_in_range(indices, x.shape[axis], False), axis).reshape(shape)


@kernel("Gather")
def gather(x, dim, indices, out):
    expect(out, indices.shape, x.dtype)
    require(indices.ndim == x.ndim, "self and index differ in rank")
    axis = normalise_axis(dim, x)
    x, indices = np.atleast_1d(x, indices)
    require(x.shape[axis] or not indices.size, "the gathered axis is empty")
    # Along the other axes the index picks a corner of the input; it does not broadcast.
    corner = x[tuple(slice(None if each == axis else n) for each, n in enumerate(indices.shape))]
    expect(corner, (*indices.shape[:axis], x.shape[axis], *indices.shape[axis + 1 :]))

    def compute():
        picked = np.take_along_axis(corner, _in_range(indices, x.shape[axis]), axis)
        return picked.reshape(out.shape)

    return compute


@kernel("Nonzero", sets_output_length=True)
def nonzero(x, out):
    if out.shape[0] < x.size or out.shape[1] != x.ndim:
        raise Violation(f"the output needs room for shape {(x.size, x.ndim)}, not {out.shape}")
    return lambda: np.argwhere(widen(x))


@kernel("SearchSorted")
def search_sorted(sequence, x, gives_int32, right, sorter, out):
    expect(out, x.shape, I32 if gives_int32 else I64)
    require(sequence.ndim, "the sequence needs an axis")
    batch = sequence.shape[:-1]
    require(not batch or x.shape[:-1] == batch, "the leading axes differ")
    if sorter is not None:
        expect(sorter, sequence.shape)
    dtype = promote(sequence.dtype, x.dtype)

    def compute():
        rows = convert(sequence, dtype)
        if sorter is not None:
            rows = np.take_along_axis(rows, _in_range(sorter, rows.shape[-1], False), -1)
        found = np.empty(x.shape, I64)
        for row in np.ndindex(batch):
            wanted = convert(x[(*row, ...)], dtype)
            found[row] = np.searchsorted(rows[row], wanted, "right" if right else "left")
        return found

    return compute
