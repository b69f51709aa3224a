"""A sparse matrix times a dense array, by SciPy's own product in both directions."""

from __future__ import annotations

import copy
import functools
import weakref
from typing import Any

import numpy

from arrayx_signatures.core._native import innermost_level
from arrayx_signatures.core.rows import ax
from arrayx_signatures.table.helpers import conjugated

from ..custom import custom_vjp

_COLUMNS_AT_ONCE = 16  # each takes as much memory as the matrix's values


class Snapshot:
    """A matrix of SciPy's that no one will change before the backward pass."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    @functools.cached_property
    def transposed(self) -> Snapshot:
        return Snapshot(self.matrix.T)

    @functools.cached_property
    def entries(self) -> Any:
        return self.matrix.tocoo(copy=False)


_snapshots: weakref.WeakValueDictionary[Any, Snapshot] = weakref.WeakValueDictionary()


def snapshot_of(matrix: Any) -> Snapshot:
    """Equal matrices share one, so that a loop of products does not keep a copy for each step."""
    arrays = _arrays_of(matrix)
    samples = [(each.dtype, each.ravel()[:: each.size // 16 + 1].tobytes()) for each in arrays]
    key = type(matrix), matrix.shape, *samples
    found = _snapshots.get(key)
    if found is None or not all(map(numpy.array_equal, arrays, _arrays_of(found.matrix))):
        found = _snapshots[key] = Snapshot(copy.deepcopy(matrix))
    return found


def _arrays_of(matrix: Any) -> list[Any]:
    names = ("data", "indices", "indptr", "offsets")
    held = [getattr(matrix, name) for name in names if hasattr(matrix, name)]
    return [*held, *getattr(matrix, "coords", ())]


def product(matrix: Any, values: Any, x: Any) -> Any:
    """`matrix @ x`. A COO, CSR or CSC matrix of truth values may be given `values` instead."""
    dtype = numpy.result_type((matrix if values is None else values).dtype, x.dtype)
    if values is not None:
        values = values.astype(dtype, copy=False)
        if _suits_scipy(constants := ax.snapshot(values)):
            matrix = _with_values(matrix, constants)
    return _product(snapshot_of(matrix), values, x.astype(dtype, copy=False))


def _suits_scipy(array: Any) -> bool:
    """It can take neither a batch nor a device's array."""
    return innermost_level([array]) is None and str(array.device) == "cpu"


def _with_values(matrix: Any, values: Any) -> Any:
    matrix = copy.copy(matrix)
    matrix.data = numpy.asarray(values)
    return matrix


@functools.partial(custom_vjp, nondiff_argnums=(0,))
def _product(snapshot: Snapshot, values: Any, x: Any) -> Any:
    if _suits_scipy(x) and (values is None or _suits_scipy(values)):
        matrix = snapshot.matrix if values is None else _with_values(snapshot.matrix, values)
        # A COO matrix with one row gives a scalar.
        return (matrix @ numpy.asarray(x)).reshape(matrix.shape[0], *x.shape[1:])
    entries = snapshot.entries
    terms = (ax.asarray(x)[entries.col].T * (entries.data if values is None else values)).T
    result = ax.zeros((entries.shape[0], *x.shape[1:]), x.dtype, device=terms.device)
    ax.add.at(result, entries.row, terms)
    return result


def _forward(snapshot: Snapshot, values: Any, x: Any) -> tuple[Any, Any]:
    # The snapshot has the values, which is enough unless an outer transform follows them.
    kept = None if values is None or _suits_scipy(values) else values
    return _product(snapshot, values, x), (kept, None if values is None else x)


def _backward(snapshot: Snapshot, saved: Any, g: Any) -> tuple[Any, Any]:
    values, x = saved
    to_x = conjugated(_product(snapshot.transposed, values, conjugated(g)))
    if x is None:
        return None, to_x
    g, x, entries = ax.asarray(g), conjugated(ax.asarray(x)), snapshot.entries
    if x.ndim == 1:
        return g[entries.row] * x[entries.col], to_x
    parts = [slice(j, j + _COLUMNS_AT_ONCE) for j in range(0, x.shape[1], _COLUMNS_AT_ONCE)]
    sums = ((g[:, part][entries.row] * x[:, part][entries.col]).sum(1) for part in parts)
    return sum(sums, ax.zeros(entries.nnz, g.dtype, device=g.device)), to_x


_product.defvjp(_forward, _backward)
