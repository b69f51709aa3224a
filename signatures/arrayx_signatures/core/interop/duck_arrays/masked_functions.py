"""The functions of `numpy.ma`, for tracked values.

As in `masked`, NumPy's own function runs on plain copies and gives the *model*, which has the
result's mask. Each formula here computes only the values, and gets the model first.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy
from numpy.lib.array_utils import normalize_axis_tuple

from ..._native import innermost_level, is_arrayx, leaves_in
from ...nested import Arguments, Keywords, map_call, map_leaves
from ...rows import ax
from .masked import TrackedMaskedArray, data_of, elementwise, masked_as, plain

_MAKERS = """MaskedArray array asanyarray asarray fix_invalid masked_array masked_equal
masked_greater masked_greater_equal masked_inside masked_invalid masked_less masked_less_equal
masked_not_equal masked_outside masked_values masked_where""".split()
_METHODS = """amax amin anom compressed copy cumprod cumsum max mean min prod product ptp ravel
reshape squeeze std sum swapaxes transpose var""".split()
_METHOD_NAMES = {"amax": "max", "amin": "min", "product": "prod"}
_OF_DATA = """append clip column_stack concatenate diagonal diff dstack expand_dims hstack outer
repeat stack take vstack where""".split()
_WITHOUT_DERIVATIVE = """allclose allequal argmax argmin argsort count count_masked getmask
getmaskarray isMA isMaskedArray is_masked isarray ndim nonzero ones_like shape size
zeros_like""".split()


def is_tracked(args: Arguments, kwargs: Keywords) -> bool:
    leaves = leaves_in((*args, *kwargs.values()))
    return TrackedMaskedArray in map(type, leaves) or innermost_level(leaves) is not None


@functools.cache
def twins() -> dict[int, Callable[..., Any]]:
    """What to call with tracked arguments, by the identity of NumPy's function."""
    found: dict[int, Callable[..., Any]] = {}
    for name, function in vars(numpy.ma).items():
        twin: Any = None
        if name in _MAKERS:
            twin = functools.partial(_make, function)
        elif name in _METHODS:
            twin = functools.partial(_by_method, _METHOD_NAMES.get(name, name))
        elif name in _WITHOUT_DERIVATIVE:
            twin = functools.partial(_model, function)
        elif name in _OF_DATA or name in _FORMULAS:
            formula = _FORMULAS.get(name) or functools.partial(_of_data, name)
            twin = functools.partial(_by_formula, function, formula)
        elif type(getattr(numpy, name, None)) is numpy.ufunc and name in numpy.ma.__all__:
            twin = functools.partial(_ufunc, function, name)
        if twin := {"filled": _filled, "getdata": _getdata}.get(name, twin):
            found[id(function)] = twin
    found[id(numpy.ma.MaskedArray.dot)] = found[id(numpy.ma.dot)]
    found[id(numpy.ma.MaskedArray.filled)] = _filled
    return found


def _model(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    return map_call(function, _copied, args, kwargs)


def _copied(value: Any) -> Any:
    """NumPy may keep it or write to it, which no transform would see."""
    if type(value) is TrackedMaskedArray:
        return numpy.ma.array(_copied(value.data), mask=value.mask, fill_value=value.fill_value)
    return plain(value).copy() if is_arrayx(value) else value


def _data(a: Any) -> Any:
    return ax.asarray(map_leaves(data_of, a))


def _stand_in(a: Any) -> TrackedMaskedArray:
    if type(a) is TrackedMaskedArray:
        return a
    model = _model(numpy.ma.asarray, a)
    return TrackedMaskedArray(_data(a), numpy.ma.getmaskarray(model), model.fill_value)


def _make(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    model = _model(function, *args, **kwargs)
    given = inspect.signature(function).bind(*args, **kwargs)
    given.apply_defaults()
    if model.hardmask or innermost_level([given.arguments.get("fill_value")]):
        raise TypeError("a tracked MaskedArray takes no hard mask, and no tracked fill_value")
    if function is numpy.ma.fix_invalid and not given.arguments["copy"]:
        raise TypeError("numpy.ma.fix_invalid needs copy=True for a tracked MaskedArray")
    values = _data(next(x for name, x in given.arguments.items() if name in ("a", "x", "data")))
    values = values.astype(model.dtype, copy=bool(given.arguments.get("copy")))
    return masked_as(model, values.reshape(model.shape))


def _by_method(name: str, /, a: Any, *args: Any, **kwargs: Any) -> Any:
    return getattr(_stand_in(a), name)(*args, **kwargs)


def _ufunc(function: Any, name: str, /, *args: Any, **kwargs: Any) -> Any:
    op = getattr(ax, getattr(numpy, name).__name__)
    if len(args) != op.nin or kwargs:
        raise TypeError(f"numpy.ma.{name} takes only its operands for a tracked MaskedArray")
    operands = [_stand_in(x) if isinstance(x, list | tuple) else x for x in args]
    return elementwise(op, operands, {}, function)


def _filled(a: Any, fill_value: Any = None) -> Any:
    return _stand_in(a).filled(fill_value)


def _getdata(a: Any, subok: bool = True) -> Any:
    return _data(a)


def _by_formula(function: Any, formula: Any, /, *args: Any, **kwargs: Any) -> Any:
    if kwargs.get("out") is not None:
        raise TypeError(f"numpy.ma.{function.__name__} takes no out for a tracked MaskedArray")
    model = _model(function, *args, **kwargs)
    with numpy.errstate(all="ignore"):
        values = formula(model, *args, **kwargs)
    return (
        tuple(map(masked_as, model, values)) if type(model) is tuple else masked_as(model, values)
    )


def _of_data(name: str, model: Any, /, *args: Any, **kwargs: Any) -> Any:
    return map_call(getattr(ax, name), data_of, args, kwargs)


def _dot(model: Any, a: Any, b: Any, strict: bool = False) -> Any:
    return ax.dot(_filled(a, 0), _filled(b, 0))


def _inner(model: Any, a: Any, b: Any) -> Any:
    return ax.inner(_filled(a, 0), _filled(b, 0))


def _average(
    model: Any, a: Any, axis: Any = None, weights: Any = None, returned: bool = False, **keep: Any
) -> Any:
    a = _stand_in(a)
    weights = ax.ones(a.shape) if weights is None else _filled(weights, 0)
    if weights.shape != a.shape:
        axes = normalize_axis_tuple(axis, a.ndim)
        shape = [size if each in axes else 1 for each, size in enumerate(a.shape)]
        weights = weights.transpose(numpy.argsort(axes).tolist()).reshape(shape)
    weights = ax.where(a.mask, 0, weights)
    total = weights.sum(axis, **keep)
    mean = (a.filled(0) * weights).sum(axis, **keep) / total
    return (mean, total) if returned else mean


def _median(
    model: Any,
    a: Any,
    axis: Any = None,
    out: None = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    a = _stand_in(a)
    present = ax.where(a.mask.all(axis, keepdims=True), 0, a.filled(numpy.nan))
    middle = ax.nanmedian(present, axis, keepdims=keepdims)
    return ax.where(numpy.isnan(numpy.ma.getdata(model)), numpy.nan, middle)


_FORMULAS: dict[str, Callable[..., Any]] = {
    "average": _average,
    "dot": _dot,
    "inner": _inner,
    "median": _median,
}
