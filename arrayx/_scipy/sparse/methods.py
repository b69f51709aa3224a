"""Conversion and indexing."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy
from scipy import sparse

import arrayx as ax
from arrayx_grad.scipy_rules.constants import plain
from arrayx_signatures.core.interop.duck_arrays.matrices import as_matrix

from .numbering import (
    deduplicated,
    in_format_of,
    mapped,
    numbered,
    rearranged,
    restored,
    scattered,
    summed,
)
from .stand_ins import (
    become,
    holding,
    method,
)


def _rearrangement(name: str, keeps_duplicates: bool) -> Callable[..., Any]:
    def rearrange(self: Any, *args: Any, **kwargs: Any) -> Any:
        if name in ("tocsr", "tocsc") and self.format == "coo" and not self.has_canonical_format:
            return summed(self, name[2:])
        source = self if keeps_duplicates or name == f"to{self.format}" else deduplicated(self)
        return rearranged(operator.methodcaller(name, *plain(args), **plain(kwargs)), source)

    return rearrange


def _of_values(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(plain(self), name)(*plain(args), **kwargs)


for _name in "copy transpose tocoo reshape".split():
    method(_name)(_rearrangement(_name, keeps_duplicates=True))
for _name in "tocsr tocsc todia tobsr tolil todok diagonal getrow getcol __getitem__".split():
    method(_name)(_rearrangement(_name, keeps_duplicates=False))
for _name in """nonzero count_nonzero getnnz argmax argmin check_format __str__ __contains__
        __len__ __eq__ __ne__ __lt__ __le__ __gt__ __ge__""".split():
    method(_name)(_of_values(_name))


def dense_like(matrix: Any, array: Any) -> Any:
    """The `*_matrix` classes give a `numpy.matrix` where the others give an array."""
    return as_matrix(array) if sparse.isspmatrix(matrix) else array


@method("toarray")
def toarray(self: Any, order: str | None = None, out: Any = None) -> Any:
    entries = self.tocoo(copy=False)
    dense = scattered(self.shape, entries.coords, ax.asarray(entries.data))
    if out is not None:
        out[...] = dense
        return out
    return dense if order is None else ax.asarray(dense, order=order)


@method("todense")
def todense(self: Any, order: str | None = None, out: Any = None) -> Any:
    return dense_like(self, toarray(self, order, out))


@method("astype")
def _astype(self: Any, dtype: Any, casting: Any = "unsafe", copy: bool = True) -> Any:
    if self.dtype == dtype:
        return self.copy() if copy else self
    return mapped(lambda data: data.astype(dtype, casting=casting), deduplicated(self))


@method("_with_data")
def _with_data(self: Any, data: Any, copy: bool = True) -> Any:
    """How SciPy's elementwise methods, such as `sqrt`, make their results."""
    return holding(self, data, shares=not copy)


@method("__iter__")
def _rows(self: Any) -> Iterator[Any]:
    numbers, values = numbered(deduplicated(self))
    return (restored(row, values) for row in numbers)


@method("get")
def _get(self: Any, key: Any, default: Any = 0.0) -> Any:
    number = self._numbers.get(plain(key), 0)
    return self._pool.array[number - 1] if number else default


class _Entries(Mapping[Any, Any]):
    """A DOK matrix as a dictionary, whose views see later writes."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def __getitem__(self, key: Any) -> Any:
        if key not in self._matrix._numbers:
            raise KeyError(key)
        return _get(self._matrix, key)

    def __iter__(self) -> Iterator[Any]:
        yield from self._matrix._numbers.keys()

    def __len__(self) -> int:
        return len(self._matrix._numbers)


method("keys")(lambda self: _Entries(self).keys())
method("values")(lambda self: _Entries(self).values())
method("items")(lambda self: _Entries(self).items())


@method("__deepcopy__")
def _deep_copy(self: Any, memo: Any) -> Any:
    return self.copy()


@method("__copy__")
def _shallow_copy(self: Any) -> Any:
    return become(self.__new__(type(self)), self)


@method("__reduce_ex__")
def _pickled(self: Any, protocol: int) -> Any:
    numpy.asarray(self.tocoo(copy=False).data)  # refuses a derivative
    return self._scipy_class, (plain(self),)


@method("sum_duplicates")
def _sum_duplicates(self: Any) -> None:
    if not self.has_canonical_format:
        become(self, in_format_of(self, summed(self, "csr")))
        self.has_canonical_format = True


@method("eliminate_zeros")
def _eliminate_zeros(self: Any) -> None:
    """A zero may have a derivative, so it stays."""
    if type(self.data) is numpy.ndarray:
        become(self, plain(self)).eliminate_zeros()
    else:
        self._extra_zeros = None


def _in_place(name: str) -> Callable[..., None]:
    def change(self: Any, *args: Any) -> None:
        numbers, values = numbered(self)
        numbers = numbers.copy()
        getattr(numbers, name)(*args)
        become(self, restored(numbers, values))

    return change


for _name in ("sort_indices", "resize"):
    method(_name)(_in_place(_name))
