"""The classes of tracked matrices. Each is a subclass of one of SciPy's, with its attributes.

An inherited method either works through those that are replaced, or is refused when it converts
the tracked values to NumPy.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from operator import index
from typing import Any

import numpy

import arrayx as ax
from arrayx_grad.scipy_rules.constants import StandIn, device_of, plain
from arrayx_grad.scipy_rules.sparse_products import snapshot_of
from arrayx_signatures.core._native import active_levels, is_special

from ..twins import F, twin

LISTED = ("lil", "dok")
"""The formats that keep their values in Python's containers, for assignment one by one."""

METHODS: dict[str, Any] = {}


def method(name: str, constants: str = "") -> Callable[[F], F]:
    """Declare a method of tracked matrices, and its twin in these of SciPy's classes.

    A class that inherits it from the same base as one of those need not be named.
    """

    def declare(function: F) -> F:
        METHODS[name] = function
        names = [f"sparse.{kind}.{name}" for kind in constants.split()]
        twin(*names)(lambda *args, **kwargs: function(*args, **kwargs))
        return function

    return declare


def on_one_device(*arrays: Any) -> list[Any]:
    """A constant matrix's values are on the host, and must follow the tracked ones."""
    device = device_of(arrays)
    return [ax.asarray(each, device=device) for each in arrays]


class Pool:
    """Values that are only ever appended to, so matrices can share them."""

    def __init__(self, values: Any) -> None:
        self.array, self.size = ax.array(values), values.size

    def append(self, values: Any) -> None:
        end = self.size + values.size
        if values.device != self.array.device:
            self.array, values = on_one_device(self.array, values)
        if end > self.array.size:
            self.array = ax.pad(self.array, (0, end))
        self.array[self.size : end] = values.ravel()
        self.size = end


class TrackedSparseMatrix(StandIn):
    """A matrix whose `data` is one of our arrays."""

    _scipy_class: type
    _extra_zeros: Any = None
    """Which stored zeros SciPy would have pruned: False for none, a mask, or None if unknown."""

    @property
    def data(self) -> Any:
        data = vars(self)["data"]
        # Once its transform has ended, it must serve SciPy's compiled code.
        return data if active_levels() or is_special(data) else numpy.asarray(data)

    @data.setter
    def data(self, data: Any) -> None:
        vars(self)["data"] = ax.asarray(data)

    def _plain(self) -> Any:
        return holding(self, plain(vars(self)["data"]), shares=False)


class ListedMatrix(StandIn):
    """A LIL or DOK matrix: one of SciPy's that holds entry numbers, and their values."""

    _numbers: Any
    _pool: Pool

    dtype = property(lambda self: self._pool.array.dtype)
    nnz = size = property(lambda self: self._numbers.nnz)

    def __getattr__(self, name: str) -> Any:
        if name in ("_shape", "maxprint", "rows"):
            return getattr(self._numbers, name)
        if name == "data" and self._numbers.format == "lil":
            return _Rows(self._numbers.data, self._pool)
        if name == "_dict":
            raise TypeError("a tracked DOK matrix lacks this method of a dictionary; index it")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def _plain(self) -> Any:
        rows = self.tocsr()
        return plain(rows).asformat(self._numbers.format)


class _Rows:
    """The `data` of a LIL matrix. A row can be read or replaced, but not changed in place."""

    def __init__(self, numbers: Any, pool: Pool) -> None:
        self._numbers, self._pool = numbers, pool

    def __getitem__(self, row: int) -> tuple[Any, ...]:
        array = self._pool.array
        return tuple(array[n - 1] if n else array.dtype.type(0) for n in self._numbers[index(row)])

    def __setitem__(self, row: int, values: Any) -> None:
        start = self._pool.size + 1
        self._numbers[index(row)] = list(range(start, start + len(values)))
        self._pool.append(ax.asarray(values))


@functools.cache
def stand_in_class(kind: Any) -> Any:
    base = ListedMatrix if kind((1, 1)).format in LISTED else TrackedSparseMatrix
    offered = {*dir(kind), "__copy__", "__deepcopy__"}
    members = {name: each for name, each in METHODS.items() if name in offered}
    members |= {**vars(base), "_scipy_class": kind, "__hash__": None}
    # A program may compare this with SciPy's class. `type(matrix)` has a route to the same end.
    members["__class__"] = property(kind_of, vars(object)["__class__"].__set__)
    # With SciPy's class first, the layout is its own, so one of its objects can change class.
    made = type(kind)(kind.__name__, (kind, base), members)
    ax.tree.register_pytree_node(made, _flatten, _unflatten)  # so `stop_gradient` finds the values
    return made


def _flatten(matrix: Any) -> tuple[list[Any], Any]:
    stored = matrix.tocsr() if matrix.format in LISTED else matrix
    pattern = snapshot_of(holding(stored, numpy.ones(stored.data.shape, bool)))
    return [stored.data], (pattern, matrix.format)


def _unflatten(structure: Any, leaves: Any) -> Any:
    (pattern, format), (data,) = structure, leaves
    if getattr(data, "shape", None) != pattern.matrix.data.shape:
        raise TypeError("a transform cannot add an axis to a sparse matrix; use its data")
    return holding(pattern.matrix, data, shares=False).asformat(format)


def kind_of(matrix: Any) -> Any:
    return getattr(matrix, "_scipy_class", type(matrix))


def _made(kind: Any, attributes: dict[str, Any]) -> Any:
    made = kind.__new__(kind)
    vars(made).update(attributes)
    return made


def holding(matrix: Any, data: Any, shares: bool = True) -> Any:
    """A matrix with this pattern and other data: SciPy's, unless that could not hold it."""
    pattern = {name: each for name, each in vars(matrix).items() if name != "data"}
    pattern = pattern if shares else copy.deepcopy(pattern)
    if is_special(data):
        return _made(stand_in_class(kind_of(matrix)), pattern | {"data": data})
    return _made(kind_of(matrix), pattern | {"data": numpy.asarray(data)})


def stored_like(source: Any, matrix: Any) -> Any:
    """Note that the matrix has no extra zeros, if it was copied from one that has none."""
    stores_zeros = getattr(source, "format", None) in ("coo", "csr", "csc")
    if (
        stores_zeros
        and isinstance(matrix, TrackedSparseMatrix)
        and not may_have_extra_zeros(source)
    ):
        matrix._extra_zeros = False
    return matrix


def may_have_extra_zeros(matrix: Any) -> bool:
    return getattr(matrix, "_extra_zeros", False) is not False


def listed(numbers: Any, pool: Pool) -> Any:
    return _made(stand_in_class(kind_of(numbers)), {"_numbers": numbers, "_pool": pool})


def become(matrix: Any, other: Any) -> Any:
    """Change a matrix in place, class and all, so that every reference to it sees the change."""
    matrix.__dict__, matrix.__class__ = dict(vars(other)), type(other)
    return matrix
