"""A pandas extension array of tracked values. pandas does the aligning, indexing and grouping."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy
import pandas
from numpy.lib.mixins import NDArrayOperatorsMixin
from pandas.api.extensions import ExtensionArray, ExtensionDtype, no_default
from pandas.api.indexers import check_array_indexer

from ..._native import innermost_level, is_arrayx, ufunc_for, values_of
from ...rows import ax

_NEUTRAL = {"cumsum": 0, "cumprod": 1, "cummax": -numpy.inf, "cummin": numpy.inf}
_BY_SUMS = ("sum", "mean", "var", "std", "sem")
_SCANS = {"cumsum": "add", "cumprod": "multiply", "cummax": "maximum", "cummin": "minimum"}


class TrackedDtype(ExtensionDtype):  # type: ignore[misc]
    _metadata = ("numpy_dtype",)
    _is_numeric = True
    na_value = numpy.nan

    def __init__(self, numpy_dtype: numpy.dtype[Any]) -> None:
        self.numpy_dtype = numpy_dtype

    name = property(lambda self: f"tracked[{self.numpy_dtype}]")
    kind = property(lambda self: self.numpy_dtype.kind)
    itemsize = property(lambda self: self.numpy_dtype.itemsize)
    type = property(lambda self: self.numpy_dtype.type)

    @classmethod
    def construct_array_type(cls) -> Any:
        return TrackedColumn

    @classmethod
    def construct_from_string(cls, string: str) -> NoReturn:
        """pandas asks this to compare a dtype with a name."""
        raise TypeError(f"Cannot construct a 'TrackedDtype' from '{string}'")

    def _get_common_dtype(self, dtypes: list[Any]) -> TrackedDtype | None:
        plain = [x.numpy_dtype if isinstance(x, TrackedDtype) else x for x in dtypes]
        are_numbers = all(isinstance(x, numpy.dtype) and x.kind in "iufc" for x in plain)
        return TrackedDtype(numpy.result_type(*plain)) if are_numbers else None


def as_column(values: Any) -> Any:
    """A vector for pandas to hold. It is NumPy's unless it has a derivative or a batch to lose."""
    is_tracked = values.dtype.kind not in "biu" and innermost_level([values]) is not None
    return TrackedColumn(values) if is_tracked else numpy.asarray(values)


def _bare(value: Any) -> Any:
    if isinstance(value, pandas.Series):
        value = value.array
    if type(value) is TrackedColumn:
        return value.values
    return numpy.asarray(value) if isinstance(value, ExtensionArray) else value


class TrackedColumn(NDArrayOperatorsMixin, ExtensionArray):  # type: ignore[misc]
    def __init__(self, values: Any) -> None:
        self.values = values

    dtype = property(lambda self: TrackedDtype(self.values.dtype))
    nbytes = property(lambda self: self.values.nbytes)

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> Any:
        values = _bare(scalars)
        is_boxed = not is_arrayx(values) and getattr(values, "dtype", None) == numpy.dtype(object)
        kind = getattr(dtype, "numpy_dtype", dtype)
        array = ax.array(list(values) if is_boxed else values, kind)
        return cls(array.astype(float) if array.dtype.kind in "biu" else array)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence[TrackedColumn]) -> TrackedColumn:
        return cls(ax.concatenate([column.values for column in to_concat]))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, key: Any) -> Any:
        part = self.values[check_array_indexer(self, key)]
        if part.ndim > 1:
            raise ValueError("a Series has one axis; call to_numpy() before adding another")
        return TrackedColumn(part) if part.ndim else part

    def __setitem__(self, key: Any, value: Any) -> None:
        self.values[check_array_indexer(self, key)] = _bare(value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.values.__array__(dtype, copy=copy)

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(value, pandas.Series | pandas.DataFrame) for value in inputs):
            return NotImplemented
        if "out" in options:
            options["out"] = tuple(map(_bare, options["out"]))
        op = ufunc_for(function)
        result = (op if method == "__call__" else getattr(op, method))(
            *map(_bare, inputs), **options
        )
        if type(result) is tuple:
            return tuple(map(as_column, result))
        return as_column(result) if numpy.ndim(result) == 1 else result

    def isna(self) -> Any:
        return numpy.asarray(ax.isnan(self.values))

    def copy(self) -> TrackedColumn:
        return TrackedColumn(self.values.copy())

    def astype(self, dtype: Any, copy: bool = True) -> Any:
        dtype = pandas.api.types.pandas_dtype(dtype)
        if isinstance(dtype, ExtensionDtype) and not isinstance(dtype, TrackedDtype):
            return super().astype(dtype, copy)
        return as_column(self.values.astype(getattr(dtype, "numpy_dtype", dtype), copy=copy))

    def to_numpy(self, dtype: Any = None, copy: bool = False, na_value: Any = no_default) -> Any:
        values = self.values
        if na_value is not no_default:
            values = ax.where(ax.isnan(values), na_value, values)
        return ax.array(values, dtype, copy=copy or None)

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> Any:
        values, indices = self.values, numpy.asarray(indices, numpy.intp)
        if allow_fill:  # -1 then stands for a missing value
            fill = ax.asarray([numpy.nan if fill_value is None else fill_value], values.dtype)
            values = ax.concatenate([values, fill])
        return TrackedColumn(values[indices])

    def round(self, decimals: int = 0, *args: Any, **kwargs: Any) -> TrackedColumn:
        return TrackedColumn(self.values.round(decimals))

    def _values_for_argsort(self) -> Any:
        return values_of(self.values)

    def _formatter(self, boxed: bool = False) -> Any:
        return str

    def _reduce(
        self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any
    ) -> Any:
        values = self.values[~self.isna()] if skipna and self.isna().any() else self.values
        result = _reduced(name, values, **options)
        if not keepdims:
            return result
        column = ax.reshape(result, 1)
        return numpy.asarray(column) if column.dtype == bool else TrackedColumn(column)

    def _accumulate(self, name: str, *, skipna: bool = True, **options: Any) -> TrackedColumn:
        skipped = ax.isnan(self.values) & skipna
        terms = ax.where(skipped, _NEUTRAL[name], self.values)
        return TrackedColumn(
            ax.where(skipped, numpy.nan, getattr(ax, _SCANS[name]).accumulate(terms))
        )

    def _groupby_op(
        self, *, how: str, min_count: int, ngroups: int, ids: Any, **options: Any
    ) -> Any:
        """Reduce all groups at once. For other reductions pandas takes one group at a time."""
        if how not in _BY_SUMS or not options.get("skipna", True):
            raise NotImplementedError(f"a tracked Series has no grouped {how}")
        is_counted = (ids >= 0) & ~self.isna()
        groups, values = ids[is_counted], self.values[is_counted]
        counts = numpy.bincount(groups, minlength=ngroups).astype(values.real.dtype)

        def sums(terms: Any) -> Any:
            totals = ax.zeros(ngroups, terms.dtype, device=terms.device)
            ax.add.at(totals, groups, terms)
            return totals

        result = sums(values)
        if how != "sum":
            result, min_count = result / numpy.maximum(counts, 1), 1
        if how not in ("sum", "mean"):
            ddof = options.get("ddof", 1)
            min_count, squares = ddof + 1, sums(ax.square(values - result[groups]))
            result = squares / numpy.maximum(counts - ddof, 1)
            result = result / numpy.maximum(counts, 1) if how == "sem" else result
            result = result if how == "var" else ax.sqrt(result)
        return TrackedColumn(ax.where(counts < min_count, numpy.nan, result))


def _reduced(name: str, values: Any, ddof: int = 1, min_count: int = 0) -> Any:
    """One of pandas's reductions, of the values that are not skipped."""
    fewest = dict.fromkeys(("sum", "prod", "any", "all"), min_count)
    fewest |= dict.fromkeys(("mean", "median", "min", "max"), 1)
    fewest |= dict.fromkeys(("var", "std", "sem"), ddof + 1)
    if name not in fewest:
        raise TypeError(f"a tracked Series has no {name}; compute it from to_numpy()")
    if len(values) < fewest[name]:
        return values.dtype.type(numpy.nan)
    if name == "sem":
        return ax.std(values, ddof=ddof) / len(values) ** 0.5
    return getattr(ax, name)(values, **({"ddof": ddof} if name in ("var", "std") else {}))
