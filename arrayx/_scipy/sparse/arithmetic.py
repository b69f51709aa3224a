"""Operators. Either operand may be one of SciPy's own matrices."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy
from scipy import sparse

import arrayx as ax
from arrayx_grad.scipy_rules.constants import StandIn, is_differentiated
from arrayx_grad.scipy_rules.sparse_products import product
from arrayx_signatures.core._native import is_special
from arrayx_signatures.core.interop.duck_arrays.matrices import as_array, is_matrix

from .methods import dense_like, toarray
from .numbering import (
    assembled,
    deduplicated,
    filled,
    in_format_of,
    mapped,
    pattern_of,
    values_at,
)
from .stand_ins import LISTED, become, kind_of, method, on_one_device, stand_in_class
from .writes import adopted, set_items

Binary = Callable[[Any, Any], Any]


def _operator(name: str, constants: str = "csr_array") -> Callable[[Binary], Binary]:
    """Declare a method whose operand is a sparse matrix, a number or an array."""

    def declare(function: Binary) -> Binary:
        @method(name, constants)
        def operate(self: Any, other: Any) -> Any:
            if sparse.issparse(other) or type(other) in (int, float, complex):
                return function(self, other)
            array = as_array(other)
            if array.dtype == object:
                return NotImplemented
            result = function(self, array if is_special(array) else numpy.asarray(array))
            keeps_type = is_matrix(other) and isinstance(result, ax.ndarray | numpy.ndarray)
            return dense_like(self, result) if keeps_type else result

        return function

    return declare


def _is_scalar(operand: Any) -> bool:
    return getattr(operand, "ndim", 0) == 0


def _as_2d(matrix: Any) -> Any:
    return matrix if matrix.ndim == 2 else matrix.reshape(1, -1)


def _at(operand: Any, rows: Any, columns: Any) -> Any:
    """The values of a sparse or dense operand, broadcast to reach these places."""
    height, width = (1, *operand.shape)[-2:]
    rows, columns = rows * (height > 1), columns * (width > 1)
    if sparse.issparse(operand):
        return values_at(operand, rows, columns)
    return operand.reshape(height, width)[rows, columns]


def _elementwise(function: Binary, pattern: Any, left: Any, right: Any) -> Any:
    return filled(pattern, lambda i, j: function(*on_one_device(_at(left, i, j), _at(right, i, j))))


def _on_union(function: Binary, self: Any, other: Any) -> Any:
    """For a function that is zero where both operands are."""
    if sparse.issparse(other):
        self, other = deduplicated(self), deduplicated(other)
        ours, theirs = pattern_of(self), pattern_of(other)
        if function is operator.sub:  # whose result may have another format than a sum
            return _elementwise(function, ours.astype("i1") - -theirs.astype("i1"), self, other)
        return _elementwise(function, ours + theirs, self, other)
    if not _is_scalar(other):
        return dense_like(self, function(toarray(self), ax.broadcast_to(other, self.shape)))
    if is_differentiated(other) or other != 0:
        raise NotImplementedError("a sparse matrix combines with no scalar but a constant zero")
    return mapped(lambda data: function(data, 0), self)


@_operator("__add__", "csr_array dok_array")
def add(self: Any, other: Any) -> Any:
    return _on_union(operator.add, self, other)


@_operator("__radd__", "csr_array dok_array")
def _added_to(self: Any, other: Any) -> Any:
    return add(other, self) if sparse.issparse(other) else add(self, other)


@_operator("__sub__")
def _subtract(self: Any, other: Any) -> Any:
    return _on_union(operator.sub, self, other)


@_operator("__rsub__")
def _subtracted_from(self: Any, other: Any) -> Any:
    if sparse.issparse(other):
        return _subtract(other, self)
    return _on_union(lambda ours, theirs: theirs - ours, self, other)


def _extreme(function: Binary) -> Binary:
    def extreme(self: Any, other: Any) -> Any:
        self = deduplicated(self if self.format == "csc" else self.tocsr())
        if not _is_scalar(other):
            return _on_union(function, self, other)
        if not is_differentiated(other) and function(0, other) == 0:
            return mapped(lambda data: function(data, other), self)
        return stand_in_class(kind_of(self))(function(toarray(self), other))

    return extreme


_operator("maximum", "csr_array coo_array")(_extreme(ax.maximum))
_operator("minimum", "csr_array coo_array")(_extreme(ax.minimum))


@_operator("multiply", "csr_array coo_array dia_array")
def multiply(self: Any, other: Any) -> Any:
    if _is_scalar(other):
        return mapped(lambda data: data * other, self)
    self, other = deduplicated(self), deduplicated(other)
    mask = pattern_of(other) if sparse.issparse(other) else numpy.broadcast_to(True, other.shape)
    pattern = pattern_of(self).multiply(mask)
    if not sparse.issparse(pattern):
        return toarray(self) * other
    return _elementwise(operator.mul, pattern, self, other)


@_operator("__truediv__", "csr_array lil_array dok_array")
def _divide(self: Any, other: Any) -> Any:
    if sparse.issparse(other):
        return dense_like(self, toarray(self) / toarray(other))
    if _is_scalar(other):
        dtype = (kind_of(self)((1, 1), dtype=self.dtype) / 1).dtype
        return mapped(lambda data: data.astype(dtype, copy=False) / other, self)
    return multiply(self, 1 / other)


def _scaling(function: Binary) -> Binary:
    def scale(self: Any, other: Any) -> Any:
        if not _is_scalar(other):
            return NotImplemented
        if self.format in LISTED:
            return become(self, mapped(lambda data: function(ax.array(data), other), self))
        function(adopted(self).data, other)
        return self

    return scale


_operator("__imul__", "csr_array lil_array dok_array")(_scaling(operator.imul))
_operator("__itruediv__", "csr_array lil_array dok_array")(_scaling(operator.itruediv))


def _accumulation(function: Binary) -> Binary:
    def accumulate(self: Any, other: Any) -> Any:
        if self.format != "lil":  # only that format adds in place
            return NotImplemented
        set_items(self, numpy.s_[:, :], function(self, other))
        return self

    return accumulate


_operator("__iadd__", "lil_array")(_accumulation(add))
_operator("__isub__", "lil_array")(_accumulation(_subtract))


def matmul(left: Any, right: Any) -> Any:
    if _is_scalar(left) or _is_scalar(right):
        raise ValueError("@ takes no scalar operand; use *")
    if max(left.ndim, right.ndim) > 2 or left.shape[-1] != right.shape[0]:
        raise ValueError(f"matmul: dimension mismatch of shapes {left.shape} and {right.shape}")
    if not sparse.issparse(left):
        return matmul(right.T, left.T).T
    if sparse.issparse(right):
        return _sparse_product(left, right)
    if left.ndim == 1:
        return matmul(_as_2d(left), right)[0]
    is_tracked = isinstance(left, StandIn)
    if left.format in LISTED or (is_tracked and left.format in ("dia", "bsr")):
        left = left.tocsr()
    if not is_tracked:
        return product(left, None, right)
    return product(pattern_of(left, prunes=False), ax.asarray(left.data), right)


def _sparse_product(left: Any, right: Any) -> Any:
    if right.ndim == 1:
        result = _sparse_product(_as_2d(left), _as_2d(right).T)
        return result.sum() if left.ndim == 1 else result.reshape(-1)
    if left.ndim == 1:
        return _sparse_product(_as_2d(left), right).reshape(-1)
    model = pattern_of(left, prunes=False) @ pattern_of(right, prunes=False)
    left, right = left.tocoo(copy=False), right.tocsr()
    # Each entry of `left` meets every entry in one row of `right`.
    counts = numpy.diff(right.indptr)[left.col]
    first = numpy.repeat(numpy.arange(left.nnz), counts)
    second = numpy.arange(first.size) + (right.indptr[left.col] - counts.cumsum() + counts)[first]
    terms = left.data[first] * right.data[second]
    rows, columns = left.row[first], right.indices[second]
    pattern = sparse.coo_array((numpy.ones(first.size, bool), (rows, columns)), model.shape)
    kind = type(model if model.format == "csc" else model.tocsr())
    return in_format_of(model, assembled(kind(pattern), rows, columns, ax.asarray(terms)))


_operator("__matmul__")(matmul)
_operator("__rmatmul__")(lambda self, other: matmul(other, self))


@_operator("dot", "csr_array coo_array")
def _dot(self: Any, other: Any) -> Any:
    return multiply(self, other) if _is_scalar(other) else matmul(self, other)


@_operator("__mul__", "csr_array csr_matrix")
def _times(self: Any, other: Any) -> Any:
    return _dot(self, other) if sparse.isspmatrix(self) else multiply(self, other)


@_operator("__rmul__", "csr_array csr_matrix")
def _reflected_times(self: Any, other: Any) -> Any:
    if sparse.issparse(other):
        return _times(other, self)
    is_product = sparse.isspmatrix(self) and not _is_scalar(other)
    return matmul(other, self) if is_product else multiply(self, other)


@method("power", "csr_array lil_array")
def _power(self: Any, n: Any, dtype: Any = None) -> Any:
    if not _is_scalar(as_array(n)) or n == 0:
        raise NotImplementedError("a sparse matrix's power must be a scalar other than zero")
    self = deduplicated(self.tocsr() if self.format in LISTED else self)
    return mapped(lambda data: ax.asarray(data, dtype) ** n, self)


@method("__pow__", "csr_array")
def _raised(self: Any, n: Any) -> Any:
    return sparse.spmatrix.__pow__(self, n) if sparse.isspmatrix(self) else _power(self, n)


method("__neg__")(lambda self: mapped(ax.negative, self.tocsr() if self.format == "lil" else self))
method("conjugate")(lambda self, copy=True: mapped(ax.conj, self))
