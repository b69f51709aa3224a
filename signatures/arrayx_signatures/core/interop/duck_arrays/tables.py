"""Series and DataFrames that hold tracked arrays. Importing this module imports pandas."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy
import pandas

from ..._native import innermost_level, ufunc
from ...rows import ax
from .columns import TrackedColumn, as_column
from .kinds import array_function


class _Tracked:
    """Where pandas would convert to NumPy, this hands out the tracked array."""

    __array_function__ = array_function

    @property
    def values(self) -> Any:
        return values_of(self)

    def to_numpy(self, *args: Any, **kwargs: Any) -> Any:
        return TrackedColumn(ax.asarray(values_of(self))).to_numpy(*args, **kwargs)

    def dot(self, other: Any) -> Any:
        return _product(self, other)

    def __rmatmul__(self, other: Any) -> Any:
        return _product(other, self)


class TrackedSeries(_Tracked, pandas.Series):  # type: ignore[misc]
    _constructor = property(lambda self: TrackedSeries)
    _constructor_expanddim = property(lambda self: TrackedDataFrame)


class TrackedDataFrame(_Tracked, pandas.DataFrame):  # type: ignore[misc]
    _constructor = property(lambda self: TrackedDataFrame)
    _constructor_sliced = TrackedSeries


def tracked_columns(table: Any) -> list[Any]:
    return [column.values for column in _columns(table) if type(column) is TrackedColumn]


def values_of(table: Any) -> Any:
    """The numbers of any pandas object, as one array."""
    if not tracked_columns(table):
        return numpy.asarray(table)
    parts = [x.values if type(x) is TrackedColumn else numpy.asarray(x) for x in _columns(table)]
    return parts[0] if table.ndim == 1 else ax.stack(parts, 1)


def map_tracked(function: Callable[[Any], Any], table: Any) -> Any:
    """A Series or DataFrame with `function` applied to each tracked column."""
    columns = [
        as_column(function(x.values)) if type(x) is TrackedColumn else x for x in _columns(table)
    ]
    is_tracked = TrackedColumn in map(type, columns)
    if isinstance(table, pandas.DataFrame):
        return _frame(TrackedDataFrame if is_tracked else pandas.DataFrame, columns, table.axes)
    series = TrackedSeries if is_tracked else pandas.Series
    return series(columns[0], table.index, name=table.name) if _has_index(table) else columns[0]


def bound(table: Any, limit: Any, neutral: float) -> Any:
    """A bound of `clip` as pandas takes it: in the table's order, and no bound where it is NaN."""
    if limit is None or type(limit) in (int, float):
        return limit if limit == limit else None
    if _has_index(limit):
        return values_of(limit.fillna(neutral).reindex_like(table))
    return ax.where(ax.isnan(limit), neutral, limit)[()]


def elementwise(op: ufunc, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """A ufunc of pandas objects and arrays, at least one of which is or holds a special array."""
    if op is ax.matmul:
        return _product(*inputs)
    if TrackedColumn in map(type, inputs) and not any(map(_has_index, inputs)):
        column = next(value for value in inputs if type(value) is TrackedColumn)
        return column.__array_ufunc__(op.reference, "__call__", *inputs, **options)
    tables = list(filter(_has_index, inputs))
    if len(tables) > 1:
        return op.reference(*inputs, **options)  # pandas aligns them, then calls their columns
    results = op(*[_operand(op.__name__, value) for value in inputs], **options)
    if not tables or op.signature:
        return results
    if op.nout > 1:
        return tuple(labelled_like(tables[0], part, op.__name__) for part in results)
    return labelled_like(tables[0], results, op.__name__)


def _operand(name: str, value: Any) -> Any:
    columns = _columns(value)
    for column in columns:
        # Only NaN in a Series or DataFrame has its meaning kept. pandas.NA compares differently.
        has_only_nan = type(column) in (TrackedColumn, pandas.arrays.NumpyExtensionArray)
        if not (has_only_nan and _has_index(value)) and pandas.isna(column).any():
            raise TypeError(
                f"{name} cannot combine a tracked or device array with the missing values in this "
                f"{type(value).__name__} of {column.dtype}; use a Series, and astype(float)"
            )
    return values_of(value) if columns else value


def labelled_like(model: Any, values: Any, name: str) -> Any:
    if values.shape != model.shape:
        raise ValueError(
            f"{name} cannot broadcast a {type(model).__name__} of shape {model.shape} "
            f"to {values.shape}"
        )
    return _table(values, model.axes, model.name if model.ndim == 1 else None)


def _table(values: Any, axes: list[Any], name: Any = None) -> Any:
    is_tracked = values.dtype.kind not in "biu" and innermost_level([values]) is not None
    if values.ndim == 1:
        series = TrackedSeries if is_tracked else pandas.Series
        return series(as_column(values), axes[0], name=name, copy=False)
    if not is_tracked:
        return pandas.DataFrame(numpy.asarray(values), *axes)
    return _frame(TrackedDataFrame, [*map(TrackedColumn, values.T)], axes)


def _frame(kind: Any, columns: list[Any], axes: list[Any]) -> Any:
    table = kind(dict(enumerate(columns)), axes[0], copy=False)
    table.columns = axes[1]
    return table


def _product(left: Any, right: Any) -> Any:
    """`left @ right`, with the labels that pandas would give it."""
    if _has_index(left) and _has_index(right) and not left.axes[-1].equals(right.index):
        if len(left.axes[-1].symmetric_difference(right.index)):
            raise ValueError("matmul: the labels of the two operands differ")
        right = right.reindex(left.axes[-1])
    product = ax.matmul(*[values_of(x) if _columns(x) else x for x in (left, right)])
    if not any(isinstance(x, pandas.DataFrame) for x in (left, right)):
        return product
    rows = [left.index if _has_index(left) else None] * (numpy.ndim(left) - 1)
    columns = [right.columns if isinstance(right, pandas.DataFrame) else None]
    axes = rows + columns * (numpy.ndim(right) - 1)
    lengths = product.shape
    return _table(
        product, [range(n) if x is None else x for x, n in zip(axes, lengths, strict=True)]
    )


def _has_index(value: Any) -> bool:
    return isinstance(value, pandas.Series | pandas.DataFrame)


def _columns(value: Any) -> list[Any]:
    """The extension arrays in a pandas object; none for anything else."""
    if isinstance(value, pandas.DataFrame):
        return [column.array for _, column in value.items()]
    if isinstance(value, pandas.Series | pandas.Index):
        return [value.array]
    return [value] if isinstance(value, pandas.api.extensions.ExtensionArray) else []
