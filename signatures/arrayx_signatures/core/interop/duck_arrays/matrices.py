"""What takes the place of a `numpy.matrix` of tracked values, as a sparse matrix's `todense` gives.

Each operation also runs on NumPy's own matrices, which decide the type and shape of its result.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy

from ..._native import TRACKED_PRIORITY, is_arrayx, is_special, leaves_in, ufunc_for, values_of
from ...nested import Arguments, Keywords, map_call, map_leaves
from ...rows import ax
from .kinds import array_function


class TrackedNumpyMatrix:
    __array_priority__ = TRACKED_PRIORITY + 1
    __array_function__ = array_function

    def __init__(self, array: Any) -> None:
        self.A = array

    _routed_as = property(lambda self: self.A)  # so that `numpy.asarray` gets its route
    A1 = property(lambda self: self.A.ravel())
    shape = property(lambda self: self.A.shape)
    H = property(lambda self: self.T.conj())
    I = property(lambda self: as_matrix(ax.linalg.inv(self.A)))  # noqa: E741 - NumPy's name

    def item(self) -> Any:
        return self.A.reshape(())[()]

    def tolist(self) -> list[list[Any]]:
        return list(map(list, self.A))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(numpy.matrix, name):
            raise AttributeError(f"a tracked matrix has no {name}")
        if name in ("getA", "getA1", "getH", "getI", "getT"):
            return lambda: getattr(self, name.removeprefix("get"))
        if not callable(getattr(numpy.matrix, name)):
            found = getattr(self.A, name)
            return as_matrix(found) if is_arrayx(found) else found

        def method(matrix: Any, *args: Any, **kwargs: Any) -> Any:
            return getattr(matrix, name)(*args, **kwargs)

        return lambda *args, **kwargs: call(method, method, (self, *args), kwargs)

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        # `array * matrix`, which is a matrix product, looks just the same from here.
        if function is numpy.multiply and type(inputs[0]) is numpy.ndarray and inputs[0].ndim:
            raise TypeError("write @, or multiply by .A, to have an array times a tracked matrix")
        ours = getattr(ufunc_for(function), method)
        return call(ours, getattr(function, method), inputs, options)

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        return numpy.asarray(self.A, *args, **kwargs)

    def __pow__(self, n: int) -> Any:
        return as_matrix(ax.linalg.matrix_power(self.A, n))

    def __setitem__(self, key: Any, value: Any) -> None:
        value = _array(value)
        is_line = numpy.ndim(value) == 2 and self.A[key].ndim == 1
        self.A[key] = value.ravel() if is_line else value

    def __len__(self) -> int:
        return len(self.A)

    def __bool__(self) -> bool:
        return bool(self.A)

    def __repr__(self) -> str:
        return repr(_plain(self))


def as_matrix(array: Any) -> Any:
    array = ax.atleast_2d(array)
    return (
        TrackedNumpyMatrix(array) if is_special(array) else numpy.asarray(array).view(numpy.matrix)
    )


def as_array(value: Any) -> Any:
    return ax.asarray(_array(value))


def is_matrix(value: Any) -> bool:
    return type(value) in (TrackedNumpyMatrix, numpy.matrix)


def _array(value: Any) -> Any:
    return value.A if is_matrix(value) else value


def _plain(value: Any) -> Any:
    if type(value) is TrackedNumpyMatrix:
        return values_of(value.A).view(numpy.matrix)
    return values_of(value)[()] if is_arrayx(value) else value


def call(ours: Any, numpys: Callable[..., Any], args: Arguments, kwargs: Keywords) -> Any:
    """What `numpys` gives for matrices, as computed by `ours` from their arrays."""
    if ours in (ax.asarray, ax.array):
        return map_call(ours, _array, args, kwargs)
    models = iter(leaves_in([map_call(numpys, lambda x: _copied(_plain(x)), args, kwargs)]))
    if numpys is operator.mul and all(numpy.ndim(_plain(each)) for each in args):
        ours, args = ax.matmul, tuple(ax.atleast_2d(_array(each)) for each in args)

    def typed(result: Any) -> Any:
        model = next(models)
        return as_matrix(result.reshape(model.shape)) if is_matrix(model) else result

    return map_leaves(typed, map_call(ours, _array, args, kwargs))


def _copied(value: Any) -> Any:
    """The call may write to it."""
    return value.copy() if isinstance(value, numpy.ndarray) else value


def _operator(function: Callable[..., Any], is_reflected: bool = False) -> Callable[..., Any]:
    def operate(*operands: Any) -> Any:
        if hasattr(operands[-1], "tocsr"):  # a sparse matrix knows what to do with a dense one
            return NotImplemented
        return call(function, function, operands[:: -1 if is_reflected else 1], {})

    return operate


def _in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    def update(self: TrackedNumpyMatrix, other: Any) -> Any:
        self[...] = function(self, other)
        return self

    return update


for _name in "getitem neg pos abs lt le gt ge eq ne add sub mul truediv matmul".split():
    setattr(TrackedNumpyMatrix, f"__{_name}__", _operator(getattr(operator, f"__{_name}__")))
for _name in "add sub mul truediv matmul".split():
    setattr(TrackedNumpyMatrix, f"__r{_name}__", _operator(getattr(operator, f"__{_name}__"), True))
    setattr(TrackedNumpyMatrix, f"__i{_name}__", _in_place(getattr(operator, f"__{_name}__")))
