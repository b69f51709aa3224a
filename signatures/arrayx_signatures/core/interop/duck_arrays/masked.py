"""Masked arrays whose values are tracked.

NumPy's own class cannot hold a tracked array. It still decides what is masked: each operation
also runs on plain copies, and the mask of that result is kept.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy

from ..._native import (
    TRACKED_PRIORITY,
    innermost_level,
    is_arrayx,
    leaves_in,
    ufunc,
    ufunc_for,
    values_of,
)
from ...nested import map_leaves
from ...rows import ax
from .kinds import array_function, is_duck

_ADVICE = "use its filled() or compressed(), which give an ordinary array"
_REDUCTIONS = ("sum", "prod", "mean", "var", "std", "min", "max")
_REARRANGEMENTS = """astype copy diagonal flatten ravel repeat reshape squeeze swapaxes
transpose""".split()
_QUERIES = ("all", "any", "argmax", "argmin", "argsort", "count", "nonzero")
_ARITHMETIC = {"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide"}
_ARITHMETIC |= {"floordiv": "floor_divide", "mod": "remainder", "pow": "power"}
_COMPARISONS = {"lt": "less", "le": "less_equal", "gt": "greater", "ge": "greater_equal"}
_COMPARISONS |= {"eq": "equal", "ne": "not_equal"}


class TrackedMaskedArray:
    """What takes the place of a `MaskedArray` whose values are tracked."""

    __array_priority__ = TRACKED_PRIORITY + 1
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, values: Any, mask: Any, fill_value: Any) -> None:
        self._values, self._mask = values, mask  # numpy.ma looks for `_mask`
        self.fill_value = fill_value
        vars(self)["__array_ufunc__"] = None  # NumPy's masked arrays then leave operators to us

    @property
    def mask(self) -> Any:
        return self._mask

    @mask.setter
    def mask(self, mask: Any) -> None:
        self._mask[...] = True if mask is numpy.ma.masked else plain(mask)

    data = property(lambda self: self._values)
    shape = property(lambda self: self._values.shape)
    ndim = property(lambda self: self._values.ndim)
    size = property(lambda self: self._values.size)
    dtype = property(lambda self: self._values.dtype)
    T = property(lambda self: self.transpose())

    def filled(self, fill_value: Any = None) -> Any:
        fill = self.fill_value if fill_value is None else fill_value
        return ax.where(self._mask, ax.asarray(fill, self.dtype), self._values)

    def compressed(self) -> Any:
        return self._values[~self._mask]

    def cumsum(self, axis: int | None = None) -> Any:
        return _masked_like(plain(self).cumsum(axis), self.filled(0).cumsum(axis))

    def cumprod(self, axis: int | None = None) -> Any:
        return _masked_like(plain(self).cumprod(axis), self.filled(1).cumprod(axis))

    def anom(self, axis: int | None = None) -> Any:
        return self - self.mean(axis, keepdims=axis is not None)  # type: ignore[operator]

    def ptp(self, axis: Any = None, **options: Any) -> Any:
        return self.max(axis, **options) - self.min(axis, **options)

    def dot(self, other: Any, strict: bool = False) -> Any:
        model = plain(self).dot(plain(other), strict=strict)
        return _masked_like(
            model, ax.dot(self.filled(0), other.filled(0) if is_masked_array(other) else other)
        )

    def __getitem__(self, key: Any) -> Any:
        return _masked_like(plain(self)[plain(key)], self._values[key])

    def __len__(self) -> int:
        return len(self._values)

    def __bool__(self) -> bool:
        return bool(plain(self))

    def __repr__(self) -> str:
        return repr(plain(self))

    def __str__(self) -> str:
        return str(plain(self))

    def __neg__(self) -> Any:
        return elementwise(ax.negative, (self,), {}, operator.neg)

    def __abs__(self) -> Any:
        return elementwise(ax.absolute, (self,), {}, abs)

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":
            self._refuse(f"{function.__name__}.{method}")
        if options.get("out") is not None:
            self._refuse(f"{function.__name__} with out")
        return elementwise(ufunc_for(function), inputs, options, function)

    __array_function__ = array_function

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self._refuse("conversion to NumPy")

    def __setitem__(self, key: Any, value: Any) -> None:
        key = map_leaves(plain, key)
        if value is not numpy.ma.masked:
            self._values[map_leaves(data_of, key)] = data_of(value)
        model = numpy.ma.MaskedArray(numpy.zeros(self.shape, self.dtype), self._mask)
        model[key] = map_leaves(plain, value)  # it shares our mask

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a tracked MaskedArray has no {name}; {_ADVICE}")

    def _refuse(self, use: str) -> NoReturn:
        raise TypeError(f"{use} does not take a tracked MaskedArray; {_ADVICE}")


def is_masked_array(value: Any) -> bool:
    return issubclass(type(value), TrackedMaskedArray | numpy.ma.MaskedArray)


def numbers(name: str, value: Any, ignores_mask: bool) -> Any:
    """The values of a masked array, if the row of this name loses nothing by taking only those."""
    is_known = ignores_mask and type(value) is not TrackedMaskedArray
    if not is_known and numpy.ma.getmask(value).any():
        raise TypeError(
            f"{name} would drop the mask of a MaskedArray, beside a tracked or device array; "
            + _ADVICE
        )
    return data_of(value)


def elementwise(op: ufunc, inputs: Any, options: Any, spelling: Callable[..., Any]) -> Any:
    if other := next((type(x) for x in inputs if is_duck(x) and not is_masked_array(x)), None):
        raise TypeError(
            f"{op.__name__} cannot combine a tracked MaskedArray with a {other.__name__}"
        )
    if op.signature or op.nout > 1:
        return op(*[numbers(op.__name__, x, False) for x in inputs], **options)
    model = spelling(*map(plain, inputs), **options)
    with numpy.errstate(all="ignore"):
        return masked_as(model, op(*map(data_of, inputs), **options), data_of(inputs[0]))


def call(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """The result of the row of this name, or NotImplemented if it is not one that keeps a mask."""
    method = {"amin": "min", "amax": "max"}.get(name, name)
    if args and type(args[0]) is TrackedMaskedArray:
        if name == "copy":  # which drops the mask, unless it is told to keep the class
            return typed_as_by(numpy.copy, args, kwargs, args[0].data.copy())
        # Unlike the methods, the functions `dot` and `ptp` read what is masked.
        if method in vars(TrackedMaskedArray) and method not in ("dot", "ptp"):
            found = getattr(args[0], method)
            return found(*args[1:], **kwargs) if callable(found) else found
    if name == "polyval" and len(args) == 2 and is_masked_array(args[1]):
        result = 0
        for coefficient in args[0]:
            result = result * args[1] + coefficient
        return result
    return NotImplemented


def typed_as_by(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], results: Any) -> Any:
    """`results`, masked wherever NumPy's function gives masked arrays, as `log` then masks more."""
    named = {key: map_leaves(plain, value) for key, value in kwargs.items()}
    models = iter(leaves_in([function(*map_leaves(plain, args), **named)]))

    def typed(result: Any) -> Any:
        model = next(models)
        return _masked_like(model, result) if is_masked_array(model) else result

    return map_leaves(typed, results)


def with_values(model: Any, values: Any) -> Any:
    mask = numpy.broadcast_to(model.mask, model.shape).copy()
    if innermost_level([values]):
        return TrackedMaskedArray(values, mask, model.fill_value)
    return numpy.ma.MaskedArray(numpy.asarray(values), mask, fill_value=model.fill_value)


def data_of(operand: Any) -> Any:
    if type(operand) is TrackedMaskedArray:
        return operand._values
    return operand.data if is_masked_array(operand) else operand


def plain(operand: Any) -> Any:
    """What the operand would be with no transform."""
    if type(operand) is TrackedMaskedArray:
        return numpy.ma.MaskedArray(
            values_of(operand._values), operand._mask, fill_value=operand.fill_value
        )
    return values_of(operand)[()] if is_arrayx(operand) else operand


def masked_as(model: Any, values: Any, operand: Any = None) -> Any:
    """Like `_masked_like`. Under its mask NumPy leaves the first operand, or else a constant."""
    if numpy.ma.is_masked(model) and model.ndim and model.dtype.kind in "fc":
        is_kept = model.mask & (operand is not None and model.data == plain(operand))
        is_other = model.mask & (model.data != plain(values)) & ~numpy.isnan(model.data)
        values = ax.where(is_other, model.data, values) if is_other.any() else values
        values = ax.where(is_kept, operand, values) if is_kept.any() else values
    return _masked_like(model, values)


def _masked_like(model: Any, values: Any) -> Any:
    """`values` with the mask and dtype of `model`, which is NumPy's result."""
    if model is numpy.ma.masked or model.dtype.kind in "biu" or not innermost_level([values]):
        return model
    values = values if values.dtype == model.dtype else values.astype(model.dtype)
    if values.ndim == 0:
        return numpy.ma.masked if numpy.ma.is_masked(model) else values[()]
    if not is_masked_array(model):
        return values
    return TrackedMaskedArray(values, numpy.ma.getmaskarray(model), model.fill_value)


def _reduction(name: str) -> Callable[..., Any]:
    def reduce(self: TrackedMaskedArray, axis: Any = None, **options: Any) -> Any:
        model = getattr(plain(self), name)(axis, **options)
        start = {"min": {"initial": numpy.inf}, "max": {"initial": -numpy.inf}}.get(name, {})
        with numpy.errstate(all="ignore"):
            values = getattr(ax, name)(self.filled(0), axis, where=~self._mask, **start, **options)
        return _masked_like(model, values)

    return reduce


def _rearrangement(name: str) -> Callable[..., Any]:
    def rearrange(self: TrackedMaskedArray, *args: Any, **kwargs: Any) -> Any:
        model = getattr(plain(self), name)(*args, **kwargs)
        return _masked_like(model, getattr(self._values, name)(*args, **kwargs))

    return rearrange


def _query(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: getattr(plain(self), name)(*args, **kwargs)


def _operators(name: str, row: str) -> dict[str, Callable[..., Any]]:
    def forward(left: Any, right: Any) -> Any:
        return elementwise(getattr(ax, row), (left, right), {}, getattr(operator, name))

    def in_place(self: TrackedMaskedArray, other: Any) -> Any:
        result = forward(self, other)
        self._values[...], self._mask[...] = result._values, result._mask
        return self

    return {"": forward, "r": lambda self, other: forward(other, self), "i": in_place}


for _name in _REDUCTIONS:
    setattr(TrackedMaskedArray, _name, _reduction(_name))
for _name in _REARRANGEMENTS:
    setattr(TrackedMaskedArray, _name, _rearrangement(_name))
for _name in _QUERIES:
    setattr(TrackedMaskedArray, _name, _query(_name))
for _name, _row in _ARITHMETIC.items():
    for _prefix, _method in _operators(_name, _row).items():
        setattr(TrackedMaskedArray, f"__{_prefix}{_name}__", _method)
for _name, _row in _COMPARISONS.items():
    setattr(TrackedMaskedArray, f"__{_name}__", _operators(_name, _row)[""])
